//! Says which program made a run, where and when.

use std::process::{Command, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::base::{hash, invocation};
use crate::record::Run;
use crate::{meter, os};

fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").args(args).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

fn commit() -> Option<String> {
    git(&["describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"])
}

pub fn hash_executable() -> Result<String> {
    hash::file(&os::own_executable()?).context("cannot read this program")
}

/// A new run, with no experiments yet.
pub fn describe_run() -> Result<Run> {
    let started = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
    let digits: String = started.chars().filter(char::is_ascii_digit).collect();
    let versions = [
        ("heapfit", env!("CARGO_PKG_VERSION").into()),
        ("rustc", env!("HEAPFIT_RUSTC").trim_start_matches("rustc ").into()),
        ("jemalloc", meter::jemalloc_version()),
    ];
    Ok(Run {
        id: format!("{}-{}-{}", &digits[..8], &digits[8..], std::process::id()),
        started,
        experiments: Vec::new(),
        filtered: false,
        selection: String::new(),
        shard: None,
        commit: commit(),
        executable: hash_executable()?,
        command: Some(invocation::get_command()).filter(|command| command != "heapfit"),
        versions: versions.into_iter().map(|(tool, version)| (tool.into(), version)).collect(),
        host: os::host()?,
    })
}
