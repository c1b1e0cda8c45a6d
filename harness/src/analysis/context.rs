//! What, besides the code, differs between two runs of an experiment.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::value::{Values, show};
use crate::record::Header;

/// Everything that could explain a changed figure, by its name in the comparison.
fn facts(header: &Header) -> BTreeMap<(u8, String), String> {
    let (host, plan) = (&header.run.host, &header.plan);
    let mut facts = BTreeMap::new();
    let machine = [
        ("OS", host.os.clone()),
        ("architecture", host.arch.clone()),
        ("CPU", host.cpu.clone()),
        ("cores", host.cores.to_string()),
        ("page size", host.page_size.to_string()),
    ];
    facts.extend(machine.map(|(name, value)| ((0, format!("host {name}")), value)));
    facts.extend(
        header
            .run
            .versions
            .iter()
            .map(|(tool, version)| ((1, format!("{tool} version")), version.clone())),
    );
    let mut add =
        |name: &str, value: String| facts.insert((2, format!("{}: {name}", plan.name)), value);
    add("seed", plan.seed.to_string());
    plan.inputs.get("key file").map(|hash| add("key file's hash", hash.chars().take(8).collect()));
    let mut table = |name: &str, values: &Values| {
        // The hash says whether a key file is the same, wherever it is now.
        for (key, value) in values.iter().filter(|(key, _)| *key != "path") {
            add(&format!("{name}.{key}"), show(value));
        }
    };
    table("keys", &plan.keys);
    table("workload", &plan.workload);
    if let Some(target) = &plan.target {
        let own = |at: &Values, base: &Values| {
            at.clone().into_iter().filter(|(k, v)| base.get(k) != Some(v)).collect()
        };
        table("target", &Values::from([("n".into(), target.n.into())]));
        table("target.keys", &own(&target.keys, &plan.keys));
        table("target.workload", &own(&target.workload, &plan.workload));
    }
    facts
}

/// One line for each difference in the host, the tools, the workload or a variant's settings.
pub fn differences(old: &Header, new: &Header) -> Vec<String> {
    let line = |name: &str, before: Option<String>, after: Option<String>| {
        let [before, after] = [before, after].map(|value| value.unwrap_or("unset".into()));
        (before != after).then(|| format!("{name} was {before}, and is now {after}"))
    };
    let (before, after) = (facts(old), facts(new));
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let facts = names
        .into_iter()
        .filter_map(|name| line(&name.1, before.get(name).cloned(), after.get(name).cloned()));
    let mut lines: Vec<String> = facts.collect();
    let olds: BTreeMap<_, _> =
        old.plan.variants.iter().map(|variant| (&variant.label, variant)).collect();
    for after in &new.plan.variants {
        let Some(before) = olds.get(&after.label) else { continue };
        let name = |setting: &str| format!("{}: {setting} of {}", new.plan.name, after.label);
        lines.extend(line(&name("use"), Some(before.uses.clone()), Some(after.uses.clone())));
        for param in before.params.keys().chain(after.params.keys()).collect::<BTreeSet<_>>() {
            lines.extend(line(
                &name(param),
                before.params.get(param).map(show),
                after.params.get(param).map(show),
            ));
        }
    }
    lines
}
