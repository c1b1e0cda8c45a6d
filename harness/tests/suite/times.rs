//! What is charged to a subject, and what is made of its times. No test here rests on speed.

use serde_json::{Value, json};

use crate::common::{Sandbox, assert_says, membership};

const TIMINGS: &str = "reports/latest/t/timings.csv";
const RECORDS: &str = "results/latest/t.jsonl";

/// The figure and its ends, for the one variant of a zoo spec at 200 keys.
fn times(params: &str) -> impl Fn(&str) -> [f64; 3] {
    let sandbox = Sandbox::zoo();
    sandbox.run(&membership("sizes = [200]", &[&format!("use = 'slow', params = {{ {params} }}")]));
    let rows = sandbox.rows(TIMINGS);
    move |metric| rows.find("slow", 200, metric, "measured").get_interval()
}

#[test]
fn single_calls_and_batches_are_separate_figures() {
    let time = times("call = 100");
    assert!(time("insert_ns")[1] >= 100e3);
    assert!(time("batch_insert_ns")[1] >= 100e3 / 200.0);
    assert_ne!(time("batch_insert_ns"), time("insert_ns"));
    assert!(time("hit_ns")[0] < time("hit_ns")[1] && time("hit_ns")[1] < time("hit_ns")[2]);
    assert_eq!(time("hit_ns"), time("batch_hit_ns"), "it has no call for a batch of lookups");
}

#[test]
fn a_pause_is_the_slowest_insert_and_counts_in_the_mean() {
    let time = times("pause = 10");
    assert!(time("slowest_insert_ns")[1] >= 9.9e6);
    assert!(time("insert_ns")[1] >= 9.9e6 / 200.0);
}

#[test]
fn time_off_the_core_is_not_charged_but_a_wait_of_its_own_widens_the_interval() {
    let time = times("sleep = 50");
    let [_, value, high] = time("insert_ns");
    // If the sleep were charged, it would be in the value too, and not between the two.
    let uncharged_ns = 200.0 * (high - value);
    assert!(uncharged_ns >= 45e6 && time("slowest_insert_ns")[1] < uncharged_ns);
}

#[test]
fn every_family_has_times_with_intervals() {
    for (family, keys, variant, metrics) in [
        ("codes", "u64", "bitmap", &["insert_ns", "slowest_insert_ns"][..]),
        ("top-k", "zipf", "hash-map", &["insert_ns", "batch_insert_ns", "slowest_insert_ns"]),
        ("ring", "u64", "jump", &["hit_ns", "batch_hit_ns"]),
        ("cache", "u64", "lru", &["request_ns", "batch_request_ns"]),
        ("cache", "zipf", "lru", &["request_ns", "batch_request_ns"]),
        ("structure", "u64", "users", &["insert_ns", "slowest_insert_ns"]),
    ] {
        let sandbox = Sandbox::zoo();
        let distinct = if keys == "zipf" { "keys.distinct = 1000" } else { "" };
        sandbox.run(&format!(
            "family = '{family}'\nsizes = [100]\nkeys.source = '{keys}'\n{distinct}\nvariant = [{{ use = '{variant}' }}]"
        ));
        let rows = sandbox.rows(TIMINGS);
        for metric in metrics {
            let row = rows.find(variant, 100, metric, "measured");
            let [low, value, high] = row.get_interval();
            assert!(low <= value && value < high, "{family}: {row:?}");
        }
    }
}

/// Gives the cells these hit times, in order, and the machine a cache of 1 MiB.
fn rewrite(sandbox: &Sandbox, times: &[[f64; 3]]) {
    let mut times = times.iter();
    let line = |line: &str| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        if let Some(cell) = line.get_mut("cell") {
            let [low, median, high] = times.next().unwrap();
            cell["outcome"]["readings"]["hit_ns"] =
                json!({ "time": { "samples": 9, "median": median, "low": low, "high": high } });
        } else if let Some(header) = line.get_mut("header") {
            header["run"]["host"]["cache"] = json!(1 << 20);
        }
        format!("{line}\n")
    };
    sandbox.write(RECORDS, String::from_iter(sandbox.read(RECORDS).lines().map(line)));
}

#[test]
fn fastest_is_said_only_where_intervals_are_apart() {
    let sandbox = Sandbox::new();
    let variants = ["use = 'bloom', params.fp = 0.01", "use = 'hashbrown'"];
    sandbox
        .run(&membership("sizes = [1000]\ntarget = '500k'\ngoal.minimize = 'hit_ns'", &variants));
    let report = |times| {
        rewrite(&sandbox, times);
        sandbox.exits(0, "report");
        sandbox.read("reports/latest/t/report.md")
    };
    let apart = report(&[[9.0, 10.0, 11.0], [11.5, 12.0, 13.0]]);
    assert_says(
        &apart,
        &[
            "**Choose bloom for 500k keys: hit time 10.0 ±1.0 ns as measured at 1k, with live memory ≈5",
            "Hit time: bloom is fastest",
        ],
    );
    // The filter takes 0.6 MB at the target, and the table 9 MB.
    assert_says(
        &apart,
        &["where hashbrown fits in the processor's cache of 1.00 MiB. At 500k it will not"],
    );
    let overlapping = report(&[[9.0, 10.0, 16.0], [15.0, 20.0, 21.0]]);
    assert_says(&overlapping, &["**Choose bloom or hashbrown (a tie)"]);
    assert!(!overlapping.contains("Hit time: "), "{overlapping}");
}

#[test]
fn a_gated_time_fails_only_beyond_both_intervals() {
    let sandbox = Sandbox::new();
    let spec = membership("sizes = [1000]\ngate.hit_ns = '5%'", &["use = 'hashbrown'"]);
    sandbox.run(&spec);
    rewrite(&sandbox, &[[8.0, 10.0, 12.0]]);
    sandbox.exits(0, "check --accept");
    sandbox.run(&spec);
    rewrite(&sandbox, &[[11.8, 13.8, 15.0]]);
    sandbox.exits(0, "check");
    rewrite(&sandbox, &[[12.2, 13.8, 15.0]]);
    assert_says(&sandbox.exits(3, "check").out, &["hit_ns"]);
}

#[test]
fn a_huge_filter_is_timed_in_its_one_build() {
    let sandbox = Sandbox::new();
    sandbox.run(&membership("sizes = ['2^25']", &["use = 'split-block-bloom', params.fp = 0.1"]));
    let rows = sandbox.rows(TIMINGS);
    let times = rows.0.iter().filter(|row| row.metric.ends_with("_ns") && row.low > Some(0.0));
    assert_eq!(
        Vec::from_iter(times.map(|row| &*row.metric)),
        ["insert_ns", "hit_ns", "miss_ns", "batch_insert_ns", "batch_hit_ns", "batch_miss_ns"]
    );
}

#[test]
fn a_required_time_is_not_promised_at_the_target() {
    let sandbox = Sandbox::new();
    let goal = "goal = { minimize = 'live_bytes', require.hit_ns.max = 1e9 }";
    sandbox.run(&membership(
        &format!("sizes = [1000]\ntarget = '1M'\n{goal}"),
        &["use = 'hashbrown'"],
    ));
    let answer: Value =
        serde_json::from_str(&sandbox.read("reports/latest/t/answer.json")).unwrap();
    assert_says(
        answer["answer"].as_str().unwrap(),
        &["Its hit time is known to be met only at 1k."],
    );
}
