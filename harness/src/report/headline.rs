//! The one table that sets the variants side by side.

use super::Table;

use super::answer::limit;
use super::column::{self, ShownUnit};
use super::table::Entry;
use crate::analysis::memory_limit::recommend_memory_limit;
use crate::analysis::{Analysis, Findings, Row, Source};
use crate::base::number;
use crate::record::metric::{LIVE_BYTES, Role};
use crate::record::{Metric, Status};

const LIMIT: &str = "Limit to set";

/// The share of the first variant's bytes that `row` saves.
fn saving(analysis: &Analysis, row: &Row) -> Option<f64> {
    let first = analysis.variants.first()?.best(row.n, &row.metric.name)?;
    Some(1.0 - row.value()? / first.value()?)
        .filter(|share| share.is_finite() && !analysis.plan().is_unrelated)
}

fn percent(share: f64) -> String {
    if share.abs() < 0.0005 {
        return "0".into();
    }
    // 99.96% must not read as all of it.
    let decimals =
        if share < 1.0 { (-(1.0 - share).log10() - 1.0).ceil().clamp(0.0, 6.0) } else { 0.0 };
    format!("{:.*}", decimals.max(f64::from(share.abs() < 0.1)) as usize, 100.0 * share)
}

/// One figure of every variant, with a mark on predictions whose model the measurements refute.
fn figures(analysis: &Analysis, title: &str, n: u64, metric: &Metric) -> (String, Vec<Entry>) {
    let rows: Vec<Option<&Row>> =
        analysis.variants.iter().map(|findings| findings.best(n, &metric.name)).collect();
    let (title, mut cells) = column::column(title, &rows);
    for ((cell, row), findings) in cells.iter_mut().zip(rows).zip(&analysis.variants) {
        cell.is_refuted = row.is_some_and(|row| findings.is_doubtful(row));
    }
    (title, cells)
}

pub fn table(analysis: &Analysis) -> Table {
    let (plan, variants) = (analysis.plan(), &analysis.variants);
    let mut table = Table::default();
    let mut add = |(title, cells): (String, Vec<Entry>)| table.push_column(title, cells);
    add((
        "Variant".into(),
        variants.iter().map(|findings| findings.variant.label.clone().into()).collect(),
    ));
    let largest = analysis
        .largest()
        .or(analysis.experiment.records.iter().map(|record| record.n).max())
        .unwrap_or(0);
    let focus = crate::decide::focus(analysis);
    let at = |title: &str, n: u64| format!("{title} at {}", plan.size(n));

    let per_item =
        |findings: &Findings| match findings.row(largest, &LIVE_BYTES.name, Source::Measured) {
            Some(row) if row.status != Status::Ok => row.status.name().to_string().into(),
            Some(row) => {
                let (each, digits) = (
                    row.value().unwrap_or(0.0) / largest as f64,
                    row.estimate.map_or(3, column::digits),
                );
                Entry::number(ShownUnit::NONE.text(each, digits), each)
            }
            None => Entry::default(),
        };
    // A whole program has no live bytes, so this column is then left out.
    add((
        at(&format!("Bytes per {}", plan.item), largest),
        variants.iter().map(per_item).collect(),
    ));
    let headline = |roles: &'static [Role]| {
        plan.metrics.iter().filter(move |m| m.headline && roles.contains(&m.role))
    };
    headline(&[Role::Cost])
        .for_each(|metric| add(figures(analysis, &at(&metric.title, focus), focus, metric)));
    let limit = |findings: &Findings| {
        let bytes = recommend_memory_limit(plan, findings, focus)?.get_container_bytes()?;
        Some(Entry {
            predicted: findings.record(focus).is_none_or(|record| record.status != Status::Ok),
            ..Entry::number(limit::format_limit(bytes), bytes)
        })
    };
    add((
        LIMIT.into(),
        variants.iter().map(|findings| limit(findings).unwrap_or_default()).collect(),
    ));
    let saved = |findings: &Findings| {
        let row = findings.best(focus, &plan.main_cost().name)?;
        let share = saving(analysis, row)?;
        let text = if share < -9.0 { number::rounded(100.0 * share, 3) } else { percent(share) };
        Some(Entry { predicted: row.source != Source::Measured, ..Entry::number(text, share) })
    };
    let savings = variants
        .iter()
        .enumerate()
        .map(|(i, findings)| saved(findings).filter(|_| i > 0).unwrap_or_default());
    add(("Saving on the first (%)".into(), savings.collect()));
    for metric in headline(&[Role::Error, Role::Quality, Role::Fact]) {
        let (measured, target) =
            (figures(analysis, &at(&metric.title, largest), largest, metric), focus != largest);
        let projected = figures(analysis, &at(&metric.title, focus), focus, metric);
        let is_projected = target && projected.1.iter().any(|cell| !cell.text.is_empty());
        // With several such metrics, only the first has room for both its columns.
        if !is_projected || analysis.qualities().first() == Some(&metric) {
            add(measured);
        }
        if is_projected {
            add(projected);
        }
    }
    for metric in headline(&[Role::Timing]).take(if focus == largest { 3 } else { 2 }) {
        add(figures(analysis, &metric.title, largest, metric));
    }
    table.without_empty_columns()
}

/// How to read the table, naming only the marks that it has.
pub fn key(table: &Table) -> String {
    let entries = || table.rows.iter().flatten();
    let parts = [
        (entries().any(|entry| entry.predicted), "≈ marks a prediction; the rest is measured."),
        (entries().any(|entry| entry.is_rough), "A rough one has its range in brackets."),
        (
            table.header.iter().any(|title| title == LIMIT),
            "The limit is on RSS, as a container's is. Live and peak memory are counts, and are not limits.",
        ),
        (entries().any(|entry| entry.is_bound), "< marks the upper bound where none was seen."),
        (
            entries().any(|entry| entry.text.contains(" ±")),
            "A time is a median, and ± reaches the further end of its interval.",
        ),
        (
            entries().any(|entry| entry.is_refuted),
            "(!) marks a model that the measurements refute.",
        ),
    ];
    parts.into_iter().filter(|part| part.0).map(|part| part.1).collect::<Vec<_>>().join(" ")
}
