//! What is stored of a whole program's runs, and their summary by size.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::metric::FOOTPRINT_BYTES;
use super::{Record, Status};
use crate::models::program_growth::SizeSummary;
use crate::models::{median, steps};

/// The least noise that is assumed of a peak: a fraction of it, plus a number of bytes. Page
/// alignment and the kernel's per-core counters cause the first pair, and the timing of garbage
/// collection the second.
const NATIVE_NOISE: (f64, f64) = (0.003, 200e3);
const COLLECTOR_NOISE: (f64, f64) = (0.05, 4e6);

/// The details of one run. Its peak is the outcome's `footprint_bytes`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProgramRun {
    /// The part of the peak that is resident code.
    pub code_bytes: u64,
    /// The peak of the last quarter of the run, without code.
    pub late_bytes: u64,
    pub input_bytes: u64,
    /// The garbage-collected runtime that it ran on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<String>,
    /// A socket address of another program that it tried to reach, in vain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_address: Option<String>,
    /// One that it was allowed to reach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_address: Option<String>,
}

/// What prevented a larger run, where the runs so far were not sufficient.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StopReason {
    /// The time budget ended. `sufficient_seconds` would cover every run up to the target.
    TimeBudget {
        sufficient_seconds: u64,
    },
    /// `--max-n`, `effort` or `sizes`.
    MaxSize,
    InputSize,
    MemoryLimit,
}

/// The peak of each run and its details, by size.
pub struct ProgramRuns<'a>(pub BTreeMap<u64, Vec<(f64, Option<&'a ProgramRun>)>>);

impl<'a> ProgramRuns<'a> {
    pub fn collect(records: &[&'a Record]) -> Self {
        let mut by_size = BTreeMap::<u64, Vec<_>>::new();
        let finished = records.iter().filter(|record| record.status == Status::Ok);
        for trial in finished.flat_map(|record| &record.further) {
            if let Some(peak) = trial.outcome.get(&FOOTPRINT_BYTES) {
                by_size
                    .entry(trial.n)
                    .or_default()
                    .push((peak.value(), trial.outcome.program_run.as_ref()));
            }
        }
        Self(by_size)
    }

    pub fn list_details(&self) -> impl DoubleEndedIterator<Item = &'a ProgramRun> {
        self.0.values().flatten().filter_map(|(_, details)| *details)
    }

    pub fn get_runtime(&self) -> Option<&'a str> {
        self.list_details().find_map(|run| run.runtime.as_deref())
    }

    /// Returns the resident code of the program. A short run can end before its code is sampled.
    fn get_code_bytes(&self) -> f64 {
        self.list_details().map(|run| run.code_bytes).max().unwrap_or(0) as f64
    }

    /// Returns the peak of each run of size `n`, without the code.
    pub fn list_data_bytes(&self, n: u64) -> Vec<f64> {
        let (runs, code_bytes) = (self.0.get(&n).into_iter().flatten(), self.get_code_bytes());
        runs.map(|(peak, _)| (peak - code_bytes).max(0.0)).collect()
    }

    pub fn summarize_size(&self, n: u64) -> Option<SizeSummary> {
        let (runs, peaks) = (self.0.get(&n)?, self.list_data_bytes(n));
        let get_mean = |get_field: fn(&ProgramRun) -> u64| {
            runs.iter().map(|(_, details)| details.map_or(0, get_field) as f64).sum::<f64>()
                / runs.len() as f64
        };
        // A collector spreads the peaks evenly. Otherwise one that differs is a badly sampled run.
        let data_bytes = match self.get_runtime() {
            Some(_) => peaks.iter().sum::<f64>() / peaks.len() as f64,
            None => median(peaks.iter().copied())?,
        };
        let (fraction, bytes) = self.get_runtime().map_or(NATIVE_NOISE, |_| COLLECTOR_NOISE);
        let deviations = peaks.iter().map(|peak| peak - data_bytes);
        Some(SizeSummary {
            n,
            data_bytes,
            code_bytes: self.get_code_bytes(),
            noise_bytes: deviations.fold(fraction * data_bytes + bytes, f64::max),
            late_bytes: get_mean(|run| run.late_bytes),
            input_bytes: get_mean(|run| run.input_bytes),
        })
    }

    /// Returns the largest unbroken sequence of sizes target/2^k that were run, in ascending order.
    pub fn summarize_doublings(&self, target: u64) -> Vec<SizeSummary> {
        let summaries = steps::list_doubling_sizes(target).map(|n| self.summarize_size(n));
        let mut sizes =
            Vec::from_iter(summaries.skip_while(Option::is_none).map_while(|size| size));
        sizes.reverse();
        sizes
    }
}
