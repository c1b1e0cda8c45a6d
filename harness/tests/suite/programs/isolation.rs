//! Runs have no side effects, with namespaces and without them.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{EstimateOutput, HEAPFIT, generate_lines, get_jobs_path, run_estimate_with};
use crate::common::{Sandbox, assert_says};

/// Returns heapfit as it is, and heapfit where namespaces are forbidden.
fn list_commands() -> [Command; 2] {
    let mut restricted = Command::new(get_jobs_path());
    restricted.args(["without-namespaces", HEAPFIT]);
    [Command::new(HEAPFIT), restricted]
}

fn run_in_both_modes(sandbox: &Sandbox, options: &str, script: &str) -> [EstimateOutput; 2] {
    list_commands().map(|command| run_estimate_with(command, sandbox, options, script))
}

/// Returns the contents, mode and modification time of everything under `directory`.
fn snapshot_files(directory: &Path) -> BTreeMap<PathBuf, (Option<Vec<u8>>, u32, i64)> {
    let entries = walkdir::WalkDir::new(directory).into_iter().map(Result::unwrap);
    let describe = |entry: walkdir::DirEntry| {
        let metadata = entry.path().symlink_metadata().unwrap();
        (
            entry.path().into(),
            (std::fs::read(entry.path()).ok(), metadata.mode(), metadata.mtime_nsec()),
        )
    };
    entries.map(describe).collect()
}

/// Overwrites, appends, rewrites its input, and fails if it sees a trace of an earlier run.
const DESTRUCTIVE_SCRIPT: &str = "set -e
    test ! -e new.txt && test $(wc -l < data/log.txt) = 1 && test -e data/old.txt
    test ! -e ${TMPDIR:-/tmp}/heapfit-test-marker && test ! -e /dev/shm/heapfit-test-$PPID
    sort -o out.txt; echo more >> data/log.txt; echo new > new.txt; rm data/old.txt
    head -n 5 in.csv > in.tmp; mv in.tmp in.csv; chmod 600 out.txt; touch large.db; echo row >> large.db
    touch ${TMPDIR:-/tmp}/heapfit-test-marker /dev/shm/heapfit-test-$PPID";

fn create_user_files() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", generate_lines(1000, |_| 5));
    sandbox.write("large.db", vec![b'x'; 3 << 20]);
    ["out.txt", "data/log.txt", "data/old.txt"]
        .iter()
        .for_each(|name| sandbox.write(name, "real\n"));
    sandbox
}

#[test]
fn writes_are_discarded_and_each_run_starts_from_the_same_state() {
    let sandbox = create_user_files();
    let before = snapshot_files(&sandbox.path(""));
    for output in run_in_both_modes(&sandbox, "--input in.csv", DESTRUCTIVE_SCRIPT) {
        assert_eq!(output.code, 0, "{}", output.stderr);
    }
    assert!(snapshot_files(&sandbox.path("")) == before);
}

#[test]
fn an_unprivileged_user_is_isolated_too_and_no_scratch_directory_remains() {
    const NOBODY: u32 = 65534;
    let (sandbox, tools) = (create_user_files(), Sandbox::new());
    for (source, name) in [(Path::new(HEAPFIT), "heapfit"), (&get_jobs_path(), "jobs")] {
        // A child makes the copy, or a concurrent fork could hold it open for writing when it is run.
        assert!(Command::new("cp").arg(source).arg(tools.path(name)).status().unwrap().success());
    }
    std::fs::create_dir(tools.path("tmp")).unwrap();
    let is_root = rustix::process::geteuid().is_root();
    for path in [&sandbox, &tools]
        .iter()
        .flat_map(|directory| snapshot_files(&directory.path("")).into_keys())
    {
        std::os::unix::fs::chown(path, is_root.then_some(NOBODY), is_root.then_some(NOBODY))
            .unwrap();
    }
    let before = snapshot_files(&sandbox.path(""));
    let mut restricted = Command::new(tools.path("jobs"));
    restricted.arg("without-namespaces").arg(tools.path("heapfit"));
    for mut command in [Command::new(tools.path("heapfit")), restricted] {
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.env("TMPDIR", tools.path("tmp"));
        let output = run_estimate_with(command, &sandbox, "--input in.csv", DESTRUCTIVE_SCRIPT);
        assert_eq!(output.code, 0, "{}", output.stderr);
    }
    assert!(snapshot_files(&sandbox.path("")) == before);
    assert_eq!(tools.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn files_elsewhere_never_change_and_a_denied_write_is_explained() {
    let sandbox = Sandbox::new();
    for parent in [env!("CARGO_TARGET_TMPDIR"), "/dev/shm"] {
        let directory = tempfile::tempdir_in(parent).unwrap();
        std::fs::write(directory.path().join("real.txt"), "real\n").unwrap();
        std::fs::set_permissions(
            directory.path().join("real.txt"),
            PermissionsExt::from_mode(0o644),
        )
        .unwrap();
        let before = snapshot_files(directory.path());
        for action in ["echo x >", "chmod 600", "touch", "rm", "truncate -s 0"] {
            for mut command in list_commands() {
                command.env("OTHER", directory.path()).env("HOME", sandbox.path(""));
                // The script hides the failure from its exit status.
                let output = run_estimate_with(
                    command,
                    &sandbox,
                    "--target 1",
                    &format!("{action} $OTHER/real.txt; : {{n}}"),
                );
                let is_explained =
                    output.stderr.contains("Isolation denied a write") && output.code == 1;
                let is_overlaid =
                    ["/dev/shm", "/tmp", "/var/tmp"].iter().any(|root| parent.starts_with(root));
                assert!(
                    is_explained || is_overlaid && output.code == 0,
                    "{action}: {}",
                    output.stderr
                );
            }
        }
        assert!(snapshot_files(directory.path()) == before);
    }
}

#[test]
fn a_running_server_is_reached_only_with_allow_network_and_is_not_claimed() {
    let sandbox = Sandbox::new();
    let (tcp, unix) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        UnixListener::bind(sandbox.path("server.sock")).unwrap(),
    );
    tcp.set_nonblocking(true).and(unix.set_nonblocking(true)).unwrap();
    let count_connections = || {
        tcp.incoming().map_while(Result::ok).count() + unix.incoming().map_while(Result::ok).count()
    };
    for address in
        [tcp.local_addr().unwrap().to_string(), sandbox.path("server.sock").display().to_string()]
    {
        let script = format!(": {{n}}; $JOBS connect {address}");
        for output in run_in_both_modes(&sandbox, "--target 1", &script) {
            assert_eq!(output.code, 1);
            assert_says(&output.stderr, &["tried to reach", "--allow-network"]);
        }
        for output in run_in_both_modes(&sandbox, "--target 1", &format!("{script} || true")) {
            assert_eq!(output.code, 4, "{}", output.stderr);
            assert_says(&output.stdout, &["may have skipped its work", "--allow-network"]);
        }
        assert_eq!(count_connections(), 0);
        for output in
            run_in_both_modes(&sandbox, "--target 1 --allow-network --memory 64MiB", &script)
        {
            assert_says(
                output.stdout.lines().next().unwrap_or(&output.stderr),
                &["leaves out the server at"],
            );
        }
        assert!(count_connections() >= 2);
    }
    for output in run_in_both_modes(&sandbox, "--target 1", ": {n}; $JOBS connect-to-self") {
        assert_eq!(output.code, 0, "{}", output.stderr);
    }
}

#[test]
fn without_any_isolation_nothing_runs_unless_that_is_asked_for() {
    let sandbox = Sandbox::new();
    let run_unisolated = |options: &str| {
        let mut command = Command::new(get_jobs_path());
        command.args(["without-isolation", HEAPFIT]);
        run_estimate_with(command, &sandbox, options, "echo {n} > out.txt")
    };
    let output = run_unisolated("--target 1");
    assert_eq!((output.code, sandbox.path("out.txt").exists()), (2, false));
    assert_says(&output.stderr, &["--no-isolation"]);
    assert_eq!(
        (run_unisolated("--target 1 --no-isolation").code, &*sandbox.read("out.txt")),
        (0, "1\n")
    );
}

#[test]
fn a_spec_is_isolated_unless_it_sets_no_isolation() {
    let sandbox = Sandbox::new();
    let spec = "family = 'program'\nsizes = [7]\nvariant = [{ use = 'command', params.run = ['touch', 'out-{n}'] }]";
    sandbox.run(spec);
    assert!(!sandbox.path("out-7").exists());
    sandbox.run(&format!("{spec}\nworkload = {{ no_isolation = true, allow_network = true }}"));
    assert!(sandbox.path("out-7").exists());
}
