//! `Bloom`'s probes are cheap, and must still act as independent ones.

use heapfit::internals::subseed;
use heapfit::kernels::{Bloom, Filter};
use heapfit::models::bloom;

use super::widen;
use crate::common::assert_close;

fn false_positives(
    hash: fn(u64) -> u128,
    seed: u64,
    mut filter: Bloom,
    n: u64,
    lookups: u64,
) -> f64 {
    let key = |i| hash(subseed(seed, i));
    (0..n).for_each(|i| filter.insert(key(i)));
    (n..n + lookups).filter(|&i| filter.contains(key(i))).count() as f64
}

/// Small filters with many probes are where double hashing errs many times too often.
#[test]
fn small_filters_have_the_rate_of_independent_probes() {
    const FILTERS: u64 = 20_000;
    for (n, bits, k, lookups) in [(1, 16, 7, 100), (3, 64, 14, 1000), (4, 128, 70, 50)] {
        let of = |seed| false_positives(widen, subseed(n, seed), Bloom::new(bits, k), n, lookups);
        let events: f64 = (0..FILTERS).map(of).sum();
        let (rate, spread) = bloom::rate(n, bits, k);
        let expected = rate * (FILTERS * lookups) as f64;
        let variance = expected + (expected * spread).powi(2) / FILTERS as f64;
        let off = (events - expected).abs() / variance.sqrt();
        assert!(off < 4.0, "{events} events in {bits} bits, and not {expected}");
    }
}

#[test]
fn a_hash_of_64_bits_that_is_widened_has_nearly_the_same_rate() {
    let (n, lookups) = (20_000, 1_000_000);
    let events = false_positives(u128::from, 1, Bloom::new(10 * n, 7), n, lookups);
    assert_close(events / lookups as f64, bloom::rate(n, 10 * n, 7).0, 0.1);
}

/// Rates such as 1e-22 cannot be counted. They need every bit of the hash to move the probes,
/// and hashes that are nearly the same are the likeliest to share them.
#[test]
fn hashes_that_differ_in_a_bit_or_two_are_told_apart() {
    for (bits, k) in [(1 << 10, 27), (1 << 20, 14), (1_000_003, 70)] {
        for seed in 0..8 {
            let (mut filter, member) = (Bloom::new(bits, k), widen(subseed(seed, 0)));
            filter.insert(member);
            for (i, j) in (0..128).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                assert!(!filter.contains(member ^ (1 << i | 1 << j)), "bits {i} and {j} of {bits}");
            }
        }
    }
}
