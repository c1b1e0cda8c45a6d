//! One pair at one size. In each round every side takes a turn on the same keys, so a noisy
//! neighbour slows them alike.

use std::ops::Range;
use std::time::{Duration, Instant};

use heapfit::internals::{mix, subseed};

use crate::contenders::{Contender, Pair};
use crate::limit::Limit;

/// Keys in one call, as in the harness.
const BATCH: u64 = heapfit::internals::Batch::KEYS;
const LOOKUPS: u64 = 500_000;
/// A race goes on until it has had both.
const LEAST_ROUNDS: usize = 7;
const LEAST_TIME: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Insert,
    Hit,
    Miss,
}

impl Operation {
    pub const ALL: [Self; 3] = [Self::Insert, Self::Hit, Self::Miss];
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Single,
    Peer,
    Batch,
    Line,
}

impl Side {
    const ALL: [Self; 4] = [Self::Single, Self::Peer, Self::Batch, Self::Line];
}

/// Uniform words, made outside the clock, which serve every contender as its keys' hashes.
#[derive(Default)]
pub struct Batch {
    pub narrow: Vec<u64>,
    pub wide: Vec<u128>,
    pub found: Vec<bool>,
}

impl Batch {
    fn fill(&mut self, keys: impl Iterator<Item = u64>) {
        self.narrow.clear();
        self.narrow.extend(keys);
        self.wide.clear();
        self.wide.extend(self.narrow.iter().map(|&k| u128::from(mix(k)) << 64 | u128::from(k)));
        self.found.clear();
        self.found.resize(self.narrow.len(), false);
    }
}

/// One side's part in a round.
#[derive(Clone, Copy, Default)]
struct Turn {
    /// The ns a key of each operation.
    times: [f64; 3],
    bytes: usize,
    false_positives: u64,
}

impl Turn {
    /// Fills an empty contender with `n` keys, and then looks up members and others.
    fn take(side: Side, contender: &mut dyn Contender, n: u64, seed: u64) -> Self {
        let mut lap = |operation, numbers| lap(contender, operation, numbers, n, seed);
        let (insert, _) = lap(Operation::Insert, 0..n);
        let [(hit, hits), (miss, false_positives)] =
            [Operation::Hit, Operation::Miss].map(|operation| {
                // A first lap brings into cache what this operation reads.
                lap(operation, n..n + LOOKUPS);
                lap(operation, n + LOOKUPS..n + 2 * LOOKUPS)
            });
        assert!(side == Side::Line || hits == LOOKUPS, "a member was denied");
        Self { times: [insert, hit, miss], bytes: contender.bytes(), false_positives }
    }
}

/// The ns a key on the keys with these numbers, and how many were found. For hits, each number
/// picks one of the `n` members at random.
fn lap(
    contender: &mut dyn Contender,
    operation: Operation,
    numbers: Range<u64>,
    n: u64,
    seed: u64,
) -> (f64, u64) {
    let (mut time, mut found, mut batch) = (Duration::ZERO, 0, Batch::default());
    let pick = |i| if operation == Operation::Hit { ((mix(i) >> 32) * n) >> 32 } else { i };
    for start in numbers.clone().step_by(BATCH as usize) {
        batch.fill((start..numbers.end.min(start + BATCH)).map(|i| subseed(seed, pick(i))));
        contender.prepare(&mut batch);
        let clock = Instant::now();
        match operation {
            Operation::Insert => contender.insert(&mut batch),
            _ => contender.look_up(&mut batch),
        }
        time += clock.elapsed();
        found += batch.found.iter().map(|&found| u64::from(found)).sum::<u64>();
    }
    (time.as_nanos() as f64 / (numbers.end - numbers.start) as f64, found)
}

type Round = [Turn; Side::ALL.len()];

pub struct Race(Vec<Round>);

impl Race {
    pub fn run(pair: &Pair, n: u64) -> Self {
        let (clock, mut rounds) = (Instant::now(), Vec::new());
        let bytes = (pair.single)(n).bytes();
        while rounds.len() < LEAST_ROUNDS || clock.elapsed() < LEAST_TIME {
            let (mut round, mut order) = (Round::default(), Side::ALL);
            order.rotate_left(rounds.len() % Side::ALL.len());
            for side in order {
                let mut contender = match side {
                    Side::Single => (pair.single)(n),
                    Side::Peer => (pair.other)(n),
                    Side::Batch => (pair.batched)(n),
                    Side::Line => Box::new(Limit::new(bytes)),
                };
                round[side as usize] =
                    Turn::take(side, &mut *contender, n, mix(rounds.len() as u64));
            }
            rounds.push(round);
        }
        Self(rounds)
    }

    fn median(&self, figure: impl Fn(&Round) -> f64) -> f64 {
        let mut all: Vec<f64> = self.0.iter().map(figure).collect();
        all.sort_by(f64::total_cmp);
        all[all.len() / 2].midpoint(all[(all.len() - 1) / 2])
    }

    pub fn time(&self, side: Side, operation: Operation) -> f64 {
        self.median(|round| round[side as usize].times[operation as usize])
    }

    /// The peer's time over this side's, taken within each round.
    pub fn speedup(&self, side: Side, operation: Operation) -> f64 {
        let time = |round: &Round, side| round[side as usize].times[operation as usize];
        self.median(|round| time(round, Side::Peer) / time(round, side))
    }

    pub fn bytes(&self, side: Side) -> f64 {
        self.0[0][side as usize].bytes as f64
    }

    pub fn rate(&self, side: Side) -> f64 {
        let events: u64 = self.0.iter().map(|round| round[side as usize].false_positives).sum();
        events as f64 / (LOOKUPS as f64 * self.0.len() as f64)
    }
}
