//! Caches from other crates, with the same 64-bit keys and values as heapfit's own.

use anyhow::Result;
use lru::LruCache;
use quick_cache::UnitWeighter;
use quick_cache::unsync::{self, DefaultLifecycle};

use super::Cache;
use crate::kernels::SeededHasher;
use crate::keys::Key;
use crate::record::Model;
use crate::variant::Variant;

impl Cache for LruCache<u64, u64, SeededHasher> {
    #[inline]
    fn request(&mut self, key: Key) -> Result<bool> {
        let key = key.int();
        Ok(self.get(&key).is_some() || self.put(key, key).is_some())
    }

    fn holds(&self, key: Key) -> Result<bool> {
        Ok(self.contains(&key.int()))
    }
}

pub fn lru_crate() -> Variant {
    super::variant("lru-crate", |setup| {
        let capacity = (setup.n as usize).try_into()?;
        Ok(LruCache::<u64, u64, _>::with_hasher(capacity, SeededHasher(setup.seed)))
    })
    .about("The lru crate")
    .model(|setup| super::as_lru(Model::default(), setup))
}

type Quick = unsync::Cache<u64, u64, UnitWeighter, SeededHasher>;

impl Cache for Quick {
    fn request(&mut self, key: Key) -> Result<bool> {
        let key = key.int();
        let hit = self.get(&key).is_some();
        if !hit {
            self.insert(key, key);
        }
        Ok(hit)
    }

    fn holds(&self, key: Key) -> Result<bool> {
        Ok(self.contains_key(&key.int()))
    }
}

pub fn quick_cache() -> Variant {
    super::variant("quick-cache", |setup| {
        Ok(Quick::with(
            setup.n,
            UnitWeighter,
            SeededHasher(setup.seed),
            DefaultLifecycle::default(),
        ))
    })
    .about("The quick_cache crate, in its single-threaded form")
}
