//! Projects from the totals of whole builds, for bytes that one build does not pass through.

use std::ops::Range;

use super::projection::{self, Basis, Doubt, Projection, WRONG, stretched};
use super::shape::line;
use super::trend::{Terms, fixed_part};

/// Smaller builds than the last few are more likely to belong to another regime.
const MOST_BUILDS: usize = 4;
const APART: f64 = 1.4;
/// Two sizes are out of phase where their ratio is this far into a doubling.
const OUT_OF_PHASE: Range<f64> = 0.15..0.85;
/// With nothing to test a law on, a table may be this many times as full or as empty at the target.
const UNTESTED: f64 = 2.0;

/// The bytes of each n, ascending.
#[derive(Clone, Copy)]
pub struct Totals<'a> {
    pub points: &'a [(f64, f64)],
    /// The bytes by which one may be off.
    pub noise: f64,
}

impl Totals<'_> {
    /// The line through the two largest builds, if lines through smaller ones bear it out. Sizes that
    /// are powers of two apart cannot, since there a table that doubles looks straight.
    fn by_line(self, target: f64) -> Option<Projection> {
        // A line through two that are close together would be mostly their noise.
        let mut builds = Vec::from_iter(self.points.iter().rev().copied());
        builds.dedup_by(|smaller, kept| APART * smaller.0 > kept.0);
        builds.truncate(MOST_BUILDS);
        builds.reverse();
        let [.., _, next, last] = builds[..] else { return None };
        let out_of_phase =
            |build: &(f64, f64)| OUT_OF_PHASE.contains(&(last.0 / build.0).log2().fract());
        let first = if out_of_phase(&next) { builds.len() - 3 } else { 0 };
        builds[first + 1..].iter().find(|build| out_of_phase(build))?;
        let through = |pair: &[(f64, f64)], n: f64| {
            let (constant, each) = line(pair);
            constant + each * n
        };
        let value = through(&[next, last], target);
        let mut error: f64 = 0.0;
        for i in first + 1..builds.len() {
            for &(n, bytes) in &builds[i + 1..] {
                // An error in the slope grows with the distance, however small a share of the bytes it is here.
                let off = (through(&builds[i - 1..=i], n) - bytes).abs();
                error = error
                    .max(off / bytes.max(1.0))
                    .max((off - self.noise) * target / n / value.max(1.0));
            }
        }
        let band = stretched(error, last.0 / builds[first + 1].0, target / last.0);
        (band <= WRONG).then(|| Projection::new(value, Basis::Line).at_least(band, Doubt::Uneven))
    }

    /// The largest builds that are at halvings of `target`, with none left out between them.
    fn halvings(self, target: f64) -> Vec<(f64, f64)> {
        let at = |n: f64| self.points.iter().find(|point| (point.0 - n).abs() <= 1.0).copied();
        let sizes =
            std::iter::successors(Some(target), |n| Some(n / 2.0).filter(|&half| half >= 1.0));
        let mut found =
            Vec::from_iter(sizes.map(at).skip_while(Option::is_none).map_while(|point| point));
        found.reverse();
        found
    }

    /// By the trend of the target's halvings. Whatever doubles is as full in each as at the target.
    pub fn by_halvings(self, target: f64) -> Option<Projection> {
        let points = self.halvings(target);
        let (&[first, twice], &(n, bytes)) = (points.first_chunk()?, points.last()?);
        let (fixed, doublings) = (fixed_part(first.1, twice.1), (target / n).log2());
        let grown = |bytes: f64| (bytes - fixed).max(f64::MIN_POSITIVE);
        let each = Vec::from_iter(points.iter().map(|&(n, bytes)| grown(bytes) / n));
        let noise = self.noise / grown(bytes).max(1.0);
        let figure = Terms(&each)
            .project(noise, doublings, |terms, law| target * terms.carry(law, doublings))?;
        // Nothing holds less for having had more items, though noise can tilt a level line down.
        Some(figure.map(|figure| (fixed + figure).max(bytes)))
    }

    /// From the halvings of some other size, which say what lies to either side of `target`. Any
    /// builds between the last two of them show the way from one side to the other.
    fn between_halvings(self, target: f64) -> Option<Projection> {
        let (n, _) = self.points.iter().rev().find(|point| self.halvings(point.0).len() > 2)?;
        let (&[next, last], scale) =
            (self.halvings(*n).last_chunk()?, (target / n).log2().ceil().exp2());
        let (low, high) = (self.by_halvings(n * scale / 2.0)?, self.by_halvings(n * scale)?);
        let scaled = |(n, bytes): (f64, f64)| {
            let share = if last.1 > next.1 {
                (bytes - next.1) / (last.1 - next.1)
            } else {
                f64::from(n == last.0)
            };
            low.map(|end| end * (1.0 - share)).plus(high.map(|end| end * share))
        };
        let place = self.points.partition_point(|point| point.0 < target / scale).max(1);
        let (a, b) = (self.points[place - 1], *self.points.get(place)?);
        let (below, above) = (scaled(a), scaled(b));
        let value =
            below.value + (above.value - below.value) * (target / scale - a.0) / (b.0 - a.0);
        Some(
            Projection::new(value, high.basis)
                .with(below.low, Doubt::InPhase)
                .with(above.high, Doubt::InPhase),
        )
    }

    /// Where no law can be tested, or none passes: a line, and all that steps could make of it.
    fn untested(self, target: f64) -> Option<Projection> {
        let (n, bytes) = *self.points.last()?;
        let in_proportion = bytes * target / n;
        let Some(&[next, last]) = self.points.last_chunk() else {
            let figure =
                Projection::new(in_proportion, Basis::Line).with(bytes, Doubt::TooFewSizes);
            return Some(figure.with(UNTESTED * in_proportion, Doubt::TooFewSizes));
        };
        let (constant, each) = line(&[next, last]);
        let by_power =
            bytes * (target / n).powf((bytes / next.1.max(1.0)).ln() / (n / next.0).ln());
        let (value, doubt) = (
            constant + each * target,
            if self.points.len() > 2 { Doubt::Uneven } else { Doubt::TooFewSizes },
        );
        let ends = [
            bytes + (value - bytes) / UNTESTED,
            bytes + (value - bytes) * UNTESTED,
            by_power.min(UNTESTED * in_proportion * target / n),
        ];
        Some(
            ends.into_iter()
                .fold(Projection::new(value, Basis::Line), |figure, end| figure.with(end, doubt)),
        )
    }

    pub fn project(self, target: f64) -> Option<Projection> {
        let tested =
            projection::best(self.by_halvings(target).into_iter().chain(self.by_line(target)));
        tested.or_else(|| self.between_halvings(target)).or_else(|| self.untested(target))
    }
}
