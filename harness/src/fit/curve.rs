//! Bytes against n, as one cell saw them.

use crate::models::median;
use crate::models::steps::{self, Stretch};
use crate::record::{Growth, Step};

/// A jump that the meter did not place itself must be this share of the bytes.
const VISIBLE: f64 = 0.005;
/// Between samples further apart than this ratio, a jump cannot be told from a bend.
const CLOSE: f64 = 1.25;
/// Between samples further apart than this, the shape of a doubling cannot be told.
const FAR: f64 = 1.3;
/// A stretch that is this many times as steep as both of its neighbours holds a jump.
const SUDDEN: f64 = 2.0;
/// A step that comes by chance may be this ratio of n early or late in another build.
const WANDER: f64 = 1.05;

/// Which of a structure's sizes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Live,
    Peak,
}

impl Size {
    pub fn of(self, point: &Point) -> f64 {
        if self == Self::Live { point.live } else { point.peak }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub n: f64,
    pub live: f64,
    /// The most held up to here.
    pub peak: f64,
}

/// A jump, less the steady growth across it.
#[derive(Clone, Copy, Debug)]
pub struct Jump {
    /// The last n before it, and the first after.
    pub since: f64,
    pub until: f64,
    pub rise: f64,
    /// The bytes that were held only during it.
    pub spike: f64,
}

impl Jump {
    /// The n that just fills what then grows.
    pub fn at(&self) -> f64 {
        (self.since + self.until - 1.0) / 2.0
    }

    /// The share by which `at` may be off.
    pub fn placement_error(&self) -> f64 {
        (self.until - self.since - 1.0) / 2.0 / self.at()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Curve {
    pub points: Vec<Point>,
    pub jumps: Vec<Jump>,
}

/// What the subject held before its first item.
fn empty_bytes(growth: &Growth) -> f64 {
    let empty = growth.timeline.first().filter(|first| first.n == 0);
    empty.map_or(0.0, |first| first.live as f64 + first.outside as f64)
}

/// Puts each reading that rises past the usual growth and falls back again, or the reverse, between
/// its neighbours, and gives their n. A host's own buffers come and go.
fn remove_strays(points: &mut [Point]) -> Vec<f64> {
    let slopes =
        points.windows(2).map(|pair| (pair[1].live - pair[0].live) / (pair[1].n - pair[0].n));
    let (usual, mut strays) = (median(slopes).unwrap_or(0.0), Vec::new());
    for i in 1..points.len().saturating_sub(1) {
        let [a, stray, b] = [points[i - 1], points[i], points[i + 1]];
        let [to, back] =
            [(a, stray), (stray, b)].map(|(a, b)| b.live - a.live - usual * (b.n - a.n));
        if (to + back).abs() < to.abs().min(back.abs()) && to.abs() > VISIBLE * stray.live {
            let between = a.live + (b.live - a.live) * (stray.n - a.n) / (b.n - a.n);
            points[i] = Point { live: between, peak: between + stray.peak - stray.live, ..stray };
            strays.push(stray.n);
        }
    }
    strays
}

impl Curve {
    /// What a subject took on top of its empty size, as it was filled.
    pub fn of_build(growth: &Growth) -> Self {
        let empty = empty_bytes(growth);
        let points = growth.timeline.iter().filter(|sample| sample.n > 0).map(|sample| {
            let outside = sample.outside as f64 - empty;
            let (live, peak) = (sample.live as f64 + outside, sample.peak as f64 + outside);
            Point { n: sample.n as f64, live, peak }
        });
        let mut points = Vec::from_iter(points);
        // The meter places every jump on its own heap, so there any other is noise.
        let off_heap = growth.timeline.iter().any(|s| s.outside > 0 || s.live > 2 * s.allocated);
        let strays = if off_heap { remove_strays(&mut points) } else { Vec::new() };
        let is_sound =
            |step: &&Step| !strays.iter().any(|&n| n == step.since as f64 || n == step.n as f64);
        let steps = growth
            .steps
            .iter()
            .filter(|step| 0 < step.since && step.since < step.n)
            .filter(is_sound);
        let jumps = steps.map(|step| Jump {
            since: step.since as f64,
            until: step.n as f64,
            rise: step.after as f64 - step.before as f64,
            spike: step.peak.saturating_sub(step.after) as f64,
        });
        Self::new(points, jumps.collect(), off_heap)
    }

    /// The totals of whole builds.
    pub fn of_totals(points: Vec<Point>) -> Self {
        Self::new(points, Vec::new(), true)
    }

    /// All that a build held, at every n where that is known: `empty`, and what `build` took on.
    pub fn whole(growth: &Growth, empty: &Self, build: &Self) -> Self {
        let (mut points, base) = (build.points.clone(), empty_bytes(growth));
        if growth.timeline.iter().all(|sample| sample.outside == 0 && sample.allocated > 0) {
            let edges = growth
                .steps
                .iter()
                .flat_map(|s| [(s.since, [s.before; 2]), (s.n, [s.after, s.peak])]);
            let point = |(n, [live, peak]): (u64, [u64; 2])| Point {
                n: n as f64,
                live: live as f64 - base,
                peak: peak as f64 - base,
            };
            points.extend(
                edges.chain(growth.curve.iter().copied()).filter(|point| point.0 > 0).map(point),
            );
        }
        let mut build = Self::new(points, Vec::new(), false);
        let mut most = 0.0f64;
        for point in &mut build.points {
            most = most.max(point.peak);
            point.peak = most;
        }
        let sizes = build
            .points
            .iter()
            .chain(&empty.points)
            .map(|point| point.n)
            .filter(|&n| n >= build.start() && n <= build.end());
        let point = |n: f64| {
            let [live, peak] =
                [Size::Live, Size::Peak].map(|size| empty.at(Size::Live, n) + build.at(size, n));
            Point { n, live, peak }
        };
        Self::new(sizes.map(point).collect(), Vec::new(), false)
    }

    /// With `bytes` less at every point.
    pub fn less(&self, bytes: f64) -> Self {
        let less = |point: &Point| Point {
            live: (point.live - bytes).max(1.0),
            peak: (point.peak - bytes).max(1.0),
            ..*point
        };
        Self { points: self.points.iter().map(less).collect(), jumps: Vec::new() }
    }

    /// The place of the first point at or past `n`, with one before it.
    fn gap(&self, n: f64) -> Option<usize> {
        let last = self.points.len().checked_sub(1).filter(|&last| last > 0)?;
        Some(self.points.partition_point(|point| point.n < n).clamp(1, last))
    }

    /// The bytes at `n`, which are taken to run straight between points.
    pub fn at(&self, size: Size, n: f64) -> f64 {
        let Some(gap) = self.gap(n) else {
            return self.points.first().map_or(0.0, |only| size.of(only));
        };
        let (a, b) = (&self.points[gap - 1], &self.points[gap]);
        size.of(a) + (size.of(b) - size.of(a)) * ((n - a.n) / (b.n - a.n)).clamp(0.0, 1.0)
    }

    /// The bytes at `n` if a jump between its two points has come by then, or else has not.
    fn with_jump(&self, size: Size, n: f64, has_come: bool) -> f64 {
        let slope = |gap: usize| {
            let (a, b) = (self.points.get(gap.checked_sub(1)?)?, self.points.get(gap)?);
            Some((size.of(b) - size.of(a)) / (b.n - a.n))
        };
        let Some(gap) = self.gap(n).filter(|&gap| self.points[gap].n > n) else {
            return self.at(size, n);
        };
        let beside = [gap - 1, gap + 1].map(slope).into_iter().flatten();
        if beside.clone().any(|beside| slope(gap) <= Some(SUDDEN * beside)) {
            return self.at(size, n);
        }
        let steady = beside.fold(slope(gap).unwrap_or(0.0), f64::min).max(0.0);
        let from = &self.points[gap - usize::from(!has_come)];
        size.of(from) + steady * (n - from.n)
    }

    /// The most that the bytes at `n` could be.
    pub fn after(&self, size: Size, n: f64) -> f64 {
        self.with_jump(size, n, true)
    }

    /// The least.
    pub fn before(&self, size: Size, n: f64) -> f64 {
        self.with_jump(size, n, false)
    }

    /// The smallest n from which on no two points are far apart.
    pub fn start(&self) -> f64 {
        let far = self.points.windows(2).rfind(|pair| pair[1].n > FAR * pair[0].n + 1.0);
        far.map(|pair| &pair[1]).or(self.points.first()).map_or(0.0, |point| point.n)
    }

    /// The size of an empty subject, against the n that it was made for.
    pub fn of_empty(growth: &Growth) -> Self {
        let point = |n: u64, bytes: f64| Point { n: n as f64, live: bytes, peak: bytes };
        if !growth.presized.is_empty() {
            let outside = growth.timeline.first().map_or(0.0, |empty| empty.outside as f64);
            let points = growth.presized.iter().map(|&(n, bytes)| point(n, bytes as f64 + outside));
            return Self::new(points.collect(), Vec::new(), true);
        }
        let empty = empty_bytes(growth);
        Self::new(
            growth.timeline.iter().map(|sample| point(sample.n, empty)).collect(),
            Vec::new(),
            false,
        )
    }

    /// Takes steady growth out of the jumps. `find_more` adds those that show between samples.
    fn new(mut points: Vec<Point>, mut jumps: Vec<Jump>, find_more: bool) -> Self {
        points.sort_by(|a, b| a.n.total_cmp(&b.n));
        points.dedup_by_key(|point| point.n);
        let known =
            |pair: &&[Point]| jumps.iter().any(|j| j.until > pair[0].n && j.since < pair[1].n);
        let calm = points
            .windows(2)
            .filter(|pair| !known(pair))
            .map(|pair| [0, 1].map(|i| (pair[i].n, pair[i].live)));
        let is_sudden = |[a, b]: &Stretch, _: f64, excess: f64| {
            find_more && b.0 < CLOSE * a.0 && excess > VISIBLE * b.1.abs()
        };
        let (slope, sudden) = steps::among(&calm.collect::<Vec<_>>(), is_sudden);
        jumps.iter_mut().for_each(|jump| jump.rise -= slope * (jump.until - jump.since));
        jumps.extend(sudden.into_iter().map(|([a, b], rise)| Jump {
            since: a.0,
            until: b.0,
            rise,
            spike: 0.0,
        }));
        jumps.sort_by(|a, b| a.at().total_cmp(&b.at()));
        Self { points, jumps }
    }

    /// The largest n that was seen.
    pub fn end(&self) -> f64 {
        self.points.last().map_or(0.0, |point| point.n)
    }

    /// What had been seen by `n`.
    pub fn up_to(&self, n: f64) -> Self {
        let points: Vec<Point> = self.points.iter().filter(|point| point.n <= n).copied().collect();
        let end = points.last().map_or(0.0, |point| point.n);
        Self {
            points,
            jumps: self.jumps.iter().filter(|jump| jump.until <= end).copied().collect(),
        }
    }

    /// The least and the most live bytes around `n`, with a margin for steps that come by chance.
    pub fn around(&self, n: f64) -> Option<(f64, f64)> {
        let below = self.points.iter().rfind(|point| point.n <= n / WANDER)?;
        let above =
            self.points.iter().find(|point| point.n >= n * WANDER).or(self.points.last())?;
        Some((below.live.min(above.live), below.live.max(above.live)))
    }
}
