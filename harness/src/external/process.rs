//! A subject's process. Whatever it does, an exchange with it ends in time, with a line or an error.

use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, bail};
use rustix::io::ioctl_fionbio;

use crate::base::secret;
use crate::os::child::{Child, drain};

/// How often to look whether it has died, since a child of its own may keep its pipes open.
const TICK: Duration = Duration::from_millis(50);

pub struct Process {
    child: Child,
    patience: Duration,

    /// Whether its stderr is passed on to ours.
    pub echo: bool,
    /// Once it has failed, every later exchange gives the same reason.
    failure: Option<String>,
}

/// The first `most` characters of a subject's text, without secrets.
pub fn start_of(text: &str, most: usize) -> String {
    secret::mask(&text[..text.floor_char_boundary(8 * most)]).chars().take(most).collect()
}

/// The start of some output, fit to print.
pub fn excerpt(output: &[u8]) -> String {
    let start = start_of(&String::from_utf8_lossy(output), 120);
    secret::mark_terminal_only(&format!("`{}`", start.trim_end().escape_debug()))
}

impl Process {
    /// Starts `command`, which then has `patience` for each reply.
    pub fn start(command: &mut Command, patience: Duration, has_group: bool) -> Result<Self> {
        let child = Child::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()), has_group);
        let child =
            child.with_context(|| format!("cannot start `{}`", command.get_program().display()))?;
        child.process.stdin.iter().try_for_each(|pipe| ioctl_fionbio(pipe, true))?;
        child.process.stdout.iter().try_for_each(|pipe| ioctl_fionbio(pipe, true))?;
        Ok(Self { child, patience, echo: false, failure: None })
    }

    pub fn id(&self) -> u32 {
        self.child.process.id()
    }

    fn hear_stderr(&mut self) -> Result<()> {
        let said = self.child.hear()?;
        if self.echo {
            // The runner may end the cell first, and then has only the cell's stderr to show.
            let _ = std::io::stderr().write_all(said);
        }
        Ok(())
    }

    fn try_exchange(&mut self, mut request: &[u8], longest: usize) -> Result<String> {
        let (started, mut reply) = (Instant::now(), Vec::new());
        loop {
            if let Some(stdin) = self.child.process.stdin.as_mut().filter(|_| !request.is_empty()) {
                match stdin.write(request) {
                    Ok(written) => request = &request[written..],
                    Err(cause) if cause.kind() == ErrorKind::WouldBlock => {}
                    // It has closed its input, and what it says or how it ends will tell why.
                    Err(_) => self.child.process.stdin = None,
                }
            }
            self.child.wait(None, !request.is_empty(), TICK)?;
            // Asked first, so that its last words are read below.
            let (ended, known) = (self.child.has_ended()?, reply.len());
            self.hear_stderr()?;
            drain(&mut self.child.process.stdout, &mut reply)?;
            if let Some(end) = reply[known..].iter().position(|&byte| byte == b'\n') {
                let is_in_turn = request.is_empty() && known + end + 1 == reply.len();
                if !is_in_turn && !reply.starts_with(b"error ") {
                    bail!("printed {} out of turn", excerpt(&reply));
                }
                return Ok(String::from_utf8_lossy(&reply[..known + end]).trim_end().into());
            } else if reply.len() > longest {
                bail!("printed a line that is too long, starting {}", excerpt(&reply));
            } else if ended && reply.len() == known {
                bail!("ended with {}", self.child.end()?);
            } else if started.elapsed() > self.patience {
                let patience = humantime::format_duration(self.patience);
                bail!("gave no reply within {patience} (`timeout`); does it flush its output?");
            }
        }
    }

    /// Sends `request`, which is called `what`, and reads a line of about `longest` bytes at most.
    pub fn exchange(&mut self, what: &str, request: &[u8], longest: usize) -> Result<String> {
        if let Some(failure) = &self.failure {
            bail!("{failure}");
        }
        self.try_exchange(request, longest).map_err(|cause| self.fail(what, &cause))
    }

    /// Ends it, and gives the error with the last of its stderr.
    pub fn fail(&mut self, what: &str, cause: &Error) -> Error {
        // The reason is worth more than a failure to end it.
        let _ = self.child.end();
        let failure =
            format!("at {what}, the subject {cause:#}{}", secret::quote_stderr(&self.child.said()));
        anyhow!(self.failure.insert(failure).clone())
    }

    /// Closes its input, and says whether it then ends in time.
    pub fn close(&mut self) -> Result<bool> {
        let started = Instant::now();
        self.child.process.stdin = None;
        while !self.child.has_ended()? && started.elapsed() < self.patience {
            self.hear_stderr()?;
            std::thread::sleep(TICK);
        }
        Ok(self.child.has_ended()?)
    }
}
