//! Builds a subject again, each time in a fresh process, to learn whether its figures repeat.
//!
//! Random hashers and background threads make some differ from one build to the next. Seeding
//! them from outside would hide that, and any unrelated change would then draw other dice.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::cell::Job;
use super::child::{self, Guard};
use crate::models::interval;
use crate::record::{FEWEST_BUILDS, Outcome, Reading, Spread, Status};

/// The fewest builds, the most, and the time after which the fewest will do.
struct Effort(u64, u64, Duration);

/// A subject with two sizes shows only the one in a run, and only the other in the next, with a
/// chance of at most 4^-builds.
const WHILE_ALIKE: Effort = Effort(FEWEST_BUILDS, 8, Duration::from_millis(500));
/// Two means of 200 builds show a change of half a standard deviation.
const ONCE_DIFFERENT: Effort = Effort(10, 200, Duration::from_secs(4));
/// How many builds' growth is kept for the fit.
const TRACED: u32 = 8;

/// A reading's value and tolerance, unless it is a sample or a time.
fn plain(reading: Reading) -> Option<(f64, f64)> {
    match reading {
        Reading::Exact(value) => Some((value, 0.0)),
        Reading::Approximate { value, tolerance } => Some((value, tolerance)),
        _ => None,
    }
}

/// The spread of one metric, if it is more than its tolerance explains.
fn spread(builds: &[Outcome], metric: &str) -> Option<Spread> {
    let readings = builds.iter().filter_map(|build| plain(*build.readings.get(metric)?));
    let (values, tolerances): (Vec<f64>, Vec<f64>) = readings.unzip();
    let (least, most) =
        (values.iter().copied().reduce(f64::min)?, values.iter().copied().reduce(f64::max)?);
    let tolerance = tolerances.into_iter().fold(0.0, f64::max);
    let (mean, variance) = interval::moments(values.iter().copied());
    let (builds, deviation) = (values.len() as u64, variance.sqrt());
    (most - least > tolerance).then_some(Spread { builds, mean, deviation, least, most, tolerance })
}

fn grew_alike(a: &Outcome, b: &Outcome) -> bool {
    let (a, b) = (a.growth(), b.growth());
    a.steps == b.steps && a.timeline.iter().map(|s| s.live).eq(b.timeline.iter().map(|s| s.live))
}

/// The first build's outcome, with whatever differed among them all.
fn merge(builds: &[Outcome], is_traced: bool) -> Outcome {
    let (mut merged, others) = (builds[0].clone(), &builds[1..]);
    for (metric, reading) in
        merged.readings.iter_mut().filter(|(_, reading)| plain(**reading).is_some())
    {
        *reading = spread(builds, metric).map_or(*reading, Reading::Varying);
    }
    if is_traced && others.iter().any(|other| !grew_alike(other, &merged)) {
        merged.series.extend(
            others.iter().zip(1..TRACED).flat_map(|(other, build)| other.growth().series(build)),
        );
    }
    merged
}

/// Runs a job, and then its repeats. One that fails fails the cell.
pub fn run(job: &Job, guard: Guard, is_external: bool) -> Result<Option<(Status, Outcome)>> {
    let mut builds = match child::run(job, guard)? {
        Some((Status::Ok, first)) => vec![first],
        ending => return Ok(ending),
    };
    let (mut again, started) = (job.clone(), Instant::now());
    again.setup.is_repeat = true;
    // Each checkpoint in another process can cost a full collection.
    again.setup.detailed &= !is_external;
    loop {
        let merged = merge(&builds, again.setup.detailed);
        let has_spread =
            merged.readings.values().any(|reading| matches!(reading, Reading::Varying(_)));
        let Effort(fewest, most, time) = if has_spread { ONCE_DIFFERENT } else { WHILE_ALIKE };
        let fewest = if merged.builds() == 1 { fewest } else { fewest.max(TRACED.into()) };
        if builds.len() as u64 >= if started.elapsed() < time { most } else { fewest } {
            return Ok(Some((Status::Ok, merged)));
        }
        match child::run(&again, guard)? {
            Some((Status::Ok, outcome)) => builds.push(outcome),
            ending => return Ok(ending),
        }
    }
}
