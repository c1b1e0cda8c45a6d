//! The question that a spec asks.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    /// Which variant is best?
    Choose(Choice),
    /// Does this metric come out as its models say, and as it was asked for?
    ModelsHold(String),
    /// Do the projections come true where the target was really run?
    ProjectionsHold,
    /// Is the first of each pair as good as the second?
    Compare(Comparison),
}

impl Goal {
    /// The names of the metrics that it rests on.
    pub fn metrics(&self) -> Vec<&String> {
        match self {
            Self::Choose(Choice { objective, require, .. }) => {
                objective.iter().chain(require.iter().map(|required| &required.metric)).collect()
            }
            Self::ModelsHold(metric) | Self::Compare(Comparison { metric, .. }) => vec![metric],
            Self::ProjectionsHold => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// A metric's name, or `None` for the size itself.
    pub objective: Option<String>,
    pub maximize: bool,
    pub require: Vec<Requirement>,
    /// A swept parameter, for each value of which there is an answer.
    pub for_each: Option<String>,
    /// The size to decide at, if it is not the target or else the largest.
    pub n: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub metric: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Requirement {
    /// Whether all of `low..=high` meets it.
    pub fn is_met(&self, (low, high): (f64, f64)) -> bool {
        self.min.is_none_or(|min| low >= min) && self.max.is_none_or(|max| high <= max)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub metric: String,
    /// Labels.
    pub pairs: Vec<[String; 2]>,
    /// The share by which the first may be worse.
    pub within: Option<f64>,
}

/// The sizes at which a requirement is met.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sizes {
    pub from: u64,
    pub to: u64,
}
