//! The blocks that are neither the harness's nor a subject's: those of the user's `main`, and of
//! the threads that it started. Freeing one must not be taken off a subject's bytes.
//!
//! This runs inside the allocator, so its table is not on the counted heap: the caller acts as the
//! harness while it is in here.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hashbrown::HashMap;

use crate::kernels::SeededHasher;

/// One bit for each residue of an address, set once a foreign block has had it. Nearly every free
/// gets its answer here, with one load.
static SEEN: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];
/// By address: whether the block was made while a subject was being counted.
static BLOCKS: Mutex<HashMap<usize, bool, SeededHasher>> =
    Mutex::new(HashMap::with_hasher(SeededHasher(0)));

fn blocks() -> MutexGuard<'static, HashMap<usize, bool, SeededHasher>> {
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline(always)]
fn bit(address: usize) -> (&'static AtomicU64, u64) {
    (&SEEN[address / 8 / 64 % SEEN.len()], 1 << (address / 8 % 64))
}

pub fn insert(address: usize, while_counting: bool) {
    let (word, bit) = bit(address);
    word.fetch_or(bit, Relaxed);
    blocks().insert(address, while_counting);
}

/// False for most blocks that are not foreign, and true for all that are.
#[inline(always)]
pub fn may_hold(address: usize) -> bool {
    let (word, bit) = bit(address);
    word.load(Relaxed) & bit != 0
}

/// Forgets a block. If it was foreign, this says whether it was made while counting.
pub fn remove(address: usize) -> Option<bool> {
    blocks().remove(&address)
}
