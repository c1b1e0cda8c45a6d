//! Generated keys.

use std::collections::HashSet;

use heapfit::internals::{Batch, Generator, Permutation};
use heapfit::keys::KeySource;
use proptest::prelude::*;

fn keys(source: &KeySource, seed: u64, count: u64) -> Vec<String> {
    let mut batch = Batch::default();
    Generator::new(source, count, seed)
        .unwrap()
        .fill(&mut batch, 0..count)
        .iter()
        .map(|key| key.text().into())
        .collect()
}

proptest! {
    #![proptest_config(crate::common::seeded(40))]

    #[test]
    fn a_permutation_hits_every_value_once(max in 0u64..3000, seed: u64) {
        let order = Permutation::new(max, seed);
        let mut values: Vec<u64> = (0..=max).map(|i| order.get(i)).collect();
        values.sort();
        prop_assert!(values.into_iter().eq(0..=max));
    }

    #[test]
    fn keys_are_distinct_and_follow_the_seed(length in 1u64..80, seed in 0..u64::MAX) {
        for source in [KeySource::U64, KeySource::Sha256Hex, KeySource::Text { length }, KeySource::Ids { universe: 999 }, KeySource::Clustered { universe: 4001, cluster: length }] {
            let count = source.space().min(4096);
            let first = keys(&source, seed, count);
            prop_assert_eq!(first.iter().collect::<HashSet<_>>().len() as u64, count);
            prop_assert_eq!(&first, &keys(&source, seed, count));
            prop_assert_ne!(&first, &keys(&source, seed + 1, count));
        }
        assert!(keys(&KeySource::Text { length }, seed, 9).iter().all(|key| key.len() as u64 == length));
    }
}

#[test]
fn hex_keys_use_all_sixteen_digits_and_no_others() {
    let all = keys(&KeySource::Sha256Hex, 1, 100).concat();
    assert_eq!(all.len(), 6400);
    assert_eq!(all.chars().collect::<HashSet<_>>(), "0123456789abcdef".chars().collect());
}
