//! The answer to a question of yes or no.

use super::Answer;
use crate::analysis::Source;
use crate::base::number::{self, list, short};
use crate::base::units::Rate;
use crate::decide::{Check, Outcome};
use crate::record::{Goal, Plan};
use crate::report::column::{named, phrase, title};

/// The most checks that get a line of their own.
const LISTED: usize = 6;
/// The most variants in the first line.
const NAMED: usize = 4;

/// One check, as in "Guava has false positives 0.03% at 100 keys, where 0.01% was asked for".
pub fn describe(check: &Check, plan: &Plan) -> String {
    let size = plan.items(check.n);
    let Some([ours, theirs]) = check.rows else {
        return format!("{} was not measured at {size}", check.label);
    };
    let other = match check.against {
        Some(label) => format!("{label} has {}", phrase(&theirs)),
        None if check.is_asked => {
            format!("{} was asked for", theirs.metric.unit.briefly(theirs.ends().1))
        }
        None if theirs.source == Source::Fit => format!("the fit gave {}", phrase(&theirs)),
        None => format!("its model gives {}", phrase(&theirs)),
    };
    format!("{} has {} at {size}, where {other}", check.label, named(&ours))
}

/// The least and the most that failed `checks` are apart, as in ", by 12% to 3.1 times".
fn span(checks: &[&Check]) -> String {
    let gap = |check: Option<&&Check>| match check?.factor() {
        factor @ ..2.0 => Some(Rate(number::round(factor - 1.0, 2)).to_string()),
        factor => factor.is_finite().then(|| format!("{} times", short(number::round(factor, 2)))),
    };
    match [checks.last(), checks.first()].map(gap) {
        [Some(least), Some(most)] if least != most => {
            format!(", by {} to {most}", least.trim_end_matches(" times"))
        }
        [_, Some(most)] => format!(", by {most}"),
        _ => String::new(),
    }
}

/// What to call those that have any of `labels`: one by its label, and several by their sweeps' names.
fn names<'a>(plan: &'a Plan, labels: &[&str]) -> Vec<&'a String> {
    let variants = Vec::from_iter(plan.variants.iter().filter(|v| labels.contains(&&*v.label)));
    let is_one = variants.len() == 1;
    let mut names =
        Vec::from_iter(variants.iter().map(|v| if is_one { &v.label } else { &v.name }));
    names.dedup();
    names
}

/// As in "2 of 6 checks" or "all 6 checks".
fn tally(some: usize, all: usize, noun: &str) -> String {
    match all {
        1 => format!("the one {noun}"),
        _ if some == all => format!("all {all} {noun}s"),
        _ => format!("{some} of {all} {noun}s"),
    }
}

/// As in "A is worse than B".
fn versus(plan: &Plan, checks: &[&Check], relation: &str) -> String {
    let ours = names(plan, &Vec::from_iter(checks.iter().map(|check| check.label)));
    let theirs = names(plan, &Vec::from_iter(checks.iter().filter_map(|check| check.against)));
    match (&ours[..], &theirs[..]) {
        ([ours], [theirs]) if ours != theirs => format!("{ours} is {relation} {theirs}"),
        ([ours], _) => format!("{ours} is {relation} what it is paired with"),
        _ => format!("{} are {relation} what they are paired with", list(ours, "and", NAMED)),
    }
}

pub fn answer(plan: &Plan, goal: &Goal, checks: &[Check]) -> Answer {
    let of =
        |outcome: Outcome| Vec::from_iter(checks.iter().filter(|check| check.outcome == outcome));
    let [no, unmeasured, open, yes] =
        [Outcome::No, Outcome::Unmeasured, Outcome::Open, Outcome::Yes].map(of);
    let title_of = |name: &str| plan.metric(name).map_or(name.into(), title);
    let all = checks.len();
    let more = |count: usize, what: &str| match count {
        0 => String::new(),
        1 => format!(" One more is {what}."),
        _ => format!(" {count} more are {what}."),
    };
    let rest = more(open.len(), "too uncertain to say") + &more(unmeasured.len(), "not measured");
    let passed = |noun| tally(yes.len(), yes.len(), noun);
    let within = yes.iter().map(|check| check.within).fold(0.0, f64::max);
    let is_yes = if no.is_empty() { (!yes.is_empty()).then_some(true) } else { Some(false) };
    let word = if rest.is_empty() { "Yes" } else { "Yes, where it is known" };
    let headline = match (is_yes, goal) {
        (None, _) if all == 0 => "Not known: there is nothing to check it against.".into(),
        (None, _) => format!("Not known: none of {all} checks could settle it."),
        (Some(false), Goal::Compare(pairs)) => format!(
            "No: {} on {} in {}{}.",
            versus(plan, &no, "worse than"),
            title_of(&pairs.metric),
            tally(no.len(), all, "comparison"),
            span(&no)
        ),
        (Some(false), _) => format!(
            "No, for {}, in {}. At worst, {}.",
            list(names(plan, &Vec::from_iter(no.iter().map(|check| check.label))), "and", NAMED),
            tally(no.len(), all, "check"),
            describe(no[0], plan)
        ),
        (Some(true), Goal::Compare(pairs)) => format!(
            "{word}: {} on {} in {}{}.{rest}",
            versus(plan, &yes, "as good as"),
            title_of(&pairs.metric),
            passed("comparison"),
            if within > 0.0 {
                format!(", to within {}", number::share(within))
            } else {
                String::new()
            }
        ),
        (Some(true), Goal::ModelsHold(metric)) => format!(
            "{word}: the figure for {} is as expected in {}.{rest}",
            title_of(metric),
            passed("check")
        ),
        (Some(true), _) => format!("{word}: {} came true.{rest}", passed("projection")),
    };
    let said = usize::from(!no.is_empty() && !matches!(goal, Goal::Compare(_)));
    let listed = no.iter().chain(&unmeasured).skip(said).take(LISTED);
    let listed = listed.map(|check| describe(check, plan) + ".");
    let furthest = yes
        .first()
        .filter(|_| no.is_empty())
        .map(|check| format!("The furthest apart: {}.", describe(check, plan)));
    Answer { headline, details: listed.chain(furthest).collect(), yes: is_yes, ..Answer::default() }
}
