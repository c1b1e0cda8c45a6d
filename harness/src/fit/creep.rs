//! What numbered ids add as they get longer, and cross into larger size classes.

use crate::models::allocator::Allocator;
use crate::record::{Creep, Growth};

/// An item's number has at most this many digits.
const DIGITS: u32 = 16;

/// For each number of digits: the first such item, and its bytes over those of an item with one.
#[derive(Clone, Debug, Default)]
pub struct Added(Vec<(f64, f64)>);

impl Added {
    pub fn new(blocks: &[Creep], allocator: Allocator) -> Self {
        let bytes = |power: u32| {
            let size = |block: &Creep| {
                let longer = i64::from(power) - i64::from(block.n.max(1).ilog10());
                block
                    .size
                    .saturating_add_signed(longer.saturating_mul(block.step as i64))
                    .clamp(1, 1 << 20)
            };
            blocks.iter().map(|block| allocator.rounded(size(block))).sum::<u64>() as f64
        };
        let mut rates = Vec::from_iter(
            (0..DIGITS).map(|power| (10f64.powi(power as i32), bytes(power) - bytes(0))),
        );
        rates.dedup_by_key(|rate| rate.1);
        Self(rates)
    }

    /// What the first `n` items add.
    pub fn by(&self, n: f64) -> f64 {
        self.0.windows(2).map(|pair| (pair[1].1 - pair[0].1) * (n - pair[1].0).max(0.0)).sum()
    }

    /// The last n below `n` from which an item takes more, and how much more.
    pub fn last_rise(&self, n: f64) -> Option<(f64, f64)> {
        self.0.windows(2).rfind(|pair| pair[1].0 < n).map(|pair| (pair[1].0, pair[1].1 - pair[0].1))
    }

    /// How `growth` would have gone if ids never got longer.
    pub fn taken_from(&self, growth: &Growth) -> Growth {
        let mut growth = growth.clone();
        let take = |n: u64, figures: &mut [&mut u64]| {
            figures
                .iter_mut()
                .for_each(|bytes| **bytes = bytes.saturating_sub(self.by(n as f64) as u64));
        };
        growth.timeline.iter_mut().for_each(|s| take(s.n, &mut [&mut s.live, &mut s.peak]));
        growth.curve.iter_mut().for_each(|(n, [live, peak])| take(*n, &mut [live, peak]));
        for step in &mut growth.steps {
            take(step.since, &mut [&mut step.before]);
            take(step.n, &mut [&mut step.after, &mut step.peak]);
        }
        growth
    }
}
