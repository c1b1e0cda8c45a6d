//! Imports run one way, as docs/architecture.md draws them.

use std::path::Path;

use crate::common::checkout;

const SHARED: [&[&str]; 3] = [&["base"], &["models", "kernels", "os"], &["record"]];
const MEASURING: [&[&str]; 6] =
    [&["keys", "meter"], &["variant"], &["family"], &["external"], &["spec"], &["run"]];
const READING: [&[&str]; 4] =
    [&["fit"], &["analysis"], &["gate", "history", "decide"], &["report"]];
const TOP: [&str; 5] = ["builtin", "cli", "internals", "lib", "main"];

fn may_import(from: &str, to: &str) -> bool {
    let is_below = |wing: &[&[&str]]| {
        let row = |module: &str| SHARED.iter().chain(wing).position(|row| row.contains(&module));
        row(to).zip(row(from)).is_some_and(|(to, from)| to < from)
    };
    from == to
        || TOP.contains(&from)
        || (from, to) == ("kernels", "os")
        || is_below(&MEASURING)
        || is_below(&READING)
}

/// The modules at the crate's root that the code of a file `depth` below it names.
fn imports(source: &str, depth: usize) -> Vec<String> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let roots = ["crate::".to_string(), "super::".repeat(depth)];
    let paths = roots.iter().flat_map(|root| code.split(root.as_str()).skip(1));
    let first = |path: &str| {
        path.trim_start()
            .chars()
            .take_while(|&c| c.is_alphanumeric() || c == '_')
            .collect::<String>()
    };
    let modules = |path: &str| match path.strip_prefix('{') {
        Some(group) => group.split(';').next().unwrap().split(',').map(first).collect(),
        None => vec![first(path)],
    };
    paths.flat_map(modules).filter(|module| !module.is_empty()).collect()
}

fn check(path: &Path, names: &[String], found: &mut Vec<(String, String, String)>) {
    let name = path.file_stem().unwrap().to_string_lossy().into_owned();
    let names = if name == "mod" { names.to_vec() } else { [names, &[name]].concat() };
    if path.is_dir() {
        path.read_dir().unwrap().for_each(|entry| check(&entry.unwrap().path(), &names, found));
    } else if path.extension().is_some_and(|ending| ending == "rs") {
        let imports = imports(&std::fs::read_to_string(path).unwrap(), names.len());
        found.extend(imports.into_iter().map(|to| (names[0].clone(), to, names.join("::"))));
    }
}

#[test]
fn no_import_runs_back() {
    let mut found = Vec::new();
    checkout("harness/src")
        .read_dir()
        .unwrap()
        .for_each(|entry| check(&entry.unwrap().path(), &[], &mut found));
    assert!(found.iter().any(|(from, to, _)| (&**from, &**to) == ("report", "analysis")));
    found.retain(|(from, to, _)| !may_import(from, to));
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn one_that_did_would_be_seen() {
    let source = "use crate::{os, report::Table};\nfn f() { super::super::spec::g(); super::h() }\n// crate::cli";
    assert_eq!(imports(source, 2), ["os", "report", "spec"]);
    for (from, to) in [
        ("fit", "analysis"),
        ("analysis", "family"),
        ("run", "report"),
        ("kernels", "models"),
        ("gate", "history"),
        ("keys", "Key"),
    ] {
        assert!(!may_import(from, to));
    }
}
