//! The command as it is seen from outside: its tree of processes, and if it is cargo, its build.

use phasetop_protocol::message::{RunFact, Sample};
use phasetop_protocol::{Bytes, Message, Nanos, Pid, StreamId};

use crate::import::cargo::{Build, Journal};
use crate::import::processes::{Clock, HOW_TO_GET_PHASES, Samples, TICK, Tree};
use crate::model::Event;
use crate::source::Sender;

/// A command in which a probe starts this soon is shown by its probes alone.
const PROBE_TIME: Nanos = Nanos::from_secs(1);

enum Showing {
    /// The samples so far, until it is known whether they are wanted.
    Undecided(Vec<Sample>),
    Nothing,
    Samples(Samples),
    Build(Box<Build>),
}

pub struct Outside {
    stream: StreamId,
    title: String,
    pid: Pid,
    clock: Clock,
    sender: Sender,
    tree: Tree,
    showing: Showing,
    next_sample: Nanos,
    exited: Option<Nanos>,
    has_probe: bool,
    /// The command's own process has one.
    is_probed: bool,
    /// The system has not told which process a probe is in, so no RSS can be added to the probes'.
    has_hidden_probe: bool,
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
        let build =
            journal.map(|journal| Box::new(Build::new(journal, stream, pid, clock, sender)));
        Self {
            stream,
            title: title.into(),
            pid,
            clock,
            sender: sender.clone(),
            tree: Tree::new(pid, &[]),
            showing: build.map_or(Showing::Undecided(Vec::new()), Showing::Build),
            // Right after its start, a process is not yet the program.
            next_sample: Nanos::from_millis(5),
            exited: None,
            has_probe: false,
            is_probed: false,
            has_hidden_probe: false,
        }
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
        if now >= PROBE_TIME {
            self.decide();
        }
    }

    /// A probe tells its own process's RSS, which must not be counted twice.
    pub fn note_probe(&mut self, pid: Option<Pid>) {
        self.has_probe = true;
        self.is_probed |= pid == Some(self.pid);
        self.has_hidden_probe |= pid.is_none();
        if let Showing::Undecided(_) = self.showing {
            self.showing = Showing::Nothing;
        } else if let Some(sample) = pid.and_then(|pid| self.tree.note_probed(pid)) {
            self.send(sample);
        }
    }

    pub fn note_exit(&mut self) {
        self.exited = Some(self.clock.now());
    }

    fn send(&mut self, mut sample: Sample) {
        if self.has_hidden_probe {
            sample.rss = Some(Bytes::ZERO);
        }
        match &mut self.showing {
            Showing::Undecided(held) => held.push(sample),
            Showing::Nothing => {}
            Showing::Samples(samples) => samples.send(sample),
            Showing::Build(build) => build.tick(sample, &self.tree),
        }
    }

    fn decide(&mut self) {
        if let Showing::Undecided(held) = &mut self.showing {
            let mut samples =
                Samples::open(self.stream, &self.title, self.pid, self.clock, &self.sender);
            held.drain(..).for_each(|sample| samples.send(sample));
            self.showing = Showing::Samples(samples);
        }
    }

    /// A command that was killed has no exit `code`.
    pub fn end(mut self, code: Option<i32>) {
        self.decide();
        let length = self.exited.unwrap_or(self.clock.now());
        let sample = self.tree.last_sample(length);
        self.send(sample);
        match self.showing {
            Showing::Build(build) => return build.end(code),
            Showing::Samples(samples) if code.is_some() => samples.end(),
            Showing::Nothing if !self.is_probed => {
                let fact = Message::Run(RunFact::Length(length));
                self.sender.send(Event::Messages(self.stream, vec![fact]));
            }
            _ => {}
        }
        if !self.has_probe {
            let hint =
                format!("no probe connected, so only RSS and CPU are shown: {HOW_TO_GET_PHASES}");
            self.sender.send(Event::Warning(hint));
        }
    }
}
