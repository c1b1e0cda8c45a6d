//! Makes a subject of a structure that takes hashes.

use anyhow::Result;

use crate::family::membership::Set;
use crate::kernels::Filter;
use crate::kernels::simd::{Simd, dispatch};
use crate::keys::{Key, Keys};

/// Keys hashed at once. The hashes are on the stack, so a batch costs the subject no heap.
pub const CHUNK: usize = 1024;

/// A width of hash.
pub trait Hash: Copy + Default {
    fn of(key: Key, seed: u64) -> Self;
}

impl Hash for u64 {
    #[inline(always)]
    fn of(key: Key, seed: u64) -> Self {
        key.hash64(seed)
    }
}

impl Hash for u128 {
    #[inline(always)]
    fn of(key: Key, seed: u64) -> Self {
        key.hash128(seed)
    }
}

/// Hands `take` the hashes of `keys`, up to [`CHUNK`] at a time.
pub fn in_chunks<H: Hash>(keys: Keys, seed: u64, mut take: impl FnMut(&[H])) {
    let mut hashes = [H::default(); CHUNK];
    for chunk in keys.chunks(CHUNK) {
        take(hash_all(chunk, seed, &mut hashes));
    }
}

/// Hashes `keys` into the start of `room`.
pub fn hash_all<'a, H: Hash>(keys: Keys, seed: u64, room: &'a mut [H]) -> &'a [H] {
    let hashes = &mut room[..keys.len()];
    dispatch!(Simd::default(), |_isa| fill(keys, seed, hashes));
    hashes
}

#[inline(always)]
fn fill<H: Hash>(keys: Keys, seed: u64, hashes: &mut [H]) {
    // Integers have a loop of their own, which the compiler can turn into vectors.
    if let Keys::Ints(ints) = keys {
        for (hash, int) in hashes.iter_mut().zip(ints) {
            *hash = H::of(Key::Int(int), seed);
        }
    } else {
        for (hash, key) in hashes.iter_mut().zip(keys.iter()) {
            *hash = H::of(key, seed);
        }
    }
}

pub fn count(found: &[bool]) -> u64 {
    // A chunk's count fits 16 bits, and narrow lanes add up faster.
    found.iter().map(|&found| u16::from(found)).sum::<u16>().into()
}

/// A filter of fixed size, with the seed that its keys are hashed with.
pub struct Hashed<F>(pub F, pub u64);

impl<F: Filter<Hash: Hash> + Sync> Set for Hashed<F> {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.insert(Hash::of(key, self.1));
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.contains(Hash::of(key, self.1)))
    }

    fn insert_all(&mut self, keys: Keys) -> Result<()> {
        in_chunks(keys, self.1, |hashes| self.0.insert_all(hashes));
        Ok(())
    }

    fn count_contained(&self, keys: Keys) -> Result<u64> {
        let (mut found, mut total) = ([false; CHUNK], 0);
        in_chunks(keys, self.1, |hashes| {
            self.0.contains_all(hashes, &mut found[..hashes.len()]);
            total += count(&found[..hashes.len()]);
        });
        Ok(total)
    }

    fn is_fixed(&self) -> bool {
        true
    }

    fn as_sync(&self) -> Option<&(dyn Set + Sync)> {
        Some(self)
    }
}
