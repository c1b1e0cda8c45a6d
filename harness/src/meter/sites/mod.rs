//! Attributes live bytes to the user's own lines, in a process that does nothing else.
//!
//! This runs inside the allocator, as the harness, so its own tables are not counted.

mod stacks;
mod symbols;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;

use super::allocator::{self, Owner};
use super::jemalloc::rounded;
use crate::kernels::SeededHasher;
use crate::record::Metric;
use crate::record::site::{COLUMNS, Frame, Sites};
use stacks::Stacks;
use symbols::Symbols;

/// A stack of the user's frames, by its place in [`Symbols`] from 1.
pub(super) type SiteId = u16;
/// Blocks start at multiples of 8, so a page of the table covers 64 KiB of addresses.
const PAGE: usize = 8192;
/// Past this many stacks, records keep the sites and not their callers.
const MOST_STACKS: usize = 200;

static IS_ON: AtomicBool = AtomicBool::new(false);
static TRACER: Mutex<Option<Tracer>> = Mutex::new(None);

struct Tracer {
    stacks: Stacks,
    symbols: Symbols,
    /// The site of the block at each address. Blocks that are made together lie together, so this
    /// stays in cache where a table of addresses would not.
    pages: HashMap<usize, Box<[SiteId]>, SeededHasher>,
    /// Each site's bytes and blocks now.
    held: Vec<[i64; 2]>,
    /// Each site's [`COLUMNS`].
    noted: Vec<[u64; 4]>,
}

impl Tracer {
    fn site_of(&mut self, block: *mut u8) -> &mut SiteId {
        let word = block.addr() / 8;
        &mut self.pages.entry(word / PAGE).or_insert_with(|| vec![0; PAGE].into())[word % PAGE]
    }

    fn count(&mut self, site: SiteId, sign: i64, size: usize, align: usize) {
        let site = usize::from(site);
        if site >= self.held.len() {
            self.held.resize(site + 1, [0; 2]);
        }
        self.held[site][0] += sign * rounded(size as u64, align) as i64;
        self.held[site][1] += sign;
    }
}

#[inline(always)]
fn with_tracer<T>(work: impl FnOnce(&mut Option<Tracer>) -> T) -> T {
    allocator::acting_as(Owner::Harness, || {
        work(&mut TRACER.lock().unwrap_or_else(PoisonError::into_inner))
    })
}

#[inline(always)]
pub(super) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Charges a new block to the line that asks for it, or to `first`, the site of the block that it grew from.
#[inline(never)]
pub(super) fn allocated(block: *mut u8, size: usize, align: usize, first: SiteId) {
    let owner = allocator::owner();
    let anchor = std::hint::black_box(&raw const owner).addr();
    if matches!(owner, Owner::Driver | Owner::Guest) {
        with_tracer(|tracer| {
            let Some(tracer) = tracer else { return };
            let site = match first {
                0 => tracer
                    .stacks
                    .site(anchor, owner == Owner::Driver, |calls| tracer.symbols.site(calls)),
                first => first,
            };
            *tracer.site_of(block) = site;
            tracer.count(site, 1, size, align);
        });
    }
}

/// Takes a block off its site, which it gives.
#[inline(never)]
pub(super) fn freed(block: *mut u8, size: usize, align: usize) -> SiteId {
    if allocator::owner() == Owner::Harness {
        return 0;
    }
    with_tracer(|tracer| {
        let Some(tracer) = tracer else { return 0 };
        let site = std::mem::take(tracer.site_of(block));
        tracer.count(site, -1, size, align);
        site
    })
}

/// Stores what each site holds now as its `metric`, if sites are traced.
pub(super) fn note(metric: &Metric) {
    let Some(column) = COLUMNS.iter().position(|&name| name == metric.name).filter(|_| is_on())
    else {
        return;
    };
    with_tracer(|tracer| {
        let Some(Tracer { held, noted, .. }) = tracer else { return };
        noted.resize(held.len(), [0; 4]);
        for (noted, &[bytes, blocks]) in noted.iter_mut().zip(&*held) {
            noted[column] = bytes as u64;
            if column == 0 {
                noted[1] = blocks as u64;
            }
        }
    });
}

/// Only the first subject that is watched is traced.
pub(super) fn stop() {
    IS_ON.store(false, Relaxed);
}

/// Runs `measure`, which builds a subject of size `n`, and gives the sites of that subject. Bytes
/// that no line of the user's asked for go to `name`.
#[inline(never)]
pub fn trace<T>(name: &str, n: u64, measure: impl FnOnce() -> T) -> (T, Sites) {
    let (stacks, symbols) = (
        Stacks::below(std::hint::black_box(&raw const n).addr()),
        Symbols::new(Frame::named(name)),
    );
    with_tracer(|tracer| {
        *tracer = Some(Tracer {
            stacks,
            symbols,
            pages: HashMap::default(),
            held: Vec::new(),
            noted: Vec::new(),
        })
    });
    IS_ON.store(true, Relaxed);
    let result = measure();
    stop();
    let mut sites = Sites::default();
    if let Some(tracer) = with_tracer(Option::take) {
        let noted = tracer.symbols.stacks().iter().zip(tracer.noted.into_iter().skip(1));
        noted
            .filter(|(_, figures)| *figures != [0; 4])
            .for_each(|(stack, figures)| sites.add(stack, n, figures));
    }
    (result, if sites.0.len() > MOST_STACKS { sites.without_callers() } else { sites })
}
