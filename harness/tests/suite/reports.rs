//! What reports say, and that users' text stays text in them.

use std::process::Stdio;

use crate::common::{Sandbox, assert_says, membership};

#[test]
fn the_answer_comes_first_with_predictions_marked() {
    let sandbox = Sandbox::new();
    let variants = ["use = 'boxed-set', name = 'Strings'", "use = 'bloom', name = 'Bloom'"];
    sandbox.write(
        "t.toml",
        membership(
            "sizes = [1000, '10k']\ntarget = '500M'\nworkload = {}\nkeys.source = 'sha256-hex'\ngoal.minimize = 'live_bytes'",
            &variants,
        ),
    );
    let terminal = sandbox.exits(0, "run t.toml").out;
    // 500M x 9.585 bits is 571.3 MiB, against 500M x 64 B + 2^30 x 17 B.
    let answer = "Choose Bloom for 500M keys: live memory ≈571 MiB, 98.8% less than Strings, with false positives ≈1.00%.";
    assert_says(&terminal, &[answer, "Bytes per", "reports/latest"]);
    assert!(!terminal.contains('\u{1b}'));
    let report = sandbox.read("reports/latest/t/report.md");
    assert!(report.lines().nth(2).unwrap().contains(answer));
    assert_says(
        &report,
        &[
            "Live memory at 500M (GiB)",
            "| Strings | 92.3 | *≈46.8* |",
            "](plot-bytes.svg)",
            "heapfit run t.toml",
        ],
    );
    assert_says(
        &sandbox.read("reports/latest/t/plot-trade-off.svg"),
        &["Pareto front", "Information bound"],
    );
    assert_says(&sandbox.read("reports/latest/index.md"), &["](t/report.md)", answer]);
}

#[test]
fn a_refuted_model_gives_way_to_the_fit() {
    let sandbox = Sandbox::zoo();
    let variant =
        "use = 'quirky', params = { quirk = 'leak', bytes = '1M', fp = 0.1, claim = 0.01 }";
    sandbox.run(&membership("sizes = ['2k', '20k']\ntarget = '200k'\nworkload = {}", &[variant]));
    // The model says 2.25 MiB, and knows nothing of the leak.
    assert_says(
        &sandbox.read("reports/latest/t/report.md"),
        &[
            "quirky has live memory ≈3.2",
            "≈1.00 (!)",
            "The measurements refute the model of",
            "| disagree |",
        ],
    );
}

#[test]
fn only_a_model_that_was_tested_agrees() {
    let sandbox = Sandbox::zoo();
    let rows = sandbox.run(&membership("sizes = [10, 20]", &["use = 'vec'", "use = 'std-btree'"]));
    assert!(
        rows.0
            .iter()
            .all(|row| row.verdict == if row.metric == "false_negatives" { "holds" } else { "" })
    );
    assert_says(
        &sandbox.read("reports/latest/t/report.md"),
        &["Nothing was checked against a model. Invariants that hold: 4."],
    );
}

#[test]
fn a_filter_is_held_to_the_rate_that_it_was_asked_for() {
    let sandbox = Sandbox::new();
    let rows = sandbox.run(&membership(
        "sizes = ['100k']\nworkload = {}",
        &["use = 'bloom', params.fp = [0.9, 0.1]"],
    ));
    let verdict = |label| &*rows.find(label, 100_000, "fp_rate", "measured").verdict;
    assert_eq!([verdict("bloom fp=0.9"), verdict("bloom fp=0.1")], ["missed", "agree"]);
    assert_says(
        &sandbox.read("reports/latest/t/report.md"),
        &["A rate is missed: bloom fp=0.9 has false positives 99.0%", "where 90% was asked for"],
    );
}

#[test]
fn a_model_and_a_fit_that_conflict_are_both_shown() {
    let sandbox = Sandbox::zoo();
    let rows =
        sandbox.run(&membership("sizes = ['100k']\ntarget = '8M'", &["use = 'vec-that-widens'"]));
    let fit = rows.find("vec-that-widens", 8_000_000, "live_bytes", "fit").value;
    assert_eq!(fit, Some(rows.model("vec-that-widens", 8_000_000, "live_bytes") / 2.0));
    assert_says(
        &sandbox.read("reports/latest/t/report.md"),
        &["its model gives ≈128 MiB, but its measured growth gives ≈64.0 MiB"],
    );
}

#[test]
fn users_text_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.write("=a b.toml", include_str!("../browser/awkward.toml"));
    let terminal = sandbox.exits(0, "run .").out;
    assert_says(&terminal, &["布隆过滤器 second line"]);
    let read = |name: &str| sandbox.read(&format!("reports/latest/{name}"));
    let report = read("=a b/report.md");
    let outside_code = report.split("```").next().unwrap();
    assert_says(
        outside_code,
        &[
            "# a \\| b \"c\" &lt;script&gt;",
            "\\`d\\` 布隆过滤器 second line\n",
            "\\*\\*not bold",
            "\\[not\\]",
        ],
    );
    assert_says(&report, &["heapfit run './=a b.toml'"]);
    assert_says(&read("index.md"), &["](%3Da%20b/report.md)"]);
    for text in [
        outside_code,
        &read("summary.md"),
        &read("index.html"),
        &read("=a b/report.html"),
        &read("=a b/plot-bytes.svg"),
    ] {
        assert!(!["<b>", "<img", "<script>alert"].iter().any(|tag| text.contains(tag)), "{text}");
    }
    assert_says(&read("=a b/results.csv"), &["\n'=a b,'=1+1 </text><b>x</b> &amp;,100,"]);
}

#[test]
fn failed_cells_a_single_size_and_zero_rates_render() {
    let sandbox = Sandbox::zoo();
    let broken = "use = 'quirky', params.quirk = ['forget', 'panic']";
    for variants in
        [&[broken][..], &[broken, "use = 'hashbrown'", "use = 'bloom', params.fp = [0.5, 1e-9]"]]
    {
        sandbox.write("t.toml", membership("sizes = [50]\ntarget = '1M'", variants));
        sandbox.exits(1, "run t.toml");
        let page = sandbox.read("reports/latest/t/report.html");
        let page = page.split("<script>").next().unwrap();
        assert!(!page.contains("NaN") && !page.contains("inf\""), "{page}");
        assert_says(page, &["2 of", "cells failed", "panicked"]);
        // A set that loses keys must never be recommended.
        assert!(!page.contains("keys, quirky"));
    }
    assert_says(&sandbox.read("reports/latest/t/plot-trade-off.svg"), &[">0</text>", ">1e-"]);
}

#[test]
fn the_summary_has_the_gates_diff_and_always_fits_a_comment() {
    let sandbox = Sandbox::new();
    let spec = |bits: u32| {
        membership("sizes = [1000]", &[&format!("use = 'bloom', params.bits_per_key = {bits}")])
    };
    sandbox.run(&spec(8));
    assert!(!sandbox.read("reports/latest/summary.md").contains("heapfit:"));
    sandbox.exits(0, "check --baseline results/baseline --accept");
    sandbox.run(&spec(16));
    let records = sandbox.read("results/latest/t.jsonl");
    let summary = |copies: usize| {
        for copy in 0..copies {
            sandbox.write(
                &format!("results/latest/u{copy}.jsonl"),
                records.replace("\"name\":\"t\"", &format!("\"name\":\"u{copy}\"")),
            );
        }
        sandbox.exits(0, "report");
        let summary = sandbox.read("reports/latest/summary.md");
        assert!(
            summary.starts_with("## heapfit: failed")
                && summary.contains("+100%")
                && summary.len() < 65_536
        );
        summary
    };
    assert_says(&summary(0), &["every variant"]);
    let crowded = summary(150);
    assert!(!crowded.contains("every variant") && crowded.matches("\n## t\n").count() == 151);
    assert_says(&summary(1000), &["does not fit"]);
}

#[test]
fn closed_pipes_break_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("t.toml", membership("sizes = [10]", &["use = 'bloom'"]));
    for args in ["run t.toml", "list", "schema", "completions zsh", "advise --keys 1M --fp 1%"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = sandbox
            .command(args)
            .stdout(Stdio::from(writer.try_clone().unwrap()))
            .stderr(writer)
            .status();
        assert!(status.unwrap().success(), "{args}");
    }
}
