//! The builds that follow a cell's count: for its sites, its footprint, and a narrower range.
//!
//! Each has a process of its own, so that it pays for pools and statics as the first build did.

use std::fmt::{self, Display};

use anyhow::Result;

use super::cell::{Job, Pass};
use super::child::{self, Guard};
use crate::base::units::Count;
use crate::models::allocator::Allocator;
use crate::record::metric::{
    ALLOCATIONS, FOOTPRINT_BYTES, HEAP_LIMIT_BYTES, LIVE_BYTES, OF_LIFE, PEAK_BYTES,
};
use crate::record::site::Sites;
use crate::record::{Build, Candidate, Metric, Outcome, Plan, Reading, Record, Status};
use crate::spec::Effort;
use crate::variant::{Setup, Variant};

/// Larger builds would take long, and show no other lines.
pub const LARGEST_TRACED: u64 = 1 << 22;
/// A footprint that does not follow from the seed is measured this often.
const FOOTPRINTS: usize = 3;
/// Later builds may fall this many times as far apart as those did.
const SPREAD_MARGIN: f64 = 1.5;

/// What a fit makes of a record's builds so far.
#[derive(Clone, Copy, PartialEq)]
pub enum Range {
    Narrow,
    /// Rough, though one build was followed item by item.
    Rough,
    /// Rough, with only the totals of whole builds to go on.
    RoughTotals,
}

/// Gives the range of a metric at the target. The fit is in the other wing, so the top supplies it.
pub type Judge = fn(&Plan, &Candidate, &Record, &Metric) -> Range;

/// Ends the passes early: the run is stopping, or a build has failed that the cell cannot do without.
#[derive(Debug)]
pub struct Stop(pub Option<(Status, Outcome)>);

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("stopped")
    }
}

impl std::error::Error for Stop {}

/// A cell that has been counted, and what it takes to build it again.
pub struct Passes<'a> {
    pub job: &'a Job,
    pub variant: &'a Variant,
    pub plan: &'a Plan,
    pub candidate: &'a Candidate,
    /// The setup at the target, if the cell is the one that is projected there.
    pub target: Option<Setup>,
    pub effort: Effort,
    pub guard: Guard<'a>,
    pub judge: Judge,
    pub tell: &'a dyn Fn(&str),
    pub record: Record,
}

fn half_width(reading: Reading) -> f64 {
    match reading {
        Reading::Approximate { tolerance, .. } => tolerance,
        Reading::Varying(spread) => (spread.most - spread.least) / 2.0,
        _ => 0.0,
    }
}

impl Passes<'_> {
    pub fn traces_sites(&self) -> bool {
        !self.variant.is_builtin && self.variant.needs.is_none()
    }

    /// One build. A subject may refuse a size that the spec does not name.
    pub fn build(&mut self, setup: Setup, pass: Pass) -> Result<Option<Outcome>> {
        let setup = Setup { is_repeat: true, ..setup };
        if self.variant.validate(&setup).is_err() {
            return Ok(None);
        }
        let size = Count(setup.n);
        let job = Job { model: self.variant.expect(&setup), setup, pass, ..self.job.clone() };
        let (_, mut outcome) = child::run(&job, self.guard)?.ok_or(Stop(None))?;
        match outcome.failure.take() {
            None => return Ok(Some(outcome)),
            Some(why) => self
                .record
                .outcome
                .notes
                .push(format!("A further build, of size {size}, failed: {why}")),
        }
        Ok(None)
    }

    /// A build that also finds its sites, which join the cell's.
    pub fn traced(&mut self, setup: Setup) -> Result<Option<Outcome>> {
        let mut build = self.build(setup, Pass::Sites)?;
        if let Some(build) = &mut build {
            let (found, series) = (Sites::take(&mut build.series), &mut self.record.outcome.series);
            let mut sites = Sites::take(series);
            sites.merge(&found, usize::MAX);
            series.extend(sites.series());
        }
        Ok(build)
    }

    /// The mean footprint of `builds` builds, with a tolerance that covers how they differ.
    pub fn footprint(
        &mut self,
        setup: &Setup,
        pass: Pass,
        builds: usize,
    ) -> Result<Option<Outcome>> {
        let mut readings = Vec::new();
        let Some(mut first) = self.build(setup.clone(), pass)? else { return Ok(None) };
        let Some(reading) = first.get(&FOOTPRINT_BYTES) else { return Ok(None) };
        readings.push(reading.value());
        for _ in 1..builds {
            let again = self.build(Setup { detailed: false, ..setup.clone() }, pass)?;
            readings
                .extend(again.and_then(|again| again.get(&FOOTPRINT_BYTES)).map(Reading::value));
        }
        let (least, most) =
            readings.iter().fold((f64::MAX, 0.0f64), |(a, b), &x| (a.min(x), b.max(x)));
        // A few builds may be alike by luck, where the many that were counted were not.
        let counted =
            self.record.outcome.get(&PEAK_BYTES).filter(|peak| matches!(peak, Reading::Varying(_)));
        let varies = counted.map_or(0.0, |peak| half_width(peak) / peak.value().max(1.0));
        let value = (readings.iter().sum::<f64>() / readings.len() as f64).round();
        let tolerance = half_width(reading).max(SPREAD_MARGIN * (most - least)) + varies * value;
        first.set(&FOOTPRINT_BYTES, Reading::Approximate { value, tolerance });
        let notes = &mut self.record.outcome.notes;
        notes.extend(Vec::from_iter(first.notes.drain(..).filter(|note| !notes.contains(note))));
        Ok(Some(first))
    }

    /// The pass whose footprints are projected.
    pub fn projected(&self) -> Pass {
        match self.candidate.allocator() {
            Allocator::System => Pass::Footprint(Allocator::System),
            other => Pass::ScaledFootprint(other),
        }
    }

    /// How often to measure a footprint that a figure rests on.
    pub fn footprints(&self) -> usize {
        let is_steady = self.variant.is_repeatable && self.variant.needs.is_none();
        if is_steady && self.candidate.allocator() == Allocator::System { 1 } else { FOOTPRINTS }
    }

    /// Stores what a fit needs of a build.
    pub fn keep(&mut self, setup: &Setup, mut outcome: Outcome) {
        let wanted =
            [&[LIVE_BYTES, PEAK_BYTES, FOOTPRINT_BYTES, ALLOCATIONS][..], &OF_LIFE].concat();
        outcome.readings.retain(|name, _| wanted.iter().any(|metric| metric.name == *name));
        let series = if setup.detailed { outcome.series } else { outcome.growth().end().series(0) };
        let outcome = Outcome { readings: outcome.readings, series, ..Outcome::default() };
        self.record.further.push(Build { n: setup.n, outcome });
    }

    /// Makes every build. `has_footprint` is for the cells that a decision can rest on.
    pub fn run(&mut self, has_footprint: bool) -> Result<()> {
        let own = self.job.setup.clone();
        if own.times_decide {
            self.time_again()?;
        }
        if self.traces_sites() && own.n <= LARGEST_TRACED && !self.halves_to(own.n) {
            self.traced(Setup { detailed: false, ..own.clone() })?;
        }
        let pass = Pass::Footprint(self.candidate.allocator());
        let is_counted = self.record.outcome.get(&LIVE_BYTES).is_some();
        if is_counted {
            self.project_count()?;
        }
        // A JVM grows into whatever heap it has, so its footprint follows from the heap that is set.
        if self.variant.metrics.contains(&HEAP_LIMIT_BYTES) {
            return self.try_heaps();
        }
        // One that keeps its data on disk has no bytes, and no footprint that would mean much.
        if has_footprint
            && is_counted
            && let Some(build) = self.footprint(&own, pass, self.footprints())?
        {
            self.record.outcome.readings.extend(build.readings.clone());
            if self.plan.target_is_alike() || self.plan.target.is_none() {
                let is_same = pass == self.projected() || !own.detailed;
                let build =
                    if is_same { Some(build) } else { self.footprint(&own, self.projected(), 1)? };
                build.into_iter().for_each(|build| self.keep(&own, build));
            }
            self.project_footprint()?;
        }
        Ok(())
    }
}
