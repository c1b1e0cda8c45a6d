//! Structures that keep only part of each key's hash.

mod blocked;
mod bloom;
mod fingerprint_set;
mod hashed;
#[cfg(feature = "peers")]
mod peers;
mod sizing;

use crate::variant::Variant;

pub fn variants() -> Vec<Variant> {
    let ours = [
        fingerprint_set::u64_set(),
        fingerprint_set::u128_set(),
        bloom::variant(),
        blocked::blocked_bloom(),
        blocked::split_block_bloom(),
    ]
    .into_iter();
    #[cfg(feature = "peers")]
    let ours = ours.chain(peers::variants());
    ours.collect()
}
