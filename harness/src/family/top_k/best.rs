//! Picks the k highest counts, and says what a counter's bytes come to with that done.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use xxhash_rust::xxh3::xxh3_64;

use super::Top;
use crate::meter::rounded;
use crate::record::metric::{LIVE_BYTES, PEAK_BYTES};
use crate::record::{Expect, Model};
use crate::variant::Setup;

/// A count, a hash that breaks ties blindly, and the key.
type Ranked = (u64, u64, Box<[u8]>);

/// The k best of the keys offered, each of which is offered once.
#[derive(Default)]
pub struct Best {
    heap: BinaryHeap<Reverse<Ranked>>,
    k: usize,
}

impl Best {
    pub fn new(k: usize) -> Self {
        Self { heap: BinaryHeap::with_capacity(k), k }
    }

    #[inline]
    pub fn offer(&mut self, key: &[u8], count: u64) {
        if self.heap.len() < self.k {
            self.heap.push(Reverse((count, xxh3_64(key), key.into())));
        } else if let Some(mut least) = self.heap.peek_mut()
            && count >= least.0.0
            && (count, xxh3_64(key)) > (least.0.0, least.0.1)
        {
            *least = Reverse((count, xxh3_64(key), key.into()));
        }
    }

    pub fn into_top(self) -> Top {
        self.heap.into_iter().map(|Reverse((count, _, key))| (key, count)).collect()
    }

    pub fn of<'a>(k: usize, counts: impl IntoIterator<Item = (&'a [u8], u64)>) -> Top {
        let mut best = Self::new(k);
        counts.into_iter().for_each(|(key, count)| best.offer(key, count));
        best.into_top()
    }
}

/// The least, the expected and the most of some bytes.
pub type Band = [f64; 3];

pub fn ends(expect: Option<Expect>) -> Band {
    match expect {
        Some(Expect::Band { low, value, high }) => [low, value, high],
        other => [other.map_or(0.0, Expect::value); 3],
    }
}

pub fn band(end: impl Fn(usize) -> f64) -> Expect {
    Expect::between(end(0), end(1), end(2))
}

/// The bytes that picking the answer takes.
pub fn answer_bytes(setup: &Setup) -> Band {
    let (k, key) = (super::k(setup), rounded(super::key_bytes(setup), 1));
    let heap = rounded(k * size_of::<Ranked>() as u64, 8);
    // The list may be made beside the heap, and a key before the one that it replaces is freed.
    [0, heap + k * key, 2 * heap + (k + 1) * key].map(|bytes| bytes as f64)
}

/// Raises the peak of `model` to hold the answer beside the live bytes.
pub fn with_answer(model: Model, setup: &Setup) -> Model {
    let (live, peak) = (ends(model.get(&LIVE_BYTES)), ends(model.get(&PEAK_BYTES)));
    let answer = answer_bytes(setup);
    model.with(&PEAK_BYTES, band(|end| peak[end].max(live[end] + answer[end])))
}

/// The model of fixed blocks of these sizes, beside a number of keys in blocks of their own.
pub fn blocks_and_keys(setup: &Setup, blocks: &[u64], keys: [u64; 3]) -> Model {
    let fixed: u64 = blocks.iter().map(|&size| rounded(size, 8)).sum();
    let live = band(|end| (fixed + keys[end] * rounded(super::key_bytes(setup), 1)) as f64);
    with_answer(Model::default().with(&LIVE_BYTES, live), setup)
}
