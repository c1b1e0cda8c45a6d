//! How long this process has been running, as against waiting for a core.
#![allow(unsafe_code)]

use std::time::Duration;

/// The time that all its threads have spent on a core.
pub fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only fills in `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// How often it has given up its core of its own accord, as for a disk or a lock.
pub fn waits() -> u64 {
    super::rss::usage(libc::RUSAGE_SELF).ru_nvcsw as u64
}
