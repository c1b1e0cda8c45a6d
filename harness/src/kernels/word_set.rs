//! An ordered hash table of machine words, a cache line to a bucket.
//!
//! A full bucket keeps its largest words and passes the smallest on to the next. So a search
//! goes on only for a word below all that the bucket holds, and most misses end in one line even
//! where it is full. The layout depends on the words alone, never on the order in which they came.

use std::hint::{cold_path, select_unpredictable};

use super::pages::{LINE, Pages};
use super::prefetch::{chase, is_near};
use super::saved::{Shape, Shaped};
use super::simd::{Isa, dispatch};
use super::{BadBytes, Filter, Simd, Word};

/// Fewer words than this are not worth setting up a batch for.
const SMALL_BATCH: usize = 16;

/// The capacity rule of a [`WordSet`] whose words have this many bytes.
#[derive(Clone, Copy, Debug)]
pub struct WordTable(pub u64);

impl WordTable {
    /// The slots that it takes to hold `keys` keys.
    pub fn slots_for(self, keys: u64) -> u64 {
        (keys * 8).div_ceil(7).next_power_of_two().max(16)
    }

    /// The most keys that `slots` slots hold.
    pub fn holds(self, slots: u64) -> u64 {
        slots / 8 * 7
    }

    /// The size and alignment of its block.
    pub fn block(self, slots: u64) -> (u64, usize) {
        (slots * self.0, LINE)
    }
}

/// An exact set of words, which doubles when it is 7/8 full. Words cannot be removed. Its hash
/// is fixed, so words that an adversary chooses must be hashed with a secret key first.
#[derive(Clone, Debug)]
pub struct WordSet<W: Word> {
    buckets: Pages<W::Bucket>,
    /// Zero marks an empty slot, so it is kept apart.
    has_zero: bool,
    len: u64,
    capacity: u64,
    simd: Simd,
}

/// An exact set of `u64`.
pub type U64Set = WordSet<u64>;
/// An exact set of `u128`.
pub type U128Set = WordSet<u128>;

#[inline(always)]
fn last<W: Word>(bucket: &W::Bucket) -> W {
    bucket.as_ref()[LINE / size_of::<W>() - 1]
}

/// Gives each word's first bucket, of a power of two that is at least 2.
#[inline(always)]
#[allow(unsafe_code)]
fn homes<W: Word>(buckets: usize) -> impl Fn(W) -> usize + Copy {
    let shift = 64 - buckets.trailing_zeros();
    assert!(buckets != 0 && buckets.is_multiple_of(2));
    move |word| {
        let at = (word.spread() >> shift) as usize;
        // SAFETY: `at` has no more bits than `buckets` has zeros at its end, and that is not zero.
        unsafe { std::hint::assert_unchecked(at < buckets) };
        at
    }
}

/// The bucket after `at`, of a power of two.
#[inline(always)]
fn after(at: usize, buckets: usize) -> usize {
    (at + 1) & (buckets - 1)
}

/// Offers `word` to a bucket. It returns whether an empty slot was filled, and the word that
/// must go on to the next bucket, or zero.
#[inline(always)]
fn offer<W: Word>(isa: impl Isa, bucket: &mut W::Bucket, word: W) -> (bool, W) {
    let (zero, least) = (W::default(), last::<W>(bucket));
    let word = select_unpredictable(word.add_to(isa, bucket), word, zero);
    ((word != zero) & (least == zero), word.min(least))
}

/// Adds `word` to the buckets from `at` until nothing is left over, and says if it was new. With
/// one word at a time, branches cost less than [`offer`] does.
#[inline(always)]
fn settle<W: Word>(isa: impl Isa, buckets: &mut [W::Bucket], mut word: W, mut at: usize) -> bool {
    loop {
        let least = last::<W>(&buckets[at]);
        if !word.add_to(isa, &mut buckets[at]) {
            return false;
        }
        if least == W::default() {
            return true;
        }
        cold_path();
        (word, at) = (word.min(least), after(at, buckets.len()));
    }
}

/// Whether `word` is in the buckets from `at`. Zero always is.
#[inline(always)]
fn search<W: Word>(isa: impl Isa, buckets: &[W::Bucket], word: W, mut at: usize) -> bool {
    let mut bucket = &buckets[at];
    while last::<W>(bucket) > word {
        cold_path();
        at = after(at, buckets.len());
        bucket = &buckets[at];
    }
    word.is_in(isa, bucket)
}

impl<W: Word> Default for WordSet<W> {
    fn default() -> Self {
        Self {
            buckets: Pages::zeroed(0),
            has_zero: false,
            len: 0,
            capacity: 0,
            simd: Simd::default(),
        }
    }
}

impl<W: Word> WordSet<W> {
    /// Its capacity rule.
    pub const TABLE: WordTable = WordTable(size_of::<W>() as u64);

    /// An empty set that holds `keys` words without growing.
    ///
    /// # Panics
    /// If they could not fit in the address space.
    pub fn with_capacity(keys: u64) -> Self {
        assert!(keys < 1 << 58, "the structure is larger than the address space");
        let slots = Self::TABLE.slots_for(keys);
        let buckets = Pages::zeroed(Self::TABLE.block(slots).0 / LINE as u64);
        Self { buckets, capacity: Self::TABLE.holds(slots), ..Self::default() }
    }

    /// A copy of the set that gave these [`as_bytes`](Filter::as_bytes). Zero marks an empty slot
    /// in them, so `has_zero` is that set's `contains(0)`.
    ///
    /// # Errors
    /// If no set has these bytes.
    pub fn from_bytes(bytes: &[u8], has_zero: bool) -> Result<Self, BadBytes> {
        let (zero, slots) = (W::default(), (bytes.len() / size_of::<W>()) as u64);
        let capacity = Self::TABLE.holds(slots);
        let size = Self::TABLE.block(Self::TABLE.slots_for(capacity)).0;
        BadBytes::unless(
            bytes.is_empty() || bytes.len() as u64 == size,
            format_args!("no `{}` has {} bytes: give all of `as_bytes`", W::SET, bytes.len()),
        )?;
        let words = bytes.chunks_exact(size_of::<W>()).map(bytemuck::pod_read_unaligned::<W>);
        let words = words.filter(|&word| word != zero).chain(has_zero.then_some(zero));
        BadBytes::unless(
            words.clone().count() as u64 <= capacity,
            format_args!("the bytes hold more words than a `{}` of their size can", W::SET),
        )?;
        // The layout depends on the words alone, so adding them again must give the same bytes.
        let mut set =
            if bytes.is_empty() { Self::default() } else { Self::with_capacity(capacity) };
        words.for_each(|word| set.insert(word));
        BadBytes::unless(
            set.as_bytes() == bytes,
            format_args!(
                "the words are not where a `{}` puts them: the bytes are damaged, or of something else",
                W::SET
            ),
        )?;
        Ok(set)
    }

    /// How many words it holds.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds a word, and says whether it was new.
    #[inline(always)]
    pub fn add(&mut self, word: W) -> bool {
        if self.len == self.capacity && !self.grow_for(word) {
            return false;
        }
        let new = if word == W::default() {
            cold_path();
            !std::mem::replace(&mut self.has_zero, true)
        } else {
            let at = homes(self.buckets.len())(word);
            settle(self.simd, &mut self.buckets, word, at)
        };
        self.len += u64::from(new);
        new
    }

    /// Grows if `word` is new, and says whether it is. Homes come from the top of the hash, so
    /// both tables are passed through in order.
    #[cold]
    #[inline(never)]
    fn grow_for(&mut self, word: W) -> bool {
        if self.contains(word) {
            return false;
        }
        let mut grown = Self::with_capacity(self.len + 1);
        dispatch!(self.simd, |isa| {
            let home = homes(grown.buckets.len());
            for bucket in self.buckets.iter() {
                for &word in bucket.as_ref().iter().take_while(|&&word| word != W::default()) {
                    settle(isa, &mut grown.buckets, word, home(word));
                }
            }
        });
        (self.buckets, self.capacity) = (grown.buckets, grown.capacity);
        true
    }

    /// Adds words that it has room for.
    #[inline(always)]
    fn fill(&mut self, isa: impl Isa, words: &[W]) {
        let (buckets, zero, mut added) = (&mut *self.buckets, W::default(), 0);
        chase(
            buckets,
            words,
            homes(buckets.len()),
            #[inline(always)]
            |_, word, at| {
                let (filled, over) = offer(isa, &mut buckets[at], word);
                added += u64::from(filled);
                (over != zero, over)
            },
        );
        if !self.has_zero && words.contains(&zero) {
            (self.has_zero, added) = (true, added + 1);
        }
        self.len += added;
    }

    #[inline(always)]
    fn look_up(&self, isa: impl Isa, words: &[W], found: &mut [bool]) {
        let (buckets, home) = (&*self.buckets, homes(self.buckets.len()));
        if is_near(buckets) {
            for (&word, found) in words.iter().zip(&mut *found) {
                *found = search(isa, buckets, word, home(word));
            }
        } else {
            chase(
                buckets,
                words,
                home,
                #[inline(always)]
                |i, word: W, at| {
                    found[i] = word.is_in(isa, &buckets[at]);
                    (last::<W>(&buckets[at]) > word, word)
                },
            );
        }
        // A search for zero ends on an empty slot, and so always succeeds.
        if !self.has_zero {
            words.iter().zip(found).for_each(|(&word, found)| *found &= word != W::default());
        }
    }
}

impl<W: Word> Filter for WordSet<W> {
    type Hash = W;

    #[inline(always)]
    fn insert(&mut self, word: W) {
        self.add(word);
    }

    #[inline(always)]
    fn contains(&self, word: W) -> bool {
        if word == W::default() || self.buckets.is_empty() {
            cold_path();
            return self.has_zero;
        }
        let (buckets, at) = (&*self.buckets, homes(self.buckets.len())(word));
        search(self.simd, buckets, word, at)
    }

    fn insert_all(&mut self, mut words: &[W]) {
        while let Some(&first) = words.first() {
            // Near its capacity it goes word by word, so that it grows only for a new one.
            let room = (self.capacity - self.len).min(words.len() as u64) as usize;
            if room < SMALL_BATCH {
                self.add(first);
                words = &words[1..];
            } else {
                dispatch!(self.simd, |isa| self.fill(isa, &words[..room]));
                words = &words[room..];
            }
        }
    }

    fn contains_all(&self, words: &[W], found: &mut [bool]) {
        assert_eq!(words.len(), found.len(), "each key needs one answer");
        if self.buckets.is_empty() {
            return found.fill(false);
        }
        dispatch!(self.simd, |isa| self.look_up(isa, words, found));
    }

    fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.buckets)
    }

    fn set_simd(&mut self, simd: Simd) {
        self.simd = simd;
    }
}

impl<W: Word> Shaped for WordSet<W> {
    const NAME: &str = W::SET;

    fn shape(&self) -> Shape {
        Shape { size: self.len, detail: self.has_zero.into() }
    }

    fn from_shape(bytes: &[u8], shape: Shape) -> Result<Self, BadBytes> {
        Self::from_bytes(bytes, shape.detail != 0)
    }
}
