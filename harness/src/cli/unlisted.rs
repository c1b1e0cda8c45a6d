//! Measures the user's registered structures that no spec names.

use std::path::PathBuf;

use anyhow::Result;

use super::{init, tell};
use crate::base::number;
use crate::family::{membership, structure};
use crate::spec::{self, Spec};
use crate::variant::{Registry, Variant};

/// Each family that has a default spec, that spec's name, and its text without any variants.
const DEFAULT_SPECS: [(&str, &str, &str); 2] = [
    (structure::FAMILY.name, "structures", init::STRUCTURES_SPEC_HEADER),
    (membership::FAMILY.name, "sets", init::SETS_SPEC_HEADER),
];
const MAX_NAMED_VARIANTS: usize = 5;

fn list_unlisted_variants<'a>(registry: &'a Registry, specs: &[Spec]) -> Vec<&'a Variant> {
    let is_listed = |variant: &Variant| {
        specs.iter().flat_map(|spec| &spec.variants).any(|listed| std::ptr::eq(*listed, variant))
    };
    registry.list_user_variants().filter(|variant| !is_listed(variant)).collect()
}

/// Adds a spec with default settings for each family's unlisted variants.
pub fn add_default_specs<'a>(registry: &'a Registry, specs: &mut Vec<Spec<'a>>) -> Result<()> {
    let has_spec_files = !specs.is_empty();
    for (family, name, header) in DEFAULT_SPECS {
        let mut variants = list_unlisted_variants(registry, specs);
        variants.retain(|variant| {
            variant.family.name == family && variant.fields.iter().all(|field| !field.required)
        });
        if let Some(text) = init::format_spec(header, variants) {
            let path = PathBuf::from(format!(
                "{}{name}.toml",
                if has_spec_files { "unlisted-" } else { "" }
            ));
            let mut spec = spec::from_text(&path, &text, registry)?;
            spec.plan.path.clear();
            specs.push(spec);
        }
    }
    Ok(())
}

/// Names the registered variants that this run does not measure.
pub fn warn_of_unlisted_variants(registry: &Registry, specs: &[Spec]) {
    let names = Vec::from_iter(
        list_unlisted_variants(registry, specs).iter().map(|variant| format!("`{}`", variant.name)),
    );
    if !names.is_empty() {
        tell(&format!(
            "note: registered, but in no spec of this run, and so not measured: {}",
            number::list(names, "and", MAX_NAMED_VARIANTS)
        ));
    }
}
