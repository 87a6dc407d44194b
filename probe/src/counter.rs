//! Counters: sums that land in the current path and function.

use crate::engine;

/// The counter of this name, which is known, and shown as 0, from here on.
///
/// This takes a lock, so keep the handle. One made before [`init`](crate::init) works after it.
///
/// ```
/// # use phasetop_probe as probe;
/// let spills = probe::counter("Spills");
/// spills.add(3);
/// ```
#[inline]
pub fn counter(name: &str) -> Counter {
    Counter(engine::counter(name))
}

/// A handle to a counter, to copy and to share between threads.
#[derive(Clone, Copy, Debug)]
pub struct Counter(engine::CounterId);

impl Counter {
    /// Adds to the counter, in this thread's current path and function. It is exact, and cheaper
    /// than a span.
    #[inline]
    pub fn add(&self, value: u64) {
        engine::count(self.0, value);
    }
}
