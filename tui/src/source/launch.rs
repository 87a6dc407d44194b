//! Starts a command, and takes in every probe under it. They connect to us, so none is missed.

use std::ffi::OsString;
use std::process::Command;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use phasetop_protocol::socket::prelude::*;
use phasetop_protocol::socket::{self, Listener, ListenerNonblockingMode};
use tempfile::TempDir;

use super::Sender;
use super::attach::Connections;
use super::child::{self, Child, Running, Streams};
use crate::model::Event;

const POLL: Duration = Duration::from_millis(10);
/// How long what the command left running is waited for.
const LINGER: Duration = Duration::from_secs(2);

/// A command to start.
#[derive(Clone, Debug)]
pub struct Launch {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// How it is named on the screen.
    pub title: String,
}

impl Launch {
    pub fn new(program: OsString, arguments: Vec<OsString>, title: String) -> Self {
        Self { program, arguments, title }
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
    command.args(&launch.arguments).env(socket::env::VIEWER, &address);
    command.env(socket::env::VIEWER_VERBOSE, focus.verbose.join("\n"));
    command.env(socket::env::VIEWER_KEEP, focus.keep.join("\n"));
    let (child, running) = child::spawn(command, streams, &sender)
        .with_context(|| format!("cannot start `{}`", launch.program.to_string_lossy()))?;
    let supervisor = Supervisor {
        listener,
        _folder: folder,
        connections,
        sender,
        readers: Vec::new(),
        probes: 0,
    };
    thread::spawn(move || supervisor.run(running));
    Ok(child)
}

fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("phasetop-run-").tempdir()
}

struct Supervisor {
    listener: Listener,
    _folder: TempDir,
    connections: Arc<Connections>,
    sender: Sender,
    readers: Vec<JoinHandle<()>>,
    probes: usize,
}

impl Supervisor {
    fn run(mut self, mut running: Running) {
        self.readers.extend(running.output_reader.take());
        let exit = loop {
            self.accept();
            match running.try_wait() {
                Ok(None) => thread::sleep(POLL),
                Ok(Some(status)) => break Event::Exited(status),
                Err(error) => break Event::Failed(format!("cannot wait for the command: {error}")),
            }
        };
        self.sender.send(exit);
        self.wait_for_readers();
        if self.probes == 0 {
            let hint = "no probe connected: the program must call `phasetop_probe::init()`, and \
                        be built with that crate's feature `enabled`";
            self.sender.send(Event::Warning(hint.into()));
        }
        // The folder goes first, since the process may end as soon as it hears of this.
        let sender = self.sender.clone();
        drop(self);
        sender.send(Event::Done);
    }

    /// Takes every connection that waits, as far as there are descriptors for them.
    fn accept(&mut self) {
        self.readers.retain(|reader| !reader.is_finished());
        while let Ok(connection) = self.listener.accept() {
            if socket::is_trusted(&connection) {
                self.readers.push(self.connections.add(connection, self.sender.clone()));
                self.probes += 1;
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
