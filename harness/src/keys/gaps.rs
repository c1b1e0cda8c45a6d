//! Numbers the ids that a set of real ones lacks, so that probes are certain not to be members.

use super::Permutation;

/// The ids that are not members: first those between the members, shuffled, then those below
/// them all, and then those above.
pub struct Gaps {
    least: u64,
    /// For each member in ascending order, how many ids between `least` and it are not members.
    before: Vec<u64>,
}

impl Gaps {
    /// The gaps of distinct `members`.
    pub fn new(members: &[u64]) -> Self {
        let mut before = members.to_vec();
        before.sort_unstable();
        let least = before.first().copied().unwrap_or(0);
        before.iter_mut().zip(0..).for_each(|(id, rank)| *id -= least + rank);
        Self { least, before }
    }

    fn between(&self) -> u64 {
        self.before.last().copied().unwrap_or(0)
    }

    /// The last index that the order given to [`get`](Self::get) must shuffle.
    pub fn last_shuffled(&self) -> u64 {
        self.between().saturating_sub(1)
    }

    /// Gap number `i`.
    #[inline]
    pub fn get(&self, i: u64, order: &Permutation) -> u64 {
        match i.checked_sub(self.between()) {
            None => {
                let gap = order.get(i);
                self.least + gap + self.before.partition_point(|&before| before <= gap) as u64
            }
            Some(outside) if outside < self.least => self.least - 1 - outside,
            Some(_) => i + self.before.len() as u64,
        }
    }
}
