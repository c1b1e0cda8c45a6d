//! Follows one build: its exact totals, a timeline, and the n of each large step.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;

use super::allocator::{self, Owner, acting_as};
use super::creep::Windows;
use super::footprint::{self, Footprint};
use super::outside::{self, Outside};
use super::{jemalloc, sites};
use crate::models::steps;
use crate::os;
use crate::record::{Growth, Metric, Outcome, Reading, Sample, Step, metric};

/// A change is a step when it is this many bytes, and this share of what is live.
const STEP_BYTES: u64 = 2048;
const STEP_SHARE: u64 = 2048;
const MAX_STEPS: usize = 4096;
/// A fit's curve has this many points in each of the build's last doublings.
const CURVE_POINTS: u32 = 24;
const CURVE_DOUBLINGS: u32 = 6;
/// Resident pages give live bytes to within the C runtime's own few pages and its rounding.
const PAGE_SLACK: f64 = 16384.0;
const OUTSIDE_SHARE: f64 = 0.005;

/// A subject's threads are done once its bytes have stood still for this long, if they ever do.
const QUIET: Duration = Duration::from_millis(20);
const MOST_WAITS: u32 = 50;

/// Meters one subject from before it exists until [`Watch::stop`]. One runs at a time.
///
/// Only work passed to its methods is counted, along with every thread that such work starts.
pub struct Watch {
    n: u64,
    /// The values of n at which a sample is still due, last first.
    marks: Vec<u64>,
    /// The same for the points of the curve.
    points: Vec<u64>,
    windows: Option<Windows>,
    live: u64,
    peak: u64,
    growth: Growth,
    outside: Outside,
    /// What is watched in a process that counts nothing.
    footprint: Option<Footprint>,
}

/// What a [`Watch`] saw.
#[derive(Clone, Debug)]
pub struct Memory {
    /// Bytes held at the end, after jemalloc's rounding.
    pub live: u64,
    /// The most held at once.
    pub peak: u64,
    /// Bytes held at the end, as they were asked for.
    pub requested: u64,
    /// Allocations held at the end.
    pub blocks: u64,
    /// Resident bytes taken around the allocator, at the end.
    pub outside_live: u64,
    /// The most of those.
    pub outside_peak: u64,
    /// The process's highest RSS.
    pub rss: u64,
    /// How the bytes came about.
    pub growth: Growth,
}

impl Watch {
    /// Starts to meter a build of `items` items. `detailed` takes enough samples for a fit.
    pub fn start(items: u64, detailed: bool) -> Result<Self> {
        // Stdout makes its buffer on first use, which must not be charged to a subject that prints.
        std::io::stdout().flush()?;
        let even = if detailed { 32 } else { 8 };
        let mut marks: Vec<u64> =
            (1..=even).map(|i| items / even * i + items % even * i / even).collect();
        marks.extend((1..if detailed { 5 } else { 1 }).map(|halvings| (items / even) >> halvings));
        marks.retain(|&mark| mark > 0);
        marks.sort_unstable_by(|a, b| b.cmp(a));
        marks.dedup();
        let outside = Outside::start(os::process_memory(std::process::id()), jemalloc::stats()?);
        let doublings = if detailed { CURVE_DOUBLINGS } else { 0 };
        let points = steps::grid(items, items, CURVE_POINTS, doublings).into_iter().rev().collect();
        let (growth, windows) = (Growth::default(), detailed.then(Windows::default));
        let footprint = footprint::is_wanted().then(Footprint::added);
        allocator::start();
        Ok(Self { n: 0, marks, points, windows, live: 0, peak: 0, growth, outside, footprint })
    }

    /// Makes the subject, and takes the first sample.
    pub fn create<T>(&mut self, make: impl FnOnce() -> Result<T>) -> Result<Box<T>> {
        let subject = self.count(make)?;
        // A handle's few words are not counted, but a structure that is one big array must be.
        let owner = if size_of::<T>() > 4096 { Owner::Driver } else { Owner::Harness };
        let subject = acting_as(owner, || Box::new(subject));
        self.live = allocator::totals()?.0;
        self.peak = allocator::take_peak();
        self.sample()?;
        Ok(subject)
    }

    /// Counts what `work` allocates and frees.
    pub fn count<T>(&mut self, work: impl FnOnce() -> T) -> T {
        acting_as(Owner::Driver, work)
    }

    /// Adds items one at a time, so that each step is placed exactly.
    #[inline]
    pub fn each<I>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut add: impl FnMut(I) -> Result<()>,
    ) -> Result<()> {
        acting_as(Owner::Driver, || {
            // Locals, so that the loop adds as few instructions as it can to the subject's.
            let (mut n, mut live, mut due) = (self.n, self.live, self.due());
            for item in items {
                add(item)?;
                let before = std::mem::replace(&mut live, allocator::live());
                n += 1;
                // One comparison serves both directions.
                if live.wrapping_sub(before).wrapping_add(STEP_BYTES) >= 2 * STEP_BYTES || n >= due
                {
                    (self.n, self.live) = (n, live);
                    acting_as(Owner::Harness, || self.note(1, before))?;
                    due = self.due();
                }
            }
            (self.n, self.live) = (n, live);
            Ok(())
        })
    }

    /// Adds `items` items in one call. A step is then placed only to within those items.
    pub fn bulk(&mut self, items: u64, add: impl FnOnce() -> Result<()>) -> Result<()> {
        self.count(add)?;
        let before = std::mem::replace(&mut self.live, allocator::live());
        self.n += items;
        self.note(items, before)
    }

    /// Whether the subject holds just what it held when it was made.
    pub fn is_flat(&self) -> bool {
        self.growth.steps.is_empty() && self.growth.timeline.iter().all(|s| s.live == self.live)
    }

    fn due(&self) -> u64 {
        let window = self.windows.as_ref().map(Windows::due);
        let next = [self.marks.last().copied(), self.points.last().copied(), window];
        next.into_iter().flatten().min().unwrap_or(u64::MAX)
    }

    #[cold]
    fn note(&mut self, items: u64, before: u64) -> Result<()> {
        allocator::totals()?;
        if self.live.abs_diff(before) >= STEP_BYTES.max(before / STEP_SHARE) {
            let peak = allocator::take_peak();
            self.peak = self.peak.max(peak);
            let steps = &mut self.growth.steps;
            if steps.len() == MAX_STEPS {
                steps.drain(..MAX_STEPS / 2);
            }
            steps.push(Step { since: self.n - items, n: self.n, before, after: self.live, peak });
        }
        self.windows.iter_mut().filter(|windows| self.n >= windows.due()).for_each(Windows::turn);
        if self.points.last().is_some_and(|&point| self.n >= point) {
            self.points.retain(|&point| point > self.n);
            match &mut self.footprint {
                Some(footprint) => footprint.note(self.n),
                None if self.windows.is_none() => {}
                None => {
                    self.growth.curve.push((self.n, [self.live, self.peak.max(allocator::peak())]))
                }
            }
        }
        if self.marks.last().is_some_and(|&mark| self.n >= mark) {
            self.marks.retain(|&mark| mark > self.n);
            self.sample()?;
        }
        Ok(())
    }

    fn sample(&mut self) -> Result<()> {
        if self.footprint.is_some() {
            return Ok(());
        }
        let (process, heap) = (os::process_memory(std::process::id()), jemalloc::stats()?);
        self.peak = self.peak.max(allocator::take_peak());
        self.growth.timeline.push(Sample {
            n: self.n,
            live: self.live,
            peak: self.peak,
            outside: self.outside.sample(process, heap, self.live, false),
            allocated: heap.allocated,
            active: heap.active,
            resident: heap.resident,
            rss: process.rss,
        });
        Ok(())
    }

    /// Stops, and then drops the subject to check that all of it was counted.
    pub fn finish<T>(mut self, subject: T) -> Result<Memory> {
        let memory = self.read(&metric::LIVE_BYTES)?;
        self.release(subject).map(|()| memory)
    }

    /// The same, once it has been read.
    pub fn release<T>(self, subject: T) -> Result<()> {
        let (live, _) = allocator::totals()?;
        self.end();
        super::release(subject, live)
    }

    /// Reads the totals and stops counting. The subject must still be alive.
    pub fn stop(mut self) -> Result<Memory> {
        let memory = self.read(&metric::LIVE_BYTES);
        self.end();
        memory
    }

    /// Stops counting. In a process that measures a footprint, that ends the cell.
    pub fn end(self) {
        if let Some((footprint, deliver)) = self.footprint.zip(footprint::DELIVER.get()) {
            deliver(footprint.outcome());
        }
        allocator::stop();
        sites::stop();
        os::allow_huge_pages();
    }

    /// The totals so far, with the peak since the last reading. Sites add up to them as `metric`.
    pub fn read(&mut self, metric: &Metric) -> Result<Memory> {
        let live = self.settled()?;
        let ((_, requested), blocks) = (allocator::totals()?, allocator::blocks());
        sites::note(metric);
        self.growth.finish_peak = allocator::take_peak();
        let (process, heap) = (os::process_memory(std::process::id()), jemalloc::stats()?);
        // On another allocator everything is outside, and looking would add to the footprint.
        let outside = if self.footprint.is_some() {
            0
        } else {
            self.outside.sample(process, heap, live, true)
        };
        let stray = self.outside.stray(process, heap, outside);
        self.growth.finish_live = live + outside;
        self.growth.creep = self.windows.take().map(|windows| windows.creep()).unwrap_or_default();
        Ok(Memory {
            live,
            peak: std::mem::take(&mut self.peak).max(self.growth.finish_peak),
            requested,
            blocks,
            outside_live: outside,
            outside_peak: self.outside.peak(process, stray),
            rss: process.peak_rss,
            growth: std::mem::take(&mut self.growth),
        })
    }

    /// Its bytes in the allocator, once its threads are done.
    pub fn settled(&self) -> Result<u64> {
        let is_still = |_| {
            let before = allocator::live();
            std::thread::sleep(QUIET);
            allocator::live() == before
        };
        let _ = allocator::has_guests() && (0..MOST_WAITS).any(is_still);
        Ok(allocator::totals()?.0)
    }
}

impl Memory {
    /// Its readings alone, where how they came about would mislead a fit.
    pub fn totals(self) -> Outcome {
        Outcome { series: Vec::new(), ..self.into() }
    }
}

impl From<Memory> for Outcome {
    fn from(memory: Memory) -> Self {
        let bytes = |heap: u64, outside: u64, slack: f64| match outside as f64 {
            0.0 => Reading::Exact(heap as f64),
            outside => Reading::Approximate {
                value: heap as f64 + outside,
                tolerance: outside * OUTSIDE_SHARE + slack,
            },
        };
        let mut outcome = Self { series: memory.growth.series(0), ..Self::default() };
        outcome.set(&metric::LIVE_BYTES, bytes(memory.live, memory.outside_live, PAGE_SLACK));
        let slack = PAGE_SLACK
            + if memory.outside_peak > memory.outside_live {
                outside::mark_lag() as f64
            } else {
                0.0
            };
        outcome.set(&metric::PEAK_BYTES, bytes(memory.peak, memory.outside_peak, slack));
        outcome.set(&metric::REQUESTED_BYTES, Reading::Exact(memory.requested as f64));
        outcome.set(&metric::ALLOCATIONS, Reading::Exact(memory.blocks as f64));
        outcome.set(&metric::RSS_BYTES, Reading::Timing(memory.rss as f64));
        if memory.outside_peak > 0 {
            outcome.notes.push(
                "Takes memory around the allocator (mmap or a C library). That part is read \
                 from resident pages, so its bytes are approximate."
                    .into(),
            );
        }
        outcome
    }
}
