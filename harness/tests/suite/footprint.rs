//! Footprints, against the kernel's figure for a plain process.

use crate::common::{Sandbox, assert_close, assert_says, structures};

const TIMINGS: &str = "reports/latest/t/timings.csv";

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu", feature = "mimalloc"))]
fn each_allocator_rounds_in_its_own_way_and_untouched_pages_are_free() {
    let sandbox = Sandbox::zoo();
    let top = "sizes = ['3M']\ntarget = '24M'\nallocator = ['system', 'jemalloc', 'mimalloc']";
    let counts = sandbox.run(&structures(top, &["use = 'small-boxes'"]));
    let rows = sandbox.rows(TIMINGS);
    // glibc gives 32 bytes for 8, and the list has touched 8 of the 64 bytes that it took for each.
    for (allocator, each, slack) in
        [("system", 40.0, 0.03), ("jemalloc", 16.0, 0.1), ("mimalloc", 16.0, 0.1)]
    {
        let label = format!("small-boxes allocator={allocator}");
        assert_close(rows.measured(&label, 3_000_000, "footprint_bytes"), each * 3e6, slack);
        let fit = rows.find(&label, 24_000_000, "footprint_bytes", "fit");
        let [low, _, high] = fit.get_interval();
        assert!(low < each * 24.24e6 && each * 24e6 < high, "{fit:?}");
        assert_close(counts.measured(&label, 3_000_000, "live_bytes"), 72.0 * 3e6, 0.1);
    }
    assert!(counts.0.iter().all(|row| row.metric != "footprint_bytes"));
    assert_says(
        &sandbox.read("reports/latest/t/answer.json"),
        &["Set a limit of ", "on top of the rest"],
    );
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn fragmentation_fails_the_gate_though_live_bytes_are_the_same() {
    let sandbox = Sandbox::zoo();
    let spec = |scratch| {
        structures("sizes = ['50k']", &[&format!("use = 'pinned', params.scratch = {scratch}")])
    };
    let before = sandbox.run(&spec(0));
    sandbox.exits(0, "check --accept");
    let after = sandbox.run(&spec(1024));
    assert_eq!(
        before.measured("pinned", 50_000, "live_bytes"),
        after.measured("pinned", 50_000, "live_bytes")
    );
    assert_says(&sandbox.exits(3, "check").out, &["footprint_bytes"]);
}

#[test]
fn a_budget_rests_on_the_footprint_and_an_unknown_allocator_is_refused() {
    let sandbox = Sandbox::zoo();
    let budget =
        "budget = [{ variant = 'tree', metric = 'footprint_bytes', n = '10M', max = '150 MB' }]";
    sandbox
        .run(&structures(&format!("sizes = ['20k']\ntarget = '10M'\n{budget}"), &["use = 'tree'"]));
    assert_says(
        &sandbox.read("reports/latest/t/answer.json"),
        &["A budget is broken", "for footprint"],
    );
    let refusal =
        sandbox.refusal(&structures("target = '1M'\nallocator = 'glibc'", &["use = 'tree'"]));
    assert_says(&refusal, &["unknown", "glibc", "system"]);
}

#[test]
fn the_most_that_fits_is_told_even_from_a_footprint_that_is_lost_in_noise() {
    let sandbox = Sandbox::zoo();
    let goal = "sizes = ['9k']\ngoal = { maximize = 'n', require.footprint_bytes.max = '1 GiB' }";
    sandbox.run(&structures(goal, &["use = 'numbered'"]));
    let answer = sandbox.read("reports/latest/t/answer.json");
    let digits = answer.split('≈').nth(1).unwrap().split(' ').next().unwrap().replace(',', "");
    // On glibc an id takes 32 bytes, and its place in the list 16.
    assert!((8e6..2f64.powi(30) / 48.0).contains(&digits.parse().unwrap()), "{answer}");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn where_keys_repeat_the_limit_follows_the_distinct_ones() {
    let sandbox = Sandbox::new();
    let footprints = |sizes: &str, distinct: &str| {
        sandbox.run(&format!(
            "family = 'top-k'\nsizes = [{sizes}]\ntarget = {{ n = '4M', keys.distinct = '200k' }}\n\
             keys = {{ source = 'zipf', distinct = '{distinct}', exponent = 0.5, length = 50 }}\n\
             workload.k = 10\nvariant = [{{ use = 'hash-map' }}]"
        ));
        sandbox.rows(TIMINGS)
    };
    let real = footprints("'4M'", "200k").measured("hash-map", 4_000_000, "footprint_bytes");
    let rows = footprints("'2k'", "2k");
    let most = rows.find("hash-map", 4_000_000, "footprint_bytes", "fit").high.unwrap();
    assert!(real < most && most < 1.7 * real, "{most} for {real}");
}
