//! Makes key number i on demand, so that no cell stores its keys.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::gaps::Gaps;
use super::{Batch, Distinct, Entries, Key, KeySource, Keys, Permutation};
use crate::base::hash::subseed;
use crate::kernels::simd::{Simd, dispatch};

const BATCH_BYTES: u64 = 1 << 19;

/// A seeded sequence of distinct keys. The first n are a cell's members, and the rest are
/// certain not to be.
#[derive(Clone)]
pub struct Generator {
    form: Form,
    max: u64,
    order: Permutation,
}

#[derive(Clone)]
enum Form {
    Int,
    Hex,
    Text(usize),
    Stored(Arc<Distinct>),
    StoredIds(Arc<Distinct>, Arc<Gaps>),
    /// Whole runs of this many ids are shuffled, and the ids past the last one stay in order.
    Runs(u64),
}

impl Generator {
    /// The keys of `source`. A file's are its first `n` distinct ones, whatever the seed.
    pub fn new(source: &KeySource, n: u64, seed: u64) -> Result<Self> {
        let mut max = match source.space() {
            u64::MAX if source.universe().is_none() => u64::MAX,
            space => space - 1,
        };
        let form = match source {
            KeySource::Sequential { universe: length }
            | KeySource::Clustered { cluster: length, .. } => {
                let length = source.space().min(*length);
                max = source.space() / length - 1;
                Form::Runs(length)
            }
            KeySource::U64 | KeySource::Ids { .. } | KeySource::Zipf { length: None, .. } => {
                Form::Int
            }
            KeySource::Sha256Hex => Form::Hex,
            KeySource::Text { length } | KeySource::Zipf { length: Some(length), .. } => {
                Form::Text(*length as usize)
            }
            KeySource::File(file) => {
                let keys = Distinct::read(&mut Entries::open(file)?, n)?;
                ensure!(keys.len() == n, "{} has changed during the run", file.path.display());
                match keys.keys() {
                    Keys::Ints(ids) if file.has_ids() => {
                        let gaps = Gaps::new(ids);
                        max = gaps.last_shuffled();
                        Form::StoredIds(Arc::new(keys), Arc::new(gaps))
                    }
                    _ => Form::Stored(Arc::new(keys)),
                }
            }
        };
        Ok(Self { form, max, order: Permutation::new(max, seed) })
    }

    /// The same kind of keys, in an independent order.
    pub fn reseeded(&self, seed: u64) -> Self {
        Self { order: Permutation::new(self.max, seed), ..self.clone() }
    }

    /// How many of its keys to make at once. Long ones must be few, to stay in cache.
    pub(super) fn at_once(&self) -> u64 {
        match self.form {
            Form::Text(length) => (BATCH_BYTES / length as u64).clamp(1, Batch::KEYS),
            _ => Batch::KEYS,
        }
    }

    /// Fills `batch` with the keys at `indices`, each below [`KeySource::space`].
    pub fn fill<'a>(&self, batch: &'a mut Batch, indices: impl Iterator<Item = u64>) -> Keys<'a> {
        batch.clear();
        match &self.form {
            Form::Int => self.number(batch, indices),
            Form::Hex => {
                self.number(batch, indices);
                dispatch!(Simd::default(), |_isa| spell(batch, 64, hex));
            }
            Form::Text(length) => {
                self.number(batch, indices);
                spell(batch, *length, letters);
            }
            Form::Runs(length) => batch.ints.extend(indices.map(|i| match i / length {
                run if run <= self.max => self.order.get(run) * length + i % length,
                _ => i,
            })),
            Form::StoredIds(stored, gaps) => {
                batch.ints.extend(indices.map(|i| match i.checked_sub(stored.len()) {
                    None => stored.keys().get(i as usize).int(),
                    Some(gap) => gaps.get(gap, &self.order),
                }));
            }
            Form::Stored(stored) => indices.for_each(|i| {
                if i < stored.len() {
                    return batch.push(stored.keys().get(i as usize));
                }
                // No key of a file holds a NUL, so this is certain not to be one.
                let mut probe = [0; 12];
                letters(self.order.get(i), &mut probe[1..]);
                batch.push(Key::Text(str::from_utf8(&probe).expect("the alphabet is ASCII")));
            }),
        }
        batch.keys()
    }

    fn number(&self, batch: &mut Batch, indices: impl Iterator<Item = u64>) {
        batch.ints.extend(indices);
        self.order.apply(&mut batch.ints);
    }
}

/// Turns the batch's integers into texts of `length` bytes.
#[inline(always)]
fn spell(batch: &mut Batch, length: usize, write: impl Fn(u64, &mut [u8])) {
    let mut bytes = std::mem::take(&mut batch.joined).into_bytes();
    bytes.resize(batch.ints.len() * length, 0);
    for (&id, key) in batch.ints.iter().zip(bytes.chunks_exact_mut(length)) {
        write(id, key);
    }
    batch.bounds.extend((0..batch.ints.len() + 1).map(|i| i * length));
    batch.joined = String::from_utf8(bytes).expect("both alphabets are ASCII");
}

/// Starts with all of `id`, which makes keys distinct, and goes on with noise.
#[inline(always)]
fn hex(id: u64, key: &mut [u8]) {
    let words = [id, subseed(id, 1), subseed(id, 2), subseed(id, 3)].map(u64::to_le_bytes);
    let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
    let (low, high) = key[..64].split_at_mut(32);
    for (i, byte) in words.as_flattened().iter().enumerate() {
        (low[i], high[i]) = (digit(byte & 15), digit(byte >> 4));
    }
}

/// The two letters of each twelve bits.
static PAIRS: [[u8; 2]; 4096] = {
    const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let (mut pairs, mut bits) = ([[0; 2]; 4096], 0);
    while bits < pairs.len() {
        pairs[bits] = [ALPHABET[bits & 63], ALPHABET[bits >> 6]];
        bits += 1;
    }
    pairs
};

/// Starts with `id`, six bits to a letter, and goes on with noise.
#[inline]
fn letters(id: u64, key: &mut [u8]) {
    let spelled = |part: usize| {
        let word = if part == 0 { id } else { subseed(id, part as u64) };
        let pair = |place: u32| PAIRS[(word >> (12 * place) & 4095) as usize];
        [pair(0), pair(1), pair(2), pair(3), pair(4), pair(5)]
    };
    let (parts, rest) = key.as_chunks_mut::<11>();
    for (i, part) in parts.iter_mut().enumerate() {
        part.copy_from_slice(&spelled(i).as_flattened()[..11]);
    }
    rest.copy_from_slice(&spelled(parts.len()).as_flattened()[..rest.len()]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_are_those_of_the_alphabet_at_each_six_bits() {
        let alphabet =
            Vec::from_iter((b'A'..=b'Z').chain(b'a'..=b'z').chain(b'0'..=b'9').chain(*b"-_"));
        for length in 1..200 {
            let (id, mut key) = (subseed(7, length), vec![0; length as usize]);
            letters(id, &mut key);
            let word = |i: u64| if i < 11 { id } else { subseed(id, i / 11) };
            let expected = (0..length).map(|i| alphabet[(word(i) >> (i % 11 * 6) & 63) as usize]);
            assert_eq!(key, Vec::from_iter(expected));
        }
    }
}
