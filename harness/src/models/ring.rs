//! How evenly a hash ring shares keys. Nodes with V random points each own Dirichlet(V, ..., V) shares.

use super::{gamma_below, integrate};

/// The law of a ring's shares. Either count may be infinite: endless points give fair shares, and
/// endless keys give the shares themselves.
#[derive(Clone, Copy, Debug)]
pub struct Shares {
    /// The nodes.
    pub nodes: f64,
    /// The points of each.
    pub points: f64,
    /// The keys that are placed.
    pub keys: f64,
}

impl Shares {
    /// The mean of cv², where cv is the population deviation of the loads over their mean.
    pub fn mean_square_cv(&self) -> f64 {
        let ring = (self.nodes - 1.0) / (self.nodes * self.points + 1.0);
        ring + (self.nodes - 1.0 - ring) / self.keys
    }

    /// That mean squared, over the variance of cv². It leaves out the keys' part.
    pub fn shape(&self) -> f64 {
        let more = |count: f64| 1.0 + count / (self.nodes * self.points);
        (self.nodes - 1.0) / 2.0 * more(2.0) * more(3.0) / more(self.nodes)
    }

    /// The mean and the standard deviation of the share that a joining node takes.
    pub fn moved(&self) -> (f64, f64) {
        let mean = 1.0 / (self.nodes + 1.0);
        let ring = mean * (1.0 - mean) / ((self.nodes + 1.0) * self.points + 1.0);
        (mean, (ring + (mean * (1.0 - mean) - ring) / self.keys).sqrt())
    }

    /// The mean of the busiest node's load over a fair one. It is exact for endless keys, and
    /// close where each node has a thousand or more.
    pub fn imbalance(&self) -> f64 {
        // Shares are gamma draws over their sum, and independent of that sum.
        let shape = 1.0 / (1.0 / self.points + self.nodes / self.keys);
        let reach = 10.0 * shape.sqrt();
        let (from, to) = ((shape - reach).max(0.0), shape + reach + 50.0);
        (from + integrate(from, to, |x| 1.0 - gamma_below(shape, x).powf(self.nodes))) / shape
    }
}
