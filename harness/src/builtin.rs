//! The list of heapfit's own variants.

use crate::external;
use crate::family::{cache, codes, membership, ring, top_k};
use crate::variant::{Registry, Variant};

impl Registry {
    /// All of heapfit's own variants.
    pub fn builtin() -> Self {
        let families =
            [membership::builtin, codes::builtin, top_k::builtin, ring::builtin, cache::builtin];
        let seeded = families.iter().flat_map(|family| family()).map(Variant::repeatable);
        seeded.chain(external::builtin()).fold(Self::default(), |registry, mut variant| {
            // One that must be told what to run is the user's own structure.
            variant.is_builtin = variant.fields.iter().all(|field| !field.required);
            variant.is_user_defined = false;
            registry.with(variant)
        })
    }
}
