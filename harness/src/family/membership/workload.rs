//! Builds a set under the meter, and then with counting off looks for its errors.

use anyhow::Result;

use super::probes::{self, Probes};
use super::{FALSE_NEGATIVES, FP_RATE, KEYS, Set, times};
use crate::base::hash::subseed;
use crate::family::life::{CHURN, Gauge};
use crate::family::timing::INSERT;
use crate::family::{Stopwatch, presize};
use crate::keys::{Batch, Generator, Keys, Permutation};
use crate::meter::Watch;
use crate::record::metric::{DRAINED_BYTES, LIVE_BYTES};
use crate::record::{Model, Outcome, Reading};
use crate::variant::Setup;

/// A set that has allocated nothing after this many keys takes the rest in batches, which is faster.
const FLAT_AFTER: u64 = 1 << 22;
/// From this size it is also timed on them, which spares it more builds.
const HUGE: u64 = 8 * FLAT_AFTER;
/// A set of fixed size has no step to place and no pause to find, so only these are watched one by one.
pub(super) const FIXED_SAMPLE: u64 = 1 << 17;
/// Past this many keys, a sample of them is looked up.
const MAX_HITS: u64 = 10_000_000;

/// The setup and the keys of one of a cell's independent sets. The first is the one that was weighed.
pub(super) fn instance(setup: &Setup, keys: &Generator, number: u64) -> (Setup, Generator) {
    let seed = subseed(setup.seed, number);
    match number {
        0 => (setup.clone(), keys.clone()),
        _ => (Setup { seed, ..setup.clone() }, keys.reseeded(subseed(seed, 0))),
    }
}

/// Has `find` look up `count` members, and gives how many it denied. They are shuffled, since the
/// order of insertion would flatter the caches.
pub(super) fn members(
    setup: &Setup,
    keys: &Generator,
    count: u64,
    find: &mut dyn FnMut(Keys) -> Result<u64>,
) -> Result<u64> {
    let (order, mut denied) = (Permutation::new(setup.n - 1, setup.seed), 0);
    let (mut batch, mut members) = (Batch::default(), Vec::new());
    for part in Batch::parts(0..count) {
        members.extend(part);
        order.apply(&mut members);
        let keys = keys.fill(&mut batch, members.drain(..));
        denied += (keys.len() as u64).saturating_sub(find(keys)?);
    }
    Ok(denied)
}

pub(super) fn measure<S: Set>(
    setup: &Setup,
    model: &Model,
    build: &dyn Fn(&Setup) -> Result<S>,
) -> Result<Outcome> {
    let n = setup.n;
    let keys = Generator::new(&setup.keys, n, subseed(setup.seed, 0))?;
    let mut denied = 0;

    let mut watch = Watch::start(n, setup.detailed)?;
    let mut set = watch.create(|| build(setup))?;
    let head = if set.is_fixed() { n.min(FIXED_SAMPLE) } else { n.min(FLAT_AFTER) };
    keys.feed(0..head, &mut |keys| watch.each(keys.iter(), |key| set.insert(key)))?;

    let in_bulk = (set.is_fixed() || n >= HUGE) && watch.is_flat();
    let mut fill =
        (in_bulk && n >= HUGE && !setup.is_repeat).then(|| Stopwatch::new(setup, &INSERT));
    keys.feed(head..n, &mut |keys| {
        let count = keys.len() as u64;
        match &mut fill {
            Some(fill) => {
                let calls = fill.next_calls();
                watch
                    .bulk(count, || times::insert(&mut *set, keys, calls, fill))
                    .map(|()| fill.lap(calls))
            }
            None if in_bulk => watch.bulk(count, || set.insert_all(keys)),
            None => watch.each(keys.iter(), |key| set.insert(key)),
        }
    })?;
    watch.count(|| match &mut fill {
        Some(fill) => fill.spread_over(n, || set.finish()),
        None => set.finish(),
    })?;
    // Lookups may allocate too, as where an index is built on first use.
    keys.feed(0..n.min(Batch::KEYS), &mut |keys| {
        watch.count(|| {
            keys.iter().try_for_each(|key| {
                denied += u64::from(!set.contains(key)?);
                Ok(())
            })
        })
    })?;
    let is_churned = setup.workload(&CHURN) > Some(0);
    let mut outcome =
        if is_churned { watch.weigh(&LIVE_BYTES)? } else { watch.read(&LIVE_BYTES)?.into() };
    super::churn::follow(&mut watch, &mut outcome, setup, &keys, &mut *set, 1)?;
    if setup.is_repeat {
        watch.release(set)?;
        presize::scan(setup, &mut outcome, build);
        return Ok(outcome);
    }
    watch.end();
    let is_timed = fill.inspect(|fill| fill.record(&mut outcome)).is_some();
    let mut outcome =
        probe(setup, model, build, &keys, Weighed { set, denied, is_timed }, outcome)?;
    presize::scan(setup, &mut outcome, build);
    Ok(outcome)
}

/// Adds the errors and the times to the outcome of a full `set` that was weighed some other way.
pub fn exercise<S: Set>(
    setup: &Setup,
    model: &Model,
    build: &dyn Fn(&Setup) -> Result<S>,
    keys: &Generator,
    set: S,
    outcome: Outcome,
) -> Result<Outcome> {
    if setup.is_repeat {
        return Ok(outcome);
    }
    probe(
        setup,
        model,
        build,
        keys,
        Weighed { set: Box::new(set), denied: 0, is_timed: false },
        outcome,
    )
}

struct Weighed<S> {
    set: Box<S>,
    /// The members that it has denied so far.
    denied: u64,
    /// Whether its inserts were timed as it was filled.
    is_timed: bool,
}

/// The set that was weighed serves as the first instance, unless churn has emptied it.
fn probe<S: Set>(
    setup: &Setup,
    model: &Model,
    build: &dyn Fn(&Setup) -> Result<S>,
    keys: &Generator,
    Weighed { set, mut denied, is_timed }: Weighed<S>,
    mut outcome: Outcome,
) -> Result<Outcome> {
    let (n, probes) = (setup.n, Probes::plan(setup, model, &*set, keys)?);
    // An external subject that reports no bytes may have been emptied without leaving a reading.
    let was_emptied = outcome.get(&DRAINED_BYTES).is_some()
        || setup.is_external && setup.workload(&CHURN) > Some(0);
    let mut weighed = Some(set).filter(|_| !was_emptied);
    let mut counts = Vec::new();
    for number in 0..probes.instances {
        let (own, keys) = instance(setup, keys, number);
        let set = match weighed.take() {
            Some(set) => set,
            None => {
                let mut set = Box::new(build(&own)?);
                keys.feed(0..n, &mut |keys| set.insert_all(keys))?;
                set.finish()?;
                set
            }
        };
        denied = denied
            .max(members(setup, &keys, n.min(MAX_HITS), &mut |keys| set.count_contained(keys))?);
        counts.push(probes::count(&*set, &keys, probes.range(number))?);
        if is_timed && number == 0 {
            times::of_lookups(setup, &*set, &keys, probes.unused.clone(), &mut outcome)?;
        }
    }
    if !is_timed {
        denied = denied.max(times::of_fresh_sets(
            setup,
            build,
            keys,
            probes.unused.clone(),
            &mut outcome,
        )?);
    }

    outcome.set(&KEYS, Reading::Exact(n as f64));
    outcome.set(&FALSE_NEGATIVES, Reading::Exact(denied as f64));
    match probes.reading(&counts) {
        Some(rate) => outcome.set(&FP_RATE, rate),
        None if model.get(&FP_RATE).is_some() => {}
        None => outcome.notes.push(
            "Every possible key is a member, so none was left to probe with: raise `universe`."
                .into(),
        ),
    }
    if denied > 0 {
        outcome.failure =
            Some(format!("false negatives: it denies {denied} of the keys it was given"));
    }
    Ok(outcome)
}
