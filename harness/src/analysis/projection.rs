//! Fits a variant's builds, and says what the law gives at the target.

use std::collections::BTreeMap;

use super::program::ProgramAnalysis;
use super::{Estimate, footprint};
use crate::fit::{Added, Doubt, Law, NARROWEST, Projection, Size, Term, Total, Totals};
use crate::models::allocator::Allocator;
use crate::record::metric::{BLOCKS, LIVE_BYTES, OF_LIFE, PEAK_BYTES};
use crate::record::{Candidate, Growth, Metric, Outcome, Plan, Reading, Record, Status};

/// Rounding to pages moves bytes by up to this much.
pub const PAGE_SLACK: f64 = 8192.0;
/// And a few blocks come and go with no law to them.
pub const BLOCK_SLACK: f64 = 16.0;
/// A tolerance is a bound, and most readings are this many times nearer.
const USUALLY_NEARER: f64 = 4.0;

/// The builds that have one metric, by size. Footprints may have several at a size.
pub struct Builds<'a> {
    by_size: BTreeMap<u64, Vec<&'a Outcome>>,
    metric: Metric,
}

impl<'a> Builds<'a> {
    /// Those that a projection may rest on: the cells below the target, and their further builds.
    pub fn of(plan: &Plan, records: &[&'a Record], metric: Metric) -> Self {
        let (target, typical_from) =
            plan.target.as_ref().map_or((u64::MAX, 0), |at| (at.n, at.typical_from));
        let last = if records.iter().any(|record| record.n < target) { target - 1 } else { target };
        let cells = records.iter().filter(|r| r.status == Status::Ok && r.n <= last);
        let further = cells.clone().flat_map(|r| &r.further).map(|build| (build.n, &build.outcome));
        // A cell's footprint is among its further builds, with its own series.
        let is_own = (plan.target.is_none() || plan.target_is_alike()) && !metric.is_noisy;
        let all = cells.filter(|_| is_own).map(|r| (r.n, &r.outcome)).chain(further);
        let mut by_size = BTreeMap::<u64, Vec<&Outcome>>::new();
        all.filter(|(_, outcome)| outcome.get(&metric).is_some())
            .for_each(|(n, outcome)| by_size.entry(n).or_default().push(outcome));
        if by_size.keys().any(|&n| n >= typical_from) {
            by_size.retain(|&n, _| n >= typical_from);
        }
        Self { by_size, metric }
    }

    pub fn largest(&self) -> Option<(u64, &'a Outcome)> {
        self.by_size.last_key_value().map(|(&n, outcomes)| (n, outcomes[0]))
    }

    /// The figure of one size, and how far off it may be.
    fn reading(outcomes: &[&Outcome], metric: &Metric) -> (f64, f64) {
        let all = Vec::from_iter(
            outcomes.iter().filter_map(|outcome| outcome.get(metric)).map(Estimate::of),
        );
        let taken = if metric.is_noisy { &all[..] } else { &all[..all.len().min(1)] };
        let mean = taken.iter().map(|one| one.value).sum::<f64>() / taken.len().max(1) as f64;
        (
            mean,
            taken
                .iter()
                .map(|one| (one.value - mean).abs() + one.ends().1 - one.value)
                .fold(0.0, f64::max),
        )
    }

    /// The share by which the largest build's figure for `metric` may be off.
    pub(super) fn tolerance(&self, metric: &Metric) -> f64 {
        let (value, tolerance) = self
            .by_size
            .values()
            .next_back()
            .map_or((0.0, 0.0), |last| Self::reading(last, metric));
        tolerance / value.max(1.0)
    }

    /// The smallest build's figure, the largest's, and the tolerance of that.
    pub(super) fn span(&self) -> [f64; 3] {
        let mut readings =
            self.by_size.values().map(|outcomes| Self::reading(outcomes, &self.metric));
        let (last, tolerance) = readings.next_back().unwrap_or_default();
        [readings.next().map_or(0.0, |first| first.0), last, tolerance]
    }

    /// Their law, by build number `build` of the largest.
    pub fn law(&self, build: u32, added: Added) -> Option<Law> {
        let (end, last) = self.largest()?;
        let peak = if self.metric == LIVE_BYTES { &PEAK_BYTES } else { &self.metric };
        let total = |(&n, outcomes): (&u64, &Vec<&Outcome>)| {
            let [live, peak] = [&self.metric, peak].map(|metric| Self::reading(outcomes, metric).0);
            Total::new(
                n,
                live,
                peak,
                &Growth::of(&outcomes[0].series, if n == end { build } else { 0 }),
            )
        };
        let noise = Self::reading(&self.by_size[&end], &self.metric).1 / USUALLY_NEARER;

        Law::fit(
            self.by_size.iter().map(total).collect(),
            &Growth::of(&last.series, build),
            added,
            noise,
        )
    }

    /// What longer ids add on `allocator`.
    pub(super) fn added(&self, allocator: Allocator) -> Added {
        Added::new(
            &self.largest().map(|(_, last)| last.growth().creep).unwrap_or_default(),
            allocator,
        )
    }

    /// One law for each build of the largest size that grew in its own way.
    pub fn laws(&self) -> Vec<Law> {
        let builds = self.largest().map_or(0, |(_, last)| last.builds());
        (0..builds).filter_map(|build| self.law(build, self.added(Allocator::Jemalloc))).collect()
    }
}

/// What the measurements alone say of a variant at the target.
#[derive(Clone, Debug, Default)]
pub struct Fit {
    /// The smallest and largest sizes built. A change of layout beyond them cannot be foreseen.
    pub measured: (u64, u64),
    /// Whether that largest was followed through a close curve, which format 1 does not have.
    pub has_curve: bool,
    /// The law of live bytes.
    pub law: Option<Law>,
    pub terms: Vec<Term>,
    pub footprint: Option<Law>,

    /// By metric name.
    pub figures: Vec<(String, Projection)>,
    /// Why there are none: a ceiling, or no build that was like the target.
    pub withheld: Option<String>,
}

/// Why growth cannot go on as measured up to `bytes`, where the variant or the spec knows of a limit.
fn past_a_ceiling(variant: &Candidate, measured: &Record, bytes: f64) -> Option<String> {
    let at_target = &variant.at_target;
    let gives_up =
        measured.model.get(&LIVE_BYTES).is_some() && at_target.get(&LIVE_BYTES).is_none();
    let passed = at_target.ceiling.as_ref().filter(|ceiling| bytes >= ceiling.bytes.0 as f64);
    passed.map(|ceiling| &ceiling.why).or(at_target.notes.first().filter(|_| gives_up)).cloned()
}

/// Widens a figure from the size `from` by what the target's keys may do to it.
pub(super) fn with_keys(figure: Projection, plan: &Plan, from: u64, bytes: f64) -> Projection {
    let Some(target) = &plan.target else { return figure };
    let ratio = target.key_ratio.filter(|_| from < target.typical_from);
    // Rounding to a size class can add a quarter more to a key.
    let ends = ratio
        .into_iter()
        .flat_map(|ratio| [figure.low * ratio.min(1.0), figure.high * (1.25 * ratio).max(1.0)]);
    let figure = ends.fold(figure, |figure, end| figure.with(end, Doubt::OtherKeys));
    // New keys may run out at any size, and what has not grown so far is not waiting for them.
    if plan.keys_repeat && figure.value > bytes {
        figure.with(bytes, Doubt::RepeatingKeys)
    } else {
        figure
    }
}

impl Fit {
    pub fn get(&self, metric: &Metric) -> Option<Projection> {
        self.figures.iter().find(|figure| figure.0 == metric.name).map(|figure| figure.1)
    }

    pub(super) fn set(&mut self, metric: &Metric, figure: Projection) {
        self.figures.push((metric.name.to_string(), figure));
    }

    /// Live and peak bytes. Where builds differ, the middle one's law stands for them.
    fn count(&mut self, plan: &Plan, counted: &Builds, target: u64) -> Option<()> {
        let ((end, last), mut laws) = (counted.largest()?, counted.laws());
        laws.sort_by_cached_key(|law| law.at(Size::Live, target).value as u64);
        let law = laws.get(laws.len() / 2)?;
        // A subject in another process has no peak.
        for (metric, size) in [(LIVE_BYTES, Size::Live), (PEAK_BYTES, Size::Peak)] {
            let Some(reading) = last.get(&metric) else { continue };
            let figure = laws.iter().fold(law.at(size, target), |figure, other| {
                figure.with(other.at(size, target).value, Doubt::Varies)
            });
            let figure = match reading {
                Reading::Approximate { .. } => {
                    figure.at_least(counted.tolerance(&metric) / USUALLY_NEARER, Doubt::Noise)
                }
                Reading::Varying(_) if laws.len() == 1 => {
                    figure.at_least(counted.tolerance(&metric), Doubt::Varies)
                }
                _ => figure,
            };
            let figure = with_keys(figure, plan, end, reading.value());
            // A peak can hide a late change in growth for a while, but it is never below the live bytes.
            let live = self.get(&LIVE_BYTES).unwrap_or(figure);
            let (value, low) = (figure.value.max(live.value), figure.low.max(live.low));
            let figure = Projection { value, low, ..figure }.with(live.high.max(value), live.doubt);
            self.set(&metric, figure);
        }
        self.has_curve = !last.growth().curve.is_empty();
        (self.terms, self.law) = (law.terms(target, self.get(&LIVE_BYTES)?), Some(law.clone()));
        Some(())
    }

    /// The figures of a subject's later life. They are no surer than halvings are of its live bytes.
    fn life(&mut self, plan: &Plan, records: &[&Record], target: u64) -> Option<()> {
        let project = |of: &Metric, among: &Metric| {
            let builds = Builds::of(plan, records, among.clone());
            let points = builds
                .by_size
                .iter()
                .map(|(&n, outcomes)| (n as f64, Builds::reading(outcomes, of).0));
            let noise = if *of == BLOCKS { BLOCK_SLACK } else { PAGE_SLACK };
            Totals { points: &Vec::from_iter(points), noise }.by_halvings(target as f64)
        };
        let live = self.get(&LIVE_BYTES)?;
        for metric in &OF_LIFE {
            let Some((figure, halved)) = project(metric, metric).zip(project(&LIVE_BYTES, metric))
            else {
                continue;
            };
            let figure = [live.low, live.high].into_iter().fold(figure, |figure, end| {
                figure.with(figure.value * end / halved.value.max(1.0), live.doubt)
            });
            self.set(metric, figure.at_least(NARROWEST, figure.doubt));
        }
        Some(())
    }

    /// Every figure at size `n`, whatever the ceilings.
    pub(super) fn at(plan: &Plan, variant: &Candidate, records: &[&Record], n: u64) -> Self {
        let ends =
            Vec::from_iter(Builds::of(plan, records, plan.main_cost().clone()).by_size.into_keys());
        let mut fit = Self {
            measured: ends.first().copied().zip(ends.last().copied()).unwrap_or_default(),
            ..Self::default()
        };
        fit.count(plan, &Builds::of(plan, records, LIVE_BYTES), n);
        fit.life(plan, records, n);
        footprint::project(&mut fit, plan, variant, records, n);
        fit
    }

    /// Fits one variant, if there is a target and it has bytes at all.
    pub fn new(plan: &Plan, variant: &Candidate, records: &[&Record]) -> Option<Self> {
        if plan.is_of_programs() {
            let has_finished_cell = records.iter().any(|record| record.status == Status::Ok);
            let fit = ProgramAnalysis::new(records, plan.target.as_ref()?.n).to_fit(plan);
            let high = fit.get(plan.main_cost()).map_or(0.0, |peak| peak.high);
            return has_finished_cell.then(|| match past_a_ceiling(variant, records[0], high) {
                Some(ceiling) => {
                    Self { withheld: Some(ceiling), measured: fit.measured, ..Self::default() }
                }
                None => fit,
            });
        }
        let has_bytes =
            |r: &&&Record| r.status == Status::Ok && r.outcome.get(plan.main_cost()).is_some();
        let (cell, fit) = (
            records.iter().rfind(has_bytes)?,
            Self::at(plan, variant, records, plan.target.as_ref()?.n),
        );
        let ceiling = past_a_ceiling(
            variant,
            cell,
            fit.get(plan.main_cost()).map_or(0.0, |figure| figure.high),
        );
        if ceiling.is_some() {
            return Some(Self { withheld: ceiling, measured: fit.measured, ..Self::default() });
        }
        let why = match plan.target_is_alike() {
            true => "Every size that was measured is above the target.",
            false => {
                "The target has other keys or another workload, and it was not built with those."
            }
        };
        Some(Self { withheld: fit.law.is_none().then(|| why.into()), ..fit })
    }

    /// Each metric that it gives, with its figure.
    pub fn estimates<'a>(&self, plan: &'a Plan) -> impl Iterator<Item = (&'a Metric, Estimate)> {
        let estimate = |figure: Projection| Estimate {
            value: figure.value.round(),
            range: Some(figure.ends()),
        };
        plan.metrics.iter().filter_map(move |metric| Some((metric, estimate(self.get(metric)?))))
    }
}
