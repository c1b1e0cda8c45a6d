//! The `[goal]` table, and the sizes at which models meet it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::fields::MAX_N;
use super::shape::{self, PROJECTIONS, SIZE};
use super::table::{Checked, Node, Problem, Section, choose, one_or_many};
use super::{budget, value};
use crate::external::runtime::Runtime;
use crate::family::life::CHURN;
use crate::models::last_where;
use crate::record::goal::{Choice, Comparison, Goal, Requirement, Sizes};
use crate::record::{Model, Plan, metric::Role};
use crate::variant::{Family, Field, Kind, Setup, Variant};

/// The metric that `node` names, or `None` for the word `other`.
fn metric_or(node: Node, plan: &Plan, other: Option<&str>) -> Checked<Option<String>> {
    let names: Vec<&str> = plan.metrics.iter().map(|metric| &*metric.name).chain(other).collect();
    Ok(plan.metrics.get(choose(node, "metric", &names)?).map(|metric| metric.name.to_string()))
}

fn choice(table: &Section, node: Node, plan: &Plan, family: &Family) -> Checked<Choice> {
    let (objective, required) = (metric_or(node, plan, Some(SIZE))?, table.child("require")?);
    required.allow("metric", &shape::require(family))?;
    let mut require = Vec::new();
    for metric in plan.metrics.iter().filter(|metric| required.get(&metric.name).is_some()) {
        let bounds = required.child(&metric.name)?;
        bounds.allow("field", &shape::requirement(metric))?;
        let (min, max) = budget::bounds(&bounds, metric)?;
        require.push(Requirement { metric: metric.name.to_string(), min, max });
    }
    if objective.is_none() && (require.is_empty() || table.get("n").is_some()) {
        let help =
            "say what limits the size, such as require = { peak_bytes = { max = \"8 GiB\" } }";
        return Err(Problem::new(
            node.span(),
            "a goal of `n` needs `require`, and takes no `n` of its own",
        )
        .help(help));
    }
    let mut swept: Vec<&str> =
        plan.variants.iter().flat_map(|v| &v.swept).map(|name| &**name).collect();
    swept.dedup();
    let for_each =
        table.get("for_each").map(|node| choose(node, "swept parameter", &swept)).transpose()?;
    Ok(Choice {
        objective,
        maximize: table.get("maximize").is_some(),
        require,
        for_each: for_each.map(|place| swept[place].into()),
        n: table.get("n").map(|_| budget::known_size(table, plan, "the goal")).transpose()?,
    })
}

fn pairs(node: Node, plan: &Plan) -> Checked<Vec<[String; 2]>> {
    let names: Vec<&str> = plan.variants.iter().flat_map(|v| [&*v.name, &*v.label]).collect();
    let labels = |node: Node| {
        let name = names[choose(node, "variant", &names)?];
        Ok(Vec::from_iter(
            plan.variants.iter().filter(|v| v.answers_to(name)).map(|v| v.label.clone()),
        ))
    };
    let mut pairs = Vec::new();
    for pair in one_or_many(node, "pairs")? {
        match &one_or_many(pair, "pairs")?.into_iter().map(labels).collect::<Checked<Vec<_>>>()?[..]
        {
            [ours, theirs] if theirs.len() == 1 || theirs.len() == ours.len() => {
                pairs.extend(
                    ours.iter().zip(theirs.iter().cycle()).map(|(a, b)| [a.clone(), b.clone()]),
                );
            }
            _ => {
                let help = "write pairs = [[\"Ours\", \"Theirs\"]]";
                return Err(Problem::new(
                    pair.span(),
                    "a pair is two variants, or two sweeps of one length",
                )
                .help(help));
            }
        }
    }
    Ok(pairs)
}

pub fn read(root: &Section, plan: &Plan, family: &Family) -> Checked<Option<Goal>> {
    let Some(node) = root.get("goal") else { return Ok(None) };
    let (table, forms) = (root.open(node, "goal")?, shape::goals(family));
    table.allow("field", &forms.concat())?;
    let meant = forms.iter().find_map(|form| Some((form, table.get(&form[0].name)?)));
    let Some((form, first)) = meant else {
        return Err(Problem::new(node.span(), "the goal asks nothing")
            .help("give `minimize`, `maximize`, `holds` or `compare`"));
    };
    table.allow(&format!("field of a goal with `{}`:", form[0].name), form)?;
    Ok(Some(match &*form[0].name {
        "holds" => match metric_or(first, plan, Some(PROJECTIONS))? {
            Some(metric) => Goal::ModelsHold(metric),
            None if plan.target.as_ref().is_some_and(|target| plan.sizes.contains(&target.n)) => {
                Goal::ProjectionsHold
            }
            None => {
                return Err(Problem::new(
                    first.span(),
                    "to test the projections, `sizes` must include the target",
                ));
            }
        },
        "compare" => {
            let metric = metric_or(first, plan, None)?
                .filter(|name| plan.metric(name).is_some_and(|m| m.role != Role::Fact));
            let within = Field {
                name: "within",
                about: "",
                kind: Kind::Percent,
                default: None,
                required: false,
            };
            Goal::Compare(Comparison {
                metric: metric.ok_or_else(|| {
                    Problem::new(
                        first.span(),
                        "this metric is neither better nor worse when it is higher",
                    )
                })?,
                pairs: pairs(
                    table.require("pairs", "write pairs = [[\"Ours\", \"Theirs\"]]")?,
                    plan,
                )?,
                within: table
                    .get("within")
                    .map(|node| value::read(node, &within, table.dir))
                    .transpose()?
                    .and_then(|share| share.as_f64()),
            })
        }
        _ => Goal::Choose(choice(&table, first, plan, family)?),
    }))
}

/// A variant's model, with the bound that it puts on the footprint of a fill in heapfit's own process.
fn with_footprint(variant: &Variant, setup: &Setup) -> Model {
    let model = variant.expect(setup);
    let is_churned = setup.workload.get(CHURN.field.name).is_some_and(|churn| churn != 0);
    if variant.needs.is_some() || is_churned { model } else { Runtime::Rust.with_footprint(model) }
}

/// For each requirement that the variant has a model of, the sizes at which it is met.
pub fn sizes_that_meet(
    variant: &Variant,
    setup: Setup,
    ceiling: &super::ceiling::Declared,
    require: &[Requirement],
) -> BTreeMap<String, Option<Sizes>> {
    let known = RefCell::new(BTreeMap::<u64, Option<Model>>::new());
    let is_met = |n: u64, requirement: &Requirement| {
        let mut known = known.borrow_mut();
        let model = known.entry(n).or_insert_with(|| {
            let setup = Setup { n, ..setup.clone() };
            variant
                .validate(&setup)
                .ok()
                .map(|()| ceiling.bound(with_footprint(variant, &setup), n))
        });
        Some(requirement.is_met(model.as_ref()?.named(&requirement.metric)?.ends()))
    };
    let doublings: Vec<u64> = (0..=MAX_N.ilog2()).map(|power| 1 << power).collect();
    let solve = |requirement: &Requirement| {
        let found: Vec<(u64, Option<bool>)> =
            doublings.iter().map(|&n| (n, is_met(n, requirement))).collect();
        found.iter().find(|found| found.1.is_some())?;
        // A tiny structure may meet it by a luck of rounding, so the longest run of sizes is taken.
        let runs = found.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1 == Some(true));
        let holds = |n: u64| is_met(n, requirement) == Some(true);
        let sizes = runs.max_by_key(|run| run.len()).map(|run| {
            let (first, last) = (run[0].0, run[run.len() - 1].0);
            Sizes {
                from: last_where(first / 2, first, |n| !holds(n)) + 1,
                to: last_where(last, MAX_N.min(2 * last), holds),
            }
        });
        Some((requirement.metric.clone(), sizes))
    };
    require.iter().filter_map(solve).collect()
}
