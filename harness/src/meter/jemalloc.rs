//! What jemalloc says about itself.
#![allow(unsafe_code)]

use jemalloc_ctl::{epoch, stats};

/// The bytes that jemalloc sets aside for a request of `size` bytes aligned to `align`.
///
/// ```
/// assert_eq!(heapfit::meter::rounded(50, 1), 64);
/// ```
pub fn rounded(size: u64, align: usize) -> u64 {
    if size == 0 {
        return 0;
    }
    let flags = tikv_jemalloc_sys::MALLOCX_ALIGN(align);
    // SAFETY: `nallocx` only computes, and the size is not zero.
    let bytes = unsafe { tikv_jemalloc_sys::nallocx(size as usize, flags) } as u64;
    // It answers zero for a size that no machine could hold, which a projection may still ask about.
    bytes.max(size)
}

/// jemalloc's release, without its commit.
pub fn version() -> String {
    let full = jemalloc_ctl::version::read().unwrap_or_default();
    full.split(['-', '\0']).next().unwrap_or_default().into()
}

/// Totals for the whole process, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Stats {
    pub allocated: u64,
    pub active: u64,
    pub resident: u64,
    /// All the address space that jemalloc has taken.
    pub reserved: u64,
}

/// Fresh totals. jemalloc caches them until its epoch is advanced.
pub fn stats() -> anyhow::Result<Stats> {
    epoch::advance()?;
    Ok(Stats {
        allocated: stats::allocated::read()? as u64,
        active: stats::active::read()? as u64,
        resident: stats::resident::read()? as u64,
        reserved: (stats::mapped::read()? + stats::retained::read()?) as u64,
    })
}
