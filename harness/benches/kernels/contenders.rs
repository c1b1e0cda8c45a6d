//! Who races whom. Both sides are made at full size, and the filters for the same rate.

use fastbloom::BloomFilter;
use hashbrown::HashSet;
use heapfit::kernels::{BlockedBloom, Bloom, Filter, SplitBlockBloom, U64Set};
use heapfit::models::bloom::{self, blocked};

use crate::race::Batch;

const RATE: f64 = 0.01;

pub trait Contender {
    /// Work that is not timed.
    fn prepare(&self, _batch: &mut Batch) {}
    fn insert(&mut self, batch: &mut Batch);
    /// Writes an answer for each key to `batch.found`.
    fn look_up(&self, batch: &mut Batch);
    fn bytes(&self) -> usize;
}

/// Makes an empty contender for so many keys.
type Build = fn(u64) -> Box<dyn Contender>;

pub struct Pair {
    pub ours: &'static str,
    pub peer: &'static str,
    /// Only a peer of the same kind sets targets.
    pub has_targets: bool,
    pub single: Build,
    pub batched: Build,
    pub other: Build,
}

macro_rules! pair {
    ($ours:literal: $build:expr, $peer:literal: $other:expr, $has_targets:literal) => {
        Pair {
            ours: $ours,
            peer: $peer,
            has_targets: $has_targets,
            single: |n| Box::new(Single($build(n))),
            batched: |n| Box::new(Batched($build(n))),
            other: |n| Box::new($other(n)),
        }
    };
}

pub const PAIRS: [Pair; 4] = [
    pair!("split-block-bloom": split_block_bloom, "sbbf": sbbf, true),
    pair!("bloom": classic_bloom, "fastbloom": fastbloom, true),
    pair!("u64-set": U64Set::with_capacity, "hashbrown": hashbrown, true),
    pair!("blocked-bloom": blocked_bloom, "sbbf": sbbf, false),
];

fn split_blocks(n: u64) -> u64 {
    blocked::split_blocks_for(n, RATE).expect("the rate is in reach")
}

fn split_block_bloom(n: u64) -> SplitBlockBloom {
    SplitBlockBloom::new(split_blocks(n))
}

fn sbbf(n: u64) -> sbbf_rs_safe::Filter {
    sbbf_rs_safe::Filter::new(256, split_blocks(n) as usize)
}

fn blocked_bloom(n: u64) -> BlockedBloom {
    let (blocks, hashes) = blocked::shape_for(n, RATE).expect("the rate is in reach");
    BlockedBloom::new(blocks, hashes)
}

/// Bits and probes. fastbloom takes only whole words.
fn bloom_shape(n: u64) -> (u64, u32) {
    let bits = bloom::bits_for(n, RATE).next_multiple_of(64);
    (bits, bloom::best_hashes(n, bits))
}

fn classic_bloom(n: u64) -> Bloom {
    let (bits, hashes) = bloom_shape(n);
    Bloom::new(bits, hashes)
}

fn fastbloom(n: u64) -> BloomFilter {
    let (bits, hashes) = bloom_shape(n);
    BloomFilter::with_num_bits(bits as usize).hashes(hashes)
}

fn hashbrown(n: u64) -> HashSet<u64> {
    HashSet::with_capacity(n as usize)
}

/// A width of hash, of which a [`Batch`] has one for each key.
trait Width: Copy {
    fn of(batch: &mut Batch) -> (&[Self], &mut [bool]);
}

impl Width for u64 {
    fn of(batch: &mut Batch) -> (&[u64], &mut [bool]) {
        (&batch.narrow, &mut batch.found)
    }
}

impl Width for u128 {
    fn of(batch: &mut Batch) -> (&[u128], &mut [bool]) {
        (&batch.wide, &mut batch.found)
    }
}

struct Batched<F>(F);

impl<F: Filter<Hash: Width>> Contender for Batched<F> {
    fn insert(&mut self, batch: &mut Batch) {
        self.0.insert_all(Width::of(batch).0);
    }

    fn look_up(&self, batch: &mut Batch) {
        let (hashes, found) = Width::of(batch);
        self.0.contains_all(hashes, found);
    }

    fn bytes(&self) -> usize {
        self.0.as_bytes().len()
    }
}

/// A structure with no batch calls. Its calls are inlined into one tight loop.
trait OneByOne {
    type Hash: Width;
    fn add(&mut self, hash: Self::Hash);
    fn has(&self, hash: Self::Hash) -> bool;
    fn size(&self) -> usize;
}

impl<T: OneByOne> Contender for T {
    fn insert(&mut self, batch: &mut Batch) {
        Width::of(batch).0.iter().for_each(|&hash| self.add(hash));
    }

    fn look_up(&self, batch: &mut Batch) {
        let (hashes, found) = Width::of(batch);
        hashes.iter().zip(found).for_each(|(&hash, found)| *found = self.has(hash));
    }

    fn bytes(&self) -> usize {
        self.size()
    }
}

struct Single<F>(F);

macro_rules! one_by_one {
    ([$($generics:tt)*] $type:ty, |$it:ident, $hash:ident: $width:ty| $add:expr, $has:expr, $size:expr) => {
        impl<$($generics)*> OneByOne for $type {
            type Hash = $width;

            #[inline(always)]
            fn add(&mut self, $hash: $width) {
                let $it = self;
                $add;
            }

            #[inline(always)]
            fn has(&self, $hash: $width) -> bool {
                let $it = self;
                $has
            }

            fn size(&self) -> usize {
                let $it = self;
                $size
            }
        }
    };
}
one_by_one!([F: Filter<Hash: Width>] Single<F>, |it, hash: F::Hash|
    it.0.insert(hash), it.0.contains(hash), it.0.as_bytes().len());
one_by_one!([] sbbf_rs_safe::Filter, |it, hash: u64|
    it.insert_hash(hash), it.contains_hash(hash), it.as_bytes().len());
one_by_one!([] BloomFilter, |it, hash: u64|
    it.insert_hash(hash), it.contains_hash(hash), it.num_bits() / 8);
one_by_one!([] HashSet<u64>, |it, key: u64|
    it.insert(key), it.contains(&key), it.allocation_size());
