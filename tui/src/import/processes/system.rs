//! What the system knows of processes and sysinfo does not tell.

use foldhash::HashSet;
use phasetop_protocol::{Bytes, Nanos, Pid};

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

/// Of all that this process has waited for: their CPU time, and the largest RSS of any one.
#[cfg(unix)]
pub fn children_usage() -> Option<(Nanos, Option<Bytes>)> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;
    let children = getrusage(UsageWho::RUSAGE_CHILDREN).ok()?;
    let micros = (children.user_time() + children.system_time()).num_microseconds();
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    let peak = Bytes(u64::try_from(children.max_rss()).ok()? * unit);
    // On Linux a child's mark starts at its parent's, so only one above ours is its own.
    let is_own = rss_peak(Pid(std::process::id())).is_none_or(|ours| peak > ours);
    Some((Nanos(u64::try_from(micros).ok()? * 1000), is_own.then_some(peak)))
}

#[cfg(not(unix))]
pub fn children_usage() -> Option<(Nanos, Option<Bytes>)> {
    None
}
