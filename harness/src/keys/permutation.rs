//! Seeded one-to-one mappings, which give distinct keys without remembering any.

use crate::base::hash::subseed;
use crate::kernels::simd::{Simd, dispatch};

/// A seeded shuffle of `0..=max` that takes no memory. It is not cryptographic.
#[derive(Clone, Copy, Debug)]
pub struct Permutation {
    max: u64,
    mask: u64,
    shift: u32,
    keys: [u64; 3],
}

impl Permutation {
    /// A shuffle of `0..=max`.
    pub fn new(max: u64, seed: u64) -> Self {
        let bits = (max | 1).ilog2() + 1;
        let keys = [0, 1, 2].map(|round| subseed(seed, round));
        Self { max, mask: u64::MAX >> (64 - bits), shift: bits.div_ceil(2), keys }
    }

    /// Each round is one to one on the smallest power of two that covers the range.
    #[inline(always)]
    fn scramble(&self, mut x: u64) -> u64 {
        const ODD: [u64; 3] = [0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb, 0xd6e8_feb8_6659_fd93];
        for (key, odd) in self.keys.iter().zip(ODD) {
            x = x.wrapping_add(*key).wrapping_mul(odd) & self.mask;
            x ^= x >> self.shift;
        }
        x
    }

    /// Where `index`, which is at most `max`, goes.
    #[inline]
    pub fn get(&self, index: u64) -> u64 {
        debug_assert!(index <= self.max);
        let mut x = self.scramble(index);
        // Following the cycle back into range keeps the mapping one to one.
        while x > self.max {
            x = self.scramble(x);
        }
        x
    }

    /// Replaces each index with [`get`](Self::get) of it, several times faster.
    pub fn apply(&self, indices: &mut [u64]) {
        dispatch!(Simd::default(), |_isa| self.apply_in_rounds(indices));
    }

    /// Rounds over a chunk run in vectors, and have no branch on whether one index is in range.
    #[inline(always)]
    fn apply_in_rounds(self, indices: &mut [u64]) {
        const CHUNK: usize = 256;
        let (mut places, mut strays) = ([0; CHUNK], [0; CHUNK]);
        for chunk in indices.chunks_mut(CHUNK) {
            for x in chunk.iter_mut() {
                debug_assert!(*x <= self.max);
                *x = self.scramble(*x);
            }
            if self.max == self.mask {
                continue;
            }
            let mut count = 0;
            for (place, &x) in chunk.iter().enumerate() {
                (places[count % CHUNK], strays[count % CHUNK]) = (place, x);
                count += usize::from(x > self.max);
            }
            while count > 0 {
                for x in &mut strays[..count] {
                    *x = self.scramble(*x);
                }
                for i in 0..std::mem::take(&mut count) {
                    let (place, x) = (places[i], strays[i]);
                    chunk[place] = x;
                    (places[count % CHUNK], strays[count % CHUNK]) = (place, x);
                    count += usize::from(x > self.max);
                }
            }
        }
    }
}
