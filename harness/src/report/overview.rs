//! All experiments at once: the index, the summary for a pull request, and the terminal's lines.

use super::answer::Answer;
use super::document::{self, Block, Document};
use super::{experiment, gate, headline};
use crate::analysis::Analysis;
use crate::base::escape;

/// GitHub refuses a comment of 65,536 characters. Bytes are counted here, which errs on the safe side.
const COMMENT_LIMIT: usize = 65_000;

/// Each experiment's title, with a warning where a later run has left it behind.
fn titles(all: &[Analysis]) -> Vec<String> {
    let started = |analysis: &Analysis| analysis.experiment.header.run.started.clone();
    let latest = all.iter().map(started).max().unwrap_or_default();
    let title = |a: &Analysis| {
        format!(
            "{}{}",
            a.plan().title,
            if started(a) < latest { " (from an earlier run)" } else { "" }
        )
    };
    all.iter().map(title).collect()
}

pub fn index(all: &[Analysis], answers: &[Answer]) -> Document {
    let entry = |((analysis, answer), title): ((&Analysis, &Answer), String)| {
        let link = Block::Link(title, format!("{}/report", analysis.plan().name));
        let warnings = (!answer.warnings.is_empty()).then(|| Block::List(answer.warnings.clone()));
        [link, Block::Text(answer.headline.clone())]
            .into_iter()
            .chain(warnings)
            .chain([Block::Aside(answer.basis.clone())])
    };
    Document {
        title: "heapfit reports".into(),
        blocks: all.iter().zip(answers).zip(titles(all)).flat_map(entry).collect(),
    }
}

/// The gate's diff, or why there can be none.
pub type Comparison = Result<gate::Diff, String>;

/// One experiment's part of the summary, with at most `rows` rows of its table folded under it.
fn section(title: &str, analysis: &Analysis, answer: &Answer, rows: usize) -> String {
    let mut blocks = vec![Block::Heading(title.into()), Block::Text(answer.headline.clone())];
    blocks.extend((!answer.warnings.is_empty()).then(|| Block::List(answer.warnings.clone())));
    if rows > 0 {
        let mut table = headline::table(analysis);
        let title = match table.rows.len() {
            all if all > rows => format!("Reasons, and the first {rows} of {all} variants"),
            _ => "Reasons, and every variant".into(),
        };
        table.rows.truncate(rows);
        let reasons = Block::List(answer.details.iter().chain([&answer.basis]).cloned().collect());
        blocks.push(Block::Fold(
            title,
            [reasons].into_iter().chain(experiment::table(table)).collect(),
        ));
    }
    document::markdown(&blocks)
}

/// Everything that fits in a comment. Rows of tables go first, and then experiments.
pub fn summary(all: &[Analysis], answers: &[Answer], comparison: Option<&Comparison>) -> String {
    let diff = comparison.map(|comparison| match comparison {
        Ok(diff) => gate::markdown(diff),
        Err(why) => format!("## heapfit: the gate cannot pass\n\n{}\n", escape::markdown(why)),
    });
    let (titles, mut parts) = (titles(all), Vec::new());
    for rows in [200, 40, 10, 0] {
        let sections = (0..all.len()).map(|i| section(&titles[i], &all[i], &answers[i], rows));
        let mut room = COMMENT_LIMIT;
        let fits =
            |part: &String| room.checked_sub(part.len() + 1).inspect(|left| room = *left).is_some();
        parts = diff.iter().cloned().chain(sections).take_while(fits).collect();
        if parts.len() == diff.iter().len() + all.len() {
            return parts.join("\n");
        }
    }
    parts.join("\n") + "\nThe rest does not fit in a comment. It is in the full reports.\n"
}

/// Variants that the terminal shows of each experiment.
const TERMINAL_ROWS: usize = 40;

pub fn terminal(analysis: &Analysis) -> String {
    let mut table = headline::table(analysis);
    let more = match table.rows.drain(TERMINAL_ROWS.min(table.rows.len())..).count() {
        0 => String::new(),
        more => format!("The report has {more} more variants.\n"),
    };
    let answer = Answer::new(analysis);
    let lines = |lines: &[String], indent: &str| {
        String::from_iter(
            lines
                .iter()
                .take(TERMINAL_ROWS)
                .map(|line| format!("{indent}{}\n", escape::one_line(line))),
        )
    };
    let losers = if answer.rejected.is_empty() {
        String::new()
    } else {
        format!("Why not the others:\n{}", lines(&answer.losers(), "  "))
    };
    let (sentences, key) =
        (lines(&answer.lines(), "") + &losers, lines(&[headline::key(&table)], ""));
    format!(
        "== {} ==\n{sentences}\n{}{more}{key}\n",
        escape::one_line(&analysis.plan().title),
        table.terminal()
    )
}
