//! The shape of a curve: a constant, a cost for each item, and any number of geometric staircases.

use super::curve::{Curve, Point, Size};
use super::stairs::{self, Stair};

/// The line is fitted from this fraction of the largest n, so that it follows the last regime.
const WINDOW: f64 = 0.25;
/// A staircase is still in use if its next step is overdue by less than this ratio.
const OVERDUE: f64 = 1.2;
/// Puts an n just past a step, whatever rounding does.
const JUST_PAST: f64 = 1.0 + 1e-9;

#[derive(Clone, Debug)]
pub struct Shape {
    pub constant: f64,
    pub each: f64,
    pub stairs: Vec<Stair>,
    /// A peak that no step explains.
    transient: f64,
}

/// The intercept and slope of the least-squares line, which is level through a single point.
pub fn line(points: &[(f64, f64)]) -> (f64, f64) {
    let count = points.len().max(1) as f64;
    let (x, y) = points.iter().fold((0.0, 0.0), |sum, p| (sum.0 + p.0, sum.1 + p.1));
    let (x, y) = (x / count, y / count);
    let spread: f64 = points.iter().map(|p| (p.0 - x).powi(2)).sum();
    let together: f64 = points.iter().map(|p| (p.0 - x) * (p.1 - y)).sum();
    let slope = if spread > 0.0 { together / spread } else { 0.0 };
    (y - slope * x, slope)
}

impl Shape {
    pub fn straight(constant: f64, each: f64) -> Self {
        Self { constant, each, stairs: Vec::new(), transient: 0.0 }
    }

    pub fn learn(curve: &Curve) -> Self {
        let end = curve.end();
        let mut stairs = stairs::find(&curve.jumps);
        // One shard's few steps may look steady by luck, so all share the worst scatter.
        let current = stairs.iter().filter(|stair| stair.at * stair.ratio * OVERDUE > end);
        let scatter = current.map(|stair| stair.scatter).fold(0.0, f64::max);
        stairs.iter_mut().for_each(|stair| stair.scatter = scatter);
        // A staircase whose next step never came belongs to an earlier regime.
        stairs.retain(|stair| stair.at * stair.ratio * (1.0 + stair.doubt(end)) > end);

        let without_stairs = |point: &Point| {
            let held = |stair: &Stair| {
                let later = stair.steps.iter().filter(|step| step.until > point.n);
                stair.bytes - later.map(|step| step.rise).sum::<f64>()
            };
            (point.n, point.live - stairs.iter().map(held).sum::<f64>())
        };
        let recent = curve.points.iter().filter(|point| point.n >= WINDOW * end);
        let (constant, each) = line(&recent.map(without_stairs).collect::<Vec<_>>());
        let mut law = Self { stairs, ..Self::straight(constant, each) };
        if let Some(last) = curve.points.last() {
            let explained = law.at(Size::Peak, end) - law.at(Size::Live, end);
            law.transient = (last.peak - last.live - explained).max(0.0);
        }
        law
    }

    pub fn at(&self, size: Size, n: f64) -> f64 {
        let scale = |stair: &Stair| stair.ratio.powf(stair.steps_to(n));
        let tables: f64 = self.stairs.iter().map(|stair| stair.bytes * scale(stair)).sum();
        let live = self.constant + self.each * n + tables;
        if size == Size::Live {
            return live;
        }
        let at_last_step = |stair: &Stair| {
            self.at(Size::Live, stair.at * scale(stair) * JUST_PAST) + stair.spike * scale(stair)
        };
        self.stairs.iter().map(at_last_step).fold(live, f64::max) + self.transient
    }

    /// The bytes that could go either way at `n`, because a step may fall on either side of it.
    pub fn undecided(&self, n: f64) -> f64 {
        let either_way = |stair: &Stair| {
            let level = |n: f64| stair.bytes * stair.ratio.powf(stair.steps_to(n));
            level(n * (1.0 + stair.doubt(n))) - level(n / (1.0 + stair.doubt(n)))
        };
        self.stairs.iter().map(either_way).sum()
    }

    /// The bytes by which errors in the ratios could move the prediction at `n`.
    pub fn ratio_doubt(&self, n: f64) -> f64 {
        let doubt = |stair: &Stair| {
            stair.bytes
                * stair.ratio.powf(stair.steps_to(n))
                * stair.ratio_error
                * stair.steps_to(n).max(0.0)
        };
        self.stairs.iter().map(doubt).sum()
    }

    /// The bytes that `n` would have if each step near it came early, or else late.
    pub fn with_steps_moved(&self, size: Size, n: f64, is_early: bool) -> f64 {
        let mut moved = self.clone();
        for stair in &mut moved.stairs {
            stair.at *= (1.0 + stair.doubt(n)).powi(if is_early { -1 } else { 1 });
        }
        moved.at(size, n)
    }

    /// The last n up to `n` at which the largest block grew.
    pub fn last_step(&self, n: f64) -> Option<f64> {
        let largest = self.stairs.iter().max_by(|a, b| a.spike.total_cmp(&b.spike))?;
        Some(largest.at * largest.ratio.powf(largest.steps_to(n)))
    }

    /// The first n above `n` at which something grows by a step.
    pub fn next_step(&self, n: f64) -> Option<f64> {
        let next = |stair: &Stair| stair.at * stair.ratio.powf(stair.steps_to(n) + 1.0);
        self.stairs.iter().map(next).min_by(f64::total_cmp).map(|full| full.round() + 1.0)
    }
}
