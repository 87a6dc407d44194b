//! One stream's ledger, and the tables that turn its ids into the model's.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use phasetop_ledger::catalog::Catalog;
use phasetop_ledger::ledger::{Inconsistent, Ledger};
use phasetop_ledger::limits::Retention;
use phasetop_ledger::message::Origin;
use phasetop_ledger::sizes::{SizeBin, Timed};
use phasetop_ledger::totals::{FunctionTimes, add_count};
use phasetop_ledger::{
    Bytes, CounterId, Measures, Message, Nanos, PathId, PhaseId, Pid, Quality, StreamId, WorkerId,
};
use phasetop_ledger::{Measure, name};

use super::status::Status;
use crate::range::Narrower;

/// A stream that stops without its end is taken to have called `exec` if another probe with its
/// process id starts within this long. No stream can report an `exec`, so this is an inference:
/// it assumes that no other process gets the same id so soon.
const EXEC_GAP: Nanos = Nanos::from_secs(2);
/// A stream's time and its start are read from two clocks, which may disagree by this much.
const CLOCK_SLACK: Nanos = Nanos::from_millis(20);

/// A position in the model's list of sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SourceId(pub usize);

/// How much the model keeps of each process.
#[derive(Clone, Debug)]
pub(super) struct Keeping {
    pub retention: Retention,
    /// The functions that are never merged into `(other)`.
    pub pinned: Vec<String>,
    /// Whether the oldest processes that have ended are merged into one.
    pub merges_ended: bool,
}

impl Default for Keeping {
    fn default() -> Self {
        Self { retention: Retention::VIEWER, pinned: Vec::new(), merges_ended: true }
    }
}

/// Tells workers apart over all processes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct WorkerNumber(pub u32);

impl WorkerNumber {
    pub const OTHER: Self = Self(0);
}

impl fmt::Display for WorkerNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug)]
pub struct Process {
    pub stream: StreamId,
    /// The ids in it are the stream's own. [`Self::path`] and the like turn them into the model's.
    pub ledger: Ledger,
    pub(crate) source: SourceId,
    source_name: Option<Arc<str>>,
    /// How many processes that have ended are summed up in this one, or 0 for a real process.
    pub(crate) merged: u64,
    pub(super) is_closed: bool,
    pub(super) has_cut_names: bool,
    /// The process was seen to exit normally, after its stream had stopped.
    pub(super) has_exited: bool,
    /// When the next probe with this process id started, in this stream's time.
    pub(super) successor: Option<Nanos>,
    /// Some of the stream was skipped, and made up for by a snapshot.
    pub(super) has_gap: bool,
    pub(super) thinned_spans: u64,
    /// What its messages pass through, if the model has a range.
    pub(super) narrower: Narrower,
    phases: Vec<PhaseId>,
    paths: Vec<PathId>,
    counters: Vec<CounterId>,
    workers: HashMap<WorkerId, WorkerNumber>,
}

impl Process {
    pub(super) fn new(
        stream: StreamId,
        source: SourceId,
        source_name: Option<Arc<str>>,
        keeping: &Keeping,
    ) -> Self {
        let mut ledger = Ledger::new(keeping.retention);
        ledger.functions.pin(keeping.pinned.clone());
        Self {
            stream,
            ledger,
            source,
            source_name,
            merged: 0,
            is_closed: false,
            has_cut_names: false,
            has_exited: false,
            successor: None,
            has_gap: false,
            thinned_spans: 0,
            narrower: Narrower::default(),
            phases: vec![PhaseId::OTHER],
            paths: vec![PathId::ROOT, PathId::OTHER],
            counters: vec![CounterId::OTHER],
            workers: HashMap::default(),
        }
    }

    pub(super) fn apply(
        &mut self,
        message: Message,
        names: &mut Catalog,
        workers_seen: &mut u32,
    ) -> Result<(), Inconsistent> {
        self.has_cut_names |= has_cut_name(&message);
        match &message {
            Message::Phase(phase) => {
                let merged = names.intern_phase(&phase.name, phase.site, &mut |_| {});
                extend(&mut self.phases, phase.id.index(), merged);
            }
            Message::Path(path) => {
                let known =
                    (self.paths.get(path.parent.index()), self.phases.get(path.phase.index()));
                if let (Some(&parent), Some(&phase)) = known {
                    extend(
                        &mut self.paths,
                        path.id.index(),
                        names.intern_path(parent, phase, &mut |_| {}),
                    );
                }
            }
            Message::WaitPhase(phase) => _ = names.mark_wait(self.phase(*phase)),
            Message::Counter(counter) => {
                extend(
                    &mut self.counters,
                    counter.id.index(),
                    names.intern_counter(&counter.name, &mut |_| {}),
                );
            }
            Message::Worker(worker) if worker.id != WorkerId::OTHER => {
                self.workers.entry(worker.id).or_insert_with(|| {
                    *workers_seen = workers_seen.saturating_add(1);
                    WorkerNumber(*workers_seen)
                });
            }
            Message::Snapshot(()) => self.has_gap |= self.ledger.ticks > 0,
            Message::Spans(spans) => {
                self.thinned_spans = self.thinned_spans.saturating_add(spans.thinned)
            }
            // Forget the numbers of workers that have been merged away.
            Message::Tick(_)
                if self.workers.len() > 2 * self.ledger.workers().len() + 1024
                    && !self.ledger.is_mid_snapshot() =>
            {
                self.workers.retain(|id, _| self.ledger.workers().contains_key(id));
            }
            _ => {}
        }
        self.ledger.apply(message)
    }

    pub fn phase(&self, own: PhaseId) -> PhaseId {
        self.phases.get(own.index()).copied().unwrap_or(PhaseId::OTHER)
    }

    pub fn path(&self, own: PathId) -> PathId {
        self.paths.get(own.index()).copied().unwrap_or(PathId::OTHER)
    }

    pub fn counter(&self, own: CounterId) -> CounterId {
        self.counters.get(own.index()).copied().unwrap_or(CounterId::OTHER)
    }

    /// The same bin with the model's ids.
    pub(super) fn size_bin(&self, own: SizeBin) -> SizeBin {
        let timed = match own.timed {
            Timed::Phase(phase) => Timed::Phase(self.phase(phase)),
            Timed::Run(path) => Timed::Run(self.path(path)),
        };
        SizeBin { timed, ..own }
    }

    pub fn worker_number(&self, own: WorkerId) -> WorkerNumber {
        self.workers.get(&own).copied().unwrap_or(WorkerNumber::OTHER)
    }

    /// How many workers the stream has named, less some that have been merged away.
    pub(super) fn named_workers(&self) -> usize {
        self.workers.len()
    }

    /// Whether the stream has named a worker, a phase or a counter.
    pub(super) fn has_named_anything(&self) -> bool {
        !self.workers.is_empty() || self.phases.len() > 1 || self.counters.len() > 1
    }

    /// Whether its stream has stopped, with its end or without.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether every id of this stream is the same as the model's.
    pub(super) fn has_ids_of(&self, names: &Catalog) -> bool {
        self.phases.iter().copied().eq(names.phases().take(self.phases.len()))
            && self.paths.iter().copied().eq(names.paths().take(self.paths.len()))
            && self.counters.iter().copied().eq(names.counters().take(self.counters.len()))
    }

    /// Adds one of this process's functions to sums that have the model's ids.
    pub(super) fn add_function_times(&self, own: &FunctionTimes, sums: &mut FunctionTimes) {
        sums.cost += own.cost;
        sums.total += own.total;
        sums.recursive += own.recursive;
        sums.max = sums.max.max(own.max);
        sums.measures += &own.measures;
        sums.quality = sums.quality.combine(own.quality);
        for &(path, cost) in &own.paths {
            sums.add_path(self.path(path), cost);
        }
        for &(counter, value) in &own.counters {
            add_count(&mut sums.counters, self.counter(counter), value);
        }
        for &bin in &own.sizes {
            self.size_bin(bin).add_to_function(&mut sums.sizes);
        }
    }

    /// The quality of anything that is added up in this process: at-least if it lacks events.
    pub fn completeness(&self) -> Quality {
        if self.is_short() || self.ledger.has_lost_events {
            Quality::AtLeast
        } else {
            Quality::Exact
        }
    }

    /// A row's measures as they are shown, from those that this process has sent for it.
    ///
    /// A measure that the process keeps is 0 where it has no value. A probe sends only the time off
    /// the CPU, so the rest of `self_time` was on it. No part of the self time is more than the whole,
    /// which an estimate, or a reading just after a tick, could otherwise be.
    pub(super) fn completed(&self, sent: &Measures, self_time: Nanos) -> Measures {
        let kept = &self.ledger.capabilities.measures;
        let part = |measure, most: Nanos| Nanos(sent.get(measure).unwrap_or(0)).min(most);
        let blocked = part(Measure::Blocked, self_time);
        let runnable = part(Measure::Runnable, self_time - blocked);
        let known = Measure::ALL.iter().copied().filter_map(|measure| {
            let value = match measure {
                // A system that cannot tell why a thread was off the CPU sends all of that as blocked.
                Measure::Blocked if !kept.contains(&measure) => return None,
                _ if !kept.contains(&measure) => return Some((measure, sent.get(measure)?)),
                Measure::Cpu => sent.get(measure).map_or(self_time - blocked - runnable, Nanos),
                Measure::Runnable => runnable,
                Measure::Blocked => blocked,
                Measure::Gil => part(measure, blocked),
                Measure::Wait => part(measure, self_time),
                _ => part(measure, Nanos::MAX),
            };
            Some((measure, value.0))
        });
        known.collect()
    }

    /// How many processes this one stands for.
    pub(super) fn process_count(&self) -> u64 {
        self.merged.max(1)
    }

    pub fn status(&self) -> Status {
        match (self.ledger.is_finished || self.is_short(), self.is_closed) {
            (true, _) => Status::Finished,
            (false, true) => Status::CutOff,
            (false, false) => Status::Running,
        }
    }

    /// Whether the program ended well but its stream did not, so that its last spans are missing.
    pub fn is_short(&self) -> bool {
        !self.ledger.is_finished && (self.has_exited || self.has_called_exec())
    }

    /// A stream that goes on after its successor has started belongs to another process, in a pid
    /// namespace of its own.
    pub(super) fn has_called_exec(&self) -> bool {
        let now = self.ledger.now;
        !self.ledger.is_finished
            && self
                .successor
                .is_some_and(|next| now <= next + CLOCK_SLACK && next - now <= EXEC_GAP)
    }

    /// The messages that follow a snapshot of this process, to say how its stream stopped.
    pub fn closing_messages(&self) -> impl Iterator<Item = Message> {
        let lost = self.is_closed.then_some(Message::Lost(()));
        lost.into_iter().chain((self.is_closed && self.is_short()).then_some(Message::End(())))
    }

    /// Whether the model holds only part of a snapshot of this process, and the rest is to come.
    pub fn is_mid_snapshot(&self) -> bool {
        !self.is_closed && self.ledger.is_mid_snapshot()
    }

    /// The latest RSS, or `None` once the process has ended.
    pub fn rss(&self) -> Option<Bytes> {
        self.ledger.sample.rss.filter(|_| self.status() == Status::Running)
    }

    pub fn label(&self) -> &str {
        self.ledger.hello.as_ref().map_or("", |hello| &hello.label)
    }

    /// Which source it is from, where several are shown together.
    pub fn source(&self) -> Option<&str> {
        self.source_name.as_deref()
    }

    /// Its label, after its source where there are several.
    pub fn full_label(&self) -> String {
        let label = self.label();
        self.source().map_or_else(|| label.into(), |source| format!("{source} › {label}"))
    }

    pub fn pid(&self) -> Option<Pid> {
        self.ledger.hello.as_ref()?.pid
    }

    pub fn origin(&self) -> Origin {
        self.ledger.hello.as_ref().map_or(Origin::Probe, |hello| hello.origin)
    }

    pub(super) fn started(&self) -> Option<Nanos> {
        self.ledger.hello.as_ref()?.started
    }

    pub fn title(&self) -> String {
        let pid = self.pid().map(|pid| format!(" · pid {pid}"));
        self.full_label() + &pid.unwrap_or_default()
    }
}

/// Notes the model's id for the stream's next id. A snapshot names known ids again, which adds nothing.
fn extend<Id>(merged_ids: &mut Vec<Id>, own: usize, merged: Id) {
    if own == merged_ids.len() {
        merged_ids.push(merged);
    }
}

fn has_cut_name(message: &Message) -> bool {
    name::was_cut(match message {
        Message::Phase(phase) => &phase.name,
        Message::Counter(counter) => &counter.name,
        Message::Function(change) => &change.name,
        Message::FunctionTotal((total, _)) => &total.name,
        _ => "",
    })
}
