//! The fewest bits that any structure could take.

use std::f64::consts::LN_2;

use super::ln_choose;
/// The bits that `n` keys out of `universe` need at false-positive rate `p`, which may be zero.
pub fn set_bits(n: u64, universe: f64, p: f64) -> f64 {
    let n = n as f64;
    (ln_choose(universe, n) - ln_choose(n + p * (universe - n), n)) / LN_2
}
