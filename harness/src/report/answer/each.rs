//! A choice for each value of a swept parameter.

use serde_json::Value;

use super::Answer;
use super::reason::{NAMED, labels, nearest_miss, objective, unknowns};
use crate::analysis::{Analysis, Row};
use crate::base::number::list;
use crate::base::value::show;
use crate::decide::{self, Loss, Ranking, breach};
use crate::report::column::{named, phrase};

/// The least and the most of the choices' objective, as in ": peak memory ≈571 MiB to ≈1.12 GiB at 500M keys".
fn span(analysis: &Analysis, rankings: &[(Option<&Value>, Ranking)]) -> Option<String> {
    let figures =
        rankings.iter().filter_map(|(_, ranking)| ranking.chosen().next()?.objective.ok());
    let mut rows: Vec<Row> = figures.filter(|row| *row.metric != decide::SIZE).collect();
    rows.sort_by(|a, b| a.ends().1.total_cmp(&b.ends().1));
    let (least, most) = (rows.first()?, phrase(rows.last()?));
    let to = if phrase(least) == most { String::new() } else { format!(" to {most}") };
    Some(format!(": {}{to} at {}", named(least), analysis.plan().items(least.n)))
}

/// One line for each value of a parameter, under a first line that holds for them all.
pub fn answer(analysis: &Analysis, param: &str, rankings: &[(Option<&Value>, Ranking)]) -> Answer {
    let plan = analysis.plan();
    // A label without the parameter, which is the same variant for each value.
    let name = |label: &str| {
        plan.variants
            .iter()
            .find(|v| v.label == label)
            .map_or(label.into(), |v| v.label_without(param))
    };
    let chosen =
        |ranking: &Ranking| Vec::from_iter(ranking.chosen().map(|contender| name(contender.label)));
    let setting =
        |value: Option<&Value>| format!("{param}={}", value.map(show).unwrap_or_default());
    let line = |(value, ranking): &(Option<&Value>, Ranking)| match ranking
        .chosen()
        .next()
        .and_then(|best| Some((best, best.objective.ok()?)))
    {
        Some((best, own)) => format!(
            "For {}, choose {}: {}.",
            setting(*value),
            list(chosen(ranking), "or", 2 * NAMED),
            objective(best, &own, Some(plan))
        ),
        None => {
            format!("For {}, nothing qualifies. {}", setting(*value), nearest_miss(ranking, plan))
        }
    };
    let mut always = chosen(&rankings[0].1);
    always.retain(|name| rankings.iter().all(|(_, ranking)| chosen(ranking).contains(name)));
    let lead = match always.is_empty() {
        false => format!(
            "Choose {} for every {param} that was tried{}.",
            list(&always, "or", NAMED),
            span(analysis, rankings).unwrap_or_default()
        ),
        true if rankings.iter().all(|(_, ranking)| ranking.chosen().next().is_none()) => {
            format!("Nothing qualifies for any {param} that was tried.")
        }
        true => {
            let pick = |(value, ranking): &(Option<&Value>, Ranking)| {
                format!(
                    "{} for {}",
                    chosen(ranking).first().map_or("nothing", |name| name),
                    setting(*value)
                )
            };
            format!(
                "The choice depends on {param}: {}.",
                list(rankings.iter().map(pick), "and", 2 * NAMED)
            )
        }
    };
    // The first variant is the one in use, so where it does worst is part of the answer.
    let first = name(&plan.variants[0].label);
    let faults = rankings.iter().rev().filter_map(|(value, ranking)| {
        ranking.losers().find_map(|(contender, loss)| match loss {
            Loss::Unmet(row, requirement) if name(contender.label) == first => {
                Some((*value, row, breach(&row, requirement)))
            }
            _ => None,
        })
    });
    let worst = faults.max_by(|a, b| (a.2.0 - a.2.1).abs().total_cmp(&(b.2.0 - b.2.1).abs()));
    let fault = worst.map(|(value, row, _)| {
        format!(" {first} does not qualify: {} at {}.", named(&row), setting(value))
    });
    let each = rankings
        .iter()
        .map(|(value, ranking)| (value.cloned().unwrap_or_default(), labels(ranking.chosen())));
    Answer {
        headline: lead
            + &fault.unwrap_or_default()
            + &unknowns(rankings.iter().map(|each| &each.1)),
        details: rankings.iter().map(line).collect(),
        each: each.collect(),
        ..Answer::default()
    }
}
