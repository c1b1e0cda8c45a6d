//! What is fetched or compiled once, and kept in the user's cache folder.

use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use xxhash_rust::xxh3::Xxh3;

use crate::os::child::tail;

/// A tool runs too briefly to gain from the optimising compiler.
pub const BRIEF: &str = "-XX:TieredStopAtLevel=1";

type Make = Box<dyn Fn(&Path) -> Result<()>>;

/// A folder that is named for all that went into it, and so is never stale.
pub struct Cached {
    pub folder: PathBuf,
    /// The work of making it, as in "compile Sorted.java".
    pub work: String,
    /// The program that does that, and how to get it.
    pub tool: (PathBuf, &'static str),
    pub make: Make,
}

pub fn folder(kind: &str, inputs: impl Hash) -> Result<PathBuf> {
    let mut hasher = Xxh3::new();
    inputs.hash(&mut hasher);
    let home = etcetera::choose_base_strategy().context("there is no home folder: set HOME")?;
    Ok(home.cache_dir().join("heapfit").join(format!("{kind}-{:016x}", hasher.digest())))
}

impl Cached {
    /// What must be installed before it can be made.
    pub fn missing(&self) -> Option<String> {
        crate::external::missing(&self.tool.0, self.tool.1)
    }

    /// Makes it aside and then moves it, so that other runs see all of it or none.
    pub fn ensure(&self) -> Result<()> {
        let Some(cache) = self.folder.parent().filter(|_| !self.folder.exists()) else {
            return Ok(());
        };
        let failed = || format!("cannot {}", self.work);
        self.missing().map_or(Ok(()), |why| Err(anyhow::anyhow!(why))).with_context(failed)?;
        let aside = fs::create_dir_all(cache).and_then(|()| tempfile::tempdir_in(cache));
        let aside = aside.with_context(|| {
            format!("cannot write to {}: set XDG_CACHE_HOME to another folder", cache.display())
        })?;
        (self.make)(aside.path()).with_context(failed)?;
        match fs::rename(aside.path(), &self.folder) {
            // Another run was first.
            Err(_) if self.folder.exists() => Ok(()),
            moved => moved.with_context(failed),
        }
    }
}

/// Runs a tool, and fails with what it said.
pub fn run(tool: &mut Command) -> Result<()> {
    let output = tool.stdin(Stdio::null()).output()?;
    ensure!(output.status.success(), "{}", tail(&[output.stdout, output.stderr].concat()));
    Ok(())
}
