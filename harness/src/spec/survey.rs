//! Reads a key file for the facts that a plan needs.

use anyhow::Result;

use crate::keys::{Entries, FileKeys, Firsts, Key, Lengths};
use crate::meter::rounded;
use crate::variant::FileUse;

/// The most keys that are measured unasked, where the sizes' own keys are not typical.
const MOST_UNASKED: u64 = 4_000_000;
/// Keys are typical of others when their mean sizes are within this share, or within chance.
const TYPICAL: f64 = 0.005;
const STANDARD_ERRORS: f64 = 4.0;

/// What the file holds at each size, and at the target.
pub struct Survey {
    /// The sizes that the file reaches, each with its keys.
    pub sizes: Vec<(u64, FileKeys)>,
    /// The target's keys, as far as the file has them.
    pub target: FileKeys,
    /// The keys or items that were read.
    pub count: u64,
}

fn is_typical(part: &Lengths, whole: &Lengths) -> bool {
    let costs: [fn(u64) -> u64; 2] = [|length| length, |length| rounded(length, 1)];
    costs.into_iter().all(|cost| {
        let ((mean, error), (wanted, _)) = (part.mean(cost), whole.mean(cost));
        (mean - wanted).abs() <= TYPICAL * wanted + STANDARD_ERRORS * error
    })
}

/// The largest id at the target, given `count` from `least` to `most`. Where the target cannot fit
/// in that range, its ids go on as densely.
fn largest_id((least, most): (u64, u64), count: u64, target: u64) -> u64 {
    let span = u128::from(most - least) + 1;
    if u128::from(target) <= span {
        return most;
    }
    least.saturating_add(((span * u128::from(target) / u128::from(count)) as u64).saturating_sub(1))
}

impl Survey {
    /// Reads as much as ascending `sizes` and the target need. With no sizes, the file's is the one.
    pub fn new(
        keys: &FileKeys,
        file_use: FileUse,
        sizes: &[u64],
        target: Option<u64>,
    ) -> Result<Self> {
        if file_use == FileUse::Whole {
            let mut packed = keys.clone();
            let count = packed.pack()?;
            let sizes = sizes.iter().map(|&n| (n, packed.clone()));
            return Ok(Self { sizes: sizes.collect(), target: keys.clone(), count });
        }
        let (mut file, largest) = (Entries::open(keys)?, sizes.last().copied().unwrap_or(u64::MAX));
        let mut so_far = FileKeys { are_numbers: !keys.has_ids(), ..keys.clone() };
        let (mut at_sizes, mut at_target, mut count) = (Vec::new(), None, 0u64);
        let enough = largest.max(target.unwrap_or(0));
        let (mut firsts, mut ids) = (Firsts::new(keys, enough), None);
        // Every cell has the whole file's universe, so that it is the same structure at each size.
        let needs_universe =
            keys.has_ids() && keys.universe.is_none() && file_use == FileUse::DistinctKeys;
        while (count < enough || needs_universe)
            && let Some(entry) = file.next()?
        {
            if let (Key::Int(&id), true) = (entry.key, needs_universe) {
                let (least, most) = ids.unwrap_or((id, id));
                ids = Some((id.min(least), id.max(most)));
            }
            if count >= enough {
                continue;
            }
            let (is_new, key) = (firsts.is_new(entry.key)?, entry.key.bytes());
            if is_new {
                *so_far.lengths.0.entry(key.len() as u64).or_default() += 1;
                so_far.are_numbers = so_far.are_numbers && key.iter().all(u8::is_ascii_digit);
            }
            count = count.saturating_add(if file_use == FileUse::Items {
                entry.count
            } else {
                is_new.into()
            });
            while let Some(&n) = sizes.get(at_sizes.len()).filter(|&&n| n <= count) {
                at_sizes.push((n, so_far.clone()));
            }
            if at_target.is_none() && target.is_some_and(|target| target <= count) {
                at_target = Some(so_far.clone());
            }
        }
        let count = count.min(enough);
        let is_unlike = |last: &(u64, FileKeys)| {
            last.0 < count && count <= MOST_UNASKED && !is_typical(&last.1.lengths, &so_far.lengths)
        };
        if sizes.is_empty() || at_sizes.last().is_some_and(is_unlike) {
            at_sizes.push((count, so_far.clone()));
        }
        at_sizes.iter_mut().for_each(|(_, keys)| keys.largest = ids.map(|ids| ids.1));
        let largest = ids.map(|ids| largest_id(ids, count, target.unwrap_or(0)));
        Ok(Self {
            sizes: at_sizes,
            target: FileKeys { largest, ..at_target.unwrap_or(so_far) },
            count,
        })
    }

    /// The mean length of the target's keys, over that of the largest size below it.
    pub fn key_ratio(&self, target: u64) -> Option<f64> {
        let (_, measured) = self.sizes.iter().rfind(|(n, _)| *n < target)?;
        let mean = |keys: &FileKeys| keys.lengths.mean(|length| length).0;
        Some(mean(&self.target) / mean(measured)).filter(|ratio| ratio.is_finite())
    }

    /// The size from which on all have keys that are typical of the target's.
    pub fn typical_from(&self, target: u64) -> u64 {
        let below = self.sizes.iter().filter(|(n, keys)| *n < target && !keys.lengths.0.is_empty());
        let unlike = below.filter(|(_, keys)| !is_typical(&keys.lengths, &self.target.lengths));
        unlike.map(|(n, _)| n + 1).max().unwrap_or(0)
    }
}
