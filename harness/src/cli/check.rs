//! `heapfit check`

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::{Exit, RESULTS, Results, print, tell};
use crate::analysis::Analysis;
use crate::base::error::refuse;
use crate::base::{escape, invocation};
use crate::gate::{ChangeKind, Gate};
use crate::record::{Experiment, Plan, baseline, runs};
use crate::report;
use crate::report::gate::Diff;
use crate::run::{self, ResultsDirectory};
use crate::variant::Registry;

/// Compare the latest run with a baseline, and exit with 3 if it is worse
#[derive(Args)]
#[command(after_help = "Examples:
  heapfit check
  heapfit check --accept")]
pub struct Check {
    /// The folder of the records to compare with [default: `baseline` beside the results]
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    results: Results,
    /// Make this run the baseline, in place of comparing
    #[arg(long, conflicts_with = "format")]
    accept: bool,
    /// With --accept: also drop the baseline's experiments that this run did not include
    #[arg(long, requires = "accept")]
    prune: bool,
    #[arg(long, value_enum, default_value_t = Format::Markdown, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A short diff, for a pull request
    Markdown,
    /// The whole comparison
    Json,
    /// The run's figures, in Bencher's metric format
    Bencher,
}

/// Where the baseline is unless one is named.
pub fn baseline_beside(results: &Path) -> PathBuf {
    results.with_file_name("baseline")
}

/// The command that accepts the run in `results`, as it must be typed.
fn accept_command(dir: &Path, results: &Path, prune: bool) -> String {
    let mut command = invocation::get_command() + " check --accept";
    let options =
        [("baseline", dir, baseline_beside(results)), ("results", results, RESULTS.into())];
    for (option, path, _) in options.iter().filter(|(_, path, default)| path != default) {
        command += &format!(" --{option} {}", escape::shell(&path.to_string_lossy()));
    }
    if prune { command + " --prune" } else { command }
}

/// Compares `run`, the latest in `results`, with the baseline in `dir`.
pub fn compare(run: &[Analysis], dir: &Path, results: &Path) -> Result<Diff> {
    let (baseline, experiments) = (baseline::read(dir, results)?, run.iter().map(|a| a.experiment));
    experiments.clone().try_for_each(runs::require_same_code)?;
    let gate = Gate::new(&baseline, run)?;
    let lacks_one =
        baseline.iter().any(|old| experiments.clone().all(|new| new.name() != old.name()));
    let helps = gate.changes.iter().all(|change| change.kind != ChangeKind::OverBudget)
        && experiments
            .clone()
            .all(|experiment| baseline::require_all_cells(results, experiment).is_ok());
    Ok(Diff { accept: helps.then(|| accept_command(dir, results, lacks_one)), gate })
}

/// Rejects records of the user's own variants that another build of this program measured.
fn require_same_executable(experiments: &[Experiment], registry: &Registry) -> Result<()> {
    let has_user_variant = |plan: &Plan| {
        let mut variants =
            plan.variants.iter().filter_map(|variant| registry.get(&plan.family, &variant.uses));
        variants.any(|variant| variant.is_user_defined)
    };
    let header = experiments
        .iter()
        .map(|experiment| &experiment.header)
        .find(|header| has_user_variant(&header.plan));
    if let Some(header) = header
        && header.run.executable != run::hash_executable()?
    {
        refuse!(
            "the code has changed since `{}` was measured: run `{} run` first",
            header.plan.name,
            invocation::get_command()
        );
    }
    Ok(())
}

impl Check {
    pub fn run(self, registry: &Registry) -> Result<Exit> {
        let results = &self.results.results;
        let dir = &self.baseline.unwrap_or_else(|| baseline_beside(results));
        let experiments = runs::latest(results)?;
        runs::require_unsharded(results, &experiments[0].header.run)?;
        require_same_executable(&experiments, registry)?;
        let run: Vec<Analysis> = experiments.iter().map(Analysis::new).collect();
        if self.accept {
            baseline::require_apart(dir, results)?;
            baseline::require_whole(results, &experiments)?;
            experiments.iter().try_for_each(runs::require_same_code)?;
            // This also turns a file size limit into a write error.
            run::catch_interrupts()?;
            let _lock = ResultsDirectory::lock(dir)?;
            let kept = baseline::accept(dir, &experiments, self.prune)?;
            let names = experiments[0].header.run.experiments.join(", ");
            print(&format!("The baseline in {} now has this run of: {names}\n", dir.display()))?;
            if !kept.is_empty() {
                print(&format!("It keeps {}, which --prune would drop\n", kept.join(", ")))?;
            }
            match Gate::new(&[], &run) {
                Ok(gate)
                    if gate.changes.iter().all(|change| change.kind != ChangeKind::OverBudget) => {}
                Ok(_) => tell(
                    "warning: a budget is broken, so the gate still fails until the code or the spec changes",
                ),
                Err(cause) => tell(&format!("warning: {cause:#}")),
            }
            return Ok(Exit::Fine);
        }
        let diff = compare(&run, dir, results)?;
        print(&match self.format {
            Format::Markdown => report::gate::markdown(&diff),
            Format::Json => serde_json::to_string_pretty(&diff.gate)? + "\n",
            Format::Bencher => format!("{:#}\n", report::gate::bencher(&run)),
        })?;
        Ok(if diff.gate.passed { Exit::Fine } else { Exit::GateFailed })
    }
}
