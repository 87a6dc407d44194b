//! Starts a command, and takes in every probe under it. They connect to us, so none is missed.

mod acceptor;
mod leftovers;
mod outside;
mod probe_reader;
mod run_folder;
mod supervisor;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, anyhow};
use phasetop_model::build::JobOptions;
use phasetop_protocol::event::Sender;
use phasetop_protocol::socket::{self, ListenerNonblockingMode};
use phasetop_system::tree::{Clock, Kinship, Tree};

use super::attach::Connections;
use super::child::{self, Child, Streams};
use super::jobs::naming::{self, Folder, JobNamer, JobRole};
use super::program_kind::{is_program, locate, why_not_started};
use crate::llvm::{LlvmPlugin, LlvmWarnings};
use crate::source::cargo;
use crate::wrapper::{self, Instruments};
use acceptor::Acceptor;
use outside::Outside;
use run_folder::RunFolder;
use supervisor::Supervisor;

/// A command to start.
#[derive(Clone, Debug)]
pub struct Launch {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// How it is named on the screen.
    pub title: String,
    /// It is cargo, and its crates are what the user wants to see.
    pub is_build: bool,
}

impl Launch {
    pub fn new(program: OsString, arguments: Vec<OsString>, title: String) -> Self {
        Self { program, arguments, title, is_build: false }
    }

    fn failure_to_start(&self, error: anyhow::Error) -> anyhow::Error {
        let program = self.program.to_string_lossy();
        let tip = error.downcast_ref().and_then(|error| why_not_started(&program, error));
        let tip = tip.map(|tip| format!("; {tip}")).unwrap_or_default();
        anyhow!("cannot start `{program}`: {error:#}{tip}")
    }

    /// The file of the program, behind any wrappers such as `nice`, or `sh -c` with one command.
    /// `None` if the command line shows a build, which may be over before any scan has seen it.
    fn program_file(&self) -> Option<PathBuf> {
        let words = [&self.program].into_iter().chain(&self.arguments);
        let words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
        if JobNamer::default().describe(&words, Some(Path::new("."))).purpose != JobRole::Other {
            return None;
        }
        let commands = naming::inline_script(&words).map(naming::simple_commands);
        let words = match commands.as_deref() {
            Some([only]) if is_program(&only.words[0]) => only.words.clone(),
            _ => words,
        };
        Some(locate(&naming::inner_program(words, Folder(Some(Path::new("."))))))
    }
}

pub fn start(
    launch: &Launch,
    streams: Streams,
    options: JobOptions,
    connections: Arc<Connections>,
    sender: Sender,
) -> Result<Child> {
    let folder = RunFolder::create().context("cannot make a temporary folder")?;
    let address = folder.socket();
    let listener = socket::listen(&address, ListenerNonblockingMode::Accept)
        .with_context(|| format!("cannot listen at {}", address.display()))?;
    let focus = connections.focus();
    let words = [&launch.program].into_iter().chain(&launch.arguments).map(AsRef::as_ref);
    let plugin = options.shows_llvm.then(|| LlvmPlugin::prepare(words, folder.path()));
    let plugin = plugin.transpose().context("cannot set up --llvm")?;
    let (mut command, journal) = if options.times_passes || options.shows_llvm {
        let llvm_loader = plugin.as_ref().map(|plugin| plugin.loader.clone());
        let instruments = Instruments { times_passes: options.times_passes, llvm_loader };
        wrapper::prepare(&launch.program, &launch.arguments, &instruments, folder.path())
            .context("cannot set up the timing of rustc")?
    } else {
        let mut command = Command::new(&launch.program);
        command.args(&launch.arguments);
        (command, None)
    };
    let llvm = plugin.map(|plugin| {
        plugin.give_to_clang(&mut command);
        LlvmWarnings::new(folder.path(), &mut command, sender.clone())
    });
    let llvm = llvm.transpose().context("cannot set up --llvm")?;
    command.env(socket::env::VIEWER, &address);
    command.env(socket::env::VIEWER_VERBOSE, focus.verbose.join("\n"));
    command.env(socket::env::VIEWER_KEEP, focus.keep.join("\n"));
    // A program that this thread ran between this and the command could take the perf events away.
    let stacks = connections.stacks().clone();
    command.env(socket::env::VIEWER_STACKS, if stacks.was_on_at_start() { "1" } else { "" });
    stacks.expect_command();
    let clock = Clock::start();
    let trace_clock = options.traces_every_process.then_some(clock);
    let spawned = child::spawn(command, streams, trace_clock, &sender);
    let (child, mut running) = spawned.map_err(|error| launch.failure_to_start(error.into()))?;
    if let Kinship::Tracer(trace) = &running.kinship {
        stacks.use_tracer(trace.tracer());
    }
    stacks.add_process(child.pid());
    let stream = connections.new_stream();
    let tree = Tree::new(child.pid(), &[], clock, std::mem::take(&mut running.kinship));
    let cargo = cargo::CargoBuild::new(launch.is_build, journal, clock);
    let outside = Outside::new(stream, &launch.title, (tree, clock), cargo, llvm, options, &sender);
    let (acceptor, notices) =
        Acceptor::start(listener, address.clone(), connections, sender.clone());
    let supervisor = Supervisor {
        acceptor,
        notices,
        folder,
        address,
        sender,
        outside,
        stacks,
        pid: child.pid(),
        program: launch.program_file(),
        clock,
        is_timed: streams == Streams::Hidden,
        silent_probes: 0,
        readers: Vec::new(),
        own_streams: BTreeMap::new(),
    };
    thread::spawn(move || supervisor.run(running));
    Ok(child)
}
