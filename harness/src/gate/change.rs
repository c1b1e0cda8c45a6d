//! One line of the gate's comparison.

use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

use crate::analysis::{Row, Source, Verdict, relative};
use crate::base::number;
use crate::base::units::Unit;

/// What happened to a figure or a cell. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    /// The cell did not end well.
    Failed,
    /// The baseline has it and the run does not.
    Missing,
    /// It breaks a budget.
    OverBudget,
    /// It got worse by more than its allowance.
    Worse,
    /// Its verdict turned to `disagree` or `missed`.
    Disagrees,
    /// The baseline has a projection, and the run is past a ceiling.
    Withheld,
    /// It passes, and would have failed under the baseline's limit or budget.
    LetThrough,
    /// It passed its limit by less than its uncertainty.
    Uncertain,
    /// It got better by more than its allowance.
    Better,
    /// A whole program changed by no more than its limit or its noise.
    WithinAllowance,
    /// The baseline does not have it.
    New,
    /// A time with no limit.
    Timing,
}

impl ChangeKind {
    /// Whether it fails the gate.
    pub fn fails(self) -> bool {
        self <= Self::Withheld
    }
}

/// Why a change is of its kind. Limits and uncertainties are shares of the baseline's figure.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    None,
    Limit(f64),
    /// Its uncertainty, which is larger than its limit.
    Uncertainty {
        share: f64,
        limit: f64,
    },
    /// The limit that the baseline had.
    FormerLimit(f64),
    OverBudget,
    UnderBudget,
    /// The unfavourable end of a projection is past its budget.
    RangePastBudget,
    /// Neither a count nor a model can show that a budget is met.
    TooFewEvents,
    Verdict(Verdict),
    Other(String),
}

impl Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let percent = |share: f64| (100.0 * share) as f32;
        match *self {
            Self::None => Ok(()),
            Self::Limit(limit) => write!(f, "limit {}%", percent(limit)),
            Self::Uncertainty { share: f64::INFINITY, .. } => {
                f.write_str("judged by its uncertainty")
            }
            Self::Uncertainty { share, limit } => write!(
                f,
                "uncertainty {}%, wider than its limit of {}%",
                number::significant(100.0 * share, 2),
                percent(limit)
            ),
            Self::FormerLimit(limit) => write!(f, "its limit was {}%", percent(limit)),
            Self::OverBudget => f.write_str("over its budget"),
            Self::UnderBudget => f.write_str("under its budget"),
            Self::RangePastBudget => f.write_str("this end of its range is past its budget"),
            Self::TooFewEvents => f.write_str(
                "too few events to show that its budget is met: count more, or give it a model",
            ),
            Self::Verdict(verdict) => write!(f, "its verdict turned to {}", verdict.name()),
            Self::Other(ref text) => f.write_str(text),
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A cell or a figure that the comparison lists.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub experiment: String,
    /// The variant's label.
    pub variant: String,
    pub n: u64,
    /// The figure, unless it is about a whole cell.
    #[serde(flatten)]
    pub figure: Option<Figure>,
    pub reason: Reason,
}

/// A figure, before and after.
#[derive(Clone, Debug, Serialize)]
pub struct Figure {
    pub metric: String,
    pub unit: Unit,
    pub source: Source,
    /// The baseline's value.
    pub before: Option<f64>,
    /// The bound that it breaks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<f64>,
    /// Whether reports lead with its metric.
    #[serde(skip)]
    pub is_headline: bool,
    pub after: Option<f64>,
}

impl Change {
    /// A change to a whole cell of the variant that `place` names, after its experiment.
    pub fn of_cell(kind: ChangeKind, place: (&str, &str), n: u64, reason: Reason) -> Self {
        Self { kind, experiment: place.0.into(), variant: place.1.into(), n, figure: None, reason }
    }

    /// A change from `before` to the figure of `row`.
    pub fn of_figure(
        kind: ChangeKind,
        place: (&str, &str),
        row: &Row,
        before: Option<f64>,
        reason: Reason,
    ) -> Self {
        let (metric, unit) = (row.metric.name.to_string(), row.metric.unit.clone());
        let figure = Figure {
            metric,
            unit,
            source: row.source,
            before,
            after: row.value(),
            budget: None,
            is_headline: row.metric.headline,
        };
        Self { figure: Some(figure), ..Self::of_cell(kind, place, row.n, reason) }
    }

    /// Its change, as a share.
    pub fn share(&self) -> Option<f64> {
        self.figure.as_ref().and_then(|figure| Some(relative(figure.before?, figure.after?)))
    }
}
