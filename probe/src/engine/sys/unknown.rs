//! Other Unix systems, where memory and threads' CPU time are reported as unknown.

use phasetop_protocol::{Bytes, Nanos};

pub use super::family::process_cpu;

pub fn rss_and_peak() -> (Option<Bytes>, Option<Bytes>) {
    (None, None)
}

pub struct ThreadCpu;

impl ThreadCpu {
    pub fn of_this_thread() -> Self {
        Self
    }

    pub fn read(&self) -> Option<Nanos> {
        None
    }
}
