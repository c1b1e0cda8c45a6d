//! Finds memory that a subject takes around the allocator, with mmap or through a C library.

use super::jemalloc::Stats;
use crate::os::{self, ProcessMemory};

/// Less than this is the C runtime's own bookkeeping, such as for a new thread.
const NOISE: u64 = 64 << 10;

/// How far off the kernel's high-water mark may be. Each core keeps up to 32 pages to itself.
pub fn mark_lag() -> u64 {
    2 * 32 * 4096 * os::cores()
}

pub struct Outside {
    /// Address space that was not jemalloc's at the start.
    space: u64,
    data: os::ResidentData,
    rss: u64,
    most: u64,
    most_heap: u64,
    heap: u64,
}

fn resident() -> os::ResidentData {
    let on_heap = Box::new(0u8);
    os::resident_data(std::ptr::from_ref(&*on_heap).addr())
}

impl Outside {
    pub fn start(process: ProcessMemory, heap: Stats) -> Self {
        Self {
            space: process.size.saturating_sub(heap.reserved),
            data: resident(),
            rss: process.rss,
            most: 0,
            most_heap: heap.resident,
            heap: heap.resident,
        }
    }

    /// The bytes outside now. Walking the page tables is slow, so unless `thorough` it is only
    /// done once the address space shows that something else has mapped memory.
    pub fn sample(
        &mut self,
        process: ProcessMemory,
        heap: Stats,
        live: u64,
        thorough: bool,
    ) -> u64 {
        self.most_heap = self.most_heap.max(heap.resident);
        let mapped = process.size.saturating_sub(heap.reserved) > self.space + NOISE;
        let unexplained = process.rss.saturating_sub(self.rss) > live + live / 2;
        if !(mapped || thorough && unexplained) {
            return 0;
        }
        let data = resident();
        let bytes = data.foreign.saturating_sub(self.data.foreign)
            + data.like_heap.saturating_sub(heap.resident);
        // A few pages are real too, where they are most of what the subject holds.
        let small =
            bytes > live && (data.foreign_space > self.data.foreign_space || bytes >= NOISE / 4);
        let real = small || bytes >= NOISE.max(live / 200);
        let bytes = if real { bytes } else { 0 };
        self.most = self.most.max(bytes);
        bytes
    }

    /// The most that was outside at once. The kernel's high-water mark sees between samples.
    pub fn peak(&self, process: ProcessMemory, stray: u64) -> u64 {
        if self.most == 0 {
            return 0;
        }
        let known = self.rss + (self.most_heap - self.heap) + stray;
        let marked = process.peak_rss.saturating_sub(known);
        if marked > self.most + mark_lag() { marked } else { self.most }
    }

    /// Resident growth that is neither heap nor outside data: code and stacks.
    pub fn stray(&self, process: ProcessMemory, heap: Stats, outside: u64) -> u64 {
        process.rss.saturating_sub(self.rss + heap.resident.saturating_sub(self.heap) + outside)
    }
}
