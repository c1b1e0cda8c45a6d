//! Top-k: which keys of a stream are the most frequent?

mod best;
mod counter_array;
#[cfg(feature = "peers")]
mod frequent_items;
mod hash_maps;
mod leaders;
mod mapped;
mod partitions;
mod reservoir;
mod sketches;
mod truth;
pub(crate) mod workload;

use anyhow::Result;

use crate::base::units::Unit;
use crate::family::Stopwatch;
use crate::keys::{Key, KeySource, Keys};
use crate::record::metric::{BATCH_INSERT_NS, INSERT_NS, Role, SLOWEST_INSERT_NS};
use crate::record::{Expect, Metric, Model};
use crate::variant::{Family, FileUse, Invalid, Param, Setup, Variant, require};

pub(crate) fn builtin() -> Vec<Variant> {
    vec![
        hash_maps::keys(),
        hash_maps::hashes(),
        mapped::variant(),
        partitions::variant(),
        counter_array::variant(),
        reservoir::variant(),
        sketches::space_saving(),
        sketches::count_min(),
        #[cfg(feature = "peers")]
        frequent_items::variant(),
    ]
}

/// Keys, as [`Key::bytes`] gives them, with their counts, in any order.
pub type Top = Vec<(Box<[u8]>, u64)>;

/// A counter of keys. Only [`add`](Counter::add) and [`top`](Counter::top) are required.
pub trait Counter {
    /// Takes the stream's next item.
    fn add(&mut self, key: Key) -> Result<()>;

    /// Its `k` most frequent keys, or fewer if it knows no more. Called once, at the end.
    fn top(&mut self, k: usize) -> Result<Top>;

    /// Takes a batch. Override it if batches are faster.
    fn add_all(&mut self, keys: Keys) -> Result<()> {
        Stopwatch::one_by_one();
        keys.iter().try_for_each(|key| self.add(key))
    }

    /// Called at the end of the stream. Return `true` to be given all of it again.
    fn needs_another_pass(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// What it has done with files under [`Setup::scratch`].
    fn files(&self) -> Files {
        Files { bytes: Some(0), ..Files::default() }
    }
}

/// A counter's use of the disk.
#[derive(Clone, Copy, Debug, Default)]
pub struct Files {
    /// The most bytes that its files held at once, or `None` if it cannot say.
    pub bytes: Option<u64>,
    /// The bytes that it has mapped into memory: now, and at most.
    pub mapped: [u64; 2],
    /// How many times it read all the items back.
    pub passes: u64,
}

/// A variant whose subject `build` makes, empty, for a stream of [`Setup::n`] items.
pub fn variant<S: Counter>(
    name: &str,
    build: impl Fn(&Setup) -> Result<S> + Send + Sync + 'static,
) -> Variant {
    Variant::new(&FAMILY, name, move |setup, model| workload::measure(setup, model, &build))
}

/// Distinct keys in the stream.
pub const KEYS: Metric =
    Metric::new("keys", "Distinct keys", Unit::count("keys"), Role::Fact).invariant();
/// The highest count that it reports.
pub const TOP_COUNT: Metric =
    Metric::new("top_count", "Top count", Unit::count("items"), Role::Fact);
/// The share of the true top k that it reports. Any key that ties with the last will do.
pub const RECALL: Metric = Metric::new("recall", "Recall", Unit::Ratio, Role::Quality).headline();
/// How far the count of a reported key is from the truth, at worst.
pub const MAX_ERROR: Metric =
    Metric::new("max_error", "Count error", Unit::count("items"), Role::Error);
/// The most that its files held.
pub const DISK_BYTES: Metric =
    Metric::new("disk_bytes", "Disk", Unit::Bytes, Role::Cost).headline();
/// How many times the items were read, from the stream or from its files.
pub const PASSES: Metric =
    Metric::new("passes", "Passes", Unit::count("passes"), Role::Fact).headline();
/// Page faults that waited for the disk, where it maps files.
pub const MAJOR_FAULTS: Metric =
    Metric::new("major_faults", "Major page faults", Unit::count("faults"), Role::Timing);

const K: Param<u64> = Param::count("k", 1, 1 << 26, "How many keys to find").or("100");
const STORE_KEYS: Param<Option<bool>> = Param::new(
    "store_keys",
    crate::variant::Kind::Flag,
    "Puts a key file's ten most frequent keys in the records and reports",
);
const ORDER: Param<String> =
    Param::choice("order", &["random", "bursty"], "The order of a Zipf stream").or("'random'");
const BURST: Param<u64> =
    Param::count("burst", 1, 1 << 40, "The longest run of one key in bursty order").or("1000");

/// The top-k family.
pub static FAMILY: Family = Family {
    name: "top-k",
    sizes: "stream items",
    item: "item",
    sources: &["zipf", "file"],
    file_use: FileUse::Items,
    workload: &[K.field, ORDER.field, BURST.field, STORE_KEYS.field],
    metrics: &[
        KEYS,
        TOP_COUNT,
        RECALL,
        MAX_ERROR,
        DISK_BYTES,
        PASSES,
        MAJOR_FAULTS,
        INSERT_NS,
        SLOWEST_INSERT_NS,
        BATCH_INSERT_NS,
    ],
    knobs: &[],
    check,
    derive: |setup, model| match distinct(setup).map(|keys| keys.map(|keys| keys as f64)) {
        Some([low, keys, high]) => model.with(&KEYS, Expect::between(low, keys, high)),
        None => model,
    },
    bound: None,
    work: |setup, _| 10 * setup.n,
};

fn check(setup: &Setup) -> Result<(), Invalid> {
    let is_file = matches!(setup.keys, KeySource::File { .. });
    let message = "a key file is read in its own order: leave out `order`";
    require(!(is_file && setup.workload(&ORDER) == "bursty"), "order", message)
}

/// How many keys a counter is asked for.
pub fn k(setup: &Setup) -> u64 {
    setup.workload(&K).min(setup.n)
}

/// The least, the expected and the most distinct keys of a Zipf stream.
pub fn distinct(setup: &Setup) -> Option<[u64; 3]> {
    setup.keys.zipf().map(|law| law.seen_between(setup.n))
}

/// The bytes in each key of a Zipf stream.
fn key_bytes(setup: &Setup) -> u64 {
    setup.keys.lengths().total(1, |length| length)[1] as u64
}

const COUNTERS: Param<Option<u64>> =
    Param::count("counters", 1, 1 << 30, "How many counters it has, in place of `per_k`");
const PER_K: Param<u64> =
    Param::count("per_k", 1, 1 << 20, "Counters for each key wanted, which scales with `k`")
        .or("20");

/// The size of a summary that declares [`COUNTERS`] and [`PER_K`].
fn counters(setup: &Setup) -> u64 {
    setup.param(&COUNTERS).unwrap_or(setup.param(&PER_K) * setup.workload(&K))
}

/// Declares the size of a summary.
fn sized(variant: Variant) -> Variant {
    variant.param(&COUNTERS).param(&PER_K).check(|setup| {
        require(counters(setup) <= 1 << 30, "per_k", "that is over 2^30 counters: lower `per_k`")
    })
}

impl Model {
    /// Expects the true top k, with their true counts.
    pub fn exact_top(self) -> Self {
        self.with(&RECALL, Expect::Exact(1.0)).with(&MAX_ERROR, Expect::Exact(0.0))
    }

    /// Expects this many passes, and no files.
    fn in_memory(self, passes: f64) -> Self {
        self.with(&PASSES, Expect::Exact(passes)).with(&DISK_BYTES, Expect::Exact(0.0))
    }
}
