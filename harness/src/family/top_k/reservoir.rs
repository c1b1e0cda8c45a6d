//! The top keys of a uniform sample (Vitter's algorithm R), with their counts scaled up.

use anyhow::Result;
use rand::RngExt;

use super::best::{Best, blocks_and_keys};
use super::{Counter, RECALL, Top};
use crate::base::hash::subseed;
use crate::keys::{Key, Random, random};
use crate::models::frequency;
use crate::record::{Expect, Model};
use crate::variant::{Param, Setup, Variant};

const SHARE: Param<f64> =
    Param::number("share", 1e-12, 1.0, "The share of the stream to keep").or("0.001");

fn size(setup: &Setup) -> u64 {
    ((setup.n as f64 * setup.param(&SHARE)).round() as u64).max(1)
}

struct Reservoir {
    items: Vec<Box<[u8]>>,
    size: u64,
    seen: u64,
    random: Random,
}

impl Reservoir {
    fn new(size: u64, seed: u64) -> Self {
        Self { items: Vec::with_capacity(size as usize), size, seen: 0, random: random(seed) }
    }
}

impl Counter for Reservoir {
    fn add(&mut self, key: Key) -> Result<()> {
        self.seen += 1;
        if self.seen <= self.size {
            self.items.push(key.bytes().into());
        } else if let Some(item) =
            self.items.get_mut(self.random.random_range(0..self.seen) as usize)
        {
            *item = key.bytes().into();
        }
        Ok(())
    }

    fn top(&mut self, k: usize) -> Result<Top> {
        self.items.sort_unstable();
        let scale = self.seen as f64 / self.items.len() as f64;
        let runs = self.items.chunk_by(|a, b| a == b);
        Ok(Best::of(k, runs.map(|run| (&*run[0], (run.len() as f64 * scale).round() as u64))))
    }
}

fn model(setup: &Setup) -> Model {
    let Some(law) = setup.keys.zipf() else { return Model::default().in_memory(1.0) };
    let (size, k) = (size(setup), super::k(setup));
    let model = blocks_and_keys(setup, &[16 * size], [size; 3]).in_memory(1.0);
    // The model takes the stream's top keys to be the law's, which needs their counts well apart.
    let kth = setup.n as f64 * law.chance(k as f64);
    if k < 100 || size > setup.n / 50 || kth < 50.0 {
        return model;
    }
    model.with(&RECALL, Expect::Rate { p: frequency::sample_recall(size, k, &law), cv: 0.0 })
}

pub fn variant() -> Variant {
    super::variant("reservoir", |setup| Ok(Reservoir::new(size(setup), subseed(setup.seed, 1))))
        .about("Counts a uniform sample of the stream")
        .param(&SHARE)
        .model(model)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reservoir_of_one_keeps_each_of_two_half_the_time() {
        let keeps_first = |&seed: &u64| {
            let mut reservoir = Reservoir::new(1, seed);
            ["a", "b"].into_iter().for_each(|key| reservoir.add(Key::Text(key)).unwrap());
            *reservoir.items[0] == *b"a"
        };
        // Five standard deviations.
        assert!((0..10_000).filter(keeps_first).count().abs_diff(5000) < 250);
    }
}
