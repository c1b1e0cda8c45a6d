//! Issues n codes under the meter, searches at that fill for the costs, and times the issuing.

use anyhow::Result;

use super::{ATTEMPTS, Desk, Issuer, STORE_READS, UNREACHABLE, space};
use crate::base::hash::subseed;
use crate::family::presize;
use crate::family::timing::{self, SINGLE_INSERT};
use crate::keys::{Batch, Permutation};
use crate::meter::Watch;
use crate::models::{codes, interval};

use crate::record::{Expect, Model, Outcome, Reading};
use crate::variant::Setup;

/// Counts are made in this many equal groups, whose spread gives their interval.
const GROUPS: u64 = 30;
/// Up to this size instances differ enough that each group needs its own.
const POOL_UP_TO: u64 = 250_000;
/// The most searches in a group, and about the most draws.
const SEARCHES: f64 = 1000.0;
const DRAWS: f64 = 3e6;
/// The most codes that a group shows to a filter.
const SURVEYED: u64 = 250_000;

/// One count for each group.
#[derive(Default)]
struct Tally {
    attempts: Vec<u64>,
    reads: Vec<u64>,
    blocked: Vec<u64>,
    drew: bool,
}

impl Tally {
    fn search(&mut self, issuer: &mut impl Issuer, desk: &mut Desk, searches: u64) -> Result<()> {
        let (mut attempts, mut reads) = (0, 0);
        for _ in 0..searches {
            desk.search(issuer)?;
            (attempts, reads) = (attempts + desk.draws.max(1), reads + desk.reads);
            self.drew |= desk.draws > 0;
        }
        self.attempts.push(attempts);
        self.reads.push(reads);
        Ok(())
    }

    fn survey(&mut self, issuer: &impl Issuer, desk: &Desk, codes: impl Iterator<Item = u64>) {
        if issuer.blocks(0).is_some() {
            let lost = |&code: &u64| !desk.holds(code) && issuer.blocks(code) == Some(true);
            self.blocked.push(codes.filter(lost).count() as u64);
        }
    }
}

fn reading(counts: &[u64], exposure: f64, by_chance: bool) -> Reading {
    let events: u64 = counts.iter().sum();
    let dispersion = interval::observed_dispersion(counts, events as f64 / GROUPS as f64);
    let count = Reading::Count { events, exposure: exposure * GROUPS as f64, dispersion };
    if by_chance { count } else { Reading::Exact(count.value()) }
}

fn weigh<S: Issuer>(setup: &Setup, build: &dyn Fn(&Setup) -> Result<S>) -> Result<Outcome> {
    let mut desk = Desk::new(space(setup), setup.n, setup.seed);
    let mut watch = Watch::start(setup.n, setup.detailed)?;
    let mut issuer = watch.create(|| build(setup))?;
    watch.each(0..setup.n, |_| desk.issue(&mut *issuer))?;
    let mut outcome = Outcome::from(watch.finish(issuer)?);
    presize::scan(setup, &mut outcome, build);
    Ok(outcome)
}

/// One of a cell's independent issuers, with no code issued yet, and its seed.
fn instance<S>(
    setup: &Setup,
    build: &dyn Fn(&Setup) -> Result<S>,
    number: u64,
) -> Result<(S, Desk, u64)> {
    let seed = subseed(setup.seed, number);
    let issuer = build(&Setup { seed, ..setup.clone() })?;
    Ok((issuer, Desk::new(space(setup), setup.n, subseed(seed, 0)), seed))
}

fn time<S: Issuer>(
    setup: &Setup,
    build: &dyn Fn(&Setup) -> Result<S>,
    outcome: &mut Outcome,
) -> Result<()> {
    timing::rounds(setup, [&SINGLE_INSERT], outcome, &mut |round, _, [insert]| {
        let (mut issuer, mut desk, _) = instance(setup, build, round)?;
        insert.time(setup.n, || (0..setup.n).try_for_each(|_| desk.issue(&mut issuer)))
    })?;
    timing::slowest_insert(setup, outcome, &mut |pauses| {
        let (mut issuer, mut desk, _) = instance(setup, build, 0)?;
        Batch::parts(0..setup.n)
            .try_for_each(|codes| pauses.each(codes, |_| desk.issue(&mut issuer)))
    })
}

pub(super) fn measure<S: Issuer>(
    setup: &Setup,
    model: &Model,
    build: &dyn Fn(&Setup) -> Result<S>,
) -> Result<Outcome> {
    let (n, space) = (setup.n, space(setup));
    let mut outcome = weigh(setup, build)?;
    if setup.is_repeat {
        return Ok(outcome);
    }

    let attempts = model.get(&ATTEMPTS).map_or(codes::attempts(n, space, 0.0), Expect::value);
    let searches = if n < space { (DRAWS / attempts).clamp(1.0, SEARCHES) as u64 } else { 0 };
    let (instances, groups) = if n <= POOL_UP_TO { (GROUPS, 1) } else { (1, GROUPS) };
    let surveyed = SURVEYED.min(space / groups);
    let mut tally = Tally::default();
    for number in 0..instances {
        let (mut issuer, mut desk, seed) = instance(setup, build, number)?;
        (0..n).try_for_each(|_| desk.issue(&mut issuer))?;
        let order = Permutation::new(space - 1, subseed(seed, 1));
        for group in 0..groups {
            tally.search(&mut issuer, &mut desk, searches)?;
            tally.survey(&issuer, &desk, (0..surveyed).map(|i| order.get(group * surveyed + i)));
        }
    }

    time(setup, build, &mut outcome)?;
    let share = surveyed as f64 / space as f64;
    outcome.set(&UNREACHABLE, reading(&tally.blocked, share, !tally.blocked.is_empty()));
    if searches == 0 {
        outcome.notes.push("The space is exhausted at this size: there is no next code.".into());
    } else {
        outcome.set(&ATTEMPTS, reading(&tally.attempts, searches as f64, tally.drew));
        outcome.set(&STORE_READS, reading(&tally.reads, searches as f64, tally.drew));
    }
    Ok(outcome)
}
