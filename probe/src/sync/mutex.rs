//! A named mutex.

use std::sync::{LockResult, TryLockResult};

use super::outcome::{acquire, guard_traits, lock_methods, try_acquire};
use crate::engine::{Access, Hold, NamedLock};

/// [`std::sync::Mutex`], with a name.
pub struct Mutex<T: ?Sized> {
    named: NamedLock,
    inner: std::sync::Mutex<T>,
}

/// Unlocks a [`Mutex`] when it is dropped.
#[must_use = "the mutex is unlocked when this is dropped"]
#[clippy::has_significant_drop]
pub struct MutexGuard<'a, T: ?Sized> {
    /// It is dropped first, so the hold has ended before the next one can begin.
    pub(super) hold: Hold<'a>,
    pub(super) inner: std::sync::MutexGuard<'a, T>,
}

lock_methods!(Mutex);
guard_traits!(MutexGuard, mut);

impl<T: ?Sized> Mutex<T> {
    /// As [`std::sync::Mutex::lock`]. If it has to block, that counts as a wait.
    #[inline]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let wrap = |hold, inner| MutexGuard { hold, inner };
        acquire(
            &self.named,
            Access::Exclusive,
            || self.inner.try_lock(),
            || self.inner.lock(),
            wrap,
        )
    }

    /// As [`std::sync::Mutex::try_lock`].
    #[inline]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let wrap = |hold, inner| MutexGuard { hold, inner };
        try_acquire(&self.named, Access::Exclusive, || self.inner.try_lock(), wrap)
    }
}
