//! The variants that a program knows.

use super::{Family, Variant};

/// The variants that specs may name. The default is empty.
#[derive(Default)]
pub struct Registry {
    variants: Vec<Variant>,
}

impl Registry {
    /// Adds a variant. It replaces one of the same family and name, so that a new built-in
    /// variant can never take the place of yours.
    ///
    /// # Panics
    /// If a figure of its own has the name of another kind of metric.
    pub fn with(mut self, variant: impl Into<Variant>) -> Self {
        let variant = variant.into();
        self.variants.retain(|v| (v.family.name, &v.name) != (variant.family.name, &variant.name));
        let mut family = self.of(variant.family.name).next().map_or(variant.family, |v| v.family);
        for metric in &variant.metrics {
            match family.all_metrics().iter().find(|known| known.name == metric.name) {
                Some(known) => assert!(
                    known == metric,
                    "`{}` is already another metric: rename the figure of `{}`",
                    metric.name,
                    variant.name
                ),
                // A registry lasts as long as its program.
                None => {
                    family = Box::leak(Box::new(Family {
                        metrics: [family.metrics, std::slice::from_ref(metric)].concat().leak(),
                        ..family.clone()
                    }))
                }
            }
        }
        self.variants.push(variant);
        self.variants
            .iter_mut()
            .filter(|v| v.family.name == family.name)
            .for_each(|v| v.family = family);
        self
    }

    /// The families that have variants, in the order in which they were added.
    pub fn families(&self) -> Vec<&'static Family> {
        let mut families: Vec<&'static Family> = Vec::new();
        for variant in &self.variants {
            if families.iter().all(|family| family.name != variant.family.name) {
                families.push(variant.family);
            }
        }
        families
    }

    /// The variants of one family.
    pub fn of<'a>(&'a self, family: &str) -> impl Iterator<Item = &'a Variant> {
        self.variants.iter().filter(move |variant| variant.family.name == family)
    }

    /// Returns the variants that the user's program has added.
    pub(crate) fn list_user_variants(&self) -> impl Iterator<Item = &Variant> {
        self.variants.iter().filter(|variant| variant.is_user_defined)
    }

    /// The variant of this family and name.
    pub fn get(&self, family: &str, name: &str) -> Option<&Variant> {
        self.of(family).find(|variant| variant.name == name)
    }
}
