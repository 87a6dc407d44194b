//! A named lock for many readers or one writer.

use std::sync::{LockResult, TryLockResult};

use super::outcome::{acquire, guard_traits, lock_methods, try_acquire};
use crate::engine::{Access, Hold, NamedLock};

/// [`std::sync::RwLock`], with a name.
pub struct RwLock<T: ?Sized> {
    named: NamedLock,
    inner: std::sync::RwLock<T>,
}

/// Ends a reader's hold of a [`RwLock`] when it is dropped.
#[must_use = "the lock is unlocked when this is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockReadGuard<'a, T: ?Sized> {
    _hold: Hold<'a>,
    inner: std::sync::RwLockReadGuard<'a, T>,
}

/// Ends the writer's hold of a [`RwLock`] when it is dropped.
#[must_use = "the lock is unlocked when this is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockWriteGuard<'a, T: ?Sized> {
    _hold: Hold<'a>,
    inner: std::sync::RwLockWriteGuard<'a, T>,
}

lock_methods!(RwLock);
guard_traits!(RwLockReadGuard);
guard_traits!(RwLockWriteGuard, mut);

impl<T: ?Sized> RwLock<T> {
    /// As [`std::sync::RwLock::read`]. If it has to block, that counts as a wait.
    #[inline]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        let wrap = |_hold, inner| RwLockReadGuard { _hold, inner };
        acquire(&self.named, Access::Shared, || self.inner.try_read(), || self.inner.read(), wrap)
    }

    /// As [`std::sync::RwLock::try_read`].
    #[inline]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        let wrap = |_hold, inner| RwLockReadGuard { _hold, inner };
        try_acquire(&self.named, Access::Shared, || self.inner.try_read(), wrap)
    }

    /// As [`std::sync::RwLock::write`]. If it has to block, that counts as a wait.
    #[inline]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        let wrap = |_hold, inner| RwLockWriteGuard { _hold, inner };
        acquire(
            &self.named,
            Access::Exclusive,
            || self.inner.try_write(),
            || self.inner.write(),
            wrap,
        )
    }

    /// As [`std::sync::RwLock::try_write`].
    #[inline]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        let wrap = |_hold, inner| RwLockWriteGuard { _hold, inner };
        try_acquire(&self.named, Access::Exclusive, || self.inner.try_write(), wrap)
    }
}
