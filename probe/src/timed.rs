//! The attribute `timed`, and what it expands to.

/// Times a function, a method or every method of an `impl`, as a function named by its Rust path.
///
/// ```
/// # use phasetop_probe as probe;
/// #[probe::timed]
/// fn resolve() {}
///
/// #[probe::timed(phase, name = "Load")]
/// async fn load() {}
///
/// struct Parser;
///
/// #[probe::timed]
/// impl Parser {
///     fn expression(&mut self) {}
///
///     #[probe::timed(skip)]
///     fn peek(&self) {}
/// }
/// ```
///
/// | option | effect |
/// |---|---|
/// | `phase` | opens a phase instead of a function |
/// | `name = "…"` | this name instead of the path |
/// | `skip` | leaves a method of a timed `impl` alone |
/// | `crate = path` | where this crate is, if `Cargo.toml` renames it |
///
/// An `async fn` is timed poll by poll and counted once, as by [`FutureExt`](crate::FutureExt). So
/// is the future of a function that ends in `async {…}` or `Box::pin(async {…})`, which covers
/// `#[async_trait]`. On an `impl`, a `const fn` is left alone, and a method's own attribute wins.
/// All instances of a generic function share one name.
pub use phasetop_macros::timed;

use crate::engine::{self, Resumable, TimedSite};
use crate::future::InSpan;
use crate::phase::PhaseGuard;
use crate::stack::{NotSend, Stack};

/// The path of the function in which the function item `_marker` is declared.
#[doc(hidden)]
#[inline(always)]
pub fn enclosing_path<Marker>(_marker: Marker) -> &'static str {
    let marker = std::any::type_name::<Marker>();
    let mut path = marker.strip_suffix("::__phasetop").unwrap_or(marker);
    // The compiler works this loop out, where `trim_end_matches` would search at every call.
    while let Some(outer) = path.strip_suffix("::{{closure}}") {
        path = outer;
    }
    path
}

#[doc(hidden)]
#[inline]
pub fn timed_phase(site: &TimedSite, name: &str) -> PhaseGuard {
    PhaseGuard(engine::push_timed(site, name), NotSend::default())
}

#[doc(hidden)]
#[inline]
pub fn function_future<F: Future>(name: &'static str, future: F) -> InSpan<F> {
    InSpan::new(future, Resumable::new(Stack::Functions, || name.into()))
}

#[doc(hidden)]
#[inline]
pub fn phase_future<F: Future>(name: &'static str, future: F) -> InSpan<F> {
    InSpan::new(future, Resumable::new(Stack::Phases, || name.into()))
}
