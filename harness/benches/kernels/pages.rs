//! Gives every contender the same size of page.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use heapfit::internals::advise_huge_pages;

/// The system's allocator, asking for huge pages as our kernels do for themselves.
pub struct HugePages;

// SAFETY: every call goes to the system's allocator unchanged, and advice alters no byte.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees are passed on.
        let block = unsafe { System.alloc(layout) };
        if !block.is_null() {
            advise_huge_pages(block, layout.size());
            // Touching it now keeps page faults out of everybody's times.
            for offset in (0..layout.size()).step_by(4096) {
                // SAFETY: the byte is within the new block.
                unsafe { block.add(offset).write_volatile(0) };
            }
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}
