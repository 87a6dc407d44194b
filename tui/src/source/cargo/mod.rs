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
mod units;

use std::fs::File;
use std::io::{BufRead, BufReader};

use foldhash::HashMap;
use phasetop_analysis::event::Sender;
use phasetop_analysis::import::outlet;
use phasetop_analysis::import::time_passes::line::{self, Line};
use phasetop_ledger::message::{Hello, Origin, Sample};
use phasetop_ledger::tally::Sink;
use phasetop_ledger::{Message, Nanos, Pid, StreamId, WorkerId};

use super::jobs::Roster;
use super::processes::{Change, Clock, Tree};
use crate::wrapper::journal::{Job, JobEvent, JournalLine};
use scripts::BuildScripts;
pub use setup::{Journal, prepare};
use slot::Slot;
use stream::BuildStream;
use units::Units;

/// How much later than it happened the end of a build script may be noticed.
const SCRIPT_END_LATENESS: Nanos = Nanos::from_millis(15);

pub struct Build {
    journal: BufReader<File>,
    /// The start of an entry whose end has not been written yet.
    partial: Vec<u8>,
    clock: Clock,
    stream: BuildStream,
    slots: Vec<Slot>,
    scripts: BuildScripts,
    units: Units,
    /// The start of the latest job of each process that is running one.
    starts: HashMap<Pid, Nanos>,
    /// What has happened and has not been played yet, with its moment.
    pending: Vec<(Nanos, JournalLine)>,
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
            units: Units::default(),
            starts: HashMap::default(),
            pending: Vec::new(),
        }
    }

    /// Build scripts have no wrapper, so their runs are found among the changes to the tree.
    pub fn note_changes(&mut self, changes: &[Change]) {
        self.pending
            .extend(changes.iter().filter_map(|it| Some((it.time, self.scripts.entry(it)?))));
    }

    /// Sends everything that has happened up to `settled`, which is as far as `roster` is complete.
    pub fn tick(&mut self, sample: Sample, tree: &Tree, roster: &mut Roster, settled: Nanos) {
        self.stream.outlet.send(Message::Sample(sample));
        while let Some(entry) = self.next_entry() {
            let time = self.moment_of(&entry);
            if matches!(entry.event, JobEvent::Started(_)) {
                self.end_script_before(time);
            }
            self.pending.push((time, entry));
        }
        self.pending.sort_by_key(|&(time, _)| time);
        // Once cargo has gone, there is no later tick to wait for.
        let is_due = |(time, _): &(Nanos, JournalLine)| *time <= settled || !tree.has_root();
        let later = self.pending.split_off(self.pending.partition_point(is_due));
        for (time, entry) in std::mem::replace(&mut self.pending, later) {
            self.apply(time, entry, roster);
        }
        let now = self.slots.iter().map(Slot::accounted_until).fold(settled, Nanos::max);
        for slot in &mut self.slots {
            slot.flush(now, tree, &mut self.stream);
        }
        self.stream.outlet.send(Message::Tick(now.max(sample.time)));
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

    /// A script's end is noticed a little late, while a compiler's start is exact. If the two seem
    /// to overlap by that little, the compiler has taken the script's slot.
    fn end_script_before(&mut self, start: Nanos) {
        let is_late_end = |(time, line): &&mut (Nanos, JournalLine)| {
            let is_near = (start..start + SCRIPT_END_LATENESS).contains(time);
            is_near && matches!(line.event, JobEvent::Ended { cpu: None })
        };
        if let Some((time, line)) = self.pending.iter_mut().find(is_late_end) {
            line.elapsed = line.elapsed - (*time - start);
            *time = start;
        }
    }

    fn moment_of(&mut self, entry: &JournalLine) -> Nanos {
        let now = self.clock.now();
        if let JobEvent::Started(job) = &entry.event {
            let start = job.started.zip(self.clock.started).map(|(job, build)| job - build);
            let start = start.unwrap_or(now).min(now);
            self.starts.insert(entry.pid, start);
            return start;
        }
        let start = match entry.event {
            JobEvent::Ended { .. } => self.starts.remove(&entry.pid),
            _ => self.starts.get(&entry.pid).copied(),
        };
        start.map_or(now, |start| start + entry.elapsed)
    }

    fn apply(
        &mut self,
        time: Nanos,
        JournalLine { pid, elapsed, event }: JournalLine,
        roster: &mut Roster,
    ) {
        let slot = self.slots.iter_mut().find(|slot| slot.pid() == Some(pid));
        match (event, slot) {
            (JobEvent::Started(mut job), _) => {
                self.scripts.name(&mut job);
                self.units.start(pid, &job, &self.stream.row_name(&job), time, roster);
                self.start(pid, job, time);
            }
            (JobEvent::Timer(text), Some(slot)) => {
                if let Line::Pass(pass) = line::parse(&text) {
                    slot.pass_ended(pass, elapsed, &mut self.stream);
                }
            }
            (JobEvent::MetadataWritten, _) => self.units.note_metadata(pid, time, roster),
            (JobEvent::Ended { cpu }, Some(slot)) => {
                self.units.end(pid, time, cpu, roster);
                slot.end(elapsed, cpu, &mut self.stream);
            }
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
