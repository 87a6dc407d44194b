//! Memory and threads' CPU time on Linux.

use phasetop_protocol::{Bytes, Nanos};

pub use super::family::process_cpu;

/// The peak is `VmHWM`. `getrusage` would give that of the parent, since its figure survives `exec`.
pub fn rss_and_peak() -> (Option<Bytes>, Option<Bytes>) {
    let status = std::fs::read("/proc/self/status").unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let field = |name: &str| {
        let value = status.lines().find_map(|line| line.strip_prefix(name))?;
        Some(Bytes(value.strip_suffix("kB")?.trim().parse::<u64>().ok()? * 1024))
    };
    (field("VmRSS:"), field("VmHWM:"))
}

/// One thread's CPU clock, which any thread can read.
pub struct ThreadCpu(Option<libc::clockid_t>);

impl ThreadCpu {
    pub fn of_this_thread() -> Self {
        let mut clock = 0;
        // SAFETY: the thread is the calling one, so it is alive, and `clock` is valid to write.
        let error = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        Self((error == 0).then_some(clock))
    }

    pub fn read(&self) -> Option<Nanos> {
        super::family::read_clock(self.0?)
    }
}
