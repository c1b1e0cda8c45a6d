//! Starts a cell's process, holds it to its limits, and says how it ended.

use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGABRT, SIGHUP, SIGINT, SIGKILL, SIGTERM};

use super::cell::{self, Job, Pass};
use super::{Limits, interrupted};
use crate::base::secret;
use crate::meter::plain;
use crate::os::child::Child;
use crate::os::{self, MemorySampler, sandbox};
use crate::record::metric::FOOTPRINT_BYTES;
use crate::record::{Outcome, Status};
use crate::variant::Family;

/// How often limits are checked. A runaway can take some tens of megabytes in this time.
const TICK: Duration = Duration::from_millis(10);
/// Sampling many forks takes milliseconds, so the next check also waits this multiple of the last one.
const CHECK_PAUSE_FACTOR: u32 = 5;
/// How a Rust program exits after a panic.
const PANICKED: i32 = 101;

/// One cell's limits.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    pub limits: Limits,
    /// The cell may pass this much memory only while all cells together are within the limit.
    pub reserved: u64,
    pub in_use: &'a AtomicU64,
    /// Set once the run cannot go on.
    pub abandoned: &'a AtomicBool,
}

impl Guard<'_> {
    pub fn must_stop(&self) -> bool {
        interrupted() || self.abandoned.load(Relaxed)
    }
}

/// A process group, which is ended when this is dropped.
struct Running<'a> {
    child: Child,
    job: &'a Job,
    guard: Guard<'a>,
    sampler: MemorySampler,
    rss: u64,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        // Both fail only where there is nothing left to clean up.
        let _ = self.child.end();
        let _ = sandbox::remove_scratch_directory(&self.job.setup.scratch);
        self.guard.in_use.fetch_sub(self.rss, Relaxed);
    }
}

impl Running<'_> {
    fn is_over_memory(&mut self) -> bool {
        let rss = self.sampler.sample_bytes();
        let change = rss.wrapping_sub(std::mem::replace(&mut self.rss, rss));
        let total = self.guard.in_use.fetch_add(change, Relaxed).wrapping_add(change);
        rss > self.guard.reserved && total > self.guard.limits.memory.0
            || rss > self.guard.limits.memory.0
    }

    fn failure(&mut self, how: String) -> Outcome {
        let said = self.child.said();
        // Rust's hint on backtraces is of no use, since a cell is started without them.
        let said = Vec::from_iter(
            said.lines().filter(|line| !line.is_empty() && !line.contains("RUST_BACKTRACE")),
        );
        Outcome::failed(if said.is_empty() {
            how
        } else {
            format!("{how}: {}", secret::mark_terminal_only(&said.join("\n")))
        })
    }

    fn death(&mut self, was_refused_memory: bool, oom_kills: u64) -> Result<(Status, Outcome)> {
        let ending = self.child.end()?;
        let name = |signal: i32| signal_hook::low_level::signal_name(signal).unwrap_or("unknown");
        let (status, how) = match ending.signal() {
            Some(SIGKILL) if os::oom_kills() > oom_kills => {
                (Status::OutOfMemory, "killed by the kernel for lack of memory".into())
            }
            Some(SIGABRT) if was_refused_memory => {
                (Status::OutOfMemory, "an allocation was refused".into())
            }
            Some(signal) => {
                (Status::Failed, format!("killed by signal {signal} ({})", name(signal)))
            }
            None if ending.code() == Some(PANICKED) => (Status::Failed, "panicked".into()),
            None => (Status::Failed, format!("ended early with {ending}")),
        };
        // These come from outside, where a crash would give another.
        let is_interrupted = matches!(ending.signal(), Some(SIGKILL | SIGTERM | SIGINT | SIGHUP));
        Ok((status, Outcome { is_interrupted, ..self.failure(how) }))
    }
}

/// Runs a job to its end, or gives `None` if the run stops first.
pub fn run(job: &Job, guard: Guard) -> Result<Option<(Status, Outcome)>> {
    let (mut socket, theirs) = UnixStream::pair()?;
    let (started, oom_kills) = (Instant::now(), os::oom_kills());
    let mut command = Command::new(os::own_executable()?);
    command
        .arg0(std::env::args_os().next().unwrap_or_default())
        .arg(cell::VERB)
        // A backtrace would push the message out of what is kept of stderr.
        .env("RUST_BACKTRACE", "0")
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null());
    if matches!(job.pass, Pass::ScaledFootprint(_)) {
        command.envs(plain::KEEP_NOTHING);
    }
    if let Pass::Footprint(allocator) | Pass::ScaledFootprint(allocator) = job.pass {
        command.env(plain::VARIABLE.to_str()?, allocator.name());
    }
    let child = Child::start(&mut command, true).context("cannot start a cell")?;
    // It holds the cell's end of the socket, which would hide the cell's death.
    drop(command);
    let is_program = job.family == Family::PROGRAM;
    let sampler = if is_program { MemorySampler::for_descendants } else { MemorySampler::for_tree };
    let mut running = Running { sampler: sampler(child.process.id()), child, job, guard, rss: 0 };
    let Limits { timeout, memory, .. } = guard.limits;
    let over_memory = |running: &mut Running| {
        let reason = format!("stopped at the memory limit of {memory} (--memory)");
        Ok(Some((Status::OutOfMemory, running.failure(reason))))
    };
    let mut alive = cell::send(&socket, job).is_ok();
    let (mut reply, mut checked) = (Vec::new(), started);
    while alive && reply.last() != Some(&b'\n') {
        let has_reply = running.child.wait(Some(socket.as_fd()), false, TICK)?;
        running.child.hear()?;
        if has_reply {
            let mut buffer = [0; 1 << 16];
            let read = socket.read(&mut buffer).unwrap_or(0);
            reply.extend(&buffer[..read]);
            alive = read > 0;
        } else if checked.elapsed() >= TICK {
            let check_started = Instant::now();
            if guard.must_stop() {
                return Ok(None);
            } else if running.is_over_memory() {
                return over_memory(&mut running);
            } else if started.elapsed() > timeout {
                let reason =
                    format!("timed out after {} (--timeout)", humantime::format_duration(timeout));
                return Ok(Some((Status::Timeout, running.failure(reason))));
            }
            alive = !running.child.has_ended()?;
            checked = check_started + CHECK_PAUSE_FACTOR * check_started.elapsed();
        }
    }
    if !alive {
        // A signal sent to every process at once is not the cell's fault.
        return Ok(Some(running.death(reply.last() == Some(&cell::REFUSED), oom_kills)?)
            .filter(|_| !interrupted()));
    }
    let unreadable = |cause| Outcome::failed(format!("its reply cannot be read: {cause}"));
    let outcome: Outcome = serde_json::from_slice(&reply).unwrap_or_else(unreadable);
    // A quick cell can pass the limit between two checks, and luck must not decide its status.
    running.sampler.sample_bytes();
    let reported_bytes =
        outcome.get(&FOOTPRINT_BYTES).filter(|_| is_program).map(|peak| peak.value() as u64);
    if reported_bytes.unwrap_or(running.sampler.get_peak_bytes()) > memory.0 {
        return over_memory(&mut running);
    }
    Ok(Some((if outcome.failure.is_some() { Status::Failed } else { Status::Ok }, outcome)))
}
