//! Runs that are cut short, split or mixed up lose nothing, and never pass as whole.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::common::{Sandbox, assert_says, membership};
use heapfit::internals::subseed;
use rustix::process::{Pid, Signal, kill_process};

/// Two experiments in experiments/, with a finished run as the baseline.
fn prepared() -> (Sandbox, [String; 2]) {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        let top = "sizes = [100, 900, 3000]\ntarget = '1M'";
        sandbox.write(
            &format!("experiments/{name}.toml"),
            membership(top, &["use = 'bloom'", "use = 'hashbrown'"]),
        );
    }
    sandbox.exits(0, "run");
    sandbox.exits(0, "check --baseline base --accept");
    let expected = results(&sandbox);
    (sandbox, expected)
}

fn results(sandbox: &Sandbox) -> [String; 2] {
    ["a", "b"].map(|name| sandbox.read(&format!("reports/latest/{name}/results.csv")))
}

fn start(sandbox: &Sandbox, args: &str) -> Child {
    sandbox.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[test]
fn fifty_runs_killed_at_random_moments_resume_to_the_same_results() {
    let (sandbox, expected) = prepared();
    let started = Instant::now();
    sandbox.exits(0, "run");
    let whole_run = started.elapsed();
    let mut interrupted_count = 0;
    for round in 0..50 {
        if round % 2 == 0 {
            std::fs::remove_dir_all(sandbox.path("results")).unwrap();
        }
        std::fs::remove_dir_all(sandbox.path("reports")).unwrap();
        let mut run = start(&sandbox, "run");
        std::thread::sleep(whole_run.mul_f64((subseed(1, round) % 1000) as f64 / 1000.0));
        run.kill().unwrap();
        run.wait().unwrap();
        // A cell that was just being started holds the folder's lock for a moment more.
        wait_until(|| {
            std::fs::File::open(sandbox.path("results/latest"))
                .map_or(true, |dir| dir.try_lock().is_ok())
        });
        interrupted_count += u32::from(sandbox.path("results/latest/b.jsonl.partial").exists());
        sandbox.exits(0, if round % 3 == 0 { "run" } else { "run --resume" });
        assert_eq!(results(&sandbox), expected, "round {round}");
    }
    assert!(interrupted_count >= 5, "only {interrupted_count} kills interrupted a run");
    sandbox.exits(0, "check --baseline base");
    assert_eq!(std::fs::read_dir(sandbox.path("results/latest")).unwrap().count(), 2);
}

/// Starts a run whose second cell hangs with a helper process and a scratch file.
fn stuck(sandbox: &Sandbox) -> (Child, Vec<String>) {
    sandbox.write(
        "experiments/a.toml",
        membership("sizes = [100]", &["use = 'bloom'", "use = 'scratchy'"]),
    );
    let mut command = Sandbox::zoo().command("run experiments/a.toml");
    let run = command
        .current_dir(sandbox.path(""))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| {
        std::fs::read_to_string(sandbox.path("pids")).is_ok_and(|pids| pids.ends_with('\n'))
    });
    (run, sandbox.read("pids").split_whitespace().map(String::from).collect())
}

#[test]
#[cfg(target_os = "linux")]
fn a_stopped_run_leaves_no_process_or_scratch_file_and_keeps_the_last_whole_run() {
    for signal in [Signal::INT, Signal::KILL] {
        let (sandbox, expected) = prepared();
        let (mut run, pids) = stuck(&sandbox);
        assert_says(&sandbox.exits(2, "run experiments/b.toml").err, &["another run"]);
        kill_process(Pid::from_child(&run), signal).unwrap();
        assert!(!run.wait().unwrap().success());
        let gone = |pid: &String| {
            std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty()
        };
        wait_until(|| {
            pids.iter().all(gone) && !sandbox.path("results/latest/.heapfit-scratch").exists()
        });

        assert_says(
            &sandbox.read("results/latest/a.jsonl.partial"),
            &["{\"cell\":{\"variant\":\"bloom\""],
        );
        for check in ["check --baseline base", "check --baseline base --accept"] {
            assert_says(&sandbox.exits(2, check).err, &["unfinished"]);
        }
        sandbox.exits(0, "report");
        assert_eq!(results(&sandbox), expected);
    }
}

#[test]
fn a_cell_that_was_killed_from_outside_is_run_again() {
    let sandbox = Sandbox::zoo();
    let (mut run, pids) = stuck(&sandbox);
    kill_process(Pid::from_raw(pids[0].parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(1));
    assert_says(
        &sandbox.exits(1, "run experiments/a.toml --resume --timeout 0.1").err,
        &["[1/1] a: scratchy, n=100: timeout"],
    );
}

#[test]
fn a_second_interrupt_exits_at_once() {
    let sandbox = Sandbox::zoo();
    // Its model never returns once the cells have begun, so one interrupt cannot end the run.
    sandbox.write("t.toml", membership("sizes = [100]", &["use = 'stuck-model'"]));
    let mut run = start(&sandbox, "run t.toml");
    wait_until(|| sandbox.path("stuck").exists());
    let pid = Pid::from_child(&run);
    let run = std::cell::RefCell::new(&mut run);
    wait_until(|| {
        kill_process(pid, Signal::INT).is_ok() && run.borrow_mut().try_wait().unwrap().is_some()
    });
    assert_eq!(run.borrow_mut().wait().unwrap().code(), Some(1));
}

#[test]
fn a_write_error_stops_the_cells_that_still_run() {
    let sandbox = Sandbox::zoo();
    let variants = [
        "use = 'quirky', params.quirk = 'hang'",
        "use = 'bloom', params.hashes = [1, 2, 3, 4, 5, 6, 7, 8, 9]",
    ];
    sandbox.write("t.toml", membership("sizes = [100]", &variants));
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "ulimit -f 40; exec \"$0\" run t.toml --jobs 2"])
        .arg(sandbox.command("").get_program());
    let run = std::cell::RefCell::new(
        limited.current_dir(sandbox.path("")).stderr(Stdio::null()).spawn().unwrap(),
    );
    wait_until(|| run.borrow_mut().try_wait().unwrap().is_some());
    let kept = sandbox.read("results/latest/t.jsonl.partial");
    assert!(kept.contains("{\"cell\":{\"variant\":\"bloom hashes=1\"") && kept.ends_with('\n'));
}

#[test]
fn resume_refuses_what_has_changed_and_repeats_no_cell() {
    let sandbox = Sandbox::zoo();
    let spec = membership(
        "keys = { source = 'file', path = 'keys' }",
        &["use = 'bloom'", "use = 'hashbrown'"],
    );
    sandbox.write("keys", "a\nb\n");
    sandbox.run(&spec);
    let whole = sandbox.read("results/latest/t.jsonl");
    let torn: String = whole.split_inclusive('\n').take(2).chain(["{\"cell\":{\"vari"]).collect();
    sandbox.write("results/latest/t.jsonl.partial", torn);

    sandbox.write("keys", "a\nc\n");
    assert_says(&sandbox.exits(2, "run t.toml --resume").err, &["the key file has changed"]);
    sandbox.write("keys", "a\nb\n");
    sandbox.write("t.toml", format!("seed = 2\n{spec}"));
    assert_says(&sandbox.exits(2, "run t.toml --resume").err, &["the spec has changed"]);
    sandbox.write("t.toml", &spec);
    let other = Sandbox::new()
        .command("run t.toml --resume")
        .current_dir(sandbox.path(""))
        .output()
        .unwrap();
    assert_says(&String::from_utf8_lossy(&other.stderr), &["the executable has changed"]);
    let progress = sandbox.exits(0, "run t.toml --resume").err;
    assert!(progress.contains("[1/1] t: hashbrown") && !progress.contains("bloom"), "{progress}");
}

#[test]
fn a_plain_rerun_keeps_the_finished_cells_unless_they_are_stale() {
    let sandbox = Sandbox::new();
    let spec = membership("sizes = [100]", &["use = 'bloom'", "use = 'hashbrown'"]);
    sandbox.run(&spec);
    let interrupted: String =
        sandbox.read("results/latest/t.jsonl").split_inclusive('\n').take(2).collect();
    let rerun = |options: &str| {
        sandbox.write("results/latest/t.jsonl.partial", &interrupted);
        sandbox.exits(0, &format!("run t.toml {options}")).err
    };
    assert_says(&rerun(""), &["Resuming, with 1 of the cells finished", "[1/1] t: hashbrown"]);
    assert_says(&sandbox.exits(0, "run t.toml").err, &["[2/2]"]);
    assert_says(&rerun("--restart"), &["[2/2]"]);
    sandbox.write("t.toml", format!("seed = 2\n{spec}"));
    assert_says(&rerun(""), &["Starting again", "the spec has changed", "[2/2]"]);
}

#[test]
fn an_accept_that_cannot_write_leaves_a_working_baseline() {
    let (sandbox, _) = prepared();
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "ulimit -f 4; exec \"$0\" check --baseline base --accept"])
        .arg(sandbox.command("").get_program());
    assert_eq!(limited.current_dir(sandbox.path("")).output().unwrap().status.code(), Some(1));
    assert_eq!(sandbox.path("base").read_dir().unwrap().count(), 2);
    // A kill leaves the draft behind.
    sandbox.write("base/.heapfit-draft-a.jsonl.partial", &sandbox.read("base/a.jsonl")[..2000]);
    sandbox.exits(0, "check --baseline base");
}

#[test]
fn a_partial_run_recommends_nothing() {
    let sandbox = Sandbox::new();
    let top = "sizes = [100, 900]\ngoal.minimize = 'peak_bytes'";
    sandbox.write("t.toml", membership(top, &["use = 'bloom'", "use = 'hashbrown'"]));
    for (options, expected) in
        [("--shard 1/2", None), ("--only hashbrown", None), ("", Some("bloom"))]
    {
        sandbox.exits(0, &format!("run t.toml {options}"));
        let answer: serde_json::Value =
            serde_json::from_str(&sandbox.read("reports/latest/t/answer.json")).unwrap();
        assert_eq!(answer["recommended"][0].as_str(), expected);
        assert_eq!(answer["answer"].as_str().unwrap().starts_with("Choose"), expected.is_some());
    }
}

#[test]
fn a_full_disk_is_a_clear_failure_that_resume_completes() {
    let (sandbox, expected) = prepared();
    let program = sandbox.command("").get_program().to_owned();
    // A limit on file size fails writes as a full disk does, and needs no privileges.
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "ulimit -f 14; exec \"$0\" run"])
        .arg(program)
        .current_dir(sandbox.path(""));
    let output = limited.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_says(
        &String::from_utf8_lossy(&output.stderr),
        &["cannot write", "the same command completes the run"],
    );
    sandbox.exits(2, "check --baseline base");
    sandbox.exits(0, "run --resume");
    assert_eq!(results(&sandbox), expected);
}

#[test]
fn an_unwritable_output_is_found_before_measuring() {
    let (sandbox, _) = prepared();
    sandbox.write("file", "");
    for option in ["--results", "--reports"] {
        let said = sandbox.exits(2, &format!("run {option} file/inside")).err;
        assert!(said.starts_with("error: cannot write to file/inside"), "{said}");
    }
}

#[test]
fn merged_shards_give_the_same_results_and_bad_sets_of_them_are_refused() {
    let (sandbox, expected) = prepared();
    for shard in 1..=3 {
        // The order of the specs must not change the split.
        let specs =
            if shard == 2 { "experiments/b.toml experiments/a.toml" } else { "experiments" };
        sandbox
            .exits(0, &format!("run {specs} --shard {shard}/3 --results s{shard} --reports scrap"));
    }
    sandbox.exits(0, "run --shard 3/4 --results of4 --reports scrap");
    sandbox.exits(0, "run --shard 3/3 --max-n 900 --results small --reports scrap");
    for (shards, cause) in [
        ("s1 s3", "shard 2/3 is missing"),
        ("s1 s2 s3 s2", "duplicate"),
        ("s1 s2 of4", "number of shards"),
        ("s1 s2 small", "--max-n"),
        ("s1 s2 base", "not a shard"),
    ] {
        assert_says(&sandbox.exits(2, &format!("merge {shards} --results joined")).err, &[cause]);
    }
    assert_says(&sandbox.exits(2, "check --baseline base --results s1").err, &["heapfit merge"]);
    sandbox.exits(0, "merge s3 s1 s2 --results joined");
    std::fs::remove_dir_all(sandbox.path("reports")).unwrap();
    sandbox.exits(0, "report --results joined");
    assert_eq!(results(&sandbox), expected);
    sandbox.exits(0, "check --baseline base --results joined");
}

#[test]
fn resume_retries_what_a_limit_stopped_and_not_what_failed() {
    let sandbox = Sandbox::zoo();
    let variants = ["use = 'bitmap'", "use = 'quirky', params.quirk = 'error'"];
    sandbox.write("t.toml", membership("sizes = [20]\nkeys.source = 'ids'", &variants));
    assert_says(&sandbox.exits(1, "run t.toml --memory 100MB").err, &["bitmap, n=20: skipped"]);
    assert_says(&sandbox.exits(1, "run t.toml --resume").err, &["[1/1] t: bitmap, n=20: ok"]);
}
