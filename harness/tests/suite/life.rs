//! Structures given as closures, and life after the fill.

use crate::common::{Sandbox, assert_close, assert_says, membership, structures};

#[test]
fn a_hash_map_doubles_under_churn_and_a_tree_gives_its_bytes_back() {
    let rows =
        Sandbox::zoo().run(&structures("sizes = ['100k']", &["use = 'words'", "use = 'tree'"]));
    let each = |variant, metric| rows.measured(variant, 100_000, metric) / 1e5;
    for (metric, bytes) in [
        ("live_bytes", 22.3),
        ("steady_bytes", 44.6),
        ("churn_peak_bytes", 66.9),
        ("drained_bytes", 44.6),
    ] {
        assert_close(each("words", metric), bytes, 0.003);
    }
    assert_eq!(rows.measured("words", 100_000, "blocks"), 1.0);
    assert!(each("tree", "drained_bytes") < 0.01);
    assert_eq!([each("words", "leak_bytes"), each("tree", "leak_bytes")], [0.0; 2]);
}

#[test]
fn later_life_is_projected_to_what_a_real_run_holds() {
    let sandbox = Sandbox::zoo();
    // A table is 76% full at the target, and 44% at the measured size.
    let top = "sizes = ['14.5k', '200k']\ntarget = '200k'";
    let rows = sandbox.run(&structures(top, &["use = 'words'", "use = 'whole'"]));

    let lives = ["steady_bytes", "churn_peak_bytes", "drained_bytes", "blocks"]
        .map(|metric| ("words", metric));
    for (variant, metric) in lives
        .into_iter()
        .chain(["live_bytes", "peak_bytes", "blocks"].map(|metric| ("whole", metric)))
    {
        let (fit, real) =
            (rows.find(variant, 200_000, metric, "fit"), rows.measured(variant, 200_000, metric));
        assert!((fit.low.unwrap()..=fit.high.unwrap()).contains(&real), "{fit:?} is not {real}");
        assert_close(fit.value.unwrap(), real, 0.02);
    }
}

#[test]
fn growth_that_does_not_level_off_is_a_leak_in_the_first_line() {
    let sandbox = Sandbox::zoo();
    let rows = sandbox.run(&structures(
        "sizes = [3000]",
        &["use = 'users', params.change = ['forget', 'log', 'none']"],
    ));
    let leak = |change: &str| rows.measured(&format!("users change={change}"), 3000, "leak_bytes");
    assert_eq!([leak("forget"), leak("none")], [32.0 + 64.0, 0.0]);
    // A vector of words holds from one to two for each.
    assert!((8.0..=16.0).contains(&leak("log")));
    let report = sandbox.read("reports/latest/t/report.md");
    assert!(
        report.lines().nth(2).unwrap().starts_with("**users change=forget leaks 96"),
        "{report}"
    );
}

#[test]
fn a_figure_of_its_own_is_stored_gated_and_budgeted() {
    let sandbox = Sandbox::zoo();
    let spec = |top: &str, change: &str| {
        structures(
            &format!("sizes = [100]\n{top}"),
            &[&format!("use = 'sample', params.change = '{change}'")],
        )
    };
    assert_eq!(sandbox.run(&spec("", "none")).measured("sample", 100, "gap"), 10.0);
    sandbox.exits(0, "check --accept");
    sandbox.run(&spec("", "wide"));
    assert_says(&sandbox.exits(3, "check").out, &["| gap | 100 | 10 | 20 |"]);
    sandbox
        .run(&spec("budget = [{ variant = 'sample', metric = 'gap', n = 100, max = 9 }]", "none"));
    assert_says(&sandbox.exits(3, "check").out, &["gap 10 is over 9"]);
}

#[test]
fn sets_that_can_remove_are_churned_and_advice_covers_their_peak() {
    let sandbox = Sandbox::new();
    let advice =
        sandbox.exits(0, "advise --keys 7000 --universe 1M --fp 1% --deletes --format csv");
    assert_says(&advice.err, &["bloom: it cannot remove keys"]);
    let advised =
        Vec::from_iter(advice.out.lines().skip(1).map(|line| Vec::from_iter(line.split(','))));
    assert_eq!(advised[0][0], "qfilter");
    let names = advised.iter().map(|row| row[0]).chain(["btree-set", "roaring", "bloom"]);
    let variants = Vec::from_iter(names.map(|name| format!("use = '{name}'")));
    let top = "sizes = [7000]\nworkload = { churn = 20, max_probes = 10000 }\nkeys = { source = 'ids', universe = '1M' }";
    let rows = sandbox.run(&membership(top, &Vec::from_iter(variants.iter().map(String::as_str))));
    rows.assert_none_disagree();
    for row in &advised {
        assert_close(
            rows.measured(row[0], 7000, "churn_peak_bytes"),
            row[3].parse().unwrap(),
            0.001,
        );
    }
    assert!(
        rows.measured("btree-set", 7000, "drained_bytes") < 200.0
            && rows.measured("roaring", 7000, "steady_bytes") > 14_000.0
    );
    assert_says(
        &sandbox.read("reports/latest/t/report.md"),
        &["It cannot remove keys, so it was not churned"],
    );
}

#[test]
fn a_set_that_can_remove_is_checked_for_leaks_by_default() {
    let rows =
        Sandbox::zoo().run(&crate::common::membership("sizes = [2000]", &["use = 'leaky-set'"]));
    assert_close(rows.measured("leaky-set", 2000, "leak_bytes"), 64.0, 0.02);
}

#[test]
fn a_structure_has_its_description_its_model_and_a_limit_in_bytes() {
    let sandbox = Sandbox::zoo();
    assert_says(&sandbox.exits(0, "list structure").out, &["One byte for each item"]);
    let rows =
        sandbox.run(&structures("sizes = ['2^20']\ntarget = '2^30'", &["use = 'modelled-array'"]));
    assert_eq!(rows.find("modelled-array", 1 << 20, "live_bytes", "measured").verdict, "agree");
    assert_eq!(rows.model("modelled-array", 1 << 30, "live_bytes"), f64::from(1 << 30));
    let answer: serde_json::Value =
        serde_json::from_str(&sandbox.read("reports/latest/t/answer.json")).unwrap();
    let limit_gibibytes = answer["limit_bytes"].as_f64().unwrap() / f64::from(1 << 30);
    assert!((1.0..1.21).contains(&limit_gibibytes), "{answer}");
    assert_says(
        answer["answer"].as_str().unwrap(),
        &[&format!("Set a limit of {limit_gibibytes:.1} GiB")],
    );
}
