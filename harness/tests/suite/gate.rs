//! The regression gate.

use serde_json::Value;

use crate::baseline::shell_cache;
use crate::common::{Sandbox, assert_says, membership};

const CHECK: &str = "check --baseline base";

/// A sandbox whose baseline is a run of `spec`.
fn accepted(spec: &str) -> Sandbox {
    let sandbox = Sandbox::zoo();
    sandbox.run(spec);
    sandbox.exits(0, "check --baseline base --accept");
    sandbox
}

/// 100k keys take 1,183,744 bytes, on top of which the quirk takes `bytes`.
fn quirky(top: &str, quirk: &str, bytes: u64) -> String {
    let variant = format!("use = 'quirky', params = {{ quirk = '{quirk}', bytes = {bytes} }}");
    membership(&format!("sizes = ['100k']\n{top}"), &[&variant])
}

#[track_caller]
fn check(sandbox: &Sandbox, spec: &str, code: i32) -> String {
    sandbox.write("t.toml", spec);
    sandbox.command("run t.toml").output().unwrap();
    sandbox.exits(code, CHECK).out
}

#[test]
fn bytes_may_rise_to_the_limit_and_no_further() {
    let sandbox = accepted(&quirky("", "leak", 16));
    assert_says(&check(&sandbox, &quirky("", "leak", 16), 0), &["passed"]);
    check(&sandbox, &quirky("", "leak", 4096), 0);
    let diff = check(&sandbox, &quirky("", "leak", 8192), 3);
    assert_says(
        &diff,
        &[
            "failed",
            "quirky",
            "| 100k | 1.13 MiB | 1.14 MiB |",
            "live_bytes",
            "requested_bytes",
            "+0.691%",
            "limit 0.5%",
        ],
    );
    check(&sandbox, &quirky("gate.limit = '1%'", "leak", 8192), 0);
    let diff =
        check(&sandbox, &quirky("gate = { limit = '1%', peak_bytes = '0.1%' }", "leak", 8192), 3);
    let failures = diff.lines().rfind(|line| line.starts_with("| quirky")).unwrap();
    assert!(failures.contains("peak_bytes") && !failures.contains("live_bytes"), "{diff}");
    let own_limit =
        quirky("gate.limit = '0.1%'", "leak", 8192).replace("params", "gate.limit = '1%', params");
    check(&sandbox, &own_limit, 0);
}

#[test]
fn one_more_byte_in_each_key_fails_even_where_rounding_hides_it() {
    let spec = |length| {
        membership(
            &format!("sizes = ['10k']\nkeys = {{ source = 'text', length = {length} }}"),
            &["use = 'boxed-set'"],
        )
    };
    let diff = check(&accepted(&spec(50)), &spec(51), 3);
    assert_says(&diff, &["keys.length was 50, and is now 51", "requested_bytes"]);
    assert!(!diff.contains("live_bytes"), "{diff}");
}

#[test]
fn one_regression_is_one_line_at_the_target_and_then_the_two_laws() {
    let spec = |length| {
        membership(
            &format!(
                "sizes = ['1k', '10k', '100k']\ntarget = '100M'\nkeys = {{ source = 'text', length = {length} }}"
            ),
            &["use = 'boxed-set'"],
        )
    };
    let diff = check(&accepted(&spec(48)), &spec(64), 3);
    let lines = Vec::from_iter(diff.lines().filter(|line| line.starts_with("| boxed-set")));
    assert!(lines.len() == 1 && !diff.contains("_ns"), "{diff}");
    // 100M keys of 48 and of 64 bytes, and 2^27 slots of 17.
    assert_says(lines[0], &["| live_bytes | 100M | *≈6.60 GiB* | *≈8.09 GiB* | +22.6% |"]);
    assert_says(&diff, &["Before: 48", "After: 64"]);
}

#[test]
fn memory_around_the_allocator_is_gated_at_its_own_tolerance() {
    let sandbox = accepted(&quirky("", "mmap", 10 << 20));
    check(&sandbox, &quirky("", "mmap", 10 << 20), 0);
    assert_says(
        &check(&sandbox, &quirky("", "mmap", 10_800_000), 3),
        &["wider than its limit of 0.5%"],
    );
}

#[test]
fn another_process_is_allowed_its_tolerance_or_the_limit_and_no_more() {
    for (before, after, tolerance, top, code, said) in [
        (1_000_000, 1_090_000, 0, "", 3, "limit 0.5%"),
        (16_000, 24_000, 0, "gate.live_bytes = '0%'", 3, "limit 0%"),
        (1_000_000, 1_093_000, 8192, "", 3, "uncertainty 1.2%"),
        (1_000_000, 1_008_000, 8192, "", 0, "within their uncertainty"),
    ] {
        let sandbox = Sandbox::new();
        shell_cache(&sandbox, before, tolerance, top);
        sandbox.exits(0, "run t.toml");
        sandbox.exits(0, "check --accept");
        shell_cache(&sandbox, after, tolerance, top);
        sandbox.exits(0, "run t.toml");
        assert_says(&sandbox.exits(code, "check").out, &[said]);
    }
}

#[test]
fn a_rate_too_small_to_count_is_gated_and_budgeted_by_its_model() {
    let spec = |top: &str, variant: &str| {
        membership(&format!("sizes = ['10k']\n{top}"), &[&format!("name = 'f', {variant}")])
    };
    let sandbox = accepted(&spec("", "use = 'bloom', params.fp = 1e-12"));
    let loose = "use = 'bloom', params.fp = 1e-6";
    assert_says(&check(&sandbox, &spec("", loose), 3), &["| fp_rate | 10k | *≈1e-12* | *≈1e-6* |"]);
    let budget = |max: &str| {
        format!(
            "target = '10k'\nbudget = [{{ variant = 'f', metric = 'fp_rate', n = '10k', max = {max} }}]"
        )
    };
    let sandbox = accepted(&spec("", loose));
    assert_says(
        &check(&sandbox, &spec(&budget("1e-11"), loose), 3),
        &["fp_rate 1e-6 is over 1e-11"],
    );
    check(&sandbox, &spec(&budget("2e-6"), loose), 0);
    let unmodelled = spec(&budget("1e-11"), "use = 'std-btree'");
    assert_says(&check(&accepted(&unmodelled), &unmodelled, 3), &["too few events"]);
}

#[test]
fn growth_that_turns_quadratic_fails_and_so_does_a_projection_that_is_lost() {
    let spec = |variant: &str| {
        membership(
            "sizes = ['100k']\ntarget = '10M'\ngate.limit = '20%'",
            &[&format!("name = 'x', use = {variant}")],
        )
    };
    let sandbox = accepted(&spec("'hashbrown'"));
    let diff = check(&sandbox, &spec("'quadratic'"), 3);
    assert_says(&diff, &["| live_bytes | 10M | *≈"]);
    assert!(!diff.contains("| 100k |"), "{diff}");
    let capped = spec("'hashbrown', ceiling = { n = '5M', why = 'Its ids run out.' }");
    assert_says(&check(&sandbox, &capped, 3), &["Its ids run out."]);
}

#[test]
fn a_rough_figure_fails_only_once_it_leaves_its_range() {
    let spec =
        |sizes: &str| membership(&format!("{sizes}\ntarget = '10M'"), &["use = 'late-change'"]);
    let sandbox = accepted(&spec("sizes = ['100k']"));
    assert_says(&sandbox.read("reports/latest/t/answer.json"), &["rough"]);
    // A larger size gives another figure, and a better one, for the same code.
    check(&sandbox, &spec("sizes = ['100k', '500k']"), 0);
}

#[test]
fn a_changed_limit_or_budget_comes_first_with_what_it_lets_through() {
    let budget =
        "budget = [{ variant = 'quirky', metric = 'live_bytes', n = '100k', max = '2 MB' }]";
    let sandbox = accepted(&quirky(budget, "leak", 16));
    let diff = check(&sandbox, &quirky("gate.limit = '500%'", "leak", 1_183_744), 0);
    let order = [
        "only because a limit was changed",
        "was 0.5%, and is now 500%",
        "at most 2,000,000 B at 100k, and is now gone",
        "| 1.13 MiB | 2.26 MiB |",
        "2.26 MiB is over 1.91 MiB",
        "differs",
    ];
    assert_says(&diff, &order);
    assert!(order.map(|part| diff.find(part)).is_sorted(), "{diff}");
}

#[test]
fn a_worse_rate_or_a_new_disagreement_fails() {
    let spec = |params| {
        membership(
            "sizes = [1000]\nworkload = {}",
            &[&format!("use = 'quirky', params = {{ {params} }}")],
        )
    };
    let sandbox = accepted(&spec("fp = 0.01"));
    assert_says(&check(&sandbox, &spec("fp = 0.0115"), 3), &["fp_rate", "uncertainty"]);
    assert_says(&check(&sandbox, &spec("fp = 0.01, claim = 0.02"), 3), &["turned to disagree"]);
    assert_says(&check(&sandbox, &spec("fp = 0.005"), 0), &["Improvements:", "| 1% | 0.501% |"]);
}

#[test]
fn other_seeds_raise_no_false_alarm_even_for_a_noisy_filter_with_no_model() {
    let spec = |seed| {
        membership(
            &format!("seed = {seed}\nsizes = [50]\nworkload = {{}}"),
            &["use = 'small-filter', params.bytes = 40"],
        )
    };
    let sandbox = accepted(&spec(0));
    for seed in 1..12 {
        assert_says(&check(&sandbox, &spec(seed), 0), &["seed was 0"]);
    }
}

#[test]
fn a_projection_that_rises_fails_though_no_measurement_does() {
    let spec = |bits| {
        membership(
            "sizes = [1000]\ntarget = '500M'",
            &[&format!("use = 'u64-set', params.bits = {bits}")],
        )
    };
    assert_says(
        &check(&accepted(&spec(64)), &spec(60), 3),
        &["| fp_rate | 500M | *≈2.71e-11* | *≈4.34e-10* |", "bits of u64-set was 64"],
    );
}

#[test]
fn missing_and_failed_cells_fail_and_new_ones_pass() {
    let spec = |variants: &[&str]| membership("sizes = [20]", variants);
    let (a, b) = ("use = 'bloom', name = 'a'", "use = 'quirky', name = 'bee'");
    let sandbox = accepted(&spec(&[a, b]));
    assert_says(&check(&sandbox, &spec(&[a]), 3), &["bee", "no such cell"]);
    assert_says(
        &check(&sandbox, &spec(&[a, &format!("{b}, params.quirk = 'error'")]), 3),
        &["the store is full"],
    );
    assert_says(
        &sandbox.exits(2, "check --baseline base --accept").err,
        &["`bee` at 20 is failed"],
    );
    assert_says(&check(&sandbox, &spec(&[b, "use = 'u64-set'", a]), 0), &["With new cells (1)"]);
    sandbox.exits(0, "run t.toml --only a");
    sandbox.exits(3, CHECK);
    assert_says(&sandbox.exits(2, "check --baseline base --accept").err, &["--only"]);
}

#[test]
fn budgets_hold_at_a_size_and_at_the_target() {
    let spec = |variant, metric, n, max| {
        let budget = format!(
            "budget = [{{ variant = '{variant}', metric = '{metric}', n = '{n}', max = {max} }}]"
        );
        membership(
            &format!("sizes = ['100k']\ntarget = '50M'\n{budget}"),
            &["use = 'vec'", "use = 'bloom'"],
        )
    };
    let sandbox = accepted(&spec("vec", "live_bytes", "50M", "'520 MiB'"));
    sandbox.exits(0, CHECK);
    assert_says(
        &check(&sandbox, &spec("vec", "live_bytes", "50M", "'513 MiB'"), 3),
        &["end of its range"],
    );
    assert_says(
        &check(&sandbox, &spec("vec", "live_bytes", "50M", "'512 MB'"), 3),
        &["| live_bytes | 50M |", "512 MiB is over 488 MiB"],
    );
    assert_says(
        &check(&sandbox, &spec("bloom", "fp_rate", "50M", "'0.5%'"), 3),
        &["| fp_rate | 50M |", "is over 0.5%"],
    );
    check(&sandbox, &spec("bloom", "peak_bytes", "100k", "1000"), 3);
    check(&sandbox, &spec("vec", "fp_rate", "50M", "0.1"), 2);
    assert_says(&sandbox.exits(2, CHECK).err, &["matches nothing"]);
}

#[test]
fn a_baseline_that_could_fail_nothing_is_an_error() {
    let sandbox = accepted(&quirky("", "none", 0));
    let whole = sandbox.read("base/t.jsonl");
    sandbox.exits(2, "check --baseline nowhere");
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.exits(2, "check --baseline empty");
    let without_end = &whole[..whole.trim_end().rfind('\n').unwrap()];
    for (text, cause) in [
        ("", "is empty"),
        (without_end, "unfinished"),
        (&whole.replace("\"status\":\"ok\"", "\"status\":7"), "t.jsonl:2: damaged"),
        (&whole.replace("\"format\":2,\"run\"", "\"format\":99,\"other\""), "format version 99"),
    ] {
        sandbox.write("base/t.jsonl", text);
        assert_says(&sandbox.exits(2, CHECK).err, &[cause]);
    }
    sandbox.write("base/t.jsonl", format!("\u{feff}{}", whole.replace('\n', "\r\n")));
    sandbox.exits(0, CHECK);
}

#[test]
fn the_comparison_comes_as_json_worst_first() {
    let sandbox = accepted(&quirky("", "leak", 16));
    check(&sandbox, &quirky("", "leak", 20_000), 3);
    let json: Value =
        serde_json::from_str(&sandbox.exits(3, "check --baseline base --format json").out).unwrap();
    assert_eq!((&json["passed"], &json["changes"][0]["kind"]), (&false.into(), &"worse".into()));
    let live =
        |change: &Value| change["after"].as_f64().unwrap() - change["before"].as_f64().unwrap();
    assert_eq!(live(&json["changes"][0]), 20_480.0 - 16.0);
    let json: Value =
        serde_json::from_str(&sandbox.exits(3, "check --baseline base --format bencher").out)
            .unwrap();
    assert_eq!(json["t/quirky/100000/measured"]["keys"]["value"], 100_000.0);
    assert!(json["t/quirky/100000/measured"]["fp_rate"]["upper_value"].is_number());
}
