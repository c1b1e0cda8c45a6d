//! SIEVE (Zhang, Yang, Yue, Vigfusson and Rashmi, 2024). A hand goes round one queue from old to
//! new, and evicts the first entry that has had no hit since it last came by. Nothing is moved.

use super::policy::{self, Policy, Store};
use super::slots::Hashed;
use crate::variant::Variant;

#[derive(Default)]
struct Sieve {
    hand: Option<u32>,
}

impl Policy<1> for Sieve {
    #[inline]
    fn hit(&mut self, store: &mut Store<1>, slot: u32) {
        *store.queues.marks(slot) = 1;
    }

    #[inline(always)]
    fn miss(&mut self, store: &mut Store<1>, key: Hashed, weight: u64, _: Option<u32>) {
        let queues = &mut store.queues;
        while queues.weight(0) + weight > store.capacity
            && let Some(slot) = self.hand.or(queues.oldest(0))
        {
            self.hand = queues.newer(slot);
            if std::mem::take(queues.marks(slot)) == 0 {
                queues.remove(slot);
            }
        }
        queues.insert(key, weight, 0);
    }
}

pub fn variant() -> Variant {
    policy::variant::<Sieve, 1>("sieve").about(
        "SIEVE: a hand sweeps one queue, and evicts what has had no hit since its last sweep",
    )
}
