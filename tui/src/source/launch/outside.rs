//! The command as it is seen from outside: its tree of processes, and the jobs among them.

use phasetop_ledger::build::{BuildSummary, GraphSource};
use phasetop_ledger::message::{Exit, Origin, ProcessSample, RunFact};
use phasetop_ledger::{Bytes, Message, Nanos, Pid, StreamId};
use phasetop_model::build::JobOptions;
use phasetop_protocol::event::{Event, Sender};
use phasetop_system::Usage;
use phasetop_system::tree::{Clock, Tree};

use crate::llvm::LlvmWarnings;
use crate::source::cargo;
use crate::source::jobs::BuildWatch;
use crate::source::unprobed::UnprobedStream;

/// Right after its start, a process is not yet the program.
const FIRST_SAMPLE: Nanos = Nanos::from_millis(5);

enum Showing {
    Tree(Box<UnprobedStream>),
    /// The user has asked for a cargo build, so its crates stay beside any probes.
    Cargo(Box<UnprobedStream>),
    /// The command's own process has a probe, which tells all that is shown but its jobs.
    Nothing,
}

pub struct Outside {
    stream: StreamId,
    sender: Sender,
    build: BuildWatch,
    /// Any command may start a cargo.
    cargo: cargo::CargoBuild,
    /// There is one under `--llvm`.
    llvm: Option<LlvmWarnings>,
    showing: Showing,
    has_probe: bool,
    /// The system has not reported which process a probe is in, so no RSS can be added to the
    /// probes'.
    has_hidden_probe: bool,
}

/// How the command ended.
pub struct CommandEnd {
    /// `None` if it was killed.
    pub code: Option<i32>,
    pub length: Nanos,
    pub usage: Option<Usage>,
    /// The command's own process had a probe, whose stream went on to the end of the run.
    pub is_reported_by_probe: bool,
}

impl Outside {
    pub fn new(
        stream: StreamId,
        title: &str,
        (tree, clock): (Tree, Clock),
        cargo: cargo::CargoBuild,
        llvm: Option<LlvmWarnings>,
        options: JobOptions,
        sender: &Sender,
    ) -> Self {
        let pid = tree.root();
        let graph = if cargo.is_cargo { GraphSource::Cargo } else { GraphSource::Timing };
        let (tree, showing) = if cargo.is_asked_for() {
            let mut stream =
                UnprobedStream::open_as(Origin::Trace, stream, title, pid, clock, sender);
            // Other jobs, such as the tests that cargo runs, are listed only as jobs.
            stream.shows_slots = false;
            (tree, Showing::Cargo(Box::new(stream)))
        } else {
            let stream = UnprobedStream::open(stream, title, pid, clock, sender);
            (tree.with_probed_cpu(), Showing::Tree(Box::new(stream)))
        };
        let (started, has_every_process) = (clock.started, options.traces_every_process);
        let summary = BuildSummary { started, graph, has_every_process, ..BuildSummary::default() };
        let mut build = BuildWatch::new(tree, summary, options, stream, sender);
        build.schedule_sample(FIRST_SAMPLE);
        let sender = sender.clone();
        Self {
            stream,
            sender,
            build,
            cargo,
            llvm,
            showing,
            has_probe: false,
            has_hidden_probe: false,
        }
    }

    /// Whether the user has got what they came for: a probe's phases, or the jobs of a build.
    /// `--llvm` gives its own reasons if it has nothing to show.
    pub fn has_probe_or_build(&self) -> bool {
        self.has_probe
            || self.llvm.is_some()
            || self.build.has_build_tool()
            || matches!(self.showing, Showing::Cargo(_))
    }

    pub fn time_of_helpers(&self) -> Nanos {
        self.build.time_of_helpers()
    }

    /// Sleeps until the next scan is due. On Linux, the command's end cuts that short.
    pub fn wait(&mut self) {
        self.build.tree.wait_at_most(self.cargo.patience());
    }

    /// Scans the tree, and sends a sample if one is due.
    pub fn scan(&mut self) {
        if let Some(sample) = self.scan_quietly() {
            self.send(sample);
        }
    }

    fn scan_quietly(&mut self) -> Option<ProcessSample> {
        self.build.scan(|changes| {
            if let Some(llvm) = &mut self.llvm {
                llvm.note_changes(changes);
            }
            if !matches!(self.showing, Showing::Nothing) {
                self.cargo.note_changes(changes);
            }
        })
    }

    /// Scans the tree, and sends nothing. Gives the processes under the command, in order of id,
    /// and the CPU time of the whole tree.
    pub fn scan_for_leftovers(&mut self) -> (Vec<Pid>, Nanos) {
        self.scan_quietly();
        let tree = &self.build.tree;
        let mut pids =
            Vec::from_iter(tree.members().keys().copied().filter(|&it| it != tree.root()));
        pids.sort_unstable();
        (pids, tree.cpu())
    }

    /// Makes the next scan take a sample. On some systems, only that finds what has ended.
    pub fn sample_next(&mut self) {
        self.build.schedule_sample(Nanos::ZERO);
    }

    /// Call it as soon as the run is known to have ended.
    pub fn note_exit(&mut self, time: Nanos, exit: Option<Exit>) {
        self.sample_next();
        self.scan_quietly();
        self.build.finish(time, exit);
    }

    /// A probe has begun its stream, in this process if that is known.
    pub fn note_probe(&mut self, pid: Option<Pid>) {
        self.has_probe = true;
        self.has_hidden_probe |= pid.is_none();
        if let Showing::Tree(stream) = &mut self.showing {
            (stream.shows_slots, self.cargo.is_hidden) = (false, true);
        }
        match std::mem::replace(&mut self.showing, Showing::Nothing) {
            Showing::Tree(stream) if pid == Some(self.build.tree.root()) => stream.yield_to_probe(),
            Showing::Nothing => {}
            showing => {
                self.showing = showing;
                if let Some(pid) = pid {
                    self.leave_out(pid);
                }
            }
        }
    }

    /// A probe tells its own process's RSS, which must not be counted twice.
    pub fn leave_out(&mut self, pid: Pid) {
        if let Some(sample) = self.build.tree.note_probed(pid) {
            self.send(sample);
        }
    }

    fn send(&mut self, mut sample: ProcessSample) {
        if self.has_hidden_probe {
            (sample.rss, sample.rss_peak) = (Some(Bytes::ZERO), None);
        }
        let (Showing::Tree(stream) | Showing::Cargo(stream)) = &mut self.showing else {
            return self.build.send_facts(sample.cpu);
        };
        stream.send_with(sample, &mut self.build, |outlet, build| self.cargo.send(outlet, build));
    }

    pub fn end(mut self, CommandEnd { code, length, usage, is_reported_by_probe }: CommandEnd) {
        let sample = self.build.tree.last_sample(length, usage);
        self.send(sample);
        if let Some(llvm) = self.llvm {
            llvm.finish(self.has_probe);
        }
        if let Showing::Tree(stream) | Showing::Cargo(stream) = &mut self.showing {
            self.cargo.finish(code, stream.outlet());
        }
        match self.showing {
            Showing::Cargo(stream) if code.is_some() => return stream.end(),
            // With no `End` message, the report still names the crates that were being compiled.
            Showing::Cargo(_) => return,
            Showing::Tree(stream) if code.is_some() || self.has_probe => stream.end(),
            // A command that was killed is cut off where its probe's stream stops.
            Showing::Nothing if code.is_none() => return,
            _ => {}
        }
        if self.has_probe && !is_reported_by_probe {
            let fact = Message::Run(RunFact::Length(length));
            self.sender.send(Event::Messages(self.stream, vec![fact]));
        }
    }
}
