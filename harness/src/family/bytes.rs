//! Byte models for common layouts, with jemalloc's rounding.

use crate::keys::Lengths;
use crate::meter::rounded;
use crate::models::table::{Doubling, Swiss};
use crate::record::metric::{ALLOCATIONS, LIVE_BYTES, PEAK_BYTES, REQUESTED_BYTES};
use crate::record::{Expect, Model};
use crate::variant::Param;

/// The parameter of every table that can be sized in advance.
pub const PRESIZE: Param<bool> = Param::flag("presize", "Make room for all keys at the start");

/// What jemalloc sets aside for blocks of these sizes and alignments.
pub fn held(blocks: &[(u64, usize)]) -> u64 {
    blocks.iter().map(|&(size, align)| rounded(size, align)).sum()
}

/// Blocks of these sizes and alignments, made once and kept.
pub fn blocks(blocks: &[(u64, usize)]) -> Model {
    let held = held(blocks);
    Model::default().live(held).peak(held).requested(blocks.iter().map(|block| block.0).sum())
}

/// The table that one of `n` entries moves to once removals have left it too many tombstones.
pub(crate) fn regrown(table: Swiss, n: u64) -> u64 {
    held(&[table.block(2 * table.slots_for(n))])
}

/// Tables of one kind, whose entries may each own a block.
pub struct Tables<'a, T> {
    /// Their capacity rule.
    pub table: T,
    /// How many there are. They fill together, and double one after another.
    pub count: u64,
    /// The least, the expected and the most entries in each.
    pub entries: [u64; 3],
    /// The entries that each is made for, if it does not grow from empty.
    pub presized: Option<u64>,
    /// The sizes of the blocks that entries own.
    pub owned: Option<&'a Lengths>,
}

impl<'a, T: Doubling> Tables<'a, T> {
    /// One table of exactly `n` entries.
    pub fn one(table: T, n: u64, presize: bool, owned: Option<&'a Lengths>) -> Self {
        Self { table, count: 1, entries: [n; 3], presized: presize.then_some(n), owned }
    }

    /// Live, peak and requested bytes at end number `end` of the band.
    fn bytes(&self, end: usize) -> [f64; 3] {
        let entries = self.entries[end];
        let owned = |entries: u64, cost: fn(u64) -> u64| {
            self.owned.map_or(0.0, |lengths| lengths.total(entries, cost)[end])
        };
        let held = |length: u64| rounded(length, 1);
        let block = |slots: u64| {
            let (size, align) = self.table.block(slots);
            rounded(size, align) as f64
        };
        let slots = self.table.slots_for(self.presized.unwrap_or(entries));
        let tables = self.count as f64 * block(slots);
        let live = tables + owned(entries, held);
        let doubling = self.table.last_doubling(entries).filter(|_| self.presized.is_none());
        let spike = doubling.map_or(0.0, |(old, at)| tables + block(old) + owned(at, held));
        let requested = self.count as f64 * self.table.block(slots).0 as f64;
        [live, live.max(spike), requested + owned(entries, |length| length)]
    }

    /// Their live, peak and requested bytes.
    pub fn model(&self) -> Model {
        let [low, mid, high] = [0, 1, 2].map(|end| self.bytes(end));
        let metrics = [LIVE_BYTES, PEAK_BYTES, REQUESTED_BYTES].into_iter().enumerate();
        let blocks = self.count + self.owned.map_or(0, |_| self.entries[2]);
        metrics.fold(
            Model::default().with(&ALLOCATIONS, Expect::AtMost(blocks as f64)),
            |model, (i, metric)| model.with(&metric, Expect::between(low[i], mid[i], high[i])),
        )
    }
}
