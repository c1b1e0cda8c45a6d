//! What crosses from measuring to reporting, and the files that hold it.

pub mod baseline;
mod format_1;
pub mod goal;
mod header;
pub mod heap;
pub mod metric;
mod outcome;
pub mod program;
mod reading;
pub mod runs;
mod series;
pub mod site;

pub mod store;

pub use goal::Goal;
pub use header::{
    Budget, Candidate, Cell, Header, MAX_PLOTTED, ModelCurves, Plan, Run, Shard, Target,
};
pub use metric::Metric;
pub use outcome::{Build, Outcome, Record, Status, TopKey};
pub use reading::{Expect, FEWEST_BUILDS, Model, Reading, Spread};
pub use series::{Creep, Growth, Sample, Series, Step};

/// The version of the record files that this build writes.
pub const FORMAT: u32 = 2;

/// One stored experiment.
#[derive(Clone, Debug)]
pub struct Experiment {
    /// What was planned, where and by which run.
    pub header: Header,
    /// The cells that ended, in the order of the plan.
    pub records: Vec<Record>,
}

impl Experiment {
    /// The spec's file name, without `.toml`.
    pub fn name(&self) -> &str {
        &self.header.plan.name
    }
    /// Puts the records in the order of the plan, whatever order they ended in.
    pub fn sort(&mut self) {
        let labels = self.header.plan.variants.iter().map(|variant| variant.label.as_str());
        let places: std::collections::HashMap<&str, usize> = labels.zip(0..).collect();
        self.records.sort_by_cached_key(|record| (places.get(&*record.variant).copied(), record.n));
    }
}
