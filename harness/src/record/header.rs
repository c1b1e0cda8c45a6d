//! The first line of a record file: the plan, and the run that carried it out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use xxhash_rust::xxh3::xxh3_64;

use super::goal::{Goal, Sizes};
use super::{Metric, Model};
use crate::base::number;
use crate::base::value::{Values, show};
use crate::models::allocator::Allocator;
use crate::os::Machine;

/// Everything about an experiment but its measurements.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The version of the file's format.
    pub format: u32,
    /// The run that wrote the file.
    pub run: Run,
    /// What the spec asks for.
    pub plan: Plan,
    /// The cells that this file must hold to be complete.
    pub cells: Vec<Cell>,
    /// What plots draw behind the measurements.
    #[serde(alias = "guides")]
    pub curves: ModelCurves,
}

/// The most variants in one plot.
pub const MAX_PLOTTED: usize = 12;

/// Curves from the models.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelCurves {
    /// By label: (n, live bytes), straight between the points.
    pub staircases: BTreeMap<String, Vec<(u64, u64)>>,
    /// (The first error metric, the fewest bits an item that can reach it) at the largest size.
    pub bound: Vec<(f64, f64)>,
}

/// One variant at one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]

pub struct Cell {
    /// An index into [`Plan::variants`].
    pub variant: usize,
    /// The size.
    pub n: u64,
}

/// One part of a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// Which, from 1.
    pub number: u32,
    pub of: u32,
}

/// One call of `heapfit run`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Shared by all its files.
    pub id: String,
    /// When it started, in RFC 3339 and UTC, so that it sorts as text.
    pub started: String,
    /// The names of all its experiments. In a baseline, of all that the baseline holds.
    pub experiments: Vec<String>,
    /// Whether `--only` or `--max-n` left out cells.
    pub filtered: bool,
    /// A hash of the cells of all its shards.
    pub selection: String,
    /// Which part of the run this file is from, if it was split.
    pub shard: Option<Shard>,
    /// The git commit of the working folder, with `-dirty` if it had changes.
    pub commit: Option<String>,
    /// A hash of the program.
    pub executable: String,
    /// The shell words that start the program, unless that is `heapfit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The versions of heapfit, the compiler and the allocator.
    pub versions: BTreeMap<String, String>,
    /// The machine.
    pub host: Machine,
}

impl Run {
    /// A hash of cells and their experiments' names, whatever their order.
    pub fn hash_cells<'a>(cells: impl Iterator<Item = (&'a str, Cell)>) -> String {
        let hash = |(name, cell): (&str, Cell)| {
            xxh3_64(format!("{name} {} {}", cell.variant, cell.n).as_bytes())
        };
        format!("{:016x}", cells.map(hash).fold(0, u64::wrapping_add))
    }
}

/// A checked spec, with its sweeps expanded and its defaults filled in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The spec's file name, without `.toml`.
    pub name: String,
    /// The spec's path, as it was given.
    pub path: String,
    /// The spec's text.
    pub source: String,
    /// Hashes of the spec and the key file, by what they are.
    pub inputs: BTreeMap<String, String>,
    /// Hashes of the files that hold the code of subjects in other processes, by path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub code: BTreeMap<String, String>,
    /// The question.
    pub title: String,
    /// Prose for the report.
    pub notes: String,
    /// The family's name.
    pub family: String,
    /// What one unit of size is, such as "key".
    pub item: String,
    /// The family's metrics, in the order of reports.
    pub metrics: Vec<Metric>,
    /// The seed of all the cells' seeds.
    pub seed: u64,
    /// Ascending.
    pub sizes: Vec<u64>,
    /// Where heapfit picks the sizes: the largest that it may build for a narrower range.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<u64>,
    /// Whether the sizes are capacities in bytes.
    #[serde(default)]
    pub in_bytes: bool,
    /// The `[keys]` table.
    pub keys: Values,
    /// Whether a size counts draws from a fixed set of keys, so that new ones come ever more rarely.
    #[serde(default)]
    pub keys_repeat: bool,
    /// The `[workload]` table.
    pub workload: Values,
    /// The size to project to.
    pub target: Option<Target>,
    /// In the spec's order.
    pub variants: Vec<Candidate>,
    /// Absolute limits.
    pub budgets: Vec<Budget>,
    /// The question, in a form that can be computed.
    #[serde(default)]
    pub goal: Option<Goal>,
    /// Whether its variants do different jobs, so that without a goal none is set against another.
    #[serde(default)]
    pub is_unrelated: bool,
}

impl Plan {
    /// Whether there is a target that differs from the measured cells in its size alone.
    pub fn target_is_alike(&self) -> bool {
        self.target
            .as_ref()
            .is_some_and(|at| (&at.keys, &at.workload) == (&self.keys, &self.workload))
    }

    /// Whether the goal or a budget is for size `n`, or that is the target.
    pub fn decides_at(&self, n: u64) -> bool {
        matches!(&self.goal, Some(Goal::Choose(choice)) if choice.n == Some(n))
            || self.budgets.iter().any(|budget| budget.n == n)
            || self.target.as_ref().is_some_and(|target| target.n == n)
    }

    /// Whether the goal, a budget or the gate rests on a time of this variant.
    pub fn times_decide(&self, variant: &Candidate) -> bool {
        let goal = self.goal.iter().flat_map(Goal::metrics);
        let budgets = self.budgets.iter().map(|budget| &budget.metric);
        let mut names = goal.chain(budgets).chain(variant.limits.keys());
        names.any(|name| self.metric(name).is_some_and(Metric::is_time))
    }

    /// A size as a spec would give it, such as 10k or 256 MiB.
    pub fn size(&self, n: u64) -> String {
        number::size(self.in_bytes, n)
    }

    /// A size with what it counts, such as 10k keys or 256 MiB.
    pub fn items(&self, n: u64) -> String {
        match self.in_bytes {
            true => self.size(n),
            false if n == 1 => format!("1 {}", self.item),
            false => format!("{} {}", self.size(n), number::plural(&self.item)),
        }
    }

    /// The bytes that every variant has: live ones or, for a whole program, its footprint.
    pub fn main_cost(&self) -> &Metric {
        static LIVE: Metric = super::metric::LIVE_BYTES;
        self.metrics.first().unwrap_or(&LIVE)
    }

    /// Whether its variants are whole programs.
    pub fn is_of_programs(&self) -> bool {
        self.main_cost().name == super::metric::FOOTPRINT_BYTES.name
    }

    /// The metric of this name.
    pub fn metric(&self, name: &str) -> Option<&Metric> {
        self.metrics.iter().find(|metric| metric.name == name)
    }
}

/// Production size, and the settings there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// The size.
    pub n: u64,
    /// The `[keys]` table, with the target's overrides.
    pub keys: Values,
    /// The `[workload]` table, with the target's overrides.
    pub workload: Values,
    /// With a key file: the smallest size whose keys are as long as the target's.
    #[serde(default)]
    pub typical_from: u64,
    /// With a key file: the mean length of the target's keys, over that of the largest size's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_ratio: Option<f64>,
}

/// A variant with one value for each parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// Its name and swept parameters. Unique in the experiment.
    pub label: String,
    /// The name that all of one sweep share.
    pub name: String,
    /// The registered variant.
    pub uses: String,
    /// Every parameter that has a value.
    pub params: Values,
    /// The names of the swept ones.
    pub swept: Vec<String>,
    /// The gate's limits where the spec sets them, as shares, by metric name.
    pub limits: BTreeMap<String, f64>,
    /// What its model expects at the target.
    pub at_target: Model,
    /// Where the goal is a size: by metric, the sizes at which its model meets that requirement.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub meets: BTreeMap<String, Option<Sizes>>,
    /// Whether it only shows what is possible, and cannot be built.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_bound: bool,
    /// The setting by which its server caps the bytes that are counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cap: Option<String>,
    /// The size past which the spec says that its layout changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub largest_n: Option<u64>,
}

impl Candidate {
    /// The parameter that holds a spec's `allocator`, unless that is left out.
    pub const ALLOCATOR: &str = "allocator";

    /// What its footprint is measured on.
    pub fn allocator(&self) -> Allocator {
        let name = self.params.get(Self::ALLOCATOR).and_then(|name| name.as_str());
        name.and_then(|name| Allocator::named(name.as_bytes())).unwrap_or_default()
    }
    /// Its label as it would be if `param` were not swept.
    pub fn label_without(&self, param: &str) -> String {
        let others = self.swept.iter().filter(|other| *other != param);
        others.fold(self.name.clone(), |label, other| {
            format!("{label} {other}={}", self.params.get(other).map(show).unwrap_or_default())
        })
    }

    /// Whether `name` is its label, or the name of its sweep.
    pub fn answers_to(&self, name: &str) -> bool {
        self.label == name || self.name == name
    }
}

/// An absolute limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// A label, or the name of a sweep.
    pub variant: String,
    /// The metric's name.
    pub metric: String,
    /// A measured size, or the target.
    pub n: u64,
    /// The least allowed.
    pub min: Option<f64>,
    /// The most allowed.
    pub max: Option<f64>,
}
