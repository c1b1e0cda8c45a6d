//! `heapfit init`

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::starters::Language;
use super::{Exit, print, workflows};
use crate::base::error::{Blame, refuse};
use crate::base::{escape, invocation};
use crate::family::{membership, structure};
use crate::variant::{Registry, Variant};

/// The default specs of the user's own variants, up to their `[[variant]]` tables.
pub const STRUCTURES_SPEC_HEADER: &str = include_str!("starter-structures.toml");
pub const SETS_SPEC_HEADER: &str = include_str!("starter-own.toml");
const IGNORED: [&str; 2] = ["/results/latest/", "/reports/latest/"];

/// Write a commented starter spec
#[derive(Args)]
#[command(after_help = "Examples:\n  heapfit init && heapfit run\n  heapfit init --language java")]
pub struct Init {
    /// The file to make, or the folder to make it in; it is never overwritten [default: in experiments]
    path: Option<PathBuf>,
    /// Write a working subject in this language, and a spec for it
    #[arg(long, value_enum, ignore_case = true)]
    language: Option<Language>,
    /// Also write GitHub workflows that run the gate on pull requests and every night
    #[arg(long)]
    github: bool,
}

/// Writes a spec that is not there yet.
pub fn write_new(path: &Path, text: &str) -> Result<()> {
    let what = format!("cannot write {}", path.display());
    path.parent().map_or(Ok(()), fs::create_dir_all).bad_input(&what)?;
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            refuse!("{} already exists, and is left as it is: give another path", path.display())
        }
        written => written.bad_input(what),
    }
}

/// Returns `header` followed by a table for each of `variants`, if there are any.
pub fn format_spec<'a>(
    header: &str,
    variants: impl IntoIterator<Item = &'a Variant>,
) -> Option<String> {
    let format_table =
        |variant: &Variant| format!("\n[[variant]]\nuse = {}\n", toml::Value::from(&*variant.name));
    let tables = String::from_iter(variants.into_iter().map(format_table));
    (!tables.is_empty()).then(|| format!("{header}{tables}"))
}

/// Adds the folders that every run rewrites to this folder's .gitignore.
fn ignore_latest() -> std::io::Result<()> {
    let mut file = File::options().read(true).append(true).create(true).open(".gitignore")?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let missing = String::from_iter(
        IGNORED
            .iter()
            .filter(|&&rule| text.lines().all(|line| line.trim() != rule))
            .map(|rule| format!("{rule}\n")),
    );
    let is_open = !missing.is_empty() && !text.is_empty() && !text.ends_with('\n');
    write!(file, "{}{missing}", if is_open { "\n" } else { "" })
}

impl Init {
    fn specs(&self, registry: &Registry) -> Vec<(PathBuf, String)> {
        let format_family = |family: &str, header: &str| {
            format_spec(
                header,
                registry.list_user_variants().filter(|variant| variant.family.name == family),
            )
        };
        let sets = format_family(membership::FAMILY.name, SETS_SPEC_HEADER);
        let structures = format_family(structure::FAMILY.name, STRUCTURES_SPEC_HEADER);
        let sets = sets.or(structures.is_none().then(|| include_str!("starter.toml").into()));
        let specs = match self.language.map(Language::spec) {
            Some((name, text)) => vec![(name, Some(text))],
            None => vec![("structures.toml".into(), structures), ("starter.toml".into(), sets)],
        };
        let specs = specs.into_iter().filter_map(|(name, text)| Some((name, text?)));
        match &self.path {
            Some(file) if !file.is_dir() => {
                specs.take(1).map(|(_, text)| (file.clone(), text)).collect()
            }
            folder => specs
                .map(|(name, text)| {
                    (folder.as_deref().unwrap_or("experiments".as_ref()).join(name), text)
                })
                .collect(),
        }
    }

    pub fn run(self, registry: &Registry) -> Result<Exit> {
        let program = invocation::get_command();
        // Workflows may be added to a project that has its specs.
        let has_specs = self.github
            && self.path.is_none()
            && self.language.is_none()
            && Path::new("experiments").is_dir();
        for (path, text) in self.specs(registry).into_iter().filter(|_| !has_specs) {
            // Where the spec is there already, that is the error, and no subject is left behind.
            if let Some((name, source)) =
                self.language.filter(|_| !path.exists()).map(Language::subject)
            {
                write_new(&path.with_file_name(name), source)?;
                print(&format!("Wrote {}\n", path.with_file_name(name).display()))?;
            }
            write_new(&path, &text)?;
            let path = escape::shell(&path.to_string_lossy());
            print(&format!("Wrote {path}. Measure it with: {program} run {path}\n"))?;
        }
        ignore_latest().bad_input("cannot add to .gitignore")?;
        if self.github {
            for (path, text) in workflows::files(&program)? {
                write_new(&path, &text)?;
                print(&format!("Wrote {}\n", path.display()))?;
            }
            print(&format!(
                "They need a baseline in git. Make one with: {program} run && {program} check --accept\n"
            ))?;
        }
        Ok(Exit::Fine)
    }
}
