//! The gate's comparison, for a pull request and for other tools.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::document::{self, Block};
use super::{Entry, Table, law, sites};
use crate::analysis::{Analysis, Source};
use crate::base::{escape, number};
use crate::gate::{Change, ChangeKind, Figure, Gate};
use crate::record::metric::{LEAK_BYTES, LIVE_BYTES, STEADY_BYTES};

/// Long reasons, such as a child's stderr, are in the experiment's report.
const REASON_CHARS: usize = 200;
/// The most structures, or lines of a list, in each part.
const MOST: usize = 25;
const MOST_SITES: usize = 3;

/// The changes of each structure that has some that are `wanted`, the worst structure first.
fn by_structure(gate: &Gate, wanted: impl Fn(ChangeKind) -> bool) -> Vec<Vec<&Change>> {
    let (mut groups, mut places) = (Vec::<Vec<&Change>>::new(), BTreeMap::new());
    for change in gate.changes.iter().filter(|change| wanted(change.kind)) {
        let place = *places.entry((&change.experiment, &change.variant)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(change);
    }
    groups
}

/// The change that stands for a structure's: a lost cell, or else the figure that production will see.
fn leading<'a>(changes: &[&'a Change]) -> &'a Change {
    let rank = |change: &&&Change| {
        let figure = change.figure.as_ref();
        let is_whole = figure.is_some_and(|f| f.before.is_some() && f.after.is_some());
        (
            figure.is_none(),
            is_whole,
            figure.is_some_and(|f| f.is_headline),
            change.n,
            change.kind != ChangeKind::OverBudget,
            figure.is_some_and(|f| f.metric == LIVE_BYTES.name),
            figure.is_some_and(|f| f.metric == STEADY_BYTES.name),
        )
    };
    changes.iter().rev().max_by_key(rank).unwrap_or(&changes[0])
}

fn row(gate: &Gate, changes: &[&Change]) -> [Entry; 8] {
    let (change, figures) =
        (leading(changes), || changes.iter().filter_map(|change| change.figure.as_ref()));
    let figure = change.figure.as_ref();
    let value = |value: Option<f64>| {
        let entry = |(f, x): (&Figure, f64)| Entry {
            predicted: f.source != Source::Measured,
            ..Entry::number(f.unit.briefly(x), x)
        };
        figure.zip(value).map(entry).unwrap_or_default()
    };
    let budgets = figures().filter_map(|f| {
        let side = if f.after < f.budget { "under" } else { "over" };
        Some(format!(
            "{} {} is {side} {}",
            f.metric,
            f.unit.briefly(f.after?),
            f.unit.briefly(f.budget?)
        ))
    });
    let others = BTreeSet::from_iter(
        figures().map(|f| &*f.metric).filter(|&other| figure.is_some_and(|f| f.metric != other)),
    );
    let mut why: String = change.reason.to_string().chars().take(REASON_CHARS).collect();
    if !others.is_empty() {
        why += &format!(
            "{}also {}",
            if why.is_empty() { "" } else { "; " },
            number::list(others, "and", 3)
        );
    }
    [
        format!("{} in {}", change.variant, change.experiment).into(),
        figure.map(|f| f.metric.clone()).unwrap_or_default().into(),
        Entry::sized(gate.in_bytes.contains(&change.experiment), change.n),
        value(figure.and_then(|figure| figure.before)),
        value(figure.and_then(|figure| figure.after)),
        change.share().map(Entry::change).unwrap_or_default(),
        number::list(BTreeSet::from_iter(budgets), "and", 2).into(),
        why.into(),
    ]
}

/// A structure's leak, and the sites of it that grew.
fn causes(gate: &Gate, changes: &[&Change]) -> Vec<String> {
    let Change { experiment, variant, kind, .. } = changes[0];
    if *kind > ChangeKind::LetThrough {
        return Vec::new();
    }
    let leaks = changes.iter().filter_map(|change| {
        Some((change.n, change.figure.as_ref().filter(|f| f.metric == LEAK_BYTES.name)?.after?))
    });
    let leak = leaks.max_by_key(|leak| leak.0).map(|(_, bytes)| sites::leak(variant, bytes));
    let grown =
        gate.sites.iter().filter(|site| (&site.experiment, &site.variant) == (experiment, variant));
    leak.into_iter().chain(grown.take(MOST_SITES).map(sites::growth)).collect()
}

/// One line for each structure, and then the growth laws that differ.
fn table(gate: &Gate, structures: &[Vec<&Change>]) -> Vec<Block> {
    let mut table =
        Table::new(["Structure", "Figure", "At", "Before", "After", "Change", "Budget", "Why"]);
    let shown = || structures.iter().take(MOST);
    shown().for_each(|changes| table.push(row(gate, changes)));
    let more = (structures.len() > MOST)
        .then(|| Block::Text(format!("And {} more.", structures.len() - MOST)));
    let laws = shown().filter_map(|changes| {
        let changed = gate.laws.iter().find(|law| {
            (&law.experiment, &law.variant) == (&changes[0].experiment, &changes[0].variant)
        })?;
        let [before, after] =
            changed.terms.each_ref().map(|terms| law::describe(terms, &changed.item));
        (before != after).then(|| {
            [
                Block::Text(format!("The growth law of {}:", changed.variant)),
                Block::List(vec![format!("Before: {before}"), format!("After: {after}")]),
            ]
        })
    });
    let causes = Vec::from_iter(shown().flat_map(|changes| causes(gate, changes)).take(MOST));
    let causes = (!causes.is_empty()).then_some(Block::List(causes));
    causes
        .into_iter()
        .chain([Block::Table(table.without_empty_columns())])
        .chain(more)
        .chain(laws.flatten())
        .collect()
}

/// A comparison, and the command that accepts its run where that would make it pass.
pub struct Diff {
    pub gate: Gate,
    pub accept: Option<String>,
}

fn quoted(title: &str, lines: &[String]) -> Option<String> {
    let items = lines.iter().take(MOST).map(|line| format!("> - {}\n", escape::markdown(line)));
    (!lines.is_empty()).then(|| format!("> **{title}**\n{}", items.collect::<String>()))
}

/// What the gate cannot see, where that is more than the limits say.
fn resolution(gate: &Gate) -> Vec<String> {
    let uncertain = (gate.uncertain > 0).then(|| {
        format!(
            "{} of {} values are judged by their noise, which is wider than their limit: {}.\n",
            gate.uncertain,
            gate.compared,
            escape::markdown(&number::list(&gate.judged_by_noise, "and", MOST))
        )
    });
    let names = gate
        .varying
        .iter()
        .take(10)
        .map(|(experiment, variant)| format!("{variant} in {experiment}"));
    let names = escape::markdown(&names.collect::<Vec<_>>().join(", "));
    let varying = (!names.is_empty()).then(|| {
        format!("These vary from build to build, so means of many builds are compared: {names}.\n")
    });
    uncertain.into_iter().chain(varying).collect()
}

/// A short diff, with one line for each structure that changed.
pub fn markdown(Diff { gate, accept }: &Diff) -> String {
    let failures = by_structure(gate, ChangeKind::fails);
    let let_through = by_structure(gate, |kind| kind == ChangeKind::LetThrough);
    let mut parts = vec![match (gate.passed, let_through.is_empty()) {
        (true, true) => "## heapfit: passed\n".to_string(),
        (true, false) => "## heapfit: passed only because a limit was changed\n".to_string(),
        (false, _) => "## heapfit: failed\n".to_string(),
    }];
    let listed = |lead: &str, structures: &[Vec<&Change>]| {
        (!structures.is_empty())
            .then(|| format!("{lead}{}", document::markdown(&table(gate, structures))))
    };
    parts.extend(quoted("Limits or budgets were changed", &gate.changed_limits));
    parts.extend(listed("That lets these through:\n\n", &let_through));
    parts.push(listed("", &failures).unwrap_or(format!(
        "None of {} figures is worse than it is allowed to be.\n",
        gate.compared
    )));
    parts.extend(quoted("This run differs from the baseline's", &gate.differences));
    let hint = |command: &String| {
        format!(
            "If this is intended, make the run the baseline:\n\n{}",
            escape::code_block("sh", command)
        )
    };
    parts.extend(accept.iter().filter(|_| !gate.passed).map(hint));
    parts.extend(listed(
        "Improvements:\n\n",
        &by_structure(gate, |kind| kind == ChangeKind::Better),
    ));
    let is_failing = |change: &Change| {
        failures.iter().any(|failed| {
            (&failed[0].experiment, &failed[0].variant) == (&change.experiment, &change.variant)
        })
    };
    let mut within_allowance = by_structure(gate, |kind| kind == ChangeKind::WithinAllowance);
    within_allowance.retain(|changes| !is_failing(changes[0]));
    parts
        .extend(listed("Programs that changed by no more than is allowed:\n\n", &within_allowance));
    parts.extend(resolution(gate));
    for (kind, title) in [
        (ChangeKind::Uncertain, "Past their limit, but within their uncertainty"),
        (ChangeKind::New, "With new cells"),
    ] {
        let structures = by_structure(gate, |other| other == kind);
        parts.extend((!structures.is_empty()).then(|| {
            Block::Fold(format!("{title} ({})", structures.len()), table(gate, &structures))
                .markdown()
        }));
    }
    parts.join("\n")
}

/// Every figure of a run, in Bencher's metric format.
pub fn bencher(run: &[Analysis]) -> Value {
    let mut benchmarks: BTreeMap<String, BTreeMap<&str, Value>> = BTreeMap::new();
    for analysis in run {
        for findings in &analysis.variants {
            for row in &findings.rows {
                let Some(estimate) = row.estimate else { continue };
                let name = format!(
                    "{}/{}/{}/{}",
                    analysis.plan().name,
                    findings.variant.label,
                    row.n,
                    row.source.name()
                );
                let metric = match estimate.range {
                    Some((low, high)) => {
                        json!({ "value": estimate.value, "lower_value": low, "upper_value": high })
                    }
                    None => json!({ "value": estimate.value }),
                };
                benchmarks.entry(name).or_default().insert(&row.metric.name, metric);
            }
        }
    }
    json!(benchmarks)
}
