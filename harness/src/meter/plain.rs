//! Another allocator in the meter's place, for a process that measures a footprint.
//!
//! The choice cannot change once a block exists, so the first allocation reads it from the environment.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, System};
use std::ffi::CStr;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::models::allocator::Allocator;

/// Names the allocator.
pub const VARIABLE: &CStr = c"__HEAPFIT_PLAIN";

/// Has jemalloc, under either of its prefixes, and mimalloc give freed pages back at once. They keep
/// small blocks for seconds, which is all of a small build and little of a large one.
pub const KEEP_NOTHING: [(&str, &str); 4] = [
    ("_RJEM_MALLOC_CONF", "dirty_decay_ms:0"),
    ("MALLOC_CONF", "dirty_decay_ms:0"),
    ("MIMALLOC_PURGE_DELAY", "0"),
    ("MIMALLOC_ALLOW_THP", "0"),
];

const COUNTED: u8 = 0;
const UNDECIDED: u8 = u8::MAX;
/// One of those, or an allocator's place from 1.
static CHOICE: AtomicU8 = AtomicU8::new(UNDECIDED);

/// The allocator that takes every call, unless they are counted.
#[inline(always)]
pub fn allocator() -> Option<&'static dyn GlobalAlloc> {
    if CHOICE.load(Relaxed) == COUNTED { None } else { chosen().and_then(of) }
}

#[cold]
pub fn chosen() -> Option<Allocator> {
    if CHOICE.load(Relaxed) == UNDECIDED {
        // SAFETY: `getenv` gives null or a C string. Unlike `std::env`, it allocates nothing.
        let name =
            unsafe { libc::getenv(VARIABLE.as_ptr()).as_ref().map(|name| CStr::from_ptr(name)) };
        let named = name.and_then(|name| Allocator::named(name.to_bytes()));
        CHOICE.store(named.map_or(COUNTED, |allocator| allocator as u8 + 1), Relaxed);
    }
    Allocator::ALL.get(usize::from(CHOICE.load(Relaxed)).checked_sub(1)?).copied()
}

/// The allocator itself, if this program has it.
pub fn of(allocator: Allocator) -> Option<&'static dyn GlobalAlloc> {
    match allocator {
        Allocator::System => Some(&System),
        Allocator::Jemalloc => Some(&tikv_jemallocator::Jemalloc),
        #[cfg(feature = "mimalloc")]
        Allocator::Mimalloc => Some(&mimalloc::MiMalloc),
        #[cfg(not(feature = "mimalloc"))]
        Allocator::Mimalloc => None,
    }
}
