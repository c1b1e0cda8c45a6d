//! What specs need to know of a family, which its variants share.

use super::{Field, Invalid, Setup};
use crate::record::{Metric, Model, metric};

/// What specs need to know of a family.
#[derive(Clone)]
#[non_exhaustive]
pub struct Family {
    /// What a spec's `family` calls it.
    pub name: &'static str,
    /// What `sizes` counts, in words.
    pub sizes: &'static str,
    /// One unit of size, as in "bytes a key".
    pub item: &'static str,
    /// The key sources that it takes. The first is the default.
    pub sources: &'static [&'static str],
    /// What `sizes` has to do with a key file.
    pub file_use: FileUse,
    /// What `[workload]` may hold.
    pub workload: &'static [Field],
    /// Its metrics, besides those that [every family has](crate::record::metric::COMMON).
    pub metrics: &'static [Metric],
    /// The parameters that advice may solve, where a variant has them.
    pub knobs: &'static [(&'static str, Knob)],
    /// Refuses a setup that no variant could run.
    pub check: fn(&Setup) -> Result<(), Invalid>,
    /// Adds to a variant's model what holds for the whole family.
    pub derive: fn(&Setup, Model) -> Model,
    /// The fewest bits an item that can keep the first error metric at a given value, if known.
    pub bound: Option<fn(&Setup, f64) -> f64>,
    /// Roughly how many operations a cell takes, for sharing cells among shards.
    pub work: fn(&Setup, &Model) -> u64,
}

/// How advice sets a parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Knob {
    /// A switch that is turned on.
    On,
    /// A whole number that is raised until the rate is met.
    Raise,
    /// The rate to size for, which is lowered until the real one is met.
    Rate,
}

impl Family {
    /// The name of the family of whole programs, of which only a footprint can be seen.
    pub(crate) const PROGRAM: &str = "program";

    pub(crate) fn is_program(&self) -> bool {
        self.name == Self::PROGRAM
    }
    /// The metrics that every family has, and then its own.
    pub fn all_metrics(&self) -> Vec<Metric> {
        let common = metric::COMMON.into_iter().filter(|_| !self.is_program());
        common.chain(self.metrics.iter().cloned()).collect()
    }
}

/// What a size means for a key file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileUse {
    /// It takes that many distinct keys.
    DistinctKeys,
    /// It takes that many keys, repeats included.
    Items,
    /// Nothing: the whole file is used at each size.
    Whole,
}
