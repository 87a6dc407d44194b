//! Statics that a forked child replaces, because it cannot use its copies of them.
//!
//! A fork copies only the calling thread. In the child, a lock may be held for ever by a thread that
//! does not exist, and the data behind it may be half changed.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::Deref;

/// Proof that this thread is setting up a forked child's run, so no other uses a [`PerProcess`].
pub struct Restart(());

impl Restart {
    /// # Safety
    /// No reference into a [`PerProcess`] may be in use, on any thread, during a `reset`.
    pub unsafe fn new() -> Self {
        Self(())
    }
}

/// Declared with [`per_process!`]. Use it only where `state::is_forked` has been seen to be false.
pub struct PerProcess<T> {
    value: UnsafeCell<T>,
    fresh: fn() -> T,
}

// SAFETY: threads share the value only by `&T`, and `Restart` rules that out while it is replaced.
unsafe impl<T: Send + Sync> Sync for PerProcess<T> {}

impl<T> PerProcess<T> {
    pub const fn new(value: T, fresh: fn() -> T) -> Self {
        Self { value: UnsafeCell::new(value), fresh }
    }

    /// Goes back to the first value. The parent's is neither read nor freed.
    pub fn reset(&self, _: &Restart) {
        // SAFETY: `Restart` says that nothing else uses the value.
        unsafe { self.value.get().write((self.fresh)()) }
    }
}

impl<T> Deref for PerProcess<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: it is written only while a `Restart` exists, when no reference is in use.
        unsafe { &*self.value.get() }
    }
}

/// Declares statics that have a lock in them. `fork::start_afresh` must reach the `reset` of each.
macro_rules! per_process {
    ($($(#[$attribute:meta])* static $name:ident: $type:ty = $value:expr;)*) => {$(
        $(#[$attribute])*
        static $name: $crate::engine::per_process::PerProcess<$type> =
            $crate::engine::per_process::PerProcess::new($value, || $value);
    )*};
}
pub(crate) use per_process;
