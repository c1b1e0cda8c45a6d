//! Java's Bloom filters. Their models are of an ideal filter of the size that each one picks, on
//! top of the floor of double hashing. Where their hashing costs more, the verdict says so.

use std::f64::consts::LN_2;

use super::{layout, shipped};
use crate::base::number;
use crate::external::remote::MEMBERSHIP;
use crate::models::{bloom, fingerprint};
use crate::record::Model;
use crate::variant::{Param, Setup, Variant};

pub const FP: Param<f64> =
    Param::probability("fp", "The false-positive rate to size for").or("0.01");

/// Guava and Redisson round the textbook's size down.
pub fn guava_bits(setup: &Setup) -> u64 {
    (-(setup.n as f64) * setup.param(&FP).ln() / (LN_2 * LN_2)) as u64
}

/// The model of a filter that cannot be made.
pub fn refused(bits: u64, most_bits: u64) -> Model {
    let [bits, most] = [bits, most_bits].map(|bits| number::grouped(bits as f64));
    Model::default().note(format!("It would need {bits} bits, and takes only 1 to {most}."))
}

pub fn with_double_hashing(model: Model, setup: &Setup, bits: u64, hashes: u32) -> Model {
    let (ideal, cv) = bloom::rate(setup.n, bits, hashes);
    // Two hashes modulo the size give only bits² sets of probes, at any rate asked for.
    let p = fingerprint::with_floor(setup.n, 2.0 * (bits as f64).log2(), ideal);
    model.fp_rate(p, cv * ideal / p)
}

fn model(setup: &Setup, bits: u64, hashes: u32, most_bits: u64) -> Model {
    if !(1..=most_bits).contains(&bits) {
        return refused(bits, most_bits);
    }
    let bytes = layout::model(setup, |layout, _| [layout.array(bits.div_ceil(64), 8) as f64; 2]);
    with_double_hashing(bytes, setup, bits, hashes)
}

pub fn guava() -> Variant {
    shipped(&MEMBERSHIP, "guava-bloom", "heapfit.subjects.GuavaBloom")
        .about("Guava's BloomFilter")
        .param(&FP)
        .model(|setup| {
            let hashes = (-setup.param(&FP).log2()).round().max(1.0) as u32;
            model(setup, guava_bits(setup).next_multiple_of(64), hashes, 64 * i32::MAX as u64)
        })
}

pub fn commons() -> Variant {
    shipped(&MEMBERSHIP, "commons-bloom", "heapfit.subjects.CommonsBloom")
        .about("Commons Collections' SimpleBloomFilter, with enhanced double hashing of MD5")
        .param(&FP)
        .model(|setup| {
            let bits = bloom::bits_for(setup.n, setup.param(&FP));
            model(setup, bits, bloom::best_hashes(setup.n, bits), i32::MAX as u64)
        })
}
