//! The probes of a key.
//!
//! Each probe is named by a word. The first two come from the halves of the hash, and each later
//! one is the sum of the two before it, with the older one rotated. That costs about what double
//! hashing does. But double hashing never brings the low bits up, so it has only m² patterns and a
//! floor under its rate. Here any two neighbouring words give back all 128 bits, and each bit soon
//! comes up.

/// Odd, and near the golden cut of 64, so that the places that come to the top are evenly spread.
const TURN: u32 = 25;

/// The words of a key's next two probes.
#[derive(Clone, Copy, Default)]
pub struct Probes(u64, u64);

impl Probes {
    #[inline(always)]
    pub fn of(hash: u128) -> Self {
        let (low, high) = (hash as u64, (hash >> 64) as u64);
        // So that a 64-bit hash that was merely widened still has a second probe. A better mix
        // would take more than one instruction, and slow every lookup by a twentieth.
        Self(low, high.wrapping_add(low << 3))
    }

    /// The word of the next probe.
    #[inline(always)]
    pub fn take(&mut self) -> u64 {
        let Self(first, second) = *self;
        *self = Self(second, first.rotate_left(TURN).wrapping_add(second));
        first
    }
}

/// Whether `count` probes, which is not zero, all give an odd word. It looks at them four at a
/// time, since each is a toss of a coin for a key that is not there.
#[inline(always)]
pub fn all_of(mut count: u32, mut probe: impl FnMut() -> u64) -> bool {
    const AT_ONCE: u32 = 4;
    loop {
        let mut all = 1;
        for done in 1..AT_ONCE + 1 {
            all &= probe();
            if done == count {
                return all == 1;
            }
        }
        if all == 0 {
            return false;
        }
        count -= AT_ONCE;
    }
}

/// Visits the first `count` probes of `hash`.
#[inline(always)]
pub fn each_probe(hash: u128, count: u32, mut visit: impl FnMut(u64)) {
    let mut probes = Probes::of(hash);
    all_of(
        count,
        #[inline(always)]
        || {
            visit(probes.take());
            1
        },
    );
}
