//! Compares two runs of a whole program at the sizes that both measured.

use super::{Change, ChangeKind, Gate, Reason};
use crate::analysis::shift::Rule;
use crate::analysis::{Estimate, Findings, Row, Source};
use crate::models::interval;
use crate::record::metric::FOOTPRINT_BYTES;
use crate::record::program::ProgramRuns;

/// The probability that noise alone fails one comparison.
const FALSE_ALARM_RATE: f64 = 1e-3;
/// A size with at least this many runs on both sides has a measured noise.
const MIN_RUN_COUNT: usize = 3;
/// Repeats that are made together do not show how a peak differs between days and machine loads.
/// These fractions of the peak, and this many bytes, allow for that.
const NATIVE_DRIFT: f64 = 0.015;
const COLLECTOR_DRIFT: f64 = 0.1;
const MIN_DRIFT_BYTES: f64 = 400e3;

/// Returns the largest difference between two sets of peaks that noise explains, by Student's t.
fn compute_noise_bytes(samples: [&[f64]; 2]) -> f64 {
    let count = samples.iter().map(|peaks| peaks.len() as u64).sum::<u64>();
    let sum_of_squares = samples
        .iter()
        .map(|peaks| interval::moments(peaks.iter().copied()).1 * (peaks.len() - 1) as f64);
    let weight = samples.iter().map(|peaks| 1.0 / peaks.len() as f64).sum::<f64>();
    let t = interval::t(count - 1, FALSE_ALARM_RATE);
    t.map_or(0.0, |t| t * (sum_of_squares.sum::<f64>() / (count - 2) as f64 * weight).sqrt())
}

/// Adds a change for each size that can be compared. Returns false if there is no such size.
pub fn compare_runs(
    gate: &mut Gate,
    location: (&str, &str),
    old: &Findings,
    new: &Findings,
) -> bool {
    let [old_runs, new_runs] = [old, new].map(|findings| ProgramRuns::collect(&findings.records));
    // Records without details are of RSS, and hold a mean in place of each run.
    if old_runs.list_details().next().is_none() {
        return false;
    }
    let common_sizes =
        Vec::from_iter(old_runs.0.keys().copied().filter(|n| new_runs.0.contains_key(n)));
    let is_repeated =
        |n: &u64| [&old_runs, &new_runs].iter().all(|runs| runs.0[n].len() >= MIN_RUN_COUNT);
    let sizes = common_sizes.iter().filter(|&n| is_repeated(n) || Some(n) == common_sizes.last());
    let [old_limit, limit] = [old, new].map(|findings| {
        Rule::new(findings.variant, &FOOTPRINT_BYTES).map_or(0.0, |rule| rule.limit)
    });
    let drift =
        old_runs.get_runtime().or(new_runs.get_runtime()).map_or(NATIVE_DRIFT, |_| COLLECTOR_DRIFT);
    for &n in sizes {
        let Some((before, after)) = old_runs.summarize_size(n).zip(new_runs.summarize_size(n))
        else {
            continue;
        };
        let [before_bytes, after_bytes] =
            [before, after].map(|size| size.get_measured_bounds().value);
        let noise_bytes =
            compute_noise_bytes([&old_runs.list_data_bytes(n), &new_runs.list_data_bytes(n)]);
        let noise = noise_bytes.max(drift * before.data_bytes).max(MIN_DRIFT_BYTES) / before_bytes;
        let rise = (after.data_bytes - before.data_bytes) / before_bytes;
        let allowance = if noise > limit {
            Reason::Uncertainty { share: noise, limit }
        } else {
            Reason::Limit(limit)
        };
        let (kind, reason) = match () {
            () if rise > noise.max(limit) => (ChangeKind::Worse, allowance),
            () if rise > noise.max(old_limit) => {
                (ChangeKind::LetThrough, Reason::FormerLimit(old_limit))
            }
            () if -rise > noise.max(limit) => (ChangeKind::Better, Reason::None),
            () => (ChangeKind::WithinAllowance, allowance),
        };
        let (metric, estimate) =
            (FOOTPRINT_BYTES, Estimate { value: after_bytes.round(), range: None });
        let row = Row::projected(n, &metric, Source::Measured, estimate);
        gate.count_comparison(location, &row, noise > limit);
        gate.changes.push(Change::of_figure(
            kind,
            location,
            &row,
            Some(before_bytes.round()),
            reason,
        ));
    }
    !common_sizes.is_empty()
}
