//! Sets of fingerprints in flat tables. A key is taken as seen when every set has its fingerprint.

use anyhow::Result;

use super::hashed::{CHUNK, count, hash_all};
use crate::base::hash::subseed;
use crate::family::bytes::{PRESIZE, Tables};
use crate::family::membership::{self, Set};
use crate::kernels::{Filter, Word, WordSet, WordTable};
use crate::keys::{Key, Keys};
use crate::models::fingerprint;
use crate::models::table::Doubling;
use crate::record::Model;
use crate::variant::{Param, Setup, Variant};

const MAX_SETS: usize = 8;
const SETS: Param<u64> =
    Param::count("sets", 1, MAX_SETS as u64, "Sets, each on its own slice of the hash").or("1");
const BITS_64: Param<u64> = Param::count("bits", 1, 64, "Bits kept of each fingerprint").or("64");
const BITS_128: Param<u64> =
    Param::count("bits", 1, 128, "Bits kept of each fingerprint").or("128");

struct Fingerprints<W: Word> {
    /// An array, so that the tables are all that is on the heap.
    tables: [WordSet<W>; MAX_SETS],
    sets: usize,
    mask: u128,
    seed: u64,
}

impl<W: Word> Fingerprints<W> {
    fn new(setup: &Setup, sets: u64, bits: u64) -> Self {
        let table = |i: usize| match setup.param(&PRESIZE) && (i as u64) < sets {
            true => WordSet::with_capacity(setup.n),
            false => WordSet::default(),
        };
        let (tables, mask) = (std::array::from_fn(table), u128::MAX >> (128 - bits));
        Self { tables, sets: sets as usize, mask, seed: setup.seed }
    }

    /// Sets take 64-bit slices in turn, from as many 128-bit hashes as they need.
    #[inline]
    fn seed(&self, set: usize) -> u64 {
        subseed(self.seed, set as u64 / 2)
    }

    #[inline]
    fn slice(&self, hash: u128, set: usize) -> W {
        W::truncate(if set.is_multiple_of(2) { hash } else { hash >> 64 } & self.mask)
    }

    #[inline]
    fn fingerprint(&self, key: Key, set: usize) -> W {
        self.slice(key.hash128(self.seed(set)), set)
    }

    /// The fingerprints of a chunk for one set. The sets must be asked for in order.
    fn fingerprints<'a>(&self, keys: Keys, set: usize, room: &'a mut Room<W>) -> &'a [W] {
        if set.is_multiple_of(2) {
            hash_all(keys, self.seed(set), &mut room.hashes);
        }
        let words = &mut room.words[..keys.len()];
        words.iter_mut().zip(&room.hashes).for_each(|(word, &hash)| *word = self.slice(hash, set));
        words
    }
}

struct Room<W> {
    hashes: [u128; CHUNK],
    words: [W; CHUNK],
}

impl<W: Word> Room<W> {
    fn new() -> Self {
        Self { hashes: [0; CHUNK], words: [W::default(); CHUNK] }
    }
}

impl<W: Word> Set for Fingerprints<W> {
    fn insert(&mut self, key: Key) -> Result<()> {
        for set in 0..self.sets {
            let fingerprint = self.fingerprint(key, set);
            self.tables[set].insert(fingerprint);
        }
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok((0..self.sets).all(|set| self.tables[set].contains(self.fingerprint(key, set))))
    }

    fn insert_all(&mut self, keys: Keys) -> Result<()> {
        let mut room = Room::new();
        for chunk in keys.chunks(CHUNK) {
            for set in 0..self.sets {
                let words = self.fingerprints(chunk, set, &mut room);
                self.tables[set].insert_all(words);
            }
        }
        Ok(())
    }

    fn count_contained(&self, keys: Keys) -> Result<u64> {
        let (mut room, mut total) = (Room::new(), 0);
        for chunk in keys.chunks(CHUNK) {
            let (mut in_all, mut in_one) = ([true; CHUNK], [false; CHUNK]);
            let (in_all, in_one) = (&mut in_all[..chunk.len()], &mut in_one[..chunk.len()]);
            for set in 0..self.sets {
                self.tables[set].contains_all(self.fingerprints(chunk, set, &mut room), in_one);
                in_all.iter_mut().zip(&*in_one).for_each(|(all, one)| *all &= one);
                if count(in_all) == 0 {
                    break;
                }
            }
            total += count(in_all);
        }
        Ok(total)
    }

    fn as_sync(&self) -> Option<&(dyn Set + Sync)> {
        Some(self)
    }
}

impl Doubling for WordTable {
    fn slots_for(&self, keys: u64) -> u64 {
        Self::slots_for(*self, keys)
    }

    fn holds(&self, slots: u64) -> u64 {
        Self::holds(*self, slots)
    }

    fn block(&self, slots: u64) -> (u64, usize) {
        Self::block(*self, slots)
    }
}

fn model<W: Word>(setup: &Setup, sets: u64, bits: u64) -> Model {
    let tables = Tables {
        table: WordSet::<W>::TABLE,
        count: sets,
        entries: fingerprint::distinct(setup.n, bits as u32),
        presized: setup.param(&PRESIZE).then_some(setup.n),
        owned: None,
    };
    let (p, cv) = fingerprint::rate(setup.n, bits as u32, sets as u32);
    tables.model().fp_rate(p, cv)
}

pub fn u64_set() -> Variant {
    membership::variant("u64-set", |s| {
        Ok(Fingerprints::<u64>::new(s, s.param(&SETS), s.param(&BITS_64)))
    })
    .about("Open addressing over 64-bit fingerprints of the keys")
    .param(&SETS)
    .param(&BITS_64)
    .param(&PRESIZE)
    .model(|s| model::<u64>(s, s.param(&SETS), s.param(&BITS_64)))
}

pub fn u128_set() -> Variant {
    membership::variant("u128-set", |s| Ok(Fingerprints::<u128>::new(s, 1, s.param(&BITS_128))))
        .about("Open addressing over 128-bit fingerprints of the keys")
        .param(&BITS_128)
        .param(&PRESIZE)
        .model(|s| model::<u128>(s, 1, s.param(&BITS_128)))
}
