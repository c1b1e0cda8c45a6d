//! A column of figures: one unit for all of them, and no digit past what is known.

use super::table::Entry;
use crate::analysis::{Estimate, Row, Source};
use crate::base::number;
use crate::base::units::Unit;
use crate::record::Metric;

/// Shares below this are written as powers of ten, and not as percentages.
const TINY: f64 = 1e-6;

/// The unit that a column is written in.
pub struct ShownUnit {
    pub symbol: &'static str,
    size: f64,
    scientific: bool,
}

impl ShownUnit {
    /// For plain numbers.
    pub const NONE: Self = Self { symbol: "", size: 1.0, scientific: false };

    /// The unit that suits these rows.
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row<'a>> + Clone) -> Self {
        let mut values: Vec<f64> = rows
            .clone()
            .filter_map(|row| row.unseen_below().or(row.value()))
            .filter(|&x| x > 0.0)
            .collect();
        values.sort_by(f64::total_cmp);
        let [least, middle] =
            [0, values.len() / 2].map(|place| values.get(place).copied().unwrap_or(1.0));
        let (symbol, size) = match rows.map(|row| &row.metric.unit).next() {
            Some(Unit::Bytes) => number::byte_unit(middle.min(1000.0 * least)),
            Some(Unit::Ratio) if least >= TINY => ("%", 0.01),
            Some(Unit::Ratio) => return Self { scientific: true, ..Self::NONE },
            Some(Unit::Nanos) => number::time_unit(middle.min(100.0 * least)),
            _ => return Self::NONE,
        };
        Self { symbol, size, scientific: false }
    }

    pub fn text(&self, value: f64, digits: i32) -> String {
        match value / self.size {
            0.0 => "0".into(),
            x if self.scientific => format!("{x:.*e}", digits as usize - 1),
            x if self.size == 1.0 && x.fract() == 0.0 && x < 1e9 && digits >= 3 => {
                number::grouped(x)
            }
            x if x >= 1e9 => format!("{x:.*e}", digits as usize - 1),
            x => number::rounded(x, digits),
        }
    }

    /// `text` and the symbol, as a sentence has them.
    fn after(&self, text: String) -> String {
        match self.symbol {
            "" | "%" => text + self.symbol,
            symbol => format!("{text} {symbol}"),
        }
    }

    pub fn entry(&self, row: &Row) -> Entry {
        let Some(estimate) = row.estimate else { return Entry::default() };
        let text = match row.unseen_below() {
            Some(bound) => self.text(bound, 2),
            None if row.is_rough() => {
                let (low, high) = estimate.ends();
                let [value, low, high] = [estimate.value, low, high]
                    .map(|x| self.text(x, if high < 1.3 * low { 3 } else { 2 }));
                format!("{value} [{low} to {high}]")
            }
            None if row.metric.is_time() && estimate.range.is_some() => {
                let ((low, high), value) = (estimate.ends(), estimate.value);
                let reach = (value - low).max(high - value);
                // Both stop at the second digit of the reach.
                let digits =
                    |x: f64| 2 + (x.log10().floor() - reach.log10().floor()).clamp(0.0, 2.0) as i32;
                let [value, reach] =
                    [value, reach].map(|x| number::rounded(x / self.size, digits(x)));
                format!("{value} ±{reach}")
            }
            // One digit of a size could be a third off.
            None if row.metric.is_bytes() => self.text(estimate.value, digits(estimate).max(2)),
            None => self.text(estimate.value, digits(estimate)),
        };
        Entry {
            predicted: row.source != Source::Measured,
            is_bound: row.unseen_below().is_some(),
            is_rough: row.is_rough(),
            ..Entry::number(text, estimate.value)
        }
    }
}

/// The significant digits down to the first one that the interval leaves in doubt, and at most three.
pub fn digits(estimate: Estimate) -> i32 {
    let (low, high) = estimate.ends();
    let known = estimate.value.abs().log10().floor() - ((high - low) / 2.0).log10().floor() + 1.0;
    let known = if known.is_nan() { 3 } else { known.clamp(1.0, 3.0) as i32 };
    // Rounding must not take a figure out of a range that lies to one side of it.
    (known..3)
        .find(|&digits| (low..=high).contains(&number::round(estimate.value, digits)))
        .unwrap_or(3)
}

/// The title and entries of one figure for each variant.
pub fn column(title: &str, rows: &[Option<&Row>]) -> (String, Vec<Entry>) {
    let unit = ShownUnit::of(rows.iter().flatten().copied());
    let entries = rows.iter().map(|row| row.map(|row| unit.entry(row)).unwrap_or_default());
    let title =
        if unit.symbol.is_empty() { title.into() } else { format!("{title} ({})", unit.symbol) };
    (title, entries.collect())
}

/// The unit of one figure in a sentence, where a share is written as a requirement's is.
fn unit_alone(row: &Row) -> ShownUnit {
    let share = row.unseen_below().or(row.value()).filter(|_| row.metric.unit == Unit::Ratio);
    match share.is_some_and(|share| share > 0.0 && share < number::LEAST_PERCENT) {
        true => ShownUnit { scientific: true, ..ShownUnit::NONE },
        false => ShownUnit::of([row].into_iter()),
    }
}

/// `value` in the unit of `row`, with the digits that tell it from `bound`.
pub fn apart_from(row: &Row, value: f64, bound: f64) -> String {
    let (unit, digits) = (unit_alone(row), 1.0 - (value / bound - 1.0).abs().log10().floor());
    unit.after(unit.text(value, digits.clamp(3.0, 12.0) as i32))
}

/// One figure with its unit, for a sentence.
pub fn phrase(row: &Row) -> String {
    let unit = unit_alone(row);
    match row.estimate {
        Some(estimate) if row.is_rough() => {
            let figure = unit.after(unit.text(estimate.value, digits(estimate).max(2)));
            let (low, high) = estimate.ends();
            // Such a low end says only that nothing is known of it.
            let from = if low > high / 100.0 { row.metric.unit.briefly(low) } else { "up".into() };
            format!("≈{figure} (rough: {from} to {})", row.metric.unit.briefly(high))
        }
        _ if row.value() == Some(f64::INFINITY) => "without end".into(),
        _ if row.value() == Some(0.0) && row.unseen_below().is_none() && !row.metric.is_bytes() => {
            "0".into()
        }
        _ => unit.after(unit.entry(row).marked()),
    }
}

/// A metric's title, for the middle of a sentence.
pub fn title(metric: &Metric) -> String {
    let (first, rest) = metric.title.split_at(metric.title.ceil_char_boundary(1));
    if rest.starts_with(char::is_uppercase) {
        metric.title.to_string()
    } else {
        first.to_lowercase() + rest
    }
}

/// A figure after its title, as in "peak memory ≈5.90 GiB".
pub fn named(row: &Row) -> String {
    format!("{} {}", title(row.metric), phrase(row))
}
