//! Routers that compute an owner, with no points. Their shares are fair at every size.

use anyhow::Result;

use super::{KEYS, MOVED, MOVED_ON_LEAVE, NODES, Router};
use crate::base::hash::mix;
use crate::family::bytes;
use crate::keys::Key;
use crate::models::ring::Shares;
use crate::record::{Expect, Model};
use crate::variant::{Setup, Variant};

fn fair(setup: &Setup, bytes_a_node: u64) -> Model {
    let (nodes, keys) = (setup.workload(&NODES), setup.workload(&KEYS) as f64);
    let law = Shares { nodes: nodes as f64, points: f64::INFINITY, keys };
    super::with_shares(bytes::blocks(&[(bytes_a_node * nodes, 8)]), law)
}

/// Picks a node from a key's hash and the number of nodes.
struct Numbered<F> {
    pick: F,
    nodes: u64,
    seed: u64,
}

impl<F: Fn(u64, u64) -> u64> Router for Numbered<F> {
    fn set_nodes(&mut self, nodes: &[String]) -> Result<()> {
        self.nodes = nodes.len() as u64;
        Ok(())
    }

    #[inline]
    fn owner(&self, key: Key) -> Result<usize> {
        Ok((self.pick)(key.hash64(self.seed), self.nodes) as usize)
    }
}

/// Follows a key through the node counts at which it would move (Lamping and Veach, 2014).
#[inline]
fn last_jump(mut hash: u64, nodes: u64) -> u64 {
    let (mut owner, mut next) = (0, 0);
    while next < nodes {
        owner = next;
        hash = hash.wrapping_mul(2_862_933_555_777_941_757).wrapping_add(1);
        let draw = f64::from((hash >> 33) as u32 + 1) / f64::from(1u32 << 31);
        next = (f64::from(owner as u32 + 1) / draw) as u64;
    }
    owner
}

pub fn jump() -> Variant {
    super::variant("jump", |setup| Ok(Numbered { pick: last_jump, nodes: 0, seed: setup.seed }))
        .about("Jump hash, which takes no memory, but only its last node can leave")
        .model(|setup| fair(setup, 0))
}

pub fn modulo() -> Variant {
    let pick = |hash: u64, nodes: u64| hash % nodes;
    super::variant("modulo", move |setup| Ok(Numbered { pick, nodes: 0, seed: setup.seed }))
        .about("The hash modulo the number of nodes, which moves nearly every key")
        .model(|setup| {
            let nodes = setup.workload(&NODES) as f64;
            // A key stays only where both remainders are the same.
            let moved = |fewer: f64| Expect::Rate { p: fewer / (fewer + 1.0), cv: 0.0 };
            let model = fair(setup, 0).with(&MOVED, moved(nodes));
            if nodes > 1.0 { model.with(&MOVED_ON_LEAVE, moved(nodes - 1.0)) } else { model }
        })
}

struct Rendezvous {
    /// The hashes of the nodes' names.
    nodes: Vec<u64>,
    seed: u64,
}

impl Router for Rendezvous {
    fn set_nodes(&mut self, nodes: &[String]) -> Result<()> {
        self.nodes = nodes.iter().map(|name| Key::Text(name).hash64(self.seed)).collect();
        Ok(())
    }

    #[inline]
    fn owner(&self, key: Key) -> Result<usize> {
        let hash = key.hash64(self.seed);
        let scores = self.nodes.iter().map(|node| mix(node ^ hash)).enumerate();
        Ok(scores.max_by_key(|score| score.1).map_or(0, |best| best.0))
    }
}

pub fn rendezvous() -> Variant {
    super::variant("rendezvous", |setup| Ok(Rendezvous { nodes: Vec::new(), seed: setup.seed }))
        .about("Rendezvous hash: every node scores the key, and the highest owns it")
        .model(|setup| fair(setup, 8))
}
