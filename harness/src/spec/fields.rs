//! The settings of a spec that belong to no family, key source or variant.

use crate::models::allocator::Allocator;
use crate::record::Candidate;
use crate::variant::{Kind, Param};

/// The largest size or target.
pub const MAX_N: u64 = 1_000_000_000_000_000;

pub const TITLE: Param<Option<String>> =
    Param::text("title", "The question; the file's name if left out");
pub const NOTES: Param<Option<String>> = Param::text("notes", "Prose for the report");
pub const SEED: Param<u64> =
    Param::count("seed", 0, u64::MAX, "Decides all keys and hashes").or("1");
pub const N: Param<u64> = Param::count("n", 1, MAX_N, "A size").required();
pub const NAME: Param<Option<String>> =
    Param::text("name", "What reports call it; `use` if left out");
pub const LIMIT: Param<Option<f64>> = Param::new(
    "limit",
    Kind::Percent,
    "How much worse than the baseline any metric but time may be",
);
pub const EFFORT: Param<Option<u64>> = Param::count(
    "effort",
    1,
    MAX_N,
    "With no `sizes`: the largest size that is built for a narrower range; 2M if left out",
);
pub const ALLOCATOR: Param<Option<String>> = Param::choice(
    Candidate::ALLOCATOR,
    &Allocator::NAMES,
    "What footprints are measured on; `system` if left out, and a list compares them",
);
pub const CEILING_N: Param<Option<u64>> = Param::count("n", 1, u64::MAX, "The most items");
pub const CEILING_BYTES: Param<Option<u64>> =
    Param::new("bytes", Kind::Bytes, "The most live bytes");
pub const WHY: Param<String> =
    Param::text("why", "The reason, as a sentence for the report").required();
