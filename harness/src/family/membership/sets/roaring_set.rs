//! The roaring crate's compressed bitmaps.

use anyhow::Result;
use roaring::{RoaringBitmap, RoaringTreemap};

use super::roaring_model;
use crate::family::membership::{self, Set};
use crate::keys::Key;
use crate::variant::Variant;

enum Roaring {
    Narrow(RoaringBitmap),
    Wide(RoaringTreemap),
}

impl Set for Roaring {
    fn insert(&mut self, key: Key) -> Result<()> {
        match self {
            Self::Narrow(ids) => ids.insert(key.int() as u32),
            Self::Wide(ids) => ids.insert(key.int()),
        };
        Ok(())
    }

    fn remove(&mut self, key: Key) -> Result<()> {
        match self {
            Self::Narrow(ids) => ids.remove(key.int() as u32),
            Self::Wide(ids) => ids.remove(key.int()),
        };
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(match self {
            Self::Narrow(ids) => ids.contains(key.int() as u32),
            Self::Wide(ids) => ids.contains(key.int()),
        })
    }
}

pub fn variant() -> Variant {
    membership::variant("roaring", |setup| {
        Ok(match setup.keys.space() <= 1 << 32 {
            true => Roaring::Narrow(RoaringBitmap::new()),
            false => Roaring::Wide(RoaringTreemap::new()),
        })
    })
    .about("A Roaring bitmap of 32-bit ids, or a tree of them where the universe needs 64 bits")
    .check(|setup| super::needs_integers(setup, "roaring"))
    .model(|setup| super::if_uniform(setup, || roaring_model::bytes(setup.n, setup.keys.space())))
}
