//! One worker's tally: its two stacks, and the time that passes between their pushes and pops.

use super::faults::Faults;
use super::finished::FinishedCount;
use super::functions::Functions;
use super::page_faults::{Basis, FaultTally};
use super::phases::{Phases, Stretch};
use super::push::{PushKind, Tag};
use super::sink::Sink;
use super::span_list::{SpanList, SpanQuota};
use crate::limits::STACK_ENDS;
use crate::message::{CountChanges, MeasureChanges, Message, OpenSpans, PathChanges, Work};
use crate::pieces::in_pieces;
use crate::suspension::Part;
use crate::totals::{Cost, add_count};
use crate::{Bytes, CounterId, Measure, Measures, Nanos, PathId, PhaseId, WorkerId};

/// What the caller of [`Tally::flush`] knows of the worker's thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadState {
    pub cpu: Option<Nanos>,
    pub ended: bool,
}

#[derive(Debug)]
pub struct Tally {
    worker: WorkerId,
    pub(super) phases: Phases,
    pub(super) functions: Functions,
    pub(super) spans: SpanList,
    faults: Faults,
    page_faults: FaultTally,
    /// Of all functions, since the latest flush.
    function_measures: Measures,
    /// Self time is charged up to here.
    charged: Nanos,
    /// There has been a push or a pop since the latest flush, and then `charged` is its time.
    has_new_stacks: bool,
    /// The time of the latest push or pop before the latest flush.
    changed_before_flush: Nanos,
    flushed: Nanos,
    flushed_cpu: Option<Nanos>,
    /// Since the latest flush.
    busy: Nanos,
}

impl Tally {
    pub fn new(worker: WorkerId, start: Nanos) -> Self {
        Self {
            worker,
            phases: Phases::default(),
            functions: Functions::new(worker),
            spans: SpanList::default(),
            faults: Faults::default(),
            page_faults: FaultTally::default(),
            function_measures: Measures::default(),
            charged: start,
            has_new_stacks: false,
            changed_before_flush: start,
            flushed: start,
            flushed_cpu: None,
            busy: Nanos::ZERO,
        }
    }

    pub fn worker(&self) -> WorkerId {
        self.worker
    }

    /// The time of the latest push, pop or flush.
    #[inline]
    pub fn latest_time(&self) -> Nanos {
        self.charged
    }

    #[inline]
    pub fn current_path(&self) -> PathId {
        self.phases.current_path()
    }

    /// Outermost first.
    pub fn open_phases(&self) -> impl DoubleEndedIterator<Item = PhaseId> {
        self.phases.open_phases()
    }

    /// Innermost first.
    pub fn open_functions(&self) -> impl Iterator<Item = &str> {
        (0..self.functions.depth()).rev().map(|at| self.functions.open_at(at).0)
    }

    #[inline]
    pub fn function_depth(&self) -> usize {
        self.functions.depth()
    }

    /// The function at this depth of the stack, counting the outermost as 1. If the depth is 0, or
    /// the stack is no longer so deep, it is the innermost function.
    pub fn function_at(&self, depth: usize) -> Option<&str> {
        self.functions.name_at(depth)
    }

    /// How many phases are open, and how many functions.
    pub fn depths(&self) -> (usize, usize) {
        (self.phases.depth(), self.functions.depth())
    }

    /// Whether the spans that were open at `time`, when the stacks had these depths, are still open.
    pub fn has_stayed_open(&self, (phases, functions): (usize, usize), time: Nanos) -> bool {
        (phases <= self.phases.depth() && functions <= self.functions.depth())
            && phases.checked_sub(1).is_none_or(|at| self.phases.open_at(at).1 <= time)
            && functions.checked_sub(1).is_none_or(|at| self.functions.open_at(at).1 <= time)
    }

    pub fn has_open_phase(&self, tag: Tag) -> bool {
        self.phases.is_open(tag)
    }

    pub fn has_open_function(&self, tag: Tag) -> bool {
        self.functions.is_open(tag)
    }

    /// Gives no warning for a pop that finds nothing to close. The thread that forked a process may
    /// rightly end spans that it began in the parent.
    pub fn allow_stray_pops(&mut self) {
        self.faults.allows_stray_pops = true;
    }

    /// Keeps at most so many single spans from one flush to the next: the longest ones.
    pub fn keep_spans(&mut self, quota: impl Into<SpanQuota>) {
        self.spans.set_quota(quota.into());
    }

    #[inline(always)]
    pub fn push_phase(
        &mut self,
        time: Nanos,
        phase: PhaseId,
        tag: Tag,
        entry: PushKind,
        sink: &mut impl Sink,
    ) {
        let time = self.advance(time);
        let node = self.phases.push(time, phase, tag, &mut self.faults, sink);
        node.times.cost.add_spans(entry.count(), Nanos::ZERO);
    }

    #[inline(always)]
    pub fn pop_phase(&mut self, time: Nanos, tag: Tag, sink: &mut impl Sink) {
        self.end_phase(time, tag, None, sink);
    }

    #[inline(always)]
    fn end_phase(&mut self, time: Nanos, tag: Tag, part: Option<Part>, sink: &mut impl Sink) {
        let Some(open) = self.phases.current_span(tag) else {
            return self.end_other_phase(time, tag, part, sink);
        };
        // This does the work of `advance` too, since the same node gets the self time.
        let (time, self_time) = self.reach(time);
        self.has_new_stacks = true;
        let node = self.phases.stack.end(open, time);
        node.times.cost.add_spans(0, self_time);
        let length = open.length(time) + part.map_or(Nanos::ZERO, |part| part.earlier);
        if part.is_some() {
            node.times.max = node.times.max.max(length);
        }
        if self.spans.wants(length) {
            offer_part(&mut self.spans, open.ended_in(node.path), part, time);
        }
    }

    #[cold]
    fn end_other_phase(&mut self, time: Nanos, tag: Tag, part: Option<Part>, sink: &mut impl Sink) {
        let time = self.advance(time);
        if let Some(part) = part {
            self.phases.stack.lengthen(time, tag, part.earlier);
        }
        if let Some(ended) = self.phases.pop_anywhere(time, tag, &mut self.faults, sink) {
            offer_part(&mut self.spans, ended, part, time);
        }
    }

    /// Goes on to the time of a push or a pop, and gives it as [`Self::reach`] does.
    #[inline(always)]
    pub(super) fn advance(&mut self, time: Nanos) -> Nanos {
        self.has_new_stacks = true;
        self.charge(time)
    }

    /// `name` must have been through [`crate::name::bounded`].
    #[inline(never)]
    pub fn push_function(
        &mut self,
        time: Nanos,
        name: &str,
        tag: Tag,
        entry: PushKind,
        sink: &mut impl Sink,
    ) {
        let time = self.advance(time);
        self.end_segment();
        self.functions.push(time, name, tag, entry, &mut self.faults, sink);
    }

    /// The count of finished functions, and how many functions are open.
    pub fn finished_count(&mut self) -> (&mut FinishedCount, usize) {
        let depth = self.functions.depth();
        (&mut self.functions.finished, depth)
    }

    #[inline(never)]
    pub fn pop_function(&mut self, time: Nanos, tag: Tag) {
        self.end_function(time, tag, None);
    }

    #[inline(always)]
    fn end_function(&mut self, time: Nanos, tag: Tag, part: Option<Part>) {
        let time = self.advance(time);
        let tree = &mut self.phases.stack.tree;
        if let Some((name, start)) = self.functions.pop(time, tag, part, tree, &mut self.faults) {
            self.spans.offer_function(start, time - start, name, part);
        }
    }

    /// Gives the innermost function, if there is one, what the paths have gained in its time.
    #[inline(always)]
    pub(super) fn end_segment(&mut self) {
        self.functions.end_segment(&mut self.phases.stack.tree);
    }

    /// Pops a phase that may be resumed later, as at the end of a future's poll. What it ran before
    /// goes into the longest span's length, and into no sum.
    #[inline]
    pub fn suspend_phase(&mut self, time: Nanos, tag: Tag, part: Part, sink: &mut impl Sink) {
        self.end_phase(time, tag, Some(part), sink);
    }

    /// As [`Self::suspend_phase`], for a function.
    pub fn suspend_function(&mut self, time: Nanos, tag: Tag, part: Part) {
        self.functions.lengthen(time, tag, part.earlier);
        self.end_function(time, tag, Some(part));
    }

    /// Makes `path` the current path until [`Self::end_detour`], for work that was handed over from
    /// there. Nothing is counted. Open phases that are not on that path gain no time meanwhile.
    pub fn begin_detour(&mut self, time: Nanos, path: &[PhaseId], tag: Tag, sink: &mut impl Sink) {
        let time = self.advance(time);
        self.phases
            .begin_detour(time, path, tag, sink, |ended| offer(&mut self.spans, ended, time));
    }

    /// Ends the innermost detour.
    pub fn end_detour(&mut self, time: Nanos, sink: &mut impl Sink) {
        let time = self.advance(time);
        self.phases
            .end_detour(time, &mut self.faults, sink, |ended| offer(&mut self.spans, ended, time));
    }

    /// Adds to a counter, in the current path and function.
    #[inline]
    pub fn count(&mut self, counter: CounterId, value: u64) {
        self.phases.count(counter, value);
        if let Some(function) = self.functions.innermost() {
            add_count(&mut function.counters, counter, value);
        }
    }

    /// Gives the run of the innermost function its size.
    pub fn size(&mut self, size: u64) {
        self.functions.set_size(size, self.charged, &mut self.phases.stack.tree);
    }

    /// The function that began at `began` will not be resumed again. It ran in so many stretches, on
    /// any workers.
    pub fn end_suspended_function(&mut self, began: Nanos, stretches: u64) {
        self.functions.meter.end_suspended(began, stretches);
    }

    /// Adds to a measure of the current path and function. Outside any span it does nothing.
    pub fn add_measure(&mut self, measure: Measure, value: u64) {
        let path = self.current_path();
        if value == 0 || (path == PathId::ROOT && self.function_depth() == 0) {
            return;
        }
        self.phases.current().measures.add(measure, value);
        if let Some(function) = self.functions.innermost() {
            function.measures.add(measure, value);
            self.function_measures.add(measure, value);
        }
        if measure == Measure::Runnable {
            self.functions.preempted(path, Nanos(value));
        }
    }

    /// Takes a reading of the thread's page faults so far. No push or pop after `time` may have
    /// been added yet.
    pub fn read_page_faults(&mut self, time: Nanos, count: u64) {
        let changed = if self.has_new_stacks { self.charged } else { self.changed_before_flush };
        if let Some((new, basis)) = self.page_faults.read(time, count, changed) {
            let since = if let Basis::OpenSince(moment) = basis { moment } else { Nanos::MAX };
            let (path, function) =
                (self.phases.open_since(since), self.functions.open_since(since));
            self.page_faults.add(path, function, new, basis);
        }
    }

    /// Charges allocations to the current path and function.
    #[inline]
    pub fn allocated(&mut self, alloc_bytes: Bytes, alloc_count: u64) {
        let allocations = Cost { alloc_bytes, alloc_count, ..Cost::default() };
        if allocations != Cost::default() {
            let node = self.phases.current();
            node.times.cost += allocations;
            self.functions.allocated(node.path, allocations);
        }
    }

    /// Charges the time since the latest push or pop. Idle time is taken off when the segment ends.
    #[inline(always)]
    fn charge(&mut self, time: Nanos) -> Nanos {
        let (time, self_time) = self.reach(time);
        self.phases.current().times.cost.add_spans(0, self_time);
        time
    }

    /// Gives `time`, unless it has been passed, and the self time that is to be charged up to it.
    #[inline(always)]
    fn reach(&mut self, time: Nanos) -> (Nanos, Nanos) {
        let since = self.charged;
        self.charged = time.max(since);
        (self.charged, Nanos(self.charged.0 - since.0))
    }

    /// Sends every change up to `time`, with open spans counted so far.
    pub fn flush(&mut self, time: Nanos, thread: ThreadState, sink: &mut impl Sink) {
        let worker = self.worker;
        let changed = std::mem::take(&mut self.has_new_stacks).then_some(self.charged);
        let is_quiet = !self.send_paths(time, sink) && changed.is_none();
        self.phases.renew_search();
        let functions = self.functions.flush(time, sink);
        self.page_faults.flush(worker, sink);
        self.spans.flush(worker, sink);
        if let Some(changed) = changed {
            self.changed_before_flush = changed;
            sink.send(Message::OpenSpans(self.stacks(changed)));
        }
        self.faults.flush(sink);
        if !is_quiet || thread.ended || thread.cpu != self.flushed_cpu {
            let ThreadState { cpu, ended } = thread;
            let (length, busy) = (time - self.flushed, std::mem::take(&mut self.busy));
            let work = Work { worker, until: time, length, busy, functions, cpu, ended };
            sink.send(Message::Work(work));
        }
        (self.flushed, self.flushed_cpu) = (time, thread.cpu);
    }

    /// Sends the changes to paths and counters up to `time`, and says whether there were any.
    fn send_paths(&mut self, time: Nanos, sink: &mut impl Sink) -> bool {
        let worker = self.worker;
        let time = self.charge(time);
        self.functions.end_segment_in_run(&mut self.phases.stack.tree);
        let changes = self.phases.take_changes(time);
        if !changes.in_functions.is_empty() {
            sink.time_in_functions(&changes.in_functions);
        }
        self.busy += changes.paths.iter().map(|row| row.times.cost.self_time).sum();
        let has_changes = !changes.paths.is_empty() || !changes.counts.is_empty();
        in_pieces(changes.paths, |rows| sink.send(Message::Paths(PathChanges { worker, rows })));
        in_pieces(changes.counts, |rows| sink.send(Message::Counts(CountChanges { worker, rows })));
        in_pieces(changes.measures, |paths| {
            let own = paths.iter().flat_map(|(_, measures)| measures.iter()).collect();
            let functions = std::mem::take(&mut self.function_measures);
            sink.send(Message::Measures(MeasureChanges { worker, own, functions, paths }));
        });
        has_changes
    }

    /// Keeps the tally's memory bounded when a worker runs through very many paths or counters, by
    /// sending their changes ahead of the next flush. Call it every few thousand events.
    #[inline]
    pub fn keep_within_caps(&mut self, sink: &mut impl Sink) {
        if self.phases.is_oversized(sink) {
            self.send_paths(self.charged, sink);
            self.phases.shrink(sink);
            self.functions.send_changes(sink);
        } else if self.functions.is_oversized() {
            self.functions.send_changes(sink);
        }
    }

    /// Frees what is only kept to make later spans cheaper. Call it right after [`Self::flush`].
    pub fn shrink(&mut self, sink: &mut impl Sink) {
        self.phases.shrink(sink);
        self.functions.shrink();
        self.spans.shrink();
    }

    fn stacks(&self, changed: Nanos) -> OpenSpans {
        let phases: Vec<_> = ends(self.phases.depth()).map(|at| self.phases.open_at(at)).collect();
        let functions = ends(self.functions.depth()).map(|at| self.functions.open_at(at));
        let functions: Vec<_> = functions.map(|(name, start)| (name.to_owned(), start)).collect();
        let open = self.phases.depth() + self.functions.depth();
        let hidden = (open - phases.len() - functions.len()) as u64;
        OpenSpans { worker: self.worker, phases, functions, hidden, changed }
    }
}

/// Offers a stretch of a phase that ends at `end`.
#[inline(always)]
pub(super) fn offer(spans: &mut SpanList, Stretch { path, start, part }: Stretch, end: Nanos) {
    spans.offer_phase(start, end - start, path, part);
}

/// As [`offer`], for a stretch that may be part of a suspended span.
#[cold]
fn offer_part(spans: &mut SpanList, ended: Stretch, part: Option<Part>, end: Nanos) {
    // A detour may have split this very poll.
    let before_detour = ended.part.map_or(Nanos::ZERO, |own| own.earlier);
    let part = part.map(|part| Part { earlier: part.earlier + before_detour, ..part });
    offer(spans, Stretch { part: part.or(ended.part), ..ended }, end);
}

/// The positions in a stack, without those in its middle if it is very deep.
fn ends(depth: usize) -> impl Iterator<Item = usize> {
    let hidden = depth.saturating_sub(2 * STACK_ENDS);
    (0..depth - hidden).map(move |at| if at < STACK_ENDS { at } else { at + hidden })
}
