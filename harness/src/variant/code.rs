//! Finds the code of subjects in other processes, so that an edit to it outdates their records.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use crate::base::error::refuse;
use crate::base::hash;

/// Where the code of a subject in another process is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Code {
    File(PathBuf),
    /// The files under a directory that have one of these extensions, and its dependency manifests.
    Directory(PathBuf, &'static [&'static str]),
}

/// The most directory entries that are searched for source files.
const MAX_ENTRY_COUNT: usize = 500_000;
/// Directories of downloaded or built files, which are searched only where a spec names them.
const SKIPPED_DIRECTORIES: [&str; 4] = ["node_modules", "target", "venv", "site-packages"];
/// Files that record the versions of what those directories hold.
const MANIFESTS: [&str; 11] = [
    "package.json",
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "requirements.txt",
    "poetry.lock",
    "uv.lock",
    "go.mod",
    "go.sum",
    "Gemfile.lock",
    "pom.xml",
];

fn list_source_files(directory: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_skipped = name.starts_with('.') || SKIPPED_DIRECTORIES.contains(&&*name);
        entry.depth() == 0 || !(entry.file_type().is_dir() && is_skipped)
    };
    let mut files = Vec::new();
    for (index, entry) in
        WalkDir::new(directory).into_iter().filter_entry(is_searched).flatten().enumerate()
    {
        if index == MAX_ENTRY_COUNT {
            refuse!(
                "{} has over {MAX_ENTRY_COUNT} files to search for the subject's source: move the spec and the subject to a directory of their own",
                directory.display()
            );
        }
        let name = entry.file_name().to_string_lossy();
        let is_source =
            name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension));
        if is_source || MANIFESTS.contains(&&*name) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

impl Code {
    /// Returns the hash of each file of `code` that exists, by its path.
    pub fn hash_files(code: BTreeSet<Self>) -> Result<BTreeMap<String, String>> {
        let mut files = BTreeSet::new();
        for code in code {
            match code {
                Code::File(path) => files.extend([path]),
                Code::Directory(directory, extensions) => {
                    files.extend(list_source_files(&directory, extensions)?)
                }
            }
        }
        let hash_file = |path: PathBuf| {
            let name = path.components().collect::<PathBuf>().to_string_lossy().into_owned();
            Some((name, hash::file(&path).ok()?))
        };
        Ok(files.into_iter().filter(|path| path.is_file()).filter_map(hash_file).collect())
    }
}
