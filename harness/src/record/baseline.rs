//! The baseline: records that must be whole, and that only `--accept` changes.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use super::store::{self, FINISHED, PARTIAL};
use super::{Experiment, Status, runs};
use crate::base::error::{Blame, refuse};
use crate::base::owned;

/// Refuses experiments that lack a cell or a file, since what they lack could fail no run.
pub fn require_whole(dir: &Path, experiments: &[Experiment]) -> Result<()> {
    runs::require_all_files(dir, experiments)?;
    experiments.iter().try_for_each(|experiment| require_all_cells(dir, experiment))
}

/// The same for the cells of one experiment.
pub fn require_all_cells(dir: &Path, experiment: &Experiment) -> Result<()> {
    runs::require_unsharded(dir, &experiment.header.run)?;
    if experiment.header.run.filtered {
        refuse!("--only or --max-n left cells out of this run, and a baseline must be a whole one");
    }
    if let Some(bad) = experiment.records.iter().find(|record| record.status != Status::Ok) {
        let (name, variant, status) = (experiment.name(), &bad.variant, bad.status.name());
        refuse!(
            "a baseline must be a whole run, but in {name}, `{variant}` at {} is {status}",
            bad.n
        );
    }
    Ok(())
}

/// Refuses a baseline that is the results under another name, which every run would match.
pub fn require_apart(baseline: &Path, results: &Path) -> Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let files = store::list(results, FINISHED)?.into_iter();
    for (ours, theirs) in files.filter_map(|path| Some((baseline.join(path.file_name()?), path))) {
        if identity(&ours).is_some_and(|file| Some(file) == identity(&theirs)) {
            refuse!(
                "{} is the run's own file, {}: a baseline needs a folder of its own",
                ours.display(),
                theirs.display()
            );
        }
    }
    Ok(())
}

/// The baseline in `dir`, for the run in `results`.
pub fn read(dir: &Path, results: &Path) -> Result<Vec<Experiment>> {
    require_apart(dir, results)?;
    let read = || {
        let baseline = store::read_all(dir)?;
        if !store::list(dir, PARTIAL)?.is_empty() {
            refuse!("{} holds an unfinished run", dir.display());
        }
        require_whole(dir, &baseline).map(|()| baseline)
    };
    read().bad_input("the baseline cannot be used (adding --accept makes this run the baseline)")
}

/// Puts a whole run in the baseline `dir`. It gives the names of the other experiments there,
/// which stay unless `prune` is set.
pub fn accept(dir: &Path, run: &[Experiment], prune: bool) -> Result<Vec<String>> {
    let is_in_run = |path: &Path| run.iter().any(|e| store::path(dir, e.name(), FINISHED) == path);
    let mut others = store::list(dir, FINISHED)?;
    others.retain(|path| !is_in_run(path));
    if prune {
        store::write_all(dir, run)?;
        others.iter().try_for_each(|path| owned::remove(path))?;
        return Ok(Vec::new());
    }
    let mut kept = others.iter().map(|path| store::read(path)).collect::<Result<Vec<_>>>()?;
    let kept_names: Vec<String> = kept.iter().map(|e| e.name().into()).collect();
    // Each file names all the others, so that the loss of any one shows. A lost one stays named.
    let listed = run.iter().chain(&kept).flat_map(|e| e.header.run.experiments.iter().cloned());
    let names = Vec::from_iter(listed.collect::<BTreeSet<_>>());
    kept.retain(|experiment| experiment.header.run.experiments != names);
    kept.extend_from_slice(run);
    kept.iter_mut().for_each(|experiment| experiment.header.run.experiments = names.clone());
    store::write_all(dir, &kept).map(|()| kept_names)
}
