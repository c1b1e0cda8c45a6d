//! Ranks contenders by a goal. Reports and advice both choose through here.

use super::figure::{Figure, Unknown};
use super::size::Bracket;
use crate::analysis::Row;
use crate::fit::ROUGH;
use crate::record::Status;
use crate::record::goal::{Choice, Requirement};

/// Figures within this share of one another differ by rounding alone.
const ALIKE: f64 = 0.001;

#[derive(Clone, Debug)]
pub struct Contender<'a> {
    pub label: &'a str,
    /// What rules it out beforehand.
    pub barred: Option<Loss<'a>>,
    pub objective: Figure<'a>,
    /// Its figure for each requirement, in their order.
    pub required: Vec<Figure<'a>>,
    /// Where its objective is one of the measured sizes, what is known of those between.
    pub bracket: Option<Bracket<'a>>,
}

/// Why a contender is not the choice.
#[derive(Clone, Copy, Debug)]
pub enum Loss<'a> {
    /// It qualifies, and another is better.
    Behind,
    /// It meets the requirements whatever its size, where the least size is sought.
    AnySize,
    Unmet(Row<'a>, &'a Requirement),
    /// Each requirement is met at some size, but none meets them all.
    NoCommonSize,
    Unknown(Unknown<'a>),
    /// How a cell ended, and its size.
    Failed(Status, u64),
    Bound,
}

/// The contenders, the best first, each with why it lost unless it is chosen.
#[derive(Clone, Debug)]
pub struct Ranking<'a>(pub Vec<(Contender<'a>, Option<Loss<'a>>)>);

/// The end of a figure that is nearest to breaking a requirement, and the bound there.
pub fn breach(row: &Row, requirement: &Requirement) -> (f64, f64) {
    let (low, high) = row.ends();
    let ends = [
        requirement.min.map(|min| (low, min, min / low)),
        requirement.max.map(|max| (high, max, high / max)),
    ];
    let worst = ends.into_iter().flatten().max_by(|a, b| a.2.max(0.0).total_cmp(&b.2.max(0.0)));
    worst.map_or((high, high), |(end, bound, _)| (end, bound))
}

/// What a figure is ranked by, the best lowest. `sign` is -1 where more is better.
pub fn score(row: &Row, sign: f64) -> f64 {
    let (low, high) = row.ends();
    let unfavourable = if sign > 0.0 { high } else { low };
    sign * if row.is_rough() { unfavourable } else { row.value().unwrap_or(0.0) }
}

/// Whether `own` is as good as the `best`, as far as is known. A wide range alone does not make it so.
pub fn ties(best: &Row, own: &Row, sign: f64) -> bool {
    let (least, score) = (score(best, sign), score(own, sign));
    are_alike(best, own) && (!own.is_rough() || score - least <= ROUGH * least.abs())
}

/// Whether two figures cannot be told apart.
fn are_alike(a: &Row, b: &Row) -> bool {
    let ((a_low, a_high), (b_low, b_high)) = (a.ends(), b.ends());
    a_low <= b_high * (1.0 + ALIKE) && b_low <= a_high * (1.0 + ALIKE)
}

/// How far a figure is from its requirement, as the logarithm of a ratio.
fn distance(row: &Row, requirement: &Requirement) -> f64 {
    let (end, bound) = breach(row, requirement);
    // From a bound of zero every ratio is endless, and the smaller figure is still the nearer.
    (end.max(f64::MIN_POSITIVE).ln() - bound.max(f64::MIN_POSITIVE).ln()).abs()
}

/// What keeps it from qualifying. A requirement that it breaks says more than one that is unknown.
fn fault<'a>(contender: &Contender<'a>, choice: &'a Choice) -> Option<Loss<'a>> {
    let pairs = contender.required.iter().zip(&choice.require);
    let unmet = pairs
        .filter_map(|(figure, requirement)| Some((figure.ok()?, requirement)))
        .filter(|(row, requirement)| !requirement.is_met(row.ends()));
    let worst = unmet.max_by(|a, b| distance(&a.0, a.1).total_cmp(&distance(&b.0, b.1)));
    let unknown =
        || contender.required.iter().chain([&contender.objective]).find_map(|figure| figure.err());
    contender
        .barred
        .or(worst.map(|(row, requirement)| Loss::Unmet(row, requirement)))
        .or_else(|| unknown().map(Loss::Unknown))
}

pub fn rank<'a>(choice: &'a Choice, contenders: Vec<Contender<'a>>) -> Ranking<'a> {
    let mut ranked: Vec<_> = contenders
        .into_iter()
        .map(|contender| {
            let fault = fault(&contender, choice);
            (contender, fault)
        })
        .collect();
    let sign = if choice.maximize { -1.0 } else { 1.0 };
    let order = |(contender, loss): &(Contender, Option<Loss>)| match loss {
        None | Some(Loss::Behind) => (0, contender.objective.map_or(0.0, |row| score(&row, sign))),
        Some(Loss::AnySize) => (1, 0.0),
        Some(Loss::Unmet(row, requirement)) => (2, distance(row, requirement)),
        Some(Loss::NoCommonSize | Loss::Unknown(_)) => (3, 0.0),
        Some(Loss::Failed(..) | Loss::Bound) => (4, 0.0),
    };
    // Of those that need the same measured size, the one whose curve crosses first leads, and
    // then the one with most to spare.
    let crossing = |(contender, _): &(Contender, Option<Loss>)| {
        sign * contender.bracket.and_then(|bracket| bracket.crossing).unwrap_or(0) as f64
    };
    let spare = |(contender, _): &(Contender, Option<Loss>)| {
        let pairs =
            contender.required.iter().zip(&choice.require).filter(|_| choice.objective.is_none());
        let margins =
            pairs.filter_map(|(figure, requirement)| Some(distance(&figure.ok()?, requirement)));
        margins.reduce(f64::min).unwrap_or(0.0)
    };
    ranked.sort_by(|a, b| {
        let by_order = order(a).0.cmp(&order(b).0).then(order(a).1.total_cmp(&order(b).1));
        by_order.then(crossing(a).total_cmp(&crossing(b))).then(spare(b).total_cmp(&spare(a)))
    });
    let best =
        ranked.first().filter(|first| first.1.is_none()).and_then(|first| first.0.objective.ok());
    for (contender, loss) in &mut ranked {
        *loss = match (*loss, best.zip(contender.objective.ok())) {
            (None, Some((best, own))) => (!ties(&best, &own, sign)).then_some(Loss::Behind),
            (Some(Loss::AnySize), _) if best.is_none() => None,
            (loss, _) => loss,
        };
    }
    Ranking(ranked)
}

impl<'a> Ranking<'a> {
    /// The choice, and those that tie with it.
    pub fn chosen(&self) -> impl Iterator<Item = &Contender<'a>> + Clone {
        self.0.iter().filter(|entry| entry.1.is_none()).map(|entry| &entry.0)
    }

    /// The others, the nearest first.
    pub fn losers(&self) -> impl Iterator<Item = (&Contender<'a>, Loss<'a>)> + Clone {
        self.0.iter().filter_map(|entry| Some((&entry.0, entry.1?)))
    }
}
