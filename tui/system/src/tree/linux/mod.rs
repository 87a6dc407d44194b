//! Follows a tree of processes on Linux: by scanning `/proc`, or by tracing each fork and exec.

mod cgroup;
mod cpu_wait;
mod discovery;
mod exit_watch;
mod followed;
mod misses;
mod orphans;
mod out_of_memory;
mod scanner;
mod schedule;
mod sequence;
mod trace;
mod tracer;

pub use orphans::Orphans;
pub use scanner::Scanner;
pub use trace::{CommandStatuses, Trace, spawn_traced};
