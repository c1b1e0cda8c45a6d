//! A cell that fails is a record, and the others go on.

use crate::common::{Sandbox, assert_says, membership};

#[test]
fn every_kind_of_failure_is_recorded_with_its_reason() {
    let cases = [
        ("panic", "failed", "panicked"),
        ("abort", "failed", "SIGABRT"),
        ("exit", "failed", "ended early"),
        ("error", "failed", "the store is full"),
        ("forget", "failed", "denies 16 of"),
        ("hog", "out-of-memory", "memory limit"),
        ("greed", "out-of-memory", "an allocation was refused"),
        ("none", "ok", "quirk=none"),
    ];
    let sandbox = Sandbox::zoo();
    let quirky = format!("use = 'quirky', params.quirk = {:?}", cases.map(|case| case.0));
    let huge = "use = 'bitmap'";
    sandbox.write("t.toml", membership("sizes = [20]\nkeys.source = 'ids'", &[&quirky, huge]));
    assert_says(
        &sandbox.exits(1, "run t.toml --memory 100MB").err,
        &["7 of 9 cells failed", "the fifth key is unlucky"],
    );
    let rows = sandbox.rows("reports/latest/t/results.csv");
    for (quirk, status, reason) in cases {
        assert_eq!(
            rows.find(&format!("quirky quirk={quirk}"), 20, "live_bytes", "measured").status,
            status
        );
        assert_says(&sandbox.read("reports/latest/t/report.md"), &[reason]);
    }
    assert_eq!(rows.find("bitmap", 20, "live_bytes", "measured").status, "skipped");
}

#[test]
fn a_hung_cell_times_out() {
    let sandbox = Sandbox::zoo();
    sandbox.write("t.toml", membership("sizes = [20]", &["use = 'quirky', params.quirk = 'hang'"]));
    sandbox.exits(1, "run t.toml --timeout 0.2");
    let rows = sandbox.rows("reports/latest/t/results.csv");
    assert_eq!(rows.find("quirky", 20, "live_bytes", "measured").status, "timeout");
}
