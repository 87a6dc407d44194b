//! One worker's stack of functions, and what each has gained since it was last sent.

use std::sync::Arc;

use foldhash::HashMap;

use super::faults::{Fault, Faults};
use super::finished::FinishedCount;
use super::phases::PathTree;
use super::push::{PushKind, Tag};
use super::search::Search;
use super::sink::Sink;
use super::sizes::{RunMeter, RunPlace};
use crate::admission_filter::{AdmissionFilter, Sifted};
use crate::index::{HashIndex, KeyHash};
use crate::limits::{OPEN_FUNCTION_BYTES, PATH_DEPTH, STACK_DEPTH};
use crate::message::Message;
use crate::sizes::SizeBin;
use crate::suspension::Part;
use crate::totals::{Changed, Cost, FunctionChange, FunctionTimes};
use crate::{Nanos, PathId, Quality, Random, WorkerId};

/// How many functions are summed here before they are sent early.
const BATCH: usize = 128;
/// How many refusals are gathered before they are sent to the sink.
const REFUSALS: usize = 512;
/// A slot keeps its buffers for the next function only if they have room for no more entries than this.
const SPARE_ENTRIES: usize = 32;
/// What an open function takes besides its name: its slot, and the smallest breakdown.
const SLOT_BYTES: usize = 384;

/// A position in [`Functions::slots`].
type SlotIndex = usize;
/// It is past the end of any list of slots.
const NO_SLOT: SlotIndex = SlotIndex::MAX;

/// Slots are reused with their buffers, so that a new name costs no allocation.
#[derive(Debug, Default)]
struct Slot {
    change: FunctionChange,
    hash: KeyHash,
    open_spans: u32,
    /// How many of those are recursive.
    recursive_spans: u32,
    /// While a span is open, `total` includes it up to here.
    charged: Nanos,
    /// It stands for a function, which is open or has changed.
    is_used: bool,
    /// See [`Changed::is_admitted`].
    is_admitted: bool,
}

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

#[derive(Debug, Default)]
pub(super) struct Functions {
    worker: WorkerId,
    slots: Vec<Slot>,
    free: Vec<SlotIndex>,
    by_name: HashIndex,
    stack: Vec<OpenFunction>,
    /// The slot of the span on top of the stack, which each phase span looks for.
    innermost: SlotIndex,
    /// That slot was made for that span, and nothing has been credited to it. It is not in `by_name`
    /// yet, so that it can be given up at no cost if the admission filter refuses the function.
    is_tentative: bool,
    /// What the slots that have an open span take.
    open_bytes: usize,
    /// Spans open past a cap.
    untimed: u64,
    has_lost_spans: bool,
    search: Search,
    /// During a flood of tiny functions, and until the next flush at most.
    filter: Option<Arc<AdmissionFilter>>,
    /// The spans that the admission filter has refused, and that the sink has yet to hear of.
    refused: Vec<KeyHash>,
    random: Random,
    pub meter: RunMeter,
    pub finished: FinishedCount,
    /// Of all functions, since the latest flush.
    cost: Cost,
}

impl Functions {
    pub fn new(worker: WorkerId) -> Self {
        Self { worker, innermost: NO_SLOT, random: Random(worker.0.into()), ..Self::default() }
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
        self.slots.get_mut(self.innermost).map(|slot| &mut slot.change.times)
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
        if self.stack.is_empty() { self.end_segment(tree) } else { self.credit(tree, true) }
    }

    #[inline(never)]
    fn credit(&mut self, tree: &mut PathTree, is_metered: bool) {
        let place = self.innermost_run().filter(|_| is_metered);
        let mut run = place.and_then(|place| self.meter.find(place));
        let slot = &mut self.slots[self.innermost];
        let (times, mut self_time) = (&mut slot.change.times, 0_u64);
        tree.end_segment(|path, count, time, place_in_function| {
            times.add_spans(path, count, time, place_in_function);
            self_time = self_time.wrapping_add(time.0);
            if let Some(run) = &mut run {
                run.credit(path, count, time);
            }
        });
        times.cost.add_spans(0, Nanos(self_time));
        self.cost.add_spans(0, Nanos(self_time));
        if std::mem::take(&mut self.is_tentative) {
            self.by_name.insert(slot.hash, self.innermost);
        }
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
        let index = self.slot_for(name, sink);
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
        self.innermost = index;
    }

    /// Says whether the admission filter refuses the innermost function, whose only span ends after so
    /// long. Its time is then only in the sum over all functions.
    #[inline(always)]
    fn is_refused(&mut self, duration: Nanos) -> bool {
        let Some(filter) = self.filter.as_ref().filter(|_| self.is_tentative) else { return false };
        let slot = &mut self.slots[self.innermost];
        let verdict = filter.judge(slot.hash, duration, &mut self.random);
        slot.is_admitted = verdict == Sifted::Admitted;
        verdict == Sifted::Refused
    }

    /// Frees the slot of the innermost function, which has been refused. Its name stays until the next push.
    #[inline(always)]
    fn give_up(&mut self, index: SlotIndex, duration: Nanos) {
        let slot = &mut self.slots[index];
        slot.change.times.clear();
        (slot.is_used, self.is_tentative) = (false, false);
        self.free.push(index);
        self.refused.push(slot.hash);
        self.cost.add_spans(0, duration);
    }

    #[inline(never)]
    fn send_refusals(&mut self, sink: &mut impl Sink) {
        if !self.refused.is_empty() && !sink.refused(&self.refused) {
            self.filter = None;
        }
        self.refused.clear();
    }

    #[inline(always)]
    fn slot_for(&mut self, name: &str, sink: &mut impl Sink) -> SlotIndex {
        let hash = KeyHash::of(name);
        if let Some(index) = self.by_name.find(hash, |index| self.slots[index].change.name == name)
        {
            return index;
        }
        if self.refused.len() >= REFUSALS {
            self.send_refusals(sink);
        }
        let index = self.free.pop().unwrap_or_else(|| self.make_free_slot(sink));
        let slot = &mut self.slots[index];
        (slot.hash, slot.change.worker) = (hash, self.worker);
        (slot.is_used, slot.is_admitted) = (true, false);
        slot.change.name.clear();
        slot.change.name.push_str(name);
        self.is_tentative = true;
        index
    }

    #[cold]
    fn make_free_slot(&mut self, sink: &mut impl Sink) -> SlotIndex {
        // Sending visits every slot, so many open functions make for a larger batch.
        if self.slots.len() >= BATCH + 2 * self.open_bytes / SLOT_BYTES {
            self.send_changes(sink);
        }
        self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() - 1
        })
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
        let is_refused = self.is_refused(time - open.start);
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
        self.end_run(at, part);
        self.stack.pop();
        self.finished.note_end(at, part.is_none() && open.entry == PushKind::Begin);
        self.end(open, time);
        if is_refused {
            self.give_up(open.slot, time - open.start);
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
        self.end_run(at, part);
        let open = self.stack.remove(at);
        self.finished.note_end(self.stack.len(), part.is_none() && open.entry == PushKind::Begin);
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
    fn end_run(&mut self, at: usize, part: Option<Part>) {
        if !self.meter.is_on {
            return;
        }
        let OpenFunction { slot, start, entry, size, .. } = self.stack[at];
        let change = &mut self.slots[slot].change;
        if let Some(part) = part {
            self.meter.suspend((at, start), size, part, &change.name);
        }
        // A stretch, or work that a context took up on this worker, is not a whole run.
        let is_whole = part.is_none() && entry == PushKind::Begin;
        let whole = self.meter.end((at, start), size.filter(|_| is_whole));
        if let Some(bin) = whole.or(size.map(SizeBin::untimed)) {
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
        self.innermost = self.stack.last().map_or(NO_SLOT, |outer| outer.slot);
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
        let mut old_slots = std::mem::take(&mut self.slots);
        // For each old slot, its new position.
        let mut moved = HashMap::default();
        (self.free, self.by_name, self.refused) = Default::default();
        for open in &mut self.stack {
            let old = open.slot;
            open.slot = *moved.entry(old).or_insert_with(|| {
                self.by_name.insert(old_slots[old].hash, self.slots.len());
                self.slots.push(std::mem::take(&mut old_slots[old]));
                self.slots.len() - 1
            });
            self.innermost = open.slot;
        }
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
        if !self.by_name.is_empty() || self.meter.ended.len() > 0 {
            self.send_changes(sink);
        }
        self.send_refusals(sink);
        self.filter = None;
        self.finished.flush(sink);
        if std::mem::take(&mut self.has_lost_spans) {
            sink.send(Message::FunctionsThinned(()));
        }
        std::mem::take(&mut self.cost)
    }

    /// Sends the changes, and frees the slots of the functions that are not open.
    pub fn send_changes(&mut self, sink: &mut impl Sink) {
        // The refusals go first, or a row could be taken for whole when it is not.
        self.send_refusals(sink);
        let changed = self.slots.iter_mut().filter(|slot| slot.is_changed());
        let filter = sink.functions(
            self.worker,
            changed.map(|Slot { change, hash, is_admitted, .. }| Changed {
                change,
                name_hash: *hash,
                is_admitted: *is_admitted,
            }),
        );
        self.filter = filter.or(self.filter.take());
        if self.meter.ended.len() > 0 {
            sink.sized_runs(self.worker, &self.meter.ended);
            self.meter.ended.clear();
        }
        self.is_tentative = false;
        self.by_name.clear();
        self.free.clear();
        for (index, slot) in self.slots.iter_mut().enumerate().rev() {
            let times = &mut slot.change.times;
            if times.paths.capacity() + times.counters.capacity() + times.sizes.capacity()
                > SPARE_ENTRIES
            {
                *times = FunctionTimes::default();
            } else {
                times.clear();
            }
            slot.is_used = slot.open_spans > 0;
            if slot.is_used {
                self.by_name.insert(slot.hash, index);
            } else {
                self.free.push(index);
            }
        }
    }
}

impl Slot {
    #[inline]
    fn is_changed(&self) -> bool {
        self.is_used && (self.open_spans == 0 || self.change.times != FunctionTimes::default())
    }

    #[inline]
    fn charge(&mut self, start: Nanos, time: Nanos) {
        let times = &mut self.change.times;
        let more = time - self.charged;
        times.total += more;
        times.recursive += Nanos(more.0.saturating_mul(self.recursive_spans.into()));
        times.max = times.max.max(time - start);
        self.charged = time;
    }
}
