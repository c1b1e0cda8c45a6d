//! How the running program is started from a shell.

use std::path::{Path, PathBuf};

use super::escape;

/// Returns the path of the running program, if cargo built it as a bench or test target.
pub fn get_cargo_target() -> Option<PathBuf> {
    let path = std::env::args_os().next().map(PathBuf::from);
    path.filter(|path| path.parent().is_some_and(|directory| directory.ends_with("deps")))
}

fn get_bench_command() -> Option<String> {
    let (package, file) = (std::env::var("CARGO_PKG_NAME").ok()?, get_cargo_target()?);
    let (name, _hash) = file.file_name()?.to_str()?.rsplit_once('-')?;
    // Cargo turns a target's dashes into underscores.
    let dashed = name.replace('_', "-");
    let is_dashed = ["rs", ""]
        .iter()
        .any(|extension| Path::new("benches").join(&dashed).with_extension(extension).exists());
    Some(format!(
        "cargo bench -p {} --bench {} --",
        escape::shell(&package),
        escape::shell(if is_dashed { &dashed } else { name })
    ))
}

/// Returns the shell words that start this program, to which a subcommand can be appended.
pub fn get_command() -> String {
    let get_own_binary = || {
        let path = PathBuf::from(std::env::args_os().next()?);
        Some(escape::shell(&path.to_string_lossy())).filter(|_| !path.ends_with("heapfit"))
    };
    get_bench_command().or_else(get_own_binary).unwrap_or("heapfit".into())
}
