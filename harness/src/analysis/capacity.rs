//! The most items that fit within a limit on bytes, by a variant's growth law.

use super::program::ProgramAnalysis;
use super::projection::{BLOCK_SLACK, Builds};
use super::{Estimate, Findings, Fit, footprint};
use crate::fit::{LARGEST_N, NARROWEST, Projection, Size};
use crate::models::last_where;
use crate::record::goal::Requirement;
use crate::record::metric::{ALLOCATIONS, FOOTPRINT_BYTES, LIVE_BYTES, PEAK_BYTES};
use crate::record::{Candidate, Expect, Metric, Model, Plan};

/// What the measurements alone give for `metric` at any size.
pub fn fitted(plan: &Plan, findings: &Findings, metric: &Metric, n: u64) -> Option<Projection> {
    if plan.is_of_programs() {
        return ProgramAnalysis::new(&findings.records, plan.target.as_ref()?.n).bound_peak(n);
    }
    // Its model is known only at the target.
    let variant = Candidate { at_target: Model::default(), ..findings.variant.clone() };
    Fit::at(plan, &variant, &findings.records, n).get(metric)
}

/// Whether the measured footprint is one that the modelled bytes and blocks account for, so that
/// they bound it at any size.
pub fn model_bounds_footprint(findings: &Findings) -> bool {
    let holds = || {
        let cell = findings.records.iter().rfind(|r| r.outcome.get(&FOOTPRINT_BYTES).is_some())?;
        let [rss, peak, blocks] = [FOOTPRINT_BYTES, PEAK_BYTES, ALLOCATIONS]
            .map(|metric| cell.outcome.get(&metric).map(Estimate::of));
        let modelled = cell.model.get(&ALLOCATIONS).map_or(BLOCK_SLACK, Expect::value);
        let blocks = blocks?.value;
        Some(blocks <= modelled && footprint::has_no_holes(rss?, peak?.ends().1, blocks))
    };
    holds() == Some(true) && !findings.refutes(&LIVE_BYTES) && !findings.refutes(&PEAK_BYTES)
}

/// The largest n that every build's law keeps within `requirement`.
pub fn largest_within(plan: &Plan, findings: &Findings, requirement: &Requirement) -> Option<u64> {
    let metric = plan.metric(&requirement.metric).filter(|_| requirement.min.is_none())?;
    if plan.is_of_programs() {
        let target = plan
            .target
            .as_ref()
            .map(|target| target.n)
            .or(findings.records.last().map(|record| record.n))?;
        return ProgramAnalysis::new(&findings.records, target).find_largest_n(requirement.max?);
    }
    let builds = Builds::of(
        plan,
        &findings.records,
        if metric.is_noisy { FOOTPRINT_BYTES } else { LIVE_BYTES },
    );
    let (end, last) = builds.largest()?;
    let is_typical =
        !plan.keys_repeat && plan.target.as_ref().is_none_or(|target| end >= target.typical_from);
    last.get(metric).filter(|_| is_typical)?;
    let models =
        findings.records.iter().map(|record| &record.model).chain([&findings.variant.at_target]);
    let most = models
        .filter_map(|model| Some(model.ceiling.as_ref()?.bytes.0 as f64))
        // One of no bytes stands for a size, which is the caller's to heed.
        .filter(|&bytes| bytes > 0.0)
        .fold(requirement.max?, f64::min);
    if metric.is_noisy {
        let fits = |n| fitted(plan, findings, metric, n).is_some_and(|figure| figure.high <= most);
        let sizes =
            std::iter::successors(Some(end), |&n| (n < LARGEST_N).then(|| LARGEST_N.min(2 * n)));
        let from = sizes.take_while(|&n| fits(n)).last()?;
        return Some(last_where(from, LARGEST_N.min(2 * from), fits));
    }
    let size = [(LIVE_BYTES, Size::Live), (PEAK_BYTES, Size::Peak)]
        .into_iter()
        .find(|pair| pair.0 == *metric)?
        .1;
    let most = most / (1.0 + (builds.tolerance(metric) - NARROWEST).max(0.0));
    builds.laws().iter().filter_map(|law| law.largest_within(size, most)).min()
}
