//! How far a build has come and how long it has left, from what its tool is going to run.
//!
//! Neither ninja nor cargo can be asked which commands are still to come without the risk of changing
//! the build. So that is worked out from their graphs and from the files that they keep, which are
//! only read. A command that runs although it was not foreseen is added, with all that needs it.

mod cargo;
mod ninja;
mod ninja_files;
mod planner;
mod schedule;

pub use cargo::{job_key, plan_cargo};
pub use ninja::{EdgeCommand, NinjaEdge, plan_ninja};
pub use ninja_files::{LogEntry, log_entries};
pub use planner::{Planner, time_modified};
