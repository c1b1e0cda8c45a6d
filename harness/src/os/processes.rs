//! Reads `/proc`: the members of a process tree, their file descriptors and their runtime.

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

use procfs_core::FromRead;
use procfs_core::process::{Io, MMapPath, MemoryMaps, Stat};
use rustix::process::{Pid, Signal, kill_process};

/// File name prefixes of the executables and libraries that contain a tracing collector.
const RUNTIME_FILES: [(&str, &str); 4] =
    [("libjvm.so", "Java"), ("libnode.so", "Node"), ("node", "Node"), ("libcoreclr.so", ".NET")];
/// The name of the ELF note in the first page of every Go executable.
const GO_NOTE_NAME: &[u8] = b"Go\0\0";

/// Reads a text file of `/proc`. Process and file names in it need not be valid UTF-8.
fn read_proc_text(path: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// Parses `/proc/PID/FILE_NAME`. Returns `None` if the process has exited or cannot be inspected.
pub fn read_process_file<T: FromRead>(pid: u32, file_name: &str) -> Option<T> {
    T::from_read(read_proc_text(&format!("/proc/{pid}/{file_name}"))?.as_bytes()).ok()
}

/// Returns the process ids of all descendants of `pid`, with each parent before its children.
pub fn list_descendants(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|task| fs::read_to_string(task.path().join("children")).ok());
    let mut children = Vec::from_iter(
        lists.flat_map(|list| Vec::from_iter(list.split_whitespace().flat_map(str::parse::<u32>))),
    );
    // A child is listed under two threads if the first of them exits during the scan.
    children.sort_unstable();
    children.dedup();
    let with_descendants = |child: u32| [child].into_iter().chain(list_descendants(child));
    children.into_iter().flat_map(with_descendants).collect()
}

/// Returns the `/proc` link and the link's target for each file descriptor of `pid`.
pub fn list_descriptors(pid: u32) -> impl Iterator<Item = (PathBuf, String)> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let target = fs::read_link(entry.path()).ok()?;
        Some((entry.path(), target.to_string_lossy().into_owned()))
    })
}

/// Makes this process the parent of its orphaned descendants, so that they stay in its tree.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Returns the bytes that this process's reaped descendants and other threads have read.
pub fn count_bytes_read_by_children() -> Option<u64> {
    let [process, thread] =
        ["self", "thread-self"].map(|name| Io::from_file(format!("/proc/{name}/io")).ok());
    Some(process?.rchar.saturating_sub(thread?.rchar))
}

/// Returns the CPU time, in clock ticks, of the descendants of `pid` that have not exited, or `None`
/// if there are none.
pub fn sum_descendant_cpu_ticks(pid: u32) -> Option<u64> {
    let stats =
        list_descendants(pid).into_iter().filter_map(|pid| read_process_file::<Stat>(pid, "stat"));
    stats
        .filter(|stat| stat.state != 'Z')
        .map(|stat| stat.utime + stat.stime)
        .reduce(|sum, ticks| sum + ticks)
}

/// Kills every descendant of `pid`, including those that have left its process group.
pub fn kill_descendants(pid: u32) {
    for child in list_descendants(pid).into_iter().filter_map(|child| Pid::from_raw(child as i32)) {
        // This fails only if the process has already exited.
        let _ = kill_process(child, Signal::KILL);
    }
}

/// Returns the name of the garbage-collected runtime that `pid` runs on, given its `mappings`.
pub fn detect_runtime(pid: u32, mappings: &MemoryMaps) -> Option<&'static str> {
    let mapped_runtime = mappings.iter().find_map(|mapping| {
        let MMapPath::Path(path) = &mapping.pathname else { return None };
        let suffix_after = |prefix: &str| path.file_name()?.to_str()?.strip_prefix(prefix);
        let is_match = |prefix: &str| {
            suffix_after(prefix).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
        };
        RUNTIME_FILES.into_iter().find(|(prefix, _)| is_match(prefix)).map(|(_, runtime)| runtime)
    });
    mapped_runtime.or_else(|| {
        let mut first_page = Vec::new();
        File::open(format!("/proc/{pid}/exe"))
            .ok()?
            .take(4096)
            .read_to_end(&mut first_page)
            .ok()?;
        memchr::memmem::find(&first_page, GO_NOTE_NAME).map(|_| "Go")
    })
}
