//! Carries the current function and phase path into work that another thread may run.

use crate::engine;

/// This thread's innermost function and its phase path, to take up elsewhere.
///
/// This takes the thread's own lock and allocates, so take one for a whole parallel loop.
///
/// ```
/// # use phasetop_probe as probe;
/// let _function = probe::function("parse_expr");
/// let _phase = probe::phase!("Optimize");
/// let context = probe::context();
/// std::thread::scope(|threads| {
///     threads.spawn(|| context.in_scope(|| { /* Charged to parse_expr, in Optimize. */ }));
/// });
/// ```
#[inline]
pub fn context() -> Context {
    Context(engine::CapturedContext::current())
}

/// A function and a phase path, from [`context()`]. It is cheap to clone and to share.
///
/// Work in a context adds to totals, but not to the length of the span that handed it over, nor to
/// that of a span that it sets aside. A context taken outside any function carries only the path.
#[derive(Clone, Debug)]
pub struct Context(engine::CapturedContext);

impl Context {
    /// Runs `work` in this function and path, on any thread. They gain its time, and no count.
    ///
    /// Phases that this thread has open and that are not on the path are set aside meanwhile, so a
    /// job stolen during a `rayon::join` is not charged to the phase that waits.
    #[inline]
    pub fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
        self.0.in_scope(work)
    }
}
