//! Reads and checks specs. Nothing that gets past here is invalid.

pub mod advice;
mod budget;
mod ceiling;
pub mod command;
mod fields;

mod goal;
mod ladder;
mod parse;
mod redaction;

mod schema;
mod shape;
mod size;
mod sources;
mod survey;
mod table;
mod value;
mod variants;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use fields::MAX_N;
pub use ladder::Effort;

pub use schema::schema;
pub use sources::SOURCES;

use crate::base::error::{BadInput, Blame, refuse};
use crate::base::value::Values;
use crate::external::program::Input;
use crate::family::membership;
use crate::keys::KeySource;
use crate::record::goal::{Choice, Goal};
use crate::record::{Cell, Plan};
use crate::variant::{Code, Field, Registry, Setup, Variant};

/// The largest spec file.
const MAX_SPEC_BYTES: u64 = 1 << 20;
/// The most cells in one spec.
const MAX_CELLS: usize = 100_000;

/// A plan, and what it takes to run it.
pub struct Spec<'a> {
    pub plan: Plan,
    /// What each of the plan's variants uses.
    pub variants: Vec<&'a Variant>,
    /// The keys at each of the plan's sizes.
    keys: Vec<KeySource>,
    /// Each variant's parameters, with the secrets that the plan leaves out.
    params: Vec<Values>,
    /// Each variant's setup at the target, if there is one.
    targets: Vec<Setup>,
    /// Whether the plan's effort is heapfit's default.
    is_default_effort: bool,
    input: Option<Input>,
}

impl Spec<'_> {
    /// Every variant at every size.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        let sizes = |variant: usize| self.plan.sizes.iter().map(move |&n| Cell { variant, n });
        (0..self.variants.len()).flat_map(sizes)
    }

    pub fn at_target(&self, variant: usize) -> Option<Setup> {
        self.targets.get(variant).cloned()
    }

    /// Returns the number of lines in a program's input.
    pub fn get_line_count(&self) -> Option<u64> {
        self.input.as_ref().map(|input| input.lines)
    }

    /// How much may be built for a narrower range.
    pub fn effort(&self, variant: usize) -> Effort {
        let (variant, n) = (self.variants[variant], self.plan.effort.unwrap_or(0));
        let is_dear = variant.needs.is_some();
        match self.is_default_effort {
            true => Effort {
                n: n / if is_dear { ladder::DEARER_OUTSIDE } else { 1 },
                unweighed: n,
                bytes: ladder::MOST_BYTES,
            },
            false => Effort { n, unweighed: n, bytes: f64::MAX },
        }
    }

    /// The setup of one of [`Spec::cells`].
    pub fn setup(&self, cell: Cell) -> Setup {
        let keys = &self.keys[self.plan.sizes.partition_point(|&n| n < cell.n)];
        let params = self.params[cell.variant].clone();
        let mut workload = self.plan.workload.clone();
        self.input.iter().for_each(|input| input.tell(&mut workload));
        if self.variants[cell.variant].is_user_defined {
            membership::add_default_churn(self.variants[cell.variant], cell.n, keys, &mut workload);
        }
        Setup { params, ..setup(&self.plan, cell, keys, &workload) }
    }
}

fn setup(plan: &Plan, cell: Cell, keys: &KeySource, workload: &Values) -> Setup {
    let candidate = &plan.variants[cell.variant];
    Setup {
        seed: crate::base::hash::subseed(
            xxh3_64_with_seed(candidate.label.as_bytes(), plan.seed),
            cell.n,
        ),
        in_bytes: plan.in_bytes,
        target: plan.target.as_ref().map(|target| target.n),
        is_open_ended: plan.target.is_none()
            && matches!(
                &plan.goal,
                Some(Goal::Choose(Choice { objective: None, maximize: true, .. }))
            ),
        workload: workload.clone(),
        params: candidate.params.clone(),
        dir: folder_of(plan.path.as_ref()).into(),
        ..Setup::new(cell.n, keys.clone())
    }
}

fn folder_of(spec: &Path) -> &Path {
    spec.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

/// The defaults of `fields`, unless one of them is required.
fn defaults(fields: &[Field]) -> Option<Values> {
    table::Section { entries: Vec::new(), span: 0..0, dir: ".".as_ref() }.values(fields).ok()
}

/// Loads each file, and the specs directly in each folder.
pub fn load_all<'a>(paths: &[PathBuf], registry: &'a Registry) -> Result<Vec<Spec<'a>>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = fs::read_dir(path).bad_input(path.display())?;
        let mut specs: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        specs.retain(|spec| {
            let hidden = spec.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
            !hidden && spec.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
        });
        if specs.is_empty() {
            refuse!("{} holds no .toml specs", path.display());
        }
        specs.sort();
        files.extend(specs);
    }
    let mut named: HashMap<String, &PathBuf> = HashMap::new();
    let mut specs = Vec::new();
    for file in &files {
        let spec = load(file, registry)?;
        match named.insert(spec.plan.name.clone(), file) {
            None => specs.push(spec),
            Some(other) if fs::canonicalize(other)? == fs::canonicalize(file)? => {}
            Some(other) => refuse!(
                "{} and {} would write the same results: rename one",
                other.display(),
                file.display()
            ),
        }
    }
    Ok(specs)
}

fn load<'a>(path: &Path, registry: &'a Registry) -> Result<Spec<'a>> {
    let what = format!("cannot read the spec {}", path.display());
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|f| f.take(MAX_SPEC_BYTES + 1).read_to_end(&mut bytes))
        .bad_input(&what)?;
    if bytes.len() as u64 > MAX_SPEC_BYTES {
        refuse!("{what}: it is larger than the limit of 1 MiB");
    }
    from_text(path, &crate::base::text::decode(&bytes).bad_input(&what)?, registry)
}

/// Checks a spec's text as if it were in the file `path`.
pub fn from_text<'a>(path: &Path, text: &str, registry: &'a Registry) -> Result<Spec<'a>> {
    // Line ends must not change the spec's hash, or a multi-line text.
    let text = crate::base::text::normalize_line_endings(text);
    let mut spec = parse::spec(path, &text, registry).map_err(|problem| {
        BadInput(problem.render(path, &crate::base::secret::mask_in_place(&text)))
    })?;
    let n = spec.plan.sizes[0];
    let variants = spec.variants.iter().enumerate();
    let code = variants
        .flat_map(|(index, variant)| variant.code_paths(&spec.setup(Cell { variant: index, n })));
    spec.plan.code = Code::hash_files(code.collect())?;
    Ok(spec)
}
