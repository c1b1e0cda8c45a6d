//! Bloom filters that read one cache line for a key.

use super::hashed::Hashed;
use super::sizing::{CAPACITY, reachable, sized_by_rate};
use crate::family::bytes;
use crate::kernels::{BlockedBloom, SplitBlockBloom};
use crate::models::bloom::blocked::{self, Index};
use crate::models::fingerprint;
use crate::variant::Variant;

pub fn blocked_bloom() -> Variant {
    sized_by_rate(
        "blocked-bloom",
        |n, fp| reachable(blocked::shape_for(n, fp)),
        |setup, &(blocks, hashes)| Hashed(BlockedBloom::new(blocks, hashes), setup.seed),
        |n, (blocks, hashes)| {
            let (p, cv) = blocked::rate(n, blocks, hashes);
            bytes::blocks(&[(64 * blocks, 64)]).fp_rate(fingerprint::with_floor(n, 64.0, p), cv)
        },
    )
    .param(&CAPACITY)
    .about("A Bloom filter with all of a key's probes in one 512-bit block")
}

pub fn split_block_bloom() -> Variant {
    sized_by_rate(
        "split-block-bloom",
        |n, fp| reachable(blocked::split_blocks_for(n, fp)),
        |setup, &blocks| Hashed(SplitBlockBloom::new(blocks), setup.seed),
        |n, blocks| {
            let (p, cv) = Index::Wide.split_rate(n, blocks);
            bytes::blocks(&[(32 * blocks, 32)]).fp_rate(p, cv)
        },
    )
    .param(&CAPACITY)
    .about("A Bloom filter with one probe in each 32-bit word of one 256-bit block")
}
