//! Decides which files are heapfit's own. Nothing else in the crate replaces or deletes a file in
//! a user's folder.
//!
//! A file is known by what it holds, which survives git, copies and caches as no list beside it
//! would. Names that start with `.heapfit-` are heapfit's too.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::error::{Blame, refuse};
use crate::base::text;

/// The last line of every Markdown file. GitHub hides it.
pub const MARK: &str = "<!-- written by heapfit -->";
const DRAFT_PREFIX: &str = ".heapfit-draft-";
pub const SITES_HEADER: &str = "variant,n,site,source,live_bytes,blocks";
/// How much of a file is read, unless it is Markdown, whose mark is at the end.
const START: u64 = 64 << 10;
const LARGEST_MARKDOWN: u64 = 256 << 20;

/// Whether `text` is one of the Markdown files of release 0.1, which had no mark.
fn is_unmarked_page(name: &str, text: &str) -> bool {
    let has_answer =
        text.contains("Against the models: ") || text.contains("Nothing was measured.");
    match name {
        "index.md" => text.starts_with("# heapfit reports"),
        "history.md" => text.starts_with("# History") && text.contains("## Creep"),
        "summary.md" => text.starts_with("## ") && has_answer,
        _ => has_answer && text.contains("The spec, the versions and the machine"),
    }
}

/// Whether heapfit wrote the file at `path`, or at the end of that link. An empty file counts,
/// since a crash can leave one and it holds nothing to lose.
pub fn is_ours(path: &Path) -> io::Result<bool> {
    if !fs::metadata(path)?.is_file() {
        return Ok(false);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let ending = name.rsplit('.').next().unwrap_or_default();
    let most = if ending == "md" { LARGEST_MARKDOWN } else { START };
    let mut bytes = Vec::new();
    text::decoder(File::open(path)?).take(most).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.trim().is_empty()
        || match ending {
            // A merge conflict in git puts a line of its own first.
            "jsonl" | "partial" => text
                .lines()
                .take(2)
                .any(|line| line.starts_with("{\"header\":") && line.contains("\"executable\":")),
            "csv" => ["experiment,variant,n,metric,unit,source,", SITES_HEADER]
                .iter()
                .any(|header| text.starts_with(header)),
            "json" => text.contains("\"written_by\": \"heapfit\""),
            "html" => text.contains("img-src data:; style-src 'unsafe-inline'; script-src"),
            "svg" => text.contains("<rect class=\"paper\""),
            "md" => {
                text.trim_end().ends_with(MARK)
                    || !text.contains(MARK) && is_unmarked_page(&name, &text)
            }
            _ => false,
        })
}

/// Refuses unless `path` is free, or holds a file that heapfit may replace.
pub fn claim(path: &Path) -> Result<()> {
    let ours = match fs::symlink_metadata(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(true),
        found => found.and_then(|found| Ok(found.is_file() && is_ours(path)?)),
    };
    if !ours.bad_input(format!("cannot write to {}", path.display()))? {
        refuse!(
            "{} would be replaced, and heapfit did not write it: move it, or choose another folder",
            path.display()
        );
    }
    Ok(())
}

/// Makes `dir`, and proves that files can be made in it.
pub fn make_folder(dir: &Path) -> Result<()> {
    let probe = fs::create_dir_all(dir).and_then(|()| tempfile::tempfile_in(dir));
    probe.map(drop).bad_input(format!("cannot write to {}", dir.display()))
}

/// Where the next form of `path` is written, so that a reader never sees half of it.
pub fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!("{DRAFT_PREFIX}{}", path.file_name().unwrap_or_default().display()))
}

pub fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT_PREFIX))
}

/// Moves a file of heapfit's to `path`.
pub fn rename(from: &Path, path: &Path) -> Result<()> {
    claim(path)?;
    fs::rename(from, path).with_context(|| format!("cannot write {}", path.display()))
}

/// Makes or replaces a file whole.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let draft = draft_of(path);
    let written = fs::create_dir_all(path.parent().unwrap_or(".".as_ref()))
        .and_then(|()| fs::write(&draft, text))
        .with_context(|| format!("cannot write {}", path.display()));
    // The first error is the one to report.
    written.and_then(|()| rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Deletes `path` if it is heapfit's, and otherwise leaves it.
pub fn remove(path: &Path) -> Result<()> {
    if path.exists() && claim(path).is_ok() {
        fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(())
}
