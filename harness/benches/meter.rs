//! What metering costs: 1M boxed strings built on plain jemalloc, counted and traced, in turns.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use heapfit::internals::{Batch, Generator, Watch, trace};
use heapfit::kernels::SeededHasher;
use heapfit::keys::{KeySource, Keys};
use heapfit::{Meter, Result};
use tikv_jemallocator::Jemalloc;

const KEYS: u64 = 1_000_000;
const ROUNDS: usize = 41;

/// One program has one allocator, so this one switches.
struct Either;
static METERED: AtomicBool = AtomicBool::new(false);
#[global_allocator]
static ALLOCATOR: Either = Either;

// SAFETY: both sides are jemalloc, so either may free the other's blocks.
unsafe impl GlobalAlloc for Either {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees are passed on.
        unsafe { if METERED.load(Relaxed) { Meter.alloc(layout) } else { Jemalloc.alloc(layout) } }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's guarantees are passed on.
        unsafe {
            if METERED.load(Relaxed) {
                Meter.dealloc(block, layout)
            } else {
                Jemalloc.dealloc(block, layout)
            }
        }
    }
}

type Strings = HashSet<Box<str>, SeededHasher>;

/// Seconds for one build. The metered one includes its timeline and its steps.
fn build(keys: Keys, metered: bool) -> Result<f64> {
    METERED.store(metered, Relaxed);
    let start = Instant::now();
    let set = if metered {
        let mut watch = Watch::start(KEYS, true)?;
        let mut set = watch.create(|| Ok(Strings::default()))?;
        watch.each(keys.iter(), |key| {
            set.insert(key.text().into());
            Ok(())
        })?;
        assert!(watch.stop()?.live > 64 * KEYS);
        *set
    } else {
        let mut set = Strings::default();
        for key in keys.iter() {
            set.insert(key.text().into());
        }
        set
    };
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(set.len() as u64, KEYS);
    Ok(seconds)
}

fn main() -> Result<()> {
    let mut batch = Batch::default();
    let keys = Generator::new(&KeySource::Sha256Hex, KEYS, 1)?.fill(&mut batch, 0..KEYS);
    let mut rounds = Vec::new();
    for round in 0..ROUNDS {
        let mut seconds = [0.0; 3];
        for side in (0..3).map(|turn| (round + turn) % 3) {
            seconds[side] = if side == 2 {
                trace("strings", KEYS, || build(keys, true)).0?
            } else {
                build(keys, side == 1)?
            };
        }
        rounds.push(seconds);
    }
    for (side, name) in [(1, "counted"), (2, "traced")] {
        rounds.sort_by(|a, b| (a[side] / a[0]).total_cmp(&(b[side] / b[0])));
        let [low, median, high] = [1, 2, 3]
            .map(|quarter| rounds[ROUNDS * quarter / 4])
            .map(|round| round[side] / round[0]);
        println!(
            "{name} / bare: {median:.3} (quartiles {low:.3} to {high:.3}, {ROUNDS} rounds, bare {:.0} ms)",
            rounds[ROUNDS / 2][0] * 1e3
        );
    }
    Ok(())
}
