//! Made-up data with the skew of real data, as functions of an item's number.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Random bits that are the same in every run.
pub fn hash(i: u64) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(i)
}

/// From above 0 to 1.
pub fn uniform(i: u64) -> f64 {
    ((hash(i) >> 11) + 1) as f64 / (1u64 << 53) as f64
}

/// A whole number from 1, with Pareto's tail of index `alpha`.
pub fn pareto(i: u64, alpha: f64) -> u64 {
    uniform(i).powf(-1.0 / alpha) as u64
}

/// A word of an endless vocabulary. The number of different ones grows as n^0.77.
pub fn word(i: u64) -> String {
    let rank = pareto(i, 0.3);
    format!("{:016x}", hash(rank))[..6 + (hash(rank) % 9) as usize].into()
}

#[allow(dead_code, reason = "only its bytes are of interest")]
pub struct User {
    name: String,
    email: String,
    scores: [u32; 8],
}

pub fn user(i: u64) -> User {
    let name = "n".repeat(5 + (hash(i) % 20) as usize);
    User { email: format!("{name}@example.com"), name, scores: [i as u32; 8] }
}

pub fn key(i: u64) -> String {
    format!("{:016x}", hash(i))
}
