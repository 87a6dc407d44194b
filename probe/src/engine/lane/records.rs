//! Decodes a ring's records, and plays them to the worker's tally.

use phasetop_ledger::tally::{Entry, Tag, Tally};
use phasetop_ledger::{CounterId, Nanos, PhaseId, WorkerId};

use super::names::{KnownPhases, NameBuffer};
#[cfg(feature = "alloc")]
use crate::engine::allocations::Seen;
use crate::engine::clock::{Anchor, Converter, Ticks};
use crate::engine::event::{self, kind};
use crate::engine::hub::HubSink;
use crate::engine::ring::Slots;

/// One worker's tally, and what it takes to decode that worker's records.
pub struct RecordDecoder {
    pub tally: Tally,
    pub converter: Converter,
    /// The clock at the latest record.
    ticks: Ticks,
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
            ticks: start.ticks,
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
        let (mut converter, mut ticks) = (self.converter, self.ticks);
        let sink = &mut HubSink;
        while at < end {
            let (kind, mut tag, delta) = event::parts(ring.get(at));
            let (popped, delta) =
                if kind == kind::NEXT_LITERAL { event::next_parts(delta) } else { (tag, delta) };
            at += 1;
            ticks.0 = ticks.0.wrapping_add(delta);
            let mut time = converter.convert(ticks);
            match kind {
                kind::PUSH_LITERAL | kind::PUSH_NAMED | kind::NEXT_LITERAL => {
                    if kind == kind::NEXT_LITERAL {
                        self.tally.pop_phase(time, popped, sink);
                        // A sequence of passes with nothing inside them.
                        while let Some((next, delta)) = read_next(ring, &mut at, end, tag) {
                            ticks.0 = ticks.0.wrapping_add(delta);
                            let until = converter.convert(ticks);
                            self.tally.leaf_phase(time, until, PhaseId(tag.0 - 1), sink);
                            (time, tag) = (until, next);
                        }
                    }
                    let phase = match kind {
                        kind::PUSH_NAMED => self.phases.id(self.name.read(ring, &mut at)),
                        _ => PhaseId(tag.0 - 1),
                    };
                    if let Some(delta) = read_pop(ring, &mut at, end, kind::POP_PHASE, tag) {
                        ticks.0 = ticks.0.wrapping_add(delta);
                        self.tally.leaf_phase(time, converter.convert(ticks), phase, sink);
                    } else {
                        self.tally.push_phase(time, phase, tag, Entry::Begin, sink);
                    }
                }
                kind::POP_PHASE => self.tally.pop_phase(time, tag, sink),
                kind::PUSH_FUNCTION => {
                    let name = self.name.read(ring, &mut at);
                    if let Some(delta) = read_pop(ring, &mut at, end, kind::POP_FUNCTION, tag) {
                        ticks.0 = ticks.0.wrapping_add(delta);
                        self.tally.leaf_function(time, converter.convert(ticks), name, sink);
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
                kind::CLOCK => ticks = Ticks(read_word(ring, &mut at)),
                _ => at = self.fold_resumption(ring, at, kind, tag, time),
            }
        }
        (self.converter, self.ticks) = (converter, ticks);
        at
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
                let phase = self.phases.id(self.name.read(ring, &mut at));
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

/// Reads the next record if it is this pop, and gives its ticks since the record before.
#[inline]
fn read_pop(ring: Slots<'_>, at: &mut u64, end: u64, kind: u32, tag: Tag) -> Option<u64> {
    let (next_kind, next_tag, delta) = event::parts(ring.get(*at));
    let is_next = *at < end && (next_kind, next_tag) == (kind, tag);
    is_next.then(|| {
        *at += 1;
        delta
    })
}

/// Reads the next record if it pops `tag` to push another, and gives that one and its ticks.
#[inline]
fn read_next(ring: Slots<'_>, at: &mut u64, end: u64, tag: Tag) -> Option<(Tag, u64)> {
    let (kind, pushed, delta) = event::parts(ring.get(*at));
    let (popped, delta) = event::next_parts(delta);
    let is_next = *at < end && (kind, popped) == (kind::NEXT_LITERAL, tag);
    is_next.then(|| {
        *at += 1;
        (pushed, delta)
    })
}
