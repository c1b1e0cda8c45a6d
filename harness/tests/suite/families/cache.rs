//! Cache policies, against plain simulations of what each is meant to do.

use std::cmp::Reverse;

use heapfit::keys::KeySource;
use heapfit::{Registry, cache};
use proptest::prelude::*;
use serde_json::json;

use super::{assert_agree, measure, shipped, spec};
use crate::common::{Sandbox, assert_says, seeded};

/// The misses of a cache that evicts the key with the least `worth`, given the key, the requests
/// since it was loaded, and those to come.
fn simulate<W: Ord>(trace: &[u8], capacity: usize, worth: impl Fn(u8, &[u8], &[u8]) -> W) -> f64 {
    let (mut held, mut misses) = (Vec::<(u8, usize)>::new(), 0.0);
    for (now, &key) in trace.iter().enumerate() {
        if held.iter().all(|entry| entry.0 != key) {
            misses += 1.0;
            held.sort_by_key(|&(key, loaded)| {
                Reverse(worth(key, &trace[loaded..now], &trace[now..]))
            });
            held.truncate(capacity - 1);
            held.push((key, now));
        }
    }
    misses
}

fn idle(key: u8, past: &[u8]) -> Reverse<Option<usize>> {
    Reverse(past.iter().rev().position(|&other| other == key))
}

proptest! {
    #![proptest_config(seeded(60))]
    #[test]
    fn replays_match_plain_simulations(
        trace in prop::collection::vec((0u8..6, 0u8..6).prop_map(|(a, b)| a * b), 1..300),
        capacity in 1usize..12,
    ) {
        let (sandbox, registry) = (Sandbox::new(), Registry::builtin());
        sandbox.write("trace", trace.iter().map(|key| format!("{key}\n")).collect::<String>());
        let misses = |name: &str| {
            let path = sandbox.path("trace");
            let keys = KeySource::File(serde_json::from_value(serde_json::json!({ "path": path })).unwrap());
            let outcome = measure(registry.get("cache", name).unwrap(), capacity as u64, keys, json!({}));
            outcome.unwrap().get(&cache::MISSES).unwrap().value()
        };
        prop_assert_eq!(misses("lru"), simulate(&trace, capacity, |key, past, _| idle(key, past)));
        let uses = |key: u8, past: &[u8]| past.iter().filter(|&&other| other == key).count().min(16);
        let lfu = simulate(&trace, capacity, |key, past, _| (uses(key, past), idle(key, past)));
        prop_assert_eq!(misses("lfu"), lfu);
        let wait = |key: u8, next: &[u8]| next.iter().take_while(|&&other| other != key).count();
        let optimum = simulate(&trace, capacity, |key, _, next| Reverse(wait(key, next)));
        prop_assert_eq!(misses("belady"), optimum);
    }
}

#[test]
fn every_policy_lies_between_the_optimum_and_no_cache_on_a_trace() {
    let (sandbox, registry) = (Sandbox::new(), Registry::builtin());
    let key = |i: u64| format!("/page/{}\n", 3000 / (1 + heapfit::internals::mix(i) % 3000));
    sandbox.write("trace.txt", (0..20_000).map(key).collect::<String>());
    let names: Vec<&str> =
        registry.of("cache").filter(|v| v.needs.is_none()).map(|variant| &*variant.name).collect();
    let variants: Vec<String> = names.iter().map(|name| format!("use = '{name}'")).collect();
    let top = "sizes = [1, 2, 30, 5000]\nkeys = { source = 'file', path = 'trace.txt' }";
    let rows = sandbox.run(&spec("cache", top, &variants.iter().map(|v| &**v).collect::<Vec<_>>()));
    let distinct = (0..20_000).map(key).collect::<std::collections::HashSet<_>>().len();
    for name in names {
        for n in [1, 2, 30] {
            let misses = rows.measured(name, n, "misses");
            assert!(misses >= rows.measured("belady", n, "misses"), "{name} at {n}");
            assert_eq!(rows.measured(name, n, "hit_rate"), (20_000.0 - misses) / 20_000.0);
        }
        assert_eq!(rows.measured(name, 5000, "misses"), distinct as f64, "{name}");
    }
}

#[test]
fn lru_agrees_with_che_and_counting_beats_it() {
    let top = "sizes = [100, 1000]\nkeys = { distinct = '10k' }\nworkload.requests = '200k'";
    let rows = Sandbox::new().run(&spec("cache", top, &["use = 'lru'"]));
    assert_agree(&rows, &["hit_rate", "live_bytes", "peak_bytes"]);
    let others = ["use = 'w-tinylfu'", "use = 'sampled-lru'"];
    let others = Sandbox::new().run(&spec("cache", top, &others));
    let gain =
        |name| others.measured(name, 100, "hit_rate") - rows.measured("lru", 100, "hit_rate");
    assert!(gain("w-tinylfu") > 0.08 && gain("sampled-lru").abs() < 0.02);
}

#[test]
fn a_scan_flushes_lru_key_by_key_and_spares_the_policies_that_count() {
    let rows = shipped("cache-scan", "");
    rows.assert_none_disagree();
    let survivors = |name, scan| rows.measured(&format!("{name} scan={scan}"), 10_000, "survivors");
    assert_eq!([5000, 5500, 6000].map(|scan| survivors("LRU", scan)), [1000.0, 500.0, 0.0]);
    assert_eq!(["LFU", "Optimum"].map(|name| survivors(name, 1_000_000)), [1000.0; 2]);
    assert!(survivors("W-TinyLFU", 1_000_000) >= 900.0);
    assert_eq!(survivors("Sampled LRU", 1_000_000), 0.0);
}

#[test]
fn a_setting_of_another_workload_is_refused() {
    let refusal =
        |top: &str, variant: &str| Sandbox::new().refusal(&spec("cache", top, &[variant]));
    assert_says(&refusal("sizes = [9]\nworkload.hot = 3", "use = 'lru'"), &["`hot`", "u64"]);
    assert_says(&refusal("sizes = [9]", "use = 'lru', params.scan = 3"), &["`scan`", "u64"]);
    let top = "sizes = [9]\nkeys.source = 'u64'\nworkload.requests = 3";
    assert_says(&refusal(top, "use = 'lru'"), &["`requests`", "zipf"]);
}
