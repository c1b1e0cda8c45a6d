//! results.csv and timings.csv.

use anyhow::Result;

use crate::analysis::{Analysis, Verdict};
use crate::base::{escape, number};
use crate::record::Expect;

const COLUMNS: &str =
    "experiment,variant,n,metric,unit,source,value,low,high,expected,verdict,status";

/// The rows that the spec and seed decide or, with `timings`, the others.
pub fn rows(analysis: &Analysis, timings: bool) -> Result<String> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(COLUMNS.split(','))?;
    let figure = |x: Option<f64>| x.map(number::plain).unwrap_or_default();
    for findings in &analysis.variants {
        for row in findings.rows.iter().filter(|row| row.metric.repeats() != timings) {
            let range = row.estimate.and_then(|estimate| estimate.range);
            csv.write_record([
                &*escape::spreadsheet(&analysis.plan().name),
                &escape::spreadsheet(&findings.variant.label),
                &row.n.to_string(),
                &row.metric.name,
                row.metric.unit.name(),
                row.source.name(),
                &figure(row.estimate.map(|estimate| estimate.value)),
                &figure(range.map(|range| range.0)),
                &figure(range.map(|range| range.1)),
                &figure(row.expected.map(Expect::value)),
                row.verdict.map_or("", Verdict::name),
                row.status.name(),
            ])?;
        }
    }
    Ok(String::from_utf8(csv.into_inner()?)?)
}
