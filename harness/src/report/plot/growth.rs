//! Plots of bytes: against size, and through one build.

use super::{Axis, Plot, Ticks, Trace, key, mark, plotted};
use crate::analysis::{Analysis, Findings, Source};
use crate::base::number;
use crate::record::metric::LIVE_BYTES;
use crate::record::{Record, Sample, Status};

/// Bytes an item along a curve whose total bytes are straight between its points.
fn per_item_curve(curve: &[(u64, u64)]) -> Vec<(f64, f64)> {
    let between = |pair: &[(u64, u64)]| {
        let [(x0, y0), (x1, y1)] =
            [pair[0], pair[1]].map(|(n, bytes)| (n.max(1) as f64, bytes as f64));
        let parts = (4.0 * (x1 / x0).log2()).ceil().max(1.0);
        let at = move |i: u32| x0 * (x1 / x0).powf(f64::from(i) / parts);
        (0..=parts as u32).map(at).map(move |n| (n, (y0 + (y1 - y0) * (n - x0) / (x1 - x0)) / n))
    };
    curve.windows(2).flat_map(between).collect()
}

pub fn per_item(analysis: &Analysis) -> Option<Plot> {
    let (plan, header) = (analysis.plan(), &analysis.experiment.header);
    let cost = plan.main_cost();
    let series = plotted(analysis).map(|(style, findings)| {
        let label = &findings.variant.label;
        let measured =
            findings.rows.iter().filter(|row| row.source == Source::Measured && row.metric == cost);
        let projected = plan.target.as_ref().and_then(|target| findings.best(target.n, &cost.name));
        let rows = measured.chain(projected.filter(|row| row.source != Source::Measured));
        let marks: Vec<_> = rows
            .filter_map(|row| mark(analysis.plan(), label, row, row.n as f64, row.n as f64))
            .collect();
        let curve = per_item_curve(header.curves.staircases.get(label).map_or(&[], |curve| curve));
        let largest = findings.records.last().map_or(0.0, |record| record.n as f64);
        let split = curve.partition_point(|point| point.0 <= largest + 0.5);
        let (seen, beyond) = (&curve[..split], &curve[split.saturating_sub(1)..]);
        let mut series =
            Trace::new(label, style).line(seen.to_vec(), false).line(beyond.to_vec(), true);
        if beyond.len() < 2 && projected.is_some() {
            series = series.line(marks.iter().rev().take(2).map(|mark| mark.at), true);
        }
        Trace { marks, ..series }
    });
    let series: Vec<Trace> = series.collect();
    let sizes = plan.sizes.len() + usize::from(plan.target.is_some());
    let how = match plan.target {
        Some(_) => "Filled: measured. Line: the model. Dashed and hollow: predicted.",
        None => "Points are measured, and lines are the models.",
    };
    (sizes > 1 || analysis.qualities().is_empty()).then(|| Plot {
        name: "bytes".into(),
        title: format!(
            "{} per {}",
            if *cost == LIVE_BYTES { "Live bytes" } else { &cost.title },
            plan.item
        ),
        key: key(analysis, how),
        x: super::curve::sizes(plan),
        y: Axis::new(format!("Bytes per {}", plan.item), Ticks::Plain, true),
        series,
    })
}

fn largest<'a>(findings: &Findings<'a>) -> Option<&'a Record> {
    findings
        .records
        .iter()
        .copied()
        .rfind(|record| record.status == Status::Ok && record.outcome.growth().timeline.len() > 1)
}

/// Live bytes through a build, with the spike of each resize and of `finish`.
fn with_spikes(record: &Record) -> Vec<(f64, f64)> {
    let growth = record.outcome.growth();
    let outside = growth.timeline.last().map_or(0, |last| last.outside) as f64;
    let most = growth.timeline.iter().map(|sample| sample.live).max().unwrap_or(0);
    let steps = growth
        .steps
        .iter()
        .filter(|step| step.peak.abs_diff(step.before) > most / 200 && outside == 0.0);
    let steps = steps
        .flat_map(|step| [(step.since, step.before), (step.n, step.peak), (step.n, step.after)]);
    let samples = growth.timeline.iter().map(|s| (s.n as f64, s.live as f64 + s.outside as f64));
    let mut points: Vec<(f64, f64)> =
        steps.map(|(n, bytes)| (n as f64, bytes as f64)).chain(samples).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((&(n, _), live)) = points.last().zip(record.outcome.get(&LIVE_BYTES)) {
        points.extend([
            (n, live.value().max(growth.finish_peak as f64 + outside)),
            (n, live.value()),
        ]);
    }
    points
}

fn through_a_build(
    name: &str,
    title: String,
    key: String,
    lines: Vec<(String, Vec<(f64, f64)>)>,
) -> Plot {
    let (unit, size) = number::byte_unit(
        lines.iter().flat_map(|line| &line.1).map(|point| point.1).fold(0.0, f64::max),
    );
    let series = lines.into_iter().enumerate().map(|(style, (label, points))| {
        // The highest point carries the marker that tells lines of one colour apart.
        let top = points.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(n, bytes)| {
            super::Mark {
                at: (n, bytes / size),
                range: None,
                shape: super::Shape::Measured,
                tip: format!(
                    "{label}\nMost: {} after {} items",
                    number::bytes(bytes),
                    number::grouped(n)
                ),
            }
        });
        let series = Trace::new(&label, style)
            .line(points.into_iter().map(|(n, bytes)| (n, bytes / size)), false);
        Trace { marks: top.into_iter().collect(), ..series }
    });
    let (x, y) =
        (Axis::new("Items so far", Ticks::Count, false), Axis::new(unit, Ticks::Plain, false));
    Plot { name: name.into(), title, key, x, y, series: series.collect() }
}

pub fn timeline(analysis: &Analysis) -> Option<Plot> {
    let lines = plotted(analysis)
        .map(|(_, v)| (v.variant.label.clone(), largest(v).map(with_spikes).unwrap_or_default()));
    let key = key(
        analysis,
        "A spike is a resize, while the old block and the new are both held. Markers are peaks.",
    );
    Some(through_a_build(
        "timeline",
        "Live bytes through the largest build".into(),
        key,
        lines.collect(),
    ))
}

/// What jemalloc and the kernel saw of the variant with the highest peak.
pub fn allocator(analysis: &Analysis) -> Option<Plot> {
    let seen = |record: &&Record| {
        record.outcome.growth().timeline.iter().any(|sample| sample.allocated > 0)
    };
    let record = analysis.variants.iter().filter_map(largest).filter(seen);
    let record = record.min_by_key(|record| {
        std::cmp::Reverse(record.outcome.growth().timeline.last().map(|last| last.peak))
    })?;
    let line = |label: &str, of: fn(&Sample) -> u64| {
        (
            label.to_string(),
            record.outcome.growth().timeline.iter().map(|s| (s.n as f64, of(s) as f64)).collect(),
        )
    };
    let lines = vec![
        ("Live".into(), with_spikes(record)),
        line("jemalloc: allocated", |sample| sample.allocated),
        line("jemalloc: active", |sample| sample.active),
        line("jemalloc: resident", |sample| sample.resident),
        line("RSS", |sample| sample.rss),
    ];
    let key =
        "Live bytes are the subject's alone. The rest are sampled, for the whole process.".into();
    Some(through_a_build(
        "allocator",
        format!("The allocator's view of {}", record.variant),
        key,
        lines,
    ))
}
