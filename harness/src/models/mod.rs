//! Closed-form models. Hashes are taken to be uniform, keys distinct, and probes fresh.

pub(crate) mod allocator;
pub mod bloom;
pub(crate) mod bounds;
pub(crate) mod cache;
pub(crate) mod codes;
pub mod fingerprint;
pub(crate) mod frequency;
pub(crate) mod interval;
pub(crate) mod program_growth;
pub(crate) mod ring;
pub(crate) mod risk;
pub(crate) mod steps;
pub mod table;
pub(crate) mod zipf;

use std::ops::RangeInclusive;

use statrs::function::{erf, gamma};

/// The chance of at least one event in `trials` tries of chance `p`. The direct form,
/// 1 - (1 - p)^trials, gives zero for a tiny `p`.
pub fn hit(p: f64, trials: f64) -> f64 {
    if trials == 0.0 { 0.0 } else { -(trials * (-p).ln_1p()).exp_m1() }
}

/// How many of `slots` are taken after `throws` uniform throws.
#[derive(Clone, Copy, Debug)]
pub struct Occupancy {
    /// The expected share that is taken.
    pub fill: f64,
    /// The variance of the number taken.
    pub variance: f64,
    /// Its standard deviation over its mean.
    pub cv: f64,
}

impl Occupancy {
    /// The moments, in a form that stays accurate for huge `slots`.
    pub fn new(slots: f64, throws: f64) -> Self {
        let fill = hit(1.0 / slots, throws);
        let variance = if throws <= 1.0 || slots <= 1.0 {
            0.0
        } else if throws < 1e-6 * slots {
            // The general form cancels to nothing here, where collisions are a Poisson count.
            throws * (throws - 1.0) / (2.0 * slots)
        } else {
            let empty = (throws * (-1.0 / slots).ln_1p()).exp();
            let pairs = -hit((slots - 1.0).powi(-2), throws);
            (slots * empty * fill + slots * (slots - 1.0) * empty * empty * pairs).max(0.0)
        };
        let cv = if variance == 0.0 { 0.0 } else { variance.sqrt() / (slots * fill) };
        Self { fill, variance, cv }
    }
}

/// The natural log of the binomial coefficient, without the cancellation of log-gamma differences.
pub fn ln_choose(total: f64, chosen: f64) -> f64 {
    let r = chosen.min(total - chosen);
    if r < 1000.0 {
        let whole: f64 = (0..r as u64).map(|i| (total - i as f64).ln()).sum();
        let part = r.fract() * (total - r.floor() + (1.0 - r.fract()) / 2.0).ln();
        return if r > 0.0 { whole + part - gamma::ln_gamma(r + 1.0) } else { 0.0 };
    }
    let (share, rest) = (r / total, total - r);
    -r * share.ln()
        - rest * (-share).ln_1p()
        - 0.5 * (std::f64::consts::TAU * r * (1.0 - share)).ln()
        + (1.0 / total - 1.0 / r - 1.0 / rest) / 12.0
}

/// Walks a law of counts up from its mode and then down, by `ratio`: the chance of j + 1 over that
/// of j. `visit` gets each count with its chance over the mode's, and says whether to go further.
pub(crate) fn walk_from_mode(
    mode: u64,
    range: RangeInclusive<u64>,
    ratio: impl Fn(u64) -> f64,
    mut visit: impl FnMut(u64, f64) -> bool,
) {
    let (mut count, mut chance) = (mode, 1.0);
    while visit(count, chance) && count < *range.end() {
        (count, chance) = (count + 1, chance * ratio(count));
    }
    chance = 1.0;
    for count in (*range.start()..mode).rev() {
        chance /= ratio(count);
        if !visit(count, chance) {
            break;
        }
    }
}

/// The middle value, or the higher of the middle two.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied()
}

/// The largest n up to `high` for which `holds`, given that it does from `low` to there.
pub(crate) fn last_where(mut low: u64, mut high: u64, holds: impl Fn(u64) -> bool) -> u64 {
    while low < high {
        let middle = low + (high - low).div_ceil(2);
        if holds(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

/// Where `holds` turns true between `low` and `high`.
fn bisect(mut low: f64, mut high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    loop {
        let middle = low.midpoint(high);
        if !(low < middle && middle < high) {
            return high;
        }
        *if holds(middle) { &mut high } else { &mut low } = middle;
    }
}

/// The integral of a smooth `f`, by the three-point Gauss rule on each of many panels.
fn integrate(from: f64, to: f64, f: impl Fn(f64) -> f64) -> f64 {
    const PANELS: u32 = 1000;
    let half = (to - from) / f64::from(2 * PANELS);
    let reach = half * 0.6f64.sqrt();
    let panel = |i: u32| {
        let middle = from + half * f64::from(2 * i + 1);
        8.0 * f(middle) + 5.0 * (f(middle - reach) + f(middle + reach))
    };
    (0..PANELS).map(panel).sum::<f64>() * half / 9.0
}

/// The chance that a gamma law of scale 1 is below `x`. For a whole `shape`, it is also the
/// chance that a Poisson count of mean `x` reaches `shape`.
fn gamma_below(shape: f64, x: f64) -> f64 {
    if x <= 0.0 {
        0.0
    } else if shape > 1e6 {
        // The series grows long here, and the cube root is normal to seven digits.
        let z = ((x / shape).cbrt() - 1.0 + 1.0 / (9.0 * shape)) * 3.0 * shape.sqrt();
        erf::erfc(-z / std::f64::consts::SQRT_2) / 2.0
    } else if x < 1e-12 {
        // statrs rounds so small an argument to zero.
        (shape * x.ln() - gamma::ln_gamma(shape + 1.0)).exp()
    } else {
        gamma::gamma_lr(shape, x)
    }
}

/// The least, the expected and the most of a count from 1 to `limit`. The ends are wrong less than
/// once in a million.
pub fn count_between(mean: f64, variance: f64, limit: u64) -> [u64; 3] {
    // The constant covers the Poisson tail, which a small variance understates.
    let reach = if variance < 1e-6 { 0.0 } else { 5.0 * variance.sqrt() + 4.0 };
    [-reach, 0.0, reach].map(|spread| ((mean + spread).round() as u64).clamp(1, limit.max(1)))
}
