//! The parts of a growth law, as an engineer would name them.

use super::NEGLIGIBLE;
use super::shape::Shape;
use super::stairs::Stair;
use super::trend::Trend;

/// Figures within this share of one another, or of a whole number, are taken to be equal.
const ALIKE: f64 = 0.01;
/// A fixed part is named when it is this share of the bytes, and more than a few pages.
const FIXED_SHARE: f64 = 0.02;
const FEW_PAGES: f64 = 16384.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// Bytes for each item.
    Each(f64),
    /// Tables of `slot` bytes a slot, which double when the share `load` of them is taken.
    Tables {
        count: usize,
        slot: u64,
        load: f64,
        is_presized: bool,
    },
    /// Blocks that grow by `ratio` when they are down to `each` bytes an item.
    Blocks {
        count: usize,
        ratio: f64,
        each: f64,
        is_presized: bool,
    },
    Fixed(f64),
    /// The bytes for each item that finishing adds.
    OnFinish(f64),
    /// Growth that repeats with each doubling about a trend, with the bytes for each item at the target.
    Similar(Trend, f64),
    /// Ids that are long enough from this n on to take these bytes more.
    LongerIds(f64, f64),
}

/// Staircases that are shards of one table.
fn tables(alike: &[&Stair], is_presized: bool) -> Term {
    let (count, &Stair { ratio, bytes, .. }) = (alike.len(), alike[0]);
    let each = alike.iter().map(|stair| stair.bytes / stair.at).sum::<f64>() / ratio;
    // The bytes do not show slots, but a power of two that divides them evenly is no accident.
    let (full, before) = (bytes / ratio / each, bytes / ratio);
    let slot = before / (full * (1.0 - ALIKE)).log2().ceil().exp2();
    if ratio == 2.0 && slot >= 1.0 && (slot / slot.round() - 1.0).abs() < ALIKE {
        let load = (full * slot.round() / before).min(1.0);
        return Term::Tables { count, slot: slot.round() as u64, load, is_presized };
    }
    Term::Blocks { count, ratio, each, is_presized }
}

fn are_shards(stair: &Stair, other: &Stair) -> bool {
    let close = |a: f64, b: f64| (a / b - 1.0).abs() < ALIKE + 2.0 * stair.scatter;
    let steps_apart = (other.at / stair.at).ln() / stair.ratio.ln();
    other.ratio == stair.ratio
        && close(other.bytes / other.at, stair.bytes / stair.at)
        && close(other.at, stair.at * stair.ratio.powf(steps_apart.round()))
}

/// The terms of the empty structure's shape and the build's. Those that are lost in `bytes`, the
/// size at `n`, are left out.
pub fn of(shapes: [&Shape; 2], n: f64, bytes: f64) -> Vec<Term> {
    let (constant, each) =
        (shapes[0].constant + shapes[1].constant, shapes[0].each + shapes[1].each);
    let mut terms =
        Vec::from_iter(((each * n).abs() > NEGLIGIBLE * bytes).then_some(Term::Each(each)));
    for (shape, is_presized) in shapes.into_iter().zip([true, false]) {
        let mut groups: Vec<Vec<&Stair>> = Vec::new();
        for stair in &shape.stairs {
            match groups.iter_mut().find(|group| are_shards(stair, group[0])) {
                Some(group) => group.push(stair),
                None => groups.push(vec![stair]),
            }
        }
        terms.extend(groups.iter().map(|group| tables(group, is_presized)));
    }
    if constant > (FIXED_SHARE * bytes).max(FEW_PAGES) || terms.is_empty() {
        terms.push(Term::Fixed(constant.max(0.0)));
    }
    terms
}
