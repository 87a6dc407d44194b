//! One worker's stack of functions, and what each push and pop adds to their sums.

use super::faults::{Fault, Faults};
use super::finished::FinishedCount;
use super::function_slots::{FunctionSlots, Slot, SlotIndex};
use super::phases::PathTree;
use super::push::{PushKind, Tag};
use super::search::Search;
use super::sink::Sink;
use super::sizes::{RunMeter, RunPlace};
use crate::limits::{OPEN_FUNCTION_BYTES, PATH_DEPTH, STACK_DEPTH};
use crate::message::Message;
use crate::sizes::SizeBin;
use crate::suspension::Part;
use crate::totals::{Cost, FunctionChange, FunctionTimes};
use crate::{Nanos, PathId, Quality, WorkerId};

/// What an open function takes besides its name: its slot, and the smallest breakdown.
const SLOT_BYTES: usize = 384;

#[derive(Clone, Copy, Debug)]
struct OpenFunction {
    slot: SlotIndex,
    tag: Tag,
    start: Nanos,
    /// It began inside another span of the same function. Work that a context takes up there is
    /// not a span of its own, and so is not recursive.
    is_recursive: bool,
    entry: PushKind,
    size: Option<u64>,
}

impl OpenFunction {
    /// A stretch of a suspended run is not a whole run, nor is work that a context took up.
    #[inline(always)]
    fn is_whole_run(&self, part: Option<Part>) -> bool {
        part.is_none() && self.entry == PushKind::Begin
    }
}

#[derive(Debug, Default)]
pub(super) struct Functions {
    worker: WorkerId,
    slots: FunctionSlots,
    stack: Vec<OpenFunction>,
    /// What the slots that have an open span take.
    open_bytes: usize,
    /// Spans open past a cap.
    untimed: u64,
    has_lost_spans: bool,
    search: Search,
    pub meter: RunMeter,
    pub finished: FinishedCount,
    /// Of all functions, since the latest flush.
    cost: Cost,
}

impl Functions {
    pub fn new(worker: WorkerId) -> Self {
        Self { worker, slots: FunctionSlots::new(worker), ..Self::default() }
    }

    /// The name and start of an open span. The outermost is at 0.
    pub fn open_at(&self, at: usize) -> (&str, Nanos) {
        let open = &self.stack[at];
        (&self.slots[open.slot].change.name, open.start)
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    /// See [`crate::tally::Tally::function_at`].
    pub fn name_at(&self, depth: usize) -> Option<&str> {
        let open = depth.checked_sub(1).and_then(|at| self.stack.get(at)).or(self.stack.last())?;
        Some(&self.slots[open.slot].change.name)
    }

    /// The innermost function that has been open since `moment`.
    pub fn open_since(&self, moment: Nanos) -> Option<&str> {
        let older = self.stack[..self.stack.partition_point(|open| open.start <= moment)].last()?;
        Some(&self.slots[older.slot].change.name)
    }

    /// The innermost function's sums, to add to.
    #[inline(always)]
    pub fn innermost(&mut self) -> Option<&mut FunctionTimes> {
        self.stack.last().map(|open| &mut self.slots[open.slot].change.times)
    }

    /// Gives the innermost function what has been allocated in a path.
    #[inline]
    pub fn allocated(&mut self, path: PathId, allocations: Cost) {
        if let Some(times) = self.innermost() {
            times.add_path(path, allocations);
            times.cost += allocations;
            self.cost += allocations;
        }
    }

    /// Gives the innermost function what the paths have gained since the latest call.
    #[inline(always)]
    pub fn end_segment(&mut self, tree: &mut PathTree) {
        if self.stack.is_empty() {
            tree.end_segment_outside_functions();
        } else {
            self.credit(tree, self.meter.is_on);
        }
    }

    /// As [`Self::end_segment`], in the middle of a run that may yet be given the worker's first size.
    pub fn end_segment_in_run(&mut self, tree: &mut PathTree) {
        self.credit(tree, true);
    }

    #[inline(never)]
    fn credit(&mut self, tree: &mut PathTree, is_metered: bool) {
        let Some(open) = self.stack.last() else { return tree.end_segment_outside_functions() };
        let place = (self.stack.len() - 1, open.start);
        let mut run = if is_metered { self.meter.find(place) } else { None };
        let (times, mut self_time) = (&mut self.slots[open.slot].change.times, 0_u64);
        tree.end_segment(|path, count, time, place_in_function| {
            times.add_spans(path, count, time, place_in_function);
            self_time = self_time.wrapping_add(time.0);
            if let Some(run) = &mut run {
                run.credit(path, count, time);
            }
        });
        times.cost.add_spans(0, Nanos(self_time));
        self.cost.add_spans(0, Nanos(self_time));
        self.slots.confirm();
    }

    /// Call it right after [`Self::end_segment`].
    #[inline(always)]
    pub fn push(
        &mut self,
        time: Nanos,
        name: &str,
        tag: Tag,
        entry: PushKind,
        faults: &mut Faults,
        sink: &mut impl Sink,
    ) {
        self.cost.count += entry.count();
        let is_too_deep = self.stack.len() >= STACK_DEPTH;
        if is_too_deep || self.open_bytes >= OPEN_FUNCTION_BYTES {
            self.untimed += 1;
            self.has_lost_spans = true;
            return faults.note(if is_too_deep { Fault::TooDeep } else { Fault::TooManyNames });
        }
        let index = self.slots.of(name, self.open_bytes / SLOT_BYTES, sink);
        if self.meter.is_on {
            self.meter.begin((self.stack.len(), time));
        }
        let slot = &mut self.slots[index];
        let is_recursive = slot.open_spans > 0 && entry == PushKind::Begin;
        if slot.open_spans == 0 {
            slot.charged = time;
            self.open_bytes += SLOT_BYTES + name.len();
        } else if is_recursive {
            slot.charge(time, time);
            slot.recursive_spans += 1;
        }
        slot.open_spans += 1;
        slot.change.times.cost.count += entry.count();
        self.stack.push(OpenFunction {
            slot: index,
            tag,
            start: time,
            is_recursive,
            entry,
            size: None,
        });
    }

    /// The innermost span with this tag is about to be suspended, and ran for `earlier` before it was
    /// pushed. That goes into the length of its function's longest span, and into no sum.
    pub fn lengthen(&mut self, time: Nanos, tag: Tag, earlier: Nanos) {
        if let Some(open) = self.stack.iter().rev().take(PATH_DEPTH).find(|open| open.tag == tag) {
            let Slot { change: FunctionChange { times, .. }, open_spans, .. } =
                &mut self.slots[open.slot];
            times.max = times.max.max(time - open.start + earlier);
            // At its push, a resumed span could not be distinguished from work in a context.
            if *open_spans > 1 && !open.is_recursive {
                times.recursive += time - open.start;
            }
        }
    }

    /// Gives the name and start of the span that it closed.
    #[inline(always)]
    pub fn pop(
        &mut self,
        time: Nanos,
        tag: Tag,
        part: Option<Part>,
        tree: &mut PathTree,
        faults: &mut Faults,
    ) -> Option<(&str, Nanos)> {
        if self.untimed > 0 {
            self.untimed -= 1;
            return None;
        }
        let Some(&open) = self.stack.last().filter(|open| open.tag == tag) else {
            return self.pop_irregular(time, tag, part, tree, faults);
        };
        let is_refused = self.slots.is_refused(time - open.start);
        let at = self.stack.len() - 1;
        if !is_refused {
            self.credit(tree, self.meter.is_on);
        } else if let Some(run) =
            self.meter.is_on.then(|| self.meter.find((at, open.start))).flatten()
        {
            // The meter needs a run's times whether or not its function gets a row.
            tree.end_segment(|path, count, time, _| run.credit(path, count, time));
        } else {
            tree.skip_segment();
        }
        self.end_run(at, part, !is_refused);
        self.stack.pop();
        self.finished.note_end(at, open.is_whole_run(part));
        self.end(open, time);
        if is_refused {
            self.slots.give_up(open.slot);
            self.cost.add_spans(0, time - open.start);
        }
        Some((&self.slots[open.slot].change.name, open.start))
    }

    /// Closes a span that is not the innermost.
    #[cold]
    fn pop_irregular(
        &mut self,
        time: Nanos,
        tag: Tag,
        part: Option<Part>,
        tree: &mut PathTree,
        faults: &mut Faults,
    ) -> Option<(&str, Nanos)> {
        let inner = self.search.find(self.stack.iter().rev().map(|open| open.tag), tag, faults)?;
        let at = self.stack.len() - 1 - inner;
        self.end_segment(tree);
        self.end_run(at, part, true);
        let open = self.stack.remove(at);
        self.finished.note_end(self.stack.len(), open.is_whole_run(part));
        Some(self.end(open, time))
    }

    /// Self time has been charged up to `time`.
    pub fn set_size(&mut self, size: u64, time: Nanos, tree: &mut PathTree) {
        let Some(place) = self.innermost_run().filter(|_| self.untimed == 0) else { return };
        self.stack[place.0].size = Some(size);
        if !self.meter.is_on {
            self.end_segment_in_run(tree);
            self.meter.turn_on(place, time);
        }
    }

    pub fn preempted(&mut self, path: PathId, time: Nanos) {
        if let Some(place) = self.innermost_run() {
            self.meter.preempted(place, path, time);
        }
    }

    fn innermost_run(&self) -> Option<RunPlace> {
        self.stack.last().map(|open| (self.stack.len() - 1, open.start))
    }

    /// Measures the run at this position in the stack, which is about to be removed.
    #[inline]
    fn end_run(&mut self, at: usize, part: Option<Part>, has_row: bool) {
        if !self.meter.is_on {
            return;
        }
        let open @ OpenFunction { slot, start, size, .. } = self.stack[at];
        let change = &mut self.slots[slot].change;
        if let Some(part) = part {
            self.meter.suspend((at, start), size, part, &change.name);
        }
        let whole = self.meter.end((at, start), size.filter(|_| open.is_whole_run(part)));
        if let Some(bin) = whole.or(size.map(SizeBin::untimed)).filter(|_| has_row) {
            bin.add_to_function(&mut change.times.sizes);
        }
    }

    /// As [`Self::pop`], for spans that need not nest.
    #[inline]
    pub fn close(&mut self, time: Nanos, tag: Tag) -> Option<(&str, Nanos)> {
        let at = match self.stack.last()?.tag == tag {
            true => self.stack.len() - 1,
            false => self.stack.binary_search_by_key(&tag.0, |open| open.tag.0).ok()?,
        };
        let mut open = self.stack.remove(at);
        // The next span of the same function now stands for the function's time.
        if let Some(next) = self.stack[at..].iter_mut().find(|next| next.slot == open.slot) {
            std::mem::swap(&mut next.is_recursive, &mut open.is_recursive);
        }
        Some(self.end(open, time))
    }

    pub fn innermost_tag(&self) -> Option<Tag> {
        self.stack.last().map(|open| open.tag)
    }

    /// Counts a span that has been taken off the stack, and gives its name and start.
    #[inline(always)]
    fn end(&mut self, open: OpenFunction, time: Nanos) -> (&str, Nanos) {
        let slot = &mut self.slots[open.slot];
        slot.charge(open.start, time);
        slot.open_spans -= 1;
        slot.recursive_spans -= u32::from(open.is_recursive);
        if slot.open_spans == 0 {
            self.open_bytes -= SLOT_BYTES + slot.change.name.len();
        }
        (&slot.change.name, open.start)
    }

    pub fn is_open(&self, tag: Tag) -> bool {
        self.stack.iter().any(|open| open.tag == tag)
    }

    /// Frees the slots that no open function uses. Call it right after [`Self::flush`].
    pub fn shrink(&mut self) {
        self.slots.shrink(self.stack.iter_mut().map(|open| &mut open.slot));
        self.stack.shrink_to_fit();
    }

    /// Sends the changes, with open spans counted up to `time`, and gives their sum.
    pub fn flush(&mut self, time: Nanos, sink: &mut impl Sink) -> Cost {
        // If a search gave up, any of the open spans may really have ended.
        let quality = if self.search.flush() { Quality::AtMost } else { Quality::Exact };
        for open in &self.stack {
            let slot = &mut self.slots[open.slot];
            slot.charge(open.start, time);
            slot.change.times.quality = slot.change.times.quality.combine(quality);
            if let Some(size) = open.size {
                SizeBin::untimed(size).add_to_function(&mut slot.change.times.sizes);
            }
        }
        self.send_changes(sink);
        self.slots.drop_filter();
        self.finished.flush(sink);
        if std::mem::take(&mut self.has_lost_spans) {
            sink.send(Message::FunctionsThinned(()));
        }
        std::mem::take(&mut self.cost)
    }

    /// Whether it holds so much that its changes should be sent early.
    pub fn is_oversized(&mut self) -> bool {
        self.slots.is_oversized() || self.meter.ended.is_full()
    }

    pub fn send_changes(&mut self, sink: &mut impl Sink) {
        self.slots.send(sink);
        if self.meter.ended.len() > 0 {
            sink.sized_runs(self.worker, &self.meter.ended);
            self.meter.ended.clear();
        }
    }
}
