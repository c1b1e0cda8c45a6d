//! One key, and a batch of them.

use std::borrow::Cow;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use crate::base::hash::subseed;

/// One key. The spec's `[keys]` table decides which kind, and every method works on both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    /// From the sources `u64`, `ids`, `sequential` and `clustered`, and a file of ids.
    Int(&'a u64),
    /// From the sources `sha256-hex` and `text`, and any other file.
    Text(&'a str),
}

impl<'a> Key<'a> {
    /// The text's UTF-8, or the integer's eight bytes.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Int(int) => bytemuck::bytes_of(int),
            Self::Text(text) => text.as_bytes(),
        }
    }

    /// The text, or the integer in decimal.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Int(int) => int.to_string().into(),
            Self::Text(text) => text.into(),
        }
    }

    /// The integer, or a 64-bit hash of the text.
    #[inline]
    pub fn int(self) -> u64 {
        match self {
            Self::Int(int) => *int,
            Self::Text(text) => xxh3_64(text.as_bytes()),
        }
    }

    /// A 64-bit hash that is the same in every release.
    #[inline(always)]
    pub fn hash64(self, seed: u64) -> u64 {
        match self {
            Self::Int(int) => xxh3_64_with_seed(&int.to_le_bytes(), seed),
            Self::Text(text) => xxh3_64_with_seed(text.as_bytes(), seed),
        }
    }

    /// A 128-bit hash that is the same in every release.
    #[inline(always)]
    pub fn hash128(self, seed: u64) -> u128 {
        match self {
            // Unlike XXH3's, these steps run in vectors. Feeding the word back in lets each half
            // collide as a random function would, which no one-to-one mix does.
            Self::Int(_) => {
                let word = self.hash64(seed);
                let (low, high) = (word ^ subseed(word, 0), word.wrapping_add(subseed(word, 1)));
                u128::from(high) << 64 | u128::from(low)
            }
            Self::Text(text) => xxh3_128_with_seed(text.as_bytes(), seed),
        }
    }
}

/// A borrowed batch of keys, all of one kind.
#[derive(Clone, Copy, Debug)]
pub enum Keys<'a> {
    /// Integers.
    Ints(&'a [u64]),
    /// Texts, end to end.
    Texts {
        /// All the keys.
        joined: &'a str,
        /// Key `i` is `joined[bounds[i]..bounds[i + 1]]`.
        bounds: &'a [usize],
    },
}

impl<'a> Keys<'a> {
    /// How many keys there are.
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Ints(ints) => ints.len(),
            Self::Texts { bounds, .. } => bounds.len().saturating_sub(1),
        }
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Key number `i`.
    #[inline]
    pub fn get(self, i: usize) -> Key<'a> {
        match self {
            Self::Ints(ints) => Key::Int(&ints[i]),
            Self::Texts { joined, bounds } => Key::Text(&joined[bounds[i]..bounds[i + 1]]),
        }
    }

    /// Consecutive parts of at most `size` keys.
    pub fn chunks(self, size: usize) -> impl Iterator<Item = Self> {
        (0..self.len()).step_by(size).map(move |start| {
            let end = self.len().min(start + size);
            match self {
                Self::Ints(ints) => Self::Ints(&ints[start..end]),
                Self::Texts { joined, bounds } => {
                    Self::Texts { joined, bounds: &bounds[start..=end] }
                }
            }
        })
    }

    /// The keys in order.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Key<'a>> + Clone {
        (0..self.len()).map(move |i| self.get(i))
    }
}

/// A reusable buffer of keys.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub(super) ints: Vec<u64>,
    pub(super) joined: String,
    pub(super) bounds: Vec<usize>,
    /// Each key's object's bytes, where a trace gives them.
    pub sizes: Vec<u64>,
}

impl Batch {
    /// How many keys a workload hands over at once: enough to hide the cost of the call and the
    /// clock, few enough to stay in cache.
    pub const KEYS: u64 = 4096;

    /// Empties it, keeping its memory.
    pub fn clear(&mut self) {
        self.ints.clear();
        self.joined.clear();
        self.bounds.clear();
        self.sizes.clear();
    }

    /// Adds a key, which must be of the same kind as those before it.
    #[inline]
    pub fn push(&mut self, key: Key) {
        match key {
            Key::Int(int) => self.ints.push(*int),
            Key::Text(text) => {
                if self.bounds.is_empty() {
                    self.bounds.push(0);
                }
                self.joined.push_str(text);
                self.bounds.push(self.joined.len());
            }
        }
    }

    /// Its keys.
    #[inline]
    pub fn keys(&self) -> Keys<'_> {
        if self.bounds.is_empty() {
            Keys::Ints(&self.ints)
        } else {
            Keys::Texts { joined: &self.joined, bounds: &self.bounds }
        }
    }
}
