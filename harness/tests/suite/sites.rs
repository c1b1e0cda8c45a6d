//! Where the bytes are, and what a failed gate says of that.

use serde::Deserialize;

use crate::common::{Sandbox, assert_close, assert_says, structures};

#[derive(Debug, Deserialize)]
struct Site {
    variant: String,
    n: u64,
    site: String,
    source: String,
    live_bytes: f64,
    blocks: f64,
}

#[test]
fn sites_add_up_and_each_is_projected_to_what_a_real_run_holds() {
    let sandbox = Sandbox::zoo();
    let spec = structures(
        "sizes = ['10k', '500k']\ntarget = '500k'",
        &["use = 'users', params.change = 'clone'", "use = 'whole'"],
    );
    let rows = sandbox.run(&spec.replace("workload = {}", "workload.churn = 0"));
    let text = sandbox.read("reports/latest/t/sites.csv");
    let sites: Vec<Site> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    for variant in ["users", "whole"] {
        let of = |n: u64, source: &str| {
            Vec::from_iter(
                sites
                    .iter()
                    .filter(|site| (&*site.variant, site.n, &*site.source) == (variant, n, source)),
            )
        };
        for n in [10_000, 500_000] {
            let total =
                |figure: fn(&&Site) -> f64| of(n, "measured").iter().map(figure).sum::<f64>();
            assert_eq!(
                [total(|site| site.live_bytes), total(|site| site.blocks)],
                ["live_bytes", "blocks"].map(|metric| rows.measured(variant, n, metric))
            );
        }
        let (real, fit) = (of(500_000, "measured"), of(500_000, "fit"));
        assert_eq!(
            real.iter().find(|site| site.site == "zoo::living::name").unwrap().live_bytes,
            32.0 * 5e5,
            "{text}"
        );
        for real in real.iter().filter(|site| site.live_bytes > 1e5) {
            assert_close(
                fit.iter().find(|site| site.site == real.site).expect(&text).live_bytes,
                real.live_bytes,
                0.02,
            );
        }
    }
    assert_says(
        &sandbox.read("reports/latest/t/report.md"),
        &["Where the bytes are", "](plot-heap.svg)", "debug = 1"],
    );
    assert_says(
        &sandbox.read("reports/latest/t/plot-heap.svg"),
        &["users at 500k: ≈", "zoo::living::profile"],
    );
}

#[test]
fn a_failed_gate_opens_with_the_function_that_grew() {
    let sandbox = Sandbox::zoo();
    let spec = |change: &str| {
        structures("sizes = ['3k']", &[&format!("use = 'users', params.change = '{change}'")])
    };
    sandbox.run(&spec("none"));
    sandbox.exits(0, "check --accept");
    for (change, said) in [
        ("clone", &["zoo::living::Users::index went from 0"][..]),
        ("wide", &["zoo::living::profile went from 64", " to 80"]),
        ("forget", &["users leaks 96", "zoo::living::profile went from 64", "after churn"]),
    ] {
        sandbox.run(&spec(change));
        let diff = sandbox.exits(3, "check").out;
        assert_says(&Vec::from_iter(diff.lines().take(4)).join("\n"), said);
    }
}
