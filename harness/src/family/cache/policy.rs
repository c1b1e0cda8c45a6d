//! What the policies that work in entries or in bytes have in common.

use anyhow::Result;

use super::queues::{Queued, Queues};
use super::slots::{Hashed, NONE};
use super::{Cache, slots, workload};
use crate::family::bytes;
use crate::keys::{Key, Keys};
use crate::record::Model;
use crate::variant::{Setup, Variant};

/// A way to choose what to evict from `N` queues.
pub trait Policy<const N: usize>: 'static {
    /// The first queues hold objects. Those from this one on only remember keys.
    const FIRST_GHOST: u8 = N as u8;

    /// The slots that a cache of this many entries needs, with those for keys that it remembers.
    fn slots(entries: u64) -> u64 {
        entries
    }

    /// Notes a request for the object in `slot`.
    fn hit(&mut self, store: &mut Store<N>, slot: u32);

    /// Makes room for an object and loads it, if it is to be kept. `ghost` is the slot that
    /// remembers its key.
    fn miss(&mut self, store: &mut Store<N>, key: Hashed, weight: u64, ghost: Option<u32>);
}

/// Queues, and the weight that they may hold: a number of entries that weigh 1, or of bytes.
pub struct Store<const N: usize> {
    pub queues: Queues<N>,
    pub capacity: u64,
}

/// A cache that a policy runs.
pub struct Managed<P, const N: usize> {
    policy: P,
    store: Store<N>,
    in_bytes: bool,
    most_held: u64,
}

impl<P: Policy<N> + Default, const N: usize> Managed<P, N> {
    pub fn new(capacity: u64, in_bytes: bool, seed: u64) -> Self {
        // How many objects fit some bytes is not known, so the slots start few and grow.
        let slots = if in_bytes { 16 } else { P::slots(capacity) };
        let store = Store { queues: Queues::new(slots, seed), capacity };
        Self { policy: P::default(), store, in_bytes, most_held: 0 }
    }
}

impl<P: Policy<N>, const N: usize> Managed<P, N> {
    /// The weight of its objects.
    fn held(&self) -> u64 {
        (0..P::FIRST_GHOST).map(|queue| self.store.queues.weight(queue)).sum()
    }

    #[inline(always)]
    fn serve(&mut self, key: Hashed, guess: u32, size: u64) -> bool {
        let (store, weight) = (&mut self.store, if self.in_bytes { size } else { 1 });
        match store.queues.slots.confirm(key, guess) {
            Some(slot) if store.queues.queue_of(slot) < P::FIRST_GHOST => {
                self.policy.hit(store, slot);
                return true;
            }
            ghost if weight <= store.capacity => {
                self.policy.miss(store, key, weight, ghost);
                if self.in_bytes {
                    self.most_held = self.most_held.max(self.held());
                }
            }
            _ => {}
        }
        false
    }

    /// Looking ahead overlaps the loads, and shows sooner that a hit or a miss was mispredicted.
    #[inline(always)]
    fn serve_all(&mut self, keys: Keys, mut sizes: impl Iterator<Item = u64>) -> (u64, u64) {
        let (mut ahead, mut hits, mut bytes) = ([(Hashed::default(), NONE); 64], 0, 0);
        for chunk in keys.chunks(ahead.len()) {
            let (ahead, slots) = (&mut ahead[..chunk.len()], &self.store.queues.slots);
            for ((hashed, _), key) in ahead.iter_mut().zip(chunk.iter()) {
                *hashed = slots.hash(key.int());
                slots.prefetch(*hashed);
            }
            ahead.iter_mut().for_each(|(key, guess)| *guess = slots.guess(*key));
            for (&(key, guess), size) in ahead.iter().zip(&mut sizes) {
                let hit = u64::from(self.serve(key, guess, size));
                (hits, bytes) = (hits + hit, bytes + hit * size);
            }
        }
        (hits, bytes)
    }
}

impl<P: Policy<N>, const N: usize> Cache for Managed<P, N> {
    #[inline]
    fn request(&mut self, key: Key) -> Result<bool> {
        self.request_sized(key, 1)
    }

    #[inline]
    fn request_sized(&mut self, key: Key, size: u64) -> Result<bool> {
        Ok(self.serve(self.store.queues.slots.hash(key.int()), NONE, size))
    }

    fn holds(&self, key: Key) -> Result<bool> {
        let queues = &self.store.queues;
        let found = queues.slots.find(queues.slots.hash(key.int()));
        Ok(found.is_some_and(|slot| queues.queue_of(slot) < P::FIRST_GHOST))
    }

    fn count_hits(&mut self, keys: Keys) -> Result<u64> {
        Ok(self.serve_all(keys, std::iter::repeat(1)).0)
    }

    fn count_hits_and_bytes(&mut self, keys: Keys, sizes: &[u64]) -> Result<(u64, u64)> {
        Ok(self.serve_all(keys, sizes.iter().copied()))
    }
}

/// The bytes of its slots, where their number is known.
pub fn model<P: Policy<N>, const N: usize>(setup: &Setup) -> Model {
    match setup.in_bytes {
        true => Model::default(),
        false => bytes::blocks(&slots::blocks::<Queued>(P::slots(setup.n))),
    }
}

/// The variant that runs the policy `P`.
pub fn variant<P: Policy<N> + Default, const N: usize>(name: &str) -> Variant {
    let build = |setup: &Setup| Ok(Managed::<P, N>::new(setup.n, setup.in_bytes, setup.seed));
    let measure = move |setup: &Setup, _: &Model| match setup.in_bytes {
        true => workload::measure_in_bytes(setup, &build, |it| [it.held(), it.most_held]),
        false => workload::measure(setup, &build),
    };
    super::with_scan(Variant::new(&super::FAMILY, name, measure))
        .takes_bytes()
        .check(|setup| if setup.in_bytes { Ok(()) } else { slots::check_count(P::slots(setup.n)) })
        .model(model::<P, N>)
}
