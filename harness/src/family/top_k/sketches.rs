//! Summaries of a fixed size, which never undercount a key that they hold.

use anyhow::Result;

use super::best::blocks_and_keys;
use super::leaders::Leaders;
use super::{Counter, K, MAX_ERROR, Top, counters, distinct};
use crate::base::hash::subseed;
use crate::keys::Key;
use crate::models::frequency;
use crate::models::interval::ALPHA;
use crate::record::{Expect, Model};
use crate::variant::{Param, Setup, Variant};

/// The model of `capacity` leaders beside a block of `more` bytes, whose counts are out by at
/// most `excess`.
fn model(setup: &Setup, capacity: u64, more: u64, excess: f64) -> Model {
    let blocks = [&Leaders::blocks(capacity)[..], &[more]].concat();
    let held = distinct(setup).map(|keys| keys.map(|keys| keys.min(capacity)));
    let bytes = held.map(|held| blocks_and_keys(setup, &blocks, held)).unwrap_or_default();
    bytes.in_memory(1.0).with(&MAX_ERROR, Expect::AtMost(excess.min(setup.n as f64).floor()))
}

/// Metwally, Agrawal and El Abbadi, 2005: a new key inherits the count of the least one.
struct SpaceSaving {
    leaders: Leaders,
    seed: u64,
}

impl Counter for SpaceSaving {
    fn add(&mut self, key: Key) -> Result<()> {
        self.leaders.raise(key.bytes(), key.hash64(self.seed), |count| count + 1);
        Ok(())
    }

    fn top(&mut self, k: usize) -> Result<Top> {
        Ok(self.leaders.top(k))
    }
}

pub fn space_saving() -> Variant {
    super::sized(super::variant("space-saving", |setup| {
        Ok(SpaceSaving { leaders: Leaders::new(counters(setup)), seed: setup.seed })
    }))
    .about("Space-Saving: a fixed number of counted keys, of which a new key replaces the least")
    .model(|setup| {
        let (counters, k) = (counters(setup), setup.workload(&K));
        let model = model(setup, counters, 0, frequency::space_saving_excess(setup.n, counters));
        let needed = |law| frequency::counters_to_hold(k, &law).min(law.distinct);
        match setup.keys.zipf().map(needed).filter(|&needed| needed > counters) {
            Some(needed) => model.note(format!(
                "It is sure to hold the top {k} only with {needed} counters, and has {counters}."
            )),
            None => model,
        }
    })
}

const DEPTH: Param<u64> =
    Param::count("depth", 1, 64, "Rows, each of `counters` 64-bit counters").or("4");

/// Cormode and Muthukrishnan, 2005: a key's count is the least of its counters, one in each row.
struct CountMin {
    rows: Vec<u64>,
    width: usize,
    leaders: Leaders,
    seed: u64,
}

impl Counter for CountMin {
    fn add(&mut self, key: Key) -> Result<()> {
        let (hash, mut estimate) = (key.hash64(self.seed), u64::MAX);
        for (i, row) in (0..).zip(self.rows.chunks_exact_mut(self.width)) {
            let counter = &mut row[(((subseed(hash, i) >> 32) * self.width as u64) >> 32) as usize];
            *counter += 1;
            estimate = estimate.min(*counter);
        }
        if estimate > self.leaders.least() {
            self.leaders.raise(key.bytes(), hash, |_| estimate);
        }
        Ok(())
    }

    fn top(&mut self, k: usize) -> Result<Top> {
        Ok(self.leaders.top(k))
    }
}

pub fn count_min() -> Variant {
    super::sized(super::variant("count-min", |setup| {
        let (width, leaders) = (counters(setup) as usize, Leaders::new(super::k(setup)));
        let rows = vec![0; width * setup.param(&DEPTH) as usize];
        Ok(CountMin { rows, width, leaders, seed: setup.seed })
    }))
    .about("A count-min sketch, and a heap of the k keys with the highest estimates")
    .param(&DEPTH)
    .model(|setup| {
        let (width, depth) = (counters(setup), setup.param(&DEPTH));
        // The heap picks the unluckiest keys, so the bound has to hold for all keys at once.
        let keys = distinct(setup).map_or(setup.n, |keys| keys[2]);
        let excess = frequency::count_min_excess(setup.n, width, depth, ALPHA / keys as f64);
        model(setup, super::k(setup), 8 * width * depth, excess)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn counts(counter: &mut impl Counter, stream: &[u64]) -> BTreeMap<u64, u64> {
        stream.iter().for_each(|key| counter.add(Key::Int(key)).unwrap());
        let top = counter.top(100).unwrap();
        top.iter().map(|(key, count)| (bytemuck::pod_read_unaligned(key), *count)).collect()
    }

    #[test]
    fn the_least_key_is_evicted_after_another_has_passed_it() {
        let stream = [&[1; 50][..], &[2; 45], &[3; 42], &[3; 6], &[4]].concat();
        let held = counts(&mut SpaceSaving { leaders: Leaders::new(3), seed: 0 }, &stream);
        assert_eq!(held, BTreeMap::from([(1, 50), (3, 48), (4, 46)]));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]
        #[test]
        fn guarantees_hold(roots in prop::collection::vec(1u64..60, 1..400), size in 1u64..20) {
            let stream: Vec<u64> = roots.iter().map(|root| 200 / root).collect();
            let truth = |key: &u64| stream.iter().filter(|item| *item == key).count() as u64;
            let excess = stream.len() as u64 / size;
            let held = counts(&mut SpaceSaving { leaders: Leaders::new(size), seed: 0 }, &stream);
            prop_assert_eq!(held.values().sum::<u64>(), stream.len() as u64);
            for key in &stream {
                let range = truth(key)..=truth(key) + excess;
                prop_assert!(held.get(key).map_or(truth(key) <= excess, |n| range.contains(n)));
            }
            let (rows, leaders) = (vec![0; 3 * 8], Leaders::new(size));
            let held = counts(&mut CountMin { rows, width: 8, leaders, seed: 0 }, &stream);
            prop_assert!(held.iter().all(|(key, count)| *count >= truth(key)));
        }
    }
}
