//! A zeroed array from the global allocator, on huge pages where the system has them.
#![allow(unsafe_code)]

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Pod;

use super::BadBytes;
use crate::os::advise_huge_pages;

/// The bytes of a cache line.
pub const LINE: usize = 64;

/// It asks for just its own bytes, so that what the meter counts does not depend on the pages
/// that the host gives. Items are aligned to their size, so none spans two cache lines.
pub struct Pages<T: Pod> {
    start: NonNull<T>,
    len: usize,
}

// SAFETY: it owns its items, as a `Box<[T]>` does.
unsafe impl<T: Pod + Send> Send for Pages<T> {}
// SAFETY: a shared one only hands out shared items.
unsafe impl<T: Pod + Sync> Sync for Pages<T> {}

impl<T: Pod> Pages<T> {
    fn layout(len: usize) -> Layout {
        let array = Layout::array::<T>(len).and_then(|array| array.align_to(size_of::<T>()));
        array.expect("the structure is larger than the address space")
    }

    pub fn zeroed(len: u64) -> Self {
        let len = usize::try_from(len).unwrap_or(usize::MAX);
        let layout = Self::layout(len);
        if len == 0 {
            return Self { start: NonNull::dangling(), len };
        }
        // SAFETY: the size is not zero, as `len` is not and `layout` refuses an empty `T`.
        let block = unsafe { alloc(layout) };
        let start = NonNull::new(block.cast::<T>()).unwrap_or_else(|| handle_alloc_error(layout));
        // Pages that are already touched, as by `alloc_zeroed`, would have to be copied.
        advise_huge_pages(block, layout.size());
        // SAFETY: the block has room for `len` items, and zero is a valid `Pod`.
        unsafe { start.write_bytes(0, len) };
        Self { start, len }
    }

    /// A copy of `len` items, from bytes of any alignment.
    pub fn from_bytes(bytes: &[u8], len: u64) -> Result<Self, BadBytes> {
        let (given, needed) = (bytes.len() as u128, u128::from(len) * size_of::<T>() as u128);
        BadBytes::unless(
            given == needed,
            format_args!(
                "a filter of this size has {needed} bytes, not {given}: \
                give all of `as_bytes`, and the size that the filter was made with"
            ),
        )?;
        let mut pages = Self::zeroed(len);
        bytemuck::cast_slice_mut(&mut pages).copy_from_slice(bytes);
        Ok(pages)
    }
}

impl<T: Pod> Drop for Pages<T> {
    fn drop(&mut self) {
        if self.len > 0 {
            let (block, layout) = (self.start.as_ptr().cast(), Self::layout(self.len));
            // SAFETY: `zeroed` allocated the block with this layout.
            unsafe { dealloc(block, layout) };
        }
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: it owns `len` initialised items.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: it owns `len` initialised items, and is borrowed uniquely.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<T: Pod> Clone for Pages<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::zeroed(self.len as u64);
        copy.copy_from_slice(self);
        copy
    }
}

impl<T: Pod> std::fmt::Debug for Pages<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} bytes", size_of_val::<[T]>(self))
    }
}
