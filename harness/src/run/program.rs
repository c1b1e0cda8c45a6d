//! Chooses the runs of a whole program: sizes double until the runs are evidence for a limit.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::cell::{Job, Pass};
use super::child::{self, Guard};
use super::passes::Stop;
use crate::base::number;
use crate::models::allocator::Allocator;
use crate::models::program_growth::ProgramGrowth;
use crate::models::{interval, steps};
use crate::record::goal::{Choice, Goal};
use crate::record::metric::FOOTPRINT_BYTES;
use crate::record::program::{ProgramRuns, StopReason};
use crate::record::{Build, Outcome, Plan, Reading, Record, Status};
use crate::variant::Setup;

/// With explicit `sizes`, this many sizes target/2^k are run, up to the largest cell.
const SIZES_BELOW_CELL: usize = 5;
/// The growth of a garbage-collected program is fitted on the means of this many sizes.
const FITTED_SIZE_COUNT: usize = 3;
/// An estimate repeats a size until its mean is precise, within these numbers of runs.
const MIN_ESTIMATE_RUN_COUNT: usize = 2;
const MAX_ESTIMATE_RUN_COUNT: usize = 8;
/// Each size that the gate compares is run at least `MIN_GATED_RUN_COUNT` times. More runs follow
/// until the standard error of their mean is below `MAX_RELATIVE_ERROR`, within the other two caps.
const MIN_GATED_RUN_COUNT: usize = 4;
const MAX_GATED_RUN_COUNT: usize = 24;
const MAX_RELATIVE_ERROR: f64 = 0.0015;
const MAX_REPEAT_TIME: Duration = Duration::from_secs(60);
/// The standard error that suffices for an estimate, and for a garbage-collected program.
const MAX_COARSE_ERROR: f64 = 0.01;
/// A smaller standard error would not change any comparison.
const MIN_ERROR_BYTES: f64 = 40e3;
/// A run below both of these is made `SHORT_RUN_COUNT` times.
const SHORT_RUN_TIME: Duration = Duration::from_millis(250);
const SHORT_RUN_BYTES: f64 = 32e6;
const SHORT_RUN_COUNT: usize = 3;
/// The number of steps into which one doubling is divided, to find the largest n that fits.
const STEPS_PER_DOUBLING: u32 = 6;
/// A run is started only if this multiple of its predicted peak is within the memory limit.
const MEMORY_HEADROOM: f64 = 1.1;
/// The advised time budget is this multiple of the predicted time.
const TIME_HEADROOM: f64 = 2.0;
/// The same where no run has finished, so that only a lower bound on its time is known.
const UNFINISHED_HEADROOM: f64 = 16.0;
/// The most that a doubling is assumed to multiply the time by, which is that of a cubic algorithm.
const MAX_TIME_RATIO: f64 = 8.0;

/// Runs one cell of the `program` family, and adds every run to its record.
pub struct ProgramPlanner<'a> {
    pub job: &'a Job,
    pub plan: &'a Plan,
    pub allocator: Allocator,
    /// The largest size to run, or `None` if the spec lists its `sizes`.
    pub max_n: Option<u64>,
    /// The number of lines in the input, if there is one.
    pub line_count: Option<u64>,
    pub guard: Guard<'a>,
    pub log_progress: &'a dyn Fn(&str),
    pub record: &'a mut Record,
    pub started: Instant,
    /// The size and the wall time of each run so far.
    pub run_times: Vec<(u64, Duration)>,
}

impl ProgramPlanner<'_> {
    fn collect_runs(&self) -> ProgramRuns<'_> {
        ProgramRuns::collect(&[self.record])
    }

    fn get_remaining_time(&self) -> Duration {
        let budget = self.guard.limits.time_budget;
        budget.map_or(Duration::MAX, |budget| budget.saturating_sub(self.started.elapsed()))
    }

    /// Runs the program once. Returns false if the time budget ended first.
    fn run_once(&mut self, n: u64) -> Result<bool> {
        let (remaining_time, started) = (self.get_remaining_time(), Instant::now());
        let mut guard = self.guard;
        guard.limits.timeout = guard.limits.timeout.min(remaining_time);
        let setup =
            Setup { n, memory_limit_bytes: Some(guard.limits.memory.0), ..self.job.setup.clone() };
        let job = Job { setup, pass: Pass::Footprint(self.allocator), ..self.job.clone() };
        let (status, mut outcome) = child::run(&job, guard)?.ok_or(Stop(None))?;
        self.run_times.push((n, started.elapsed()));
        if status == Status::Timeout && remaining_time <= self.guard.limits.timeout {
            return Ok(false);
        }
        if let Some(reason) = outcome.failure.take() {
            let failure = Some(format!("at size {}: {reason}", number::count(n)));
            return Err(Stop(Some((status, Outcome { failure, ..outcome }))).into());
        }
        let notes = &mut self.record.outcome.notes;
        notes.extend(Vec::from_iter(outcome.notes.drain(..).filter(|note| !notes.contains(note))));
        self.record.further.push(Build { n, outcome });
        Ok(true)
    }

    /// Returns the time of the last run, and the factor by which the last doubling increased it.
    fn get_time_trend(&self) -> (f64, f64) {
        let Some(&(last_n, last_time)) = self.run_times.last() else { return (0.0, 2.0) };
        let earlier = self.run_times.iter().rfind(|(n, _)| *n < last_n);
        let ratio = earlier.map_or(2.0, |(_, time)| last_time.div_duration_f64(*time));
        (last_time.as_secs_f64(), ratio.clamp(1.0, MAX_TIME_RATIO))
    }

    /// Predicts a time budget that covers every run up to `target`.
    fn predict_sufficient_budget(&self, target: u64) -> StopReason {
        let (last_seconds, ratio) = self.get_time_trend();
        let last_n = self.run_times.last().map_or(1, |(n, _)| *n);
        let largest_n =
            target.min(self.line_count.unwrap_or(target)).min(self.max_n.unwrap_or(target));
        let sizes = steps::list_doubling_sizes(target).filter(|n| (last_n..=largest_n).contains(n));
        // Start-up time hides the growth of small runs, so time is assumed to be at least linear.
        let run_seconds =
            sizes.map(|n| last_seconds * ratio.max(2.0).powf((n as f64 / last_n as f64).log2()));
        let seconds = self.started.elapsed().as_secs_f64() + run_seconds.sum::<f64>();
        let headroom =
            if self.record.further.is_empty() { UNFINISHED_HEADROOM } else { TIME_HEADROOM };
        StopReason::TimeBudget { sufficient_seconds: (headroom * seconds).ceil() as u64 }
    }

    /// Whether the size that follows those run so far is predicted to exceed the memory limit.
    fn would_exceed_memory(&self, target: u64) -> bool {
        let sizes = self.collect_runs().summarize_doublings(target);
        let [.., quarter, half, last] = &sizes[..] else { return false };
        let increase = (last.data_bytes - half.data_bytes).max(0.0);
        let ratio = (increase / (half.data_bytes - quarter.data_bytes).max(last.noise_bytes))
            .clamp(2.0, 4.0);
        let predicted_bytes =
            last.data_bytes + last.code_bytes + MEMORY_HEADROOM * ratio * increase;
        predicted_bytes > self.guard.limits.memory.0 as f64
    }

    fn is_sufficient(&self, target: u64) -> bool {
        let growth =
            ProgramGrowth::fit(&self.collect_runs().summarize_doublings(target), target, false);
        growth.is_ok_and(|growth| growth.is_sufficient(target))
    }

    /// Runs size `n` again, as often as an estimate or the gate needs and the time allows.
    fn repeat_size(&mut self, n: u64) -> Result<()> {
        let started = Instant::now();
        loop {
            let runs = self.collect_runs();
            let peaks = runs.list_data_bytes(n);
            let has_collector = runs.get_runtime().is_some();
            let is_coarse = self.guard.limits.time_budget.is_some() || has_collector;
            let max_error = if is_coarse { MAX_COARSE_ERROR } else { MAX_RELATIVE_ERROR };
            let (mean, variance) = interval::moments(peaks.iter().copied());
            let standard_error = (variance / peaks.len() as f64).sqrt();
            let is_precise = standard_error <= (max_error * mean).max(MIN_ERROR_BYTES);
            let (min_count, max_count) = match self.guard.limits.time_budget {
                Some(_) => {
                    (MIN_ESTIMATE_RUN_COUNT + usize::from(has_collector), MAX_ESTIMATE_RUN_COUNT)
                }
                None if started.elapsed() > MAX_REPEAT_TIME => {
                    (MIN_GATED_RUN_COUNT, MIN_GATED_RUN_COUNT)
                }
                None => (MIN_GATED_RUN_COUNT, MAX_GATED_RUN_COUNT),
            };
            let is_done = peaks.len() >= if is_precise { min_count } else { max_count };
            let run_time = self.run_times.iter().rfind(|run| run.0 == n).map(|run| run.1);
            if is_done
                || run_time.is_some_and(|time| time > self.get_remaining_time())
                || !self.run_once(n)?
            {
                return Ok(());
            }
        }
    }

    /// Repeats a run that was so short that a late sample can miss much of it, for a reliable median.
    fn repeat_short_run(&mut self, n: u64) -> Result<()> {
        let is_short = self.run_times.last().is_some_and(|(_, time)| *time < SHORT_RUN_TIME);
        if is_short
            && self.collect_runs().list_data_bytes(n).iter().all(|&bytes| bytes < SHORT_RUN_BYTES)
        {
            (1..SHORT_RUN_COUNT).try_for_each(|_| self.run_once(n).map(drop))?;
        }
        Ok(())
    }

    fn repeat_largest_sizes(&mut self, size_count: usize, target: u64) -> Result<()> {
        let sizes = self.collect_runs().summarize_doublings(target);
        sizes.iter().rev().take(size_count).try_for_each(|size| self.repeat_size(size.n))
    }

    /// Runs ascending `sizes`. Returns what stopped it, unless the runs became sufficient.
    fn run_doublings(&mut self, sizes: &[u64], target: u64) -> Result<Option<StopReason>> {
        for &n in sizes {
            let (last_seconds, ratio) = self.get_time_trend();
            if self.would_exceed_memory(target) {
                return Ok(Some(StopReason::MemoryLimit));
            }
            (self.log_progress)(&format!("running it at {}", number::count(n)));
            if last_seconds * ratio > self.get_remaining_time().as_secs_f64()
                || !self.run_once(n)?
            {
                return Ok(Some(self.predict_sufficient_budget(target)));
            }
            self.repeat_short_run(n)?;
            if self.is_sufficient(target) {
                // The repeats may show more noise than was assumed. Under a garbage collector, one run
                // of each earlier size is also too noisy to fit a model on.
                let size_count =
                    if self.collect_runs().get_runtime().is_some() { FITTED_SIZE_COUNT } else { 1 };
                self.repeat_largest_sizes(size_count, target)?;
            }
            if n == target || self.is_sufficient(target) {
                return Ok(None);
            }
        }
        let next_n = steps::list_doubling_sizes(target)
            .take_while(|n| sizes.last().is_none_or(|last| n > last))
            .last();
        let is_input_exhausted =
            next_n.zip(self.line_count).is_some_and(|(n, line_count)| n > line_count);
        Ok(Some(if is_input_exhausted { StopReason::InputSize } else { StopReason::MaxSize }))
    }

    fn run_for_projection(&mut self, target: u64) -> Result<()> {
        let (cell_n, all_sizes) = (self.record.n, steps::list_doubling_sizes(target));
        let mut sizes = match self.max_n {
            Some(max_n) => Vec::from_iter(all_sizes.filter(|n| (cell_n..=max_n).contains(n))),
            None => Vec::from_iter(all_sizes.filter(|&n| n <= cell_n).take(SIZES_BELOW_CELL)),
        };
        sizes.reverse();
        self.record.outcome.stop_reason = self.run_doublings(&sizes, target)?;
        if matches!(self.record.outcome.stop_reason, Some(StopReason::TimeBudget { .. })) {
            return Ok(());
        }
        let measured = self.collect_runs().summarize_doublings(target);
        // A change can move the largest size by one doubling, so the gate needs two of them.
        let repeated_count = if self.guard.limits.time_budget.is_some() { 1 } else { 2 };
        self.repeat_largest_sizes(repeated_count, target)?;
        let asks_for_size =
            matches!(self.plan.goal, Some(Goal::Choose(Choice { objective: None, .. })));
        if let [.., quarter, half, _] = &measured[..]
            && asks_for_size
        {
            (self.log_progress)("running it at intermediate sizes, to find the largest that fits");
            for n in steps::grid(half.n, half.n, STEPS_PER_DOUBLING, 1) {
                if n > quarter.n && n < half.n && !self.run_once(n)? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Makes all the runs of the cell. `target` is set for the one cell that is projected.
    pub fn run(&mut self, target: Option<u64>) -> Result<()> {
        if let Some(target) = target {
            self.run_for_projection(target)?;
        }
        if self.max_n.is_none() {
            self.repeat_size(self.record.n)?;
        }
        if let Some(size) = self.collect_runs().summarize_size(self.record.n) {
            let bounds = size.get_measured_bounds();
            let reading = Reading::Approximate {
                value: bounds.value.round(),
                tolerance: bounds.high - bounds.value,
            };
            self.record.outcome.set(&FOOTPRINT_BYTES, reading);
        }
        Ok(())
    }
}
