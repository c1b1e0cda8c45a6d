//! What a kernel does to its pages, as the system reports it.
#![allow(unsafe_code)]

use std::hint::black_box;

use heapfit::kernels::{Filter, SplitBlockBloom};

use crate::common::{Sandbox, membership};

const HUGE_PAGE: usize = 2 << 20;
const BYTES: usize = 4 * HUGE_PAGE;

fn kernel() -> SplitBlockBloom {
    SplitBlockBloom::new(BYTES as u64 / 32)
}

fn middle(block: &[u8]) -> usize {
    block[block.len() / 2..].as_ptr().addr()
}

/// The words after `label` for the mapping that holds `address`.
fn field(address: usize, label: &str) -> Vec<String> {
    let smaps = std::fs::read_to_string("/proc/self/smaps").unwrap();
    let holds = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let hex = |text| usize::from_str_radix(text, 16).ok();
        Some((hex(start)?..hex(end)?).contains(&address))
    };
    let mut lines = smaps.lines().skip_while(|line| holds(line) != Some(true));
    let words = lines.find_map(|line| line.strip_prefix(label)).expect("the address is mapped");
    words.split_whitespace().map(String::from).collect()
}

/// Whether huge pages are asked for there, and whether they are refused.
fn setting(address: usize) -> [bool; 2] {
    let flags = field(address, "VmFlags:");
    ["hg", "nh"].map(|mark| flags.iter().any(|flag| flag == mark))
}

#[test]
fn a_kernel_leaves_no_setting_on_memory_that_is_used_again() {
    let block = |bytes| black_box(vec![1u8; bytes]);
    // Once glibc has freed a larger block, it keeps those of this size for later.
    let usual = setting(middle(&block(3 * BYTES)));
    let mut reused = 0;
    for _ in 0..8 {
        let filter = kernel();
        let address = middle(filter.as_bytes());
        assert_eq!(setting(address), usual, "while it lives");
        drop(filter);
        let next = block(BYTES);
        assert_eq!(setting(middle(&next)), usual, "after it is freed");
        reused += usize::from(middle(&next).abs_diff(address) < HUGE_PAGE);
    }
    assert!(reused > 0, "the allocator never used the memory again");
}

#[test]
fn a_kernel_is_on_huge_pages_where_the_system_gives_them() {
    let filter = kernel();
    let kib: usize = field(middle(filter.as_bytes()), "AnonHugePages:")[0].parse().unwrap();

    let mut control = vec![1u8; 2 * HUGE_PAGE];
    let start = control.as_mut_ptr().map_addr(|start| start.next_multiple_of(HUGE_PAGE));
    // SAFETY: the range is within `control`, and `MADV_COLLAPSE` changes none of its bytes.
    let collapses = unsafe { libc::madvise(start.cast(), HUGE_PAGE, 25) } == 0;
    let policy = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
    if collapses && policy.is_ok_and(|policy| !policy.contains("[never]")) {
        assert!(kib << 10 >= BYTES - HUGE_PAGE, "only {kib} KiB are");
    }
}

#[test]
fn kernels_that_span_huge_pages_weigh_just_what_their_models_say() {
    let variants =
        ["use = 'u64-set'", "use = 'bloom', params = { bits_per_key = 200, hashes = 2 }"];
    let top = "sizes = ['300k']\nworkload.max_probes = 100";
    let rows = Sandbox::new().run(&membership(top, &variants));
    let bytes: Vec<_> = rows.0.iter().filter(|row| row.metric.ends_with("_bytes")).collect();
    assert_eq!(bytes.len(), 2 * 3);
    for row in bytes {
        assert_eq!(row.value, row.expected, "{row:?}");
    }
}
