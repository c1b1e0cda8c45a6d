//! Random draws, with a Bloom filter of the issued codes in front of the store.

use anyhow::Result;

use super::{ATTEMPTS, Desk, Issuer, STORE_READS, UNREACHABLE, space};
use crate::family::bytes;
use crate::kernels::{Bloom, Filter};
use crate::keys::Key;
use crate::models::{bloom, codes::GatingFilter};
use crate::record::{Expect, Model};
use crate::variant::{Param, Setup, Variant, require};

const FP: Param<f64> = Param::probability("fp", "The false-positive rate to size for").or("0.01");
const SHARE: Param<f64> =
    Param::number("share", 0.0, 1.0, "The share of the space to size for, at least 1,000 codes")
        .or("1");
const CONFIRM: Param<bool> =
    Param::flag("confirm", "Ask the store before giving up a draw, so that no code is lost");
/// Smaller filters stray from the model.
const FEWEST_CODES: u64 = 1000;

fn gate(setup: &Setup) -> GatingFilter {
    let space = space(setup);
    let codes = ((space as f64 * setup.param(&SHARE)).round() as u64).max(FEWEST_CODES);
    let bits = bloom::bits_for(codes, setup.param(&FP));
    GatingFilter { space, bits, hashes: bloom::best_hashes(codes, bits) }
}

struct Filtered {
    bloom: Bloom,
    seed: u64,
    confirm: bool,
}

impl Filtered {
    #[inline]
    fn may_be_taken(&self, code: u64) -> bool {
        self.bloom.contains(Key::Int(&code).hash128(self.seed))
    }
}

impl Issuer for Filtered {
    fn find(&mut self, desk: &mut Desk) -> Result<u64> {
        desk.draw_until(|desk, code| {
            !self.may_be_taken(code) || self.confirm && !desk.is_taken(code)
        })
    }

    fn take(&mut self, code: u64) -> Result<()> {
        self.bloom.insert(Key::Int(&code).hash128(self.seed));
        Ok(())
    }

    fn blocks(&self, code: u64) -> Option<bool> {
        (!self.confirm).then(|| self.may_be_taken(code))
    }
}

fn model(setup: &Setup) -> Model {
    let gate = gate(setup);
    let bytes = bytes::blocks(&[(gate.bits.div_ceil(64) * 8, 8)]);
    if setup.param(&CONFIRM) {
        let (p, _) = bloom::rate(setup.n, gate.bits, gate.hashes);
        return super::with_costs(bytes, setup, |draws| (draws, draws - 1.0 + p));
    }
    let Some((attempts, unreachable)) = gate.after(setup.n) else {
        let most = gate.space as f64 - gate.never_issued();
        return bytes.note(format!("The filter blocks every free code after about {most:.0}."));
    };
    bytes
        .with(&ATTEMPTS, Expect::Exact(attempts))
        .with(&STORE_READS, Expect::Exact(0.0))
        .with(&UNREACHABLE, Expect::Exact(unreachable))
}

pub fn variant() -> Variant {
    super::variant("bloom", |setup| {
        let GatingFilter { bits, hashes, .. } = gate(setup);
        let (seed, confirm) = (setup.seed, setup.param(&CONFIRM));
        Ok(Filtered { bloom: Bloom::new(bits, hashes), seed, confirm })
    })
    .about("Draws at random, and gives up any draw that a Bloom filter may have seen")
    .param(&FP)
    .param(&SHARE)
    .param(&CONFIRM)
    .check(|setup| {
        require(
            gate(setup).bits <= Bloom::MAX_BITS,
            "share",
            "no filter is that large: lower `share`",
        )
    })
    .model(model)
}
