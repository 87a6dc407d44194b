//! What the probe needs of the processor and the operating system.
#![allow(unsafe_code)]

mod container;
pub mod cycles;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod family;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows_usage.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos", windows)), path = "unknown.rs")]
mod usage;

use phasetop_protocol::Nanos;
use phasetop_protocol::message::Sample;

pub use family::{
    NotInherited, close_inherited, may_accept, on_exit_and_fork, on_thread_exit,
    spawn_without_signals,
};
pub use usage::ThreadCpu;

/// The process now, which is `time`.
pub fn sample(time: Nanos) -> Sample {
    let (rss, rss_peak) = usage::rss_and_peak();
    let limit = cfg!(target_os = "linux").then(container::memory_limit).flatten();
    Sample { time, rss, rss_peak, cpu: usage::process_cpu(), limit, heap: None }
}
