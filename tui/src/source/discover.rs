//! Finds the probed processes, by the sockets that answer.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use phasetop_ledger::message::Hello;
use phasetop_ledger::sampling::ThreadId;
use phasetop_ledger::{Bytes, Message, Nanos, Pid};
use phasetop_protocol::frame::Decoder;
use phasetop_protocol::socket::prelude::*;
use phasetop_protocol::socket::{self, Stream};
use phasetop_system::process::{own_id, running_thread, unix_socket_paths};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::connection::peer;
use super::jobs::naming::{self, Folder};
use super::stream::read_some;

/// A probe greets a new connection at its next tick, unless its process is stopped or starved.
const GREETING_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probed {
    pub pid: Pid,
    /// `None` for a process with no probe, which is watched from outside.
    pub socket: Option<PathBuf>,
    /// The probe's own, or `None` if it has not answered.
    pub label: Option<String>,
    /// The executable's file name.
    pub program: String,
    pub command: String,
    pub age: Option<Nanos>,
    pub rss: Option<Bytes>,
}

impl Probed {
    /// Any process that runs, as one with no probe.
    pub fn unprobed(pid: Pid) -> Option<Self> {
        let thread = running_thread(pid);
        let system = look_up([thread].into_iter())?;
        let process = system.process(sysinfo::Pid::from_u32(thread.0))?;
        (process.status() != ProcessStatus::Zombie).then(|| Self::from_outside(pid, Some(process)))
    }

    fn from_outside(pid: Pid, process: Option<&Process>) -> Self {
        let program = process
            .map(|process| process.exe().and_then(|exe| exe.file_name()).unwrap_or(process.name()));
        let words =
            process.iter().flat_map(|process| process.cmd()).map(|word| word.to_string_lossy());
        Self {
            pid,
            socket: None,
            label: None,
            program: program.unwrap_or_default().to_string_lossy().into_owned(),
            command: words.collect::<Vec<_>>().join(" "),
            age: None,
            rss: process.map(|process| Bytes(process.memory())),
        }
    }

    /// The command line as a report may have it: with only its program, its files and its targets.
    pub fn redacted_command(&self) -> String {
        let redacted = self.read(|process| {
            let words = process.cmd().iter().map(|word| word.to_string_lossy().into_owned());
            let (mut words, folder) = (Vec::from_iter(words), Folder(process.cwd()));
            *words.first_mut()? = folder.running_program(words.first()?, &self.program).into();
            Some(naming::redacted_command(&words, folder))
        });
        redacted.unwrap_or_else(|| self.program.clone())
    }

    pub fn executable(&self) -> Option<PathBuf> {
        self.read(|process| process.exe().map(PathBuf::from))
    }

    fn read<T>(&self, read: impl FnOnce(&Process) -> Option<T>) -> Option<T> {
        let thread = running_thread(self.pid);
        read(look_up([thread].into_iter())?.process(sysinfo::Pid::from_u32(thread.0))?)
    }

    pub fn name(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.program)
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name() == name || self.program == name
    }
}

/// All of them, in order of id.
pub fn probed_processes() -> Vec<Probed> {
    probed_by_socket(|_| true)
}

/// Those of `pids` that have a probe, in order of id.
pub fn probed_among(pids: &[Pid]) -> Vec<Probed> {
    // A probe names its socket by the id that its process has for itself.
    let own_ids: Vec<Pid> = pids.iter().copied().map(own_id).collect();
    let mut found = probed_by_socket(|named| own_ids.contains(&named));
    found.retain(|process| pids.contains(&process.pid));
    found
}

/// Those whose socket is named by an id that is `wanted`.
fn probed_by_socket(wanted: impl Fn(Pid) -> bool) -> Vec<Probed> {
    probed_at(sockets().into_iter().filter(|&(pid, _)| wanted(pid)).collect())
}

/// Each probe's socket, stale or not, with the id that it is named by.
pub fn sockets() -> Vec<(Pid, PathBuf)> {
    let files = socket::folders().into_iter().filter(|folder| socket::check_folder(folder).is_ok());
    let files = files
        .filter_map(|folder| folder.read_dir().ok())
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    files.filter_map(|path| Some((socket::pid_of(&path)?, path))).collect()
}

/// The processes that answer at these sockets, in order of id.
pub fn probed_at(sockets: Vec<(Pid, PathBuf)>) -> Vec<Probed> {
    if sockets.is_empty() {
        return Vec::new();
    }
    // All are connected first, so that their greetings are waited for together.
    let mut connected: Vec<(Pid, PathBuf, Stream)> = Vec::new();
    let mut refused: Vec<(Pid, PathBuf)> = Vec::new();
    for (named, path) in sockets {
        match socket::connect(&path) {
            Ok(connection) => {
                connected.push((peer(&connection).unwrap_or(named), path, connection))
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::NotFound) =>
            {
                refused.push((named, path));
            }
            Err(_) => {}
        }
    }
    connected.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));

    // Without it, the sockets still tell what matters.
    let pids = connected.iter().map(|(pid, ..)| pid).chain(refused.iter().map(|(pid, _)| pid));
    let threads: HashMap<Pid, ThreadId> = pids.map(|&pid| (pid, running_thread(pid))).collect();
    let system = look_up(threads.values().copied());
    let find = |pid: Pid| system.as_ref()?.process(sysinfo::Pid::from_u32(threads[&pid].0));
    for (pid, path) in refused {
        // A live process may be between making its socket and listening on it.
        if system.is_some() && find(pid).is_none() {
            let _ = std::fs::remove_file(path);
        }
    }
    let deadline = Instant::now() + GREETING_TIME;
    let describe = |(pid, socket, connection): (Pid, PathBuf, Stream)| {
        let hello = greeting(connection, deadline);
        Probed {
            socket: Some(socket),
            age: hello.as_ref().and_then(|hello| Some(Nanos::since_epoch()? - hello.started?)),
            label: hello.map(|hello| hello.label),
            ..Probed::from_outside(pid, find(pid))
        }
    };
    connected.into_iter().map(describe).collect()
}

fn look_up(threads: impl Iterator<Item = ThreadId>) -> Option<System> {
    let pids: Vec<sysinfo::Pid> = threads.map(|id| sysinfo::Pid::from_u32(id.0)).collect();
    let facts = ProcessRefreshKind::nothing().without_tasks().with_memory();
    let facts = facts.with_cmd(UpdateKind::Always).with_exe(UpdateKind::Always);
    let facts = facts.with_cwd(UpdateKind::Always);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, facts);
    Some(system)
}

fn greeting(mut connection: Stream, deadline: Instant) -> Option<Hello> {
    let (mut decoder, mut bytes) = (Decoder::default(), [0; 4096]);
    loop {
        let patience =
            deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1));
        // Named pipes have no timeouts.
        let _ = connection.set_recv_timeout(Some(patience));
        let len = read_some(&mut connection, &mut bytes).ok().filter(|&len| len > 0)?;
        decoder.feed(&bytes[..len]);
        match decoder.next_message().ok()? {
            Some(Message::Hello(hello)) => return Some(hello),
            Some(_) => return None,
            None => {}
        }
    }
}

/// Why probes may have been unable to leave a socket where we look.
pub fn folder_problems() -> Vec<String> {
    let problem = |folder: PathBuf| {
        let error = socket::check_folder(&folder).err()?;
        let is_not_made_yet =
            error.kind() == ErrorKind::NotFound && std::env::var_os("PHASETOP_DIR").is_none();
        (!is_not_made_yet)
            .then(|| format!("the socket folder {} cannot be used: {error}", folder.display()))
    };
    let folders = socket::folders();
    let deleted = bound_sockets(Pid(std::process::id())).into_iter().filter(|(_, path)| {
        !path.exists() && folders.iter().any(|folder| path.parent() == Some(folder))
    });
    let deleted = deleted
        .map(|(pid, path)| format!("process {pid} has a probe, but {}", why_unreachable(&path)));
    deleted.chain(folders.iter().cloned().filter_map(problem)).collect()
}

/// If a process that we found no socket for does have a probe, says why it cannot be reached.
pub fn unreachable_socket(pid: Pid) -> Option<String> {
    let (_, path) = bound_sockets(pid).into_iter().find(|(owner, _)| *owner == pid)?;
    Some(why_unreachable(&path))
}

fn why_unreachable(socket: &Path) -> String {
    if socket.exists() {
        format!(
            "its socket {} is not in a folder that we can use (see PHASETOP_DIR)",
            socket.display()
        )
    } else {
        format!(
            "its socket {} has been deleted, and only a restart makes another",
            socket.display()
        )
    }
}

/// The probes' sockets in a process's network namespace. Linux lists each by the path that it was
/// made at, even if that has been deleted since. On other systems this finds none.
fn bound_sockets(pid: Pid) -> Vec<(Pid, PathBuf)> {
    let paths = unix_socket_paths(pid).into_iter();
    paths.filter_map(|path| Some((socket::pid_of(&path)?, path))).collect()
}
