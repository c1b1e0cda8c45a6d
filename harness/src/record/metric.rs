//! Describes metrics, so that analysis and reports need know no family.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::base::units::Unit;

/// What a metric says about a variant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// Bytes that it costs.
    Cost,
    /// How well it works, where lower is better.
    Error,
    /// How well it works, where higher is better.
    Quality,
    /// A fact that is neither good nor bad.
    Fact,
    /// Something that the spec and seed do not decide, such as time.
    Timing,
}

/// One measured or predicted quantity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metric {
    /// The name in specs and CSV files.
    pub name: Cow<'static, str>,
    /// The name in reports.
    pub title: Cow<'static, str>,
    /// What it is counted in.
    pub unit: Unit,
    /// What it says about a variant.
    pub role: Role,
    /// Whether it belongs in a report's first table.
    pub headline: bool,
    /// Whether every variant is held to one value, so that meeting it says nothing of a model.
    #[serde(default)]
    pub invariant: bool,
    /// The metric whose model it is worked out from, and is no sounder than.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derived_from: Option<Cow<'static, str>>,
    /// For a share whose curve over the sizes opens a report: what the rest of the whole is called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) complement: Option<Cow<'static, str>>,
    /// Whether the kernel has a say in it, so that no two runs give just the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_noisy: bool,
}

impl Metric {
    /// A metric that reports show in their detail only.
    pub const fn new(name: &'static str, title: &'static str, unit: Unit, role: Role) -> Self {
        let (name, title) = (Cow::Borrowed(name), Cow::Borrowed(title));
        Self {
            name,
            title,
            unit,
            role,
            headline: false,
            invariant: false,
            derived_from: None,
            complement: None,
            is_noisy: false,
        }
    }

    /// Puts the metric in a report's first table.
    pub const fn headline(mut self) -> Self {
        self.headline = true;
        self
    }

    /// Marks what is expected of it as the family's rule, and no variant's model.
    pub const fn invariant(mut self) -> Self {
        self.invariant = true;
        self
    }

    /// Marks it as worked out from the model of the metric `name`.
    pub(crate) const fn derived_from(mut self, name: &'static str) -> Self {
        // A constant cannot drop what was there, which is nothing.
        std::mem::forget(self.derived_from.replace(Cow::Borrowed(name)));
        self
    }

    /// Has reports open with the curve of 1 less this share, under `title`.
    pub(crate) const fn with_complement(mut self, title: &'static str) -> Self {
        std::mem::forget(self.complement.replace(Cow::Borrowed(title)));
        self
    }

    const fn noisy(mut self) -> Self {
        self.is_noisy = true;
        self
    }

    /// Whether the spec and the seed decide it.
    pub(crate) fn repeats(&self) -> bool {
        self.role != Role::Timing && !self.is_noisy
    }

    /// Whether it is counted in nanoseconds.
    pub(crate) fn is_time(&self) -> bool {
        self.unit == Unit::Nanos
    }

    /// Whether it is counted in bytes.
    pub fn is_bytes(&self) -> bool {
        self.unit == Unit::Bytes
    }
}

/// Bytes held after the build.
pub const LIVE_BYTES: Metric =
    Metric::new("live_bytes", "Live memory", Unit::Bytes, Role::Cost).headline();
/// The most bytes held at once.
pub const PEAK_BYTES: Metric =
    Metric::new("peak_bytes", "Peak memory", Unit::Bytes, Role::Cost).headline();
/// Live bytes before jemalloc's rounding.
pub const REQUESTED_BYTES: Metric =
    Metric::new("requested_bytes", "Requested memory", Unit::Bytes, Role::Cost);
/// Live allocations after the build.
pub const BLOCKS: Metric = Metric::new("blocks", "Blocks", Unit::count("blocks"), Role::Cost);
/// Bytes held once every item has been replaced again and again.
pub const STEADY_BYTES: Metric =
    Metric::new("steady_bytes", "Memory after churn", Unit::Bytes, Role::Cost).headline();
/// The most bytes held at once during that churn.
pub const CHURN_PEAK_BYTES: Metric =
    Metric::new("churn_peak_bytes", "Peak during churn", Unit::Bytes, Role::Cost).headline();
/// Bytes held once every item has then been removed.
pub const DRAINED_BYTES: Metric =
    Metric::new("drained_bytes", "Memory once emptied", Unit::Bytes, Role::Cost).headline();
/// Bytes lost with each item that is replaced, where growth does not level off.
pub const LEAK_BYTES: Metric =
    Metric::new("leak_bytes", "Leak per operation", Unit::Bytes, Role::Error);
/// The peak RSS that a structure adds to a plain process, or that of a subject's own processes.
pub const FOOTPRINT_BYTES: Metric =
    Metric::new("footprint_bytes", "Footprint", Unit::Bytes, Role::Cost).noisy();
/// The `-Xmx` to set for a subject on the JVM.
pub const HEAP_LIMIT_BYTES: Metric =
    Metric::new("heap_limit_bytes", "Heap to set", Unit::Bytes, Role::Cost).noisy();
/// [`BLOCKS`] in a family that does not report them. It bounds an allocator's overhead.
pub(crate) const ALLOCATIONS: Metric =
    Metric::new("allocations", "Allocations", Unit::count("blocks"), Role::Fact);
/// The highest RSS of the cell's process during the build.
pub const RSS_BYTES: Metric = Metric::new("rss_bytes", "RSS", Unit::Bytes, Role::Timing);
/// Time to add one item.
pub const INSERT_NS: Metric =
    Metric::new("insert_ns", "Insert time", Unit::Nanos, Role::Timing).headline();
/// Time to look up an item that is there.
pub const HIT_NS: Metric = Metric::new("hit_ns", "Hit time", Unit::Nanos, Role::Timing).headline();
/// Time to look up an item that is not there.
pub const MISS_NS: Metric =
    Metric::new("miss_ns", "Miss time", Unit::Nanos, Role::Timing).headline();

/// [`INSERT_NS`] where items come in batches.
pub const BATCH_INSERT_NS: Metric =
    Metric::new("batch_insert_ns", "Insert time in batches", Unit::Nanos, Role::Timing);
/// [`HIT_NS`] where items come in batches.
pub const BATCH_HIT_NS: Metric =
    Metric::new("batch_hit_ns", "Hit time in batches", Unit::Nanos, Role::Timing);
/// [`MISS_NS`] where items come in batches.
pub const BATCH_MISS_NS: Metric =
    Metric::new("batch_miss_ns", "Miss time in batches", Unit::Nanos, Role::Timing);
/// The longest that one insert of the fill took.
pub const SLOWEST_INSERT_NS: Metric =
    Metric::new("slowest_insert_ns", "Slowest insert", Unit::Nanos, Role::Timing);

/// The metrics that every family has.
pub const COMMON: [Metric; 5] =
    [LIVE_BYTES, PEAK_BYTES, REQUESTED_BYTES, FOOTPRINT_BYTES, RSS_BYTES];

/// The metrics of a subject's life, which only whole builds can project.
pub(crate) const OF_LIFE: [Metric; 4] = [BLOCKS, STEADY_BYTES, CHURN_PEAK_BYTES, DRAINED_BYTES];
