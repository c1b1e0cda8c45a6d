//! The policies that work in entries or in bytes, against plain lists that follow their papers.

use std::collections::VecDeque;

use heapfit::{Registry, Setup, cache};
use proptest::prelude::*;
use serde_json::json;

use super::spec;
use crate::common::{Sandbox, assert_says, seeded};

/// A key and its weight.
type Object = (u8, u64);
/// Oldest first, each with its marks.
type List = VecDeque<(Object, u8)>;

fn weight(list: &List) -> u64 {
    list.iter().map(|entry| entry.0.1).sum()
}

fn place(list: &List, key: u8) -> Option<usize> {
    list.iter().position(|entry| entry.0.0 == key)
}

fn take(list: &mut List, key: u8) -> Option<(Object, u8)> {
    list.remove(place(list, key)?)
}

/// Whether each request hits, under `lru`, `fifo` or `sieve`.
fn one_list(name: &str, trace: &[Object], capacity: u64) -> Vec<bool> {
    let (mut list, mut hand) = (List::new(), 0);
    let request = |&(key, size): &Object| {
        let found = place(&list, key);
        match (found, name) {
            (Some(_), "lru") => take(&mut list, key).into_iter().for_each(|it| list.push_back(it)),
            (Some(at), _) => list[at].1 = u8::from(name == "sieve"),
            (None, _) if size > capacity => {}
            (None, _) => {
                while weight(&list) + size > capacity {
                    match std::mem::take(&mut list[hand].1) {
                        0 => drop(list.remove(hand)),
                        _ => hand += 1,
                    }
                    hand %= list.len().max(1);
                }
                list.push_back(((key, size), 0));
            }
        }
        found.is_some()
    };
    trace.iter().map(request).collect()
}

fn s3_fifo(trace: &[Object], capacity: u64) -> Vec<bool> {
    let ([mut small, mut main, mut ghosts], mut is_cold) = (<[List; 3]>::default(), true);
    let tenth = (capacity / 10).max(1);
    let request = |&(key, size): &Object| {
        if let Some(entry) = small.iter_mut().chain(&mut main).find(|entry| entry.0.0 == key) {
            entry.1 = 3.min(entry.1 + 1);
            return true;
        }
        let is_back = size <= capacity && take(&mut ghosts, key).is_some();
        if size > tenth {
            return false;
        }
        while weight(&small) + weight(&main) + size > capacity {
            is_cold = false;
            if weight(&main) > capacity - tenth || small.is_empty() {
                while let Some((object, hits @ 1..)) = main.pop_front() {
                    main.push_back((object, hits - 1));
                }
                continue;
            }
            while small.front().is_some_and(|entry| entry.1 > 1) {
                main.push_back((small.pop_front().unwrap().0, 0));
            }
            ghosts.extend(small.pop_front());
            while weight(&ghosts) > capacity - tenth {
                ghosts.pop_front();
            }
        }
        let is_main = is_back || is_cold && weight(&small) >= tenth;
        if is_main { &mut main } else { &mut small }.push_back(((key, size), 0));
        false
    };
    trace.iter().map(request).collect()
}

/// The paper's four cases, for pages of one size.
fn arc(trace: &[Object], c: usize) -> Vec<bool> {
    let ([mut t1, mut t2, mut b1, mut b2], mut p) = (<[List; 4]>::default(), 0f64);
    let request = |&(key, _): &Object| {
        let page = ((key, 1), 0);
        if take(&mut t1, key).or_else(|| take(&mut t2, key)).is_some() {
            t2.push_back(page);
            return true;
        }
        let (in_b1, in_b2) = (place(&b1, key).is_some(), place(&b2, key).is_some());
        let (ratio, all) =
            (b2.len() as f64 / b1.len() as f64, t1.len() + t2.len() + b1.len() + b2.len());
        let mut replaces = all >= c;
        if in_b1 {
            p = (p + ratio.max(1.0)).min(c as f64);
        } else if in_b2 {
            p = (p - (b1.len() as f64 / b2.len() as f64).max(1.0)).max(0.0);
        } else if t1.len() + b1.len() == c {
            replaces = t1.len() < c;
            if replaces { &mut b1 } else { &mut t1 }.pop_front();
        } else if all == 2 * c {
            b2.pop_front();
        }
        let length = t1.len() as f64;
        if replaces && !t1.is_empty() && (length > p || in_b2 && length == p) {
            b1.extend(t1.pop_front());
        } else if replaces {
            b2.extend(t2.pop_front());
        }
        let is_back = take(&mut b1, key).or_else(|| take(&mut b2, key)).is_some();
        if is_back { &mut t2 } else { &mut t1 }.push_back(page);
        false
    };
    trace.iter().map(request).collect()
}

proptest! {
    #![proptest_config(seeded(80))]
    #[test]
    fn hits_and_their_bytes_are_those_of_plain_lists(
        trace in prop::collection::vec(((0u8..12, 0u8..12).prop_map(|(a, b)| a * b), 1u64..20), 1..600),
        entries in 1u64..40,
        in_bytes: bool,
    ) {
        let (sandbox, registry) = (Sandbox::new(), Registry::builtin());
        sandbox.write("trace", trace.iter().map(|(key, size)| format!("{key},{size}\n")).collect::<String>());
        let n = if in_bytes { 9 * entries } else { entries };
        let keys = json!({ "source": "file", "path": sandbox.path("trace"), "column": 1, "size_column": 2 });
        let mut setup = serde_json::to_value(Setup::new(n, serde_json::from_value(keys).unwrap())).unwrap();
        setup["in_bytes"] = in_bytes.into();
        let setup: Setup = serde_json::from_value(setup).unwrap();
        let weighed = Vec::from_iter(trace.iter().map(|&(key, size)| (key, if in_bytes { size } else { 1 })));
        let mut expected = Vec::from(["lru", "fifo", "sieve"].map(|name| (name, one_list(name, &weighed, n))));
        expected.push(("s3-fifo", s3_fifo(&weighed, n)));
        expected.extend((!in_bytes).then(|| ("arc", arc(&weighed, n as usize))));
        for (name, hits) in expected {
            let outcome = registry.get("cache", name).unwrap().measure(&setup, &Default::default()).unwrap();
            let [misses, byte_rate] = [cache::MISSES, cache::BYTE_HIT_RATE].map(|metric| outcome.get(&metric).unwrap().value());
            prop_assert_eq!(misses, hits.iter().filter(|&&hit| !hit).count() as f64, "{}", name);
            let bytes = |all: bool| trace.iter().zip(&hits).filter(|pair| all || *pair.1).map(|pair| pair.0.1 as f64).sum::<f64>();
            prop_assert_eq!(byte_rate, bytes(false) / bytes(true), "{}", name);
        }
    }
}

const SIZED: &str = "keys = { source = 'file', path = 'trace', column = 1, size_column = 2 }";

#[test]
fn a_capacity_with_a_unit_is_in_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write("trace", "a,600\nb,600\na,600\n");
    let budget = "budget = [{ variant = 'lru', metric = 'misses', n = '1.2 kB', max = 2 }]";
    let top = format!("sizes = ['1 kB', '1.2 kB']\n{SIZED}\n{budget}");
    let rows = sandbox.run(&spec("cache", &top, &["use = 'lru'"]));
    assert_eq!([1000, 1200].map(|n| rows.measured("lru", n, "misses")), [3.0, 2.0]);
    assert_eq!(rows.measured("lru", 1200, "byte_hit_rate"), 1.0 / 3.0);

    let refusal =
        |top: &str, name: &str| sandbox.refusal(&spec("cache", top, &[&format!("use = '{name}'")]));
    assert_says(&refusal(&format!("sizes = ['1000 B']\n{SIZED}"), "lru"), &["billion or bytes"]);
    assert_says(&refusal(&format!("sizes = ['1 kB', 50]\n{SIZED}"), "lru"), &["some in entries"]);
    assert_says(&refusal(&format!("sizes = '1 kB'\n{SIZED}"), "belady"), &["not bytes", "s3-fifo"]);
    assert_says(&refusal("sizes = '1 kB'", "lru"), &["size_column"]);
}

#[test]
fn memory_is_the_objects_and_what_keeps_track_of_them() {
    let sandbox = Sandbox::new();
    let key = |i: u64| heapfit::internals::mix(i) % 9000;
    sandbox.write("trace", (0..40_000).map(|i| format!("{},100\n", key(i))).collect::<String>());
    let names = ["lru", "fifo", "sieve", "s3-fifo", "arc", "lfu"];
    let variants = names.map(|name| format!("use = '{name}'"));
    let top = format!("sizes = ['300 kB']\n{SIZED}");
    let rows = sandbox.run(&spec("cache", &top, &variants.each_ref().map(|v| &**v)));
    let at = |name, metric| rows.measured(name, 300_000, metric);
    for name in names {
        assert_eq!(at(name, "live_bytes") - at(name, "overhead_bytes"), 300_000.0, "{name}");
        assert!(at(name, "peak_bytes") >= at(name, "live_bytes"));
    }
    // 3,000 objects take 4,096 slots of 40 bytes, and ghosts take as many again.
    assert_eq!(["lru", "arc"].map(|name| at(name, "overhead_bytes")), [163_840.0, 327_680.0]);
}

#[test]
fn a_goal_names_the_smallest_cache_that_hits_enough_and_its_curve_opens_the_report() {
    let sandbox = Sandbox::new();
    // Nineteen requests in twenty go round 100 keys, and the others never come again.
    let key = |i: u64| if i % 20 == 19 { 1000 + i } else { (i - i / 20) % 100 };
    sandbox.write("trace", (0..40_000).map(|i| format!("{},1024\n", key(i))).collect::<String>());
    let goal = "goal = { minimize = 'n', require.hit_rate.min = '90%' }";
    let top = format!("sizes = ['50 KiB', '120 KiB', '2 MiB']\n{SIZED}\n{goal}");
    sandbox.run(&spec("cache", &top, &["use = 'fifo'", "use = 'lru'"]));
    let report = sandbox.read("reports/latest/t/report.md");
    assert_says(&report, &["lru needs between 50 KiB and 120 KiB", "hit rate at least 90%"]);
    assert_says(&report, &["fifo: between 120 KiB and 2 MiB.", "At 50 KiB, lru falls short"]);
    // From no hits at 50 KiB to 94.75% at 120 KiB, 90% is at 50 * 2.4^(90 / 94.75) = 114.8 KiB.
    assert_says(&report, &["the limit is near 110 KiB for lru"]);
    assert_says(&sandbox.exits(0, "run t.toml --dry-run").out, &["120 KiB", "2 MiB"]);
    assert_says(&report, &["At 120 KiB, it has live memory 125 KiB"]);
    assert!(report.find("plot-miss-ratio.svg").unwrap() < report.find("| Variant").unwrap());
    assert_says(
        &sandbox.read("reports/latest/t/plot-miss-ratio.svg"),
        &["Miss ratio: 100%", "Miss ratio: 5.25%"],
    );
    sandbox.exits(0, "check --accept");
    sandbox.write("trace", (0..4000).map(|i| format!("{i},1024\n")).collect::<String>());
    sandbox.exits(0, "run t.toml");
    assert_says(&sandbox.exits(3, "check").out, &["| hit_rate | 2 MiB |"]);
}

#[test]
fn a_model_gives_lru_no_finer_sizes_than_its_rivals_have() {
    let sandbox = Sandbox::new();
    let top = "sizes = [100, 3000]\nkeys.distinct = '10k'\nworkload.requests = '100k'\ngoal = { minimize = 'n', require.hit_rate.min = '60%' }";
    let answer = |variants: &[&str]| {
        sandbox.run(&spec("cache", top, variants));
        sandbox.read("reports/latest/t/answer.json")
    };
    assert_says(&answer(&["use = 'lru'"]), &["lru needs ≈"]);
    assert_says(
        &answer(&["use = 'lru'", "use = 's3-fifo'"]),
        &["s3-fifo or lru (a tie) needs between 100 and 3k"],
    );
}
