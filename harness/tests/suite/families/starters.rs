//! What `heapfit init --language` writes, used as it says.

use crate::common::{Sandbox, assert_says};

/// `least` is a floor under the bytes of a key: its 24 characters, and what the runtime must add.
fn assert_works(language: &str, run: &str, size: &str, least: f64) {
    let sandbox = Sandbox::new();
    let (init, spec) =
        (format!("init --language {language}"), format!("experiments/{language}.toml"));
    assert_says(&sandbox.exits(0, &init).out, &[&format!("run {spec}")]);
    assert_says(&sandbox.exits(2, &init).err, &["already exists"]);
    assert_says(&sandbox.exits(0, &format!("conform -- {run}")).err, &["exits at the end"]);
    sandbox.write(&spec, format!("sizes = ['{size}']\n{}", sandbox.read(&spec)));
    sandbox.exits(0, &format!("run {spec}"));
    let rows = sandbox.rows(&format!("reports/latest/{language}/results.csv"));
    let each = rows.find("My set", 10_000_000, "live_bytes", "fit").high.unwrap() / 1e7;
    assert!(each > least, "{each}");
    assert_eq!(rows.model("My set", 10_000_000, "fp_rate"), 0.0);
}

#[test]
#[ignore = "needs Java"]
fn java() {
    assert_works("java", "experiments/MySet.java", "10k", 104.0);
}

#[test]
#[ignore = "needs Python"]
fn python() {
    assert_works("python", "python3 experiments/subject.py", "10k", 80.0);
}

#[test]
#[ignore = "needs Go"]
fn go() {
    assert_works("go", "go run experiments/subject.go", "100k", 40.0);
}

#[test]
#[ignore = "needs Node.js"]
fn node() {
    assert_works("node", "node --expose-gc experiments/subject.mjs", "100k", 40.0);
}
