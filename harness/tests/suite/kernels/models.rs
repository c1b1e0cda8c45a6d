//! The filters' models, against values computed to 50 digits and against real filters.

use heapfit::kernels::{BlockedBloom, Filter, SplitBlockBloom};
use heapfit::models::bloom::blocked::{self, Index};
use heapfit::models::bloom::{self, fuse};
use heapfit::models::fingerprint;

use super::hashes;
use crate::common::{Sandbox, assert_close, assert_says, membership};
use crate::reference::cases;

#[test]
fn reference_values() {
    for case in cases("blocked_bloom") {
        case.expect(
            "fp",
            blocked::rate(case.u("n"), case.u("blocks"), case.u("k") as u32).0,
            1e-12,
        );
    }
    for case in cases("split_block_bloom") {
        case.expect("fp", blocked::split_rate(case.u("n"), case.u("blocks")).0, 1e-12);
    }
    for case in cases("binary_fuse") {
        let (n, bits) = (case.u("n"), case.u("bits") as u32);
        case.expect("fp", fuse::rate(n, bits, case.f("hash_bits")), 1e-12);
        case.expect("nominal_bits_per_key", f64::from(bits) * fuse::slots_per_key(n), 1e-12);
    }
}

#[test]
fn twelve_bits_a_key_give_the_same_rate_past_2_to_the_32_bits() {
    for n in [100_000, 500_000_000] {
        assert_close(bloom::rate(n, 12 * n, bloom::best_hashes(n, 12 * n)).0, 0.00314, 0.002);
    }
}

#[test]
fn sizing_gives_the_fewest_blocks_that_reach_the_rate() {
    for n in [1000, 1_000_000, 100_000_000_000] {
        for p in [0.9, 0.1, 1e-3, 1e-6] {
            let blocks = blocked::split_blocks_for(n, p).unwrap();
            let rate = |blocks| Index::Wide.split_rate(n, blocks).0;
            assert!(rate(blocks) <= p && rate(blocks - 1) > p, "{n} keys at {p}");

            let (blocks, k) = blocked::shape_for(n, p).unwrap();
            let rate = |blocks, k| fingerprint::with_floor(n, 64.0, blocked::rate(n, blocks, k).0);
            assert!(rate(blocks, k) <= p, "{n} keys at {p}");
            assert!(blocks == 1 || rate(blocks - 1, k) > p, "{n} keys at {p}");
            let fewer = blocks - blocks.div_ceil(200);
            assert!(
                fewer == 0 || (k.max(3) - 2..k + 3).all(|k| rate(fewer, k) > p),
                "{n} keys at {p}"
            );
        }
    }
}

#[test]
fn a_32_bit_index_loads_blocks_unevenly_near_its_ceiling() {
    // With 3 * 2^30 blocks, half of all keys go to blocks that two index values pick.
    let n = 60_000_000_000;
    let halves = [1 << 31, 1 << 32].map(|blocks| blocked::split_rate(n, blocks).0);
    assert_close(Index::Narrow.split_rate(n, 3 << 30).0, (halves[0] + halves[1]) / 2.0, 1e-5);
    assert_close(
        Index::Narrow.split_rate(20_000, 1000).0,
        Index::Wide.split_rate(20_000, 1000).0,
        1e-9,
    );
}

/// The mean and the relative spread of the exact rates of many filters, read from their bits.
fn census<F: Filter<Hash = u64> + Clone>(
    empty: F,
    n: usize,
    block: usize,
    rate: impl Fn(&[u8]) -> f64,
) -> (f64, f64) {
    const FILTERS: u64 = 2000;
    let of = |seed: u64| {
        let mut filter = empty.clone();
        filter.insert_all(&hashes(seed, n));
        let blocks = filter.as_bytes().chunks(block);
        blocks.clone().map(&rate).sum::<f64>() / blocks.len() as f64
    };
    let rates: Vec<f64> = (0..FILTERS).map(of).collect();
    let mean = rates.iter().sum::<f64>() / FILTERS as f64;
    let variance = rates.iter().map(|rate| (rate - mean).powi(2)).sum::<f64>() / FILTERS as f64;
    (mean, variance.sqrt() / mean)
}

#[test]
fn real_filters_have_the_mean_and_the_spread_of_their_models() {
    let fill = |bytes: &[u8]| {
        bytes.iter().map(|byte| f64::from(byte.count_ones())).sum::<f64>()
            / (8 * bytes.len()) as f64
    };
    for blocks in [1, 20] {
        let n = 50 * blocks;
        let pairs = [
            (
                census(BlockedBloom::new(blocks, 7), n as usize, 64, |block| fill(block).powi(7)),
                blocked::rate(n, blocks, 7),
            ),
            (
                census(SplitBlockBloom::new(2 * blocks), n as usize, 32, |block| {
                    block.chunks(4).map(fill).product()
                }),
                blocked::split_rate(n, 2 * blocks),
            ),
        ];
        for (real, model) in pairs {
            assert_close(real.0, model.0, 0.025);
            assert_close(real.1, model.1, 0.15);
        }
    }
}

#[test]
fn a_rate_out_of_reach_at_the_target_is_refused_with_the_reason() {
    let refusals = [
        ("use = 'bloom', params.fp = 1e-30", "126-bit hash"),
        ("use = 'bloom', params = { fp = 1e-9, hashes = 1 }", "2^48 bits"),
        ("use = 'blocked-bloom', params.fp = 1e-11", "64-bit hash alone errs at 2.71e-11"),
        ("use = 'split-block-bloom', params.fp = 5e-11", "1024 bits per key"),
    ];
    for (variant, reason) in refusals {
        let spec = membership("sizes = [1]\ntarget = '500M'", &[variant]);
        assert_says(&Sandbox::new().refusal(&spec), &["fp", reason]);
    }
}
