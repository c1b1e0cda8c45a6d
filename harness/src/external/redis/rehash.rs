//! A table that has doubled keeps its old half until each of its buckets has been moved, one for
//! each command that touches it. Live bytes are without that half, and the peak is with it.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use redis::{cmd, pipe};

use super::server::Server;
use crate::external::measure::NO_PEAK;
use crate::keys::Batch;
use crate::models::steps;
use crate::record::metric::{LIVE_BYTES, PEAK_BYTES};
use crate::record::{Outcome, Reading};
use crate::variant::Setup;

/// Redis doubles a table at one entry for each bucket, and Valkey from 8.1 at seven.
const FULL_AT: [u64; 2] = [1, 7];
/// The peak is looked for this often in each doubling of the items.
const LOOKS: u32 = 64;
const DOUBLINGS: u32 = 6;
/// The share by which it can rise between two looks.
const UNSEEN: f64 = 0.01;

/// Whether a table that was `settled` at so many entries must be settled again, `now`.
pub fn is_due(settled: u64, now: u64, thorough: bool) -> bool {
    let buckets = |entries: u64| FULL_AT.map(|each| entries.div_ceil(each).next_power_of_two());
    now > settled && (thorough || buckets(now) != buckets(settled))
}

/// Ends the rehash of the value at `key`, by a `lookup` for each of its `members`.
pub fn settle_value(server: &Server, lookup: &str, key: &str, members: u64) -> Result<()> {
    Batch::parts(0..members).try_for_each(|part| {
        server.send(pipe().cmd(lookup).arg(key).arg(vec![""; part.count()]).ignore())
    })
}

/// Ends the rehash of a database of so many `keys`. Only a write is sure to touch its expiries.
pub fn settle_keys(server: &Server, keys: u64) -> Result<()> {
    let key = &server.keys[0];
    Batch::parts(0..keys.div_ceil(2)).try_for_each(|part| {
        let mut writes = pipe();
        part.for_each(|_| _ = writes.cmd("SET").arg((key, 0, "EX", 60)).ignore().del(key).ignore());
        server.send(&mut writes)
    })
}

/// Keeps a private server's clock from deciding when a rehash ends.
pub fn stop_in_background(server: &Server) -> Result<()> {
    if server.private.is_none() || server.is_on_disk {
        return Ok(());
    }
    server.ask(cmd("CONFIG").arg(("SET", "activerehashing", "no")))
}

/// Whether it is of a count, and not of a footprint or of a server that keeps its data on disk.
pub fn wants_peak(outcome: &Outcome) -> bool {
    outcome.get(&LIVE_BYTES).is_some()
}

/// Adds the peak of a second build, which is only written to. `add` gives its bytes after some items.
pub fn add_peak(
    setup: &Setup,
    outcome: &mut Outcome,
    mut add: impl FnMut(Range<u64>) -> Result<u64>,
) -> Result<()> {
    let Some(Reading::Approximate { value: live, tolerance }) = outcome.get(&LIVE_BYTES) else {
        return Ok(());
    };
    let (mut growth, doublings) = (outcome.growth(), if setup.detailed { DOUBLINGS } else { 1 });
    let mut marks = steps::grid(setup.n, setup.target.unwrap_or(setup.n), LOOKS, doublings);
    marks.extend(growth.timeline.iter().map(|sample| sample.n).filter(|&n| n > 0));
    let (mut peaks, mut from, mut most) = (BTreeMap::new(), 0, 0);
    for n in marks {
        most = add(std::mem::replace(&mut from, n)..n)?.max(most);
        peaks.insert(n, most);
    }
    let at = |n: u64| peaks.get(&n).copied().unwrap_or(0);
    growth.timeline.iter_mut().for_each(|sample| sample.peak = sample.live.max(at(sample.n)));
    growth.steps.iter_mut().for_each(|step| step.peak = step.peak.max(at(step.n)));
    outcome.series = growth.series(0);
    let value = live.max(most as f64);
    let tolerance = tolerance + (UNSEEN * value).min(value - live).round();
    outcome.set(&PEAK_BYTES, Reading::Approximate { value, tolerance });
    outcome.notes.retain(|note| note != NO_PEAK);
    outcome
        .notes
        .push("Its peak is of a fill with no reads, in which a rehash lasts longest.".into());
    Ok(())
}
