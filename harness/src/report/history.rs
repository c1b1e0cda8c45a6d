//! The history of many runs: steps, creep and trends.

use std::collections::HashMap;

use super::document::{Block, Document};
use super::plot::{self, Axis, Mark, Plot, Shape, Ticks};
use super::{Entry, Table};
use crate::analysis::{Source, relative};
use crate::history::{Event, History, Point, Trend};
use crate::models;
use crate::record::MAX_PLOTTED;
use crate::record::metric::Role;

/// Rows in each table, unless all are asked for.
const MOST: usize = 40;
const SPARK_WIDTH: usize = 24;

fn name(series: &Trend) -> [Entry; 4] {
    let source = if series.source == Source::Measured {
        String::new()
    } else {
        format!(" ({})", series.source.name())
    };
    let metric = format!("{}{source}", series.metric.name);
    [
        series.experiment.clone().into(),
        series.variant.clone().into(),
        Entry::sized(series.points.iter().any(|point| point.header.plan.in_bytes), series.n),
        metric.into(),
    ]
}

fn movement(series: &Trend, before: f64, after: f64) -> [Entry; 3] {
    let value = |x: f64| Entry::number(series.metric.unit.in_full(x), x);
    [value(before), value(after), Entry::change(relative(before, after))]
}

/// A run's commit, or its id where it has none, and its day.
fn when(point: &Point) -> String {
    let run = &point.header.run;
    let short = |commit: &String| commit.chars().take(12).chain(commit.chars().skip(40)).collect();
    format!(
        "{} ({})",
        run.commit.as_ref().map_or(run.id.clone(), short),
        run.started.chars().take(10).collect::<String>()
    )
}

fn median(values: &[f64]) -> f64 {
    models::median(values.iter().copied()).expect("a series has at least one run")
}

/// The first and last values, which for a time are medians of up to a week.
fn ends(series: &Trend) -> (f64, f64) {
    let values: Vec<f64> = series.values().collect();
    let days = if series.metric.role == Role::Timing { (values.len() / 2).clamp(1, 7) } else { 1 };
    (median(&values[..days]), median(&values[values.len() - days..]))
}

fn sparkline(series: &Trend) -> String {
    let values: Vec<f64> = series.values().collect();
    let points: Vec<f64> = values.chunks(values.len().div_ceil(SPARK_WIDTH)).map(median).collect();
    let (low, high) =
        points.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    let bars = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    points.iter().map(|x| bars[((x - low) / (high - low) * 7.0).round() as usize]).collect()
}

fn section(title: &str, table: Table, total: usize) -> Vec<Block> {
    let more = (total > table.rows.len())
        .then(|| Block::Aside(format!("--all shows {} more.", total - table.rows.len())));
    let body = if total == 0 {
        Block::Text("None.".into())
    } else {
        Block::Table(table.without_empty_columns())
    };
    [Block::Heading(title.into()), body].into_iter().chain(more).collect()
}

fn events(history: &History, title: &str, of: fn(&Trend) -> &[Event], most: usize) -> Vec<Block> {
    let values = |series: &Trend, event: &Event| {
        [event.from, event.to].map(|i| series.points[i].reading.value())
    };
    let size = |(series, event): &(&Trend, Event)| {
        relative(values(series, event)[0], values(series, event)[1]).abs()
    };
    let mut events: Vec<(&Trend, Event)> =
        history.series.iter().flat_map(|s| of(s).iter().map(move |&e| (s, e))).collect();
    events.sort_by(|a, b| b.1.worse.cmp(&a.1.worse).then(size(b).total_cmp(&size(a))));
    let header = [
        "Experiment",
        "Variant",
        "n",
        "Metric",
        "From",
        "To",
        "Change",
        "Last run before",
        "Reached at",
        "Also changed",
    ];
    let mut table = Table::new(header);
    for (series, event) in events.iter().take(most) {
        let [before, after] = values(series, event);
        let [from, to] = [event.from, event.to].map(|i| when(&series.points[i]));
        let also = series.other_changes(*event).join("; ");
        table.push(
            name(series)
                .into_iter()
                .chain(movement(series, before, after))
                .chain([from, to, also].map(Entry::from)),
        );
    }
    section(title, table, events.len())
}

/// The series, those that moved most first, and times last.
fn by_interest(history: &History) -> Vec<&Trend> {
    let rank = |series: &Trend| {
        let (first, last) = ends(series);
        let eventful = !(series.steps.is_empty() && series.creep.is_empty());
        (eventful, series.metric.role != Role::Timing, relative(first, last).abs())
    };
    let mut ranked: Vec<_> = history.series.iter().map(|series| (rank(series), series)).collect();
    ranked.sort_by(|(a, _), (b, _)| (b.0, b.1).cmp(&(a.0, a.1)).then(b.2.total_cmp(&a.2)));
    ranked.into_iter().map(|(_, series)| series).collect()
}

/// Each series' change since its first run, so that figures of any size share an axis.
fn trends(history: &History, name: &str, title: &str, series: &[&Trend]) -> Option<Block> {
    let numbers: HashMap<&str, usize> =
        history.runs.iter().map(|header| &*header.run.id).zip(1..).collect();
    let drawn = series
        .iter()
        .filter(|series| ends(series).0 > 0.0)
        .take(MAX_PLOTTED)
        .enumerate()
        .map(|(style, series)| {
            let (label, first) =
                (self::name(series).map(|entry| entry.text).join(", "), ends(series).0);
            let place = |point: &Point| {
                (numbers[&*point.header.run.id] as f64, relative(first, point.reading.value()))
            };
            let marked =
                series.steps.iter().map(|step| step.to).take(20).chain([series.points.len() - 1]);
            let marks = marked.map(|i| &series.points[i]).map(|point| {
                let tip = format!(
                    "{label}\n{}: {}",
                    when(point),
                    series.metric.unit.in_full(point.reading.value())
                );
                Mark { at: place(point), range: None, shape: Shape::Measured, tip }
            });
            let line = plot::Trace::new(&label, style).line(series.points.iter().map(place), false);
            plot::Trace { marks: marks.collect(), ..line }
        });
    let plot = Plot {
        name: name.into(),
        title: title.into(),
        key: "The figures that moved most. Markers are steps, and the latest run.".into(),
        x: Axis::new("Run", Ticks::Count, false),
        y: Axis::new("Change since the first run", Ticks::Percent, false),
        series: drawn.collect(),
    };
    (!plot.series.is_empty()).then(|| Block::Plot(plot.into()))
}

/// The history, with at most 40 rows in a table unless `all` are wanted.
pub fn document(history: &History, all: bool, with_plots: bool) -> Document {
    let (most, ranked) = (if all { usize::MAX } else { MOST }, by_interest(history));
    let mut table =
        Table::new(["Experiment", "Variant", "n", "Metric", "First", "Last", "Change", "Trend"]);
    for series in ranked.iter().take(most) {
        let (first, last) = ends(series);
        table.push(
            name(series)
                .into_iter()
                .chain(movement(series, first, last))
                .chain([sparkline(series).into()]),
        );
    }
    let day = |i: usize| history.runs[i].run.started.chars().take(10).collect::<String>();
    let mut blocks = vec![Block::Text(format!(
        "Runs: {}, from {} to {}.",
        history.runs.len(),
        day(0),
        day(history.runs.len() - 1)
    ))];
    blocks.extend(events(history, "Steps", |series| &series.steps, most));
    blocks.extend(events(history, "Creep", |series| &series.creep, most));
    blocks.extend(section("Trends", table, history.series.len()));
    if with_plots {
        let (times, others): (Vec<&Trend>, Vec<&Trend>) =
            ranked.iter().partition(|series| series.metric.role == Role::Timing);
        blocks.extend(trends(history, "trends", "Bytes and errors, run by run", &others));
        blocks.extend(trends(history, "times", "Times and RSS, run by run", &times));
    }
    Document { title: "History".into(), blocks }
}
