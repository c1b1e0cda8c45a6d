//! The phrases that say how a contender fares against a goal.

use std::collections::HashSet;

use crate::analysis::{Row, Source};
use crate::base::number::{self, list, plural, short};
use crate::base::units::{Count, Rate};
use crate::decide::{self, Bracket, Contender, Loss, Ranking, Unknown, breach};
use crate::record::goal::{Choice, Requirement};
use crate::record::{Plan, Status};
use crate::report::column::{apart_from, named, phrase, title};

/// The most labels in one sentence.
pub(super) const NAMED: usize = 3;
/// A figure within this share of a bound is as good as on it, to a reader.
const CLOSE: f64 = 0.05;

/// How `ours` compares with `theirs`, as in "12% less" or "3.1 times as much".
pub fn relation(ours: f64, theirs: f64) -> Option<String> {
    match ours / theirs {
        ratio if !ratio.is_finite() || ratio == 0.0 || (ratio - 1.0).abs() < 0.001 => None,
        ratio @ 2.0.. => Some(format!("{} times as much as", short(ratio))),
        ratio @ 1.0.. => Some(format!("{} more than", Rate(number::round(ratio - 1.0, 2)))),
        ratio @ 0.05.. => Some(format!("{} less than", Rate(number::round(1.0 - ratio, 2)))),
        // A saving must not round to all of it.
        ratio @ 0.001.. => Some(format!("{} less than", Rate(number::round(1.0 - ratio, 3)))),
        _ => Some("over 99.9% less than".into()),
    }
}

/// As in "at most 8.00 GiB".
pub(super) fn wanted(row: &Row, requirement: &Requirement) -> String {
    let bounds = [("at least", requirement.min), ("at most", requirement.max)].into_iter();
    list(
        bounds.filter_map(|(side, bound)| {
            Some(format!("{side} {}", row.metric.unit.briefly(bound?)))
        }),
        "and",
        2,
    )
}

/// A figure, and the end of its range where that is what decides.
fn deciding(row: &Row, requirement: &Requirement) -> String {
    let (end, bound) = breach(row, requirement);
    let is_by_range = row.unseen_below().is_none()
        && row.value().is_some_and(|value| {
            requirement.is_met((value, value)) && !requirement.is_met((end, end))
        });
    let is_close = |value: &f64| *value != bound && (value / bound - 1.0).abs() < CLOSE;
    match row.value().filter(is_close) {
        _ if is_by_range => format!("{}, but may be {}", phrase(row), apart_from(row, end, bound)),
        Some(value) => {
            let mark = if row.source == Source::Measured { "" } else { "≈" };
            format!("{mark}{}", apart_from(row, value, bound))
        }
        None => phrase(row),
    }
}

pub(super) fn margin(row: &Row, requirement: &Requirement) -> String {
    let (end, bound) = breach(row, requirement);
    let spare = match end.max(bound) / end.min(bound) {
        ratio if !ratio.is_finite() || ratio == 1.0 => String::new(),
        ratio @ 2.0.. => format!(" (a margin of {} times)", short(ratio)),
        _ => format!(" ({} to spare)", Rate(number::round((end - bound).abs() / bound, 2))),
    };
    format!("{}, where {} is required{spare}", named(row), wanted(row, requirement))
}

/// Why a contender lost to `best`, to follow its label.
pub fn reason(
    contender: &Contender,
    loss: Loss,
    best: Option<&Contender>,
    plan: Option<&Plan>,
) -> String {
    let title_of = |name: &str| plan.and_then(|plan| plan.metric(name)).map_or(name.into(), title);
    let size = |n: u64| plan.map_or(Count(n).to_string(), |plan| plan.size(n));
    match loss {
        Loss::Behind => {
            let (own, best) = (
                contender.objective.ok(),
                best.and_then(|best| Some((best.label, best.objective.ok()?.value()?))),
            );
            let gap = own.and_then(|own| own.value()).zip(best).and_then(|(own, (label, best))| {
                Some(format!(", {} {label}", relation(own, best)?))
            });
            // The ratio of two listed sizes would say more of the list than of the variants.
            let gap = gap.filter(|_| {
                contender.bracket.is_none() && own.is_some_and(|own| own.ends().1.is_finite())
            });
            own.map(|own| objective(contender, &own, plan)).unwrap_or_default()
                + &gap.unwrap_or_default()
        }
        Loss::AnySize => "it meets the requirements at any size, so it has no least one".into(),
        Loss::Unmet(row, requirement) => format!(
            "{} {}, where {} is required",
            title(row.metric),
            deciding(&row, requirement),
            wanted(&row, requirement)
        ),
        Loss::NoCommonSize => "no one size meets all the requirements".into(),
        Loss::Unknown(Unknown { metric, n, is_refuted: false }) => {
            format!("there is no figure for its {} at {}", title_of(metric), size(n))
        }
        Loss::Unknown(Unknown { metric, n, .. }) => format!(
            "there is no sound figure for its {} at {}, since the measurements refute its model",
            title_of(metric),
            size(n)
        ),
        Loss::Failed(Status::Failed, n) => format!("it failed at {}", size(n)),
        Loss::Failed(status, _) => format!("it was never measured ({})", status.name()),
        Loss::Bound => "it is a bound, and cannot be built".into(),
    }
}

/// The objective's figure, as in "peak memory ≈5.90 GiB" or "≈267 points".
pub(super) fn objective(contender: &Contender, row: &Row, plan: Option<&Plan>) -> String {
    let Some(plan) = plan.filter(|_| *row.metric == decide::SIZE) else { return named(row) };
    match contender.bracket {
        Some(Bracket { miss: Some(miss), .. }) if miss.n.abs_diff(row.n) == 1 => plan.items(row.n),
        Some(Bracket { miss: Some(miss), .. }) => {
            format!(
                "between {} and {}",
                plan.size(miss.n.min(row.n)),
                plan.items(miss.n.max(row.n))
            )
        }
        Some(Bracket { maximize: true, .. }) => format!("{} or more", plan.items(row.n)),
        Some(_) => format!("{} or less", plan.items(row.n)),
        None if row.is_rough() => {
            let digit = 10u64.pow(row.n.max(10).ilog10() - 1);
            let least = number::grouped((row.n / digit * digit) as f64);
            format!("≈{least} {} or more (rough)", plural(&plan.item))
        }
        None => format!("≈{} {}", number::grouped(row.n as f64), plural(&plan.item)),
    }
}

pub(super) fn labels<'a>(contenders: impl Iterator<Item = &'a Contender<'a>>) -> Vec<String> {
    contenders.map(|contender| contender.label.to_string()).collect()
}

/// Names those that have no figure. One might have been better, which a first line must not hide.
pub(super) fn unknowns<'a>(rankings: impl IntoIterator<Item = &'a Ranking<'a>>) -> String {
    let is_open = |(contender, loss): &(&Contender, Loss)| {
        matches!(loss, Loss::Unknown(_)) && contender.required.iter().all(Result::is_ok)
    };
    let losers = rankings.into_iter().flat_map(Ranking::losers);
    let (mut open, mut said) =
        (labels(losers.filter(is_open).map(|loser| loser.0)), HashSet::new());
    open.retain(|label| said.insert(label.clone()));
    match list(open, "or", NAMED) {
        names if names.is_empty() => names,
        names => format!(" There is no figure for {names}."),
    }
}

/// Names one that would be the choice, but for a requirement that it only just breaks.
pub(super) fn near_miss(
    goal: &Choice,
    ranking: &Ranking,
    best: &Row,
    plan: &Plan,
) -> Option<String> {
    let gain = |own: &Row| {
        let ratio = own.value()? / best.value()?;
        Some(if goal.maximize { ratio } else { 1.0 / ratio })
    };
    let is_near = |(contender, loss): &(&Contender, Loss)| {
        let Loss::Unmet(row, requirement) = loss else { return false };
        let (end, bound) = breach(row, requirement);
        let is_better = match contender.objective {
            Ok(own) => gain(&own) > Some(1.0 + CLOSE),
            // No size meets the goal, so nothing says that it would be worse.
            Err(_) => goal.objective.is_none() && row.source == Source::Model,
        };
        is_better
            && (end / bound - 1.0).abs() < CLOSE
            && contender.required.iter().all(Result::is_ok)
    };
    let (near, loss) = ranking.losers().find(is_near)?;
    let own = near.objective.map(|own| format!(", with {},", named(&own))).unwrap_or_default();
    Some(format!(
        " {}{own} only just misses: {}.",
        near.label,
        reason(near, loss, None, Some(plan))
    ))
}

pub(super) fn nearest_miss(ranking: &Ranking, plan: &Plan) -> String {
    match ranking.losers().next() {
        Some((contender, loss @ Loss::Unmet(row, _))) => format!(
            "The nearest is {}{}: {}.",
            contender.label,
            // Where the size is sought, the goal names none.
            contender.barred.map(|_| format!(" at {}", plan.items(row.n))).unwrap_or_default(),
            reason(contender, loss, None, Some(plan))
        ),
        Some((contender, loss)) => {
            format!("{}: {}.", contender.label, reason(contender, loss, None, Some(plan)))
        }
        None => "No variant was run.".into(),
    }
}
