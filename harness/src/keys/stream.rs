//! Keys a batch at a time: distinct ones, draws from Zipf's law, or a file in its order.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use hashbrown::HashMap;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::Zipf;

use super::{Batch, Entries, Generator, KeySource, Keys};
use crate::base::hash::subseed;

/// Random numbers that are the same in every release.
pub type Random = rand::rngs::Xoshiro256PlusPlus;

/// The random numbers of `seed`.
pub fn random(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

impl Generator {
    /// Hands `take` the keys numbered `range`, a batch at a time.
    pub fn feed(&self, range: Range<u64>, take: &mut dyn FnMut(Keys) -> Result<()>) -> Result<()> {
        let mut batch = Batch::default();
        parts(range, self.at_once()).try_for_each(|part| take(self.fill(&mut batch, part)))
    }
}

impl Batch {
    /// Splits a range of key numbers into batches.
    pub fn parts(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        parts(range, Self::KEYS)
    }
}

fn parts(range: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    range.step_by(size as usize).map(move |start| start..end.min(start + size))
}

/// The ranks of a Zipf stream, from 0.
struct Ranks {
    law: Zipf<f64>,
    distinct: u64,
    random: Random,
    /// Ranks that were drawn ahead, each with its repeats, last first.
    runs: Vec<(u64, u64)>,
}

impl Ranks {
    #[inline]
    fn next(&mut self) -> u64 {
        let Some((rank, left)) = self.runs.last_mut() else {
            // Rounding can give one more than the last rank.
            return (self.random.sample(self.law) as u64).min(self.distinct) - 1;
        };
        let rank = *rank;
        *left -= 1;
        if *left == 0 {
            self.runs.pop();
        }
        rank
    }
}

/// A file's keys, each as often as its count says.
struct Trace {
    entries: Entries,
    has_sizes: bool,
    /// The last entry's key and size, and how many more times it comes.
    repeated: (Batch, u64, u64),
}

impl Trace {
    /// Adds up to `count` keys to an empty batch, and says whether the file may have more.
    fn fill(&mut self, batch: &mut Batch, count: u64) -> Result<bool> {
        let (last, size, left) = &mut self.repeated;
        for _ in 0..count {
            if *left > 0 {
                *left -= 1;
                batch.push(last.keys().get(0));
            } else {
                let Some(entry) = self.entries.next()? else { return Ok(false) };
                batch.push(entry.key);
                (*size, *left) = (entry.size, entry.count - 1);
                if *left > 0 {
                    last.clear();
                    last.push(entry.key);
                }
            }
            if self.has_sizes {
                batch.sizes.push(*size);
            }
        }
        Ok(true)
    }
}

enum Origin {
    Zipf(Ranks, Generator),
    File(Box<Trace>),
    Ended,
}

/// Keys with repeats, a batch at a time. The same source and seed give the same stream.
pub struct Stream {
    origin: Origin,
    batch: Batch,
}

impl Stream {
    /// The stream of a `zipf` source, which is endless, or of a file.
    pub fn new(source: &KeySource, seed: u64) -> Result<Self> {
        let origin = match *source {
            KeySource::Zipf { distinct, exponent, .. } => {
                let (law, random) = (Zipf::new(distinct as f64, exponent)?, random(seed));
                let keys = Generator::new(source, distinct, subseed(seed, 0))?;
                Origin::Zipf(Ranks { law, distinct, random, runs: Vec::new() }, keys)
            }
            KeySource::File(ref file) => {
                let (entries, has_sizes) = (Entries::open(file)?, file.has_sizes());
                Origin::File(Trace { entries, has_sizes, repeated: Default::default() }.into())
            }
            _ => bail!("only `zipf` and `file` keys have repeats"),
        };
        Ok(Self { origin, batch: Batch::default() })
    }

    /// Reorders the next `items` of a Zipf stream, so that each key comes in runs of up to
    /// `longest`. The counts stay as they were. It takes memory for each distinct key.
    pub fn in_bursts(mut self, items: u64, longest: u64) -> Self {
        if let Origin::Zipf(ranks, _) = &mut self.origin {
            let mut counts: HashMap<u64, u64> = HashMap::new();
            (0..items).for_each(|_| *counts.entry(ranks.next()).or_default() += 1);
            for (rank, count) in counts {
                let starts = (0..count).step_by(longest as usize);
                ranks.runs.extend(starts.map(|start| (rank, longest.min(count - start))));
            }
            // The map's order is not the seed's to decide.
            ranks.runs.sort_unstable();
            ranks.runs.shuffle(&mut ranks.random);
        }
        self
    }

    /// The next batch, of at most `most` keys. It is empty at the end of a file.
    pub fn batch(&mut self, most: u64) -> Result<Keys<'_>> {
        let count = most.min(Batch::KEYS);
        self.batch.clear();
        match &mut self.origin {
            Origin::Zipf(ranks, keys) => {
                keys.fill(&mut self.batch, (0..count.min(keys.at_once())).map(|_| ranks.next()));
            }
            Origin::File(trace) => {
                if !trace.fill(&mut self.batch, count)? {
                    self.origin = Origin::Ended;
                }
            }
            Origin::Ended => {}
        }
        Ok(self.batch.keys())
    }

    /// The next batch, until a file ends.
    pub fn next_batch(&mut self) -> Result<Option<&Batch>> {
        Ok((!self.batch(Batch::KEYS)?.is_empty()).then_some(&self.batch))
    }

    /// Hands `take` the next `items` keys.
    pub fn feed(&mut self, items: u64, take: &mut dyn FnMut(Keys) -> Result<()>) -> Result<()> {
        let mut left = items;
        while left > 0 {
            let keys = self.batch(left)?;
            ensure!(!keys.is_empty(), "the key file has changed during the run");
            left -= keys.len() as u64;
            take(keys)?;
        }
        Ok(())
    }
}
