//! Writes a sample of an input: runs of consecutive lines from all over the file, in file order.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::Input;
use crate::base::hash::subseed;
use crate::keys::file::unpacked;

/// The file is divided into this many strata, and each gives one run of lines. Runs keep what
/// neighbouring lines share, such as a session id.
const STRATUM_COUNT: u64 = 256;
/// A larger input is not read through for every sample.
const MAX_SCANNED_BYTES: u64 = 32 << 20;
/// If such an input cannot be seeked, small samples are drawn from a cached sample of 1 line in this many.
const CACHE_DIVISOR: u64 = 16;
const BUFFER_BYTES: usize = 1 << 16;
const COMPRESSED_EXTENSIONS: [&str; 5] = ["gz", "zst", "zstd", "xz", "bz2"];

/// Returns a file name that is safe in a shell and implies the input's format, such as `part.csv`.
pub fn get_sample_name(input_path: &Path) -> String {
    let name = input_path.file_name().unwrap_or_default().to_string_lossy();
    let extensions =
        name.split('.').skip(1).filter(|extension| !COMPRESSED_EXTENSIONS.contains(extension));
    let extension = extensions
        .last()
        .filter(|extension| extension.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    extension.map_or("part".into(), |extension| format!("part.{extension}"))
}

/// Returns the start and the length of the part of one stratum that is sampled, where `selected`
/// of all `total` units are. The start is pseudo-random, so that periodic data is not aliased.
fn get_window(stratum: u64, selected: u64, total: u64) -> (u64, u64) {
    let scale = |amount: u64, index: u64| {
        (u128::from(amount) * u128::from(index) / u128::from(STRATUM_COUNT)) as u64
    };
    let [stratum_length, length] =
        [total, selected].map(|amount| scale(amount, stratum + 1) - scale(amount, stratum));
    let offset_fraction = subseed(0, stratum) as f64 / u64::MAX as f64;
    (
        scale(total, stratum)
            + (offset_fraction * stratum_length.saturating_sub(length) as f64) as u64,
        length,
    )
}

struct LineReader<'a, R> {
    reader: BufReader<R>,
    input: &'a Input,
    line: Vec<u8>,
}

impl<'a, R: Read> LineReader<'a, R> {
    fn new(source: R, input: &'a Input) -> Self {
        Self { reader: BufReader::with_capacity(BUFFER_BYTES, source), input, line: Vec::new() }
    }

    /// Returns the next line with its terminator, or an empty slice at the end of the file.
    fn read_line(&mut self) -> io::Result<&[u8]> {
        self.line.clear();
        let mut is_quoted = false;
        loop {
            let length = self.reader.read_until(self.input.end, &mut self.line)?;
            is_quoted ^= self.input.has_quoted_ends
                && memchr::memchr_iter(b'"', &self.line[self.line.len() - length..]).count() % 2
                    == 1;
            if length == 0 || !is_quoted {
                return Ok(&self.line);
            }
        }
    }
}

/// Copies `n` of the `line_count` lines of `source`, reading it from start to end.
fn copy_by_scanning(
    source: impl Read,
    input: &Input,
    line_count: u64,
    n: u64,
    output: &mut impl Write,
) -> io::Result<()> {
    let mut lines = LineReader::new(source, input);
    output.write_all(lines.read_line()?)?;
    let mut position = 0;
    for stratum in 0..STRATUM_COUNT {
        let (start, length) = get_window(stratum, n - 1, line_count - 1);
        (position..start).try_for_each(|_| lines.read_line().map(drop))?;
        (0..length).try_for_each(|_| output.write_all(lines.read_line()?))?;
        position = position.max(start) + length;
    }
    Ok(())
}

/// Copies about `n` lines: those that start in the same fraction of each stratum's bytes.
fn copy_by_seeking(path: &Path, input: &Input, n: u64, output: &mut impl Write) -> io::Result<()> {
    let mut lines = LineReader::new(File::open(path)?, input);
    let header = lines.read_line()?;
    let mut position = header.len() as u64;
    output.write_all(header)?;
    let selected_bytes = (input.bytes as f64 * (n - 1) as f64 / input.lines as f64) as u64;
    for stratum in 0..STRATUM_COUNT {
        let (start, length) = get_window(stratum, selected_bytes, input.bytes);
        if start > position {
            position =
                lines.reader.seek(SeekFrom::Start(start - 1))? + lines.read_line()?.len() as u64;
        }
        while position < start + length
            && let line @ [_, ..] = lines.read_line()?
        {
            position += line.len() as u64;
            output.write_all(line)?;
        }
    }
    Ok(())
}

fn write_file(
    path: &Path,
    write_contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, File::create(path)?);
    write_contents(&mut output)?;
    output.flush()
}

/// Writes `n` uncompressed lines of the file `input_path` to `sample_path`. The first is always the
/// file's first line, which may be a header. `cache_directory` must last for all runs of the input.
pub fn write_sample(
    input_path: &Path,
    input: &Input,
    n: u64,
    sample_path: &Path,
    cache_directory: &Path,
) -> io::Result<()> {
    let (is_large, cached_count) = (input.bytes > MAX_SCANNED_BYTES, input.lines / CACHE_DIVISOR);
    let scan_input = |n: u64, output: &mut BufWriter<File>| {
        copy_by_scanning(unpacked(input_path)?, input, input.lines, n, output)
    };
    write_file(sample_path, |output| {
        if n >= input.lines {
            io::copy(&mut unpacked(input_path)?, output).map(drop)
        } else if is_large && !input.is_packed && !input.has_quoted_ends {
            copy_by_seeking(input_path, input, n, output)
        } else if is_large && n <= cached_count {
            let cache_path = cache_directory.join("cached-sample");
            if !cache_path.exists() {
                write_file(&cache_path, |cache| scan_input(cached_count, cache))?;
            }
            copy_by_scanning(File::open(cache_path)?, input, cached_count, n, output)
        } else {
            scan_input(n, output)
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 40,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_sample_has_the_header_and_an_equal_fraction_of_each_half(
            line_count in 8000..30_000u64,
            divisor in 2..8u64,
            is_seeking: bool,
        ) {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path().join("input.txt");
            // Lines of the second half are longer.
            let format_line = |index: u64| format!("{index:06}{}\n", " ".repeat(if index < line_count / 2 { 0 } else { 9 }));
            std::fs::write(&path, String::from_iter((0..line_count).map(format_line))).unwrap();
            let (input, n, mut sample) = (Input::survey(&path).unwrap(), line_count / divisor, Vec::new());
            match is_seeking {
                true => copy_by_seeking(&path, &input, n, &mut sample).unwrap(),
                false => copy_by_scanning(File::open(&path).unwrap(), &input, line_count, n, &mut sample).unwrap(),
            }
            let text = String::from_utf8(sample).unwrap();
            let indices = Vec::from_iter(text.lines().map(|line| line.trim_end().parse::<u64>().unwrap()));
            prop_assert_eq!(&text, &String::from_iter(indices.iter().copied().map(format_line)));
            prop_assert!(indices[0] == 0 && indices.is_sorted_by(|a, b| a < b));
            prop_assert!(is_seeking || indices.len() as u64 == n);
            let first_half_count = indices.partition_point(|&index| index < line_count / 2);
            for count in [first_half_count, indices.len() - first_half_count] {
                prop_assert!((2.0 * count as f64 / n as f64 - 1.0).abs() < 0.04, "{count} of {n}");
            }
        }
    }
}
