//! Answers a spec's question. It gives values, which `report` turns into sentences.

mod choose;
mod figure;
mod size;
#[cfg(test)]
mod tests;
mod trade_off;
mod yes_no;

use serde_json::Value;

pub use choose::{Contender, Loss, Ranking, breach, rank};
pub use figure::{Unknown, from_model};
pub use size::{Bracket, SIZE};
pub use trade_off::{TradeOff, clear_least};
pub use yes_no::{Check, Outcome, models as against_models};

use crate::analysis::{Analysis, Findings};
use crate::record::goal::{Choice, Goal};

pub enum Decision<'a> {
    /// A ranking for each value of `for_each`, or a single one with no value.
    Choice(&'a Choice, Vec<(Option<&'a Value>, Ranking<'a>)>),
    YesNo(&'a Goal, Vec<Check<'a>>),
    /// There is no goal.
    TradeOff(TradeOff<'a>),
}

/// The size that the question is about.
pub fn focus(analysis: &Analysis) -> u64 {
    let (plan, largest) = (analysis.plan(), analysis.largest());
    let target = plan.target.as_ref().map(|target| target.n);
    let is_known =
        |&n: &u64| analysis.variants.iter().any(|v| v.best(n, &plan.main_cost().name).is_some());
    let n = match &plan.goal {
        Some(Goal::Choose(choice @ Choice { objective: Some(_), .. })) => choice.n.or(target),
        // The small runs of a whole program answer no question.
        _ => target.filter(|n| plan.is_of_programs() || is_known(n)),
    };
    n.or(largest).or(plan.sizes.last().copied()).unwrap_or(0)
}

fn contender<'a>(
    analysis: &Analysis<'a>,
    findings: &Findings<'a>,
    choice: &'a Choice,
    n: u64,
) -> Contender<'a> {
    let figure = |metric: &'a str| figure::at(analysis, findings, metric, n);
    let mut contender = match &choice.objective {
        Some(metric) => {
            let required =
                choice.require.iter().map(|requirement| figure(&requirement.metric)).collect();
            Contender {
                label: &findings.variant.label,
                barred: None,
                objective: figure(metric),
                required,
                bracket: None,
            }
        }
        None => size::contender(analysis, findings, choice),
    };
    contender.barred = figure::bar(findings).or(contender.barred);
    contender
}

fn rankings<'a>(
    analysis: &Analysis<'a>,
    choice: &'a Choice,
) -> Vec<(Option<&'a Value>, Ranking<'a>)> {
    let value = |findings: &Findings<'a>| findings.variant.params.get(choice.for_each.as_ref()?);
    let mut groups: Vec<(Option<&Value>, Vec<Contender>)> = Vec::new();
    for value in analysis.variants.iter().filter_map(value) {
        if groups.iter().all(|group| group.0 != Some(value)) {
            groups.push((Some(value), Vec::new()));
        }
    }
    groups.resize_with(groups.len().max(1), Default::default);
    let n = focus(analysis);
    for findings in &analysis.variants {
        // A variant that lacks the parameter stands for every value of it.
        let contender = contender(analysis, findings, choice, n);
        let own = groups
            .iter_mut()
            .filter(|group| value(findings).is_none_or(|value| group.0 == Some(value)));
        own.for_each(|group| group.1.push(contender.clone()));
    }
    groups.into_iter().map(|(value, contenders)| (value, rank(choice, contenders))).collect()
}

pub fn decide<'a>(analysis: &Analysis<'a>) -> Decision<'a> {
    match &analysis.plan().goal {
        Some(Goal::Choose(choice)) => Decision::Choice(choice, rankings(analysis, choice)),
        Some(goal @ Goal::ModelsHold(metric)) => {
            Decision::YesNo(goal, yes_no::models(analysis, metric))
        }
        Some(goal @ Goal::ProjectionsHold) => Decision::YesNo(goal, yes_no::projections(analysis)),
        Some(goal @ Goal::Compare(pairs)) => {
            Decision::YesNo(goal, yes_no::comparisons(analysis, pairs))
        }
        None => Decision::TradeOff(TradeOff::new(analysis, focus(analysis))),
    }
}
