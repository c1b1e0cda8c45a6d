//! Decides whether a figure has really moved. The gate and the history share this rule.

use super::Estimate;
use crate::models::interval::{self, ALPHA};
use crate::record::metric::Role;
use crate::record::{Candidate, FEWEST_BUILDS, Metric, Reading, Spread};

/// The share by which a figure may get worse, where the spec sets no limit.
pub const DEFAULT_LIMIT: f64 = 0.005;

/// A figure, and how it could differ in another run of the same code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observed {
    /// Its range is a tolerance, a confidence interval or a band.
    estimate: Estimate,
    spread: Option<Spread>,
    is_time: bool,
}

impl Observed {
    pub fn of(reading: Reading) -> Self {
        match reading {
            Reading::Varying(spread @ Spread { mean: value, tolerance, .. }) => {
                let estimate = Estimate::of(Reading::Approximate { value, tolerance });
                Self { spread: Some(spread), ..Self::within(estimate) }
            }
            Reading::Time { .. } => Self { is_time: true, ..Self::within(Estimate::of(reading)) },
            _ => Self::within(Estimate::of(reading)),
        }
    }

    /// A figure that may fall anywhere in its range.
    pub fn within(estimate: Estimate) -> Self {
        Self { estimate, spread: None, is_time: false }
    }

    /// A figure that the same code always gives.
    pub fn exact(value: f64) -> Self {
        Self::within(Estimate { value, range: None })
    }

    pub fn value(self) -> f64 {
        self.estimate.value
    }

    /// The gap to `other` that chance and tolerances could explain.
    pub fn uncertainty(self, other: Self) -> f64 {
        let (a, b) = (self.estimate, other.estimate);
        let (low, high) = if a.value < b.value { (a, b) } else { (b, a) };
        let (up, down) = (low.ends().1 - low.value, high.value - high.ends().0);
        // The facing halves of two ranges add like standard errors, but times must be wholly apart.
        let ranges = if self.is_time || other.is_time { up + down } else { up.hypot(down) };
        ranges.hypot(between_means([self.spread, other.spread]))
    }
}

/// Student's two-sample bound. Builds that were all alike may have been so by luck, so they are
/// taken to vary as the others do.
fn between_means(spreads: [Option<Spread>; 2]) -> f64 {
    let (mut squares, mut freedom, mut weight) = (0.0, 0u64, 0.0);
    for spread in spreads {
        let degrees = spread.map_or(0, |spread| spread.builds.saturating_sub(1));
        squares += spread.map_or(0.0, |spread| degrees as f64 * spread.deviation.powi(2));
        freedom = freedom.saturating_add(degrees);
        weight += 1.0 / spread.map_or(FEWEST_BUILDS, |spread| spread.builds) as f64;
    }
    let t = interval::t(freedom.saturating_add(1), ALPHA);
    t.map_or(0.0, |t| t * (squares / freedom as f64 * weight).sqrt())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shift {
    Worse,
    /// Worse by more than its limit, but by less than its uncertainty.
    Uncertain,
    Better,
}

/// How one metric of one variant is judged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule {
    pub limit: f64,
    higher_is_better: bool,
}

impl Rule {
    /// There is no rule for a mere fact or for time, unless the spec sets a limit on the time.
    pub fn new(variant: &Candidate, metric: &Metric) -> Option<Self> {
        let set = variant.limits.get(&*metric.name).copied();
        let limit = match metric.role {
            Role::Fact => return None,
            Role::Timing => set?,
            _ => set.unwrap_or(DEFAULT_LIMIT),
        };
        Some(Self { limit, higher_is_better: metric.role == Role::Quality })
    }

    /// A figure's allowance is its uncertainty or its limit, whichever is larger.
    pub fn shift(self, before: Observed, after: Observed) -> Option<Shift> {
        let rise = after.value() - before.value();
        if rise.abs() <= self.limit * before.value().abs() {
            return None;
        }
        match ((rise > 0.0) == self.higher_is_better, rise.abs() > before.uncertainty(after)) {
            (true, is_real) => is_real.then_some(Shift::Better),
            (false, true) => Some(Shift::Worse),
            (false, false) => Some(Shift::Uncertain),
        }
    }
}

/// The change from `before` to `after`, as a share. From zero it is infinite.
pub fn relative(before: f64, after: f64) -> f64 {
    if before == after { 0.0 } else { (after - before) / before.abs() }
}
