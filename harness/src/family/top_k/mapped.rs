//! Exact counts in a hash table that lives in two memory-mapped files: slots, and the keys' bytes.

use std::fs::File;
use std::io::{self, Read, Seek};

use anyhow::{Context, Result};
use memmap2::MmapMut;

use super::best::{Best, answer_bytes, band};
use super::{Counter, DISK_BYTES, Files, PASSES, Top, distinct, key_bytes};
use crate::keys::Key;
use crate::record::metric::{LIVE_BYTES, PEAK_BYTES};
use crate::record::{Expect, Model};
use crate::variant::{Setup, Variant};

/// A key's hash, its count (zero in an empty slot), and where its bytes start and end.
type Slot = [u64; 4];
const SLOT_BYTES: u64 = size_of::<Slot>() as u64;
const FIRST_SLOTS: u64 = 1024;
const PAGE: u64 = 4096;

fn slots_for(keys: u64) -> u64 {
    (4 * keys).div_ceil(3).next_power_of_two().max(FIRST_SLOTS)
}

/// The keys' file grows by a quarter at a time.
fn room_for(bytes: u64) -> u64 {
    let mut room = 16 * PAGE;
    while room < bytes {
        room = (room + room / 4).next_multiple_of(PAGE);
    }
    room
}

/// Adds zeros to a file and maps all of it. Writing them makes a full disk an error here, where a
/// sparse file would end in SIGBUS later.
fn extend(mut file: &File, bytes: u64) -> Result<MmapMut> {
    io::copy(&mut io::repeat(0).take(bytes), &mut file).context("cannot grow a scratch file")?;
    // SAFETY: the file has no name, so nothing else can change it.
    #[allow(unsafe_code)]
    Ok(unsafe { MmapMut::map_mut(file) }?)
}

/// The first slot from the home of `hash` that is empty or that `is_it`.
#[inline]
fn probe(slots: &mut MmapMut, hash: u64, is_it: impl Fn(&Slot) -> bool) -> &mut Slot {
    let slots: &mut [Slot] = bytemuck::cast_slice_mut(slots);
    let (mut at, mask) = (hash as usize & (slots.len() - 1), slots.len() - 1);
    while slots[at][1] != 0 && !is_it(&slots[at]) {
        at = (at + 1) & mask;
    }
    &mut slots[at]
}

struct Table {
    /// The file of the slots, and the empty one that they will next be moved to.
    slot_files: [File; 2],
    slots: MmapMut,
    key_file: File,
    keys: MmapMut,
    used: u64,
    distinct: u64,
    most: u64,
    seed: u64,
}

impl Table {
    fn new(setup: &Setup) -> Result<Self> {
        let file = || tempfile::tempfile_in(&setup.scratch);
        let (slot_files, key_file, seed) = ([file()?, file()?], file()?, setup.seed);
        let slots = extend(&slot_files[0], FIRST_SLOTS * SLOT_BYTES)?;
        let keys = extend(&key_file, room_for(0))?;
        Ok(Self { slot_files, slots, key_file, keys, used: 0, distinct: 0, most: 0, seed })
    }

    fn bytes(&self) -> u64 {
        (self.slots.len() + self.keys.len()) as u64
    }

    fn taken(slots: &MmapMut) -> impl Iterator<Item = &Slot> {
        bytemuck::cast_slice::<u8, Slot>(slots).iter().filter(|slot| slot[1] != 0)
    }

    fn store(&mut self, key: &[u8], hash: u64) -> Result<()> {
        let start = self.used;
        (self.used, self.distinct) = (start + key.len() as u64, self.distinct + 1);
        if self.used > self.keys.len() as u64 {
            self.keys = extend(&self.key_file, room_for(self.used) - self.keys.len() as u64)?;
        }
        self.keys[start as usize..self.used as usize].copy_from_slice(key);
        *probe(&mut self.slots, hash, |_| false) = [hash, 1, start, self.used];
        if slots_for(self.distinct) * SLOT_BYTES > self.slots.len() as u64 {
            let mut slots = extend(&self.slot_files[1], 2 * self.slots.len() as u64)?;
            Self::taken(&self.slots)
                .for_each(|slot| *probe(&mut slots, slot[0], |_| false) = *slot);
            self.most = self.bytes() + slots.len() as u64;
            self.slots = slots;
            self.slot_files.swap(0, 1);
            self.slot_files[1].set_len(0)?;
            self.slot_files[1].rewind()?;
        }
        Ok(())
    }
}

impl Counter for Table {
    fn add(&mut self, key: Key) -> Result<()> {
        let (hash, key) = (key.hash64(self.seed), key.bytes());
        let is_it =
            |slot: &Slot| slot[0] == hash && self.keys[slot[2] as usize..slot[3] as usize] == *key;
        match &mut probe(&mut self.slots, hash, is_it)[1] {
            0 => return self.store(key, hash),
            count => *count += 1,
        }
        Ok(())
    }

    fn top(&mut self, k: usize) -> Result<Top> {
        let entry = |slot: &Slot| (&self.keys[slot[2] as usize..slot[3] as usize], slot[1]);
        Ok(Best::of(k, Self::taken(&self.slots).map(entry)))
    }

    fn files(&self) -> Files {
        let most = self.most.max(self.bytes());
        Files { bytes: Some(most), mapped: [self.bytes(), most], passes: 0 }
    }
}

fn model(setup: &Setup) -> Model {
    let model = Model::default().exact_top().with(&PASSES, Expect::Exact(1.0));
    let Some(keys) = distinct(setup) else { return model };
    let files = |keys: u64| slots_for(keys) * SLOT_BYTES + room_for(keys * key_bytes(setup));
    let most = keys.map(|keys| {
        let old = slots_for(keys) / 2;
        let doubling =
            if old < FIRST_SLOTS { 0 } else { old * SLOT_BYTES + files(old / 4 * 3 + 1) };
        files(keys).max(doubling) as f64
    });
    let answer = answer_bytes(setup);
    model
        .with(&LIVE_BYTES, band(|end| files(keys[end]) as f64))
        .with(&PEAK_BYTES, band(|end| most[end] + answer[end]))
        .with(&DISK_BYTES, band(|end| most[end]))
}

pub fn variant() -> Variant {
    super::variant("mapped-table", Table::new)
        .about("A hash table of whole keys in memory-mapped files, which the kernel may page out")
        .model(model)
}

#[cfg(test)]
mod tests {
    #[test]
    #[cfg(target_os = "linux")]
    fn a_full_disk_is_an_error() {
        let full = std::fs::File::create("/dev/full").unwrap();
        let error = format!("{:#}", super::extend(&full, 4096).unwrap_err());
        assert!(error.contains("scratch file") && error.contains("No space left"), "{error}");
    }
}
