//! What a generator works with: random draws and the store of issued codes, both counted.

use anyhow::{Result, ensure};
use hashbrown::HashSet;
use rand::RngExt;

use crate::family::bits::Bits;
use crate::kernels::SeededHasher;
use crate::keys::{Random, random};

/// A search gives up after this many draws for each code of the space. It would miss a last free
/// code with a chance of e^-40.
const PATIENCE: u64 = 40;
/// In a large space it gives up after some seconds instead.
const MOST_DRAWS: u64 = 1 << 29;

/// Made at its full size, so that it allocates nothing while a subject is metered.
enum Store {
    Dense(Bits),
    Sparse(HashSet<u64, SeededHasher>),
}

/// The source of random codes, and the database of issued ones. Its memory is not the subject's.
pub struct Desk {
    space: u64,
    random: Random,
    store: Store,
    issued: u64,
    /// Draws in this search.
    pub(super) draws: u64,
    /// Reads in this search.
    pub(super) reads: u64,
}

impl Desk {
    /// A desk with room for `codes` out of `space`.
    pub fn new(space: u64, codes: u64, seed: u64) -> Self {
        let store = match space / 128 <= codes {
            true => Store::Dense(Bits::new(space)),
            false => {
                Store::Sparse(HashSet::with_capacity_and_hasher(codes as usize, SeededHasher(0)))
            }
        };
        Self { space, random: random(seed), store, issued: 0, draws: 0, reads: 0 }
    }

    /// A uniform code, which counts as an attempt. It fails where a search would never end.
    #[inline]
    pub fn draw(&mut self) -> Result<u64> {
        ensure!(
            self.draws < self.space.saturating_mul(PATIENCE).min(MOST_DRAWS),
            "the space is exhausted: {} draws found no usable code, with {} of {} issued",
            self.draws,
            self.issued,
            self.space
        );
        self.draws += 1;
        Ok(self.random.random_range(0..self.space))
    }

    /// Draws until `is_usable` accepts a code.
    #[inline]
    pub fn draw_until(&mut self, is_usable: impl Fn(&mut Self, u64) -> bool) -> Result<u64> {
        loop {
            let code = self.draw()?;
            if is_usable(self, code) {
                return Ok(code);
            }
        }
    }

    /// Asks the store whether a code is issued, which counts as a read.
    #[inline]
    pub fn is_taken(&mut self, code: u64) -> bool {
        self.reads += 1;
        self.holds(code)
    }

    #[inline]
    pub(super) fn holds(&self, code: u64) -> bool {
        match &self.store {
            Store::Dense(bits) => code < self.space && bits.get(code),
            Store::Sparse(codes) => codes.contains(&code),
        }
    }

    /// Has `issuer` find a code, and checks that it is free.
    #[inline]
    pub(super) fn search(&mut self, issuer: &mut impl super::Issuer) -> Result<u64> {
        (self.draws, self.reads) = (0, 0);
        let code = issuer.find(self)?;
        ensure!(code < self.space, "the code {code} is outside the space of {}", self.space);
        ensure!(!self.holds(code), "the code {code} would be issued twice");
        Ok(code)
    }

    #[inline]
    pub(super) fn issue(&mut self, issuer: &mut impl super::Issuer) -> Result<()> {
        let code = self.search(issuer)?;
        match &mut self.store {
            Store::Dense(bits) => bits.set(code),
            Store::Sparse(codes) => drop(codes.insert(code)),
        }
        self.issued += 1;
        issuer.take(code)
    }
}
