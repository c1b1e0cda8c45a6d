//! A choice, with its reasons.

use std::collections::HashSet;

use serde_json::Value;

use super::reason::{NAMED, labels, margin, near_miss, nearest_miss, reason, relation, unknowns};
use super::{Answer, each, size};
use crate::analysis::{Analysis, Row, Source};
use crate::base::number::list;
use crate::decide::{self, Contender, Loss, Ranking};
use crate::record::goal::Choice;
use crate::record::metric::Role;
use crate::report::column::{named, phrase, title};

/// What the choice takes, besides its objective and what is required of it.
fn other_costs(analysis: &Analysis, goal: &Choice, label: &str, own: &Row, n: u64) -> Vec<String> {
    let findings = analysis.variants.iter().filter(|findings| findings.variant.label == label);
    let is_stated = |row: &Row| {
        row.metric == own.metric || goal.require.iter().any(|r| r.metric == row.metric.name)
    };
    let counts = || {
        analysis
            .plan()
            .metrics
            .iter()
            .filter(|m| m.headline && matches!(m.role, Role::Cost | Role::Error))
    };
    let rows = findings.flat_map(|findings| {
        counts().filter_map(|metric| {
            findings
                .best(n, &metric.name)
                .filter(|row| !findings.is_doubtful(row) && !row.is_rough())
        })
    });
    // A peak that equals the live bytes is no news.
    let mut said = HashSet::from([phrase(own)]);
    rows.filter(|row| !is_stated(row) && row.value() > Some(0.0) && said.insert(phrase(row)))
        .map(named)
        .collect()
}

/// The first line of a single ranking that has a choice.
fn headline(
    analysis: &Analysis,
    goal: &Choice,
    ranking: &Ranking,
    best: &Contender,
    own: &Row,
) -> String {
    let (plan, chosen) = (analysis.plan(), labels(ranking.chosen()));
    let (names, tie) = (list(&chosen, "or", NAMED), if chosen.len() > 1 { " (a tie)" } else { "" });

    if goal.objective.is_none() {
        return format!("{names}{tie} {}", size::claim(plan, goal, ranking, best, own));
    }
    let first = ranking.0.iter().map(|entry| &entry.0).find(|first| {
        first.label == plan.variants[0].label && !chosen.iter().any(|label| label == first.label)
    });
    let saving = first.and_then(|first| {
        Some(format!(
            ", {} {}",
            relation(own.value()?, first.objective.ok()?.value()?)?,
            first.label
        ))
    });
    // A time is not projected, but the rest of the line is for the size that was asked about.
    let n = decide::focus(analysis);
    let measured =
        if own.n == n { String::new() } else { format!(" as measured at {}", plan.size(own.n)) };
    let (objective, others) =
        (named(own) + &measured, other_costs(analysis, goal, best.label, own, n));
    // Those that tie may differ in the rest.
    let others = if others.is_empty() || chosen.len() > 1 {
        String::new()
    } else {
        format!(", with {}", list(&others, "and", others.len()))
    };
    let unprojected = best.required.iter().flatten().find(|row| row.n != n).map(|row| {
        format!(" Its {} is known to be met only at {}.", title(row.metric), plan.size(row.n))
    });
    let (size, open) = (plan.items(n), unprojected.unwrap_or_default());
    match ranking.0.len() {
        1 => format!("At {size}, {names} has {objective}{others}.{open}"),
        _ => format!(
            "Choose {names}{tie} for {size}: {objective}{}{others}.{open}",
            saving.unwrap_or_default()
        ),
    }
}

fn single(analysis: &Analysis, goal: &Choice, ranking: &Ranking) -> Answer {
    let plan = analysis.plan();
    let Some((best, own)) =
        ranking.chosen().next().and_then(|best| Some((best, best.objective.ok()?)))
    else {
        return Answer {
            headline: format!("Nothing qualifies. {}", nearest_miss(ranking, plan)),
            ..Answer::default()
        };
    };
    let margins = best
        .required
        .iter()
        .zip(&goal.require)
        .filter_map(|(figure, requirement)| Some(margin(&figure.ok()?, requirement)));
    let margins = Some(Vec::from_iter(margins).join("; ")).filter(|margins| !margins.is_empty());
    let next = ranking
        .losers()
        .find(|loser| matches!(loser.1, Loss::Behind | Loss::Unmet(..)))
        .map(|(next, loss)| {
            let place = if matches!(loss, Loss::Behind) {
                "The runner-up is"
            } else {
                "The nearest miss is"
            };
            format!("{place} {}: {}.", next.label, reason(next, loss, Some(best), Some(plan)))
        });
    // The table is for the largest size, so what a smaller choice takes is said here.
    let costs = (goal.objective.is_none() && own.source == Source::Measured)
        .then(|| other_costs(analysis, goal, best.label, &own, own.n))
        .filter(|costs| !costs.is_empty())
        .map(|costs| {
            format!("At {}, it has {}.", plan.items(own.n), list(&costs, "and", costs.len()))
        });
    let place = best.bracket.map(|_| format!(" at {}", plan.items(own.n))).unwrap_or_default();
    let details = margins
        .map(|margins| format!("{} meets the goal{place}: {margins}.", best.label))
        .into_iter()
        .chain(costs)
        .chain(size::shortfall(plan, best))
        .chain(size::crossings(plan, ranking))
        .chain(next)
        .collect();
    let rivals = near_miss(goal, ranking, &own, plan).unwrap_or_default() + &unknowns([ranking]);
    Answer {
        headline: headline(analysis, goal, ranking, best, &own),
        rivals,
        size: own.n,
        details,
        ..Answer::default()
    }
}

pub fn answer(
    analysis: &Analysis,
    goal: &Choice,
    rankings: &[(Option<&Value>, Ranking)],
) -> Answer {
    let mut answer = match (&goal.for_each, rankings) {
        (Some(param), [(Some(_), _), ..]) => each::answer(analysis, param, rankings),
        _ => single(analysis, goal, &rankings[0].1),
    };
    let mut said = HashSet::new();
    let chosen = rankings.iter().flat_map(|(_, ranking)| labels(ranking.chosen()));
    answer.recommended = chosen.filter(|label| said.insert(label.clone())).collect();
    for (_, ranking) in rankings {
        let losers = ranking.losers().filter(|loser| said.insert(loser.0.label.into()));
        let why = |(loser, loss): (&Contender, Loss)| {
            (
                loser.label.into(),
                reason(loser, loss, ranking.chosen().next(), Some(analysis.plan())),
            )
        };
        answer.rejected.extend(losers.map(why));
    }
    answer
}
