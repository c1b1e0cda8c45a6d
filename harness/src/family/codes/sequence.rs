//! Codes that are distinct by construction, so that none is ever tried twice.

use anyhow::{Context, Result};

use super::{Desk, Issuer, space};
use crate::family::bytes;
use crate::keys::Permutation;
use crate::variant::{Setup, Variant};

struct Pool(Vec<u64>);

impl Issuer for Pool {
    fn find(&mut self, _: &mut Desk) -> Result<u64> {
        self.0.last().copied().context("the pool is exhausted")
    }

    fn take(&mut self, _: u64) -> Result<()> {
        self.0.pop();
        Ok(())
    }
}

fn pooled(setup: &Setup) -> u64 {
    space(setup).min(setup.n + 1)
}

pub fn pool() -> Variant {
    super::variant("pool", |setup| {
        let order = Permutation::new(space(setup) - 1, setup.seed);
        Ok(Pool((0..pooled(setup)).map(|i| order.get(i)).collect()))
    })
    .about("Hands out distinct codes that were all generated ahead, at 8 bytes each")
    .model(|setup| {
        super::with_costs(bytes::blocks(&[(8 * pooled(setup), 8)]), setup, |_| (1.0, 0.0))
    })
}

struct Shuffled {
    order: Permutation,
    issued: u64,
}

impl Issuer for Shuffled {
    fn find(&mut self, _: &mut Desk) -> Result<u64> {
        Ok(self.order.get(self.issued))
    }

    fn take(&mut self, _: u64) -> Result<()> {
        self.issued += 1;
        Ok(())
    }
}

pub fn permutation() -> Variant {
    super::variant("permutation", |setup| {
        Ok(Shuffled { order: Permutation::new(space(setup) - 1, setup.seed), issued: 0 })
    })
    .about("Sends a counter through a keyed permutation, which is not a cryptographic one")
    .model(|setup| super::with_costs(bytes::blocks(&[]), setup, |_| (1.0, 0.0)))
}
