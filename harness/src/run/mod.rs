//! Runs cells, each in a fresh process, and stores their records as they end.

pub mod cell;
mod child;
mod curves;
mod heap;
mod passes;
mod pool;
mod program;
mod progress;
mod provenance;
mod repeat;
mod results_directory;
mod select;
mod signals;
mod sizes;
mod slurm;
mod slurm_job;
mod times;

use std::sync::{Mutex, PoisonError};
use std::{path::Path, time::Duration};

use anyhow::{Context, Result, bail};

pub use passes::{Judge, Range};
pub use provenance::{describe_run, hash_executable};
pub use results_directory::{Recovery, ResultsDirectory};
pub use select::{CellFilter, Selection};
pub use signals::{catch_interrupts, interrupted};
pub use slurm::Array;

use crate::base::secret;
use crate::base::units::Bytes;
use crate::record::store::Writer;
use crate::record::{Experiment, Plan, Record, runs};
use crate::spec::Spec;
use progress::Progress;

/// What each cell, and all at once, may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub jobs: usize,
    pub timeout: Duration,
    /// Resident bytes, for all running cells together.
    pub memory: Bytes,
    /// The total time of an estimate. A run that the gate may compare has none, so that it repeats.
    pub time_budget: Option<Duration>,
}

impl Limits {
    /// One cell at a time, leaving a fifth of the memory to the rest of the machine.
    pub fn for_machine() -> Result<Self> {
        Ok(Self {
            jobs: 1,
            time_budget: None,
            timeout: Duration::from_secs(30 * 60),
            memory: Bytes(crate::os::usable_memory()? / 5 * 4),
        })
    }
}

/// Measures the one cell of `spec`, and stores nothing.
pub fn run_unstored(spec: Spec, limits: Limits, judge: Judge) -> Result<(Plan, Record)> {
    let specs = [spec];
    let (selection, scratch) =
        (Selection::new(&specs, &CellFilter::default())?, tempfile::tempdir()?);
    let progress = Mutex::new(Progress::new(1));
    let tell =
        |activity: &str| progress.lock().unwrap_or_else(PoisonError::into_inner).tell(activity);
    catch_interrupts()?;
    let (shared, mut result) =
        (pool::Shared { specs: &specs, scratch: scratch.path(), judge, tell: &tell }, None);
    pool::run(shared, &selection.tasks, limits, &mut |_, record| {
        result = Some(record);
        Ok(())
    })?;
    let [Spec { plan, .. }] = specs;
    Ok((plan, result.context("interrupted")?))
}

/// Measures the selected cells into `results`, and returns the finished experiments.
pub fn run(
    specs: &[Spec],
    selection: &Selection,
    limits: Limits,
    judge: Judge,
    results: &Path,
    recovery: Recovery,
) -> Result<Vec<Experiment>> {
    let directory = ResultsDirectory::lock(results)?;
    let mut experiments = selection.experiments(specs, &provenance::describe_run()?);
    directory.recover(&mut experiments, recovery)?;
    let writers = experiments.iter().map(|e| Writer::create(results, &e.header, &e.records));
    let mut writers = writers.collect::<Result<Vec<_>>>()?;
    runs::clear_refused(results)?;

    let tasks = selection.left_to_run(&experiments);
    let progress = Mutex::new(Progress::new(tasks.len()));
    let shown = || progress.lock().unwrap_or_else(PoisonError::into_inner);
    catch_interrupts()?;
    crate::os::refuse_forced_huge_pages();
    let shared = pool::Shared {
        specs,
        scratch: &directory.scratch(),
        judge,
        tell: &|doing| shown().tell(doing),
    };
    let ended = pool::run(shared, &tasks, limits, &mut |task, mut record| {
        shown().ended(&specs[task.spec].plan.name, &record);
        let texts = record.outcome.failure.iter_mut().chain(&mut record.outcome.notes);
        texts.for_each(|text| *text = secret::redact_for_storage(text));
        writers[task.experiment].append(&record)?;
        experiments[task.experiment].records.push(record);
        Ok(())
    });
    drop(progress);
    let kept = "the finished cells are kept, and the same command completes the run";
    match ended {
        Err(cause) => bail!("{cause:#}; {kept}"),
        Ok(()) if interrupted() => bail!("interrupted; {kept}"),
        Ok(()) => Writer::publish(writers)?,
    }
    experiments.iter_mut().for_each(Experiment::sort);
    Ok(experiments)
}
