//! The steps of a call on one key, which are inlined into the caller's loop.

use std::hint::cold_path;

use super::avx2::Steps;
use super::{Isa, Level, Plain, Simd};

impl Simd {
    #[inline(always)]
    fn steps(self) -> Option<Steps<true>> {
        match self.0 {
            Level::Avx2(isa) => Some(Steps(isa)),
            Level::Avx512(isa) => Some(Steps(isa.avx2())),
            Level::Plain => {
                cold_path();
                None
            }
        }
    }
}

impl Isa for Simd {
    #[inline(always)]
    fn split_insert(self, block: &mut [u32; 8], hash: u32) {
        match self.steps() {
            Some(steps) => steps.split_insert(block, hash),
            None => apart(move || Plain.split_insert(block, hash)),
        }
    }

    #[inline(always)]
    fn split_contains(self, block: &[u32; 8], hash: u32) -> bool {
        match self.steps() {
            Some(steps) => steps.split_contains(block, hash),
            None => apart(move || Plain.split_contains(block, hash)),
        }
    }

    #[inline(always)]
    fn has_word(self, line: &[u64; 8], word: u64) -> bool {
        match self.steps() {
            Some(steps) => steps.has_word(line, word),
            None => apart(move || Plain.has_word(line, word)),
        }
    }

    #[inline(always)]
    fn add_word(self, line: &mut [u64; 8], word: u64) -> bool {
        match self.steps() {
            Some(steps) => steps.add_word(line, word),
            None => apart(move || Plain.add_word(line, word)),
        }
    }
}

/// Keeps code that few CPUs need out of the caller's loop.
#[inline(never)]
fn apart<T>(work: impl FnOnce() -> T) -> T {
    work()
}
