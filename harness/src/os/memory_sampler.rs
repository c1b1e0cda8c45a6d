//! Samples the memory that a cgroup could not reclaim from a process tree.
//!
//! That is anonymous and shared memory, page tables and resident code, with each page counted once.
//! Clean pages of data files are excluded.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use procfs_core::process::{MMPermissions, MemoryMaps, Stat, StatFlags, Status};

use super::processes::{detect_runtime, list_descendants, read_process_file};
use super::shared_memory::SharedMemory;

/// Reading `smaps` walks the page tables, so the pause after it is this multiple of its duration.
const CODE_SCAN_PAUSE_FACTOR: u32 = 4;
/// A process whose mapped data grew by this much between two samples is reading a mapping.
const MAPPED_GROWTH_BYTES: u64 = 1 << 20;

/// The counters of `/proc/PID/status`, in bytes.
#[derive(Clone, Copy, Default)]
struct Counters {
    parent_pid: u32,
    virtual_size: u64,
    rss: u64,
    peak_rss: u64,
    anonymous: u64,
    file: u64,
    shared: u64,
    swap: u64,
    page_tables: u64,
}

impl Counters {
    /// Returns `None` for a process that has exited.
    fn read(pid: u32) -> Option<Self> {
        let status: Status = read_process_file(pid, "status")?;
        let to_bytes = |kibibytes: Option<u64>| 1024 * kibibytes.unwrap_or(0);
        Some(Self {
            parent_pid: status.ppid as u32,
            virtual_size: 1024 * status.vmsize?,
            rss: to_bytes(status.vmrss),
            peak_rss: to_bytes(status.vmhwm),
            anonymous: to_bytes(status.rssanon),
            file: to_bytes(status.rssfile),
            shared: to_bytes(status.rssshmem),
            swap: to_bytes(status.vmswap),
            page_tables: to_bytes(status.vmpte),
        })
    }

    fn mapped_bytes(&self) -> u64 {
        self.file + self.shared
    }

    /// Whether this is a `vfork` child, which reports its parent's counters until it calls `exec`.
    /// A real fork differs in `file`, because the page tables of file mappings are not copied.
    fn shares_address_space(&self, parent: &Self) -> bool {
        (self.virtual_size, self.file) == (parent.virtual_size, parent.file)
    }
}

/// What earlier samples showed of one process.
#[derive(Default)]
struct ProcessHistory {
    counters: Counters,
    code_bytes: u64,
    /// `Counters::file` at the last code scan, and the earliest time of the next scan.
    last_code_scan: Option<(u64, Instant)>,
    peak_mapped_bytes: u64,
    is_reading_mapping: bool,
    /// The whole tree's usage in the last sample that included this process.
    tree_bytes: u64,
}

impl ProcessHistory {
    /// Returns how far anonymous memory must have exceeded its last sample to reach `peak_rss`.
    fn infer_transient_bytes(&self, peak_rss: u64) -> u64 {
        match self.is_reading_mapping {
            true => 0,
            false => peak_rss.saturating_sub(self.counters.anonymous + self.peak_mapped_bytes),
        }
    }

    /// Stores a sample. Returns the bytes of a peak that came and went since the previous one.
    fn update(&mut self, counters: Counters, code_bytes: u64) -> u64 {
        let previous = std::mem::replace(&mut self.counters, counters);
        let previous_data_bytes = previous.mapped_bytes().saturating_sub(self.code_bytes);
        let data_bytes = counters.mapped_bytes().saturating_sub(code_bytes);
        self.code_bytes = code_bytes;
        self.peak_mapped_bytes = self.peak_mapped_bytes.max(counters.mapped_bytes());
        if self.is_reading_mapping && data_bytes < previous_data_bytes {
            // The mapping grew further before it was removed, which explains the high-water mark.
            self.peak_mapped_bytes = counters.peak_rss.saturating_sub(counters.anonymous);
        }
        self.is_reading_mapping =
            previous.rss > 0 && data_bytes > previous_data_bytes + MAPPED_GROWTH_BYTES;
        match counters.peak_rss > previous.peak_rss {
            true => self.infer_transient_bytes(counters.peak_rss),
            false => 0,
        }
    }
}

/// Returns `Pss_Anon` and `Pss_Shmem`, in which a page that k processes map counts as 1/k.
fn read_proportional_bytes(pid: u32) -> Option<(u64, u64)> {
    let rollup: MemoryMaps = read_process_file(pid, "smaps_rollup")?;
    let fields = &rollup.0.first()?.extension.map;
    Some((*fields.get("Pss_Anon")?, *fields.get("Pss_Shmem")?))
}

/// Returns the ids of the processes that may share anonymous pages: forks and their parents.
fn find_page_sharers(pids: &[u32]) -> HashSet<u32> {
    let stats = pids.iter().filter_map(|&pid| read_process_file::<Stat>(pid, "stat"));
    let forks = stats.filter(|stat| stat.flags & StatFlags::PF_FORKNOEXEC.bits() != 0);
    forks.flat_map(|stat| [stat.pid as u32, stat.ppid as u32]).collect()
}

/// Samples one process tree, and keeps its peak.
pub struct MemorySampler {
    root_pid: u32,
    includes_root: bool,
    histories: HashMap<u32, ProcessHistory>,
    /// The history with the highest `peak_rss` among the processes that have exited.
    largest_exited: ProcessHistory,
    /// The peak resident bytes of each executable and library, by device and inode.
    code_bytes_by_file: HashMap<((i32, i32), u64), u64>,
    runtime: Option<&'static str>,
    sampled_peak_bytes: u64,
    /// The peak including what high-water marks show between samples.
    inferred_peak_bytes: u64,
    /// Whether a high-water mark may consist of mapped pages that no sample saw.
    has_unseen_mappings: bool,
    pub shared_memory: SharedMemory,
}

impl MemorySampler {
    /// Samples `root_pid` and its descendants.
    pub fn for_tree(root_pid: u32) -> Self {
        Self {
            root_pid,
            includes_root: true,
            histories: HashMap::new(),
            largest_exited: ProcessHistory::default(),
            code_bytes_by_file: HashMap::new(),
            runtime: None,
            sampled_peak_bytes: 0,
            inferred_peak_bytes: 0,
            has_unseen_mappings: false,
            shared_memory: SharedMemory::new(),
        }
    }

    /// Samples only the descendants of `root_pid`.
    pub fn for_descendants(root_pid: u32) -> Self {
        Self { includes_root: false, ..Self::for_tree(root_pid) }
    }

    /// Returns the resident code of `pid`, which is read again only if its file pages have changed.
    fn scan_code(&mut self, pid: u32, file_bytes: u64) -> u64 {
        let (history, started) = (self.histories.entry(pid).or_default(), Instant::now());
        let is_due = |(bytes, not_before)| bytes != file_bytes && started >= not_before;
        let mappings =
            history.last_code_scan.is_none_or(is_due).then(|| read_process_file(pid, "smaps"));
        let Some::<MemoryMaps>(mappings) = mappings.flatten() else { return history.code_bytes };
        self.runtime = self.runtime.or_else(|| detect_runtime(pid, &mappings));
        let private_files = || {
            mappings
                .iter()
                .filter(|map| map.inode != 0 && map.perms.contains(MMPermissions::PRIVATE))
        };
        let executable = private_files().filter(|map| map.perms.contains(MMPermissions::EXECUTE));
        let mut files =
            HashMap::<_, u64>::from_iter(executable.map(|map| ((map.dev, map.inode), 0)));
        for mapping in private_files() {
            let get_field = |name: &str| mapping.extension.map.get(name).copied().unwrap_or(0);
            files.entry((mapping.dev, mapping.inode)).and_modify(|bytes| {
                *bytes += get_field("Rss").saturating_sub(get_field("Anonymous"))
            });
        }
        for (&file, &bytes) in &files {
            let peak_bytes = self.code_bytes_by_file.entry(file).or_default();
            *peak_bytes = bytes.max(*peak_bytes);
        }
        history.last_code_scan =
            Some((file_bytes, started + CODE_SCAN_PAUSE_FACTOR * started.elapsed()));
        files.values().sum()
    }

    /// Returns the tree's current usage in bytes, and updates its peak.
    pub fn sample_bytes(&mut self) -> u64 {
        let root = self.includes_root.then_some(self.root_pid);
        let pids = Vec::from_iter(root.into_iter().chain(list_descendants(self.root_pid)));
        let sharers = find_page_sharers(&pids);
        let has_shared_pages = |pid: &&u32| {
            sharers.contains(pid)
                || Counters::read(**pid).is_some_and(|counters| counters.shared > 0)
        };
        let proportional = HashMap::<u32, (u64, u64)>::from_iter(
            pids.iter()
                .filter(has_shared_pages)
                .filter_map(|&pid| Some((pid, read_proportional_bytes(pid)?))),
        );
        // When a process exits or calls `exec`, its share of each page passes to the others. Counters
        // that are read after all the shares cap that process's share, so no page counts twice.
        let counters = HashMap::<u32, Counters>::from_iter(
            pids.iter().filter_map(|&pid| Some((pid, Counters::read(pid)?))),
        );
        let (mut private_bytes, mut mapped_shared_bytes, mut transient_bytes) = (0, 0, 0);
        for (&pid, &process) in &counters {
            let parent = counters.get(&process.parent_pid);
            let is_vfork_child = sharers.contains(&pid)
                && parent.is_some_and(|parent| process.shares_address_space(parent));
            if is_vfork_child {
                continue;
            }
            let (anonymous, shared) = proportional.get(&pid).copied().unwrap_or((u64::MAX, 0));
            private_bytes += anonymous.min(process.anonymous) + process.swap + process.page_tables;
            mapped_shared_bytes += shared.min(process.shared);
            let code_bytes = self.scan_code(pid, process.file);
            transient_bytes += self.histories.entry(pid).or_default().update(process, code_bytes);
        }
        let max_mapped_bytes = counters.values().map(|process| process.shared).max().unwrap_or(0);
        let shared_bytes =
            self.shared_memory.measure_bytes(&pids, mapped_shared_bytes, max_mapped_bytes);
        let total_bytes = private_bytes + shared_bytes + self.get_code_bytes();
        self.has_unseen_mappings |= shared_bytes > MAPPED_GROWTH_BYTES;
        self.sampled_peak_bytes = self.sampled_peak_bytes.max(total_bytes);
        self.inferred_peak_bytes = self.inferred_peak_bytes.max(total_bytes + transient_bytes);
        for (_, history) in self.histories.extract_if(|pid, _| !counters.contains_key(pid)) {
            if history.counters.peak_rss > self.largest_exited.counters.peak_rss {
                self.largest_exited = history;
            }
        }
        self.histories.values_mut().for_each(|history| history.tree_bytes = total_bytes);
        total_bytes
    }

    /// Accounts for growth after the last sample. `peak_rss` is the `ru_maxrss` of the exited tree,
    /// and `inherited_rss` is the most that a child can report merely for having been forked.
    pub fn apply_exit_usage(&mut self, peak_rss: u64, inherited_rss: u64) {
        let histories = self.histories.values().chain([&self.largest_exited]);
        let Some(largest) = histories.max_by_key(|history| history.counters.peak_rss) else {
            return;
        };
        let was_sampled = largest.counters.peak_rss > 0;
        if !was_sampled || peak_rss > inherited_rss.max(largest.counters.peak_rss) {
            let exit_bytes = largest.tree_bytes + largest.infer_transient_bytes(peak_rss);
            self.inferred_peak_bytes = self.inferred_peak_bytes.max(exit_bytes);
        }
    }

    /// Notes that the processes mapped a data file, perhaps too briefly for any sample to show it.
    pub fn note_mapped_input(&mut self) {
        self.has_unseen_mappings = true;
    }

    pub fn get_peak_bytes(&self) -> u64 {
        match self.has_unseen_mappings && self.sampled_peak_bytes > 0 {
            true => self.sampled_peak_bytes,
            false => self.inferred_peak_bytes,
        }
    }

    /// Returns the part of the usage that is resident code, which depends on the page cache.
    pub fn get_code_bytes(&self) -> u64 {
        self.code_bytes_by_file.values().sum()
    }

    /// Returns the name of the garbage-collected runtime that any of the processes runs on.
    pub fn get_runtime(&self) -> Option<&'static str> {
        self.runtime
    }
}
