//! The global allocator that tells the probe what each phase and function allocates.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};

use crate::engine::heap;

/// Wraps a global allocator, to show what each phase and function allocates and what stays live.
///
/// ```
/// use std::alloc::System;
/// use phasetop_probe as probe;
///
/// #[global_allocator]
/// static ALLOC: probe::TrackingAllocator<System> = probe::TrackingAllocator::new(System);
/// # fn main() {}
/// ```
///
/// Bytes and counts are exact. Live bytes, their peak and lifetimes are estimated from samples.
/// Blocks keep their size and alignment. Outside a run it only passes calls on.
///
/// Blocks from before `init` are not seen. Those of a thread that is not a worker count for
/// `(no phase)`, and the last 24 KiB that such a thread allocates can be missed.
#[derive(Debug, Default)]
pub struct TrackingAllocator<A>(A);

impl<A> TrackingAllocator<A> {
    /// Tracks the blocks that `inner` hands out.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

#[inline(always)]
fn noted(block: *mut u8, size: usize) -> *mut u8 {
    if !block.is_null() {
        heap::allocated(block.addr(), size);
    }
    block
}

// SAFETY: every call goes to the inner allocator as it came, and its answer goes back as it is.
// The tracking only compares addresses, and does not unwind.
unsafe impl<A: GlobalAlloc> GlobalAlloc for TrackingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        noted(unsafe { self.0.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        noted(unsafe { self.0.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // The free is noted first, because another thread may be given the same address at once.
        heap::freed(block.addr());
        // SAFETY: the caller keeps the same contract.
        unsafe { self.0.dealloc(block, layout) }
    }

    /// Counts as a free and a new block, in the phase that reallocates.
    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        let resize = || unsafe { self.0.realloc(block, layout, size) };
        noted(heap::freed_unless_null(block.addr(), resize), size)
    }
}
