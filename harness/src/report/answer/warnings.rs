//! What may overturn an answer, and what it rests on.

use crate::analysis::{Analysis, Findings, Row, Verdict};
use crate::base::number::{self, list};
use crate::base::units::{Count, Rate};
use crate::record::metric::LEAK_BYTES;
use crate::record::{Goal, Reading, Status};
use crate::report::column::{phrase, title};
use crate::report::{sites, times};
use crate::{decide, gate};

/// The most variants that one kind of warning names.
const NAMED: usize = 3;

pub fn budgets(analysis: &Analysis) -> Vec<String> {
    let plan = analysis.plan();
    let breaches = plan
        .budgets
        .iter()
        .flat_map(|budget| gate::breaches(analysis, budget))
        .filter_map(|found| found.1?.into_iter().next());
    let line = |change: gate::Change| {
        let (figure, size) = (change.figure?, plan.size(change.n));
        let metric = plan.metric(&figure.metric)?;
        let [found, budget] =
            [figure.after?, figure.budget?].map(|value| metric.unit.briefly(value));
        let by_range = if change.reason == gate::Reason::RangePastBudget {
            " at the end of its range"
        } else {
            ""
        };
        Some(format!(
            "{} breaks its budget of {budget} for {} at {size}, with {found}{by_range}.",
            change.variant,
            title(metric)
        ))
    };
    breaches.filter_map(line).take(2 * NAMED).collect()
}

fn refuted(analysis: &Analysis) -> Option<String> {
    let first = |findings: &Findings| {
        let row = findings.rows.iter().find(|row| row.verdict == Some(Verdict::Disagree))?;
        Some(format!("{} for {}", title(row.metric), findings.variant.label))
    };
    let models = list(analysis.variants.iter().filter_map(first), "and of", NAMED);
    (!models.is_empty()).then(|| format!("The measurements refute the model of {models}."))
}

/// The worst miss of a rate that a variant was asked for.
fn missed(analysis: &Analysis) -> Option<String> {
    let checks = analysis
        .plan()
        .metrics
        .iter()
        .flat_map(|metric| decide::against_models(analysis, &metric.name));
    let worst = checks.into_iter().find(|check| check.is_asked)?;
    Some(format!("A rate is missed: {}.", super::yes_no::describe(&worst, analysis.plan())))
}

/// The variants that have bytes where they were measured, and none at the target.
fn unprojected(analysis: &Analysis) -> Option<String> {
    let n = analysis.plan().target.as_ref()?.n;
    let lacks = |findings: &&Findings| {
        findings.fit.is_some()
            && findings.best(n, &analysis.plan().main_cost().name).is_none()
            && findings.records.iter().all(|r| r.status == Status::Ok)
    };
    let lacking = Vec::from_iter(analysis.variants.iter().filter(lacks));
    let why_of = |findings: &Findings| findings.fit.as_ref()?.withheld.clone();
    let (first, others) = lacking.split_first()?;
    let why = why_of(first)?;
    let is_shared = others.iter().all(|other| why_of(other).as_ref() == Some(&why));
    let whose = if is_shared { String::new() } else { format!("{}: ", first.variant.label) };
    Some(format!(
        "There is no projection to {} for {}. {whose}{why}",
        analysis.plan().size(n),
        list(lacking.iter().map(|v| &v.variant.label), "or", NAMED)
    ))
}

/// Both projections, where a model and a fit cannot both be right.
fn conflict(analysis: &Analysis, findings: &Findings, n: u64) -> Option<String> {
    let [model, fit] =
        analysis.plan().metrics.iter().find_map(|metric| findings.conflict(n, &metric.name))?;
    Some(format!(
        "For the {} of {} at {}, its model gives {}, but its measured growth gives {}.",
        title(model.metric),
        findings.variant.label,
        analysis.plan().size(n),
        phrase(model),
        phrase(fit)
    ))
}

fn varying(findings: &Findings) -> Option<String> {
    let spread = |row: &Row| match findings.reading(row)? {
        Reading::Varying(spread) if row.metric.is_bytes() => {
            Some(((spread.most - spread.least) / spread.mean, title(row.metric), row.n))
        }
        _ => None,
    };
    let widest = findings.rows.iter().filter_map(spread).max_by(|a, b| a.0.total_cmp(&b.0));
    let by = widest.map(|(share, metric, n)| {
        format!(", by up to {} in {metric} at {}", Rate(number::round(share, 2)), Count(n))
    });
    findings.varies().then(|| {
        format!(
            "{} varies from build to build{}. Its figures are means.",
            findings.variant.label,
            by.unwrap_or_default()
        )
    })
}

fn failures(analysis: &Analysis) -> Option<String> {
    let records = &analysis.experiment.records;
    let lost = records.iter().filter(|record| record.status != Status::Ok).count();
    (lost > 0).then(|| format!("{lost} of {} cells failed or were skipped.", records.len()))
}

/// The warnings besides those of budgets, the gravest first.
pub fn others(analysis: &Analysis, n: u64) -> Vec<String> {
    // Where that is the question, the answer says it.
    let is_asked = matches!(analysis.plan().goal, Some(Goal::ModelsHold(_)));
    let models = [refuted(analysis), missed(analysis)].into_iter().flatten().filter(|_| !is_asked);
    let conflicts =
        analysis.variants.iter().filter_map(|findings| conflict(analysis, findings, n)).take(NAMED);
    let varying = analysis.variants.iter().filter_map(varying).take(NAMED);
    let times_decide = analysis.variants.iter().any(|v| analysis.plan().times_decide(v.variant));
    failures(analysis)
        .into_iter()
        .chain(models)
        .chain(unprojected(analysis))
        .chain(
            analysis.variants.iter().filter_map(|v| super::rough::warning(analysis, v)).take(NAMED),
        )
        .chain(times::outgrown(analysis).filter(|_| times_decide))
        .chain(conflicts)
        .chain(varying)
        .collect()
}

/// How many verdicts there are of each kind, in words.
pub fn verdicts(analysis: &Analysis) -> String {
    let rows = || analysis.variants.iter().flat_map(|findings| &findings.rows);
    let count = |verdict: Verdict| rows().filter(|row| row.verdict == Some(verdict)).count();
    let is_modelled = |row: &Row| {
        row.expected.is_some() && row.verdict.is_some_and(|verdict| verdict != Verdict::Holds)
    };
    let [agree, disagree, open] =
        [Verdict::Agree, Verdict::Disagree, Verdict::TooFewEvents].map(count);
    let models = match open {
        _ if !rows().any(is_modelled) => "Nothing was checked against a model.".into(),
        0 => format!("Against the models: {agree} agree, {disagree} disagree."),
        _ => format!(
            "Against the models: {agree} agree, {disagree} disagree, {open} too uncertain to say."
        ),
    };
    let others = [
        (Verdict::Missed, "Rates that miss what was asked for"),
        (Verdict::Holds, "Invariants that hold"),
    ];
    let others = others.into_iter().filter(|other| count(other.0) > 0);
    others.fold(models, |text, (verdict, title)| format!("{text} {title}: {}.", count(verdict)))
}

pub fn basis(analysis: &Analysis, n: u64) -> String {
    let sizes = || {
        analysis.experiment.records.iter().filter(|record| record.status == Status::Ok).flat_map(
            |record| {
                [record.n, record.further.iter().map(|build| build.n).fold(record.n, u64::max)]
            },
        )
    };
    let Some((low, high)) = sizes().min().zip(sizes().max()) else {
        return "Nothing was measured.".into();
    };
    let range = if low == high {
        format!("at {}", analysis.plan().size(low))
    } else {
        format!("from {} to {}", analysis.plan().size(low), analysis.plan().size(high))
    };
    let beyond = if n > high {
        " A change of layout beyond the measured sizes cannot be foreseen."
    } else {
        ""
    };
    format!("Measured {range}. {}{beyond}", verdicts(analysis))
}

/// A sentence for each variant that leaks, to go before the answer.
pub fn leaks(analysis: &Analysis) -> String {
    let leak = |findings: &Findings| {
        let last = findings.records.iter().rev().find_map(|record| record.outcome.get(&LEAK_BYTES));
        last.filter(|leak| leak.value() > 0.0)
            .map(|leak| sites::leak(&findings.variant.label, leak.value()) + " ")
    };
    analysis.variants.iter().filter_map(leak).take(NAMED).collect()
}
