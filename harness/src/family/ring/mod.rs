//! Consistent hashing: how evenly are keys shared, and how many move when the nodes change?

mod formulas;
mod points;
pub(crate) mod workload;

use anyhow::Result;

use crate::base::units::Unit;
use crate::family::Stopwatch;
use crate::keys::{Key, Keys};
use crate::models::ring::Shares;
use crate::record::metric::{BATCH_HIT_NS, HIT_NS, Role};
use crate::record::{Expect, Metric, Model};
use crate::variant::{Family, FileUse, Param, Setup, Variant};

pub(crate) fn builtin() -> Vec<Variant> {
    vec![points::variant(), formulas::jump(), formulas::rendezvous(), formulas::modulo()]
}

/// A way to give each key to one of some nodes.
pub trait Router {
    /// Routes to these nodes from now on. A node joins or leaves at the end of the list.
    fn set_nodes(&mut self, nodes: &[String]) -> Result<()>;

    /// The place in that list of the node that owns `key`.
    fn owner(&self, key: Key) -> Result<usize>;

    /// Appends the owners of a batch. `batch_hit_ns` times it.
    fn add_owners(&self, keys: Keys, owners: &mut Vec<usize>) -> Result<()> {
        Stopwatch::one_by_one();
        keys.iter().try_for_each(|key| self.owner(key).map(|node| owners.push(node)))
    }

    /// Each node's exact share of all keys, which spares counting them. Give it only if keys move
    /// to a joining node and from a leaving one, and never between the others.
    fn shares(&self) -> Option<Vec<f64>> {
        None
    }
}

/// A variant whose subject `build` makes, with no nodes yet, for [`Setup::n`] points a node.
pub fn variant<S: Router>(
    name: &str,
    build: impl Fn(&Setup) -> Result<S> + Send + Sync + 'static,
) -> Variant {
    Variant::new(&FAMILY, name, move |setup, model| {
        workload::exercise(setup, model, &build, workload::weigh(setup, &build)?)
    })
}

/// The deviation of the nodes' loads over their mean, as a root mean square over rings.
pub const CV: Metric = Metric::new("cv", "Load spread", Unit::Ratio, Role::Error).headline();
/// The busiest node's load over a fair one.
pub const IMBALANCE: Metric =
    Metric::new("imbalance", "Busiest node over a fair share", Unit::count("times"), Role::Error)
        .headline();
/// The share of keys that change owner when a node joins.
pub const MOVED: Metric =
    Metric::new("moved", "Keys moved by a join", Unit::Ratio, Role::Error).headline();
/// The share of keys that change owner when a node leaves.
pub const MOVED_ON_LEAVE: Metric =
    Metric::new("moved_on_leave", "Keys moved by a leave", Unit::Ratio, Role::Error);

/// Fewer could all come out alike, which would look like certainty.
const FEWEST_RINGS: u64 = 100;
const NODES: Param<u64> = Param::count("nodes", 1, 1 << 20, "Nodes before one joins").or("3");
const KEYS: Param<u64> =
    Param::count("keys", 100, 1 << 40, "Keys to place, where shares cannot be read off")
        .or("10000");
const MAX_RINGS: Param<u64> =
    Param::count("max_rings", FEWEST_RINGS, 1 << 24, "The most rings to build for a verdict")
        .or("10000");

/// The ring family.
pub static FAMILY: Family = Family {
    name: "ring",
    sizes: "points per node",
    item: "point",
    sources: &["u64", "sha256-hex"],
    file_use: FileUse::DistinctKeys,
    workload: &[NODES.field, KEYS.field, MAX_RINGS.field],
    metrics: &[CV, IMBALANCE, MOVED, MOVED_ON_LEAVE, HIT_NS, BATCH_HIT_NS],
    knobs: &[],
    check: |_| Ok(()),
    derive: |_, model| model,
    bound: None,
    work: |setup, model| workload::rings(setup, model) * setup.workload(&KEYS).max(setup.n),
};

/// Adds the loads and the moves of a router whose shares follow `law`.
fn with_shares(mut model: Model, law: Shares) -> Model {
    let moved = |nodes: f64| {
        let (p, deviation) = Shares { nodes, ..law }.moved();
        Expect::Rate { p, cv: deviation / p }
    };
    model = model.with(&MOVED, moved(law.nodes));
    if law.nodes == 1.0 {
        return model;
    }
    if law.keys >= 1000.0 * law.nodes {
        model = model.with(&IMBALANCE, Expect::Exact(law.imbalance()));
    }
    model
        .with(&CV, Expect::Rms { value: law.mean_square_cv().sqrt(), shape: law.shape() })
        .with(&MOVED_ON_LEAVE, moved(law.nodes - 1.0))
}
