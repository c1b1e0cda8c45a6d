//! The least that one random cache line can cost.

use heapfit::kernels::prefetch;

use crate::contenders::Contender;
use crate::race::Batch;

/// The fastest of the powers of two from 16 to 256, on a Zen 5.
const AHEAD: usize = 128;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(u64);

/// Reads one prefetched line for each key, whatever it is asked to do. Even picking the line is
/// done outside the clock.
pub struct Limit(Vec<Line>);

impl Limit {
    pub fn new(bytes: usize) -> Self {
        Self(vec![Line(1); bytes.div_ceil(64)])
    }
}

impl Contender for Limit {
    fn prepare(&self, batch: &mut Batch) {
        batch.narrow.iter_mut().for_each(|key| *key = ((*key >> 32) * self.0.len() as u64) >> 32);
    }

    fn insert(&mut self, batch: &mut Batch) {
        self.look_up(batch);
    }

    fn look_up(&self, batch: &mut Batch) {
        let fetch = |key: u64| prefetch(self.0.as_ptr().wrapping_add(key as usize));
        let (first, later) = batch.narrow.split_at(AHEAD.min(batch.narrow.len()));
        first.iter().for_each(|&key| fetch(key));
        let mut sum = 0;
        for (&key, &next) in batch.narrow.iter().zip(later) {
            fetch(next);
            sum += self.0[key as usize].0;
        }
        sum += batch.narrow[later.len()..].iter().map(|&key| self.0[key as usize].0).sum::<u64>();
        std::hint::black_box(sum);
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}
