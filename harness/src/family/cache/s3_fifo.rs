//! S3-FIFO (Yang, Zhang, Qiu, Yue and Rashmi, 2023). New objects pass through a small queue, and
//! reach the main one only if they hit there, or come back while a ghost queue remembers them.

use super::policy::{self, Policy, Store};
use super::queues::Queues;
use super::slots::Hashed;
use crate::variant::Variant;

const SMALL: u8 = 0;
const MAIN: u8 = 1;
const GHOST: u8 = 2;

/// The hits in the small queue that earn a place in the main one.
const PROMOTING_HITS: u8 = 2;
/// Hits are counted in two bits.
const MOST_HITS: u8 = 3;

/// The small queue's share. The main queue has the rest, and the ghosts weigh as much as that.
fn small(capacity: u64) -> u64 {
    (capacity / 10).max(1)
}

#[derive(Default)]
struct S3Fifo {
    has_filled: bool,
}

/// Evicts one object, unless all of the small queue earns a place in the main one.
#[inline]
fn evict(queues: &mut Queues<3>, main: u64) {
    if queues.weight(MAIN) > main || queues.weight(SMALL) == 0 {
        while let Some(slot) = queues.oldest(MAIN) {
            let Some(left) = queues.marks(slot).checked_sub(1) else { return queues.remove(slot) };
            queues.renew(slot, MAIN);
            *queues.marks(slot) = left;
        }
    }
    while let Some(slot) = queues.oldest(SMALL) {
        if *queues.marks(slot) < PROMOTING_HITS {
            queues.renew(slot, GHOST);
            return queues.trim(GHOST, main);
        }
        queues.renew(slot, MAIN);
    }
}

impl Policy<3> for S3Fifo {
    const FIRST_GHOST: u8 = GHOST;

    fn slots(entries: u64) -> u64 {
        2 * entries - small(entries)
    }

    #[inline]
    fn hit(&mut self, store: &mut Store<3>, slot: u32) {
        let hits = store.queues.marks(slot);
        *hits = MOST_HITS.min(*hits + 1);
    }

    #[inline]
    fn miss(&mut self, store: &mut Store<3>, key: Hashed, weight: u64, ghost: Option<u32>) {
        let (queues, small) = (&mut store.queues, small(store.capacity));
        if let Some(ghost) = ghost {
            queues.remove(ghost);
        }
        // An object that the small queue cannot hold would flush it.
        if weight > small {
            return;
        }
        while queues.weight(SMALL) + queues.weight(MAIN) + weight > store.capacity {
            self.has_filled = true;
            evict(queues, store.capacity - small);
        }
        // As in its authors' simulator, a cold cache fills the main queue too.
        let is_spare = !self.has_filled && queues.weight(SMALL) >= small;
        queues.insert(key, weight, if ghost.is_some() || is_spare { MAIN } else { SMALL });
    }
}

pub fn variant() -> Variant {
    policy::variant::<S3Fifo, 3>("s3-fifo")
        .about("S3-FIFO: a small queue that soon drops what has no hits, a main queue, and ghosts")
}
