//! heapfit replaces and deletes only what it wrote.

use crate::common::{Sandbox, assert_says, membership};

const EVENTS: &str =
    "{\"header\":{\"id\":1},\"user\":\"a\"}\n{\"header\":{\"id\":2},\"user\":\"b\"}\n";

fn quick() -> String {
    membership("sizes = [10, 20]", &["use = 'bloom'"])
}

#[test]
fn no_verb_replaces_a_users_file_with_records() {
    let sandbox = Sandbox::new();
    sandbox.write("data/events.jsonl", EVENTS);
    let keys = "keys = { source = 'file', path = 'data/events.jsonl', column = 'user' }";
    sandbox.write("events.toml", membership(keys, &["use = 'bloom'"]));
    sandbox.exits(0, "run events.toml");
    sandbox.exits(0, "run events.toml --shard 1/1 --results shard");
    for verb in [
        "run events.toml --results data",
        "check --accept --baseline data",
        "merge shard --results data",
    ] {
        let said = sandbox.exits(2, verb).err;
        assert!(said.starts_with("error: data/events.jsonl would be replaced"), "{said}");
        assert_eq!(sandbox.read("data/events.jsonl"), EVENTS);
        assert_eq!(std::fs::read_dir(sandbox.path("data")).unwrap().count(), 1);
    }
}

#[test]
fn records_can_share_a_folder_with_other_files() {
    let sandbox = Sandbox::new();
    let theirs = ["data/events.jsonl", "data/t.draft", "base/events.jsonl"];
    theirs.iter().for_each(|name| sandbox.write(name, EVENTS));
    sandbox.write("t.toml", quick());
    for verb in
        ["run t.toml", "report", "check --baseline base --accept --prune", "check --baseline base"]
    {
        sandbox.exits(0, &format!("{verb} --results data"));
    }
    assert!(theirs.iter().all(|name| sandbox.read(name) == EVENTS));
}

#[test]
fn no_report_replaces_a_users_file() {
    for name in
        ["index.md", "summary.md", "index.html", "a/report.md", "a/results.csv", "a/plot-bytes.svg"]
    {
        let (sandbox, path) = (Sandbox::new(), format!("docs/{name}"));
        sandbox.write("a.toml", quick());
        sandbox.exits(0, "run a.toml");
        sandbox.write(&path, "mine");
        for verb in ["run a.toml --reports docs", "report --reports docs"] {
            let said = sandbox.exits(2, verb).err;
            assert!(
                said.contains(&format!("error: {path} would be replaced"))
                    && !said.contains("n=10")
            );
            assert_eq!(sandbox.read(&path), "mine");
        }
    }
}

#[test]
fn only_the_plots_of_an_earlier_report_are_removed() {
    let sandbox = Sandbox::new();
    sandbox.run(&membership("sizes = [10, 20]", &["use = 'bloom', params.fp = [0.1, 0.2]"]));
    let sweep = sandbox.read("reports/latest/t/plot-sweep-fp.svg");
    let kept = [
        ("reports/latest/t/plot-mine.svg", "mine"),
        ("reports/latest/t/plot-saved.svg", &sweep),
        ("plot-revenue.svg", "mine"),
    ];
    kept.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox.run(&quick());
    sandbox.exits(0, "history results --reports .");
    sandbox.exits(0, "history results --reports .");
    assert!(kept.iter().all(|(name, text)| sandbox.read(name) == *text));
    assert!(!sandbox.path("reports/latest/t/plot-sweep-fp.svg").exists());
    sandbox.write("history.md", sandbox.read("history.md") + "A note of mine.\n");
    assert_says(
        &sandbox.exits(2, "history results --reports .").err,
        &["history.md would be replaced"],
    );
}

/// The files were written by release 0.1, and must never be written again.
#[test]
fn the_folders_of_the_first_release_are_still_heapfits() {
    let sandbox = Sandbox::new();
    sandbox.write("results/latest/format-1.jsonl", include_str!("../data/format-1.jsonl"));
    let pages = [
        ("index.md", include_str!("../data/reports-0.1/index.md")),
        ("summary.md", include_str!("../data/reports-0.1/summary.md")),
        ("history.md", include_str!("../data/reports-0.1/history.md")),
        ("index.html", include_str!("../data/reports-0.1/index.html")),
        ("format-1/report.md", include_str!("../data/reports-0.1/report.md")),
        ("format-1/plot-bytes.svg", include_str!("../data/reports-0.1/plot-bytes.svg")),
    ];
    pages.iter().for_each(|(name, text)| sandbox.write(&format!("reports/latest/{name}"), text));
    sandbox.write("format-1.toml", quick());
    sandbox.exits(0, "run format-1.toml");
    sandbox.exits(0, "history results --reports reports/latest");
    assert!(
        pages.iter().all(|(name, text)| sandbox.read(&format!("reports/latest/{name}")) != *text)
    );
}
