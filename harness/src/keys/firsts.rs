//! Tells which entries of a file have a key that has not come before, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use anyhow::{Context, Result};
use hashbrown::HashSet;

use super::{Entries, FileKeys, Key};

/// As many hashes as a table of 9 MB holds.
const MOST_HELD: usize = 7 << 17;
/// More than that are split among files by this many of their bits at a time.
const PART_BITS: u32 = 7;
/// Each reading goes this many times as far as the last, which keeps the total time linear.
const READ_AHEAD: u64 = 4;

fn scratch() -> io::Result<BufWriter<File>> {
    Ok(BufWriter::with_capacity(1 << 15, tempfile::tempfile()?))
}

fn rewound(written: BufWriter<File>) -> io::Result<BufReader<File>> {
    let mut file = written.into_inner()?;
    file.rewind()?;
    Ok(BufReader::with_capacity(1 << 15, file))
}

fn read<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// Hands `take` a file's hashes from its start while it wants more, and says whether it took all.
fn each(
    hashes: &mut BufReader<File>,
    mut take: impl FnMut(u64) -> io::Result<bool>,
) -> io::Result<bool> {
    hashes.rewind()?;
    while !hashes.fill_buf()?.is_empty() {
        if !take(u64::from_ne_bytes(read(hashes)?))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A byte for each of `hashes`, which is 1 where it comes for the first time. They all have the
/// same lowest `shared` bits.
fn mark(mut hashes: BufReader<File>, shared: u32, most: usize) -> io::Result<BufReader<File>> {
    let (mut seen, mut marks) = (HashSet::new(), scratch()?);
    let is_whole = each(&mut hashes, |hash| {
        marks.write_all(&[seen.insert(hash).into()]).map(|()| seen.len() < most)
    })?;
    drop(seen);
    if !is_whole {
        let part = |hash: u64| (hash >> shared) as usize % (1 << PART_BITS);
        let mut parts = (0..1 << PART_BITS).map(|_| scratch()).collect::<io::Result<Vec<_>>>()?;
        each(&mut hashes, |hash| parts[part(hash)].write_all(&hash.to_ne_bytes()).map(|()| true))?;
        let marked = parts.into_iter().map(|part| mark(rewound(part)?, shared + PART_BITS, most));
        let mut marked = marked.collect::<io::Result<Vec<_>>>()?;
        marks.rewind()?;
        each(&mut hashes, |hash| {
            marks.write_all(&read::<1>(&mut marked[part(hash)])?).map(|()| true)
        })?;
    }
    rewound(marks)
}

/// Remembers keys while they are few. After that it reads ahead, and sorts them out on disk.
pub struct Firsts<'a> {
    keys: &'a FileKeys,
    most: usize,
    seen: HashSet<u64>,
    /// The answers for the entries up to number `marked`.
    marks: Option<BufReader<File>>,
    marked: u64,
    asked: u64,
    wanted: u64,
}

impl<'a> Firsts<'a> {
    /// For the entries of `keys`, of which about `wanted` will be asked about.
    pub fn new(keys: &'a FileKeys, wanted: u64) -> Self {
        Self {
            keys,
            most: MOST_HELD,
            seen: HashSet::new(),
            marks: None,
            marked: 0,
            asked: 0,
            wanted,
        }
    }

    #[cold]
    fn read_ahead(&mut self) -> Result<()> {
        self.seen = HashSet::new();
        self.marked = (READ_AHEAD * self.asked).max(self.wanted.saturating_mul(2));
        let no_room = || {
            let folder = std::env::temp_dir();
            format!("cannot count its keys in {}: set TMPDIR to another folder", folder.display())
        };
        let (mut entries, mut hashes) =
            (Entries::open(self.keys)?, scratch().with_context(no_room)?);
        for _ in 0..self.marked {
            let Some(entry) = entries.next()? else { break };
            hashes.write_all(&entry.key.hash64(0).to_ne_bytes()).with_context(no_room)?;
        }
        drop(entries);
        let marks = rewound(hashes).and_then(|hashes| mark(hashes, 0, self.most));
        self.marks.insert(marks.with_context(no_room)?).seek_relative(self.asked as i64)?;
        Ok(())
    }

    /// Whether the key of the file's next entry is new.
    #[inline]
    pub fn is_new(&mut self, key: Key) -> Result<bool> {
        if self.seen.len() == self.most || self.marks.is_some() && self.asked == self.marked {
            self.read_ahead()?;
        }
        self.asked += 1;
        Ok(match &mut self.marks {
            Some(marks) => read(marks).context("the key file changed while it was read")? == [1],
            None => self.seen.insert(key.hash64(0)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::hash::mix;

    #[test]
    fn the_answers_from_disk_are_those_of_a_plain_set() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let lines = Vec::from_iter((0..6000).map(|i| format!("k{}", mix(i) % (1 + i))));
        file.write_all(lines.join("\n").as_bytes()).unwrap();
        let keys = FileKeys { path: file.path().into(), ..FileKeys::default() };
        // The least splits its parts again, and the most never leaves memory.
        for (most, wanted) in [(32, 0), (400, 1 << 40), (9000, 0)] {
            let (mut firsts, mut seen) =
                (Firsts { most, ..Firsts::new(&keys, wanted) }, HashSet::new());
            for line in &lines {
                assert_eq!(firsts.is_new(Key::Text(line)).unwrap(), seen.insert(line));
                assert!(firsts.seen.len() <= most);
            }
        }
    }
}
