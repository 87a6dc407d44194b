//! The process's memory, start and threads.

use std::fs::File;

use phasetop_ledger::message::ProcessSample;
use phasetop_ledger::{Bytes, Nanos};

use super::container;
use super::files::{self, number, number_after, word};
use super::usage::process_page_faults;
use crate::engine::sys::family::{
    Guarded, THREAD_NAME, has_own_descriptors, process_cpu, read_clock,
};

#[derive(Default)]
pub struct ProcessMeter {
    /// It is kept open, since opening it is most of what an idle probe would cost.
    status: Option<Guarded<File>>,
    buffer: Vec<u8>,
}

impl ProcessMeter {
    /// The process now, which is `time`.
    pub fn sample(&mut self, time: Nanos) -> ProcessSample {
        let memory = self.read_rss().or_else(|| self.read_rss());
        ProcessSample {
            time,
            // Without descriptors of its own, the probe cannot read a thread's faults during a span.
            page_faults: has_own_descriptors().then(process_page_faults).flatten(),
            cpu: process_cpu(),
            limit: container::memory_limit(),
            ..memory.unwrap_or_default()
        }
    }

    /// A sample with only the figures on RSS. The file belongs to the thread that opened it, and reports no memory
    /// once that has exited. It is then closed, so that a second call opens the caller's own.
    fn read_rss(&mut self) -> Option<ProcessSample> {
        let status = self.read_status().unwrap_or_default();
        let bytes = |name| Some(Bytes(number_after(status, name)?.saturating_mul(1024)));
        let memory = bytes("VmRSS:").map(|rss| ProcessSample {
            rss: Some(rss),
            // `getrusage` would give the parent's peak, since its figure survives `exec`.
            rss_peak: bytes("VmHWM:"),
            rss_of_files: bytes("RssAnon:").map(|anonymous| rss - anonymous),
            ..ProcessSample::default()
        });
        if memory.is_none() {
            self.status = None;
        }
        memory
    }

    fn read_status(&mut self) -> Option<&[u8]> {
        if self.status.as_mut().and_then(Guarded::get).is_none() {
            // `/proc/self` is the main thread, which has no memory to report once it has exited.
            let file =
                File::open("/proc/thread-self/status").or_else(|_| File::open("/proc/self/status"));
            self.status = Some(Guarded::new(file.ok()?));
        }
        files::read_again(self.status.as_mut()?.get()?, &mut self.buffer)
    }
}

/// The fields of the process's `stat` file from the third on.
fn stat_after_name() -> Option<Vec<u8>> {
    let stat = files::read("/proc/self/stat")?;
    Some(files::after_name(&stat)?.into())
}

/// The positions in that of the fields that proc(5) numbers 3 and 22.
const STATE: usize = 0;
const START_TIME: usize = 19;

/// When the process was forked, since the Unix epoch. It is up to 10 ms early.
pub fn process_start() -> Option<Nanos> {
    let since_boot = files::time_of_ticks(number(&stat_after_name()?, START_TIME)?)?;
    let now = Nanos::since_epoch()?;
    Some(now - (read_clock(libc::CLOCK_BOOTTIME)? - since_boot))
}

/// Whether the process has a live thread that belongs to no probe. It may hold several probes.
pub fn host_has_threads() -> Option<bool> {
    // A main thread that has exited stays as a zombie, and counts as a thread, until all have.
    if word(&stat_after_name()?, STATE)? != b"Z" {
        return Some(true);
    }
    let is_probes = |task: u64| {
        let name = files::read(&format!("/proc/self/task/{task}/comm"));
        name.is_some_and(|name| name.strip_suffix(b"\n") == Some(THREAD_NAME.to_bytes()))
    };
    let mut tasks = 0;
    for entry in std::fs::read_dir("/proc/self/task").ok()? {
        let task = entry.ok()?.file_name().to_str()?.parse().ok()?;
        // The main thread comes first.
        if tasks > 0 && !is_probes(task) {
            break;
        }
        tasks += 1;
    }
    // The count is read last, for threads that began meanwhile.
    Some(number_after(&files::read("/proc/self/status")?, "Threads:")? > tasks)
}
