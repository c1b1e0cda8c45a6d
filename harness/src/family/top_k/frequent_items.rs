//! Apache DataSketches' frequent items, a form of the Misra-Gries summary.

use anyhow::Result;
use datasketches::frequencies::{ErrorType, FrequentItemsSketch};

use super::best::{Best, blocks_and_keys};
use super::{Counter, MAX_ERROR, Top, counters, distinct};
use crate::keys::Key;
use crate::record::metric::LIVE_BYTES;
use crate::record::{Expect, Model};
use crate::variant::{Setup, Variant};

type Sketch = FrequentItemsSketch<Vec<u8>>;

/// Its table is a power of two, and is purged when three quarters full.
fn slots(setup: &Setup) -> u64 {
    (4 * counters(setup)).div_ceil(3).next_power_of_two().max(8)
}

impl Counter for Sketch {
    fn add(&mut self, key: Key) -> Result<()> {
        self.update_ref(key.bytes());
        Ok(())
    }

    fn top(&mut self, k: usize) -> Result<Top> {
        let rows = self.frequent_items(ErrorType::NoFalseNegatives);
        Ok(Best::of(k, rows.iter().map(|row| (&**row.item(), row.estimate()))))
    }
}

fn model(setup: &Setup) -> Model {
    let (slots, mut model) = (slots(setup), Model::default().in_memory(1.0));
    if distinct(setup).is_some_and(|keys| keys[0] > slots) {
        // Each purge frees at least half of the keys.
        let held = [0, slots / 2, slots / 4 * 3];
        let bytes = blocks_and_keys(setup, &[24 * slots, 8 * slots, 2 * slots], held);
        model = bytes.get(&LIVE_BYTES).into_iter().fold(model, |m, live| m.with(&LIVE_BYTES, live));
    }
    match Sketch::apriori_error(slots as usize, setup.n) {
        Ok(error) => model.with(&MAX_ERROR, Expect::AtMost(error.floor())),
        Err(_) => model,
    }
}

pub fn variant() -> Variant {
    super::sized(super::variant("frequent-items", |setup| Ok(Sketch::new(slots(setup) as usize)?)))
        .about("The datasketches crate's frequent items, with room for at least `counters` keys")
        .model(model)
}
