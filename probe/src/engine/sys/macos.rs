//! Memory and threads' CPU time on macOS.

use std::mem::MaybeUninit;

use phasetop_protocol::{Bytes, Nanos};

pub use super::family::process_cpu;

unsafe extern "C" {
    /// What the C macro `mach_task_self()` reads. It is set before `main`, and in a forked child.
    static mach_task_self_: libc::mach_port_t;
}

pub fn rss_and_peak() -> (Option<Bytes>, Option<Bytes>) {
    let mut info = MaybeUninit::<libc::mach_task_basic_info>::zeroed();
    let (flavor, mut words) = (libc::MACH_TASK_BASIC_INFO, libc::MACH_TASK_BASIC_INFO_COUNT);
    // SAFETY: `info` is this flavor's type and has room for `words`. It holds only integers.
    let info = unsafe {
        let status = libc::task_info(mach_task_self_, flavor, info.as_mut_ptr().cast(), &mut words);
        (status == libc::KERN_SUCCESS).then(|| info.assume_init())
    };
    info.map(|info| (Bytes(info.resident_size), Bytes(info.resident_size_max))).unzip()
}

/// One thread's CPU clock, which any thread can read.
pub struct ThreadCpu(libc::mach_port_t);

impl ThreadCpu {
    pub fn of_this_thread() -> Self {
        // SAFETY: the thread is the calling one, so it is alive. Unlike `mach_thread_self`, this
        // takes no reference that would have to be given back.
        Self(unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) })
    }

    pub fn read(&self) -> Option<Nanos> {
        let mut info = MaybeUninit::<libc::thread_basic_info>::zeroed();
        let (flavor, mut words) = (libc::THREAD_BASIC_INFO as _, libc::THREAD_BASIC_INFO_COUNT);
        // SAFETY: as in `rss_and_peak`. The port of a thread that has gone gives an error.
        let info = unsafe {
            let status = libc::thread_info(self.0, flavor, info.as_mut_ptr().cast(), &mut words);
            (status == libc::KERN_SUCCESS).then(|| info.assume_init())
        }?;
        Some(nanos(info.user_time) + nanos(info.system_time))
    }
}

fn nanos(time: libc::time_value_t) -> Nanos {
    Nanos::from_secs(time.seconds as u64) + Nanos(time.microseconds as u64 * 1000)
}
