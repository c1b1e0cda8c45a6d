//! Unpacks xz and zstd, whose windows can be any size. One that would not fit the reader's own
//! memory is held by another process, which pipes the bytes back and ends with the reading.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::open::{self, Reader};

/// The first argument of the process that unpacks.
pub const VERB: &str = "__unpack";

/// The logarithm of the largest window that a reader holds. A file may be open three times at once.
pub const OWN_WINDOW_LOG: u32 = 23;
/// The largest that zstd writes, which is more than xz does.
const ANY_WINDOW_LOG: u32 = 31;

/// Each library has its own words for a stream that stops early.
fn plainly(cause: io::Error) -> io::Error {
    match cause.kind() {
        kind @ io::ErrorKind::UnexpectedEof => {
            io::Error::new(kind, "the compressed file is cut short")
        }
        _ => cause,
    }
}

/// Writes a file's unpacked bytes to standard output, or else the cause to standard error.
pub fn serve(path: &Path) {
    let copy = || {
        let mut bytes = BufReader::with_capacity(1 << 16, open::unpacked(path, ANY_WINDOW_LOG)?);
        // `Stdout` would look for line ends in all of it.
        let mut out = File::from(rustix::io::dup(io::stdout())?);
        io::copy(&mut bytes, &mut out)
    };
    if let Err(cause) = copy() {
        eprint!("{}", plainly(cause));
    }
}

struct Unpacker(Child);

impl Unpacker {
    fn start(path: &Path) -> io::Result<Self> {
        let mut command = Command::new(crate::os::own_executable()?);
        command.arg(VERB).arg(path).stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map(Self)
    }
}

impl Read for Unpacker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.stdout.as_mut().map_or(Ok(0), |out| out.read(buffer))?;
        if read > 0 || buffer.is_empty() {
            return Ok(read);
        }
        let said = self.0.stderr.take().map_or(Ok(String::new()), io::read_to_string)?;
        match self.0.wait()? {
            _ if !said.is_empty() => Err(io::Error::other(said)),
            ending if ending.success() => Ok(0),
            ending => Err(io::Error::other(format!("its unpacking ended early with {ending}"))),
        }
    }
}

impl Drop for Unpacker {
    fn drop(&mut self) {
        // This fails only where it has ended already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A file's unpacked bytes. Any of its parts may be the first to need a large window.
pub struct Windowed {
    pub path: PathBuf,
    pub bytes: Reader,
    pub given: u64,
}

/// Neither library gives this error a kind of its own.
fn is_over_limit(cause: &io::Error) -> bool {
    let cause = cause.to_string();
    cause.contains("too much memory") || cause.contains("memory limit")
}

impl Read for Windowed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match self.bytes.read(buffer) {
            Err(cause) if is_over_limit(&cause) => {
                self.bytes = Box::new(Unpacker::start(&self.path)?);
                io::copy(&mut self.bytes.by_ref().take(self.given), &mut io::sink())?;
                self.bytes.read(buffer)?
            }
            read => read.map_err(plainly)?,
        };
        self.given += read as u64;
        Ok(read)
    }
}
