//! Locking that never passes a panic on to the host.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use phasetop_ledger::SharedDrop;

pub struct Guard<'a, T>(SharedDrop<MutexGuard<'a, T>>);

/// Locks a mutex, even one that a panicking thread has poisoned.
#[inline(never)]
pub fn lock<T>(mutex: &Mutex<T>) -> Guard<'_, T> {
    Guard(SharedDrop::new(mutex.lock().unwrap_or_else(PoisonError::into_inner)))
}

/// Waits while `must_wait` says so, and for `patience` at most.
#[inline(never)]
pub fn wait_while<'a, T>(
    changed: &Condvar,
    guard: Guard<'a, T>,
    patience: Duration,
    must_wait: fn(&mut T) -> bool,
) -> Guard<'a, T> {
    let waited = changed.wait_timeout_while(guard.0.into_inner(), patience, must_wait);
    Guard(SharedDrop::new(waited.unwrap_or_else(PoisonError::into_inner).0))
}

impl<T> std::ops::Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> std::ops::DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
