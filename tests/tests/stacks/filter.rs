//! Starts a command under a seccomp filter, as a container does.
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
    let mut program = vec![step(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    for &call in calls {
        program.push(step(BPF_JMP | BPF_JEQ | BPF_K, 1, call as u32));
        program.push(step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32));
    }
    install(command, program);
}

/// A call that gets to the end of `program` is allowed.
fn install(command: &mut Command, mut program: Vec<sock_filter>) {
    program.push(step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ALLOW));
    let install = move || {
        let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
        // SAFETY: the filter is valid for the second call, which copies it.
        let has_failed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter) != 0
        };
        if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: it only makes two system calls, which is allowed between `fork` and `exec`.
    unsafe { command.pre_exec(install) };
}
