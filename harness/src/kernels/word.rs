//! The words that a set can hold, and one cache line of them.

use std::fmt::Debug;

use bytemuck::Pod;

use super::simd::{Isa, merge_new};
use crate::base::hash::mix;

/// What a [`WordSet`](super::WordSet) can hold: `u64` or `u128`.
pub trait Word: Slot {
    /// The low bits of `wide`.
    fn truncate(wide: u128) -> Self;
}

/// The part of [`Word`] that other crates cannot name or implement.
pub trait Slot: Pod + Debug + Default + Ord + Send + Sync {
    /// A line of words in falling order. Zeros, which mark empty slots, so come last.
    type Bucket: Pod + AsRef<[Self]> + Send + Sync;

    /// The name of its set.
    const SET: &str;

    fn spread(self) -> u64;
    fn is_in(self, isa: impl Isa, bucket: &Self::Bucket) -> bool;
    /// Puts it in its place unless it is there, and says whether it was not. The last drops out.
    fn add_to(self, isa: impl Isa, bucket: &mut Self::Bucket) -> bool;
}

impl Word for u64 {
    #[inline]
    fn truncate(wide: u128) -> Self {
        wide as u64
    }
}

impl Slot for u64 {
    type Bucket = [u64; 8];
    const SET: &str = "U64Set";

    #[inline(always)]
    fn spread(self) -> u64 {
        // Only the top bits are used, so this does as well as `mix` in half the instructions.
        // Without the second multiplication, words at even strides crowd together.
        let wide = u128::from(self) * 0xbf58_476d_1ce4_e5b9;
        (wide as u64 ^ (wide >> 64) as u64).wrapping_mul(0x94d0_49bb_1331_11eb)
    }

    #[inline(always)]
    fn is_in(self, isa: impl Isa, bucket: &[u64; 8]) -> bool {
        isa.has_word(bucket, self)
    }

    #[inline(always)]
    fn add_to(self, isa: impl Isa, bucket: &mut [u64; 8]) -> bool {
        isa.add_word(bucket, self)
    }
}

impl Word for u128 {
    #[inline]
    fn truncate(wide: u128) -> Self {
        wide
    }
}

impl Slot for u128 {
    type Bucket = [u128; 4];
    const SET: &str = "U128Set";

    #[inline(always)]
    fn spread(self) -> u64 {
        mix(self as u64 ^ mix((self >> 64) as u64))
    }

    #[inline(always)]
    fn is_in(self, isa: impl Isa, bucket: &[u128; 4]) -> bool {
        isa.has_double(bucket, self)
    }

    #[inline(always)]
    fn add_to(self, isa: impl Isa, bucket: &mut [u128; 4]) -> bool {
        merge_new(
            self.is_in(isa, bucket),
            self,
            #[inline(always)]
            |word| isa.merge_double(bucket, word),
        )
    }
}
