//! Samples of an input, against GNU time on the whole of it, and commands that fail.

use std::io::Write;

use super::{estimate_json, generate_lines, get_peak_bytes, measure_peak_rss, run_estimate};
use crate::common::{Sandbox, assert_close, assert_says};

const KEEP_LINES: &str = "awk '{ kept[NR] = $0 }'";

#[test]
fn the_whole_input_is_projected_from_samples_on_stdin_or_in_a_file_compressed_or_not() {
    let (sandbox, text) = (Sandbox::new(), generate_lines(200_000, |_| 600));
    sandbox.write("in.csv", &text);
    sandbox.write("in.csv.zst", zstd::encode_all(text.as_bytes(), 1).unwrap());
    let real_bytes = measure_peak_rss(&sandbox, &format!("{KEEP_LINES} in.csv"));
    for (input, script) in
        [("in.csv", KEEP_LINES), ("in.csv.zst", &format!("{KEEP_LINES} {{input}}"))]
    {
        let estimate = estimate_json(
            &sandbox,
            0,
            &format!("--input {input} --max-n 25k --memory 100MB"),
            script,
        );
        assert_close(get_peak_bytes(&estimate), real_bytes, 0.1);
        assert_eq!((&estimate["n"], &estimate["measured_n"]), (&200_000.into(), &25_000.into()));
        let used_fraction = estimate["largest_n"].as_f64().unwrap() / 2e5 * real_bytes / 1e8;
        assert!((0.55..1.0).contains(&used_fraction), "{estimate}");
        assert_says(
            estimate["answer"].as_str().unwrap(),
            &["Set a limit of", "not fit in 95.4 MiB"],
        );
    }
}

#[test]
fn longer_lines_further_on_count_and_every_sample_has_the_header() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", generate_lines(200_000, |index| index / 200));
    let script =
        "awk 'NR == 1 && $0 != \"id,text\" || !/^(id|[0-9]+),/ { exit 1 } { kept[NR] = $0 }'";
    let estimate = estimate_json(&sandbox, 0, "--input in.csv --max-n 25k", script);
    // The first 25k lines alone would give a fifth of it.
    assert_close(
        get_peak_bytes(&estimate),
        measure_peak_rss(&sandbox, &format!("{script} in.csv")),
        0.15,
    );
}

#[test]
fn new_keys_late_in_a_file_of_equal_lines_count() {
    let sandbox = Sandbox::new();
    let format_line =
        |index: u64| format!("{:0200}\n", if index < 200_000 { index % 1000 } else { index });
    sandbox.write("in.txt", String::from_iter((0..600_000).map(format_line)));
    let script = "awk '!seen[$0]++' > /dev/null";
    super::assert_limit_fits(
        &estimate_json(&sandbox, 0, "--input in.txt", script),
        measure_peak_rss(&sandbox, &format!("{script} in.txt")),
    );
}

#[test]
fn a_row_whose_quotes_span_lines_is_never_cut() {
    let sandbox = Sandbox::new();
    let mut file = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(file, "\u{feff}\"id\",note\r\n{}", "1,\"a\r\nb\"\r\n".repeat(1000)).unwrap();
    sandbox.write("in.csv.gz", file.finish().unwrap());
    assert_eq!(
        estimate_json(&sandbox, 0, "--input in.csv.gz", "awk 'END { exit NR % 2 == 0 }'")["n"],
        1001
    );
}

#[test]
fn a_filter_is_not_scaled_up_and_every_process_counts_even_after_the_input_ends() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", generate_lines(400_000, |_| 20));
    let estimate = estimate_json(&sandbox, 0, "--input in.csv --target 40M", "awk '{ sum += $1 }'");
    assert!(
        get_peak_bytes(&estimate) < 3.0 * measure_peak_rss(&sandbox, "awk '{ sum += $1 }' in.csv"),
        "{estimate}"
    );

    // Each takes 1,000 bytes for each n, and then starts a child that shares them until it calls `exec`.
    let job = "awk -v n={n} 'BEGIN { for (i = 0; i < n; i++) kept[i] = sprintf(\"%01000d\", i); system(\"sleep 0.2\") }'";
    let [one, two] = [job.into(), format!("{job} & {job}; wait")]
        .map(|script| get_peak_bytes(&estimate_json(&sandbox, 0, "--target 20k", &script)));
    assert!(two > 1.6 * one && one > 2e7, "{one} {two}");
}

#[test]
fn a_command_that_fails_hangs_or_outgrows_the_memory_is_named_once_and_killed() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", generate_lines(1000, |_| 5));
    let daemon = "setsid sleep 600 & echo \"pid $! last words\" >&2";
    for (options, script, expected) in [
        ("", format!("{daemon}; exit 7"), "exit status: 7"),
        ("--timeout 2", format!("{daemon}; sleep 600"), "timed out"),
        ("--memory 50MB", format!("{daemon}; sleep 0.1; tail /dev/zero"), "memory limit"),
    ] {
        let output = run_estimate(&sandbox, &format!("--input in.csv {options}"), &script);
        assert_eq!((output.code, &*output.stdout), (1, ""), "{}", output.stderr);
        assert_eq!(
            [expected, "last words"].map(|text| output.stderr.matches(text).count()),
            [1, 1],
            "{}",
            output.stderr
        );
        let pid = output.stderr.split("pid ").nth(1).unwrap().split(' ').next().unwrap();
        let read_state = || std::fs::read_to_string(format!("/proc/{pid}/stat"));
        crate::faults::wait_until(|| read_state().map_or(true, |stat| stat.contains(") Z")));
    }
    for (options, script, expected_code, expected) in [
        ("--input in.csv", "true", 1, "without reading its standard input"),
        ("--target 1M", "true", 2, "put {n} in the command"),
        ("--target 1M", "cat {input} {n}", 2, "no input is given"),
        ("--input none.csv", "cat", 2, "none.csv"),
    ] {
        let output = run_estimate(&sandbox, options, script);
        assert!(
            output.code == expected_code && output.stderr.contains(expected),
            "{}",
            output.stderr
        );
    }
}

#[test]
fn an_argument_that_names_the_input_is_the_sample_unless_the_command_reads_stdin() {
    let sandbox = Sandbox::new();
    sandbox.write("v.txt", "b\na\n".repeat(1000));
    sandbox.exits(0, "estimate --input v.txt -- sort -u v.txt");
    assert_says(
        &sandbox.exits(1, "estimate --input v.txt -- sort -u -o v.txt").err,
        &["`v.txt` is ambiguous"],
    );
    sandbox.exits(0, "estimate --input v.txt -- sort -u -o v.txt {input}");
    assert_eq!(sandbox.read("v.txt"), "b\na\n".repeat(1000));
}

#[test]
fn the_help_shows_the_size_placeholder_and_a_pipeline_gets_a_shell() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.exits(0, "estimate --help").out.matches("{n}").count(), 2);
    sandbox.write("in.txt", "a\n");
    let output = sandbox.command("estimate --input in.txt --").arg("sort | uniq").output().unwrap();
    assert_says(&String::from_utf8(output.stderr).unwrap(), &["sh -c 'sort | uniq'"]);
}

#[test]
fn an_interrupted_estimate_suggests_no_option_that_it_lacks() {
    use std::io::BufRead;
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .command("estimate --target 1M -- sleep {n}")
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines =
        std::io::BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.contains("running it at")).unwrap();
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::INT,
    )
    .unwrap();
    assert_eq!(Vec::from_iter(lines), ["error: interrupted"]);
    assert_eq!(child.wait().unwrap().code(), Some(1));
}
