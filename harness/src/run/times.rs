//! Times a cell in more processes, where a decision rests on its times.
//!
//! Where its code and data fall in memory can halve a subject's speed for the life of a process,
//! which no sample within that process shows.

use anyhow::Result;

use super::cell::Job;
use super::child;
use super::passes::{Passes, Stop};
use crate::models::median;
use crate::record::{Outcome, Reading};
use crate::variant::Setup;

const PROCESSES: usize = 3;

/// The middle one of the times of `metric`, with an interval that covers all of theirs.
fn pooled(outcomes: &[Outcome], metric: &str) -> Option<Reading> {
    let (mut medians, mut all, mut least, mut most) = (Vec::new(), 0, f64::MAX, 0.0f64);
    for reading in outcomes.iter().filter_map(|outcome| outcome.readings.get(metric)) {
        let Reading::Time { samples, median, low, high } = *reading else { return None };
        medians.push(median);
        (all, least, most) = (all + samples, least.min(low), most.max(high));
    }

    Some(Reading::Time { samples: all, median: median(medians)?, low: least, high: most })
}

impl Passes<'_> {
    pub fn time_again(&mut self) -> Result<()> {
        let setup = Setup { detailed: false, is_for_times: true, ..self.job.setup.clone() };
        let job = Job { setup, ..self.job.clone() };
        let mut outcomes = vec![self.record.outcome.clone()];
        for _ in 1..PROCESSES {
            match child::run(&job, self.guard)? {
                Some((_, outcome)) if outcome.failure.is_none() => outcomes.push(outcome),
                ending => return Err(Stop(ending).into()),
            }
        }
        for (metric, reading) in &mut self.record.outcome.readings {
            *reading = pooled(&outcomes, metric).unwrap_or(*reading);
        }
        Ok(())
    }
}
