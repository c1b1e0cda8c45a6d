//! Hashes of files, and the mixing of words that seeds and keys are made with.

use std::{fs::File, io, path::Path};

use xxhash_rust::xxh3::Xxh3;

/// A hash of a file's bytes.
pub fn file(path: &Path) -> io::Result<String> {
    let mut hasher = Xxh3::new();
    io::copy(&mut io::BufReader::with_capacity(1 << 16, File::open(path)?), &mut hasher)?;
    Ok(format!("{:032x}", hasher.digest128()))
}

/// Scrambles a word, one to one (the SplitMix64 finaliser).
#[inline(always)]
pub const fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Seed number `i` of the independent ones that `seed` stands for.
#[inline(always)]
pub const fn subseed(seed: u64, i: u64) -> u64 {
    mix(seed.wrapping_add(i.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

/// Returns a hash of a spec that depends neither on its line endings nor on its evident secrets.
pub fn hash_spec_text(text: &str) -> String {
    let text = super::secret::mask_by_form(&super::text::normalize_line_endings(text));
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(text.as_bytes()))
}
