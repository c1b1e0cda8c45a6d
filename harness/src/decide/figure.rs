//! The figure that a decision may rest on, with all that it could be as its range.

use super::Loss;
use crate::analysis::{Analysis, Estimate, Findings, Row, Source, Verdict};
use crate::record::metric::Role;
use crate::record::{Expect, Metric, Status};

/// RSS, and a time that release 0.1 stored, are one sample, which may be off by about this share.
const ONE_SAMPLE: f64 = 0.1;

/// A figure that is not known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unknown<'a> {
    pub metric: &'a str,
    pub n: u64,
    /// Whether there is a model, which the measurements refute.
    pub is_refuted: bool,
}

pub type Figure<'a> = Result<Row<'a>, Unknown<'a>>;

/// What a model expects at `n`.
pub fn from_model(n: u64, metric: &Metric, expect: Expect) -> Row<'_> {
    let estimate = Estimate { value: expect.value(), range: Some(expect.ends()) };
    Row { expected: Some(expect), ..Row::projected(n, metric, Source::Model, estimate) }
}

/// Why a variant cannot be a choice, whatever its figures.
pub fn bar<'a>(findings: &Findings<'a>) -> Option<Loss<'a>> {
    let with =
        |status: Status| findings.records.iter().copied().find(|record| record.status == status);
    let unmeasured = findings.records.first().copied().filter(|_| with(Status::Ok).is_none());
    let failed =
        with(Status::Failed).or(unmeasured).map(|record| Loss::Failed(record.status, record.n));
    findings.variant.is_bound.then_some(Loss::Bound).or(failed)
}

/// The soundest figure for the metric `name` at `n`.
pub fn at<'a>(
    analysis: &Analysis<'a>,
    findings: &Findings<'a>,
    name: &'a str,
    n: u64,
) -> Figure<'a> {
    let unknown = Unknown { metric: name, n, is_refuted: false };
    let metric = analysis.plan().metric(name).ok_or(unknown)?;
    let with_range = |row: Row<'a>, range: (f64, f64)| Row {
        estimate: row.value().map(|value| Estimate { value, range: Some(range) }),
        ..row
    };
    if metric.role == Role::Timing {
        // Times are not projected.
        let row = *findings.best(n.min(analysis.largest().ok_or(unknown)?), name).ok_or(unknown)?;
        let Estimate { value, range } = row.estimate.ok_or(unknown)?;
        let around = (value * (1.0 - ONE_SAMPLE), value * (1.0 + ONE_SAMPLE));
        return Ok(with_range(row, range.unwrap_or(around)));
    }
    let is_target = analysis.plan().target.as_ref().is_some_and(|target| target.n == n);
    let model = findings
        .record(n)
        .map(|record| &record.model)
        .or(is_target.then_some(&findings.variant.at_target));
    let modelled =
        model.and_then(|model| model.named(name)).map(|expect| from_model(n, metric, expect));
    let sound = modelled.filter(|_| !findings.refutes(metric));
    let unknown = Unknown { is_refuted: modelled.is_some(), ..unknown };
    match findings.best(n, name).filter(|row| row.source != Source::Model && row.estimate.is_some())
    {
        // A count with too few events says less than a model that it does not refute.
        Some(row)
            if findings.modelled(row).is_some()
                && (row.verdict == Some(Verdict::TooFewEvents) || row.value() == Some(0.0)) =>
        {
            Ok(sound.unwrap_or(*row))
        }
        Some(row) => Ok(*row),
        None => sound.ok_or(unknown),
    }
    .map(|row| {
        match findings.conflict(n, name).filter(|_| sound.is_some()).map(|rows| rows.map(Row::ends))
        {
            Some([model, fit]) => with_range(row, (model.0.min(fit.0), model.1.max(fit.1))),
            None => row,
        }
    })
}
