//! What all locks share: trying before blocking, and wrapping the standard library's guards.

use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

use crate::engine::{Access, Hold, NamedLock};

/// Wraps a guard, whether or not its lock is poisoned.
#[inline(always)]
pub fn map<G, W>(result: LockResult<G>, wrap: impl FnOnce(G) -> W) -> LockResult<W> {
    match result {
        Ok(guard) => Ok(wrap(guard)),
        Err(poisoned) => Err(PoisonError::new(wrap(poisoned.into_inner()))),
    }
}

/// Takes a lock. `attempt` is what `block` itself begins with, so trying it first changes nobody's
/// turn, and tells a wait from a lock that was free.
#[inline(always)]
pub fn acquire<'a, G, W>(
    lock: &'a NamedLock,
    access: Access,
    attempt: impl FnOnce() -> TryLockResult<G>,
    block: impl FnOnce() -> LockResult<G>,
    wrap: impl FnOnce(Hold<'a>, G) -> W,
) -> LockResult<W> {
    let Some(watched) = lock.watch(access) else {
        return map(block(), |guard| wrap(Hold::NONE, guard));
    };
    let result = match attempt() {
        Ok(guard) => Ok(guard),
        Err(TryLockError::Poisoned(poisoned)) => Err(poisoned),
        Err(TryLockError::WouldBlock) => watched.wait(block),
    };
    map(
        result,
        #[inline(always)]
        |guard| wrap(watched.hold(), guard),
    )
}

/// Takes a lock if that needs no waiting.
#[inline(always)]
pub fn try_acquire<'a, G, W>(
    lock: &'a NamedLock,
    access: Access,
    attempt: impl FnOnce() -> TryLockResult<G>,
    wrap: impl FnOnce(Hold<'a>, G) -> W,
) -> TryLockResult<W> {
    let watched = lock.watch(access);
    let result = match attempt() {
        Ok(guard) => Ok(guard),
        Err(TryLockError::Poisoned(poisoned)) => Err(poisoned),
        Err(TryLockError::WouldBlock) => return Err(TryLockError::WouldBlock),
    };
    Ok(map(result, |guard| wrap(watched.map_or(Hold::NONE, |watched| watched.hold()), guard))?)
}

/// Gives a guard with a field `inner` the traits of the standard guard that is in there.
macro_rules! guard_traits {
    ($guard:ident) => {
        impl<T: ?Sized> std::ops::Deref for $guard<'_, T> {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                &self.inner
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }

        impl<T: ?Sized + std::fmt::Display> std::fmt::Display for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }
    };
    ($guard:ident, mut) => {
        guard_traits!($guard);

        impl<T: ?Sized> std::ops::DerefMut for $guard<'_, T> {
            #[inline]
            fn deref_mut(&mut self) -> &mut T {
                &mut self.inner
            }
        }
    };
}

/// Gives a lock with the fields `named` and `inner` what a mutex and a read-write lock have alike.
macro_rules! lock_methods {
    ($lock:ident) => {
        impl<T> $lock<T> {
            /// An unlocked lock, which the viewer shows under this name.
            #[inline]
            pub const fn new(name: &'static str, value: T) -> Self {
                Self { named: NamedLock::new(name), inner: std::sync::$lock::new(value) }
            }

            /// Gives the value, as an error if the lock is poisoned.
            #[inline]
            pub fn into_inner(self) -> LockResult<T> {
                self.inner.into_inner()
            }
        }

        impl<T: ?Sized> $lock<T> {
            /// Gives the value without locking, as an error if the lock is poisoned.
            #[inline]
            pub fn get_mut(&mut self) -> LockResult<&mut T> {
                self.inner.get_mut()
            }

            /// Whether a thread has panicked while it could change the value.
            #[inline]
            pub fn is_poisoned(&self) -> bool {
                self.inner.is_poisoned()
            }

            /// Makes the lock no longer poisoned.
            #[inline]
            pub fn clear_poison(&self) {
                self.inner.clear_poison();
            }
        }

        /// The lock is named after the type of its value.
        impl<T> From<T> for $lock<T> {
            fn from(value: T) -> Self {
                Self::new(std::any::type_name::<T>(), value)
            }
        }

        /// The lock is named after the type of its value.
        impl<T: Default> Default for $lock<T> {
            fn default() -> Self {
                T::default().into()
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $lock<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }
    };
}
pub(super) use {guard_traits, lock_methods};
