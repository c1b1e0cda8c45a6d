//! Turns records into findings. It knows kinds of metric, and no family or variant.

pub mod capacity;
mod context;
mod estimate;
mod footprint;
pub mod heap;
pub mod memory_limit;
pub mod program;
pub mod projection;
pub mod shift;
pub mod sites;
pub mod verdict;

use std::collections::HashMap;

pub use context::differences;
pub use estimate::Estimate;
pub use projection::Fit;
pub(crate) use shift::relative;
pub use verdict::{Verdict, judge};

use crate::record::metric::{LIVE_BYTES, PEAK_BYTES, Role};
use crate::record::{Candidate, Expect, Experiment, Metric, Plan, Reading, Record, Status};
use shift::Observed;

/// Where a figure comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// A cell.
    Measured,
    /// A closed form, at the target.
    Model,
    /// A growth law learned from the cells, at the target.
    Fit,
}

impl Source {
    /// The word in CSV files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Model => "model",
            Self::Fit => "fit",
        }
    }
}

/// One figure: a line of results.csv or timings.csv.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The size.
    pub n: u64,
    /// What it is a figure of.
    pub metric: &'a Metric,
    /// Where it comes from.
    pub source: Source,
    /// The figure, unless its cell failed first.
    pub estimate: Option<Estimate>,
    /// What the model expected.
    pub expected: Option<Expect>,
    /// Whether the two agree.
    pub verdict: Option<Verdict>,
    /// How its cell ended.
    pub status: Status,
}

impl<'a> Row<'a> {
    /// A figure that no cell gave.
    pub fn projected(n: u64, metric: &'a Metric, source: Source, estimate: Estimate) -> Self {
        Self {
            n,
            metric,
            source,
            estimate: Some(estimate),
            expected: None,
            verdict: None,
            status: Status::Ok,
        }
    }
    /// The best figure, unless its cell failed first.
    pub fn value(&self) -> Option<f64> {
        self.estimate.map(|estimate| estimate.value)
    }
    /// The least and the most that it could be.
    pub fn ends(&self) -> (f64, f64) {
        self.estimate.map_or((0.0, f64::INFINITY), Estimate::ends)
    }

    /// Whether it is a projection whose range is wide.
    pub fn is_rough(&self) -> bool {
        self.source == Source::Fit && self.estimate.is_some_and(Estimate::is_wide)
    }

    /// Where no event was seen and some could have been: the rate that the truth is below.
    pub fn unseen_below(&self) -> Option<f64> {
        let exact = self.expected.is_some_and(|expect| expect.value() == 0.0);
        let (_, high) = self.estimate.filter(|estimate| estimate.value == 0.0)?.range?;
        (high > 0.0 && !exact && self.source == Source::Measured).then_some(high)
    }
}

/// All that is known of one variant.
#[derive(Clone, Debug)]
pub struct Findings<'a> {
    /// The variant.
    pub variant: &'a Candidate,
    /// Its cells, by size.
    pub records: Vec<&'a Record>,
    /// Its figures: the measured ones by size, then the projected ones.
    pub rows: Vec<Row<'a>>,
    /// Its growth law, where there is a target.
    pub fit: Option<Fit>,
}

impl<'a> Findings<'a> {
    /// The cell of size `n`.
    pub fn record(&self, n: u64) -> Option<&'a Record> {
        self.records
            .binary_search_by_key(&n, |record| record.n)
            .ok()
            .map(|place| self.records[place])
    }

    /// What was read for a measured `row`.
    pub fn reading(&self, row: &Row) -> Option<Reading> {
        self.record(row.n).filter(|_| row.source == Source::Measured)?.outcome.get(row.metric)
    }

    /// What the model gives for a sampled `row`, unless the sample refutes it.
    pub fn modelled(&self, row: &Row<'a>) -> Option<Row<'a>> {
        let stands = self.reading(row)?.is_sampled() && row.verdict != Some(Verdict::Disagree);
        let estimate = Some(row.expected.filter(|_| stands)?.into());
        Some(Row { source: Source::Model, estimate, verdict: None, ..*row })
    }

    /// Whether any measurement disagrees with the model that `metric` comes from.
    pub fn refutes(&self, metric: &Metric) -> bool {
        let name = metric.derived_from.as_ref().unwrap_or(&metric.name);
        self.rows
            .iter()
            .any(|row| row.metric.name == *name && row.verdict == Some(Verdict::Disagree))
    }

    /// Whether `row` comes from a model that the measurements refute.
    pub fn is_doubtful(&self, row: &Row) -> bool {
        row.source == Source::Model && self.refutes(row.metric)
    }

    /// The model and the fit of `metric` at `n`, where they cannot both be right.
    pub fn conflict(&self, n: u64, metric: &str) -> Option<[&Row<'a>; 2]> {
        let rows = [self.row(n, metric, Source::Model)?, self.row(n, metric, Source::Fit)?];
        let (model, fit) = (rows[0].estimate?.ends(), rows[1].estimate?.ends());
        let is_open =
            self.row(n, metric, Source::Measured).is_none_or(|row| row.estimate.is_none());
        (is_open && (model.1 < fit.0 || fit.1 < model.0)).then_some(rows)
    }

    /// A row, and how it could differ in another run. A fit repeats exactly where the cells behind it
    /// do, and otherwise only within its band.
    fn observed(&self, row: &Row) -> Option<Observed> {
        Some(match self.reading(row) {
            Some(reading) => Observed::of(reading),
            None if row.source == Source::Fit && !repeats_exactly(&self.records, row.metric) => {
                Observed::within(row.estimate?)
            }
            None => Observed::exact(row.value()?),
        })
    }

    /// The same row in `later` findings, and how the two could differ with no real change. A fit that
    /// is rough, or rests on other sizes, has changed only if it has left the earlier range.
    pub fn beside(&self, row: &Row, later: &Self, after: &Row) -> Option<(Observed, Observed)> {
        let basis =
            |findings: &Self| findings.fit.as_ref().map(|fit| (fit.measured.1, fit.has_curve));
        let is_unlike = row.is_rough() || after.is_rough() || basis(self) != basis(later);
        let before = match row.source == Source::Fit && is_unlike {
            true => Observed::within(row.estimate?),
            false => self.observed(row)?,
        };
        Some((before, later.observed(after)?))
    }

    /// Whether builds of it from the same seed differed.
    pub fn varies(&self) -> bool {
        self.records.iter().any(|record| record.outcome.varies())
    }

    /// The soundest figure at size `n`: a measurement, or else the model unless that was refuted
    /// and there is a fit. A variant that gave wrong answers has none.
    pub fn best(&self, n: u64, metric: &str) -> Option<&Row<'a>> {
        let row =
            |source: Source| self.row(n, metric, source).filter(|row| row.status == Status::Ok);
        row(Source::Measured).or_else(|| {
            if self.records.iter().any(|record| record.status == Status::Failed) {
                return None;
            }
            let (model, fit) = (row(Source::Model), row(Source::Fit));
            if fit.is_some_and(|fit| self.refutes(fit.metric)) { fit } else { model.or(fit) }
        })
    }

    /// The figure for `metric` at size `n`.
    pub fn row(&self, n: u64, metric: &str, source: Source) -> Option<&Row<'a>> {
        let from = match source {
            Source::Measured => self.rows.partition_point(|row| row.source == source && row.n < n),
            _ => self.rows.partition_point(|row| row.source == Source::Measured),
        };
        let mut here = self.rows[from..].iter().take_while(|row| row.n == n);
        here.find(|row| row.source == source && row.metric.name == metric)
    }
}

/// Whether another run would give these cells the same `metric`, in the same way.
pub fn repeats_exactly(records: &[&Record], metric: &Metric) -> bool {
    let is_exact =
        |record: &&Record| matches!(record.outcome.get(metric), None | Some(Reading::Exact(_)));
    // Halvings are built once, so nothing shows that they repeat.
    let is_fitted = [LIVE_BYTES, PEAK_BYTES].iter().any(|fitted| fitted.name == metric.name);
    is_fitted && records.iter().all(|record| is_exact(record) && !record.outcome.varies())
}

/// The findings of one experiment.
#[derive(Clone, Debug)]
pub struct Analysis<'a> {
    /// Its records.
    pub experiment: &'a Experiment,
    /// The variants that have cells, in the spec's order.
    pub variants: Vec<Findings<'a>>,
}

impl<'a> Analysis<'a> {
    /// Judges every reading, and projects every variant.
    pub fn new(experiment: &'a Experiment) -> Self {
        let plan = &experiment.header.plan;
        let mut by_label: HashMap<&str, Vec<&Record>> = HashMap::new();
        for record in &experiment.records {
            by_label.entry(&record.variant).or_default().push(record);
        }
        let findings = |variant: &'a Candidate| {
            let records = by_label.remove(&*variant.label)?;
            let mut rows: Vec<Row> =
                records.iter().flat_map(|record| measured(plan, record)).collect();
            rows.extend(modelled(plan, variant));
            // A server may turn out to keep its data on disk, where a model of its memory does not apply.
            let mut ended = records.iter().filter(|record| record.status == Status::Ok).peekable();
            if ended.peek().is_some()
                && ended.all(|record| record.outcome.get(&LIVE_BYTES).is_none())
            {
                rows.retain(|row| {
                    row.source != Source::Model || *row.metric.name != LIVE_BYTES.name
                });
            }
            let fit = Fit::new(plan, variant, &records);
            let fitted =
                fit.iter().flat_map(|fit| fit.estimates(plan)).zip(plan.target.iter().cycle());
            rows.extend(fitted.map(|((metric, estimate), target)| {
                Row::projected(target.n, metric, Source::Fit, estimate)
            }));
            let mut findings = Findings { variant, records, rows, fit };
            findings.rows.extend(heap::row(plan, &findings));
            Some(findings)
        };
        Self { experiment, variants: plan.variants.iter().filter_map(findings).collect() }
    }

    /// The largest size that was measured.
    pub fn largest(&self) -> Option<u64> {
        self.experiment
            .records
            .iter()
            .filter(|record| record.status == Status::Ok)
            .map(|record| record.n)
            .max()
    }

    /// The headline metrics of how well variants work, among those that were measured.
    pub fn qualities(&self) -> Vec<&'a Metric> {
        let measured = |metric: &&Metric| {
            self.experiment.records.iter().any(|record| record.outcome.get(metric).is_some())
        };
        let headline = |metric: &&Metric| {
            metric.headline && matches!(metric.role, Role::Error | Role::Quality)
        };
        self.plan().metrics.iter().filter(headline).filter(measured).collect()
    }

    /// Whether cells ran side by side, which spoils their times.
    pub fn is_contended(&self) -> bool {
        self.experiment.records.iter().any(|record| record.contended)
    }

    /// What the spec asked for.
    pub fn plan(&self) -> &'a Plan {
        &self.experiment.header.plan
    }
}

fn measured<'a>(plan: &'a Plan, record: &'a Record) -> impl Iterator<Item = Row<'a>> {
    plan.metrics.iter().filter_map(|metric| {
        let (reading, expected) = (record.outcome.get(metric), record.model.get(metric));
        let estimate = reading.map(Estimate::of);
        let verdict = reading.zip(estimate).and_then(|(reading, estimate)| {
            let verdict = expected.map(|expect| judge(reading, estimate, expect));
            let misses =
                |&asked: &f64| verdict::misses(asked, estimate, expected.map(Expect::value));
            match verdict {
                Some(Verdict::Disagree) => verdict,
                Some(Verdict::Agree) if metric.invariant => Some(Verdict::Holds),
                _ if record.model.asked.get(&*metric.name).is_some_and(misses) => {
                    Some(Verdict::Missed)
                }
                _ => verdict,
            }
        });
        // A cell with no readings still gets rows, so that no reader can overlook it.
        let shown = reading.is_some()
            || record.status != Status::Ok
                && metric.role == Role::Cost
                && (metric.repeats() || metric == plan.main_cost());
        let (n, source, status) = (record.n, Source::Measured, record.status);
        shown.then_some(Row { n, metric, source, estimate, expected, verdict, status })
    })
}

fn modelled<'a>(plan: &'a Plan, variant: &'a Candidate) -> impl Iterator<Item = Row<'a>> {
    plan.metrics.iter().filter_map(|metric| {
        let (n, expect) = (plan.target.as_ref()?.n, variant.at_target.get(metric)?);
        Some(Row {
            expected: Some(expect),
            ..Row::projected(n, metric, Source::Model, expect.into())
        })
    })
}
