//! Rings and their rivals.

use heapfit::keys::KeySource;
use heapfit::{Key, Result, Router, ring};
use serde_json::json;

use super::{assert_agree, measure, spec};
use crate::common::{Sandbox, assert_close, assert_says};

const METRICS: [&str; 5] = ["cv", "imbalance", "moved", "moved_on_leave", "live_bytes"];

#[test]
fn a_fourth_node_takes_a_quarter_whatever_the_points() {
    let rows = Sandbox::new().run(&spec("ring", "sizes = [1, 10, 100]", &["use = 'ring'"]));
    assert_agree(&rows, &METRICS);
    for points in [1, 10, 100] {
        assert_close(rows.measured("ring", points, "moved"), 0.25, 0.04);
        let cv = (2.0 / (3.0 * points as f64 + 1.0)).sqrt();
        assert_close(rows.measured("ring", points, "cv"), cv, 0.05);
    }
}

#[test]
fn formulas_share_fairly_and_only_modulo_moves_most_keys() {
    let variants = ["use = 'jump'", "use = 'rendezvous'", "use = 'modulo'"];
    let top = "sizes = [1]\nworkload = { nodes = 9, keys = 9000 }";
    let rows = Sandbox::new().run(&spec("ring", top, &variants));
    assert_agree(&rows, &METRICS);
    assert_close(rows.measured("jump", 1, "moved"), 0.1, 0.01);
    assert_close(rows.measured("modulo", 1, "moved"), 0.9, 0.01);
}

#[test]
fn one_node_owns_everything() {
    let top = "sizes = [5]\nworkload = { nodes = 1, keys = 100 }";
    let rows = Sandbox::new().run(&spec("ring", top, &["use = 'ring'", "use = 'modulo'"]));
    rows.assert_none_disagree();
    assert_eq!((rows.measured("ring", 5, "cv"), rows.measured("ring", 5, "imbalance")), (0.0, 1.0));
}

/// Gives every key to the first node, and may claim to be fair.
struct Hoarder {
    nodes: usize,
    boasts: bool,
}

impl Router for Hoarder {
    fn set_nodes(&mut self, nodes: &[String]) -> Result<()> {
        self.nodes = nodes.len();
        Ok(())
    }

    fn owner(&self, _: Key) -> Result<usize> {
        Ok(0)
    }

    fn shares(&self) -> Option<Vec<f64>> {
        self.boasts.then(|| vec![1.0 / self.nodes as f64; self.nodes])
    }
}

#[test]
fn a_users_router_is_measured_by_its_keys_and_not_its_claims() {
    let run = |boasts: bool| {
        let hoarder = ring::variant("hoarder", move |_| Ok(Hoarder { nodes: 0, boasts }));
        measure(&hoarder, 1, KeySource::U64, json!({"nodes": 5, "keys": 1000, "max_rings": 3}))
    };
    let outcome = run(false).unwrap();
    let found = [ring::CV, ring::IMBALANCE, ring::MOVED].map(|m| outcome.get(&m).unwrap().value());
    assert_eq!(found, [2.0, 5.0, 0.0]);
    assert_says(&run(true).unwrap_err().to_string(), &["do not follow its shares"]);
}
