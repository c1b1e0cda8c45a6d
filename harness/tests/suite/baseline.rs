//! The gate compares only whole, fresh records with a whole baseline.

use crate::common::{Sandbox, assert_says, membership};

fn bloom(bits: u32) -> String {
    membership("sizes = [200, 1000]", &[&format!("use = 'bloom', params.bits_per_key = {bits}")])
}

/// Three experiments, each accepted on its own.
fn three() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["a", "b", "c"] {
        sandbox.write(&format!("experiments/{name}.toml"), bloom(8));
        sandbox.exits(0, &format!("run experiments/{name}.toml"));
        sandbox.exits(0, "check --accept");
    }
    sandbox.exits(0, "run");
    sandbox.exits(0, "check");
    sandbox
}

#[test]
fn accepting_one_experiment_keeps_the_others_unless_they_are_pruned() {
    let sandbox = three();
    let other = sandbox.read("results/baseline/b.jsonl");
    sandbox.exits(0, "run experiments/a.toml");
    assert_says(
        &sandbox.exits(3, "check").out,
        &["did not include this experiment", "--accept --prune"],
    );
    assert_says(&sandbox.exits(0, "check --accept").out, &["keeps b, c"]);
    assert_eq!(sandbox.read("results/baseline/b.jsonl"), other);
    sandbox.exits(0, "check --accept --prune");
    assert!(!sandbox.path("results/baseline/b.jsonl").exists());
    sandbox.exits(0, "check");
}

#[test]
fn the_loss_of_any_file_is_an_error() {
    let sandbox = three();
    for name in ["a", "b", "c"].map(|name| format!("results/baseline/{name}.jsonl")) {
        let text = sandbox.read(&name);
        std::fs::remove_file(sandbox.path(&name)).unwrap();
        assert_says(&sandbox.exits(2, "check").err, &[&format!("{name} is missing")]);
        sandbox.write(&name, text);
    }
}

#[test]
fn the_run_itself_or_a_part_of_one_is_no_baseline() {
    let sandbox = three();
    std::os::unix::fs::symlink("results/latest", sandbox.path("link")).unwrap();
    sandbox.exits(0, "run --shard 1/2 --results shard");
    sandbox.exits(0, "run --max-n 200 --results small");
    for (dir, cause) in [
        ("results/latest", "own file"),
        ("link", "own file"),
        ("shard", "shard 1 of 2"),
        ("small", "--max-n"),
    ] {
        assert_says(&sandbox.exits(2, &format!("check --baseline {dir}")).err, &[cause]);
    }
    sandbox.exits(2, "check --baseline link --accept");
}

#[test]
fn records_older_than_a_refused_run_do_not_pass() {
    let sandbox = three();
    sandbox.write("typo.toml", bloom(8).replace("'bloom'", "'blom'"));
    sandbox.exits(2, "run typo.toml --dry-run");
    sandbox.exits(0, "check");
    for refused in ["run typo.toml", "run --jbos 2", "run --results=results/latest --only nobody"] {
        sandbox.exits(2, refused);
        for check in ["check", "check --accept"] {
            assert_says(&sandbox.exits(2, check).err, &["older than a run that was refused"]);
        }
        sandbox.exits(0, "run");
        sandbox.exits(0, "check");
    }
}

#[test]
fn the_hint_works_as_it_is_printed() {
    for options in ["", "--baseline base --results out"] {
        let sandbox = Sandbox::new();
        sandbox.write("experiments/t.toml", bloom(8));
        sandbox.exits(0, &format!("run {options}"));
        sandbox.exits(0, &format!("check {options} --accept"));
        sandbox.write("experiments/t.toml", bloom(16));
        sandbox.exits(0, &format!("run {options}"));
        let diff = sandbox.exits(3, &format!("check {options}")).out;
        sandbox.exits(0, diff.lines().find_map(|line| line.strip_prefix("heapfit ")).unwrap());
        sandbox.exits(0, &format!("check {options}"));
    }
}

/// A cache in shell, which holds `bytes` and never hits.
pub fn shell_cache(sandbox: &Sandbox, bytes: u64, tolerance: u64, top: &str) {
    sandbox.write("lib.sh", format!("size={bytes}\n"));
    let script = format!(
        ". ./lib.sh; held=0; echo heapfit 1
        while read -r verb kind count length; do case $verb in
          new) held=$size; echo ok 1;;
          drop) held=0; echo ok 1;;
          bytes) echo ok 1 $held {tolerance} arithmetic;;
          *) dd bs=1 count=$length of=/dev/null 2>/dev/null; echo ok 1 0;;
        esac; done"
    );
    sandbox.write("subject.sh", script);
    let variant = "{ use = 'command', params.run = ['sh', 'subject.sh'] }";
    sandbox.write("t.toml", format!("family = 'cache'\nsizes = [2]\nkeys.source = 'u64'\nworkload.rounds = 1\n{top}\nvariant = [{variant}]"));
}

#[test]
fn an_edit_to_a_subject_or_to_what_it_imports_outdates_its_records() {
    for file in ["subject.sh", "lib.sh"] {
        let sandbox = Sandbox::new();
        shell_cache(&sandbox, 1000, 0, "");
        sandbox.exits(0, "run t.toml");
        sandbox.exits(0, "check --accept");
        sandbox.write(file, sandbox.read(file) + "\n# changed");
        for verb in ["check", "check --accept", "run t.toml --resume"] {
            assert_says(&sandbox.exits(2, verb).err, &[&format!("{file} has changed")]);
        }
    }
}
