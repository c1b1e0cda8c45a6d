//! The classic Bloom filter.

mod bits;
mod probes;

use super::prefetch::AHEAD;
use super::saved::{Shape, Shaped};
use super::{BadBytes, Filter, Simd};
use bits::Bits;
use probes::{Probes, all_of, each_probe};

/// A filter up to this size, 4 MiB, is taken to be in cache. Its probes then cost less than
/// prefetching them does, and less than a mispredicted branch.
const CACHED_BITS: u64 = 32 << 20;
/// The most keys that are looked up by one method.
const PART: usize = 1024;
/// The answers from which that method is chosen.
const SAMPLE: usize = 64;

/// A Bloom filter over 128-bit hashes. Its probes depend on the whole hash, so it reaches rates
/// that double hashing cannot.
#[derive(Clone, Debug)]
pub struct Bloom {
    bits: Bits,
    hashes: u32,
}

impl Bloom {
    /// The most bits that it takes: 32 TiB.
    pub const MAX_BITS: u64 = 1 << 48;

    /// An empty filter of `bits` bits, with `hashes` probes for a key.
    /// [`models::bloom`](crate::models::bloom) gives both.
    ///
    /// # Panics
    /// If either is zero, or `bits` is above [`Self::MAX_BITS`].
    pub fn new(bits: u64, hashes: u32) -> Self {
        Self::check(bits, hashes).unwrap_or_else(|fault| panic!("{fault}"));
        Self { bits: Bits::zeroed(bits), hashes }
    }

    /// A copy of the filter that gave these [`as_bytes`](Filter::as_bytes), and that was made
    /// with these arguments. The bytes cannot show a wrong `hashes`, as those of
    /// [`save`](super::Saved::save) do.
    ///
    /// # Errors
    /// If no such filter has these bytes.
    pub fn from_bytes(bytes: &[u8], bits: u64, hashes: u32) -> Result<Self, BadBytes> {
        Self::check(bits, hashes)?;
        Ok(Self { bits: Bits::from_bytes(bytes, bits)?, hashes })
    }

    fn check(bits: u64, hashes: u32) -> Result<(), BadBytes> {
        BadBytes::unless(bits > 0 && hashes > 0, "a filter needs at least one bit and one probe")?;
        BadBytes::unless(bits <= Self::MAX_BITS, "a filter cannot have more than 2^48 bits")
    }

    #[inline(always)]
    fn is_cached(&self) -> bool {
        self.bits.len() <= CACHED_BITS
    }

    /// The keys to fetch at the start, and those to fetch one at each step.
    #[inline(always)]
    fn lead<'a>(&self, hashes: &'a [u128]) -> (&'a [u128], &'a [u128]) {
        hashes.split_at(AHEAD.div_ceil(self.hashes as usize).min(hashes.len()))
    }

    #[inline(always)]
    fn fetch(&self, hashes: impl IntoIterator<Item = u128>) {
        for hash in hashes {
            each_probe(hash, self.hashes, |probe| self.bits.fetch(probe));
        }
    }

    /// Fetches every probe of every key, which suits keys that are there.
    fn confirm(&self, hashes: &[u128], found: &mut [bool]) {
        if self.is_cached() {
            for (&hash, found) in hashes.iter().zip(found) {
                *found = self.contains(hash);
            }
            return;
        }
        let (first, later) = self.lead(hashes);
        self.fetch(first.iter().copied());
        for (i, (&hash, found)) in hashes.iter().zip(found).enumerate() {
            self.fetch(later.get(i).copied());
            *found = self.contains(hash);
        }
    }

    /// Takes one probe of every key, then the next of those that passed, and so on. It suits keys
    /// that are not there, most of which leave after a probe or two.
    fn sieve(&self, hashes: &[u128], found: &mut [bool]) {
        const LEAD: usize = AHEAD / 2;
        let (mut probes, mut keys) = ([Probes::default(); PART + LEAD], [0u16; PART]);
        let mut left = hashes.len().min(PART);
        for i in 0..left {
            (probes[i], keys[i]) = (Probes::of(hashes[i]), i as u16);
        }
        let fetch = |mut probes: Probes| self.bits.fetch(probes.take());
        for _ in 0..self.hashes {
            probes[..left.min(LEAD)].iter().copied().for_each(fetch);
            let mut kept = 0;
            for i in 0..left.min(PART) {
                fetch(probes[i + LEAD]);
                let mut own = probes[i];
                let passed = self.bits.get(own.take()) & 1;
                // Always writing, and only sometimes moving on, leaves no branch to mispredict.
                (probes[kept % PART], keys[kept % PART]) = (own, keys[i]);
                kept += passed as usize;
            }
            left = kept;
        }
        found.fill(false);
        keys[..left].iter().for_each(|&key| found[usize::from(key)] = true);
    }
}

impl Filter for Bloom {
    type Hash = u128;

    #[inline(always)]
    fn insert(&mut self, hash: u128) {
        each_probe(hash, self.hashes, |probe| self.bits.set(probe));
    }

    #[inline(always)]
    fn contains(&self, hash: u128) -> bool {
        let (mut probes, mut left) = (Probes::of(hash), self.hashes);
        let mut probe = || self.bits.get(probes.take());
        // Two probes turn away most other keys, which spares them two more trips to memory.
        if !self.is_cached() && left > 2 {
            if probe() & probe() & 1 == 0 {
                return false;
            }
            left -= 2;
        }
        all_of(left, probe)
    }

    fn insert_all(&mut self, hashes: &[u128]) {
        if self.is_cached() {
            for &hash in hashes {
                self.insert(hash);
            }
            return;
        }
        let (first, later) = self.lead(hashes);
        self.fetch(first.iter().copied());
        for (i, &hash) in hashes.iter().enumerate() {
            self.fetch(later.get(i).copied());
            self.insert(hash);
        }
    }

    fn contains_all(&self, hashes: &[u128], found: &mut [bool]) {
        assert_eq!(hashes.len(), found.len(), "each key needs one answer");
        let (mut done, mut mostly_hits) = (0, true);
        while done < hashes.len() {
            // Each part's answers choose the method for the next, so the first is a small one.
            let len = (hashes.len() - done).min(if done == 0 { SAMPLE } else { PART });
            let (hashes, found) = (&hashes[done..][..len], &mut found[done..][..len]);
            if mostly_hits {
                self.confirm(hashes, found);
            } else {
                self.sieve(hashes, found);
            }
            mostly_hits =
                found.iter().rev().take(SAMPLE).filter(|&&found| !found).count() < SAMPLE / 2;
            done += len;
        }
    }

    fn as_bytes(&self) -> &[u8] {
        self.bits.as_bytes()
    }

    /// Its probes fall in different lines, so it runs the same code on every CPU.
    fn set_simd(&mut self, _simd: Simd) {}
}

impl Shaped for Bloom {
    const NAME: &str = "Bloom";

    fn shape(&self) -> Shape {
        Shape { size: self.bits.len(), detail: self.hashes }
    }

    fn from_shape(bytes: &[u8], shape: Shape) -> Result<Self, BadBytes> {
        Self::from_bytes(bytes, shape.size, shape.detail)
    }
}
