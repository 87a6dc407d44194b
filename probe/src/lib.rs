//! Times the phases and functions of a running program, for the `phasetop` viewer.
//!
//! ```
//! use phasetop_probe as probe;
//!
//! let _probe = probe::init();
//! for name in ["lex_ident", "parse_expr"] {
//!     let _function = probe::function(name);
//!     let _phase = probe::phase!("RegAlloc");
//!     // The work.
//! }
//! ```
//!
//! The program turns the probe on with this crate's feature **`enabled`**; libraries never do.
//! Without it every call compiles to nothing. Before [`init`], every call does nothing.
//!
//! | to time | use |
//! |---|---|
//! | a Rust function, or a whole `impl` | `#[timed]`, with the feature `macros` |
//! | a program that has `tracing` spans | `TracingLayer`, with the feature `tracing` |
//! | allocations | `TrackingAllocator` and `Counted`, with the feature `alloc` |
//! | waits, locks and levels | [`wait!`], [`sync`], [`resource()`] and [`gauge()`] |
//! | a future | [`FutureExt`] |
//! | work handed to rayon or another thread | [`context()`] |
//!
//! The probe never panics, prints, installs a signal handler, opens a network port or waits for a
//! viewer, except for up to 500 ms at exit. Its memory is bounded.

#![warn(missing_docs)]

#[cfg(feature = "alloc")]
mod alloc;
mod context;
#[cfg(feature = "alloc")]
mod counted;
mod counter;
#[cfg_attr(feature = "enabled", path = "engine/mod.rs")]
#[cfg_attr(not(feature = "enabled"), path = "compiled_out.rs")]
#[allow(missing_docs, reason = "only `__private` exports from it")]
mod engine;
mod function;
mod future;
mod gauge;
mod init;
#[cfg(feature = "tracing")]
mod layer;
mod needs;
mod phase;
mod resource;
mod settings;
mod stack;
pub mod sync;
#[cfg(feature = "macros")]
mod timed;
mod verbose;

#[cfg(feature = "alloc")]
pub use alloc::TrackingAllocator;
pub use context::{Context, context};
#[cfg(feature = "alloc")]
pub use counted::Counted;
pub use counter::{Counter, counter};
pub use function::{FunctionGuard, expect, function, size};
pub use future::{FutureExt, InContext, InSpan};
pub use gauge::{Gauge, Level, gauge};
pub use init::{Builder, ProbeGuard, builder, init, init_in_child, is_enabled, name_worker};
#[cfg(feature = "tracing")]
pub use layer::TracingLayer;
pub use needs::needs;
pub use phase::{PhaseGuard, phase_named, phase_of, pop, push, wait_named};
pub use resource::{Held, Resource, Waiting, resource};
#[cfg(feature = "macros")]
pub use timed::timed;
pub use verbose::is_verbose;

/// What the macros expand to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::engine::{PhaseSite, TimedSite, verbose};
    pub use crate::function::{formatted_function, no_function};
    pub use crate::phase::{literal_phase, next_literal_phase};
    #[cfg(feature = "macros")]
    pub use crate::timed::{enclosing_path, function_future, phase_future, timed_phase};

    /// What the C library and the Python package need besides the API.
    #[cfg(feature = "enabled")]
    pub mod raw {
        pub use crate::engine::{
            Access, Activation, CounterId, GaugeId, LockWatch, ResourceClaim, ResourceId,
            Resumable, SiteTag, SpanHandle, Timeout, add_to_gauge, count, counter, finish, gauge,
            is_run_wanted, resource, set_gauge, watch_gil,
        };
        pub use crate::init::init_as_child;
        pub use crate::stack::Stack;
    }
}
