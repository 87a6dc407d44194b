//! The arithmetic that a phasetop probe and viewer share. It knows no clock, thread, socket or
//! encoding.
//!
//! **This crate's API is internal** and changes without notice. Programs use `phasetop-probe`.
//!
//! ```text
//! pushes and pops ─ tally ─▶ messages ─ ledger ─▶ totals, and snapshots of them
//! ```

mod admission_filter;
pub mod build;
pub mod catalog;
pub mod gauge;
mod gauge_reading;
pub mod histogram;
mod ids;
pub mod import;
mod index;
mod job_spans;
pub mod ledger;
pub mod limits;
pub mod location;
pub mod locks;
mod measure;
pub mod message;
pub mod name;
pub mod name_table;
pub mod page_faults;
pub mod pieces;
pub mod progress;
mod quality;
mod random;
pub mod resource;
pub mod sampling;
pub mod sizes;
pub mod suspension;
pub mod tally;
pub mod totals;
mod units;

pub use admission_filter::AdmissionFilter;
pub use ids::{
    CounterId, GaugeId, JobId, PathId, PhaseId, Pid, ProcessId, ResourceId, StreamId, WorkerId,
};
pub use index::KeyHash;
pub use job_spans::job_spans;
pub use measure::{Measure, Measures, Unit};
pub use message::Message;
pub use quality::Quality;
pub use random::Random;
pub use units::{Bytes, Nanos};
