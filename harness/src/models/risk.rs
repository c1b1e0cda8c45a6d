//! The risk of a job that runs again and again.
//!
//! Each run builds a fresh set of `n` new rows and checks all older rows against it.

use super::hit;

fn queries(n: u64, runs: u64) -> f64 {
    n as f64 * runs as f64 * (runs as f64 - 1.0) / 2.0
}

/// The highest rate that keeps the chance within `runs` runs at `risk`.
pub fn rate_for(risk: f64, n: u64, runs: u64) -> f64 {
    hit(risk, 1.0 / queries(n, runs))
}

/// The first run by which the chance has reached `risk`.
pub fn first_run(p: f64, n: u64, risk: f64) -> f64 {
    let pairs = (-risk).ln_1p() / (n as f64 * (-p).ln_1p());
    ((1.0 + (1.0 + 8.0 * pairs).sqrt()) / 2.0).ceil().max(2.0)
}
