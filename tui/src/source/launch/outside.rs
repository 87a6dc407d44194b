//! The command as it is seen from outside: its tree of processes, and the jobs among them.

use phasetop_analysis::build::JobOptions;
use phasetop_analysis::event::{Event, Sender};
use phasetop_ledger::build::{BuildSummary, GraphSource};
use phasetop_ledger::message::{Exit, RunFact, Sample};
use phasetop_ledger::{Bytes, Message, Nanos, Pid, StreamId};

use crate::source::cargo::{Build, Journal};
use crate::source::jobs::BuildWatch;
use crate::source::processes::{Clock, Tree, Usage};
use crate::source::unprobed::UnprobedStream;

/// Right after its start, a process is not yet the program.
const FIRST_SAMPLE: Nanos = Nanos::from_millis(5);

enum Showing {
    Tree(Box<UnprobedStream>),
    Cargo(Box<Build>),
    /// The command's own process has a probe, which tells all that is shown but its jobs.
    Nothing,
}

pub struct Outside {
    stream: StreamId,
    sender: Sender,
    build: BuildWatch,
    showing: Showing,
    has_probe: bool,
    /// The system has not told which process a probe is in, so no RSS can be added to the probes'.
    has_hidden_probe: bool,
}

/// How the command ended.
pub struct Ending {
    /// `None` if it was killed.
    pub code: Option<i32>,
    pub length: Nanos,
    pub usage: Option<Usage>,
    /// The command's own process had a probe, whose stream went on to the end of the run.
    pub is_told_by_probe: bool,
}

impl Outside {
    pub fn new(
        stream: StreamId,
        title: &str,
        (tree, clock): (Tree, Clock),
        journal: Option<Journal>,
        options: JobOptions,
        sender: &Sender,
    ) -> Self {
        let pid = tree.root();
        let (tree, showing, graph) = match journal {
            Some(journal) => {
                let build = Build::new(journal, stream, pid, clock, sender);
                (tree, Showing::Cargo(Box::new(build)), GraphSource::Cargo)
            }
            None => {
                let stream = UnprobedStream::open(stream, title, pid, clock, sender);
                (tree.with_probed_cpu(), Showing::Tree(Box::new(stream)), GraphSource::Timing)
            }
        };
        let (started, has_every_process) = (clock.started, options.traces_every_process);
        let summary = BuildSummary { started, graph, has_every_process, ..BuildSummary::default() };
        let mut build = BuildWatch::new(tree, summary, options, stream, sender);
        build.schedule_sample(FIRST_SAMPLE);
        let sender = sender.clone();
        Self { stream, sender, build, showing, has_probe: false, has_hidden_probe: false }
    }

    /// Whether the user has got what they came for: a probe's phases, or the jobs of a build.
    pub fn has_probe_or_build(&self) -> bool {
        self.has_probe || self.build.has_build_tool() || matches!(self.showing, Showing::Cargo(_))
    }

    /// Sleeps until the next look is due. On Linux, the command's end cuts that short.
    pub fn wait(&mut self) {
        self.build.tree.wait();
    }

    /// Looks at the tree, and sends a sample if one is due.
    pub fn look(&mut self) {
        if let Some(sample) = self.look_quietly() {
            self.send(sample);
        }
    }

    fn look_quietly(&mut self) -> Option<Sample> {
        self.build.look(|changes| {
            if let Showing::Cargo(cargo) = &mut self.showing {
                cargo.note_changes(changes);
            }
        })
    }

    /// Call it as soon as the command is known to have ended.
    pub fn note_exit(&mut self, time: Nanos, exit: Option<Exit>) {
        // On some systems, only a sample finds what has ended.
        self.build.schedule_sample(Nanos::ZERO);
        self.look_quietly();
        self.build.finish(time, exit);
    }

    /// A probe has begun its stream, in this process if that is known.
    pub fn note_probe(&mut self, pid: Option<Pid>) {
        self.has_probe = true;
        self.has_hidden_probe |= pid.is_none();
        if let Showing::Tree(stream) = &mut self.showing {
            stream.shows_slots = false;
        }
        match std::mem::replace(&mut self.showing, Showing::Nothing) {
            Showing::Tree(stream) if pid == Some(self.build.tree.root()) => stream.withdraw(),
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

    fn send(&mut self, mut sample: Sample) {
        if self.has_hidden_probe {
            (sample.rss, sample.rss_peak) = (Some(Bytes::ZERO), None);
        }
        match &mut self.showing {
            Showing::Tree(stream) => return stream.send(sample, &mut self.build),
            Showing::Cargo(cargo) => {
                let (roster, tree, settled) = self.build.roster();
                cargo.tick(sample, tree, roster, settled);
            }
            Showing::Nothing => {}
        }
        self.build.send_facts(sample.cpu);
    }

    pub fn end(mut self, Ending { code, length, usage, is_told_by_probe }: Ending) {
        let sample = self.build.tree.last_sample(length, usage);
        self.send(sample);
        match self.showing {
            Showing::Cargo(build) => return build.end(code),
            Showing::Tree(stream) if code.is_some() || self.has_probe => stream.end(),
            // A command that was killed is cut off where its probe's stream stops.
            Showing::Nothing if code.is_none() => return,
            _ => {}
        }
        if self.has_probe && !is_told_by_probe {
            let fact = Message::Run(RunFact::Length(length));
            self.sender.send(Event::Messages(self.stream, vec![fact]));
        }
    }
}
