//! W-TinyLFU (Einziger, Friedman and Manes, 2017). New keys wait in a small LRU window, and enter
//! the main cache only if a sketch has seen them more often than the entry that would have to go.

use anyhow::Result;

use super::Cache;
use super::queues::{Queued, Queues};
use super::slots;
use crate::base::hash::subseed;
use crate::family::bytes;
use crate::keys::Key;
use crate::variant::{Param, Setup, Variant};

const WINDOW_SHARE: Param<f64> =
    Param::number("window", 0.0, 1.0, "The window's share of the capacity").or("0.01");
const PROTECTED_SHARE: Param<f64> =
    Param::number("protected", 0.0, 1.0, "The share of the main cache for keys that have hit")
        .or("0.8");

const WINDOW: u8 = 0;
const PROBATION: u8 = 1;
const PROTECTED: u8 = 2;

/// A count-min sketch of 4-bit counters, 16 for each entry, which are halved as it fills.
struct Sketch {
    words: Vec<u64>,
    added: u64,
    seed: u64,
}

impl Sketch {
    /// The word and the shift of each of a key's counters.
    #[inline]
    fn counters(&self, key: u64) -> [(usize, u64); 4] {
        [0, 1, 2, 3].map(|row| {
            let hash = subseed(key ^ self.seed, row);
            ((((hash >> 32) * self.words.len() as u64) >> 32) as usize, hash % 16 * 4)
        })
    }

    fn count(&self, key: u64) -> u64 {
        let counts = self.counters(key).map(|(word, shift)| self.words[word] >> shift & 15);
        counts.into_iter().fold(15, u64::min)
    }

    fn add(&mut self, key: u64) {
        let mut raised = false;
        for (word, shift) in self.counters(key) {
            let has_room = self.words[word] >> shift & 15 < 15;
            self.words[word] += u64::from(has_room) << shift;
            raised |= has_room;
        }
        self.added += u64::from(raised);
        if self.added == 10 * self.words.len() as u64 {
            self.words.iter_mut().for_each(|word| *word = *word >> 1 & 0x7777_7777_7777_7777);
            self.added /= 2;
        }
    }
}

struct TinyLfu {
    queues: Queues<3>,
    sketch: Sketch,
    window: u64,
    protected: u64,
}

impl TinyLfu {
    fn new(setup: &Setup) -> Self {
        let share = |of: u64, param| (of as f64 * setup.param(param)) as u64;
        let window = share(setup.n, &WINDOW_SHARE).max(1);
        let protected = share(setup.n - window, &PROTECTED_SHARE);
        let (words, seed) = (vec![0; setup.n as usize], subseed(setup.seed, 1));
        let (queues, sketch) = (Queues::new(setup.n, setup.seed), Sketch { words, added: 0, seed });
        Self { queues, sketch, window, protected }
    }

    /// Makes room in the window, and gives the entry that has to leave the cache for that.
    fn victim(&mut self) -> Option<u32> {
        let queues = &mut self.queues;
        let candidate = queues.oldest(WINDOW).filter(|_| queues.weight(WINDOW) == self.window)?;
        let mut victim = None;
        if queues.slots.is_full() {
            let count = |slot: u32| self.sketch.count(queues.slots.key(slot));
            let resident = queues.oldest(PROBATION).or(queues.oldest(PROTECTED));
            victim = resident.filter(|&resident| count(candidate) > count(resident));
            if victim.is_none() {
                return Some(candidate);
            }
        }
        queues.renew(candidate, PROBATION);
        victim
    }
}

impl Cache for TinyLfu {
    fn request(&mut self, key: Key) -> Result<bool> {
        let key = key.int();
        self.sketch.add(key);
        let key = self.queues.slots.hash(key);
        let Some(slot) = self.queues.slots.find(key) else {
            if let Some(victim) = self.victim() {
                self.queues.remove(victim);
            }
            self.queues.insert(key, 1, WINDOW);
            return Ok(false);
        };
        let queues = &mut self.queues;
        let queue = if queues.queue_of(slot) == WINDOW { WINDOW } else { PROTECTED };
        queues.renew(slot, queue);
        if queues.weight(PROTECTED) > self.protected
            && let Some(oldest) = queues.oldest(PROTECTED)
        {
            queues.renew(oldest, PROBATION);
        }
        Ok(true)
    }

    fn holds(&self, key: Key) -> Result<bool> {
        let slots = &self.queues.slots;
        Ok(slots.find(slots.hash(key.int())).is_some())
    }
}

pub fn variant() -> Variant {
    super::variant("w-tinylfu", |setup| Ok(TinyLfu::new(setup)))
        .about("An LRU window, and a segmented main cache that admits keys by their frequency")
        .param(&WINDOW_SHARE)
        .param(&PROTECTED_SHARE)
        .check(slots::check)
        .model(|setup| {
            bytes::blocks(&[&slots::blocks::<Queued>(setup.n)[..], &[(8 * setup.n, 8)]].concat())
        })
}
