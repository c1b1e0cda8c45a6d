//! The results directory, which one run has to itself.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::progress::log_message;
use crate::base::error::refuse;
use crate::base::owned;
use crate::record::store::{self, FINISHED, PARTIAL};
use crate::record::{Experiment, Header, Record, Status};

/// What a run does with the records that are already in its directory.
#[derive(Clone, Copy, PartialEq)]
pub enum Recovery {
    /// Keeps the last run's cells, and fails if they are stale.
    Required,
    /// Keeps the cells of an interrupted run, unless they are stale.
    IfInterrupted,
    Disabled,
}

/// A locked directory. The kernel drops the lock however the process ends.
pub struct ResultsDirectory {
    dir: PathBuf,
    _lock: File,
}

impl ResultsDirectory {
    pub fn lock(dir: &Path) -> Result<Self> {
        owned::make_folder(dir)?;
        let lock = File::open(dir)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                refuse!(
                    "another run is writing to {}: wait for it, or choose another --results",
                    dir.display()
                )
            }
            locked => locked.with_context(|| format!("cannot lock {}", dir.display()))?,
        }
        let directory = Self { dir: std::path::absolute(dir)?, _lock: lock };
        directory.clear_scratch();
        Ok(directory)
    }

    /// Where cells keep their files.
    pub fn scratch(&self) -> PathBuf {
        self.dir.join(".heapfit-scratch")
    }

    /// Where the shards of a cluster run keep their records until they are merged.
    pub fn shards(&self) -> PathBuf {
        self.dir.join(".heapfit-shards")
    }

    fn clear_scratch(&self) {
        // Most often there is none. What cannot go now is tried again by the next run.
        let _ = fs::remove_dir_all(self.scratch());
    }

    /// Gives `experiments` the records that `recovery` keeps, and says so. Returns whether it kept a run.
    pub fn recover(&self, experiments: &mut Vec<Experiment>, recovery: Recovery) -> Result<bool> {
        let is_interrupted =
            experiments.iter().any(|e| store::path(&self.dir, e.name(), PARTIAL).exists());
        if recovery == Recovery::Disabled || recovery == Recovery::IfInterrupted && !is_interrupted
        {
            return Ok(false);
        }
        let mut recovered = experiments.clone();
        let result = self.load_last_run(&mut recovered);
        let message = match (result, recovered.iter().map(|e| e.records.len()).sum::<usize>()) {
            (Err(cause), _) if recovery == Recovery::Required => {
                refuse!("{cause:#}. Run without --resume to start again")
            }
            (Err(cause), _) => format!("Starting again: {cause:#}."),
            (Ok(()), cell_count) => {
                *experiments = recovered;
                if cell_count > 0 {
                    log_message(&format!(
                        "Resuming, with {cell_count} of the cells finished. --restart would discard them."
                    ));
                }
                return Ok(true);
            }
        };
        log_message(&message);
        Ok(false)
    }

    /// Gives `experiments` the records and the identity of the run that was going on here.
    fn load_last_run(&self, experiments: &mut [Experiment]) -> Result<()> {
        let file =
            |e: &Experiment, ending: &str| store::path(&self.dir, &e.header.plan.name, ending);
        // A run cut short while it renamed its files has some under each name.
        let cut_short = experiments.iter().any(|e| file(e, PARTIAL).exists());
        let mut stored = Vec::new();
        for experiment in &*experiments {
            let path = [PARTIAL, FINISHED]
                .map(|ending| file(experiment, ending))
                .into_iter()
                .find(|p| p.exists());
            let partial = file(experiment, PARTIAL).exists();
            stored.push(
                path.map(|path| store::read_partial(&path)).transpose()?.map(|e| (e, partial)),
            );
        }
        let runs = stored.iter().flatten().filter(|(_, partial)| *partial == cut_short);
        let Some(run) = runs.map(|(e, _)| &e.header.run).max_by_key(|run| &run.started).cloned()
        else {
            return Ok(());
        };
        for (experiment, old) in experiments.iter_mut().zip(stored) {
            let old = old.map(|(old, _)| old).filter(|old| old.header.run.id == run.id);
            let header = old.as_ref().map_or_else(
                || Header { run: run.clone(), ..experiment.header.clone() },
                |old| old.header.clone(),
            );
            if let Some(what) = change(&header, &experiment.header) {
                refuse!(
                    "cannot resume `{}`: {what} has changed, and a stale record could hide a \
                     regression",
                    header.plan.name
                );
            }
            let mut records = old.map(|old| old.records).unwrap_or_default();
            records.retain(|record| !is_worth_retrying(record));
            *experiment = Experiment { header, records };
        }
        Ok(())
    }
}

impl Drop for ResultsDirectory {
    fn drop(&mut self) {
        self.clear_scratch();
    }
}

/// Whether a cell was stopped by the machine or by a limit, either of which may have changed. A
/// subject's own failure stands, so that trying again cannot hide it.
fn is_worth_retrying(record: &Record) -> bool {
    match record.status {
        Status::Ok => false,
        Status::Failed => record.outcome.is_interrupted,
        Status::Timeout | Status::OutOfMemory | Status::Skipped => true,
    }
}

fn change(old: &Header, new: &Header) -> Option<String> {
    if old.run.executable != new.run.executable {
        return Some("the executable".into());
    }
    let input =
        new.plan.inputs.iter().find(|&(input, hash)| old.plan.inputs.get(input) != Some(hash));
    let same_cells = (&old.cells, &old.run.experiments, old.run.shard)
        == (&new.cells, &new.run.experiments, new.run.shard);
    let cells = (!same_cells).then(|| "the choice of specs or cells".into());
    let mut files = old.plan.code.keys().chain(new.plan.code.keys());
    let code = files.find(|&path| old.plan.code.get(path) != new.plan.code.get(path)).cloned();
    input.map(|(input, _)| format!("the {input}")).or(cells).or(code)
}
