//! Weighs a subject that the meter cannot see, then hands it to its family's own workload.

use std::fmt::{self, Display};
use std::ops::Range;

use anyhow::{Result, ensure};

use crate::base::hash::subseed;
use crate::family::cache::{self, Cache};
use crate::family::life::{self, CHURN, CannotRemove, Gauge, Turn};
use crate::family::membership::{self, Set};
use crate::family::ring::{self, Router};
use crate::family::timing::{self, SINGLE_INSERT};
use crate::family::top_k::{self, Counter};
use crate::keys::Generator;
use crate::meter::footprint::{self, Footprint};
use crate::models::{interval, steps};
use crate::record::metric::{LIVE_BYTES, RSS_BYTES};
use crate::record::{Growth, Metric, Model, Outcome, Reading, Sample, Step};
use crate::variant::Setup;

/// The size of a rehearsal, which keeps what a host loads on first use out of the figures.
const REHEARSAL: u64 = 1000;
/// A fit gets this many checkpoints in each of a build's last doublings.
const CHECKPOINTS: u32 = 16;
const DOUBLINGS: u32 = 5;
/// And two more, this share to either side of each halving of the target, to see a step near it.
const BESIDE: f64 = 0.004;
/// Steady growth may be this uneven from one checkpoint to the next.
const UNEVEN: f64 = 0.2;

const CHURN_STEPS: u64 = 64;
pub const NO_PEAK: &str = "Its peak is not measured.";

/// Bytes that a host holds.
#[derive(Clone, Debug)]
pub struct Weight {
    pub bytes: u64,
    pub tolerance: u64,
    /// How they were read, to follow "from".
    pub method: String,
}

/// The process or the server that subjects live in, one at a time.
pub trait Host {
    /// What it holds, if it can say. Checkpoints are many, and only the last is `thorough`.
    fn retained(&self, thorough: bool) -> Result<Option<Weight>>;
    /// Its process, where that is ours to look at.
    fn process(&self) -> Option<u32>;
    /// What a reader must know of it, as sentences.
    fn describe(&self) -> String;
}

/// A structure of numbered items, which answers no questions.
pub trait Items {
    fn add_items(&mut self, items: Range<u64>) -> Result<()>;

    fn remove_items(&mut self, _: Range<u64>) -> Result<()> {
        Err(CannotRemove.into())
    }
}

type Build<'a, S> = &'a dyn Fn(&Setup) -> Result<S>;

/// A host that holds these bytes less with a subject than without.
#[derive(Debug)]
struct Lighter(u64);

impl Display for Lighter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "its host holds {} B less with it than without, so something else was freed, and its bytes cannot be told",
            self.0
        )
    }
}

/// Reads a host's bytes over those that it held with no subject.
struct Weighing<'a> {
    host: &'a dyn Host,
    tare: Option<Weight>,
    timeline: Vec<Sample>,
    /// What is read instead where the cell is for a footprint, since weighing may collect garbage.
    footprint: Option<Footprint>,
}

impl<'a> Weighing<'a> {
    fn new(host: &'a dyn Host) -> Result<Self> {
        let footprint =
            host.process().filter(|_| footprint::is_wanted()).map(Footprint::for_process);
        let tare = if footprint::is_wanted() { None } else { host.retained(true)? };
        Ok(Self { host, tare, timeline: Vec::new(), footprint })
    }

    fn net(&self, thorough: bool) -> Result<Option<Weight>> {
        let Some(tare) = &self.tare else { return Ok(None) };
        let Some(gross) = self.host.retained(thorough)? else { return Ok(None) };
        let (lost, tolerance) =
            (tare.bytes.saturating_sub(gross.bytes), gross.tolerance.max(tare.tolerance));
        ensure!(lost <= tolerance, Lighter(lost));
        Ok(Some(Weight { bytes: gross.bytes.saturating_sub(tare.bytes), tolerance, ..gross }))
    }

    /// Has `add` take each run of items, with a checkpoint after it if a fit will want them.
    fn follow(&mut self, setup: &Setup, mut add: impl FnMut(u64, u64) -> Result<()>) -> Result<()> {
        let target = setup.target.or(setup.is_open_ended.then_some(setup.n));
        let Some(target) = target.filter(|_| setup.detailed) else { return add(0, setup.n) };
        let mut marks = steps::grid(setup.n, target, CHECKPOINTS, DOUBLINGS);
        let halvings = steps::list_doubling_sizes(target).filter(|&n| n <= setup.n).take(2);
        let beside =
            halvings.flat_map(|n| [-BESIDE, BESIDE].map(|side| (n as f64 * (1.0 + side)) as u64));
        marks.extend(beside.filter(|&n| n < setup.n).chain([0]));
        let mut from = 0;
        while let Some(n) = marks.pop_first() {
            add(std::mem::replace(&mut from, n), n)?;
            self.footprint.iter_mut().for_each(|footprint| footprint.note(n));
            let Some(weight) = self.net(n == setup.n)? else { continue };
            self.timeline.push(Sample::of(n, weight.bytes));
            // Most tables double, so a closer look at twice a step's place brackets the next better.
            if let Some(step) = steps(&self.timeline, weight.tolerance).pop().filter(|s| s.n == n) {
                let closer = (0..=4).map(|i| 2 * step.since + (n - step.since) * i / 2);
                marks.extend(closer.filter(|mark| (n + 1..setup.n).contains(mark)));
            }
        }
        Ok(())
    }

    /// The cell's whole outcome, if it is for a footprint.
    fn footprint(self) -> Option<Outcome> {
        footprint::is_wanted().then(|| self.footprint.map(Footprint::outcome).unwrap_or_default())
    }

    fn finish(&mut self, n: u64) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        if self.footprint.is_some() {
            // Nothing is weighed, but only a subject that has bytes goes on to be churned.
            outcome.set(&LIVE_BYTES, Reading::Exact(0.0));
            return Ok(outcome);
        }
        let Some(Weight { bytes, tolerance, method }) = self.net(true)? else {
            outcome.notes.push("It has no figure for the bytes that it holds in memory.".into());
            return Ok(outcome);
        };
        let method = super::process::start_of(&method, 200);
        let reading = Reading::Approximate { value: bytes as f64, tolerance: tolerance as f64 };
        outcome.set(&LIVE_BYTES, reading);
        outcome.notes.push(format!("Live bytes are from {method}, give or take {tolerance} B."));
        outcome.notes.push(NO_PEAK.into());
        // One that starts large was laid out for its size, which its growth says nothing about.
        if self.timeline.first().is_none_or(|empty| empty.live > bytes / 100) {
            self.timeline = vec![Sample::of(n, bytes)];
        }
        let steps = steps(&self.timeline, tolerance);
        outcome.series = Growth {
            timeline: std::mem::take(&mut self.timeline),
            steps,
            finish_live: bytes,
            ..Growth::default()
        }
        .series(0);
        Ok(outcome)
    }
}

impl Gauge for Weighing<'_> {
    fn count(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        work()
    }

    fn level(&mut self) -> Result<u64> {
        Ok(self.net(true)?.map_or(0, |weight| weight.bytes))
    }

    fn weigh(&mut self, _: &Metric) -> Result<Outcome> {
        self.finish(0)
    }
}

/// The changes between checkpoints that the usual cost of an item does not explain.
fn steps(timeline: &[Sample], tolerance: u64) -> Vec<Step> {
    // The first stretch, from empty, is too long to place anything in.
    let stretches = timeline
        .windows(2)
        .skip(1)
        .map(|pair| [0, 1].map(|i| (pair[i].n as f64, pair[i].live as f64)));
    let is_step = |_: &_, usual: f64, excess: f64| {
        excess.abs() > (tolerance as f64).max(UNEVEN * usual.abs())
    };
    let step = |([a, b], _): (steps::Stretch, f64)| Step {
        since: a.0 as u64,
        n: b.0 as u64,
        before: a.1 as u64,
        after: b.1 as u64,
        peak: a.1.max(b.1) as u64,
    };
    steps::among(&stretches.collect::<Vec<_>>(), is_step).1.into_iter().map(step).collect()
}

pub fn signed(host: &dyn Host, mut outcome: Outcome) -> Outcome {
    outcome.notes.insert(0, host.describe());
    if let Some(id) = host.process() {
        outcome.set(&RSS_BYTES, Reading::Timing(Footprint::for_process(id).look() as f64));
    }
    outcome
}

/// Fills one subject as a rehearsal, and a second on the weighing.
fn weigh<'a, S>(
    setup: &Setup,
    host: &'a dyn Host,
    build: Build<S>,
    fill: impl Fn(&Setup, &mut S, &mut Weighing) -> Result<()>,
) -> Result<(Outcome, S, Weighing<'a>)> {
    let small = Setup { n: setup.n.min(REHEARSAL), detailed: false, ..setup.clone() };
    let mut rehearsed = build(&small)?;
    fill(&small, &mut rehearsed, &mut Weighing::new(host)?)?;
    // Weighing a subject has its own first uses: Redis keeps a histogram for each command it has run.
    Weighing::new(host)?;
    drop(rehearsed);
    let attempt = || {
        let mut weighing = Weighing::new(host)?;
        let mut subject = build(setup)?;
        fill(setup, &mut subject, &mut weighing)?;
        anyhow::Ok((weighing.finish(setup.n)?, subject, weighing))
    };
    // A host may free what the rehearsal left only later, but then it is gone for the next attempt.
    attempt().or_else(|cause| if cause.is::<Lighter>() { attempt() } else { Err(cause) })
}

pub fn set<S: Set>(
    setup: &Setup,
    model: &Model,
    host: &dyn Host,
    build: Build<S>,
) -> Result<Outcome> {
    let keys = Generator::new(&setup.keys, setup.n, subseed(setup.seed, 0))?;
    let (mut outcome, mut set, mut weighing) =
        weigh(setup, host, build, |setup, set, weighing| {
            weighing
                .follow(setup, |from, to| keys.feed(from..to, &mut |keys| set.insert_all(keys)))?;
            set.finish()?;
            // Lookups may allocate too, as where an index is built on first use.
            keys.feed(0..setup.n.min(REHEARSAL), &mut |keys| set.count_contained(keys).map(drop))
        })?;
    // A request for each key would be slow, so the population dips by a small share.
    let step = setup.n.div_ceil(CHURN_STEPS) as usize;
    membership::churn::follow(&mut weighing, &mut outcome, setup, &keys, &mut set, step)?;
    if let Some(outcome) = weighing.footprint() {
        return Ok(outcome);
    }
    Ok(signed(host, membership::workload::exercise(setup, model, build, &keys, set, outcome)?))
}

pub fn items<S: Items>(setup: &Setup, host: &dyn Host, build: Build<S>) -> Result<Outcome> {
    let (mut outcome, mut subject, mut weighing) =
        weigh(setup, host, build, |setup, subject, weighing| {
            weighing.follow(setup, |from, to| subject.add_items(from..to))
        })?;
    let (n, churn) = (setup.n, setup.workload(&CHURN).unwrap_or(0));
    let step = n.div_ceil(CHURN_STEPS);
    life::follow(&mut weighing, &mut outcome, n, churn, |_, turn, items| {
        items.clone().step_by(step as usize).try_for_each(|from| {
            let to = items.end.min(from + step);
            subject.remove_items(from..to)?;
            if turn == Turn::Replace { subject.add_items(from + n..to + n) } else { Ok(()) }
        })
    })?;
    if let Some(outcome) = weighing.footprint() {
        return Ok(outcome);
    }
    drop(subject);
    if !setup.is_repeat {
        timing::rounds(setup, [&SINGLE_INSERT], &mut outcome, &mut |_, _, [insert]| {
            let mut subject = insert.time(0, || build(setup))?;
            insert.time(n, || subject.add_items(0..n))
        })?;
    }
    Ok(signed(host, outcome))
}

pub fn counter<S: Counter>(
    setup: &Setup,
    model: &Model,
    host: &dyn Host,
    build: Build<S>,
) -> Result<Outcome> {
    let (outcome, counter, weighing) = weigh(setup, host, build, |setup, counter, weighing| {
        let mut stream = top_k::workload::stream(setup)?;
        weighing.follow(setup, |from, to| stream.feed(to - from, &mut |keys| counter.add_all(keys)))
    })?;
    drop(counter);
    if let Some(outcome) = weighing.footprint() {
        return Ok(outcome);
    }
    Ok(signed(host, top_k::workload::exercise(setup, model, build, outcome)?))
}

pub fn router<S: Router>(
    setup: &Setup,
    model: &Model,
    host: &dyn Host,
    build: Build<S>,
) -> Result<Outcome> {
    let nodes = ring::workload::nodes(setup);
    let (outcome, router, weighing) =
        weigh(setup, host, build, |_, router, _| router.set_nodes(&nodes[..nodes.len() - 1]))?;
    drop(router);
    if let Some(outcome) = weighing.footprint() {
        return Ok(outcome);
    }
    Ok(signed(host, ring::workload::exercise(setup, model, build, outcome)?))
}

pub fn cache<S: Cache>(setup: &Setup, host: &dyn Host, build: Build<S>) -> Result<Outcome> {
    let (outcome, cache, weighing) = weigh(setup, host, build, |setup, cache, _| {
        cache::workload::overfill(setup, &mut |keys| cache.count_hits(keys).map(drop))
    })?;
    drop(cache);
    if let Some(outcome) = weighing.footprint() {
        return Ok(outcome);
    }
    let mut outcome = cache::workload::exercise(setup, build, outcome)?;
    // Real caches go by clocks and dice of their own, so no count of theirs repeats exactly.
    let exact = |metric| outcome.get(metric).filter(|r| !r.is_sampled()).map(Reading::value);
    let [misses, survivors, hit_rate] =
        [&cache::MISSES, &cache::SURVIVORS, &cache::HIT_RATE].map(exact);
    let reach = |count: f64| interval::z(interval::ALPHA) * count.sqrt();
    let share = misses.map_or(0.0, |misses| reach(misses) / misses.max(1.0));
    for (metric, value, tolerance) in [
        (&cache::MISSES, misses, misses.map(reach)),
        (&cache::SURVIVORS, survivors, survivors.map(reach)),
        (&cache::HIT_RATE, hit_rate, hit_rate.map(|rate| (1.0 - rate) * share)),
    ] {
        if let Some((value, tolerance)) = value.zip(tolerance) {
            outcome.set(metric, Reading::Approximate { value, tolerance });
        }
    }
    Ok(signed(host, outcome))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_is_a_step_and_steady_growth_with_noise_is_not() {
        let live = |n: u64| 100 * n + n % 7 * 50 + if n > 5500 { 64_000 } else { 0 };
        let timeline: Vec<Sample> = (0..10).map(|i| Sample::of(1000 * i, live(1000 * i))).collect();
        let places: Vec<_> =
            steps(&timeline, 1000).iter().map(|step| (step.since, step.n)).collect();
        assert_eq!(places, [(5000, 6000)]);
    }
}
