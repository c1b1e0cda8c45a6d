//! The answer where no goal is stated.

use super::Answer;
use crate::analysis::{Analysis, Row};
use crate::base::number::list;
use crate::decide::{self, TradeOff};
use crate::record::metric::{Role, STEADY_BYTES};
use crate::report::column::{named, phrase, title};

/// The most variants in the first line.
const NAMED: usize = 4;

pub fn answer(analysis: &Analysis, trade_off: &TradeOff) -> Answer {
    let (plan, n, variants) = (analysis.plan(), decide::focus(analysis), &trade_off.variants);
    let size = format!("At {}", plan.items(n));
    let at =
        |row: &Row| if row.n == n { String::new() } else { format!(" at {}", plan.size(row.n)) };
    let figures = |rows: &[Row]| {
        let shown = rows.iter().filter(|row| {
            row.metric.role != Role::Cost
                || row.value() > Some(0.0)
                || row.metric == plan.main_cost()
        });
        list(shown.map(|row| named(row) + &at(row)), "and", rows.len())
    };
    let names =
        |places: &[usize]| list(places.iter().map(|&place| variants[place].0), "and", NAMED);
    let mut answer = Answer::default();
    answer.headline = match (&variants[..], &trade_off.best[..]) {
        ([], _) => "No variant could be measured.".into(),
        ([(label, rows)], _) => format!("{size}, {label} has {}.", figures(rows)),
        _ if plan.is_unrelated => {
            let takes = |(label, rows): &(&str, Vec<Row>)| {
                let Some(live) = rows.first() else { return label.to_string() };
                let steady = rows.iter().find(|row| {
                    row.metric.name == STEADY_BYTES.name && row.ends().0 > live.ends().1
                });
                let steady = steady.map(|row| format!(" ({}{} after churn)", phrase(row), at(row)));
                format!("{label} {}{}{}", phrase(live), at(live), steady.unwrap_or_default())
            };
            format!(
                "{size}, {} is: {}.",
                title(plan.main_cost()),
                list(variants.iter().map(takes), "and", NAMED)
            )
        }
        (_, best @ [first, ..]) => {
            let verb = if best.len() > 1 { "are" } else { "is" };
            format!(
                "{size}, {} {verb} no worse than any other on any count: {}.",
                names(best),
                figures(&variants[*first].1)
            )
        }
        (_, []) => {
            let leads = |(places, row): &(Vec<usize>, Row)| {
                format!("on {}, {} ({}{})", title(row.metric), names(places), phrase(row), at(row))
            };
            answer.details.push("Add a [goal] to the spec to get a choice.".into());
            format!(
                "{size}, no variant is best on every count. The best are: {}.",
                Vec::from_iter(trade_off.leaders.iter().map(leads)).join("; ")
            )
        }
    };
    answer.recommended = trade_off.best.iter().map(|&place| variants[place].0.into()).collect();
    let beaten = (0..variants.len())
        .filter(|place| !trade_off.best.is_empty() && !trade_off.best.contains(place));
    let why = |place: usize| {
        let counts = trade_off
            .leaders
            .iter()
            .filter(|leaders| !leaders.0.contains(&place))
            .map(|leaders| title(leaders.1.metric));
        (variants[place].0.into(), format!("worse on {}", list(counts, "and", NAMED)))
    };
    answer.rejected = beaten.map(why).collect();
    answer
}
