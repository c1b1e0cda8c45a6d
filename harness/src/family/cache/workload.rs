//! Weighs a full cache, and then puts a fresh one through a scan, a Zipf stream or a trace.

use anyhow::Result;

use super::{
    BATCH_REQUEST_NS, BYTE_HIT_RATE, Cache, HIT_RATE, MISSES, OVERHEAD_BYTES, REQUEST_NS, REQUESTS,
    SURVIVORS, Scan, WARMUP,
};
use crate::family::Stopwatch;
use crate::family::timing::{self, Calls, Operation};
use crate::keys::{Batch, Generator, KeySource, Keys, Stream};
use crate::meter::Watch;
use crate::models::cache::Che;
use crate::models::interval;
use crate::record::{Outcome, Reading};
use crate::variant::Setup;

/// Zipf requests are counted in this many equal groups, whose spread gives their interval.
const GROUPS: u64 = 30;

static REQUEST: Operation = Operation { single: REQUEST_NS, batch: Some(BATCH_REQUEST_NS) };

/// Hands `take` enough distinct keys to fill the cache and turn it over twice. They are as long as
/// the workload's, which might itself leave the cache half empty.
pub fn overfill(setup: &Setup, take: &mut dyn FnMut(Keys) -> Result<()>) -> Result<()> {
    let mut source = setup.keys.clone();
    if matches!(&source, KeySource::File(file) if file.has_ids()) {
        source = KeySource::U64;
    } else if let KeySource::File { .. } = source {
        let mut trace = Stream::new(&source, 0)?;
        let first = trace.batch(Batch::KEYS)?;
        let bytes: usize = first.iter().map(|key| key.bytes().len()).sum();
        // Shorter keys could run out.
        let shortest = u64::from((3 * setup.n).ilog2() / 6 + 1);
        source =
            KeySource::Text { length: shortest.max(bytes.div_ceil(first.len().max(1)) as u64) };
    }
    Generator::new(&source, 0, setup.seed)?.feed(0..3 * setup.n, take)
}

fn weigh<S: Cache>(setup: &Setup, build: &dyn Fn(&Setup) -> Result<S>) -> Result<Outcome> {
    let mut watch = Watch::start(0, false)?;
    let mut cache = watch.create(|| build(setup))?;
    overfill(setup, &mut |keys| watch.count(|| cache.count_hits(keys)).map(drop))?;
    // A size is a capacity, which no build passes through, so a fit has only the totals to go on.
    Ok(watch.finish(cache)?.totals())
}

/// The hits among requests for objects of these sizes, and their bytes.
pub(super) fn one_by_one(
    cache: &mut (impl Cache + ?Sized),
    keys: Keys,
    sizes: &[u64],
) -> Result<(u64, u64)> {
    keys.iter().zip(sizes).try_fold((0, 0), |(hits, bytes), (key, &size)| {
        let hit = u64::from(cache.request_sized(key, size)?);
        Ok((hits + hit, bytes + hit * size))
    })
}

/// Times a batch of requests, and gives its hits and, if there are `sizes`, their bytes.
fn serve(
    cache: &mut impl Cache,
    keys: Keys,
    sizes: &[u64],
    calls: Calls,
    watch: &mut Stopwatch,
) -> Result<(u64, u64)> {
    watch.time(keys.len() as u64, || match (calls, sizes) {
        (Calls::Batch, []) => Ok((cache.count_hits(keys)?, 0)),
        (Calls::Batch, _) => cache.count_hits_and_bytes(keys, sizes),
        (Calls::Single, []) => keys
            .iter()
            .try_fold((0, 0), |(hits, _), key| Ok((hits + u64::from(cache.request(key)?), 0))),
        (Calls::Single, _) => one_by_one(cache, keys, sizes),
    })
}

/// Puts fresh caches through the scan, and counts what the first one lost.
fn scan<S: Cache>(
    setup: &Setup,
    scan: &Scan,
    build: &dyn Fn(&Setup) -> Result<S>,
    outcome: &mut Outcome,
) -> Result<()> {
    let keys = Generator::new(&setup.keys, 0, setup.seed)?;
    let (filled, mut first) = (scan.hot + scan.filler, None);
    let phases =
        [(0..scan.hot, scan.rounds), (scan.hot..filled, 2), (filled..filled + scan.length, 1)];
    timing::rounds(setup, [&REQUEST], outcome, &mut |_, calls, [watch]| {
        let (mut cache, mut misses) = (build(setup)?, 0);
        for range in phases.iter().flat_map(|(range, rounds)| (0..*rounds).map(move |_| range)) {
            keys.feed(range.clone(), &mut |keys| {
                misses += (keys.len() as u64)
                    .saturating_sub(serve(&mut cache, keys, &[], calls, watch)?.0);
                Ok(())
            })?;
        }
        if first.is_none() {
            first =
                Some([cache.count_held(keys.fill(&mut Batch::default(), 0..scan.hot))?, misses]);
        }
        Ok(())
    })?;
    for (metric, count) in [SURVIVORS, MISSES].iter().zip(first.into_iter().flatten()) {
        outcome.set(metric, Reading::Exact(count as f64));
    }
    Ok(())
}

/// A cache on a stream of requests, and the time that it has taken.
struct Timed<S> {
    cache: S,
    watch: Stopwatch,

    requests: u64,
    misses: u64,
    /// The bytes that hit, and all that were requested.
    bytes: [u128; 2],
}

impl<S: Cache> Timed<S> {
    fn new(setup: &Setup, cache: S) -> Self {
        let watch = Stopwatch::new(setup, &REQUEST);
        Self { cache, watch, requests: 0, misses: 0, bytes: [0; 2] }
    }

    fn request(&mut self, keys: Keys, sizes: &[u64]) -> Result<()> {
        let calls = self.watch.next_calls();
        let (hits, bytes) = serve(&mut self.cache, keys, sizes, calls, &mut self.watch)?;
        self.watch.lap(calls);

        self.requests += keys.len() as u64;
        self.misses += (keys.len() as u64).saturating_sub(hits);
        self.bytes[0] += u128::from(bytes);
        self.bytes[1] += u128::from(sizes.iter().sum::<u64>());
        Ok(())
    }

    fn record_trace(&self, outcome: &mut Outcome) {
        let requests = self.requests;
        self.watch.record(outcome);
        outcome.set(&MISSES, Reading::Exact(self.misses as f64));
        outcome.set(&HIT_RATE, Reading::Exact((requests - self.misses) as f64 / requests as f64));
        if let [hit, all @ (1..)] = self.bytes {
            outcome.set(&BYTE_HIT_RATE, Reading::Exact(hit as f64 / all as f64));
        }
    }

    fn zipf(&mut self, setup: &Setup, outcome: &mut Outcome) -> Result<()> {
        let mut stream = Stream::new(&setup.keys, setup.seed)?;
        stream.feed(warmup(setup), &mut |keys| self.cache.count_hits(keys).map(drop))?;
        let trials = setup.workload(&REQUESTS).unwrap_or(1_000_000);
        let (each, mut groups) = (trials / GROUPS, Vec::new());
        for _ in 0..GROUPS {
            let before = self.misses;
            stream.feed(each, &mut |keys| self.request(keys, &[]))?;
            groups.push(self.misses - before);
        }
        stream.feed(trials % GROUPS, &mut |keys| self.request(keys, &[]))?;
        self.watch.record(outcome);
        let (events, rate) = (self.misses, self.misses as f64 / trials as f64);
        let dispersion = interval::observed_dispersion(&groups, each as f64 * rate * (1.0 - rate));
        outcome.set(&HIT_RATE, Reading::Rate { events: trials - events, trials, dispersion });
        outcome.set(&MISSES, Reading::Count { events, exposure: 1.0, dispersion });
        Ok(())
    }
}

/// LRU is settled once it is full, which takes Che's time, and policies that count take longer.
/// Past a hundred requests an entry, under 1% of them are for new keys.
fn warmup(setup: &Setup) -> u64 {
    setup.workload(&WARMUP).unwrap_or_else(|| {
        let Some(law) = setup.keys.zipf() else { return 0 };
        let entries = setup.n.min(law.distinct);
        let filling = Che::new(setup.n, &law).map_or(f64::MAX, |che| che.time);
        ((2.0 * filling) as u64).clamp(30 * entries, 100 * entries)
    })
}

/// Runs the workload that the key source stands for.
fn run<S: Cache>(
    setup: &Setup,
    build: &dyn Fn(&Setup) -> Result<S>,
    counts_bytes: bool,
    mut outcome: Outcome,
) -> Result<Outcome> {
    match (Scan::of(setup), &setup.keys) {
        (Some(phases), _) => scan(setup, &phases, build, &mut outcome)?,
        (None, KeySource::File { .. }) => {
            let mut timed = Timed::new(setup, build(setup)?);
            setup.keys.replay(|batch| {
                timed.request(batch.keys(), if counts_bytes { &batch.sizes } else { &[] })
            })?;
            timed.record_trace(&mut outcome);
        }
        (None, _) if setup.is_repeat => {}
        (None, _) => Timed::new(setup, build(setup)?).zipf(setup, &mut outcome)?,
    }
    Ok(outcome)
}

/// Runs the workload, and leaves out the byte hit rate: a cache in another process tells only how
/// many of a batch hit, and the optimum is no bound on bytes.
pub fn exercise<S: Cache>(
    setup: &Setup,
    build: &dyn Fn(&Setup) -> Result<S>,
    outcome: Outcome,
) -> Result<Outcome> {
    run(setup, build, false, outcome)
}

pub(super) fn measure<S: Cache>(
    setup: &Setup,
    build: &dyn Fn(&Setup) -> Result<S>,
) -> Result<Outcome> {
    run(setup, build, true, weigh(setup, build)?)
}

/// Weighs a cache of so many bytes on the trace itself, whose sizes decide how many entries it
/// has. The objects are never made: `objects` gives their bytes, now and at most, to add to its own.
pub(super) fn measure_in_bytes<S: Cache>(
    setup: &Setup,
    build: &dyn Fn(&Setup) -> Result<S>,
    objects: fn(&S) -> [u64; 2],
) -> Result<Outcome> {
    let mut watch = Watch::start(0, false)?;
    let mut timed = watch.create(|| Ok(Timed::new(setup, build(setup)?)))?;
    setup.keys.replay(|batch| watch.count(|| timed.request(batch.keys(), &batch.sizes)))?;
    let (mut memory, [held, most]) = (watch.stop()?, objects(&timed.cache));
    // All that is outside the heap is the reader's, such as a decompressor's window.
    (memory.outside_live, memory.outside_peak) = (0, 0);
    let overhead = memory.live;
    memory.live += held;
    memory.requested += held;
    memory.peak += most;
    let mut outcome = memory.totals();
    outcome.set(&OVERHEAD_BYTES, Reading::Exact(overhead as f64));
    timed.record_trace(&mut outcome);

    Ok(outcome)
}
