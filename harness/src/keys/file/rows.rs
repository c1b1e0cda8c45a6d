//! Splits a text into rows.

use std::io::{self, BufRead, BufReader, Read, Take};

use csv::{ByteRecord, Position};

use super::layout::Layout;
use super::open::{MAX_LINE_BYTES, Reader};
use super::sample::Separator;

/// The most that is read for one row, so that an unclosed quote cannot fill memory.
const MAX_ROW_BYTES: u64 = 2 * MAX_LINE_BYTES as u64;

pub enum Rows {
    Table(Box<csv::Reader<Take<Reader>>>),
    /// Where there are no quotes or separators to look for, this takes a third of the time.
    Lines {
        text: BufReader<Reader>,
        offset: u64,
        begun: Vec<u8>,
    },
}

impl Rows {
    /// The rows of `text` from the first one of data.
    pub fn new(mut text: Reader, layout: &Layout) -> io::Result<Self> {
        if !layout.quoting && !matches!(layout.separator, Separator::Byte(_)) {
            let offset = io::copy(&mut text.by_ref().take(layout.start), &mut io::sink())?;
            return Ok(Self::Lines {
                text: BufReader::with_capacity(1 << 16, text),
                offset,
                begun: Vec::new(),
            });
        }
        let mut rows = layout.separator.reader(text.take(MAX_ROW_BYTES), layout.quoting);
        while rows.position().byte() < layout.start
            && rows.read_byte_record(&mut ByteRecord::new())?
        {}
        Ok(Self::Table(rows.into()))
    }

    /// Reads the next row, which has no cells at the end. The text must end in a line end.
    #[inline(always)]
    pub fn read(&mut self, row: &mut ByteRecord) -> io::Result<()> {
        match self {
            Self::Table(rows) => {
                rows.get_mut().set_limit(MAX_ROW_BYTES);
                rows.read_byte_record(row)?;
                if rows.get_ref().limit() == 0 {
                    return Err(io::Error::other(
                        "a quote is never closed, or the row is longer than the limit of 2 MiB",
                    ));
                }
            }
            Self::Lines { text, offset, begun } => {
                let mut position = Position::new();
                position.set_byte(*offset);
                row.set_position(Some(position));
                row.clear();
                while row.is_empty()
                    && let buffer @ [_, ..] = text.fill_buf()?
                {
                    let end = memchr::memchr2(b'\n', b'\r', buffer);
                    match end {
                        None => begun.extend(buffer),
                        Some(0) if begun.is_empty() => {}
                        Some(end) if begun.is_empty() => row.push_field(&buffer[..end]),
                        Some(end) => {
                            row.push_field(&[&std::mem::take(begun), &buffer[..end]].concat())
                        }
                    }
                    let used = end.map_or(buffer.len(), |end| end + 1);
                    text.consume(used);
                    *offset += used as u64;
                }
            }
        }
        Ok(())
    }
}
