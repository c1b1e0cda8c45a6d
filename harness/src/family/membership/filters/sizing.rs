//! What the filters that are sized by `fp` alone have in common.

use anyhow::anyhow;

use crate::family::membership::{self, Set};
use crate::models::bloom::blocked::MAX_BITS_PER_KEY;
use crate::models::fingerprint;
use crate::record::Model;
use crate::variant::{Invalid, Param, Setup, Variant};

const FP: Param<f64> = Param::probability("fp", "The false-positive rate to size for").or("0.01");
/// The parameter of every filter that takes keys without end.
pub const CAPACITY: Param<Option<u64>> = Param::count(
    "capacity",
    1,
    1 << 50,
    "The keys to size for, however many come; the size if left out",
);

/// The keys that a filter is sized for.
pub fn planned_keys(setup: &Setup) -> u64 {
    setup.param(&CAPACITY).unwrap_or(setup.n)
}

/// A filter on 64-bit hashes. `shape` sizes it for n keys and a rate, or says why it cannot.
pub fn sized_by_rate<P: 'static, S: Set + 'static>(
    name: &str,
    shape: fn(u64, f64) -> Result<P, String>,
    build: fn(&Setup, &P) -> S,
    model: fn(u64, P) -> Model,
) -> Variant {
    let shape = move |setup: &Setup| {
        let (n, fp) = (planned_keys(setup), setup.param(&FP));
        clears_floor(n, 64.0, fp)?;
        shape(n, fp).map_err(|message| Invalid { field: "fp", message })
    };
    membership::planned(name, move |setup| shape(setup).map_err(|why| anyhow!(why.message)), build)
        .param(&FP)
        .check(move |setup| shape(setup).map(drop))
        .model(move |setup| match shape(setup) {
            Ok(shape) => model(setup.n, shape),
            Err(why) => Model::default().note(why.message),
        })
}

/// Refuses a rate that collisions of a `bits`-bit hash would pass by themselves.
pub fn clears_floor(n: u64, bits: f64, fp: f64) -> Result<(), Invalid> {
    let floor = fingerprint::floor(n, bits);
    let message = format!(
        "with {n} keys, its {bits}-bit hash alone errs at {floor:.2e}: \
         raise `fp`, or use a structure with a wider hash"
    );
    crate::variant::require(floor < fp, "fp", message)
}

/// Explains a blocked filter's lack of a size.
pub fn reachable<P>(shape: Option<P>) -> Result<P, String> {
    shape.ok_or_else(|| {
        format!(
            "crowded blocks keep it above this rate even at {MAX_BITS_PER_KEY} bits per key: \
             raise `fp`, or use `bloom`"
        )
    })
}
