//! Caches: which policy keeps the keys that will be asked for again?

mod adaptive;
mod belady;
mod fifo;
mod lfu;
mod lru;
#[cfg(feature = "peers")]
mod peers;
mod policy;
mod queues;
mod s3_fifo;
mod sampled;
mod sieve;
mod slots;
mod tiny_lfu;
pub(crate) mod workload;

use anyhow::Result;

use crate::base::units::Unit;
use crate::family::Stopwatch;
use crate::keys::{Key, KeySource, Keys};
use crate::models::cache::{Che, lru_survivors};
use crate::record::metric::Role;
use crate::record::{Expect, Metric, Model};
use crate::variant::{Family, FileUse, Invalid, Param, Setup, Variant, require};

pub(crate) fn builtin() -> Vec<Variant> {
    vec![
        lru::variant(),
        lru::striped(),
        sampled::variant(),
        lfu::variant(),
        fifo::variant(),
        sieve::variant(),
        s3_fifo::variant(),
        adaptive::variant(),
        tiny_lfu::variant(),
        #[cfg(feature = "peers")]
        peers::lru_crate(),
        #[cfg(feature = "peers")]
        peers::quick_cache(),
        belady::variant(),
    ]
}

/// A cache. Only [`request`](Cache::request) and [`holds`](Cache::holds) are required.
pub trait Cache {
    /// Looks a key up, loads it on a miss, and says whether it was a hit.
    fn request(&mut self, key: Key) -> Result<bool>;

    /// The same where a trace gives the object's size.
    fn request_sized(&mut self, key: Key, _size: u64) -> Result<bool> {
        self.request(key)
    }

    /// Whether the key is there, which must not count as a use of it.
    fn holds(&self, key: Key) -> Result<bool>;

    /// The hits among a batch of requests, made in order. `batch_request_ns` times it.
    fn count_hits(&mut self, keys: Keys) -> Result<u64> {
        Stopwatch::one_by_one();
        keys.iter().try_fold(0, |hits, key| Ok(hits + u64::from(self.request(key)?)))
    }

    /// The same where a trace gives each object's size, with the bytes of those that hit.
    fn count_hits_and_bytes(&mut self, keys: Keys, sizes: &[u64]) -> Result<(u64, u64)> {
        Stopwatch::one_by_one();
        workload::one_by_one(self, keys, sizes)
    }

    /// How many of these distinct keys it holds.
    fn count_held(&self, keys: Keys) -> Result<u64> {
        keys.iter().try_fold(0, |held, key| Ok(held + u64::from(self.holds(key)?)))
    }
}

/// A variant whose subject `build` makes, empty, with room for [`Setup::n`] entries.
pub fn variant<S: Cache>(
    name: &str,
    build: impl Fn(&Setup) -> Result<S> + Send + Sync + 'static,
) -> Variant {
    with_scan(Variant::new(&FAMILY, name, move |setup, _| workload::measure(setup, &build)))
}

/// Declares the parameter that every cache has.
pub(crate) fn with_scan(variant: Variant) -> Variant {
    variant.param(&OWN_SCAN)
}

/// Requests that missed.
pub const MISSES: Metric = Metric::new("misses", "Misses", Unit::count("requests"), Role::Error);
/// The share of requests that hit.
pub const HIT_RATE: Metric = Metric::new("hit_rate", "Hit rate", Unit::Ratio, Role::Quality)
    .headline()
    .with_complement("Miss ratio");
/// The share of the requested bytes that hit, where a trace gives sizes.
pub const BYTE_HIT_RATE: Metric =
    Metric::new("byte_hit_rate", "Byte hit rate", Unit::Ratio, Role::Quality)
        .headline()
        .with_complement("Byte miss ratio");
/// With a capacity in bytes: the part of its live bytes that is not objects.
pub const OVERHEAD_BYTES: Metric =
    Metric::new("overhead_bytes", "Overhead", Unit::Bytes, Role::Cost);
/// Hot keys that it still holds after the scan.
pub const SURVIVORS: Metric =
    Metric::new("survivors", "Hot keys kept", Unit::count("keys"), Role::Quality).headline();
/// Time for one request, hit or miss.
pub const REQUEST_NS: Metric =
    Metric::new("request_ns", "Request time", Unit::Nanos, Role::Timing).headline();
/// [`REQUEST_NS`] where requests come in batches.
pub const BATCH_REQUEST_NS: Metric =
    Metric::new("batch_request_ns", "Request time in batches", Unit::Nanos, Role::Timing);

const MOST: u64 = 1 << 50;
const REQUESTS: Param<Option<u64>> =
    Param::count("requests", 1, MOST, "Zipf: requests counted once it is warm; 1M if left out");
const WARMUP: Param<Option<u64>> =
    Param::count("warmup", 0, MOST, "Zipf: requests before those; enough to settle if left out");
const HOT: Param<Option<u64>> =
    Param::count("hot", 1, MOST, "Scan: hot keys; a tenth of the capacity if left out");
const ROUNDS: Param<Option<u64>> =
    Param::count("rounds", 1, 1000, "Scan: requests for each hot key; 10 if left out");
const FILLER: Param<Option<u64>> = Param::count(
    "filler",
    0,
    MOST,
    "Scan: keys requested twice after the hot ones; none if left out",
);
const SCAN: Param<Option<u64>> =
    Param::count("scan", 0, MOST, "Scan: keys then requested once; twice the capacity if left out");
const OWN_SCAN: Param<Option<u64>> =
    Param::count("scan", 0, MOST, "In place of `workload.scan`, so that a list can sweep it");

/// The cache family.
pub static FAMILY: Family = Family {
    name: "cache",
    sizes: "entries of capacity",
    item: "entry",
    sources: &["zipf", "file", "u64", "sha256-hex", "text"],
    file_use: FileUse::Whole,
    workload: &[REQUESTS.field, WARMUP.field, HOT.field, ROUNDS.field, FILLER.field, SCAN.field],
    metrics: &[HIT_RATE, BYTE_HIT_RATE, MISSES, SURVIVORS, OVERHEAD_BYTES, REQUEST_NS, BATCH_REQUEST_NS],
    knobs: &[],
    check,
    derive: |_, model| model,
    bound: None,
    work: |setup, _| if setup.in_bytes { 0 } else { 33 * setup.n } + setup.workload(&REQUESTS).unwrap_or(1_000_000),
};

/// The scan workload, which sources of distinct keys get.
struct Scan {
    hot: u64,
    rounds: u64,
    filler: u64,
    length: u64,
}

impl Scan {
    fn of(setup: &Setup) -> Option<Self> {
        (!matches!(setup.keys, KeySource::Zipf { .. } | KeySource::File { .. })).then(|| Self {
            hot: setup.workload(&HOT).unwrap_or(setup.n.div_ceil(10)),
            rounds: setup.workload(&ROUNDS).unwrap_or(10),
            filler: setup.workload(&FILLER).unwrap_or(0),
            length: setup.param(&OWN_SCAN).or(setup.workload(&SCAN)).unwrap_or(2 * setup.n),
        })
    }
}

/// A setting of another workload is refused, since it would be ignored.
fn check(setup: &Setup) -> Result<(), Invalid> {
    let has_sizes = matches!(&setup.keys, KeySource::File(file) if file.has_sizes());
    let message = "a capacity in bytes needs each object's size: under [keys], give a file with `size_column` or `format`, or else count entries in `sizes`";
    require(has_sizes || !setup.in_bytes, "source", message)?;
    let scan = Scan::of(setup);
    let is_zipf = matches!(setup.keys, KeySource::Zipf { .. });
    for (params, applies, source) in [
        (&[REQUESTS, WARMUP][..], is_zipf, "zipf"),
        (&[HOT, ROUNDS, FILLER, SCAN], scan.is_some(), "u64"),
    ] {
        for param in params {
            let (name, is_set) = (param.field.name, setup.workload(param).or(setup.param(param)));
            let message = format!(
                "`{name}` is for another workload: under [keys], set source = \"{source}\""
            );
            require(applies || is_set.is_none(), name, message)?;
        }
    }
    let needed = scan.map_or(0, |scan| (scan.hot + scan.filler + scan.length).max(3 * setup.n));
    let message = format!("the scan needs {needed} distinct keys: raise `length`");
    require(needed <= setup.keys.space(), "length", message)
}

/// Adds what true LRU gives on the workload.
fn as_lru(model: Model, setup: &Setup) -> Model {
    if let Some(scan) = Scan::of(setup) {
        let survivors = lru_survivors(setup.n, scan.hot, scan.filler + scan.length);
        return model.with(&SURVIVORS, Expect::Exact(survivors as f64));
    }
    // Che's approximation is for a warm cache, and is some percent off for a tiny one.
    let law = setup.keys.zipf().filter(|_| setup.n >= 100);
    let is_warm = |che: &Che| setup.workload(&WARMUP).is_none_or(|warm| warm as f64 >= che.time);
    match law.and_then(|law| Che::new(setup.n, &law)).filter(is_warm) {
        Some(che) => model.with(&HIT_RATE, Expect::Rate { p: che.hit_rate, cv: 0.0 }),
        None => model,
    }
}
