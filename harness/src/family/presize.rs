//! Finds the steps of a presized structure, which one build never passes through.

use anyhow::Result;

use crate::meter;
use crate::models::steps;
use crate::record::Outcome;
use crate::variant::Setup;

/// Larger empty structures could take long to make, and would teach nothing new.
const LARGEST: u64 = 1 << 24;
/// The scan covers sizes down to this fraction of the largest.
const SPAN: u64 = 256;
const FEW_PAGES: u64 = 64 << 10;

/// Weighs empty subjects over a range of sizes, and bisects each jump to its exact n.
///
/// It does nothing unless a projection will be fitted on this cell.
pub fn scan<S>(setup: &Setup, outcome: &mut Outcome, build: impl Fn(&Setup) -> Result<S>) {
    let mut growth = outcome.growth();
    let (Some(empty), Some(full)) = (growth.timeline.first(), growth.timeline.last()) else {
        return;
    };
    if setup.detailed && empty.live > full.live / 1000 {
        // A subject may refuse a size that the spec does not name; the fit then does without.
        growth.presized = weights(setup, build).unwrap_or_default();
        outcome.series = growth.series(0);
    }
}

fn weights<S>(setup: &Setup, build: impl Fn(&Setup) -> Result<S>) -> Result<Vec<(u64, u64)>> {
    let mut sized = setup.clone();
    let largest = setup.n.min(LARGEST);
    let mut both = |n: u64| {
        sized.n = n;
        meter::weigh(|| build(&sized))
    };
    // Rounding a few blocks to pages would blur the law of small sizes, and is nothing at large ones.
    let (live, requested) = both(largest)?;
    let rounding = Some(live - requested).filter(|&bytes| bytes <= FEW_PAGES);
    let weigh = |n: u64| both(n).map(|(live, requested)| rounding.map_or(live, |r| requested + r));
    steps::trace((largest / SPAN).max(1)..=largest, 6, weigh)
}
