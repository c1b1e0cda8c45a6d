//! The inside of a cell's process.
//!
//! Its standard input is a socket to the parent, which carries the job one way and the outcome
//! the other. Stdout is left to the subject.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc;

use anyhow::{Context, Result};
use rustix::process::{Signal, kill_current_process_group};
use serde::{Deserialize, Serialize};

use crate::base::secret;
use crate::keys::KeySource;
use crate::models::allocator::Allocator;
use crate::record::{Model, Outcome};
use crate::variant::{Registry, Setup};
use crate::{meter, os};

/// The first argument of a cell's process.
pub const VERB: &str = "__cell";

/// Sent when an allocation is refused, which may end the process. JSON takes it for a space.
pub const REFUSED: u8 = b' ';

/// What a build is for. Each would disturb the others.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Pass {
    Count,
    /// Counts, and finds the lines that hold the bytes.
    Sites,
    Footprint(Allocator),
    /// A footprint for a projection, with the allocator set to treat small blocks as it does large ones.
    ScaledFootprint(Allocator),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub family: String,
    pub variant: String,
    pub setup: Setup,
    pub model: Model,
    pub pass: Pass,
    /// So that the cell can mask its subject's output before it cuts it short.
    pub secrets: secret::Known,
}

/// Sends one line of JSON.
pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(socket.write_all(&line)?)
}

/// Cleans up after a parent that was killed too hard to do so itself.
fn outlive_no_parent(mut socket: UnixStream, scratch: PathBuf) -> Result<()> {
    let (ready, waiting) = mpsc::sync_channel(0);
    std::thread::Builder::new().spawn(move || {
        meter::enlist_harness_thread();
        drop(ready);
        // From here on nobody is left to tell of a failure.
        let _ = io::copy(&mut socket, &mut io::sink());
        // The subject may still be making files, which fails a removal.
        let _ = (0..10).find(|_| os::sandbox::remove_scratch_directory(&scratch).is_ok());
        let _ = scratch.parent().map(fs::remove_dir);
        os::kill_descendants(std::process::id());
        let _ = kill_current_process_group(Signal::KILL);
    })?;
    // A thread allocates as it starts, which must be over before anything is counted.
    let _: Result<(), _> = waiting.recv();
    Ok(())
}

/// Sends the outcome. The parent then ends the process group, with all that the subject left running.
fn deliver(socket: &UnixStream, outcome: &Outcome) -> Result<()> {
    send(socket, outcome)?;
    loop {
        std::thread::park();
    }
}

/// Measures the job that the parent sends.
#[inline(never)]
pub fn serve(registry: &Registry) -> Result<()> {
    meter::enlist_harness_thread();
    os::volunteer_for_oom_kill();
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    let mut line = String::new();
    BufReader::new(&socket).read_line(&mut line)?;
    let job: Job = serde_json::from_str(&line)?;
    secret::known().extend(job.secrets);
    outlive_no_parent(socket.try_clone()?, job.setup.scratch.clone())?;
    fs::create_dir_all(&job.setup.scratch).context("cannot make the scratch folder")?;

    let parent = socket.try_clone()?;
    meter::ON_REFUSAL.get_or_init(|| Box::new(move || drop((&parent).write(&[REFUSED]))));
    let parent = socket.try_clone()?;
    // A parent that cannot be told has died, and then this process is ended too.
    meter::footprint::DELIVER
        .get_or_init(|| Box::new(move |outcome| drop(deliver(&parent, &outcome))));
    if matches!(job.pass, Pass::Footprint(_)) {
        os::allow_huge_pages();
    }
    let variant = registry.get(&job.family, &job.variant);
    let variant = variant.context("the registry must be the same each time the program starts")?;
    let measure = || variant.measure(&job.setup, &job.model);
    let outcome = if job.pass == Pass::Sites {
        let (outcome, sites) = meter::sites::trace(&variant.name, job.setup.n, measure);
        outcome.map(|mut outcome| {
            outcome.series.extend(sites.series());
            outcome
        })
    } else {
        measure()
    };
    deliver(
        &socket,
        &outcome.unwrap_or_else(|cause| {
            let mut io_errors = cause.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
            let is_interrupted = io_errors.any(|cause| {
                matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
            });
            // Any error may quote a key, which is private if it came from the user's file.
            let message = match job.setup.keys {
                KeySource::File(_) => {
                    format!("an error {}", secret::mark_terminal_only(&format!("({cause:#})")))
                }
                _ => format!("{cause:#}"),
            };
            Outcome { is_interrupted, ..Outcome::failed(message) }
        }),
    )
}
