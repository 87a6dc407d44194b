//! Who holds each resource, who waits for it, and who is to blame.
//!
//! ```text
//! a worker's acquisitions ─ LockTally ─▶ episodes ─ Contention ─▶ blame, claims and deadlocks
//! ```
//!
//! A worker knows only its own waits and holds. Once in each tick, those of all workers are laid
//! side by side, so the workers never have to take a lock of ours to tell each other anything.

mod contention;
mod deadlock;
mod episode;
mod lock_tally;
mod resources;
mod wait_phases;

pub use contention::{Contention, Outcome};
pub use episode::{Episode, LockId};
pub use lock_tally::{LockSink, LockTally, Release, SAMPLE_WEIGHT, TOO_MANY_EPISODES, Timing};
pub use resources::Resources;
pub use wait_phases::{waits_in_function, waits_in_paths};
