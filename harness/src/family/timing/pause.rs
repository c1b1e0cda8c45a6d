//! Finds the slowest single insert of a fill.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::samples;
use crate::os;
use crate::record::metric::SLOWEST_INSERT_NS;
use crate::record::{Outcome, Reading};
use crate::variant::Setup;

/// An interrupt can hold up any insert for this long, so a shorter pause may not be the subject's.
const SHORTEST: Duration = Duration::from_micros(250);
/// A subject's own pause comes in every fill, and the machine's does not.
const FILLS: usize = 3;
/// One fill will do where it takes this long, and has a pause that no interrupt explains.
const LONG: Duration = Duration::from_millis(100);
const PLAIN: Duration = Duration::from_millis(5);

/// The longest pause of one fill.
pub struct Pauses(Duration);

impl Pauses {
    /// Times each item of a batch.
    #[inline]
    pub fn each<I>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut add: impl FnMut(I) -> Result<()>,
    ) -> Result<()> {
        let (mut cpu, mut since) = (os::cpu_time(), Instant::now());
        let mut last = since;
        for item in items {
            add(item)?;
            let before = std::mem::replace(&mut last, Instant::now());
            if last - before > SHORTEST {
                let away = (last - since).saturating_sub(os::cpu_time().saturating_sub(cpu));
                self.0 = self.0.max((last - before).saturating_sub(away));
                (cpu, since) = (os::cpu_time(), Instant::now());
                last = since;
            }
        }
        Ok(())
    }
}

/// Records the longest pause in `fill`, which makes a subject and adds every item through [`Pauses`].
pub fn slowest_insert(
    setup: &Setup,
    outcome: &mut Outcome,
    fill: &mut dyn FnMut(&mut Pauses) -> Result<()>,
) -> Result<()> {
    if setup.is_external || setup.is_repeat {
        return Ok(());
    }
    let (started, mut longest) = (Instant::now(), Vec::new());
    let reading = loop {
        let mut pauses = Pauses(Duration::ZERO);
        fill(&mut pauses)?;
        longest.push(pauses.0.as_nanos() as f64);
        if pauses.0 < SHORTEST {
            let (samples, high) = (longest.len() as u64, SHORTEST.as_nanos() as f64);
            break Some(Reading::Time { samples, median: 0.0, low: 0.0, high });
        } else if longest.len() == FILLS || started.elapsed() > LONG && pauses.0 > PLAIN {
            longest.sort_by(f64::total_cmp);
            break samples::reading(&longest, &longest);
        }
    };
    reading.inspect(|&reading| outcome.set(&SLOWEST_INSERT_NS, reading));
    Ok(())
}
