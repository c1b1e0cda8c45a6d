//! The layouts in which cache traces are published.

use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::ops::Range;

use anyhow::Result;

use super::open::{self, Reader};
use super::{FileKeys, KeyFile, number};
use crate::base::error::{Blame, refuse};

/// The traces of Megiddo and Modha's ARC paper. A line is a first block, a number of blocks, a
/// field to ignore and the request's number, and stands for one request for each block.
pub struct Blocks {
    pub lines: KeyFile,
    left: Range<u64>,
}

impl Blocks {
    pub const BYTES: u64 = 512;
    /// No disk is asked for 8 GiB at once, so a longer range is some other field.
    const MOST: u64 = 1 << 24;

    pub fn open(keys: &FileKeys) -> Result<Self> {
        let lines = KeyFile::open(&FileKeys { whole_lines: true, ..keys.clone() })?;
        Ok(Self { lines, left: 0..0 })
    }

    fn range(line: &str) -> Option<Range<u64>> {
        let mut fields = line.split_ascii_whitespace().map(|field| number::whole(field.as_bytes()));
        let [Some(first), Some(count), Some(_), Some(_)] = [(); 4].map(|()| fields.next()?) else {
            return None;
        };
        let is_sound = fields.next().is_none() && count <= Self::MOST;
        Some(first..first.checked_add(count)?).filter(|_| is_sound)
    }

    pub fn next(&mut self) -> Result<Option<u64>> {
        while self.left.is_empty() {
            let Some(line) = self.lines.next_key()? else { return Ok(None) };
            let Some(range) = Self::range(line) else {
                let line = number::shown(line);
                return self.lines.refuse(format!(
                    "`{line}` is not a line of an ARC trace, which is four whole numbers: the first block, how many (up to 2^24), and two more"
                ));
            };
            self.left = range;
        }
        Ok(self.left.next())
    }
}

/// libCacheSim's `oracleGeneral`: packed little-endian records of a 32-bit time, a 64-bit id, a
/// 32-bit size, and the signed 64-bit number of the object's next request.
pub struct Records {
    name: String,
    bytes: BufReader<Reader>,
    done: u64,
}

impl Records {
    const BYTES: usize = 24;

    pub fn open(keys: &FileKeys) -> Result<Self> {
        let bytes = open::bytes(&keys.path).bad_input(keys.name())?;
        Ok(Self { name: keys.name(), bytes: BufReader::with_capacity(1 << 16, bytes), done: 0 })
    }

    #[cold]
    pub fn refuse<T>(&self, cause: impl std::fmt::Display) -> Result<T> {
        let offset = self.done.saturating_sub(1) * Self::BYTES as u64;
        refuse!("{}, record {} (byte {offset}): {cause}", self.name, self.done)
    }

    /// A record that is not all in the buffer.
    #[cold]
    fn read_across(&mut self) -> Result<Option<[u8; Self::BYTES]>> {
        let mut record = [0; Self::BYTES];
        let read = match self.bytes.fill_buf() {
            Ok([]) => return Ok(None),
            Ok(_) => self.bytes.read_exact(&mut record),
            Err(cause) => Err(cause),
        };
        match read {
            Ok(()) => Ok(Some(record)),
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => self.refuse(
                "the file ends inside this record of 24 bytes: it is cut short, or is not oracleGeneral",
            ),
            Err(cause) => self.refuse(cause),
        }
    }

    /// The next id and its size.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<(u64, u64)>> {
        self.done += 1;
        let fields = if let Some(record) = self.bytes.buffer().first_chunk() {
            let fields = Self::fields(record);
            self.bytes.consume(Self::BYTES);
            fields
        } else {
            let Some(record) = self.read_across()? else { return Ok(None) };
            Self::fields(&record)
        };
        match fields {
            // The format has no mark, but text and other layouts soon give an absurd next request.
            (id, size, -2..=0xffff_ffff_ffff | i64::MAX) => Ok(Some((id, size))),
            _ => self.refuse("this is not an oracleGeneral record: check `format`"),
        }
    }

    /// A record's id, size and next request.
    #[inline(always)]
    fn fields(record: &[u8; Self::BYTES]) -> (u64, u64, i64) {
        let word = |at: usize| u64::from_le(bytemuck::pod_read_unaligned(&record[at..at + 8]));
        (word(4), word(12) & u64::from(u32::MAX), word(16) as i64)
    }
}
