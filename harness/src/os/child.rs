//! A child process: waiting for it, the end of what it said, and ending it.

use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::base::secret;

/// The most bytes of a child's stderr that are shown.
const SHOWN: usize = 2000;
/// More is kept, so that a secret is masked whole before the cut.
const KEPT: usize = 4 * SHOWN;

/// Reads a little of what a non-blocking pipe has now, and closes the pipe at its end.
pub fn drain(pipe: &mut Option<impl Read>, into: &mut Vec<u8>) -> io::Result<()> {
    let Some(open) = pipe else { return Ok(()) };
    match open.take(1 << 16).read_to_end(into) {
        Ok(0) => *pipe = None,
        Err(cause) if cause.kind() != ErrorKind::WouldBlock => return Err(cause),
        _ => {}
    }
    Ok(())
}

/// The last lines of some output, without secrets.
pub fn tail(output: &[u8]) -> String {
    let text = secret::mask(&String::from_utf8_lossy(&output[output.len().saturating_sub(KEPT)..]));
    text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN))..].trim().into()
}

/// A process that is ended when this is dropped. It is reaped only then or by [`Child::end`], so
/// that its id cannot pass to another process while a signal may still be sent to it.
pub struct Child {
    pub process: process::Child,
    has_group: bool,
    status: Option<ExitStatus>,
    stderr: Vec<u8>,
}

impl Child {
    /// Starts `command`. With a group of its own, whatever it starts is ended with it.
    pub fn start(command: &mut Command, has_group: bool) -> io::Result<Self> {
        if has_group {
            command.process_group(0);
        }
        let process = command.stderr(Stdio::piped()).spawn()?;
        let child = Self { process, has_group, status: None, stderr: Vec::new() };
        child.process.stderr.iter().try_for_each(|pipe| ioctl_fionbio(pipe, true))?;
        Ok(child)
    }

    /// Waits up to `time` for its own pipes or for `other`, and says whether that has input. Its
    /// standard input counts only if there is something `to_write`.
    pub fn wait(
        &self,
        other: Option<BorrowedFd>,
        to_write: bool,
        time: Duration,
    ) -> io::Result<bool> {
        let process::Child { stdin, stdout, stderr, .. } = &self.process;
        let readable = [other, stdout.as_ref().map(AsFd::as_fd), stderr.as_ref().map(AsFd::as_fd)];
        let mut pipes: Vec<PollFd> =
            readable.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        pipes.extend(
            stdin.iter().filter(|_| to_write).map(|pipe| PollFd::new(pipe, PollFlags::OUT)),
        );
        match poll(&mut pipes, Some(&Timespec::try_from(time).map_err(io::Error::other)?)) {
            Ok(_) | Err(Errno::INTR) => Ok(other.is_some() && !pipes[0].revents().is_empty()),
            Err(cause) => Err(cause.into()),
        }
    }

    /// Takes what is new on its stderr, and gives it.
    pub fn hear(&mut self) -> io::Result<&[u8]> {
        self.stderr.drain(..self.stderr.len().saturating_sub(KEPT));
        let known = self.stderr.len();
        drain(&mut self.process.stderr, &mut self.stderr)?;
        Ok(&self.stderr[known..])
    }

    /// The end of its stderr.
    pub fn said(&mut self) -> String {
        // A pipe holds less than one read takes, and what was heard is worth more than a failed read.
        let _ = self.hear();
        tail(&self.stderr)
    }

    pub fn has_ended(&self) -> io::Result<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(self.status.is_some()
            || waitid(WaitId::Pid(Pid::from_child(&self.process)), options)?.is_some())
    }

    /// Ends it if it still runs, and says how it ended.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        // These fail only where there is nothing left to end.
        if self.has_group {
            super::kill_descendants(self.process.id());
            let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        }
        let _ = self.process.kill();
        Ok(*self.status.insert(self.process.wait()?))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
