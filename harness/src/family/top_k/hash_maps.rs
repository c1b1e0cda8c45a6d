//! Exact counts in one hash map, of whole keys or of their hashes.

use anyhow::Result;
use hashbrown::HashMap;

use super::best::{Best, with_answer};
use super::{Counter, Top, distinct};
use crate::family::bytes::Tables;
use crate::kernels::SeededHasher;
use crate::keys::{Key, Lengths};
use crate::models::table::Swiss;
use crate::record::Model;
use crate::variant::{Setup, Variant};

/// A count for each whole key.
pub struct Counts(HashMap<Box<[u8]>, u64, SeededHasher>);

impl Counts {
    pub fn new(seed: u64) -> Self {
        Self(HashMap::with_hasher(SeededHasher(seed)))
    }

    #[inline]
    pub fn count(&mut self, key: &[u8]) {
        match self.0.get_mut(key) {
            Some(count) => *count += 1,
            None => drop(self.0.insert(key.into(), 1)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.0.iter().map(|(key, count)| (&**key, *count))
    }
}

/// The bytes of a map of 24-byte entries, which own blocks of these lengths if any.
pub fn map_bytes(entries: [u64; 3], owned: Option<&Lengths>) -> Model {
    Tables { table: Swiss { entry: 24 }, count: 1, entries, presized: None, owned }.model()
}

fn model(setup: &Setup, owned: Option<&Lengths>) -> Model {
    let bytes = distinct(setup).map(|keys| with_answer(map_bytes(keys, owned), setup));
    bytes.unwrap_or_default().exact_top()
}

impl Counter for Counts {
    fn add(&mut self, key: Key) -> Result<()> {
        self.count(key.bytes());
        Ok(())
    }

    fn top(&mut self, k: usize) -> Result<Top> {
        Ok(Best::of(k, self.iter()))
    }
}

pub fn keys() -> Variant {
    super::variant("hash-map", |setup| Ok(Counts::new(setup.seed)))
        .about("A hash map from each whole key to its count")
        .model(|setup| model(setup, Some(&setup.keys.lengths())).in_memory(1.0))
}

struct Hashes {
    counts: HashMap<[u64; 2], u64, SeededHasher>,
    seed: u64,
    k: usize,
    /// A hash cannot be turned back into its key, so a second pass picks the keys.
    best: Option<Best>,
}

impl Counter for Hashes {
    fn add(&mut self, key: Key) -> Result<()> {
        let count = self.counts.entry(bytemuck::cast(key.hash128(self.seed))).or_default();
        match &mut self.best {
            None => *count += 1,
            Some(best) if *count > 0 => best.offer(key.bytes(), std::mem::take(count)),
            Some(_) => {}
        }
        Ok(())
    }

    fn needs_another_pass(&mut self) -> Result<bool> {
        let is_first = self.best.is_none();
        self.best.get_or_insert_with(|| Best::new(self.k));
        Ok(is_first)
    }

    fn top(&mut self, _: usize) -> Result<Top> {
        Ok(self.best.take().unwrap_or_default().into_top())
    }
}

pub fn hashes() -> Variant {
    super::variant("hash128-map", |setup| {
        let (seed, k) = (setup.seed, super::k(setup) as usize);
        Ok(Hashes { counts: HashMap::with_hasher(SeededHasher(seed)), seed, k, best: None })
    })
    .about("A hash map from each key's 128-bit hash to its count, and a second pass for the keys")
    .model(|setup| model(setup, None).in_memory(2.0))
}
