//! What an LRU cache keeps.

use super::zipf::Zipf;

/// How many of `hot` keys are left once `later` other distinct keys have been requested.
pub fn lru_survivors(capacity: u64, hot: u64, later: u64) -> u64 {
    capacity.saturating_sub(later).min(hot)
}

/// Che's approximation, for independent requests to a warm LRU cache.
#[derive(Clone, Copy, Debug)]
pub struct Che {
    /// The requests for which an untouched key stays.
    pub time: f64,
    /// The share of requests that hit.
    pub hit_rate: f64,
}

impl Che {
    /// The figures for a cache that is smaller than the number of keys.
    pub fn new(capacity: u64, law: &Zipf) -> Option<Self> {
        if capacity >= law.distinct {
            return None;
        }
        let miss_rate = |time: f64| law.sum(law.distinct, |p| p * (-p * time).exp());
        let mut time = capacity as f64;
        // The keys seen are concave in time, so Newton's method climbs to the root from below.
        for _ in 0..200 {
            let step = (capacity as f64 - law.seen(time)) / miss_rate(time);
            time += step;
            if step < 1e-11 * time {
                break;
            }
        }
        Some(Self { time, hit_rate: 1.0 - miss_rate(time) })
    }
}
