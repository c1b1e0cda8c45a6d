//! Sets and filters: has this key been seen?

pub(crate) mod churn;
mod filters;
mod probes;
mod sets;
mod times;
pub(crate) mod workload;

use anyhow::Result;

use crate::base::units::Unit;
use crate::base::value::Values;
use crate::family::Stopwatch;
use crate::family::life::{CHURN, CannotRemove, DEFAULT_CHURN};
use crate::keys::{Key, KeySource, Keys};
use crate::models::{bounds, risk};
use crate::record::metric::{
    BATCH_HIT_NS, BATCH_INSERT_NS, BATCH_MISS_NS, BLOCKS, CHURN_PEAK_BYTES, DRAINED_BYTES, HIT_NS,
    INSERT_NS, LEAK_BYTES, LIVE_BYTES, MISS_NS, Role, SLOWEST_INSERT_NS, STEADY_BYTES,
};
use crate::record::{Expect, Metric, Model};
use crate::variant::{Family, FileUse, Invalid, Knob, Param, Setup, Variant, require};

pub(crate) fn builtin() -> Vec<Variant> {
    sets::variants().into_iter().chain(filters::variants()).collect()
}

/// A set or a filter. Only [`insert`](Set::insert) and [`contains`](Set::contains) are required.
pub trait Set {
    /// Adds a key that has not been added before.
    fn insert(&mut self, key: Key) -> Result<()>;

    /// Whether the key may have been added. A `false` for one that was fails the cell.
    fn contains(&self, key: Key) -> Result<bool>;

    /// Removes a key that was added. With this, the set is churned and checked for leaks.
    fn remove(&mut self, _key: Key) -> Result<()> {
        Err(CannotRemove.into())
    }

    /// Removes a batch.
    fn remove_all(&mut self, keys: Keys) -> Result<()> {
        keys.iter().try_for_each(|key| self.remove(key))
    }

    /// Called once after the last key. A static structure is built here.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    /// Adds a batch. Override it if batches are faster: `batch_insert_ns` times it.
    fn insert_all(&mut self, keys: Keys) -> Result<()> {
        Stopwatch::one_by_one();
        keys.iter().try_for_each(|key| self.insert(key))
    }

    /// How many of a batch it contains. `batch_hit_ns` and `batch_miss_ns` time it.
    fn count_contained(&self, keys: Keys) -> Result<u64> {
        Stopwatch::one_by_one();
        keys.iter().try_fold(0, |count, key| Ok(count + u64::from(self.contains(key)?)))
    }

    /// Whether no insert, single or in a batch, can allocate or move what it holds.
    #[doc(hidden)]
    fn is_fixed(&self) -> bool {
        false
    }

    /// Return `Some(self)` to let false positives be counted on every core.
    fn as_sync(&self) -> Option<&(dyn Set + Sync)> {
        None
    }
}

/// A variant whose subject `build` makes, empty, for [`Setup::n`] keys.
pub fn variant<S: Set>(
    name: &str,
    build: impl Fn(&Setup) -> Result<S> + Send + Sync + 'static,
) -> Variant {
    Variant::new(&FAMILY, name, move |setup, model| workload::measure(setup, model, &build))
}

/// Like [`variant`], for a subject whose sizing is work of its own. `plan` runs first, where
/// neither the meter nor the clock sees it, and must not depend on the seed.
pub fn planned<P, S: Set>(
    name: &str,
    plan: impl Fn(&Setup) -> Result<P> + Send + Sync + 'static,
    build: impl Fn(&Setup, &P) -> S + Send + Sync + 'static,
) -> Variant {
    Variant::new(&FAMILY, name, move |setup, model| {
        let ready = plan(setup)?;
        workload::measure(setup, model, &|sized| match sized.n == setup.n {
            true => Ok(build(sized, &ready)),
            false => Ok(build(sized, &plan(sized)?)),
        })
    })
}

/// Distinct keys added.
pub const KEYS: Metric = Metric::new("keys", "Keys", Unit::count("keys"), Role::Fact);
/// The share of non-members that it claims to contain.
pub const FP_RATE: Metric =
    Metric::new("fp_rate", "False positives", Unit::Ratio, Role::Error).headline();
/// Members that it denies.
pub const FALSE_NEGATIVES: Metric =
    Metric::new("false_negatives", "False negatives", Unit::count("keys"), Role::Error).invariant();
/// The run of a repeated job on which a false positive becomes more likely than not. Predicted only.
pub const EVEN_ODDS_RUN: Metric = Metric::new(
    "even_odds_run",
    "Runs until a false positive is likely",
    Unit::count("runs"),
    Role::Fact,
)
.derived_from("fp_rate")
.headline();
/// Live bytes as bits for each key. Predicted only.
pub const BITS_PER_KEY: Metric =
    Metric::new("bits_per_key", "Bits per key", Unit::count("bits"), Role::Fact)
        .derived_from("live_bytes");
/// The fewest bits for each key that any structure with its rate could take. Predicted only.
pub const BOUND_BITS_PER_KEY: Metric = Metric::new(
    "bound_bits_per_key",
    "Fewest possible bits per key",
    Unit::count("bits"),
    Role::Fact,
);

const MAX_PROBES: Param<u64> =
    Param::count("max_probes", 1, 1 << 50, "The most non-members to try for a verdict").or("2e8");

/// The membership family.
pub static FAMILY: Family = Family {
    name: "membership",
    sizes: "distinct keys",
    item: "key",
    sources: &["u64", "sha256-hex", "text", "ids", "sequential", "clustered", "file"],
    file_use: FileUse::DistinctKeys,
    workload: &[MAX_PROBES.field, CHURN.field],
    metrics: &[
        KEYS,
        BITS_PER_KEY,
        BOUND_BITS_PER_KEY,
        FP_RATE,
        FALSE_NEGATIVES,
        EVEN_ODDS_RUN,
        BLOCKS,
        STEADY_BYTES,
        CHURN_PEAK_BYTES,
        DRAINED_BYTES,
        LEAK_BYTES,
        INSERT_NS,
        HIT_NS,
        MISS_NS,
        SLOWEST_INSERT_NS,
        BATCH_INSERT_NS,
        BATCH_HIT_NS,
        BATCH_MISS_NS,
    ],
    knobs: &[
        ("presize", Knob::On),
        ("sets", Knob::Raise),
        ("bits", Knob::Raise),
        ("fp", Knob::Rate),
    ],
    check,
    derive,
    bound: Some(bound),
    work: |setup, model| 3 * setup.n + probes::expected(setup, model),
};

/// Has a set of `n` generated keys churned, and so checked for leaks, unless its spec sets `churn`.
pub(crate) fn add_default_churn(
    variant: &Variant,
    n: u64,
    keys: &KeySource,
    workload: &mut Values,
) {
    /// A leak shows at any size, and churning a larger set would take minutes.
    const MAX_CHURNED_N: u64 = 2_000_000;
    if variant.family.name == FAMILY.name
        && n <= MAX_CHURNED_N
        && !matches!(keys, KeySource::File(_))
    {
        let default_count = DEFAULT_CHURN.field.default.and_then(|count| count.parse::<u64>().ok());
        workload.entry(CHURN.field.name.into()).or_insert(default_count.into());
    }
}

fn check(setup: &Setup) -> Result<(), Invalid> {
    let runs_out = matches!(setup.keys, KeySource::File(_)) && setup.workload(&CHURN) > Some(0);
    require(
        !runs_out,
        "churn",
        "churn takes more keys than a file has: use generated keys of the same length",
    )?;
    has_enough_keys(setup)
}

pub(crate) fn has_enough_keys(setup: &Setup) -> Result<(), Invalid> {
    let (n, space) = (setup.n, setup.keys.space());
    let field = if setup.keys.is_text() { "length" } else { "universe" };
    require(
        n <= space,
        field,
        format!("{n} distinct keys cannot come from {space}: raise `{field}`"),
    )
}

fn derive(setup: &Setup, mut model: Model) -> Model {
    let asked = setup.params.get("fp").and_then(|fp| fp.as_f64()).filter(|&fp| fp > 0.0);
    model.asked.extend(asked.map(|fp| (FP_RATE.name.to_string(), fp)));
    let rate = model.get(&FP_RATE).map(Expect::value);
    let derived = [
        (FALSE_NEGATIVES, Some(0.0)),
        (
            EVEN_ODDS_RUN,
            rate.map(|p| if p > 0.0 { risk::first_run(p, setup.n, 0.5) } else { f64::INFINITY }),
        ),
        (BITS_PER_KEY, model.get(&LIVE_BYTES).map(|live| 8.0 * live.value() / setup.n as f64)),
        // An exact set of texts needs about their own information, which is not known.
        (
            BOUND_BITS_PER_KEY,
            rate.filter(|&p| p > 0.0 || !setup.keys.is_text()).map(|p| bound(setup, p)),
        ),
    ];
    derived.into_iter().fold(model, |model, (metric, value)| match value {
        Some(value) => model.with(&metric, Expect::Exact(value)),
        None => model,
    })
}

/// The fewest bits a key at rate `p`.
fn bound(setup: &Setup, p: f64) -> f64 {
    bounds::set_bits(setup.n, setup.keys.possible(), p) / setup.n as f64
}

impl Model {
    /// Expects false positives at rate `p`, which differs among instances by the share `cv`.
    pub fn fp_rate(self, p: f64, cv: f64) -> Self {
        self.with(&FP_RATE, Expect::Rate { p, cv })
    }
}
