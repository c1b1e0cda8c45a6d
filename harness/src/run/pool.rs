//! Keeps up to `--jobs` cells running, as far as their predicted memory allows.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Instant;

use anyhow::Result;

use super::cell::{Job, Pass};
use super::child::{self, Guard};
use super::passes::{Judge, Passes, Stop};
use super::program::ProgramPlanner;
use super::select::Task;
use super::{Limits, interrupted, repeat};
use crate::base::secret;
use crate::base::units::Bytes;
use crate::os::sandbox;
use crate::record::{Outcome, Record, Status};
use crate::spec::Spec;
use crate::variant::Setup;

/// How far ahead to look for a cell that fits beside those running.
const LOOKAHEAD: usize = 64;

/// What every cell of a run is given.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub specs: &'a [Spec<'a>],
    pub scratch: &'a Path,
    pub judge: Judge,
    /// Says what a long cell is doing.
    pub tell: &'a (dyn Fn(&str) + Sync),
}

impl Task {
    /// The memory to set aside for it: its peak, and room for the process and the allocator's slack.
    pub fn reservation(&self, limits: Limits) -> u64 {
        let modelled = self.peak.map(|Bytes(peak)| peak.saturating_add(peak / 4 + (16 << 20)));
        modelled.unwrap_or(limits.memory.0 / limits.jobs as u64).min(limits.memory.0)
    }

    /// Why it will not be started, if its model says that it cannot fit.
    pub fn too_large(&self, limit: Bytes) -> Option<String> {
        let peak = self.peak.filter(|&peak| peak > limit)?;
        Some(format!("predicted to need {peak}, which is over the memory limit of {limit}"))
    }

    fn run(&self, shared: Shared, guard: Guard) -> Result<Option<Record>> {
        let (spec, Shared { scratch, judge, tell, .. }) = (&shared.specs[self.spec], shared);
        let (plan, candidate) = (&spec.plan, &spec.plan.variants[self.cell.variant]);
        let variant = spec.variants[self.cell.variant];
        // A program must not see its scratch directory among the user's files.
        let program_root = variant.is_program().then(sandbox::create_scratch_root).transpose()?;
        let scratch = program_root.as_ref().map_or(scratch, |root| root.path());
        let scratch = scratch.join(format!("{}-{}-{}", self.spec, self.cell.variant, self.cell.n));
        let setup = Setup {
            scratch,
            detailed: self.detailed,
            is_external: variant.needs.is_some(),
            times_decide: plan.times_decide(candidate),
            ..spec.setup(self.cell)
        };
        let model = variant.expect(&setup);
        let job = Job {
            family: variant.family.name.into(),
            variant: variant.name.clone(),
            setup,
            model,
            pass: Pass::Count,
            secrets: secret::known().clone(),
        };
        let ending = match self.too_large(guard.limits.memory) {
            Some(reason) => Some((Status::Skipped, Outcome::failed(reason))),
            // A program cannot be counted, and has only its footprint.
            None if variant.is_program() => Some((Status::Ok, Outcome::default())),
            None if variant.is_repeatable => child::run(&job, guard)?,
            None => repeat::run(&job, guard, variant.needs.is_some())?,
        };
        let Some((status, outcome)) = ending else { return Ok(None) };
        let (Setup { n, seed, .. }, contended) = (job.setup.clone(), guard.limits.jobs > 1);
        let (label, model) = (candidate.label.clone(), job.model.clone());
        let mut record = Record {
            variant: label,
            n,
            seed,
            status,
            contended,
            model,
            outcome,
            further: Vec::new(),
        };
        let target = spec.at_target(self.cell.variant).filter(|_| self.detailed);
        let ended = if status != Status::Ok {
            Ok(())
        } else if variant.is_program() {
            ProgramPlanner {
                job: &job,
                plan,
                allocator: candidate.allocator(),
                max_n: plan.effort.map(|_| self.effort.unweighed),
                line_count: spec.get_line_count(),
                guard,
                log_progress: &|activity| {
                    tell(&format!("{}: {}: {activity}", plan.name, candidate.label))
                },
                record: &mut record,
                started: Instant::now(),
                run_times: Vec::new(),
            }
            .run(target.map(|target| target.n))
        } else {
            let effort = self.effort;
            let mut passes = Passes {
                job: &job,
                variant,
                plan,
                candidate,
                target,
                effort,
                guard,
                judge,
                tell,
                record,
            };
            let ended = passes.run(self.detailed || plan.decides_at(n));
            record = passes.record;
            ended
        };
        if let Err(cause) = ended {
            let Stop(Some((status, outcome))) = cause.downcast()? else { return Ok(None) };
            record = Record { status, outcome, further: Vec::new(), ..record };
        }
        Ok(Some(record))
    }
}

/// Runs `tasks`, and hands each record to `ended`. An error or an interrupt stops the cells
/// that are running, and those that have finished are still handed over.
pub fn run(
    shared: Shared,
    tasks: &[Task],
    limits: Limits,
    ended: &mut dyn FnMut(&Task, Record) -> Result<()>,
) -> Result<()> {
    let (mut waiting, in_use) = (tasks.iter().collect::<VecDeque<_>>(), AtomicU64::new(0));
    let (sender, receiver) = mpsc::channel();
    let (mut running, mut reserved, mut failure, abandoned) = (0, 0, None, AtomicBool::new(false));
    std::thread::scope(|scope| {
        loop {
            let fits = |task: &&Task| task.reservation(limits) <= limits.memory.0 - reserved;
            let next = waiting.iter().take(LOOKAHEAD).position(fits);
            let next =
                next.filter(|_| running < limits.jobs && !interrupted() && failure.is_none());
            if let Some(task) = next.and_then(|place| waiting.remove(place)) {
                let guard = Guard {
                    limits,
                    reserved: task.reservation(limits),
                    in_use: &in_use,
                    abandoned: &abandoned,
                };
                (running, reserved) = (running + 1, reserved + guard.reserved);
                let sender = sender.clone();
                scope.spawn(move || {
                    // Without an answer the loop below would wait for ever.
                    let run = std::panic::AssertUnwindSafe(|| task.run(shared, guard));
                    let panicked = |_| Err(anyhow::anyhow!("a model panicked"));
                    sender.send((task, std::panic::catch_unwind(run).unwrap_or_else(panicked))).ok()
                });
                continue;
            }
            if running == 0 {
                return failure.map_or(Ok(()), Err);
            }
            let (task, record) = receiver.recv()?;
            (running, reserved) = (running - 1, reserved - task.reservation(limits));
            if let Err(cause) =
                record.and_then(|record| record.map_or(Ok(()), |record| ended(task, record)))
            {
                abandoned.store(true, Relaxed);
                failure.get_or_insert(cause);
            }
        }
    })
}
