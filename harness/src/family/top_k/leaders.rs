//! A fixed number of keys with counts: a min-heap that can also be searched by key.

use hashbrown::HashTable;

use super::Top;
use super::best::Best;
use crate::models::table::{Doubling, Swiss};

struct Entry {
    key: Box<[u8]>,
    hash: u64,
    /// Where it is in the heap.
    place: usize,
}

pub struct Leaders {
    entries: Vec<Entry>,
    /// Counts with their entries, the least first.
    heap: Vec<(u64, u32)>,
    index: HashTable<u32>,
    capacity: usize,
}

/// hashbrown clears its tombstones in place only while it is at most half full.
fn index_room(capacity: u64) -> u64 {
    2 * capacity + 16
}

impl Leaders {
    pub fn new(capacity: u64) -> Self {
        let index = HashTable::with_capacity(index_room(capacity) as usize);
        let capacity = capacity as usize;
        let (entries, heap) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        Self { entries, heap, index, capacity }
    }

    /// The sizes of its blocks, besides the keys'.
    pub fn blocks(capacity: u64) -> [u64; 3] {
        let index = Swiss { entry: 4 };
        let index = index.block(index.slots_for(index_room(capacity))).0;
        [capacity * size_of::<Entry>() as u64, capacity * size_of::<(u64, u32)>() as u64, index]
    }

    /// The count that a new key has to push out, or zero while there is room.
    #[inline]
    pub fn least(&self) -> u64 {
        if self.heap.len() < self.capacity { 0 } else { self.heap[0].0 }
    }

    /// Gives `key` the count that `raise` makes of its own. A new key takes the place of the least
    /// one, and starts from that one's count.
    #[inline]
    pub fn raise(&mut self, key: &[u8], hash: u64, raise: impl FnOnce(u64) -> u64) {
        let entries = &self.entries;
        let place = match self.index.find(hash, |&entry| *entries[entry as usize].key == *key) {
            Some(&entry) => entries[entry as usize].place,
            None => self.admit(key, hash),
        };
        self.heap[place].0 = raise(self.heap[place].0);
        self.sink(place);
    }

    fn admit(&mut self, key: &[u8], hash: u64) -> usize {
        let new = Entry { key: key.into(), hash, place: 0 };
        if self.heap.len() < self.capacity {
            let mut place = self.heap.len();
            self.heap.push((0, place as u32));
            self.entries.push(new);
            while place > 0 {
                self.swap(place, (place - 1) / 2);
                place = (place - 1) / 2;
            }
        } else {
            let least = self.heap[0].1;
            let old = std::mem::replace(&mut self.entries[least as usize], new);
            if let Ok(found) = self.index.find_entry(old.hash, |&entry| entry == least) {
                found.remove();
            }
        }
        let entries = &self.entries;
        self.index.insert_unique(hash, self.heap[0].1, |&entry| entries[entry as usize].hash);
        0
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.heap.swap(a, b);
        for place in [a, b] {
            self.entries[self.heap[place].1 as usize].place = place;
        }
    }

    fn sink(&mut self, mut place: usize) {
        while let Some(child) = (2 * place + 1..self.heap.len().min(2 * place + 3))
            .min_by_key(|&child| self.heap[child].0)
            .filter(|&child| self.heap[child].0 < self.heap[place].0)
        {
            self.swap(place, child);
            place = child;
        }
    }

    pub fn top(&self, k: usize) -> Top {
        let entry = |&(count, entry): &(u64, u32)| (&*self.entries[entry as usize].key, count);
        Best::of(k, self.heap.iter().map(entry))
    }
}
