//! Turns a running cargo build into messages. Each of cargo's job slots is a worker, each crate is a
//! function, and rustc's passes are the phases.
//!
//! ```text
//! cargo ─ wrapper (one for each rustc) ─▶ journal ─ slot, running, passes ─▶ messages
//! ```

mod config;
mod passes;
mod running;
mod scripts;
mod setup;
mod slot;
mod stream;

use std::fs::File;
use std::io::{BufRead, BufReader};

use phasetop_analysis::event::Sender;
use phasetop_analysis::import::outlet;
use phasetop_analysis::import::time_passes::line::{self, Line};
use phasetop_ledger::message::{Hello, Origin, Sample};
use phasetop_ledger::tally::Sink;
use phasetop_ledger::{Message, Nanos, Pid, StreamId, WorkerId};

use super::processes::{Clock, Tree};
use crate::wrapper::journal::{Job, JobEvent, JournalLine};
use scripts::BuildScripts;
pub use setup::{Journal, prepare};
use slot::Slot;
use stream::BuildStream;

pub struct Build {
    journal: BufReader<File>,
    /// The start of an entry whose end has not been written yet.
    partial: Vec<u8>,
    clock: Clock,
    stream: BuildStream,
    slots: Vec<Slot>,
    scripts: BuildScripts,
}

impl Build {
    pub fn new(
        journal: Journal,
        stream: StreamId,
        cargo: Pid,
        clock: Clock,
        sender: &Sender,
    ) -> Self {
        let hello = Hello {
            label: "cargo".into(),
            pid: Some(cargo),
            started: clock.started,
            origin: Origin::Trace,
        };
        Self {
            journal: BufReader::new(journal.0),
            partial: Vec::new(),
            clock,
            stream: BuildStream::new(outlet::open(stream, hello, sender)),
            slots: Vec::new(),
            scripts: BuildScripts::default(),
        }
    }

    /// Sends everything that has happened up to `sample`, which is the latest sample of `tree`.
    pub fn tick(&mut self, sample: Sample, tree: &Tree) {
        self.stream.outlet.send(Message::Sample(sample));
        for pid in self.scripts.take_ended(tree) {
            if let Some(slot) = self.slots.iter_mut().find(|slot| slot.pid() == Some(pid)) {
                slot.end_at_last_flush(&mut self.stream);
            }
        }
        while let Some(entry) = self.next_entry() {
            self.apply(entry);
        }
        for (pid, job) in self.scripts.take_started(tree) {
            self.start(pid, job, sample.time);
        }
        // The journal may have grown since the sample.
        let now = self.slots.iter().map(Slot::accounted_until).fold(sample.time, Nanos::max);
        for slot in &mut self.slots {
            slot.flush(now, tree, &mut self.stream);
        }
        self.stream.outlet.send(Message::Tick(now));
    }

    /// A build that was killed has no exit `code`. Its stream gets no `End` message, so that the
    /// report still names the crates that were being compiled.
    pub fn end(mut self, code: Option<i32>) {
        if self.slots.is_empty() && code == Some(0) {
            let text = "cargo compiled nothing: for a whole build, run `cargo clean` first";
            self.stream.outlet.send(Message::warning(text));
        }
        if code.is_some() {
            self.stream.outlet.send(Message::End(()));
        }
    }

    fn next_entry(&mut self) -> Option<JournalLine> {
        loop {
            self.journal.read_until(b'\n', &mut self.partial).ok()?;
            self.partial.ends_with(b"\n").then_some(())?;
            match serde_json::from_slice(&std::mem::take(&mut self.partial)) {
                Ok(entry) => return Some(entry),
                Err(_) => self.stream.outlet.send(Message::warning(
                    "a compiler's timing was lost: the temporary folder may be full",
                )),
            }
        }
    }

    fn apply(&mut self, JournalLine { pid, elapsed, event }: JournalLine) {
        let slot = self.slots.iter_mut().find(|slot| slot.pid() == Some(pid));
        match (event, slot) {
            (JobEvent::Started(mut job), _) => {
                if let Some(package) = job.script_of.take() {
                    self.scripts.note_compiled(package);
                }
                let start = job.started.zip(self.clock.started).map(|(job, build)| job - build);
                let now = self.clock.now();
                self.start(pid, job, start.unwrap_or(now).min(now));
            }
            (JobEvent::Timer(text), Some(slot)) => {
                if let Line::Pass(pass) = line::parse(&text) {
                    slot.pass_ended(pass, elapsed, &mut self.stream);
                }
            }
            (JobEvent::Ended { cpu }, Some(slot)) => slot.end(elapsed, cpu, &mut self.stream),
            (JobEvent::Warning(text), _) => self.stream.outlet.send(Message::warning(text)),
            (_, None) => {}
        }
    }

    /// Puts a job in the first slot that is free, or in a new one.
    fn start(&mut self, pid: Pid, job: Job, start: Nanos) {
        let free = self.slots.iter().position(|slot| slot.pid().is_none()).unwrap_or_else(|| {
            let id = WorkerId(self.slots.len() as u32 + 1);
            self.slots.push(Slot::new(id, start, &mut self.stream));
            self.slots.len() - 1
        });
        self.slots[free].start(pid, job, start, &mut self.stream);
    }
}
