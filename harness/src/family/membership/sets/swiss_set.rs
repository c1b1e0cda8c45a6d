//! hashbrown's set of integers.

use anyhow::Result;
use hashbrown::HashSet;

use super::int_key_rate;
use crate::family::bytes::{self, PRESIZE, Tables};
use crate::family::membership::{self, Set};
use crate::kernels::SeededHasher;
use crate::keys::Key;
use crate::models::table::Swiss;
use crate::variant::Variant;

struct Ints(HashSet<u64, SeededHasher>);

impl Set for Ints {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.insert(key.int());
        Ok(())
    }

    fn remove(&mut self, key: Key) -> Result<()> {
        self.0.remove(&key.int());
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.contains(&key.int()))
    }
}

pub fn variant() -> Variant {
    membership::variant("hashbrown", |setup| {
        let capacity = if setup.param(&PRESIZE) { setup.n as usize } else { 0 };
        Ok(Ints(HashSet::with_capacity_and_hasher(capacity, SeededHasher(setup.seed))))
    })
    .about("hashbrown's set of u64: integer keys, or 64-bit hashes of text")
    .removes(|setup| bytes::regrown(Swiss { entry: 8 }, setup.n))
    .param(&PRESIZE)
    .model(|setup| {
        let table = Tables::one(Swiss { entry: 8 }, setup.n, setup.param(&PRESIZE), None);
        table.model().fp_rate(int_key_rate(setup), 0.0)
    })
}
