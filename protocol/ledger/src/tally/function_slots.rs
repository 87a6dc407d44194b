//! What each of one worker's functions has gained since it was last sent, by the function's name.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::sink::Sink;
use crate::admission_filter::{AdmissionFilter, Sifted};
use crate::index::{HashIndex, KeyHash};
use crate::totals::{Changed, FunctionChange, FunctionTimes};
use crate::{Nanos, Random, WorkerId};

/// How many functions are summed here before they are sent early, unless they keep coming back.
const BATCH: usize = 128;
/// A slot takes about as much memory as this many of the paths in [`Sink::extra_cache`].
const PATHS_TO_A_SLOT: usize = 8;
/// How many of the functions that were sent early are remembered, at most.
const REMEMBERED: usize = 8192;
/// The changes are sent early once their breakdowns take more than this.
const MOST_BREAKDOWN_BYTES: usize = 4 << 20;
/// Adding that up visits every slot, so it is done only at one check in so many.
const CHECKS_TO_A_SUM: u32 = 32;
/// How many refusals are gathered before they are sent to the sink.
const REFUSALS: usize = 512;
/// A slot keeps its buffers for the next function only if they have room for no more entries than this.
const SPARE_ENTRIES: usize = 32;

/// A position in [`FunctionSlots::slots`].
pub(super) type SlotIndex = usize;

/// Slots are reused with their buffers, so that a new name costs no allocation.
#[derive(Debug, Default)]
pub(super) struct Slot {
    pub change: FunctionChange,
    hash: KeyHash,
    pub open_spans: u32,
    /// How many of those are recursive.
    pub recursive_spans: u32,
    /// While a span is open, `total` includes it up to here.
    pub charged: Nanos,
    /// It stands for a function, which is open or has changed.
    is_used: bool,
    /// See [`Changed::is_admitted`].
    is_admitted: bool,
    /// It is left out of the batch that is being sent.
    is_held_back: bool,
}

impl Slot {
    fn is_to_be_sent(&self) -> bool {
        let is_changed = || self.open_spans == 0 || self.change.times != FunctionTimes::default();
        self.is_used && !self.is_held_back && is_changed()
    }

    /// Counts the open spans up to `time`, of which one began at `start`.
    #[inline]
    pub fn charge(&mut self, start: Nanos, time: Nanos) {
        let times = &mut self.change.times;
        let more = time - self.charged;
        times.total += more;
        if self.recursive_spans > 0 {
            times.recursive += Nanos(more.0.saturating_mul(self.recursive_spans.into()));
        }
        times.max = times.max.max(time - start);
        self.charged = time;
    }
}

#[derive(Debug, Default)]
pub(super) struct FunctionSlots {
    worker: WorkerId,
    slots: Vec<Slot>,
    free: Vec<SlotIndex>,
    by_name: HashIndex,
    /// The newest slot, until it is confirmed. It is not in `by_name`, so that it can be given up
    /// at no cost if the admission filter refuses its function.
    tentative: Option<SlotIndex>,
    /// During a flood of tiny functions, and until the next flush at most.
    filter: Option<Arc<AdmissionFilter>>,
    /// The spans that the admission filter has refused, and that the sink has yet to hear of.
    refused: Vec<KeyHash>,
    random: Random,
    /// How many functions are summed here beyond [`BATCH`].
    extra_batch: usize,
    /// Part of the hash of each function that was sent early, in the place that another part gives.
    sent_early: Vec<u16>,
    checks: u32,
}

impl Index<SlotIndex> for FunctionSlots {
    type Output = Slot;

    #[inline(always)]
    fn index(&self, index: SlotIndex) -> &Slot {
        &self.slots[index]
    }
}

impl IndexMut<SlotIndex> for FunctionSlots {
    #[inline(always)]
    fn index_mut(&mut self, index: SlotIndex) -> &mut Slot {
        &mut self.slots[index]
    }
}

impl FunctionSlots {
    pub fn new(worker: WorkerId) -> Self {
        Self { worker, random: Random(worker.0.into()), ..Self::default() }
    }

    /// The slot of a function, while at most `open` other slots have an open span. A new one is
    /// tentative, and must be confirmed or given up before the next call.
    #[inline(always)]
    pub fn of(&mut self, name: &str, open: usize, sink: &mut impl Sink) -> SlotIndex {
        let hash = KeyHash::of(name);
        if let Some(index) = self.by_name.find(hash, |index| self[index].change.name == name) {
            return index;
        }
        if self.refused.len() >= REFUSALS {
            self.send_refusals(sink);
        }
        let index = self.free.pop().unwrap_or_else(|| self.make_free_slot(open, sink));
        let slot = &mut self.slots[index];
        (slot.hash, slot.is_used, slot.is_admitted) = (hash, true, false);
        slot.change.name.clear();
        slot.change.name.push_str(name);
        *self.tentative.insert(index)
    }

    #[inline(always)]
    pub fn confirm(&mut self) {
        if let Some(index) = self.tentative.take() {
            self.by_name.insert(self.slots[index].hash, index);
        }
    }

    /// Says whether there is a tentative slot, and the admission filter refuses its function for a
    /// span of this length.
    #[inline(always)]
    pub fn is_refused(&mut self, duration: Nanos) -> bool {
        let (Some(filter), Some(index)) = (&self.filter, self.tentative) else { return false };
        let slot = &mut self.slots[index];
        let verdict = filter.judge(slot.hash, duration, &mut self.random);
        slot.is_admitted = verdict == Sifted::Admitted;
        verdict == Sifted::Refused
    }

    /// Frees the tentative slot, whose function has been refused. It keeps its name until it is reused.
    #[inline(always)]
    pub fn give_up(&mut self, index: SlotIndex) {
        let slot = &mut self.slots[index];
        slot.change.times.clear();
        (slot.is_used, self.tentative) = (false, None);
        self.refused.push(slot.hash);
        self.free.push(index);
    }

    #[inline(never)]
    fn send_refusals(&mut self, sink: &mut impl Sink) {
        if !self.refused.is_empty() && !sink.refused(&self.refused) {
            self.filter = None;
        }
        self.refused.clear();
    }

    #[cold]
    fn make_free_slot(&mut self, open: usize, sink: &mut impl Sink) -> SlotIndex {
        // Sending visits every slot, so many open functions make for a larger batch.
        if self.slots.len() >= BATCH + self.extra_batch + 2 * open && !self.enlarge_batch(sink) {
            // A function that has recurred will likely do so again, and has a long breakdown to rebuild.
            let recurring = self.slots.iter_mut().filter(|slot| slot.change.times.cost.count > 1);
            for slot in recurring.take(BATCH / 2) {
                slot.is_held_back = true;
            }
            self.send(sink);
        }
        self.free.pop().unwrap_or_else(|| {
            let change = FunctionChange { worker: self.worker, ..FunctionChange::default() };
            self.slots.push(Slot { change, ..Slot::default() });
            self.slots.len() - 1
        })
    }

    /// Doubles a full batch if many of its functions were in earlier ones and the sink allows it, and
    /// says whether it did. In a flood of new names a small batch is best, since it stays in the cache.
    fn enlarge_batch(&mut self, sink: &mut impl Sink) -> bool {
        let most = sink.extra_cache() / PATHS_TO_A_SLOT;
        if self.extra_batch >= most {
            return false;
        }
        self.sent_early.resize(REMEMBERED, 0);
        let mut returned = 0;
        for &Slot { hash: KeyHash(hash), .. } in &self.slots {
            let (place, mark) = (hash as usize % REMEMBERED, (hash >> 48) as u16);
            returned += usize::from(std::mem::replace(&mut self.sent_early[place], mark) == mark);
        }
        // Up to half of the slots were held back, or were counted before the latest doubling, so those
        // seem to have returned in any case. A quarter of the others must have too.
        let is_enlarged = returned > self.slots.len() * 5 / 8;
        if is_enlarged {
            self.extra_batch = (BATCH + 2 * self.extra_batch).min(most);
        }
        is_enlarged
    }

    /// Whether the changes should be sent early. Call it every few thousand events.
    pub fn is_oversized(&mut self) -> bool {
        self.checks = (self.checks + 1) % CHECKS_TO_A_SUM;
        let bytes = self.slots.iter().map(|slot| slot.change.times.breakdown_bytes());
        self.checks == 0 && bytes.sum::<usize>() > MOST_BREAKDOWN_BYTES
    }

    /// Sends the changes, and frees the slots of the functions that are not open.
    pub fn send(&mut self, sink: &mut impl Sink) {
        // The refusals go first, or a row could be taken for whole when it is not.
        self.send_refusals(sink);
        self.confirm();
        if self.by_name.is_empty() {
            return;
        }
        let changed = self.slots.iter_mut().filter(|slot| slot.is_to_be_sent());
        let changed = changed.map(|Slot { change, hash, is_admitted, .. }| Changed {
            change,
            name_hash: *hash,
            is_admitted: *is_admitted,
        });
        self.filter = sink.functions(self.worker, changed).or(self.filter.take());
        self.by_name.clear();
        self.free.clear();
        for (index, slot) in self.slots.iter_mut().enumerate().rev() {
            if !std::mem::take(&mut slot.is_held_back) {
                let times = &mut slot.change.times;
                let room =
                    times.paths.capacity() + times.counters.capacity() + times.sizes.capacity();
                if room > SPARE_ENTRIES {
                    *times = FunctionTimes::default()
                } else {
                    times.clear()
                }
                slot.is_used = slot.open_spans > 0;
            }
            if slot.is_used {
                self.by_name.insert(slot.hash, index);
            } else {
                self.free.push(index);
            }
        }
    }

    /// The sink is asked for an admission filter again in each interval.
    pub fn drop_filter(&mut self) {
        self.filter = None;
    }

    /// Frees all slots but the `open` ones, which get new indices. Call it right after [`Self::send`].
    pub fn shrink<'a>(&mut self, open: impl Iterator<Item = &'a mut SlotIndex>) {
        let mut old_slots = std::mem::take(&mut self.slots);
        let mut moved = foldhash::HashMap::default();
        (self.free, self.by_name, self.refused) = Default::default();
        (self.extra_batch, self.sent_early) = Default::default();
        for index in open {
            *index = *moved.entry(*index).or_insert_with(|| {
                self.by_name.insert(old_slots[*index].hash, self.slots.len());
                self.slots.push(std::mem::take(&mut old_slots[*index]));
                self.slots.len() - 1
            });
        }
    }
}
