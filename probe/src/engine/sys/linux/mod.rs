//! The process and its threads on Linux, mostly from `/proc`.

mod container;
mod meter;
mod processors;
mod thread;

pub use meter::{ProcessMeter, host_has_threads, process_start};
pub use processors::ProcessorWatch;
pub use thread::{CPU_MEASURES, ThreadCpu, ThreadName, own_cpu, own_sleeps};
