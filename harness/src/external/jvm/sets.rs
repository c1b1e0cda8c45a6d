//! Hash tables on the JVM, and their bytes.

use super::layout::{self, Layout};
use super::shipped;
use crate::external::remote::{MEMBERSHIP, TOP_K};
use crate::family::top_k;
use crate::keys::KeySource;
use crate::models::fingerprint;
use crate::record::Model;
use crate::variant::{Param, Setup, Variant};

/// Neither `HashMap` nor fastutil makes a larger table.
const MOST_SLOTS: u64 = 1 << 30;

/// Both double when they are more than three quarters full.
fn slots(entries: u64, fewest: u64) -> u64 {
    (4 * entries).div_ceil(3).next_power_of_two().clamp(fewest, MOST_SLOTS)
}

/// The live and peak bytes of a `HashMap` whose entries each own `owned` bytes.
fn hash_map(layout: Layout, entries: u64, owned: u64) -> [f64; 2] {
    let (slots, each) = (slots(entries, 16), (layout.object(3, 4) + owned) as f64);
    let table = |slots: u64| layout.array(slots, layout.reference) as f64;
    let live = entries as f64 * each + table(slots);
    let doubling = entries.min(slots / 8 * 3 + 1) as f64 * each + table(slots) + table(slots / 2);
    [live, live.max(doubling)]
}

/// The characters in each key, where that is known. A file's keys may not be Latin-1.
fn characters(setup: &Setup) -> Option<u64> {
    let is_known = setup.keys.is_text() && !matches!(setup.keys, KeySource::File { .. });
    setup.keys.lengths().0.into_keys().next().filter(|_| is_known)
}

pub fn strings() -> Variant {
    shipped(&MEMBERSHIP, "jvm-string-set", "heapfit.subjects.StringSet")
        .about("Java's HashSet<String>")
        .removes(|_| 0)
        .model(|setup| {
            let bytes = characters(setup).map(|length| {
                layout::model(setup, |layout, _| hash_map(layout, setup.n, layout.string(length)))
            });
            bytes.unwrap_or_default().fp_rate(0.0, 0.0)
        })
}

pub fn digests() -> Variant {
    shipped(&MEMBERSHIP, "jvm-digest-set", "heapfit.subjects.DigestSet")
        .about("Java's HashSet of SHA-256 digests, each an object of four longs")
        .removes(|_| 0)
        .model(|setup| {
            layout::model(setup, |layout, _| hash_map(layout, setup.n, layout.object(0, 32)))
                .fp_rate(fingerprint::floor(setup.n, 256.0), 0.0)
        })
}

const SETS: Param<u64> =
    Param::count("sets", 1, 2, "Sets, each on its own half of the hash").or("1");

fn longs_model(setup: &Setup) -> Model {
    const MOST_KEYS: u64 = MOST_SLOTS / 4 * 3;
    if setup.n > MOST_KEYS {
        let note = format!(
            "A LongOpenHashSet refuses more than {MOST_KEYS} keys: split them among several."
        );
        return Model::default().note(note);
    }
    let (sets, slots) = (setup.param(&SETS), slots(setup.n, 32));
    let bytes = layout::model(setup, |layout, _| {
        let table = |slots: u64| layout.array(slots + 1, 8) as f64;
        let live = sets as f64 * table(slots);
        [live, live + table(slots / 2)]
    });
    let (p, cv) =
        if setup.keys.is_text() { fingerprint::rate(setup.n, 64, sets as u32) } else { (0.0, 0.0) };
    bytes.fp_rate(p, cv)
}

pub fn longs() -> Variant {
    shipped(&MEMBERSHIP, "fastutil-set", "heapfit.subjects.LongSets")
        .about("fastutil's LongOpenHashSet, of integer keys or of 64-bit fingerprints of texts")
        .param(&SETS)
        .model(longs_model)
}

fn counts_model(setup: &Setup) -> Option<Model> {
    let (law, length, keys) = (setup.keys.zipf()?, characters(setup)?, top_k::distinct(setup)?);
    if setup.n as f64 * law.chance(1.0) > f64::from(i32::MAX) {
        return Some(Model::default().note("The top key's count overflows an Integer."));
    }
    let boxed = Layout::of(setup)
        .map_or(0.0, |layout| law.seen_more_than(layout.cached_integers, setup.n as f64));
    let boxed = [-5.0, 0.0, 5.0].map(|sigmas| (boxed + sigmas * boxed.sqrt()).max(0.0).round());
    let bytes = layout::model(setup, |layout, end| {
        let boxes = boxed[end].min(keys[end] as f64) * layout.object(0, 4) as f64;
        hash_map(layout, keys[end], layout.string(length)).map(|bytes| bytes + boxes)
    });
    Some(bytes.exact_top())
}

pub fn counts() -> Variant {
    shipped(&TOP_K, "jvm-hash-map", "heapfit.subjects.CountMap")
        .about("Java's HashMap<String, Integer>")
        .model(|setup| counts_model(setup).unwrap_or_else(|| Model::default().exact_top()))
}
