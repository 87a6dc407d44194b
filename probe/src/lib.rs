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
//! The probe never panics, prints, installs a signal handler, opens a network port or waits for a
//! viewer, except for up to 500 ms at exit. Its memory is bounded.

#![warn(missing_docs)]

mod counter;
#[cfg_attr(feature = "enabled", path = "engine/mod.rs")]
#[cfg_attr(not(feature = "enabled"), path = "compiled_out.rs")]
mod engine;
mod function;
mod init;
mod phase;
mod verbose;

pub use counter::{Counter, counter};
pub use function::{FunctionGuard, function};
pub use init::{Builder, ProbeGuard, builder, init, is_enabled, name_worker};
pub use phase::{PhaseGuard, phase_named, phase_of, pop, push};
pub use verbose::is_verbose;

/// What the macros expand to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::engine::{PhaseSite, verbose};
    pub use crate::function::{formatted_function, no_function};
    pub use crate::phase::{literal_phase, next_literal_phase};
}

/// Makes a guard `!Send`: a span belongs to the thread that opened it.
type NotSend = std::marker::PhantomData<*const ()>;
