//! The crate `qfilter`: a quotient filter, which keeps fingerprints and so can remove them.

use anyhow::Result;
use qfilter::{Filter, FilterSpecs, filter_specs};

use super::super::sizing::sized_by_rate;
use crate::family::bytes;
use crate::family::membership::Set;
use crate::keys::Key;
use crate::models::fingerprint;
use crate::variant::Variant;

/// With the seed that keys are hashed with.
struct Quotient(Filter, u64);

impl Set for Quotient {
    fn insert(&mut self, key: Key) -> Result<()> {
        // Two keys may share a fingerprint, and removing one must not lose the other.
        self.0.insert_fingerprint(true, key.hash64(self.1))?;
        Ok(())
    }

    fn remove(&mut self, key: Key) -> Result<()> {
        self.0.remove_fingerprint(key.hash64(self.1));
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.contains_fingerprint(key.hash64(self.1)))
    }

    fn as_sync(&self) -> Option<&(dyn Set + Sync)> {
        Some(self)
    }
}

pub fn variant() -> Variant {
    sized_by_rate(
        "qfilter",
        |n, fp| {
            filter_specs(n, fp).map_err(|_| {
                "its fingerprints of at most 64 bits cannot reach this rate: raise `fp`".into()
            })
        },
        |setup, specs: &FilterSpecs| {
            let filter = Filter::new(specs.max_capacity, specs.max_error_ratio);
            Quotient(filter.expect("these are the crate's own specs"), setup.seed)
        },
        |n, specs| {
            let (p, cv) = fingerprint::rate(n, specs.fingerprint_bits.into(), 1);
            bytes::blocks(&[(specs.memory_bytes_max as u64, 1)]).fp_rate(p, cv)
        },
    )
    .about("The crate qfilter: a quotient filter, which can remove keys")
    .removes(|_| 0)
}
