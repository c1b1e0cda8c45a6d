//! Record files: a header line, a line for each cell, and an end marker.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Experiment, FORMAT, Header, Record, format_1};
use crate::base::error::{Blame, refuse};
use crate::base::{owned, text};

/// The ending of a finished run's files.
pub const FINISHED: &str = ".jsonl";
/// The ending of the files of a run that is going on, or was cut short.
pub const PARTIAL: &str = ".jsonl.partial";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Line<H, R> {
    Header(H),
    Cell(R),
    End { cells: usize },
}

/// The file of the experiment `name` in `dir`.
pub fn path(dir: &Path, name: &str, ending: &str) -> PathBuf {
    dir.join(format!("{name}{ending}"))
}

/// Refuses unless the files of these experiments can be written to `dir` with nothing lost.
pub fn claim<'a>(dir: &Path, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let paths = names.into_iter().flat_map(|name| [FINISHED, PARTIAL].map(|e| path(dir, name, e)));
    paths.into_iter().try_for_each(|path| owned::claim(&path))
}

/// The record files in `dir` with this ending, by name. Other JSON Lines are passed over.
pub fn list(dir: &Path, ending: &str) -> Result<Vec<PathBuf>> {
    let what = || format!("cannot read the folder {}", dir.display());
    let mut paths = Vec::new();
    for entry in fs::read_dir(dir).bad_input(what())? {
        let entry = entry.bad_input(what())?;
        if entry.file_name().to_string_lossy().ends_with(ending)
            && !owned::is_draft(&entry.path())
            && owned::is_ours(&entry.path()).unwrap_or(true)
        {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// Writes one experiment under its partial name, and renames it when told that it is complete.
pub struct Writer {
    file: File,
    /// The current path of `file`.
    path: PathBuf,
    dir: PathBuf,
    name: String,
    cells: usize,
    /// The bytes of its whole lines.
    length: u64,
}

impl Writer {
    /// Writes `header` and `records` to a draft, which readers ignore.
    fn create_draft(dir: &Path, header: &Header, records: &[Record]) -> Result<Self> {
        let name = header.plan.name.clone();
        let draft = owned::draft_of(&path(dir, &name, PARTIAL));
        let file =
            File::create(&draft).with_context(|| format!("cannot write {}", draft.display()))?;
        let mut writer = Self { file, path: draft, dir: dir.into(), name, cells: 0, length: 0 };
        writer.write(&Line::Header(header))?;
        records.iter().try_for_each(|record| writer.append(record))?;
        Ok(writer)
    }

    /// Starts the file with the records that there are so far.
    pub fn create(dir: &Path, header: &Header, records: &[Record]) -> Result<Self> {
        // An earlier partial file is replaced only once its records are safely in the new one.
        let mut writer = Self::create_draft(dir, header, records)?;
        writer.sync()?;
        writer.rename(PARTIAL)?;
        Ok(writer)
    }

    fn rename(&mut self, suffix: &str) -> Result<()> {
        let new_path = path(&self.dir, &self.name, suffix);
        owned::rename(&self.path, &new_path)?;
        self.path = new_path;
        Ok(())
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", path(&self.dir, &self.name, PARTIAL).display())
    }

    fn write(&mut self, line: &Line<&Header, &Record>) -> Result<()> {
        let mut bytes = serde_json::to_vec(line)?;
        bytes.push(b'\n');
        // Half a line would spoil those after it, should there be room again.
        let written = self
            .file
            .write_all_at(&bytes, self.length)
            .inspect_err(|_| drop(self.file.set_len(self.length)));
        written.with_context(|| self.cannot_write())?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        self.file.sync_all().with_context(|| self.cannot_write())
    }

    /// Stores one cell.
    pub fn append(&mut self, record: &Record) -> Result<()> {
        self.cells += 1;
        self.write(&Line::Cell(record))
    }

    /// Ends all the files of a run and only then renames them, so that a full disk leaves the
    /// last finished run whole.
    pub fn publish(mut writers: Vec<Self>) -> Result<()> {
        for writer in &mut writers {
            writer.write(&Line::End { cells: writer.cells })?;
            writer.sync()?;
        }
        for writer in &mut writers {
            writer.rename(FINISHED)?;
            // What a cluster run left to mark the directory as unfinished.
            owned::remove(&path(&writer.dir, &writer.name, PARTIAL))?;
            File::open(&writer.dir)?.sync_all()?;
        }
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if owned::is_draft(&self.path) {
            // The error that left a draft behind is the one to report.
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Stores whole experiments in `dir`.
pub fn write_all(dir: &Path, experiments: &[Experiment]) -> Result<()> {
    claim(dir, experiments.iter().map(Experiment::name))?;
    let writers = experiments.iter().map(|e| Writer::create_draft(dir, &e.header, &e.records));
    Writer::publish(writers.collect::<Result<_>>()?)
}

/// Reads every finished experiment in `dir`. There must be one at least.
pub fn read_all(dir: &Path) -> Result<Vec<Experiment>> {
    let paths = list(dir, FINISHED)?;
    if paths.is_empty() {
        let next = match list(dir, PARTIAL)?.is_empty() {
            true => "`heapfit run SPEC` makes them",
            false => "its run is unfinished, and the same `heapfit run` command completes it",
        };
        refuse!("{} holds no finished records: {next}", dir.display());
    }
    paths.iter().map(|path| read(path)).collect()
}

/// Reads a finished file. Its records are in the order of its header's cells.
pub fn read(path: &Path) -> Result<Experiment> {
    let bytes = fs::read(path).bad_input(format!("cannot read {}", path.display()))?;
    let (experiment, ended) = parse(path, &bytes)?;
    let (found, planned) = (experiment.records.len(), experiment.header.cells.len());
    if !ended || found != planned {
        let marker = if ended { "" } else { " and no end marker" };
        refuse!("{} is unfinished: it has {found} of {planned} cells{marker}", path.display());
    }
    Ok(experiment)
}

/// Reads what there is of a file, which a kill may have cut off in the middle of a line.
pub fn read_partial(path: &Path) -> Result<Experiment> {
    let bytes = fs::read(path).bad_input(format!("cannot read {}", path.display()))?;
    let whole_lines = bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
    Ok(parse(path, &bytes[..whole_lines])?.0)
}

/// What a file holds, and whether it has an end marker.
fn parse(path: &Path, bytes: &[u8]) -> Result<(Experiment, bool)> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let damaged = |line: usize| format!("{}:{line}: damaged record", path.display());
    let text = text::decode(bytes).bad_input(path.display())?;
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let Some((at, first)) = lines.next() else { refuse!("{} is empty", path.display()) };
    let header = serde_json::from_str::<Line<Header, ()>>(first);
    if !matches!(&header, Ok(Line::Header(header)) if (1..=FORMAT).contains(&header.format))
        && let Ok(Line::<Versioned, ()>::Header(Versioned { format })) = serde_json::from_str(first)
        && !(1..=FORMAT).contains(&format)
    {
        refuse!(
            "{} has record format version {format}, and this heapfit reads up to {FORMAT}: \
             a newer format needs a newer heapfit",
            path.display()
        );
    }
    let Line::Header(mut header) = header.bad_input(damaged(at))? else {
        refuse!("{}: the file does not start with a header", damaged(at));
    };
    let is_format_1 = header.format == 1;
    if is_format_1 {
        format_1::upgrade_header(&mut header);
    }
    let name = &header.plan.name;
    if Path::new(name).file_name() != Some(name.as_ref()) {
        refuse!("{}: `{name}` cannot be an experiment's name", damaged(at));
    }
    if !header.cells.is_sorted() {
        refuse!("{}: the planned cells are out of order", damaged(at));
    }
    let mut planned = HashMap::new();
    for (place, cell) in header.cells.iter().enumerate() {
        let Some(variant) = header.plan.variants.get(cell.variant) else {
            refuse!("{}: a planned cell names no variant", damaged(at));
        };
        planned.insert((variant.label.as_str(), cell.n), place);
    }
    let (mut slots, mut ended) = (header.cells.iter().map(|_| None).collect::<Vec<_>>(), false);
    for (count, (at, line)) in lines.enumerate() {
        match serde_json::from_str::<Line<(), Record>>(line) {
            Ok(Line::Cell(record)) if !record.is_even() => {
                refuse!("{}: a series has columns of unequal length", damaged(at))
            }
            Ok(Line::Cell(mut record)) if !ended => {
                match planned.get(&(&*record.variant, record.n)) {
                    Some(&place) if slots[place].is_none() => {
                        if is_format_1 {
                            format_1::upgrade_record(&mut record, line, &header)
                                .bad_input(damaged(at))?;
                        }
                        slots[place] = Some(record);
                    }
                    _ => refuse!("{}: the cell is repeated or was not planned", damaged(at)),
                }
            }
            Ok(Line::End { cells }) if !ended && cells == count => ended = true,
            Ok(Line::End { cells }) => {
                refuse!("{}: the end marker counts {cells} cells, not {count}", damaged(at))
            }
            Ok(_) => refuse!("{}: the line is out of place", damaged(at)),
            Err(cause) => refuse!("{}: {cause}", damaged(at)),
        }
    }
    let records = slots.into_iter().flatten().collect();
    Ok((Experiment { header, records }, ended))
}
