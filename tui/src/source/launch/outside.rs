//! The command as it is seen from outside: its tree of processes, and if it is cargo, its build.

use phasetop_analysis::event::{Event, Sender};
use phasetop_ledger::message::{RunFact, Sample};
use phasetop_ledger::{Bytes, Message, Nanos, Pid, StreamId};

use crate::source::cargo::{Build, Journal};
use crate::source::processes::{Clock, Samples, TICK, Tree, Usage};

enum Showing {
    Samples(Box<Samples>),
    Build(Box<Build>),
    /// The command's own process has a probe, which tells all that is shown.
    Nothing,
}

pub struct Outside {
    stream: StreamId,
    pid: Pid,
    clock: Clock,
    sender: Sender,
    tree: Tree,
    showing: Showing,
    next_sample: Nanos,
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
        pid: Pid,
        clock: Clock,
        journal: Option<Journal>,
        sender: &Sender,
    ) -> Self {
        let tree = Tree::new(pid, &[]);
        let (tree, showing) = match journal {
            Some(journal) => {
                (tree, Showing::Build(Box::new(Build::new(journal, stream, pid, clock, sender))))
            }
            None => (
                tree.with_probed_cpu(),
                Showing::Samples(Box::new(Samples::open(stream, title, pid, clock, sender))),
            ),
        };
        Self {
            stream,
            pid,
            clock,
            sender: sender.clone(),
            tree,
            showing,
            // Right after its start, a process is not yet the program.
            next_sample: Nanos::from_millis(5),
            has_probe: false,
            has_hidden_probe: false,
        }
    }

    pub fn has_probe(&self) -> bool {
        self.has_probe
    }

    /// Takes a sample, if one is due.
    pub fn poll(&mut self) {
        let now = self.clock.now();
        if now < self.next_sample || matches!(self.showing, Showing::Nothing) {
            return;
        }
        // More often at first, for the sake of short commands.
        self.next_sample = now + now.min(TICK.into());
        let sample = self.tree.sample(now);
        self.send(sample);
    }

    /// A probe has begun its stream, in this process if that is known.
    pub fn note_probe(&mut self, pid: Option<Pid>) {
        self.has_probe = true;
        self.has_hidden_probe |= pid.is_none();
        match std::mem::replace(&mut self.showing, Showing::Nothing) {
            Showing::Samples(samples) if pid == Some(self.pid) => samples.withdraw(),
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
        if let Some(sample) = self.tree.note_probed(pid) {
            self.send(sample);
        }
    }

    fn send(&mut self, mut sample: Sample) {
        if self.has_hidden_probe {
            (sample.rss, sample.rss_peak) = (Some(Bytes::ZERO), None);
        }
        match &mut self.showing {
            Showing::Samples(samples) => samples.send(sample),
            Showing::Build(build) => build.tick(sample, &self.tree),
            Showing::Nothing => {}
        }
    }

    pub fn end(mut self, Ending { code, length, usage, is_told_by_probe }: Ending) {
        let sample = self.tree.last_sample(length, usage);
        self.send(sample);
        match self.showing {
            Showing::Build(build) => return build.end(code),
            Showing::Samples(samples) if code.is_some() || self.has_probe => samples.end(),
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
