//! The allocators that a footprint is measured on, and what each sets aside for a block.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Allocator {
    /// The C library's, which a Rust program has unless it picks another.
    #[default]
    System,
    Jemalloc,
    Mimalloc,
}

impl Allocator {
    pub const ALL: [Self; 3] = [Self::System, Self::Jemalloc, Self::Mimalloc];
    pub const NAMES: [&str; 3] = ["system", "jemalloc", "mimalloc"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|allocator| allocator.name().as_bytes() == name)
    }

    /// The bytes that a small block of `size` takes.
    pub fn rounded(self, size: u64) -> u64 {
        match self {
            // glibc puts a word before each block.
            Self::System => (size + 8).next_multiple_of(16).max(32),
            _ if size <= 8 => 8,
            // Four size classes for each doubling.
            _ => size.next_multiple_of((size.next_power_of_two() / 8).max(16)),
        }
    }
}

/// glibc's smallest block takes this much more than jemalloc's.
const MOST_OVERHEAD: f64 = 24.0;
/// An allocator's own books take up to this share.
const METADATA: f64 = 0.02;
/// Each allocator keeps some freed blocks, but gives back those of 32 MiB and more at once.
pub const MOST_KEPT: f64 = (64 << 20) as f64;

/// The pages of stack and of buffers that any build touches.
pub const CODE: f64 = (1 << 20) as f64;

/// The most RSS that `blocks` allocations can add, where they leave no holes. `live` and `peak` are
/// their bytes as counted.
pub fn most_footprint(live: f64, peak: f64, blocks: f64) -> f64 {
    peak * (1.0 + METADATA) + MOST_OVERHEAD * blocks + (2.0 * (peak - live)).clamp(0.0, MOST_KEPT)
}
