//! The word sets, against std's.

use std::collections::BTreeSet;

use super::{assert_all_paths_agree, hashes};
use heapfit::kernels::{Filter, U64Set, Word, WordSet};
use proptest::prelude::*;

/// The first bucket of `word`, of two to the `power`.
fn home(word: u64, power: u32) -> u64 {
    let wide = u128::from(word) * 0xbf58_476d_1ce4_e5b9;
    ((wide ^ wide >> 64) as u64).wrapping_mul(0x94d0_49bb_1331_11eb) >> (64 - power)
}

fn check<W: Word>(capacity: Option<u64>, probes: &[W], batch: usize) {
    let members = &probes[..probes.len() / 2];
    let (mut oracle, mut set) = (BTreeSet::new(), WordSet::default());
    for &word in members {
        assert_eq!(set.add(word), oracle.insert(word));
    }
    let expected: Vec<bool> = probes.iter().map(|word| oracle.contains(word)).collect();
    let empty = capacity.map_or_else(WordSet::default, WordSet::with_capacity);
    let plain = assert_all_paths_agree(&empty, members, batch, probes, &expected);

    let mut reversed = empty;
    reversed.insert_all(&members.iter().rev().copied().collect::<Vec<_>>());
    assert_eq!((plain.len(), reversed.len()), (oracle.len() as u64, oracle.len() as u64));
    assert!(reversed.as_bytes() == plain.as_bytes());
}

proptest! {
    #![proptest_config(crate::common::seeded(60))]

    /// A narrow range brings repeats and zeros, and rotating it reaches the top bits.
    #[test]
    fn sets_match_std(
        seed: u64,
        count in 0usize..8000,
        width in 1u32..20,
        turn in 0u32..128,
        capacity in proptest::option::of(0u64..5000),
        batch in 1usize..3000,
    ) {
        let narrow = hashes(seed, count).into_iter().map(|hash| hash >> (64 - width));
        check(capacity, &narrow.clone().map(|word| word.rotate_left(turn)).collect::<Vec<_>>(), batch);
        check(capacity, &narrow.map(|word| u128::from(word).rotate_left(turn)).collect::<Vec<_>>(), batch);
    }
}

#[test]
fn sets_too_large_for_the_cache_take_another_path_to_the_same_answers() {
    // Nearly full, so that many words are far from home, and with zero among the others.
    let words = [hashes(1, 448_000), vec![0, 1]].concat();
    check(Some(200_000), &words, 5000);
    check(None, &Vec::from_iter(words[224_000..].iter().map(|&word| u128::from(word) << 9)), 700);
}

#[test]
fn both_halves_of_a_wide_word_count() {
    let halves = [0, 1, 2, 3, 1 << 63, u64::MAX - 1, u64::MAX].map(u128::from);
    let pick = |hash: u64| halves[hash as usize % 7] << 64 | halves[(hash >> 32) as usize % 7];
    for seed in 0..50 {
        check(None, &hashes(seed, 56).into_iter().map(pick).collect::<Vec<_>>(), 20);
    }
}

#[test]
fn words_that_all_belong_in_the_last_bucket_wrap_around() {
    let crowd: Vec<u64> = (1..).filter(|&word| home(word, 7) == 127).take(1600).collect();
    check(Some(896), &crowd, 1600);
}

#[test]
fn words_in_a_pattern_stay_as_near_their_homes_as_random_ones() {
    let steps = |words: &[u64]| {
        let mut set = U64Set::with_capacity(7 << 10);
        set.insert_all(words);
        let slots = set.as_bytes().as_chunks().0.iter().map(|&slot| u64::from_ne_bytes(slot));
        let taken = (0u64..).zip(slots).filter(|&(_, word)| word != 0);
        taken.map(|(slot, word)| (slot / 8).wrapping_sub(home(word, 10)) % 1024).sum::<u64>()
    };
    let random = steps(&hashes(1, 6000));
    assert!(random < 1500, "random words take {random} steps");
    let shifts = (0..52).map(|shift| 1 << shift);
    for stride in
        shifts.chain((1..16).map(|power| 10u64.pow(power))).chain([832_040, 0x1_0000_0001])
    {
        let steps = steps(&Vec::from_iter((1..=6000u64).map(|i| i.wrapping_mul(stride))));
        assert!(steps < 3 * random, "a stride of {stride} takes {steps} steps, not {random}");
    }
}

#[test]
fn a_full_set_does_not_grow_for_words_that_it_has() {
    let (mut set, words) = (U64Set::with_capacity(896), hashes(1, 897));
    set.insert_all(&words[..896]);
    set.insert_all(&words[..896]);
    assert_eq!(set.as_bytes().len(), 8 * 1024);
    set.insert_all(&words);
    assert_eq!((set.len(), set.as_bytes().len()), (897, 8 * 2048));
}
