//! Growth that is self-similar: each doubling of n repeats the last, about a trend.
//!
//! The target is then like its own halvings, whatever steps or waves the curve has, and none of
//! them needs a name.

use super::curve::{Curve, Size};
use super::projection::{Basis, Doubt, NARROWEST, Projection};
use super::trend::{Terms, Trend, fixed_part};

/// A doubling is looked at in this many places.
const PHASES: usize = 192;
/// The most doublings that a trend is learned from. Below the least n, rounding to pages is most of it.
const DOUBLINGS: u32 = 5;
const LEAST_N: f64 = 200.0;
/// A step may be this share of n from its place, for a table's rounding of its capacity.
const LEAST_DRIFT: f64 = 0.003;
/// The places that are looked at to either side of the target's, for a step.
const NEARBY: i32 = 8;
/// Where two doublings differ by this share, a step has moved.
const MOVED: f64 = 0.1;
/// Steps are taken to move as far as they did in any of this many doublings.
const DRIFTS: usize = 2;
/// Where they may have moved by this share of n, the target could be anywhere between two of them.
const LOST: f64 = 0.3;
/// The differences between two doublings are below the usual one at this share of places.
const USUAL: f64 = 0.75;
/// Such differences add up like a random walk, and the range is this many of its deviations.
const UNLIKE_MARGIN: f64 = 1.5;
/// Bytes that stand still over this ratio of n are not waiting for a table to double, and over its
/// square not for one to grow fourfold.
const STILL: f64 = 2.05;
/// They stand still if they move by at most this many times the noise, and this share.
const STILL_NOISE: f64 = 3.0;
const STILL_SHARE: f64 = 0.05;
/// Standing still over this ratio is a pause. Earlier ones are looked for within this one of the end.
const PAUSE: f64 = 1.3;
const EARLIER: f64 = 16.0;
/// The mean of a fixed part over a doubling is this many times that at its middle.
const MEAN_OVER_MIDDLE: f64 = 1.020_14;

/// The bytes for each item that `bytes` gives throughout the doubling up to `end`.
fn each(end: f64, bytes: impl Fn(f64) -> f64) -> Vec<f64> {
    let sizes = (0..PHASES).map(|phase| end * ((phase as f64 + 0.5) / PHASES as f64 - 1.0).exp2());
    sizes.map(|n| bytes(n) / n).collect()
}

pub fn mean_each(end: f64, bytes: impl Fn(f64) -> f64) -> f64 {
    mean(&each(end, bytes))
}

fn mean(figures: &[f64]) -> f64 {
    figures.iter().sum::<f64>() / figures.len() as f64
}

/// The shares by which a doubling differs from the one before, besides the trend, ascending.
/// `noise` is how far off the earlier one's bytes for each item may be.
fn differences([next, last]: &[Vec<f64>; 2], noise: f64) -> Vec<f64> {
    let (before, after) = (mean(next), mean(last));
    let off = |phase: usize| {
        // A fixed part changes most early in a doubling, and that is no difference of shape.
        let fixed = (after - before) * (0.5 - phase as f64 / PHASES as f64).exp2();
        let trends = [fixed, after - before, next[phase] * (after / before - 1.0)];
        let offs = trends.map(|trend| (last[phase] - next[phase] - trend).abs());
        (offs.into_iter().fold(f64::MAX, f64::min) - noise).max(0.0) / last[phase]
    };
    let mut offs = Vec::from_iter((0..PHASES).map(off));
    offs.sort_by(f64::total_cmp);
    offs
}

fn extremes(ratios: impl Iterator<Item = f64>) -> [f64; 2] {
    ratios.fold([1.0; 2], |[least, most], ratio| [ratio.min(least), ratio.max(most)])
}

/// With each end of its range moved by one of `ratios`.
fn widened(figure: Projection, ratios: [f64; 2], doubt: Doubt) -> Projection {
    figure.with(figure.low * ratios[0], doubt).with(figure.high * ratios[1], doubt)
}

#[derive(Clone, Debug)]
pub struct Similar {
    fixed: f64,
    /// What grows.
    curve: Curve,
    /// For live bytes and the peak: the bytes for each item through each doubling, the last one last.
    doublings: [Vec<Vec<f64>>; 2],
    /// The share of n by which a step moves from one doubling to the next.
    drift: f64,
}

impl Similar {
    /// `noise` is the bytes by which a reading may be off.
    pub fn learn(curve: &Curve, noise: f64) -> Option<Self> {
        let (end, start) = (curve.end(), curve.start().max(LEAST_N));
        let count = Some((((end / start).log2() + 0.05).floor() as u32).min(DOUBLINGS))
            .filter(|&count| count > 2)?;
        let [first, twice] = [1, 2].map(|back| {
            let end = end / f64::from(count - back).exp2();
            end * mean_each(end, |n| curve.at(Size::Live, n))
                / std::f64::consts::SQRT_2
                / MEAN_OVER_MIDDLE
        });
        let fixed = fixed_part(first, twice);
        let curve = curve.less(fixed);
        let doublings = [Size::Live, Size::Peak].map(|size| {
            Vec::from_iter(
                (0..count)
                    .rev()
                    .map(|back| each(end / f64::from(back).exp2(), |n| curve.at(size, n))),
            )
        });
        // The two have the same steps, which one may show better.
        let pairs =
            doublings.iter().flat_map(|all| all.array_windows().rev().take(DRIFTS).zip(0..));
        let moved = |(pair, back): (_, i32)| {
            let offs = differences(pair, noise / end * 2f64.powi(back + 2));
            offs.iter().filter(|&&off| off > MOVED).count()
        };
        let moved = pairs.map(moved).max()?;
        Some(Self {
            fixed,
            curve,
            doublings,
            drift: std::f64::consts::LN_2 * moved as f64 / PHASES as f64,
        })
    }

    /// The least and the most bytes for each item within a ratio `margin` of `n`, over those at `n`.
    fn around(&self, size: Size, n: f64, margin: f64) -> [f64; 2] {
        let curve = &self.curve;
        extremes((-NEARBY..=NEARBY).flat_map(|i| {
            let there = n * margin.powf(f64::from(i) / f64::from(NEARBY));
            // Just past the end, the doubling before shows what comes.
            let [here, there] = [n, there].map(|n| if there > curve.end() { n / 2.0 } else { n });
            let bytes = [curve.before(size, there), curve.after(size, there)];
            bytes.map(|bytes| bytes / there / (curve.at(size, here) / here))
        }))
    }

    fn of_growth(&self, size: Size, target: f64, noise: f64) -> Option<Projection> {
        let (curve, all) = (&self.curve, &self.doublings[size as usize]);
        let doublings = ((target / curve.end()).log2() - 1e-9).ceil().max(0.0);
        let (halving, means) =
            (target / doublings.exp2(), Vec::from_iter(all.iter().map(|each| mean(each))));
        // The mean of a doubling stands for its middle.
        let (from, each) =
            ((halving / curve.end()).log2() + 0.5, curve.at(size, halving) / halving);
        let margin = LEAST_DRIFT + self.drift * doublings;
        let bytes = |terms: Terms, law: Trend| {
            let [here, there] =
                [from, from + doublings].map(|doublings| terms.carry(law, doublings));
            target
                * match law {
                    _ if margin > LOST => there,
                    Trend::Level | Trend::Power(_) | Trend::FixedAndPower(_) => each * there / here,
                    Trend::Affine => each + (there - here) / MEAN_OVER_MIDDLE,
                    _ => each + there - here,
                }
        };
        let figure =
            Terms(&means).project(noise / curve.at(size, curve.end()), doublings, bytes)?;
        let last = all.last_chunk::<2>()?;
        if margin > LOST {
            let ratios = last.iter().flat_map(|each| each.iter().map(move |one| one / mean(each)));
            let is_trend = matches!(figure.doubt, Doubt::Slowing | Doubt::Quickening);
            return Some(widened(
                figure,
                extremes(ratios),
                if is_trend { figure.doubt } else { Doubt::Uneven },
            ));
        }
        let unlike = differences(last, 4.0 * noise / curve.end())[(USUAL * PHASES as f64) as usize];
        let figure = figure.at_least(UNLIKE_MARGIN * unlike * doublings.sqrt(), Doubt::Uneven);
        let [least, most] = self.around(size, halving, 1.0 + margin);
        let is_near = doublings > 0.0 && (least < 1.0 - NARROWEST || most > 1.0 + NARROWEST);
        Some(if is_near {
            widened(figure, [least / (1.0 + margin), most * (1.0 + margin)], Doubt::NearStep)
        } else {
            figure
        })
    }

    /// `noise` is the bytes by which a reading may be off.
    pub fn project(&self, size: Size, target: f64, noise: f64) -> Option<Projection> {
        let (curve, end) = (&self.curve, self.curve.end());
        let last = curve.at(size, end);
        let slack = (STILL_NOISE * noise).min(STILL_SHARE * (last + self.fixed));
        let rise =
            |n: f64, ratio: f64| (curve.at(Size::Live, n) - curve.at(Size::Live, n / ratio)).abs();
        // Steps leave pauses all along, where a buffer that has filled up leaves only the last.
        let sizes =
            (0..).map(|i| end / PAUSE.powf(f64::from(i) / 2.0)).take_while(|&n| n > end / EARLIER);
        let mut earlier = sizes.skip_while(|&n| rise(n, PAUSE) <= slack);
        let ratio =
            if earlier.any(|n| rise(n, PAUSE) <= slack / EARLIER) { STILL * STILL } else { STILL };
        let is_still = rise(end, ratio).max(last - curve.at(size, end / ratio)) <= slack;
        let figure = match is_still {
            true => Projection::new(last, Basis::Similar(Trend::Level))
                .with(last + 2.0 * rise(end, 2.0) * (target / end - 1.0), Doubt::Noise),
            false => self.of_growth(size, target, noise)?,
        };
        Some(figure.map(|bytes| bytes + self.fixed))
    }
}
