//! The times at the largest size, and what can be said of them.

use super::column::{self, phrase};
use super::document::Block;
use super::{Table, experiment};
use crate::analysis::{Analysis, Findings, Row};
use crate::base::number::list;
use crate::base::units::Bytes;
use crate::decide;
use crate::record::Metric;
use crate::record::metric::LIVE_BYTES;

/// The most labels in one sentence.
const NAMED: usize = 3;

/// Names the variants whose times were taken in the processor's cache, which they outgrow at the target.
pub fn outgrown(analysis: &Analysis) -> Option<String> {
    let (plan, cache) = (analysis.plan(), analysis.experiment.header.run.host.cache?);
    let sizes = [analysis.largest()?, plan.target.as_ref()?.n];
    let outgrows = |findings: &&Findings| {
        let fits = |n: u64| Some(findings.best(n, &LIVE_BYTES.name)?.value()? <= cache as f64);
        sizes.map(fits) == [Some(true), Some(false)]
    };
    let labels =
        Vec::from_iter(analysis.variants.iter().filter(outgrows).map(|v| &v.variant.label));
    let (fit, they) = if labels.len() == 1 { ("fits", "it") } else { ("fit", "they") };
    let [measured, target] = sizes.map(|n| plan.size(n));
    (!labels.is_empty()).then(|| {
        format!(
            "Times are for {measured}, where {} {fit} in the processor's cache of {}. At {target} \
             {they} will not, and will be slower.",
            list(&labels, "and", NAMED),
            Bytes(cache)
        )
    })
}

fn fastest(analysis: &Analysis, metric: &Metric, n: u64) -> Option<String> {
    let (label, row) = decide::clear_least(analysis, metric, n)?;
    Some(format!("{}: {label} is fastest, with {}.", metric.title, phrase(&row)))
}

pub fn section(analysis: &Analysis) -> Vec<Block> {
    let (plan, variants) = (analysis.plan(), &analysis.variants);
    let Some(n) = analysis.largest() else { return Vec::new() };
    let (mut table, mut lines, mut shown) = (Table::default(), Vec::new(), Vec::new());
    table.push_column(
        "Variant".into(),
        variants.iter().map(|v| v.variant.label.clone().into()).collect(),
    );
    let is_race = variants.len() > 1 && !plan.is_unrelated;
    for metric in plan.metrics.iter().filter(|metric| metric.is_time()) {
        let rows = Vec::from_iter(variants.iter().map(|findings| findings.best(n, &metric.name)));
        let values = Vec::from_iter(rows.iter().map(|row| row.and_then(Row::value)));
        // Where no variant has a batch call, batches take just what single calls do.
        if values.iter().any(Option::is_some) && !shown.contains(&values) {
            let (title, entries) = column::column(&metric.title, &rows);
            table.push_column(title, entries);
            lines.extend(fastest(analysis, metric, n).filter(|_| is_race));
            shown.push(values);
        }
    }
    if shown.is_empty() {
        return Vec::new();
    }
    if is_race && lines.len() < shown.len() {
        let rest = if lines.is_empty() { "No" } else { "On the other times, no" };
        lines.push(format!("{rest} variant's interval is clear of all the rest."));
    }
    lines.extend(outgrown(analysis));
    lines.extend(
        analysis
            .is_contended()
            .then(|| "Cells ran side by side, and shared the processor's cache.".into()),
    );
    let heading = Block::Heading(format!("Times at {}", plan.items(n)));
    let lines = (!lines.is_empty()).then_some(Block::List(lines));
    [heading].into_iter().chain(experiment::table(table)).chain(lines).collect()
}
