//! Starts a command, and takes in every probe under it. They connect to us, so none is missed.

mod outside;

use std::ffi::OsString;
use std::process::Command;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use phasetop_protocol::Pid;
use phasetop_protocol::socket::prelude::*;
use phasetop_protocol::socket::{self, Listener, ListenerNonblockingMode};
use tempfile::TempDir;

use super::Sender;
use super::attach::Connections;
use super::child::{self, Child, Running, Streams};
use crate::import::cargo;
use crate::import::processes::Clock;
use crate::model::Event;
use outside::Outside;

const POLL: Duration = Duration::from_millis(10);
/// A build keeps every core busy, so each time that we wake is taken from it.
const BUILD_POLL: Duration = Duration::from_millis(50);
/// How long what the command left running is waited for.
const LINGER: Duration = Duration::from_secs(2);

/// A command to start.
#[derive(Clone, Debug)]
pub struct Launch {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// How it is named on the screen.
    pub title: String,
    /// It is cargo, and its compilers are to be timed.
    pub is_build: bool,
}

impl Launch {
    pub fn new(program: OsString, arguments: Vec<OsString>, title: String) -> Self {
        Self { program, arguments, title, is_build: false }
    }
}

pub fn start(
    launch: &Launch,
    streams: Streams,
    connections: Arc<Connections>,
    sender: Sender,
) -> Result<Child> {
    let folder = private_folder().context("cannot make a temporary folder")?;
    let address = folder.path().join(format!("viewer-{}.sock", std::process::id()));
    let listener = socket::listen(&address, ListenerNonblockingMode::Accept)
        .with_context(|| format!("cannot listen at {}", address.display()))?;
    let focus = connections.focus();
    let mut command = Command::new(&launch.program);
    command.env(socket::env::VIEWER, &address);
    command.env(socket::env::VIEWER_VERBOSE, focus.verbose.join("\n"));
    command.env(socket::env::VIEWER_KEEP, focus.keep.join("\n"));
    let journal = if launch.is_build {
        let journal = cargo::prepare(&mut command, &launch.arguments, folder.path());
        Some(journal.context("cannot set up the timing of rustc")?)
    } else {
        command.args(&launch.arguments);
        None
    };
    let clock = Clock::start();
    let (child, running) = child::spawn(command, streams, &sender)
        .with_context(|| format!("cannot start `{}`", launch.program.to_string_lossy()))?;
    let stream = connections.new_stream();
    let outside = Outside::new(stream, &launch.title, child.pid(), clock, journal, &sender);
    let supervisor =
        Supervisor { listener, _folder: folder, connections, sender, readers: Vec::new(), outside };
    let poll = if launch.is_build { BUILD_POLL } else { POLL };
    thread::spawn(move || supervisor.run(running, poll));
    Ok(child)
}

fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("phasetop-run-").tempdir()
}

/// The process at the other end, where the system tells.
#[cfg(unix)]
fn peer(connection: &socket::Stream) -> Option<Pid> {
    connection.peer_creds().ok()?.pid()?.try_into().ok().map(Pid)
}

#[cfg(not(unix))]
fn peer(_connection: &socket::Stream) -> Option<Pid> {
    None
}

struct Supervisor {
    listener: Listener,
    _folder: TempDir,
    connections: Arc<Connections>,
    sender: Sender,
    readers: Vec<JoinHandle<()>>,
    outside: Outside,
}

impl Supervisor {
    fn run(mut self, mut running: Running, poll: Duration) {
        self.readers.extend(running.output_reader.take());
        let exit = loop {
            self.accept();
            match running.try_wait() {
                Ok(None) => {
                    self.outside.poll();
                    thread::sleep(poll);
                }
                Ok(Some(status)) => break Event::Exited(status),
                Err(error) => break Event::Failed(format!("cannot wait for the command: {error}")),
            }
        };
        let code = if let Event::Exited(status) = exit { status.code() } else { None };
        self.outside.note_exit();
        self.sender.send(exit);
        self.wait_for_readers();
        let Self { listener, _folder: folder, outside, sender, .. } = self;
        outside.end(code);
        // The folder goes first, since the process may end as soon as it hears of this.
        drop((listener, folder));
        sender.send(Event::Done);
    }

    /// Takes every connection that waits, as far as there are descriptors for them.
    fn accept(&mut self) {
        self.readers.retain(|reader| !reader.is_finished());
        while let Ok(connection) = self.listener.accept() {
            if socket::is_trusted(&connection) {
                self.outside.note_probe(peer(&connection));
                self.readers.push(self.connections.add(connection, self.sender.clone()));
            }
        }
    }

    fn wait_for_readers(&mut self) {
        let mut deadline = Instant::now() + LINGER;
        loop {
            let before = self.readers.len();
            self.accept();
            if self.readers.is_empty() {
                return;
            } else if self.readers.len() < before {
                deadline = Instant::now() + LINGER;
            } else if Instant::now() > deadline {
                self.sender.send(Event::Warning("the command has left processes running".into()));
                return;
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}
