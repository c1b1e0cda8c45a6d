//! The GitHub workflows that `heapfit init --github` writes.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::error::refuse;

/// Their paths, from the root of the repository that this folder is in, and their texts.
pub fn files(program: &str) -> Result<[(PathBuf, String); 2]> {
    if !program.starts_with("cargo ") {
        refuse!(
            "the workflows run your crate's own benchmark, so ask that for them: cargo bench --bench memory -- init --github"
        );
    }
    let here = std::env::current_dir()?;
    let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
    let below = here.strip_prefix(root)?;
    let folder = if below == "" { Path::new(".") } else { below };
    let up = PathBuf::from_iter(below.iter().map(|_| ".."));
    let script = String::from_iter(
        include_str!("comment.sh").lines().skip(2).map(|line| format!("          {line}\n")),
    );
    let fill = |(name, text): (&str, &str)| {
        let text = text
            .replace(
                "RUST_VERSION",
                env!("HEAPFIT_RUSTC")
                    .split(' ')
                    .nth(1)
                    .filter(|version| !version.contains('-'))
                    .unwrap_or("nightly"),
            )
            .replace("          COMMENT_SCRIPT\n", &script)
            .replace("HEAPFIT", program)
            // JSON's strings are YAML's too.
            .replace("FOLDER", &serde_json::Value::from(folder.to_string_lossy()).to_string());
        (up.join(".github/workflows").join(name), text)
    };
    Ok([
        ("heapfit-pull-request.yml", include_str!("pull-request.yml")),
        ("heapfit-nightly.yml", include_str!("nightly.yml")),
    ]
    .map(fill))
}
