//! Short codes: what does the next one cost as the space fills?

mod bitmap;
mod bloom;
mod desk;
mod sequence;
mod store_lookup;
mod workload;

use anyhow::Result;

pub use desk::Desk;

use crate::base::units::Unit;
use crate::record::metric::{INSERT_NS, Role, SLOWEST_INSERT_NS};
use crate::record::{Expect, Metric, Model};
use crate::variant::{Family, FileUse, Invalid, Param, Setup, Variant, require};

pub(crate) fn builtin() -> Vec<Variant> {
    vec![
        store_lookup::variant(),
        bloom::variant(),
        bitmap::variant(),
        sequence::pool(),
        sequence::permutation(),
    ]
}

/// A generator of codes. A code is a number below [`space`], whose digits are its symbols.
pub trait Issuer {
    /// Finds a free code, and leaves it free. Many searches at one fill show what the next costs.
    fn find(&mut self, desk: &mut Desk) -> Result<u64>;

    /// Notes that the code it has just found is now issued.
    fn take(&mut self, code: u64) -> Result<()>;

    /// Whether its filter would refuse this code, or `None` if no filter has the last word.
    fn blocks(&self, _code: u64) -> Option<bool> {
        None
    }
}

/// A variant whose subject `build` makes, to issue [`Setup::n`] codes and find one more.
pub fn variant<S: Issuer>(
    name: &str,
    build: impl Fn(&Setup) -> Result<S> + Send + Sync + 'static,
) -> Variant {
    Variant::new(&FAMILY, name, move |setup, model| workload::measure(setup, model, &build))
}

/// Candidates tried for the next code, once n are issued.
pub const ATTEMPTS: Metric =
    Metric::new("attempts", "Attempts per code", Unit::count("attempts"), Role::Error).headline();
/// Lookups in the store for the next code.
pub const STORE_READS: Metric =
    Metric::new("store_reads", "Store reads per code", Unit::count("reads"), Role::Error)
        .headline();
/// Free codes that it can never issue.
pub const UNREACHABLE: Metric =
    Metric::new("unreachable", "Codes lost", Unit::count("codes"), Role::Error).headline();

const ALPHABET: Param<u64> =
    Param::count("alphabet", 2, 256, "How many symbols there are").or("62");
const LENGTH: Param<u64> = Param::count("length", 1, 63, "Symbols in a code").or("4");

/// The codes family.
pub static FAMILY: Family = Family {
    name: "codes",
    sizes: "codes issued",
    item: "code",
    sources: &["u64"],
    file_use: FileUse::Items,
    workload: &[ALPHABET.field, LENGTH.field],
    metrics: &[ATTEMPTS, STORE_READS, UNREACHABLE, INSERT_NS, SLOWEST_INSERT_NS],
    knobs: &[],
    check,
    derive: |_, model| model,
    bound: None,
    work: |setup, _| 10 * setup.n.max(1 << 20),
};

/// How many codes there are.
pub fn space(setup: &Setup) -> u64 {
    setup.workload(&ALPHABET).saturating_pow(setup.workload(&LENGTH) as u32)
}

fn check(setup: &Setup) -> Result<(), Invalid> {
    let (n, space) = (setup.n, space(setup));
    require(space < u64::MAX, "length", "there must be fewer than 2^64 codes: lower `length`")?;
    let message =
        format!("the space is exhausted after {space} codes, short of {n}: raise `length`");
    require(n <= space, "length", message)
}

/// Adds what the next code costs, where there is one, for a generator that blocks none.
fn with_costs(model: Model, setup: &Setup, costs: impl Fn(f64) -> (f64, f64)) -> Model {
    let model = model.with(&UNREACHABLE, Expect::Exact(0.0));
    if setup.n == space(setup) {
        return model;
    }
    let (attempts, reads) = costs(crate::models::codes::attempts(setup.n, space(setup), 0.0));
    model.with(&ATTEMPTS, Expect::Exact(attempts)).with(&STORE_READS, Expect::Exact(reads))
}
