//! hashbrown's set with each key in its slot, which spares a short key a pointer and a block.

use anyhow::{Context, Result};
use hashbrown::HashSet;

use crate::family::bytes::{self, PRESIZE, Tables};
use crate::family::membership::{self, Set};
use crate::kernels::SeededHasher;
use crate::keys::Key;
use crate::models::table::Swiss;
use crate::variant::{Setup, Variant, require};

/// A key, padded with the zeros that no text ends in, unless it is too long.
fn slot<const WIDTH: usize>(key: Key) -> Option<[u8; WIDTH]> {
    let mut slot = [0; WIDTH];
    slot.get_mut(..key.bytes().len())?.copy_from_slice(key.bytes());
    Some(slot)
}

macro_rules! inline_sets {
    ($($name:ident $width:literal),*) => {
        const WIDTHS: &[u64] = &[$($width),*];

        enum Inline {
            $($name(HashSet<[u8; $width], SeededHasher>)),*
        }

        impl Inline {
            fn new(width: u64, capacity: usize, hasher: SeededHasher) -> Option<Self> {
                match width {
                    $($width => Some(Self::$name(HashSet::with_capacity_and_hasher(capacity, hasher))),)*
                    _ => None,
                }
            }
        }

        impl Set for Inline {
            fn insert(&mut self, key: Key) -> Result<()> {
                match self {
                    $(Self::$name(set) => set.insert(slot(key).context("the key is too long")?)),*
                };
                Ok(())
            }

            fn remove(&mut self, key: Key) -> Result<()> {
                match self {
                    $(Self::$name(set) => slot::<$width>(key).map(|slot| set.remove(&slot))),*
                };
                Ok(())
            }

            fn contains(&self, key: Key) -> Result<bool> {
                Ok(match self {
                    $(Self::$name(set) => slot::<$width>(key).is_some_and(|slot| set.contains(&slot))),*
                })
            }
        }
    };
}
// Integers, and UUIDs and digests as bytes and as text.
inline_sets!(W8 8, W12 12, W16 16, W20 20, W24 24, W32 32, W36 36, W40 40, W48 48, W64 64);

/// The narrowest slot that holds the longest key.
fn width(setup: &Setup) -> Option<u64> {
    WIDTHS.iter().copied().find(|&width| width >= setup.keys.longest())
}

pub fn variant() -> Variant {
    membership::variant("inline-set", |setup| {
        let capacity = if setup.param(&PRESIZE) { setup.n as usize } else { 0 };
        width(setup)
            .and_then(|width| Inline::new(width, capacity, SeededHasher(setup.seed)))
            .context("the keys are too long")
    })
    .about("hashbrown's set of whole keys of up to 64 bytes, each in its slot, as with [u8; 16]")
    .removes(|setup| bytes::regrown(Swiss { entry: width(setup).unwrap_or_default() }, setup.n))
    .param(&PRESIZE)
    .check(|setup| {
        require(
            width(setup).is_some(),
            "length",
            "`inline-set` holds keys of up to 64 bytes: use `boxed-set`",
        )
    })
    .model(|setup| {
        let table = Swiss { entry: width(setup).unwrap_or_default() };
        Tables::one(table, setup.n, setup.param(&PRESIZE), None).model().fp_rate(0.0, 0.0)
    })
}
