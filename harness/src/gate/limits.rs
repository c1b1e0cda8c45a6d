//! How a run's limits and budgets differ from the baseline's.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::shift::Rule;
use crate::base::number;
use crate::base::units::Unit;
use crate::record::{Budget, Candidate, Plan};

/// One line for each limit that has changed, with the metrics that share the change.
fn limit_lines(old: &Plan, new: &Plan) -> Vec<String> {
    let olds: BTreeMap<_, _> =
        old.variants.iter().map(|variant| (&variant.label, variant)).collect();
    let mut changes = BTreeMap::<(&str, [String; 2]), BTreeSet<&str>>::new();
    for after in &new.variants {
        let Some(&before) = olds.get(&after.label) else { continue };
        for metric in new.metrics.iter().filter(|metric| old.metric(&metric.name).is_some()) {
            let limit = |variant: &Candidate| {
                Rule::new(variant, metric)
                    .map_or("unset".into(), |rule| format!("{}%", (100.0 * rule.limit) as f32))
            };
            let limits = [before, after].map(limit);
            if limits[0] != limits[1] {
                changes.entry((&after.name, limits)).or_default().insert(&metric.name);
            }
        }
    }
    let line = |((variant, [before, after]), metrics): ((&str, [String; 2]), BTreeSet<&str>)| {
        let metrics = Vec::from_iter(metrics).join(", ");
        format!(
            "{}: the limit of {variant} was {before}, and is now {after}, on {metrics}",
            new.name
        )
    };
    changes.into_iter().map(line).collect()
}

/// One line for each limit or budget of the baseline that the run does not have.
pub fn changed_limits(old: &Plan, new: &Plan) -> Vec<String> {
    let bounds = |budget: &Budget| {
        let unit = old.metric(&budget.metric).map_or(&Unit::Ratio, |metric| &metric.unit);
        let ends = [("at least", budget.min), ("at most", budget.max)].into_iter();
        let ends = ends.filter_map(|(side, end)| Some(format!("{side} {}", unit.in_full(end?))));
        format!("{} at {}", ends.collect::<Vec<_>>().join(" and "), number::count(budget.n))
    };
    let line = |before: &Budget| {
        let alike = |b: &&Budget| {
            (&b.variant, &b.metric) == (&before.variant, &before.metric) && !old.budgets.contains(b)
        };
        let after = new.budgets.iter().find(alike).map_or("gone".into(), bounds);
        format!(
            "{}: the budget on {} of {} was {}, and is now {after}",
            new.name,
            before.metric,
            before.variant,
            bounds(before)
        )
    };
    let dropped = old.budgets.iter().filter(|budget| !new.budgets.contains(budget));
    limit_lines(old, new).into_iter().chain(dropped.map(line)).collect()
}
