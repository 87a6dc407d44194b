//! The arithmetic that a phasetop probe and viewer share. It knows no clock, thread, socket or
//! encoding.
//!
//! **This crate's API is internal** and changes without notice. Programs use `phasetop-probe`.
//!
//! ```text
//! pushes and pops ─ tally ─▶ messages ─ ledger ─▶ totals, and snapshots of them
//! ```

pub mod build;
pub mod catalog;
pub mod histogram;
mod ids;
pub mod import;
pub mod ledger;
pub mod limits;
mod measure;
pub mod message;
pub mod name;
mod pieces;
mod quality;
mod random;
pub mod sampling;
pub mod tally;
pub mod totals;
mod units;

pub use ids::{CounterId, JobId, PathId, PhaseId, Pid, ProcessId, StreamId, WorkerId};
pub use measure::{Measure, Measures, Unit};
pub use message::Message;
pub use quality::Quality;
pub use random::Random;
pub use units::{Bytes, Nanos};
