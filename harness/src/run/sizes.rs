//! Picks the sizes of further builds, by what the builds so far leave in doubt.

use anyhow::Result;

use super::cell::Pass;
use super::passes::{LARGEST_TRACED, Passes, Range};
use crate::base::units::Count;
use crate::family::life::CHURN;
use crate::models::steps;
use crate::os;
use crate::record::metric::{BLOCKS, FOOTPRINT_BYTES, LIVE_BYTES, PEAK_BYTES, STEADY_BYTES};
use crate::record::{Metric, Outcome};
use crate::variant::Setup;

/// Three for a law, and two more to test it.
const HALVINGS: usize = 5;
/// Each count that follows a rough one is this many times as large.
const LARGER: u64 = 4;

/// Totals are traced over this ratio of sizes, at one part in six, and each jump placed to 1 in 200.
const TRACED_SPAN: u64 = 12;
const TRACED_PARTS: u64 = 6;
const TRACED_TO: u64 = 200;
/// A footprint is plain to see at this many times what the kernel may be off by.
const PLAIN: f64 = 4.0;
/// A trace costs some 25 builds of its largest size.
const LARGEST_BISECTED: u64 = 1 << 18;

impl Passes<'_> {
    fn halvings(&self, top: u64) -> Vec<u64> {
        let all = self.target.iter().flat_map(|target| steps::list_doubling_sizes(target.n));
        let mut sizes = Vec::from_iter(all.filter(|&size| size <= top).take(HALVINGS));
        sizes.retain(|_| top >> HALVINGS > 0);
        sizes.reverse();
        sizes
    }

    /// Whether a halving of the target will be built at just this size, with the cell's settings.
    pub fn halves_to(&self, n: u64) -> bool {
        self.plan.target_is_alike() && self.halvings(n).contains(&n)
    }

    /// The target's setup at another size. It has the cell's seed, and so the cell's first keys.
    pub fn setup(&self, n: u64, detailed: bool) -> Setup {
        let own = &self.job.setup;
        let other = self.target.as_ref().filter(|_| !self.plan.target_is_alike()).unwrap_or(own);
        Setup {
            n,
            detailed,
            keys: other.keys.clone(),
            workload: other.workload.clone(),
            ..own.clone()
        }
    }

    fn range(&self, metric: &Metric) -> Range {
        (self.judge)(self.plan, self.candidate, &self.record, metric)
    }

    fn known(&self, n: u64, metric: &Metric) -> Option<f64> {
        let builds = self.record.further.iter().filter(|build| build.n == n);
        let own = Some(&self.record.outcome)
            .filter(|_| n == self.record.n && self.plan.target_is_alike());
        let mut outcomes = builds.map(|build| &build.outcome).chain(own);
        outcomes.find_map(|outcome| outcome.get(metric)).map(|reading| reading.value())
    }

    /// The figure of a build of size `n`, which is made unless there is one.
    fn weigh(&mut self, n: u64, metric: &Metric, detailed: bool) -> Result<Option<f64>> {
        if let Some(known) = self.known(n, metric) {
            return Ok(Some(known));
        }
        let mut setup = self.setup(n, detailed);
        let outcome: Option<Outcome> = if *metric == FOOTPRINT_BYTES {
            self.footprint(&setup, self.projected(), 1)?
        } else {
            // Live and peak bytes are those of the fill.
            setup
                .workload
                .get_mut(CHURN.field.name)
                .into_iter()
                .for_each(|churn| *churn = 0.into());
            self.build(setup.clone(), Pass::Count)?
        };
        outcome.into_iter().for_each(|outcome| self.keep(&setup, outcome));
        Ok(self.known(n, metric))
    }

    fn weigh_halvings(&mut self, top: u64, metric: &Metric) -> Result<()> {
        self.halvings(top).into_iter().try_for_each(|n| self.weigh(n, metric, false).map(drop))
    }

    /// Finds the steps of a subject that gives only totals, by bisection.
    fn bisect(&mut self, top: u64, metric: &Metric) -> Result<()> {
        self.announce("looking for its steps below", top);
        let weigh = |n: u64| match self.weigh(n, metric, false) {
            Ok(bytes) => bytes.map(|bytes| bytes as u64).ok_or(None),
            Err(cause) => Err(Some(cause)),
        };
        let traced =
            steps::trace_within((top / TRACED_SPAN).max(1)..=top, TRACED_PARTS, TRACED_TO, weigh);
        // What was built before a size that it refuses is still of use.
        traced.err().flatten().map_or(Ok(()), Err)
    }

    pub fn announce(&self, what: &str, n: u64) {
        (self.tell)(&format!("{}: {}: {what} {}", self.plan.name, self.candidate.label, Count(n)));
    }

    /// Whether to build `next`, where the last build took `bytes` and had grown by `pace`.
    fn can_afford(&self, next: u64, bytes: f64, pace: f64) -> bool {
        let limit = self.guard.limits.memory.0 as f64;
        next <= self.effort.n && bytes < self.effort.bytes && 1.25 * pace * bytes < limit
    }

    /// The builds that project counted bytes.
    pub fn project_count(&mut self) -> Result<()> {
        let Some(target) = self.target.as_ref().map(|target| target.n) else { return Ok(()) };
        let (mut top, is_alike) = (self.record.n, self.plan.target_is_alike());
        let is_modelled = self.candidate.at_target.get(&LIVE_BYTES).is_some();
        if is_modelled && !is_alike {
            return Ok(());
        } else if !is_alike {
            self.weigh(top, &LIVE_BYTES, true)?;
        }
        if self.traces_sites() || self.record.outcome.get(&BLOCKS).is_some() {
            for n in self.halvings(top.min(LARGEST_TRACED)) {
                let setup = self.setup(n, false);
                let build = match self.traces_sites() && is_alike {
                    true => self.traced(setup.clone())?,
                    false => self.build(setup.clone(), Pass::Count)?,
                };
                build.into_iter().for_each(|build| self.keep(&setup, build));
            }
        }
        while !is_modelled && self.range(&LIVE_BYTES) != Range::Narrow {
            if self.range(&LIVE_BYTES) == Range::RoughTotals {
                self.weigh_halvings(top, &LIVE_BYTES)?;
            }
            if self.range(&LIVE_BYTES) == Range::RoughTotals && top == self.record.n {
                self.bisect(top.min(LARGEST_BISECTED), &LIVE_BYTES)?;
            }
            let bytes = self.known(top, &PEAK_BYTES).or(self.known(top, &LIVE_BYTES));
            let next = target.min(LARGER * top);
            let is_worth_it = next > top && self.range(&LIVE_BYTES) != Range::Narrow;
            if !(is_worth_it
                && bytes.is_some_and(|bytes| self.can_afford(next, bytes, LARGER as f64)))
            {
                break;
            }
            self.announce("its range is still rough, so it is built at", next);
            self.weigh(next, &LIVE_BYTES, true)?;
            top = next;
        }
        Ok(())
    }

    /// The builds that project a footprint.
    pub fn project_footprint(&mut self) -> Result<()> {
        let Some(target) = self.target.as_ref().map(|target| target.n) else { return Ok(()) };
        let metric = &FOOTPRINT_BYTES;
        if !self.plan.target_is_alike() && self.candidate.at_target.get(&LIVE_BYTES).is_some() {
            return Ok(());
        }
        let (mut top, mut pace) = (self.record.n, 2.0f64);
        // Halvings of one that is hardly above the kernel's noise would show only that.
        let is_plain =
            self.known(top, metric).is_none_or(|bytes| bytes > PLAIN * os::rss_lag() as f64);
        if is_plain {
            self.weigh_halvings(top.min(LARGEST_TRACED), metric)?;
        }
        // Churn makes each build many times as dear.
        let is_churned = self.record.outcome.get(&STEADY_BYTES).is_some();
        let larger = steps::list_doubling_sizes(target).take_while(|&n| n > self.record.n);
        let mut larger =
            Vec::from_iter(larger.filter(|n| !is_churned || LARGER * n <= self.effort.n));
        while let Some((next, bytes)) = larger.pop().zip(self.known(top, metric))
            && self.can_afford(next, bytes, pace)
            && self.range(metric) != Range::Narrow
        {
            self.announce("measuring its footprint at", next);
            let Some(more) = self.weigh(next, metric, true)? else { break };
            (top, pace) = (next, (more / bytes.max(1.0)).max(2.0));
        }
        Ok(())
    }
}
