//! Dependencies between functions, from which the viewer finds the critical path.

/// Says that the current function could not start before the function named `function` had ended.
///
/// The viewer finds the critical path from these, and forecasts the run on more workers. Outside
/// any function it does nothing. It takes a lock, so call it once for each dependency, and not in
/// an inner loop.
///
/// ```
/// # use phasetop_probe as probe;
/// let _function = probe::function("link");
/// probe::needs("compile main.c");
/// ```
#[inline]
pub fn needs(function: &str) {
    crate::engine::needs(function);
}
