//! Finds the smallest heap that holds a JVM's subject, by trying smaller ones.

use anyhow::Result;

use super::cell::{Job, Pass};
use super::child;
use super::passes::{Passes, Stop};
use crate::external::jvm::heap;
use crate::keys::KeySource;
use crate::models::steps;
use crate::record::heap::{HEAP_STEP, Trial, whole_heap};
use crate::record::metric::{FOOTPRINT_BYTES, HEAP_LIMIT_BYTES, LIVE_BYTES};
use crate::record::{Outcome, Reading, Status};
use crate::variant::Setup;

/// The search ends when the border is known to one part in this many.
const FINENESS: u64 = 40;
/// A subject of this many bytes is large beside a step of the heap, so no larger one is tried.
const LARGE_ENOUGH: f64 = (32 << 20) as f64;
/// Where the search starts, as a multiple of the live bytes.
const FIRST_GUESS: f64 = 1.5;

impl Passes<'_> {
    /// The process's peak RSS, if the build ends well in a heap of `bytes`.
    fn fits(&self, setup: &Setup, bytes: u64) -> Result<Option<u64>> {
        let setup = Setup { is_repeat: true, detailed: false, ..heap::within(setup, bytes) };
        let job = Job { setup, pass: Pass::Footprint(Default::default()), ..self.job.clone() };
        let (status, outcome) = child::run(&job, self.guard)?.ok_or(Stop(None))?;
        let rss = outcome.get(&FOOTPRINT_BYTES).filter(|_| status == Status::Ok);
        Ok(rss.map(|rss| rss.value() as u64))
    }

    /// Bisects between a heap that cannot hold the `live` bytes and one that is found to work.
    fn search(&self, setup: &Setup, live: u64) -> Result<Option<Trial>> {
        let mut fails = live / HEAP_STEP * HEAP_STEP;
        let mut works = whole_heap(FIRST_GUESS * live as f64) + 2 * HEAP_STEP;
        let mut rss = loop {
            match self.fits(setup, works)? {
                Some(rss) => break rss,
                None if works > self.guard.limits.memory.0 => return Ok(None),
                None => (fails, works) = (works, 2 * works),
            }
        };
        while works - fails > HEAP_STEP.max(works / FINENESS) {
            let middle = fails.midpoint(works) / HEAP_STEP * HEAP_STEP;
            match self.fits(setup, middle)? {
                Some(less) => (works, rss) = (middle, less),
                None => fails = middle,
            }
        }
        Ok(Some(Trial { n: setup.n, live, fails, works, rss }))
    }

    /// The target at one of its halvings, where its tables are as full as they will be.
    fn halving(&self, live: f64) -> Option<Setup> {
        let (target, own) = (self.target.as_ref()?, &self.job.setup);
        let wanted = (own.n as f64 * 2.0 * LARGE_ENOUGH / live.max(1.0)) as u64;
        let most = wanted.min(own.n.max(self.effort.unweighed));
        let setup = |n: u64| self.setup(n, false);
        // A key file may have no more keys than the cell took.
        let most = if matches!(own.keys, KeySource::File(_)) { most.min(own.n) } else { most };
        steps::list_doubling_sizes(target.n).find(|&n| n <= most).map(setup)
    }

    /// Tries the cell itself if a decision rests on it, or else a halving of the target.
    pub fn try_heaps(&mut self) -> Result<()> {
        let own = self.job.setup.clone();
        let bytes = |outcome: &Outcome| outcome.get(&LIVE_BYTES).map(Reading::value);
        let Some((mut heaps, live)) = heap::untried(&own).zip(bytes(&self.record.outcome)) else {
            return Ok(());
        };
        let (is_deciding, halving) = (self.plan.decides_at(own.n), self.halving(live));
        let is_wanted = is_deciding || halving.is_some();
        if is_wanted {
            self.announce("trying smaller heaps at", halving.as_ref().map_or(own.n, |at| at.n));
        }
        if let Some(setup) = halving {
            let counted = self.build(setup.clone(), Pass::Count)?;
            if let Some(live) = counted.as_ref().and_then(bytes) {
                let empty = self.search(&Setup { n: 1, ..setup.clone() }, 0)?;
                let both = empty.zip(self.search(&setup, live as u64)?);
                heaps.trials.extend(both.into_iter().flat_map(<[Trial; 2]>::from));
            }
        }
        if is_deciding && let Some(trial) = self.search(&own, live as u64)? {
            let (value, tolerance) = (trial.limit() as f64, (trial.limit() - trial.fails) as f64);
            self.record.outcome.set(&HEAP_LIMIT_BYTES, Reading::Approximate { value, tolerance });
            heaps.trials.push(trial);
        }
        if is_wanted && heaps.trials.is_empty() {
            let note = "It failed in every heap that was tried, so there is no -Xmx to set.";
            self.record.outcome.notes.push(note.into());
        }
        self.record.outcome.series.extend((!heaps.trials.is_empty()).then(|| heaps.series()));
        Ok(())
    }
}
