//! Reaches code that is linked into the host only if the host uses the feature that it is for.
//!
//! The linker leaves out a function that nothing refers to. So the probe's core refers to no such
//! code itself: the feature's own entry points set a hook to it, before they write a record.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// Unlike a `OnceLock`, it never waits, so it is safe in a signal handler and in a forked child.
pub struct Hook<T: 'static>(AtomicPtr<T>);

impl<T: Sync> Hook<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    /// Whoever reads a record that this thread writes afterwards finds the hook set.
    #[inline]
    pub fn set(&self, target: &'static T) {
        if self.0.load(Relaxed).is_null() {
            self.0.store(std::ptr::from_ref(target).cast_mut(), Relaxed);
        }
    }

    pub fn get(&self) -> Option<&'static T> {
        // If the optimizer sees that only one target is ever set, it calls that one directly.
        let target = std::hint::black_box(&self.0).load(Relaxed);
        // SAFETY: it is null, or came from a reference that lasts for ever.
        unsafe { target.as_ref() }
    }
}
