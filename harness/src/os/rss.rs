//! Keeps what is no part of a subject out of the kernel's figures for RSS.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;

/// Has `command` start from a fork. A child's peak RSS starts at that of the memory which it began in,
/// and a fork's is a megabyte, where a spawned child's is all of its parent's.
pub fn start_by_fork(command: &mut Command) {
    // SAFETY: the hook does nothing.
    unsafe { command.pre_exec(|| Ok(())) };
}

/// Returns the highest peak RSS that the child which was just started can report without having
/// used that memory itself: that of its fork, or of an earlier child.
pub fn measure_inherited_rss() -> u64 {
    /// The code that a fork touches before it calls `exec`.
    const FORK_CODE_BYTES: u64 = 4 << 20;
    (super::process_memory(std::process::id()).anonymous_rss + FORK_CODE_BYTES)
        .max(largest_child_rss())
}

/// Makes all of this process's code resident. How much of it a call brings in depends on the page
/// cache, and would pass for the subject's memory.
pub fn load_code() {
    #[cfg(target_os = "linux")]
    for (start, bytes) in super::mappings::code() {
        let advice = rustix::mm::Advice::LinuxPopulateRead;
        // SAFETY: it only reads pages in. A kernel that cannot leaves them to come in as they are used.
        let _ =
            unsafe { rustix::mm::madvise(std::ptr::without_provenance_mut(start), bytes, advice) };
    }
}

pub(super) fn usage(whose: libc::c_int) -> libc::rusage {
    // SAFETY: `rusage` is plain numbers, and `getrusage` only fills it in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(whose, &raw mut usage);
        usage
    }
}

/// The peak RSS of the largest descendant that has been waited for.
pub fn largest_child_rss() -> u64 {
    usage(libc::RUSAGE_CHILDREN).ru_maxrss as u64 * if super::LINUX { 1024 } else { 1 }
}
