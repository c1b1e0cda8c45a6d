//! Compares a run with a baseline, and with its budgets.

mod budgets;
mod change;
mod compare;
mod limits;
mod program;
mod sites;

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use serde::Serialize;

pub use budgets::breaches;
pub use change::{Change, ChangeKind, Figure, Reason};
pub use sites::GrownSite;

use crate::analysis::shift::DEFAULT_LIMIT;
use crate::analysis::{Analysis, Findings, Row, differences};
use crate::fit::Term;
use crate::record::{Experiment, Plan};
use compare::Pair;

/// The whole comparison.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Gate {
    /// Whether nothing fails.
    pub passed: bool,
    /// How the limits and the budgets differ from the baseline's.
    pub changed_limits: Vec<String>,
    /// How the host, the tools or the workloads differ from the baseline's.
    pub differences: Vec<String>,
    /// How many figures were compared.
    pub compared: usize,
    /// How many of those were judged by an uncertainty that is wider than their limit.
    pub uncertain: usize,
    /// Those values, each as "METRIC of VARIANT in EXPERIMENT", without repeats for other sizes.
    pub judged_by_noise: Vec<String>,
    /// The variants whose builds differ among themselves, each after its experiment.
    pub varying: Vec<(String, String)>,
    /// The growth laws that have changed.
    #[serde(skip)]
    pub laws: Vec<ChangedLaw>,
    /// The experiments whose sizes are in bytes.
    #[serde(skip)]
    pub in_bytes: HashSet<String>,
    /// The sites that hold more than they did.
    pub sites: Vec<GrownSite>,
    /// The worst first.
    pub changes: Vec<Change>,
}

/// A variant's growth law in the baseline and in the run.
#[derive(Clone, Debug)]
pub struct ChangedLaw {
    pub experiment: String,
    pub variant: String,
    /// What one unit of its size is.
    pub item: String,
    pub terms: [Vec<Term>; 2],
}

impl ChangedLaw {
    fn between(plan: &Plan, old: &Findings, new: &Findings) -> Option<Self> {
        let (before, after) = (old.fit.as_ref()?, new.fit.as_ref()?);
        let is_like = before.law.as_ref()?.is_like(
            after.law.as_ref()?,
            plan.target.as_ref()?.n,
            DEFAULT_LIMIT,
        );
        let (experiment, variant, item) =
            (plan.name.clone(), new.variant.label.clone(), plan.item.clone());
        let terms = [before.terms.clone(), after.terms.clone()];
        (!is_like && terms.iter().all(|terms| !terms.is_empty())).then_some(Self {
            experiment,
            variant,
            item,
            terms,
        })
    }
}

fn by_label<'a, 'b>(analysis: Option<&'b Analysis<'a>>) -> HashMap<&'a str, &'b Findings<'a>> {
    let variants = analysis.iter().flat_map(|analysis| &analysis.variants);
    variants.map(|v| (v.variant.label.as_str(), v)).collect()
}

impl Gate {
    fn count_comparison(
        &mut self,
        (experiment, variant): (&str, &str),
        row: &Row,
        is_judged_by_noise: bool,
    ) {
        self.compared += 1;
        if is_judged_by_noise {
            self.uncertain += 1;
            self.judged_by_noise.push(format!("{} of {variant} in {experiment}", row.metric.name));
        }
    }

    fn compare(
        &mut self,
        experiment: &str,
        old: Option<&Analysis>,
        new: Option<&Analysis>,
    ) -> Result<()> {
        if let Some((old, new)) = old.zip(new) {
            self.differences.extend(differences(&old.experiment.header, &new.experiment.header));
            self.changed_limits.extend(limits::changed_limits(old.plan(), new.plan()));
        }
        self.in_bytes
            .extend(new.or(old).filter(|it| it.plan().in_bytes).map(|_| experiment.into()));
        let absent = match new {
            Some(_) => "the run has no such cell",
            None => "the latest run did not include this experiment",
        };
        let (olds, news) = (by_label(old), by_label(new));
        let gone = old
            .iter()
            .flat_map(|old| &old.variants)
            .filter(|v| !news.contains_key(&*v.variant.label));
        for old in gone {
            compare::cells(self, (experiment, &old.variant.label), &old.records, &[], absent);
        }
        for (plan, new) in
            new.iter().flat_map(|new| new.variants.iter().map(|findings| (new.plan(), findings)))
        {
            let (place, old) = ((experiment, &*new.variant.label), olds.get(&*new.variant.label));
            compare::cells(self, place, old.map_or(&[], |old| &old.records), &new.records, absent);
            if let Some(old) = old {
                let has_compared_runs =
                    plan.is_of_programs() && program::compare_runs(self, place, old, new);
                Pair { place, old, new, has_compared_runs }.figures(self);
            }
            self.laws.extend(old.and_then(|old| ChangedLaw::between(plan, old, new)));
            self.sites
                .extend(old.iter().flat_map(|old| sites::grown(experiment, &plan.item, old, new)));
            self.varying.extend(new.varies().then(|| (place.0.into(), place.1.into())));
        }
        new.map_or(Ok(()), |new| budgets::check(old, new, self))
    }

    /// Compares the experiments of one run with those of a baseline.
    pub fn new(baseline: &[Experiment], run: &[Analysis]) -> Result<Self> {
        let (mut gate, mut said) = (Self::default(), HashSet::new());
        let baseline: Vec<Analysis> = baseline.iter().map(Analysis::new).collect();
        let names: BTreeSet<&str> =
            baseline.iter().chain(run).map(|a| a.experiment.name()).collect();
        for name in names {
            let old = baseline.iter().find(|analysis| analysis.plan().name == name);
            gate.compare(name, old, run.iter().find(|analysis| analysis.plan().name == name))?;
        }
        gate.differences.retain(|line| said.insert(line.clone()));
        gate.judged_by_noise.retain(|name| said.insert(name.clone()));
        let size = |change: &Change| change.share().unwrap_or(0.0).abs();
        gate.changes.sort_by(|a, b| a.kind.cmp(&b.kind).then(size(b).total_cmp(&size(a))));
        gate.passed = !gate.changes.iter().any(|change| change.kind.fails());
        Ok(gate)
    }
}
