//! The data of a build's items, which is a fair sample of the target's.

use std::ops::Range;

use anyhow::Result;

use super::buckets::{Buckets, Mixed};
use super::template::Place;
use super::{BUCKETS, VALUE_BYTES};
use crate::base::hash::subseed;
use crate::keys::{Batch, Generator, Key, KeySource, Permutation};
use crate::meter::footprint;
use crate::variant::Setup;

/// No bucket is built with more items, which is far past the usual thresholds of encodings.
pub const MAX_BUCKET_LOAD: u64 = 1 << 14;

/// One item, as text.
pub struct Item([String; 4]);

impl Item {
    pub fn text(&self, place: Place) -> &str {
        &self.0[place as usize]
    }
}

pub struct Items {
    keys: Generator,
    /// How many keys there are to take. Ids get longer as they go, so all are drawn from.
    pub pool: u64,
    order: Option<Permutation>,
    values: Generator,
    value_space: u64,
    pub buckets: u64,
    /// Below the target, buckets are filled in turn. At it, keys are hashed to them.
    pub filled: Option<Buckets>,
    /// In place of those, for a footprint.
    mixed: Option<Mixed>,
}

impl Items {
    pub fn new(setup: &Setup) -> Result<Self> {
        let is_file = matches!(setup.keys, KeySource::File(_));
        let target = setup.target.filter(|&target| target > setup.n);
        let pool = target.filter(|_| !is_file).unwrap_or(setup.n).min(setup.keys.space());
        let values = KeySource::Text { length: setup.param(&VALUE_BYTES) };
        let buckets = setup.param(&BUCKETS);
        let filled = buckets
            .zip(target)
            .map(|(count, target)| Buckets::new(count, target, MAX_BUCKET_LOAD.min(pool)));
        let mut filled = filled.transpose()?;
        let mixed = filled.take_if(|_| footprint::is_wanted()).map(|all| Mixed::new(all, setup.n));
        Ok(Self {
            keys: Generator::new(&setup.keys, pool, subseed(setup.seed, 0))?,
            order: (pool > setup.n).then(|| Permutation::new(pool - 1, setup.seed)),
            values: Generator::new(&values, pool, subseed(setup.seed, 1))?,
            value_space: values.space(),
            buckets: buckets.unwrap_or(1),
            filled,
            mixed,
            pool,
        })
    }

    /// The items at `places` in the build, in `bucket` or else each in its own.
    pub fn make(&self, places: Range<u64>, bucket: Option<u64>) -> Vec<Item> {
        let number =
            |place: u64| self.order.map_or(place, |order| order.get(place % self.pool)) % self.pool;
        let numbers = Vec::from_iter(places.clone().map(number));
        let (mut keys, mut values) = (Batch::default(), Batch::default());
        let keys = self.keys.fill(&mut keys, numbers.iter().copied());
        let values = self.values.fill(&mut values, numbers.iter().map(|i| i % self.value_space));
        let item = |((key, value), (number, place)): ((Key, Key), (&u64, u64))| {
            let bucket = bucket.or(self.mixed.as_ref().map(|mixed| mixed.bucket(place)));
            let bucket = bucket.unwrap_or_else(|| key.hash64(0) % self.buckets);
            Item([key.text().into(), value.text().into(), bucket.to_string(), number.to_string()])
        };
        keys.iter().zip(values.iter()).zip(numbers.iter().zip(places)).map(item).collect()
    }
}
