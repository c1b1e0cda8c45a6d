//! Projects a footprint: by its own law, checked against what the exact counts show.

use super::Estimate;
use super::projection::{Builds, Fit, with_keys};
use crate::fit::{Basis, Doubt, Law, NARROWEST, Projection, Size, Trend};
use crate::models::allocator::{Allocator, CODE, MOST_KEPT, most_footprint};
use crate::record::metric::{
    ALLOCATIONS, CHURN_PEAK_BYTES, FOOTPRINT_BYTES, LIVE_BYTES, PEAK_BYTES,
};
use crate::record::{Candidate, Metric, Plan, Record};

/// Growth whose tolerance is over this share of it says less than the counted peak.
const DROWNED: f64 = 0.25;
/// Until a process holds about this much, its allocator keeps or copies blocks that it would later
/// give back or remap. That has moved footprints by up to this share.
const LARGE: f64 = (64 << 20) as f64;
const OTHER_REGIME: f64 = 0.15;
/// A collector or a resize takes up to this many times the bytes that are live.
const HEADROOM: f64 = 2.0;

/// Whether a build's counted `peak` and `blocks` account for its `footprint`. Freed blocks are not
/// allowed for, since in a small build they cannot be told from holes that grow with n.
pub(super) fn has_no_holes(footprint: Estimate, peak: f64, blocks: f64) -> bool {
    footprint.ends().0 <= CODE + most_footprint(peak, peak, blocks)
}

/// The counted bytes of the cell that has a footprint, and at the target.
struct Counts<'a> {
    cell: &'a Record,
    variant: &'a Candidate,
    fit: &'a Fit,
    target: u64,
}

impl Counts<'_> {
    fn measured(&self, metric: &Metric) -> Option<Estimate> {
        self.cell.outcome.get(metric).map(Estimate::of)
    }

    /// By the model, unless the cell took more than that gave.
    fn projected(&self, metric: &Metric) -> Option<Projection> {
        let expected = self.measured(metric).zip(self.cell.model.get(metric));
        let is_sound = expected.is_some_and(|(found, expect)| found.ends().0 <= expect.ends().1);
        let modelled = self.variant.at_target.get(metric).filter(|_| is_sound).map(|expect| {
            let (low, high) = expect.ends();
            Projection { value: expect.value(), low, high, doubt: Doubt::Noise, basis: Basis::Line }
        });
        modelled.or(self.fit.get(metric))
    }

    /// The peak of its whole life, as measured and at the target.
    fn peak(&self) -> Option<(f64, Projection)> {
        let both =
            |metric: &Metric| Some((self.measured(metric)?.ends().1, self.projected(metric)?));
        let filled = both(&PEAK_BYTES)?;
        let churned =
            self.measured(&CHURN_PEAK_BYTES).map_or(Some(filled), |_| both(&CHURN_PEAK_BYTES))?;
        Some((
            filled.0.max(churned.0),
            if churned.1.high > filled.1.high { churned.1 } else { filled.1 },
        ))
    }

    /// The peak at the target, with the most that it can make a footprint as the top of its range.
    /// There is none where the measured footprint is more than that, as it is with fragmentation.
    fn bound(&self) -> Option<Projection> {
        let ((measured, peak), blocks) = (self.peak()?, self.measured(&ALLOCATIONS)?.value);
        let is_whole = has_no_holes(self.measured(&FOOTPRINT_BYTES)?, measured, blocks);
        // Where keys repeat, blocks grow more slowly than items, which only a model can tell.
        let scaled = blocks * self.target as f64 / self.cell.n as f64;
        let blocks = self.projected(&ALLOCATIONS).map_or(scaled, |blocks| blocks.high);
        let high = CODE + most_footprint(self.projected(&LIVE_BYTES)?.value, peak.high, blocks);
        // Pages that are never touched are not resident, so a count gives no least figure.
        is_whole.then_some(Projection { low: 0.0, high, ..peak })
    }

    /// Projects a server's footprint from its counted bytes, which have far less noise, and the ratio
    /// of the two in the cell. `empty_bytes` is the footprint of the server with next to no data.
    fn scale_server_footprint(&self, empty_bytes: f64) -> Option<Projection> {
        let footprint = self.measured(&FOOTPRINT_BYTES)?;
        let live = || Some((self.measured(&LIVE_BYTES)?.value, self.projected(&LIVE_BYTES)?));
        let (counted_bytes, counted) = self.peak().or_else(live)?;
        let scale = |measured_bytes: f64, target_bytes: f64, min_ratio: f64| {
            let ratio = ((measured_bytes - empty_bytes) / counted_bytes.max(1.0)).max(min_ratio);
            measured_bytes.max(empty_bytes + ratio * target_bytes)
        };
        // Counted bytes that are not resident in the cell may become so at the target.
        let (low, high) = (
            scale(footprint.ends().0, counted.low, 0.0),
            scale(footprint.ends().1, counted.high, 1.0),
        );
        Some(Projection {
            value: scale(footprint.value, counted.value, 0.0),
            low,
            high,
            doubt: Doubt::Noise,
            ..counted
        })
    }

    /// Widens a footprint's figure by growth that the counts show, and that its noise may hide.
    fn widen(&self, figure: Projection) -> Option<Projection> {
        let footprint = self.measured(&FOOTPRINT_BYTES)?.value;
        let Some((measured, peak)) = self.peak() else {
            // A runtime starts with room to spare.
            let base = footprint - self.measured(&LIVE_BYTES)?.value;
            let least = self.fit.get(&LIVE_BYTES)?.map(|live| live + base);
            if !figure.is_rough() {
                return None;
            }
            let high = figure.high.min(HEADROOM * figure.value.max(HEADROOM * least.high));
            let figure = Projection { high, ..figure };
            return Some(match least.value > figure.value {
                true => least
                    .with(figure.low, figure.doubt)
                    .with(high.max(HEADROOM * least.high), figure.doubt),
                false => figure,
            });
        };
        let is_straight = |figure: Projection| {
            matches!(
                figure.basis,
                Basis::Stairs
                    | Basis::Line
                    | Basis::Similar(Trend::Proportional | Trend::Affine | Trend::Level)
            )
        };
        let scaled = peak.map(|peak| peak * footprint / measured.max(1.0));
        match peak.is_rough() || !is_straight(peak) {
            true => Some(figure.with(scaled.low, peak.doubt).with(scaled.high, peak.doubt)),
            // A curve that the counts do not have is the allocator's, and will not last.
            false => (!is_straight(figure)).then(|| {
                scaled
                    .with(figure.low, Doubt::SmallBlocks)
                    .with(figure.high.max(peak.high), Doubt::SmallBlocks)
            }),
        }
    }
}

/// Adds the freed pages that `allocator` keeps, which the builds behind `figure` gave back at once.
/// They do not grow with n, but a large build may have more of them than the cell had.
fn with_kept_pages(figure: Projection, cell: &Record, allocator: Allocator) -> Projection {
    let scaled = cell.further.iter().filter(|build| build.n == cell.n).map(|build| &build.outcome);
    let mut footprints = [&cell.outcome]
        .into_iter()
        .chain(scaled)
        .filter_map(|outcome| outcome.get(&FOOTPRINT_BYTES));
    let Some((plain, scaled)) =
        footprints.next().zip(footprints.next()).filter(|_| allocator != Allocator::System)
    else {
        return figure;
    };
    let kept = (plain.value() - scaled.value()).clamp(0.0, MOST_KEPT);
    let most = figure.high + MOST_KEPT.min(figure.value);
    Projection { value: figure.value + kept, high: figure.high + kept, ..figure }
        .with(most, Doubt::SmallBlocks)
}

/// A law's `figure`, with what small builds leave in doubt. `may_change` is whether the allocator
/// will treat large blocks in another way than it did theirs.
fn with_doubts(
    figure: Projection,
    law: &Law,
    [first, last, tolerance]: [f64; 3],
    may_change: bool,
) -> Projection {
    // The tolerance is scaled up as what grows is.
    let scale = ((figure.value - first) / (last - first).max(tolerance)).max(1.0);
    let figure = figure.at_least(tolerance * scale / figure.value.max(1.0), Doubt::Noise);
    // Totals alone show less of what is coming than a curve does.
    let large = if law.is_followed(Size::Live) { LARGE } else { 2.0 * LARGE };
    let share =
        if may_change { OTHER_REGIME * (large / (last - first)).powi(2).min(1.0) } else { 0.0 };
    figure.at_least(share * (1.0 - last / figure.value.max(last)), Doubt::SmallBlocks)
}

/// Adds the footprint to a `fit` that has its counted bytes.
pub fn project(
    fit: &mut Fit,
    plan: &Plan,
    variant: &Candidate,
    records: &[&Record],
    target: u64,
) -> Option<()> {
    let builds = Builds::of(plan, records, FOOTPRINT_BYTES);
    let law = builds.law(0, Builds::of(plan, records, LIVE_BYTES).added(variant.allocator()));
    let cell = records.iter().rfind(|r| r.n < target && r.outcome.get(&FOOTPRINT_BYTES).is_some());
    let counts = cell.map(|cell| Counts { cell, variant, fit, target });
    let span @ [first, last, tolerance] = builds.span();
    // mimalloc copies a small block where it remaps a large one.
    let resizes =
        fit.get(&PEAK_BYTES).map(|peak| peak.value) > fit.get(&LIVE_BYTES).map(|live| live.high);
    let may_change = resizes && variant.allocator() == Allocator::Mimalloc;
    let fitted = law.as_ref().zip(builds.largest()).map(|(law, (end, _))| {
        let figure = with_doubts(law.at(Size::Live, target), law, span, may_change);
        let figure = cell.map_or(figure, |cell| with_kept_pages(figure, cell, variant.allocator()));
        let widened =
            counts.as_ref().filter(|_| end < target).and_then(|counts| counts.widen(figure));
        let figure = widened.unwrap_or(figure);
        // A server's own memory dwarfs a small trial's, so the trend of its RSS can be mostly noise.
        let scaled = counts
            .as_ref()
            .filter(|_| variant.cap.is_some() && end < target && figure.is_rough())
            .and_then(|counts| {
                let mut samples = counts
                    .cell
                    .further
                    .iter()
                    .filter(|trial| trial.outcome.get(&FOOTPRINT_BYTES).is_some())
                    .flat_map(|trial| trial.outcome.growth().timeline);
                // Without a sample of the empty server, its memory is scaled up too, which errs high.
                let empty_bytes =
                    samples.find(|sample| sample.n == 0).map_or(0, |sample| sample.live);
                counts.scale_server_footprint(empty_bytes as f64)
            });
        with_keys(
            scaled.filter(|scaled| scaled.high < figure.high).unwrap_or(figure),
            plan,
            end,
            last,
        )
    });
    let is_measured = builds.largest().is_some_and(|(end, _)| end == target);
    let figure = match (fitted, counts.and_then(|counts| counts.bound()).filter(|_| !is_measured)) {
        (Some(figure), Some(bound))
            if tolerance > DROWNED * (last - first) || figure.value > bound.high =>
        {
            Projection {
                low: figure.low.min(bound.value * (1.0 - NARROWEST)),
                doubt: Doubt::Noise,
                ..bound
            }
        }
        (Some(figure), Some(bound)) => Projection {
            high: figure.high.min(bound.high).max(figure.value * (1.0 + NARROWEST)),
            ..figure
        },
        (figure, bound) => figure.or(bound)?,
    };
    fit.set(&FOOTPRINT_BYTES, figure);
    fit.footprint = law;
    Some(())
}
