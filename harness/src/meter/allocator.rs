//! The counting allocator.
//!
//! The thread that drives the subject keeps its own tally with plain loads and stores, because
//! a locked instruction for every allocation would cost more than all the other counting.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU16, AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};
use tikv_jemallocator::Jemalloc;

use super::{creep, foreign, jemalloc::rounded, plain, sites};
use crate::os;

/// jemalloc, with a count of the bytes that the subject holds.
///
/// Every program that calls [`main`](crate::main) must install it:
///
/// ```
/// #[global_allocator]
/// static METER: heapfit::Meter = heapfit::Meter;
/// # fn main() {}
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Meter;

/// Whose work a thread is doing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    /// Not counted.
    Harness,
    /// The one thread that drives the subject, inside a call to it.
    Driver,
    /// A thread that came after the harness and is not its own, so the subject started it.
    Guest,
    /// A thread that the user's `main` started. Its blocks are foreign.
    Outsider,
    /// Any thread before the harness has started, and a new one until it first allocates.
    Unknown,
}

#[repr(align(64))]
struct Tally {
    live: AtomicI64,
    requested: AtomicI64,
    blocks: AtomicI64,
    /// The highest total of both tallies that this one's threads have seen.
    peak: AtomicI64,
}

impl Tally {
    const fn new() -> Self {
        Self {
            live: AtomicI64::new(0),
            requested: AtomicI64::new(0),
            blocks: AtomicI64::new(0),
            peak: AtomicI64::new(0),
        }
    }
}

thread_local! {
    static OWNER: Cell<Owner> = const { Cell::new(Owner::Unknown) };
}
/// The threads that there were when the harness started.
static OUTSIDERS: OnceLock<Vec<u32>> = OnceLock::new();
/// The bytes that outsiders allocated while a subject was counted, and that the driver has freed.
static TAKEN_OVER: AtomicU64 = AtomicU64::new(0);
static COUNTING: AtomicBool = AtomicBool::new(false);
static HAS_GUESTS: AtomicBool = AtomicBool::new(false);
static DRIVER: Tally = Tally::new();
static GUESTS: Tally = Tally::new();
/// Rounded sizes of small requests, by their size in words, to spare a call into jemalloc.
static SMALL: [AtomicU16; 129] = [const { AtomicU16::new(0) }; 129];

/// A peak always comes just before a free, so allocating need not look for one.
#[inline(always)]
fn count(sign: i64, block: *mut u8, size: usize, align: usize) {
    let owner = OWNER.get();
    if owner == Owner::Harness {
        return;
    }
    match SMALL.get(size.div_ceil(8)) {
        Some(class) if owner == Owner::Driver && align <= creep::HASTY.load(Relaxed) => {
            count_for_driver(sign * i64::from(class.load(Relaxed)), sign * size as i64, sign < 0);
        }
        _ => count_slowly(owner, sign, block, size, align),
    }
}

#[inline(always)]
fn count_for_driver(held: i64, requested: i64, freeing: bool) {
    let live = DRIVER.live.load(Relaxed);
    if freeing {
        DRIVER.peak.store(DRIVER.peak.load(Relaxed).max(live + GUESTS.live.load(Relaxed)), Relaxed);
    }
    DRIVER.live.store(live + held, Relaxed);
    DRIVER.blocks.store(DRIVER.blocks.load(Relaxed) + if freeing { -1 } else { 1 }, Relaxed);
    DRIVER.requested.store(DRIVER.requested.load(Relaxed) + requested, Relaxed);
}

thread_local! {
    /// Whether this thread is inside the table of foreign blocks, whose own blocks are not in it.
    static IN_TABLE: Cell<bool> = const { Cell::new(false) };
}

fn in_table<T>(work: impl FnOnce() -> T) -> T {
    IN_TABLE.set(true);
    let result = acting_as(Owner::Harness, work);
    IN_TABLE.set(false);
    result
}

/// Whether a block that is being freed was foreign.
#[inline(always)]
fn is_foreign(block: *mut u8, size: usize) -> bool {
    foreign::may_hold(block.addr()) && forget_foreign(block, size)
}

#[cold]
fn forget_foreign(block: *mut u8, size: usize) -> bool {
    let found = if IN_TABLE.get() { None } else { in_table(|| foreign::remove(block.addr())) };
    if found == Some(true) && OWNER.get() == Owner::Driver {
        TAKEN_OVER.fetch_add(size as u64, Relaxed);
    }
    found.is_some()
}

#[cold]
fn count_slowly(mut owner: Owner, sign: i64, block: *mut u8, size: usize, align: usize) {
    if owner == Owner::Unknown
        && let Some(outsiders) = OUTSIDERS.get()
    {
        owner = if outsiders.contains(&os::thread()) { Owner::Outsider } else { Owner::Guest };
        OWNER.set(owner);
    }
    // What an outsider frees and no outsider made is the subject's, such as a line for a logger.
    if sign > 0 && matches!(owner, Owner::Outsider | Owner::Unknown) {
        return in_table(|| foreign::insert(block.addr(), COUNTING.load(Relaxed)));
    }
    if !COUNTING.load(Relaxed) {
        return;
    }
    let (held, requested) = (sign * rounded(size as u64, align) as i64, sign * size as i64);
    if owner == Owner::Driver {
        creep::count(sign, size);
        return count_for_driver(held, requested, sign < 0);
    }
    HAS_GUESTS.store(true, Relaxed);
    GUESTS.requested.fetch_add(requested, Relaxed);
    GUESTS.blocks.fetch_add(sign, Relaxed);
    let live = GUESTS.live.fetch_add(held, Relaxed);
    GUESTS.peak.fetch_max(live + DRIVER.live.load(Relaxed), Relaxed);
}

/// What to do when jemalloc has no room for a block. It must not allocate.
pub static ON_REFUSAL: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

#[cold]
fn refused() {
    ON_REFUSAL.get().inspect(|tell| tell());
}

#[inline(always)]
fn count_new(block: *mut u8, layout: Layout) -> *mut u8 {
    if !block.is_null() {
        count(1, block, layout.size(), layout.align());
        if sites::is_on() {
            sites::allocated(block, layout.size(), layout.align(), 0);
        }
    } else {
        refused()
    }
    block
}

// SAFETY: every call goes unchanged to one allocator, the same for the life of the process, and
// counting never unwinds.
unsafe impl GlobalAlloc for Meter {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees are passed on.
        unsafe {
            match plain::allocator() {
                None => count_new(Jemalloc.alloc(layout), layout),
                Some(plain) => plain.alloc(layout),
            }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees are passed on.
        unsafe {
            match plain::allocator() {
                None => count_new(Jemalloc.alloc_zeroed(layout), layout),
                Some(plain) => plain.alloc_zeroed(layout),
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(plain) = plain::allocator() {
            // SAFETY: the caller's guarantees are passed on.
            return unsafe { plain.dealloc(block, layout) };
        }
        if !is_foreign(block, layout.size()) {
            count(-1, block, layout.size(), layout.align());
            if sites::is_on() {
                sites::freed(block, layout.size(), layout.align());
            }
        }
        // SAFETY: the caller's guarantees are passed on.
        unsafe { Jemalloc.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        if let Some(plain) = plain::allocator() {
            // SAFETY: the caller's guarantees are passed on.
            return unsafe { plain.realloc(block, layout, new_size) };
        }
        // Asked first, since another thread may be given this address as soon as it is free.
        let was_foreign = is_foreign(block, layout.size());
        let site = sites::is_on().then(|| sites::freed(block, layout.size(), layout.align()));
        // SAFETY: the caller's guarantees are passed on.
        let moved = unsafe { Jemalloc.realloc(block, layout, new_size) };
        if !moved.is_null() {
            // Growing in place is luck, so the peak always holds both blocks.
            count(1, moved, new_size, layout.align());
            if !was_foreign {
                count(-1, block, layout.size(), layout.align());
            }
        } else {
            refused()
        }
        if let Some(site) = site {
            let (block, size) =
                if moved.is_null() { (block, layout.size()) } else { (moved, new_size) };
            sites::allocated(block, size, layout.align(), site);
        }
        moved
    }
}

/// Keeps the calling thread's allocations out of every count.
pub fn enlist_harness_thread() {
    OWNER.set(Owner::Harness);
}

#[inline]
pub(super) fn owner() -> Owner {
    OWNER.get()
}

/// Runs `work` with the calling thread in `owner`.
#[inline]
pub(super) fn acting_as<T>(owner: Owner, work: impl FnOnce() -> T) -> T {
    let before = OWNER.replace(owner);
    let result = work();
    OWNER.set(before);
    result
}

/// Starts counting from zero.
pub(super) fn start() {
    enlist_harness_thread();
    OUTSIDERS.get_or_init(os::threads);
    for (words, class) in SMALL.iter().enumerate() {
        class.store(rounded(8 * words as u64, 1) as u16, Relaxed);
    }
    for tally in [&DRIVER, &GUESTS] {
        for counter in [&tally.live, &tally.requested, &tally.blocks, &tally.peak] {
            counter.store(0, Relaxed);
        }
    }
    COUNTING.store(true, Relaxed);
}

pub(super) fn stop() {
    COUNTING.store(false, Relaxed);
}

/// It wraps where it is below zero, which [`totals`] refuses.
#[inline]
pub(super) fn live() -> u64 {
    (DRIVER.live.load(Relaxed) + GUESTS.live.load(Relaxed)) as u64
}

/// The live and the requested bytes.
pub(super) fn totals() -> Result<(u64, u64)> {
    let (live, requested) =
        (live(), DRIVER.requested.load(Relaxed) + GUESTS.requested.load(Relaxed));
    ensure!(
        live as i64 >= 0 && requested >= 0,
        "it has freed more than it allocated, so its bytes cannot be told: make what it frees in \
         the function that builds it"
    );
    Ok((live, requested as u64))
}

pub(super) fn blocks() -> u64 {
    (DRIVER.blocks.load(Relaxed) + GUESTS.blocks.load(Relaxed)).max(0) as u64
}

/// Whether other threads than the driver have allocated or freed anything.
pub(super) fn has_guests() -> bool {
    HAS_GUESTS.load(Relaxed)
}

/// The bytes that `work` frees, of those that outsiders allocated while a subject was counted.
pub(super) fn foreign_bytes_freed_by(work: impl FnOnce()) -> u64 {
    TAKEN_OVER.store(0, Relaxed);
    acting_as(Owner::Driver, work);
    TAKEN_OVER.load(Relaxed)
}

/// The peak since the last call.
pub(super) fn take_peak() -> u64 {
    let peak = DRIVER.peak.swap(0, Relaxed).max(GUESTS.peak.swap(0, Relaxed));
    peak.max(live() as i64) as u64
}

/// The same, without starting afresh.
pub(super) fn peak() -> u64 {
    DRIVER.peak.load(Relaxed).max(GUESTS.peak.load(Relaxed)).max(live() as i64) as u64
}

/// Whether [`Meter`] is the global allocator.
pub fn is_installed() -> bool {
    start();
    acting_as(Owner::Driver, || drop(std::hint::black_box(Box::new(0u64))));
    stop();
    take_peak() > 0 || plain::chosen().is_some()
}
