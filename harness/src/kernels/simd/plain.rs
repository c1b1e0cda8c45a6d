//! The steps that kernels are made of, in portable code. This is what defines their results.

use std::hint::select_unpredictable;

use crate::base::hash::subseed;

/// The lanes that the widest instruction set takes at once.
pub const GROUP: usize = 8;
/// One word for each of those lanes.
pub type Group = [u64; GROUP];
/// The 9-bit places in a line that one word names.
pub const SPOTS: u32 = 7;

/// An odd multiplier for each word of a split block.
pub(super) const SALTS: [u32; 8] = {
    let (mut salts, mut i) = ([0; 8], 0);
    while i < 8 {
        salts[i] = subseed(0, i as u64) as u32 | 1;
        i += 1;
    }
    salts
};

/// The number below `limit` that the top of `word` picks.
#[inline(always)]
pub fn below(word: u64, limit: u64) -> u64 {
    ((u128::from(word) * u128::from(limit)) >> 64) as u64
}

/// The same by 52 bits of each, as that is the widest multiplication that vectors have.
#[inline(always)]
pub fn scale(word: u64, limit: u64) -> u64 {
    below(word & !0xfff, limit)
}

/// The index and the mask of place number `i` of `spots`.
#[inline(always)]
fn spot(spots: u64, i: u32) -> (usize, u64) {
    let place = spots >> (9 * i);
    ((place >> 6 & 7) as usize, 1 << (place & 63))
}

/// Compares with every slot, since stopping at a match would be a branch to mispredict.
#[inline(always)]
fn holds<W: Copy + Eq>(slots: &[W], word: W) -> bool {
    slots.iter().fold(false, |any, &slot| any | (slot == word))
}

/// Puts `word` in its place in a falling sequence, whose last word drops out.
#[inline(always)]
fn merge_sorted<W: Copy + Ord>(slots: &mut [W], mut word: W) {
    for slot in slots {
        (*slot, word) = select_unpredictable(word > *slot, (word, *slot), (*slot, word));
    }
}

/// Merges `word` unless it is `there`, and says whether it did. Merging zero changes nothing,
/// which spares a branch.
#[inline(always)]
pub fn merge_new<W: Default>(there: bool, word: W, merge: impl FnOnce(W)) -> bool {
    merge(select_unpredictable(there, W::default(), word));
    !there
}

/// An instruction set. It overrides the steps that it can do faster.
pub trait Isa: Copy {
    /// Whether it is faster on a [`Group`] of keys than on each in turn.
    const TAKES_GROUPS: bool = false;

    /// Runs `work` in a function that is compiled for it.
    #[inline(always)]
    fn run<T>(self, work: impl FnOnce(Self) -> T) -> T {
        work(self)
    }

    /// [`scale`] for each word.
    #[inline(always)]
    fn scale(self, words: &Group, limit: u64) -> Group {
        words.map(|word| scale(word, limit))
    }

    /// Sets the bit that `hash` picks in each word.
    #[inline(always)]
    fn split_insert(self, block: &mut [u32; 8], hash: u32) {
        for (word, salt) in block.iter_mut().zip(SALTS) {
            *word |= 1 << (hash.wrapping_mul(salt) >> 27);
        }
    }

    /// Whether each word has the bit that `hash` picks.
    #[inline(always)]
    fn split_contains(self, block: &[u32; 8], hash: u32) -> bool {
        let bits =
            block.iter().zip(SALTS).map(|(word, salt)| word >> (hash.wrapping_mul(salt) >> 27));
        bits.fold(1, |all, bit| all & bit) == 1
    }

    /// [`split_contains`](Self::split_contains) for each block and its hash.
    #[inline(always)]
    fn split_contains_each(self, blocks: [&[u32; 8]; GROUP], hashes: &Group) -> [bool; GROUP] {
        let mut found = [false; GROUP];
        for i in 0..GROUP {
            found[i] = self.split_contains(blocks[i], hashes[i] as u32);
        }
        found
    }

    /// Sets the first `count` places of `spots`.
    #[inline(always)]
    fn set_spots(self, line: &mut [u64; 8], spots: u64, count: u32) {
        (0..count).map(|i| spot(spots, i)).for_each(|(at, mask)| line[at] |= mask);
    }

    /// Whether the first `count` places of `spots` are all set.
    #[inline(always)]
    fn has_spots(self, line: &[u64; 8], spots: u64, count: u32) -> bool {
        (0..count)
            .map(|i| spot(spots, i))
            .fold(true, |all, (at, mask)| all & (line[at] & mask != 0))
    }

    /// Whether `word` is one of the eight.
    #[inline(always)]
    fn has_word(self, line: &[u64; 8], word: u64) -> bool {
        holds(line, word)
    }

    /// [`merge_sorted`].
    #[inline(always)]
    fn merge_word(self, line: &mut [u64; 8], word: u64) {
        merge_sorted(line, word);
    }

    /// Merges `word` unless it is there, and says whether it did.
    #[inline(always)]
    fn add_word(self, line: &mut [u64; 8], word: u64) -> bool {
        merge_new(
            self.has_word(line, word),
            word,
            #[inline(always)]
            |word| self.merge_word(line, word),
        )
    }

    /// Whether `word` is one of the four.
    #[inline(always)]
    fn has_double(self, line: &[u128; 4], word: u128) -> bool {
        holds(line, word)
    }

    /// [`merge_sorted`].
    #[inline(always)]
    fn merge_double(self, line: &mut [u128; 4], word: u128) {
        merge_sorted(line, word);
    }
}

/// No instructions beyond those that the build assumes.
#[derive(Clone, Copy)]
pub struct Plain;

impl Isa for Plain {}
