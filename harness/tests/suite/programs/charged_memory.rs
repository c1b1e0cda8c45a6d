//! What counts as a program's memory, on jobs whose size is known by construction.

use super::{assert_limit_fits, estimate_json, generate_lines, get_peak_bytes, run_estimate};
use crate::common::{Sandbox, assert_says};

/// In units of 1,000 bytes.
const SIZE: f64 = 40_000.0;

#[test]
fn memory_that_is_not_mapped_counts_towards_the_limit_and_the_memory_option() {
    let sandbox = Sandbox::new();
    for script in [
        "$JOBS memfd {n}",
        "head -c {n}000 /dev/zero > /dev/shm/data",
        "$JOBS sequential-workers {n}",
    ] {
        assert_limit_fits(
            &estimate_json(&sandbox, 0, &format!("--target {SIZE}"), script),
            1000.0 * SIZE,
        );
        let oversized = format!("{}; : {{n}}", script.replace("{n}", "90000"));
        let output = run_estimate(&sandbox, "--target 1 --memory 40MB", &oversized);
        assert_says(&output.stderr, &["stopped at the memory limit"]);
    }
}

#[test]
fn a_page_that_several_processes_share_counts_once() {
    let sandbox = Sandbox::new();
    for (job, multiple) in [("nested-forks", 4.0), ("pool", 1.0), ("shared-segment", 1.0)] {
        let real_bytes = multiple * 1000.0 * SIZE;
        let options = format!("--target {SIZE} --memory {}", 2.0 * real_bytes);
        assert_limit_fits(
            &estimate_json(&sandbox, 0, &options, &format!("$JOBS {job} {{n}}")),
            real_bytes,
        );
    }
}

#[test]
fn a_mapped_input_does_not_count() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", generate_lines(300_000, |_| 500));
    let estimate =
        estimate_json(&sandbox, 0, "--input in.csv --memory 32MiB", "$JOBS scan {input}");
    assert!(get_peak_bytes(&estimate) < 8e6, "{estimate}");
    assert_says(estimate["answer"].as_str().unwrap(), &["It fits in 32.0 MiB"]);
}

#[test]
fn a_job_that_the_command_leaves_running_in_the_background_counts() {
    let script = "(sleep 0.05; $JOBS memfd {n}) & sleep 600 &";
    assert_limit_fits(
        &estimate_json(&Sandbox::new(), 0, &format!("--target {SIZE}"), script),
        1000.0 * SIZE,
    );
}
