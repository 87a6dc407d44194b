//! Turns the processes of any build into its jobs.
//!
//! ```text
//! changes ─▶ backlog ─▶ finder (naming, ninja, order) ─▶ roster ─▶ facts of the build
//!                                                           └────▶ slots ─ slot, preview ─▶ workers, functions, phases
//! ```

mod backlog;
mod checks;
mod daemons;
mod finder;
mod kills;
pub mod naming;
mod ninja;
mod order;
pub mod plan;
mod preview;
mod roster;
mod slot;
mod slots;
#[cfg(test)]
mod tests;
mod watch;

pub use roster::Roster;
pub use slot::{JobActivity, PhaseSource};
#[cfg(test)]
pub use slots::JobSlots;
pub use watch::BuildWatch;
