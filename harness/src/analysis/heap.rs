//! The heap and the container to set for a JVM's subject, from the heaps that it was tried in.

use super::{Estimate, Findings, Row, Source};
use crate::record::heap::{AMPLE, HEADROOM, HEAP_STEP, HeapTrials, Trial, whole_heap};
use crate::record::metric::{HEAP_LIMIT_BYTES, LIVE_BYTES, PEAK_BYTES, STEADY_BYTES};
use crate::record::{Expect, Metric, Plan};

/// A collector's own tables take up to this share of the heap, outside it.
const TABLES: f64 = 0.1;
/// What compiled code and threads may add in a longer run.
const LONGER_RUN: u64 = 32 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct HeapLimit {
    pub collector: String,
    /// The `-Xmx` to set.
    pub bytes: u64,
    /// Below this, it cannot be expected to work.
    pub least: u64,
    pub container: u64,
    /// The heap from which references widen, if `bytes` reaches it, and so is too little.
    pub widened: Option<u64>,
    /// The size that was tried.
    pub from: u64,
}

/// The least that may work and the heap to set, for `live` bytes whose `peak` may be known.
fn scaled([empty, tried]: [Trial; 2], live: (f64, f64), peak: Option<f64>) -> (u64, u64) {
    // Both borders are known only to a step, and the error grows with the bytes.
    let scale = |heap: u64, base: u64, live: f64| {
        heap.saturating_sub(base) as f64 * (live / tried.live.max(1) as f64).max(1.0)
    };
    let least = scale(tried.fails, empty.works, live.0).max(live.0);
    let most = scale(tried.works, empty.fails, live.1).max(live.1);
    let ample = peak.map(|peak| AMPLE * peak).filter(|&ample| ample > least);
    let enough = most.max(HEADROOM * least.midpoint(most)).min(ample.unwrap_or(f64::MAX));
    (least as u64, whole_heap(enough).saturating_add(empty.works + HEAP_STEP).max(tried.limit()))
}

impl HeapLimit {
    fn new(heaps: &HeapTrials, tried: Trial, (least, bytes): (u64, u64)) -> Self {
        let outside = tried.rss.saturating_sub(tried.fails) + LONGER_RUN;
        Self {
            collector: heaps.collector.clone(),
            container: whole_heap((1.0 + TABLES) * bytes as f64 + outside as f64),
            widened: heaps.widens_at.filter(|&heap| bytes >= heap),
            from: tried.n,
            bytes,
            least,
        }
    }

    fn projected(findings: &Findings, target: u64) -> Option<Self> {
        let cells = findings.records.iter().rev().filter(|record| record.n < target);
        let heaps = cells.filter_map(|record| HeapTrials::of(&record.outcome.series)).next()?;
        let pair = *heaps.trials.first_chunk()?;
        let ends = |metric: &Metric| findings.best(target, &metric.name).map(Row::ends);
        let filled = ends(&LIVE_BYTES)?;
        let most = filled.1.max(ends(&STEADY_BYTES).map_or(0.0, |steady| steady.1));
        let peak = findings.variant.at_target.get(&PEAK_BYTES).map(Expect::value);
        let peak = peak.filter(|_| !findings.refutes(&LIVE_BYTES));
        let ample = peak.filter(|_| heaps.is_usual).map(|peak| peak.max(most));
        let limit = Self::new(&heaps, pair[1], scaled(pair, (filled.0, most), ample));
        // A model whose own peak is past that heap has already counted the wider references.
        let is_counted = |&heap: &u64| peak.is_some_and(|peak| peak >= heap as f64);
        Some(Self { widened: limit.widened.filter(|heap| !is_counted(heap)), ..limit })
    }

    /// For `n` items: as it was tried there, or else projected, if that is the target.
    pub fn at(plan: &Plan, findings: &Findings, n: u64) -> Option<Self> {
        let measured = || {
            let outcome = &findings.record(n)?.outcome;
            let heaps = outcome.get(&HEAP_LIMIT_BYTES).and(HeapTrials::of(&outcome.series))?;
            let tried = *heaps.trials.last()?;
            Some(Self::new(&heaps, tried, (tried.fails, tried.limit())))
        };
        let target = plan.target.as_ref().filter(|target| target.n == n);
        measured().or_else(|| Self::projected(findings, target?.n))
    }
}

/// The projected `heap_limit_bytes`. What is set is the top of its range.
pub fn row<'a>(plan: &'a Plan, findings: &Findings) -> Option<Row<'a>> {
    let (target, metric) = (plan.target.as_ref()?.n, plan.metric(&HEAP_LIMIT_BYTES.name)?);
    let limit = HeapLimit::projected(findings, target).filter(|limit| limit.widened.is_none())?;
    let (value, least) = (limit.bytes as f64, limit.least as f64);
    Some(Row::projected(
        target,
        metric,
        Source::Fit,
        Estimate { value, range: Some((least, value)) },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a search finds on a collector that needs `base`, and `ratio` times the live bytes.
    fn trial(base: f64, ratio: f64, live: u64) -> Trial {
        let works = whole_heap(base + ratio * live as f64);
        Trial { n: live, live, fails: works - HEAP_STEP, works, rss: 0 }
    }

    #[test]
    fn the_range_holds_the_true_border_however_coarse_the_trials() {
        for (base, ratio) in [(1.3e6, 1.02), (3.9e6, 1.5), (4.3e6, 2.25), (9e6, 4.0)] {
            for live in (1..200).map(|i| i * 370_001) {
                let (pair, target) =
                    ([0, live].map(|live| trial(base, ratio, live)), 32.0 * live as f64);
                let ((least, limit), border) =
                    (scaled(pair, (target, target), None), base + ratio * target);
                assert!(least as f64 <= border && border <= limit as f64, "{pair:?}");
                assert!(live < 32 << 20 || limit as f64 <= 1.25 * border, "{pair:?}");
            }
        }
    }

    #[test]
    fn a_known_peak_bounds_the_heap_unless_the_trials_refute_that() {
        let limit = |ratio, live| {
            let pair = [0, live].map(|live| trial(3e6, ratio, live));
            scaled(pair, (1e9, 1e9), Some(1e9)).1 as f64
        };
        assert!((1.5e9..1.7e9).contains(&limit(1.5, 100_000)));
        assert!(limit(3.0, 30_000_000) > 3e9);
    }
}
