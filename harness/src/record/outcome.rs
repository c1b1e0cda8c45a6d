//! The record of one cell: raw counts, and what the model expected.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::program::{ProgramRun, StopReason};
use super::{Growth, Metric, Model, Reading, Series};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TopKey {
    pub key: String,
    pub count: u64,
}

/// What a workload found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// By metric name.
    pub readings: BTreeMap<String, Reading>,
    /// How the bytes came about.
    pub series: Vec<Series>,
    /// What a reader must know about these figures, such as how they were taken.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The most frequent keys that it found in a real file, with their counts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub top_keys: Vec<TopKey>,
    /// The details of one run of a whole program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program_run: Option<ProgramRun>,
    /// For a whole program: what prevented a larger run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<StopReason>,
    /// Why the cell did not end well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Whether that was the machine's doing, as with a full disk, and not the subject's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_interrupted: bool,
}

impl Outcome {
    /// Stores a reading.
    pub fn set(&mut self, metric: &Metric, reading: Reading) {
        self.readings.insert(metric.name.to_string(), reading);
    }

    /// The reading of `metric`.
    pub fn get(&self, metric: &Metric) -> Option<Reading> {
        self.readings.get(&*metric.name).copied()
    }

    /// How the bytes of its first build came about.
    pub fn growth(&self) -> Growth {
        Growth::of(&self.series, 0)
    }

    /// How many builds have series. There are several only where they grew differently.
    pub fn builds(&self) -> u32 {
        self.series
            .iter()
            .map(|series| series.build.saturating_add(1))
            .max()
            .unwrap_or(1)
            .min(self.series.len().max(1) as u32)
    }

    /// Whether builds from the same seed differed.
    pub fn varies(&self) -> bool {
        self.builds() > 1
            || self.readings.values().any(|reading| matches!(reading, Reading::Varying(_)))
    }

    /// An outcome with no readings.
    pub fn failed(reason: impl Into<String>) -> Self {
        Self { failure: Some(reason.into()), ..Self::default() }
    }
}

/// How a cell ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It was measured.
    Ok,
    /// It crashed, returned an error or gave a wrong answer.
    Failed,
    /// It ran past the time limit.
    Timeout,
    /// It ran past the memory limit.
    OutOfMemory,
    /// It was not started, because its model says that it cannot fit.
    Skipped,
}

impl Status {
    /// The word in CSV files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed => "failed",
            Self::Timeout => "timeout",
            Self::OutOfMemory => "out-of-memory",
            Self::Skipped => "skipped",
        }
    }
}

/// One ended cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The variant's label.
    pub variant: String,
    /// The size.
    pub n: u64,
    /// The cell's own seed.
    pub seed: u64,
    /// How it ended.
    pub status: Status,
    /// Whether other cells may have run beside it, which spoils its timings.
    pub contended: bool,
    /// What was expected.
    pub model: Model,
    /// What was found.
    pub outcome: Outcome,
    /// The builds that were made for its projections, in the order in which they were made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further: Vec<Build>,
}

/// A build of some size that heapfit chose, with the target's settings. It has only bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub n: u64,
    pub outcome: Outcome,
}

impl Record {
    /// Whether each column of each series has a figure for each n.
    pub fn is_even(&self) -> bool {
        let outcomes = self.further.iter().map(|build| &build.outcome).chain([&self.outcome]);
        outcomes.flat_map(|outcome| &outcome.series).all(Series::is_even)
    }
}
