//! One experiment's report: the answer, the evidence, what failed, and how to get it again.

use super::answer::{self, Answer};
use super::document::{Block, Document};
use super::{Table, evidence, headline, plot, sites, times};
use crate::analysis::{Analysis, Source, Verdict};
use crate::base::{escape, number};

/// The table of every variant, and its key.
pub fn table(table: Table) -> impl Iterator<Item = Block> {
    let key = Some(headline::key(&table)).filter(|key| !key.is_empty());
    [Block::Table(table)].into_iter().chain(key.map(Block::Aside))
}

/// The answer's first line, and the rest of its opening.
pub fn opening(answer: &Answer) -> [Block; 2] {
    [Block::Lead(answer.headline.clone()), Block::List(answer.lines().split_off(1))]
}

fn filled(table: Table) -> Option<Block> {
    (!table.rows.is_empty()).then_some(Block::Table(table))
}

/// Notes on the target qualify the answer, so they are never folded away.
fn notes(analysis: &Analysis) -> impl Iterator<Item = Block> {
    let mut open = evidence::notes(analysis, |v| v.variant.at_target.notes.iter().collect());
    let mut measured = evidence::notes(analysis, |v| {
        let all = v
            .records
            .iter()
            .flat_map(|record| record.outcome.notes.iter().chain(&record.model.notes));
        all.filter(|note| !v.variant.at_target.notes.contains(note)).collect()
    });
    if measured.len() <= 3 {
        open.append(&mut measured);
    }
    let list = |notes: Vec<String>| (!notes.is_empty()).then_some(Block::List(notes));
    let folded = list(measured).map(|list| Block::Fold("How it was measured".into(), vec![list]));
    list(open).into_iter().chain(folded)
}

fn projections(analysis: &Analysis, n: u64) -> Vec<Block> {
    let mut blocks = vec![Block::Heading(format!("Predicted at {}", analysis.plan().size(n)))];
    let fits = || analysis.variants.iter().filter_map(|findings| findings.fit.as_ref());
    let shared = fits().next().and_then(|first| first.withheld.as_ref());
    let no_fit = shared.filter(|&why| {
        fits().all(|fit| fit.terms.is_empty() && fit.withheld.as_ref() == Some(why))
    });
    blocks.extend(match no_fit {
        Some(why) => Some(Block::Text(format!("No growth law is fitted. {why}"))),
        None => filled(evidence::growth_laws(analysis)),
    });
    let method = "The model is a closed form. The fit is learned from the measurements alone, and its range is from \
        back-tests and rival laws. That is not a confidence interval.";
    let both = filled(evidence::projections(analysis, n))
        .into_iter()
        .chain([Block::Aside(method.into())])
        .collect();
    // Where the target was really run, this is the finding.
    match analysis
        .variants
        .iter()
        .flat_map(|v| &v.rows)
        .any(|row| row.n == n && row.source == Source::Measured)
    {
        true => blocks.extend(both),
        false => blocks.push(Block::Fold("The model and the fit, side by side".into(), both)),
    }
    let all = filled(evidence::predictions(analysis, n));
    blocks.extend(all.map(|table| Block::Fold("Every prediction".into(), vec![table])));
    blocks
}

fn reproduce(analysis: &Analysis) -> Vec<Block> {
    let (plan, run) = (analysis.plan(), &analysis.experiment.header.run);
    let versions: Vec<String> =
        run.versions.iter().map(|(tool, version)| format!("{tool} {version}")).collect();
    let (host, command) = (&run.host, run.command.as_deref().unwrap_or("heapfit"));
    let mut facts = vec![
        format!("Run {}, started {}, with seed {}", run.id, run.started, plan.seed),
        versions.join(", "),
        format!(
            "{} ({}), {} cores, {}, {}",
            host.cpu,
            host.arch,
            host.cores,
            number::bytes(host.memory as f64),
            host.os
        ),
    ];
    facts.extend(run.commit.iter().map(|commit| format!("Commit {commit}")));
    facts.extend(run.shard.map(|shard| format!("Only shard {} of {}", shard.number, shard.of)));
    facts.extend(run.filtered.then(|| "Some cells were left out with --only or --max-n".into()));
    vec![
        Block::Heading("Reproduce".into()),
        Block::Code(
            "sh",
            if plan.path.is_empty() {
                format!("{command} run")
            } else {
                format!("{command} run {}", escape::shell(&plan.path))
            },
        ),
        Block::Fold(
            "The spec, the versions and the machine".into(),
            vec![Block::List(facts), Block::Code("toml", plan.source.clone())],
        ),
    ]
}

pub fn document(analysis: &Analysis, answer: &Answer) -> Document {
    let plan = analysis.plan();
    let mut blocks = Vec::from(opening(answer));
    blocks.extend(plot::opening(analysis).into_iter().map(|plot| Block::Plot(plot.into())));
    blocks.extend(table(headline::table(analysis)));
    blocks.extend(notes(analysis));
    if !answer.rejected.is_empty() {
        blocks.extend([Block::Heading("Why not the others".into()), Block::List(answer.losers())]);
    }
    if let Some((label, n, keys)) = evidence::top_keys(analysis) {
        blocks.extend([
            Block::Heading(format!("The top keys of {} items, by {label}", number::count(n))),
            Block::Table(keys),
        ]);
    }
    blocks.extend(sites::section(analysis));
    let [plots, timelines] =
        plot::choose(analysis).map(|plots| plots.into_iter().map(|plot| Block::Plot(plot.into())));
    blocks.extend(plots);
    blocks.extend(times::section(analysis));
    if !plan.notes.trim().is_empty() {
        blocks.push(Block::Heading("The question".into()));
        blocks
            .extend(plan.notes.trim().split("\n\n").map(|paragraph| Block::Text(paragraph.into())));
    }
    blocks.extend(plan.target.iter().flat_map(|target| projections(analysis, target.n)));

    blocks.push(Block::Heading("Measured against model".into()));
    blocks.push(Block::Text(answer::verdicts(analysis)));
    blocks.extend(filled(evidence::against_model(analysis, |verdict| {
        matches!(verdict, Verdict::Disagree | Verdict::Missed)
    })));

    let folds = [
        ("Every verdict", Vec::from_iter(filled(evidence::against_model(analysis, |_| true)))),
        ("Every cell", Vec::from_iter(filled(evidence::cells(analysis, true)))),
        ("Times and RSS", Vec::from_iter(filled(evidence::cells(analysis, false)))),
        ("Memory through a build", timelines.collect()),
    ];
    blocks.extend(
        folds
            .into_iter()
            .filter(|fold| !fold.1.is_empty())
            .map(|(title, inside)| Block::Fold(title.into(), inside)),
    );
    if let Some(failures) = filled(evidence::failures(analysis)) {
        blocks.extend([Block::Heading("Failures".into()), failures]);
    }
    blocks.extend(reproduce(analysis));
    Document { title: plan.title.clone(), blocks }
}
