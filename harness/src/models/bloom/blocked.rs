//! Bloom filters in which each key has all its probes in one block.
//!
//! Blocks get unequal numbers of keys, and the crowded ones decide the rate. So every figure is a
//! block's own rate at j keys, averaged over the binomial law of j.

use super::SetBits;
use crate::models::{Occupancy, fingerprint, hit, walk_from_mode};

/// Sizing stops here, where a table of whole 128-bit hashes would be several times smaller.
pub const MAX_BITS_PER_KEY: u64 = 1024;
/// Sizing takes no more probes than this, since more gain next to nothing.
const MAX_HASHES: u32 = 48;

/// The mean and the mean square of a block's rate at each load, worked out as they are needed.
struct Loads<F> {
    known: Vec<[f64; 2]>,
    next: F,
}

/// `next` is called with each load in turn, from zero.
fn loads<F: FnMut(f64) -> [f64; 2]>(next: F) -> Loads<F> {
    Loads { known: Vec::new(), next }
}

/// A 512-bit block, by the exact law of its set bits.
fn exact(k: u32) -> Loads<impl FnMut(f64) -> [f64; 2]> {
    let mut law = SetBits::new(512);
    loads(move |_| {
        let moments = [law.moment(k), law.moment(2 * k)];
        law.throw(k.into());
        moments
    })
}

/// A block of eight 32-bit words, each of which takes one probe.
fn split() -> Loads<impl FnMut(f64) -> [f64; 2]> {
    loads(|j| {
        let Occupancy { fill, cv, .. } = Occupancy::new(32.0, j);
        [fill.powi(8), (fill * fill * (1.0 + cv * cv)).powi(8)]
    })
}

impl<F: FnMut(f64) -> [f64; 2]> Loads<F> {
    fn at(&mut self, load: u64) -> [f64; 2] {
        while self.known.len() as u64 <= load {
            if self.known.last().is_some_and(|full| full[0] > 1.0 - 1e-13) {
                return [1.0; 2];
            }
            self.known.push((self.next)(self.known.len() as f64));
        }
        self.known[load as usize]
    }

    /// The rate of `n` keys in `blocks` blocks, and its relative spread among filters.
    fn rate(&mut self, n: u64, blocks: f64) -> (f64, f64) {
        let (mean, odds) = (n as f64 / blocks, 1.0 / (blocks - 1.0));
        let mode = (mean as u64).min(n);
        // Of the chance, the rate, its variance at one load, its square, and it times the excess.
        let mut sums = [0.0; 5];
        let add = |load: u64, chance: f64| {
            let [rate, square] = self.at(load);
            let terms = [1.0, rate, square - rate * rate, rate * rate, rate * (load as f64 - mean)];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += chance * term);
            // No rate is above 1, so what is left of this tail cannot show.
            chance > 1e-16 * sums[1]
        };
        let ratio = |load: u64| odds * (n - load) as f64 / (load + 1) as f64;
        walk_from_mode(mode, 0..=n, ratio, add);
        let [_, p, within, square, product] = sums.map(|sum| sum / sums[0]);
        // The loads add up to n. That cancels the part of the rate that is linear in them, and
        // ties the rest together.
        let tie = 1.0 + odds;
        let curved = tie * (square - p * p - tie * product * product / mean);
        let variance = (within + if blocks > 1.0 { curved } else { 0.0 }).max(0.0) / blocks;
        (p, if p > 0.0 { variance.sqrt() / p } else { 0.0 })
    }
}

/// The rate of `blocks` 512-bit blocks with `k` probes for a key, and its relative spread among
/// filters, before any hash floor.
pub fn rate(n: u64, blocks: u64, k: u32) -> (f64, f64) {
    exact(k).rate(n, blocks as f64)
}

/// The same for `blocks` split blocks.
pub fn split_rate(n: u64, blocks: u64) -> (f64, f64) {
    split().rate(n, blocks as f64)
}

/// How the top of a 64-bit hash picks a split block. The low 32 bits pick the probes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Index {
    /// By all 64 bits, as in [`SplitBlockBloom`](crate::kernels::SplitBlockBloom).
    Wide,
    /// By 32 bits, as in Parquet. Some blocks then get one more of the 2^32 values than the
    /// rest, which raises the rate as the blocks near that number.
    Narrow,
}

impl Index {
    fn rate<F: FnMut(f64) -> [f64; 2]>(
        self,
        loads: &mut Loads<F>,
        n: u64,
        blocks: u64,
    ) -> (f64, f64) {
        const VALUES: u64 = 1 << 32;
        let (mut p, cv) = loads.rate(n, blocks as f64);
        if self == Self::Narrow {
            let (each, spare) = (VALUES / blocks, VALUES % blocks);
            let kinds = [(each, blocks - spare), (each + 1, spare)].into_iter();
            let part = |(values, count): (u64, u64)| {
                (values * count) as f64 / VALUES as f64
                    * loads.rate(n, VALUES as f64 / values as f64).0
            };
            p = kinds.filter(|&(values, count)| values * count > 0).map(part).sum();
        }
        (fingerprint::with_floor(n, (32.0 + (blocks as f64).log2()).min(64.0), p), cv)
    }

    /// [`split_rate`] with this index, and with the floor of the hash bits that are used.
    pub fn split_rate(self, n: u64, blocks: u64) -> (f64, f64) {
        self.rate(&mut split(), n, blocks)
    }

    /// The fewest split blocks that hold `n` keys at rate `p`, if any number in reach does.
    pub fn split_blocks_for(self, n: u64, p: f64) -> Option<u64> {
        let (mut loads, most) = (split(), n.saturating_mul(MAX_BITS_PER_KEY / 256));
        let most = if self == Self::Narrow { most.min(u32::MAX.into()) } else { most };
        fewest(n / 16, most, |blocks| self.rate(&mut loads, n, blocks).0 <= p)
    }
}

/// The fewest blocks of a [`SplitBlockBloom`](crate::kernels::SplitBlockBloom) that hold `n`
/// keys at rate `p`. There are none if the hash floor or [`MAX_BITS_PER_KEY`] is in the way.
pub fn split_blocks_for(n: u64, p: f64) -> Option<u64> {
    Index::Wide.split_blocks_for(n, p)
}

/// The blocks and probes of the smallest [`BlockedBloom`](crate::kernels::BlockedBloom) that
/// holds `n` keys at rate `p`. There are none if the hash floor or [`MAX_BITS_PER_KEY`] is in
/// the way.
pub fn shape_for(n: u64, p: f64) -> Option<(u64, u32)> {
    let p = fingerprint::above_floor(n, 64.0, p)?;
    let (guess, most) = (super::bits_for(n, p) / 512, n.saturating_mul(MAX_BITS_PER_KEY / 512));
    // The textbook form is a few percent low but quick, and near enough to choose the probes.
    let roughly = |k: u32| {
        let mut loads = loads(|j| [hit(1.0 / 512.0, j * f64::from(k)).powi(k as i32), 0.0]);
        fewest(guess, most, |blocks| loads.rate(n, blocks as f64).0 <= p).map(|blocks| (blocks, k))
    };
    let classic = (-p.log2()).ceil().clamp(1.0, MAX_HASHES.into()) as u32;
    let (near, k) = (classic.div_ceil(2)..=classic).filter_map(roughly).min()?;
    let mut loads = exact(k);
    fewest(near, most, |blocks| loads.rate(n, blocks as f64).0 <= p).map(|blocks| (blocks, k))
}

/// The least count up to `most` that is `enough`. It starts from `guess`, since counts that are
/// far too small are slow to weigh.
fn fewest(guess: u64, most: u64, mut enough: impl FnMut(u64) -> bool) -> Option<u64> {
    let mut high = guess.clamp(1, most.max(1));
    let mut low = high - 1;
    while !enough(high) {
        if high >= most {
            return None;
        }
        (low, high) = (high, high.saturating_mul(2).min(most));
    }
    while low > 0 && enough(low) {
        (low, high) = (low / 2, low);
    }
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if enough(middle) { &mut high } else { &mut low }) = middle;
    }
    Some(high)
}
