//! Facts about this machine.

use std::fs;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

/// The machine that ran the cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// Its operating system and release.
    pub os: String,
    /// Its instruction set.
    pub arch: String,
    /// Its processor's name.
    pub cpu: String,
    /// The cores that the run could use.
    pub cores: u64,
    /// Its memory, in bytes.
    pub memory: u64,
    /// Its page size, to which jemalloc rounds large blocks.
    pub page_size: u64,
    /// The bytes of its processor's largest cache, where the system tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache: Option<u64>,
}

fn system() -> Result<System> {
    let memory = MemoryRefreshKind::nothing().with_ram();
    Ok(System::new_with_specifics(RefreshKind::nothing().with_memory(memory))?)
}

/// Facts about this machine that can explain a changed figure.
pub fn host() -> Result<Machine> {
    let mut system = system()?;
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    Ok(Machine {
        os: System::long_os_version().unwrap_or_default(),
        arch: std::env::consts::ARCH.into(),
        cpu: system.cpus().first().map(|cpu| cpu.brand().into()).unwrap_or_default(),
        cores: cores(),
        memory: system.total_memory(),
        page_size: rustix::param::page_size() as u64,
        cache: largest_cache(),
    })
}

fn largest_cache() -> Option<u64> {
    let caches = fs::read_dir("/sys/devices/system/cpu/cpu0/cache").ok()?.flatten();
    let sizes = caches.filter_map(|cache| fs::read_to_string(cache.path().join("size")).ok());
    sizes.filter_map(|size| Some(1024 * size.trim().strip_suffix('K')?.parse::<u64>().ok()?)).max()
}

/// The cores that this process may use.
pub fn cores() -> u64 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64)
}

/// The memory of the machine, or the tightest limit of this process's cgroup and those above it.
pub fn usable_memory() -> Result<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    Ok(cgroup_limit(&groups, "/sys/fs/cgroup".as_ref())
        .unwrap_or(u64::MAX)
        .min(system()?.total_memory()))
}

fn cgroup_limit(groups: &str, mount: &std::path::Path) -> Option<u64> {
    let files =
        groups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => Some((mount.join(group.trim_start_matches('/')), "memory.max")),
            [_, "memory", group] => {
                Some((mount.join(format!("memory{group}")), "memory.limit_in_bytes"))
            }
            _ => None,
        });
    files
        .flat_map(|(group, file)| group.ancestors().map(|dir| dir.join(file)).collect::<Vec<_>>())
        .filter_map(|path| fs::read_to_string(path).ok()?.trim().parse().ok())
        .min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_on_a_parent_cgroup_binds() {
        let mount = tempfile::tempdir().unwrap();
        fs::create_dir_all(mount.path().join("job/step")).unwrap();
        fs::write(mount.path().join("job/memory.max"), "1000\n").unwrap();
        fs::write(mount.path().join("job/step/memory.max"), "max\n").unwrap();
        assert_eq!(cgroup_limit("0::/job/step\n", mount.path()), Some(1000));
        assert_eq!(cgroup_limit("0::/\n", mount.path()), None);
    }
}
