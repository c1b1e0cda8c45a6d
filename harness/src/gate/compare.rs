//! Compares one variant's cells and figures with the baseline's.

use super::{Change, ChangeKind, Gate, Reason};
use crate::analysis::shift::{Rule, Shift};
use crate::analysis::{Findings, Row, Source, Verdict};
use crate::record::metric::Role;
use crate::record::{Record, Status};

/// Adds the cells that have gone, failed or come. `absent` says why one has gone.
pub fn cells(gate: &mut Gate, place: (&str, &str), old: &[&Record], new: &[&Record], absent: &str) {
    let has =
        |records: &[&Record], n: u64| records.binary_search_by_key(&n, |record| record.n).is_ok();
    let mut add = |kind: ChangeKind, n: u64, why: String| {
        gate.changes.push(Change::of_cell(kind, place, n, Reason::Other(why)));
    };
    for record in old.iter().filter(|record| !has(new, record.n)) {
        add(ChangeKind::Missing, record.n, absent.into());
    }
    for record in new {
        let why = || {
            format!(
                "{}: {}",
                record.status.name(),
                record.outcome.failure.as_deref().unwrap_or_default()
            )
        };
        match (has(old, record.n), record.status) {
            (true, Status::Ok) => {}
            (false, Status::Ok) => add(ChangeKind::New, record.n, "new cell".into()),
            (false, Status::Skipped) => add(ChangeKind::New, record.n, why()),
            _ => add(ChangeKind::Failed, record.n, why()),
        }
    }
}

/// One variant in the baseline and in the run.
pub struct Pair<'a> {
    pub place: (&'a str, &'a str),
    pub old: &'a Findings<'a>,
    pub new: &'a Findings<'a>,
    /// Whether it is a whole program whose individual runs have been compared.
    pub has_compared_runs: bool,
}

impl Pair<'_> {
    /// The change of a figure that the run lacks, if that is one.
    fn loss(&self, before: &Row) -> Option<Change> {
        let withheld =
            self.new.fit.as_ref().and_then(|fit| fit.withheld.as_ref().map(|why| why.to_string()));
        let is_known = self
            .new
            .best(before.n, &before.metric.name)
            .is_some_and(|row| row.estimate.is_some() && !self.new.is_doubtful(row));
        let is_projection = match before.source {
            Source::Fit => true,
            Source::Model => !is_known && self.new.record(before.n).is_none(),
            Source::Measured => false,
        };
        let (kind, why) = match withheld.filter(|_| is_projection) {
            Some(why) if is_known || self.has_compared_runs => (ChangeKind::Uncertain, why),
            Some(why) => (ChangeKind::Withheld, why),
            None if before.metric.role == Role::Timing => return None,
            // A footprint is measured at the largest size, which may now be another.
            None if before.metric.is_noisy
                && self.new.rows.iter().any(|row| row.metric == before.metric) =>
            {
                return None;
            }
            None => (ChangeKind::Missing, "the run has no such figure".into()),
        };
        let gone = Row { estimate: None, ..*before };
        Some(Change::of_figure(kind, self.place, &gone, before.value(), Reason::Other(why)))
    }

    fn change(&self, gate: &mut Gate, before: &Row, after: &Row) -> Option<Change> {
        let (from, to) = self.old.beside(before, self.new, after)?;
        let rule = Rule::new(self.new.variant, after.metric);
        let former = Rule::new(self.old.variant, after.metric);
        let shift = |rule: Option<Rule>| rule?.shift(from, to);
        let (limit, share) =
            (rule.map_or(0.0, |rule| rule.limit), from.uncertainty(to) / from.value().abs());
        let allowance =
            if share > limit { Reason::Uncertainty { share, limit } } else { Reason::Limit(limit) };
        if rule.is_some() {
            gate.count_comparison(self.place, after, share > limit && share.is_finite());
        }
        let turned = |verdict: &Verdict| {
            matches!(verdict, Verdict::Disagree | Verdict::Missed)
                && before.verdict != Some(*verdict)
        };
        let is_largest = self.new.records.last().is_some_and(|record| record.n == after.n);
        let (kind, reason) = match (shift(rule), after.verdict.filter(turned)) {
            (Some(Shift::Worse), _) => (ChangeKind::Worse, allowance),
            (_, Some(verdict)) => (ChangeKind::Disagrees, Reason::Verdict(verdict)),
            _ if shift(former) == Some(Shift::Worse) => {
                (ChangeKind::LetThrough, Reason::FormerLimit(former?.limit))
            }
            (None | Some(Shift::Uncertain), _) if self.has_compared_runs => {
                (ChangeKind::WithinAllowance, allowance)
            }
            // Half of all footprints rise a little in any run.
            (Some(Shift::Uncertain), _) if after.metric.is_noisy => return None,
            (Some(Shift::Uncertain), _) => (ChangeKind::Uncertain, allowance),
            (Some(Shift::Better), _) => (ChangeKind::Better, Reason::None),
            _ if rule.is_none() && after.metric.headline && is_largest => {
                (ChangeKind::Timing, Reason::None)
            }
            _ => return None,
        };
        Some(Change::of_figure(kind, self.place, after, before.value(), reason))
    }

    /// A count cannot show a small change, or any in a tiny rate, so its model is gated with it.
    fn change_of_model(&self, gate: &mut Gate, before: &Row, after: &Row) -> Option<Change> {
        let model = self.old.modelled(before)?;
        match self.new.modelled(after) {
            Some(now) => self
                .change(gate, &model, &now)
                .filter(|change| change.kind <= ChangeKind::LetThrough),
            None if before.verdict == Some(Verdict::TooFewEvents) && after.expected.is_none() => {
                self.loss(&model)
            }
            None => None,
        }
    }

    /// Adds every figure of the baseline that has changed or gone.
    pub fn figures(&self, gate: &mut Gate) {
        for before in self.old.rows.iter().filter(|row| row.metric.role != Role::Fact) {
            // A cell that is missing or failed has been reported whole.
            let has_cell =
                self.new.record(before.n).is_some_and(|record| record.status == Status::Ok);
            // A program's first run may be too short for all its processes to be seen.
            let is_fleeting =
                before.metric.is_noisy && before.metric.headline && self.new.fit.is_some();
            if before.source == Source::Measured
                && (!has_cell || is_fleeting || self.has_compared_runs)
            {
                continue;
            }
            let change = match self.new.row(before.n, &before.metric.name, before.source) {
                None => self.loss(before),
                Some(after) => match self.change(gate, before, after) {
                    Some(change) if change.kind <= ChangeKind::LetThrough => Some(change),
                    change => self.change_of_model(gate, before, after).or(change),
                },
            };
            gate.changes.extend(change);
        }
    }
}
