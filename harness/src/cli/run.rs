//! `heapfit run`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::report::Reports;
use super::{Exit, Results, print, ready, tell, unlisted};
use crate::base::error::refuse;
use crate::base::invocation;
use crate::base::units::{Bytes, Count};
use crate::record::{Experiment, Shard, Status, runs, store};
use crate::report::{self, Entry, Table};
use crate::run::{self, Array, CellFilter, Limits, Recovery, ResultsDirectory, Selection};
use crate::spec::{self, Spec};
use crate::variant::Registry;

/// The most shards in one run.
const MAX_SHARDS: u32 = 10_000;

/// Measure the cells of specs, then write their reports
#[derive(Args)]
#[command(after_help = "Examples:
  heapfit run experiments
  heapfit run sets.toml --only Bloom --max-n 100k
  heapfit run experiments --shard 2/3 --results results/shard-2
  heapfit run experiments --on slurm --shards 20 --partition short")]
pub struct Run {
    /// Spec files, or folders of them
    #[arg(default_value = "experiments", value_name = "SPEC")]
    specs: Vec<PathBuf>,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    reports: Reports,
    /// Run only the variant with this label or name; may be repeated
    #[arg(long, value_name = "LABEL")]
    only: Vec<String>,
    /// Drop sizes above this, such as 100k
    #[arg(long, value_name = "N")]
    max_n: Option<Count>,
    /// Cells to run at once; above 1, timings are marked as contended
    #[arg(short, long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// The time limit of one cell, such as 90 (seconds) or 5m [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// The memory limit of all running cells [default: 80% of the machine or its cgroup]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Bytes>,
    /// Check the specs and list their cells, without running any
    #[arg(long)]
    dry_run: bool,
    /// Keep the finished cells of the last run, and fail if that is not possible [default: keep those of an interrupted run if nothing has changed]
    #[arg(long)]
    resume: bool,
    /// Discard the finished cells of an interrupted run
    #[arg(long, conflicts_with = "resume")]
    restart: bool,
    /// Run part I of N, counted from 1, for `heapfit merge` to join
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
struct Cluster {
    /// Run the shards as a job array, and merge them
    #[arg(long, value_name = "SCHEDULER", value_parser = ["slurm"], conflicts_with = "shard")]
    on: Option<String>,
    /// Tasks in the array [default: 8, or one a cell if that is fewer]
    #[arg(long, value_name = "N", requires = "on")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_SHARDS)))]
    shards: Option<u32>,
    /// The partition to submit to
    #[arg(long, value_name = "NAME", requires = "on")]
    partition: Option<String>,
    /// The account to charge
    #[arg(long, value_name = "NAME", requires = "on")]
    account: Option<String>,
    /// Any other option of sbatch, such as --sbatch=--time=2:00:00; may be repeated
    #[arg(long, value_name = "OPTION", requires = "on", allow_hyphen_values = true)]
    sbatch: Vec<String>,
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration
        .filter(|time| !time.is_zero())
        .ok_or_else(|| "give a time such as 90, 90s or 5m".into())
}

fn parse_shard(text: &str) -> Result<Shard, String> {
    let parts = text.split_once('/').and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
    let valid = parts.filter(|&(i, n)| 1 <= i && i <= n && n <= MAX_SHARDS);
    valid
        .map(|(number, of)| Shard { number, of })
        .ok_or_else(|| format!("give I/N, such as 2/3, with 1 <= I <= N <= {MAX_SHARDS}"))
}

fn cell_list(specs: &[Spec], selection: &Selection, limits: Limits) -> String {
    let mut table = Table::new(["Experiment", "Variant", "n", "Predicted peak", ""]);
    for task in &selection.tasks {
        let plan = &specs[task.spec].plan;
        table.push([
            plan.name.clone().into(),
            plan.variants[task.cell.variant].label.clone().into(),
            Entry::size(plan, task.cell.n),
            task.peak
                .map(|peak| Entry::number(peak.to_string(), peak.0 as f64))
                .unwrap_or_default(),
            task.too_large(limits.memory)
                .map(|why| format!("skipped: {why}"))
                .unwrap_or_default()
                .into(),
        ]);
    }
    format!("{}Cells: {}\n", table.terminal(), selection.tasks.len())
}

/// Keeps the records in `results` from passing for those of a run that did not start.
pub fn mark_refused(results: &Path) {
    // Where this fails, another run is renewing the folder, or nothing can be written to it.
    if results.is_dir()
        && let Ok(_lock) = ResultsDirectory::lock(results)
    {
        let _ = runs::mark_refused(results);
    }
}

impl Run {
    fn get_recovery(&self) -> Recovery {
        match (self.resume, self.restart) {
            (true, _) => Recovery::Required,
            (_, true) => Recovery::Disabled,
            _ => Recovery::IfInterrupted,
        }
    }

    fn array(&self, limits: Limits, cells: usize) -> Array {
        let Cluster { shards, partition, account, sbatch, .. } = &self.cluster;
        let named = [("partition", partition), ("account", account)].into_iter();
        let named =
            named.filter_map(|(option, value)| Some(format!("--{option}={}", value.as_ref()?)));
        let only = self.only.iter().map(|label| format!("--only={label}"));
        let shared = [
            format!("--jobs={}", limits.jobs),
            format!("--timeout={}", limits.timeout.as_secs_f64()),
        ];
        // Without cargo's flag, a bench target would take a job's environment for that of `cargo test`.
        let shared = only
            .chain([super::cargo::BENCH.into()])
            .chain(self.max_n.map(|Count(n)| format!("--max-n={n}")))
            .chain(shared);
        Array {
            shards: shards.unwrap_or(cells.min(8) as u32),
            cpus: limits.jobs,
            memory: self.memory,
            options: named.chain(sbatch.iter().cloned()).collect(),
            run_args: self.specs.iter().map(Into::into).chain(shared.map(Into::into)).collect(),
            recovery: self.get_recovery(),
        }
    }

    /// Notes that this run did not start, unless it would have measured nothing.
    pub fn mark_refused(&self) {
        if !self.dry_run {
            mark_refused(&self.results.results);
        }
    }

    /// Loads the named specs. A run of `experiments` also has every registered structure.
    fn load_specs<'a>(&self, registry: &'a Registry) -> Result<Vec<Spec<'a>>> {
        let is_default_directory = matches!(&self.specs[..], [path] if path.strip_prefix(".").unwrap_or(path) == "experiments");
        let mut specs = match is_default_directory && !self.specs[0].exists() {
            true => Vec::new(),
            false => spec::load_all(&self.specs, registry)?,
        };
        if is_default_directory {
            unlisted::add_default_specs(registry, &mut specs)?;
        }
        if specs.is_empty() {
            refuse!(
                "there is no experiments directory here: name a spec, or write one with `{} init`",
                invocation::get_command()
            );
        }
        unlisted::warn_of_unlisted_variants(registry, &specs);
        Ok(specs)
    }

    /// `wanted` is the filter of `cargo bench`, which any part of a label may match.
    pub fn run(&self, registry: &Registry, wanted: Option<&str>) -> Result<Exit> {
        let specs = self.load_specs(registry)?;
        let mut only = self.only.clone();
        if let Some(wanted) = wanted {
            let labels = specs
                .iter()
                .flat_map(|spec| &spec.plan.variants)
                .map(|variant| variant.label.clone());
            only.extend(labels.filter(|label| label.contains(wanted)));
            if only.is_empty() {
                tell(&format!(
                    "heapfit: `{wanted}` is no verb and matches no variant, so nothing was measured"
                ));
                return Ok(Exit::Fine);
            }
        }
        let filter = CellFilter { only, max_n: self.max_n.map(|n| n.0), shard: self.shard };
        let selection = Selection::new(&specs, &filter)?;
        let machine = Limits::for_machine()?;
        let (timeout, memory) =
            (self.timeout.unwrap_or(machine.timeout), self.memory.unwrap_or(machine.memory));
        let limits = Limits { jobs: self.jobs.into(), timeout, memory, ..machine };
        if self.dry_run {
            print(&(cell_list(&specs, &selection, limits) + &ready::describe(&specs, &selection)))?;
            return Ok(Exit::Fine);
        }
        let (results, reports) = (&self.results.results, &self.reports.reports);
        // The index covers the whole folder. An older file that cannot be read is not this run's failure.
        let names: Vec<&str> = selection.plans(&specs).map(|plan| &*plan.name).collect();
        let file = |name: &str| store::path(results, name, store::FINISHED);
        let stored = store::list(results, store::FINISHED).unwrap_or_default().into_iter();
        let others: Vec<Experiment> = stored
            .filter(|path| names.iter().all(|name| file(name) != *path))
            .flat_map(|path| store::read(&path))
            .collect();
        report::claim(
            reports,
            selection.plans(&specs).chain(others.iter().map(|e| &e.header.plan)),
        )?;
        store::claim(results, names.iter().copied())?;
        ready::prepare(&specs, &selection)?;
        let mut experiments = match self.cluster.on {
            Some(_) => {
                self.array(limits, selection.tasks.len()).run(&specs, &selection, results)?
            }
            None => run::run(
                &specs,
                &selection,
                limits,
                super::judge::range,
                results,
                self.get_recovery(),
            )?,
        };
        let records = experiments.iter().flat_map(|experiment| &experiment.records);
        let failed =
            records.filter(|record| !matches!(record.status, Status::Ok | Status::Skipped)).count();

        let id = experiments[0].header.run.id.clone();
        experiments.extend(others);
        experiments.sort_by_key(|experiment| file(&experiment.header.plan.name));
        self.reports.render(&experiments, results, |experiment| experiment.header.run.id == id)?;
        match failed {
            0 => Ok(Exit::Fine),
            failed => {
                tell(&format!(
                    "error: {failed} of {} cells failed; the reports say why",
                    selection.tasks.len()
                ));
                Ok(Exit::Failed)
            }
        }
    }
}
