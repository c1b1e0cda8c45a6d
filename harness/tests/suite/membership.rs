//! The membership variants, against their models and known answers.

use heapfit::kernels::{Bloom, Filter};

use crate::common::{Sandbox, assert_close, checkout, membership};

const GIB: f64 = (1u64 << 30) as f64;

#[test]
fn byte_models_are_exact_on_both_sides_of_every_resize() {
    // Around 3/4 and 7/8 of small and large powers of two.
    let top = "sizes = [1, 3, 4, 7, 8, 12, 13, 14, 15, 768, 769, 896, 897, 24576, 24577, 28672, 28673]\n\
        keys = { source = 'text', length = 50 }\nworkload.max_probes = 100";
    let variants = [
        "use = 'boxed-set', params.presize = [false, true]",
        "use = 'boxed-digest-set', params.presize = [false, true]",
        "use = 'u64-set', params = { sets = [1, 3], presize = [false, true] }",
        "use = 'u128-set', params.presize = [false, true]",
        "use = 'bloom'",
        "use = 'blocked-bloom'",
        "use = 'split-block-bloom'",
    ];
    let rows = Sandbox::new().run(&membership(top, &variants));
    let bytes: Vec<_> = rows.0.iter().filter(|row| row.metric.ends_with("_bytes")).collect();
    assert_eq!(bytes.len(), 17 * 13 * 3);
    for row in bytes {
        assert_eq!((row.value, &*row.verdict), (row.expected, "agree"), "{row:?}");
    }
}

#[test]
fn countable_rates_agree() {
    let variants = [
        "use = 'bloom', params.fp = [0.1, 0.01]",
        "use = 'bloom', name = 'k', params = { bits_per_key = 6, hashes = [1, 9] }",
        "use = 'blocked-bloom', params.fp = [0.1, 0.002]",
        "use = 'split-block-bloom', params.fp = [0.1, 0.002]",
        "use = 'u64-set', params = { bits = 12, sets = [1, 2] }",
        "use = 'u128-set', params.bits = 14",
    ];
    let rows = Sandbox::new().run(&membership("sizes = [100, 3000]\nworkload = {}", &variants));
    rows.assert_none_disagree();
    for row in rows.0.iter().filter(|row| row.metric == "fp_rate") {
        assert_eq!(row.verdict, "agree", "{row:?}");
    }
}

#[test]
fn a_model_ten_percent_off_disagrees() {
    let variant = "use = 'quirky', params = { fp = 0.011, claim = [0.01, 0.011, 0.0121] }";
    let rows = Sandbox::zoo().run(&membership("sizes = [1000]\nworkload = {}", &[variant]));
    let verdicts: Vec<_> =
        rows.0.iter().filter(|row| row.metric == "fp_rate").map(|row| &row.verdict).collect();
    assert_eq!(verdicts, ["disagree", "agree", "disagree"]);
}

#[test]
fn a_rate_out_of_reach_takes_a_million_probes_and_says_so() {
    let sandbox = Sandbox::new();
    let rows = sandbox.run(&membership(
        "sizes = [1, 1000]\nworkload = {}",
        &["use = 'bloom', params.fp = [1e-7, 7.35e-22]"],
    ));
    let row = rows.find("bloom fp=7.35e-22", 1000, "fp_rate", "measured");
    assert_eq!((row.value, &*row.verdict), (Some(0.0), "too-few-events"));
    assert!(sandbox.read("results/latest/t.jsonl").contains("\"trials\":1000000"));
    // Double hashing would give about n/m², near 1e-3.
    assert!(rows.measured("bloom fp=1e-7", 1, "fp_rate") < 2e-5);
}

#[test]
fn a_full_universe_has_no_rate() {
    let top = "sizes = [64]\nkeys = { source = 'ids', universe = 64 }";
    let rows = Sandbox::new().run(&membership(top, &["use = 'bitmap'", "use = 'bloom'"]));
    assert!(rows.0.iter().all(|row| row.metric != "fp_rate" && row.status == "ok"));
    assert_eq!(rows.measured("bitmap", 64, "live_bytes"), 8.0);
}

#[test]
fn the_shipped_experiments_reach_the_known_answers() {
    let sandbox = Sandbox::new();
    let run = |name: &str, max_n: &str| {
        sandbox
            .write("t.toml", std::fs::read(checkout(&format!("experiments/{name}.toml"))).unwrap());
        sandbox.exits(0, &format!("run t.toml --max-n {max_n}"));
        sandbox.rows("reports/latest/t/results.csv")
    };
    let (rows, n) = (run("dedup-ingest", "10k"), 500_000_000);
    assert_close(rows.model("One u64 set", n, "fp_rate"), 2.71e-11, 1e-3);
    assert_eq!(rows.model("One u64 set", n, "even_odds_run"), 11.0);
    assert_close(rows.model("Two u64 sets", n, "fp_rate"), 7.35e-22, 1e-3);
    assert_eq!(rows.model("Two u64 sets", n, "even_odds_run"), 1_942_642.0);
    assert_close(rows.model("One u128 set", n, "fp_rate"), 1.47e-30, 1e-3);
    assert_close(rows.model("Bloom fp=7.35e-22", n, "live_bytes"), 5.90 * GIB, 1e-3);
    assert_close(rows.model("Bloom fp=1e-8", n, "live_bytes"), 2.40e9, 2e-3);
    assert_close(rows.model("Bloom fp=1e-8", n, "fp_rate") * 5e8, 5.0, 1e-2);
    let bits =
        ["bits_per_key", "bound_bits_per_key"].map(|bits| rows.model("Bloom fp=1e-8", n, bits));
    assert_close(bits[0] / bits[1], std::f64::consts::LOG2_E, 1e-3);

    let (rows, n) = (run("id-bitmap", "100k"), 4_000_000_000);
    assert_close(rows.model("Array", n, "live_bytes"), 14.9 * GIB, 1e-3);
    assert_eq!(rows.model("Bitmap", n, "live_bytes"), GIB / 2.0);
    // An exact set takes the entropy of each id's presence, for every id of the universe.
    let density = n as f64 / 2f64.powi(32);
    let entropy: f64 = [density, 1.0 - density].iter().map(|p| -p * p.log2()).sum();
    assert_close(rows.model("Bitmap", n, "bound_bits_per_key"), entropy / density, 1e-6);
    assert_close(rows.model("Bitmap", n, "bits_per_key"), 1.0 / density, 1e-9);
}

#[test]
fn a_bloom_filter_uses_all_of_more_than_2_to_the_32_bits() {
    // With one probe the rate is the share of bits set, which would double if half were out of reach.
    let mut bloom = Bloom::new(1 << 33, 1);
    let hash = |i: u64| heapfit::Key::Int(&i).hash128(1);
    let members: Vec<u128> = (0..20_000).map(hash).collect();
    bloom.insert_all(&members);
    assert!(members.iter().all(|&member| bloom.contains(member)));
    let (mut events, mut found) = (0, [false; 1000]);
    for batch in 1..=60_000 {
        bloom.contains_all(
            &std::array::from_fn::<_, 1000, _>(|i| hash(batch << 20 | i as u64)),
            &mut found,
        );
        events += found.iter().filter(|&&found| found).count();
    }
    assert_close(events as f64, 20_000.0 * 60e6 / 2f64.powi(33), 0.35);
}
