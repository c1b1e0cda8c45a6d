//! Times a subject: a warm-up, repeated samples, and their median with its interval.

mod pause;
mod samples;
mod stopwatch;

use std::time::{Duration, Instant};

use anyhow::Result;

pub use pause::slowest_insert;
pub use stopwatch::Stopwatch;

use crate::record::metric::{
    BATCH_HIT_NS, BATCH_INSERT_NS, BATCH_MISS_NS, HIT_NS, INSERT_NS, MISS_NS,
};
use crate::record::{Metric, Outcome};
use crate::variant::Setup;

/// Any one of these ends the timing: so many rounds, which have taken so many milliseconds.
const ENOUGH: [(u64, u64); 4] = [(12, 10), (5, 40), (3, 120), (1, 1000)];
/// Times that a goal, a budget or the gate rests on are given this many times as long.
const DECISIVE: u32 = 4;

/// How a subject is given its keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Calls {
    Batch,
    Single,
}

/// The metrics of one operation. Not every family has a call for batches.
pub struct Operation {
    pub single: Metric,
    pub batch: Option<Metric>,
}

pub static INSERT: Operation = Operation { single: INSERT_NS, batch: Some(BATCH_INSERT_NS) };
pub static SINGLE_INSERT: Operation = Operation { single: INSERT_NS, batch: None };
pub static HIT: Operation = Operation { single: HIT_NS, batch: Some(BATCH_HIT_NS) };
pub static MISS: Operation = Operation { single: MISS_NS, batch: Some(BATCH_MISS_NS) };

/// One round of a workload, given its number from 0 and a stopwatch for each operation.
type Round<'a, const N: usize> = &'a mut dyn FnMut(u64, Calls, &mut [Stopwatch; N]) -> Result<()>;

/// Repeats a round until there are samples enough, and records the times. A round is in batches, and
/// is then made again in single calls if the subject turns out to have a batch call of its own.
pub fn rounds<const N: usize>(
    setup: &Setup,
    operations: [&'static Operation; N],
    outcome: &mut Outcome,
    round: Round<N>,
) -> Result<()> {
    let mut watches = operations.map(|operation| Stopwatch::new(setup, operation));
    let (started, patience) = (Instant::now(), if setup.times_decide { DECISIVE } else { 1 });
    for number in 0.. {
        for calls in [Calls::Batch, Calls::Single] {
            if calls == Calls::Batch || watches.iter().any(Stopwatch::has_batches) {
                round(number, calls, &mut watches)?;
                watches.iter_mut().for_each(|watch| watch.lap(calls));
            }
            if setup.is_repeat {
                return Ok(());
            }
        }
        let is_enough = |&(rounds, millis): &(u64, u64)| {
            number + 1 >= rounds && started.elapsed() >= patience * Duration::from_millis(millis)
        };
        if ENOUGH.iter().any(is_enough) {
            break;
        }
    }
    watches.iter().for_each(|watch| watch.record(outcome));
    Ok(())
}
