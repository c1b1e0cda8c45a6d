//! Least recently used: over the whole cache, or within each of several stripes.

use anyhow::Result;

use super::fifo::Fifo;
use super::policy::{self, Managed, Policy, Store};
use super::queues::Queued;
use super::slots::Hashed;
use super::{Cache, slots};
use crate::base::hash::subseed;
use crate::family::bytes;
use crate::keys::Key;
use crate::variant::{Param, Setup, Variant};

#[derive(Default)]
struct Lru;

impl Policy<1> for Lru {
    #[inline]
    fn hit(&mut self, store: &mut Store<1>, slot: u32) {
        store.queues.renew(slot, 0);
    }

    #[inline(always)]
    fn miss(&mut self, store: &mut Store<1>, key: Hashed, weight: u64, ghost: Option<u32>) {
        Fifo.miss(store, key, weight, ghost);
    }
}

pub fn variant() -> Variant {
    policy::variant::<Lru, 1>("lru")
        .about("Evicts the least recently used entry")
        .model(|setup| super::as_lru(policy::model::<Lru, 1>(setup), setup))
}

type Stripe = Managed<Lru, 1>;

const STRIPES: Param<u64> =
    Param::count("stripes", 1, 1 << 16, "Independent caches that share the capacity").or("16");

fn capacities(setup: &Setup) -> impl ExactSizeIterator<Item = u64> {
    let (n, stripes) = (setup.n, setup.param(&STRIPES).min(setup.n));
    (0..stripes as u32).map(move |stripe| (n + u64::from(stripe)) / stripes)
}

struct Striped {
    stripes: Vec<Stripe>,
    seed: u64,
}

impl Striped {
    #[inline]
    fn place(&self, key: u64) -> usize {
        (((subseed(self.seed, key) >> 32) * self.stripes.len() as u64) >> 32) as usize
    }
}

impl Cache for Striped {
    fn request(&mut self, key: Key) -> Result<bool> {
        let key = key.int();
        let place = self.place(key);
        self.stripes[place].request(Key::Int(&key))
    }

    fn holds(&self, key: Key) -> Result<bool> {
        self.stripes[self.place(key.int())].holds(key)
    }
}

pub fn striped() -> Variant {
    super::variant("striped-lru", |setup| {
        let stripes = capacities(setup).map(|capacity| Stripe::new(capacity, false, setup.seed));
        Ok(Striped { stripes: stripes.collect(), seed: subseed(setup.seed, 1) })
    })
    .about("LRU within stripes that a hash picks, as concurrent caches have to spread their locks")
    .param(&STRIPES)
    .check(slots::check)
    .model(|setup| {
        let list = ((capacities(setup).len() * size_of::<Stripe>()) as u64, 8);
        let blocks = capacities(setup).flat_map(slots::blocks::<Queued>).chain([list]);
        bytes::blocks(&blocks.collect::<Vec<_>>())
    })
}
