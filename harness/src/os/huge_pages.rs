//! Asks the system for huge pages.
#![allow(unsafe_code)]

const HUGE_PAGE: usize = 2 << 20;

/// Moves the whole 2 MiB pages of a block to huge ones, which makes them resident. Blocks too small to
/// hold one stay as they are, as do all blocks where huge pages are off, and before Linux 6.1.
pub fn advise_huge_pages(block: *mut u8, bytes: usize) {
    let start = block.addr().next_multiple_of(HUGE_PAGE);
    let end = block.addr().saturating_add(bytes) / HUGE_PAGE * HUGE_PAGE;
    if start < end {
        collapse(block.with_addr(start), end - start);
    }
}

/// `MADV_HUGEPAGE` would mark the mapping, and nothing can take a mark off again. It would then
/// apply to whatever the allocator puts there next.
#[cfg(target_os = "linux")]
fn collapse(start: *mut u8, bytes: usize) {
    // The libc crate names it only for glibc.
    const MADV_COLLAPSE: libc::c_int = 25;
    if are_turned_off() {
        return;
    }
    // SAFETY: neither advice changes what any address holds, or whether it may be used.
    unsafe {
        // A range with no page at all is not collapsed.
        for offset in (0..bytes).step_by(HUGE_PAGE) {
            libc::madvise(start.wrapping_add(offset).cast(), 1, libc::MADV_POPULATE_WRITE);
        }
        libc::madvise(start.cast(), bytes, MADV_COLLAPSE);
    }
}

#[cfg(not(target_os = "linux"))]
fn collapse(_start: *mut u8, _bytes: usize) {}

/// Collapsing heeds the process's settings but not the system's. This takes nothing from the
/// heap, where a subject would be charged for it.
#[cfg(target_os = "linux")]
fn are_turned_off() -> bool {
    use std::io::Read;
    let mut setting = [0; 64];
    let file = std::fs::File::open("/sys/kernel/mm/transparent_hugepage/enabled");
    let read = file.and_then(|mut file| file.read(&mut setting));
    read.is_ok() && setting.windows(7).any(|word| word == b"[never]")
}

/// Where the system hands out huge pages unasked, turns them off for this process and its
/// children. One touched byte would otherwise make 2 MiB resident.
pub fn refuse_forced_huge_pages() {
    if heap_may_be_huge() {
        set_refused(true);
    }
}

/// Whether this process holds any huge page, or may be given one for its heap.
pub fn has_huge_pages() -> bool {
    let totals = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap_or_default();
    super::number_after(&totals, "AnonHugePages:") > 0 || heap_may_be_huge()
}

fn heap_may_be_huge() -> bool {
    let on_heap = Box::new(0u8);
    super::mappings::may_be_huge(std::ptr::from_ref(&*on_heap).addr())
}

/// Lets this process have huge pages again, so that it is timed as it would run.
pub fn allow_huge_pages() {
    set_refused(false);
}

#[cfg(target_os = "linux")]
fn set_refused(refused: bool) {
    // A kernel that cannot do this has no huge pages to refuse.
    let _ = rustix::thread::disable_transparent_huge_pages(refused);
}

#[cfg(not(target_os = "linux"))]
fn set_refused(_refused: bool) {}
