//! A set's life after the fill.

use anyhow::{Result, ensure};

use super::Set;
use crate::family::life::{self, CHURN, Gauge, Turn};
use crate::keys::{Batch, Generator};
use crate::record::Outcome;
use crate::variant::Setup;

/// Churns a full `set`, `step` keys at a time, and then empties it, if the spec asks for that.
pub fn follow(
    gauge: &mut impl Gauge,
    outcome: &mut Outcome,
    setup: &Setup,
    keys: &Generator,
    set: &mut impl Set,
    step: usize,
) -> Result<()> {
    let (n, space) = (setup.n, setup.keys.space());
    let (mut old, mut new) = (Batch::default(), Batch::default());
    life::follow(gauge, outcome, n, setup.workload(&CHURN).unwrap_or(0), |gauge, turn, items| {
        Batch::parts(items).try_for_each(|part| {
            // In a small universe, a key comes again once it has been removed.
            let old = keys.fill(&mut old, part.clone().map(|i| i % space));
            let new = keys.fill(&mut new, part.map(|i| (i + n) % space));
            gauge.count(|| match turn {
                Turn::Replace => {
                    old.chunks(step).zip(new.chunks(step)).try_for_each(|(old, new)| {
                        set.remove_all(old).and_then(|()| set.insert_all(new))
                    })
                }
                Turn::Remove => {
                    ensure!(
                        set.count_contained(old)? == old.len() as u64,
                        "false negatives: removing some keys has lost it others"
                    );
                    set.remove_all(old)
                }
            })
        })
    })
}
