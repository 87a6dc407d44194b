//! The process and its threads on Linux, mostly from `/proc`.

mod container;
mod process;
mod thread;

pub use process::{ProcessMeter, host_has_threads, process_start};
pub use thread::{ThreadCpu, ThreadName};
