//! Carries on a series that has one figure for each doubling of n.
//!
//! In each law the change from one doubling to the next is geometric, either in the bytes or in the
//! bytes of an item. The laws are tested on the last doublings, which they are not shown.

use super::projection::{Basis, Doubt, Projection};

/// Earlier doublings are more likely to belong to another regime.
const MOST_TERMS: usize = 5;
/// A law is tested from this many cuts, on all that follows each.
const CUTS: usize = 2;
/// The laws before this one have nothing to learn.
const FIXED_LAWS: usize = 4;
/// Those from this one on learn from differences of differences. That can fit noise, so their errors
/// count this many times.
const STEADY_LAWS: usize = 5;
const LEARNED_PENALTY: f64 = 2.0;
/// A smaller change than this share has no pace to learn.
const ROUNDING: f64 = 1e-4;
/// Changes that grow faster than this are not a trend. It is the pace of a cube.
const FASTEST: f64 = 8.5;
/// A prediction rests on several readings, and may be off by this many times the noise of one.
const EXCUSED: f64 = 1.5;
/// Bytes are level if a doubling adds at most this many times what the last did.
const LEVEL_PACE: f64 = 1.2;
/// The simplest law with at most this many times the least error is chosen, if that is this little more.
const AS_GOOD: f64 = 1.5;
const LITTLE_MORE: f64 = 0.003;
/// A smaller change than this share in each doubling is not called a trend.
const LEAST_TREND: f64 = 0.005;
/// Each with at most this many times that error is in the range.
const RIVAL: f64 = 2.5;
/// Or this many, where the chosen one had terms for only one test, which it may have passed by luck.
const RIVAL_OF_ONE_TEST: f64 = 10.0;

/// Growth as the root of n seems to have a fixed part of 59%, so a real one must be more.
const LEAST_FIXED: f64 = 0.7;
/// Something is left of level bytes, for errors to be a share of.
const MOST_FIXED: f64 = 0.98;

/// A law of growth, the simplest first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trend {
    /// The same bytes for each item.
    Proportional,
    /// No more with one doubling than with the last.
    Level,
    /// A fixed part, and the same for each item.
    Affine,
    NLogN,
    /// n to this power.
    Power(f64),
    /// A fixed part, and n to this power.
    FixedAndPower(f64),
    /// The same for each item, and n to this power.
    EachAndPower(f64),
}

/// The part of the `first` bytes that is there at any size, such as a runtime's, going by those at
/// `twice` the n. It would hide errors in the rest, so it is taken out before a law is learned.
pub fn fixed_part(first: f64, twice: f64) -> f64 {
    let fixed = (2.0 * first - twice).min(MOST_FIXED * first);
    if fixed > LEAST_FIXED * first { fixed } else { 0.0 }
}

/// The sum of `pace` to each power from 1 to `steps`.
fn geometric(pace: f64, steps: f64) -> f64 {
    if (pace - 1.0).abs() < 1e-9 { steps } else { pace * (pace.powf(steps) - 1.0) / (pace - 1.0) }
}

/// Bytes for each item at each doubling, up to some n.
#[derive(Clone, Copy)]
pub struct Terms<'a>(pub &'a [f64]);

impl Terms<'_> {
    fn each(self, back: usize) -> Option<f64> {
        self.0.iter().rev().nth(back).copied()
    }

    /// The bytes, in units of the last n.
    fn total(self, back: usize) -> Option<f64> {
        Some(self.each(back)? / (back as f64).exp2())
    }

    /// Every law that these terms can set the pace of.
    fn laws(self, noise: f64) -> [Option<Trend>; 7] {
        let pace = |of: fn(Self, usize) -> Option<f64>| {
            let (last, next, first) = (of(self, 0)?, of(self, 1)?, of(self, 2)?);
            Some((last - next) / (next - first))
                .filter(|pace| {
                    (0.0..FASTEST).contains(pace) && (last - next).abs() > ROUNDING * last
                })
                .map(f64::log2)
        };
        let power = || {
            Some((self.total(0)? / self.total(2)?).log2() / 2.0).filter(|power| power.is_finite())
        };
        let change = |of: fn(Self, usize) -> Option<f64>, back: usize| {
            Some(of(self, back)? - of(self, back + 1)?)
        };
        let (gain, earlier) = (change(Self::total, 0), change(Self::total, 1));
        let is_level = |gain: &f64| {
            *gain
                <= LEVEL_PACE * earlier.unwrap_or(*gain).max(0.0) + noise * self.0[self.0.len() - 1]
        };
        // A cost that fell alike with each doubling would pass zero.
        let n_log_n = change(Self::each, 0).filter(|&change| change > 0.0).map(|_| Trend::NLogN);
        let (level, affine) =
            (gain.filter(is_level).map(|_| Trend::Level), gain.map(|_| Trend::Affine));
        [
            Some(Trend::Proportional),
            level,
            affine,
            n_log_n,
            power().map(Trend::Power),
            pace(Self::total).map(Trend::FixedAndPower),
            pace(Self::each).map(|power| Trend::EachAndPower(power + 1.0)),
        ]
    }

    /// The bytes for each item by `law`, this many doublings past the last term.
    pub fn carry(self, law: Trend, doublings: f64) -> f64 {
        let last = self.each(0).unwrap_or(0.0);
        let [by_total, by_each] =
            [self.total(1), self.each(1)].map(|next| last - next.unwrap_or(last));
        let total =
            |gain: f64, pace: f64| (last + gain * geometric(pace, doublings)) / doublings.exp2();
        match law {
            Trend::Proportional => last,
            Trend::Level => total(by_total.max(0.0), 1.0),
            Trend::Affine => total(by_total, 2.0),
            Trend::NLogN => last + by_each * doublings,
            Trend::Power(power) => last * (doublings * (power - 1.0)).exp2(),
            Trend::FixedAndPower(power) => total(by_total, power.exp2()),
            // A cost that falls ever faster is running out of new keys, and cannot pass zero.
            Trend::EachAndPower(power) if by_each < 0.0 && power > 1.0 => {
                last / (1.0 - by_each / last * geometric((power - 1.0).exp2(), doublings))
            }
            Trend::EachAndPower(power) => {
                last + by_each * geometric((power - 1.0).exp2(), doublings)
            }
        }
    }

    /// The worst error of law number `place` for each doubling that it was not shown, as a share.
    /// `excused` is how much of that, in readings' noise, is not held against it.
    fn back_test(self, place: usize, noise: f64, excused: f64) -> Option<f64> {
        let from = |hidden: usize| {
            let seen = Terms(&self.0[..self.0.len().checked_sub(hidden).filter(|&seen| seen > 1)?]);
            let off = |law: Trend, ahead: usize| {
                let real = self.0[seen.0.len() + ahead - 1];
                // The noise of the terms that it saw is doubled with each doubling.
                let slack = excused * noise * (hidden as f64).exp2();
                ((seen.carry(law, ahead as f64) - real).abs() / real.max(f64::MIN_POSITIVE) - slack)
                    .max(0.0)
                    / ahead as f64
            };

            let law =
                seen.laws(noise)[place].or(self.laws(noise)[place].filter(|_| place < FIXED_LAWS));
            match law {
                Some(law) => (1..=hidden).map(|ahead| off(law, ahead)).reduce(f64::max),
                None => (seen.0.len() > 2).then_some(f64::INFINITY),
            }
        };
        let worst = (1..=CUTS).filter_map(from).reduce(f64::max)?;
        Some(worst * if place >= STEADY_LAWS { LEARNED_PENALTY } else { 1.0 })
    }

    /// The figure that `bytes` gives by the best law, with those of its rivals in its range. `noise`
    /// is the share by which the last term may be off, and the target is `doublings` past it.
    pub fn project(
        self,
        noise: f64,
        doublings: f64,
        bytes: impl Fn(Self, Trend) -> f64,
    ) -> Option<Projection> {
        let terms = Terms(&self.0[self.0.len().saturating_sub(MOST_TERMS)..]);
        let tested = terms
            .laws(noise)
            .into_iter()
            .enumerate()
            .filter_map(|(place, law)| Some((law?, terms.back_test(place, noise, 0.0)?)));
        let tested = Vec::from_iter(tested);
        let least = tested.iter().map(|law| law.1).reduce(f64::min)?;
        // Noise is no reason to leave out a fixed part, which costs little if there is none.
        let allowance = |law: Trend| if law == Trend::Proportional { 0.0 } else { noise };
        let &(law, error) = tested
            .iter()
            .find(|law| law.1 <= (AS_GOOD * least).min(least + LITTLE_MORE) + allowance(law.0))?;
        let place = terms.laws(noise).iter().position(|other| *other == Some(law))?;
        let own = terms.back_test(place, noise, EXCUSED)?;
        let changes =
            Vec::from_iter(terms.0.windows(2).rev().take(3).map(|pair| pair[1] / pair[0] - 1.0));
        let doubt = match () {
            () if own < error / 2.0 => Doubt::Noise,
            () if changes.iter().all(|&change| change < -LEAST_TREND) => Doubt::Slowing,
            () if changes.iter().all(|&change| change > LEAST_TREND) => Doubt::Quickening,
            () => Doubt::Uneven,
        };
        let is_learned = terms.laws(noise)[FIXED_LAWS..].contains(&Some(law));
        let near = if is_learned && terms.0.len() < MOST_TERMS { RIVAL_OF_ONE_TEST } else { RIVAL };
        let rivals = tested
            .iter()
            .filter(|rival| rival.1 <= near * least.max(error / AS_GOOD) + noise / 2.0);
        let chosen = Projection::new(bytes(terms, law), Basis::Similar(law));
        let with_rivals =
            rivals.fold(chosen, |figure, rival| figure.with(bytes(terms, rival.0), doubt));
        // A trend's errors all go one way, and others cancel in part.
        let is_trend = matches!(doubt, Doubt::Slowing | Doubt::Quickening);
        let reach = if is_trend { doublings } else { doublings.min(2.0 * doublings.abs().sqrt()) };
        // With too few terms to test a learned pace, nothing rules it out.
        let learned = terms.laws(noise).into_iter().skip(FIXED_LAWS).flatten();
        let untested = learned.filter(|_| is_trend && terms.0.len() <= 3);
        let with_rivals =
            untested.fold(with_rivals, |figure, law| figure.with(bytes(terms, law), doubt));
        Some(with_rivals.at_least(own * reach.max(0.0), doubt))
    }
}
