//! Decodes a ring's records, and plays them to the worker's tally.

use phasetop_ledger::locks::{LockId, LockTally};
use phasetop_ledger::tally::{Entry, OffCpu, Tag, Tally};
use phasetop_ledger::{CounterId, Nanos, PhaseId, WorkerId};

use super::names::{KnownPhases, NameBuffer};
#[cfg(feature = "alloc")]
use crate::engine::allocations::Seen;
use crate::engine::clock::{Anchor, Converter, Ticks};
use crate::engine::event::{self, LockTag, kind};
use crate::engine::hub::HubSink;
use crate::engine::ring::Slots;

/// One worker's tally, and what it takes to decode that worker's records.
pub struct RecordDecoder {
    pub tally: Tally,
    pub converter: Converter,
    /// The clock at the latest clock record.
    base: Ticks,
    pub locks: LockTally,
    /// `None` until the thread's first reading of its CPU clock.
    pub off_cpu: Option<OffCpu>,
    #[cfg(feature = "alloc")]
    pub allocated: Seen,
    phases: KnownPhases,
    /// Buffers for the record being read.
    name: NameBuffer,
    path: Vec<PhaseId>,
}

impl RecordDecoder {
    /// The first record counts its ticks from `start`.
    pub fn new(worker: WorkerId, start: Anchor) -> Self {
        Self {
            tally: Tally::new(worker, start.time),
            converter: Converter::new(start),
            base: start.ticks,
            locks: LockTally::default(),
            off_cpu: None,
            #[cfg(feature = "alloc")]
            allocated: Seen::default(),
            phases: KnownPhases::default(),
            name: NameBuffer::default(),
            path: Vec::new(),
        }
    }

    /// Frees what is only kept to make later spans cheaper. Call it right after a flush.
    pub fn shrink(&mut self) {
        self.tally.shrink(&mut HubSink);
        self.phases = KnownPhases::default();
    }

    /// Folds the records that start from `at` and before `end`, and gives the position after them.
    pub fn fold_records(&mut self, ring: Slots<'_>, mut at: u64, end: u64) -> u64 {
        // Copies, which the loop can keep in registers.
        let (mut converter, mut base) = (self.converter, self.base);
        let sink = &mut HubSink;
        while at < end {
            let (kind, mut tag, offset) = event::parts(ring.get(at));
            let (popped, offset) =
                if kind == kind::NEXT_LITERAL { event::next_parts(offset) } else { (tag, offset) };
            at += 1;
            let ticks = |offset| Ticks(base.0.wrapping_add(offset));
            let mut time = converter.convert(ticks(offset));
            match kind {
                kind::PUSH_LITERAL | kind::PUSH_NAMED | kind::PUSH_WAIT | kind::NEXT_LITERAL => {
                    if kind == kind::NEXT_LITERAL {
                        self.tally.pop_phase(time, popped, sink);
                    }
                    if matches!(kind, kind::PUSH_LITERAL | kind::NEXT_LITERAL) {
                        // A sequence of passes with nothing inside them.
                        while let Some((next, offset)) = read_next(ring, &mut at, end, tag) {
                            let until = converter.convert(ticks(offset));
                            self.tally.leaf_phase(time, until, PhaseId(tag.0 - 1), sink);
                            (time, tag) = (until, next);
                        }
                    }
                    let phase = match kind {
                        kind::PUSH_NAMED | kind::PUSH_WAIT => {
                            self.phases.id(self.name.read(ring, &mut at), kind == kind::PUSH_WAIT)
                        }
                        _ => PhaseId(tag.0 - 1),
                    };
                    if let Some(offset) = read_pop(ring, &mut at, end, kind::POP_PHASE, tag) {
                        self.tally.leaf_phase(time, converter.convert(ticks(offset)), phase, sink);
                    } else {
                        self.tally.push_phase(time, phase, tag, Entry::Begin, sink);
                    }
                }
                kind::POP_PHASE => self.tally.pop_phase(time, tag, sink),
                kind::PUSH_FUNCTION => {
                    let name = self.name.read(ring, &mut at);
                    if let Some(offset) = read_pop(ring, &mut at, end, kind::POP_FUNCTION, tag) {
                        self.tally.leaf_function(
                            time,
                            converter.convert(ticks(offset)),
                            name,
                            sink,
                        );
                    } else {
                        self.tally.push_function(time, name, tag, Entry::Begin, sink);
                    }
                }
                kind::POP_FUNCTION => self.tally.pop_function(time, tag),
                kind::COUNT => self.tally.count(CounterId(tag.0), read_word(ring, &mut at)),
                #[cfg(feature = "alloc")]
                kind::ALLOCATED => {
                    let sums = [read_word(ring, &mut at), read_word(ring, &mut at)];
                    self.allocated.catch_up(sums, &mut self.tally);
                }
                kind::CLOCK => base = Ticks(read_word(ring, &mut at)),
                kind::CPU => at = self.fold_cpu_reading(ring, at),
                kind::BEGIN_WAIT..=kind::RELEASE => {
                    self.fold_lock(kind, LockTag(tag.0), read_word(ring, &mut at), time);
                }
                _ => at = self.fold_resumption(ring, at, kind, tag, time),
            }
        }
        (self.converter, self.base) = (converter, base);
        at
    }

    #[inline(never)]
    fn fold_cpu_reading(&mut self, ring: Slots<'_>, mut at: u64) -> u64 {
        let [time, cpu, sleeps] = [(); 3].map(|()| read_word(ring, &mut at));
        let (time, cpu, sleeps) = (Nanos(time), Nanos(cpu), sleeps.checked_sub(1));
        match &mut self.off_cpu {
            Some(off_cpu) => off_cpu.read_by_thread(time, cpu, sleeps, &mut self.tally),
            None => self.off_cpu = Some(OffCpu::new(time, cpu, sleeps)),
        }
        at
    }

    #[inline(never)]
    fn fold_lock(&mut self, kind: u32, tag: LockTag, instance: u64, time: Nanos) {
        let (lock, tally) = (LockId { resource: tag.resource(), instance }, &mut self.tally);
        match kind {
            kind::ACQUIRE => self.locks.acquire(time, lock, tag.access(), tag.timing(), tally),
            kind::RELEASE => self.locks.release(time, lock, tag.release(), tally),
            kind::BEGIN_WAIT => self.locks.begin_wait(time, lock, tag.access(), tally),
            _ => self.locks.end_wait(time, lock, tally, &mut HubSink),
        }
    }

    /// Folds a record of work that moves between threads, and gives the position after it.
    #[inline(never)]
    fn fold_resumption(
        &mut self,
        ring: Slots<'_>,
        mut at: u64,
        kind: u32,
        tag: Tag,
        time: Nanos,
    ) -> u64 {
        let (tally, sink) = (&mut self.tally, &mut HubSink);
        match kind {
            kind::RESUME_NAMED => {
                let phase = self.phases.id(self.name.read(ring, &mut at), false);
                tally.push_phase(time, phase, tag, Entry::Resume, sink);
            }
            kind::RESUME_FUNCTION => {
                let name = self.name.read(ring, &mut at);
                tally.push_function(time, name, tag, Entry::Resume, sink);
            }
            kind::POP_RESUMED_PHASE => {
                tally.lengthen_phase(time, tag, Nanos(read_word(ring, &mut at)));
                tally.pop_phase(time, tag, sink);
            }
            kind::POP_RESUMED_FUNCTION => {
                tally.lengthen_function(time, tag, Nanos(read_word(ring, &mut at)));
                tally.pop_function(time, tag);
            }
            kind::BEGIN_DETOUR => {
                let depth = read_word(ring, &mut at);
                self.path.clear();
                self.path.extend((0..depth).map(|_| PhaseId(read_word(ring, &mut at) as u32)));
                tally.begin_detour(time, &self.path, tag, sink);
            }
            kind::END_DETOUR => tally.end_detour(time, sink),
            _ => {}
        }
        at
    }
}

#[inline]
fn read_word(ring: Slots<'_>, at: &mut u64) -> u64 {
    *at += 1;
    ring.get(*at - 1)
}

/// Reads the next record if it is this pop, and gives its offset.
#[inline]
fn read_pop(ring: Slots<'_>, at: &mut u64, end: u64, kind: u32, tag: Tag) -> Option<u64> {
    let (next_kind, next_tag, offset) = event::parts(ring.get(*at));
    let is_next = *at < end && (next_kind, next_tag) == (kind, tag);
    is_next.then(|| {
        *at += 1;
        offset
    })
}

/// Reads the next record if it pops `tag` to push another, and gives that one and its offset.
#[inline]
fn read_next(ring: Slots<'_>, at: &mut u64, end: u64, tag: Tag) -> Option<(Tag, u64)> {
    let (kind, pushed, offset) = event::parts(ring.get(*at));
    let (popped, offset) = event::next_parts(offset);
    let is_next = *at < end && (kind, popped) == (kind::NEXT_LITERAL, tag);
    is_next.then(|| {
        *at += 1;
        (pushed, offset)
    })
}
