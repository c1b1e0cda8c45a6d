//! The binary fuse filter with three probes.

use crate::models::fingerprint;

/// The rate with `bits`-bit fingerprints, when keys come as hashes of `hash_bits` bits.
pub fn rate(n: u64, bits: u32, hash_bits: f64) -> f64 {
    fingerprint::with_floor(n, hash_bits, (-f64::from(bits)).exp2())
}

/// Fingerprints for each key, before rounding to whole segments.
pub fn slots_per_key(n: u64) -> f64 {
    (0.875 + 0.25 * 1e6f64.ln() / (n.max(2) as f64).ln()).max(1.125)
}

/// The segments that xorf makes for `n` keys, and the fingerprints in each.
pub fn segments(n: u64) -> (u64, u64) {
    let length = 1 << (((n as f64).ln() / 3.33f64.ln() + 2.25) as u32).min(18);
    let slots = if n > 1 { (n as f64 * slots_per_key(n)).round() as u64 } else { 0 };
    (slots.div_ceil(length).max(3), length)
}
