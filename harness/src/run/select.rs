//! Chooses the cells of a run, and splits them into shards.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use anyhow::Result;

use crate::base::error::{refuse, suggest};
use crate::base::units::Bytes;
use crate::record::metric::{LIVE_BYTES, PEAK_BYTES};
use crate::record::{Cell, Expect, Experiment, FORMAT, Header, Plan, Run, Shard};
use crate::spec::{Effort, Spec};

/// Which cells to leave in.
#[derive(Clone, Debug, Default)]
pub struct CellFilter {
    /// Labels or sweep names. Empty means all.
    pub only: Vec<String>,
    pub max_n: Option<u64>,
    pub shard: Option<Shard>,
}

/// One cell to run.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    /// Its place among the specs.
    pub spec: usize,
    /// Its place among the specs that have cells.
    pub experiment: usize,
    pub cell: Cell,
    /// Its predicted peak bytes, where its model gives them.
    pub peak: Option<Bytes>,
    /// Whether a projection is fitted on it.
    pub detailed: bool,
    /// How much may then be built for a narrower range.
    pub effort: Effort,
    /// Its predicted work, in operations.
    cost: u64,
}

/// The cells of a run, in the order of the specs.
pub struct Selection {
    pub tasks: Vec<Task>,
    /// The specs that have cells, and their cells in all shards.
    specs: Vec<(usize, Vec<Cell>)>,
    filtered: bool,
    /// A hash of the cells of all shards.
    hash: String,
    shard: Option<Shard>,
}

impl Selection {
    pub fn new(specs: &[Spec], filter: &CellFilter) -> Result<Self> {
        let variants = || specs.iter().flat_map(|spec| &spec.plan.variants);
        if let Some(name) = filter.only.iter().find(|name| !variants().any(|v| v.answers_to(name)))
        {
            refuse!(
                "--only: no variant is labelled `{name}`: {}",
                suggest(name, variants().map(|v| &*v.label))
            );
        }
        let mut selection = Self {
            tasks: Vec::new(),
            specs: Vec::new(),
            filtered: false,
            hash: String::new(),
            shard: None,
        };
        for (place, spec) in specs.iter().enumerate() {
            let before = selection.tasks.len();
            selection.add(place, spec, filter);
            if selection.tasks.len() > before {
                selection.specs.push((
                    place,
                    selection.tasks[before..].iter().map(|task| task.cell).collect(),
                ));
            }
        }
        if selection.tasks.is_empty() {
            refuse!("--max-n leaves no cell to run: every size is larger");
        }
        selection.hash = Run::hash_cells(
            selection.tasks.iter().map(|task| (&*specs[task.spec].plan.name, task.cell)),
        );
        Ok(match filter.shard {
            Some(shard) => selection.shard(specs, shard),
            None => selection,
        })
    }

    fn add(&mut self, place: usize, spec: &Spec, filter: &CellFilter) {
        let plan = &spec.plan;
        let small = |n: u64| filter.max_n.is_none_or(|max| n <= max);
        // A program's runs may go on to the target itself, so any cell up to it can start them.
        let is_projected = |n: u64| {
            plan.target
                .as_ref()
                .is_none_or(|target| n < target.n || plan.is_of_programs() && n == target.n)
        };
        let fitted = plan.sizes.iter().rfind(|&&n| small(n) && is_projected(n));
        for cell in spec.cells() {
            let named = |name: &String| plan.variants[cell.variant].answers_to(name);
            if !(small(cell.n) && (filter.only.is_empty() || filter.only.iter().any(named))) {
                self.filtered = true;
                continue;
            }
            let (variant, setup) = (spec.variants[cell.variant], spec.setup(cell));
            let (model, effort) = (variant.expect(&setup), spec.effort(cell.variant));
            let most = filter.max_n.unwrap_or(u64::MAX);
            self.tasks.push(Task {
                spec: place,
                experiment: self.specs.len(),
                cell,
                peak: model
                    .get(&PEAK_BYTES)
                    .or(model.get(&LIVE_BYTES))
                    .map(|e| Bytes(Expect::value(e) as u64)),
                detailed: fitted == Some(&cell.n),
                effort: Effort {
                    n: effort.n.min(most),
                    unweighed: effort.unweighed.min(most),
                    ..effort
                },
                // A power of two, so that the last digits of another host's maths change nothing.
                cost: 1 << ((variant.family.work)(&setup, &model).max(1).ilog2()),
            });
        }
    }

    /// Splits the cells by predicted cost, the dearest first and each to the lightest shard.
    fn shard(self, specs: &[Spec], shard: Shard) -> Self {
        let mut tasks = self.tasks;
        tasks.sort_by_key(|task| (Reverse(task.cost), &specs[task.spec].plan.name, task.cell));
        let mut loads: BinaryHeap<_> =
            (1..=shard.of).map(|shard| Reverse((0u128, shard))).collect();
        tasks.retain(|task| {
            loads.peek_mut().is_some_and(|mut lightest| {
                lightest.0.0 += u128::from(task.cost);
                lightest.0.1 == shard.number
            })
        });
        tasks.sort_by_key(|task| (task.spec, task.cell));
        Self { tasks, shard: Some(shard), ..self }
    }

    /// The plans of the specs that have cells.
    pub fn plans<'a>(&self, specs: &'a [Spec]) -> impl Iterator<Item = &'a Plan> {
        self.specs.iter().map(|spec| &specs[spec.0].plan)
    }

    /// The experiments of `run`, with no records yet.
    pub fn experiments(&self, specs: &[Spec], run: &Run) -> Vec<Experiment> {
        let mut names: Vec<String> = self.plans(specs).map(|plan| plan.name.clone()).collect();
        names.sort();
        let run = Run {
            experiments: names,
            filtered: self.filtered,
            selection: self.hash.clone(),
            shard: self.shard,
            ..run.clone()
        };
        let experiment = |&(spec, ref all): &(usize, Vec<Cell>)| {
            let cells =
                self.tasks.iter().filter(|task| task.spec == spec).map(|task| task.cell).collect();
            let header = Header {
                format: FORMAT,
                run: run.clone(),
                plan: specs[spec].plan.clone(),
                cells,
                curves: super::curves::curves(&specs[spec], all),
            };
            Experiment { header, records: Vec::new() }
        };
        self.specs.iter().map(experiment).collect()
    }

    /// The tasks that have no record in `experiments`.
    pub fn left_to_run(&self, experiments: &[Experiment]) -> Vec<Task> {
        let records =
            experiments.iter().enumerate().flat_map(|(i, e)| e.records.iter().map(move |r| (i, r)));
        let done: HashSet<_> = records.map(|(i, record)| (i, &record.variant, record.n)).collect();
        let left = self.tasks.iter().filter(|task| {
            let label = &experiments[task.experiment].header.plan.variants[task.cell.variant].label;
            !done.contains(&(task.experiment, label, task.cell.n))
        });
        left.copied().collect()
    }
}
