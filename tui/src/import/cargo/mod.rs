//! A running cargo build: a worker for each job slot, a function for each crate, and rustc's passes.
//!
//! ```text
//! cargo ─ wrapper (one for each rustc) ─▶ journal ─ slot, running, passes ─▶ messages
//! ```

mod books;
mod journal;
mod passes;
mod running;
mod setup;
mod slot;

use std::fs::File;
use std::io::{BufRead, BufReader};

use foldhash::HashSet;
use phasetop_protocol::message::{Hello, Origin, Sample};
use phasetop_protocol::tally::Sink;
use phasetop_protocol::{Message, Nanos, Pid, StreamId, WorkerId};

use super::outlet;
use super::processes::{Clock, Member, Tree};
use super::time_passes::line::{self, Line};
use crate::source::Sender;
use books::Books;
use journal::{Entry, Job, News};
pub use setup::{Journal, prepare};
use slot::Slot;

pub struct Build {
    journal: BufReader<File>,
    /// The start of an entry whose end has not been written yet.
    partial: Vec<u8>,
    cargo: Pid,
    clock: Clock,
    books: Books,
    slots: Vec<Slot>,
    /// The build scripts that run.
    scripts: HashSet<Pid>,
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
            cargo,
            clock,
            books: Books::new(outlet::open(stream, hello, sender)),
            slots: Vec::new(),
            scripts: HashSet::default(),
        }
    }

    /// Sends all that has happened up to the sample, which `tree` has just given.
    pub fn tick(&mut self, sample: Sample, tree: &Tree) {
        self.books.outlet.send(Message::Sample(sample));
        self.end_scripts(tree);
        while let Some(entry) = self.next_entry() {
            self.apply(entry);
        }
        self.start_scripts(tree, sample.time);
        // The journal may have grown since the sample.
        let now = self.slots.iter().map(Slot::reached).fold(sample.time, Nanos::max);
        self.slots.iter_mut().for_each(|slot| slot.flush(now, tree, &mut self.books));
        self.books.outlet.send(Message::Tick(now));
    }

    /// A build that was killed has no exit `code`. It gets no end, so that what was being compiled
    /// stays named.
    pub fn end(mut self, code: Option<i32>) {
        if self.slots.is_empty() && code == Some(0) {
            let text = "cargo compiled nothing: for a whole build, run `cargo clean` first";
            self.books.outlet.send(Message::warning(text));
        }
        if code.is_some() {
            self.books.outlet.send(Message::End(()));
        }
    }

    fn next_entry(&mut self) -> Option<Entry> {
        loop {
            self.journal.read_until(b'\n', &mut self.partial).ok()?;
            self.partial.ends_with(b"\n").then_some(())?;
            match serde_json::from_slice(&std::mem::take(&mut self.partial)) {
                Ok(entry) => return Some(entry),
                Err(_) => self.books.outlet.send(Message::warning(
                    "news of a compiler was lost: the temporary folder may be full",
                )),
            }
        }
    }

    fn apply(&mut self, Entry { pid, elapsed, news }: Entry) {
        let slot = self.slots.iter_mut().find(|slot| slot.pid() == Some(pid));
        match (news, slot) {
            (News::Started(job), _) => {
                let start = job.started.zip(self.clock.started).map(|(job, build)| job - build);
                let now = self.clock.now();
                self.start(pid, job, start.unwrap_or(now).min(now));
            }
            (News::Timer(text), Some(slot)) => {
                if let Line::Pass(pass) = line::parse(&text) {
                    slot.pass_ended(pass, elapsed, &mut self.books);
                }
            }
            (News::Ended(cpu), Some(slot)) => slot.end(elapsed, cpu, &mut self.books),
            (_, None) => {}
        }
    }

    fn start(&mut self, pid: Pid, job: Job, start: Nanos) {
        let free = self.slots.iter().position(|slot| slot.pid().is_none()).unwrap_or_else(|| {
            let id = WorkerId(self.slots.len() as u32 + 1);
            self.slots.push(Slot::new(id, start, &mut self.books));
            self.slots.len() - 1
        });
        self.slots[free].start(pid, job, start, &mut self.books);
    }

    /// Cargo runs build scripts itself, so they are known only from the samples that they are in.
    fn start_scripts(&mut self, tree: &Tree, now: Nanos) {
        let cargo = Some(self.cargo);
        let own = tree.members().iter().filter(|(_, member)| member.parent == cargo);
        for (&pid, package) in
            own.filter_map(|(pid, member)| Some((pid, scripted_package(member)?)))
        {
            if self.scripts.insert(pid) {
                let job = Job { name: format!("{package} (build script, run)"), ..Job::default() };
                self.start(pid, job, now);
            }
        }
    }

    fn end_scripts(&mut self, tree: &Tree) {
        for pid in self.scripts.extract_if(|pid| !tree.members().contains_key(pid)) {
            let slots = self.slots.iter_mut().filter(|slot| slot.pid() == Some(pid));
            slots.for_each(|slot| slot.end_unseen(&mut self.books));
        }
    }
}

/// A script is `target/debug/build/PACKAGE-HASH/build-script-build`.
fn scripted_package(member: &Member) -> Option<&str> {
    let program = member.program.as_deref()?;
    program.file_name()?.to_str()?.replace('_', "-").starts_with("build-script-").then_some(())?;
    Some(program.parent()?.file_name()?.to_str()?.rsplit_once('-')?.0)
}
