//! The probe at work.
//!
//! ```text
//! spans ─ local ─▶ ring ─▶ lane (tally) ─▶ hub (ledger, frames) ─▶ collector ─▶ viewers
//! ```
//!
//! Locks are taken in that order: a lane, then the hub. Nobody does I/O while holding one.

mod clock;
mod collector;
mod context;
mod event;
#[cfg(feature = "alloc")]
pub mod heap;
mod hub;
mod lane;
mod local;
mod names;
mod outbox;
mod resumable;
mod ring;
mod run;
mod spans;
mod sys;
mod text;
mod verbose;
mod viewers;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use context::Context;
pub use local::name_worker;
pub use phasetop_protocol::CounterId;
pub use resumable::{Resumable, Stretch};
pub use run::{finish, is_running, start};
pub use spans::*;
pub use verbose::{is_verbose, verbose};

/// Locks without passing a panic on to the host.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
