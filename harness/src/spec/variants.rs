//! The `[[variant]]` tables, with their sweeps expanded.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::fields::{ALLOCATOR, LIMIT, NAME};
use super::table::{Checked, Problem, Section, choose, one_or_many};
use super::{MAX_CELLS, shape, value};
use crate::base::secret;
use crate::base::value::{Values, show};
use crate::meter::plain;
use crate::models::allocator::Allocator;
use crate::record::metric::Role;
use crate::record::{Candidate, Model};
use crate::variant::{Family, Field, Kind, Registry, Variant};

/// Where a candidate came from.
pub struct Origin<'a, 'r> {
    pub variant: &'r Variant,
    pub table: Section<'a>,
    pub params: Section<'a>,
}

/// Adds the limits of a `gate` table to those that it inherits.
fn limits(
    gate: &Section,
    family: &Family,
    mut limits: BTreeMap<String, f64>,
) -> Checked<BTreeMap<String, f64>> {
    gate.allow("metric", &shape::gate(family))?;
    for metric in family.all_metrics() {
        // Time gates only where it is named.
        let general = gate.get("limit").filter(|_| metric.role != Role::Timing);
        if let Some(node) = gate.get(&metric.name).or(general) {
            let limit = value::read(node, &LIMIT.field, gate.dir)?;
            limits.insert(metric.name.to_string(), limit.as_f64().unwrap_or_default());
        }
    }
    Ok(limits)
}

/// Every combination of the parameters' values, and the names of those given as lists.
fn sweep(params: &Section, fields: &[Field]) -> Checked<(Vec<Values>, Vec<String>)> {
    let is_swept = |field: &Field| {
        field.kind != Kind::Words
            && params.get(field.name).is_some_and(|node| node.get_ref().is_array())
    };
    let (swept, fixed): (Vec<Field>, Vec<Field>) = fields.iter().partition(|field| is_swept(field));
    let mut combinations = vec![params.values(&fixed)?];
    for field in &swept {
        let node = params.require(field.name, "")?;
        let items = one_or_many(node, field.name)?;
        if combinations.len() * items.len() > MAX_CELLS {
            return Err(Problem::new(
                node.span(),
                format!("the sweep passes the limit of {MAX_CELLS} cells"),
            ));
        }
        let values = items.iter().map(|item| value::read(item, field, params.dir));
        let values: Vec<Value> = values.collect::<Checked<_>>()?;
        let with = |base: &Values, value: &Value| {
            base.clone().into_iter().chain([(field.name.into(), value.clone())]).collect()
        };
        combinations = combinations
            .iter()
            .flat_map(|base| values.iter().map(move |v| with(base, v)))
            .collect();
    }
    Ok((combinations, swept.iter().map(|field| field.name.into()).collect()))
}

/// The spec's `allocator`, as a sweep of one parameter.
fn allocators(root: &Section) -> Checked<(Vec<Values>, Vec<String>)> {
    let (settings, swept) = sweep(root, &[ALLOCATOR.field])?;
    let named =
        settings.iter().filter_map(|values| Allocator::named(ALLOCATOR.read(values)?.as_bytes()));
    if let Some(name) =
        named.filter(|&named| plain::of(named).is_none()).map(Allocator::name).next()
    {
        let message = format!("this program was built without {name}");
        let span = root.require(ALLOCATOR.field.name, "")?.span();
        return Err(Problem::new(span, message).help(format!("turn on heapfit's feature `{name}`")));
    }
    Ok((settings, swept))
}

pub fn read<'a, 'r>(
    root: &Section<'a>,
    family: &Family,
    registry: &'r Registry,
) -> Checked<(Vec<Candidate>, Vec<Rc<Origin<'a, 'r>>>)> {
    let known: Vec<&Variant> = registry.of(family.name).collect();
    let known_names: Vec<&str> = known.iter().map(|variant| &*variant.name).collect();
    root.require(
        "variant",
        &format!("add [[variant]], and under it use = \"{}\"", known_names[0]),
    )?;
    let inherited = limits(&root.child("gate")?, family, BTreeMap::new())?;
    let allocators = allocators(root)?;
    let (mut candidates, mut origins, mut labels) = (Vec::new(), Vec::new(), HashSet::new());
    for table in root.children("variant")? {
        let uses =
            table.get("use").map(|node| choose(node, "variant", &known_names)).transpose()?;
        let fields = uses.map_or(&[][..], |place| &known[place].fields);
        if let Some((name, span, _)) =
            table.entries.iter().find(|e| fields.iter().any(|f| f.name == e.0))
            && !["use", "name"].contains(name)
        {
            let help = format!("did you mean params = {{ {name} = ... }}?");
            return Err(Problem::new(span.clone(), format!("unknown field `{name}`")).help(help));
        }
        table.allow("field", &shape::variant(known[uses.unwrap_or(0)]))?;
        let use_node = table.require("use", &format!("choose from {}", known_names.join(", ")))?;
        let variant = known[choose(use_node, "variant", &known_names)?];
        let name = NAME.read(&table.values(&[NAME.field])?).unwrap_or_else(|| variant.name.clone());
        let span = table.get("name").unwrap_or(use_node).span();
        if name.trim().is_empty() {
            return Err(Problem::new(span, "`name` is empty"));
        }
        let params = table.child("params")?;
        params.allow("parameter", &shape::params(variant))?;
        let limits = limits(&table.child("gate")?, family, inherited.clone())?;
        let (mut combinations, mut swept) = sweep(&params, &variant.fields)?;
        // A subject in another process brings its own.
        if variant.needs.is_none() {
            let with_each = |own: Values| {
                allocators
                    .0
                    .iter()
                    .map(move |more| own.clone().into_iter().chain(more.clone()).collect())
            };
            combinations = combinations.into_iter().flat_map(with_each).collect();
            swept.extend(allocators.1.clone());
        }
        if candidates.len() + combinations.len() > MAX_CELLS {
            return Err(Problem::new(
                span,
                format!("the variants pass the limit of {MAX_CELLS} cells"),
            ));
        }
        let origin = Rc::new(Origin { variant, table, params });
        for params in combinations {
            let shown = |name: &String| show(&secret::mask_setting(name, &params[name]));
            let settings = swept.iter().map(|name| format!(" {name}={}", shown(name)));
            let label = format!("{name}{}", settings.collect::<String>());
            if !labels.insert(label.clone()) {
                let help = "give each variant its own `name`, and list no value twice";
                return Err(Problem::new(span, format!("duplicate label `{label}`")).help(help));
            }
            candidates.push(Candidate {
                label,
                name: name.clone(),
                uses: variant.name.clone(),
                params,
                swept: swept.clone(),
                limits: limits.clone(),
                at_target: Model::default(),
                meets: BTreeMap::new(),
                is_bound: variant.is_bound,
                cap: variant.cap.map(String::from),
                largest_n: None,
            });
            origins.push(Rc::clone(&origin));
        }
    }
    Ok((candidates, origins))
}

/// Whether the variants may do different jobs: several of the user's own, or one under several workloads.
pub fn are_unrelated(candidates: &[Candidate], origins: &[Rc<Origin>]) -> bool {
    let own = candidates.iter().zip(origins).filter(|(_, origin)| !origin.variant.is_builtin);
    let is_workload =
        |name: &String| origins[0].variant.family.workload.iter().any(|field| field.name == name);
    own.map(|(candidate, _)| &candidate.name).collect::<HashSet<_>>().len() > 1
        || candidates.iter().flat_map(|candidate| &candidate.swept).any(is_workload)
}
