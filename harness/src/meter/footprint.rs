//! The peak RSS of a build, as the kernel sees it.

use std::sync::OnceLock;

use crate::os::{self, MemorySampler};
use crate::record::metric::FOOTPRINT_BYTES;
use crate::record::{Growth, Outcome, Reading, Sample};

/// Where blocks fall in their pages moves a footprint by up to this share.
const SCATTER: f64 = 0.01;
/// When a tracing collector runs is a matter of timing, which moves it by about this share.
const COLLECTED: f64 = 0.15;
/// And its nursery grows by some such amount, whatever the program keeps.
const NURSERY: u64 = 16 << 20;
/// Another process's code cannot be loaded beforehand, and how much of it is resident varies.
const CODE_PAGES: u64 = 768 << 10;
/// A block may start and end in a huge page that it hardly uses.
const HUGE_PAGES: u64 = 4 << 20;

/// Sends a cell's outcome, and never returns. What a workload does after its build is not wanted.
pub static DELIVER: OnceLock<Box<dyn Fn(Outcome) + Send + Sync>> = OnceLock::new();

/// Whether this process is to measure a footprint, and to count nothing.
pub fn is_wanted() -> bool {
    super::plain::chosen().is_some()
}

pub struct Footprint {
    /// The subject's processes, unless it is in this one.
    tree: Option<MemorySampler>,
    base: u64,
    timeline: Vec<Sample>,
}

impl Footprint {
    /// What this process adds from now on.
    pub fn added() -> Self {
        // Room is made first, so that its pages are part of the base.
        let mut timeline = vec![Sample::of(1, 1); 512];
        timeline.clear();
        os::load_code();
        os::forget_peak_rss();
        Self { tree: None, base: os::process_memory(std::process::id()).rss, timeline }
    }

    pub fn for_process(pid: u32) -> Self {
        Self { tree: Some(MemorySampler::for_tree(pid)), base: 0, timeline: Vec::new() }
    }

    /// The most so far. Processes that come and go are seen only if this is called often.
    pub fn look(&mut self) -> u64 {
        match &mut self.tree {
            Some(tree) => {
                tree.sample_bytes();
                tree.get_peak_bytes()
            }
            None => os::process_memory(std::process::id()).peak_rss.saturating_sub(self.base),
        }
    }

    /// Takes a sample, after `n` items.
    pub fn note(&mut self, n: u64) {
        let bytes = self.look();
        self.timeline.push(Sample::of(n, bytes));
    }

    pub fn outcome(mut self) -> Outcome {
        let bytes = self.look();
        let collector = self.tree.as_ref().and_then(MemorySampler::get_runtime);

        let slack = os::rss_lag() + if os::has_huge_pages() { HUGE_PAGES.min(bytes) } else { 0 };
        let slack = slack + self.tree.as_ref().map_or(0, |_| CODE_PAGES);
        let slack = slack + collector.map_or(0, |_| NURSERY.min(bytes));
        let (value, share) = (bytes as f64, collector.map_or(SCATTER, |_| COLLECTED));
        let growth = Growth {
            timeline: self.timeline,
            finish_live: bytes,
            finish_peak: bytes,
            ..Growth::default()
        };
        let mut outcome = Outcome { series: growth.series(0), ..Outcome::default() };
        outcome.set(
            &FOOTPRINT_BYTES,
            Reading::Approximate { value, tolerance: share * value + slack as f64 },
        );
        outcome.notes.extend(collector.map(|runtime| {
            format!("{runtime} collects garbage, so its footprint differs from run to run, and its range is wider.")
        }));
        outcome
    }
}
