//! An array of bits, each of which is named by a uniform word.
#![allow(unsafe_code)]

use crate::kernels::pages::Pages;
use crate::kernels::{BadBytes, prefetch, simd};

/// It has at least one bit, so any word names one, and no probe pays for a check of bounds.
#[derive(Clone, Debug)]
pub struct Bits {
    words: Pages<u64>,
    len: u64,
}

impl Bits {
    pub fn zeroed(len: u64) -> Self {
        assert!(len > 0);
        Self { words: Pages::zeroed(len.div_ceil(64)), len }
    }

    pub fn from_bytes(bytes: &[u8], len: u64) -> Result<Self, BadBytes> {
        assert!(len > 0);
        let words = Pages::<u64>::from_bytes(bytes, len.div_ceil(64))?;
        match words.get((len / 64) as usize) {
            Some(last) if last >> (len % 64) != 0 => Err(BadBytes(format!(
                "bits are set beyond the first {len}: give the size that the filter was made with"
            ))),
            _ => Ok(Self { words, len }),
        }
    }

    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// The index of the word that holds the bit, and the bit's place in that word.
    #[inline(always)]
    fn find(&self, name: u64) -> (usize, u64) {
        let bit = simd::below(name, self.len);
        ((bit / 64) as usize, bit % 64)
    }

    /// A word whose lowest bit is the one named. The compiler would join `bool`s with branches.
    #[inline(always)]
    pub fn get(&self, name: u64) -> u64 {
        let (at, place) = self.find(name);
        // SAFETY: `find` gives a bit below `len`, and `words` has that many.
        (unsafe { self.words.get_unchecked(at) }) >> place
    }

    #[inline(always)]
    pub fn set(&mut self, name: u64) {
        let (at, place) = self.find(name);
        // SAFETY: `find` gives a bit below `len`, and `words` has that many.
        *unsafe { self.words.get_unchecked_mut(at) } |= 1 << place;
    }

    #[inline(always)]
    pub fn fetch(&self, name: u64) {
        prefetch(self.words.as_ptr().wrapping_add(self.find(name).0));
    }
}
