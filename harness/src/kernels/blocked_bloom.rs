//! The blocked Bloom filter.

use super::blocks::{pick, query, update};
use super::pages::Pages;
use super::saved::{Shape, Shaped};
use super::simd::{GROUP, Isa, SPOTS, dispatch};
use super::{BadBytes, Filter, Simd};
use crate::base::hash::subseed;

/// A Bloom filter in which all of a key's probes fall in one cache line. Its number of probes is
/// free, so at low rates it is smaller than a [`SplitBlockBloom`](super::SplitBlockBloom).
#[derive(Clone, Debug)]
pub struct BlockedBloom {
    lines: Pages<[u64; 8]>,
    hashes: u32,
    simd: Simd,
}

impl BlockedBloom {
    /// An empty filter of 512-bit blocks, with `hashes` probes for a key.
    /// [`shape_for`](crate::models::bloom::blocked::shape_for) gives both.
    ///
    /// # Panics
    /// If either is zero.
    pub fn new(blocks: u64, hashes: u32) -> Self {
        Self::check(blocks, hashes).unwrap_or_else(|fault| panic!("{fault}"));
        Self { lines: Pages::zeroed(blocks), hashes, simd: Simd::default() }
    }

    /// A copy of the filter that gave these [`as_bytes`](Filter::as_bytes), and that was made
    /// with these arguments. The bytes cannot show a wrong `hashes`, as those of
    /// [`save`](super::Saved::save) do.
    ///
    /// # Errors
    /// If no such filter has these bytes.
    pub fn from_bytes(bytes: &[u8], blocks: u64, hashes: u32) -> Result<Self, BadBytes> {
        Self::check(blocks, hashes)?;
        Ok(Self { lines: Pages::from_bytes(bytes, blocks)?, hashes, simd: Simd::default() })
    }

    fn check(blocks: u64, hashes: u32) -> Result<(), BadBytes> {
        BadBytes::unless(
            blocks > 0 && hashes > 0,
            "a filter needs at least one block and one probe",
        )
    }
}

/// Hands `take` the words that name a key's probes, each with how many of its places are used.
#[inline(always)]
fn probes(hash: u64, hashes: u32, mut take: impl FnMut(u64, u32)) {
    // The first is outside the loop, since most filters need no other.
    take(subseed(hash, 0), hashes.min(SPOTS));
    let (mut word, mut done) = (1, SPOTS);
    while done < hashes {
        take(subseed(hash, word), SPOTS.min(hashes - done));
        (word, done) = (word + 1, done.saturating_add(SPOTS));
    }
}

#[inline(always)]
fn set(isa: impl Isa, line: &mut [u64; 8], hash: u64, hashes: u32) {
    probes(
        hash,
        hashes,
        #[inline(always)]
        |spots, count| isa.set_spots(line, spots, count),
    );
}

#[inline(always)]
fn test(isa: impl Isa, line: &[u64; 8], hash: u64, hashes: u32) -> bool {
    let mut all = true;
    probes(
        hash,
        hashes,
        #[inline(always)]
        |spots, count| all &= isa.has_spots(line, spots, count),
    );
    all
}

impl Filter for BlockedBloom {
    type Hash = u64;

    #[inline]
    fn insert(&mut self, hash: u64) {
        let at = pick(&self.lines, hash);
        let line = &mut self.lines[at];
        dispatch!(self.simd, |isa| set(isa, line, hash, self.hashes));
    }

    #[inline]
    fn contains(&self, hash: u64) -> bool {
        let line = &self.lines[pick(&self.lines, hash)];
        dispatch!(self.simd, |isa| test(isa, line, hash, self.hashes))
    }

    fn insert_all(&mut self, hashes: &[u64]) {
        let k = self.hashes;
        dispatch!(self.simd, |isa| update(
            isa,
            &mut self.lines,
            hashes,
            #[inline(always)]
            |line, hash| { set(isa, line, hash, k) }
        ));
    }

    fn contains_all(&self, hashes: &[u64], found: &mut [bool]) {
        let k = self.hashes;
        dispatch!(self.simd, |isa| query(
            isa,
            &self.lines,
            hashes,
            found,
            #[inline(always)]
            |lines, hashes| {
                let mut found = [false; GROUP];
                for i in 0..GROUP {
                    found[i] = test(isa, lines[i], hashes[i], k);
                }
                found
            },
            #[inline(always)]
            |line, hash| test(isa, line, hash, k)
        ));
    }

    fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.lines)
    }

    fn set_simd(&mut self, simd: Simd) {
        self.simd = simd;
    }
}

impl Shaped for BlockedBloom {
    const NAME: &str = "BlockedBloom";

    fn shape(&self) -> Shape {
        Shape { size: self.lines.len() as u64, detail: self.hashes }
    }

    fn from_shape(bytes: &[u8], shape: Shape) -> Result<Self, BadBytes> {
        Self::from_bytes(bytes, shape.size, shape.detail)
    }
}
