//! Times a set's inserts, its hits and its misses.

use std::hint::black_box;
use std::ops::Range;

use anyhow::Result;

use super::Set;
use super::workload::{FIXED_SAMPLE, instance, members};
use crate::family::Stopwatch;
use crate::family::timing::{self, Calls, HIT, INSERT, MISS};
use crate::keys::{Generator, Keys};
use crate::record::Outcome;
use crate::variant::Setup;

/// The most lookups of each kind in one round.
const LOOKUPS: u64 = 1 << 15;

pub fn insert<S: Set>(set: &mut S, keys: Keys, calls: Calls, watch: &mut Stopwatch) -> Result<()> {
    watch.time(keys.len() as u64, || match calls {
        Calls::Batch => set.insert_all(keys),
        Calls::Single => keys.iter().try_for_each(|key| set.insert(key)),
    })
}

/// Lookups change nothing, so where `all` of a round's come in whole batches, each is a lap.
fn find<S: Set>(set: &S, keys: Keys, all: u64, calls: Calls, watch: &mut Stopwatch) -> Result<u64> {
    let found = watch.time(keys.len() as u64, || match calls {
        Calls::Batch => set.count_contained(keys),
        Calls::Single => {
            keys.iter().try_fold(0, |count, key| Ok(count + u64::from(set.contains(key)?)))
        }
    });
    if all == LOOKUPS {
        watch.lap(calls);
    }
    black_box(found)
}

/// Looks up some members and as many `strangers`, and gives the members that were denied.
fn look_up<S: Set>(
    set: &S,
    (setup, keys): (&Setup, &Generator),
    strangers: &Range<u64>,
    calls: Calls,
    [hit, miss]: [&mut Stopwatch; 2],
) -> Result<u64> {
    let count = setup.n.min(LOOKUPS);
    let denied = members(setup, keys, count, &mut |keys| find(set, keys, count, calls, hit))?;
    let (first, count) = (strangers.start, count.min(strangers.end - strangers.start));
    keys.feed(first..first + count, &mut |keys| find(set, keys, count, calls, miss).map(drop))?;
    Ok(denied)
}

/// Times fresh sets, and gives the most members that any of them denied.
pub fn of_fresh_sets<S: Set>(
    setup: &Setup,
    build: &dyn Fn(&Setup) -> Result<S>,
    keys: &Generator,
    strangers: Range<u64>,
    outcome: &mut Outcome,
) -> Result<u64> {
    let (n, mut denied) = (setup.n, 0);
    timing::rounds(
        setup,
        [&INSERT, &HIT, &MISS],
        outcome,
        &mut |round, calls, [fill, hit, miss]| {
            // New keys each time, or the processor would learn a small set's branches by heart.
            let (setup, keys) = instance(setup, keys, 2 * round + calls as u64);
            let mut set = fill.time(0, || build(&setup))?;
            keys.feed(0..n, &mut |keys| insert(&mut set, keys, calls, fill))?;
            fill.time(0, || set.finish())?;
            denied = denied.max(look_up(&set, (&setup, &keys), &strangers, calls, [hit, miss])?);
            Ok(())
        },
    )?;
    timing::slowest_insert(setup, outcome, &mut |pauses| {
        let mut set = build(setup)?;
        let watched = if set.is_fixed() { n.min(FIXED_SAMPLE) } else { n };
        keys.feed(0..watched, &mut |keys| pauses.each(keys.iter(), |key| set.insert(key)))
    })?;
    Ok(denied)
}

/// Times lookups in a set that is too large to build again. Each round has other keys, which are
/// not yet in cache.
pub fn of_lookups<S: Set>(
    setup: &Setup,
    set: &S,
    keys: &Generator,
    mut strangers: Range<u64>,
    outcome: &mut Outcome,
) -> Result<()> {
    timing::rounds(setup, [&HIT, &MISS], outcome, &mut |round, calls, [hit, miss]| {
        let (shuffled, _) = instance(setup, keys, 1 + 2 * round + calls as u64);
        look_up(set, (&shuffled, keys), &strangers, calls, [hit, miss])?;
        strangers.start += if strangers.end - strangers.start >= 2 * LOOKUPS { LOOKUPS } else { 0 };
        Ok(())
    })
}
