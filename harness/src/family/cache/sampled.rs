//! LRU as Redis approximates it: the idlest of a few random entries, helped by a pool of the best
//! candidates of earlier evictions. Its clock counts requests, where Redis's counts seconds.

use anyhow::Result;
use rand::RngExt;

use super::Cache;
use super::slots::{self, Slots};
use crate::base::hash::subseed;
use crate::keys::{Key, Random, random};
use crate::variant::{Param, Variant};

const SAMPLES: Param<u64> =
    Param::count("samples", 1, 64, "Entries to look at for each eviction").or("5");
const POOL: usize = 16;
/// A candidate's last use and its slot. No entry has this one's time, so it is always stale.
const VACANT: (u64, u32) = (u64::MAX, 0);

struct Sampled {
    /// Each has the time of its last use.
    slots: Slots<u64>,
    /// The idlest first.
    pool: [(u64, u32); POOL],
    now: u64,
    samples: u64,
    random: Random,
}

impl Sampled {
    fn victim(&mut self) -> u32 {
        loop {
            for _ in 0..self.samples {
                let slot = self.random.random_range(0..self.slots.capacity());
                let candidate = (*self.slots.policy(slot), slot);
                if let Err(place @ ..POOL) = self.pool.binary_search(&candidate) {
                    self.pool.copy_within(place..POOL - 1, place + 1);
                    self.pool[place] = candidate;
                }
            }
            while self.pool[0] != VACANT {
                let (used, slot) = self.pool[0];
                self.pool.copy_within(1.., 0);
                self.pool[POOL - 1] = VACANT;
                if *self.slots.policy(slot) == used {
                    return slot;
                }
            }
        }
    }
}

impl Cache for Sampled {
    fn request(&mut self, key: Key) -> Result<bool> {
        let key = self.slots.hash(key.int());
        let found = self.slots.find(key);
        let slot = found.unwrap_or_else(|| {
            if self.slots.is_full() {
                let victim = self.victim();
                self.slots.remove(victim);
            }
            self.slots.insert(key, 1)
        });
        self.now += 1;
        *self.slots.policy_mut(slot) = self.now;
        Ok(found.is_some())
    }

    fn holds(&self, key: Key) -> Result<bool> {
        Ok(self.slots.find(self.slots.hash(key.int())).is_some())
    }
}

pub fn variant() -> Variant {
    super::variant("sampled-lru", |setup| {
        let (slots, random) = (Slots::new(setup.n, setup.seed), random(subseed(setup.seed, 1)));
        Ok(Sampled { slots, pool: [VACANT; POOL], now: 0, samples: setup.param(&SAMPLES), random })
    })
    .about("Evicts the idlest of a few random entries, in the manner of Redis")
    .param(&SAMPLES)
    .check(slots::check)
    .model(slots::model::<u64>)
}
