//! Renders findings as files. The same records always give the same bytes.

pub mod answer;
mod column;
mod csv;
mod document;

pub mod estimate;
mod evidence;
mod experiment;
pub mod gate;
mod headline;
pub mod history;
pub mod law;
mod overview;
mod plot;
mod sites;
mod table;
mod times;

use std::{fs, path::Path};

use anyhow::Result;

pub use overview::{Comparison, terminal};
pub use table::{Entry, Table};

use crate::analysis::Analysis;
use crate::base::owned;
use crate::record::Plan;
use answer::Answer;

/// Refuses unless the reports of `plans` can be written to `dir` with nothing lost.
pub fn claim<'a>(dir: &Path, plans: impl IntoIterator<Item = &'a Plan>) -> Result<()> {
    owned::make_folder(dir)?;
    for plan in plans {
        let fixed =
            ["report.md", "report.html", "results.csv", "timings.csv", "answer.json", sites::FILE]
                .map(String::from);
        let mut names = fixed.into_iter().chain(plot::possible_files(plan));
        names.try_for_each(|name| owned::claim(&dir.join(&plan.name).join(name)))?;
    }
    ["index.md", "index.html", "summary.md"]
        .iter()
        .try_for_each(|name| owned::claim(&dir.join(name)))
}

/// Writes each experiment's report to its own folder in `dir`, and the index and summary beside them.
pub fn write_all(all: &[Analysis], comparison: Option<&Comparison>, dir: &Path) -> Result<()> {
    let answers: Vec<Answer> = all.iter().map(Answer::new).collect();
    for (analysis, answer) in all.iter().zip(&answers) {
        let mut files = experiment::document(analysis, answer).files("report");
        files.push(("answer.json".into(), answer.json()));
        files.push(("results.csv".into(), csv::rows(analysis, false)?));
        files.push(("timings.csv".into(), csv::rows(analysis, true)?));
        let folder = dir.join(&analysis.plan().name);
        match sites::csv(analysis)? {
            Some(text) => files.push((sites::FILE.into(), text)),
            None => owned::remove(&folder.join(sites::FILE))?,
        }
        write_folder(&folder, &files)?;
    }
    let mut files = overview::index(all, &answers).files("index");
    files.push(("summary.md".into(), overview::summary(all, &answers, comparison)));
    write_folder(dir, &files)
}

/// Writes a document's files, of which its Markdown is the first, and removes the plots that only
/// its earlier form showed.
pub fn write_folder(dir: &Path, files: &[(String, String)]) -> Result<()> {
    files.iter().try_for_each(|(name, _)| owned::claim(&dir.join(name)))?;
    let earlier = fs::read_to_string(dir.join(&files[0].0)).unwrap_or_default();
    for (name, text) in files {
        let mark =
            if name.ends_with(".md") { format!("\n{}\n", owned::MARK) } else { String::new() };
        owned::write(&dir.join(name), &(text.clone() + &mark))?;
    }
    let images = earlier.lines().filter(|line| line.starts_with("!["));
    let shown = images.filter_map(|line| line.rsplit_once("](")?.1.strip_suffix(')'));
    let mut gone =
        shown.filter(|name| !name.contains('/') && files.iter().all(|file| file.0 != *name));
    gone.try_for_each(|name| owned::remove(&dir.join(name)))
}
