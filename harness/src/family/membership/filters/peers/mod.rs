//! Other crates' filters. Each is given the same 64-bit hash as ours, and is made at full size.

mod binary_fuse;
mod fastbloom;
mod quotient;
mod sbbf;

use anyhow::Result;

use super::hashed::in_chunks;
use crate::family::membership::Set;
use crate::keys::{Key, Keys};
use crate::variant::Variant;

pub fn variants() -> [Variant; 4] {
    [fastbloom::variant(), sbbf::variant(), binary_fuse::variant(), quotient::variant()]
}

/// A filter that takes one hash at a time.
trait Peer: Sync {
    fn add(&mut self, hash: u64);
    fn has(&self, hash: u64) -> bool;
    fn seal(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Makes a [`Peer`] of a type that has `insert_hash` and `contains_hash`.
macro_rules! peer {
    ($type:ty) => {
        impl super::Peer for $type {
            #[inline]
            fn add(&mut self, hash: u64) {
                self.insert_hash(hash);
            }

            #[inline]
            fn has(&self, hash: u64) -> bool {
                self.contains_hash(hash)
            }
        }
    };
}
use peer;

/// A peer, with the seed that its keys are hashed with. A batch is hashed first, which leaves
/// the peer a tight loop whose cache misses can overlap.
struct Seeded<P>(P, u64);

impl<P: Peer> Set for Seeded<P> {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.add(key.hash64(self.1));
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.has(key.hash64(self.1)))
    }

    fn finish(&mut self) -> Result<()> {
        self.0.seal()
    }

    fn insert_all(&mut self, keys: Keys) -> Result<()> {
        in_chunks(keys, self.1, |hashes| hashes.iter().for_each(|&hash| self.0.add(hash)));
        Ok(())
    }

    fn count_contained(&self, keys: Keys) -> Result<u64> {
        let mut total = 0;
        in_chunks(keys, self.1, |hashes| {
            total += hashes.iter().map(|&hash| u64::from(self.0.has(hash))).sum::<u64>();
        });
        Ok(total)
    }

    fn as_sync(&self) -> Option<&(dyn Set + Sync)> {
        Some(self)
    }
}
