//! One bit for every id of the universe.

use anyhow::Result;

use crate::family::bits::Bits;
use crate::family::membership::{self, Set};
use crate::keys::Key;
use crate::variant::{Variant, require};

impl Set for Bits {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.set(key.int());
        Ok(())
    }

    fn remove(&mut self, key: Key) -> Result<()> {
        self.clear(key.int());
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.get(key.int()))
    }
}

pub fn variant() -> Variant {
    membership::variant("bitmap", |setup| Ok(Bits::new(setup.keys.space())))
        .about("One bit for every id of the universe")
        .removes(|_| 0)
        .check(|setup| {
            let message =
                format!("`bitmap` needs a universe of ids: {}", setup.keys.how_to_get_ids());
            require(setup.keys.universe().is_some(), "use", message)
        })
        .model(|setup| Bits::model(setup.keys.space()).fp_rate(0.0, 0.0))
}
