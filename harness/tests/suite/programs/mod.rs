//! `heapfit estimate` and the `program` family.
#![cfg(target_os = "linux")]

mod charged_memory;
mod evidence;
mod gate;
mod isolation;
mod sampling;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::common::Sandbox;

const HEAPFIT: &str = env!("CARGO_BIN_EXE_heapfit");

/// The binary of tests/jobs, which scripts find as `$JOBS`.
fn get_jobs_path() -> PathBuf {
    Path::new(HEAPFIT).with_file_name("examples").join("jobs")
}

struct EstimateOutput {
    code: i32,
    stdout: String,
    stderr: String,
}

/// Appends `estimate OPTIONS -- sh -c SCRIPT` to `command`, and runs it in the sandbox.
fn run_estimate_with(
    mut command: Command,
    sandbox: &Sandbox,
    options: &str,
    script: &str,
) -> EstimateOutput {
    command.arg("estimate").args(options.split_whitespace()).args(["--", "sh", "-c", script]);
    let output =
        command.current_dir(sandbox.path("")).env("JOBS", get_jobs_path()).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    EstimateOutput { code: output.status.code().unwrap(), stdout, stderr }
}

fn run_estimate(sandbox: &Sandbox, options: &str, script: &str) -> EstimateOutput {
    run_estimate_with(Command::new(HEAPFIT), sandbox, options, script)
}

#[track_caller]
fn estimate_json(sandbox: &Sandbox, expected_code: i32, options: &str, script: &str) -> Value {
    let output = run_estimate(sandbox, &format!("--format json {options}"), script);
    assert_eq!(output.code, expected_code, "{}{}", output.stdout, output.stderr);
    serde_json::from_str(&output.stdout).unwrap()
}

fn get_peak_bytes(estimate: &Value) -> f64 {
    estimate["footprint_bytes"].as_f64().unwrap()
}

/// Asserts that the limit covers `real_bytes`, and is at most 25% and 10 MB more.
#[track_caller]
fn assert_limit_fits(estimate: &Value, real_bytes: f64) {
    let limit_bytes = estimate["limit_bytes"].as_f64().unwrap();
    assert!(
        (real_bytes..1.25 * real_bytes + 1e7).contains(&limit_bytes),
        "{real_bytes} {estimate}"
    );
}

/// Returns the peak RSS of the largest process of `script`, by GNU time.
fn measure_peak_rss(sandbox: &Sandbox, script: &str) -> f64 {
    let mut time = Command::new("time");
    time.args(["-f", "%M", "sh", "-c", script])
        .current_dir(sandbox.path(""))
        .env("JOBS", get_jobs_path());
    let stderr = String::from_utf8(time.output().expect("install GNU time").stderr).unwrap();
    1024.0 * stderr.trim().parse::<f64>().unwrap()
}

/// Returns a CSV file of `line_count` lines, in which line i has `get_length(i)` bytes of text.
fn generate_lines(line_count: u64, get_length: impl Fn(u64) -> u64) -> String {
    let format_line =
        |index: u64| format!("{index:09},{}\n", "x".repeat(get_length(index) as usize));
    std::iter::once("id,text\n".into()).chain((1..line_count).map(format_line)).collect()
}
