//! Questions of yes or no, each as a list of checks.

use super::figure;
use crate::analysis::verdict::{AGREEMENT, misses};
use crate::analysis::{Analysis, Estimate, Findings, Row, Source, Verdict};
use crate::record::goal::Comparison;
use crate::record::metric::Role;
use crate::record::{Expect, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    No,
    /// Its cell did not end well.
    Unmeasured,
    /// Its range is too wide to say.
    Open,
    Yes,
}

/// A figure, held against another.
#[derive(Clone, Copy, Debug)]
pub struct Check<'a> {
    pub label: &'a str,
    pub n: u64,
    pub outcome: Outcome,
    /// The figure, and the one that it is held against.
    pub rows: Option<[Row<'a>; 2]>,
    /// The variant that gave the second, or `None` for what this one was asked or expected to give.
    pub against: Option<&'a str>,
    /// Whether the second is what was asked for.
    pub is_asked: bool,
    /// The share by which it may be worse than that variant.
    pub within: f64,
}

impl<'a> Check<'a> {
    fn new(findings: &Findings<'a>, n: u64, outcome: Outcome, rows: Option<[Row<'a>; 2]>) -> Self {
        let label = &findings.variant.label;
        Self { label, n, outcome, rows, against: None, is_asked: false, within: 0.0 }
    }

    /// The larger of its figures over the smaller.
    pub fn factor(&self) -> f64 {
        let Some([Some(a), Some(b)]) = self.rows.map(|rows| rows.map(|row| row.value())) else {
            return 1.0;
        };
        if a == b { 1.0 } else { a.max(b) / a.min(b) }
    }
}

/// The noes first, and among them the worst.
fn sorted(mut checks: Vec<Check>) -> Vec<Check> {
    checks.sort_by(|a, b| a.outcome.cmp(&b.outcome).then(b.factor().total_cmp(&a.factor())));
    checks
}

fn against_model<'a>(findings: &Findings<'a>, row: &Row<'a>) -> Option<Check<'a>> {
    let asked = findings.record(row.n)?.model.asked.get(&*row.metric.name).copied();
    let is_missed = |&asked: &f64| {
        row.verdict == Some(Verdict::Missed)
            || row.estimate.is_some_and(|estimate| misses(asked, estimate, None))
    };
    let asked = asked.filter(is_missed);
    let outcome = match row.verdict? {
        _ if asked.is_some() => Outcome::No,
        Verdict::Agree | Verdict::Holds => Outcome::Yes,
        Verdict::Disagree | Verdict::Missed => Outcome::No,
        Verdict::TooFewEvents => Outcome::Open,
    };
    let expected =
        figure::from_model(row.n, row.metric, asked.map(Expect::Exact).or(row.expected)?);
    let found = findings.modelled(row).filter(|_| row.unseen_below().is_some()).unwrap_or(*row);
    Some(Check {
        is_asked: asked.is_some(),
        ..Check::new(findings, row.n, outcome, Some([found, expected]))
    })
}

/// Each cell's `metric`, against its model and against what was asked for.
pub fn models<'a>(analysis: &Analysis<'a>, metric: &str) -> Vec<Check<'a>> {
    let cells = analysis
        .variants
        .iter()
        .flat_map(|findings| findings.records.iter().map(move |record| (findings, record)));
    sorted(
        cells
            .filter_map(|(findings, record)| match record.status {
                Status::Ok => {
                    against_model(findings, findings.row(record.n, metric, Source::Measured)?)
                }
                _ => Some(Check::new(findings, record.n, Outcome::Unmeasured, None)),
            })
            .collect(),
    )
}

/// Each projection, against the cell at the target.
pub fn projections<'a>(analysis: &Analysis<'a>) -> Vec<Check<'a>> {
    let mut checks = Vec::new();
    for findings in &analysis.variants {
        let n = analysis.plan().target.as_ref().map_or(0, |target| target.n);
        if findings.record(n).is_none_or(|record| record.status != Status::Ok) {
            checks.push(Check::new(findings, n, Outcome::Unmeasured, None));
            continue;
        }
        for projected in
            findings.rows.iter().filter(|row| row.source != Source::Measured && row.metric.headline)
        {
            let Some(real) = findings.row(n, &projected.metric.name, Source::Measured) else {
                continue;
            };
            let is_inside =
                projected.ends().0 <= real.ends().1 && real.ends().0 <= projected.ends().1;
            checks.extend(match projected.source {
                Source::Fit => Some(Check::new(
                    findings,
                    n,
                    if is_inside { Outcome::Yes } else { Outcome::No },
                    Some([*real, *projected]),
                )),
                _ => against_model(findings, real),
            });
        }
    }
    sorted(checks)
}

/// The share by which one of `rows` may be worse, where the goal does not say.
fn allowance(rows: &[Row; 2]) -> f64 {
    let is_sampled = rows.iter().any(
        |row| matches!(row.estimate, Some(Estimate { range: Some((low, high)), .. }) if low < high),
    );
    if is_sampled { AGREEMENT - 1.0 } else { 0.0 }
}

fn compare([ours, theirs]: &[Row; 2], within: f64) -> Outcome {
    let slack = 1.0 + within;
    // As pairs of (the figure that should be the lower, the other).
    let (lower, higher) = if ours.metric.role == Role::Quality {
        (theirs.ends(), ours.ends())
    } else {
        (ours.ends(), theirs.ends())
    };
    match (lower.1 <= slack * higher.0, lower.0 > slack * higher.1) {
        (true, _) => Outcome::Yes,
        (_, true) => Outcome::No,
        _ => Outcome::Open,
    }
}

/// Each pair at each size, and at the target where both have a figure there.
pub fn comparisons<'a>(analysis: &Analysis<'a>, goal: &'a Comparison) -> Vec<Check<'a>> {
    let (plan, mut checks) = (analysis.plan(), Vec::new());
    let target = plan.target.as_ref().map(|target| target.n).filter(|n| !plan.sizes.contains(n));
    for pair in &goal.pairs {
        let find = |label: &String| {
            analysis.variants.iter().find(|findings| findings.variant.label == *label)
        };
        for n in plan.sizes.iter().copied().chain(target) {
            let figure = |label: &String| figure::at(analysis, find(label)?, &goal.metric, n).ok();
            let rows = figure(&pair[0]).zip(figure(&pair[1])).map(<[Row; 2]>::from);
            let within = goal.within.or(rows.as_ref().map(allowance)).unwrap_or(0.0);
            let outcome = rows.map_or(Outcome::Unmeasured, |rows| compare(&rows, within));
            let check = Check {
                label: &pair[0],
                n,
                outcome,
                rows,
                against: Some(&pair[1]),
                is_asked: false,
                within,
            };
            checks.extend(Some(check).filter(|_| rows.is_some() || Some(n) != target));
        }
    }
    sorted(checks)
}
