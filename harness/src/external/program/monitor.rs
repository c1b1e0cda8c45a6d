//! Starts a command once, and samples its memory until its work has ended.

use std::io::{self, Write};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use crate::os::child::Child;
use crate::os::sandbox::{AccessLog, CommandFactory, Sandbox, SandboxOptions};
use crate::os::{self, MemorySampler};

/// The longest pause between samples. A short run gets about `MIN_SAMPLE_COUNT` samples.
const MAX_SAMPLE_INTERVAL: Duration = Duration::from_millis(2);
const MIN_SAMPLE_COUNT: u32 = 10;
/// The fraction of a run that precedes its late phase.
const LATE_PHASE_START: f64 = 0.75;

/// Processes that outlive the command are measured until they have used no CPU for this long.
const BACKGROUND_IDLE_TIME: Duration = Duration::from_millis(250);

/// Tells a job that the command left running in the background from an idle daemon.
#[derive(Default)]
struct BackgroundActivity {
    /// The processes' CPU ticks, and the time at which they were first seen.
    last_change: Option<(u64, Instant)>,
}

impl BackgroundActivity {
    fn is_active(&mut self) -> bool {
        let Some(ticks) = os::sum_descendant_cpu_ticks(std::process::id()) else { return false };
        self.last_change.take_if(|(last_ticks, _)| *last_ticks != ticks);
        self.last_change.get_or_insert((ticks, Instant::now())).1.elapsed() < BACKGROUND_IDLE_TIME
    }
}

/// The result of one execution.
pub struct Execution {
    /// `None` if the command was killed at the memory limit.
    pub exit_status: Option<ExitStatus>,
    /// The end of its standard error.
    pub stderr: String,
    pub sampler: MemorySampler,
    /// The peak of the run's late phase, without code.
    pub late_bytes: u64,
    pub access_log: AccessLog,
}

/// Keeps the samples that could still be the maximum of a suffix of the run.
#[derive(Default)]
struct SuffixMaxima(Vec<(Duration, u64)>);

impl SuffixMaxima {
    fn add_sample(&mut self, time: Duration, bytes: u64) {
        self.0.truncate(self.0.partition_point(|&(_, earlier_bytes)| earlier_bytes > bytes));
        self.0.push((time, bytes));
    }

    fn get_maximum_since(&self, start: Duration) -> u64 {
        self.0
            .iter()
            .find(|(time, _)| *time >= start)
            .or(self.0.last())
            .map_or(0, |(_, bytes)| *bytes)
    }
}

/// Runs the command, isolated unless `isolation` is `None`, and kills all that it leaves running.
/// `input_bytes` is the size of its input file, or 0 if it has none.
pub fn execute_command(
    create_command: CommandFactory,
    isolation: Option<&SandboxOptions>,
    input_bytes: u64,
    memory_limit_bytes: u64,
) -> io::Result<Execution> {
    os::adopt_orphans();
    let initial_read_bytes = os::count_bytes_read_by_children();
    let mut sampler = MemorySampler::for_descendants(std::process::id());
    sampler.shared_memory.track_system_tmpfs();
    let (mut child, mut sandbox) = match isolation {
        Some(options) => Sandbox::spawn(options, create_command)
            .map(|(child, sandbox)| (child, Some(sandbox)))?,
        None => (Child::start(&mut create_command(&str::to_owned)?, false)?, None),
    };
    if let Some(tmpfs) = sandbox.as_mut().and_then(|sandbox| sandbox.private_tmpfs.take()) {
        sampler.shared_memory.track_private_tmpfs(tmpfs);
    }
    let inherited_rss = os::measure_inherited_rss();
    let (started, mut maxima) = (Instant::now(), SuffixMaxima::default());
    let mut background = BackgroundActivity::default();
    let mut sample_until_exit = || {
        loop {
            let (sample_started, has_exited) = (Instant::now(), child.has_ended()?);
            let bytes = sampler.sample_bytes();
            if bytes > memory_limit_bytes {
                return Ok(None);
            } else if has_exited && !(child.end()?.success() && background.is_active()) {
                return child.end().map(Some);
            }
            maxima.add_sample(started.elapsed(), bytes - sampler.get_code_bytes());
            // The runner may kill this process first, and then has only its stderr to show.
            let _ = io::stderr().write_all(child.hear()?);
            // Sampling takes at most half of one core.
            let interval = MAX_SAMPLE_INTERVAL.min(started.elapsed() / MIN_SAMPLE_COUNT);
            std::thread::sleep(interval.max(sample_started.elapsed()));
        }
    };
    let exit_status = sample_until_exit();
    let late_bytes = maxima.get_maximum_since(started.elapsed().mul_f64(LATE_PHASE_START));
    os::kill_descendants(std::process::id());
    // Input that was not read with `read` was mapped, or not needed.
    let read_bytes = os::count_bytes_read_by_children().zip(initial_read_bytes);
    if read_bytes.is_some_and(|(after, before)| after.saturating_sub(before) < input_bytes / 2) {
        sampler.note_mapped_input();
    }
    let access_log = sandbox.map(Sandbox::finish).unwrap_or_default();
    sampler.apply_exit_usage(os::largest_child_rss(), inherited_rss);
    Ok(Execution {
        exit_status: exit_status?,
        stderr: child.said(),
        sampler,
        late_bytes,
        access_log,
    })
}
