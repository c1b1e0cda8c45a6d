//! Advice, against known answers.

use serde::Deserialize;

use crate::common::{Sandbox, assert_close, assert_says};

#[derive(Debug, Deserialize)]
struct Choice {
    variant: String,
    params: String,
    live_bytes: f64,
    peak_bytes: f64,
    fp_rate: f64,
}

/// The ranking, and the rejections.
fn advise(need: &str) -> (Vec<Choice>, String) {
    let said = Sandbox::new().exits(0, &format!("advise {need} --format csv"));
    let ranked: Vec<Choice> =
        csv::Reader::from_reader(said.out.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert!(ranked.is_sorted_by_key(|choice| choice.peak_bytes));
    (ranked, said.err)
}

fn find<'a>(ranked: &'a [Choice], variant: &str) -> &'a Choice {
    ranked.iter().find(|choice| choice.variant == variant).unwrap()
}

#[test]
fn dense_codes_get_a_bitmap_and_not_a_bloom_filter() {
    let (ranked, _) = advise("--keys 56B --universe 62^6 --fp 1%");
    assert_eq!(ranked[0].variant, "bitmap");
    assert_close(ranked[0].live_bytes, 7.10e9, 1e-3);
    assert_close(find(&ranked, "bloom").live_bytes, 67.1e9, 2e-3);
    assert!(ranked.iter().all(|choice| choice.fp_rate <= 0.01));
    let (ranked, _) = advise("--keys 4B --universe 4B");
    assert_close(find(&ranked, "bitmap").live_bytes, 476.8 * 1024.0 * 1024.0, 1e-3);
}

#[test]
fn ten_years_of_daily_runs_take_88_bits() {
    let need = "--keys 500M --risk 1% --runs 3650";
    assert_says(&find(&advise(need).0, "u128-set").params, &["bits=88"]);
    assert_says(&Sandbox::new().exits(0, &format!("advise {need}")).out, &["3.02e-18", "88 bits"]);
}

#[test]
fn nothing_goes_below_its_hash_floor() {
    let (ranked, rejected) = advise("--keys 500M --fp 7.35e-22");
    assert_says(&rejected, &["hashbrown: hash floor", "2.71e-11", "bitmap: it needs a universe"]);
    assert!(ranked.iter().all(|choice| choice.fp_rate <= 7.35e-22));
    assert!(ranked.iter().all(|choice| {
        !["fastbloom", "sbbf", "binary-fuse", "split-block-bloom"].contains(&&*choice.variant)
    }));
    assert_close(find(&ranked, "bloom").live_bytes, 5.90 * f64::from(1 << 30), 1e-3);
}

#[test]
fn with_no_rate_the_need_is_exact_and_memory_bounds_the_footprint() {
    let (ranked, rejected) = advise("--keys 1M --key-bytes 8 --memory 17MB --known-in-advance");
    assert_eq!(ranked[0].variant, "sorted-array");
    assert!(ranked.iter().all(|choice| choice.fp_rate == 0.0 && choice.peak_bytes <= 17e6));
    assert_says(&rejected, &["bloom: it is not exact", "boxed-set: footprint"]);
}

#[test]
fn a_structure_that_is_built_once_is_offered_only_for_keys_known_in_advance() {
    let (ranked, rejected) = advise("--keys 100M --fp 1%");
    assert_eq!(ranked[0].variant, "bloom");
    assert_close(ranked[0].peak_bytes, 114.3 * f64::from(1 << 20), 2e-3);
    assert_says(&rejected, &["binary-fuse: ", "--known-in-advance"]);
    let (ranked, _) = advise("--keys 100M --fp 1% --known-in-advance");
    assert_close(find(&ranked, "binary-fuse").peak_bytes, 3125.0 * f64::from(1 << 20), 1e-2);
    assert_eq!(ranked[0].variant, "bloom");
}

#[test]
fn short_keys_are_not_boxed_and_1g_is_a_gib() {
    // 2^27 slots of 16 bytes and a control byte.
    let (ranked, _) = advise("--keys 100M --key-bytes 16");
    assert_eq!(ranked[0].variant, "inline-set");
    assert_close(ranked[0].peak_bytes, 17.0 * f64::from(1 << 27), 1e-3);
    // 870M keys at 1% take 1.04e9 bytes.
    assert_eq!(advise("--keys 870M --fp 1% --memory 1g").0[0].variant, "bloom");
}

#[test]
fn the_saved_spec_runs_and_predicts_what_was_advised() {
    let (sandbox, need) = (Sandbox::new(), "--keys 30k --fp 0.02 --universe 1M");
    assert_says(
        &sandbox.exits(0, &format!("advise {need} --verify --write-spec a.toml")).out,
        &["Verified"],
    );
    let (rows, best) = (sandbox.run(&sandbox.read("a.toml")), &advise(need).0[0]);
    rows.assert_none_disagree();
    assert_eq!(rows.model(&best.variant, 30_000, "live_bytes"), best.live_bytes);
    assert_says(
        &sandbox.exits(2, &format!("advise {need} --write-spec a.toml")).err,
        &["already exists"],
    );
}

#[test]
fn an_impossible_need_is_refused() {
    for need in [
        "--keys 0",
        "--keys 9 --universe 8",
        "--keys 9 --fp 1",
        "--keys 9 --risk 1%",
        "--keys 9 --risk 1% --runs 1",
    ] {
        Sandbox::new().exits(2, &format!("advise {need}"));
    }
}

#[test]
fn where_nothing_fits_the_first_line_has_the_memory_and_the_nearest_miss() {
    let said = Sandbox::new().exits(0, "advise --keys 100M --key-bytes 16 --memory 1g").out;
    // 2^27 slots of 17 bytes.
    let parts = ["Nothing can hold", "in 1.00 GiB. The nearest is inline-set: footprint ≈2.1 GiB"];
    assert_says(said.lines().next().unwrap(), &parts);
}

#[test]
fn key_length_is_required_just_where_it_decides_the_answer() {
    let sandbox = Sandbox::new();
    assert_says(&sandbox.exits(2, "advise --keys 100M").err, &["--key-bytes"]);
    assert!(advise("--keys 100M --key-bytes 200").0[0].peak_bytes > 200.0 * 1e8);
    let (ranked, rejected) = advise("--keys 100M --fp 1%");
    assert_eq!(ranked[0].peak_bytes, advise("--keys 100M --fp 1% --key-bytes 200").0[0].peak_bytes);
    assert_says(&rejected, &["depends on the length of the keys"]);
}

#[test]
fn the_first_line_says_that_a_table_must_be_presized() {
    let get_first_line = |options: &str| {
        Sandbox::new().exits(0, &format!("advise {options}")).out.lines().next().unwrap().to_owned()
    };
    assert_says(&get_first_line("--keys 100M --key-bytes 200"), &["if it is presized"]);
    assert_says(&get_first_line("--keys 1 --key-bytes 200"), &["for 1 key of 200 bytes"]);
}

#[test]
#[cfg(feature = "redis")]
fn keys_beyond_one_redis_filter_are_split_among_several() {
    let options = "--keys 5B --fp 0.01 --runtime redis";
    let best = &advise(options).0[0];
    // An optimal filter takes 9.585 bits per key at 1%.
    assert!(
        best.variant.ends_with("bloom") && (5.99e9..7e9).contains(&best.peak_bytes),
        "{best:?}"
    );
    let answer = Sandbox::new().exits(0, &format!("advise {options}")).out;
    let pattern =
        regex_lite::Regex::new(r"among (\d+) filters, each from `BF.RESERVE KEY 0.01 (\d+) ")
            .unwrap();
    let [filter_count, capacity] = pattern
        .captures(&answer)
        .expect(&answer)
        .extract()
        .1
        .map(|number| number.parse::<f64>().unwrap());
    assert!(
        filter_count * capacity > 5e9 && capacity * 9.586 / 8.0 < f64::from(128 << 20),
        "{answer}"
    );
}
