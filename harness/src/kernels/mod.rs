//! heapfit's own structures, for use in production as they were measured.
//!
//! Each takes keys one at a time or in batches, with the same result. Once it has outgrown the
//! cache, batches are several times faster. They take no memory from the heap.
//!
//! ```
//! use heapfit::kernels::{Filter, SplitBlockBloom};
//! use heapfit::{Key, models::bloom::blocked};
//!
//! let blocks = blocked::split_blocks_for(1000, 0.001).expect("the rate is in reach");
//! let mut filter = SplitBlockBloom::new(blocks);
//! let hashes = ["ant", "bee", "cat"].map(|name| Key::Text(name).hash64(7));
//! filter.insert_all(&hashes[..2]);
//!
//! let mut found = [false; 3];
//! filter.contains_all(&hashes, &mut found);
//! assert_eq!(found, [true, true, false]);
//! ```

mod bad_bytes;
mod blocked_bloom;
mod blocks;
mod bloom;
mod hasher;
mod pages;
mod prefetch;
mod saved;
pub(crate) mod simd;
mod split_block;
mod word;
mod word_set;

pub use bad_bytes::BadBytes;
pub use blocked_bloom::BlockedBloom;
pub use bloom::Bloom;
pub use hasher::SeededHasher;
pub use prefetch::prefetch;
pub use saved::Saved;
pub use simd::Simd;
pub use split_block::SplitBlockBloom;
pub use word::Word;
pub use word_set::{U64Set, U128Set, WordSet, WordTable};

/// What every kernel does. The Bloom filters take uniform hashes of the keys, and the sets take
/// any words.
pub trait Filter {
    /// What stands for a key.
    type Hash: Copy + Default;

    /// Adds a key.
    fn insert(&mut self, hash: Self::Hash);

    /// Whether the key may have been added.
    fn contains(&self, hash: Self::Hash) -> bool;

    /// Adds a batch. It ends in the same bytes as adding each in turn.
    fn insert_all(&mut self, hashes: &[Self::Hash]);

    /// Sets `found[i]` to whether it contains `hashes[i]`.
    ///
    /// # Panics
    /// If the two differ in length.
    fn contains_all(&self, hashes: &[Self::Hash], found: &mut [bool]);

    /// Its memory on the heap, in the machine's byte order. The type's `from_bytes` loads it.
    fn as_bytes(&self) -> &[u8];

    /// Uses this instruction set in place of the widest.
    fn set_simd(&mut self, simd: Simd);
}
