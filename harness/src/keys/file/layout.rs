//! Works out where a file's keys are. Where that is in doubt it refuses, with the setting to add.

use anyhow::Result;

use super::open::line_at;
use super::sample::{FirstRows, HEADINGS, MARKS, Row, Separator, is_rule, words};
use super::{Column, FileKeys};
use crate::base::error::{refuse, suggest};

const WHOLE_LINES: &str = "whole_lines = true if each line is one key";

/// Which part of a row is its key.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// All of it, whatever it looks like.
    Verbatim,
    Cell(usize),
    /// The field of a JSON object, which may be a path with dots.
    Field(String),
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub separator: Separator,
    pub quoting: bool,
    pub part: Part,
    pub size: Option<Part>,
    pub count: Option<Part>,
    /// Whether the key is known only as what stands beside a size or a count.
    pub is_pair: bool,
    /// Whether each line is a count and then a key that may have spaces, as `uniq -c` writes it.
    pub is_counted_lines: bool,
    /// The cells in a row.
    pub width: usize,
    /// The offset of the first row of data.
    pub start: u64,
    /// The header's cells, which may come again where files were joined.
    pub header: Vec<String>,
}

impl Layout {
    fn lines(part: Part) -> Self {
        Self {
            separator: Separator::None,
            quoting: false,
            part,
            size: None,
            count: None,
            is_pair: false,
            is_counted_lines: false,
            width: 1,
            start: 0,
            header: Vec::new(),
        }
    }

    fn table(sample: &FirstRows, column: usize, header: Option<&Row>) -> Self {
        Self {
            separator: sample.separator,
            quoting: sample.quoting,
            width: header
                .filter(|row| row.filled() > 1)
                .map_or(sample.width(), |row| row.cells.len()),
            start: header.map_or(0, |row| row.end),
            header: header.map_or(Vec::new(), |row| row.cells.clone()),
            ..Self::lines(Part::Cell(column))
        }
    }

    /// The layout of the file that begins with `start`.
    pub fn find(start: &[u8], keys: &FileKeys) -> Result<Self> {
        if start.trim_ascii().is_empty() && keys.column.is_none() {
            return Self::around(start, None, keys);
        }
        if is_counted_lines(start, keys) {
            let (separator, count) = (Separator::Spaces, Some(Part::Cell(0)));
            return Ok(Self {
                separator,
                count,
                is_counted_lines: true,
                width: 2,
                ..Self::lines(Part::Cell(1))
            });
        }
        let amount = keys.size_column.as_ref().or(keys.count_column.as_ref());
        let mut layout = Self::around(start, keys.column.as_ref().or(amount), keys)?;
        if keys.column.is_none() && amount.is_some() {
            let (Part::Cell(place @ ..2), 2) = (&layout.part, layout.width) else {
                refuse!(
                    "its rows are not just a key and a number: under [keys], set `column` to the one that holds the key"
                );
            };
            (layout.part, layout.is_pair) = (Part::Cell(1 - place), true);
        }
        let beside =
            |column: &Option<Column>| column.as_ref().map(|it| layout.beside(it)).transpose();
        Ok(Self { size: beside(&keys.size_column)?, count: beside(&keys.count_column)?, ..layout })
    }

    /// Where another column is, in rows like the key's.
    fn beside(&self, column: &Column) -> Result<Part> {
        let part = match (column, &self.part) {
            (Column::Name(name), Part::Field(_)) => Part::Field(name.clone()),
            (Column::Number(number), Part::Cell(_)) if *number <= self.width => {
                Part::Cell(number - 1)
            }
            (Column::Number(_), _) => refuse!("its rows have no column {column}"),
            (Column::Name(name), _) => match places(&self.header, name)[..] {
                [place] => Part::Cell(place),
                [] => refuse!(
                    "the header has no column {column}: {}",
                    suggest(name, self.header.iter().map(|name| &**name))
                ),
                _ => refuse!("the header has two columns named {column}"),
            },
        };
        if let Column::Number(number) = column
            && let Some(name) =
                self.header.get(number - 1).filter(|name| name.starts_with(char::is_numeric))
        {
            refuse!(
                "its first row has `{name}` in column {number}, which is neither a name nor a whole number in plain digits"
            );
        } else if part == self.part {
            refuse!("column {column} holds the keys, so it cannot be their size or count too");
        }
        Ok(part)
    }

    /// The layout in which `column` holds the keys.
    fn around(start: &[u8], column: Option<&Column>, keys: &FileKeys) -> Result<Self> {
        if start.contains(&0) {
            refuse!(
                "it holds NUL bytes, so it is not text in UTF-8: save it as UTF-8 or, for a binary trace of libCacheSim, set format = \"oracle-general\""
            );
        }
        let lines = FirstRows::lines(start);
        let is_json = lines.mostly(|line| {
            line[0].starts_with('{') && line[0].trim_end_matches(',').ends_with('}')
        });
        let opens = |line: &str| {
            line == "{"
                || line
                    .strip_prefix('[')
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['{', '"']))
        };
        if !keys.whole_lines && lines.rows.first().is_some_and(|first| opens(&first.cells[0])) {
            refuse!(
                "{} starts a JSON array or document: write one object a line, as `jq -c '.[]'` does, or under [keys] set {WHOLE_LINES}",
                quote(start, &lines.rows[0])
            );
        }
        match (column, keys.whole_lines) {
            (None, true) => Ok(Self::lines(Part::Verbatim)),
            (Some(_), true) => {
                refuse!("`column` and `whole_lines` both say where the keys are: give one")
            }
            (Some(Column::Name(name)), _) if is_json => Ok(Self::lines(Part::Field(name.clone()))),
            (_, _) if is_json => {
                refuse!(
                    "{} is a JSON object: under [keys], set column = \"NAME\" to the field that holds the key, or {WHOLE_LINES}",
                    quote(start, &lines.rows[0])
                )
            }
            (Some(Column::Name(name)), _) => by_name(start, name),
            (Some(Column::Number(number)), _) => by_number(start, *number, keys.header),
            (None, _) => {
                let name =
                    keys.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
                require_plain(start, &lines, name.contains(".csv") || name.contains(".tsv"))
                    .map(|()| Self::lines(Part::Cell(0)))
            }
        }
    }
}

/// Whether `keys` asks for a count and then a key, from lines that `uniq -c` could have written.
fn is_counted_lines(start: &[u8], keys: &FileKeys) -> bool {
    let asks_for_pair = keys.count_column == Some(Column::Number(1))
        && matches!(keys.column, None | Some(Column::Number(2)))
        && keys.size_column.is_none()
        && keys.header != Some(true);
    let lines =
        || start.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.trim_ascii().is_empty());
    let starts_with_count = |line: &[u8]| {
        let count = line.trim_ascii_start().split(|&byte| byte == b' ').next();
        count.is_some_and(|count| count.iter().all(u8::is_ascii_digit))
    };
    // Unpadded lines that all have the same number of fields are a table, whose second column is meant.
    let is_table = || {
        let width = lines().next().map(|line| words(line).count());
        keys.column.is_some()
            && lines().all(|line| line[0] != b' ' && Some(words(line).count()) == width)
    };
    asks_for_pair && lines().all(starts_with_count) && !is_table()
}

/// A row's line and its text, for a message.
fn quote(start: &[u8], row: &Row) -> String {
    let text = String::from_utf8_lossy(&start[row.start as usize..row.end as usize]);
    let text: String =
        text.trim().chars().take(80).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("line {}, `{text}`,", line_at(start, row.start))
}

/// The rows under the separator that makes a table of them. One that gives even rows comes first.
fn as_table(start: &[u8]) -> Option<FirstRows> {
    let samples =
        MARKS.into_iter().chain([Separator::Spaces]).map(|mark| FirstRows::of(start, mark, None));
    samples.filter(FirstRows::is_table).min_by_key(|sample| {
        let width = sample.width();
        !sample.mostly(|cells| cells.len() == width)
    })
}

/// Refuses lines that are not simply keys.
fn require_plain(start: &[u8], lines: &FirstRows, is_named_a_table: bool) -> Result<()> {
    let marked = || {
        MARKS
            .into_iter()
            .map(|mark| FirstRows::of(start, mark, None))
            .find(|sample| is_named_a_table && sample.rows.iter().any(|row| row.cells.len() > 1))
    };
    if let Some(table) = as_table(start).or_else(marked) {
        let row = table
            .rows
            .iter()
            .take(HEADINGS)
            .rev()
            .max_by_key(|row| row.cells.len())
            .unwrap_or(&table.rows[0]);
        let (row, fields) = (quote(start, row), row.cells.len());
        if lines.rows.len() == 1 {
            refuse!(
                "{row} is all of it, and has {fields} fields: put one key on each line, or under [keys] set {WHOLE_LINES}"
            );
        }
        refuse!(
            "{row} has {fields} fields: under [keys], set `column` to the name or the number of the one that holds the key, such as column = 2, or {WHOLE_LINES}. Each line counts as one use of one key, unless `count_column` says how many, or format = \"arc\" makes it a range of blocks"
        );
    }
    let Some(first) = lines.rows.first() else { return Ok(()) };
    let is_ruled = start[first.end as usize..]
        .trim_ascii_start()
        .split(|c| b"\r\n".contains(c))
        .next()
        .is_some_and(is_rule);
    let headings = if lines.rows.len() > 3 { lines.headings() } else { 0 };
    if is_ruled || headings > 0 {
        let header = &lines.rows[headings.saturating_sub(1)];
        refuse!(
            "{} looks like a header: under [keys], set column = {:?}, or {WHOLE_LINES}",
            quote(start, header),
            header.cells[0]
        );
    }
    Ok(())
}

fn by_number(start: &[u8], number: usize, has_header: Option<bool>) -> Result<Layout> {
    let spaced = || {
        Some(FirstRows::of(start, Separator::Spaces, None))
            .filter(|rows| rows.mostly(|cells| cells.len() > 1))
    };
    let sample = as_table(start)
        .or_else(spaced)
        .unwrap_or_else(|| FirstRows::of(start, Separator::None, None));
    let Some(widest) = sample.rows.iter().rev().max_by_key(|row| row.cells.len()) else {
        return Ok(Layout::lines(Part::Cell(0)));
    };
    if number > widest.cells.len() {
        refuse!("{} has no column {number}", quote(start, widest));
    }
    let headings = sample.headings();
    let has_names = headings > 0 && sample.rows[headings - 1].filled() >= sample.width().min(2);
    // Titles stand above a header. An odd row below one may as well be data with a bad value.
    let header =
        sample.rows[..headings].iter().position(|row| row.filled() >= sample.width().max(2));
    if let Some(odd) = header.and_then(|header| sample.rows[..headings].get(header + 1))
        && has_header != Some(false)
    {
        refuse!(
            "{} is unlike the rows below it, and may be a header or data: mend it, or give the columns by their names",
            quote(start, odd)
        );
    }
    let skipped = match has_header {
        Some(false) => 0,
        _ if has_names => headings,
        Some(true) => headings + 1,
        None if sample.may_be_header(headings) => {
            refuse!(
                "{} may be a header or data: under [keys], set header = true or header = false",
                quote(start, &sample.rows[headings])
            )
        }
        None => headings,
    };
    let mut layout = Layout::table(
        &sample,
        number - 1,
        skipped.checked_sub(1).and_then(|last| sample.rows.get(last)),
    );
    // In one column of words, a key may well be the header's own word.
    layout.header.retain(|_| layout.width > 1);
    Ok(layout)
}

/// Which of a header's cells are `name`.
fn places(cells: &[String], name: &str) -> Vec<usize> {
    let wanted = name.trim().to_lowercase();
    Vec::from_iter((0..cells.len()).filter(|&i| cells[i].to_lowercase() == wanted))
}

/// Finds the header: the first row that has `name`, unless that is a title above another that has it.
fn by_name(start: &[u8], name: &str) -> Result<Layout> {
    let places = |row: &Row| places(&row.cells, name);
    let separators = [Separator::None].into_iter().chain(MARKS).chain([Separator::Spaces]);
    let samples: Vec<FirstRows> =
        separators.map(|separator| FirstRows::of(start, separator, None)).collect();
    let mut found = Vec::new();
    for sample in &samples {
        let is_plausible = sample.separator != Separator::Spaces
            || sample.mostly(|cells| cells.len() >= sample.width().max(2));
        let rows = sample
            .rows
            .iter()
            .enumerate()
            .filter(|(_, row)| is_plausible && !places(row).is_empty());
        found.extend(rows.take(HEADINGS).map(|(place, row)| (place, row, sample)));
    }
    let Some(first) = found.iter().map(|found| found.0).min() else {
        let names =
            samples.iter().flat_map(|sample| sample.rows.iter().take(5)).flat_map(|row| &row.cells);
        let names = names
            .filter(|name| (1..60).contains(&name.len()) && !name.contains([',', ';', '\t', '|']));
        refuse!("no row has a column `{name}`: {}", suggest(name, names.map(|name| &**name)));
    };
    found.retain(|found| found.0 <= first + HEADINGS);
    // Words of a title or of a cell are the last resort, and a row of one cell the one before.
    found.sort_by_key(|(_, row, sample)| {
        (
            sample.separator == Separator::Spaces && !sample.is_table(),
            row.filled() == 1,
            sample.separator == Separator::Spaces,
            row.end,
        )
    });
    let (_, row, sample) = found[0];
    match places(row)[..] {
        [column] => {
            Ok(Layout { width: row.cells.len(), ..Layout::table(sample, column, Some(row)) })
        }
        _ => refuse!("line {} has two columns named `{name}`", line_at(start, row.start)),
    }
}
