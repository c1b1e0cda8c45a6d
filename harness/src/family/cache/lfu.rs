//! Least frequently used, with one queue for each count. Counts never age.

use super::policy::{self, Policy, Store};
use super::slots::Hashed;
use crate::variant::Variant;

const COUNTS: usize = 16;

#[derive(Default)]
struct Lfu {
    held: u64,
}

impl Policy<COUNTS> for Lfu {
    fn hit(&mut self, store: &mut Store<COUNTS>, slot: u32) {
        let hits = store.queues.queue_of(slot) + 1;
        store.queues.renew(slot, hits.min(COUNTS as u8 - 1));
    }

    fn miss(&mut self, store: &mut Store<COUNTS>, key: Hashed, weight: u64, _: Option<u32>) {
        let queues = &mut store.queues;
        self.held += weight;
        while self.held > store.capacity
            && let Some(rarest) = (0..COUNTS as u8).find_map(|hits| queues.oldest(hits))
        {
            self.held -= queues.slots.weight(rarest);
            queues.remove(rarest);
        }
        queues.insert(key, weight, 0);
    }
}

pub fn variant() -> Variant {
    policy::variant::<Lfu, COUNTS>("lfu")
        .about("Evicts the entry with the fewest hits, counted up to 15, and the oldest of those")
}
