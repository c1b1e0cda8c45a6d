//! The crate `fastbloom`: a classic Bloom filter whose probes all come from one 64-bit hash.

use fastbloom::{BloomFilter, DefaultHasher, optimal_hashes, optimal_size};

use super::super::sizing::{CAPACITY, sized_by_rate};
use super::{Seeded, peer};
use crate::family::bytes;
use crate::models::{bloom, fingerprint};
use crate::variant::Variant;

peer!(BloomFilter);

/// The bits and probes that the crate's own rules give, for the rate that the floor leaves.
fn shape(n: u64, fp: f64) -> Result<(usize, u32), String> {
    // Its builder sets up a thread's random generator, which must not be charged to a filter.
    std::hint::black_box(DefaultHasher::default());
    let own = fingerprint::above_floor(n, 64.0, fp).unwrap_or(fp);
    let bits = optimal_size(n as usize, own).next_multiple_of(64);
    Ok((bits, optimal_hashes(bits, n as usize)))
}

pub fn variant() -> Variant {
    sized_by_rate(
        "fastbloom",
        shape,
        |setup, &(bits, hashes)| {
            Seeded(BloomFilter::with_num_bits(bits).hashes(hashes), setup.seed)
        },
        |n, (bits, hashes)| {
            let (p, cv) = bloom::rate(n, bits as u64, hashes);
            bytes::blocks(&[(bits as u64 / 8, 8)]).fp_rate(fingerprint::with_floor(n, 64.0, p), cv)
        },
    )
    .param(&CAPACITY)
    .about("The crate fastbloom: a classic Bloom filter on a 64-bit hash")
}
