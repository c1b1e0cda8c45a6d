//! Subjects outside the process: any program that speaks the protocol, the JVM, and Redis.

mod command;
pub mod conform;
pub mod jvm;
mod measure;
mod process;
pub mod program;
mod protocol;
#[cfg(feature = "redis")]
mod redis;
mod remote;
pub mod runtime;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::variant::{Setup, Variant};

pub fn builtin() -> Vec<Variant> {
    let variants = [
        command::variants(),
        jvm::variants(),
        vec![program::variant()],
        #[cfg(feature = "redis")]
        redis::variants(),
    ];
    variants.into_iter().flatten().collect()
}

/// A program that a spec names: a bare name is left to `PATH`, and a path is from the spec's folder.
fn program(setup: &Setup, name: &str) -> Result<PathBuf> {
    Ok(if name.contains('/') { from_spec(setup, name)? } else { name.into() })
}

/// Names `program`, with the `remedy`, unless it can be run.
fn missing(program: &Path, remedy: &str) -> Option<String> {
    which::which(program).is_err().then(|| format!("`{}` is missing: {remedy}", program.display()))
}

/// Subjects run in folders of their own, so they are given whole paths.
fn from_spec(setup: &Setup, path: impl AsRef<Path>) -> Result<PathBuf> {
    Ok(std::path::absolute(setup.dir.join(path))?)
}
