//! Fills buckets one by one, each with as many items as it will have at the target.
//!
//! What an item costs depends on how many share its key, and jumps where the server changes the
//! key's encoding. So a small build has fewer buckets than the target, and not emptier ones.

use anyhow::Result;
use statrs::distribution::{ContinuousCDF, DiscreteCDF, Normal, Poisson};

use crate::keys::Permutation;

/// From this mean on, loads are as good as normal.
const NORMAL_FROM: f64 = 100.0;

pub struct Buckets {
    count: u64,
    /// Spreads their numbers, so that their names are as long as the target's.
    order: Permutation,
    /// The loads that hashing gives, at even quantiles.
    loads: Vec<u64>,
    /// The target's load over the one that is built.
    pub shortfall: u64,
    started: u64,
}

impl Buckets {
    /// A load above `most` is halved until it is not, which leaves its table as full.
    pub fn new(count: u64, target: u64, most: u64) -> Result<Self> {
        let shortfall = target.div_ceil(count).div_ceil(most).next_power_of_two();
        let mean = target as f64 / count as f64;
        let (few, spread) = (Poisson::new(mean)?, (mean * (1.0 - 1.0 / count as f64)).sqrt());
        let load = |share: f64| match mean < NORMAL_FROM {
            true => few.inverse_cdf(share),
            false => (mean + spread * Normal::standard().inverse_cdf(share)).round() as u64,
        };
        let quantile = |i: u8| load((f64::from(i) + 0.5) / 256.0).div_ceil(shortfall);
        // With the bits reversed, any run of them is spread evenly, and the first is the median.
        let loads = (0..=u8::MAX).map(|i| quantile(i.wrapping_add(1).reverse_bits()));
        let mut loads = Vec::from_iter(loads.filter(|&load| load > 0));
        loads.extend(loads.is_empty().then_some(1));
        Ok(Self { count, order: Permutation::new(count - 1, 0), loads, shortfall, started: 0 })
    }

    pub fn next_load(&self) -> u64 {
        self.loads[self.started as usize % self.loads.len()]
    }

    /// Starts the next bucket, and gives its number.
    pub fn start(&mut self) -> u64 {
        let next = self.started;
        self.started += 1;
        if next < self.count { self.order.get(next) } else { next }
    }
}

/// The same buckets, filled all at once as in production. Each then leaves holes in the sizes of
/// block that it outgrows, which a footprint must show.
pub struct Mixed {
    /// Each bucket's number, and the items up to its end.
    ends: Vec<(u64, u64)>,
    order: Permutation,
}

impl Mixed {
    pub fn new(mut buckets: Buckets, items: u64) -> Self {
        let (mut ends, mut end) = (Vec::new(), 0);
        while end < items {
            end += buckets.next_load();
            ends.push((buckets.start(), end));
        }
        Self { ends, order: Permutation::new(items - 1, 1) }
    }

    /// The bucket of the item at `place` in the build.
    pub fn bucket(&self, place: u64) -> u64 {
        let place = self.order.get(place);
        self.ends[self.ends.partition_point(|&(_, end)| end <= place)].0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::hash::mix;

    #[test]
    fn the_mean_load_is_the_targets_at_any_scale() {
        for (count, target) in
            [(1, 1u64 << 50), (16, 1 << 40), (1 << 20, 1 << 40), (1 << 20, 1 << 25)]
        {
            let Buckets { loads, shortfall, .. } = Buckets::new(count, target, 1 << 14).unwrap();
            let mean = (loads.iter().sum::<u64>() * shortfall) as f64 / loads.len() as f64;
            assert!((mean / (target / count) as f64 - 1.0).abs() < 0.002, "{count}: {mean}");
        }
        assert_eq!(Buckets::new(1 << 40, 1000, 1 << 14).unwrap().loads, [1]);
    }

    #[test]
    fn as_many_pass_a_threshold_as_when_keys_are_hashed() {
        let (count, target) = (2000, 1_000_000);
        let mut hashed = vec![0; count as usize];
        (0..target).for_each(|key| hashed[(mix(key) % count) as usize] += 1);
        let mut buckets = Buckets::new(count, target, 1 << 14).unwrap();
        let filled = Vec::from_iter((0..64).map(|_| (buckets.next_load(), buckets.start()).0));
        let over = |loads: &[u64]| {
            loads.iter().filter(|&&load| load > 512).count() as f64 / loads.len() as f64
        };
        assert!(over(&hashed) > 0.2 && (over(&filled) - over(&hashed)).abs() < 0.04);
    }
}
