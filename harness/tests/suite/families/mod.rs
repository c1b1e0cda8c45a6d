//! The other families, and subjects outside the process.

mod cache;
mod cache_policies;
mod codes;
mod heap;
mod jvm;
#[cfg(feature = "redis")]
mod keyspace;
mod models;
mod protocol;
#[cfg(feature = "redis")]
mod redis;
mod ring;
mod starters;
mod top_k;

use crate::common::{Rows, Sandbox, checkout};
use heapfit::internals::Outcome;
use heapfit::keys::KeySource;
use heapfit::{Result, Setup, Variant};
use serde_json::Value;

/// A spec: `top` lines, then variants as the insides of inline tables.
fn spec(family: &str, top: &str, variants: &[&str]) -> String {
    let variants: Vec<String> = variants.iter().map(|variant| format!("{{ {variant} }}")).collect();
    format!("family = '{family}'\n{top}\nvariant = [{}]\n", variants.join(",\n"))
}

/// The results of a shipped experiment, run with `options`.
fn shipped(name: &str, options: &str) -> Rows {
    let sandbox = Sandbox::new();
    sandbox.write("t.toml", std::fs::read(checkout(&format!("experiments/{name}.toml"))).unwrap());
    sandbox.exits(0, &format!("run t.toml {options}"));
    sandbox.rows("reports/latest/t/results.csv")
}

/// Runs a variant in this process, where its bytes mean nothing.
fn measure(variant: &Variant, n: u64, keys: KeySource, workload: Value) -> Result<Outcome> {
    let mut setup = Setup::new(n, keys);
    setup.workload = serde_json::from_value(workload)?;
    variant.measure(&setup, &variant.expect(&setup))
}

/// What a built-in variant's model expects.
fn expected(family: &str, name: &str, n: u64, keys: KeySource, params: Value) -> heapfit::Model {
    let mut setup = Setup::new(n, keys);
    setup.params = serde_json::from_value(params).unwrap();
    heapfit::Registry::builtin().get(family, name).unwrap().expect(&setup)
}

#[track_caller]
fn assert_agree(rows: &Rows, metrics: &[&str]) {
    for metric in metrics {
        let measured =
            rows.0.iter().filter(|row| row.source == "measured" && row.metric == *metric);
        let verdicts: Vec<_> = measured
            .inspect(|row| {
                assert_eq!(
                    row.verdict,
                    if *metric == "false_negatives" || *metric == "keys" {
                        "holds"
                    } else {
                        "agree"
                    },
                    "{row:?}"
                )
            })
            .collect();
        assert!(!verdicts.is_empty(), "no {metric}");
    }
}
