//! A thread's CPU clock and name.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use phasetop_ledger::locks::Sleep;
use phasetop_ledger::{Measure, Nanos};

use super::files;
use crate::engine::sys::family::{has_own_descriptors, is_main_thread, read_clock};

/// The kernel keeps this much of a thread's name.
const NAME_BYTES: usize = 15;

/// The parts of self time that can be told apart here.
pub const CPU_MEASURES: &[Measure] = &[Measure::Cpu, Measure::Runnable, Measure::Blocked];

/// The calling thread's CPU time, if that is fine enough to tell which span it was in.
pub fn own_cpu() -> Option<Nanos> {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// One thread's CPU clock, which any thread can read.
pub struct ThreadCpu {
    clock: Option<libc::clockid_t>,
    thread: libc::c_long,
}

impl ThreadCpu {
    pub fn of_this_thread() -> Self {
        let mut clock = 0;
        // SAFETY: the thread is the calling one, so it is alive, and `clock` is valid to write.
        let error = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        Self { clock: (error == 0).then_some(clock), thread: kernel_thread_id() }
    }

    pub fn read(&self) -> Option<Nanos> {
        read_clock(self.clock?)
    }

    /// For how long the thread has waited for a CPU, up to when it last got one. Only the probe's own
    /// threads may ask.
    pub fn run_delay(&self) -> Option<Nanos> {
        files::number(&read_task_file(self.thread, "schedstat")?, 1).map(Nanos)
    }

    /// The thread's page faults so far. Only the probe's own threads may ask.
    pub fn page_faults(&self) -> Option<u64> {
        /// The positions after the name of the fields that proc(5) numbers 10 and 12.
        const MINOR: usize = 7;
        const MAJOR: usize = 9;
        let stat = read_task_file(self.thread, "stat")?;
        let after_name = files::after_name(&stat)?;
        Some(files::number(after_name, MINOR)? + files::number(after_name, MAJOR)?)
    }

    /// How the thread is asleep, if it is in a system call that shows that. Asking does not disturb
    /// it. Only the probe's own threads may ask.
    pub fn sleep(&self) -> Option<Sleep> {
        sleep_in(&read_task_file(self.thread, "syscall")?)
    }

    /// The address of the futex that the thread sleeps on. Only the probe's own threads may ask.
    pub fn futex(&self) -> Option<usize> {
        let call = read_task_file(self.thread, "syscall")?;
        let is_futex = files::number(&call, 0)? == libc::SYS_futex as u64;
        let digits = files::word(&call, 1).filter(|_| is_futex)?.strip_prefix(b"0x")?;
        usize::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    }
}

/// `call` is the number of a system call, and then its arguments in hexadecimal.
#[cfg(target_pointer_width = "64")]
fn sleep_in(call: &[u8]) -> Option<Sleep> {
    match files::number(call, 0)?.try_into().ok()? {
        // In each operation that waits, the fourth argument points to the time-out.
        libc::SYS_futex if files::word(call, 4)? == b"0x0" => Some(Sleep::Untimed),
        // Only a call with a time-out is resumed by `restart_syscall`.
        libc::SYS_futex
        | libc::SYS_restart_syscall
        | libc::SYS_nanosleep
        | libc::SYS_clock_nanosleep
        | libc::SYS_ppoll
        | libc::SYS_pselect6
        | libc::SYS_epoll_pwait => Some(Sleep::Timed),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll | libc::SYS_select | libc::SYS_epoll_wait => Some(Sleep::Timed),
        _ => None,
    }
}

/// These systems have a second set of calls for 64-bit times, which differs between them.
#[cfg(not(target_pointer_width = "64"))]
fn sleep_in(_call: &[u8]) -> Option<Sleep> {
    None
}

/// Watches one thread's name, as `pthread_setname_np` sets it.
pub struct ThreadName {
    thread: libc::c_long,
    last_seen: Vec<u8>,
}

impl ThreadName {
    /// Also gives the name now, which is empty if the thread has none of its own.
    pub fn of_this_thread() -> (Self, String) {
        let own = own_name();
        let name = if own != program_name() {
            uncut_name(&own).unwrap_or_else(|| String::from_utf8_lossy(&own).into_owned())
        } else if is_main_thread() {
            "main".into()
        } else {
            String::new()
        };
        (Self { thread: kernel_thread_id(), last_seen: own }, name)
    }

    /// The thread's name, if it has changed since it was last seen.
    pub fn new_name(&mut self) -> Option<String> {
        let name = if self.thread == kernel_thread_id() {
            own_name()
        } else {
            read_task_file(self.thread, "comm")?.strip_suffix(b"\n")?.to_vec()
        };
        (name != self.last_seen).then(|| {
            self.last_seen = name;
            String::from_utf8_lossy(&self.last_seen).into_owned()
        })
    }
}

/// One of a thread's short files in `/proc`. In a table shared with the host none is opened, since
/// the host could close even a brief descriptor meanwhile.
fn read_task_file(thread: libc::c_long, name: &str) -> Option<Vec<u8>> {
    has_own_descriptors().then(|| files::read(&format!("/proc/self/task/{thread}/{name}")))?
}

fn kernel_thread_id() -> libc::c_long {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) }
}

fn own_name() -> Vec<u8> {
    let mut name = [0_u8; NAME_BYTES + 1];
    // SAFETY: the buffer has the 16 bytes that the call may write.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes().into()
}

/// The name that `exec` gave the main thread, and that a thread inherits until it is given another.
fn program_name() -> &'static [u8] {
    // SAFETY: this entry is 0, or points to a C string that lasts as long as the process.
    let path = unsafe {
        let path = libc::getauxval(libc::AT_EXECFN) as *const libc::c_char;
        if path.is_null() { c"" } else { CStr::from_ptr(path) }
    };
    let file = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    &file[..file.len().min(NAME_BYTES)]
}

/// The whole name of a Rust thread, if the kernel has kept only its start.
///
/// `thread::current` panics in a thread's last destructors, and cannot be asked first. But Rust gives
/// each of its threads an alternate signal stack, and takes that away before any destructor runs.
fn uncut_name(start: &[u8]) -> Option<String> {
    let mut stack = MaybeUninit::<libc::stack_t>::uninit();
    // SAFETY: `stack` is valid to write, and is read only if the call says that it wrote it.
    let mut has_signal_stack = || unsafe {
        libc::sigaltstack(std::ptr::null(), stack.as_mut_ptr()) == 0
            && stack.assume_init().ss_flags & libc::SS_DISABLE == 0
    };
    if start.len() < NAME_BYTES || !has_signal_stack() {
        return None;
    }
    let thread = std::panic::catch_unwind(std::thread::current).ok()?;
    thread.name().filter(|name| name.as_bytes().starts_with(start)).map(str::to_owned)
}
