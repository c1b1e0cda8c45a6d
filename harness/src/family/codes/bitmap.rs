//! Random draws, checked against one bit for every code.

use anyhow::Result;

use super::{Desk, Issuer, space};
use crate::family::bits::Bits;
use crate::variant::Variant;

impl Issuer for Bits {
    fn find(&mut self, desk: &mut Desk) -> Result<u64> {
        desk.draw_until(|_, code| !self.get(code))
    }

    fn take(&mut self, code: u64) -> Result<()> {
        self.set(code);
        Ok(())
    }
}

pub fn variant() -> Variant {
    super::variant("bitmap", |setup| Ok(Bits::new(space(setup))))
        .about("Draws at random, against one bit for every code of the space")
        .model(|setup| super::with_costs(Bits::model(space(setup)), setup, |draws| (draws, 0.0)))
}
