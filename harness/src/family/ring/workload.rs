//! Builds many independent routers, and has a node join and a node leave each.

use anyhow::{Result, ensure};

use super::{CV, FEWEST_RINGS, IMBALANCE, KEYS, MAX_RINGS, MOVED, MOVED_ON_LEAVE, NODES, Router};
use crate::base::hash::subseed;
use crate::family::timing::{self, Calls, HIT};
use crate::keys::{Batch, Generator};
use crate::meter::Watch;
use crate::models::interval::{self, EVENTS_FOR_VERDICT};

use crate::record::{Expect, Model, Outcome, Reading};
use crate::variant::Setup;

/// How many rings a verdict takes. It is fixed before any is built.
pub(super) fn rings(setup: &Setup, model: &Model) -> u64 {
    let shape = match model.get(&CV) {
        Some(Expect::Rms { shape, .. }) => shape,
        _ => (setup.workload(&NODES) as f64 - 1.0).max(1.0) / 2.0,
    };
    let moves = [MOVED, MOVED_ON_LEAVE].map(|metric| match model.get(&metric) {
        Some(Expect::Rate { cv, .. }) => EVENTS_FOR_VERDICT * cv * cv,
        _ => 0.0,
    });
    // A root halves a relative error, which is worth four times the events.
    let needed = moves.into_iter().fold(EVENTS_FOR_VERDICT / 4.0 / shape, f64::max);
    (needed.ceil() as u64).max(FEWEST_RINGS).min(setup.workload(&MAX_RINGS))
}

/// What one router showed. All are shares of the keys.
struct Trial {
    loads: Vec<f64>,
    joined: f64,
    left: f64,
}

impl Trial {
    /// From the router's own shares. `nodes` ends with the one that joins.
    fn exact(router: &mut impl Router, nodes: &[String]) -> Result<Option<Self>> {
        let mut shares = |nodes: &[String]| {
            router.set_nodes(nodes)?;
            let shares = router.shares();
            ensure!(shares.iter().all(|s| s.len() == nodes.len()), "each node needs one share");
            Ok(shares)
        };
        let count = nodes.len() - 1;
        let (Some(loads), Some(more)) = (shares(&nodes[..count])?, shares(nodes)?) else {
            return Ok(None);
        };
        Ok(Some(Self { joined: more[count], left: loads[count - 1], loads }))
    }

    /// From the owners of the workload's keys.
    fn counted(router: &mut impl Router, nodes: &[String], setup: &Setup) -> Result<Self> {
        let (count, total) = (nodes.len() - 1, setup.workload(&KEYS));
        let keys = Generator::new(&setup.keys, total, subseed(setup.seed, 0))?;
        let mut owners = |nodes: &[String]| {
            router.set_nodes(nodes)?;
            let mut owners = Vec::with_capacity(total as usize);
            keys.feed(0..total, &mut |keys| router.add_owners(keys, &mut owners))?;
            ensure!(owners.iter().all(|&node| node < nodes.len()), "a key's owner is not a node");
            Ok(owners)
        };
        let before = owners(&nodes[..count])?;
        let mut moved = |nodes: &[String]| -> Result<f64> {
            let after = owners(nodes)?;
            Ok(before.iter().zip(after).filter(|(a, b)| *a != b).count() as f64 / total as f64)
        };
        let (joined, left) = (moved(nodes)?, moved(&nodes[..(count - 1).max(1)])?);
        let mut loads = vec![0u64; count];
        before.iter().for_each(|&node| loads[node] += 1);
        let loads = loads.iter().map(|&load| load as f64 / total as f64).collect();
        Ok(Self { loads, joined, left })
    }

    /// Whether `counted` is what these shares would give on so many keys.
    fn explains(&self, counted: &Self, keys: f64) -> bool {
        let near = |(share, seen): (&f64, &f64)| {
            (share - seen).abs() * keys <= 7.0 * (share * keys).sqrt() + 10.0
        };
        near((&self.joined, &counted.joined)) && self.loads.iter().zip(&counted.loads).all(near)
    }
}

/// The names of the nodes, and last that of the one that joins.
pub fn nodes(setup: &Setup) -> Vec<String> {
    (0..=setup.workload(&NODES)).map(|node| format!("node-{node}")).collect()
}

pub(super) fn weigh<S: Router>(
    setup: &Setup,
    build: &dyn Fn(&Setup) -> Result<S>,
) -> Result<Outcome> {
    let nodes = nodes(setup);
    let mut watch = Watch::start(0, false)?;
    let mut router = watch.create(|| build(setup))?;
    watch.count(|| router.set_nodes(&nodes[..nodes.len() - 1]))?;
    // It is built in one step, so a fit has only the cells' totals to go on.
    Ok(watch.finish(router)?.totals())
}

/// Each round looks up the next batch of the workload's keys.
fn time(
    setup: &Setup,
    mut router: impl Router,
    nodes: &[String],
    outcome: &mut Outcome,
) -> Result<()> {
    let total = setup.workload(&KEYS);
    let keys = Generator::new(&setup.keys, total, subseed(setup.seed, 0))?;
    let (mut batch, mut owners, mut next) = (Batch::default(), Vec::new(), (0..total).cycle());
    router.set_nodes(nodes)?;
    timing::rounds(setup, [&HIT], outcome, &mut |_, calls, [hit]| {
        let keys = keys.fill(&mut batch, next.by_ref().take(Batch::KEYS as usize));
        owners.clear();
        hit.time(keys.len() as u64, || match calls {
            Calls::Batch => router.add_owners(keys, &mut owners),
            Calls::Single => {
                keys.iter().try_for_each(|key| router.owner(key).map(|node| owners.push(node)))
            }
        })
    })
}

fn mean(samples: &[f64]) -> Reading {
    let (mean, variance) = interval::moments(samples.iter().copied());
    Reading::Mean { count: samples.len() as u64, mean, variance }
}

fn root_mean_square(squares: &[f64], expect: Option<Expect>) -> Reading {
    let (mean_square, variance) = interval::moments(squares.iter().copied());
    let shape = match expect {
        Some(Expect::Rms { shape, .. }) => shape,
        _ if variance > 0.0 => mean_square * mean_square / variance,
        _ => return Reading::Exact(mean_square.sqrt()),
    };
    Reading::Rms { mean_square, shape: shape * squares.len() as f64 }
}

/// Adds the loads and the moves to an outcome that has the bytes.
pub fn exercise<S: Router>(
    setup: &Setup,
    model: &Model,
    build: &dyn Fn(&Setup) -> Result<S>,
    mut outcome: Outcome,
) -> Result<Outcome> {
    if setup.is_repeat {
        return Ok(outcome);
    }
    let (count, keys, nodes) = (setup.workload(&NODES), setup.workload(&KEYS), nodes(setup));
    let mut is_exact = true;
    let [mut squares, mut busiest, mut joined, mut left] = [const { Vec::new() }; 4];
    for ring in 0..rings(setup, model) {
        let setup = Setup { seed: subseed(setup.seed, ring), ..setup.clone() };
        let mut router = build(&setup)?;
        let exact = if is_exact { Trial::exact(&mut router, &nodes)? } else { None };
        is_exact = exact.is_some();
        let trial = match exact {
            None => Trial::counted(&mut router, &nodes, &setup)?,
            Some(exact) if ring < 10 => {
                let counted = Trial::counted(&mut router, &nodes, &setup)?;
                ensure!(exact.explains(&counted, keys as f64), "its keys do not follow its shares");
                exact
            }
            Some(exact) => exact,
        };
        let loads = trial.loads.iter().map(|load| load * count as f64);
        squares.push(loads.clone().map(|load| (load - 1.0).powi(2)).sum::<f64>() / count as f64);
        busiest.push(loads.fold(0.0, f64::max));
        joined.push(trial.joined);
        left.push(trial.left);
    }

    time(setup, build(setup)?, &nodes[..nodes.len() - 1], &mut outcome)?;
    outcome.set(&CV, root_mean_square(&squares, model.get(&CV)));
    outcome.set(&IMBALANCE, mean(&busiest));
    outcome.set(&MOVED, mean(&joined));
    if count > 1 {
        outcome.set(&MOVED_ON_LEAVE, mean(&left));
    }
    if !is_exact {
        let floor = 100.0 * ((count - 1) as f64 / keys as f64).sqrt();
        outcome.notes.push(format!(
            "Loads are counted on {keys} keys (workload.keys), where even fair shares show a cv \
             of {floor:.2}%."
        ));
    }
    Ok(outcome)
}
