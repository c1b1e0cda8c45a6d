//! heapfit in a user's own program, and from an empty folder.

use std::process::ExitCode;

use crate::common::{Sandbox, assert_says, checkout};

#[test]
fn init_then_run_measures_the_users_own_structure() {
    let sandbox = Sandbox::example("own_set");
    assert_says(&Sandbox::new().exits(2, "run").err, &["heapfit init"]);
    sandbox.exits(0, "init");
    let spec = sandbox.read("experiments/starter.toml");
    assert_says(&sandbox.exits(2, "init").err, &["already exists"]);
    assert_eq!(sandbox.read("experiments/starter.toml"), spec);
    // This is how `cargo bench` starts it.
    sandbox.exits(0, "--bench");
    let rows = sandbox.rows("reports/latest/starter/results.csv");
    // Each key is a 50-byte block, and each of 2,048 slots a String and a control byte.
    assert!(
        (rows.measured("seen", 1000, "requested_bytes") - (50_000.0 + 2048.0 * 25.0)).abs() <= 16.0
    );
    assert!(rows.find("seen", 100_000_000, "live_bytes", "fit").value > Some(6.4e9));
}

#[test]
fn a_structure_that_no_spec_names_is_measured_and_gated() {
    let sandbox = Sandbox::example("structures");
    sandbox.write(
        "experiments/old.toml",
        "family = 'structure'\nsizes = [1000]\nvariant = [{ use = 'names' }]",
    );
    assert_says(&sandbox.exits(0, "run experiments/old.toml").err, &["not measured: `log`"]);
    sandbox.exits(0, "run --max-n 1k");
    let rows = sandbox.rows("reports/latest/unlisted-structures/results.csv");
    assert_eq!(rows.measured("log", 1000, "requested_bytes"), 1024.0 * 32.0);
    assert!(rows.0.iter().all(|row| row.variant == "log"));
    let reproduce =
        format!("{} run experiments/old.toml", sandbox.command("").get_program().display());
    assert_says(&sandbox.read("reports/latest/old/report.md"), &[&reproduce]);
}

#[test]
fn records_of_another_build_of_the_users_program_never_pass() {
    let sandbox = Sandbox::example("structures");
    sandbox.run("family = 'structure'\nsizes = [1000]\nvariant = [{ use = 'log' }]");
    sandbox.exits(0, "check --accept");
    sandbox.exits(0, "check");
    let mut rebuilt = std::process::Command::new("sh");
    rebuilt
        .args(["-c", "cp \"$0\" rebuilt && echo >> rebuilt && ./rebuilt check"])
        .arg(sandbox.command("").get_program());
    let output = rebuilt.current_dir(sandbox.path("")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_says(
        &String::from_utf8_lossy(&output.stderr),
        &["the code has changed", "./rebuilt run"],
    );
}

#[test]
fn a_program_without_the_allocator_is_refused() {
    // This test program runs on the system's allocator.
    assert_eq!(heapfit::main(heapfit::Registry::default()), ExitCode::from(2));
}

#[test]
fn the_manual_shows_the_example_that_is_tested() {
    let examples =
        [include_str!("../../examples/own_set.rs"), include_str!("../../examples/structures.rs")];
    let manual = std::fs::read_to_string(checkout("docs/own-structures.md")).unwrap();
    assert_says(&manual, &examples.map(|example| example.split_once('\n').unwrap().1));
}

#[test]
fn init_adds_to_a_gitignore_once_and_keeps_what_was_there() {
    let sandbox = Sandbox::example("structures");
    sandbox.write(".gitignore", "/target\r\n/results/latest/\r\n*.log");
    sandbox.exits(0, "init");
    sandbox.exits(0, "init other.toml");
    assert_eq!(
        sandbox.read(".gitignore"),
        "/target\r\n/results/latest/\r\n*.log\n/reports/latest/\n"
    );
    assert_says(&sandbox.exits(0, "run --dry-run").out, &["structures", "names"]);
}

#[test]
fn completions_know_the_verbs_and_their_options() {
    assert_says(&Sandbox::new().exits(0, "completions bash").out, &["advise", "--baseline"]);
}

#[test]
#[cfg(all(feature = "peers", feature = "redis"))]
fn the_generated_references_are_current() {
    for (args, file) in
        [("list --markdown", "docs/variants.md"), ("schema", "experiments/schema.json")]
    {
        let stored = std::fs::read_to_string(checkout(file)).unwrap();
        assert!(
            stored == Sandbox::new().exits(0, args).out,
            "{file} is out of date: run `make docs`"
        );
    }
}
