//! Finds blocks that get larger as item numbers get longer, as the text of a numbered id does.
//!
//! Size classes hide that until one is crossed, so it looks at the sizes that are asked for, in a
//! short window of items for each number of digits.

use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::Relaxed};

use crate::record::Creep;

/// The first window, in item numbers. Each later one starts ten times further on.
const FIRST: u64 = 200;
const ITEMS: u64 = 200;
/// A digit adds a byte each time that a text has the number, or four as a `char`.
const LARGEST_STEP: u64 = 16;
const WORD: usize = 8;

/// The largest alignment that is counted in haste. With a window open, none is.
pub static HASTY: AtomicUsize = AtomicUsize::new(WORD);
/// The blocks of each size that the open window has added.
static ADDED: [AtomicI32; 1025] = [const { AtomicI32::new(0) }; 1025];

pub fn count(sign: i64, size: usize) {
    if let Some(added) = ADDED.get(size).filter(|_| HASTY.load(Relaxed) == 0) {
        added.fetch_add(sign as i32, Relaxed);
    }
}

/// For each window that has closed, the sizes of the blocks that every item keeps, ascending.
#[derive(Default)]
pub struct Windows {
    seen: Vec<Vec<u64>>,
    is_open: bool,
}

impl Windows {
    fn start(window: usize) -> u64 {
        FIRST.saturating_mul(10u64.saturating_pow(window as u32))
    }

    /// The n at which a window next opens or closes.
    pub fn due(&self) -> u64 {
        Self::start(self.seen.len()).saturating_add(if self.is_open { ITEMS } else { 0 })
    }

    pub fn turn(&mut self) {
        if self.is_open {
            let each =
                |added: &AtomicI32| (added.swap(0, Relaxed).max(0) as u64 + ITEMS / 10) / ITEMS;
            let sizes =
                (0..).zip(&ADDED).flat_map(|(size, added)| vec![size; each(added) as usize]);
            self.seen.push(sizes.collect());
        }
        self.is_open = !self.is_open;
        HASTY.store(if self.is_open { 0 } else { WORD }, Relaxed);
    }

    /// The blocks that grew alike from each of the last three windows to the next, or between two.
    pub fn creep(&self) -> Vec<Creep> {
        let steps = |pair: &[Vec<u64>]| {
            let step =
                |(a, b): (&u64, &u64)| b.checked_sub(*a).filter(|&step| step <= LARGEST_STEP);
            let steps: Option<Vec<u64>> = pair[0].iter().zip(&pair[1]).map(step).collect();
            steps.filter(|_| pair[0].len() == pair[1].len())
        };
        let mut recent = self.seen.windows(2).rev().map(steps);
        let Some(last) = recent.next().flatten() else { return Vec::new() };
        let total = |steps: &[u64]| steps.iter().sum::<u64>();
        if recent.next().flatten().is_some_and(|earlier| total(&earlier) != total(&last)) {
            return Vec::new();
        }
        let (n, sizes) = (Self::start(self.seen.len() - 1), &self.seen[self.seen.len() - 1]);
        let blocks = sizes.iter().zip(last).filter(|block| block.1 > 0);
        blocks.map(|(&size, step)| Creep { n, size, step }).collect()
    }
}

impl Drop for Windows {
    fn drop(&mut self) {
        if self.is_open {
            self.turn();
        }
    }
}
