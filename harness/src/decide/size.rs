//! The size as a goal: the most that fits, or the least that is enough.

use super::figure::{self, Unknown};
use super::{Contender, Loss, breach};
use crate::analysis::capacity;
use crate::analysis::{Analysis, Estimate, Findings, Row, Source};
use crate::base::units::Unit;
use crate::record::Metric;
use crate::record::goal::{Choice, Requirement, Sizes};
use crate::record::metric::{FOOTPRINT_BYTES, Role};

pub static SIZE: Metric = Metric::new("n", "Size", Unit::count("items"), Role::Fact);

/// The most that fits is left open if this many times as much is likely to fit too.
const UNSURE: f64 = 1.1;

/// Where the best size lies, given one that was measured to meet the goal.
#[derive(Clone, Copy, Debug)]
pub struct Bracket<'a> {
    /// Whether the best is the largest.
    pub maximize: bool,
    /// The figure at the nearest better size that surely fails, if one was measured.
    pub miss: Option<Row<'a>>,
    /// Where a straight line between the two, over the logarithm of the size, meets the goal.
    pub crossing: Option<u64>,
}

fn bracket<'a>(
    analysis: &Analysis<'a>,
    findings: &Findings<'a>,
    choice: &'a Choice,
    n: u64,
) -> Bracket<'a> {
    let at = |r: &'a Requirement, n| figure::at(analysis, findings, &r.metric, n).ok();
    let fails = |(row, requirement): &(Row, &Requirement)| {
        let (low, high) = row.ends();
        requirement.min.is_some_and(|min| high < min)
            || requirement.max.is_some_and(|max| low > max)
    };
    let better =
        findings.records.iter().filter(|r| if choice.maximize { r.n > n } else { r.n < n });
    let figures = better
        .flat_map(|record| choice.require.iter().filter_map(move |r| Some((at(r, record.n)?, r))));
    let miss = figures.filter(fails).min_by_key(|(row, _)| row.n.abs_diff(n));
    let crossing = miss.and_then(|(row, requirement)| {
        let (failing, meeting) = (row.value()?, at(requirement, n)?.value()?);
        let share = (breach(&row, requirement).1 - failing) / (meeting - failing);
        Some((row.n as f64 * (n as f64 / row.n as f64).powf(share)) as u64)
    });
    Bracket { maximize: choice.maximize, miss: miss.map(|miss| miss.0), crossing }
}

/// The sizes at which one requirement is met, by the model, the growth law or else the cells.
fn meeting<'a>(
    analysis: &Analysis<'a>,
    findings: &Findings<'a>,
    requirement: &'a Requirement,
) -> Result<(Sizes, Source), Loss<'a>> {
    let measured = findings
        .records
        .iter()
        .filter_map(|r| figure::at(analysis, findings, &requirement.metric, r.n).ok());
    let is_sound =
        analysis.plan().metric(&requirement.metric).is_some_and(|metric| !findings.refutes(metric));
    let unmet = || match measured.clone().next_back() {
        Some(row) => Loss::Unmet(row, requirement),
        None => Loss::Unknown(Unknown {
            metric: &requirement.metric,
            n: analysis.largest().unwrap_or(0),
            is_refuted: !is_sound,
        }),
    };
    // Along a curve, a model's exact size would beat a better variant's next measured one.
    let plan = analysis.plan();
    let is_fair = plan
        .metric(&requirement.metric)
        .is_some_and(|metric| metric.complement.is_none())
        || plan.variants.iter().all(|v| v.is_bound || v.meets.contains_key(&requirement.metric));
    let modelled = findings.variant.meets.get(&requirement.metric).filter(|_| is_sound && is_fair);
    let is_footprint = requirement.metric == FOOTPRINT_BYTES.name;
    if let Some(sizes) = modelled.filter(|_| !is_footprint) {
        return sizes.map(|sizes| (sizes, Source::Model)).ok_or_else(|| match unmet() {
            Loss::Unmet(row, _) => Loss::Unmet(findings.modelled(&row).unwrap_or(row), requirement),
            unknown => unknown,
        });
    }
    // A model only bounds a footprint, so the law may show that more fits.
    let bounded =
        modelled.copied().flatten().filter(|_| capacity::model_bounds_footprint(findings));
    let fitted = capacity::largest_within(plan, findings, requirement).map(|to| {
        (
            Sizes { from: 1, to: findings.variant.largest_n.map_or(to, |most| most.min(to)) },
            Source::Fit,
        )
    });
    let both = fitted.into_iter().chain(bounded.map(|sizes| (sizes, Source::Model)));
    if let Some(most) = both.max_by_key(|(sizes, _)| sizes.to) {
        return Ok(most);
    }
    let mut met = measured
        .clone()
        .skip_while(|row| !requirement.is_met(row.ends()))
        .take_while(|row| requirement.is_met(row.ends()));
    let from = met.next().ok_or_else(unmet)?.n;
    Ok((Sizes { from, to: met.last().map_or(from, |row| row.n) }, Source::Measured))
}

pub fn contender<'a>(
    analysis: &Analysis<'a>,
    findings: &Findings<'a>,
    choice: &'a Choice,
) -> Contender<'a> {
    let solve = || {
        let all = choice.require.iter().map(|requirement| meeting(analysis, findings, requirement));
        let all = all.collect::<Result<Vec<_>, _>>()?;
        let from = all.iter().map(|(sizes, source)| (sizes.from, *source)).max_by_key(|end| end.0);
        let to = all.iter().map(|(sizes, source)| (sizes.to, *source)).min_by_key(|end| end.0);
        let (from, to) =
            from.zip(to).filter(|(from, to)| from.0 <= to.0).ok_or(Loss::NoCommonSize)?;
        Ok(if choice.maximize { to } else { from })
    };
    let size = |(n, source): (u64, Source)| {
        // The top of a range must meet the limit, so where that is wide, more is likely to fit.
        let is_unsure = |requirement: &Requirement| {
            let (plan, more) = (analysis.plan(), (UNSURE * n as f64) as u64);
            let figure = capacity::fitted(plan, findings, plan.metric(&requirement.metric)?, more)?;
            Some((figure.value..figure.high).contains(&requirement.max?))
        };
        let is_open =
            source == Source::Fit && choice.require.iter().any(|r| is_unsure(r) == Some(true));
        let range = is_open.then_some((n as f64, f64::INFINITY));
        Row::projected(n, &SIZE, source, Estimate { value: n as f64, range })
    };
    // A router with no points has the same model at every size, and so no least size to offer.
    let ignores_size = findings.records.len() > 1
        && findings.records.windows(2).all(|pair| {
            choice
                .require
                .iter()
                .all(|r| pair[0].model.named(&r.metric) == pair[1].model.named(&r.metric))
        });
    let solved = solve();
    let any_size = (!choice.maximize && ignores_size && matches!(solved, Ok((1, Source::Model))))
        .then_some(Loss::AnySize);
    Contender {
        label: &findings.variant.label,
        barred: solved.err().or(any_size),
        objective: solved.map(size).map_err(|_| Unknown {
            metric: &SIZE.name,
            n: 0,
            is_refuted: false,
        }),
        required: match solved {
            Ok((n, Source::Measured)) => {
                let at = |r: &'a Requirement| figure::at(analysis, findings, &r.metric, n);
                choice.require.iter().map(at).take_while(Result::is_ok).collect()
            }
            _ => Vec::new(),
        },
        bracket: match solved {
            Ok((n, Source::Measured)) => Some(bracket(analysis, findings, choice, n)),
            _ => None,
        },
    }
}
