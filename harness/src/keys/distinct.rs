//! Keys without their repeats.

use anyhow::Result;
use hashbrown::{HashTable, hash_table::Entry};

use super::{Batch, Entries, Key, Keys};

/// Distinct keys, in the order in which they first came.
#[derive(Default)]
pub struct Distinct {
    keys: Batch,
    index: HashTable<usize>,
}

impl Distinct {
    /// The first `limit` distinct keys of `file`, or all of them if it has fewer.
    pub fn read(file: &mut Entries, limit: u64) -> Result<Self> {
        let mut distinct = Self::default();
        while distinct.len() < limit
            && let Some(entry) = file.next()?
        {
            distinct.number(entry.key);
        }
        Ok(distinct)
    }

    /// The place of `key` among the distinct keys, where it is added if it is new.
    pub fn number(&mut self, key: Key) -> usize {
        let keys = self.keys.keys();
        match self.index.entry(key.hash64(0), |&i| keys.get(i) == key, |&i| keys.get(i).hash64(0)) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let place = *entry.insert(keys.len()).get();
                self.keys.push(key);
                place
            }
        }
    }

    /// How many there are.
    pub fn len(&self) -> u64 {
        self.index.len() as u64
    }

    /// All of them.
    pub fn keys(&self) -> Keys<'_> {
        self.keys.keys()
    }
}
