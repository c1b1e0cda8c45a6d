//! What a reviewer reads first. Every sentence is computed from the records.

mod choice;
mod each;
pub mod limit;
pub mod reason;
pub mod rough;
mod size;
mod trade_off;
mod warnings;
mod yes_no;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub use warnings::verdicts;

use crate::analysis::Analysis;
use crate::decide::{self, Decision};
use crate::record::Goal;

/// An experiment's answer, in words.
#[derive(Default)]
pub struct Answer {
    /// The first line, which must be right on its own.
    pub headline: String,
    /// The end of that line, on others than the choice. It is kept apart until the choice has its limit.
    rivals: String,
    /// The size that it arrives at, where that is the question.
    size: u64,
    /// What may overturn it.
    pub warnings: Vec<String>,
    /// Its reasons.
    pub details: Vec<String>,
    /// What it rests on.
    pub basis: String,
    pub recommended: Vec<String>,
    /// The container's limit for each variant that the first line gives one for, by label.
    limit_bytes: BTreeMap<String, u64>,
    /// Each other variant's label, and why it lost.
    pub rejected: Vec<(String, String)>,
    /// For each value of `for_each`, the labels that are recommended.
    pub each: Vec<(Value, Vec<String>)>,
    /// The answer to a question of yes or no, where it is known.
    pub yes: Option<bool>,
}

impl Answer {
    /// Returns the answer of a run that lacks cells which its question depends on.
    fn for_partial_run(analysis: &Analysis) -> Option<Self> {
        let (plan, run) = (analysis.plan(), &analysis.experiment.header.run);
        let lacks_variants = plan.goal.is_some() && analysis.variants.len() < plan.variants.len();
        let headline = match run.shard.filter(|shard| shard.of > 1) {
            Some(shard) => format!(
                "No answer from a partial run: this is shard {} of {}. Join all the shards with `heapfit merge`.",
                shard.number, shard.of
            ),
            None if lacks_variants => format!(
                "No answer from a partial run: it has {} of the {} variants. Run the spec without --only.",
                analysis.variants.len(),
                plan.variants.len()
            ),
            None => return None,
        };
        let n = decide::focus(analysis);
        Some(Self {
            headline,
            warnings: warnings::others(analysis, n),
            basis: warnings::basis(analysis, n),
            ..Self::default()
        })
    }

    /// Returns the answer for whole programs of which none has a projection.
    fn for_inconclusive_programs(analysis: &Analysis) -> Option<Self> {
        let (plan, n) = (analysis.plan(), decide::focus(analysis));
        let reasons =
            analysis.variants.iter().map(|findings| findings.fit.as_ref()?.withheld.as_ref());
        let reason =
            *reasons.collect::<Option<Vec<_>>>()?.first().filter(|_| plan.is_of_programs())?;
        let headline = format!("There is no limit to set for {}. {reason}", plan.items(n));
        Some(Self { headline, basis: warnings::basis(analysis, 0), ..Self::default() })
    }

    pub fn new(analysis: &Analysis) -> Self {
        Self::for_partial_run(analysis)
            .or_else(|| Self::for_inconclusive_programs(analysis))
            .unwrap_or_else(|| Self::for_whole_run(analysis))
    }

    fn for_whole_run(analysis: &Analysis) -> Self {
        let (n, mut answer) = (
            decide::focus(analysis),
            match decide::decide(analysis) {
                Decision::Choice(goal, rankings) => choice::answer(analysis, goal, &rankings),
                Decision::YesNo(goal, checks) => yes_no::answer(analysis.plan(), goal, &checks),
                Decision::TradeOff(trade_off) => trade_off::answer(analysis, &trade_off),
            },
        );
        let is_sized = match &analysis.plan().goal {
            Some(Goal::Choose(choice)) => {
                choice.objective.is_some()
                    && choice.for_each.is_none()
                    && !answer.recommended.is_empty()
            }
            Some(_) => false,
            None => true,
        };
        // A leak has no size that could be planned for.
        let leaks = warnings::leaks(analysis);
        if is_sized && leaks.is_empty() {
            limit::add(&mut answer, analysis, n);
        }
        answer.headline = leaks + &answer.headline + &std::mem::take(&mut answer.rivals);
        let broken = warnings::budgets(analysis);
        // Whoever reads one line must not take a broken budget for good news.
        if !broken.is_empty() {
            answer.headline +=
                if broken.len() == 1 { " A budget is broken." } else { " Budgets are broken." };
        }
        answer.warnings = broken.into_iter().chain(warnings::others(analysis, n)).collect();
        Self { basis: warnings::basis(analysis, n.max(answer.size)), ..answer }
    }

    /// The opening's lines.
    pub fn lines(&self) -> Vec<String> {
        [&self.headline]
            .into_iter()
            .chain(&self.warnings)
            .chain(&self.details)
            .chain([&self.basis])
            .cloned()
            .collect()
    }

    /// A line for each variant that lost.
    pub fn losers(&self) -> Vec<String> {
        self.rejected.iter().map(|(label, reason)| format!("{label}: {reason}.")).collect()
    }

    pub fn json(&self) -> String {
        let rejected = self
            .rejected
            .iter()
            .map(|(label, reason)| json!({ "variant": label, "reason": reason }));
        let each = self
            .each
            .iter()
            .map(|(value, labels)| json!({ "value": value, "recommended": labels }));
        // Written by hand, so that the answer and the mark of its writer come first.
        let fields = [
            ("written_by", json!("heapfit")),
            ("answer", json!(self.headline)),
            ("recommended", json!(self.recommended)),
            ("limit_bytes", json!(self.limit_bytes.values().max())),
            ("limit_bytes_by_variant", json!(self.limit_bytes)),
            ("yes", json!(self.yes)),
            ("warnings", json!(self.warnings)),
            ("for_each", each.collect()),
            ("rejected", rejected.collect()),
        ];
        format!(
            "{{\n{}\n}}\n",
            fields.map(|(name, value)| format!("  \"{name}\": {value}")).join(",\n")
        )
    }
}
