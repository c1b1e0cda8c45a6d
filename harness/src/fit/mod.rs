//! Learns a growth law from measurements alone: a pure function from a series to a [`Law`].

mod creep;
mod curve;
mod projection;
mod shape;
mod similar;
mod stairs;
mod terms;
#[cfg(test)]
mod tests;
mod totals;
mod traced;
mod trend;

pub use creep::Added;
pub use curve::Size;
pub use projection::{Basis, Doubt, NARROWEST, Projection, ROUGH};
pub use terms::Term;
pub use totals::Totals;
pub use trend::Trend;

use crate::record::Growth;
use curve::{Curve, Point};
use shape::Shape;
use traced::Traced;

/// A timeline with fewer samples is not from a build that was watched closely.
const MIN_SAMPLES: usize = 24;
/// Totals are a curve where there are many over at least this ratio of sizes.
const LEAST_SPAN: f64 = 7.9;
/// A part of the bytes that is smaller than this share of them is left out.
const NEGLIGIBLE: f64 = 0.002;
/// No law is inverted past this n, which is the largest that a spec takes.
pub const LARGEST_N: u64 = 1_000_000_000_000_000;

/// The bytes of one size, from end to end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Total {
    pub n: f64,
    pub live: f64,
    pub peak: f64,
    /// Live bytes after the last item, and what they became and reached as the build was finished.
    pub filled: f64,
    pub finished: f64,
    pub finish_peak: f64,
}

impl Total {
    /// The totals of a build that grew as `growth` says.
    pub fn new(n: u64, live: f64, peak: f64, growth: &Growth) -> Self {
        let filled =
            growth.timeline.last().map_or(live, |last| last.live as f64 + last.outside as f64);
        let finished = if growth.timeline.is_empty() { live } else { growth.finish_live as f64 };
        Self {
            n: n as f64,
            live,
            peak,
            filled,
            finished,
            finish_peak: finished.max(growth.finish_peak as f64),
        }
    }

    fn of(&self, size: Size) -> f64 {
        if size == Size::Live { self.live } else { self.peak }
    }

    /// What finishing adds to the filled structure.
    fn finishing(&self, size: Size) -> f64 {
        (if size == Size::Live { self.finished } else { self.finish_peak }) - self.filled
    }

    fn less(self, bytes: f64) -> Self {
        let [live, peak, filled, finished, finish_peak] =
            [self.live, self.peak, self.filled, self.finished, self.finish_peak]
                .map(|figure| (figure - bytes).max(0.0));
        Self { live, peak, filled, finished, finish_peak, ..self }
    }
}

/// How a structure's bytes grow with n.
#[derive(Clone, Debug)]
pub struct Law {
    /// By n, and less what `added` gives.
    totals: Vec<Total>,
    last: Total,
    /// The growth of the largest build, where that stands for every size.
    traced: Option<Traced>,
    /// The curve of the totals, where they are close together.
    bisected: Option<Traced>,
    added: Added,
    /// The bytes by which a reading may be off.
    noise: f64,
}

/// The curve of the last run of totals that are close together over a wide span.
fn bisected(totals: &[Total], noise: f64) -> Option<Traced> {
    let point = |total: &Total| Point { n: total.n, live: total.live, peak: total.peak };
    let curves = (1..=totals.len())
        .rev()
        .map(|count| Curve::of_totals(totals[..count].iter().map(point).collect()));
    curves
        .into_iter()
        .find(|curve| curve.end() >= LEAST_SPAN * curve.start())
        .map(|curve| Traced::of_totals(curve, noise))
}

impl Law {
    /// Learns from the `totals` of ascending sizes, and from the `growth` of the largest. `added` is
    /// what longer ids are known to add, and `noise` the bytes by which a reading may be off.
    pub fn fit(totals: Vec<Total>, growth: &Growth, added: Added, noise: f64) -> Option<Self> {
        let last = *totals.last()?;
        // What is rebuilt as it is finished may not keep its ids.
        let added = if last.finishing(Size::Live) < -NEGLIGIBLE * last.filled {
            Added::default()
        } else {
            added
        };
        let totals = Vec::from_iter(totals.into_iter().map(|total| total.less(added.by(total.n))));
        let is_complete = growth.timeline.len() >= MIN_SAMPLES
            && growth.timeline.last().is_some_and(|end| end.n as f64 == last.n);
        let filled: Vec<(f64, f64)> = totals.iter().map(|total| (total.n, total.filled)).collect();
        let traced = is_complete
            .then(|| Traced::new(&added.taken_from(growth), noise))
            .filter(|traced| traced.stands_for(&filled, noise));
        Some(Self {
            last: totals[totals.len() - 1],
            bisected: bisected(&totals, noise),
            totals,
            traced,
            added,
            noise,
        })
    }

    /// Whether one build passes through all the bytes of this `size`.
    pub fn is_followed(&self, size: Size) -> bool {
        let finishing = self.last.finishing(size);
        // Only live bytes can fall as a build is finished.
        let change = if size == Size::Live { finishing.abs() } else { finishing };
        self.traced.is_some() && change <= NEGLIGIBLE * self.last.filled + 3.0 * self.noise
    }

    fn through_totals(
        &self,
        size: Size,
        n: f64,
        part: fn(&Total, Size) -> f64,
    ) -> Option<Projection> {
        let points = Vec::from_iter(self.totals.iter().map(|total| (total.n, part(total, size))));
        Totals { points: &points, noise: self.noise }.project(n)
    }

    /// By the curve of the totals, which each larger build then tests.
    fn through_bisected(&self, size: Size, n: f64) -> Option<Projection> {
        let curve = self.bisected.as_ref()?;
        let error = |total: &Total| {
            Some((curve.project(size, total.n, self.noise)?.value / total.of(size) - 1.0).abs())
        };
        let worst = self
            .totals
            .iter()
            .filter(|total| total.n > curve.end())
            .filter_map(error)
            .fold(0.0, f64::max);
        Some(curve.project(size, n, self.noise)?.at_least(2.0 * worst, Doubt::Uneven))
    }

    /// The bytes at `n`, if ids never got longer.
    fn evaluate(&self, size: Size, n: f64) -> Option<Projection> {
        let traced = |size: Size| self.traced.as_ref()?.project(size, n, self.noise);
        if let Some(figure) = traced(size).filter(|_| self.is_followed(size)) {
            return Some(figure);
        }
        // Finishing either adds to what was filled, or replaces it.
        let added = || {
            let sum = traced(Size::Live)?.plus(
                self.through_totals(size, n, Total::finishing)
                    .filter(|_| self.last.finishing(size) > 0.0)?,
            );
            let filling = traced(size)?;
            Some(if filling.value > sum.value {
                filling.with(sum.high.max(filling.value), sum.doubt)
            } else {
                sum.with(filling.high.max(sum.value), filling.doubt)
            })
        };
        let (bisected, totals) =
            (self.through_bisected(size, n), self.through_totals(size, n, Total::of));
        // Halvings go further back, and so show a trend better, but they cannot see a step nearby.
        let is_trend = bisected
            .is_none_or(|figure| matches!(figure.doubt, Doubt::Slowing | Doubt::Quickening));
        let whole = projection::best(bisected.into_iter().chain(totals.filter(|_| is_trend)));
        projection::best(whole.into_iter().chain(added()))
    }

    /// The bytes at `n`, which is no smaller than the largest size that was built.
    pub fn at(&self, size: Size, n: u64) -> Projection {
        let (n, last) = (n as f64, self.last.of(size));
        let measured = Projection::new(last, Basis::Line);
        let figure = if n == self.last.n { None } else { self.evaluate(size, n) };
        // Nothing holds less for having had more items, though a trend may be carried too far.
        let figure = figure
            .unwrap_or(measured)
            .map(|bytes| bytes.max(last * (1.0 - NARROWEST) - self.noise));
        let step = self.traced.as_ref().and_then(|traced| traced.laws()[1].last_step(n));
        let figure = match step.filter(|_| size == Size::Peak && self.added.by(n) > 0.0) {
            // The peak may be at a resize, when fewer ids were long.
            Some(step) => {
                let live = self.at(Size::Live, n as u64).value;
                figure.map(|bytes| (bytes + self.added.by(step)).max(live * bytes / figure.value))
            }
            None => figure.map(|bytes| bytes + self.added.by(n)),
        };
        let doubt = if self.last.n < traced::MIN_N { Doubt::TooFewSizes } else { figure.doubt };
        Projection { doubt, ..figure.at_least(NARROWEST, doubt) }
    }

    /// The largest n that is sure to fit in `bytes`, from the largest measured size up.
    pub fn largest_within(&self, size: Size, bytes: f64) -> Option<u64> {
        let fits = |n: u64| self.at(size, n).high <= bytes;
        let from = self.last.n as u64;
        fits(from).then(|| crate::models::last_where(from, LARGEST_N, fits))
    }

    /// The first n above `n` at which something grows by a step.
    pub fn next_step(&self, n: u64) -> Option<u64> {
        Some(self.traced.as_ref().or(self.bisected.as_ref())?.next_step(n as f64)? as u64)
    }

    /// The parts that make up the `live` bytes that it gives at `n`.
    pub fn terms(&self, n: u64, live: Projection) -> Vec<Term> {
        let (Total { n: end, finished, .. }, n) = (self.last, n as f64);
        let (plain, on_finish) = (live.value - self.added.by(n), self.last.finishing(Size::Live));
        let curve = self.bisected.as_ref().filter(|_| !self.is_followed(Size::Live));
        let mut terms = match (live.basis, curve.or(self.traced.as_ref())) {
            (Basis::Stairs, Some(traced)) => {
                let is_added = curve.is_none() && on_finish.abs() > NEGLIGIBLE * finished;
                terms::of(traced.laws(), end, finished)
                    .into_iter()
                    .chain(is_added.then_some(Term::OnFinish(on_finish / end)))
                    .collect()
            }
            (Basis::Similar(Trend::Level), _) => vec![Term::Fixed(plain)],
            (Basis::Similar(trend), _) => vec![Term::Similar(trend, plain / n)],
            _ => {
                let (constant, each) = shape::line(&[(end, finished), (n, plain)]);
                terms::of(
                    [&Shape::straight(0.0, 0.0), &Shape::straight(constant, each)],
                    end,
                    finished,
                )
            }
        };
        let rise = self.added.last_rise(n).filter(|_| self.added.by(n) > NEGLIGIBLE * live.value);
        terms.extend(rise.map(|(from, bytes)| Term::LongerIds(from, bytes)));
        terms
    }

    /// Whether `other` gives the same live bytes, within `share`, all the way up to `n`.
    pub fn is_like(&self, other: &Self, n: u64, share: f64) -> bool {
        // A ratio that is no simple fraction falls on every part of a staircase.
        let sizes = std::iter::successors(Some(n as f64), |n| Some(n / std::f64::consts::E.sqrt()));
        sizes.take_while(|&n| n >= self.last.n.max(other.last.n)).all(|n| {
            let [a, b] = [self, other].map(|law| law.at(Size::Live, n as u64));
            match a.is_rough() || b.is_rough() {
                true => a.low <= b.high && b.low <= a.high,
                false => (a.value - b.value).abs() <= share * a.value,
            }
        })
    }
}
