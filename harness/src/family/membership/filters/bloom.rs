//! The classic Bloom filter, sized by its rate or by its bits.

use super::hashed::Hashed;
use super::sizing::{CAPACITY, clears_floor, planned_keys};
use crate::family::bytes;
use crate::family::membership;
use crate::kernels::Bloom;
use crate::models::{bloom, fingerprint};
use crate::variant::{Param, Setup, Variant, require};

const MAX_HASHES: u32 = 256;
/// Two keys can share one run of probes a few steps apart, so about three hashes pass for each.
const HASH_BITS: f64 = 126.0;
const FP: Param<Option<f64>> =
    Param::probability("fp", "The false-positive rate to size for; 0.01 if no size is given");
const BITS_PER_KEY: Param<Option<f64>> =
    Param::number("bits_per_key", 0.01, 1024.0, "The size, in place of `fp`");
const HASHES: Param<Option<u64>> =
    Param::count("hashes", 1, MAX_HASHES as u64, "Probes for a key; the best number if left out");

/// The bits and the probes that are really built.
fn shape(setup: &Setup) -> (u64, u32) {
    let n = planned_keys(setup);
    let (fp, hashes) = (setup.param(&FP).unwrap_or(0.01), setup.param(&HASHES).map(|k| k as u32));
    let fp = fingerprint::above_floor(n, HASH_BITS, fp).unwrap_or(fp);
    let bits = match (setup.param(&BITS_PER_KEY), hashes) {
        (Some(bits), _) => (bits * n as f64).ceil() as u64,
        (None, Some(hashes)) => bloom::bits_for_hashes(n, fp, hashes),
        (None, None) => bloom::bits_for(n, fp),
    };
    (bits.max(1), hashes.unwrap_or(bloom::best_hashes(n, bits).min(MAX_HASHES)))
}

pub fn variant() -> Variant {
    membership::variant("bloom", |setup| {
        let (bits, hashes) = shape(setup);
        Ok(Hashed(Bloom::new(bits, hashes), setup.seed))
    })
    .about("A classic Bloom filter, with every probe mixed from a 128-bit hash")
    .param(&FP)
    .param(&BITS_PER_KEY)
    .param(&HASHES)
    .param(&CAPACITY)
    .check(|setup| {
        let both = setup.param(&FP).is_some() && setup.param(&BITS_PER_KEY).is_some();
        require(!both, "bits_per_key", "`fp` and `bits_per_key` both set the size: give one")?;
        setup.param(&FP).map_or(Ok(()), |fp| clears_floor(planned_keys(setup), HASH_BITS, fp))?;
        require(
            shape(setup).0 <= Bloom::MAX_BITS,
            "fp",
            "this needs more than 2^48 bits, the most that it can index: raise `fp` or `hashes`",
        )
    })
    .model(|setup| {
        let (bits, hashes) = shape(setup);
        let (p, cv) = bloom::rate(setup.n, bits, hashes);
        let p = fingerprint::with_floor(setup.n, HASH_BITS, p);
        bytes::blocks(&[(bits.div_ceil(64) * 8, 8)]).fp_rate(p, cv)
    })
}
