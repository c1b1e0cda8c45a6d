//! Exact counts in two passes: the stream is split among files by hash, and each is counted alone.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Seek, Write};

use anyhow::{Context, Result};

use super::best::{Best, answer_bytes, band, ends};
use super::hash_maps::{Counts, map_bytes};
use super::{Counter, DISK_BYTES, Files, PASSES, Top, distinct, key_bytes};
use crate::family::bytes;
use crate::keys::Key;
use crate::meter::rounded;
use crate::models::count_between;
use crate::record::metric::{ALLOCATIONS, LIVE_BYTES, PEAK_BYTES};
use crate::record::{Expect, Model};
use crate::variant::{Param, Setup, Variant};

const PARTITIONS: Param<u64> =
    Param::count("partitions", 1, 512, "Files to split the stream among").or("64");
const BUFFER: usize = 16 << 10;
/// Each key is written after its length.
const PREFIX: usize = size_of::<u32>();
const CANNOT_WRITE: &str = "cannot write a scratch file";

struct Partitions {
    files: Vec<BufWriter<File>>,
    /// Those of the file that was read last. They stay, since it cannot work without room for them.
    counts: Counts,
    written: u64,
    seed: u64,
}

impl Partitions {
    fn new(setup: &Setup) -> Result<Self> {
        let count = setup.param(&PARTITIONS) as usize;
        let mut files = Vec::with_capacity(count);
        for _ in 0..count {
            let file = tempfile::tempfile_in(&setup.scratch).context(CANNOT_WRITE)?;
            files.push(BufWriter::with_capacity(BUFFER, file));
        }
        Ok(Self { files, counts: Counts::new(0), written: 0, seed: setup.seed })
    }
}

impl Counter for Partitions {
    fn add(&mut self, key: Key) -> Result<()> {
        let place = key.hash64(self.seed) % self.files.len() as u64;
        let (file, key) = (&mut self.files[place as usize], key.bytes());
        self.written += (PREFIX + key.len()) as u64;
        let written = file.write_all(&(key.len() as u32).to_ne_bytes());
        written.and_then(|()| file.write_all(key)).context(CANNOT_WRITE)
    }

    fn top(&mut self, k: usize) -> Result<Top> {
        let (mut best, mut length, mut key) = (Best::new(k), [0; PREFIX], Vec::new());
        for file in &mut self.files {
            file.rewind().context(CANNOT_WRITE)?;
            let mut reader = BufReader::with_capacity(BUFFER, file.get_ref());
            self.counts = Counts::new(!self.seed);
            while !reader.fill_buf()?.is_empty() {
                reader.read_exact(&mut length)?;
                key.resize(u32::from_ne_bytes(length) as usize, 0);
                reader.read_exact(&mut key)?;
                self.counts.count(&key);
            }
            self.counts.iter().for_each(|(key, count)| best.offer(key, count));
        }
        Ok(best.into_top())
    }

    fn files(&self) -> Files {
        Files { bytes: Some(self.written), passes: 1, ..Files::default() }
    }
}

fn model(setup: &Setup) -> Model {
    let model = Model::default().exact_top().with(&PASSES, Expect::Exact(2.0));
    let Some(keys) = distinct(setup) else { return model };
    let (count, length) = (setup.param(&PARTITIONS), key_bytes(setup));
    let mut blocks = vec![(BUFFER as u64, 1); count as usize];
    blocks.push((count * size_of::<BufWriter<File>>() as u64, 8));
    let buffers = ends(bytes::blocks(&blocks).get(&LIVE_BYTES))[1];
    // A file's keys are within 6 deviations of the mean, and the fullest has at least the mean.
    let [least, mean, most] = keys.map(|keys| keys.div_ceil(count));
    let spread = |mean: u64| count_between(mean as f64, 1.5 * mean as f64, keys[2]);
    let map = |fewest: u64, metric| {
        let entries = [fewest, mean, spread(most)[2]];
        let mut bytes = ends(map_bytes(entries, Some(&setup.keys.lengths())).get(metric));
        // So few keys may leave a file empty.
        bytes[0] *= f64::from(fewest > 1);
        bytes
    };
    let (last, fullest) = (map(spread(least)[0], &LIVE_BYTES), map(least, &PEAK_BYTES));
    let (answer, reading) = (answer_bytes(setup), (BUFFER as u64 + rounded(length, 1)) as f64);
    // The keys of the fullest file, those of the answer, and the buffers.
    let allocations = spread(most)[2] + super::k(setup) + blocks.len() as u64 + 4;
    model
        .with(&ALLOCATIONS, Expect::AtMost(allocations as f64))
        .with(&LIVE_BYTES, band(|end| buffers + last[end]))
        .with(&PEAK_BYTES, band(|end| buffers + reading + fullest[end] + answer[end]))
        .with(&DISK_BYTES, Expect::Exact(setup.n as f64 * (PREFIX as u64 + length) as f64))
}

pub fn variant() -> Variant {
    super::variant("partitions", Partitions::new)
        .about("Splits the stream among files by hash, then counts one file at a time")
        .param(&PARTITIONS)
        .model(model)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_full_disk_is_an_error_even_for_the_last_buffer() {
        let files = vec![BufWriter::new(File::create("/dev/full").unwrap())];
        let mut partitions = Partitions { files, counts: Counts::new(0), written: 0, seed: 0 };
        partitions.add(Key::Text("a")).unwrap();
        let error = format!("{:#}", partitions.top(1).unwrap_err());
        assert!(error.contains("scratch file") && error.contains("No space left"), "{error}");
    }
}
