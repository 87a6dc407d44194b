//! A small cache of what has been worked out from a Python object, found by that object's address.
//!
//! It is not kept for each thread. An exiting thread would free its objects without the interpreter's
//! lock, through a lock of PyO3's that a fork at that moment would leave held in the child. This
//! cache's lock is taken only under the interpreter's, so it is free at every fork.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;

const SLOTS: usize = 251;

/// The key is kept alive, so no other object can come to have its address.
type Entry<T> = (Py<PyAny>, T);

pub struct Cache<T>(Mutex<[Option<Entry<T>>; SLOTS]>);

fn slot_of(key: &Bound<'_, PyAny>) -> usize {
    key.as_ptr().addr() % SLOTS
}

impl<T> Cache<T> {
    pub const fn new() -> Self {
        Self(Mutex::new([const { None }; SLOTS]))
    }

    #[inline]
    fn slots(&self) -> MutexGuard<'_, [Option<Entry<T>>; SLOTS]> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shows `read` the value that is kept for this very object, if there is one.
    #[inline]
    pub fn find<R>(&self, key: &Bound<'_, PyAny>, read: impl FnOnce(&T) -> R) -> Option<R> {
        let slots = self.slots();
        slots[slot_of(key)]
            .as_ref()
            .filter(|(known, _)| known.is(key))
            .map(|(_, value)| read(value))
    }

    pub fn keep(&self, key: &Bound<'_, PyAny>, value: T) {
        let replaced = self.slots()[slot_of(key)].replace((key.clone().unbind(), value));
        // Freeing it may run Python code, so the lock must have been let go.
        drop(replaced);
    }
}
