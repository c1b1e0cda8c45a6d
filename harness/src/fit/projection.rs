//! Bytes at a size that was not measured, and the range that the truth is in.

use super::trend::Trend;

/// No range is narrower than this share to either side, since a back-test can be exact by luck.
pub const NARROWEST: f64 = 0.01;
/// A figure whose range goes further than this share to either side is rough.
pub const ROUGH: f64 = 0.03;

/// What a range is mostly owed to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    TooFewSizes,
    /// Only halvings of some other size were built, so steps could fall anywhere between them.
    InPhase,
    /// The cost of an item falls as n rises.
    Slowing,
    /// It rises.
    Quickening,
    /// One doubling of n is not like the next.
    Uneven,
    /// A step may fall on either side of the target.
    NearStep,
    /// The readings themselves have a tolerance.
    Noise,
    /// Its blocks were too small to show how an allocator treats large ones.
    SmallBlocks,
    /// Its builds differ among themselves.
    Varies,
    /// A key file's later keys are longer or shorter than the measured ones.
    OtherKeys,
    /// Keys repeat, so that new ones come ever more rarely.
    RepeatingKeys,
}

/// The law that a figure comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// Staircases and a cost for each item.
    Stairs,
    /// Each doubling of n repeats the last, about a trend.
    Similar(Trend),
    /// A line through totals.
    Line,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    pub value: f64,
    /// From back-tests and rival laws. It is not a confidence interval.
    pub low: f64,
    pub high: f64,
    pub doubt: Doubt,
    pub basis: Basis,
}

impl Projection {
    pub(super) fn new(value: f64, basis: Basis) -> Self {
        Self { value, low: value, high: value, doubt: Doubt::Uneven, basis }
    }

    /// The further end of its range, as a share of its value.
    pub fn width(self) -> f64 {
        (self.value - self.low).max(self.high - self.value) / self.value.max(1.0)
    }

    pub fn is_rough(self) -> bool {
        self.width() > ROUGH
    }

    /// With `bytes` in its range too.
    pub fn with(self, bytes: f64, doubt: Doubt) -> Self {
        let wider = Self { low: self.low.min(bytes.max(0.0)), high: self.high.max(bytes), ..self };
        Self { doubt: if wider.width() > self.width() { doubt } else { self.doubt }, ..wider }
    }

    /// With a range of at least this ratio, less 1, to either side.
    pub fn at_least(self, share: f64, doubt: Doubt) -> Self {
        self.with(self.value * (1.0 + share), doubt)
            .with(self.value * (1.0 - share).max(1.0 / (1.0 + 2.0 * share)), doubt)
    }

    /// With each of its three figures changed by a `change` that keeps their order.
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self { value: change(self.value), low: change(self.low), high: change(self.high), ..self }
    }

    /// The sum of two, whose errors may well go the same way.
    pub(super) fn plus(self, other: Self) -> Self {
        let doubt =
            if other.high - other.low > self.high - self.low { other.doubt } else { self.doubt };
        let (low, high) = (self.low + other.low, self.high + other.high);
        Self { value: self.value + other.value, low, high, doubt, ..self }
    }

    /// The ends of its range, in whole bytes.
    pub fn ends(self) -> (f64, f64) {
        (self.low.floor(), self.high.ceil())
    }
}

/// An earlier law gives way only to one whose range is this many times narrower.
const NARROWER: f64 = 2.0;

/// The best of several laws' figures, given in order of preference.
pub fn best(figures: impl IntoIterator<Item = Projection>) -> Option<Projection> {
    let usable = figures.into_iter().filter(|figure| figure.high.is_finite());
    usable.reduce(|first, next| {
        let is_better = first.width() > NARROWEST && NARROWER * next.width() < first.width();
        let (best, other) = if is_better { (next, first) } else { (first, next) };
        // Two laws that each passed their test, and disagree, cannot both be trusted.
        let is_rival = other.width() < NARROWER * best.width().max(NARROWEST);
        if is_rival { best.with(other.value, Doubt::Uneven) } else { best }
    })
}

/// A back-test's error over a ratio `span` of n, for a projection over a ratio `reach`. Errors are
/// taken to add up with each doubling beyond the span that was tested.
pub fn stretched(error: f64, span: f64, reach: f64) -> f64 {
    error * (reach.ln() / span.ln()).max(1.0)
}

/// A law whose back-test gives a wider range than this share is the wrong one, and says nothing.
pub const WRONG: f64 = 0.1;
