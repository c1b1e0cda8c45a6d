//! A trace that has been parsed once, in a file that each cell can stream at almost no cost.
//!
//! The file has no name, so it goes even after a kill. Cells inherit its descriptor.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Batch, Entries, FileKeys, KeySource, Stream};

/// Long keys end a batch early, which bounds its memory.
const MOST_TEXT_BYTES: usize = 1 << 20;
/// The copy may take one part in this many of the free space, which can be memory.
const SPACE_PARTS: u64 = 4;

/// Batches end to end. Each is its length in bytes, its columns of numbers, and its text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packed {
    descriptor: RawFd,
    bytes: u64,
    #[serde(skip)]
    _kept_open: Option<Arc<File>>,
}

impl PartialEq for Packed {
    fn eq(&self, other: &Self) -> bool {
        self.descriptor == other.descriptor
    }
}

/// Adds a column: its length, the bytes of each number, and the numbers.
fn put(out: &mut Vec<u8>, column: impl ExactSizeIterator<Item = u64> + Clone) {
    let is_narrow = column.clone().fold(0, |bits, number| bits | number) >> 32 == 0;
    out.extend((column.len() as u16).to_ne_bytes());
    out.push(if is_narrow { 4 } else { 8 });
    match is_narrow {
        true => out.extend(column.flat_map(|number| (number as u32).to_ne_bytes())),
        false => out.extend(column.flat_map(u64::to_ne_bytes)),
    }
}

/// Takes a column from the start of `bytes`.
fn take<T>(bytes: &mut &[u8], column: &mut Vec<T>, convert: impl Fn(u64) -> T) -> Option<()> {
    let &[low, high, width] = bytes.split_off(..3)? else { return None };
    let numbers =
        bytes.split_off(..usize::from(u16::from_ne_bytes([low, high])) * width as usize)?;
    match width {
        4 => column
            .extend(numbers.as_chunks().0.iter().map(|n| convert(u32::from_ne_bytes(*n).into()))),
        _ => column.extend(numbers.as_chunks().0.iter().map(|n| convert(u64::from_ne_bytes(*n)))),
    }
    Some(())
}

fn unpack(mut bytes: &[u8], batch: &mut Batch) -> Option<()> {
    batch.clear();
    take(&mut bytes, &mut batch.ints, |int| int)?;
    take(&mut bytes, &mut batch.sizes, |size| size)?;
    take(&mut bytes, &mut batch.bounds, |bound| bound as usize)?;
    batch.joined.push_str(str::from_utf8(bytes).ok()?);
    Some(())
}

struct Packer {
    file: File,
    bytes: u64,
    room: u64,
    buffer: Vec<u8>,
}

impl Packer {
    fn new() -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        let space = rustix::fs::fstatvfs(&file)?;
        let room = space.f_bavail.saturating_mul(space.f_frsize) / SPACE_PARTS;
        Ok(Self { file, bytes: 0, room, buffer: Vec::new() })
    }

    /// Gives up where there is no room for the batch.
    fn add(mut self, batch: &Batch) -> Option<Self> {
        let out = &mut self.buffer;
        out.clear();
        put(out, batch.ints.iter().copied());
        put(out, batch.sizes.iter().copied());
        put(out, batch.bounds.iter().map(|&bound| bound as u64));
        out.extend(batch.joined.as_bytes());
        let length = (out.len() as u32).to_ne_bytes();
        self.bytes += (length.len() + out.len()) as u64;
        let fits = self.bytes <= self.room
            && self.file.write_all(&length).and_then(|()| self.file.write_all(out)).is_ok();
        fits.then_some(self)
    }

    fn finish(self) -> Option<Packed> {
        rustix::io::fcntl_setfd(&self.file, rustix::io::FdFlags::empty()).ok()?;
        let descriptor = self.file.as_raw_fd();
        Some(Packed { descriptor, bytes: self.bytes, _kept_open: Some(self.file.into()) })
    }
}

impl Packed {
    fn replay(&self, mut take: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        const LOST: &str = "cannot read the run's copy of the trace";
        // On some systems cells share this file's offset, so every read gives its own.
        let file = File::open(format!("/dev/fd/{}", self.descriptor)).context(LOST)?;
        let (mut at, mut length, mut bytes, mut batch) = (0, [0; 4], Vec::new(), Batch::default());
        while at < self.bytes {
            file.read_exact_at(&mut length, at).context(LOST)?;
            at += length.len() as u64;
            bytes.resize(u32::from_ne_bytes(length) as usize, 0);
            file.read_exact_at(&mut bytes, at).context(LOST)?;
            at += bytes.len() as u64;
            unpack(&bytes, &mut batch).context(LOST)?;
            take(&batch)?;
        }
        Ok(())
    }
}

impl FileKeys {
    /// Checks all of the file and counts its entries. Where there is room, it keeps a copy to replay.
    pub(crate) fn pack(&mut self) -> Result<u64> {
        self.pack_with(Packer::new().ok())
    }

    fn pack_with(&mut self, packer: Option<Packer>) -> Result<u64> {
        // Counts say in a row what a copy could take any number of bytes for.
        let mut packer = packer.filter(|_| self.count_column.is_none());
        let (mut entries, has_sizes) = (Entries::open(self)?, self.has_sizes());
        let (mut batch, mut count) = (Batch::default(), 0);
        while let Some(entry) = entries.next()? {
            batch.push(entry.key);
            if has_sizes {
                batch.sizes.push(entry.size);
            }
            count += 1;
            if count % Batch::KEYS == 0 || batch.joined.len() > MOST_TEXT_BYTES {
                packer = packer.and_then(|packer| packer.add(&batch));
                batch.clear();
            }
        }
        if !batch.keys().is_empty() {
            packer = packer.and_then(|packer| packer.add(&batch));
        }
        self.packed = packer.and_then(Packer::finish);
        Ok(count)
    }
}

impl KeySource {
    /// Hands `take` all of a file's requests in order, a batch at a time.
    pub(crate) fn replay(&self, mut take: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        if let Self::File(FileKeys { packed: Some(packed), .. }) = self {
            return packed.replay(take);
        }
        let mut trace = Stream::new(self, 0)?;
        while let Some(batch) = trace.next_batch()? {
            take(batch)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::{Column, KeyType};

    #[test]
    fn a_replay_is_the_file_s_rows_with_or_without_room_for_a_copy() {
        // Batches are narrow and then wide, and the padded texts end some of them early.
        let number = |i: u64| if i < 5000 { i + 1 } else { i << 33 };
        for (key_type, digits) in [(KeyType::Integer, 1), (KeyType::Text, 300)] {
            let rows = Vec::from_iter(
                (0..9000).map(|i| (format!("{:0digits$}", number(i)), number(8999 - i))),
            );
            let text = String::from_iter(rows.iter().map(|(key, size)| format!("{key},{size}\n")));
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, text).unwrap();
            for room in [u64::MAX, 50_000] {
                let mut keys = FileKeys {
                    path: file.path().into(),
                    size_column: Some(Column::Number(2)),
                    key_type: Some(key_type),
                    ..FileKeys::default()
                };
                let count = keys.pack_with(Some(Packer { room, ..Packer::new().unwrap() }));
                assert_eq!((count.unwrap(), keys.packed.is_some()), (9000, room == u64::MAX));
                let mut read = Vec::new();
                let keep = |batch: &Batch| {
                    let keys = batch.keys().iter().map(|key| key.text().into_owned());
                    read.extend(keys.zip(batch.sizes.iter().copied()));
                    Ok(())
                };
                KeySource::File(keys).replay(keep).unwrap();
                assert!(read == rows);
            }
        }
    }
}
