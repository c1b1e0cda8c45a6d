//! Short codes, from an empty space to an exhausted one.

use heapfit::codes::{self, Desk};
use heapfit::keys::KeySource;
use heapfit::{Issuer, Result};
use serde_json::json;

use super::{assert_agree, measure, shipped, spec};
use crate::common::{Sandbox, assert_close, assert_says};

/// A space of 10,000 codes.
fn small(sizes: &str, variants: &[&str]) -> String {
    spec("codes", &format!("sizes = {sizes}\nworkload = {{ alphabet = 10, length = 4 }}"), variants)
}

#[test]
fn costs_agree_as_the_space_fills() {
    let variants =
        ["use = 'random'", "use = 'bloom', params = { fp = 0.2, confirm = [false, true] }"];
    let rows = Sandbox::new().run(&small("[5000, 8000]", &variants));
    assert_agree(&rows, &["attempts", "store_reads", "live_bytes", "peak_bytes"]);
    assert_eq!(rows.find("bloom confirm=false", 8000, "unreachable", "measured").verdict, "agree");
    assert_close(rows.measured("random", 8000, "attempts"), 5.0, 0.03);
    assert_eq!(rows.measured("bloom confirm=true", 8000, "unreachable"), 0.0);
}

#[test]
fn an_exhausted_space_ends_with_a_message() {
    let sandbox = Sandbox::new();
    assert_says(&sandbox.refusal(&small("[10001]", &["use = 'pool'"])), &["exhausted", "length"]);
    let variants = ["use = 'random'", "use = 'bitmap'", "use = 'pool'", "use = 'permutation'"];
    let rows = sandbox.run(&small("[10000]", &variants));
    assert!(rows.0.iter().all(|row| row.status == "ok" && row.metric != "attempts"));
    sandbox.write("t.toml", small("[9990]", &["use = 'bloom', params.fp = 0.2"]));
    sandbox.exits(1, "run t.toml");
    assert_says(&sandbox.read("reports/latest/t/report.md"), &["the space is exhausted"]);
}

struct Careless;

impl Issuer for Careless {
    fn find(&mut self, desk: &mut Desk) -> Result<u64> {
        desk.draw()
    }

    fn take(&mut self, _: u64) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_code_issued_twice_fails_the_cell() {
    // The first space has a dense store, and the second a sparse one.
    for length in [4, 7] {
        let (careless, workload) = (
            codes::variant("careless", |_| Ok(Careless)),
            json!({"alphabet": 10, "length": length}),
        );
        let error = measure(&careless, 9000, KeySource::U64, workload).unwrap_err();
        assert_says(&error.to_string(), &["issued twice"]);
    }
}

#[test]
fn every_base_62_symbol_is_as_likely_in_every_place() {
    let (mut desk, mut counts) = (Desk::new(62u64.pow(6), 1, 1), [[0.0; 62]; 6]);
    for _ in 0..620_000 {
        let code = desk.draw().unwrap();
        (0..6)
            .for_each(|place| counts[place][(code / 62u64.pow(place as u32) % 62) as usize] += 1.0);
    }
    // A byte modulo 62 would make eight symbols 21% too likely.
    counts.as_flattened().iter().for_each(|count| assert_close(count / 620_000.0, 0.01613, 0.05));
}

#[test]
fn the_experiment_reaches_the_known_answers() {
    let (rows, n) = (shipped("short-codes", "--max-n 1k"), 53_000_000_000);
    assert_close(rows.model("Store lookup", n, "attempts"), 14.95, 1e-3);
    assert_close(rows.model("Bloom", n, "attempts"), 15.33, 1e-3);
    assert_close(rows.model("Bloom", n, "unreachable"), 96.2e6, 1e-3);
    assert_close(rows.model("Bloom", n, "live_bytes"), 67.1e9, 1e-3);
    assert_close(rows.model("Bitmap", n, "live_bytes"), 7.10e9, 1e-3);
    assert_eq!(rows.model("Pool", n, "attempts"), 1.0);
}
