//! Zipf's law: the key of rank i is drawn with a chance in proportion to 1/i^exponent.

use super::integrate;

/// Ranks past this are integrated, which is then good to twelve digits.
const SUMMED: u64 = 2000;

/// The chances of a stream's keys.
#[derive(Clone, Debug)]
pub struct Zipf {
    /// How many keys there are.
    pub distinct: u64,
    exponent: f64,
    /// The weights of the first ranks.
    head: Vec<f64>,
    total: f64,
}

impl Zipf {
    /// The law over `distinct` keys.
    pub fn new(distinct: u64, exponent: f64) -> Self {
        let head = (1..=distinct.min(SUMMED)).map(|rank| (rank as f64).powf(-exponent)).collect();
        let weights = Self { distinct, exponent, head, total: 1.0 };
        Self { total: weights.sum(distinct, |weight| weight), ..weights }
    }

    /// The chance of the key of `rank`, from 1.
    pub fn chance(&self, rank: f64) -> f64 {
        rank.powf(-self.exponent) / self.total
    }

    /// The sum of `f` over the chances of the first `ranks` keys.
    pub fn sum(&self, ranks: u64, f: impl Fn(f64) -> f64) -> f64 {
        let ranks = ranks.min(self.distinct);
        let head = &self.head[..ranks.min(SUMMED) as usize];
        let sum: f64 = head.iter().rev().map(|weight| f(weight / self.total)).sum();
        if ranks <= SUMMED {
            return sum;
        }
        let [from, to] = [SUMMED, ranks].map(|rank| (rank as f64 + 0.5).ln());
        let tail = integrate(from, to, |ln_rank| f(self.chance(ln_rank.exp())) * ln_rank.exp());
        // Euler and Maclaurin's correction, for a sum that is taken as an integral.
        let slope = |rank: u64| f(self.chance(rank as f64 + 1.0)) - f(self.chance(rank as f64));
        sum + tail + (slope(SUMMED) - slope(ranks)) / 24.0
    }

    /// The expected number of distinct keys among `draws`, where that is a Poisson count's mean.
    pub fn seen(&self, draws: f64) -> f64 {
        self.sum(self.distinct, |p| -(-p * draws).exp_m1())
    }

    /// The expected number of keys that come more than `count` times among `draws`.
    pub fn seen_more_than(&self, count: u64, draws: f64) -> f64 {
        self.sum(self.distinct, |p| super::gamma_below(count as f64 + 1.0, p * draws))
    }

    /// The least, the expected and the most distinct keys among `draws`.
    pub fn seen_between(&self, draws: u64) -> [u64; 3] {
        let seen = |p: f64| super::hit(p.min(1.0), draws as f64);
        let mean = self.sum(self.distinct, seen);
        // Keys compete for draws, so the variance of independent ones is an upper bound.
        let variance = self.sum(self.distinct, |p| seen(p) * (1.0 - seen(p)));
        super::count_between(mean, variance, draws.min(self.distinct))
    }
}
