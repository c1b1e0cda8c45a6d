//! A figure, and how far it can be trusted.

use crate::models::interval::{self, ALPHA};
use crate::record::{Expect, Reading};

/// A value, with the range that the truth lies in where there is one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The best figure.
    pub value: f64,
    /// A confidence interval, a tolerance or a band, by where the value comes from.
    pub range: Option<(f64, f64)>,
}

impl Estimate {
    /// What a reading shows.
    pub fn of(reading: Reading) -> Self {
        let around = |value: f64, reach: f64| ((value - reach).max(0.0), value + reach);
        let range = match reading {
            Reading::Exact(_) | Reading::Timing(_) => None,
            Reading::Time { low, high, .. } => Some((low, high)),
            Reading::Approximate { value, tolerance } => Some(around(value, tolerance)),
            Reading::Varying(spread) => {
                Some(((spread.least - spread.tolerance).max(0.0), spread.most + spread.tolerance))
            }
            Reading::Rate { events, trials, dispersion } => {
                // Counts that vary more than a binomial's say as much as fewer trials would.
                let effective = |count: u64| (count as f64 / dispersion.max(1.0)).round() as u64;
                let (events, trials) = (effective(events.min(trials)), effective(trials));
                let (low, high) = interval::clopper_pearson(events, trials, ALPHA);
                Some((low.min(reading.value()), high.max(reading.value())))
            }
            Reading::Mean { count, mean, variance } => interval::t(count, ALPHA)
                .map(|t| around(mean, t * (variance / count as f64).sqrt())),
            Reading::Count { events, exposure, dispersion } => {
                let dispersion = dispersion.max(1.0);
                let (low, high) = interval::poisson(events as f64 / dispersion, ALPHA);
                Some((low * dispersion / exposure, high * dispersion / exposure))
            }
            Reading::Rms { mean_square, shape } => {
                let (low, high) = interval::gamma_mean(mean_square, shape, ALPHA);
                Some((low.sqrt(), high.sqrt())).filter(|_| high.is_finite())
            }
        };
        Self { value: reading.value(), range }
    }

    /// Whether its range is too wide for a projection to be called narrow.
    pub(crate) fn is_wide(self) -> bool {
        let (low, high) = self.ends();
        // The ends are whole numbers, which a figure of a few bytes or blocks must not suffer for.
        (self.value - low).max(high - self.value) > crate::fit::ROUGH * self.value + 1.0
    }

    /// The ends of its range, which are its value where it has none.
    pub fn ends(self) -> (f64, f64) {
        self.range.unwrap_or((self.value, self.value))
    }
}

impl From<Expect> for Estimate {
    fn from(expect: Expect) -> Self {
        let range = match expect {
            Expect::Band { low, high, .. } => Some((low, high)),
            _ => None,
        };
        Self { value: expect.value(), range }
    }
}
