//! Growth laws learned with no model, against real runs at the target.

use crate::common::{Rows, Sandbox, assert_close, assert_says, membership, structures};

fn run(top: &str, variants: &[&str]) -> (Rows, String) {
    let sandbox = Sandbox::zoo();
    let variants: Vec<String> = variants.iter().map(|name| format!("use = '{name}'")).collect();
    let variants: Vec<&str> = variants.iter().map(String::as_str).collect();
    let rows = sandbox.run(&membership(&format!("{top}\nworkload.max_probes = 10"), &variants));
    (rows, sandbox.read("reports/latest/t/report.md"))
}

/// The fit at `n`, which must hold what was really measured there.
#[track_caller]
fn held(rows: &Rows, variant: &str, n: u64) -> [f64; 2] {
    let (fit, real) =
        (rows.find(variant, n, "live_bytes", "fit"), rows.measured(variant, n, "live_bytes"));
    let [low, _, high] = fit.get_interval();
    assert!((low..=high).contains(&real), "{fit:?} {real}");
    [fit.low, fit.high].map(|end| end.unwrap() / real)
}

#[test]
fn projections_land_within_one_percent_and_inside_their_bands() {
    let variants = [
        "presized-boxes",
        "index-map",
        "std-btree",
        "grow-1.5",
        "grow-phi",
        "two-tables",
        "two-ratios",
        "sharded",
        "vec",
        "shrunk-vec",
        "arena",
        "early-change",
    ];
    let (rows, report) = run("sizes = ['3k', '30k', '300k', '1.5M']\ntarget = '1.5M'", &variants);
    for variant in variants {
        for metric in ["live_bytes", "peak_bytes"] {
            let (fit, real) = (
                rows.find(variant, 1_500_000, metric, "fit"),
                rows.measured(variant, 1_500_000, metric),
            );
            assert_close(fit.value.unwrap(), real, 0.01);
            let [low, _, high] = fit.get_interval();
            assert!((low..=high).contains(&real), "{fit:?}");
            assert!(fit.high.unwrap() >= 1.0099 * fit.value.unwrap(), "{fit:?}");
        }
    }
    let laws = [
        "32 bytes per key, plus a table of 9 bytes per slot that doubles at 87.5% full",
        "16 tables of 9 bytes per slot",
        "grows 1.5x",
    ];
    assert_says(&report, &laws);
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn staircases_reach_the_known_bytes_at_100x() {
    let (rows, report) =
        run("sizes = ['500k']\ntarget = '50M'", &["hashbrown", "vec", "boxed-digest-set"]);
    for (variant, bytes) in [
        ("hashbrown", 603_983_872.0),
        ("vec", 536_870_912.0),
        ("boxed-digest-set", 2_203_983_872.0),
    ] {
        assert_close(
            rows.find(variant, 50_000_000, "live_bytes", "fit").value.unwrap(),
            bytes,
            1e-4,
        );
    }
    assert_says(&report, &["58,720,257"]);
}

#[test]
fn growth_that_follows_no_simple_law_gets_a_range_that_holds() {
    let variants = ["late-change", "n-log-n", "quadratic"];
    let (rows, _) = run("sizes = ['1k', '10k', '100k', '3M']\ntarget = '3M'", &variants);
    let [late, log, _] = variants.map(|variant| held(&rows, variant, 3_000_000));
    assert!(late[1] / late[0] > 2.0 && log[1] / log[0] < 1.3, "{late:?} {log:?}");
}

#[test]
fn a_rough_figure_says_so_and_why_and_only_a_ceiling_gives_none() {
    for (top, variant, said) in [
        ("sizes = [10]\ntarget = '1M'", "vec", &["(rough: ", "too few sizes"][..]),
        (
            "sizes = ['100k']\ntarget = 8388608",
            "vec",
            &["(rough: ", "a resize may fall on either side"],
        ),
        (
            "sizes = ['100k']\ntarget = '10M'",
            "quadratic",
            &["(rough: ", "is still rising", "adding the size"],
        ),
        (
            "sizes = ['100k']\ntarget = '1B'",
            "capped-vec",
            &["There is no projection", "cannot pass 1 GiB"],
        ),
    ] {
        let (rows, report) = run(top, &[variant]);
        assert_eq!(
            rows.0.iter().any(|row| row.source == "fit"),
            variant != "capped-vec",
            "{report}"
        );
        assert_says(&report, said);
    }
    let ceiling = |n: &str| {
        let variant = format!("use = 'vec', ceiling = {{ n = '{n}', why = 'Its ids are short.' }}");
        Sandbox::zoo()
            .run(&membership("sizes = ['9k']\ntarget = '1M'", &[&variant]))
            .0
            .iter()
            .any(|row| row.source == "fit")
    };
    assert_eq!([ceiling("1M"), ceiling("999k")], [true, false]);
}

#[test]
fn whole_builds_and_other_settings_are_projected_from_builds_that_heapfit_adds() {
    let (rows, _) =
        run("sizes = ['50k', '1.7M']\ntarget = '1.7M'", &["late-presize", "shrunk-vec"]);
    assert!(
        ["late-presize", "shrunk-vec"]
            .iter()
            .all(|variant| held(&rows, variant, 1_700_000)[1] < 1.03)
    );
    let rows = Sandbox::zoo().run(&structures(
        "sizes = ['100k', '5M']\ntarget = '5M'",
        &["use = 'by-halves'", "use = 'numbered'"],
    ));
    assert!(
        ["by-halves", "numbered"].iter().all(|variant| held(&rows, variant, 5_000_000)[1] < 1.03)
    );

    // Keys of 100 bytes take 112, and 2^21 slots of 17 bytes hold 1M of them.
    let longer = "sizes = ['20k']\nkeys = { source = 'text', length = 8 }\ntarget = { n = '1M', keys.length = 100 }";
    let fit =
        run(longer, &["texts"]).0.find("texts", 1_000_000, "live_bytes", "fit").value.unwrap();
    assert_close(fit, 112e6 + 17.0 * 2f64.powi(21), 0.01);
}

#[test]
fn with_no_sizes_it_builds_larger_until_the_range_is_narrow_and_does_so_every_time() {
    let sandbox = Sandbox::zoo();
    let spec = |effort: &str| {
        structures(&format!("target = '30M'\n{effort}"), &["use = 'waves'", "use = 'small-boxes'"])
    };
    let rows = sandbox.run(&spec(""));
    let fit = rows.find("waves", 30_000_000, "live_bytes", "fit");
    assert_close(fit.value.unwrap(), 8.0 * 81_920.0 * 512.0, 0.001);
    assert_close(fit.high.unwrap(), fit.value.unwrap(), 0.03);
    assert_eq!(sandbox.run(&spec("")).0, rows.0);

    sandbox.run(&spec("effort = '100k'"));
    assert_says(&sandbox.read("reports/latest/t/answer.json"), &["of waves is rough", "effort = "]);
    assert_says(
        &sandbox.refusal(&spec("sizes = [9]\neffort = '1M'")),
        &["sizes that heapfit picks"],
    );
    assert_says(&sandbox.refusal(&structures("", &["use = 'waves'"])), &["give a `target`"]);
}

#[test]
#[cfg(feature = "peers")]
fn a_cache_with_no_model_is_projected_though_its_keys_repeat() {
    let spec = "family = 'cache'\nsizes = ['20k', '700k']\ntarget = '700k'\nworkload = { requests = 1000, warmup = 0 }\nvariant = [{ use = 'lru-crate' }]";
    assert!(held(&Sandbox::new().run(spec), "lru-crate", 700_000)[1] < 1.5);
}

#[test]
fn banded_models_hold_from_sparse_to_full() {
    for keys in [
        "source = 'u64'",
        "source = 'ids', universe = 300000",
        "source = 'ids'",
        "source = 'ids', universe = '10B'",
    ] {
        let variants: &[&str] =
            if cfg!(feature = "peers") { &["btree-set", "roaring"] } else { &["btree-set"] };
        let (rows, _) = run(
            &format!("sizes = [1, 11, 12, 100, 4000, '20k', '60k']\nkeys = {{ {keys} }}"),
            variants,
        );
        rows.assert_none_disagree();
        for variant in variants {
            let row = rows.find(variant, 60_000, "live_bytes", "measured");
            assert_close(row.value.unwrap(), row.expected.unwrap(), 0.03);
        }
    }
}
