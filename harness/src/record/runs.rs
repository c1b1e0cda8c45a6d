//! Whole runs: telling the latest from leftovers, and joining shards.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::store::{self, FINISHED, PARTIAL};
use super::{Experiment, Run, Shard};
use crate::base::error::refuse;
use crate::base::{hash, text};

/// Marks a directory whose last `heapfit run` did not start. The reason may quote keys, and is not stored.
const REFUSED: &str = ".heapfit-refused";

/// Notes that a run into `dir` did not start, so that older records do not pass for its results.
pub fn mark_refused(dir: &Path) -> Result<()> {
    if dir.is_dir() && !store::list(dir, FINISHED)?.is_empty() {
        fs::write(dir.join(REFUSED), "")?;
    }
    Ok(())
}

/// Takes back [`mark_refused`], once `dir` holds a newer run.
pub fn clear_refused(dir: &Path) -> Result<()> {
    let mark = dir.join(REFUSED);
    if mark.exists() {
        fs::remove_file(mark)?;
    }
    Ok(())
}

/// Rejects records whose spec or external subject, where this machine has it, has changed since.
pub fn require_same_code(experiment: &Experiment) -> Result<()> {
    let plan = &experiment.header.plan;
    let spec_text = fs::read(&plan.path).ok().and_then(|bytes| text::decode(&bytes).ok());
    if spec_text.is_some_and(|text| plan.inputs.get("spec") != Some(&hash::hash_spec_text(&text))) {
        refuse!("{} has changed since it was measured: run it again", plan.path);
    }
    for (path, measured) in &experiment.header.plan.code {
        if hash::file(path.as_ref()).is_ok_and(|now| now != *measured) {
            refuse!("{path} has changed since `{}` was measured: run it again", experiment.name());
        }
    }
    Ok(())
}

/// The latest run among the finished `experiments` of `dir`, unless a later one is unfinished.
pub fn current<'a>(
    dir: &Path,
    experiments: impl Iterator<Item = &'a Experiment>,
) -> Result<&'a Run> {
    let run = experiments
        .map(|e| &e.header.run)
        .max_by_key(|run| &run.started)
        .context("there is no run")?;
    if dir.join(REFUSED).exists() {
        refuse!(
            "the records in {} are older than a run that was refused: fix its error, and run again",
            dir.display()
        );
    }
    for path in store::list(dir, PARTIAL)? {
        if store::read_partial(&path)?.header.run.started >= run.started {
            refuse!(
                "the latest run in {} is unfinished ({} remains): the same `heapfit run` command completes it",
                dir.display(),
                path.display()
            );
        }
    }
    Ok(run)
}

/// The experiments of the [`current`] run. Files that earlier runs left are not among them.
pub fn latest(dir: &Path) -> Result<Vec<Experiment>> {
    let mut experiments = store::read_all(dir)?;
    let id = current(dir, experiments.iter())?.id.clone();
    experiments.retain(|experiment| experiment.header.run.id == id);
    Ok(experiments)
}

/// Refuses a run that is a mere shard.
pub fn require_unsharded(dir: &Path, run: &Run) -> Result<()> {
    if let Some(Shard { number: shard, of: of @ 2.. }) = run.shard {
        refuse!(
            "{} holds only shard {shard} of {of}: join them with `heapfit merge` first",
            dir.display()
        );
    }
    Ok(())
}

/// Refuses experiments that name another which is not among them.
pub fn require_all_files(dir: &Path, experiments: &[Experiment]) -> Result<()> {
    let held: HashSet<&str> = experiments.iter().map(Experiment::name).collect();
    let mut named = experiments.iter().flat_map(|e| &e.header.run.experiments);
    match named.find(|name| !held.contains(name.as_str())) {
        Some(name) => refuse!(
            "{} is missing, or holds no records",
            store::path(dir, name, FINISHED).display()
        ),
        None => Ok(()),
    }
}

/// The first thing that two shards must share and do not.
fn mismatch(a: &[Experiment], b: &[Experiment]) -> Option<String> {
    let (first, second) = (&a[0].header.run, &b[0].header.run);
    let count = |run: &Run| run.shard.map(|shard| shard.of);
    let shared = [
        (count(first) == count(second), "the number of shards"),
        (first.experiments == second.experiments, "their experiments"),
        (
            a.iter().zip(b).all(|(a, b)| a.header.plan.inputs == b.header.plan.inputs),
            "a spec or a key file",
        ),
        (
            a.iter().zip(b).all(|(a, b)| a.header.plan.code == b.header.plan.code),
            "a subject's code",
        ),
        (first.selection == second.selection, "--only or --max-n"),
        (first.executable == second.executable, "the executable"),
        (first.host.page_size == second.host.page_size, "the page size"),
    ];
    shared.into_iter().find(|(same, _)| !same).map(|(_, what)| what.into())
}

/// Joins all the shards of one run, under the identity of `joined`.
pub fn merge(dirs: &[PathBuf], joined: &Run) -> Result<Vec<Experiment>> {
    let mut shards: BTreeMap<u32, (&PathBuf, Vec<Experiment>)> = BTreeMap::new();
    let mut total = 0;
    for dir in dirs {
        let mut experiments = latest(dir)?;
        experiments.sort_by(|a, b| a.header.plan.name.cmp(&b.header.plan.name));
        require_all_files(dir, &experiments)?;
        let Some(Shard { number: shard, of }) = experiments[0].header.run.shard else {
            refuse!("{} is not a shard: it was not run with --shard", dir.display());
        };
        if let Some((other, first)) = shards.values().next()
            && let Some(what) = mismatch(first, &experiments)
        {
            refuse!(
                "mismatched shards: {} and {} differ in {what}",
                other.display(),
                dir.display()
            );
        }
        if let Some((other, _)) = shards.insert(shard, (dir, experiments)) {
            refuse!(
                "duplicate shards: {} and {} are both {shard}/{of}",
                other.display(),
                dir.display()
            );
        }
        total = of;
    }
    if let Some(shard) = (1..=total).find(|shard| !shards.contains_key(shard)) {
        refuse!("shard {shard}/{total} is missing");
    }
    let mut shards = shards.into_values().map(|(_, experiments)| experiments);
    let mut merged = shards.next().context("give at least one shard")?;
    for (whole, part) in shards.flat_map(|shard| shard.into_iter().enumerate()) {
        merged[whole].header.cells.extend(part.header.cells);
        merged[whole].records.extend(part.records);
    }
    for experiment in &mut merged {
        let (id, started) = (joined.id.clone(), joined.started.clone());
        experiment.header.run = Run { id, started, shard: None, ..experiment.header.run.clone() };
        experiment.header.cells.sort_unstable();
        experiment.sort();
        // Hosts that split the cells in different ways would have run some twice and others never.
        if experiment.header.cells.windows(2).any(|pair| pair[0] == pair[1]) {
            refuse!(
                "mismatched shards: a cell of `{}` is in two of them",
                experiment.header.plan.name
            );
        }
    }
    let cells =
        merged.iter().flat_map(|e| e.header.cells.iter().map(|&cell| (&*e.header.plan.name, cell)));
    if Run::hash_cells(cells) != merged[0].header.run.selection {
        refuse!("mismatched shards: together they do not hold every cell of the run");
    }
    Ok(merged)
}
