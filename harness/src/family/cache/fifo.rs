//! First in, first out: a hit changes nothing.

use super::policy::{self, Policy, Store};
use super::slots::Hashed;
use crate::variant::Variant;

#[derive(Default)]
pub struct Fifo;

impl Policy<1> for Fifo {
    #[inline]
    fn hit(&mut self, _: &mut Store<1>, _: u32) {}

    #[inline(always)]
    fn miss(&mut self, store: &mut Store<1>, key: Hashed, weight: u64, _: Option<u32>) {
        store.queues.trim(0, store.capacity - weight);
        store.queues.insert(key, weight, 0);
    }
}

pub fn variant() -> Variant {
    policy::variant::<Fifo, 1>("fifo").about("Evicts the entry that was loaded first")
}
