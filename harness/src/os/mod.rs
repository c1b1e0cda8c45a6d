//! Everything that differs between Unix systems. Only Linux is tested.

pub mod child;
mod clock;
mod huge_pages;
#[cfg(target_os = "linux")]
mod isolation;
mod machine;
mod mappings;
mod memory_sampler;
mod processes;
mod rss;
pub mod sandbox;
mod shared_memory;

use std::{fs, io, path::PathBuf};

pub use clock::{cpu_time, waits};

pub use huge_pages::{
    advise_huge_pages, allow_huge_pages, has_huge_pages, refuse_forced_huge_pages,
};
pub use machine::{Machine, cores, host, usable_memory};
pub use mappings::{ResidentData, resident_data};
pub use memory_sampler::MemorySampler;
pub use processes::{
    adopt_orphans, count_bytes_read_by_children, kill_descendants, sum_descendant_cpu_ticks,
};
pub use rss::{largest_child_rss, load_code, measure_inherited_rss, start_by_fork};

const LINUX: bool = cfg!(target_os = "linux");

/// The running program, even if a build has since replaced its file.
pub fn own_executable() -> io::Result<PathBuf> {
    if LINUX { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Asks the kernel to pick this process first when memory runs out.
pub fn volunteer_for_oom_kill() {
    // Not every system has the file, and the runner's own limit holds without it.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
}

/// The ids of this process's threads. Empty where they cannot be read.
pub fn threads() -> Vec<u32> {
    let tasks = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()).collect()
}

/// The calling thread's id among [`threads`]. It allocates nothing.
pub fn thread() -> u32 {
    #[cfg(target_os = "linux")]
    return rustix::thread::gettid().as_raw_pid() as u32;
    #[cfg(not(target_os = "linux"))]
    0
}

/// How many processes the kernel has killed for lack of memory.
pub fn oom_kills() -> u64 {
    number_after(&fs::read_to_string("/proc/vmstat").unwrap_or_default(), "oom_kill ")
}

fn number_after(text: &str, label: &str) -> u64 {
    let rest = text.lines().find_map(|line| line.strip_prefix(label));
    rest.and_then(|rest| rest.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}

/// A process's memory as the kernel sees it, in bytes. All zero where it cannot be read.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProcessMemory {
    /// Address space.
    pub size: u64,
    /// Resident now.
    pub rss: u64,
    /// The anonymous part of that.
    pub anonymous_rss: u64,
    /// The most that was resident since `exec`. `getrss` would inherit the parent's.
    pub peak_rss: u64,
}

/// The memory of one process.
pub fn process_memory(pid: u32) -> ProcessMemory {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let bytes = |label: &str| 1024 * number_after(&status, label);
    ProcessMemory {
        size: bytes("VmSize:"),
        rss: bytes("VmRSS:"),
        anonymous_rss: bytes("RssAnon:"),
        peak_rss: bytes("VmHWM:"),
    }
}

/// Starts this process's high-water mark afresh.
pub fn forget_peak_rss() {
    // Where that cannot be done, the mark is of a process that has only just started.
    let _ = fs::write("/proc/self/clear_refs", "5");
}

/// How far off the RSS of a thread or two may be. Each core keeps a batch of pages to itself.
pub fn rss_lag() -> u64 {
    2 * 4096 * (2 * cores()).max(32)
}
