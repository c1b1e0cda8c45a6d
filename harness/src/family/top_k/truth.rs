//! Exact counts, kept outside the meter, and the marking of an answer against them.

use anyhow::{Result, ensure};
use hashbrown::HashMap;

use super::Top;
use crate::keys::{Distinct, Keys};

#[derive(Default)]
pub struct Truth {
    keys: Distinct,
    counts: Vec<u64>,
}

/// How good an answer is.
pub struct Marks {
    /// The reported keys that belong in the top k.
    pub right: u64,
    /// k, or all the distinct keys if they are fewer.
    pub wanted: u64,
    pub max_error: u64,
}

impl Truth {
    pub fn add(&mut self, keys: Keys) {
        for key in keys.iter() {
            match self.counts.get_mut(self.keys.number(key)) {
                Some(count) => *count += 1,
                None => self.counts.push(1),
            }
        }
    }

    pub fn distinct(&self) -> u64 {
        self.keys.len()
    }

    /// A key above the k-th count is right. One that ties with it is right too, for as many as
    /// the places that those above leave.
    pub fn mark(&self, top: &Top, k: u64) -> Result<Marks> {
        ensure!(top.len() as u64 <= k, "it reports {} keys, where {k} were asked for", top.len());
        let mut reported: HashMap<&[u8], u64> = top.iter().map(|(key, n)| (&**key, *n)).collect();
        ensure!(reported.len() == top.len(), "it reports a key twice");
        let wanted = k.min(self.distinct());
        let cut =
            *self.counts.clone().select_nth_unstable_by(wanted as usize - 1, |a, b| b.cmp(a)).1;
        let (mut places, mut above, mut tied, mut max_error) = (wanted, 0, 0, 0);
        for (key, &count) in self.keys.keys().iter().zip(&self.counts) {
            places -= u64::from(count > cut);
            if let Some(claimed) = reported.remove(key.bytes()) {
                above += u64::from(count > cut);
                tied += u64::from(count == cut);
                max_error = max_error.max(claimed.abs_diff(count));
            }
        }
        ensure!(reported.is_empty(), "{} of its keys were never in the stream", reported.len());
        Ok(Marks { right: above + tied.min(places), wanted, max_error })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mark(reported: &[(u64, u64)]) -> Result<Marks> {
        let mut truth = Truth::default();
        truth.add(Keys::Ints(&[1, 1, 1, 2, 2, 3, 3, 4, 4, 5]));
        let top = reported.iter().map(|(key, count)| (key.to_ne_bytes().into(), *count)).collect();
        truth.mark(&top, 2)
    }

    #[test]
    fn a_tied_key_takes_only_a_place_that_is_left() {
        let right = |reported: &[(u64, u64)]| mark(reported).unwrap().right;
        assert_eq!(right(&[(1, 3), (4, 2)]), 2);
        assert_eq!(right(&[(2, 2), (3, 2)]), 1);
        assert_eq!(right(&[(5, 1)]), 0);
        assert_eq!(mark(&[(1, 1), (2, 3)]).unwrap().max_error, 2);
    }

    #[test]
    fn an_impossible_answer_is_refused() {
        for reported in [&[(1, 3), (1, 3)][..], &[(9, 1)], &[(1, 3), (2, 2), (3, 2)]] {
            assert!(mark(reported).is_err(), "{reported:?}");
        }
    }
}
