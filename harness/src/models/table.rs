//! The bytes of hash tables, which grow in steps.

/// The control bytes that hashbrown compares at once.
const GROUP: u64 = if cfg!(target_feature = "sse2") { 16 } else { 8 };

/// A table that doubles, as far as its bytes go.
pub trait Doubling {
    /// The slots that it takes to hold `keys` keys.
    fn slots_for(&self, keys: u64) -> u64;
    /// The most keys that `slots` slots hold.
    fn holds(&self, slots: u64) -> u64;
    /// The size and alignment of its block.
    fn block(&self, slots: u64) -> (u64, usize);

    /// The slots before the last doubling on the way to `keys` keys, and the key that caused it.
    fn last_doubling(&self, keys: u64) -> Option<(u64, u64)> {
        let old = self.slots_for(keys) / 2;
        (old >= self.slots_for(1)).then(|| (old, self.holds(old) + 1))
    }
}

/// hashbrown's table, which is also std's, for entries of eight bytes or more.
#[derive(Clone, Copy, Debug)]
pub struct Swiss {
    /// The bytes of one entry.
    pub entry: u64,
}

impl Doubling for Swiss {
    fn slots_for(&self, keys: u64) -> u64 {
        match keys {
            0..4 => 4,
            4..8 => 8,
            8..15 => 16,
            _ => (keys * 8 / 7).next_power_of_two(),
        }
    }

    fn holds(&self, slots: u64) -> u64 {
        if slots <= 8 { slots - 1 } else { slots / 8 * 7 }
    }

    fn block(&self, slots: u64) -> (u64, usize) {
        ((slots * self.entry).next_multiple_of(GROUP) + slots + GROUP, GROUP as usize)
    }
}
