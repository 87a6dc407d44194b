//! One worker's stack of functions, and what each has gained since it was last sent.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::faults::{Fault, Faults};
use super::push::{Entry, Tag};
use super::search::Search;
use super::sink::Sink;
use crate::limits::{OPEN_FUNCTION_BYTES, STACK_DEPTH};
use crate::message::Message;
use crate::totals::{Cost, FunctionChange, FunctionTimes};
use crate::{Bytes, Nanos, PathId, Quality, WorkerId};

/// How many functions are summed here before they are sent early.
const BATCH: usize = 128;
/// A slot keeps its buffers for the next function only if they have room for no more entries than this.
const SPARE_ENTRIES: usize = 32;
/// What an open function takes besides its name: its slot, and the smallest breakdown.
const SLOT_BYTES: usize = 384;

/// A position in [`Functions::slots`].
type SlotIndex = u32;

/// Slots are reused with their buffers, so that a new name costs no allocation.
#[derive(Debug, Default)]
struct Slot {
    change: FunctionChange,
    hash: u64,
    open_spans: u32,
    /// While a span is open, `total` includes it up to here.
    charged: Nanos,
    is_changed: bool,
}

#[derive(Clone, Copy, Debug)]
struct Open {
    slot: SlotIndex,
    tag: Tag,
    start: Nanos,
}

#[derive(Debug, Default)]
pub(super) struct Functions {
    worker: WorkerId,
    slots: Vec<Slot>,
    free: Vec<SlotIndex>,
    by_name: HashTable<SlotIndex>,
    hasher: RandomState,
    stack: Vec<Open>,
    /// What the slots that have an open span take.
    open_bytes: usize,
    /// Spans open past a cap.
    untimed: u64,
    has_lost_spans: bool,
    search: Search,
    /// Of all functions, since the latest flush.
    cost: Cost,
}

impl Functions {
    pub fn new(worker: WorkerId) -> Self {
        Self { worker, ..Self::default() }
    }

    pub fn open(&self) -> impl ExactSizeIterator<Item = (&str, Nanos)> + DoubleEndedIterator {
        self.stack.iter().map(|open| (&*self.slots[open.slot as usize].change.name, open.start))
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    /// See [`crate::tally::Tally::function_at`].
    pub fn name_at(&self, depth: usize) -> Option<&str> {
        let open = depth.checked_sub(1).and_then(|at| self.stack.get(at)).or(self.stack.last())?;
        Some(&self.slots[open.slot as usize].change.name)
    }

    /// The innermost function's sums, to add to.
    #[inline]
    pub fn innermost(&mut self) -> Option<&mut FunctionTimes> {
        let slot = &mut self.slots[self.stack.last()?.slot as usize];
        slot.is_changed = true;
        Some(&mut slot.change.times)
    }

    /// Gives the innermost function what a path cost.
    #[inline]
    pub fn charge(&mut self, path: PathId, cost: Cost) {
        if let Some(times) = self.innermost().filter(|_| cost != Cost::default()) {
            times.add_path(path, cost);
            let own = Cost { count: 0, ..cost };
            if cost.alloc_count == 0 && cost.alloc_bytes == Bytes::ZERO {
                times.cost.self_time += own.self_time;
                self.cost.self_time += own.self_time;
            } else {
                times.cost += own;
                self.cost += own;
            }
        }
    }

    /// As [`Self::charge`], for time alone. Says whether there is a function to take it.
    #[inline]
    pub fn charge_time(&mut self, path: PathId, self_time: Nanos) -> bool {
        let Some(times) = self.innermost() else { return false };
        if self_time > Nanos::ZERO {
            times.add_path(path, Cost { self_time, ..Cost::default() });
            times.cost.self_time += self_time;
            self.cost.self_time += self_time;
        }
        true
    }

    #[inline]
    pub fn push(
        &mut self,
        time: Nanos,
        name: &str,
        tag: Tag,
        entry: Entry,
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
        let slot = &mut self.slots[index as usize];
        if slot.open_spans == 0 {
            slot.charged = time;
            self.open_bytes += SLOT_BYTES + name.len();
        }
        slot.open_spans += 1;
        slot.is_changed = true;
        slot.change.times.cost.count += entry.count();
        self.stack.push(Open { slot: index, tag, start: time });
    }

    /// A whole span with none inside it, all of it in `path`.
    #[inline]
    pub fn leaf(&mut self, duration: Nanos, name: &str, path: PathId, sink: &mut impl Sink) {
        let index = self.slot_for(name, sink);
        let slot = &mut self.slots[index as usize];
        let times = &mut slot.change.times;
        for cost in [&mut times.cost, &mut self.cost] {
            cost.count += 1;
            cost.self_time += duration;
        }
        if duration > Nanos::ZERO {
            times.add_path(path, Cost { self_time: duration, ..Cost::default() });
        }
        // A span of the same name further out covers this one's time.
        if slot.open_spans == 0 {
            times.total += duration;
        }
        times.max = times.max.max(duration);
        slot.is_changed = true;
    }

    #[inline]
    fn slot_for(&mut self, name: &str, sink: &mut impl Sink) -> SlotIndex {
        let hash = self.hasher.hash_one(name);
        let is_named = |&index: &SlotIndex| {
            let slot = &self.slots[index as usize];
            slot.hash == hash && slot.change.name == name
        };
        if let Some(&index) = self.by_name.find(hash, is_named) {
            return index;
        }
        // Sending visits every slot, so many open functions make for a larger batch.
        if self.free.is_empty() && self.slots.len() >= BATCH + 2 * self.open_bytes / SLOT_BYTES {
            self.send_changes(sink);
        }
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() as SlotIndex - 1
        });
        let slot = &mut self.slots[index as usize];
        (slot.hash, slot.change.worker) = (hash, self.worker);
        name.clone_into(&mut slot.change.name);
        self.by_name.insert_unique(hash, index, |&index| self.slots[index as usize].hash);
        index
    }

    /// See [`crate::tally::Tally::lengthen_function`].
    pub fn lengthen(&mut self, time: Nanos, tag: Tag, earlier: Nanos) {
        if let Some(open) = self.stack.last().filter(|open| open.tag == tag) {
            let times = &mut self.slots[open.slot as usize].change.times;
            times.max = times.max.max(time - open.start + earlier);
        }
    }

    /// Gives the name and start of the span that it closed.
    #[inline]
    pub fn pop(&mut self, time: Nanos, tag: Tag, faults: &mut Faults) -> Option<(&str, Nanos)> {
        if self.untimed > 0 {
            self.untimed -= 1;
            return None;
        }
        let open = if self.stack.last().is_some_and(|open| open.tag == tag) {
            self.stack.pop()?
        } else {
            let tags = self.stack.iter().rev().map(|open| open.tag);
            let inner = self.search.find(tags, tag, faults)?;
            self.stack.remove(self.stack.len() - 1 - inner)
        };
        let slot = &mut self.slots[open.slot as usize];
        slot.charge(open.start, time);
        slot.open_spans -= 1;
        if slot.open_spans == 0 {
            self.open_bytes -= SLOT_BYTES + slot.change.name.len();
        }
        Some((&slot.change.name, open.start))
    }

    pub fn is_open(&self, tag: Tag) -> bool {
        self.stack.iter().any(|open| open.tag == tag)
    }

    /// Frees the slots that no open function uses. Call it right after [`Self::flush`].
    pub fn shrink(&mut self) {
        let mut old_slots = std::mem::take(&mut self.slots);
        let mut moved: Vec<Option<SlotIndex>> = vec![None; old_slots.len()];
        (self.free, self.by_name) = Default::default();
        for open in &mut self.stack {
            let old = open.slot as usize;
            open.slot = *moved[old].get_or_insert_with(|| {
                let (index, hash) = (self.slots.len() as SlotIndex, old_slots[old].hash);
                self.slots.push(std::mem::take(&mut old_slots[old]));
                self.by_name.insert_unique(hash, index, |&index| self.slots[index as usize].hash);
                index
            });
        }
        self.stack.shrink_to_fit();
    }

    /// Sends the changes, with open spans counted up to `time`, and gives their sum.
    pub fn flush(&mut self, time: Nanos, sink: &mut impl Sink) -> Cost {
        // If a search gave up, any of the open spans may really have ended.
        let quality = if self.search.flush() { Quality::AtMost } else { Quality::Exact };
        for open in &self.stack {
            let slot = &mut self.slots[open.slot as usize];
            slot.charge(open.start, time);
            slot.change.times.quality = quality;
        }
        if !self.by_name.is_empty() {
            self.send_changes(sink);
        }
        if std::mem::take(&mut self.has_lost_spans) {
            sink.send(Message::FunctionsThinned(()));
        }
        std::mem::take(&mut self.cost)
    }

    /// Sends the changes, and frees the slots of the functions that are not open.
    pub fn send_changes(&mut self, sink: &mut impl Sink) {
        let changed = self.slots.iter_mut().filter(|slot| slot.is_changed);
        sink.functions(changed.map(|slot| &mut slot.change));
        self.by_name.clear();
        self.free.clear();
        for index in (0..self.slots.len() as SlotIndex).rev() {
            let slot = &mut self.slots[index as usize];
            let times = &mut slot.change.times;
            if times.paths.capacity() + times.counters.capacity() > SPARE_ENTRIES {
                *times = FunctionTimes::default();
            } else {
                times.clear();
            }
            slot.is_changed = false;
            if slot.open_spans == 0 {
                self.free.push(index);
            } else {
                let hash = slot.hash;
                self.by_name.insert_unique(hash, index, |&index| self.slots[index as usize].hash);
            }
        }
    }
}

impl Slot {
    #[inline]
    fn charge(&mut self, start: Nanos, time: Nanos) {
        let times = &mut self.change.times;
        times.total += time - self.charged;
        times.max = times.max.max(time - start);
        self.charged = time;
        self.is_changed = true;
    }
}
