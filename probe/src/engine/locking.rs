//! Locking that never passes a panic on to the host.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex, even one that a panicking thread has poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
