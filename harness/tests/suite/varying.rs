//! Subjects that differ from build to build, and programs with threads and blocks of their own.

use crate::common::{Sandbox, assert_close, assert_says, membership};

#[test]
fn an_unseeded_sharded_map_raises_no_alarm_and_a_real_rise_does() {
    let sandbox = Sandbox::zoo();
    // Four shards a core are each near a doubling.
    let near = 112 * (4 * std::thread::available_parallelism().unwrap().get()).next_power_of_two();
    let spec = |extra: f64| {
        membership(
            &format!("sizes = [{near}, {}]", 10 * near),
            &[&format!("use = 'dash-map', params.extra = {extra:.0}")],
        )
    };
    let rows = sandbox.run(&spec(0.0));
    let small = rows.find("dash-map", near as u64, "live_bytes", "measured");
    assert!(small.get_interval().is_sorted_by(|a, b| a < b));
    assert_says(&sandbox.read("reports/latest/t/report.md"), &["varies from build to build"]);
    sandbox.exits(0, "check --accept");
    for _ in 0..3 {
        sandbox.run(&spec(0.0));
        assert_says(&sandbox.exits(0, "check").out, &["vary from build to build"]);
    }
    sandbox.run(&spec(0.05 * rows.measured("dash-map", 10 * near as u64, "live_bytes")));
    sandbox.exits(3, "check");
}

#[test]
fn a_cache_with_its_own_housekeeping_is_gated_too() {
    let sandbox = Sandbox::zoo();
    let spec = |extra: f64| {
        format!(
            "family = 'cache'\nsizes = [5000]\nkeys.source = 'u64'\nvariant = [{{ use = 'moka', params.extra = {extra:.0} }}]"
        )
    };
    let live = sandbox.run(&spec(0.0)).measured("moka", 5000, "live_bytes");
    sandbox.exits(0, "check --accept");
    sandbox.run(&spec(0.0));
    sandbox.exits(0, "check");
    sandbox.run(&spec(0.1 * live));
    sandbox.exits(3, "check");
}

#[test]
fn what_main_and_its_threads_hold_is_not_the_subjects() {
    let sandbox = Sandbox::zoo().with("ZOO_BUSY_MAIN", "1");
    let spec = |variants: &[&str]| membership("sizes = [1000]\nworkload.max_probes = 10", variants);
    let rows = sandbox.run(&spec(&["use = 'idle'", "use = 'frees-mains'", "use = 'logs'"]));
    let live = |variant| rows.measured(variant, 1000, "live_bytes");
    assert_eq!([live("idle"), live("frees-mains")], [20_480.0 + 24_576.0; 2]);
    assert_close(live("logs"), live("idle"), 0.001);
    sandbox.write("t.toml", spec(&["use = 'built-by-worker'"]));
    assert_says(&sandbox.exits(1, "run t.toml").err, &["100000 B of it", "started before"]);
}

#[test]
fn huge_pages_for_all_change_no_figure() {
    let variants = [
        "use = 'bloom'",
        "use = 'hashbrown'",
        "use = 'quirky', params = { quirk = 'mmap', bytes = 100_000 }",
    ];
    let spec = membership("sizes = ['1k', '40k']", &variants);
    // jemalloc then asks for huge pages on every mapping, as a kernel set to `always` gives them.
    let forced = Sandbox::zoo().with("_RJEM_MALLOC_CONF", "thp:always").run(&spec);
    for (forced, plain) in forced.0.iter().zip(Sandbox::zoo().run(&spec).0) {
        assert_close(
            forced.value.unwrap(),
            plain.value.unwrap(),
            if plain.variant == "quirky" { 0.05 } else { 0.0 },
        );
    }
}
