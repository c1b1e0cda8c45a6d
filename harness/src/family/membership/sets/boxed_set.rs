//! std's `HashSet`, with each entry in a block of its own.

use std::collections::HashSet;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::family::bytes::{self, PRESIZE, Tables};
use crate::family::membership::{self, Set};
use crate::kernels::SeededHasher;
use crate::keys::{Key, KeySource};
use crate::models::{fingerprint, table::Swiss};
use crate::variant::{Setup, Variant};

fn empty<T>(setup: &Setup) -> HashSet<T, SeededHasher> {
    let capacity = if setup.param(&PRESIZE) { setup.n as usize } else { 0 };
    HashSet::with_capacity_and_hasher(capacity, SeededHasher(setup.seed))
}

struct BoxedKeys(HashSet<Box<[u8]>, SeededHasher>);

impl Set for BoxedKeys {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.insert(key.bytes().into());
        Ok(())
    }

    fn remove(&mut self, key: Key) -> Result<()> {
        self.0.remove(key.bytes());
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.contains(key.bytes()))
    }
}

pub fn keys() -> Variant {
    membership::variant("boxed-set", |setup| Ok(BoxedKeys(empty(setup))))
        .about("std's HashSet of whole keys, each in its own block, as with Box<str>")
        .removes(|setup| bytes::regrown(Swiss { entry: 16 }, setup.n))
        .param(&PRESIZE)
        .model(|setup| {
            let (table, lengths) = (Swiss { entry: 16 }, setup.keys.lengths());
            Tables::one(table, setup.n, setup.param(&PRESIZE), Some(&lengths))
                .model()
                .fp_rate(0.0, 0.0)
        })
}

struct BoxedDigests(HashSet<Box<[u64; 4]>, SeededHasher>);

fn digest(key: Key) -> [u64; 4] {
    bytemuck::cast(<[u8; 32]>::from(Sha256::digest(key.bytes())))
}

impl Set for BoxedDigests {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.insert(Box::new(digest(key)));
        Ok(())
    }

    fn remove(&mut self, key: Key) -> Result<()> {
        self.0.remove(&digest(key));
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.contains(&digest(key)))
    }
}

pub fn digests() -> Variant {
    membership::variant("boxed-digest-set", |setup| Ok(BoxedDigests(empty(setup))))
        .about("std's HashSet of SHA-256 digests, each a boxed [u64; 4]")
        .removes(|setup| bytes::regrown(Swiss { entry: 8 }, setup.n))
        .param(&PRESIZE)
        .model(|setup| {
            let (table, lengths) = (Swiss { entry: 8 }, KeySource::Text { length: 32 }.lengths());
            let bytes = Tables::one(table, setup.n, setup.param(&PRESIZE), Some(&lengths)).model();
            bytes.fp_rate(fingerprint::floor(setup.n, 256.0), 0.0)
        })
}
