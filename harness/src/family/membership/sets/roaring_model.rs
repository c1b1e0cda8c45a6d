//! The heap bytes of a Roaring bitmap that is filled one uniform id at a time.
//!
//! Each chunk of 65,536 ids that has any is a container: a growing array, or past 4,096 ids a
//! bitmap. Containers sit in one growing array for each 2^32 ids, and those arrays in a B-tree.

use super::btree_set;
use crate::meter::rounded;
use crate::models::walk_from_mode;
use crate::record::metric::{LIVE_BYTES, PEAK_BYTES, REQUESTED_BYTES};
use crate::record::{Expect, Model};

const CHUNK: u64 = 1 << 16;
const ARRAY_LIMIT: u64 = 4096;
const CONTAINER_BYTES: u64 = 40;
/// A B-tree leaf of eleven 4-byte keys and 24-byte bitmaps.
const LEAF_BYTES: u64 = 320;

/// Each likely count, and its chance.
type Counts = Vec<Term>;
type Term = (u64, f64);

/// Builds a law outward from its mode, given the chance of j + 1 over that of j.
fn from_mode(
    mode: u64,
    range: std::ops::RangeInclusive<u64>,
    ratio: impl Fn(f64) -> f64,
) -> Counts {
    let mode = mode.clamp(*range.start(), *range.end());
    let mut law = Counts::new();
    walk_from_mode(
        mode,
        range,
        |j| ratio(j as f64),
        |j, p| {
            // One id in a universe of 2^64 still makes a container, so the first step is always kept.
            let is_likely = p > 1e-18 || j.abs_diff(mode) <= 1;
            law.extend(is_likely.then_some((j, p)));
            is_likely
        },
    );
    let total: f64 = law.iter().map(|term| term.1).sum();
    law.into_iter().map(|(j, p)| (j, p / total)).collect()
}

/// How many of `n` ids fall in a chunk of `width`: hypergeometric.
fn ids_in_chunk(n: u64, universe: u64, width: u64) -> Counts {
    let range = width.saturating_sub(universe - n)..=width.min(n);
    let (free, n, width) = ((universe - n) as f64, n as f64, width as f64);
    let mode = (n * width / universe as f64) as u64;
    from_mode(mode, range, |j| (width - j) * (n - j) / ((j + 1.0) * (free - width + j + 1.0)))
}

/// How many of `chunks` have an id, when each has one with chance `p`: binomial.
fn chunks_in_use(chunks: u64, p: f64) -> Counts {
    let (count, p) = (chunks as f64, p.min(1.0 - 1e-15));
    from_mode((count * p).round() as u64, 0..=chunks, |j| (count - j) / (j + 1.0) * p / (1.0 - p))
}

/// The least, the expected and the most that `units` independent units cost.
fn total(units: u64, law: &Counts, cost: impl Fn(u64) -> f64) -> [f64; 3] {
    let units = units as f64;
    let mean: f64 = law.iter().map(|&(j, p)| p * cost(j)).sum();
    let variance: f64 = law.iter().map(|&(j, p)| p * (cost(j) - mean).powi(2)).sum();
    let possible = || law.iter().filter(|term| term.1 * units > 1e-8).map(|term| cost(term.0));
    let (least, most) = (possible().fold(mean, f64::min), possible().fold(mean, f64::max));
    // The last term covers a few units, whose sum is far from normal.
    let reach = 5.0 * (units * variance).sqrt() + most - least;
    [
        (units * mean - reach).max(units * least),
        units * mean,
        (units * mean + reach).min(units * most),
    ]
}

/// The capacity of a `Vec` that has grown to `len`.
fn capacity(len: u64) -> u64 {
    if len == 0 { 0 } else { len.next_power_of_two().max(4) }
}

fn held(n: u64, universe: u64, size: fn(u64) -> u64) -> [f64; 3] {
    let store = |ids: u64| size(2 * capacity(ids.min(ARRAY_LIMIT))) as f64;
    let list = |containers: u64| size(CONTAINER_BYTES * capacity(containers)) as f64;
    let full = ids_in_chunk(n, universe, CHUNK.min(universe));
    let in_use =
        |law: &Counts| law.iter().filter(|term| term.0 > 0).map(|term| term.1).sum::<f64>();
    let (chunks, p) = (universe.div_ceil(CHUNK), in_use(&full));
    let bitmap = chunks_in_use(CHUNK.min(chunks), p);
    let mut parts = vec![
        total(universe / CHUNK, &full, store),
        total(1, &ids_in_chunk(n, universe, universe % CHUNK), store),
        total((chunks / CHUNK).max(1), &bitmap, list),
    ];
    if universe > 1 << 32 {
        let last = chunks_in_use(chunks % CHUNK, p);
        parts.push(total(1, &last, list));
        let bitmaps = (chunks / CHUNK) as f64 * in_use(&bitmap) + in_use(&last);
        let (tree, spread) = btree_set::bytes(bitmaps.round() as u64, LEAF_BYTES, size);
        parts.push([tree * (1.0 - spread).max(0.0), tree, tree * (1.0 + spread)]);
    }
    [0, 1, 2].map(|end| parts.iter().map(|part| part[end]).sum())
}

pub fn bytes(n: u64, universe: u64) -> Model {
    let band = |[low, mid, high]: [f64; 3]| Expect::between(low.floor(), mid.round(), high.ceil());
    let live @ [low, mid, high] = held(n, universe, |size| rounded(size, 8));
    // For a moment, the list that doubles is held twice, and so is an array that becomes a bitmap.
    let list =
        rounded(CONTAINER_BYTES * capacity(n.min(universe.div_ceil(CHUNK)).min(CHUNK)) / 2, 8);
    let spike = list + 4 * capacity(n.min(ARRAY_LIMIT + 1));
    Model::default()
        .with(&LIVE_BYTES, band(live))
        .with(&PEAK_BYTES, band([low, mid, high + spike as f64]))
        .with(&REQUESTED_BYTES, band(held(n, universe, |size| size)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The reference is the size of the portable format, which rests on the same law.
    #[test]
    fn ids_in_a_chunk_follow_the_reference() {
        let all: Vec<serde_json::Value> =
            serde_json::from_str(include_str!("../../../../tests/data/reference.json")).unwrap();
        let cases: Vec<_> = all.iter().filter(|case| case["model"] == "roaring").collect();
        assert_eq!(cases.len(), 7);
        for case in cases {
            let [n, universe] =
                ["n", "universe"].map(|input| case["inputs"][input].as_u64().unwrap());
            let stored = |j: u64| if j == 0 { 0.0 } else { 8.0 + (2 * j).min(8192) as f64 };
            let bytes = 8.0 + total(universe / CHUNK, &ids_in_chunk(n, universe, CHUNK), stored)[1];
            let expected = case["expected"]["bytes"].as_f64().unwrap();
            assert!((bytes / expected - 1.0).abs() < 1e-12, "{bytes} in {case}");
        }
    }
}
