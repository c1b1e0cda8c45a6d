//! A measurement, and what a model expects of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Metric, metric};
use crate::base::units::Bytes;

/// A subject that is not known to repeat is built at least this often.
pub const FEWEST_BUILDS: u64 = 3;

/// A figure that differed among builds of the same subject from the same seed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// How many builds there were.
    pub builds: u64,
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation.
    pub deviation: f64,
    /// The lowest of them.
    pub least: f64,
    /// The highest.
    pub most: f64,
    /// How far off each may be, either way.
    pub tolerance: f64,
}

/// A measurement, as raw as its kind allows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reading {
    /// A value with no error.
    Exact(f64),
    /// Bytes measured outside heapfit's allocator.
    Approximate {
        /// The best figure.
        value: f64,
        /// How far off it may be, either way.
        tolerance: f64,
    },
    /// A value that the subject's own dice or threads decide.
    Varying(Spread),
    /// Events among trials.
    Rate {
        /// How many trials gave the event.
        events: u64,
        /// How many were made.
        trials: u64,
        /// The count's variance over a binomial's, which is above 1 where instances differ.
        dispersion: f64,
    },
    /// The mean of independent samples.
    Mean {
        /// How many samples there were.
        count: u64,
        /// Their mean.
        mean: f64,
        /// Their variance, or zero for a single one.
        variance: f64,
    },
    /// Events for each unit of something, which may be many to one.
    Count {
        /// How many were seen.
        events: u64,
        /// The units that they were seen over.
        exposure: f64,
        /// The count's variance over a Poisson count's.
        dispersion: f64,
    },
    /// The root of the mean of independent squares, which are too skewed for a t interval.
    Rms {
        /// The mean of the squares.
        mean_square: f64,
        /// The shape of the gamma law of that mean: its expectation squared, over its variance.
        shape: f64,
    },
    /// Nanoseconds, from repeated samples.
    Time {
        /// How many there were, after the warm-up.
        samples: u64,
        /// Their median, or zero for a time that is too short to see.
        median: f64,
        /// The lower end of its interval.
        low: f64,
        /// The upper end.
        high: f64,
    },
    /// A value that differs from run to run.
    Timing(f64),
}

impl Reading {
    /// The best single figure.
    pub fn value(self) -> f64 {
        match self {
            Self::Exact(value) | Self::Timing(value) | Self::Approximate { value, .. } => value,
            Self::Rate { events, trials, .. } => events as f64 / trials.max(1) as f64,
            Self::Mean { mean, .. } | Self::Varying(Spread { mean, .. }) => mean,
            Self::Count { events, exposure, .. } => events as f64 / exposure,
            Self::Rms { mean_square, .. } => mean_square.sqrt(),
            Self::Time { median, .. } => median,
        }
    }

    /// Whether it estimates something from samples, so that its range is a confidence interval.
    pub fn is_sampled(self) -> bool {
        matches!(
            self,
            Self::Rate { .. } | Self::Mean { .. } | Self::Count { .. } | Self::Rms { .. }
        )
    }
}

/// What a model says of one metric.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Expect {
    /// Just this value.
    Exact(f64),
    /// A value that depends on the data.
    Band {
        /// The likeliest value.
        value: f64,
        /// The least that agrees.
        low: f64,
        /// The most that agrees.
        high: f64,
    },
    /// The chance of an event.
    Rate {
        /// The chance, averaged over instances.
        p: f64,
        /// Its relative spread from one instance to the next.
        cv: f64,
    },
    /// The root mean square of a quantity that differs from one instance to the next.
    Rms {
        /// That root.
        value: f64,
        /// The square's expectation squared, over its variance, for one instance.
        shape: f64,
    },
    /// A guarantee: no more than this.
    AtMost(f64),
    /// A guarantee: no less than this.
    AtLeast(f64),
}

impl Expect {
    /// `value`, give or take the share `tolerance` of it.
    pub fn within(value: f64, tolerance: f64) -> Self {
        Self::Band { value, low: value * (1.0 - tolerance), high: value * (1.0 + tolerance) }
    }

    /// A band, or an exact value where its ends meet.
    pub fn between(low: f64, value: f64, high: f64) -> Self {
        if low == high { Self::Exact(value) } else { Self::Band { value, low, high } }
    }

    /// The least and the most that it allows.
    pub(crate) fn ends(self) -> (f64, f64) {
        match self {
            Self::Band { low, high, .. } => (low, high),
            Self::AtMost(bound) => (0.0, bound),
            Self::AtLeast(bound) => (bound, f64::INFINITY),
            _ => (self.value(), self.value()),
        }
    }

    /// The expected value, or the bound.
    pub fn value(self) -> f64 {
        match self {
            Self::Exact(value) | Self::AtMost(value) | Self::AtLeast(value) => value,
            Self::Band { value, .. } | Self::Rms { value, .. } => value,
            Self::Rate { p, .. } => p,
        }
    }
}

/// What theory expects of one variant at one size.
///
/// ```
/// use heapfit::{Model, meter::rounded};
/// let n = 1000;
/// let array = Model::default().live(rounded(8 * n, 8)).fp_rate(0.0, 0.0);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Model {
    /// By metric name.
    pub expects: BTreeMap<String, Expect>,
    /// What a reader must know about these figures, such as a ceiling that was passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Where its layout changes, so that no fit is carried past there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<Ceiling>,
    /// The metrics that have no end, such as the runs before an exact set errs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endless: Vec<String>,
    /// The most that the variant was asked to give, such as a filter's `fp`, by metric name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub asked: BTreeMap<String, f64>,
}

/// The live bytes at which a structure's layout changes, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ceiling {
    /// Those bytes.
    pub bytes: Bytes,
    /// What happens there, as a sentence.
    pub why: String,
}

impl Model {
    /// Says that its layout changes at these live bytes, and why.
    pub fn ceiling(mut self, bytes: u64, why: impl Into<String>) -> Self {
        self.ceiling = Some(Ceiling { bytes: Bytes(bytes), why: why.into() });
        self
    }
    /// Adds what is expected of `metric`.
    pub fn with(mut self, metric: &Metric, expect: Expect) -> Self {
        self.expects.insert(metric.name.to_string(), expect);
        self
    }

    /// Expects exactly these live bytes.
    pub fn live(self, bytes: u64) -> Self {
        self.with(&metric::LIVE_BYTES, Expect::Exact(bytes as f64))
    }

    /// Expects exactly these peak bytes.
    pub fn peak(self, bytes: u64) -> Self {
        self.with(&metric::PEAK_BYTES, Expect::Exact(bytes as f64))
    }

    /// Expects exactly these requested bytes.
    pub fn requested(self, bytes: u64) -> Self {
        self.with(&metric::REQUESTED_BYTES, Expect::Exact(bytes as f64))
    }

    /// Adds a note for the report.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// The same by its name, with no end where it has none.
    pub(crate) fn named(&self, metric: &str) -> Option<Expect> {
        let endless = || {
            self.endless.iter().any(|name| name == metric).then_some(Expect::Exact(f64::INFINITY))
        };
        self.expects.get(metric).copied().or_else(endless)
    }

    /// What is expected of `metric`.
    pub fn get(&self, metric: &Metric) -> Option<Expect> {
        self.expects.get(&*metric.name).copied()
    }
}
