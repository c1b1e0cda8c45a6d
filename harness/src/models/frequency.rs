//! Finding the most frequent keys of a stream without counting all of them.

use super::{gamma_below, zipf::Zipf};

/// What a count-min sketch's excess stays within for one key, but for the chance `failure`.
/// With `failure` = e^-depth it is the textbook's e·items/width.
pub fn count_min_excess(items: u64, width: u64, depth: u64, failure: f64) -> f64 {
    items as f64 / width as f64 * failure.powf(-1.0 / depth as f64)
}

/// The most that Space-Saving overcounts.
pub fn space_saving_excess(items: u64, counters: u64) -> f64 {
    items as f64 / counters as f64
}

/// The counters with which Space-Saving is sure to hold the top `k`, though not in order.
pub fn counters_to_hold(k: u64, law: &Zipf) -> u64 {
    (law.chance(k as f64).recip() + 1.0) as u64
}

/// The share of the top `k` that are also the top `k` of a uniform sample of `sample` items.
///
/// It assumes a large `k`, a sample much smaller than the stream, and ties broken blindly.
pub fn sample_recall(sample: u64, k: u64, law: &Zipf) -> f64 {
    let k = k.min(law.distinct);
    // How many of the first `ranks` keys the sample holds more than `count` times.
    let above = |ranks: u64, count: u64| {
        law.sum(ranks, |p| gamma_below(count as f64 + 1.0, p * sample as f64))
    };
    let too_many = |count: &u64| above(law.distinct, *count) >= k as f64;
    let (mut low, mut cut) = (0, 0);
    while too_many(&cut) {
        (low, cut) = (cut, 2 * cut + 1);
    }
    while cut - low > 1 {
        let middle = low.midpoint(cut);
        *if too_many(&middle) { &mut low } else { &mut cut } = middle;
    }
    let (sure, right) = (above(law.distinct, cut), above(k, cut));
    if cut == 0 {
        // A key that the sample missed cannot be reported.
        return right / k as f64;
    }
    let admitted = (k as f64 - sure) / (above(law.distinct, cut - 1) - sure);
    (right + admitted * (above(k, cut - 1) - right)) / k as f64
}
