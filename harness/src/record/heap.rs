//! The heaps that a JVM's subject was tried in.

use super::Series;
use super::series::Phase;

const NAME: &str = "heap-trials";
const COLUMNS: [&str; 4] = ["live", "fails", "works", "rss"];
/// Sizes of heap are multiples of this.
pub const HEAP_STEP: u64 = 2 << 20;
/// The smallest heap that works does so only just, by collecting all the time.
pub const HEADROOM: f64 = 1.1;
/// The usual collectors hold a known peak in this many times its bytes. Parallel and Serial keep a
/// third of the heap for the young, and G1 needs a gap for a table beside the one that it replaces.
pub const AMPLE: f64 = 1.6;

/// The border between the heaps that hold `n` items and those that do not, in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    pub n: u64,
    pub live: u64,
    pub fails: u64,
    pub works: u64,
    /// The process's peak RSS in the heap that works.
    pub rss: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HeapTrials {
    /// As in `-XX:+UseG1GC`, without the flag's start and end.
    pub collector: String,
    /// Whether it is one of the JDK's compacting collectors, with its own sizes of generation.
    pub is_usual: bool,
    /// The heap from which references are wider than they were here.
    pub widens_at: Option<u64>,
    /// For a projection, one item and a halving of the target. Then the cell itself, if it was tried.
    pub trials: Vec<Trial>,
}

impl HeapTrials {
    pub fn of(all: &[Series]) -> Option<Self> {
        let series = all.iter().find(|series| series.name == NAME)?;
        let trial =
            |(n, [live, fails, works, rss]): (u64, [u64; 4])| Trial { n, live, fails, works, rss };
        Some(Self {
            collector: series.labels.get("collector")?.clone(),
            is_usual: series.labels.contains_key("usual"),
            widens_at: series.labels.get("widens_at").and_then(|bytes| bytes.parse().ok()),
            trials: series.rows(COLUMNS).map(trial).collect(),
        })
    }

    pub fn series(&self) -> Series {
        let rows = self.trials.iter().map(|t| (t.n, [t.live, t.fails, t.works, t.rss]));
        let labels = [
            ("collector", Some(self.collector.clone())),
            ("usual", self.is_usual.then(|| "true".into())),
            ("widens_at", self.widens_at.map(|bytes| bytes.to_string())),
        ];
        let labels = labels.into_iter().filter_map(|(name, text)| Some((name.into(), text?)));
        Series {
            labels: labels.collect(),
            ..Series::new(NAME, Phase::FINISH, COLUMNS, rows.collect())
        }
    }
}

/// The least heap that has `bytes`.
pub fn whole_heap(bytes: f64) -> u64 {
    (bytes as u64).div_ceil(HEAP_STEP).saturating_mul(HEAP_STEP)
}

impl Trial {
    /// The heap to set for just this size.
    pub fn limit(&self) -> u64 {
        whole_heap(HEADROOM * self.works as f64)
    }
}
