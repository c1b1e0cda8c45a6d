//! The first rows of a file, and what their values show of its shape.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use csv::ByteRecord;

/// How many rows are looked at.
const ROWS: usize = 1000;
/// Titles, headers and footers may be up to this share of a short table's lines.
const ODD_LINES: f64 = 0.4;
/// The most rows above the data.
pub const HEADINGS: usize = 10;

/// What stands between the fields of a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separator {
    /// A line is one field.
    None,
    Byte(u8),
    /// Runs of spaces, as for awk.
    Spaces,
}

pub const TAB: Separator = Separator::Byte(b'\t');
/// The least likely to be part of a value comes first.
pub const MARKS: [Separator; 4] =
    [TAB, Separator::Byte(b';'), Separator::Byte(b'|'), Separator::Byte(b',')];

impl Separator {
    /// Without a byte of its own the reader gives whole lines, since text has no NUL.
    pub fn reader<R: Read>(self, text: R, quoting: bool) -> csv::Reader<R> {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).buffer_capacity(1 << 16).quoting(quoting);
        builder.delimiter(if let Self::Byte(byte) = self { byte } else { 0 }).from_reader(text)
    }

    /// Whether a quoted cell took in lines that are each a row of `width`, so that its quotes are
    /// more likely to be plain characters.
    pub fn swallows_rows(self, row: &ByteRecord, width: usize) -> bool {
        let Self::Byte(byte) = self else { return false };
        row.iter().filter(|cell| cell.contains(&b'\n') || cell.contains(&b'\r')).any(|cell| {
            let lines = cell.split(|c| matches!(c, b'\n' | b'\r')).filter(|line| !line.is_empty());
            let marks = cell.iter().filter(|&&c| c == byte).count();
            marks > 0 && marks + row.len() - 1 == lines.count() * width.saturating_sub(1)
        })
    }
}

/// A cell without the space and the quotes around it.
pub fn bare(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inside @ .., b'"'] => inside.trim_ascii(),
        cell => cell,
    }
}

pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// A line such as `----+----`, which psql and Markdown put under a header.
pub fn is_rule(line: &[u8]) -> bool {
    line.iter().all(|byte| b"-+=|: ".contains(byte))
        && line.windows(3).any(|run| run == b"---" || run == b"===")
}

fn has_digit(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit())
}

/// A number, a time or an address.
fn is_figure(cell: &str) -> bool {
    has_digit(cell) && cell.chars().all(|c| c.is_ascii_digit() || ".,:+-/TZ".contains(c))
        || cell.starts_with("0x")
}

pub struct Row {
    /// The offsets of its start and of the next row.
    pub start: u64,
    pub end: u64,
    pub cells: Vec<String>,
}

impl Row {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// The rows that have text, under one separator.
pub struct FirstRows {
    pub separator: Separator,
    pub quoting: bool,
    pub rows: Vec<Row>,
}

impl FirstRows {
    pub fn new(start: &[u8], separator: Separator, quoting: bool, most: usize) -> Self {
        let (mut reader, mut rows) = (separator.reader(start, quoting), Vec::new());
        let mut record = ByteRecord::new();
        while rows.len() < most && reader.read_byte_record(&mut record).unwrap_or(false) {
            let text = |cell: &[u8]| String::from_utf8_lossy(bare(cell)).into_owned();
            let cells = match separator {
                Separator::Spaces => words(record.as_slice()).map(text).collect(),
                _ => record.iter().map(text).collect(),
            };
            let row = Row {
                start: record.position().map_or(0, csv::Position::byte),
                end: reader.position().byte(),
                cells,
            };
            rows.extend(Some(row).filter(|row| row.filled() > 0 && !is_rule(record.as_slice())));
        }
        Self { separator, quoting, rows }
    }

    /// The first rows, read as the tools that write this separator mean them.
    pub fn of(start: &[u8], separator: Separator, most: Option<usize>) -> Self {
        let quoting = match separator {
            Separator::Spaces => false,
            // A TSV's quotes are plain characters, unless they hold a tab or a line end of a cell's own.
            TAB => {
                let rows = || TAB.reader(start, true).into_byte_records().flatten();
                let width = rows().take(HEADINGS).map(|row| row.len()).max().unwrap_or(0);
                let is_quoted =
                    |row: &ByteRecord| row.as_slice().iter().any(|c| b"\t\r\n\"".contains(c));
                let mut quoted = rows().filter(is_quoted).peekable();
                let is_sound =
                    |row: ByteRecord| row.len() == width && !TAB.swallows_rows(&row, width);
                start.contains(&b'"') && quoted.peek().is_some() && quoted.all(is_sound)
            }
            _ => true,
        };
        Self::new(start, separator, quoting, most.unwrap_or(ROWS))
    }

    /// Each line as it is.
    pub fn lines(start: &[u8]) -> Self {
        Self::new(start, Separator::None, false, ROWS)
    }

    /// The commonest number of cells.
    pub fn width(&self) -> usize {
        let mut counts = HashMap::<usize, usize>::new();
        self.rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_default() += 1);
        counts.into_iter().max_by_key(|&(width, count)| (count, width)).map_or(0, |most| most.0)
    }

    /// Whether `holds` for all rows but the few that titles and footers account for.
    pub fn mostly(&self, holds: impl Fn(&[String]) -> bool) -> bool {
        let (all, odd) =
            (self.rows.len() as f64, self.rows.iter().filter(|row| !holds(&row.cells)).count());
        (odd as f64) < (ODD_LINES * all).min(HEADINGS as f64 + 0.1 * all)
    }

    /// Whether its lines plainly have several fields.
    pub fn is_table(&self) -> bool {
        if self.separator != Separator::Spaces {
            return self.mostly(|cells| cells.len() > 1);
        }
        // Names and phrases have spaces too, so there must be more to go on.
        let width = self.width();
        let is_even = width > 1 && self.mostly(|cells| cells.len() == width);
        let figures = (0..width)
            .filter(|&i| self.mostly(|cells| cells.get(i).is_some_and(|c| is_figure(c))))
            .count();
        let ends_in_a_count =
            self.mostly(|cells| cells.len() > 1 && cells.last().is_some_and(|c| is_figure(c)));
        let has_verbs = |i: usize| {
            let values: HashSet<_> = self.rows.iter().filter_map(|row| row.cells.get(i)).collect();
            values.len() * 20 <= self.rows.len()
                && values.iter().all(|word| word.to_uppercase() == **word)
        };
        figures > 1 || ends_in_a_count || is_even && (figures > 0 || (0..width).any(has_verbs))
    }

    /// How many rows at the top are titles or a header: those that have too few cells, or only
    /// letters where the rows below have digits.
    pub fn headings(&self) -> usize {
        let below = &self.rows[self.rows.len().div_ceil(2).min(HEADINGS)..];
        // The last row may be a footer.
        let below = &below[..below.len() - usize::from(below.len() > 2)];
        let width = below.iter().map(|row| row.filled()).min().unwrap_or(0);
        let all_have = |i: usize, test: fn(&str) -> bool| {
            below.iter().all(|row| row.cells.get(i).is_some_and(|c| test(c)))
        };
        let differs = |row: &Row, i: usize| {
            let tests: [fn(&str) -> bool; 2] = [has_digit, is_figure];
            tests.iter().any(|&test| {
                all_have(i, test) && row.cells.get(i).is_none_or(|c| !c.is_empty() && !test(c))
            })
        };
        let is_heading = |row: &&Row| {
            // A value of data that lacks its digits, such as NULL, has others beside it that do not.
            let is_data = row.cells.len() >= width
                && (0..width).any(|i| all_have(i, is_figure) && is_figure(&row.cells[i]));
            !is_data && (row.filled() == 1 && width > 1 || (0..width).any(|i| differs(row, i)))
        };
        self.rows.iter().take(HEADINGS).take_while(is_heading).count()
    }

    /// Whether row number `i` could be a header whose values look like the rest.
    pub fn may_be_header(&self, i: usize) -> bool {
        let Some((row, below)) = self.rows.get(i..).and_then(<[Row]>::split_first) else {
            return false;
        };
        let recurs =
            |(i, cell): (usize, &String)| below.iter().any(|row| row.cells.get(i) == Some(cell));
        !row.cells.iter().any(|cell| has_digit(cell) || cell.contains('/'))
            && !row.cells.iter().enumerate().any(recurs)
    }
}
