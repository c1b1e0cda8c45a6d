//! Ids in one array, sorted once and searched by halving.

use anyhow::Result;

use crate::family::bytes;
use crate::family::membership::{self, Set};
use crate::keys::Key;
use crate::variant::{Setup, Variant};

enum Sorted {
    Narrow(Vec<u32>),
    Wide(Vec<u64>),
}

impl Set for Sorted {
    fn insert(&mut self, key: Key) -> Result<()> {
        match self {
            Self::Narrow(ids) => ids.push(key.int() as u32),
            Self::Wide(ids) => ids.push(key.int()),
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        match self {
            Self::Narrow(ids) => ids.sort_unstable(),
            Self::Wide(ids) => ids.sort_unstable(),
        }
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(match self {
            Self::Narrow(ids) => ids.binary_search(&(key.int() as u32)).is_ok(),
            Self::Wide(ids) => ids.binary_search(&key.int()).is_ok(),
        })
    }
}

fn id_bytes(setup: &Setup) -> u64 {
    if setup.keys.space() <= 1 << 32 { 4 } else { 8 }
}

pub fn variant() -> Variant {
    membership::variant("sorted-array", |setup| {
        Ok(match id_bytes(setup) {
            4 => Sorted::Narrow(Vec::with_capacity(setup.n as usize)),
            _ => Sorted::Wide(Vec::with_capacity(setup.n as usize)),
        })
    })
    .built_once()
    .about("A sorted array of 32-bit ids, or of 64-bit ones where the universe needs them")
    .check(|setup| super::needs_integers(setup, "sorted-array"))
    .model(|setup| bytes::blocks(&[(setup.n * id_bytes(setup), 4)]).fp_rate(0.0, 0.0))
}
