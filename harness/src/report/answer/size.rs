//! The sentences of a goal whose objective is the size: how many fit, or how many are needed.

use super::reason::{NAMED, labels, objective, wanted};
use crate::analysis::{Estimate, Row, Source};
use crate::base::number::{self, list};
use crate::decide::{Bracket, Contender, Loss, Ranking};
use crate::record::Plan;
use crate::record::goal::{Choice, Requirement};
use crate::report::column::{named, title};

/// How the choice fares at the better size that fails.
pub fn shortfall(plan: &Plan, best: &Contender) -> Option<String> {
    Some(match best.bracket? {
        Bracket { miss: Some(miss), .. } => {
            format!("At {}, {} falls short with {}.", plan.items(miss.n), best.label, named(&miss))
        }
        Bracket { maximize, .. } => format!(
            "No {} size is known to fail: add some to the spec to find the limit.",
            if maximize { "larger" } else { "smaller" }
        ),
    })
}

/// The sizes to measure next, for the choice and those that tie with it.
pub fn crossings(plan: &Plan, ranking: &Ranking) -> Option<String> {
    let crossing = |contender: &Contender| {
        let (bracket, met) = (contender.bracket?, contender.objective.ok()?.n);
        let missed = bracket.miss?.n;
        let n = rounded(bracket.crossing?, plan.in_bytes && !met.is_multiple_of(1000));
        let is_between = (missed.min(met) + 1..missed.max(met)).contains(&n);
        is_between.then(|| format!("{} for {}", plan.size(n), contender.label))
    };
    let sizes = list(ranking.chosen().filter_map(crossing), "and", NAMED);
    (!sizes.is_empty()).then(|| {
        format!("By interpolation the limit is near {sizes}: add sizes there to narrow the answer.")
    })
}

/// A size to two digits, of a binary unit or else a decimal one.
fn rounded(n: u64, is_binary: bool) -> u64 {
    let unit = if is_binary { 1024u64.pow((n / 10).max(1).ilog(1024)) } else { 1 };
    number::round(n as f64 / unit as f64, 2).round() as u64 * unit
}

/// The requirements of a goal whose objective is the size.
fn limits(plan: &Plan, goal: &Choice) -> String {
    let limit = |requirement: &Requirement| {
        let row = Row::projected(
            0,
            plan.metric(&requirement.metric)?,
            Source::Model,
            Estimate { value: 0.0, range: None },
        );
        Some(format!("{} {}", title(row.metric), wanted(&row, requirement)))
    };
    list(goal.require.iter().filter_map(limit), "and", usize::MAX - 1)
}

/// What follows the names of the choice in the first line.
pub fn claim(plan: &Plan, goal: &Choice, ranking: &Ranking, best: &Contender, own: &Row) -> String {
    let verb = match (goal.maximize, best.bracket) {
        (false, _) => "needs",
        (true, None) if !own.is_rough() => "holds up to",
        (true, _) => "holds",
    };
    let free = ranking.losers().filter(|loser| matches!(loser.1, Loss::AnySize));
    let free = match list(labels(free.map(|loser| loser.0)), "and", NAMED) {
        names if names.is_empty() => names,
        names => format!(" {names} can do so at any size."),
    };
    format!("{verb} {} for {}.{free}", objective(best, own, Some(plan)), limits(plan, goal))
}
