//! The hash ring (Karger and others, 1997): a key goes to the node of the next point on a circle.

use anyhow::Result;
use murmur3::murmur3_32_of_slice;

use super::{NODES, Router};
use crate::family::bytes;
use crate::keys::Key;
use crate::meter::rounded;
use crate::models::ring::Shares;
use crate::record::{Expect, metric::PEAK_BYTES};
use crate::variant::{Variant, require};

/// With more, over 1% of the points would collide, which the model leaves out.
const MOST_POINTS: u64 = 80_000_000;

struct Ring {
    /// Each position with its node, in order.
    points: Vec<(u32, u32)>,
    per_node: u32,
    seed: u32,
}

impl Router for Ring {
    fn set_nodes(&mut self, nodes: &[String]) -> Result<()> {
        self.points = Vec::with_capacity(nodes.len() * self.per_node as usize);
        for (node, name) in (0..).zip(nodes) {
            // An index of fixed width cannot run into a name that ends in digits.
            let mut label = [name.as_bytes(), &[0; 4]].concat();
            for index in 0..self.per_node {
                label[name.len()..].copy_from_slice(&index.to_le_bytes());
                self.points.push((murmur3_32_of_slice(&label, self.seed), node));
            }
        }
        self.points.sort_unstable_by_key(|point| point.0);
        // Names settle a collision, so that the order of joining does not.
        for tied in self.points.chunk_by_mut(|a, b| a.0 == b.0) {
            tied.sort_unstable_by_key(|point| &nodes[point.1 as usize]);
        }
        Ok(())
    }

    #[inline]
    fn owner(&self, key: Key) -> Result<usize> {
        let position = murmur3_32_of_slice(key.bytes(), self.seed);
        let next = self.points.partition_point(|point| point.0 < position);
        Ok(self.points.get(next).unwrap_or(&self.points[0]).1 as usize)
    }

    fn shares(&self) -> Option<Vec<f64>> {
        const CIRCLE: f64 = (1u64 << 32) as f64;
        let mut shares = vec![0.0; self.points.len() / self.per_node as usize];
        let mut last = f64::from(self.points.last()?.0) - CIRCLE;
        for &(position, node) in &self.points {
            shares[node as usize] += (f64::from(position) - last) / CIRCLE;
            last = position.into();
        }
        Some(shares)
    }
}

pub fn variant() -> Variant {
    super::variant("ring", |setup| {
        Ok(Ring { points: Vec::new(), per_node: setup.n as u32, seed: setup.seed as u32 })
    })
    .about("A sorted ring of 32-bit Murmur3 points, several for each node")
    .check(|setup| {
        let fits = setup.n.saturating_mul(setup.workload(&NODES)) <= MOST_POINTS;
        require(fits, "nodes", "a 32-bit ring cannot keep more than 80M points apart")
    })
    .model(|setup| {
        let nodes = setup.workload(&NODES);
        let bytes = 8 * nodes * setup.n;
        let held = rounded(bytes, 4) as f64;
        // A node's label is on the heap while its points are made.
        let peak = Expect::between(held, held + 16.0, held + 16.0);
        let model = bytes::blocks(&[(bytes, 4)]).with(&PEAK_BYTES, peak);
        let law = Shares { nodes: nodes as f64, points: setup.n as f64, keys: f64::INFINITY };
        super::with_shares(model, law)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ring(per_node: u32, nodes: [&str; 2]) -> Ring {
        let mut ring = Ring { points: Vec::new(), per_node, seed: 0 };
        ring.set_nodes(&nodes.map(String::from)).unwrap();
        ring
    }

    fn collisions(ring: &Ring) -> usize {
        ring.points.windows(2).filter(|pair| pair[0].0 == pair[1].0).count()
    }

    #[test]
    fn a_name_that_extends_another_has_points_of_its_own() {
        let ring = ring(100, ["s1:1", "s1:11"]);
        assert_eq!((ring.points.len(), collisions(&ring)), (200, 0));
    }

    #[test]
    fn the_order_of_joining_decides_no_owner() {
        let (forward, backward) =
            (ring(200_000, ["north", "south"]), ring(200_000, ["south", "north"]));
        assert!(collisions(&forward) > 0);
        let swapped = backward.points.iter().map(|&(position, node)| (position, 1 - node));
        assert!(swapped.eq(forward.points));
    }
}
