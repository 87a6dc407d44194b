//! Finds the probed processes, by the sockets that answer.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use phasetop_protocol::frame::Decoder;
use phasetop_protocol::message::Hello;
use phasetop_protocol::socket::prelude::*;
use phasetop_protocol::socket::{self, Stream};
use phasetop_protocol::{Bytes, Message, Nanos, Pid};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::stream::read_some;

/// A probe greets a new connection at its next tick, unless its process is stopped or starved.
const GREETING_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probed {
    pub pid: Pid,
    pub socket: PathBuf,
    /// The probe's own, or `None` if it has not answered.
    pub label: Option<String>,
    /// The executable's file name.
    pub program: String,
    pub command: String,
    pub age: Option<Nanos>,
    pub rss: Option<Bytes>,
}

impl Probed {
    pub fn name(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.program)
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name() == name || self.program == name
    }
}

/// Those whose id is `wanted`, in order of id.
pub fn probed_processes(wanted: impl Fn(Pid) -> bool) -> Vec<Probed> {
    let files = socket::folders().into_iter().filter(|folder| socket::check_folder(folder).is_ok());
    let files = files
        .filter_map(|folder| folder.read_dir().ok())
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut sockets: Vec<(Pid, PathBuf)> =
        files.filter_map(|path| Some((socket::pid_of(&path)?, path))).collect();
    sockets.retain(|&(pid, _)| wanted(pid));
    sockets.sort();

    let pids: Vec<sysinfo::Pid> =
        sockets.iter().map(|(pid, _)| sysinfo::Pid::from_u32(pid.0)).collect();
    // Without it, the sockets still tell what matters.
    let mut system = System::new().ok();
    let facts = ProcessRefreshKind::nothing().without_tasks().with_memory();
    let facts = facts.with_cmd(UpdateKind::Always).with_exe(UpdateKind::Always);
    if let Some(system) = &mut system {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, facts);
    }
    let find = |pid: Pid| system.as_ref()?.process(sysinfo::Pid::from_u32(pid.0));

    // All are connected first, so that their greetings are waited for together.
    let connected: Vec<(Pid, PathBuf, Stream)> = (sockets.into_iter())
        .filter_map(|(pid, path)| match socket::connect(&path) {
            Ok(connection) => Some((pid, path, connection)),
            Err(error) => {
                // A live process may be between making its socket and listening on it.
                let is_gone = system.is_some() && find(pid).is_none();
                if is_gone
                    && matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::NotFound)
                {
                    let _ = std::fs::remove_file(path);
                }
                None
            }
        })
        .collect();
    let deadline = Instant::now() + GREETING_TIME;
    let describe = |(pid, socket, connection): (Pid, PathBuf, Stream)| {
        let hello = greeting(connection, deadline);
        let process = find(pid);
        let program = process
            .map(|process| process.exe().and_then(|exe| exe.file_name()).unwrap_or(process.name()));
        let words =
            process.iter().flat_map(|process| process.cmd()).map(|word| word.to_string_lossy());
        Probed {
            pid,
            socket,
            age: hello.as_ref().and_then(|hello| Some(Nanos::since_epoch()? - hello.started?)),
            label: hello.map(|hello| hello.label),
            program: program.unwrap_or_default().to_string_lossy().into_owned(),
            command: words.collect::<Vec<_>>().join(" "),
            rss: process.map(|process| Bytes(process.memory())),
        }
    };
    connected.into_iter().map(describe).collect()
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
    socket::folders().into_iter().filter_map(problem).collect()
}
