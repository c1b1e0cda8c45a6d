//! Says whether a measurement agrees with its model.

use super::Estimate;
use crate::record::{Expect, Reading};

/// A model of a rate is allowed to be this far off, since it is itself an approximation.
const ALLOWANCE: f64 = 0.01;
/// A rate agrees only once it is known to be within this factor of its model.
pub const AGREEMENT: f64 = 1.1;

/// Whether a measurement agrees with its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It does.
    Agree,
    /// It does not.
    Disagree,
    /// Its interval or its tolerance is too wide to say.
    TooFewEvents,
    /// Whatever its model says, it is worse than the variant was asked for.
    Missed,
    /// It meets a rule of its family, which tests no model.
    Holds,
}

impl Verdict {
    /// The word in CSV files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agree => "agree",
            Self::Disagree => "disagree",
            Self::TooFewEvents => "too-few-events",
            Self::Missed => "missed",
            Self::Holds => "holds",
        }
    }
}

/// Whether a figure is worse than was `asked` for. Where its range leaves that open, a model that
/// it does not refute decides, with room for a whole number of hashes.
pub fn misses(asked: f64, estimate: Estimate, model: Option<f64>) -> bool {
    let modelled = model.is_some_and(|model| model > asked * AGREEMENT.midpoint(1.0));
    let (low, high) = estimate.ends();
    low > asked * (1.0 + ALLOWANCE) || modelled && high > asked
}

/// Judges `reading`, whose [`Estimate`] is given, against `expect`.
pub fn judge(reading: Reading, estimate: Estimate, expect: Expect) -> Verdict {
    let (low, high) = estimate.ends();
    let (least, most) = expect.ends();
    let allowance = if reading.is_sampled() { ALLOWANCE } else { 0.0 };
    let is_outside = high < least * (1.0 - allowance) || low > most * (1.0 + allowance);
    if reading.is_sampled() && most == 0.0 {
        // An exact structure is refuted by one event.
        if estimate.value == 0.0 { Verdict::Agree } else { Verdict::Disagree }
    } else if reading.is_sampled() && estimate.range.is_none() {
        Verdict::TooFewEvents
    } else if is_outside {
        Verdict::Disagree
    } else if low >= least / AGREEMENT && high <= most * AGREEMENT {
        Verdict::Agree
    } else {
        Verdict::TooFewEvents
    }
}
