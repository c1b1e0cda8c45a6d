//! Counters shared by hash rule out most keys, and a second pass counts the rest exactly.
//!
//! A key's count is at most its counter. So once k keys reach the threshold, none that was left
//! out can beat them. If fewer do, the threshold drops to where k are known to, for a third pass.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::Result;

use super::best::{Best, band, ends, with_answer};
use super::hash_maps::{Counts, map_bytes};
use super::{Counter, DISK_BYTES, PASSES, Top, counters, distinct};
use crate::keys::Key;
use crate::meter::rounded;
use crate::record::metric::{LIVE_BYTES, PEAK_BYTES};
use crate::record::{Expect, Model};
use crate::variant::{Setup, Variant};

/// The first threshold lets this many counters through for each key wanted.
const MARGIN: u64 = 2;

/// The `k`-th highest of `counts`, or zero if there are fewer.
fn kth_highest(k: u64, counts: impl Iterator<Item = u64>) -> u64 {
    let mut highest = BinaryHeap::from(vec![Reverse(0); k as usize]);
    for count in counts {
        if let Some(mut least) = highest.peek_mut().filter(|least| count > least.0) {
            *least = Reverse(count);
        }
    }
    highest.peek().map_or(0, |least| least.0)
}

struct Sieve {
    /// They stop at their limit, which passes any threshold.
    counters: Vec<u32>,
    /// Unknown during the first pass.
    threshold: Option<u64>,
    exact: Counts,
    k: u64,
    seed: u64,
}

impl Counter for Sieve {
    fn add(&mut self, key: Key) -> Result<()> {
        let place = key.hash64(self.seed) % self.counters.len() as u64;
        let counter = &mut self.counters[place as usize];
        match self.threshold {
            None => *counter = counter.saturating_add(1),
            Some(threshold) if u64::from(*counter) >= threshold => self.exact.count(key.bytes()),
            Some(_) => {}
        }
        Ok(())
    }

    fn needs_another_pass(&mut self) -> Result<bool> {
        let lower = match self.threshold {
            None => kth_highest(MARGIN * self.k, self.counters.iter().map(|&count| count.into())),
            Some(_) => kth_highest(self.k, self.exact.iter().map(|entry| entry.1)),
        };
        if self.threshold.is_some_and(|threshold| threshold <= lower.max(1)) {
            return Ok(false);
        }
        (self.threshold, self.exact) = (Some(lower), Counts::new(!self.seed));
        Ok(true)
    }

    fn top(&mut self, k: usize) -> Result<Top> {
        Ok(Best::of(k, self.exact.iter()))
    }
}

/// The keys that get through, where the top ones stand so far above the rest that two passes do.
fn candidates(setup: &Setup) -> Option<[u64; 3]> {
    let (law, width, passed) = (setup.keys.zipf()?, counters(setup), MARGIN * super::k(setup));
    let threshold = setup.n as f64 * law.chance(passed as f64);
    let light = law.sum(law.distinct, |p| p) - law.sum(passed, |p| p);
    let background = setup.n as f64 * light / width as f64;
    let is_skewed = law.chance(passed as f64 / MARGIN as f64) >= 1.7 * law.chance(passed as f64);
    let is_clear =
        passed >= 200 && width >= 20 * passed && threshold >= (4.0 * background).max(50.0);
    // Each counter that passes has one heavy key, and its share of the others.
    let keys = passed as f64 * (1.0 + distinct(setup)?[1] as f64 / width as f64);
    (is_skewed && is_clear && law.distinct > 2 * passed)
        .then(|| [0.85, 1.0, 1.25].map(|share| (share * keys) as u64))
}

fn model(setup: &Setup) -> Model {
    let model = Model::default().exact_top().with(&DISK_BYTES, Expect::Exact(0.0));
    let Some(keys) = candidates(setup) else { return model };
    let array = rounded(4 * counters(setup), 4) as f64;
    let map = map_bytes(keys, Some(&setup.keys.lengths()));
    let model = [LIVE_BYTES, PEAK_BYTES].iter().fold(model, |model, metric| {
        model.with(metric, band(|end| array + ends(map.get(metric))[end]))
    });
    with_answer(model, setup).with(&PASSES, Expect::Exact(2.0))
}

pub fn variant() -> Variant {
    super::sized(super::variant("counter-array", |setup| {
        let (counters, seed) = (vec![0; counters(setup) as usize], setup.seed);
        Ok(Sieve { counters, threshold: None, exact: Counts::new(!seed), k: super::k(setup), seed })
    }))
    .about("An array of counters shared by hash, then exact counts of the keys above a threshold")
    .model(model)
}
