//! Top-k counters, against counts that are known beforehand.

use std::collections::HashMap;

use super::{assert_agree, shipped, spec};
use crate::common::{Sandbox, assert_close, assert_says, checkout};
use heapfit::internals::Stream;
use heapfit::keys::{Key, KeySource};

const EXACT: [&str; 5] = [
    "use = 'hash-map'",
    "use = 'hash128-map'",
    "use = 'mapped-table'",
    "use = 'partitions', params.partitions = 3",
    "use = 'counter-array', params.counters = 64",
];

fn name(variant: &str) -> &str {
    variant.split('\'').nth(1).unwrap()
}

#[test]
fn exact_counters_are_exact_on_a_file_with_ties() {
    let sandbox = Sandbox::new();
    // Word i comes 600 / i times, so that the 120th place is tied 20 ways.
    let round =
        |round: u64| (1..=600 / round).map(|i| format!("wörd {}\n", "x".repeat(i as usize)));
    let lines: Vec<String> = (1..=600).flat_map(round).collect();
    sandbox.write("log.txt", lines.concat());
    let top = "keys = { source = 'file', path = 'log.txt' }\nworkload.k = 110";
    let (rows, n) = (sandbox.run(&spec("top-k", top, &EXACT)), lines.len() as u64);
    for variant in EXACT.map(name) {
        let found =
            ["keys", "top_count", "recall", "max_error"].map(|m| rows.measured(variant, n, m));
        assert_eq!(found, [600.0, 600.0, 1.0, 0.0], "{variant}");
    }
    let written = lines.iter().map(|line| line.len() + 3).sum::<usize>();
    assert_eq!(rows.measured("partitions", n, "disk_bytes"), written as f64);
    assert_eq!(rows.measured("partitions", n, "passes"), 2.0);
    // With 64 counters for 600 keys, none is ruled out.
    assert_eq!(rows.measured("counter-array", n, "passes"), 2.0);
    assert_says(&sandbox.read("results/latest/t.jsonl"), &["had to page"]);
    assert!(!sandbox.path("results/latest/.heapfit-scratch").exists());
}

#[test]
fn a_threshold_that_was_too_high_costs_a_third_pass_and_no_key() {
    let top = "sizes = ['20k']\nkeys = { distinct = 2000, exponent = 0.1 }\nworkload.k = 10";
    let rows = Sandbox::new().run(&spec("top-k", top, &["use = 'counter-array'"]));
    let found = ["passes", "recall"].map(|metric| rows.measured("counter-array", 20_000, metric));
    assert_eq!(found, [3.0, 1.0]);
}

#[test]
fn models_hold_in_both_orders_and_runs_repeat() {
    let others = ["use = 'space-saving'", "use = 'count-min'", "use = 'reservoir'"];
    for order in ["random", "bursty"] {
        let top = format!(
            "sizes = [2, '60k']\nkeys = {{ distinct = '30k', length = 50 }}\nworkload.order = '{order}'"
        );
        let (sandbox, spec) =
            (Sandbox::new(), spec("top-k", &top, &[&EXACT[..4], &others].concat()));
        let rows = sandbox.run(&spec);
        assert_agree(&rows, &["keys", "live_bytes", "peak_bytes", "disk_bytes", "passes"]);
        rows.assert_none_disagree();
        assert_eq!(sandbox.run(&spec).0, rows.0);
    }
}

#[test]
fn a_samples_recall_agrees_with_its_model() {
    let top = "sizes = ['2M']\nkeys = { distinct = '20k', exponent = 0.8 }\nworkload.k = 2500";
    let rows = Sandbox::new().run(&spec("top-k", top, &["use = 'reservoir', params.share = 0.02"]));
    assert_agree(&rows, &["recall"]);
}

#[test]
fn bursts_change_the_order_and_not_the_counts() {
    let source = KeySource::Zipf { distinct: 1000, exponent: 1.0, length: None };
    let tally = |mut stream: Stream| {
        let (mut counts, mut repeats, mut last) = (HashMap::<u64, u64>::new(), 0, None);
        for _ in 0..100 {
            for key in stream.batch(1000).unwrap().iter().map(Key::int) {
                *counts.entry(key).or_default() += 1;
                repeats += u64::from(last.replace(key) == Some(key));
            }
        }
        (counts, repeats)
    };
    let stream = || Stream::new(&source, 7).unwrap();
    let (random, bursty) = (tally(stream()), tally(stream().in_bursts(100_000, 50)));
    assert_eq!(random.0, bursty.0);
    assert!(random.1 < 4000 && bursty.1 > 95_000, "{} and {}", random.1, bursty.1);
    // The first of 1,000 ranks has one part in the harmonic number 7.485.
    assert_close(*random.0.values().max().unwrap() as f64, 100_000.0 / 7.485, 0.04);
}

#[test]
fn one_sample_of_a_file_is_not_projected_as_if_its_size_were_fixed() {
    let sandbox = Sandbox::new();
    sandbox.write("log.txt", (0..50_000).map(|i| format!("{}\n", i % 100)).collect::<String>());
    let top = "target = '1B'\nkeys = { source = 'file', path = 'log.txt' }";
    let both = spec("top-k", top, &["use = 'reservoir'", "use = 'space-saving'"]);
    let rows = sandbox.run(&both);
    let fit = rows.find("reservoir", 1_000_000_000, "live_bytes", "fit");
    assert!(fit.high > Some(100.0 * rows.measured("reservoir", 50_000, "live_bytes")), "{fit:?}");
    // A second size shows which of the two really is fixed.
    let rows = sandbox.run(&format!("sizes = ['5k', '50k']\n{both}"));
    let fit = rows.find("reservoir", 1_000_000_000, "live_bytes", "fit");
    assert!(fit.high > Some(100.0 * rows.measured("reservoir", 50_000, "live_bytes")), "{fit:?}");
    let fit = rows.find("space-saving", 1_000_000_000, "live_bytes", "fit");
    assert_eq!(fit.value, Some(rows.measured("space-saving", 50_000, "live_bytes")));
}

#[test]
fn a_file_cannot_be_reordered() {
    let sandbox = Sandbox::new();
    sandbox.write("log.txt", "a\n");
    let top = "keys = { source = 'file', path = 'log.txt' }\nworkload.order = 'bursty'";
    assert_says(&sandbox.refusal(&spec("top-k", top, &EXACT)), &["its own order"]);
}

#[test]
fn the_experiment_reaches_the_known_answers() {
    let (label, n) = ("Sample share=0.001", 6_000_000_000);
    assert_close(
        shipped("top-k", "--max-n 400k --only Sample").model(label, n, "recall"),
        0.777,
        1e-3,
    );
    let text = std::fs::read_to_string(checkout("experiments/top-k.toml")).unwrap();
    for (exponent, recall) in [("0.8", 0.718), ("1.2", 0.702)] {
        let text = text.replace("exponent = 1.0", &format!("exponent = {exponent}"));
        let rows = Sandbox::new().run(&text.replace("[\"400k\", \"4M\"]", "[10]"));
        assert_close(rows.model(label, n, "recall"), recall, 1e-3);
    }
}
