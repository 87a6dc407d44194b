//! Questions about the run as a whole: its length, its status, its title and its CPU time.

use phasetop_ledger::message::{Exit, Origin, RunFact};
use phasetop_ledger::{Measure, Nanos, Quality};
use phasetop_text::units::{count, duration, signal_name};

use super::process::Process;
use super::source::SourceRun;
use super::state::Model;
use super::status::Status;
use crate::language::Language;
use crate::range::TimeRange;

/// How a command ended, in a few words.
pub fn exit_text(exit: Exit) -> String {
    match exit {
        Exit::Signal(signal) => format!("killed by {}", signal_name(signal)),
        Exit::Status(status) => format!("exit status {status}"),
    }
}

impl Model {
    /// Whether any process has given its first totals.
    pub fn has_data(&self) -> bool {
        self.streams().any(|process| process.ledger.ticks > 0)
    }

    pub fn is_probed(&self) -> bool {
        self.processes.iter().any(|process| process.origin() == Origin::Probe)
    }

    /// The language of the probed program, as far as its stream shows it: only the macros of Rust
    /// and of C tell where a span is opened, and only Python's probe watches a GIL.
    pub fn language(&self) -> Option<Language> {
        let has_gil = |it: &Process| it.ledger.capabilities.measures.contains(&Measure::Gil);
        if self.processes.iter().any(has_gil) {
            Some(Language::Python)
        } else if self.has_rust_host() {
            Some(Language::Rust)
        } else {
            self.locations.iter().next().map(|_| Language::C)
        }
    }

    /// Whether the numbers have moments, and not only durations.
    pub fn has_timeline(&self) -> bool {
        self.streams().any(|process| process.origin() != Origin::Log)
    }

    /// The latest moment of the run that a process has reported.
    fn reached(&self, process: &Process) -> Nanos {
        self.offset(process) + process.ledger.now
    }

    /// The latest moment that any process has reached, up to the end of the range.
    pub fn now(&self) -> Nanos {
        let latest = self.streams().map(|process| self.reached(process)).max();
        self.within_range(latest.unwrap_or_default().max(self.dropped_end))
    }

    /// When a source's command ended, if that is not the end of one of its streams. Else 0.
    fn end_of_command(&self, source: &SourceRun) -> Nanos {
        source.command_length.map_or(Nanos::ZERO, |length| self.moment_of(source.started) + length)
    }

    pub(super) fn end_of_commands(&self) -> Nanos {
        self.sources.iter().map(|source| self.end_of_command(source)).max().unwrap_or_default()
    }

    /// The latest moment that each source has reached, up to the end of the range.
    pub(super) fn ends_of_sources(&self) -> impl Iterator<Item = Nanos> {
        let mut ends = Vec::from_iter(self.sources.iter().map(|it| self.end_of_command(it)));
        for process in self.streams() {
            ends[process.source.0] = ends[process.source.0].max(self.reached(process));
        }
        ends.into_iter().map(|end| self.within_range(end))
    }

    fn within_range(&self, moment: Nanos) -> Nanos {
        self.range.and_then(TimeRange::until).map_or(moment, |until| moment.min(until))
    }

    /// The length of the run so far, or of its range, where it is known.
    pub fn wall(&self) -> Option<Nanos> {
        let end = self.now().max(self.within_range(self.end_of_commands()));
        Some(end - self.range_start())
            .filter(|&now| self.has_data() && (self.has_timeline() || now > Nanos::ZERO))
    }

    /// When the run began, since the Unix epoch, if its source tells.
    pub fn started(&self) -> Option<Nanos> {
        self.epoch
    }

    pub fn status(&self) -> Status {
        let any = |status| self.streams().any(|process| process.status() == status);
        let has_command = self.sources.iter().any(|source| source.command.is_some());
        let was_killed = |source: &SourceRun| matches!(source.exit, Some(Exit::Signal(_)));
        if any(Status::Running) || (!self.is_done && (has_command || self.processes.is_empty())) {
            Status::Running
        } else if any(Status::CutOff) || self.sources.iter().any(was_killed) {
            Status::CutOff
        } else {
            Status::Finished
        }
    }

    /// A sentence on the processes that were cut off, if the run went on to its own end without them.
    pub fn casualties(&self) -> Option<String> {
        let alike = |status| self.streams().filter(move |one| one.status() == status);
        let ends = |status| alike(status).map(|process| self.reached(process));
        let last = ends(Status::CutOff).max().filter(|_| self.status() == Status::CutOff)?;
        let went_on = match self.exit() {
            Some(Exit::Signal(_)) => false,
            Some(Exit::Status(_)) if self.sources[0].command_length.is_some() => true,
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

    /// How many sources are shown together. It is 0 for a source that is alone.
    pub fn source_count(&self) -> usize {
        self.sources.len() - 1
    }

    /// What is watched, in a few words.
    pub fn title(&self) -> String {
        let is_script = self.sources[0].command_length.is_some() || self.sources[0].tree.is_some();
        let counts = self.processes().iter().map(Process::process_count);
        let processes = counts.fold(0, u64::saturating_add);
        match (self.processes(), self.command()) {
            _ if self.source_count() > 1 && self.is_range_empty() => {
                format!("{} sources", self.source_count())
            }
            (_, Some(command)) if self.is_range_empty() => command.into(),
            ([one], Some(command)) if is_script && !one.has_exited => {
                format!("{command} › {}", one.title())
            }
            ([one], _) => one.title(),
            ([], command) => command.unwrap_or_default().into(),
            (_, Some(command)) => format!("{command} · {processes} processes"),
            (_, None) if self.source_count() > 1 => {
                format!("{} sources · {processes} processes", self.source_count())
            }
            (all, None) => format!("{} · {processes} processes", all[0].label()),
        }
    }

    /// The command that is watched, if that is the one source.
    pub fn command(&self) -> Option<&str> {
        self.sources.only()?.command()
    }

    /// How that command ended, if it has.
    pub fn exit(&self) -> Option<Exit> {
        self.sources.only()?.exit
    }

    pub fn exit_text(&self) -> Option<String> {
        self.exit().map(exit_text)
    }

    /// The warnings that belong to no stream, for a snapshot.
    pub(crate) fn warning_facts(&self) -> impl Iterator<Item = RunFact> {
        self.run_warnings.sentences().map(RunFact::Warning)
    }

    /// CPU time so far. A command's tree includes its probed processes, as of its latest sample.
    /// Any other tree may include a brief probed process, so the two have no sum. A command that
    /// has a probe of its own has no tree, and what it starts is known only from the build's log.
    pub fn cpu(&self) -> Option<Nanos> {
        let of_source = |(source, processes): (&SourceRun, Vec<&Process>)| {
            let is_alike = |process: &Process| process.origin() == processes[0].origin();
            let each = processes.iter().map(|one| one.ledger.sample.cpu.filter(|_| is_alike(one)));
            let of_tree = source.tree.as_ref().and_then(|tree| tree.ledger.sample.cpu);
            let of_children = self.cpu_with_children(source, &processes);
            each.sum::<Option<Nanos>>().max(of_tree).max(of_children)
        };
        self.processes_by_source().into_iter().map(of_source).reduce(|a, b| Some(a? + b?))?
    }

    /// Cores in use lately, over the processes that run.
    pub fn cores(&self) -> Option<f64> {
        let cores = |process: &Process| {
            let ledger = (process.status() == Status::Running).then_some(&process.ledger)?;
            ledger.cpu.cores(ledger.now, ledger.sample.cpu)
        };
        let of_source = |(source, processes): (&SourceRun, Vec<&Process>)| {
            let sum = processes.into_iter().filter_map(cores).reduce(|a, b| a + b);
            sum.into_iter().chain(source.tree.as_deref().and_then(cores)).reduce(f64::max)
        };
        self.processes_by_source().into_iter().filter_map(of_source).reduce(|a, b| a + b)
    }

    /// How many single spans the sources left out. The totals include them.
    pub fn thinned_spans(&self) -> u64 {
        self.processes.iter().map(|process| process.thinned_spans).fold(0, u64::saturating_add)
    }

    /// The quality of anything that is added up over all processes: at-least if any lacks events.
    pub fn completeness(&self) -> Quality {
        self.processes.iter().map(Process::completeness).fold(Quality::Exact, Quality::combine)
    }
}
