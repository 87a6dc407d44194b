//! Starts a command under a seccomp filter, as a container does, or with a user's limits.
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// An instruction, which skips `jf` more if it is a comparison that fails.
fn step(code: u32, jf: u8, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf, k }
}

/// Has the command killed if it lets other processes trace it. That shows on a kernel without Yama too.
pub fn kill_if_it_allows_tracing(command: &mut Command) {
    let first_argument = std::mem::offset_of!(libc::seccomp_data, args) as u32;
    let program = vec![
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, 3, libc::SYS_prctl as u32),
        step(BPF_LD | BPF_W | BPF_ABS, 0, first_argument),
        step(BPF_JMP | BPF_JEQ | BPF_K, 1, libc::PR_SET_PTRACER as u32),
        step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_KILL_PROCESS),
    ];
    install(command, program);
}

/// Makes the calls fail with EPERM in the command and its children.
pub fn refuse(command: &mut Command, calls: &[libc::c_long]) {
    install(command, refusing(calls));
}

/// Makes the calls fail in whatever `start` starts. It runs on a thread of its own, which has the filter.
pub fn while_refusing<T: Send>(calls: &[libc::c_long], start: impl FnOnce() -> T + Send) -> T {
    let filtered = || installer(refusing(calls))().map(|()| start());
    std::thread::scope(|scope| scope.spawn(filtered).join().unwrap().unwrap())
}

fn refusing(calls: &[libc::c_long]) -> Vec<sock_filter> {
    let mut program = vec![step(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    for &call in calls {
        program.push(step(BPF_JMP | BPF_JEQ | BPF_K, 1, call as u32));
        program.push(step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32));
    }
    program
}

/// Gives the command 8 MiB of locked memory and 1,024 descriptors, and takes from it the
/// capabilities by which root is spared those limits and may sample the kernel.
pub fn limit_as_ordinary_user(command: &mut Command) {
    const CAPABILITIES: [libc::c_ulong; 3] = [14, 21, 38]; // IPC_LOCK, SYS_ADMIN and PERFMON
    let limit = || {
        // SAFETY: the limits are valid to read. A call fails only if there is nothing to give up.
        unsafe {
            libc::setrlimit(
                libc::RLIMIT_MEMLOCK,
                &libc::rlimit { rlim_cur: 8 << 20, rlim_max: 8 << 20 },
            );
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 1024, rlim_max: 1024 });
            for capability in CAPABILITIES {
                libc::prctl(libc::PR_CAPBSET_DROP, capability, 0, 0, 0);
            }
        }
        Ok(())
    };
    // SAFETY: it only makes system calls, which is allowed between `fork` and `exec`.
    unsafe { command.pre_exec(limit) };
}

/// Whether this machine lets any user open a perf event.
pub fn has_perf_events() -> bool {
    let level = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_default();
    // SAFETY: the kernel checks the pointer, and says EFAULT unless a filter refuses the call.
    unsafe { libc::syscall(libc::SYS_perf_event_open, 0, 0, -1, -1, 0) };
    io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT)
        && level.trim().parse().is_ok_and(|level: i32| level <= 2)
}

fn install(command: &mut Command, program: Vec<sock_filter>) {
    // SAFETY: it only makes two system calls, which is allowed between `fork` and `exec`.
    unsafe { command.pre_exec(installer(program)) };
}

/// A call that gets to the end of `program` is allowed.
fn installer(mut program: Vec<sock_filter>) -> impl FnMut() -> io::Result<()> + Send + Sync {
    program.push(step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ALLOW));
    move || {
        let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
        // SAFETY: the filter is valid for the second call, which copies it.
        let has_failed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter) != 0
        };
        if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

/// Has the command and its children run on one CPU.
pub fn keep_on_one_cpu(command: &mut Command) {
    // SAFETY: zeros are a valid set of CPUs, and the closure makes only system calls.
    unsafe {
        command.pre_exec(|| {
            let mut cpus: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut cpus);
            match libc::sched_setaffinity(0, size_of_val(&cpus), &cpus) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        });
    }
}
