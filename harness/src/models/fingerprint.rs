//! Sets of truncated hashes, and the floor that any hash puts under a rate.

use super::{Occupancy, hit};

/// The chance that a new key's `bits`-bit hash equals that of one of `n` keys.
pub fn floor(n: u64, bits: f64) -> f64 {
    hit((-bits).exp2(), n as f64)
}

/// The rate of a structure with rate `p` of its own, when a `bits`-bit hash decides all its probes.
pub fn with_floor(n: u64, bits: f64, p: f64) -> f64 {
    let floor = floor(n, bits);
    floor + (1.0 - floor) * p
}

/// The rate of its own that brings such a structure to `p` in all, if the floor is below that.
pub fn above_floor(n: u64, bits: f64, p: f64) -> Option<f64> {
    let floor = floor(n, bits);
    (floor < p).then(|| (p - floor) / (1.0 - floor))
}

/// The rate of `sets` sets of independent fingerprints, and its relative spread among instances.
pub fn rate(n: u64, bits: u32, sets: u32) -> (f64, f64) {
    let Occupancy { fill, cv, .. } = Occupancy::new(f64::from(bits).exp2(), n as f64);
    (fill.powi(sets as i32), cv * f64::from(sets).sqrt())
}

/// The least, the expected and the most distinct fingerprints among `n` keys. The ends are wrong
/// less than once in a million.
pub fn distinct(n: u64, bits: u32) -> [u64; 3] {
    let values = f64::from(bits).exp2();
    let Occupancy { fill, variance, .. } = Occupancy::new(values, n as f64);
    // The constant covers the Poisson tail, which a small variance understates.
    let reach = if variance < 1e-6 { 0.0 } else { 5.0 * variance.sqrt() + 4.0 };
    let count = |spread: f64| (fill * values + spread).round().clamp(1.0, values.min(n as f64));
    [-reach, 0.0, reach].map(|spread| count(spread) as u64)
}
