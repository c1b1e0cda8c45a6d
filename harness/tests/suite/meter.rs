//! The meter, against known answers.

use serde_json::Value;

use crate::common::{Sandbox, assert_close, assert_says, membership};

fn quirk(name: &str, bytes: u64) -> String {
    format!("use = 'quirky', name = '{name}', params = {{ quirk = '{name}', bytes = {bytes} }}")
}

fn cells(sandbox: &Sandbox) -> Vec<Value> {
    let lines = sandbox.read("results/latest/t.jsonl");
    lines
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).unwrap().get("cell").cloned())
        .collect()
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn boxed_strings_hold_the_known_bytes() {
    let top = "sizes = ['1k', '100k', '1M']\nkeys.source = 'sha256-hex'";
    let rows = Sandbox::new().run(&membership(top, &["use = 'boxed-set'"]));
    for (n, bytes) in [(1000, 100_864.0), (100_000, 8_632_320.0), (1_000_000, 99_655_680.0)] {
        assert_eq!(rows.measured("boxed-set", n, "live_bytes"), bytes);
    }
    assert_close(rows.measured("boxed-set", 1_000_000, "peak_bytes"), 112.2e6, 1e-3);
    rows.assert_none_disagree();
}

#[test]
fn small_leaks_spikes_and_other_threads_are_seen_to_the_byte() {
    let quirks = [
        quirk("none", 0),
        quirk("leak", 16),
        quirk("spike", 4096),
        quirk("thread", 65536),
        quirk("print", 0),
    ];
    let rows =
        Sandbox::zoo().run(&membership("sizes = [100_000]", &quirks.each_ref().map(|q| &**q)));
    let extra = |name, metric| {
        rows.measured(name, 100_000, metric) - rows.measured("none", 100_000, metric)
    };
    let verdict = |name| &rows.find(name, 100_000, "live_bytes", "measured").verdict;
    assert_eq!((extra("leak", "live_bytes"), &**verdict("leak")), (16.0, "disagree"));
    assert_eq!((extra("spike", "live_bytes"), extra("spike", "peak_bytes")), (0.0, 4096.0));
    assert_eq!(extra("thread", "live_bytes"), 65536.0);
    assert_eq!((&**verdict("none"), &**verdict("print")), ("agree", "agree"));
}

#[test]
fn a_sample_rises_with_a_large_block_and_the_step_is_placed_exactly() {
    let sandbox = Sandbox::zoo();
    sandbox.run(&membership("sizes = [1000]", &[&quirk("leak", 64 << 20), &quirk("none", 0)]));
    let series = &cells(&sandbox)[0]["outcome"]["series"];
    assert!(series[0]["n"].as_array().unwrap().len() <= 64 && series[0]["phase"] == "fill");
    // Resident adds jemalloc's metadata, 2 MiB at a time.
    for (column, tolerance) in
        [("live", 0.0), ("allocated", 0.01), ("active", 0.01), ("resident", 0.1), ("rss", 0.05)]
    {
        let column = series[0]["columns"][column].as_array().unwrap();
        let rise = column.last().unwrap().as_f64().unwrap() - column[0].as_f64().unwrap();
        assert_close(rise, 67_108_864.0, tolerance);
    }
    assert_eq!((&series[1]["name"], &series[1]["n"][0]), (&"steps".into(), &5.into()));
    let timings = sandbox.rows("reports/latest/t/timings.csv");
    assert!(timings.measured("leak", 1000, "rss_bytes") > 67e6);
    assert!(timings.measured("none", 1000, "rss_bytes") < 40e6, "RSS came from an earlier cell");
}

#[test]
fn memory_around_the_allocator_is_counted_as_approximate() {
    let sandbox = Sandbox::zoo();
    let quirks = [quirk("none", 0), quirk("mmap", 8 << 20), quirk("malloc", 8 << 20)];
    let rows = sandbox.run(&membership("sizes = [200_000]", &quirks.each_ref().map(|q| &**q)));
    let heap = rows.find("none", 200_000, "live_bytes", "measured");
    assert_eq!(heap.low, None);
    for (name, metric) in [("mmap", "live_bytes"), ("mmap", "peak_bytes"), ("malloc", "live_bytes")]
    {
        let row = rows.find(name, 200_000, metric, "measured");
        assert_close(row.value.unwrap() - heap.value.unwrap(), 8_388_608.0, 0.05);
        assert!(row.get_interval().is_sorted_by(|a, b| a < b));
    }
    assert_says(&sandbox.read("results/latest/t.jsonl"), &["approximate"]);
}

#[test]
fn a_structure_with_no_heap_is_not_free() {
    let rows = Sandbox::zoo().run(&membership("sizes = [100]", &["use = 'inline'"]));
    assert_eq!(rows.measured("inline", 100, "live_bytes"), 8192.0);
}

#[test]
fn the_peak_shows_a_rehash_that_churn_alone_causes() {
    let variant = "use = 'quirky', params = { quirk = 'churn', bytes = [0, 100_000] }";
    let rows = Sandbox::zoo().run(&membership("sizes = [10]", &[variant]));
    let peak = |label| rows.measured(label, 10, "peak_bytes");
    // Tables of 4,096 and 8,192 slots are held together at first, and then of 8,192 and 16,384.
    assert_close(peak("quirky bytes=0"), 9.0 * 12_288.0, 0.1);
    assert_close(peak("quirky bytes=100000"), 9.0 * 24_576.0, 0.05);
}
