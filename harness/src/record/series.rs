//! Named series of figures against n, and the one view of them that a fit takes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Bytes in the allocator and around it.
const HEAP: &str = "heap";
/// The sudden changes in those.
const STEPS: &str = "steps";
/// The counted bytes alone, which are cheap to read, at many more sizes.
const CURVE: &str = "curve";
/// The blocks that get larger as item numbers get longer.
const CREEP: &str = "creep";

/// A part of a subject's life. Its name is text, so that a new one needs no new format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phase(Cow<'static, str>);

impl Phase {
    /// Before any item, against the n that it was made for.
    const EMPTY: Self = Self(Cow::Borrowed("empty"));
    const FILL: Self = Self(Cow::Borrowed("fill"));
    /// After the last item, as a static structure is built.
    pub(super) const FINISH: Self = Self(Cow::Borrowed("finish"));
}

/// Figures against n, a column for each. A column that is left out is all zeros.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    pub phase: Phase,
    /// Which of the cell's builds it is from.
    #[serde(default)]
    pub build: u32,
    /// What tells it from others of its name, such as a call site or an allocator.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    pub n: Vec<u64>,
    pub columns: BTreeMap<String, Vec<u64>>,
}

impl Series {
    /// Whether each column has a figure for each n.
    pub fn is_even(&self) -> bool {
        self.columns.values().all(|column| column.len() == self.n.len())
    }

    pub(super) fn new<const N: usize>(
        name: &str,
        phase: Phase,
        columns: [&str; N],
        rows: Vec<(u64, [u64; N])>,
    ) -> Self {
        let column = |(i, name): (usize, &str)| {
            (name.to_string(), Vec::from_iter(rows.iter().map(|row| row.1[i])))
        };
        let columns = columns
            .into_iter()
            .enumerate()
            .map(column)
            .filter(|(_, column)| column.iter().any(|&x| x > 0))
            .collect();
        Self {
            name: name.into(),
            phase,
            build: 0,
            labels: BTreeMap::new(),
            n: rows.iter().map(|row| row.0).collect(),
            columns,
        }
    }

    pub(super) fn rows<const N: usize>(
        &self,
        names: [&str; N],
    ) -> impl Iterator<Item = (u64, [u64; N])> {
        let columns = names.map(|name| self.columns.get(name));
        self.n
            .iter()
            .enumerate()
            .map(move |(i, &n)| (n, columns.map(|column| column.map_or(0, |column| column[i]))))
    }
}

/// The state of memory after `n` items, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct Sample {
    pub n: u64,
    /// The subject's bytes in the allocator.
    pub live: u64,
    /// The most of those so far.
    pub peak: u64,
    /// The subject's bytes around the allocator.
    pub outside: u64,
    /// jemalloc's totals of these names, for the whole process.
    pub allocated: u64,
    pub active: u64,
    pub resident: u64,
    pub rss: u64,
}

impl Sample {
    /// A weighing from outside, which sees no peak.
    pub fn of(n: u64, live: u64) -> Self {
        Self { n, live, peak: live, ..Self::default() }
    }
}

const SAMPLE: [&str; 7] = ["live", "peak", "outside", "allocated", "active", "resident", "rss"];

/// A sudden change in live bytes.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Step {
    /// The last n known to be before it: `n - 1` where it is placed exactly.
    pub since: u64,
    /// The first n known to be after it.
    pub n: u64,
    /// Live bytes at `since`.
    pub before: u64,
    /// Live bytes at `n`.
    pub after: u64,
    /// The most held in between.
    pub peak: u64,
}

const STEP: [&str; 4] = ["since", "before", "after", "peak"];

/// A block of each item whose size rises with each digit of the item's number.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Creep {
    /// The number of an item that was looked at.
    pub n: u64,
    /// The bytes that it asked for.
    pub size: u64,
    /// The bytes that one more digit adds.
    pub step: u64,
}

/// How a subject's bytes came about in one build. Format 1 stored its first five fields as they stand.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Growth {
    /// From the empty subject to the last item.
    pub timeline: Vec<Sample>,
    /// The large changes, in order.
    pub steps: Vec<Step>,
    /// The most held after the last item, as a static structure is built.
    pub finish_peak: u64,
    /// What was held once that was over.
    pub finish_live: u64,
    /// For a presized subject: (n, the bytes of an empty one made for n items).
    pub presized: Vec<(u64, u64)>,
    /// (n, [live bytes, the most so far]), at many more sizes than the timeline has.
    pub curve: Vec<(u64, [u64; 2])>,
    pub creep: Vec<Creep>,
}

impl Growth {
    /// What `all` holds of build number `build`.
    pub fn of(all: &[Series], build: u32) -> Self {
        let find = |name: &str, phase: Phase| {
            all.iter().find(|s| (&*s.name, &s.phase, s.build) == (name, &phase, build)).into_iter()
        };
        let sample =
            |(n, [live, peak, outside, allocated, active, resident, rss]): (u64, [u64; 7])| {
                Sample { n, live, peak, outside, allocated, active, resident, rss }
            };
        let step = |(n, [since, before, after, peak]): (u64, [u64; 4])| Step {
            since,
            n,
            before,
            after,
            peak,
        };
        let finish =
            find(HEAP, Phase::FINISH).flat_map(|series| series.rows(["live", "peak"])).next();
        let (_, [finish_live, finish_peak]) = finish.unwrap_or_default();
        Self {
            timeline: find(HEAP, Phase::FILL)
                .flat_map(|series| series.rows(SAMPLE))
                .map(sample)
                .collect(),
            steps: find(STEPS, Phase::FILL)
                .flat_map(|series| series.rows(STEP))
                .map(step)
                .collect(),
            finish_peak,
            finish_live,
            presized: find(HEAP, Phase::EMPTY)
                .flat_map(|series| series.rows(["live"]))
                .map(|(n, [live])| (n, live))
                .collect(),
            curve: find(CURVE, Phase::FILL)
                .flat_map(|series| series.rows(["live", "peak"]))
                .collect(),
            creep: find(CREEP, Phase::FILL)
                .flat_map(|series| series.rows(["size", "step"]))
                .map(|(n, [size, step])| Creep { n, size, step })
                .collect(),
        }
    }

    /// Only where it ended, before and after it was finished.
    pub fn end(mut self) -> Self {
        let Self { finish_live, finish_peak, .. } = self;
        Self {
            timeline: self.timeline.pop().into_iter().collect(),
            finish_live,
            finish_peak,
            ..Self::default()
        }
    }

    /// Its series, as those of build number `build`.
    pub fn series(&self, build: u32) -> Vec<Series> {
        let samples = self
            .timeline
            .iter()
            .map(|s| (s.n, [s.live, s.peak, s.outside, s.allocated, s.active, s.resident, s.rss]));
        let steps = self.steps.iter().map(|s| (s.n, [s.since, s.before, s.after, s.peak]));
        let finish =
            self.timeline.last().map(|last| (last.n, [self.finish_live, self.finish_peak]));
        let all = [
            Series::new(
                HEAP,
                Phase::EMPTY,
                ["live"],
                self.presized.iter().map(|&(n, live)| (n, [live])).collect(),
            ),
            Series::new(HEAP, Phase::FILL, SAMPLE, samples.collect()),
            Series::new(STEPS, Phase::FILL, STEP, steps.collect()),
            Series::new(CURVE, Phase::FILL, ["live", "peak"], self.curve.clone()),
            Series::new(
                CREEP,
                Phase::FILL,
                ["size", "step"],
                self.creep.iter().map(|creep| (creep.n, [creep.size, creep.step])).collect(),
            ),
            Series::new(HEAP, Phase::FINISH, ["live", "peak"], Vec::from_iter(finish)),
        ];
        all.into_iter()
            .filter(|series| !series.n.is_empty())
            .map(|series| Series { build, ..series })
            .collect()
    }
}
