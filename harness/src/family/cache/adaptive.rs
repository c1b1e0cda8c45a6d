//! ARC (Megiddo and Modha, 2003). One LRU list holds what has come once and another what has come
//! again. Each has ghosts of what it evicted, and a request for a ghost wins its list more room.
//!
//! The paper's pages are all one size. In bytes, its rules apply to each eviction in turn, and the
//! target moves as many bytes as it would pages, as in libCacheSim.

use super::policy::{self, Policy, Store};
use super::queues::Queues;
use super::slots::Hashed;
use crate::variant::Variant;

/// The paper's T1, T2, B1 and B2.
const ONCE: u8 = 0;
const AGAIN: u8 = 1;
const ONCE_GHOST: u8 = 2;
const AGAIN_GHOST: u8 = 3;

#[derive(Default)]
struct Adaptive {
    /// The weight that `ONCE` should have: the paper's p.
    target: f64,
}

#[inline]
fn drop_oldest(queues: &mut Queues<4>, queue: u8) -> bool {
    queues.oldest(queue).map(|slot| queues.remove(slot)).is_some()
}

impl Adaptive {
    /// Moves the target for a request that found a ghost in `queue`.
    #[inline]
    fn adapt(&mut self, store: &Store<4>, queue: u8) {
        let (other, sign) =
            if queue == ONCE_GHOST { (AGAIN_GHOST, 1.0) } else { (ONCE_GHOST, -1.0) };
        let step = (store.queues.weight(other) as f64 / store.queues.weight(queue) as f64).max(1.0);
        self.target = (self.target + sign * step).clamp(0.0, store.capacity as f64);
    }

    /// Turns an object into a ghost: the paper's REPLACE.
    #[inline]
    fn replace(&self, queues: &mut Queues<4>, found_in: Option<u8>) {
        let once = queues.weight(ONCE) as f64;
        let is_over = once > self.target || once == self.target && found_in == Some(AGAIN_GHOST);
        match (queues.oldest(ONCE), queues.oldest(AGAIN)) {
            (Some(slot), again) if is_over || again.is_none() => queues.renew(slot, ONCE_GHOST),
            (_, Some(slot)) => queues.renew(slot, AGAIN_GHOST),
            _ => {}
        }
    }
}

impl Policy<4> for Adaptive {
    const FIRST_GHOST: u8 = ONCE_GHOST;

    fn slots(entries: u64) -> u64 {
        2 * entries
    }

    #[inline]
    fn hit(&mut self, store: &mut Store<4>, slot: u32) {
        store.queues.renew(slot, AGAIN);
    }

    #[inline]
    fn miss(&mut self, store: &mut Store<4>, key: Hashed, weight: u64, ghost: Option<u32>) {
        let found_in = ghost.map(|ghost| {
            let queue = store.queues.queue_of(ghost);
            self.adapt(store, queue);
            store.queues.remove(ghost);
            queue
        });
        let Store { ref mut queues, capacity } = *store;
        while queues.weight(ONCE) + queues.weight(AGAIN) + weight > capacity {
            let once = queues.weight(ONCE) + queues.weight(ONCE_GHOST);
            let all = once + queues.weight(AGAIN) + queues.weight(AGAIN_GHOST);
            if found_in.is_none() && once + weight > capacity {
                if !drop_oldest(queues, ONCE_GHOST) {
                    drop_oldest(queues, ONCE);
                    continue;
                }
            } else if found_in.is_none() && all >= 2 * capacity {
                drop_oldest(queues, AGAIN_GHOST);
            }
            self.replace(queues, found_in);
        }
        queues.insert(key, weight, if found_in.is_some() { AGAIN } else { ONCE });
    }
}

pub fn variant() -> Variant {
    policy::variant::<Adaptive, 4>("arc")
        .about("ARC: shares its room between recent and frequent keys, by which ghosts come back")
}
