//! The `[[budget]]` tables. One that could match nothing is refused, since it would always pass.

use super::fields::N;
use super::shape;
use super::size::Scale;
use super::table::{Checked, Problem, Section, choose};
use crate::record::{Budget, Metric, Plan};
use crate::variant::{Family, Field};

/// The table's `n`, which must be a size or the target.
pub fn known_size(table: &Section, plan: &Plan, what: &str) -> Checked<u64> {
    let n = Scale::known(plan.in_bytes).read(table.require("n", N.field.about)?, "n")?;
    let known: Vec<u64> =
        plan.sizes.iter().copied().chain(plan.target.iter().map(|t| t.n)).collect();
    if !known.contains(&n) {
        let message = format!("{what} matches nothing: {n} is neither a size nor the target");
        return Err(Problem::new(table.require("n", "")?.span(), message)
            .help(format!("choose from {known:?}")));
    }
    Ok(n)
}

/// The table's `min` and `max` for `metric`, of which it must have one.
pub fn bounds(table: &Section, metric: &Metric) -> Checked<(Option<f64>, Option<f64>)> {
    let bound = |name: &'static str| {
        let field = Field {
            name,
            about: "",
            kind: shape::bound_kind(metric),
            default: None,
            required: false,
        };
        Ok(table.value(&field)?.and_then(|value| value.as_f64()))
    };
    let (min, max) = (bound("min")?, bound("max")?);
    if min.is_none() {
        table.require("max", "give `max` or `min`")?;
    }
    Ok((min, max))
}

pub fn read(table: &Section, plan: &Plan, family: &Family) -> Checked<Budget> {
    table.allow("field", &shape::budget(family))?;
    let mut variants: Vec<&str> =
        plan.variants.iter().flat_map(|v| [&*v.name, &*v.label]).collect();
    variants.dedup();
    let node = table.require("variant", "give the label that the budget is for")?;
    let variant = variants[choose(node, "variant", &variants)?].into();

    let metrics: Vec<&str> = plan.metrics.iter().map(|metric| &*metric.name).collect();
    let node = table.require("metric", &format!("choose from {}", metrics.join(", ")))?;
    let metric = &plan.metrics[choose(node, "metric", &metrics)?];

    let n = known_size(table, plan, "the budget")?;
    let (min, max) = bounds(table, metric)?;
    Ok(Budget { variant, metric: metric.name.to_string(), n, min, max })
}
