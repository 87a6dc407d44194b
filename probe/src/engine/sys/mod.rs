//! What the probe needs of the processor and the operating system.
#![allow(unsafe_code)]

pub mod cycles;
mod linux;
mod unix;

use phasetop_protocol::Nanos;
use phasetop_protocol::message::Sample;

pub use linux::ThreadCpu;
pub use unix::{NotInherited, close_inherited, on_exit_and_fork, spawn_without_signals};

/// The process now, which is `time`.
pub fn sample(time: Nanos) -> Sample {
    let (rss, rss_peak) = linux::rss_and_peak();
    Sample { time, rss, rss_peak, cpu: unix::process_cpu(), ..Sample::default() }
}
