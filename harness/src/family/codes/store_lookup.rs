//! Random draws, each looked up in the store.

use anyhow::Result;

use super::{Desk, Issuer};
use crate::family::bytes;
use crate::variant::Variant;

struct Lookup;

impl Issuer for Lookup {
    fn find(&mut self, desk: &mut Desk) -> Result<u64> {
        desk.draw_until(|desk, code| !desk.is_taken(code))
    }

    fn take(&mut self, _: u64) -> Result<()> {
        Ok(())
    }
}

pub fn variant() -> Variant {
    super::variant("random", |_| Ok(Lookup))
        .about("Draws at random, and asks the store whether each draw is taken")
        .model(|setup| super::with_costs(bytes::blocks(&[]), setup, |draws| (draws, draws)))
}
