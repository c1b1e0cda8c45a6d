//! Decides how many non-members to try on how many instances, and tries them.

use std::ops::Range;

use anyhow::Result;

use super::{FP_RATE, MAX_PROBES, Set};

use crate::keys::{Batch, Generator, KeySource};
use crate::models::interval::{self, EVENTS_FOR_VERDICT};
use crate::record::{Expect, Model, Reading};
use crate::variant::Setup;
use crate::{meter, os};

/// What is tried where no verdict is in reach: this many keys, or this many bytes of long ones.
const TOKEN: u64 = 1_000_000;
const TOKEN_BYTES: u64 = 1 << 27;
const MIN_POOL: u64 = 30;
const MAX_POOL: u64 = 100_000;
/// Above this size, instances of a filter differ too little to be worth pooling blind.
const POOL_BLIND_UP_TO: u64 = 250_000;

/// About how many probes a cell will take.
pub fn expected(setup: &Setup, model: &Model) -> u64 {
    let needed = EVENTS_FOR_VERDICT / model.get(&FP_RATE).map_or(0.0, Expect::value);
    affordable(setup, needed)
}

fn token(setup: &Setup) -> u64 {
    // A file's probes are short, whatever its keys.
    let length = if matches!(setup.keys, KeySource::File(_)) { 1 } else { setup.keys.longest() };
    TOKEN.min(TOKEN_BYTES / length.max(1)).min(setup.workload(&MAX_PROBES))
}

fn affordable(setup: &Setup, needed: f64) -> u64 {
    let most = setup.workload(&MAX_PROBES);
    if needed <= most as f64 { needed.ceil() as u64 } else { token(setup) }
}

/// Dense ids leave few gaps, so where the spec sets no limit a filter is also asked for ids past
/// the file's. An exact set may have no place for those.
fn end_of_probes(setup: &Setup, model: &Model) -> u64 {
    let is_filter = model.get(&FP_RATE).is_some_and(|rate| rate.value() > 0.0);
    match &setup.keys {
        KeySource::File(file) if is_filter && file.universe.is_none() => u64::MAX,
        keys => keys.space(),
    }
}

/// A plan, fixed before any probe is counted.
pub struct Probes {
    pub instances: u64,
    /// Probes for each instance.
    each: u64,
    /// The numbers of the keys that are not members and have not been tried.
    pub unused: Range<u64>,
    /// From the model; without one it is estimated from the instances.
    dispersion: Option<f64>,
}

impl Probes {
    pub fn plan(setup: &Setup, model: &Model, set: &dyn Set, keys: &Generator) -> Result<Self> {
        let (most, mut unused) =
            (setup.workload(&MAX_PROBES), setup.n..end_of_probes(setup, model));
        if setup.is_for_times {
            return Ok(Self { instances: 1, each: 0, unused, dispersion: Some(1.0) });
        }
        let (p, cv) = match model.get(&FP_RATE) {
            Some(Expect::Rate { p, cv }) => (p, Some(cv)),
            Some(other) => (other.value(), None),
            None => {
                // A pilot stands in for the model. Its probes are not counted.
                let tried = token(setup).min((unused.end - unused.start) / 2);
                let pilot = unused.start..unused.start + tried;
                unused.start = pilot.end;
                let events = count(set, keys, pilot)?;
                (events as f64 / tried.max(1) as f64, None)
            }
        };
        let noise = EVENTS_FOR_VERDICT * cv.unwrap_or(0.0).powi(2);
        let mut instances = match cv {
            None if p > 0.0 && setup.n <= POOL_BLIND_UP_TO => MIN_POOL,
            _ if noise < 0.09 => 1,
            // Four times the noise keeps it to a quarter of the variance.
            _ => ((4.0 * noise) as u64).clamp(MIN_POOL, MAX_POOL),
        };
        let needed = EVENTS_FOR_VERDICT / (1.0 - noise / instances as f64).max(0.0) / p;
        let total = affordable(setup, needed);
        if needed > most as f64 {
            // A few events cannot show that instances differ, and more builds would be wasted.
            let noise = p * total as f64 * cv.map_or(0.01, |cv| cv * cv);
            instances = instances.min(1 + (10.0 * noise) as u64);
        }
        let room = unused.end - unused.start;
        // A small universe runs out of non-members, and more instances make up for it.
        if needed <= most as f64 && room > 0 {
            instances = instances.max(total.div_ceil(room).min(MIN_POOL));
        }
        let each = total.div_ceil(instances).min(room);
        let expected = p * (each * instances) as f64;
        let dispersion = cv.map(|cv| interval::dispersion(expected, cv, instances));
        Ok(Self { instances, each, unused, dispersion })
    }

    /// The key numbers for one instance. Instances have their own keys and hashes, so where the
    /// numbers must wrap, no structure still meets the same probe twice.
    pub fn range(&self, instance: u64) -> Range<u64> {
        let turns = (self.unused.end - self.unused.start).checked_div(self.each).unwrap_or(1);
        let start = self.unused.start + instance % turns * self.each;
        start..start + self.each
    }

    /// Pools the instances' counts. There is no rate where every key of the universe is a member.
    pub fn reading(&self, counts: &[u64]) -> Option<Reading> {
        let (events, trials) = (counts.iter().sum(), self.each * self.instances);
        let dispersion = self.dispersion.unwrap_or_else(|| self.observed_dispersion(counts));
        (trials > 0).then_some(Reading::Rate { events, trials, dispersion })
    }

    fn observed_dispersion(&self, counts: &[u64]) -> f64 {
        let mean = counts.iter().sum::<u64>() as f64 / counts.len() as f64;
        let binomial = mean * (1.0 - mean / self.each as f64);
        interval::observed_dispersion(counts, binomial)
    }
}

/// How many of the keys numbered `range` the set claims.
pub fn count(set: &dyn Set, keys: &Generator, range: Range<u64>) -> Result<u64> {
    let claimed = |set: &dyn Set, range: Range<u64>| {
        let mut events = 0;
        keys.feed(range, &mut |keys| {
            events += set.count_contained(keys)?;
            Ok(())
        })
        .map(|()| events)
    };
    let Some(set) = set.as_sync().filter(|_| range.end - range.start > 4 * Batch::KEYS) else {
        return claimed(set, range);
    };
    let share = (range.end - range.start).div_ceil(os::cores());
    std::thread::scope(|scope| {
        let spawn = |start: u64| {
            let part = start..range.end.min(start + share);
            scope.spawn(move || {
                meter::enlist_harness_thread();
                claimed(set, part)
            })
        };
        let workers: Vec<_> = range.clone().step_by(share as usize).map(spawn).collect();
        let counts = workers
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        counts.sum()
    })
}
