//! Follows each figure through many runs, and finds where it stepped or crept.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::analysis::shift::{Observed, Rule, Shift};
use crate::analysis::{self, Fit, Source};
use crate::base::error::{Blame, refuse};
use crate::os;
use crate::record::store::{self, FINISHED};
use crate::record::{Experiment, Header, Metric, Reading, Record, Status, metric::Role};

/// One figure in one run.
#[derive(Clone, Debug)]
pub struct Point {
    /// The run, and what it planned.
    pub header: Arc<Header>,
    /// The figure. A projection counts as exact, unless its cells do not.
    pub reading: Reading,
}

/// A change between two of a series' points.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// The place of the point before it.
    pub from: usize,
    /// The place of the point after it: the next one for a step, and a later one for creep.
    pub to: usize,
    /// Whether it is for the worse.
    pub worse: bool,
}

/// One figure through the runs that have it.
#[derive(Clone, Debug)]
pub struct Trend {
    /// The experiment's name.
    pub experiment: String,
    /// The variant's label.
    pub variant: String,
    /// The size.
    pub n: u64,
    /// What it is a figure of.
    pub metric: Metric,
    /// Where it comes from.
    pub source: Source,
    /// Oldest first.
    pub points: Vec<Point>,
    /// Changes from one run to the next that the gate would see.
    pub steps: Vec<Event>,
    /// Changes that the gate would see, made of changes that it would not.
    pub creep: Vec<Event>,
}

impl Trend {
    /// The figure in each run.
    pub fn values(&self) -> impl Iterator<Item = f64> + Clone {
        self.points.iter().map(|point| point.reading.value())
    }

    /// What else changed across an event.
    pub fn other_changes(&self, event: Event) -> Vec<String> {
        analysis::differences(&self.points[event.from].header, &self.points[event.to].header)
    }

    fn event(&self, from: usize, to: usize) -> Option<Event> {
        let (before, after) = (&self.points[from], &self.points[to]);
        // Most figures never change, and an interval takes time to work out.
        if before.reading == after.reading || self.metric.role == Role::Timing {
            return None;
        }
        let variant =
            after.header.plan.variants.iter().find(|variant| variant.label == self.variant)?;
        let rule = Rule::new(variant, &self.metric)?;
        let shift = rule.shift(Observed::of(before.reading), Observed::of(after.reading))?;
        (shift != Shift::Uncertain).then_some(Event { from, to, worse: shift == Shift::Worse })
    }

    fn find_events(&mut self) {
        self.steps = (1..self.points.len()).filter_map(|to| self.event(to - 1, to)).collect();
        let starts = [0].into_iter().chain(self.steps.iter().map(|step| step.to));
        let ends = self.steps.iter().map(|step| step.from).chain([self.points.len() - 1]);
        // The stretch is narrowed to where the figure moved, so that its commits are of use.
        let narrowed = |(mut from, mut to): (usize, usize)| {
            while from < to && self.points[from + 1].reading == self.points[from].reading {
                from += 1;
            }
            while from < to && self.points[to - 1].reading == self.points[to].reading {
                to -= 1;
            }
            self.event(from, to)
        };
        self.creep = starts.zip(ends).filter_map(narrowed).collect();
    }
}

/// Every figure of the finished runs under one folder.
#[derive(Clone, Debug)]
pub struct History {
    /// One header of each run, oldest first.
    pub runs: Vec<Arc<Header>>,
    /// In the order in which they first appeared.
    pub series: Vec<Trend>,
}

fn record_files(dir: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    files.extend(store::list(dir, FINISHED)?);
    for entry in fs::read_dir(dir).bad_input(dir.display())?.flatten() {
        let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if entry.file_type()?.is_dir() && !hidden {
            record_files(&entry.path(), files)?;
        }
    }
    Ok(())
}

/// A file's figures, as places in its plan: variant, n, metric, source.
type Figures = (Header, Vec<((usize, u64, usize, Source), Reading)>);

fn read_figures(path: &Path) -> Result<Figures> {
    let Experiment { mut header, records } = store::read(path)?;
    let plan = &header.plan;
    let metrics =
        || plan.metrics.iter().enumerate().filter(|(_, metric)| metric.role != Role::Fact);
    let mut figures = Vec::new();
    for (cell, record) in
        header.cells.iter().zip(&records).filter(|(_, record)| record.status == Status::Ok)
    {
        let reading = |(i, metric): (usize, &Metric)| {
            Some((
                (cell.variant, cell.n, i, Source::Measured),
                *record.outcome.readings.get(&*metric.name)?,
            ))
        };
        figures.extend(metrics().filter_map(reading));
    }
    for (place, variant) in plan.variants.iter().enumerate() {
        let expected = |(i, metric): (usize, &Metric)| {
            let value = variant.at_target.get(metric)?.value();
            Some(((place, plan.target.as_ref()?.n, i, Source::Model), Reading::Exact(value)))
        };
        figures.extend(metrics().filter_map(expected));
    }
    for cells in header
        .cells
        .iter()
        .zip(&records)
        .collect::<Vec<_>>()
        .chunk_by(|a, b| a.0.variant == b.0.variant)
    {
        let (place, records) =
            (cells[0].0.variant, Vec::<&Record>::from_iter(cells.iter().map(|cell| cell.1)));
        let fit = Fit::new(plan, &plan.variants[place], &records);
        for (metric, estimate) in fit.iter().flat_map(|fit| fit.estimates(plan)) {
            let tolerance = if analysis::repeats_exactly(&records, metric) && !estimate.is_wide() {
                0.0
            } else {
                estimate.ends().1 - estimate.value
            };
            let key =
                plan.target.as_ref().zip(plan.metrics.iter().position(|other| other == metric));
            figures.extend(key.map(|(target, i)| {
                (
                    (place, target.n, i, Source::Fit),
                    Reading::Approximate { value: estimate.value, tolerance },
                )
            }));
        }
    }
    header.plan.source = String::new();
    Ok((header, figures))
}

impl History {
    /// Reads the record files at any depth under `dir`.
    pub fn read(dir: &Path) -> Result<Self> {
        let mut paths = Vec::new();
        record_files(dir, &mut paths)?;
        if paths.is_empty() {
            refuse!(
                "there are no finished records under {}: keep each run in a folder of its own there",
                dir.display()
            );
        }
        let parts = paths.chunks(paths.len().div_ceil(os::cores() as usize));
        let parts: Vec<Result<Vec<Figures>>> = std::thread::scope(|scope| {
            let readers: Vec<_> = parts
                .map(|part| scope.spawn(|| part.iter().map(|p| read_figures(p)).collect()))
                .collect();
            readers
                .into_iter()
                .map(|reader| reader.join().unwrap_or_else(|p| std::panic::resume_unwind(p)))
                .collect()
        });
        let mut files: Vec<Figures> =
            parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let order = |(header, _): &Figures| {
            (header.run.started.clone(), header.run.id.clone(), header.plan.name.clone())
        };
        files.sort_by_cached_key(order);
        files.dedup_by_key(|file| order(file));

        let mut history = Self { runs: Vec::new(), series: Vec::new() };
        let (mut names, mut places) = (HashMap::new(), hashbrown::HashMap::new());
        for (header, figures) in files {
            let header = Arc::new(header);
            if history.runs.last().is_none_or(|last| last.run.id != header.run.id) {
                history.runs.push(Arc::clone(&header));
            }
            let plan = &header.plan;
            // Names are numbered once a file, so that the many figures are looked up by numbers.
            let mut number = |name: &str| {
                let next = names.len();
                *names.entry((plan.name.clone(), name.to_string())).or_insert(next)
            };
            let variants: Vec<usize> =
                plan.variants.iter().map(|variant| number(&variant.label)).collect();
            let metrics: Vec<usize> =
                plan.metrics.iter().map(|metric| number(&metric.name)).collect();
            for ((variant, n, metric, source), reading) in figures {
                let place = *places
                    .entry((variants[variant], n, metrics[metric], source))
                    .or_insert_with(|| {
                        let (experiment, variant) =
                            (plan.name.clone(), plan.variants[variant].label.clone());
                        let (metric, (points, steps, creep)) =
                            (plan.metrics[metric].clone(), Default::default());
                        history.series.push(Trend {
                            experiment,
                            variant,
                            n,
                            metric,
                            source,
                            points,
                            steps,
                            creep,
                        });
                        history.series.len() - 1
                    });
                history.series[place].points.push(Point { header: Arc::clone(&header), reading });
            }
        }
        history.series.iter_mut().for_each(Trend::find_events);
        Ok(history)
    }
}
