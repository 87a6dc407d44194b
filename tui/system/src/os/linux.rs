//! The calls that only Linux has.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use libc::c_int;
use phasetop_ledger::Pid;

/// The CPU time of all of a process's threads, those that have ended included. A zombie still has it.
pub fn cpu_time(process: Pid) -> Option<Duration> {
    // SAFETY: zeros are a valid `timespec`, and both pointers are valid to write.
    unsafe {
        let (mut clock, mut time): (_, libc::timespec) = (0, std::mem::zeroed());
        let is_read = libc::clock_getcpuclockid(process.0 as libc::pid_t, &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0;
        is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
}

/// The wait status of the process behind a pidfd. Linux tells it from 6.15 on, once the parent has
/// waited for the process.
pub fn wait_status(pidfd: BorrowedFd<'_>) -> Option<c_int> {
    let wanted = u64::from(libc::PIDFD_INFO_EXIT);
    // SAFETY: zeros are a valid `pidfd_info`, and the request writes no more than one.
    let (result, info) = unsafe {
        let mut info: libc::pidfd_info = std::mem::zeroed();
        info.mask = wanted;
        (libc::ioctl(pidfd.as_raw_fd(), libc::PIDFD_GET_INFO, &mut info), info)
    };
    (result == 0 && info.mask & wanted != 0).then_some(info.exit_code)
}

/// Asks the scheduler to give the calling thread its share of the CPU in short time slices, so that
/// it waits less for each. It gets no larger share. Kernels before 6.12 ignore the request.
pub fn ask_for_short_time_slices() {
    ask_for_time_slices_of(Duration::from_micros(100));
}

/// As [`ask_for_short_time_slices`], for a thread whose work takes longer than those.
pub fn ask_for_time_slices_of(slice: Duration) {
    // SAFETY: zeros are a valid `sched_attr`. The first call writes at most `size` bytes to it,
    // and the second reads as many as the first has told it.
    unsafe {
        let (mut settings, size): (libc::sched_attr, _) =
            (std::mem::zeroed(), size_of::<libc::sched_attr>());
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut settings, size, 0) == 0
            && settings.sched_policy == libc::SCHED_OTHER as u32
        {
            settings.sched_runtime = slice.as_nanos() as u64;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const settings, 0);
        }
    }
}
