//! Decides what a whole program's runs say about its peak memory at the target.

use super::Fit;
use crate::base::number;
use crate::fit::{Basis, Doubt, LARGEST_N, Projection, Term, Trend};
use crate::models::program_growth::{
    GrowthShape, MissingEvidence, PeakBounds, ProgramGrowth, SizeSummary, has_clear_growth,
};
use crate::models::steps;
use crate::record::metric::FOOTPRINT_BYTES;
use crate::record::program::{ProgramRuns, StopReason};
use crate::record::{Plan, Record};

/// Why there is no limit.
#[derive(Clone, Debug, PartialEq)]
pub enum InconclusiveCause {
    /// The runs were not yet sufficient when the time budget ended.
    TimeBudget { sufficient_seconds: u64 },
    /// No larger run was possible, for the given reason.
    MissingEvidence(MissingEvidence, StopReason),
    /// The program did not grow, and could not reach this address, so it may have skipped its work.
    BlockedNetwork(String),
}

/// The runs of one variant of the `program` family.
pub struct ProgramAnalysis<'a> {
    pub runs: ProgramRuns<'a>,
    /// The sizes target/2^k that were run, in ascending order.
    pub sizes: Vec<SizeSummary>,
    pub growth: Option<ProgramGrowth>,
    /// The peak at the target.
    pub peak: Result<PeakBounds, InconclusiveCause>,
    target: u64,
}

impl InconclusiveCause {
    /// Returns the cause as a clause.
    pub fn describe(&self) -> String {
        match self {
            Self::TimeBudget { .. } => {
                "the time budget ended before the runs were large enough".into()
            }
            Self::BlockedNetwork(address) => {
                format!("the command could not reach {address}, and may have skipped its work")
            }
            Self::MissingEvidence(evidence, _) => match evidence {
                MissingEvidence::TooFewSizes => "too few sizes were run to test a growth model",
                MissingEvidence::UnclearGrowth => {
                    "the runs were too small to tell growth from start-up memory and noise"
                }
                MissingEvidence::FailedHoldOut => {
                    "the smaller runs did not predict the largest one"
                }
            }
            .into(),
        }
    }
}

impl<'a> ProgramAnalysis<'a> {
    pub fn new(records: &[&'a Record], target: u64) -> Self {
        let runs = ProgramRuns::collect(records);
        let sizes = runs.summarize_doublings(target);
        let stop_reason = records.iter().rev().find_map(|record| record.outcome.stop_reason);
        let growth = ProgramGrowth::fit(&sizes, target, stop_reason == Some(StopReason::InputSize));
        let blocked_address = runs.list_details().find_map(|run| run.blocked_address.clone());
        let peak = match (stop_reason, blocked_address, sizes.last()) {
            (Some(StopReason::TimeBudget { sufficient_seconds }), ..) => {
                Err(InconclusiveCause::TimeBudget { sufficient_seconds })
            }
            (_, Some(address), _) if !has_clear_growth(&sizes) => {
                Err(InconclusiveCause::BlockedNetwork(address))
            }
            (.., Some(largest)) if largest.n == target => Ok(largest.get_measured_bounds()),
            _ => growth.map(|growth| growth.project_peak(target)).map_err(|evidence| {
                InconclusiveCause::MissingEvidence(
                    evidence,
                    stop_reason.unwrap_or(StopReason::MaxSize),
                )
            }),
        };
        Self { runs, sizes, growth: growth.ok(), peak, target }
    }

    /// Whether the program was run at the target itself.
    pub fn is_measured(&self) -> bool {
        self.sizes.last().is_some_and(|largest| largest.n == self.target)
    }

    /// Returns the growth model's terms, or none if the runs support no model.
    pub fn list_terms(&self) -> Vec<Term> {
        let Some(growth) = self.growth else { return Vec::new() };
        let (n, bytes) = (growth.largest.n as f64, growth.largest.get_measured_bounds().value);
        match growth.shape {
            GrowthShape::Flat { .. } => vec![Term::Fixed(bytes)],
            GrowthShape::Geometric { last_increase_bytes, ratio: 2.0, .. } => {
                let fixed_bytes = bytes - 2.0 * last_increase_bytes;
                let fixed = (fixed_bytes > 0.0).then_some(Term::Fixed(fixed_bytes));
                [Term::Each(2.0 * last_increase_bytes / n)].into_iter().chain(fixed).collect()
            }
            GrowthShape::Geometric { ratio, .. } => {
                let bytes_per_item = growth.project_peak(self.target).value / self.target as f64;
                vec![Term::Similar(Trend::FixedAndPower(ratio.log2()), bytes_per_item)]
            }
        }
    }

    /// Returns the peak at the target, with the main source of its uncertainty.
    pub fn get_projection(&self) -> Option<Projection> {
        let PeakBounds { value, low, high } = *self.peak.as_ref().ok()?;
        let doubt = match self.growth.filter(|_| !self.is_measured()).map(|growth| growth.shape) {
            Some(GrowthShape::Geometric { ratio, .. }) if ratio < 2.0 => Doubt::Slowing,
            Some(GrowthShape::Geometric { bound_terms: [_, (higher_part, _)], .. })
                if higher_part > 0.0 =>
            {
                Doubt::Quickening
            }
            Some(GrowthShape::Geometric { .. }) if self.runs.get_runtime().is_none() => {
                let has_small_heap = self.growth.is_some_and(|growth| growth.has_small_heap());
                if has_small_heap { Doubt::SmallBlocks } else { Doubt::Uneven }
            }
            _ => Doubt::Noise,
        };
        Some(Projection { value, low, high, doubt, basis: Basis::Line })
    }

    /// Returns bounds for the peak at any `n`: those of the nearest sizes target·2^k around it.
    pub fn bound_peak(&self, n: u64) -> Option<Projection> {
        let get_bounds = |doubling_count: f64| {
            let size = (self.target as f64 * doubling_count.exp2()).ceil() as u64;
            let measured = self.runs.summarize_size(size).map(|size| size.get_measured_bounds());
            measured.or_else(|| Some(self.growth?.project_peak(size)))
        };
        let doubling_count = (n as f64 / self.target as f64).log2();
        let (below, above) =
            (get_bounds(doubling_count.floor())?, get_bounds(doubling_count.ceil())?);
        let value = below.value
            + (above.value - below.value)
                * ((doubling_count - doubling_count.floor()).exp2() - 1.0);
        Some(Projection { value, low: below.low, high: above.high, ..self.get_projection()? })
    }

    /// Returns (a size as a multiple of the doubling's start, the fraction of the doubling's increase
    /// that it has reached) for each intermediate size that was run.
    fn list_intermediate_steps(&self) -> Vec<(f64, f64)> {
        let [.., quarter, half, _] = &self.sizes[..] else { return Vec::new() };
        let sizes = self.runs.0.keys().filter(|&&n| n > quarter.n && n < half.n);
        let to_step = |size: SizeSummary| {
            let increase = size.data_bytes + size.noise_bytes - quarter.data_bytes;
            (
                size.n as f64 / quarter.n as f64,
                increase / (half.data_bytes - quarter.data_bytes).max(1.0),
            )
        };
        sizes.filter_map(|&n| self.runs.summarize_size(n)).map(to_step).collect()
    }

    /// Returns the largest n whose upper bound is within `max_bytes`. Only measured growth is
    /// extended past the target.
    pub fn find_largest_n(&self, max_bytes: f64) -> Option<u64> {
        self.peak.as_ref().ok()?;
        let measured = self.sizes.iter().map(|size| (size.n, size.get_measured_bounds().high));
        let projected = self.growth.into_iter().flat_map(|growth| {
            let last_n = if matches!(growth.shape, GrowthShape::Flat { .. }) {
                self.target
            } else {
                LARGEST_N
            };
            let below_target =
                Vec::from_iter(steps::list_doubling_sizes(self.target)).into_iter().rev();
            let above_target =
                std::iter::successors(self.target.checked_mul(2), |n| n.checked_mul(2));
            let sizes = below_target
                .chain(above_target)
                .filter(move |&n| n > growth.largest.n && n <= last_n);
            sizes.map(move |n| (n, growth.project_peak(n).high))
        });
        let bounds = Vec::from_iter(measured.chain(projected));
        let fitting_count = bounds.iter().take_while(|(_, high)| *high <= max_bytes).count();
        let (n, high) = bounds[fitting_count.checked_sub(1)?];
        let Some((_, next_high)) = bounds.get(fitting_count) else { return Some(n) };
        let steps = self.list_intermediate_steps().into_iter();
        let fitting_steps =
            steps.take_while(|(_, fraction)| high + fraction * (next_high - high) <= max_bytes);
        Some(fitting_steps.last().map_or(n, |(multiple, _)| (multiple * n as f64) as u64))
    }

    /// Returns the same result in the form that reports and the gate use for every family.
    pub(super) fn to_fit(&self, plan: &Plan) -> Fit {
        let ends = self.sizes.first().zip(self.sizes.last());
        let measured = ends.map(|(first, last)| (first.n, last.n)).unwrap_or_default();
        let withheld = self.peak.as_ref().err().map(|cause| {
            let advice = match cause {
                InconclusiveCause::BlockedNetwork(_) => {
                    "Set `allow_network = true` in `[workload]`.".into()
                }
                InconclusiveCause::MissingEvidence(_, StopReason::InputSize) => {
                    format!("Give an input of at least {}.", plan.items(self.advise_line_count()))
                }
                InconclusiveCause::MissingEvidence(_, StopReason::MemoryLimit) => {
                    "Raise `--memory`.".into()
                }
                _ => "Leave out `effort` and `sizes`, so that larger sizes are run.".into(),
            };
            format!("Inconclusive: {}. {advice}", cause.describe())
        });
        let figures = Vec::from_iter(
            self.get_projection().map(|peak| (FOOTPRINT_BYTES.name.to_string(), peak)),
        );
        Fit { measured, terms: self.list_terms(), figures, withheld, ..Fit::default() }
    }

    /// Returns a number of input lines with which the runs would show either growth or streaming.
    pub fn advise_line_count(&self) -> u64 {
        /// Four more doublings give a new set of sizes to fit and to hold out.
        const MIN_FACTOR: f64 = 16.0;
        /// The largest size that is run can be just over half of the input, and then twice that is asked.
        const HEADROOM: f64 = 4.0;
        let Some(largest) = self.sizes.last() else { return self.target };
        let factor = (HEADROOM * largest.get_input_shortfall()).max(MIN_FACTOR);
        self.target.min(number::round(factor * largest.n as f64, 2) as u64)
    }
}
