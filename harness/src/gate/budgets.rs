//! Holds a run to its spec's absolute limits.

use anyhow::Result;

use super::{Change, ChangeKind, Gate, Reason, by_label};
use crate::analysis::verdict::AGREEMENT;
use crate::analysis::{Analysis, Estimate, Findings, Row, Source};
use crate::base::error::refuse;
use crate::record::{Budget, Reading};

/// A measurement where there is one, and otherwise the soundest projection, or both if they conflict.
fn figures<'a>(findings: &Findings<'a>, budget: &Budget) -> Vec<Row<'a>> {
    let row = |source: Source| {
        findings.row(budget.n, &budget.metric, source).filter(|row| row.estimate.is_some()).copied()
    };
    match row(Source::Measured) {
        Some(measured) => vec![measured],
        None => match findings.conflict(budget.n, &budget.metric) {
            Some(both) => both.into_iter().copied().collect(),
            None => {
                let model = row(Source::Model);
                let sound = model.filter(|model| !findings.is_doubtful(model));
                sound.or(row(Source::Fit)).or(model).into_iter().collect()
            }
        },
    }
}

/// The figure that breaks `budget`, the bound that it breaks, and how.
fn breach<'a>(
    findings: &Findings<'a>,
    row: Row<'a>,
    budget: &Budget,
) -> Option<(Row<'a>, f64, Reason)> {
    let (estimate, reading) = (row.estimate?, findings.reading(&row));
    let (low, high) = estimate.ends();
    let beyond = |too_high: f64, too_low: f64| {
        let over =
            budget.max.filter(|&max| too_high > max).map(|max| (row, max, Reason::OverBudget));
        over.or(budget.min.filter(|&min| too_low < min).map(|min| (row, min, Reason::UnderBudget)))
    };
    match reading {
        // Any one build may be the one in production.
        Some(Reading::Varying(spread)) => beyond(spread.most, spread.least),
        // Where chance leaves it open, the model decides. With none, the count must come close.
        Some(reading) if reading.is_sampled() => beyond(low, high).or_else(|| {
            beyond(high, low)?;
            match findings.modelled(&row) {
                Some(model) => breach(findings, model, budget),
                // A budget of zero is broken by one event, and no count could prove it.
                None if budget.max == Some(0.0) => None,
                None => beyond(high / AGREEMENT, low * AGREEMENT)
                    .map(|(row, bound, _)| (row, bound, Reason::TooFewEvents)),
            }
        }),
        Some(_) => beyond(estimate.value, estimate.value),
        None => beyond(estimate.value, estimate.value).or_else(|| {
            let (row, bound, reason) = beyond(high, low)?;
            let value = if reason == Reason::OverBudget { high } else { low };
            Some((
                Row { estimate: Some(Estimate { value, ..estimate }), ..row },
                bound,
                Reason::RangePastBudget,
            ))
        }),
    }
}

/// How the variants of `analysis` break `budget`. One with no such figure gives `None`.
pub fn breaches<'a>(
    analysis: &Analysis<'a>,
    budget: &Budget,
) -> Vec<(&'a str, Option<Vec<Change>>)> {
    let (plan, measured) = (analysis.plan(), by_label(Some(analysis)));
    let of = |label: &str| {
        let findings = *measured.get(label)?;
        let rows = Some(figures(findings, budget)).filter(|rows| !rows.is_empty())?;
        let change = |(row, bound, reason): (Row, f64, Reason)| {
            let mut change =
                Change::of_figure(ChangeKind::OverBudget, (&plan.name, label), &row, None, reason);
            change.figure.iter_mut().for_each(|figure| figure.budget = Some(bound));
            change
        };
        Some(rows.into_iter().filter_map(|row| breach(findings, row, budget)).map(change).collect())
    };
    let variants = plan.variants.iter().filter(|variant| variant.answers_to(&budget.variant));
    variants.map(|variant| (&*variant.label, of(&variant.label))).collect()
}

/// Adds what breaks the run's budgets, and what would have broken those that it has dropped.
pub fn check(old: Option<&Analysis>, new: &Analysis, gate: &mut Gate) -> Result<()> {
    let (experiment, budgets) = (&new.plan().name, &new.plan().budgets);
    let olds = by_label(old);
    let with_baseline = |mut change: Change| {
        if let Some((figure, old)) = change.figure.as_mut().zip(olds.get(&*change.variant)) {
            figure.before = old.row(change.n, &figure.metric, figure.source).and_then(Row::value);
        }
        change
    };
    for budget in budgets {
        for (variant, changes) in breaches(new, budget) {
            let is_explained = |change: &Change| {
                change.kind <= ChangeKind::Missing
                    && (&change.experiment, &*change.variant) == (experiment, variant)
            };
            if changes.is_none() && !gate.changes.iter().any(is_explained) {
                let findings =
                    new.variants.iter().find(|findings| findings.variant.label == variant);
                let withheld = findings.and_then(|findings| {
                    findings.fit.as_ref()?.withheld.as_ref().map(|why| why.to_string())
                });
                refuse!(
                    "{experiment}: the budget on {} of `{variant}` at {} matches nothing, as the run has no such figure. {}",
                    budget.metric,
                    budget.n,
                    withheld.unwrap_or_default()
                );
            }
            gate.compared += usize::from(changes.is_some());
            gate.changes.extend(changes.into_iter().flatten().map(with_baseline));
        }
    }
    let dropped =
        old.iter().flat_map(|old| &old.plan().budgets).filter(|old| !budgets.contains(old));
    let let_through =
        dropped.flat_map(|budget| breaches(new, budget)).filter_map(|found| found.1).flatten();
    gate.changes.extend(
        let_through.map(|change| Change { kind: ChangeKind::LetThrough, ..with_baseline(change) }),
    );
    Ok(())
}
