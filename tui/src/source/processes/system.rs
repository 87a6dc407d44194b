//! What the system knows of processes and sysinfo does not tell.

use foldhash::HashSet;
use phasetop_ledger::{Bytes, Nanos, Pid};

/// The ids of all processes, on Linux, at a small part of the cost of reading each.
pub fn all_pids() -> Option<HashSet<Pid>> {
    let entries = cfg!(target_os = "linux").then(|| std::fs::read_dir("/proc"))?.ok()?.flatten();
    Some(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid)).collect())
}

/// The CPU time of the children that a process has waited for, and of theirs. Without it, those
/// that live between two samples would not count.
#[cfg(target_os = "linux")]
pub fn reaped_cpu(pid: Pid) -> Option<Nanos> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // `cutime` and `cstime`. The name before them may hold spaces and brackets.
    let fields = stat.rsplit_once(')')?.1.split_whitespace().skip(13).take(2);
    let ticks: u64 = fields.map(|field| field.parse::<u64>().ok()).sum::<Option<u64>>()?;
    Some(Nanos(ticks.saturating_mul(1_000_000_000 / rustix::param::clock_ticks_per_second())))
}

#[cfg(not(target_os = "linux"))]
pub fn reaped_cpu(_pid: Pid) -> Option<Nanos> {
    None
}

/// A running process's high-water mark of RSS, on Linux.
pub fn rss_peak(pid: Pid) -> Option<Bytes> {
    let status =
        cfg!(target_os = "linux").then(|| std::fs::read(format!("/proc/{pid}/status")))?.ok()?;
    let status = String::from_utf8_lossy(&status);
    let kibibytes = status.split_once("\nVmHWM:")?.1.split_whitespace().next()?;
    Some(Bytes(kibibytes.parse::<u64>().ok()?.saturating_mul(1024)))
}

/// What the system has added up for a command that has ended, and for all that it waited for.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub cpu: Nanos,
    /// The largest high-water mark of any one of them.
    pub rss_peak: Bytes,
}

impl Usage {
    /// On Linux a child's mark starts at its parent's, so only one above ours is its own.
    pub(super) fn own_rss_peak(self) -> Option<Bytes> {
        let ours = rss_peak(Pid(std::process::id()));
        Some(self.rss_peak).filter(|&peak| ours.is_none_or(|ours| peak > ours))
    }
}
