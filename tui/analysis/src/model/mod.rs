//! Everything known of a run, from one process or many, and the questions asked of it.
//!
//! It knows nothing of terminals, or of where its events come from. Ids outside [`Process`] are
//! those of [`Model::names`], in which all processes' names are merged.

mod counters;
mod functions;
mod memory;
mod memprof;
mod merge;
mod output;
mod phases;
mod process;
mod rss;
mod streams;
#[cfg(test)]
mod tests;
mod warnings;
mod workers;

use foldhash::HashMap;
use phasetop_protocol::catalog::Catalog;
use phasetop_protocol::message::{Exit, Origin, RunFact};
use phasetop_protocol::{Message, Nanos, PathId, Pid, StreamId};

use crate::event::Event;
use crate::units::{count, duration, signal_name};
pub use counters::CounterRow;
pub use functions::{Function, FunctionQuery, PhaseFilter, Ranking, Sort};
pub use memory::{Allocations, cold_bytes};
pub use memprof::{Class, Thresholds};
pub use output::Output;
pub use phases::{Summary, Timer};
pub use process::Process;
pub use rss::RssSeries;
use streams::Census;
use warnings::Notes;
pub use workers::{Worker, WorkerNumber};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    Finished,
    /// Some process stopped without ending its run: it was killed, or its stream was lost.
    CutOff,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Finished => "finished",
            Self::CutOff => "cut-off",
        }
    }
}

/// A verbose line, with the model's ids.
pub struct VerboseLine<'a> {
    pub time: Nanos,
    pub worker: Option<Worker<'a>>,
    pub path: PathId,
    pub function: &'a str,
    pub text: &'a str,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub names: Catalog,
    /// One for each stream. The command's tree of processes comes first, if there is one.
    processes: Vec<Process>,
    by_stream: HashMap<StreamId, usize>,
    /// The start and the stream of the latest probe with each process id.
    latest_by_pid: HashMap<Pid, (Nanos, StreamId)>,
    open: Census,
    closed: Census,
    has_withdrawn_tree: bool,
    /// Processes that have ended are not merged, because their single spans are wanted.
    pub keeps_every_process: bool,
    /// The earliest start of any process, since the Unix epoch.
    epoch: Option<Nanos>,
    workers_seen: u32,
    notes: Notes,
    has_cut_names: bool,
    pinned: Vec<String>,
    /// The command that is watched, if that is the source.
    pub command: Option<String>,
    /// How long it ran, once it has ended, if none of the processes is the command itself.
    command_length: Option<Nanos>,
    pub output: Output,
    /// The command is stopped until it is given the terminal, as at a password prompt.
    pub wants_terminal: bool,
    pub exit: Option<Exit>,
    pub failure: Option<String>,
    /// While a file is being loaded, how much of it is, from 0 to 1.
    pub progress: Option<f64>,
    pub is_done: bool,
}

impl Model {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Messages(stream, messages) => {
                messages.into_iter().for_each(|message| self.apply_message(stream, message));
            }
            Event::Closed(stream) => self.close(stream),
            Event::Warning(text) => self.notes.add(&text),
            Event::Output(bytes) => self.output.push(&bytes),
            Event::WantsTerminal(wants_terminal) => self.wants_terminal = wants_terminal,
            Event::Exited(exit) => (self.exit, self.wants_terminal) = (Some(exit), false),
            Event::Failed(why) => self.failure = self.failure.take().or(Some(why)),
            Event::Progress(done) => self.progress = Some(done),
            Event::Done => (self.is_done, self.progress) = (true, None),
        }
    }

    pub fn apply_message(&mut self, stream: StreamId, message: Message) {
        match message {
            Message::Lost(()) => self.apply(Event::Closed(stream)),
            Message::Run(RunFact::Command(title)) => self.command = Some(title),
            Message::Run(RunFact::Exit(exit)) => self.exit = Some(exit),
            Message::Run(RunFact::Warning(text)) => self.notes.add(&text),
            Message::Run(RunFact::Length(length)) => self.command_length = Some(length),
            Message::Build(_) => {}
            message => self.apply_to_process(stream, message),
        }
    }

    /// Names the functions that are never merged into `(other)`.
    pub fn pin(&mut self, functions: Vec<String>) {
        self.processes
            .iter_mut()
            .for_each(|process| process.ledger.functions.pin(functions.clone()));
        self.pinned = functions;
    }

    /// Whether any process has given its first totals.
    pub fn has_data(&self) -> bool {
        self.processes.iter().any(|process| process.ledger.ticks > 0)
    }

    pub fn is_probed(&self) -> bool {
        self.processes.iter().any(|process| process.origin() == Origin::Probe)
    }

    /// Whether the numbers have moments, and not only durations.
    pub fn has_timeline(&self) -> bool {
        self.processes.iter().any(|process| process.origin() != Origin::Log)
    }

    /// Where a process's moment 0 lies in the run.
    pub fn offset(&self, process: &Process) -> Nanos {
        process.started().zip(self.epoch).map_or(Nanos::ZERO, |(started, epoch)| started - epoch)
    }

    /// The latest moment of the run that a process has told of.
    fn reached(&self, process: &Process) -> Nanos {
        self.offset(process) + process.ledger.now
    }

    /// The latest moment that any process has reached.
    pub fn now(&self) -> Nanos {
        self.processes.iter().map(|process| self.reached(process)).max().unwrap_or_default()
    }

    /// The run's length so far, where it is known.
    pub fn wall(&self) -> Option<Nanos> {
        Some(self.now().max(self.command_length.unwrap_or_default()))
            .filter(|&now| self.has_data() && (self.has_timeline() || now > Nanos::ZERO))
    }

    pub fn status(&self) -> Status {
        let any = |status| self.processes.iter().any(|process| process.status() == status);
        let awaits_more = !self.is_done && (self.command.is_some() || self.processes.is_empty());
        if any(Status::Running) || awaits_more {
            Status::Running
        } else if any(Status::CutOff) || matches!(self.exit, Some(Exit::Signal(_))) {
            Status::CutOff
        } else {
            Status::Finished
        }
    }

    /// Says which processes were cut off, if the run went on to its own end without them.
    pub fn casualties(&self) -> Option<String> {
        let alike = |status| self.processes.iter().filter(move |one| one.status() == status);
        let ends = |status| alike(status).map(|process| self.reached(process));
        let last = ends(Status::CutOff).max().filter(|_| self.status() == Status::CutOff)?;
        let went_on = match self.exit {
            Some(Exit::Signal(_)) => false,
            Some(Exit::Status(_)) if self.command_length.is_some() => true,
            _ => ends(Status::Finished).any(|end| end > last),
        };
        went_on.then(|| {
            match alike(Status::CutOff).map(Process::process_count).fold(0, u64::saturating_add) {
                1 => format!("1 process was cut off at {}", duration(last)),
                many => {
                    format!(
                        "{} processes were cut off, the last at {}",
                        count(many),
                        duration(last)
                    )
                }
            }
        })
    }

    /// What is watched, in a few words.
    pub fn title(&self) -> String {
        let is_script = self.command_length.is_some() || self.tree_over_probes().is_some();
        let counts = self.processes().iter().map(Process::process_count);
        let processes = counts.fold(0, u64::saturating_add);
        match (self.processes(), &self.command) {
            ([one], Some(command)) if is_script && !one.has_exited => {
                format!("{command} › {}", one.title())
            }
            ([one], _) => one.title(),
            ([], command) => command.clone().unwrap_or_default(),
            (_, Some(command)) => format!("{command} · {processes} processes"),
            (all, None) => format!("{} · {processes} processes", all[0].label()),
        }
    }

    /// How the watched command ended, if it has.
    pub fn exit_text(&self) -> Option<String> {
        Some(match self.exit? {
            Exit::Signal(signal) => format!("killed by {}", signal_name(signal)),
            Exit::Status(status) => format!("exit status {status}"),
        })
    }

    /// What is known of the run apart from its streams.
    pub fn facts(&self) -> impl Iterator<Item = RunFact> {
        let command = self.command.clone().map(RunFact::Command).into_iter();
        let warnings = self.notes.sentences().map(RunFact::Warning);
        let end = [self.exit.map(RunFact::Exit), self.command_length.map(RunFact::Length)];
        command.chain(end.into_iter().flatten()).chain(warnings)
    }

    /// CPU time so far. A command's tree includes its probed processes, as of its latest sample.
    /// Any other tree may include a brief probed process, so the two have no sum.
    pub fn cpu(&self) -> Option<Nanos> {
        let origin = self.processes().first()?.origin();
        let alike = |process: &Process| process.origin() == origin;
        let each = self.processes().iter().map(|one| one.ledger.sample.cpu.filter(|_| alike(one)));
        let of_tree = self.tree_over_probes().and_then(|tree| tree.ledger.sample.cpu);
        each.sum::<Option<Nanos>>().max(of_tree)
    }

    /// Cores in use lately, over the processes that run.
    pub fn cores(&self) -> Option<f64> {
        let cores = |process: &Process| {
            let ledger = (process.status() == Status::Running).then_some(&process.ledger)?;
            ledger.cpu.cores(ledger.now, ledger.sample.cpu)
        };
        let sum = self.processes().iter().filter_map(cores).reduce(|a, b| a + b);
        sum.into_iter().chain(self.tree_over_probes().and_then(cores)).reduce(f64::max)
    }

    /// Spans left out of the detail. The totals include them.
    pub fn thinned_spans(&self) -> u64 {
        self.processes.iter().map(|process| process.thinned_spans).fold(0, u64::saturating_add)
    }

    /// Oldest first.
    pub fn verbose_lines(&self) -> Vec<VerboseLine<'_>> {
        let lines = self.processes.iter().flat_map(|process| {
            process.ledger.verbose.lines().iter().map(|line| VerboseLine {
                time: self.offset(process) + line.time,
                worker: self.worker(process, line.worker),
                path: process.path(line.path),
                function: &line.function,
                text: &line.text,
            })
        });
        let mut lines: Vec<VerboseLine<'_>> = lines.collect();
        lines.sort_by_key(|line| line.time);
        lines
    }

    pub fn verbose_dropped(&self) -> u64 {
        self.processes
            .iter()
            .map(|process| process.ledger.verbose.dropped())
            .fold(0, u64::saturating_add)
    }
}
