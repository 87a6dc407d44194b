//! Memory and threads' CPU time on Linux.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use phasetop_protocol::{Bytes, Nanos};

pub use super::family::process_cpu;

/// The peak is `VmHWM`. `getrusage` would give that of the parent, since its figure survives `exec`.
pub fn rss_and_peak() -> (Option<Bytes>, Option<Bytes>) {
    let status = status().unwrap_or_default();
    let field = |name: &[u8]| {
        let value = status.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(name))?;
        let kib =
            std::str::from_utf8(value).ok()?.strip_suffix("kB")?.trim().parse::<u64>().ok()?;
        Some(Bytes(kib.saturating_mul(1024)))
    };
    (field(b"VmRSS:"), field(b"VmHWM:"))
}

/// The file is kept open: opening it is most of what an idle probe would cost, and fails while the
/// host has no descriptor to spare.
fn status() -> Option<Vec<u8>> {
    static FILE: OnceLock<File> = OnceLock::new();
    if FILE.get().is_none() {
        let _ = FILE.set(File::open("/proc/self/status").ok()?);
    }
    // The list of groups comes first, and can be long.
    [4 << 10, 1 << 20].into_iter().find_map(|size| {
        let mut text = vec![0; size];
        let len = FILE.get()?.read_at(&mut text, 0).ok().filter(|&len| len < size)?;
        text.truncate(len);
        Some(text)
    })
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
