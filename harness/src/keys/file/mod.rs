//! Reads real keys: one a line, one column of a table, or one field of JSON Lines.

mod entries;
mod gzip;
mod layout;
mod number;
mod open;
mod published;
mod rows;
mod sample;
mod settings;
pub(crate) mod window;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{Cursor, Read};
use std::path::PathBuf;

use anyhow::Result;
use csv::ByteRecord;
use serde_json::{Value, value::RawValue};

pub use entries::Entries;
pub(crate) use open::{bytes as unpacked, reject_tar_archive};
pub use settings::{Column, FileKeys, Format, KeyType};

use crate::base::error::{Blame, refuse};
use layout::{Layout, Part};
use open::MAX_LINE_BYTES;
use rows::Rows;
use sample::{Separator, bare, is_rule, words};

/// The longest key.
pub const MAX_KEY_BYTES: usize = 64 << 10;
/// Put after the input. An unclosed quote swallows it, which the CSV reader would not report.
const LAST_ROW: &str = "\u{1}end\u{1}";
/// The largest size or count, of which a batch's sum still fits a word.
const MAX_AMOUNT: u64 = 1 << 48;
/// How PostgreSQL and MySQL export a null.
const NULL_CELL: &str = "\\N";
/// How logs and exports write a size that is unknown, or of an empty response.
const MISSING_SIZES: [&str; 4] = ["-", "null", "NULL", NULL_CELL];
/// What a spreadsheet calls its last row.
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "total:"];

/// A JSON object whose values are still text, since a tree of them can take 100 times the memory.
type Object = BTreeMap<String, Box<RawValue>>;

/// A stream of a file's keys, repeats included.
pub struct KeyFile {
    path: PathBuf,
    layout: Layout,
    rows: Rows,
    row: ByteRecord,
    /// A row that was read ahead.
    next: Option<ByteRecord>,
    /// The row as JSON, and its key.
    object: Object,
    field: String,
}

/// A line such as `(3 rows)`, which databases print under a result.
fn is_row_count(line: &[u8]) -> bool {
    let inside = line.strip_prefix(b"(").and_then(|rest| rest.strip_suffix(b")"));
    let rest = inside.filter(|rest| rest.first().is_some_and(u8::is_ascii_digit));
    rest.and_then(|rest| words(rest).nth(1)).is_some_and(|word| word.starts_with(b"row"))
}

/// Whether `value` is a whole number below 2^53, from which a float has lost no digit.
fn is_exact_integer(value: f64) -> bool {
    value.fract() == 0.0 && value.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64
}

impl KeyFile {
    /// Opens a file, and finds where its keys are.
    pub fn open(keys: &FileKeys) -> Result<Self> {
        let what = keys.name();
        let (mut text, mut start) = (open::text(&keys.path).bad_input(&what)?, Vec::new());
        if let Err(cause) = text.by_ref().take(MAX_LINE_BYTES as u64).read_to_end(&mut start) {
            refuse!("{what}, line {}: {cause}", open::line_at(&*start, u64::MAX));
        }
        reject_tar_archive(&start).bad_input(&what)?;
        let whole_lines = start
            .iter()
            .rposition(|byte| matches!(byte, b'\n' | b'\r'))
            .filter(|_| start.len() == MAX_LINE_BYTES);
        let layout =
            Layout::find(&start[..whole_lines.unwrap_or(start.len())], keys).bad_input(&what)?;
        let text = Cursor::new(start).chain(text).chain(Cursor::new(format!("\n{LAST_ROW}\n")));
        let (rows, row) = (Rows::new(Box::new(text), &layout).bad_input(&what)?, ByteRecord::new());
        Ok(Self {
            path: keys.path.clone(),
            layout,
            rows,
            row,
            next: None,
            object: Object::new(),
            field: String::new(),
        })
    }

    #[cold]
    fn refuse<T>(&self, cause: impl Display) -> Result<T> {
        let offset = self.row.position().map_or(0, csv::Position::byte);
        let line = open::line_at(open::text(&self.path)?, offset);
        refuse!("key file {}, line {line}: {cause}", self.path.display())
    }

    /// Moves to the next row that has text, and says whether there is one.
    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        loop {
            if let Some(next) = self.next.take() {
                self.row = next;
            } else if let Err(cause) = self.rows.read(&mut self.row) {
                return self.refuse(cause);
            }
            let text = self.row.as_slice();
            if self.row.is_empty() || text == LAST_ROW.as_bytes() {
                return Ok(false);
            } else if text.ends_with(b"\x01\n") {
                return self.refuse("a quote is never closed");
            } else if self.layout.part == Part::Verbatim && !text.trim_ascii().is_empty() {
                return Ok(true);
            }
            match text.trim_ascii() {
                [] => {}
                [b'-' | b'+' | b'=' | b':', ..] if self.layout.start > 0 && is_rule(text) => {}
                line @ [b'(', ..] if is_row_count(line) => {}
                _ => return Ok(true),
            }
        }
    }

    #[inline(always)]
    fn get_raw_cell(&self, column: usize) -> Option<&[u8]> {
        match self.layout.separator {
            Separator::Spaces if self.layout.is_counted_lines && column == 1 => {
                let line = self.row.as_slice().trim_ascii();
                Some(line[words(line).next()?.len()..].trim_ascii())
            }
            Separator::Spaces => words(self.row.as_slice()).nth(column).map(bare),
            sample::TAB if !self.layout.quoting => self.row.get(column).map(bare),
            _ => self.row.get(column).map(<[u8]>::trim_ascii),
        }
    }

    /// Returns a cell's text, which is empty for a null.
    #[inline(always)]
    fn cell(&self, column: usize) -> Option<&[u8]> {
        self.get_raw_cell(column).map(|cell| if cell == NULL_CELL.as_bytes() { &[] } else { cell })
    }

    /// Refuses a row whose cells do not line up with the others'.
    #[inline(always)]
    fn check_shape(&self, column: usize) -> Result<()> {
        let (Layout { separator, width, quoting, .. }, cells) = (&self.layout, self.row.len());
        match separator {
            Separator::None | Separator::Spaces if cells > 1 => self.refuse("it holds NUL bytes: save it as UTF-8"),
            Separator::Spaces if self.cell(column).is_none() => self.refuse(format!("it has no column {}", column + 1)),
            Separator::Spaces if self.layout.is_pair && self.cell(2).is_some() => {
                self.refuse("it has more than a key and a number: separate the two with a tab")
            }
            Separator::None | Separator::Spaces => Ok(()),
            _ if *quoting && separator.swallows_rows(&self.row, *width) => {
                self.refuse("a quote here takes in the rows below it: quote the whole cell, and double the quote inside it")
            }
            _ if cells == *width => Ok(()),
            // A line with no separator at all is a footer more often than a row.
            _ if cells <= column.max(1) || self.row.iter().skip(*width).any(|cell| !cell.trim_ascii().is_empty()) => {
                self.refuse(format!("{cells} cells, where the other rows have {width}"))
            }
            _ => Ok(()),
        }
    }

    /// Whether the row is the header again, as where files were joined.
    fn repeats_header(&self, column: usize) -> Result<bool> {
        let is_name = |i: usize| {
            let cell = self.cell(i).unwrap_or_default();
            let cell = bare(cell.strip_prefix("\u{feff}".as_bytes()).unwrap_or(cell));
            self.layout.header.get(i).is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(cell))
        };
        if !is_name(column) || !(0..self.layout.header.len()).all(is_name) {
            return Ok(false);
        } else if self.layout.width == 1 {
            return self.refuse("it repeats the header: remove it or, if it is a key, set column = 1 and header = true");
        }
        Ok(true)
    }

    /// Refuses a last row that is called a total.
    #[inline(always)]
    fn check_totals(&mut self) -> Result<()> {
        match self.row.as_slice().trim_ascii_start().first().map(u8::to_ascii_lowercase) {
            Some(first)
                if first != b'"' && TOTALS.iter().all(|total| total.as_bytes()[0] != first) =>
            {
                Ok(())
            }
            _ => self.check_first_cell(),
        }
    }

    fn check_first_cell(&mut self) -> Result<()> {
        let first = self.row.iter().map(<[u8]>::trim_ascii).find(|cell| !cell.is_empty());
        let first = if self.layout.separator == Separator::Spaces { self.cell(0) } else { first };
        if TOTALS
            .iter()
            .any(|total| total.as_bytes().eq_ignore_ascii_case(first.unwrap_or_default()))
        {
            let row = self.row.clone();
            let is_last = !self.advance()?;
            self.next = Some(std::mem::replace(&mut self.row, row));
            if is_last {
                return self.refuse("the last row looks like a row of totals: remove it or, if it is data, move it up");
            }
        }
        Ok(())
    }

    /// The text of the field `name` of the row's object, which is empty for a null.
    fn field(&self, name: &str) -> Result<String> {
        let object = &self.object;
        let nested = || {
            let mut parts = name.split('.');
            let outermost = object.get(parts.next()?)?.clone();
            parts.try_fold(outermost, |value, part| {
                serde_json::from_str::<Object>(value.get()).ok()?.remove(part)
            })
        };
        let scalar = |value: Box<RawValue>| {
            let text = Some(value.get()).filter(|text| !text.starts_with(['{', '[']));
            serde_json::from_str(text?).ok()
        };
        match object.get(name).cloned().or_else(nested).map(scalar) {
            Some(Some(Value::String(text))) => Ok(text.trim_ascii().into()),
            Some(Some(Value::Number(number))) if !number.is_f64() => Ok(number.to_string()),
            // A data frame writes whole numbers as floats if their column has gaps.
            Some(Some(Value::Number(number))) if number.as_f64().is_some_and(is_exact_integer) => {
                Ok(format!("{:.0}", number.as_f64().unwrap_or_default()))
            }
            Some(Some(Value::Null)) => Ok(String::new()),
            Some(_) => {
                self.refuse(format!("`{name}` is neither text nor a whole number of 64 bits"))
            }
            None => self.refuse(format!(
                "it has no field `{name}`: {}",
                crate::base::error::suggest(name, object.keys().map(|field| &**field))
            )),
        }
    }

    /// Moves to the next row that has a key, and says whether there is one.
    #[inline(always)]
    fn find_key(&mut self) -> Result<bool> {
        while self.advance()? {
            let has_key = match self.layout.part {
                Part::Verbatim => self.check_shape(0).map(|()| true)?,
                Part::Field(ref name) => {
                    let line = self.row.as_slice().trim_ascii();
                    self.object = serde_json::from_slice(line.strip_suffix(b",").unwrap_or(line))
                        .or_else(|cause| {
                        self.refuse(format!("it is not one JSON object: {cause}"))
                    })?;
                    self.field = self.field(name)?;
                    !self.field.is_empty()
                }
                Part::Cell(column) => {
                    self.check_shape(column)?;
                    self.check_totals()?;
                    self.cell(column).is_some_and(|cell| !cell.is_empty())
                        && (self.layout.header.is_empty() || !self.repeats_header(column)?)
                }
            };
            if has_key {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The row's size or count.
    fn amount(&self, part: &Part, what: &str) -> Result<u64> {
        let text = match part {
            Part::Verbatim => String::from_utf8_lossy(&self.row[0]),
            Part::Cell(column) => {
                String::from_utf8_lossy(self.get_raw_cell(*column).unwrap_or_default())
            }
            Part::Field(name) => Some(self.field(name)?)
                .filter(|text| !text.is_empty())
                .unwrap_or("null".into())
                .into(),
        };
        match number::parse_amount(&text) {
            Some(amount @ ..=MAX_AMOUNT) => Ok(amount),
            None if self.layout.size.as_ref() == Some(part) && MISSING_SIZES.contains(&&*text) => {
                Ok(0)
            }
            _ if text.is_empty() => self.refuse(format!("it has no {what}")),
            _ => self.refuse(format!(
                "the {what} `{}` is not a whole number from 0 to 2^48, in plain digits",
                number::shown(&text)
            )),
        }
    }

    /// Moves to the next row that has a key, and gives its size and its count.
    #[inline(always)]
    fn next_row(&mut self) -> Result<Option<(u64, u64)>> {
        if !self.find_key()? {
            return Ok(None);
        }
        let amount =
            |part: &Option<Part>, what| part.as_ref().map_or(Ok(1), |part| self.amount(part, what));
        Ok(Some((amount(&self.layout.size, "size")?, amount(&self.layout.count, "count")?)))
    }

    /// The row's key, without the space around it.
    #[inline(always)]
    fn key_bytes(&self) -> &[u8] {
        match self.layout.part {
            Part::Verbatim => self.row[0].trim_ascii(),
            Part::Field(_) => self.field.as_bytes(),
            Part::Cell(column) => self.cell(column).unwrap_or_default(),
        }
    }

    #[inline(always)]
    fn key(&self) -> Result<&str> {
        match str::from_utf8(self.key_bytes()) {
            Ok(key) if key.len() > MAX_KEY_BYTES => {
                self.refuse("the key is longer than the limit of 64 KiB")
            }
            Ok(key) if key.as_bytes().contains(&0) => self.refuse("the key holds a NUL byte"),
            Ok(key) => Ok(key),
            Err(_) => self.refuse("this is not UTF-8: save the file as UTF-8"),
        }
    }

    /// The next key. Blank lines and empty cells are passed over. Call it no more once it has
    /// given `None`.
    pub fn next_key(&mut self) -> Result<Option<&str>> {
        if self.find_key()? { self.key().map(Some) } else { Ok(None) }
    }
}
