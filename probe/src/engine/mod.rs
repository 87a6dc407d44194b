//! The probe at work.
//!
//! ```text
//! spans ─ writer ─▶ ring ─▶ lane (tally) ─▶ hub (ledger, frames) ─▶ collector ─▶ viewers
//! ```
//!
//! A module imports only those that are declared above it here. Locks are taken in the order of the
//! diagram: a lane's, and then the hub's. Nobody writes to a socket or a file while holding one.

// The system, and the state of the run.
mod inheritance;
mod locking;
mod per_process;

mod sys;

mod clock;
mod state;

mod cpu_watch;
mod gil;
mod headroom;
mod threads;

// From a thread's events to totals.
#[cfg(feature = "alloc")]
mod allocations;
mod event;
mod hub;
mod ring;

mod known_phases;

mod lane;

mod local;

mod naming;
mod sites;
mod text;
mod writer;

// What the API calls.
mod progress;
mod spans;

mod context;
mod gauges;
mod handle;
#[cfg(feature = "alloc")]
pub mod heap;
mod locks;
mod needs;
mod resumable;
mod verbose;

// The probe's own threads.
mod outbox;
mod plan;

mod recording;

mod viewers;

mod questions;
mod termination;

mod collector;
mod fork;

mod run;

pub use context::CapturedContext;
pub use gauges::{add_to_gauge, gauge, set_gauge};
pub use gil::watch_gil;
pub use handle::SpanHandle;
pub use local::name_worker;
pub use locks::{Hold, LockWatch, NamedLock, ResourceClaim, resource};
pub use needs::needs;
pub use phasetop_ledger::locks::Timeout;
pub use phasetop_ledger::resource::Access;
pub use phasetop_ledger::{CounterId, GaugeId, ResourceId};
pub use plan::is_run_wanted;
pub use progress::expect;
pub use resumable::{Activation, Resumable};
pub use run::{finish, start, start_in_child, start_in_spawned_child};
pub use sites::{PhaseSite, SiteTag, TimedSite};
pub use spans::*;
pub use state::{accepts_events, is_running};
pub use verbose::{is_verbose, verbose};
