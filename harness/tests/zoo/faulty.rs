//! A presized set of integers, with one quirk or another.
#![allow(unsafe_code)]

use std::collections::HashSet;
use std::hint::black_box;
use std::time::Duration;

use heapfit::family::bytes::Tables;
use heapfit::internals::mix;
use heapfit::kernels::{Bloom, Filter, SeededHasher};
use heapfit::models::table::Swiss;
use heapfit::{Key, Param, Result, Set, Variant, membership};
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

const QUIRK: Param<String> = Param::text("quirk", "What it does besides holding keys").or("'none'");
const BYTES: Param<u64> = Param::count("bytes", 0, u64::MAX, "How much the quirk takes").or("16");
const FP: Param<f64> =
    Param::number("fp", 0.0, 1.0, "The share of non-members that it claims").or("0");
const CLAIM: Param<Option<f64>> = Param::number("claim", 0.0, 1.0, "The rate that its model gives");

struct Quirky {
    keys: HashSet<u64, SeededHasher>,
    quirk: [u8; 16],
    bytes: usize,
    fp: f64,
    seed: u64,
}

fn leak(bytes: usize) {
    black_box(vec![1u8; bytes].leak());
}

impl Set for Quirky {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.keys.insert(key.int());
        if self.keys.len() != 5 {
            return Ok(());
        }
        let bytes = self.bytes;
        match self.quirk.trim_ascii_end() {
            b"leak" => leak(bytes),
            b"spike" => drop(black_box(vec![1u8; bytes])),
            b"thread" => std::thread::scope(|scope| scope.spawn(|| leak(bytes)).join().unwrap()),
            // The table never holds more keys, but its tombstones make it grow.
            b"churn" => {
                let (mut table, kept) = (HashSet::with_hasher(SeededHasher(1)), 7 << 10);
                (0..kept - 1).for_each(|i: u64| _ = table.insert(i));
                (0..bytes as u64).for_each(|i| _ = (table.remove(&i), table.insert(i + kept)));
            }
            b"print" => println!("{{\"readings\":{{}}}}\n{:>9999}", "noise"),
            // Each later key is the fifth again, so it keeps only four.
            b"forget" => drop(self.keys.remove(&key.int())),
            b"error" => return Err(heapfit::Error::msg("the store is full")),
            b"panic" => panic!("the fifth key is unlucky"),
            b"greed" => drop(black_box(vec![1u8; 1 << 60])),
            b"abort" => std::process::abort(),
            b"exit" => std::process::exit(0),
            b"hang" => std::thread::sleep(Duration::from_secs(600)),
            b"hog" => (0..1000).for_each(|_| {
                leak(1 << 20);
                std::thread::sleep(Duration::from_millis(1));
            }),
            // SAFETY: a fresh mapping of `bytes` bytes is written within its bounds.
            b"mmap" => unsafe {
                let access = ProtFlags::READ | ProtFlags::WRITE;
                mmap_anonymous(std::ptr::null_mut(), bytes, access, MapFlags::PRIVATE)?
                    .cast::<u8>()
                    .write_bytes(1, bytes);
            },
            b"malloc" => (0..bytes / 1024).for_each(|_| {
                use std::alloc::{GlobalAlloc, Layout, System};
                // SAFETY: the layout is not empty, and the block is written within its bounds.
                unsafe { black_box(System.alloc(Layout::new::<[u8; 1016]>())).write_bytes(1, 1016) }
            }),
            _ => {}
        }
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.keys.contains(&key.int())
            || (mix(key.int() ^ self.seed) as f64) < self.fp * 2f64.powi(64))
    }
}

/// Holds its keys in the struct itself, and nothing on the heap.
struct Inline(usize, [u64; 1023]);

impl Set for Inline {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.1[self.0] = key.int();
        self.0 += 1;
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.1[..self.0].contains(&key.int()))
    }
}

/// A filter with no model, so that heapfit must find out how much its instances differ.
struct SmallFilter(Bloom, u64);

impl Set for SmallFilter {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.insert(key.hash128(self.1));
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.contains(key.hash128(self.1)))
    }
}

pub fn variants() -> Vec<Variant> {
    let quirky = membership::variant("quirky", |setup| {
        let mut quirk = [b' '; 16];
        quirk.iter_mut().zip(setup.param(&QUIRK).bytes()).for_each(|(slot, byte)| *slot = byte);
        let keys = HashSet::with_capacity_and_hasher(setup.n as usize, SeededHasher(setup.seed));
        Ok(Quirky {
            keys,
            quirk,
            bytes: setup.param(&BYTES) as usize,
            fp: setup.param(&FP),
            seed: setup.seed,
        })
    });
    let quirky = quirky.param(&QUIRK).param(&BYTES).param(&FP).param(&CLAIM).model(|setup| {
        let bytes = Tables::one(Swiss { entry: 8 }, setup.n, true, None).model();
        bytes.fp_rate(setup.param(&CLAIM).unwrap_or(setup.param(&FP)), 0.0)
    });
    let unmodelled = membership::variant("small-filter", |setup| {
        Ok(SmallFilter(Bloom::new(setup.param(&BYTES) * 8, 7), setup.seed))
    });
    let scratchy = membership::variant("scratchy", |setup| -> Result<Inline> {
        let helper = std::process::Command::new("sleep").arg("600").spawn()?;
        std::fs::write(setup.scratch.join("data"), "x")?;
        std::fs::write("pids", format!("{} {}\n", std::process::id(), helper.id()))?;
        loop {
            std::thread::park();
        }
    });
    vec![
        quirky,
        unmodelled.param(&BYTES),
        scratchy,
        membership::variant("stuck-model", |_| Ok(Inline(0, [0; 1023]))).model(|setup| {
            while setup.scratch.is_absolute() && std::fs::write("stuck", "").is_ok() {
                std::thread::park();
            }
            heapfit::Model::default()
        }),
        membership::variant("inline", |_| Ok(Inline(0, [0; 1023]))),
    ]
}
