//! The sizes of a spec that names none. They depend on its target alone, so that runs are alike.

use crate::models::steps;
use crate::variant::Family;

/// The largest size that is built for a narrower range, unless the spec gives an `effort`.
const EFFORT: u64 = 2_000_000;
/// By default, no build follows one that took this much memory.
pub const MOST_BYTES: f64 = (200 << 20) as f64;
/// An item costs this many times as much where it goes down a pipe, and is weighed by a collector.
pub const DEARER_OUTSIDE: u64 = 4;
const SIZES: [u64; 3] = [1000, 10_000, 100_000];
/// A program is first run at no more than this size, or this fraction of the target, since its
/// memory may grow faster than n.
const FIRST_RUN: u64 = 10_000;
const FIRST_FRACTION: u64 = 128;
/// Nor above this fraction of the effort, which leaves enough sizes to test a growth model.
const FIRST_EFFORT_FRACTION: u64 = 16;
/// A header alone, or next to no rows, may be an error to it.
const MIN_RUN_SIZE: u64 = 64;

#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The largest size to build.
    pub n: u64,
    /// The same, for a build that is not weighed as it grows.
    pub unweighed: u64,
    /// No build follows one that took this much memory.
    pub bytes: f64,
}

/// The cells, ascending, of which none is larger than `effort`.
pub fn sizes(family: &Family, target: u64, effort: u64) -> Vec<u64> {
    if family.is_program() {
        let most = (effort / FIRST_EFFORT_FRACTION)
            .min(target / FIRST_FRACTION)
            .clamp(MIN_RUN_SIZE, FIRST_RUN)
            .min(effort);
        return vec![steps::list_doubling_sizes(target).find(|&n| n <= most).unwrap_or(1)];
    }
    let mut sizes = Vec::from(SIZES.map(|n| n.min(target).min(effort)));
    sizes.dedup();
    sizes
}

pub fn effort(family: &Family, target: u64) -> u64 {
    if family.is_program() { target } else { EFFORT }
}
