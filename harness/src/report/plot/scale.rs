//! Places values along an axis, and chooses its ticks.

use super::{Axis, Ticks};
use crate::base::number;

/// An axis is logarithmic only where its values span this ratio.
const LOG_FROM: f64 = 9.0;
const MAX_TICKS: f64 = 6.0;
/// The share of a logarithmic axis that is set apart for zero.
const ZERO_BAND: f64 = 0.1;
/// The share that is left clear at each end.
const MARGIN: f64 = 0.04;

pub struct Scale {
    log: bool,
    /// Its ends, as logarithms if it is logarithmic.
    low: f64,
    high: f64,
    has_zero: bool,
    style: Ticks,
}

impl Scale {
    /// An axis that holds `values`, and as much of `reaches` as does not crowd them.
    pub fn new(axis: &Axis, values: &[f64], reaches: &[f64]) -> Self {
        let ends = |values: &mut dyn Iterator<Item = f64>| {
            values.fold((f64::MAX, f64::MIN), |(a, b), x| (a.min(x), b.max(x)))
        };
        let (least, most) = ends(&mut values.iter().copied().filter(|&x| x > 0.0));
        if axis.log && most / least >= LOG_FROM {
            let reaches =
                reaches.iter().copied().filter(|x| (least / 10.0..most * 10.0).contains(x));
            let (low, high) = ends(&mut reaches.chain([least, most]));
            let has_zero = values.iter().any(|&x| x <= 0.0);
            return Self {
                log: true,
                low: low.log10(),
                high: high.log10(),
                has_zero,
                style: axis.ticks,
            };
        }
        // From zero, so that a small difference does not look like a large one.
        let (low, high) = ends(&mut values.iter().chain(reaches).copied().chain([0.0]));
        Self {
            log: false,
            low,
            high: if high > low { high } else { low + 1.0 },
            has_zero: false,
            style: axis.ticks,
        }
    }

    /// Where `value` falls, from 0 to 1.
    pub fn place(&self, value: f64) -> f64 {
        if self.log && value <= 0.0 {
            return if self.has_zero { MARGIN } else { 0.0 };
        }
        let share =
            (if self.log { value.log10() } else { value } - self.low) / (self.high - self.low);
        let start = MARGIN + if self.has_zero { ZERO_BAND } else { 0.0 };
        (start + share * (1.0 - MARGIN - start)).clamp(0.0, 1.0)
    }

    fn values(&self) -> Vec<f64> {
        let span = self.high - self.low;
        // Parsing gives the nearest float to a round number, where multiplying may not.
        let round = |digits: i64, power: i64| format!("{digits}e{power}").parse().unwrap_or(0.0);
        if self.log {
            let stride = [1, 2, 3, 5, 10, 20, 50, 100]
                .into_iter()
                .find(|&s| span / s as f64 <= MAX_TICKS + 1.0)
                .unwrap_or(200);
            let digits: &[i64] = if span < 2.0 {
                &[1, 2, 5]
            } else if span < 3.0 {
                &[1, 3]
            } else {
                &[1]
            };
            let powers = (self.low.floor() as i64..=self.high.ceil() as i64)
                .filter(|power| power % stride == 0);
            let ticks =
                powers.flat_map(|power| digits.iter().map(move |&digit| round(digit, power)));
            let reach = self.low - 0.03 * span..=self.high + 0.03 * span;
            return self
                .has_zero
                .then_some(0.0)
                .into_iter()
                .chain(ticks.filter(|x: &f64| reach.contains(&x.log10())))
                .collect();
        }
        let power = (span / MAX_TICKS).log10().floor().clamp(-300.0, 300.0) as i64;
        let digit = [1, 2, 5]
            .into_iter()
            .find(|&digit| span / round(digit, power) <= MAX_TICKS)
            .unwrap_or(10);
        let step = round(digit, power);
        let multiples =
            (self.low / step).ceil() as i64..=((self.high + 0.03 * span) / step).floor() as i64;
        multiples.take(12).map(|i| round(i.saturating_mul(digit), power)).collect()
    }

    /// Each tick's place and label.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let values = self.values();
        let tiny = values.iter().any(|&x| x != 0.0 && x.abs() < 1e-4);
        let label = |x: f64| match self.style {
            _ if x == 0.0 => "0".into(),
            _ if tiny && x.abs() < 1.0 || x.abs() >= 1e15 => format!("{x:e}"),
            Ticks::Percent if !tiny => format!("{}%", (100.0 * x) as f32),
            Ticks::Bytes => number::capacity(x as u64),
            _ if x >= 1000.0 => number::count(x as u64),
            _ => x.to_string(),
        };
        values.into_iter().map(|x| (self.place(x), label(x))).collect()
    }
}
