//! Opens a file as text, through whatever compresses it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::gzip::PaddedGzipDecoder;
use super::window::{OWN_WINDOW_LOG, Windowed};
use crate::base::text::decoder;

/// The longest line, and how far into a file its header may be.
pub const MAX_LINE_BYTES: usize = 1 << 20;

pub type Reader = Box<dyn Read + Send>;

/// Stops a file with no line ends before it fills memory.
struct ShortLines<R> {
    inner: R,
    unended: usize,
}

impl<R: Read> Read for ShortLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        let tail = buffer[..read].iter().rev().position(|byte| matches!(byte, b'\n' | b'\r'));
        self.unended = tail.unwrap_or(self.unended + read);
        if self.unended > MAX_LINE_BYTES {
            return Err(io::Error::other("a line is longer than the limit of 1 MiB"));
        }
        Ok(read)
    }
}

/// The file's bytes, unpacked.
pub fn bytes(path: &Path) -> io::Result<Reader> {
    Ok(Box::new(Windowed { path: path.into(), bytes: unpacked(path, OWN_WINDOW_LOG)?, given: 0 }))
}

/// The same, within a window of 2^`window_log` bytes. Formats are told by their first bytes, since
/// names mislead.
pub fn unpacked(path: &Path, window_log: u32) -> io::Result<Reader> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let other =
        |format: &str, remedy: &str| Err(io::Error::other(format!("it is {format}: {remedy}")));
    let export = "export the keys as CSV or as text";
    Ok(match file.fill_buf()? {
        [0x1f, 0x8b, 8, ..] => Box::new(PaddedGzipDecoder::new(file)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::with_buffer(file)?;
            decoder.window_log_max(window_log)?;
            Box::new(decoder)
        }
        #[cfg(feature = "archives")]
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            use liblzma::stream::{CONCATENATED, Stream};
            // Its limit covers the decoder's own tables too.
            let stream = Stream::new_stream_decoder((1 << window_log) + (1 << 20), CONCATENATED)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(file, stream))
        }
        #[cfg(feature = "archives")]
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            Box::new(bzip2::bufread::MultiBzDecoder::new(file))
        }
        #[cfg(not(feature = "archives"))]
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            return other("xz or bzip2", "unpack it, or turn on heapfit's feature `archives`");
        }
        [b'P', b'K', 3, 4, ..] => {
            return other("a zip archive or a workbook", "unpack it, or save it as CSV");
        }
        [b'7', b'z', 0xbc, 0xaf, ..] => return other("a 7z archive", "unpack it"),
        [4, 0x22, 0x4d, 0x18, ..] => return other("LZ4", "unpack it"),
        [b'P', b'A', b'R', b'1', 0x15, ..] => return other("Parquet", export),
        [b'O', b'b', b'j', 1, ..] => return other("Avro", export),
        start if start.starts_with(b"ARROW1\0") => return other("Arrow", export),
        start if start.starts_with(b"SQLite format 3\0") => {
            return other("an SQLite database", export);
        }
        _ => Box::new(file),
    })
}

/// Rejects a tar archive, given the first bytes of a file after decompression.
pub fn reject_tar_archive(start: &[u8]) -> io::Result<()> {
    const MAGIC_OFFSET: usize = 257;
    match start.get(MAGIC_OFFSET..) {
        Some(
            [b'u', b's', b't', b'a', b'r', 0, ..]
            | [b'u', b's', b't', b'a', b'r', b' ', b' ', 0, ..],
        ) => Err(io::Error::other(
            "it is a tar archive: extract the file from it, as with `tar -xf`",
        )),
        _ => Ok(()),
    }
}

pub fn text(path: &Path) -> io::Result<Reader> {
    Ok(Box::new(ShortLines { inner: decoder(bytes(path)?), unended: 0 }))
}

/// The line of the first text at or after `offset`. The CSV reader's own count lags after a CR
/// or a blank line.
pub fn line_at(text: impl Read, offset: u64) -> u64 {
    let (mut line, mut last) = (1, 0);
    for (at, byte) in (0..).zip(BufReader::new(text).bytes().map_while(Result::ok)) {
        match byte {
            b'\n' if last == b'\r' => {}
            b'\n' | b'\r' => line += 1,
            _ if at >= offset => break,
            _ => {}
        }
        last = byte;
    }
    line
}
