//! The batch paths by which keys reach a subject.

use super::hashes;
use heapfit::internals::{Batch, Generator, Permutation};
use heapfit::keys::KeySource;
use proptest::prelude::*;

proptest! {
    #![proptest_config(crate::common::seeded(60))]

    #[test]
    fn a_permutation_gives_the_same_in_batches(seed: u64, width in 0u32..64, count in 0usize..1000) {
        for max in [seed >> width, u64::MAX >> width, 1 << width] {
            let order = Permutation::new(max, seed);
            let mut indices: Vec<u64> = hashes(seed, count).iter().map(|hash| hash % max.max(1)).collect();
            let expected: Vec<u64> = indices.iter().map(|&index| order.get(index)).collect();
            order.apply(&mut indices);
            prop_assert_eq!(indices, expected);
        }
    }

    #[test]
    fn chunks_hold_every_key_in_order(count in 0u64..100, size in 1usize..40) {
        for source in [KeySource::U64, KeySource::Sha256Hex] {
            let mut batch = Batch::default();
            let keys = Generator::new(&source, count, 1).unwrap().fill(&mut batch, 0..count);
            prop_assert!(keys.chunks(size).all(|chunk| (1..=size).contains(&chunk.len())));
            prop_assert!(keys.chunks(size).flat_map(|chunk| chunk.iter()).eq(keys.iter()));
        }
    }
}
