//! That a report's first line answers its question.

use serde_json::{Value, json};

use crate::common::{Sandbox, assert_close, assert_says, checkout, membership};

/// The first line of the report `name`, and its answer.json, which must agree with it.
fn answer(sandbox: &Sandbox, name: &str) -> (String, Value) {
    let read = |file: &str| sandbox.read(&format!("reports/latest/{name}/{file}"));
    let stored: Value = serde_json::from_str(&read("answer.json")).unwrap();
    let (line, report) =
        (stored["answer"].as_str().unwrap().to_string(), read("report.md").replace('\\', ""));
    assert_eq!(report.lines().nth(2).unwrap(), format!("**{line}**"));
    for loser in stored["rejected"].as_array().unwrap() {
        assert!(!stored["recommended"].as_array().unwrap().contains(&loser["variant"]));
        assert_says(&report, &[loser["reason"].as_str().unwrap()]);
    }
    (line, stored)
}

fn ask(sandbox: &Sandbox, top: &str, variants: &[&str]) -> (String, Value) {
    sandbox.run(&membership(top, variants));
    answer(sandbox, "t")
}

fn reason<'a>(stored: &'a Value, label: &str) -> &'a str {
    let mut rejected = stored["rejected"].as_array().unwrap().iter();
    rejected.find(|loser| loser["variant"] == label).unwrap()["reason"].as_str().unwrap()
}

/// The number after the first `≈`.
fn predicted(line: &str) -> f64 {
    line.split('≈').nth(1).unwrap().split(' ').next().unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn the_shipped_experiments_answer_their_titles() {
    let sandbox = Sandbox::new();
    sandbox.exits(
        0,
        &format!(
            "report --results {} --reports reports/latest",
            checkout("results/baseline").display()
        ),
    );
    let (line, stored) = answer(&sandbox, "dedup-ingest");
    assert_eq!(stored["recommended"], json!(["Bloom fp=7.35e-22"]), "{line}");
    assert_says(reason(&stored, "Bloom fp=1e-8"), &["is required"]);
    let (line, stored) = answer(&sandbox, "cache-scan");
    assert_says(&line, &["Choose LFU or quick_cache for every scan", "LRU does not qualify"]);
    assert_says(reason(&stored, "LRU scan=6000"), &["kept 0,"]);
    assert_says(reason(&stored, "Optimum scan=6000"), &["a bound"]);
    assert_says(&answer(&sandbox, "filter-shootout").0, &["≈571 MiB to ≈1.12 GiB at 500M"]);
    let (line, stored) = answer(&sandbox, "consistent-hashing");
    assert_says(&line, &["needs ≈267 points"]);
    assert_says(reason(&stored, "Modulo"), &["75"]);
    for name in ["bloom-accuracy", "fingerprint-width"] {
        let (line, stored) = answer(&sandbox, name);
        assert!(line.starts_with(if stored["yes"] == true { "Yes" } else { "No" }), "{line}");
    }
    let line = answer(&sandbox, "fingerprint-width").0;
    assert_says(&line, &["No: Two sets is worse than Double width", "all 9", " times."]);
    let (line, stored) = answer(&sandbox, "short-codes");
    assert_eq!(stored["recommended"], json!(["Permutation"]), "{line}");
    assert_says(reason(&stored, "Store lookup"), &["reads"]);
    assert_says(reason(&stored, "Bloom"), &["codes lost"]);
    let (line, stored) = answer(&sandbox, "top-k");
    assert_says(&line, &["Choose Partitions for 6B"]);
    assert_says(reason(&stored, "Count-min"), &["recall"]);
}

#[test]
fn a_variant_that_was_never_measured_cannot_win_on_its_model() {
    let sandbox = Sandbox::new();
    let variants = ["use = 'bitmap'", "use = 'boxed-set'"];
    let top = "sizes = [1000]\ntarget = '4B'\nkeys = { source = 'ids', universe = '2^32' }\ngoal.minimize = 'live_bytes'";
    sandbox.write("t.toml", membership(top, &variants));
    sandbox.command("run t.toml --memory 200MB").output().unwrap();
    let (line, stored) = answer(&sandbox, "t");
    assert_eq!(stored["recommended"], json!(["boxed-set"]), "{line}");
    assert_says(reason(&stored, "bitmap"), &["never measured"]);
}

#[test]
fn the_nearest_miss_a_tie_and_an_unknown_rate_are_said_as_such() {
    let sandbox = Sandbox::zoo();
    let top = |require: &str| {
        format!(
            "sizes = ['10k']\ntarget = '1M'\ngoal = {{ minimize = 'live_bytes', require.{require} }}"
        )
    };
    let (line, stored) =
        ask(&sandbox, &top("fp_rate.max = 1e-4"), &["use = 'bloom', params.fp = [0.01, 0.001]"]);
    assert_says(&line, &["Nothing qualifies. The nearest is bloom fp=0.001"]);
    assert_eq!(stored["recommended"], json!([]));
    let variants =
        ["use = 'bloom', name = 'A'", "use = 'bloom', name = 'B'", "use = 'small-filter'"];
    let (line, stored) = ask(&sandbox, &top("fp_rate.max = 0.02"), &variants);
    assert_says(&line, &["Choose A or B (a tie)"]);
    assert_says(reason(&stored, "small-filter"), &["no figure"]);
}

#[test]
fn the_most_keys_that_fit_come_from_the_model_or_the_law() {
    let sandbox = Sandbox::zoo();
    let top = "sizes = ['100k']\ngoal = { maximize = 'n', require.live_bytes.max = '8 GiB' }";
    // 2^36 bits, at -ln(0.01) / ln(2)^2 for each key.
    assert_close(predicted(&ask(&sandbox, top, &["use = 'bloom'"]).0), 2f64.powi(36) / 9.585, 1e-3);
    // A vector of words, which doubles. At 2^30 it takes all 8 GiB, and its band would not fit.
    let most = |top: &str| predicted(&ask(&sandbox, top, &["use = 'vec'"]).0);
    assert_says(&ask(&sandbox, top, &["use = 'vec'"]).0, &["≈530,000,000 keys or more"]);
    assert_close(most(&top.replace("8 GiB", "9 GiB")), 2f64.powi(30), 2e-3);
}

#[test]
fn a_declared_ceiling_binds_a_model_as_it_does_a_law() {
    let sandbox = Sandbox::zoo();
    let capped =
        |name: &str, at: &str| format!("use = '{name}', ceiling = {{ {at}, why = 'Short ids.' }}");
    let top = "sizes = ['10k']\ntarget = '1M'\ngoal.minimize = 'live_bytes'";
    for at in ["n = '999k'", "bytes = '1 MB'"] {
        let (line, stored) = ask(&sandbox, top, &[&capped("bloom", at), "use = 'u64-set'"]);
        assert_says(&line, &["Choose u64-set", "There is no figure for bloom."]);
        assert_says(&stored["warnings"].to_string(), &["Short ids."]);
    }
    let top = "sizes = ['100k']\ngoal = { maximize = 'n', require.live_bytes.max = '8 GiB' }";
    let most = |name, at| predicted(&ask(&sandbox, top, &[&capped(name, at)]).0);
    assert_eq!(["bloom", "vec"].map(|name| most(name, "n = '3M'")), [3e6; 2]);
    // An eighth of the keys that 8 GiB holds, and half of the 2^27 words that would fill 1 GiB.
    assert_close(most("bloom", "bytes = '1 GiB'"), 2f64.powi(33) / 9.585, 1e-3);
    assert_close(most("vec", "bytes = '1 GiB'"), 2f64.powi(26), 2e-3);
}

#[test]
fn a_far_smaller_variant_that_only_just_misses_is_in_the_first_line() {
    let sandbox = Sandbox::new();
    let top = |most: &str| {
        format!(
            "sizes = ['100k']\ntarget = '100M'\ngoal = {{ minimize = 'peak_bytes', require.fp_rate.max = '{most}' }}"
        )
    };
    let variants = ["use = 'boxed-set'", "use = 'bloom', params.fp = 0.01"];
    // The textbook's bits with 7 probes, and not 6.64, give (1 - e^(-7 / 9.585))^7.
    let (line, _) = ask(&sandbox, &top("1%"), &variants);
    assert_says(
        &line,
        &[
            "Choose boxed-set",
            "program. bloom, with peak memory ≈114 MiB, only just misses",
            "≈1.004%",
        ],
    );
    assert!(!ask(&sandbox, &top("0.5%"), &variants).0.contains("bloom"));
}

#[test]
fn the_most_that_fit_come_from_the_model_where_the_law_is_rough_and_are_otherwise_left_open() {
    let sandbox = Sandbox::zoo();
    // Keys lengthen from 20 bytes to 120 along the file, as in a sorted one.
    let lines = (0..50_000).map(|i| format!("{i:0>width$}\n", width = 20 + i / 500));
    sandbox.write("k.txt", String::from_iter(lines));
    let goal = "goal = { maximize = 'n', require.footprint_bytes.max = '8 GiB' }";
    let top = format!("keys = {{ source = 'file', path = 'k.txt', type = 'text' }}\n{goal}");
    let (line, _) = ask(&sandbox, &top, &["use = 'boxed-set'"]);
    // glibc takes 85 bytes for the mean key, and 2^27 slots take 17 each.
    let truth = (2f64.powi(33) - 17.0 * 2f64.powi(27)) / 85.0;
    assert!((0.7 * truth..truth).contains(&predicted(&line)), "{line}");
    let (line, _) = ask(&sandbox, &format!("sizes = ['100k']\n{goal}"), &["use = 'late-change'"]);
    assert_says(&line, &["keys or more (rough)"]);
}

#[test]
fn a_comparison_names_both_sides_and_what_it_lets_pass() {
    let sandbox = Sandbox::new();
    let line = |fp: f64| {
        let pair = format!("['bloom fp={fp}', 'bloom fp=0.1']");
        sandbox.run(&format!(
            "family = 'membership'\nsizes = ['100k']\ngoal = {{ compare = 'fp_rate', pairs = [{pair}] }}\n\
             variant = [{{ use = 'bloom', params.fp = [0.1, {fp}] }}]"
        ));
        answer(&sandbox, "t").0
    };
    let parts =
        ["Yes: bloom fp=0.09 is as good as bloom fp=0.1", "the one comparison, to within 10%."];
    assert_says(&line(0.09), &parts);
    assert_says(&line(0.3), &["No: bloom fp=0.3 is worse than bloom fp=0.1", "by 3 times."]);
}

#[test]
fn a_sweep_in_which_nothing_qualifies_says_so() {
    let goal = "{ minimize = 'live_bytes', require.live_bytes.max = 9, for_each = 'fp' }";
    let top = format!("sizes = [1000]\ngoal = {goal}");
    let (line, _) = ask(&Sandbox::new(), &top, &["use = 'bloom', params.fp = [0.1, 0.01]"]);
    assert!(line.starts_with("Nothing qualifies for any fp"), "{line}");
}

#[test]
fn with_no_goal_only_what_is_no_worse_on_any_count_is_named() {
    let sandbox = Sandbox::new();
    let (line, stored) = ask(&sandbox, "sizes = ['10k']", &["use = 'boxed-set'", "use = 'bloom'"]);
    assert_says(&line, &["no variant is best on every count"]);
    assert_eq!(stored["recommended"], json!([]));
    let (_, stored) = ask(
        &sandbox,
        "sizes = ['10k']\nkeys.source = 'u64'",
        &["use = 'boxed-set'", "use = 'inline-set'"],
    );
    assert_eq!(stored["recommended"], json!(["inline-set"]));
}

#[test]
fn a_broken_budget_is_in_the_first_line_of_the_terminal() {
    let sandbox = Sandbox::new();
    let top = "sizes = ['10k']\nbudget = [{ variant = 'bloom', metric = 'live_bytes', n = '10k', max = 1000 }]";
    sandbox.write("t.toml", membership(top, &["use = 'bloom'"]));
    assert_says(
        sandbox.exits(0, "run t.toml").out.lines().nth(1).unwrap(),
        &["A budget is broken."],
    );
}
