//! Walks the registry, so that a new variant is tested without a new test.

use heapfit::Registry;

use crate::common::{Row, Sandbox};

/// Other crates' layouts are theirs to change, and a bound has no bytes.
const WITHOUT_BYTE_MODELS: [&str; 3] = ["lru-crate", "quick-cache", "belady"];

#[test]
fn every_variant_runs_with_its_defaults_and_agrees_with_its_model() {
    let registry = Registry::builtin();
    let runs_here = |name: &str| registry.of(name).any(|variant| variant.needs.is_none());
    for family in registry.families().into_iter().filter(|family| runs_here(family.name)) {
        let settings = match family.name {
            "membership" => "keys = { source = 'ids', universe = '16M' }",
            // These only keep the test quick.
            "codes" => "workload.length = 3",
            "ring" => "workload = { keys = 3000, max_rings = 100 }",
            "top-k" => "keys.distinct = 50000",
            "cache" => "keys.distinct = 5000\nworkload.requests = '30k'",
            _ => "",
        };
        // Some counters' bytes have a closed form only on a long stream.
        let largest = if family.name == "top-k" { 400_000 } else { 3000 };
        let mut spec =
            format!("family = '{}'\nsizes = [1, 50, {largest}]\n{settings}\n", family.name);
        for variant in registry.of(family.name).filter(|variant| variant.needs.is_none()) {
            assert!(!variant.about.is_empty(), "{} has no description", variant.name);
            spec += &format!("[[variant]]\nuse = '{}'\n", variant.name);
            if variant.name == "counter-array" {
                spec += "params.per_k = 200\n";
            }
        }
        let rows = Sandbox::new().run(&spec);
        rows.assert_none_disagree();
        let of_bytes = |row: &&Row| row.metric == "live_bytes" && row.expected.is_some();
        let modelled: Vec<&Row> = rows.0.iter().filter(of_bytes).collect();
        assert!(modelled.iter().all(|row| row.verdict == "agree"), "{modelled:#?}");
        let unmodelled = registry.of(family.name).filter(|variant| {
            variant.needs.is_none() && modelled.iter().all(|row| row.variant != variant.name)
        });
        for variant in unmodelled {
            assert!(
                WITHOUT_BYTE_MODELS.contains(&&*variant.name),
                "{} has no verdict on bytes",
                variant.name
            );
        }
        for row in rows.0.iter().filter(|row| row.metric == "live_bytes") {
            let live = row.value.unwrap();
            assert!(rows.measured(&row.variant, row.n, "peak_bytes") >= live);
            assert!(rows.measured(&row.variant, row.n, "requested_bytes") <= live);
        }
    }
}
