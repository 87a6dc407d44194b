//! Keeps the code that drops a value from being repeated.
//!
//! rustc copies a type's destructor into each codegen unit that may drop such a value, and inlines a
//! short one wherever a panic could pass. That adds up in a probed program.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

/// A value whose destructor is compiled once, and called from all places that drop it.
#[derive(Clone, Debug, Default)]
pub struct SharedDrop<T>(ManuallyDrop<T>);

impl<T> SharedDrop<T> {
    #[inline]
    pub const fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }

    #[inline]
    pub fn into_inner(self) -> T {
        // SAFETY: `self` is never dropped, so the value is not used again.
        unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).0) }
    }
}

impl<T> Drop for SharedDrop<T> {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the value is not used again.
        unsafe { ManuallyDrop::drop(&mut self.0) };
    }
}

impl<T> Deref for SharedDrop<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for SharedDrop<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

#[test]
fn the_value_is_dropped_once() {
    let value = std::rc::Rc::new(());
    let (dropped, taken) = (SharedDrop::new(value.clone()), SharedDrop::new(value.clone()));
    drop(dropped);
    let taken = taken.into_inner();
    assert_eq!(std::rc::Rc::strong_count(&value), 2);
    drop(taken);
    assert_eq!(std::rc::Rc::strong_count(&value), 1);
}
