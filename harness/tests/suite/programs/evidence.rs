//! A limit is given only with evidence, and the advice for an inconclusive result works.

use serde_json::Value;

use super::{assert_limit_fits, estimate_json, generate_lines, measure_peak_rss};
use crate::common::{Sandbox, assert_says};

/// Returns the word of an inconclusive estimate's answer that follows `prefix`.
#[track_caller]
fn get_advised_value(estimate: &Value, prefix: &str) -> String {
    assert_eq!(
        (&estimate["status"], &estimate["limit_bytes"]),
        (&"inconclusive".into(), &Value::Null)
    );
    let answer = estimate["answer"].as_str().unwrap();
    assert!(!answer.contains("fixed") && !answer.contains("fits"), "{answer}");
    answer.split_once(prefix).unwrap().1.split([' ', ';']).next().unwrap().into()
}

#[test]
fn a_slow_start_ends_the_budget_or_changes_nothing() {
    let sandbox = Sandbox::new();
    let (options, script) = ("--target 12000 --memory 512MiB", "$JOBS quadratic {n} 300");
    let inconclusive = estimate_json(&sandbox, 4, &format!("{options} --time-budget 1s"), script);
    let budget = get_advised_value(&inconclusive, "--time-budget ");
    let estimate = estimate_json(&sandbox, 0, &format!("{options} --time-budget {budget}"), script);
    assert_limit_fits(&estimate, 8.0 * 12_000.0 * 12_000.0);
    assert_says(estimate["answer"].as_str().unwrap(), &["does not fit in 512 MiB"]);
    let without_delay = estimate_json(&sandbox, 0, options, "$JOBS quadratic {n} 0");
    assert_eq!(
        (&estimate["status"], &estimate["measured_n"]),
        (&"projected".into(), &without_delay["measured_n"])
    );
}

#[test]
fn a_startup_peak_does_not_hide_growth() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", generate_lines(600_000, |_| 1));
    let script = "$JOBS keep 50000000 200";
    assert_limit_fits(
        &estimate_json(&sandbox, 0, "--input in.csv", script),
        measure_peak_rss(&sandbox, &format!("{script} < in.csv")),
    );
}

#[test]
fn a_small_input_is_inconclusive_and_the_advised_one_is_not() {
    let sandbox = Sandbox::new();
    let (options, script) = ("--input in.csv --target 2M", "$JOBS keep 0 200");
    sandbox.write("in.csv", generate_lines(2000, |_| 100));
    let advised = get_advised_value(&estimate_json(&sandbox, 4, options, script), "at least ");
    sandbox.write("in.csv", generate_lines(advised.replace('k', "000").parse().unwrap(), |_| 100));
    let real_bytes = measure_peak_rss(&sandbox, &format!("seq 2000000 | {script}"));
    let limit_bytes = estimate_json(&sandbox, 0, options, script)["limit_bytes"].as_f64().unwrap();
    // The advice is for the smallest input that gives a limit, so the bounds are still wide.
    assert!((real_bytes..2.0 * real_bytes).contains(&limit_bytes), "{limit_bytes}");
}

#[test]
fn runs_that_max_n_keeps_too_small_give_no_limit() {
    let estimate = estimate_json(&Sandbox::new(), 4, "--target 1M --max-n 500", "$JOBS linear {n}");
    assert_eq!(get_advised_value(&estimate, "without "), "--max-n.");
}

#[test]
fn a_streaming_program_gets_a_limit_for_the_target_and_no_further() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", generate_lines(100_000, |_| 100));
    let estimate = estimate_json(&sandbox, 0, "--input in.csv --memory 64MiB", "wc -l");
    assert_eq!(estimate["largest_n"], 100_000);
    assert_limit_fits(&estimate, measure_peak_rss(&sandbox, "wc -l in.csv > /dev/null"));
}

#[test]
fn a_spec_without_evidence_gets_no_limit_for_any_size() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", generate_lines(2000, |_| 10));
    sandbox.run("family = 'program'\ntarget = '2M'\nworkload.input = 'in.csv'\nvariant = [{ use = 'command', params.run = ['sort'] }]");
    let report = sandbox.read("reports/latest/t/report.md");
    assert_says(&report, &["no limit to set for 2M lines. Inconclusive"]);
    assert!(!report.contains("Set a limit") && !report.contains("Limit to set"), "{report}");
}
