//! Integer ids that are not uniform: real ones from a file, and generated runs.

use std::collections::BTreeSet;

use heapfit::internals::{Batch, Generator, Permutation};
use heapfit::keys::KeySource;
use heapfit::{Key, Registry};
use proptest::prelude::*;
use serde_json::json;

use crate::common::{Rows, Sandbox, assert_close, assert_says, membership, seeded};

const FILE: &str = "keys = { source = 'file', path = 'ids', type = 'integer' }";

fn lines(ids: impl IntoIterator<Item = u64>) -> String {
    ids.into_iter().map(|id| format!("{id}\n")).collect()
}

fn run(ids: impl IntoIterator<Item = u64>, top: &str, variants: &[&str]) -> Rows {
    let sandbox = Sandbox::new();
    sandbox.write("ids", lines(ids));
    sandbox.run(&membership(&format!("{FILE}\n{top}"), variants))
}

fn numbered(source: &KeySource, n: u64, count: u64) -> Vec<u64> {
    let (keys, mut batch) = (Generator::new(source, n, 7).unwrap(), Batch::default());
    keys.fill(&mut batch, 0..count).iter().map(Key::int).collect()
}

proptest! {
    #![proptest_config(seeded(60))]
    #[test]
    fn members_keep_their_order_and_probes_are_every_other_id_once(
        ids in prop::collection::vec(20u64..90, 1..120),
    ) {
        let sandbox = Sandbox::new();
        let spell = |id: &u64| [format!("{id}\n"), format!("0x{id:X}\n"), format!("00{id}.0\n")][*id as usize % 3].clone();
        sandbox.write("ids", ids.iter().map(spell).collect::<String>());
        let source = json!({ "source": "file", "path": sandbox.path("ids"), "type": "integer" });
        let mut distinct = BTreeSet::new();
        let members = Vec::from_iter(ids.iter().copied().filter(|&id| distinct.insert(id)));
        let mut all = numbered(&serde_json::from_value(source).unwrap(), members.len() as u64, 100);
        prop_assert!(all.starts_with(&members));
        let range = *distinct.first().unwrap()..=*distinct.last().unwrap();
        prop_assert!(all[..range.clone().count()].iter().all(|id| range.contains(id)));
        all.sort();
        prop_assert!(all.into_iter().eq(0..100));
    }
}

#[test]
fn generated_ids_come_in_runs() {
    assert!(numbered(&KeySource::Sequential { universe: 900 }, 9, 900).into_iter().eq(0..900));
    let ids = numbered(&KeySource::Clustered { universe: 1 << 32, cluster: 50 }, 9, 5000);
    assert!(ids.chunks(50).all(|run| run.iter().copied().eq(run[0]..run[0] + 50)));
    assert!(ids.windows(2).filter(|pair| pair[1] != pair[0] + 1).count() > 90);
}

#[test]
fn roaring_is_small_on_consecutive_ids_and_large_on_random_ones() {
    let n = 1_000_000;
    let dense = run(0..n, "", &["use = 'roaring'"]);
    // Sixteen bitmaps of 8 KiB, and their list.
    assert_close(dense.measured("roaring", n, "live_bytes"), 132e3, 0.01);
    assert_eq!(dense.find("roaring", n, "live_bytes", "measured").expected, None);
    let random = Permutation::new(u32::MAX.into(), 1);
    let sparse = run((0..n).map(|i| random.get(i)), "", &["use = 'roaring'"]);
    assert_close(sparse.measured("roaring", n, "live_bytes"), 5.4e6, 0.03);
    assert_eq!(sparse.measured("roaring", n, "fp_rate"), 0.0);
}

#[test]
fn ascending_ids_cost_a_b_tree_more_and_the_fit_projects_them() {
    let (tree, top) = (["use = 'btree-set'"], "sizes = ['1k', '10k', '100k']\ntarget = '1M'");
    let bytes = |rows: &Rows| rows.measured("btree-set", 100_000, "live_bytes");
    let ascending = run(0..100_000, top, &tree);
    let generated = |source: &str| {
        Sandbox::new().run(&membership(&format!("keys.source = '{source}'\n{top}"), &tree))
    };
    assert_close(bytes(&ascending) / bytes(&generated("ids")), 1.28, 0.01);
    assert_eq!(bytes(&ascending), bytes(&generated("sequential")));
    let fit = ascending.find("btree-set", 1_000_000, "live_bytes", "fit");
    assert_close(fit.value.unwrap(), 10.0 * bytes(&ascending), 0.01);
    assert!(ascending.0.iter().all(|row| row.metric != "live_bytes" || row.source != "model"));
}

#[test]
fn every_variant_takes_real_ids() {
    let registry = Registry::builtin();
    let here = registry.of("membership").filter(|variant| variant.needs.is_none());
    let variants = Vec::from_iter(here.map(|variant| format!("use = '{}'", variant.name)));
    let ids = (0..3000).map(|i| 70_000 + i / 100 * 1000 + i % 100);
    let rows = run(ids, "", &Vec::from_iter(variants.iter().map(|variant| &**variant)));
    rows.assert_none_disagree();
    for exact in ["bitmap", "roaring", "sorted-array", "btree-set", "hashbrown"] {
        assert_eq!(rows.measured(exact, 3000, "fp_rate"), 0.0);
    }
    assert_eq!(
        rows.measured("bitmap", 3000, "requested_bytes"),
        (8 * 99_100u64.div_ceil(64)) as f64
    );
}

#[test]
fn a_filter_is_probed_even_where_ids_leave_no_gaps() {
    let rows = run(0..5000, "workload = {}", &["use = 'bloom'", "use = 'bitmap'"]);
    assert_eq!(rows.find("bloom", 5000, "fp_rate", "measured").verdict, "agree");
}

#[test]
fn ids_past_32_bits_are_kept_whole() {
    let ids = [5, 5 + (1 << 32), u64::MAX, 9];
    let rows = run(ids, "", &["use = 'roaring'", "use = 'sorted-array'"]);
    assert_eq!(rows.measured("sorted-array", 4, "requested_bytes"), 32.0);
    assert_eq!(rows.measured("roaring", 4, "fp_rate"), 0.0);
}

#[test]
fn what_is_no_id_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    for (text, settings, parts) in [
        ("1\n2\n-3\n", "type = 'integer'", ["line 3", "`-3` is not a whole number"]),
        ("10\n1f\n", "type = 'integer'", ["line 2", "type = \"hex\""]),
        ("1\n1.000\n", "type = 'integer'", ["line 2", "`1.000`"]),
        ("1\n18446744073709551616\n", "type = 'integer'", ["line 2", "2^64"]),
        ("10\n1f\n", "type = 'hex', universe = 31", ["line 2", "the id 31 is not below"]),
        ("1\n", "universe = 9", ["`universe` has no use", "type = \"integer\""]),
        ("1\n", "", ["`bitmap` needs", "type = \"integer\""]),
    ] {
        sandbox.write("ids", text);
        let keys = format!("keys = {{ source = 'file', path = 'ids', {settings} }}");
        assert_says(&sandbox.refusal(&membership(&keys, &["use = 'bitmap'"])), &parts);
    }
}

#[test]
fn a_filter_filled_past_its_capacity_keeps_its_bytes_and_loses_its_rate() {
    let names = ["bloom", "blocked-bloom", "split-block-bloom", "fastbloom", "sbbf"];
    let variants =
        names.map(|name| format!("use = '{name}', params = {{ fp = 0.01, capacity = '10k' }}"));
    let top = "sizes = ['10k', '30k']\nworkload = {}";
    let rows = Sandbox::new().run(&membership(top, &variants.each_ref().map(|v| &**v)));
    rows.assert_none_disagree();
    for name in names {
        let [planned, over] = [10_000, 30_000].map(|n| rows.measured(name, n, "live_bytes"));
        assert_eq!(planned, over);
        assert_eq!(rows.find(name, 30_000, "fp_rate", "measured").verdict, "missed");
    }
    // The textbook's rate, for 9.6 bits a planned key and 7 probes.
    let textbook = (1.0 - (-7.0 * 3.0 / 9.6f64).exp()).powi(7);
    assert_close(rows.measured("bloom", 30_000, "fp_rate"), textbook, 0.05);
}
