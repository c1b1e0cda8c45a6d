//! The Bloom kernels, against a plain set of the bits that each key should set.

use std::collections::HashSet;

use super::{assert_all_paths_agree, hashes, widen};
use heapfit::internals::subseed;
use heapfit::kernels::{BlockedBloom, Bloom, Filter, SplitBlockBloom};
use proptest::prelude::*;

fn below(limit: u64, word: u64) -> u64 {
    ((u128::from(word >> 12) * u128::from(limit)) >> 52) as u64
}

fn bloom_bits(hash: u128, bits: u64, k: u32) -> Vec<u64> {
    let (low, high) = (hash as u64, (hash >> 64) as u64);
    let mut words = vec![low, high.wrapping_add(low.wrapping_mul(8))];
    for i in 2..k as usize {
        words.push(words[i - 1].wrapping_add(words[i - 2].rotate_left(25)));
    }
    let bit = |&word| ((u128::from(word) * u128::from(bits)) >> 64) as u64;
    words[..k as usize].iter().map(bit).collect()
}

fn blocked_bits(hash: u64, blocks: u64, k: u32) -> Vec<u64> {
    let place = |i: u64| (subseed(hash, i / 7) >> (9 * (i % 7))) % 512;
    (0..k.into()).map(|i| 512 * below(blocks, hash) + place(i)).collect()
}

fn split_bits(hash: u64, blocks: u64) -> Vec<u64> {
    let place = |i: u64| hash.wrapping_mul(subseed(0, i) | 1) >> 27 & 31;
    (0..8).map(|i| 256 * below(blocks, hash) + 32 * i + place(i)).collect()
}

/// Half of `probes` are added. Each half is looked up in a run, and then mixed with the other.
fn check<F: Filter + Clone>(
    empty: F,
    probes: &[F::Hash],
    batch: usize,
    bits: impl Fn(F::Hash) -> Vec<u64>,
) {
    let members: Vec<_> = probes.iter().copied().step_by(2).collect();
    let set: HashSet<u64> = members.iter().flat_map(|&hash| bits(hash)).collect();
    let others: Vec<_> = probes.iter().copied().skip(1).step_by(2).collect();
    let probes = &[&members, probes, &others, probes].concat();
    let expected: Vec<bool> =
        probes.iter().map(|&hash| bits(hash).iter().all(|bit| set.contains(bit))).collect();
    let filter = assert_all_paths_agree(&empty, &members, batch, probes, &expected);
    let bytes = filter.as_bytes();
    assert!(set.iter().all(|bit| bytes[*bit as usize / 8] >> (bit % 8) & 1 == 1));
    let ones: u32 = bytes.iter().map(|byte| byte.count_ones()).sum();
    assert_eq!(ones as usize, set.len());
}

proptest! {
    #![proptest_config(crate::common::seeded(40))]

    #[test]
    fn bloom(seed: u64, count in 0usize..1500, bits in 1u64..40_000, k in 1u32..30, batch in 1usize..700) {
        let probes: Vec<u128> = hashes(seed, count).into_iter().map(widen).collect();
        check(Bloom::new(bits, k), &probes, batch, |hash| bloom_bits(hash, bits, k));
    }

    #[test]
    fn blocked_bloom(seed: u64, count in 0usize..1500, blocks in 1u64..40, k in 1u32..30, batch in 1usize..700) {
        check(BlockedBloom::new(blocks, k), &hashes(seed, count), batch, |hash| blocked_bits(hash, blocks, k));
    }

    #[test]
    fn split_block_bloom(seed: u64, count in 0usize..1500, blocks in 1u64..40, batch in 1usize..700) {
        check(SplitBlockBloom::new(blocks), &hashes(seed, count), batch, |hash| split_bits(hash, blocks));
    }
}

#[test]
fn filters_too_large_for_the_cache_take_other_paths_to_the_same_bits() {
    let (keys, bits, blocks) = (hashes(1, 3001), 34_000_001, 17_000);
    let wide: Vec<u128> = keys.iter().copied().map(widen).collect();
    for (k, batch) in [(1, 5000), (2, 9), (3, 700), (7, 5000), (130, 1100)] {
        check(Bloom::new(bits, k), &wide, batch, |hash| bloom_bits(hash, bits, k));
        check(BlockedBloom::new(blocks, k), &keys, batch, |hash| blocked_bits(hash, blocks, k));
        check(SplitBlockBloom::new(blocks), &keys, batch, |hash| split_bits(hash, blocks));
    }
}

#[test]
#[should_panic(expected = "each key needs one answer")]
fn a_batch_needs_room_for_its_answers() {
    SplitBlockBloom::new(1).contains_all(&[1, 2], &mut [false]);
}

#[test]
#[should_panic(expected = "at least one bit")]
fn a_filter_of_no_bits_is_refused() {
    Bloom::new(0, 1);
}
