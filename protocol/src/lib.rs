//! What a phasetop probe and viewer share.
//!
//! **This crate's API is internal** and changes without notice. Programs use `phasetop-probe`.
//! The bytes on the wire are stable: see `docs/protocol.md`.
//!
//! ```text
//! pushes and pops ─ tally ─▶ messages ─ frame ─▶ bytes
//!                               └──── ledger ─▶ totals, and snapshots of them
//! ```

pub mod catalog;
pub mod frame;
pub mod histogram;
mod ids;
pub mod ledger;
pub mod limits;
pub mod message;
pub mod name;
pub mod recording;
pub mod socket;
pub mod tally;
pub mod totals;
mod units;

pub use ids::{CounterId, PathId, PhaseId, Pid, StreamId, WorkerId};
pub use message::Message;
pub use units::{Bytes, Nanos};
