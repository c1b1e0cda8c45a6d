//! The curves that open a report: how a share, such as a cache's misses, falls with size.

use super::{Axis, Mark, Plot, Shape, Ticks, Trace, key, mark, plotted};
use crate::analysis::{Analysis, Source};
use crate::base::number;
use crate::record::{Metric, Plan};

/// Part of the file's name, if the metric has such a curve.
pub fn name(metric: &Metric) -> Option<String> {
    metric.complement.as_ref().map(|title| title.to_lowercase())
}

/// The axis of sizes.
pub fn sizes(plan: &Plan) -> Axis {
    let ticks = if plan.in_bytes { Ticks::Bytes } else { Ticks::Count };
    Axis::new(format!("Size ({})", number::plural(&plan.item)), ticks, true)
}

fn curve(analysis: &Analysis, metric: &Metric) -> Option<Plot> {
    let (plan, title) = (analysis.plan(), metric.complement.as_ref()?);
    let series = plotted(analysis).map(|(style, findings)| {
        let label = &findings.variant.label;
        let point = |&n: &u64| {
            let row = findings.row(n, &metric.name, Source::Measured)?;
            let (mark, rest) = (mark(plan, label, row, n as f64, 1.0)?, 1.0 - row.value()?);
            Some(Mark {
                at: (n as f64, rest),
                range: mark.range.map(|(low, high)| (1.0 - high, 1.0 - low)),
                shape: Shape::Measured,
                tip: format!("{}\n{title}: {}", mark.tip, number::share(rest)),
            })
        };
        let marks = Vec::from_iter(plan.sizes.iter().filter_map(point));
        let line = Trace::new(label, style).line(marks.iter().map(|mark| mark.at), false);
        Trace { marks, ..line }
    });
    let series = Vec::from_iter(series);
    series.iter().any(|series| !series.lines.is_empty()).then_some(())?;
    let plot = Plot {
        name: name(metric)?,
        title: format!("{title} against size"),
        key: key(analysis, "Lower is better. Marks are measured, and the lines only join them."),
        x: sizes(plan),
        y: Axis::new(&**title, Ticks::Percent, false),
        series,
    };
    plot.drawn()
}

/// One for each such share that was measured at several sizes.
pub fn opening(analysis: &Analysis) -> Vec<Plot> {
    analysis.qualities().into_iter().filter_map(|metric| curve(analysis, metric)).collect()
}
