//! The spec and the seed decide the results, and the records decide the reports.

use crate::common::{Sandbox, assert_close, assert_says, membership};

const VARIANTS: [&str; 3] =
    ["use = 'boxed-set'", "use = 'bloom'", "use = 'u64-set', params.bits = 14"];
const RESULTS: &str = "reports/latest/t/results.csv";

#[test]
fn two_runs_give_the_same_results_and_another_seed_does_not() {
    let (sandbox, spec) = (
        Sandbox::new(),
        membership("sizes = [100, 5000]\ntarget = '1M'\nworkload = {}", &VARIANTS),
    );
    sandbox.run(&spec);
    let first = sandbox.read(RESULTS);
    sandbox.exits(0, "run t.toml --jobs 3");
    assert_eq!(sandbox.read(RESULTS), first);
    sandbox.run(&format!("seed = 2\n{spec}"));
    assert_ne!(sandbox.read(RESULTS), first);
}

#[test]
fn no_cell_changes_another() {
    let all = Sandbox::new().run(&membership("sizes = [100, 5000]", &VARIANTS));
    let alone = Sandbox::new().run(&membership("sizes = [5000]", &VARIANTS[2..]));
    assert!(alone.0.iter().all(|row| all.0.contains(row)));
}

#[test]
fn report_renders_the_same_files_from_the_records_alone() {
    let sandbox = Sandbox::zoo();
    sandbox.run(&membership(
        "sizes = [100, 5000]\ntarget = '1M'",
        &["use = 'quirky'", "use = 'bloom'"],
    ));
    let records = sandbox.read("results/latest/t.jsonl");
    assert_says(
        &records,
        &[
            "\"format\":2",
            "\"rustc\"",
            "\"jemalloc\"",
            "\"cpu\"",
            "\"seed\"",
            "sizes = [100, 5000]",
        ],
    );
    // This program has never heard of `quirky`.
    let other = Sandbox::new();
    other.write("results/latest/t.jsonl", records);
    other.exits(0, "report");
    for file in std::fs::read_dir(sandbox.path("reports/latest/t")).unwrap() {
        let name = format!("reports/latest/t/{}", file.unwrap().file_name().display());
        assert_eq!(other.read(&name), sandbox.read(&name));
    }
}

#[test]
fn series_and_fields_of_a_later_release_are_no_obstacle() {
    let sandbox = Sandbox::new();
    let rows = sandbox.run(&membership("sizes = ['50k']\ntarget = '1M'", &["use = 'hashbrown'"]));
    let site = r#"{"name":"site","phase":"churn","build":0,"labels":{"site":"f"},"n":[1],"columns":{"blocks":[2]}},"#;
    let records = sandbox
        .read("results/latest/t.jsonl")
        .replace("\"series\":[", &format!("\"later\":1,\"series\":[{site}"));
    sandbox.write("results/latest/t.jsonl", &records);
    sandbox.exits(0, "report");
    assert_eq!(sandbox.rows(RESULTS).0, rows.0);
    sandbox.exits(0, "check --accept");
    assert_says(&sandbox.read("results/baseline/t.jsonl"), &[site]);
    sandbox.write("results/latest/t.jsonl", records.replace("[2]", "[]"));
    assert_says(&sandbox.exits(2, "report").err, &["unequal length"]);
}

/// The file was written by the first release, and must never be written again.
#[test]
fn records_of_format_1_open_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("results/latest/format-1.jsonl", include_str!("../data/format-1.jsonl"));
    sandbox.exits(0, "report");
    let rows = sandbox.rows("reports/latest/format-1/results.csv");
    assert_eq!(rows.measured("boxed-set", 100_000, "live_bytes"), 8_632_320.0);
    assert_eq!(rows.model("boxed-set", 1_000_000, "live_bytes"), 99_655_680.0);
    assert_close(
        rows.find("boxed-set", 1_000_000, "live_bytes", "fit").value.unwrap(),
        99_655_680.0,
        1e-3,
    );
    assert_eq!(rows.find("bloom", 1000, "fp_rate", "measured").verdict, "agree");
    assert_eq!(rows.find("bloom", 1000, "false_negatives", "measured").status, "ok");
    sandbox.write("results/baseline/format-1.jsonl", include_str!("../data/format-1.jsonl"));
    sandbox.exits(0, "check");
    sandbox.exits(0, "history results");
    // Accepting writes them in the newest format, which must hold all that they did.
    let page = sandbox.read("reports/latest/format-1/report.html");
    sandbox.exits(0, "check --accept");
    assert_says(&sandbox.read("results/baseline/format-1.jsonl"), &["\"format\":2"]);
    sandbox.exits(0, "report --results results/baseline");
    assert_eq!(sandbox.read("reports/latest/format-1/report.html"), page);
    assert_eq!(rows.find("bloom", 1000, "false_negatives", "measured").verdict, "holds");
}

/// This file too must never be written again.
#[test]
fn records_of_format_2_open_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("results/latest/t.jsonl", include_str!("../data/format-2.jsonl"));
    sandbox.exits(0, "report");
    assert!(sandbox.read("reports/latest/t/answer.json").contains("Choose "));
    let rows = sandbox.rows("reports/latest/t/results.csv");
    // Each user has blocks of 32 and 64 bytes, and after churn 2^22 slots of 49 bytes hold 1M of them.
    assert_eq!(rows.measured("users", 10_000, "blocks"), 20_002.0);
    assert_close(
        rows.find("users", 1_000_000, "steady_bytes", "fit").value.unwrap(),
        96e6 + 49.0 * 2f64.powi(22),
        0.01,
    );
    assert!(
        sandbox
            .read("reports/latest/t/sites.csv")
            .contains("users,1000000,zoo::living::profile,fit,64000000,")
    );
}
