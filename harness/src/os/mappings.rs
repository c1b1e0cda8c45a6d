//! This process's mappings, as the kernel lists them.

use std::fs;

use super::number_after;

/// This process's resident data, without code and stacks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ResidentData {
    /// In mappings made the way jemalloc makes its own, which others may share.
    pub like_heap: u64,
    /// In all other mappings.
    pub foreign: u64,
    /// The address space of those others, resident or not.
    pub foreign_space: u64,
}

/// Splits this process's resident data, given any address on jemalloc's heap.
pub fn resident_data(heap_address: usize) -> ResidentData {
    split_mappings(&own_mappings(), heap_address as u64)
}

/// Whether the mapping that holds `address` can be given huge pages.
pub fn may_be_huge(address: usize) -> bool {
    let smaps = own_mappings();
    mappings(&smaps).iter().any(|m| m.may_be_huge && (m.start..m.end).contains(&(address as u64)))
}

/// The address ranges of the files that hold this process's code.
pub(super) fn code() -> Vec<(usize, usize)> {
    let smaps = own_mappings();
    let all = mappings(&smaps);
    let paths = code_paths(&all);
    let readable = all.iter().filter(|m| m.permissions.starts_with('r') && paths.contains(&m.path));
    readable.map(|m| (m.start as usize, (m.end - m.start) as usize)).collect()
}

fn code_paths<'a>(mappings: &[Mapping<'a>]) -> Vec<&'a str> {
    let code = mappings.iter().filter(|m| m.permissions.contains('x') && !m.path.is_empty());
    code.map(|m| m.path).collect()
}

fn own_mappings() -> String {
    String::from_utf8_lossy(&fs::read("/proc/self/smaps").unwrap_or_default()).into()
}

#[derive(Default)]
struct Mapping<'a> {
    may_be_huge: bool,
    start: u64,
    end: u64,
    permissions: &'a str,
    path: &'a str,
    rss: u64,
    unreserved: bool,
}

fn mappings(smaps: &str) -> Vec<Mapping<'_>> {
    let mut mappings: Vec<Mapping> = Vec::new();
    for line in smaps.lines() {
        let mut words = line.split_whitespace();
        let first = words.next().unwrap_or_default();
        if let Some((start, end)) = first.split_once('-') {
            let [start, end] = [start, end].map(|hex| u64::from_str_radix(hex, 16).unwrap_or(0));
            let permissions = words.next().unwrap_or_default();
            let path = words.nth(3).unwrap_or_default();
            mappings.push(Mapping { start, end, permissions, path, ..Mapping::default() });
        } else if let Some(mapping) = mappings.last_mut() {
            match first {
                "Rss:" => mapping.rss = 1024 * number_after(line, first),
                "THPeligible:" => mapping.may_be_huge = words.next() == Some("1"),
                "VmFlags:" => mapping.unreserved = words.any(|flag| flag == "nr"),
                _ => {}
            }
        }
    }
    mappings
}

fn split_mappings(smaps: &str, heap_address: u64) -> ResidentData {
    let mappings = mappings(smaps);
    let heap = mappings.iter().find(|m| (m.start..m.end).contains(&heap_address));
    let heap_is_unreserved = heap.is_some_and(|heap| heap.unreserved);
    let code = code_paths(&mappings);
    let mut data = ResidentData::default();
    for (i, mapping) in mappings.iter().enumerate() {
        // A thread's stack sits right above a small guard that nothing may touch.
        let guarded = i.checked_sub(1).map(|i| &mappings[i]).is_some_and(|below| {
            let small = below.end - below.start <= 64 << 10;
            small && below.permissions == "---p" && below.end == mapping.start
        });
        let unusable = mapping.permissions == "---p" && mapping.rss == 0;
        if guarded || unusable || mapping.path == "[stack]" || code.contains(&mapping.path) {
            continue;
        }
        let private = mapping.path.is_empty() && mapping.permissions.ends_with('p');
        if private && mapping.unreserved == heap_is_unreserved {
            data.like_heap += mapping.rss;
        } else {
            data.foreign += mapping.rss;
            data.foreign_space += mapping.end - mapping.start;
        }
    }
    data
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_stacks_are_not_data() {
        let smaps = "1000-2000 r-xp 0 0:0 1 /bin/app\nRss: 1 kB\nVmFlags: rd\n\
            2000-3000 r--p 0 0:0 1 /bin/app\nRss: 2 kB\nVmFlags: rd\n\
            3000-4000 ---p 0 0:0 0\nRss: 0 kB\nVmFlags: mr\n\
            4000-5000 rw-p 0 0:0 0\nRss: 4 kB\nVmFlags: rd\n\
            6000-7000 rw-p 0 0:0 0\nRss: 8 kB\nVmFlags: rd nr\n\
            8000-9000 rw-p 0 0:0 0\nRss: 16 kB\nVmFlags: rd\n\
            a000-b000 rw-s 0 0:0 2 /data/table\nRss: 32 kB\nVmFlags: rd\n\
            c000-d000 rw-p 0 0:0 0 [stack]\nRss: 64 kB\nVmFlags: rd\n";
        let expected =
            ResidentData { like_heap: 8 << 10, foreign: 48 << 10, foreign_space: 0x2000 };
        assert_eq!(split_mappings(smaps, 0x6800), expected);
    }
}
