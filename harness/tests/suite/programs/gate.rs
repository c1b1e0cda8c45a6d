//! The gate on whole programs.

use super::{generate_lines, get_jobs_path};
use crate::common::{Sandbox, assert_says};

fn format_spec(bytes_per_line: u64) -> String {
    format!(
        "family = 'program'\ntarget = '100M'\nworkload.input = 'in.csv'\n[[variant]]\nuse = 'command'\nparams.run = [{:?}, 'keep', '0', '{bytes_per_line}']",
        get_jobs_path()
    )
}

#[test]
fn a_rise_of_five_percent_fails_and_a_pass_shows_the_change() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", generate_lines(100_000, |_| 1));
    sandbox.run(&format_spec(264));
    sandbox.exits(0, "check --accept");
    assert_says(
        &sandbox.read("reports/latest/t/answer.json"),
        &["At 100M lines", "GiB", "Set a limit of"],
    );

    sandbox.run(&format_spec(264));
    let passed = sandbox.exits(0, "check").out;
    assert_says(
        &passed,
        &["footprint_bytes | 100M", "judged by their noise", "footprint_bytes of command in t"],
    );

    // Each line takes 296 bytes with its `Vec` and its malloc header, and then 312.
    sandbox.run(&format_spec(280));
    let diff: serde_json::Value =
        serde_json::from_str(&sandbox.exits(3, "check --format json").out).unwrap();
    let changes = diff["changes"].as_array().unwrap();
    assert!(
        changes.iter().any(|change| change["kind"] == "worse" && change["source"] == "measured"),
        "{diff}"
    );
}

#[test]
fn an_edit_to_any_of_many_source_files_or_to_the_spec_outdates_the_records() {
    let sandbox = Sandbox::new();
    (0..1200).for_each(|index| sandbox.write(&format!("lib/module_{index:04}.py"), "x = 1"));
    sandbox.write("package-lock.json", "{}");
    let spec = "family = 'program'\nsizes = [1]\nvariant = [{ use = 'command', params.run = ['true', '{n}'] }]";
    sandbox.run(spec);
    sandbox.exits(0, "check --accept");
    for name in ["lib/module_1199.py", "package-lock.json", "t.toml"] {
        let original = sandbox.read(name);
        sandbox.write(name, format!("{original}\n# edited"));
        assert_says(&sandbox.exits(2, "check").err, &[name, "has changed"]);
        sandbox.write(name, original);
    }
    sandbox.exits(0, "check");
}
