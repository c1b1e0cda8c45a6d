//! Slots whose entries are each in one of a few queues, from oldest to newest.

use super::slots::{Hashed, NONE, Slots};

/// An entry's place in a queue.
#[derive(Clone, Copy, Default)]
struct Link {
    older: u32,
    newer: u32,
}

/// What each entry carries.
#[derive(Default)]
pub struct Queued {
    link: Link,
    queue: u8,
    /// For the policy's use. It is 0 when an entry joins a queue.
    pub marks: u8,
}

pub struct Queues<const N: usize> {
    pub slots: Slots<Queued>,
    /// For each queue: `newer` is its oldest entry and `older` its newest, as in a circle.
    ends: [Link; N],
    weights: [u64; N],
}

impl<const N: usize> Queues<N> {
    pub fn new(capacity: u64, seed: u64) -> Self {
        let ends = [Link { older: NONE, newer: NONE }; N];
        Self { slots: Slots::new(capacity, seed), ends, weights: [0; N] }
    }

    /// The total weight of a queue's entries.
    #[inline]
    pub fn weight(&self, queue: u8) -> u64 {
        self.weights[queue as usize]
    }

    #[inline]
    pub fn oldest(&self, queue: u8) -> Option<u32> {
        Some(self.ends[queue as usize].newer).filter(|&slot| slot != NONE)
    }

    /// The entry that joined its queue next after this one.
    #[inline]
    pub fn newer(&self, slot: u32) -> Option<u32> {
        Some(self.slots.policy(slot).link.newer).filter(|&slot| slot != NONE)
    }

    #[inline]
    pub fn queue_of(&self, slot: u32) -> u8 {
        // With one queue the compiler can then drop all the indexing.
        if N == 1 { 0 } else { self.slots.policy(slot).queue }
    }

    #[inline]
    pub fn marks(&mut self, slot: u32) -> &mut u8 {
        &mut self.slots.policy_mut(slot).marks
    }

    #[inline]
    fn link(&mut self, slot: u32, queue: u8) -> &mut Link {
        match slot {
            NONE => &mut self.ends[queue as usize],
            _ => &mut self.slots.policy_mut(slot).link,
        }
    }

    #[inline(always)]
    fn unlink(&mut self, slot: u32) {
        let (Link { older, newer }, queue) = (self.slots.policy(slot).link, self.queue_of(slot));
        self.link(older, queue).newer = newer;
        self.link(newer, queue).older = older;
        self.weights[queue as usize] -= self.slots.weight(slot);
    }

    #[inline(always)]
    fn append(&mut self, slot: u32, queue: u8) {
        let older = std::mem::replace(&mut self.ends[queue as usize].older, slot);
        self.link(older, queue).newer = slot;
        *self.slots.policy_mut(slot) =
            Queued { link: Link { older, newer: NONE }, queue, marks: 0 };
        self.weights[queue as usize] += self.slots.weight(slot);
    }

    /// Makes an entry the newest of `queue`.
    #[inline(always)]
    pub fn renew(&mut self, slot: u32, queue: u8) {
        self.unlink(slot);
        self.append(slot, queue);
    }

    /// Stores a new key as the newest of `queue`.
    #[inline(always)]
    pub fn insert(&mut self, key: Hashed, weight: u64, queue: u8) {
        let slot = self.slots.insert(key, weight);
        self.append(slot, queue);
    }

    #[inline(always)]
    pub fn remove(&mut self, slot: u32) {
        // The next in its queue is likely the next to go.
        self.slots.prefetch_removal(self.slots.policy(slot).link.newer);
        self.unlink(slot);
        self.slots.remove(slot);
    }

    /// Removes a queue's oldest entries until it weighs at most `most`.
    #[inline(always)]
    pub fn trim(&mut self, queue: u8, most: u64) {
        while self.weight(queue) > most
            && let Some(oldest) = self.oldest(queue)
        {
            self.remove(oldest);
        }
    }
}
