//! Plots of how well variants work: against size, against memory and against a swept parameter.

use std::collections::HashMap;

use super::{Axis, Mark, Plot, Shape, Ticks, Trace, key, mark, plotted};
use crate::analysis::{Analysis, Row, Source};
use crate::base::number;
use crate::base::units::Unit;
use crate::record::metric::{LIVE_BYTES, Role};
use crate::record::{Expect, MAX_PLOTTED, Metric};

/// The most swept parameters that get a plot.
const MAX_SWEEPS: usize = 4;

fn axis(metric: &Metric) -> Axis {
    let ticks = if metric.unit == Unit::Ratio { Ticks::Percent } else { Ticks::Count };
    Axis::new(&*metric.title, ticks, metric.role != Role::Quality)
}

/// What the model expected, unless it gave only a bound.
fn expected(row: &Row) -> Option<f64> {
    row.expected
        .filter(|expect| !matches!(expect, Expect::AtMost(_) | Expect::AtLeast(_)))
        .map(Expect::value)
}

/// How to read marks and lines, naming only what `series` has.
fn reading(series: &[Trace]) -> String {
    let marks = || series.iter().flat_map(|series| &series.marks);
    let lines = |dashed: bool| {
        series
            .iter()
            .filter(|s| s.style.is_some())
            .flat_map(|s| &s.lines)
            .any(|l| l.dashed == dashed)
    };
    let parts = [
        (marks().any(|mark| mark.shape == Shape::Measured), "Filled: measured."),
        (marks().any(|mark| mark.range.is_some()), "Bar: its interval."),
        (marks().any(|mark| mark.shape == Shape::Below), "Arrow: none seen, so below this."),
        (lines(true), "Dashed: the model."),
        (marks().any(|mark| mark.shape == Shape::Predicted), "Hollow: predicted."),
    ];
    parts.into_iter().filter(|part| part.0).map(|part| part.1).collect::<Vec<_>>().join(" ")
}

pub fn against_size(analysis: &Analysis, metric: &Metric) -> Option<Plot> {
    let plan = analysis.plan();
    // A target with other settings is not further along the same axis.
    let target = plan.target.as_ref().filter(|_| plan.target_is_alike());
    let series = plotted(analysis).map(|(style, findings)| {
        let shown = |row: &&Row| {
            row.source == Source::Measured || target.is_some_and(|t| findings.record(t.n).is_none())
        };
        let rows = || findings.rows.iter().filter(|row| row.metric == metric).filter(shown);
        let label = &findings.variant.label;
        let series = Trace::new(label, style)
            .line(rows().filter_map(|row| Some((row.n as f64, expected(row)?))), true);
        Trace {
            // Where nothing was seen, the model's line says more than an arrow.
            marks: rows()
                .filter(|row| row.unseen_below().is_none() || expected(row).is_none())
                .filter_map(|row| mark(analysis.plan(), label, row, row.n as f64, 1.0))
                .collect(),
            ..series
        }
    });
    let series: Vec<Trace> = series.collect();
    let is_seen = series
        .iter()
        .flat_map(|series| &series.marks)
        .any(|mark| mark.shape == Shape::Measured && mark.at.1 > 0.0);
    (is_seen && (plan.sizes.len() > 1 || target.is_some())).then(|| Plot {
        name: metric.name.to_string(),
        title: format!("{} against size", metric.title),
        key: key(analysis, &reading(&series)),
        x: super::curve::sizes(plan),
        y: axis(metric),
        series,
    })
}

/// The staircase under (or over) the points that nothing beats on both axes.
fn pareto_front(mut points: Vec<(f64, f64)>, higher_is_better: bool) -> Vec<(f64, f64)> {
    let badness = |y: f64| if higher_is_better { -y } else { y };
    points.sort_by(|a, b| a.0.total_cmp(&b.0).then(badness(a.1).total_cmp(&badness(b.1))));
    let mut front: Vec<(f64, f64)> = Vec::new();
    for (x, y) in points {
        match front.last() {
            None => front.push((x, y)),
            Some(&(_, best)) if badness(y) < badness(best) => front.extend([(x, best), (x, y)]),
            Some(_) => {}
        }
    }
    front
}

pub fn against_memory(analysis: &Analysis, metric: &Metric) -> Option<Plot> {
    let (n, item) = (analysis.largest()?, format!("per {}", analysis.plan().item));
    // Variants of one sweep share a style where there are too many for one each.
    let by_name = analysis.variants.len() > MAX_PLOTTED;
    let mut series: Vec<Trace> = Vec::new();
    for findings in &analysis.variants {
        let (label, row) = (&findings.variant.label, |metric: &Metric| {
            findings.row(n, &metric.name, Source::Measured)
        });
        let Some((live, row)) = row(&LIVE_BYTES).and_then(|row| row.estimate).zip(row(metric))
        else {
            continue;
        };
        let bits = 8.0 * live.value / n as f64;
        let Some(mut mark) = mark(analysis.plan(), label, row, bits, 1.0) else { continue };
        if let Some(model) = expected(row).filter(|_| mark.shape == Shape::Below) {
            let tip = format!("{}\nModel: {}", mark.tip, metric.unit.in_full(model));
            mark = Mark { at: (bits, model), range: None, shape: Shape::Predicted, tip };
        }
        mark.tip += &format!("\n{} bits {item}", number::significant(bits, 3));
        let name = if by_name { &findings.variant.name } else { label };
        match series.iter().position(|series| series.label == *name) {
            Some(place) => series[place].marks.push(mark),
            None if series.len() < MAX_PLOTTED => {
                series.push(Trace { marks: vec![mark], ..Trace::new(name, series.len()) })
            }
            None => {}
        }
    }
    let points: Vec<(f64, f64)> =
        series.iter().flat_map(|series| &series.marks).map(|mark| mark.at).collect();
    let (least, most) = points
        .iter()
        .filter(|p| p.1 > 0.0)
        .fold((f64::MAX, 0.0f64), |(lo, hi), p| (lo.min(p.1), hi.max(p.1)));
    let guide = |label: &str| Trace { label: label.into(), ..Trace::default() };
    let bound = analysis
        .experiment
        .header
        .curves
        .bound
        .iter()
        .filter(|point| (least / 10.0..=most * 10.0).contains(&point.0));
    let key = reading(&series);
    series.push(
        guide("Pareto front")
            .line(pareto_front(points.clone(), metric.role == Role::Quality), false),
    );
    series.push(guide("Information bound").line(bound.map(|&(error, bits)| (bits, error)), true));
    (points.len() > 1).then(|| Plot {
        name: "trade-off".into(),
        title: format!("{} against memory, at {}", metric.title, analysis.plan().size(n)),
        key,
        x: Axis::new(format!("Bits {item}"), Ticks::Count, true),
        y: axis(metric),
        series,
    })
}

fn against_sweep(analysis: &Analysis, param: &str, metric: &Metric) -> Option<Plot> {
    let n = analysis.largest()?;
    let (mut groups, mut places) = (Vec::<(String, Vec<(f64, &Row)>)>::new(), HashMap::new());
    for findings in
        analysis.variants.iter().filter(|v| v.variant.swept.iter().any(|swept| swept == param))
    {
        let (variant, row) = (findings.variant, findings.row(n, &metric.name, Source::Measured));
        let Some(point) = variant.params.get(param).and_then(|value| value.as_f64()).zip(row)
        else {
            continue;
        };
        let name = variant.label_without(param);
        let place = *places.entry(name.clone()).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), || (name.clone(), Vec::new()));
        groups[place].1.push(point);
    }
    groups.retain(|group| group.1.len() > 1);
    let more = if groups.len() > MAX_PLOTTED {
        format!(" The first {MAX_PLOTTED} of {} sweeps.", groups.len())
    } else {
        String::new()
    };
    let series =
        groups.into_iter().take(MAX_PLOTTED).enumerate().map(|(style, (name, mut points))| {
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let marks: Vec<Mark> = points
                .iter()
                .filter_map(|&(x, row)| {
                    mark(analysis.plan(), &format!("{name} {param}={x}"), row, x, 1.0)
                })
                .collect();
            let model: Vec<_> =
                points.iter().filter_map(|&(x, row)| Some((x, expected(row)?))).collect();
            let has_model = model.len() > 1;
            let line = if has_model { model } else { marks.iter().map(|mark| mark.at).collect() };
            Trace { marks, ..Trace::new(&name, style).line(line, has_model) }
        });
    let series: Vec<Trace> = series.collect();
    Some(Plot {
        name: format!("sweep-{param}"),
        title: format!("{} against {param}, at {}", metric.title, analysis.plan().size(n)),
        key: reading(&series) + &more,
        x: Axis::new(param, Ticks::Count, true),
        y: axis(metric),
        series,
    })
}

/// One plot for each swept number: of `quality`, or of live bytes where there is none.
pub fn against_sweeps(analysis: &Analysis, quality: Option<&Metric>) -> Vec<Option<Plot>> {
    let mut params: Vec<&String> =
        analysis.variants.iter().flat_map(|v| &v.variant.swept).collect();
    params.sort();
    params.dedup();
    params
        .into_iter()
        .take(MAX_SWEEPS)
        .map(|param| against_sweep(analysis, param, quality.unwrap_or(&LIVE_BYTES)))
        .collect()
}
