//! Counts a subject's bytes exactly, and records how they grew.

mod allocator;
mod creep;
pub(crate) mod footprint;
mod foreign;
mod jemalloc;
mod outside;
pub(crate) mod plain;
pub(crate) mod sites;
pub(crate) mod watch;

pub use allocator::Meter;
pub(crate) use allocator::{ON_REFUSAL, enlist_harness_thread, is_installed};
pub use jemalloc::rounded;
pub(crate) use jemalloc::version as jemalloc_version;
pub(crate) use watch::Watch;

/// The live and the requested bytes that `make` holds when it returns.
pub(crate) fn weigh<T>(make: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<(u64, u64)> {
    allocator::start();
    let made = allocator::acting_as(allocator::Owner::Driver, make);
    allocator::stop();
    made.and_then(|_alive| allocator::totals())
}

/// Drops a subject that was measured at `live` bytes, and fails if it proves to have held more.
pub(crate) fn release<T>(subject: T, live: u64) -> anyhow::Result<()> {
    let missed = allocator::foreign_bytes_freed_by(|| drop(subject));
    anyhow::ensure!(
        missed <= live / 1000,
        "{missed} B of it were allocated by threads that started before `heapfit::main`, which are \
         not counted: start its threads or its pool in the function that builds it"
    );
    Ok(())
}
