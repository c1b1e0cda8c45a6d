//! With no goal, a variant is best only if it is no worse on every count.

use super::choose::{score, ties};
use super::figure;
use crate::analysis::{Analysis, Findings, Row};
use crate::record::Metric;
use crate::record::metric::Role;

pub struct TradeOff<'a> {
    /// The variants that could be chosen, each with its figure for every count that it has one of.
    pub variants: Vec<(&'a str, Vec<Row<'a>>)>,
    /// For each count that tells them apart, the places of those that are best at it, and the figure.
    pub leaders: Vec<(Vec<usize>, Row<'a>)>,
    /// The places of those that are known to be no worse on any count.
    pub best: Vec<usize>,
}

impl<'a> TradeOff<'a> {
    pub fn new(analysis: &Analysis<'a>, n: u64) -> Self {
        let usable: Vec<&Findings> =
            analysis.variants.iter().filter(|v| figure::bar(v).is_none()).collect();
        let counts =
            analysis.plan().metrics.iter().filter(|m| {
                m.headline && matches!(m.role, Role::Cost | Role::Error | Role::Quality)
            });
        let variants =
            usable.iter().map(|findings| (&*findings.variant.label, Vec::new())).collect();
        let mut found = Self { variants, leaders: Vec::new(), best: (0..usable.len()).collect() };
        for metric in counts {
            let at = |n: u64| {
                Vec::from_iter(
                    usable
                        .iter()
                        .map(|findings| figure::at(analysis, findings, &metric.name, n).ok()),
                )
            };
            let (there, measured) = (at(n), at(analysis.largest().unwrap_or(n)));
            for (variant, rows) in found.variants.iter_mut().zip(there.iter().zip(&measured)) {
                variant.1.extend(rows.0.or(*rows.1));
            }
            // Like is set beside like, so if any lacks a projection, all are judged as measured.
            let known = |rows: &[Option<Row>]| rows.iter().flatten().count();
            found.judge(metric, if known(&there) >= known(&measured) { &there } else { &measured });
        }
        found.best.retain(|_| !analysis.plan().is_unrelated);
        found
    }

    fn judge(&mut self, metric: &Metric, rows: &[Option<Row<'a>>]) {
        let sign = if metric.role == Role::Quality { -1.0 } else { 1.0 };
        let score = |row: &Row| row.unseen_below().map_or(score(row, sign), |bound| sign * bound);
        let Some(best) = rows.iter().flatten().min_by(|a, b| score(a).total_cmp(&score(b))) else {
            return;
        };
        let leaders = Vec::from_iter(
            (0..rows.len()).filter(|&i| rows[i].is_some_and(|row| ties(best, &row, sign))),
        );
        // Nobody is known to be no worse than a figure that is missing.
        self.best.retain(|place| leaders.contains(place) && rows.iter().all(Option::is_some));
        self.leaders.extend((leaders.len() < rows.len()).then_some((leaders, *best)));
    }
}

/// The variant with the least `metric` at size `n`, if it can be told from every other.
pub fn clear_least<'a>(
    analysis: &Analysis<'a>,
    metric: &'a Metric,
    n: u64,
) -> Option<(&'a str, Row<'a>)> {
    let usable = analysis.variants.iter().filter(|findings| figure::bar(findings).is_none());
    let rows = usable.map(|findings| {
        Some((&*findings.variant.label, figure::at(analysis, findings, &metric.name, n).ok()?))
    });
    let mut rows = rows.collect::<Option<Vec<_>>>()?;
    rows.sort_by(|a, b| score(&a.1, 1.0).total_cmp(&score(&b.1, 1.0)));
    let (best, others) = rows.split_first()?;
    (!others.iter().any(|other| ties(&best.1, &other.1, 1.0))).then_some(*best)
}
