//! Belady's optimum, worked out without looking ahead, so that a trace of any length streams.
//!
//! A request hits if its key was kept since its last use. Keeping it takes one place for all that
//! time, and one of the places is always needed for the key being loaded. So the most hits is the
//! most intervals that fit on capacity - 1 tracks. Taking intervals as they end, each onto the
//! track that was freed last before its start, is optimal.

use std::collections::BTreeSet;

use anyhow::Result;
use hashbrown::HashMap;

use super::{Cache, workload};
use crate::kernels::SeededHasher;
use crate::keys::{Key, Keys};
use crate::record::{Outcome, Reading};
use crate::variant::{Setup, Variant};

#[derive(Clone)]
struct Optimum {
    last_use: HashMap<u64, u64, SeededHasher>,
    /// For each track that has been used, the last request during which it was taken.
    taken_until: BTreeSet<u64>,
    tracks: u64,
    now: u64,
}

impl Cache for Optimum {
    fn request(&mut self, key: Key) -> Result<bool> {
        self.now += 1;
        let Some(last) = self.last_use.insert(key.int(), self.now) else { return Ok(false) };
        if last + 1 == self.now {
            return Ok(true);
        }
        match self.taken_until.range(..=last).next_back().copied() {
            Some(freed) => drop(self.taken_until.remove(&freed)),
            None if (self.taken_until.len() as u64) < self.tracks => {}
            None => return Ok(false),
        }
        self.taken_until.insert(self.now - 1);
        Ok(true)
    }

    fn holds(&self, key: Key) -> Result<bool> {
        self.clone().request(key)
    }

    /// What it holds depends on what is asked for next, which is taken to be these keys.
    fn count_held(&self, keys: Keys) -> Result<u64> {
        self.clone().count_hits(keys)
    }
}

pub fn variant() -> Variant {
    super::with_scan(Variant::new(&super::FAMILY, "belady", |setup, _| {
        let build = |setup: &Setup| {
            let (last_use, taken_until) = Default::default();
            Ok(Optimum { last_use, taken_until, tracks: setup.n - 1, now: 0 })
        };
        let mut outcome = workload::exercise(setup, &build, Outcome::default())?;
        outcome.readings.retain(|_, reading| !matches!(reading, Reading::Time { .. }));
        outcome.notes.push("A bound that needs the future, so it has no bytes and no time.".into());
        Ok(outcome)
    }))
    .bound()
    .about("Belady's optimum: the fewest misses of any cache that loads each key that it misses")
}
