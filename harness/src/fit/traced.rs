//! Projects a curve that was followed closely, by its staircases or by its likeness to itself.

use super::curve::{Curve, Size};
use super::projection::{self, Basis, Doubt, NARROWEST, Projection, WRONG, stretched};
use super::shape::Shape;
use super::similar::{Similar, mean_each};
use super::trend::Trend;
use crate::record::Growth;

/// Back-tests learn from this fraction of a curve, and from each doubling of it short of the whole.
pub const SPAN: f64 = 8.0;
/// Below this n, a table's steps are too small for the meter to record.
pub const MIN_N: f64 = 1000.0;
/// The share of the bytes that may hang on which side of a step n falls.
const DECIDABLE: f64 = 0.005;
/// Rounding to pages moves any figure by about this many bytes.
const SLACK: f64 = 16384.0;

/// A bend grows when each change in an item's cost is this many times the one before.
const LEAST_PACE: f64 = 1.1;
/// Two such paces are steady within this ratio. Noise keeps no steady pace.
const STEADY_PACE: std::ops::Range<f64> = 0.7..1.4;
/// A change of this share in an item's cost is a bend, steady or not.
const LARGE_BEND: f64 = 0.03;
/// A bend is carried a long way, and may come to this many times more or less.
const BEND_MARGIN: f64 = 3.0;
/// A cost is learned from the last two doublings, and so is that of this many before the end.
const COST_LAG: f64 = 0.7;
/// A bend of fewer bytes than this over the whole build is rounding.
const SMALLEST_BEND: f64 = 1024.0;
/// A fixed part of up to this share of the bytes needs no smaller cell to confirm it.
const UNPROVEN_SHARE: f64 = 0.01;
/// A smaller cell lies on the curve within this share, since it has other keys.
const ON_CURVE: f64 = 0.05;

/// A curve, and the shapes learned from an eighth, a quarter, a half and all of it.
#[derive(Clone, Debug)]
struct Part {
    curve: Curve,
    laws: [(f64, Shape); 4],
}

impl Part {
    fn new(curve: Curve) -> Self {
        let learn = |share: f64| {
            (curve.end() * share, Shape::learn(&curve.up_to(curve.end() * share + 1.0)))
        };
        Self { laws: [1.0 / SPAN, 0.25, 0.5, 1.0].map(learn), curve }
    }

    fn law(&self) -> &Shape {
        &self.laws[3].1
    }

    /// The bytes that the target would gain, or lose, if the cost of an item went on changing as it
    /// did with each doubling. A bend too small to fail a back-test can be most of the bytes there.
    fn bend(&self, target: f64) -> f64 {
        let changes = [0, 1, 2].map(|i| self.laws[i + 1].1.each - self.laws[i].1.each);
        let (earlier, pace) = (changes[1] / changes[0], changes[2] / changes[1]);
        let steady = STEADY_PACE.contains(&(pace / earlier));
        let large = changes[2].abs() > LARGE_BEND * self.law().each.abs();
        if !(pace > LEAST_PACE
            && (steady || large)
            && changes[2].abs() * self.curve.end() > SMALLEST_BEND)
        {
            return 0.0;
        }
        let doublings = (target / self.curve.end()).log2();
        // Only the later items have the later costs.
        changes[2] * pace * (pace.powf(doublings + COST_LAG) - 1.0) / (pace - 1.0) * target
            / (1.0 + pace.log2())
    }

    /// The worst error of law number `i` on the points that it has not seen, as bytes at the target.
    ///
    /// A large constant would hide an error in the part that grows, so errors are scaled by how
    /// much that part grows.
    fn back_test(&self, i: usize, size: Size, target: f64) -> f64 {
        let ((seen, law), fixed) = (&self.laws[i], self.law().constant.max(0.0));
        let growth = (self.law().at(size, target) - fixed).abs();
        let unseen = self.curve.points.iter().filter(|point| point.n > seen + 1.0);
        let decidable =
            unseen.filter(|point| law.undecided(point.n) <= DECIDABLE * point.live.abs());
        let errors = decidable.map(|point| {
            let error = (law.at(size, point.n) - size.of(point)).abs();
            // Nothing in a law grows faster than n, give or take a step.
            error
                * (growth / (size.of(point) - fixed).abs().max(1.0))
                    .clamp(1.0, 1.0 + 2.0 * target / point.n)
        });
        errors.fold(0.0, f64::max)
    }
}

/// The two things that make up a structure's size: what it starts with, and what it takes on.
#[derive(Clone, Debug)]
pub struct Traced {
    empty: Part,
    build: Part,
    /// Bytes that this build shows as fixed, but that may have been taken for its size.
    unproven: f64,
    /// The sum of the two, with every point that is known.
    whole: Curve,
    similar: Option<Similar>,
}

impl Traced {
    pub fn new(growth: &Growth, noise: f64) -> Self {
        let (empty, build) =
            (Part::new(Curve::of_empty(growth)), Part::new(Curve::of_build(growth)));
        // Weighing empty subjects settles what they take on the heap, and nothing else.
        let unweighed = match growth.presized.is_empty() {
            true => empty.law().constant,
            false => growth.timeline.first().map_or(0.0, |empty| empty.outside as f64),
        };
        let whole = Curve::whole(growth, &empty.curve, &build.curve);
        Self::of(unweighed + build.law().constant, empty, build, whole, noise)
    }

    /// From the totals of many whole builds.
    pub fn of_totals(curve: Curve, noise: f64) -> Self {
        Self::of(0.0, Part::new(Curve::default()), Part::new(curve.clone()), curve, noise)
    }

    fn of(unproven: f64, empty: Part, build: Part, whole: Curve, noise: f64) -> Self {
        let similar = Similar::learn(&whole, noise);
        Self { empty, build, unproven, whole, similar }
    }

    pub fn end(&self) -> f64 {
        self.build.curve.end()
    }

    /// The laws of the empty structure and of the build.
    pub fn laws(&self) -> [&Shape; 2] {
        [self.empty.law(), self.build.law()]
    }

    fn sum(&self, of: impl Fn(&Part, Size) -> f64, size: Size) -> f64 {
        // An empty structure is never resized.
        of(&self.empty, Size::Live) + of(&self.build, size)
    }

    pub fn next_step(&self, n: f64) -> Option<f64> {
        self.laws().iter().filter_map(|law| law.next_step(n)).min_by(f64::total_cmp)
    }

    /// Whether this build stands for every size, given the (n, live bytes) of all cells up to it.
    /// It does not where the structure is laid out for the size that it is told.
    pub fn stands_for(&self, cells: &[(f64, f64)], noise: f64) -> bool {
        let end = self.build.curve.end();
        let mut proven =
            self.unproven <= UNPROVEN_SHARE * cells.last().map_or(0.0, |cell| cell.1) + SLACK;
        for &(n, live) in cells {
            let slack = ON_CURVE * live + SLACK + 2.0 * noise;
            let seen = self.empty.curve.around(n).zip(self.build.curve.around(n));
            if seen.is_some_and(|(a, b)| !(a.0 + b.0 - slack..=a.1 + b.1 + slack).contains(&live)) {
                return false;
            }
            // Within a doubling, a table made for either size may be the same.
            proven |= 2.0 * n < end && (seen.is_some() || live + slack >= self.unproven);
        }
        proven
    }

    /// By a constant, a cost for each item and staircases, unless its back-test refutes that law.
    fn by_stairs(&self, size: Size, target: f64) -> Option<Projection> {
        let (value, reach) =
            (self.sum(|part, size| part.law().at(size, target), size), target / self.end());
        let share = |bytes: f64| bytes / value.max(1.0);
        let mean = mean_each(self.end(), |n| self.whole.at(size, n));
        let error = |i: usize| {
            // Points near a step are left out of the first test, and a wrong staircase has many.
            let learned =
                mean_each(self.end(), |n| self.sum(|part, size| part.laws[i].1.at(size, n), size));
            share(self.sum(|part, size| part.back_test(i, size, target), size))
                .max((learned / mean - 1.0).abs())
        };
        let errors = [0, 1, 2].map(error);
        let from_quarter = errors[1].max(errors[2]);
        // An eighth may be too little to show three steps, or belong to an earlier regime.
        let bands = [
            stretched(errors[0].max(from_quarter), SPAN, reach),
            stretched(from_quarter, SPAN / 2.0, reach),
        ];
        let band = bands[0]
            .min(bands[1])
            .max(share(self.sum(|part, _| part.law().ratio_doubt(target), size)));

        let moved = [true, false].map(|is_early| {
            self.sum(|part, size| part.law().with_steps_moved(size, target, is_early), size)
        });
        let figure = Projection::new(value, Basis::Stairs).at_least(band, Doubt::Uneven);
        let figure = moved.into_iter().fold(figure, |figure, bytes| {
            let is_step = share((bytes - value).abs()) > DECIDABLE;
            if is_step {
                figure.with(bytes * (1.0 + band.copysign(bytes - value)), Doubt::NearStep)
            } else {
                figure
            }
        });
        (self.end() >= MIN_N && band <= WRONG).then_some(figure)
    }

    /// `noise` is the bytes by which a reading may be off.
    pub fn project(&self, size: Size, target: f64, noise: f64) -> Option<Projection> {
        let similar =
            self.similar.as_ref().and_then(|similar| similar.project(size, target, noise));
        let stairs = self.by_stairs(size, target);
        let bend = self.sum(|part, _| part.bend(target), size);
        match stairs {
            // A line through the noise of level bytes would be carried a long way.
            _ if noise > 0.0
                && similar.is_some_and(|other| other.basis == Basis::Similar(Trend::Level)) =>
            {
                similar
            }
            // Large steps hide a small bend from the other law.
            Some(stairs) if bend > (stairs.high - stairs.value).max(NARROWEST * stairs.value) => {
                let is_seen = |other: &Projection| {
                    other.value > stairs.low + bend / BEND_MARGIN && !other.is_rough()
                };
                // It may also be part of a long wave, as in a trie, and turn back.
                let ends = [
                    stairs.low.min(similar.map_or(f64::MAX, |other| other.low)),
                    stairs.high + BEND_MARGIN * bend,
                ];
                let bent = ends.into_iter().fold(stairs.map(|bytes| bytes + bend), |bent, end| {
                    bent.with(end, Doubt::Quickening)
                });
                similar.filter(is_seen).or(Some(bent))
            }
            Some(stairs) if -bend > (stairs.value - stairs.low).max(NARROWEST * stairs.value) => {
                Some(similar.unwrap_or(stairs).with(stairs.value + bend, Doubt::Slowing))
            }
            _ => projection::best(stairs.into_iter().chain(similar)),
        }
    }
}
