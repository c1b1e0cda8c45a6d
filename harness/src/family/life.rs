//! Life after the fill: churn at a constant population, and then removal of every item.

use std::fmt::{self, Display};
use std::ops::Range;

use anyhow::Result;

use crate::base::number;
use crate::meter::Watch;
use crate::record::metric::{
    BLOCKS, CHURN_PEAK_BYTES, DRAINED_BYTES, LEAK_BYTES, LIVE_BYTES, PEAK_BYTES, STEADY_BYTES,
};
use crate::record::{Metric, Outcome, Reading};
use crate::variant::Param;

pub const CHURN: Param<Option<u64>> = Param::count(
    "churn",
    0,
    10_000,
    "Times that every item is replaced after the fill, where items can be removed",
);

/// The value of `churn` for the user's own structures and sets, where a spec does not set it.
pub const DEFAULT_CHURN: Param<u64> = CHURN.or("20");

/// While bytes rise, the items that were added are doubled this many more times, to tell a leak
/// from a late resize.
const MORE_DOUBLINGS: u32 = 2;
/// A leak takes twice as much in each doubling as in the last. What levels off takes less.
const LEAK_PACE: f64 = 1.5;
/// No resize explains this many times the bytes of the fill, so the churn need not go on.
const PAST_RESIZES: u64 = 4;
/// A tree's nodes come and go by less than these bytes, or this share.
const NOISE_BYTES: u64 = 2048;
const NOISE_SHARE: u64 = 200;

/// What to do with each of some items, oldest first.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    /// Remove it, and add the one that is n further on.
    Replace,
    Remove,
}

/// What a subject gives when it is asked to remove an item and has no way to.
#[derive(Debug)]
pub struct CannotRemove;

impl Display for CannotRemove {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("It cannot remove keys, so it was not churned.")
    }
}

impl std::error::Error for CannotRemove {}

/// What weighs a subject: the meter, or the process that it lives in.
pub trait Gauge {
    /// Counts what `work` allocates and frees.
    fn count(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()>;
    /// Its bytes now.
    fn level(&mut self) -> Result<u64>;
    /// Its live bytes, which are its `metric`, and its peak since the last reading.
    fn weigh(&mut self, metric: &Metric) -> Result<Outcome>;
}

impl Gauge for Watch {
    fn count(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        Watch::count(self, work)
    }

    fn level(&mut self) -> Result<u64> {
        self.settled()
    }

    fn weigh(&mut self, metric: &Metric) -> Result<Outcome> {
        let memory = self.read(metric)?;
        let blocks = Reading::Exact(memory.blocks as f64);
        let mut outcome = Outcome::from(memory);
        outcome.set(&BLOCKS, blocks);
        Ok(outcome)
    }
}

/// The items added so far and the live bytes, at each doubling of the items.
struct Levels {
    points: Vec<(u64, u64)>,
    /// The least rise that is real.
    noise: u64,
}

impl Levels {
    fn last(&self) -> (u64, u64) {
        self.points[self.points.len() - 1]
    }

    fn is_rising(&self) -> bool {
        matches!(self.points[..], [.., (_, before), (_, after)] if after > before + self.noise.max(before / NOISE_SHARE))
    }

    /// The bytes lost with each replacement.
    fn leak(&self) -> Option<f64> {
        let [.., (_, early), (from, middle), (to, late)] = self.points[..] else { return None };
        let rise = late.saturating_sub(middle) as f64;
        (self.is_rising() && middle > early && rise >= LEAK_PACE * (middle - early) as f64)
            .then(|| rise / (to - from) as f64)
    }
}

/// Takes a subject that is filled with `n` items, as `outcome` says, through the rest of its life.
pub fn follow<G: Gauge>(
    gauge: &mut G,
    outcome: &mut Outcome,
    n: u64,
    churn: u64,
    turn: impl FnMut(&mut G, Turn, Range<u64>) -> Result<()>,
) -> Result<()> {
    let Some(filled) = outcome.get(&LIVE_BYTES).filter(|_| churn > 0) else { return Ok(()) };
    match readings(gauge, filled, n, churn, turn) {
        Err(cause) if cause.is::<CannotRemove>() => outcome.notes.push(CannotRemove.to_string()),
        readings => outcome.readings.extend(
            readings?
                .into_iter()
                .filter_map(|(metric, reading)| Some((metric.name.to_string(), reading?))),
        ),
    }
    Ok(())
}

fn readings<G: Gauge>(
    gauge: &mut G,
    filled: Reading,
    n: u64,
    churn: u64,
    mut turn: impl FnMut(&mut G, Turn, Range<u64>) -> Result<()>,
) -> Result<[(Metric, Option<Reading>); 4]> {
    let noise = match filled {
        Reading::Approximate { tolerance, .. } => NOISE_BYTES.max(2 * tolerance as u64),
        _ => NOISE_BYTES,
    };
    let (live, all) = (gauge.level()?, n.saturating_mul(churn + 1));
    let mut levels = Levels { points: vec![(n, live)], noise };
    let mut go_on = |gauge: &mut G, levels: &mut Levels, added: u64| -> Result<()> {
        let (from, _) = levels.last();
        if added > from {
            turn(gauge, Turn::Replace, from - n..added - n)?;
            levels.points.push((added, gauge.level()?));
        }
        Ok(())
    };
    [all / 4, all / 2, all].into_iter().try_for_each(|added| go_on(gauge, &mut levels, added))?;
    let steady = gauge.weigh(&STEADY_BYTES)?;
    for doubling in 1..=MORE_DOUBLINGS {
        let is_plain = levels.leak().is_some() && levels.last().1 > PAST_RESIZES * live;
        if levels.is_rising() && !is_plain {
            go_on(gauge, &mut levels, all << doubling)?;
        }
    }
    let (added, _) = levels.last();
    turn(gauge, Turn::Remove, added - n..added)?;
    Ok([
        (STEADY_BYTES, steady.get(&LIVE_BYTES)),
        (CHURN_PEAK_BYTES, steady.get(&PEAK_BYTES)),
        (DRAINED_BYTES, gauge.weigh(&DRAINED_BYTES)?.get(&LIVE_BYTES)),
        (LEAK_BYTES, Some(Reading::Exact(number::round(levels.leak().unwrap_or(0.0), 3)))),
    ])
}
