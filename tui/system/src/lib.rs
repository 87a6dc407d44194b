//! What phasetop learns of other processes, from outside them. It knows nothing of phases. It is a
//! part of phasetop, and has no stable interface.
//!
//! - [`process`] answers questions about one process.
//! - [`tree`] follows a process and all that it starts, and adds up their CPU time and memory.
//! - [`stacks`] samples the native stacks of threads.
//!
//! On Linux these share one reader of `/proc` (`procfs`) and one set of ptrace requests (`ptrace`).
//! System calls go through rustix. Those that it lacks are made in `os`, in `ptrace/calls.rs`, and
//! where perf events are opened.

#[cfg(unix)]
pub mod os;
mod process_info;
pub mod stacks;
pub mod tree;

// Much of these two serves only the sampler of stacks, which needs x86-64.
#[cfg(target_os = "linux")]
mod locking;
#[cfg(target_os = "linux")]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_imports))]
mod procfs;
#[cfg(target_os = "linux")]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_imports))]
mod ptrace;

#[cfg(not(target_os = "linux"))]
pub mod process;
#[cfg(not(target_os = "linux"))]
#[path = "ptrace/unsupported.rs"]
mod ptrace;

pub use process_info::{ProcessReading, Program, Usage};
#[cfg(target_os = "linux")]
pub use procfs::process;
pub use ptrace::{Tracer, between_stops, unless_traced};
