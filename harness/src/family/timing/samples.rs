//! Turns laps into a median and its interval.

use std::time::Duration;

use crate::models::median;
use crate::record::Reading;

const MOST: usize = 32;
/// From this many samples on, the first is the warm-up. With fewer, each is too long to need one.
const WARMED: usize = 4;
/// The ends are the ranks that hold the median 99 times in 100.
const Z: f64 = 2.58;
/// A machine's speed drifts by about this ratio from one cell to the next, which the samples of a
/// single cell cannot show.
const DRIFT: f64 = 1.08;
/// The same where there are too few samples to show even their own scatter.
const UNSEEN: f64 = 1.25;

/// The time of some operations.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lap {
    pub running: Duration,
    /// The time that the subject spent off its core of its own accord.
    pub waiting: Duration,
    pub operations: u64,
}

impl Lap {
    pub fn add(&mut self, other: Self) {
        self.running = self.running.saturating_add(other.running);
        self.waiting = self.waiting.saturating_add(other.waiting);
        self.operations += other.operations;
    }
}

/// Laps in consecutive samples of equal length, which doubles whenever there is no more room.
#[derive(Default)]
pub struct Samples {
    samples: [Lap; MOST],
    laps: usize,
    doublings: u32,
}

/// The median of `sorted`, with an interval whose upper end is from `longer`.
pub fn reading(sorted: &[f64], longer: &[f64]) -> Option<Reading> {
    let (count, median) = (sorted.len(), median(sorted.iter().copied())?);
    let rank = ((count as f64 - Z * (count as f64).sqrt() - 1.0) / 2.0).max(0.0) as usize;
    let margin = if count < 3 { UNSEEN } else { DRIFT };
    let (low, high) = (sorted[rank] / margin, longer[count - 1 - rank] * margin);
    Some(Reading::Time { samples: count as u64, median, low, high })
}

impl Samples {
    pub fn add(&mut self, lap: Lap) {
        if lap.operations == 0 {
            return;
        }
        if self.laps >> self.doublings == MOST {
            for (place, sample) in std::mem::take(&mut self.samples).into_iter().enumerate() {
                self.samples[place / 2].add(sample);
            }
            self.doublings += 1;
        }
        self.samples[self.laps >> self.doublings].add(lap);
        self.laps += 1;
    }

    pub fn laps(&self) -> usize {
        self.laps
    }

    /// The nanoseconds for one operation in each whole sample after the warm-up, in order of size.
    fn sorted(&self, time: fn(&Lap) -> Duration) -> Vec<f64> {
        let whole = &self.samples[..self.laps >> self.doublings];
        let each = |lap: &Lap| time(lap).as_nanos() as f64 / lap.operations as f64;
        let mut times =
            Vec::from_iter(whole.iter().skip(usize::from(whole.len() >= WARMED)).map(each));
        times.sort_by(f64::total_cmp);
        times
    }

    /// With `shared` nanoseconds added to each operation.
    pub fn reading(&self, shared: f64) -> Option<Reading> {
        let times = |time| Vec::from_iter(self.sorted(time).into_iter().map(|each| each + shared));
        reading(&times(|lap| lap.running), &times(|lap| lap.running.saturating_add(lap.waiting)))
    }

    /// Whether a typical sample waited for a tenth as long as it ran.
    pub fn often_waits(&self) -> bool {
        let typical = |time| median(self.sorted(time)).unwrap_or(0.0);
        10.0 * typical(|lap| lap.waiting) > typical(|lap| lap.running)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::hash::subseed;

    fn of(nanos: impl IntoIterator<Item = u64>) -> (u64, [f64; 3]) {
        let mut samples = Samples::default();
        for nanos in nanos {
            samples.add(Lap {
                running: Duration::from_nanos(nanos),
                operations: 1,
                ..Lap::default()
            });
        }
        let Some(Reading::Time { samples, median, low, high }) = samples.reading(0.0) else {
            panic!()
        };
        (samples, [low, median, high])
    }

    #[test]
    fn the_warm_up_and_a_few_wild_samples_change_nothing() {
        let wild = (0..30).map(|i| if i % 10 == 0 { 90_000 } else { 100 });
        assert_eq!(of(wild), of([100; 30]));
        assert_eq!(of([100; 30]).1[1], 100.0);
    }

    #[test]
    fn any_number_of_laps_gives_their_time() {
        for laps in 1..300 {
            let (samples, [low, median, high]) = of(vec![70; laps]);
            assert!(low < 70.0 && median == 70.0 && high > 70.0);
            assert!(samples as usize >= laps.min(16).saturating_sub(1).max(1), "{laps}");
        }
    }

    #[test]
    fn the_interval_holds_the_median_of_a_skewed_law() {
        // An exponential law with a mean of 1,000 has the median 1,000 ln 2.
        let draw = |seed, i| (-1000.0 * (subseed(seed, i) as f64 / u64::MAX as f64).ln()) as u64;
        // By its order statistics, the upper end is near 3,000 with 11 samples and 1,500 with 31.
        for (laps, end) in [(12, 3600.0), (32, 1700.0)] {
            let ranges =
                Vec::from_iter((0..1000).map(|seed| of((0..laps).map(|i| draw(seed, i))).1));
            let misses = ranges.iter().filter(|[low, _, high]| !(*low..*high).contains(&693.1));
            assert!(misses.count() <= 10);
            assert!(median(ranges.iter().map(|range| range[2])).unwrap() < end);
        }
    }
}
