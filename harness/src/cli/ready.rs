//! What a run needs besides heapfit: named in a dry run, and made ready before a real one.

use std::collections::HashSet;

use anyhow::Result;

use super::tell;
use crate::base::error::Blame;
use crate::base::secret;
use crate::run::Selection;
use crate::spec::Spec;
use crate::variant::Lack;

/// What each variant lacks, asked only when its turn comes, since an earlier one may have made it.
fn lacks<'a>(specs: &'a [Spec], selection: &'a Selection) -> impl Iterator<Item = Lack> {
    let mut seen = HashSet::new();
    let firsts =
        selection.tasks.iter().filter(move |task| seen.insert((task.spec, task.cell.variant)));
    firsts.flat_map(|task| {
        let spec = &specs[task.spec];
        spec.variants[task.cell.variant].lacking(&spec.setup(task.cell))
    })
}

/// A line for each thing that is missing or still to do.
pub fn describe(specs: &[Spec], selection: &Selection) -> String {
    let mut seen = HashSet::new();
    let lines = lacks(specs, selection).map(|lack| match lack {
        Lack::Missing(what) => format!("{what}\n"),
        Lack::Work(work, _) => format!("The run will first {work}\n"),
    });
    secret::mask(&String::from_iter(lines.filter(|line| seen.insert(line.clone()))))
}

/// Does what can be done. What is missing fails only the cells that need it.
pub fn prepare(specs: &[Spec], selection: &Selection) -> Result<()> {
    lacks(specs, selection).try_for_each(|lack| match lack {
        Lack::Missing(_) => Ok(()),
        Lack::Work(work, run) => {
            tell(&format!("First use: {work}"));
            run().bad_input("nothing was measured")
        }
    })
}
