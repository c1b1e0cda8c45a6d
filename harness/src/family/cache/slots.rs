//! The storage that heapfit's own caches share: an array of entries, found through hash chains.
//! A capacity in entries allocates nothing after the start, so its bytes are exact.

use std::hint::select_unpredictable;

use crate::family::bytes;
use crate::kernels::prefetch;
use crate::record::Model;
use crate::variant::{Invalid, Setup, require};

/// The number of no entry.
pub const NONE: u32 = u32::MAX;
const MOST: u64 = 1 << 31;

/// An odd number, and its inverse.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
const UNSPREAD: u64 = 0xf1de_83e1_9937_733d;
const _: () = assert!(SPREAD.wrapping_mul(UNSPREAD) == 1);

/// A key, scrambled one to one. Entries keep it so, which spares an eviction the hashing.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Hashed(u64);

/// Two products spread strided ids, which one does not. Inverse factors undo it.
#[inline(always)]
fn scramble(word: u64, factor: u64) -> u64 {
    let word = word.wrapping_mul(factor);
    (word ^ word >> 32).wrapping_mul(factor)
}

struct Entry<T> {
    key: Hashed,
    /// What it counts against the capacity, or 0 in a free slot. Its word stands for the value, or a pointer to it.
    weight: u64,
    /// The next entry of its bucket, or the next free slot.
    chain: u32,
    policy: T,
}

/// Entries that each carry a `T` for the policy's use.
pub struct Slots<T> {
    entries: Vec<Entry<T>>,
    buckets: Vec<u32>,
    free: u32,
    seed: u64,
}

/// Refuses a capacity whose entries cannot be numbered.
pub fn check(setup: &Setup) -> Result<(), Invalid> {
    check_count(setup.n)
}

pub fn check_count(slots: u64) -> Result<(), Invalid> {
    require(slots <= MOST, "use", "this cache holds at most 2^31 entries, with its ghosts")
}

/// The sizes and alignments of the blocks of `capacity` slots.
pub fn blocks<T>(capacity: u64) -> [(u64, usize); 2] {
    [(capacity * size_of::<Entry<T>>() as u64, 8), (4 * 2 * capacity, 4)]
}

/// The bytes of a cache that is just its slots.
pub fn model<T>(setup: &Setup) -> Model {
    bytes::blocks(&blocks::<T>(setup.n))
}

impl<T: Default> Slots<T> {
    pub fn new(capacity: u64, seed: u64) -> Self {
        let capacity = capacity as usize;
        let (entries, buckets) = (Vec::with_capacity(capacity), vec![NONE; 2 * capacity]);
        Self { entries, buckets, free: NONE, seed }
    }

    pub fn capacity(&self) -> u32 {
        (self.buckets.len() / 2) as u32
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.free == NONE && self.entries.len() == self.buckets.len() / 2
    }

    #[inline]
    pub fn hash(&self, key: u64) -> Hashed {
        Hashed(scramble(key ^ self.seed, SPREAD))
    }

    #[inline]
    fn bucket(&self, key: Hashed) -> usize {
        (((key.0 >> 32) * self.buckets.len() as u64) >> 32) as usize
    }

    /// The place of the entry in `slot`, or of any entry if it is [`NONE`].
    #[inline]
    fn clamp(&self, slot: u32) -> usize {
        select_unpredictable(slot == NONE, 0, slot) as usize
    }

    /// Starts to load what finding `key` will read first.
    #[inline]
    pub fn prefetch(&self, key: Hashed) {
        prefetch(self.buckets.as_ptr().wrapping_add(self.bucket(key)));
    }

    /// The head of the key's chain, or the next entry if the head has another key.
    #[inline(always)]
    fn skip_other(&self, key: Hashed) -> Option<u32> {
        // Whether a bucket starts with another key is a toss-up, so that step takes no branch.
        let head = self.buckets[self.bucket(key)];
        let first = self.entries.get(self.clamp(head))?;
        Some(select_unpredictable((first.key != key) & (head != NONE), first.chain, head))
    }

    /// The key's slot if it is among the first two of its chain, or else [`NONE`], with no branch.
    #[inline(always)]
    pub fn guess(&self, key: Hashed) -> u32 {
        self.skip_other(key).map_or(NONE, |slot| {
            select_unpredictable(self.entries[self.clamp(slot)].key == key, slot, NONE)
        })
    }

    /// The same as [`find`](Self::find), and sooner if an earlier `guess` still holds.
    #[inline(always)]
    pub fn confirm(&self, key: Hashed, guess: u32) -> Option<u32> {
        match self.entries.get(guess as usize) {
            Some(entry) if entry.key == key && entry.weight > 0 => Some(guess),
            _ => self.find(key),
        }
    }

    #[inline(always)]
    pub fn find(&self, key: Hashed) -> Option<u32> {
        let mut slot = self.skip_other(key)?;
        while let Some(entry) = self.entries.get(slot as usize) {
            if entry.key == key {
                return Some(slot);
            }
            slot = entry.chain;
        }
        None
    }

    #[inline]
    pub fn key(&self, slot: u32) -> u64 {
        scramble(self.entries[slot as usize].key.0, UNSPREAD) ^ self.seed
    }

    /// Starts to load what removing the entry in `slot` will read.
    #[inline]
    pub fn prefetch_removal(&self, slot: u32) {
        if let Some(entry) = self.entries.get(slot as usize) {
            self.prefetch(entry.key);
        }
    }

    #[inline]
    pub fn weight(&self, slot: u32) -> u64 {
        self.entries[slot as usize].weight
    }

    #[inline]
    pub fn policy(&self, slot: u32) -> &T {
        &self.entries[slot as usize].policy
    }

    #[inline]
    pub fn policy_mut(&mut self, slot: u32) -> &mut T {
        &mut self.entries[slot as usize].policy
    }

    /// Stores a new key, in the slot that was freed last if there is one, and gives that slot.
    #[inline(always)]
    pub fn insert(&mut self, key: Hashed, weight: u64) -> u32 {
        if self.is_full() {
            self.grow();
        }
        let (bucket, slot) = (self.bucket(key), self.free.min(self.entries.len() as u32));
        let chain = std::mem::replace(&mut self.buckets[bucket], slot);
        let entry = Entry { key, weight, chain, policy: T::default() };
        match self.entries.get_mut(slot as usize) {
            Some(old) => self.free = std::mem::replace(old, entry).chain,
            None => self.entries.push(entry),
        }
        slot
    }

    #[inline(always)]
    pub fn remove(&mut self, slot: u32) {
        self.unchain(slot);
        let entry = &mut self.entries[slot as usize];
        (entry.weight, entry.chain) = (0, std::mem::replace(&mut self.free, slot));
    }

    /// Doubles the slots, which are all in use.
    #[cold]
    fn grow(&mut self) {
        let slots = 2 * self.entries.len();
        assert!(slots as u64 <= MOST, "this cache holds at most 2^31 entries");
        self.entries.reserve_exact(slots / 2);
        self.buckets = Vec::new();
        self.buckets = vec![NONE; 2 * slots];
        for slot in 0..self.entries.len() {
            let bucket = self.bucket(self.entries[slot].key);
            self.entries[slot].chain = std::mem::replace(&mut self.buckets[bucket], slot as u32);
        }
    }

    #[inline(always)]
    fn unchain(&mut self, slot: u32) {
        let Entry { key, chain: next, .. } = self.entries[slot as usize];
        let bucket = self.bucket(key);
        // The same toss-up. A head that is `slot` has its own link rewritten, to no effect.
        let mut at = self.buckets[bucket];
        let is_head = at == slot;
        self.buckets[bucket] = select_unpredictable(is_head, next, at);
        let sought = select_unpredictable(is_head, next, slot);
        while self.entries[at as usize].chain != sought {
            at = self.entries[at as usize].chain;
        }
        self.entries[at as usize].chain = next;
    }
}
