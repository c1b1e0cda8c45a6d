//! Measures the tmpfs, memfd and shared memory of a process tree, whether or not it is mapped.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;

use procfs_core::process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps};
use procfs_core::{FromRead, Meminfo};

use super::processes::{list_descriptors, read_process_file};

/// The kernel updates its system-wide counters in per-core batches, which can lag by this much.
const COUNTER_LAG_BYTES: u64 = 1 << 20;

/// Tracks the shared memory that is allocated after its creation.
pub struct SharedMemory {
    initial_system_bytes: u64,
    /// A directory of the tmpfs that the process tree writes to, and its initial usage.
    tmpfs: Option<(OwnedFd, u64)>,
}

fn read_system_bytes() -> u64 {
    Meminfo::from_file("/proc/meminfo").ok().and_then(|info| info.shmem).unwrap_or(0)
}

fn read_used_bytes(directory: &OwnedFd) -> u64 {
    let usage = rustix::fs::fstatvfs(directory);
    usage.map_or(0, |usage| (usage.f_blocks - usage.f_bfree) * usage.f_frsize)
}

/// Returns the allocated bytes of each memfd that one of `pids` has open, by inode.
fn measure_memfds(pids: &[u32]) -> HashMap<u64, u64> {
    let descriptors = pids.iter().flat_map(|&pid| list_descriptors(pid));
    let memfds = descriptors.filter(|(_, target)| target.starts_with("/memfd:"));
    let files = memfds.filter_map(|(link, _)| link.metadata().ok());
    files.map(|file| (file.ino(), 512 * file.blocks())).collect()
}

/// Whether `mapping` is of shared memory that has no name in any file system.
fn is_anonymous_shared(mapping: &MemoryMap) -> bool {
    mapping.perms.contains(MMPermissions::SHARED)
        && match &mapping.pathname {
            MMapPath::Vsys(_) => true,
            MMapPath::Other(name) => name.starts_with("anon_shmem:"),
            MMapPath::Path(path) => {
                let path = path.to_string_lossy();
                path.starts_with("/dev/zero") || path.starts_with("/memfd:")
            }
            _ => false,
        }
}

/// Returns the size of each anonymous shared segment that one of `pids` maps, by inode.
fn measure_segments(pids: &[u32]) -> HashMap<u64, u64> {
    let mappings = pids.iter().filter_map(|&pid| read_process_file::<MemoryMaps>(pid, "maps"));
    let mut sizes = HashMap::new();
    for mapping in mappings.flatten().filter(is_anonymous_shared) {
        let size = sizes.entry(mapping.inode).or_insert(0);
        *size = (mapping.offset + mapping.address.1 - mapping.address.0).max(*size);
    }
    sizes
}

impl SharedMemory {
    /// Takes the baseline. Call it before the processes start.
    pub fn new() -> Self {
        Self { initial_system_bytes: read_system_bytes(), tmpfs: None }
    }

    /// Also counts the growth of the system's `/dev/shm`.
    pub fn track_system_tmpfs(&mut self) {
        self.tmpfs = std::fs::File::open("/dev/shm").ok().map(|directory| {
            let directory = OwnedFd::from(directory);
            let initial_bytes = read_used_bytes(&directory);
            (directory, initial_bytes)
        });
    }

    /// Counts all of the tmpfs that holds `directory`, in place of the system's `/dev/shm`.
    pub fn track_private_tmpfs(&mut self, directory: OwnedFd) {
        self.tmpfs = Some((directory, 0));
    }

    /// Returns the shared bytes of `pids`, given the sum of their `Pss_Shmem` and their largest `RssShmem`.
    pub fn measure_bytes(
        &self,
        pids: &[u32],
        proportional_bytes: u64,
        max_mapped_bytes: u64,
    ) -> u64 {
        let memfds = measure_memfds(pids);
        let tmpfs_bytes = self.tmpfs.as_ref().map_or(0, |(directory, initial_bytes)| {
            read_used_bytes(directory).saturating_sub(*initial_bytes)
        });
        let file_bytes = tmpfs_bytes + memfds.values().sum::<u64>();
        let lower_bound = file_bytes.max(max_mapped_bytes);
        // Neither of these is exact. The proportional shares change while they are read, and miss
        // pages that an exited worker wrote. The system-wide counter includes other programs.
        let observed_bytes =
            read_system_bytes().saturating_sub(self.initial_system_bytes).max(proportional_bytes);
        if observed_bytes <= lower_bound + COUNTER_LAG_BYTES {
            return lower_bound;
        }
        let mut segments = measure_segments(pids);
        segments.retain(|inode, _| !memfds.contains_key(inode));
        observed_bytes.min(file_bytes + segments.values().sum::<u64>()).max(lower_bound)
    }
}
