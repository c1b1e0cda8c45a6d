//! What a whole input holds, learned without reading all of a large one.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::base::value::Values;
use crate::keys::file::{reject_tar_archive, unpacked};

/// Where a cell finds these facts in its workload.
const FACTS: &str = "facts";
const BLOCK: u64 = 1 << 16;
/// A plain file of more blocks than this is sampled.
const MAX_BLOCK_COUNT: u64 = 8192;
/// Its first bytes show what kind of file it is.
const HEAD: u64 = 1 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    /// A row whose quotes span lines counts as one.
    pub lines: u64,
    /// Its bytes, unpacked.
    pub bytes: u64,
    pub is_packed: bool,
    /// What ends a line. CRLF ends in the first.
    pub end: u8,
    /// Whether it is CSV with line ends in its cells, so that a part must start where the file does.
    pub has_quoted_ends: bool,
    /// Changes with its start or its length.
    pub fingerprint: String,
}

impl Input {
    pub fn survey(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| format!("cannot use the input {}", path.display()))
    }

    fn read(path: &Path) -> Result<Self> {
        // Asked first, since opening a pipe waits for a writer.
        let kind = path.metadata()?;
        ensure!(
            kind.is_file(),
            "it is not a regular file; a directory or a pipe cannot be sampled"
        );
        let (file, mut head, mut raw) = (File::open(path)?, Vec::new(), Vec::new());
        unpacked(path)?.take(HEAD).read_to_end(&mut head)?;
        (&file).take(HEAD).read_to_end(&mut raw)?;
        reject_tar_archive(&head)?;
        if head.contains(&0) {
            bail!(
                "it holds NUL bytes, so it cannot be cut into lines: if it is UTF-16, save it as UTF-8"
            );
        }
        let end = if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' };
        let mut input = Self {
            lines: 0,
            bytes: kind.len(),
            is_packed: head != raw,
            end,
            has_quoted_ends: has_quoted_ends(&head, end),
            fingerprint: format!("{:016x}-{}", xxh3_64(&head), kind.len()),
        };
        let is_sampled =
            !input.is_packed && !input.has_quoted_ends && input.bytes > MAX_BLOCK_COUNT * BLOCK;
        if is_sampled {
            let lines_per_block =
                input.sample(&file)?.iter().sum::<u64>() as f64 / MAX_BLOCK_COUNT as f64;
            input.lines = (lines_per_block / BLOCK as f64 * input.bytes as f64).round() as u64;
        } else {
            input.count(path)?;
        }
        ensure!(input.bytes > 0, "it is empty");
        ensure!(
            input.lines > 1 || input.bytes < HEAD,
            "it is all one line, so it cannot be cut into parts"
        );
        Ok(input)
    }

    /// The line ends in blocks from all over a plain file.
    fn sample(&self, file: &File) -> io::Result<Vec<u64>> {
        let (mut block, stride) = (vec![0; BLOCK as usize], self.bytes / MAX_BLOCK_COUNT);
        let count = |i: u64| {
            file.read_exact_at(&mut block, i * stride + (stride - BLOCK) / 2)?;
            Ok(memchr::memchr_iter(self.end, &block).count() as u64)
        };
        (0..MAX_BLOCK_COUNT).map(count).collect()
    }

    /// Reads the whole input, and sets `lines` and `bytes`.
    fn count(&mut self, path: &Path) -> io::Result<()> {
        let (mut file, mut block) = (unpacked(path)?, Vec::new());
        let (mut line_count, mut is_quoted, mut last) = (0, false, self.end);
        self.bytes = 0;
        while (&mut file).take(BLOCK).read_to_end(&mut block)? > 0 {
            let ends_a_row = |&at: &usize| {
                is_quoted ^= block[at] == b'"';
                block[at] == self.end && !is_quoted
            };
            line_count += match self.has_quoted_ends {
                true => memchr::memchr2_iter(self.end, b'"', &block).filter(ends_a_row).count(),
                false => memchr::memchr_iter(self.end, &block).count(),
            } as u64;
            (self.bytes, last) = (self.bytes + block.len() as u64, block[block.len() - 1]);
            block.clear();
        }
        self.lines = line_count + u64::from(last != self.end);
        Ok(())
    }

    pub fn tell(&self, workload: &mut Values) {
        workload.extend(serde_json::to_value(self).map(|facts| (FACTS.into(), facts)));
    }

    pub fn told(workload: &Values) -> Option<Self> {
        Self::deserialize(workload.get(FACTS)?).ok()
    }
}

/// Whether every quote is where CSV puts one, and some line ends inside a pair of them.
fn has_quoted_ends(head: &[u8], end: u8) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| b",;\t|\r\n\"\xbf".contains(byte));
    let quotes = Vec::from_iter(memchr::memchr_iter(b'"', head));
    let (pairs, _) = quotes.as_chunks::<2>();
    pairs.iter().all(|&[open, close]| is_edge(head[..open].last()) && is_edge(head.get(close + 1)))
        && pairs.iter().any(|&[open, close]| head[open..close].contains(&end))
}
