//! Knows a call stack again without unwinding it, which would cost many times the allocation.
//!
//! A return address decides the size of its function's frame, and so where the next one lies. A
//! stack that has the same return addresses in the same places is therefore the same stack.
#![allow(unsafe_code)]

use hashbrown::HashMap;

use super::SiteId;
use crate::kernels::SeededHasher;

/// Enough for the layers of std in a build that inlines nothing.
const MOST_FRAMES: usize = 64;
/// Recursion makes any number of stacks of one depth. Only the latest are kept.
const MOST_KNOWN: usize = 64;

struct Known {
    /// Where each return address lies, and what it is, innermost first.
    returns: Vec<(usize, usize)>,
    site: SiteId,
}

impl Known {
    fn is_current(&self) -> bool {
        self.returns.iter().all(|&(place, address)| {
            // SAFETY: the first place is just above the caller's anchor, and each one that matches
            // shows the next to be in a live frame of this thread's stack.
            unsafe { std::ptr::with_exposed_provenance::<usize>(place).read_volatile() == address }
        })
    }
}

pub struct Stacks {
    /// The driver's frames above this address are the harness's.
    base: usize,
    /// By anchor, the latest used first.
    known: HashMap<usize, Vec<Known>, SeededHasher>,
}

impl Stacks {
    pub fn below(base: usize) -> Self {
        Self { base, known: HashMap::default() }
    }

    /// The site of the calls above `anchor`, the address of a local of a function that is never
    /// inlined. `name` gives the site of return addresses that are new.
    #[inline(always)]
    pub fn site(
        &mut self,
        anchor: usize,
        is_driver: bool,
        name: impl FnOnce(&[usize]) -> SiteId,
    ) -> SiteId {
        let known = self.known.entry(anchor).or_default();
        if let Some(place) = known.iter().position(Known::is_current) {
            known.swap(place, place / 2);
            return known[place / 2].site;
        }
        let returns = unwind(anchor, if is_driver { self.base } else { usize::MAX });
        let site = name(&Vec::from_iter(returns.iter().map(|call| call.1)));
        let new = Known { returns, site };
        // Where a call does not push its return address, as on Arm, every stack is unwound.
        if !new.returns.is_empty() && new.is_current() {
            known.truncate(MOST_KNOWN - 1);
            known.push(new);
        }
        site
    }
}

#[cold]
fn unwind(from: usize, to: usize) -> Vec<(usize, usize)> {
    let mut returns = Vec::new();
    backtrace::trace(|frame| {
        let (top, address) = (frame.sp().expose_provenance(), frame.ip().addr());
        if top > from && top <= to && address != 0 {
            returns.push((top - size_of::<usize>(), address));
        }
        top <= to && returns.len() < MOST_FRAMES
    });
    returns
}
