//! Lets a run ask the fit whether it has measured enough.

use crate::analysis::Fit;
use crate::fit::Size;
use crate::record::metric::{FOOTPRINT_BYTES, PEAK_BYTES};
use crate::record::{Candidate, Metric, Plan, Record};
use crate::run::Range;

/// The range of `metric` from one cell's builds alone, so that it is the same in any shard.
pub fn range(plan: &Plan, variant: &Candidate, record: &Record, metric: &Metric) -> Range {
    let fit = Fit::new(plan, variant, &[record]).unwrap_or_default();
    let is_footprint = *metric == FOOTPRINT_BYTES;
    let figures = [fit.get(metric), fit.get(&PEAK_BYTES).filter(|_| !is_footprint)];
    let law = if is_footprint { &fit.footprint } else { &fit.law };
    let is_followed =
        law.as_ref().is_some_and(|law| law.is_followed(Size::Live) && law.is_followed(Size::Peak));
    match figures.into_iter().flatten().any(|figure| figure.is_rough()) {
        // Past a ceiling there is no figure to narrow.
        false => Range::Narrow,
        true if is_followed => Range::Rough,
        true => Range::RoughTotals,
    }
}
