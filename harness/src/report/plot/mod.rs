//! Plots. A [`Plot`] holds figures and words, and [`svg`] alone knows how they are drawn.
//!
//! The SVG is written here because plotting crates give neither values on hover nor colours that
//! follow the reader's theme.

mod curve;
pub mod flame;
mod growth;
mod quality;
mod scale;
mod svg;

use std::collections::BTreeSet;

pub use curve::opening;

use crate::analysis::{Analysis, Findings, Row, Source};
use crate::record::{MAX_PLOTTED, Metric, Plan};

/// How an axis writes its numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Ticks {
    /// As 10k.
    Count,
    /// As 10 MB.
    Bytes,
    Plain,
    /// Shares, as 5%.
    Percent,
}

pub struct Axis {
    pub title: String,
    pub ticks: Ticks,
    /// Whether it may be logarithmic, which it is only where the values are far apart.
    pub log: bool,
}

impl Axis {
    pub fn new(title: impl Into<String>, ticks: Ticks, log: bool) -> Self {
        Self { title: title.into(), ticks, log }
    }
}

/// What a point stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Measured,
    Predicted,
    /// No event was seen, so the truth is somewhere below.
    Below,
}

pub struct Mark {
    pub at: (f64, f64),
    /// The ends of its interval or band.
    pub range: Option<(f64, f64)>,
    pub shape: Shape,
    /// What is shown on hover.
    pub tip: String,
}

pub struct Line {
    pub points: Vec<(f64, f64)>,
    pub dashed: bool,
}

#[derive(Default)]
pub struct Trace {
    pub label: String,
    /// Which colour and marker it has. ModelCurves, such as a bound, have none.
    pub style: Option<usize>,
    pub lines: Vec<Line>,
    pub marks: Vec<Mark>,
}

impl Trace {
    pub fn new(label: &str, style: usize) -> Self {
        Self { label: label.into(), style: Some(style), ..Self::default() }
    }

    pub fn line(mut self, points: impl IntoIterator<Item = (f64, f64)>, dashed: bool) -> Self {
        let points: Vec<_> =
            points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        self.lines.extend((points.len() > 1).then_some(Line { points, dashed }));
        self
    }

    fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.marks.is_empty()
    }
}

pub struct Plot {
    /// Part of its file's name.
    pub name: String,
    pub title: String,
    /// How to read it.
    pub key: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Trace>,
}

fn file(name: &str) -> String {
    format!("plot-{}.svg", name.replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
}

/// The files that the plots of `plan` could take, whatever is measured.
pub fn possible_files(plan: &Plan) -> BTreeSet<String> {
    let sweeps =
        plan.variants.iter().flat_map(|v| &v.swept).map(|param| file(&format!("sweep-{param}")));
    let metrics = plan.metrics.iter().map(|metric| &*metric.name);
    ["bytes", "trade-off", "timeline", "allocator"]
        .into_iter()
        .chain(metrics)
        .map(file)
        .chain(sweeps)
        .chain([flame::FILE.into()])
        .chain(plan.metrics.iter().filter_map(curve::name).map(|name| file(&name)))
        .collect()
}

impl Plot {
    pub fn file(&self) -> String {
        file(&self.name)
    }

    /// The plot, unless all that it would show is one value, or that nothing was seen.
    fn telling(self) -> Option<Self> {
        let marks = || {
            self.series
                .iter()
                .flat_map(|series| &series.marks)
                .filter(|mark| mark.shape != Shape::Below)
        };
        let first = marks().next()?.at.1;
        marks().any(|mark| mark.at.1 != first).then_some(()).map(|()| self)
    }

    /// The plot, unless there is nothing in it.
    fn drawn(mut self) -> Option<Self> {
        self.series.retain(|series| !series.is_empty());
        self.series.iter().any(|series| series.style.is_some()).then_some(self)
    }
}

/// The variants that a plot has room for, each with its style.
fn plotted<'a, 'b>(analysis: &'b Analysis<'a>) -> impl Iterator<Item = (usize, &'b Findings<'a>)> {
    analysis.variants.iter().take(MAX_PLOTTED).enumerate()
}

/// A key's sentences, with a word on the variants that were left out.
fn key(analysis: &Analysis, sentences: &str) -> String {
    match analysis.variants.len() {
        all if all > MAX_PLOTTED => {
            format!("{sentences} The first {MAX_PLOTTED} of {all} variants.")
        }
        _ => sentences.into(),
    }
}

/// A row as a mark at `x`, with its value divided by `unit`.
fn mark(plan: &Plan, label: &str, row: &Row, x: f64, unit: f64) -> Option<Mark> {
    let estimate = row.estimate?;
    let show = |x: f64| row.metric.unit.in_full(x);
    let range = estimate.range.map(|(low, high)| format!(" ({} to {})", show(low), show(high)));
    let (size, source) = (plan.size(row.n), row.source.name());
    let tip = format!(
        "{label}\n{} at {size}, {source}: {}{}",
        row.metric.title,
        show(estimate.value),
        range.unwrap_or_default()
    );
    let (y, range, shape) = match (row.unseen_below(), row.source) {
        (Some(bound), _) => (bound, None, Shape::Below),
        (None, _) if estimate.value == 0.0 => (
            0.0,
            None,
            if row.source == Source::Measured { Shape::Measured } else { Shape::Predicted },
        ),
        (None, Source::Measured) => (estimate.value, estimate.range, Shape::Measured),
        (None, _) => (estimate.value, estimate.range, Shape::Predicted),
    };
    Some(Mark {
        at: (x, y / unit),
        range: range.map(|(low, high)| (low / unit, high / unit)),
        shape,
        tip,
    })
}

/// The plots that answer the question, and those that show how memory came about.
pub fn choose(analysis: &Analysis) -> [Vec<Plot>; 2] {
    let qualities = analysis.qualities();
    let mut main = vec![growth::per_item(analysis)];
    // The opening curve shows the same, unless there is a model to carry on to a target.
    let is_new =
        |metric: &&&Metric| metric.complement.is_none() || analysis.plan().target.is_some();
    let by_size =
        qualities.iter().filter(is_new).map(|metric| quality::against_size(analysis, metric));
    let by_memory = qualities.first().map(|metric| quality::against_memory(analysis, metric));
    let others = by_memory
        .into_iter()
        .chain(by_size)
        .chain(quality::against_sweeps(analysis, qualities.first().copied()));
    main.extend(others.map(|plot| plot?.telling()));
    let detail = vec![growth::timeline(analysis), growth::allocator(analysis)];
    [main, detail].map(|plots| plots.into_iter().flatten().filter_map(Plot::drawn).collect())
}
