//! Runs the shards as a Slurm job array, and merges them. Slurm does all the scheduling.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::progress::Progress;
use super::slurm_job::{self, Job};
use super::{Recovery, ResultsDirectory, Selection, catch_interrupts, interrupted, provenance};
use crate::base::escape;
use crate::base::units::Bytes;
use crate::record::store::{self, FINISHED, PARTIAL, Writer};
use crate::record::{Experiment, runs};
use crate::spec::Spec;

/// What a task needs besides its subject: the process, keys and ground truth.
const OVERHEAD: u64 = 512 << 20;
/// What is asked for a subject that has no model.
const UNMODELLED: u64 = 1 << 30;
const TICK: Duration = Duration::from_millis(100);

/// What to submit.
pub struct Array {
    pub shards: u32,
    pub cpus: usize,
    /// Bytes for each task, if not from the models.
    pub memory: Option<Bytes>,
    /// Options for `sbatch`.
    pub options: Vec<String>,
    /// The arguments of `heapfit run` that every shard shares.
    pub run_args: Vec<OsString>,
    pub recovery: Recovery,
}

impl Array {
    /// Submits the array.
    fn submit(&self, selection: &Selection, work: &Path) -> Result<Job> {
        let peak = selection
            .tasks
            .iter()
            .map(|task| task.peak.map_or(UNMODELLED, |peak| peak.0))
            .max()
            .unwrap_or(0);
        let modelled =
            peak.saturating_add(peak / 4).saturating_mul(self.cpus as u64).saturating_add(OVERHEAD);
        let memory = self.memory.map_or(modelled, |memory| memory.0);
        let exe = std::env::current_exe()?.into_os_string();
        let words = [exe, "run".into()].into_iter().chain(self.run_args.iter().cloned());
        let command: Vec<String> =
            words.map(|word| escape::shell(&word.to_string_lossy())).collect();
        let dir = format!("{}/$SLURM_ARRAY_TASK_ID", escape::shell(&work.to_string_lossy()));
        // A new run starts from an empty directory, so every task may resume, as a requeued one must.
        let script = format!(
            "#!/bin/sh\nexec >>{dir}.log 2>&1\nexec {} --memory {memory} --shard $SLURM_ARRAY_TASK_ID/{} \
             --results {dir} --reports {dir}/reports --resume\n",
            command.join(" "),
            self.shards,
        );
        fs::write(work.join("shard.sh"), script)?;
        let mut sbatch = Command::new("sbatch");
        sbatch.args(["--parsable", "--job-name=heapfit", "--open-mode=append"]);
        // Slurm says there why it ended a task. A backslash would turn off its patterns.
        let logs = work.to_string_lossy().replace('%', "%%") + "/%a.log";
        sbatch.arg(format!("--output={}", if logs.contains('\\') { "/dev/null" } else { &logs }));
        sbatch
            .args([format!("--array=1-{}", self.shards), format!("--cpus-per-task={}", self.cpus)]);
        sbatch
            .arg(format!("--mem={}M", memory.div_ceil(1 << 20)))
            .args(&self.options)
            .arg(work.join("shard.sh"));
        Job::submit(&mut sbatch)
    }

    /// Runs `selection`, and returns the merged experiments.
    pub fn run(
        &self,
        specs: &[Spec],
        selection: &Selection,
        results: &Path,
    ) -> Result<Vec<Experiment>> {
        let directory = ResultsDirectory::lock(results)?;
        let work = directory.shards();
        let run = provenance::describe_run()?;
        let is_resumed =
            directory.recover(&mut selection.experiments(specs, &run), self.recovery)?;
        if !is_resumed && work.exists() {
            fs::remove_dir_all(&work).context("cannot remove the shards of an earlier run")?;
        }
        fs::create_dir_all(&work)?;
        catch_interrupts()?;
        // These mark the directory as unfinished until the merge replaces them.
        for experiment in selection.experiments(specs, &run) {
            Writer::create(results, &experiment.header, &[])?;
        }
        runs::clear_refused(results)?;
        let dirs: Vec<PathBuf> =
            (1..=self.shards).map(|shard| work.join(shard.to_string())).collect();
        // An earlier job's logs are kept apart, so that its endings are not taken for this one's.
        for log in dirs.iter().map(|dir| dir.with_extension("log")).filter(|log| log.exists()) {
            fs::rename(&log, log.with_extension("earlier.log"))?;
        }
        let job = self.submit(selection, &work)?;
        let id = &job.id;
        let kept = "the same command completes the run";
        if !wait(&job, &dirs, selection.tasks.len()) {
            job.cancel()?;
            bail!("interrupted, and job {id} is cancelled; {kept}");
        }
        if let Some(dir) = dirs.iter().find(|dir| runs::latest(dir).is_err()) {
            let log = dir.with_extension("log");
            let why =
                slurm_job::ending(&String::from_utf8_lossy(&fs::read(&log).unwrap_or_default()));
            bail!("a task of job {id} did not finish: {why} (see {}); {kept}", log.display());
        }
        let experiments = runs::merge(&dirs, &run)?;
        store::write_all(results, &experiments)?;
        fs::remove_dir_all(&work)?;
        Ok(experiments)
    }
}

/// The cells that the shards have stored so far.
fn cells_done(dirs: &[PathBuf]) -> usize {
    let files = dirs
        .iter()
        .flat_map(|dir| [PARTIAL, FINISHED].map(|ending| store::list(dir, ending)))
        .flatten()
        .flatten();
    files
        .filter_map(|file| store::read_partial(&file).ok())
        .map(|experiment| experiment.records.len())
        .sum()
}

/// Waits until the job has left the queue, or gives `false` on an interrupt.
fn wait(job: &Job, dirs: &[PathBuf], cells: usize) -> bool {
    let mut progress = Progress::new(cells);
    for round in 0u32.. {
        // Asking less often as time goes on spares the controller.
        for _ in 0..(5 + round).min(150) {
            if interrupted() {
                return false;
            }
            std::thread::sleep(TICK);
        }
        let states = job.states();
        let state = match &states {
            Ok(states) => {
                let running = states.iter().filter(|state| *state != "PENDING").count();
                format!("{running} running, {} waiting", states.len() - running)
            }
            // A controller that does not answer may be back soon, and the job goes on without it.
            Err(cause) => escape::one_line(&format!("{cause:#}")),
        };
        progress.reached(cells_done(dirs), &format!("Slurm job {}: {state}", job.id));
        if states.is_ok_and(|states| states.is_empty()) {
            break;
        }
    }
    true
}
