//! The split-block Bloom filter.

use super::blocks::{pick, query, update};
use super::pages::Pages;
use super::saved::{Shape, Shaped};
use super::simd::{Isa, dispatch};
use super::{BadBytes, Filter, Simd};

/// A Bloom filter in which a key sets one bit in each 32-bit word of one 256-bit block. It is
/// the fastest kernel, and suits rates from about 2% down to 0.01%.
#[derive(Clone, Debug)]
pub struct SplitBlockBloom {
    blocks: Pages<[u32; 8]>,
    simd: Simd,
}

impl SplitBlockBloom {
    /// An empty filter. [`split_blocks_for`](crate::models::bloom::blocked::split_blocks_for) sizes it.
    ///
    /// # Panics
    /// If `blocks` is zero.
    pub fn new(blocks: u64) -> Self {
        Self::check(blocks).unwrap_or_else(|fault| panic!("{fault}"));
        Self { blocks: Pages::zeroed(blocks), simd: Simd::default() }
    }

    /// A copy of the filter that gave these [`as_bytes`](Filter::as_bytes), and that was made
    /// with this many blocks.
    ///
    /// # Errors
    /// If no such filter has these bytes.
    pub fn from_bytes(bytes: &[u8], blocks: u64) -> Result<Self, BadBytes> {
        Self::check(blocks)?;
        Ok(Self { blocks: Pages::from_bytes(bytes, blocks)?, simd: Simd::default() })
    }

    fn check(blocks: u64) -> Result<(), BadBytes> {
        BadBytes::unless(blocks > 0, "a filter needs at least one block")
    }
}

impl Filter for SplitBlockBloom {
    type Hash = u64;

    #[inline]
    fn insert(&mut self, hash: u64) {
        let at = pick(&self.blocks, hash);
        self.simd.split_insert(&mut self.blocks[at], hash as u32);
    }

    #[inline]
    fn contains(&self, hash: u64) -> bool {
        self.simd.split_contains(&self.blocks[pick(&self.blocks, hash)], hash as u32)
    }

    fn insert_all(&mut self, hashes: &[u64]) {
        dispatch!(self.simd, |isa| update(
            isa,
            &mut self.blocks,
            hashes,
            #[inline(always)]
            |block, hash| { isa.split_insert(block, hash as u32) }
        ));
    }

    fn contains_all(&self, hashes: &[u64], found: &mut [bool]) {
        dispatch!(self.simd, |isa| query(
            isa,
            &self.blocks,
            hashes,
            found,
            #[inline(always)]
            |blocks, hashes| isa.split_contains_each(blocks, hashes),
            #[inline(always)]
            |block, hash| isa.split_contains(block, hash as u32)
        ));
    }

    fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.blocks)
    }

    fn set_simd(&mut self, simd: Simd) {
        self.simd = simd;
    }
}

impl Shaped for SplitBlockBloom {
    const NAME: &str = "SplitBlockBloom";

    fn shape(&self) -> Shape {
        Shape { size: self.blocks.len() as u64, detail: 0 }
    }

    fn from_shape(bytes: &[u8], shape: Shape) -> Result<Self, BadBytes> {
        Self::from_bytes(bytes, shape.size)
    }
}
