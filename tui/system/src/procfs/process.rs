//! Questions about one process.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use phasetop_ledger::sampling::ThreadId;
use phasetop_ledger::{Bytes, Nanos, Pid};

use super::files::{read_record, read_strings, status_field};
use super::stat::{stat, uptime};
use super::task::{Task, tasks};
use crate::process_info::{ProcessReading, Program};

/// Only so much of a command line is read.
const COMMAND_BYTES: u64 = 256 << 10;

/// Calls `read` with the process's id, and if that finds nothing, with the ids of its other threads.
/// Once the first thread has exited, only they have the memory, the command line and the folder.
/// `/proc` does not list those ids, but has a folder for each, like that of a process.
fn from_any_thread<T>(pid: Pid, mut read: impl FnMut(u32) -> Option<T>) -> Option<T> {
    read(pid.0).or_else(|| {
        tasks(pid).into_iter().map(|task| task.thread.0).filter(|&id| id != pid.0).find_map(read)
    })
}

/// A thread through which the process's memory and command line can be read. It is the first
/// thread, unless that has exited.
pub fn running_thread(pid: Pid) -> ThreadId {
    let with_command = |id| read_strings(&format!("/proc/{id}/cmdline"), 1).and(Some(id));
    ThreadId(from_any_thread(pid, with_command).unwrap_or(pid.0))
}

/// How long a process has run. It may be too long by a clock tick.
pub fn age(pid: Pid) -> Option<Nanos> {
    Some(uptime() - stat(pid)?.started)
}

/// The id that a process has for itself. It differs from ours for it in another pid namespace.
pub fn own_id(pid: Pid) -> Pid {
    Pid(Task::main_thread_of(pid).own_id().0)
}

/// How many threads a process has, in one system call: Linux counts each as a link to the folder.
pub fn thread_count(pid: Pid) -> Option<u64> {
    fs::metadata(format!("/proc/{pid}/task")).ok()?.nlink().checked_sub(2)
}

pub fn has_thread_named(pid: Pid, name: &str) -> bool {
    tasks(pid).into_iter().any(|task| task.name().is_some_and(|found| found.trim_end() == name))
}

/// The settings, each `NAME=VALUE`, that a process was started with. It has none once it has ended.
pub fn environment(pid: Pid) -> Option<Vec<String>> {
    read_strings(&format!("/proc/{pid}/environ"), u64::MAX)
}

/// The paths of the Unix sockets in a process's network namespace. Each is the path at which the
/// socket was made, even if that has been deleted since.
pub fn unix_socket_paths(pid: Pid) -> Vec<PathBuf> {
    let table = Task { process: pid, thread: running_thread(pid) }.read("net/unix");
    let path = |line: &str| Some(line[line.find('/')?..].into());
    table.unwrap_or_default().lines().filter_map(path).collect()
}

/// The words of a process's command line after the first, which is its title.
pub fn arguments_of(pid: Pid) -> Option<Vec<String>> {
    Some(program(pid, false)?.words.split_off(1))
}

/// The executable of a process that has our own rights, and that we may therefore run too. That of a
/// process in a sandbox is not given, since we would run it outside of that sandbox.
pub fn own_executable(pid: Pid) -> Option<PathBuf> {
    let owner = fs::metadata(format!("/proc/{pid}")).ok()?.uid();
    (owner == rustix::process::geteuid().as_raw()).then_some(())?;
    (confinement(&pid.to_string())? == confinement("self")?).then_some(())?;
    fs::read_link(format!("/proc/{pid}/exe")).ok()
}

/// What a sandbox changes about a process: its root, its namespaces, and its limits on system calls
/// and on privileges. Landlock shows only as the last of these.
fn confinement(process: &str) -> Option<(Vec<Option<PathBuf>>, Vec<String>)> {
    let links = ["root", "ns/mnt", "ns/net", "ns/pid", "ns/user"];
    let links = links.map(|link| fs::read_link(format!("/proc/{process}/{link}")).ok());
    let status = read_record(format!("/proc/{process}/status")).ok()?;
    let is_limit =
        |line: &&str| ["Seccomp", "NoNewPrivs", "Cap"].iter().any(|it| line.starts_with(it));
    let limits = status.lines().filter(is_limit).map(String::from).collect();
    Some((links.into(), limits))
}

/// `None` in the middle of an `exec`, and once the process has begun to exit.
pub(crate) fn program(pid: Pid, is_fork: bool) -> Option<Program> {
    from_any_thread(pid, |id| {
        let words = read_strings(&format!("/proc/{id}/cmdline"), COMMAND_BYTES)?;
        let executable = match fs::read_link(format!("/proc/{id}/exe")) {
            Ok(path) => {
                let name = path.file_name()?.to_string_lossy();
                name.strip_suffix(" (deleted)").unwrap_or(&name).into()
            }
            // Another user's process, as under `sudo`, tells only the short name.
            Err(_) => Task { process: pid, thread: ThreadId(id) }.name()?,
        };
        Some(Program { words, executable, folder: folder(pid), is_fork })
    })
}

/// A process's working folder.
pub(crate) fn folder(pid: Pid) -> Option<PathBuf> {
    from_any_thread(pid, |id| fs::read_link(format!("/proc/{id}/cwd")).ok())
}

fn read_status(id: u32) -> Option<String> {
    read_record(format!("/proc/{id}/status")).ok()
}

/// Whether a process has a handler for a signal.
pub(crate) fn handles(pid: Pid, signal: i32) -> bool {
    let status = read_status(pid.0).unwrap_or_default();
    let caught = status_field(&status, "SigCgt").and_then(|it| u128::from_str_radix(it, 16).ok());
    caught.is_some_and(|caught| caught >> (signal - 1) & 1 == 1)
}

/// Updates the memory in `reading`, and gives the short name of the process's program.
pub(crate) fn read_rss(pid: Pid, reading: &mut ProcessReading) -> Option<String> {
    from_any_thread(pid, |id| read_rss_through(ThreadId(id), reading))
}

/// As [`read_rss`], for the process of a thread that has not exited yet.
pub(crate) fn read_rss_through(thread: ThreadId, reading: &mut ProcessReading) -> Option<String> {
    let status = read_status(thread.0)?;
    let size = |key| {
        let kibibytes = status_field(&status, key)?.split_ascii_whitespace().next()?;
        Some(Bytes(kibibytes.parse::<u64>().ok()?.saturating_mul(1024)))
    };
    reading.rss = size("VmRSS")?;
    reading.rss_peak = reading.rss_peak.max(size("VmHWM"));
    status_field(&status, "Name").map(Into::into)
}

/// A running process's high-water mark of RSS.
pub(crate) fn rss_peak(pid: Pid) -> Option<Bytes> {
    let mut reading = ProcessReading::default();
    read_rss(pid, &mut reading).and(reading.rss_peak)
}

/// The text that names a process's control groups. A thread that is exiting has left them.
pub(crate) fn control_groups(pid: Pid) -> Option<String> {
    from_any_thread(pid, |id| {
        let groups = read_record(format!("/proc/{id}/cgroup")).ok()?;
        status_field(&read_status(id)?, "VmRSS").and(Some(groups))
    })
}

#[test]
fn the_program_of_a_confined_process_is_not_ours_to_run() {
    let is_given = |is_confined: bool| {
        // The setting belongs to one thread, and to the processes that it starts.
        let start = move || {
            if is_confined {
                rustix::thread::set_no_new_privs(true).unwrap();
            }
            std::process::Command::new("sleep").arg("60").spawn().unwrap()
        };
        let mut child = std::thread::spawn(start).join().unwrap();
        let executable = own_executable(Pid(child.id()));
        child.kill().unwrap();
        child.wait().unwrap();
        executable.is_some()
    };
    assert!(is_given(false));
    assert_eq!(is_given(true), rustix::thread::no_new_privs().unwrap());
}
