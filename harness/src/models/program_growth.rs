//! The growth model of a whole program, and the test of whether its runs are evidence for a limit.
//!
//! The program is run at the sizes target/2^k, where a doubling table has the same load factor as at
//! the target. The model describes the increase in peak memory from one such size to the next. No
//! decision here depends on a time, so machine load cannot change the result.

const MIB: f64 = (1 << 20) as f64;

/// Three sizes fit a model, and the fourth is held out to test it.
const MIN_SIZE_COUNT: usize = 4;
/// The last increase must be at least this many bytes, and this multiple of the noise.
const MIN_INCREASE_BYTES: f64 = 4.0 * MIB;
const MIN_SIGNAL_TO_NOISE: f64 = 4.0;
/// The total growth must be at least this fraction of the memory of the smallest run.
const MIN_GROWTH_OVER_STARTUP: f64 = 0.25;
/// The held-out increase must be predicted within this fraction, plus the noise.
const MAX_HOLD_OUT_ERROR: f64 = 0.1;
/// An increase within this fraction of a whole power of n, plus the noise, is taken as that power.
const POWER_TOLERANCE: f64 = 0.02;
/// The narrowest error bounds, as a fraction of the projected growth.
const MIN_MARGIN: f64 = 0.02;
/// Below this growth, allocators keep or copy blocks that they would later unmap or remap. That
/// has changed projections by up to `SMALL_HEAP_MARGIN`.
const SMALL_HEAP_BYTES: f64 = 64.0 * MIB;
const SMALL_HEAP_MARGIN: f64 = 0.15;
/// A run with this much growth is large enough, whatever its fraction of the target.
const LARGE_HEAP_BYTES: f64 = 256.0 * MIB;
/// A run of this fraction of the target can show that a program streams, or grows slowly.
const MIN_TARGET_FRACTION: f64 = 1.0 / 8.0;
/// A streaming program must have read this multiple of its own peak memory.
const MIN_INPUT_OVER_MEMORY: f64 = 2.0;
/// Larger runs continue while the upper bound is over this multiple of the value, up to a run of
/// `MAX_REFINING_FRACTION` of the target.
const MAX_BOUND_RATIO: f64 = 1.25;
const MAX_REFINING_FRACTION: f64 = 1.0 / 4.0;

/// The runs of one size.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SizeSummary {
    pub n: u64,
    /// The typical peak, without resident code, which depends on the page cache.
    pub data_bytes: f64,
    pub code_bytes: f64,
    /// How far the peak of another run may be above `data_bytes`.
    pub noise_bytes: f64,
    /// The mean peak of the last quarter of a run, which a start-up peak does not hide.
    pub late_bytes: f64,
    /// The bytes of input that one run read.
    pub input_bytes: f64,
}

/// A projected peak and its error bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PeakBounds {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// Why some runs support no projection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MissingEvidence {
    TooFewSizes,
    /// The runs show neither growth that is clear of start-up memory and noise, nor streaming.
    UnclearGrowth,
    /// A model that was fitted without the largest run does not predict that run.
    FailedHoldOut,
}

/// How peak memory continues past the largest run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GrowthShape {
    /// It does not grow measurably. It may grow by up to `max_increase_bytes` in the last doubling.
    Flat { max_increase_bytes: f64 },
    /// Each increase is `ratio` times the one before: 2 for linear growth, and 4 for quadratic.
    Geometric {
        last_increase_bytes: f64,
        ratio: f64,
        /// The upper bound's terms: each is a part of the last increase, and the ratio of that part.
        bound_terms: [(f64, f64); 2],
        /// The uncertainty of the projected growth, as a fraction of it.
        margin: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProgramGrowth {
    pub largest: SizeSummary,
    pub shape: GrowthShape,
    /// The growth from the smallest run to the largest.
    total_growth_bytes: f64,
}

/// Returns the sum of `ratio`^k for k from 1 to `doubling_count`, which need not be whole.
fn sum_geometric_series(ratio: f64, doubling_count: f64) -> f64 {
    match (ratio - 1.0).abs() < 1e-9 {
        true => doubling_count,
        false => ratio * (ratio.powf(doubling_count) - 1.0) / (ratio - 1.0),
    }
}

impl SizeSummary {
    /// The bounds of a size that was measured.
    pub fn get_measured_bounds(&self) -> PeakBounds {
        let value = self.data_bytes + self.code_bytes;
        let margin = 2.0 * self.noise_bytes;
        PeakBounds { value, low: (value - margin).max(0.0), high: value + margin }
    }

    /// Returns the factor by which the input must grow for this run to be able to show streaming.
    pub fn get_input_shortfall(&self) -> f64 {
        MIN_INPUT_OVER_MEMORY * (self.data_bytes + self.code_bytes) / self.input_bytes.max(1.0)
    }

    /// Whether this run is at least `fraction` of `target`. Sizes are rounded up, so this is exact.
    fn covers_fraction(&self, fraction: f64, target: u64) -> bool {
        self.n as f64 >= fraction * target as f64
    }
}

/// Whether `sizes`, in ascending order, grow by enough to be told from start-up memory and noise.
pub fn has_clear_growth(sizes: &[SizeSummary]) -> bool {
    let [first, .., last] = sizes else { return false };
    let min_growth_bytes = (MIN_GROWTH_OVER_STARTUP * first.data_bytes)
        .max(MIN_SIGNAL_TO_NOISE * last.noise_bytes)
        .max(MIN_INCREASE_BYTES);
    last.data_bytes - first.data_bytes >= min_growth_bytes
}

fn fit_flat([quarter, half, largest]: [SizeSummary; 3]) -> Option<GrowthShape> {
    let resolution_bytes = 2.0 * largest.noise_bytes;
    let increases = [
        largest.data_bytes - quarter.data_bytes.min(half.data_bytes),
        largest.late_bytes - quarter.late_bytes.max(half.late_bytes),
    ];
    let is_flat = increases.iter().all(|&increase| increase <= resolution_bytes);
    let max_increase_bytes = increases[0].max(0.0) / 2.0 + largest.noise_bytes;
    (is_flat && largest.get_input_shortfall() <= 1.0)
        .then_some(GrowthShape::Flat { max_increase_bytes })
}

fn fit_geometric(
    sizes: [SizeSummary; 4],
    total_growth_bytes: f64,
) -> Result<GrowthShape, MissingEvidence> {
    let [first, second, last] =
        [0, 1, 2].map(|index| sizes[index + 1].data_bytes - sizes[index].data_bytes);
    let noise_bytes = sizes[3].noise_bytes;
    if last < MIN_INCREASE_BYTES.max(MIN_SIGNAL_TO_NOISE * noise_bytes) || second <= noise_bytes {
        return Err(MissingEvidence::UnclearGrowth);
    }
    let by_power = (first > sizes[1].noise_bytes).then(|| second * second / first);
    let predictions = [2.0 * second].into_iter().chain(by_power);
    let hold_out_error =
        predictions.map(|increase| (increase - last).abs()).fold(f64::MAX, f64::min);
    if hold_out_error > MAX_HOLD_OUT_ERROR * last + 2.0 * noise_bytes {
        return Err(MissingEvidence::FailedHoldOut);
    }
    let (measured_ratio, tolerance_bytes) =
        (last / second, POWER_TOLERANCE * last + 2.0 * noise_bytes);
    let whole_ratio = measured_ratio.log2().round().max(1.0).exp2();
    // A small heap cannot show that growth is slowing, so a slight shortfall keeps the whole power.
    let is_small_heap = total_growth_bytes < SMALL_HEAP_BYTES;
    let max_shortfall_bytes =
        tolerance_bytes + if is_small_heap { MAX_HOLD_OUT_ERROR * last } else { 0.0 };
    let is_whole_power =
        (-max_shortfall_bytes..=tolerance_bytes).contains(&(last - whole_ratio * second));
    // Growth between two whole powers of n may be their sum, which the higher one will dominate.
    // Growth that is slower than linear may stop slowing, so it is bounded by a line.
    let lower_ratio = measured_ratio.log2().floor().max(1.0).exp2();
    let higher_part = 2.0 * (last - lower_ratio * second).max(0.0);
    let small_heap_margin =
        SMALL_HEAP_MARGIN * (SMALL_HEAP_BYTES / total_growth_bytes).powi(2).min(1.0);
    let margin = (hold_out_error.max(2.0 * noise_bytes) / last).max(small_heap_margin) + MIN_MARGIN;
    let bound_terms = match is_whole_power {
        // The margin already covers a ratio that noise has raised, so the two are not compounded.
        true => [((1.0 + MIN_MARGIN) * last, measured_ratio), (0.0, whole_ratio)],
        false => [(last - higher_part, lower_ratio), (higher_part, 2.0 * lower_ratio)]
            .map(|(part, ratio)| ((1.0 + margin) * part, ratio)),
    };
    let ratio = if is_whole_power { whole_ratio } else { measured_ratio };
    Ok(GrowthShape::Geometric { last_increase_bytes: last, ratio, bound_terms, margin })
}

impl ProgramGrowth {
    /// Fits consecutive sizes target/2^k, in ascending order. `is_input_exhausted` says that the
    /// input has too few lines for the next size.
    pub fn fit(
        sizes: &[SizeSummary],
        target: u64,
        is_input_exhausted: bool,
    ) -> Result<Self, MissingEvidence> {
        let last_sizes =
            *sizes.last_chunk::<MIN_SIZE_COUNT>().ok_or(MissingEvidence::TooFewSizes)?;
        let [_, quarter, half, largest] = last_sizes;
        let total_growth_bytes = largest.data_bytes - sizes[0].data_bytes;
        let may_be_flat =
            is_input_exhausted || largest.covers_fraction(MIN_TARGET_FRACTION, target);
        let shape = match fit_flat([quarter, half, largest]).filter(|_| may_be_flat) {
            Some(flat) => flat,
            None if has_clear_growth(sizes) => fit_geometric(last_sizes, total_growth_bytes)?,
            None => return Err(MissingEvidence::UnclearGrowth),
        };
        Ok(Self { largest, shape, total_growth_bytes })
    }

    /// Returns the peak at `n`, which is the largest run's size times a power of two.
    pub fn project_peak(&self, n: u64) -> PeakBounds {
        let doubling_count = (n as f64 / self.largest.n as f64).log2().max(0.0);
        let extend =
            |(increase, ratio): (f64, f64)| increase * sum_geometric_series(ratio, doubling_count);
        let measured = self.largest.get_measured_bounds();
        let (growth, min_growth, max_growth) = match self.shape {
            GrowthShape::Flat { max_increase_bytes } => {
                (0.0, 0.0, extend((max_increase_bytes, 2.0)))
            }
            GrowthShape::Geometric { last_increase_bytes, ratio, bound_terms, margin } => {
                let growth = extend((last_increase_bytes, ratio));
                let max_growth =
                    bound_terms.map(extend).iter().sum::<f64>().max(growth * (1.0 + margin));
                // Growth that is slowing may stop altogether.
                (growth, if ratio < 2.0 { 0.0 } else { growth / (1.0 + margin) }, max_growth)
            }
        };
        PeakBounds {
            value: measured.value + growth,
            low: measured.low + min_growth,
            high: measured.high + max_growth,
        }
    }

    /// Whether the runs were so small that the allocator may behave differently at the target.
    pub fn has_small_heap(&self) -> bool {
        self.total_growth_bytes < 2.0 * SMALL_HEAP_BYTES
    }

    /// Whether the runs are large enough, and the bounds narrow enough, that no larger run is needed.
    pub fn is_sufficient(&self, target: u64) -> bool {
        let (largest, bounds) = (self.largest, self.project_peak(target));
        let is_substantial = self.total_growth_bytes.max(largest.input_bytes) >= SMALL_HEAP_BYTES;
        let is_large_enough = self.total_growth_bytes >= LARGE_HEAP_BYTES
            || is_substantial && largest.covers_fraction(MIN_TARGET_FRACTION, target);
        let is_narrow = bounds.high <= MAX_BOUND_RATIO * bounds.value;
        is_large_enough && (is_narrow || largest.covers_fraction(MAX_REFINING_FRACTION, target))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TARGET: u64 = 1 << 24;

    /// Simulates the runs up to `largest_n` of a program with 100-byte lines.
    fn simulate_runs(largest_n: u64, get_peak: impl Fn(f64) -> f64) -> Vec<SizeSummary> {
        let summarize = |n: u64| {
            let data_bytes = get_peak(n as f64);
            let (noise_bytes, input_bytes) = (2e5 + 0.003 * data_bytes, 100.0 * n as f64);
            SizeSummary {
                n,
                data_bytes,
                code_bytes: 0.0,
                noise_bytes,
                late_bytes: data_bytes,
                input_bytes,
            }
        };
        (10..=largest_n.ilog2()).map(|power| summarize(1 << power)).collect()
    }

    /// Returns the bounds at the first size that is sufficient, if any is below the target.
    fn plan_and_project(get_peak: impl Fn(f64) -> f64) -> Option<PeakBounds> {
        let fits = (10..TARGET.ilog2()).flat_map(|power| {
            ProgramGrowth::fit(&simulate_runs(1 << power, &get_peak), TARGET, false)
        });
        fits.into_iter()
            .find(|growth| growth.is_sufficient(TARGET))
            .map(|growth| growth.project_peak(TARGET))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 500,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn bounds_hold_for_any_power_of_n(startup in 1e6..3e8f64, growth in 1e8..1e11f64, power in 0.3..3.0) {
            let get_peak = |n: f64| startup + growth * (n / TARGET as f64).powf(power);
            if let Some(bounds) = plan_and_project(get_peak) {
                prop_assert!(bounds.high >= startup + growth, "{bounds:?}");
            }
        }

        #[test]
        fn linear_growth_is_projected_with_narrow_bounds(startup in 1e6..1e8f64, bytes_per_line in 100.0..5000.0f64) {
            let expected = startup + bytes_per_line * TARGET as f64;
            let bounds = plan_and_project(|n| startup + bytes_per_line * n).unwrap();
            prop_assert!((bounds.value / expected - 1.0).abs() < 1e-6 && bounds.high < 1.1 * expected, "{bounds:?}");
        }
    }

    #[test]
    fn a_quadratic_term_that_is_still_small_is_inside_the_bounds() {
        let get_peak = |n: f64| 5e7 + 500.0 * n + 2e-4 * n * n;
        assert!(plan_and_project(get_peak).unwrap().high >= get_peak(TARGET as f64));
    }

    #[test]
    fn growth_under_a_startup_peak_is_not_taken_for_streaming() {
        let mut sizes = simulate_runs(TARGET / 8, |_| 1e8);
        assert!(matches!(
            ProgramGrowth::fit(&sizes, TARGET, false).unwrap().shape,
            GrowthShape::Flat { .. }
        ));
        sizes.iter_mut().for_each(|size| size.late_bytes = 1e7 + 20.0 * size.n as f64);
        assert_eq!(ProgramGrowth::fit(&sizes, TARGET, false), Err(MissingEvidence::UnclearGrowth));
    }

    #[test]
    fn a_jump_in_the_largest_run_fails_the_hold_out() {
        let sizes = simulate_runs(1 << 20, |n| 100.0 * n + if n > 6e5 { 1e8 } else { 0.0 });
        assert_eq!(ProgramGrowth::fit(&sizes, TARGET, false), Err(MissingEvidence::FailedHoldOut));
    }
}
