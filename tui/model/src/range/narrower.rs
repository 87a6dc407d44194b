//! Narrows one stream: decides for each message whether it passes, waits or is dropped.

use std::collections::BTreeMap;
use std::ops::Range;

use phasetop_ledger::catalog::Catalog;
use phasetop_ledger::message::{
    ChangeMessage, Classified, FramingMessage, NameMessage, Origin, TotalMessage, Work,
};
use phasetop_ledger::resource::LockState;
use phasetop_ledger::sizes::SizeBin;
use phasetop_ledger::totals::{Cost, FunctionTotal, RssSeen};
use phasetop_ledger::{Message, Nanos, WorkerId};

use super::edges::Edges;
use super::enclosing::EnclosingFunctions;
use super::imported::ImportNarrower;
use super::interval::IntervalChanges;
use super::levels::{GaugeNarrower, HeapNarrower, ReportedRss, SampleNarrower};
use super::locks::{self, TickChanges};
use super::worker::{StreamContext, SuspendedNarrower, WorkerNarrower};

#[derive(Clone, Debug, Default)]
pub struct Narrower {
    pub edges: Edges,
    pub enclosing: EnclosingFunctions,
    /// The latest tick, whether or not it was in the range.
    pub reached: Nanos,
    /// The range in the stream's own time, as the latest call gave it.
    pub(super) range: Range<Nanos>,
    /// What the current call will return.
    pub(super) out: Vec<Message>,
    origin: Option<Origin>,
    pub(super) workers: BTreeMap<WorkerId, WorkerNarrower>,
    pub(super) samples: SampleNarrower,
    pub(super) gauges: GaugeNarrower,
    pub(super) heap: HeapNarrower,
    reported_rss: ReportedRss,
    suspended: SuspendedNarrower,
    imported: ImportNarrower,
    tick_changes: TickChanges,
    /// The sized runs that have ended since the latest tick.
    sizes: Vec<SizeBin>,
    pub(super) lock_state: LockState,
    /// For how long a quota had stopped the process before the range.
    pub(super) throttled_before: Nanos,
    /// The messages of a snapshot that is not whole yet.
    snapshot: Option<Vec<Classified>>,
    /// The end of a snapshot that stands for the start of the range. Only what follows it has detail.
    pub(super) detail_from: Nanos,
    /// The busy time of all workers so far, and the end of their latest interval.
    pub(super) busy: Nanos,
    worked_until: Nanos,
    pub(super) is_past_range: bool,
}

impl Narrower {
    /// The messages that take the place of `message`. `range` and `names` are the stream's own.
    pub fn pass(&mut self, message: Message, range: Range<Nanos>, names: &Catalog) -> Vec<Message> {
        self.range = range.start.max(self.detail_from)..range.end;
        match (message.classify(), &mut self.snapshot) {
            (Classified::Framing(message), _) => self.pass_framing(message),
            (Classified::Name(message), _) => self.pass_name(message),
            (message @ (Classified::Run(_) | Classified::Request(_)), _) => self.keep(message),
            (message @ (Classified::Change(_) | Classified::Total(_)), Some(snapshot)) => {
                snapshot.push(message);
            }
            (Classified::Change(message), None) => self.pass_change(message, names),
            (Classified::Total(message), None) => self.pass_total(message),
        }
        std::mem::take(&mut self.out)
    }

    /// What RSS did while a function of this stream's ledger ran. It holds without a range too.
    pub fn rss_of(&self, function: &FunctionTotal) -> RssSeen {
        self.reported_rss.of(function)
    }

    /// All the CPU time that the stream has reported, unless it goes on after the range.
    pub fn last_cpu(&self) -> Option<Nanos> {
        self.samples.whole_cpu().filter(|_| !self.is_past_range)
    }

    pub(super) fn keep(&mut self, message: impl Into<Message>) {
        self.out.push(message.into());
    }

    /// Keeps a message unless the stream has left the range behind.
    fn keep_until_end(&mut self, message: impl Into<Message>) {
        if !self.is_past_range {
            self.keep(message);
        }
    }

    fn pass_framing(&mut self, message: FramingMessage) {
        use FramingMessage::*;
        match message {
            Hello(ref hello) => {
                self.origin = Some(hello.origin);
                self.keep(message);
            }
            Stream(_) | Source(_) | Lost(()) => self.keep(message),
            Snapshot(()) => self.snapshot = Some(Vec::new()),
            Tick(time) => match self.snapshot.take() {
                Some(snapshot) => self.close_snapshot(snapshot, time),
                None => self.tick(time),
            },
            End(()) => self.keep_until_end(message),
        }
    }

    fn pass_name(&mut self, message: NameMessage) {
        use NameMessage::*;
        match (message, &mut self.snapshot) {
            // A ledger keeps these when a snapshot replaces all else.
            (message @ (Phase(_) | Path(_) | Counter(_) | WaitPhase(_)), _) => self.keep(message),
            (message, Some(snapshot)) => snapshot.push(Classified::Name(message)),
            (Worker(name), None) => self.workers.entry(name.id).or_default().introduce(name, false),
            (message @ (Resource(_) | Gauge(_) | Location(_) | Capabilities(_)), None) => {
                self.keep_until_end(message);
            }
        }
    }

    /// Adds to a worker's current interval.
    fn hold(&mut self, worker: WorkerId, add: impl FnOnce(&mut IntervalChanges)) {
        if let Some(worker) = self.workers.get_mut(&worker) {
            add(&mut worker.held);
        }
    }

    fn pass_change(&mut self, message: ChangeMessage, names: &Catalog) {
        use ChangeMessage::*;
        match message {
            Measures(changes) if changes.worker == WorkerId::OTHER => {
                self.tick_changes.measures.push(changes);
            }
            Function(change)
                if (change.times.cost, change.times.total) == (Cost::default(), Nanos::ZERO)
                    && !change.times.measures.is_empty() =>
            {
                self.tick_changes.functions.push(change);
            }
            Sizes(bins) => self.sizes.extend(bins),
            ResourceUse(uses) => self.tick_changes.uses.extend(uses),
            Conflicts(conflicts) => self.tick_changes.conflicts.extend(conflicts),

            // A worker's interval goes by its own times, since it may be reported after later ticks.
            Paths(changes) => self.hold(changes.worker, |held| held.paths.extend(changes.rows)),
            Function(change) => self.hold(change.worker, |held| held.functions.push(change)),
            Counts(changes) => self.hold(changes.worker, |held| held.counts.push(changes)),
            Measures(changes) => self.hold(changes.worker, |held| held.measures.push(changes)),
            PageFaults(faults) => self.hold(faults.worker, |held| held.page_faults.push(faults)),
            OpenSpans(stacks) => self.hold(stacks.worker, |held| held.stacks = Some(stacks)),
            Spans(spans) => self.hold(spans.worker, |held| {
                held.spans.extend(spans.spans);
                held.thinned = held.thinned.saturating_add(spans.thinned);
            }),
            Work(work) => self.close_interval(work, names),
            WaitPeriods((id, mut periods)) => {
                locks::clip_periods(&mut periods, &self.range);
                if let Some(worker) = self.workers.get_mut(&id).filter(|_| !periods.is_empty()) {
                    worker.announce(&self.range, &mut self.out);
                    self.keep(WaitPeriods((id, periods)));
                }
            }

            // A long dump may arrive well after the ticks between which it was written.
            Verbose(ref line) if self.range.contains(&line.time) => self.keep(message),
            Verbose(_) => {}
            VerboseDropped(_) if self.reached < self.range.start => {}
            Need(ref need) => {
                if let Some(need) = need {
                    self.enclosing.note_need(need);
                }
                self.keep(message);
            }
            // An importer, or the watcher of a build, says at the end what the whole run lacks.
            Warning(_) | EventsLost(()) if self.origin != Some(Origin::Probe) => self.keep(message),
            VerboseDropped(_) | Warning(_) | EventsLost(()) | FunctionsThinned(()) => {
                self.keep_until_end(message);
            }

            LockState(later) if self.is_past_range => {
                self.out.extend(locks::withdraw_resolved(&mut self.lock_state, &later));
            }
            Sample(_) | GaugeReadings(_) | Processors(_) | Progress(_) if self.is_past_range => {}
            Progress(_) => self.keep(message),
            LockState(state) => {
                self.lock_state = state.clone();
                self.keep(LockState(state));
            }
            Sample(sample) => self.samples.pass(sample, &self.range, &mut self.out),
            GaugeReadings(readings) => self.gauges.pass(readings, &self.range, &mut self.out),
            Processors(mut processors) => {
                if self.reached < self.range.start {
                    self.throttled_before = processors.throttled;
                }
                processors.throttled = processors.throttled - self.throttled_before;
                self.keep(Processors(processors));
            }
        }
    }

    /// Takes a total that is not part of a snapshot.
    fn pass_total(&mut self, message: TotalMessage) {
        use TotalMessage::*;
        match message {
            Heap(mut contexts) => {
                self.heap.narrow(&mut contexts, self.reached < self.range.start);
                self.keep_until_end(Heap(contexts));
            }
            Import(_) if self.range.start == Nanos::ZERO && self.worked_until < self.range.end => {
                self.keep(message);
            }
            Import(fact) => {
                self.out.extend(self.imported.narrow(*fact).into_iter().map(Message::from))
            }
            Timeline(timeline) => {
                if let Some(worker) = self.workers.get_mut(&timeline.worker) {
                    worker.sends_own_timeline = true;
                }
            }
            FunctionTotal((whole, _)) if self.origin != Some(Origin::Probe) => {
                self.reported_rss.note(whole);
            }
            // The ledger works these out again from the changes that are in the range.
            FunctionTotal(_) | PathDetail(_) | PhaseRss(_) | RssHistory(_) | RssShares(_) => {}
        }
    }

    fn close_interval(&mut self, work: Work, names: &Catalog) {
        self.busy += work.busy;
        self.worked_until = self.worked_until.max(work.until);
        let context = &mut StreamContext {
            range: self.range.clone(),
            names,
            edges: &mut self.edges,
            suspended: &mut self.suspended,
            imported: (self.origin == Some(Origin::Trace)).then_some(&mut self.imported),
            out: &mut self.out,
        };
        if let Some(worker) = self.workers.get_mut(&work.worker) {
            self.enclosing.note_interval(&worker.held, &worker.open);
            worker.close_interval(work, context);
        }
        if work.ended {
            self.workers.remove(&work.worker);
        }
    }

    pub(super) fn tick(&mut self, time: Nanos) {
        let (since, range) = (std::mem::replace(&mut self.reached, time), self.range.clone());
        let mut changes = std::mem::take(&mut self.tick_changes);
        let sizes = std::mem::take(&mut self.sizes);
        if self.is_past_range {
            return;
        }
        if time > range.start {
            let overlap = time.min(range.end) - since.max(range.start);
            if overlap < time - since {
                self.edges.interval = self.edges.interval.max(time - since);
                self.edges.are_locks_estimated |= changes != TickChanges::default();
                changes.scale(overlap.share_of(time - since));
            } else if !sizes.is_empty() {
                // Bins have no moments, so those of an interval that an edge cuts are left out.
                self.keep(Message::Sizes(sizes));
            }
            changes.send(&mut self.out);
            self.gauges.enter(&range, &mut self.out);
            for worker in self.workers.values_mut() {
                worker.announce(&range, &mut self.out);
            }
        }
        self.keep(Message::Tick(time.min(range.end)));
        if time >= range.end {
            self.is_past_range = true;
            self.lock_state = locks::after_range(std::mem::take(&mut self.lock_state));
            self.out.extend([Message::LockState(self.lock_state.clone()), Message::End(())]);
        }
    }
}
