//! Subjects that are programs. The broken ones are a line of shell each.

use std::time::Duration;

use proptest::prelude::*;

use super::spec;
use crate::common::{Sandbox, assert_close, assert_says, checkout, seeded};

/// Runs `script` as a subject, which must fail, and returns heapfit's stderr.
fn failure(sandbox: &Sandbox, script: &str) -> String {
    sandbox.write("specs/subject.sh", script);
    // Only the one that hangs gets a short limit, so that a slow machine fails no other.
    let timeout = if script.contains("while") { 1 } else { 60 };
    let variant =
        format!("use = 'command', params = {{ run = ['sh', 'subject.sh'], timeout = {timeout} }}");
    sandbox.write("specs/t.toml", spec("membership", "sizes = [50]", &[&variant]));
    let stderr = sandbox.exits(1, "run specs/t.toml").err;
    let rows = sandbox.rows("reports/latest/t/results.csv");
    assert!(!rows.0.is_empty() && rows.0.iter().all(|row| row.status == "failed"));
    sandbox.assert_never_stored("last words");
    stderr
}

#[test]
fn a_broken_subject_fails_its_cell_with_the_cause_and_its_stderr() {
    for (script, cause) in [
        ("exit 3", "ended with exit status: 3"),
        ("echo heapfit 1; read line; kill -SEGV $$", "SIGSEGV"),
        ("echo hello; cat", "printed `hello`, and not `heapfit 1`"),
        ("echo heapfit 2; cat", "speaks version `2`"),
        (
            "echo heapfit 1; read line; echo error no room; cat",
            "at `new`, the subject said: no room",
        ),
        ("echo heapfit 1; read line; echo ok soon; cat", "replied `ok soon`"),
        ("echo heapfit 1; read line; printf 'ok 1\\nok 2\\n'; cat", "out of turn"),
        ("echo heapfit 1; read line; cat /dev/zero", "too long"),
        ("echo heapfit 1; while :; do echo last words >&2; done", "no reply within 1s"),
    ] {
        let record = failure(&Sandbox::new(), &format!("echo last words >&2; {script}"));
        assert_says(&record, &[cause, "last words"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_subject_started_ends_with_it() {
    let sandbox = Sandbox::new();
    // The child keeps the pipes open, so only the exit itself shows that the subject has gone.
    assert_says(&failure(&sandbox, "sleep 600 & echo $! >pid"), &["ended with exit status: 0"]);
    let stat = format!("/proc/{}/stat", sandbox.read("specs/pid").trim());
    let has_ended = |_| {
        std::thread::sleep(Duration::from_millis(10));
        std::fs::read_to_string(&stat).ok().is_none_or(|stat| stat.contains(") Z"))
    };
    assert!((0..500).any(has_ended));
}

#[test]
fn a_program_that_is_missing_or_not_given_is_named() {
    let (sandbox, with) = (Sandbox::new(), |variant| spec("cache", "sizes = [9]", &[variant]));
    assert_says(&sandbox.refusal(&with("use = 'command'")), &["`run` is missing"]);
    assert_says(&sandbox.refusal(&with("use = 'command', params.run = []")), &["name a program"]);
    sandbox.write("t.toml", with("use = 'command', params.run = ['./absent']"));
    assert_says(&sandbox.exits(1, "run t.toml").err, &["cannot start", "absent"]);
}

proptest! {
    #![proptest_config(seeded(20))]
    #[test]
    fn no_reply_causes_a_panic_or_a_hang(
        replies in prop::collection::vec(prop_oneof![
            Just(b"ok 0".to_vec()),
            "ok [0-9]{1,20} (unknown|[0-9]{1,20} [0-9]{1,20} \\PC{1,9})".prop_map(String::into_bytes),
            prop::collection::vec(any::<u8>(), 0..40),
        ], 0..5),
    ) {
        let sandbox = Sandbox::new();
        let mut script = String::from("echo heapfit 1\n");
        for (i, reply) in replies.iter().enumerate() {
            sandbox.write(&format!("specs/{i}"), [&reply[..], b"\n"].concat());
            script += &format!("read line; cat {i}\n");
        }
        let record = failure(&sandbox, &script);
        prop_assert!(record.contains("the subject") && !record.contains("panicked"), "{}", record);
    }
}

fn python(sandbox: &Sandbox, name: &str, edit: (&str, &str)) {
    let source = std::fs::read_to_string(checkout("harness/adapters/python/subject.py")).unwrap();
    assert!(source.contains(edit.0));
    sandbox.write(name, source.replace(edit.0, edit.1));
}

#[test]
#[ignore = "needs Python"]
fn the_python_example_conforms_and_faulty_copies_do_not() {
    let sandbox = Sandbox::new();
    python(&sandbox, "good.py", ("", ""));
    assert_says(&sandbox.exits(0, "conform -- python3 good.py").err, &["exits at the end"]);
    for (edit, cause) in [
        (("members.update(keys)", "members.update(keys[1:])"), "it has 4999 of the 5000"),
        (("sum(key in members for key in keys)", "len(keys)"), "it has 10000 of 10000"),
        (("data[start:end].decode()", "data[start:end].decode('ascii')"), "UnicodeDecodeError"),
        (("error unknown", "ok 0 unknown"), "an unknown request must get"),
    ] {
        python(&sandbox, "bad.py", edit);
        assert_says(&sandbox.exits(1, "conform -- python3 bad.py").err, &[cause]);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_program_is_weighed_timed_and_checked() {
    let sandbox = Sandbox::new();
    let spec = spec(
        "membership",
        "sizes = [5000]\nkeys.source = 'sha256-hex'\nworkload.max_probes = 10000",
        &["use = 'command', params.run = ['python3', 'subject.py']"],
    );
    // It claims a second for every reply.
    python(&sandbox, "subject.py", ("time.perf_counter_ns() - started", "10**9"));
    let rows = sandbox.run(&spec);
    // A string of 64 characters takes 112 or 128 bytes by release, beside a table of 512 KiB.
    assert_close(rows.measured("command", 5000, "live_bytes"), 5000.0 * 120.0 + 524_288.0, 0.05);
    let timings = sandbox.rows("reports/latest/t/timings.csv");
    assert_eq!(timings.measured("command", 5000, "hit_ns"), 2e9 / 5000.0);
    assert!(timings.measured("command", 5000, "rss_bytes") > 5e6);
    assert_says(&sandbox.read("results/latest/t.jsonl"), &["from sys.getsizeof, give or take"]);

    python(&sandbox, "subject.py", ("members.update(keys)", "members.update(keys[1:])"));
    assert_says(&sandbox.exits(1, "run t.toml").err, &["false negatives"]);
}

#[test]
#[ignore = "needs Python"]
fn a_program_is_churned_and_one_that_forgets_to_remove_leaks() {
    let sandbox = Sandbox::new();
    let spec = spec(
        "membership",
        "sizes = [2000]\nkeys.source = 'sha256-hex'\nworkload = { max_probes = 10000, churn = 7 }",
        &["use = 'command', params.run = ['python3', 'subject.py']"],
    );
    python(&sandbox, "subject.py", ("", ""));
    let rows = sandbox.run(&spec);
    let bytes = |metric| rows.measured("command", 2000, metric);
    // Each string takes 112 bytes or more, and the table may shrink too.
    assert!(bytes("steady_bytes") - bytes("drained_bytes") >= 2000.0 * 112.0);
    assert_eq!(bytes("leak_bytes"), 0.0);
    python(&sandbox, "subject.py", ("members.difference_update(keys)", "pass"));
    assert!(sandbox.run(&spec).measured("command", 2000, "leak_bytes") >= 112.0);
}
