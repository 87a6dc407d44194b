//! The process's memory, start and threads.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use phasetop_ledger::message::Sample;
use phasetop_ledger::{Bytes, Nanos};

use super::container;
use crate::engine::sys::family::{Guarded, THREAD_NAME, process_cpu, read_clock};

#[derive(Default)]
pub struct ProcessMeter {
    /// It is kept open, since opening it is most of what an idle probe would cost.
    status: Option<Guarded<File>>,
}

impl ProcessMeter {
    /// The process now, which is `time`.
    pub fn sample(&mut self, time: Nanos) -> Sample {
        let status = self.read_status().unwrap_or_default();
        let bytes = |name| Some(Bytes(number_in(&status, name)?.saturating_mul(1024)));
        // `getrusage` would give the parent's peak, since its figure survives `exec`.
        let (rss, rss_peak) = (bytes("VmRSS:"), bytes("VmHWM:"));
        Sample {
            time,
            rss,
            rss_peak,
            cpu: process_cpu(),
            limit: container::memory_limit(),
            heap: None,
        }
    }

    fn read_status(&mut self) -> Option<Vec<u8>> {
        if self.status.as_mut().and_then(Guarded::get).is_none() {
            // `/proc/self` is the main thread, which has no memory to tell of once it has exited.
            let file =
                File::open("/proc/thread-self/status").or_else(|_| File::open("/proc/self/status"));
            self.status = Some(Guarded::new(file.ok()?));
        }
        let file = self.status.as_mut()?.get()?;
        // The list of groups comes first, and can be long.
        [4 << 10, 1 << 20].into_iter().find_map(|size| {
            let mut text = vec![0; size];
            let len = file.read_at(&mut text, 0).ok().filter(|&len| len < size)?;
            text.truncate(len);
            Some(text)
        })
    }
}

/// The number on the line of a `status` file that begins with `name`.
fn number_in(status: &[u8], name: &str) -> Option<u64> {
    let mut lines = status.split(|&byte| byte == b'\n');
    let value = lines.find_map(|line| line.strip_prefix(name.as_bytes()))?;
    std::str::from_utf8(value).ok()?.split_whitespace().next()?.parse().ok()
}

/// A field of a `stat` file after the name, which may hold any bytes. proc(5) numbers them from 1.
fn stat_field(stat: &[u8], number: usize) -> Option<&str> {
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    std::str::from_utf8(after_name).ok()?.split_whitespace().nth(number - 3)
}

/// When the process was forked, since the Unix epoch. It is up to 10 ms early.
pub fn process_start() -> Option<Nanos> {
    let ticks: u64 = stat_field(&fs::read("/proc/self/stat").ok()?, 22)?.parse().ok()?;
    // SAFETY: it takes a plain number.
    let ticks_per_second = u64::try_from(unsafe { libc::sysconf(libc::_SC_CLK_TCK) }).ok()?;
    let since_boot = Nanos(ticks.saturating_mul(1_000_000_000_u64.checked_div(ticks_per_second)?));
    let now = Nanos::since_epoch()?;
    Some(now - (read_clock(libc::CLOCK_BOOTTIME)? - since_boot))
}

/// Whether the process has a live thread that belongs to no probe. It may hold several probes.
pub fn host_has_threads() -> Option<bool> {
    // A main thread that has exited stays as a zombie, and counts as a thread, until all have.
    if stat_field(&fs::read("/proc/self/stat").ok()?, 3)? != "Z" {
        return Some(true);
    }
    let is_probes = |task: &fs::DirEntry| {
        fs::read(task.path().join("comm"))
            .is_ok_and(|name| name.trim_ascii_end() == THREAD_NAME.to_bytes())
    };
    // The main thread comes first. The count is read last, for threads that began meanwhile.
    let others = fs::read_dir("/proc/self/task").ok()?.skip(1).flatten();
    let probes = others.take_while(is_probes).count() as u64;
    Some(number_in(&fs::read("/proc/self/status").ok()?, "Threads:")? > probes + 1)
}
