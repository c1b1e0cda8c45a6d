//! The tables behind the answer.

use std::collections::HashSet;

use super::column::{self, column};
use super::table::Entry;
use super::{Table, law};
use crate::analysis::{Analysis, Findings, Row, Source, Verdict, relative};
use crate::base::number;
use crate::fit::Basis;
use crate::record::metric::{FOOTPRINT_BYTES, LIVE_BYTES, PEAK_BYTES, Role};
use crate::record::{Expect, Metric, Reading, Record};

fn text(text: impl Into<String>) -> Entry {
    text.into().into()
}

/// The measurements that have a verdict that is `wanted`, with bytes in full.
pub fn against_model(analysis: &Analysis, wanted: fn(Verdict) -> bool) -> Table {
    let mut table =
        Table::new(["Variant", "n", "Metric", "Measured", "Interval", "Model", "Verdict"]);
    for findings in &analysis.variants {
        for row in &findings.rows {
            let Some(((estimate, expected), verdict)) =
                row.estimate.zip(row.expected).zip(row.verdict)
            else {
                continue;
            };
            if !wanted(verdict) {
                continue;
            }
            let show = |x: f64| row.metric.unit.in_full(x);
            let span = |(low, high): (f64, f64)| {
                Entry::number(format!("{} to {}", show(low), show(high)), low)
            };
            let model = match expected {
                Expect::Band { low, high, .. } => span((low, high)).text,
                Expect::AtMost(bound) => format!("at most {}", show(bound)),
                Expect::AtLeast(bound) => format!("at least {}", show(bound)),
                _ => show(expected.value()),
            };
            table.rows.push(vec![
                text(&findings.variant.label),
                Entry::size(analysis.plan(), row.n),
                text(&*row.metric.title),
                Entry::number(show(estimate.value), estimate.value),
                estimate.range.map(span).unwrap_or_default(),
                Entry::number(model, expected.value()),
                text(verdict.name()),
            ]);
        }
    }
    table.without_empty_columns()
}

/// The closed form and the fit side by side, and the real figure where the target was run.
pub fn projections(analysis: &Analysis, n: u64) -> Table {
    let pairs = analysis.variants.iter().flat_map(|findings| {
        [LIVE_BYTES, PEAK_BYTES, FOOTPRINT_BYTES].map(|metric| (findings, metric))
    });
    let pairs: Vec<(&Findings, Metric)> = pairs.collect();
    let rows = |source: Source| -> Vec<Option<&Row>> {
        pairs
            .iter()
            .map(|(v, metric)| v.row(n, &metric.name, source).filter(|row| row.estimate.is_some()))
            .collect()
    };
    let (model, fit, real) = (rows(Source::Model), rows(Source::Fit), rows(Source::Measured));
    let mut table = Table::default();
    table.push_column(
        "Variant".into(),
        pairs.iter().map(|pair| text(&pair.0.variant.label)).collect(),
    );
    table.push_column("Metric".into(), pairs.iter().map(|pair| text(&*pair.1.title)).collect());
    // One unit for all three, so that they can be read across. The fit's range has its own column.
    let plain =
        Vec::from_iter(fit.iter().map(|row| row.map(|row| Row { source: Source::Model, ..*row })));
    let plain = Vec::from_iter(plain.iter().map(Option::as_ref));
    let (unit, cells) = column("", &[&model[..], &plain, &real].concat());
    let mut figures = cells.chunks(pairs.len().max(1)).map(<[Entry]>::to_vec);
    let share = |share: f64, text: String| Entry::number(text, share);
    let band = |row: &Option<&Row>| {
        let estimate = (*row)?.estimate?;
        let (low, high) = estimate.ends();
        let [low, high] = [low, high].map(|end| 100.0 * (end / estimate.value.max(1.0) - 1.0));
        Some(share(high - low, format!("{low:+.1} to {high:+.1}")))
    };
    let error = |(row, real): (&Option<&Row>, &Option<&Row>)| {
        let error = relative((*real)?.estimate?.value, (*row)?.estimate?.value);
        Some(share(error.abs(), format!("{:+.3}", 100.0 * error)))
    };
    let filled = |cells: &mut dyn Iterator<Item = Option<Entry>>| {
        cells.map(Option::unwrap_or_default).collect()
    };
    table.push_column(format!("Model{unit}"), figures.next().unwrap_or_default());
    table.push_column(format!("Fit{unit}"), figures.next().unwrap_or_default());
    table.push_column("Range of the fit (%)".into(), filled(&mut fit.iter().map(band)));
    table.push_column(format!("Measured{unit}"), figures.next().unwrap_or_default());
    table.push_column(
        "Error of the model (%)".into(),
        filled(&mut model.iter().zip(&real).map(error)),
    );
    table.push_column("Error of the fit (%)".into(), filled(&mut fit.iter().zip(&real).map(error)));
    table.rows.retain(|row| row[2..].iter().any(|cell| !cell.text.is_empty()));
    table.without_empty_columns()
}

pub fn growth_laws(analysis: &Analysis) -> Table {
    let header = [
        "Variant",
        "Growth law",
        "Learned from sizes",
        "Next resize",
        "First resize past the target",
    ];
    let mut table = Table::new(header);
    for (findings, fit) in analysis.variants.iter().filter_map(|v| Some((v, v.fit.as_ref()?))) {
        let law = law::describe(&fit.terms, &analysis.plan().item);
        let law = match (fit.terms.is_empty(), &fit.withheld) {
            (false, Some(why)) => format!("{law}. {why}"),
            (true, Some(why)) => format!("No fit. {why}"),
            (_, None) => law,
        };
        let [low, high] = [fit.measured.0, fit.measured.1].map(number::count);
        let sizes = if low == high { low } else { format!("{low} to {high}") };
        let resize = |n: u64| Entry {
            predicted: true,
            ..Entry::number(number::grouped(n as f64), n as f64)
        };
        let stepped = fit
            .law
            .as_ref()
            .filter(|_| fit.get(&LIVE_BYTES).is_some_and(|live| live.basis == Basis::Stairs));
        let from = [fit.measured.1, analysis.plan().target.as_ref().map_or(0, |target| target.n)];
        let [next, later] =
            from.map(|n| stepped.and_then(|law| law.next_step(n)).map(resize).unwrap_or_default());
        let sizes = if !fit.terms.is_empty() {
            Entry::number(sizes, fit.measured.1 as f64)
        } else {
            Entry::default()
        };
        table.rows.push(vec![text(&findings.variant.label), text(law), sizes, next, later]);
    }
    table.without_empty_columns()
}

/// Every cell, with a column for each metric that `repeats`, or else for each of the others.
pub fn cells(analysis: &Analysis, repeats: bool) -> Table {
    let cells = analysis.variants.iter().flat_map(|v| v.records.iter().map(move |r| (v, r.n)));
    figures(analysis, &cells.collect::<Vec<_>>(), Source::Measured, |metric| {
        metric.repeats() == repeats
    })
}

/// All that the models expect at the target `n`.
pub fn predictions(analysis: &Analysis, n: u64) -> Table {
    let modelled =
        analysis.variants.iter().filter(|v| v.rows.iter().any(|row| row.source == Source::Model));
    figures(analysis, &modelled.map(|v| (v, n)).collect::<Vec<_>>(), Source::Model, |_| true)
}

fn figures(
    analysis: &Analysis,
    cells: &[(&Findings, u64)],
    source: Source,
    wanted: impl Fn(&Metric) -> bool,
) -> Table {
    let mut table = Table::default();
    table.push_column(
        "Variant".into(),
        cells.iter().map(|cell| text(&cell.0.variant.label)).collect(),
    );
    table.push_column(
        "n".into(),
        cells.iter().map(|cell| Entry::size(analysis.plan(), cell.1)).collect(),
    );
    for metric in analysis.plan().metrics.iter().filter(|metric| wanted(metric)) {
        let rows: Vec<_> = cells.iter().map(|(v, n)| v.row(*n, &metric.name, source)).collect();
        let (title, cells) = column::column(&metric.title, &rows);
        table.push_column(title, cells);
    }
    table.without_empty_columns()
}

/// The most frequent keys of a real file, from the variant that is least often wrong about them.
pub fn top_keys<'a>(analysis: &Analysis<'a>) -> Option<(&'a str, u64, Table)> {
    let marks = |record: &Record| {
        let of = |role: Role| {
            analysis
                .plan()
                .metrics
                .iter()
                .filter(|m| m.role == role)
                .filter_map(|m| record.outcome.get(m))
                .map(Reading::value)
                .sum::<f64>()
        };
        (record.n, of(Role::Quality), -of(Role::Error))
    };
    let records = analysis
        .experiment
        .records
        .iter()
        .rev()
        .filter(|record| !record.outcome.top_keys.is_empty());
    let best = records
        .max_by(|a, b| marks(a).partial_cmp(&marks(b)).unwrap_or(std::cmp::Ordering::Equal))?;
    let mut table = Table::new(["Key", "Count"]);
    for top in &best.outcome.top_keys {
        table.push([
            text(&top.key),
            Entry::number(number::grouped(top.count as f64), top.count as f64),
        ]);
    }
    Some((&best.variant, best.n, table))
}

pub fn failures(analysis: &Analysis) -> Table {
    let mut table = Table::new(["Variant", "n", "Status", "Reason"]);
    for record in &analysis.experiment.records {
        if let Some(reason) = &record.outcome.failure {
            table.rows.push(vec![
                text(&record.variant),
                Entry::size(analysis.plan(), record.n),
                text(record.status.name()),
                text(reason),
            ]);
        }
    }
    table
}

/// What subjects and models want a reader to know, each said once with the variants that say it.
pub fn notes<'a>(analysis: &Analysis<'a>, of: fn(&Findings<'a>) -> Vec<&'a String>) -> Vec<String> {
    let mut notes: Vec<(&String, Vec<&str>)> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for findings in &analysis.variants {
        let mut seen = HashSet::new();
        for note in of(findings).into_iter().filter(|note| seen.insert(*note)) {
            let place = *places.entry(note).or_insert(notes.len());
            notes.resize(notes.len().max(place + 1), (note, Vec::new()));
            notes[place].1.push(&findings.variant.label);
        }
    }
    let line = |(note, labels): (&String, Vec<&str>)| match labels.len() {
        count if count > 1 && count == analysis.variants.len() => note.clone(),
        ..=4 => format!("{}: {note}", labels.join(", ")),
        count => format!("{} and {} others: {note}", labels[..3].join(", "), count - 3),
    };
    notes.into_iter().map(line).collect()
}
