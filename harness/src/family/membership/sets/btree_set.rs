//! std's B-tree of integers.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::family::membership::{self, Set};
use crate::keys::{Key, KeySource};
use crate::meter::rounded;
use crate::record::metric::{LIVE_BYTES, PEAK_BYTES, REQUESTED_BYTES};
use crate::record::{Expect, Model};
use crate::variant::{Setup, Variant, require};

/// The most keys in a node.
const CAPACITY: usize = 11;
/// A leaf holds its keys, a parent and two counts. An inner node adds its children.
const LEAF_BYTES: u64 = (8 * CAPACITY as u64 + 12).next_multiple_of(8);

struct Tree(BTreeSet<u64>);

impl Set for Tree {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.insert(key.int());
        Ok(())
    }

    fn remove(&mut self, key: Key) -> Result<()> {
        self.0.remove(&key.int());
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.contains(&key.int()))
    }
}

/// Nodes for each child slot, once a level is large (fringe analysis).
///
/// A random key lands in a node in proportion to its slots. A full node has 12 and splits into 6
/// and 7, so each node passes once through every size from 7 to 12, and half of them through 6.
fn nodes_per_slot() -> f64 {
    let full = CAPACITY + 1;
    let (mut flow, mut nodes, mut slots) = (0.0, 0.0, 0.0);
    for size in full / 2..=full {
        let born = if size <= full / 2 + 1 { 1.0 } else { 0.0 };
        let share = (flow + born) / (size + 1) as f64;
        (flow, nodes, slots) = (share * size as f64, nodes + share, slots + share * size as f64);
    }
    nodes / slots
}

/// The expected bytes of a B-tree of `n` keys, and the share by which they may differ.
pub fn bytes(n: u64, leaf_bytes: u64, size: fn(u64) -> u64) -> (f64, f64) {
    let share = nodes_per_slot();
    let leaves = if n <= CAPACITY as u64 { 1.0 } else { share * (n + 1) as f64 };
    let inner = (leaves - 1.0) * share / (1.0 - share);
    let inner_bytes = leaf_bytes + 8 * (CAPACITY as u64 + 1);
    // Few nodes vary widely, and upper levels do not split quite as leaves do.
    let spread = 0.002 + 1.5 / leaves.sqrt() + 1.0 / leaves;
    (leaves * size(leaf_bytes) as f64 + inner * size(inner_bytes) as f64, spread)
}

fn model(setup: &Setup) -> Model {
    let band = |size: fn(u64) -> u64| {
        let (value, spread) = bytes(setup.n, LEAF_BYTES, size);
        Expect::between(
            (value * (1.0 - spread)).max(0.0).floor(),
            value.round(),
            (value * (1.0 + spread)).ceil(),
        )
    };
    let held = band(|size| rounded(size, 8));
    let model = Model::default().with(&LIVE_BYTES, held).with(&PEAK_BYTES, held);
    model.with(&REQUESTED_BYTES, band(|size| size))
}

pub fn variant() -> Variant {
    membership::variant("btree-set", |_| Ok(Tree(BTreeSet::new())))
        .about("std's BTreeSet of u64, filled in the order of the keys")
        .check(|setup| {
            let is_misread = matches!(&setup.keys, KeySource::File(file) if file.are_numbers && file.key_type.is_none());
            let message = format!(
                "ids that are read as text are hashed, which loses the order that decides a B-tree's bytes: {}",
                setup.keys.how_to_get_ids()
            );
            require(!is_misread, "use", message)
        })
        .model(|setup| super::if_uniform(setup, || model(setup)))
}
