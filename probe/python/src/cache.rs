//! A small cache of what has been worked out from a Python object, found by that object's address.

use std::cell::RefCell;
use std::thread::LocalKey;

use pyo3::prelude::*;

const SLOTS: usize = 127;

/// The key is kept alive, so no other object can come to have its address.
type Entry<T> = (Py<PyAny>, T);

pub struct Cache<T>(RefCell<[Option<Entry<T>>; SLOTS]>);

impl<T> Cache<T> {
    pub const fn new() -> Self {
        Self(RefCell::new([const { None }; SLOTS]))
    }
}

fn slot_of(key: &Bound<'_, PyAny>) -> usize {
    key.as_ptr().addr() % SLOTS
}

/// Shows `read` the value that is kept for this very object, if there is one.
#[inline]
pub fn find<T, R>(
    cache: &'static LocalKey<Cache<T>>,
    key: &Bound<'_, PyAny>,
    read: impl FnOnce(&T) -> R,
) -> Option<R> {
    let found = cache.try_with(|Cache(slots)| {
        let slots = slots.borrow();
        slots[slot_of(key)]
            .as_ref()
            .filter(|(known, _)| known.is(key))
            .map(|(_, value)| read(value))
    });
    found.ok().flatten()
}

pub fn keep<T>(cache: &'static LocalKey<Cache<T>>, key: &Bound<'_, PyAny>, value: T) {
    let entry = (key.clone().unbind(), value);
    // Freeing what this replaces may run Python code, so that happens after the borrow has ended.
    drop(cache.try_with(|Cache(slots)| slots.borrow_mut()[slot_of(key)].replace(entry)));
}
