//! Times a subject's calls, leaving out what the workload and other processes do between them.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::samples::{Lap, Samples};
use super::{Calls, Operation};
use crate::os;
use crate::record::Outcome;
use crate::variant::Setup;

const WAITS: &str = "It often waits, as for a disk or a lock. Its times are those in which it ran, and \
    the upper ends of their intervals include the waiting.";

/// Where work is timed as it goes, one lap in this many is made in single calls.
const SINGLE_EVERY: usize = 5;

thread_local! {
    /// The time that the subject has claimed for the work in hand.
    static REPORTED: Cell<Option<Duration>> = const { Cell::new(None) };
    static IS_ONE_BY_ONE: Cell<bool> = const { Cell::new(false) };
}

/// The times of one operation. It allocates nothing, so it may run under the meter.
pub struct Stopwatch {
    operation: &'static Operation,
    /// Such a subject runs on no clock of ours, and is only ever sent batches.
    is_external: bool,
    lap: Lap,
    /// Whether the lap has had a call that was not a trait's loop over single ones.
    has_own_call: bool,
    has_batches: bool,
    /// By [`Calls`].
    samples: [Samples; 2],
    /// The nanoseconds that each operation bears of work that no lap has.
    shared: f64,
}

impl Stopwatch {
    pub fn new(setup: &Setup, operation: &'static Operation) -> Self {
        let (lap, has_own_call, has_batches, samples) = Default::default();
        let is_external = setup.is_external;
        Self { operation, is_external, lap, has_own_call, has_batches, samples, shared: 0.0 }
    }

    /// Adds `work`, which does this many operations, to the lap.
    #[inline]
    pub fn time<T>(&mut self, operations: u64, work: impl FnOnce() -> T) -> T {
        REPORTED.set(None);
        IS_ONE_BY_ONE.set(false);
        // The wall clock is innermost, since the others take a system call.
        let (waits, cpu, start) = (os::waits(), os::cpu_time(), Instant::now());
        let result = work();
        self.add(operations, start.elapsed(), cpu, waits);
        result
    }

    /// Times `work` that is done once, after the last lap, on behalf of this many operations.
    pub fn spread_over<T>(&mut self, operations: u64, work: impl FnOnce() -> T) -> T {
        let result = self.time(0, work);
        self.shared += std::mem::take(&mut self.lap).running.as_nanos() as f64 / operations as f64;
        result
    }

    fn add(&mut self, operations: u64, wall: Duration, cpu: Duration, waits: u64) {
        let running = match REPORTED.take() {
            Some(claimed) => claimed,
            None if self.is_external => wall,
            None => wall.min(os::cpu_time().saturating_sub(cpu)),
        };
        let has_waited = !self.is_external && running < wall && os::waits() > waits;
        let waiting = if has_waited { wall - running } else { Duration::ZERO };
        self.lap.add(Lap { running, waiting, operations });
        self.has_own_call |= operations > 0 && !IS_ONE_BY_ONE.get();
    }

    /// Lets a subject that times itself say what a call took, in place of the time to reach it.
    pub fn report(elapsed: Duration) {
        REPORTED.set(Some(REPORTED.get().unwrap_or_default().saturating_add(elapsed)));
    }

    /// Called by a trait's own loop over a batch, whose time is then that of single calls too.
    #[inline]
    pub fn one_by_one() {
        IS_ONE_BY_ONE.set(true);
    }

    /// How to make the next lap of work that is done only once.
    pub fn next_calls(&self) -> Calls {
        let laps = self.samples.iter().map(Samples::laps).sum::<usize>();
        if self.may_have_batches() && laps.is_multiple_of(SINGLE_EVERY) {
            Calls::Single
        } else {
            Calls::Batch
        }
    }

    fn may_have_batches(&self) -> bool {
        !self.is_external && self.operation.batch.is_some()
    }

    /// Whether the subject has shown a batch call of its own.
    pub fn has_batches(&self) -> bool {
        self.has_batches
    }

    /// Ends a lap that was made of these calls.
    pub fn lap(&mut self, calls: Calls) {
        let has_own_call = std::mem::take(&mut self.has_own_call);
        self.has_batches |= has_own_call && calls == Calls::Batch && self.may_have_batches();
        self.samples[calls as usize].add(std::mem::take(&mut self.lap));
    }

    /// Stores the times of one operation, if any was timed.
    pub fn record(&self, outcome: &mut Outcome) {
        let [batch, single] = self.samples.each_ref().map(|samples| samples.reading(self.shared));
        let single = if self.has_batches { single } else { batch.or(single) };
        let metrics = [Some(&self.operation.single), self.operation.batch.as_ref()];
        for (metric, reading) in metrics.into_iter().zip([single, batch.or(single)]) {
            metric.zip(reading).inspect(|(metric, reading)| outcome.set(metric, *reading));
        }
        if self.samples.iter().any(Samples::often_waits)
            && !outcome.notes.iter().any(|note| note == WAITS)
        {
            outcome.notes.push(WAITS.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::family::timing::SINGLE_INSERT;
    use crate::keys::KeySource;

    #[test]
    fn work_at_the_end_is_charged_to_every_operation() {
        let mut watch = Stopwatch::new(&Setup::new(1000, KeySource::U64), &SINGLE_INSERT);
        for _ in 0..10 {
            watch.time(100, || Stopwatch::report(Duration::from_nanos(700)));
            watch.lap(Calls::Batch);
        }
        watch.spread_over(1000, || Stopwatch::report(Duration::from_nanos(50_000)));
        let mut outcome = Outcome::default();
        watch.record(&mut outcome);
        assert_eq!(outcome.get(&SINGLE_INSERT.single).unwrap().value(), 57.0);
    }
}
