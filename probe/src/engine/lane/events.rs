//! Decodes a ring's events, and plays them to the worker's tally.

use std::ops::Range;

use phasetop_ledger::locks::{ClaimId, LockId, LockTally};
use phasetop_ledger::resource::Access;
use phasetop_ledger::suspension::Part;
use phasetop_ledger::tally::{OffCpu, PushKind, Tag, Tally};
use phasetop_ledger::{CounterId, Nanos, PhaseId, WorkerId};

#[cfg(feature = "alloc")]
use crate::engine::allocations::Seen;
use crate::engine::clock::{Anchor, Converter, Ticks};
use crate::engine::cpu_watch::CpuEvent;
use crate::engine::event::{self, LockTag, kind};
use crate::engine::hub::HubSink;
use crate::engine::known_phases;
use crate::engine::ring::{EventReader, Slots};

/// One worker's tally, and what it takes to decode that worker's events.
pub struct EventDecoder {
    pub tally: Tally,
    pub converter: Converter,
    /// The clock at the latest clock event.
    base: Ticks,
    /// `None` until the thread's first event about a lock.
    pub locks: Option<Box<LockTally>>,
    /// `None` until the thread's first reading of its CPU clock.
    pub off_cpu: Option<OffCpu>,
    /// The thread's CPU time when its page faults were last read.
    pub cpu_at_page_faults: Option<Nanos>,
    #[cfg(feature = "alloc")]
    pub allocated: Seen,
    /// The path of the detour that is being read.
    path: Vec<PhaseId>,
}

impl EventDecoder {
    /// The first event counts its ticks from `start`.
    pub fn new(worker: WorkerId, start: Anchor) -> Self {
        Self {
            tally: Tally::new(worker, start.time),
            converter: Converter::new(start),
            base: start.ticks,
            locks: None,
            off_cpu: None,
            cpu_at_page_faults: None,
            #[cfg(feature = "alloc")]
            allocated: Seen::default(),
            path: Vec::new(),
        }
    }

    /// Applies the events that start at these positions, up to the end of the ring's lap, and gives
    /// the number of their words.
    pub fn apply_events(&mut self, ring: Slots<'_>, positions: Range<u64>) -> u64 {
        let mut events = ring.events(positions);
        let (mut clock, sink) = (self.converter.counting_from(self.base), &mut HubSink);
        while let Some(word) = events.next_event() {
            let (kind, tag, detail, offset) = event::parts(word);
            // The tally lets no time go back.
            let time = || clock.convert(offset);
            match kind {
                kind::PUSH_LITERAL => {
                    let phase = event::phase_of(detail);
                    self.tally.push_phase(time(), phase, tag, PushKind::Begin, sink);
                }
                kind::RESUME_LITERAL => {
                    let phase = event::phase_of(detail);
                    self.tally.push_phase(time(), phase, tag, PushKind::Resume, sink);
                }
                kind::NEXT_LITERAL => {
                    self.tally.pop_phase(time(), tag, sink);
                    let (phase, tag) = (event::phase_of(detail), Tag(detail));
                    self.tally.push_phase(time(), phase, tag, PushKind::Begin, sink);
                }
                kind::PUSH_NAMED | kind::PUSH_WAIT | kind::RESUME_NAMED => {
                    let name = read_name(&mut events, detail);
                    let phase = known_phases::id_of(name, kind == kind::PUSH_WAIT);
                    self.tally.push_phase(time(), phase, tag, push_kind(kind), sink);
                }
                kind::PUSH_FUNCTION | kind::RESUME_FUNCTION => {
                    let name = read_name(&mut events, detail);
                    self.tally.push_function(time(), name, tag, push_kind(kind), sink);
                }
                kind::POP_PHASE => self.tally.pop_phase(time(), tag, sink),
                kind::POP_RESUMED_PHASE => {
                    self.tally.suspend_phase(time(), tag, read_part(&mut events), sink);
                }
                kind::POP_FUNCTION => self.tally.pop_function(time(), tag),
                kind::POP_RESUMED_FUNCTION => {
                    self.tally.suspend_function(time(), tag, read_part(&mut events));
                }
                kind::END_RESUMED_FUNCTION => {
                    self.tally.end_suspended_function(Nanos(events.word()), events.word());
                }
                kind::COUNT => self.tally.count(CounterId(tag.0), events.word()),
                kind::SIZE => self.tally.size(events.word()),
                #[cfg(feature = "alloc")]
                kind::ALLOCATED => {
                    self.allocated.catch_up([events.word(), events.word()], &mut self.tally);
                }
                kind::CLOCK => {
                    self.base = Ticks(events.word());
                    clock = self.converter.counting_from(self.base);
                }
                kind::CPU => self.apply_cpu_reading([(); 4].map(|()| events.word()), time()),
                kind::BEGIN_WAIT..=kind::RELEASE => {
                    self.apply_lock(kind, LockTag(tag.0), events.word(), time());
                }
                kind::BEGIN_DETOUR => {
                    self.path.clear();
                    for _ in 0..events.word() {
                        self.path.push(PhaseId(events.word() as u32));
                    }
                    self.tally.begin_detour(time(), &self.path, tag, sink);
                }
                kind::END_DETOUR => self.tally.end_detour(time(), sink),
                _ => {}
            }
        }
        self.converter.reach(self.tally.latest_time());
        events.word_count()
    }

    /// `time`, unless an event has had a later one.
    #[inline]
    fn reach(&mut self, time: Nanos) -> Nanos {
        self.converter.reach(time.max(self.tally.latest_time()))
    }

    /// `event_time` is that of the event that the reading was taken for.
    #[inline(never)]
    fn apply_cpu_reading(&mut self, [time, cpu, sleeps, page_faults]: CpuEvent, event_time: Nanos) {
        let event_time = self.reach(event_time);
        let (time, cpu, sleeps) = (Nanos(time), Nanos(cpu), sleeps.checked_sub(1));
        if let Some(count) = page_faults.checked_sub(1) {
            self.tally.read_page_faults(event_time, count);
            self.cpu_at_page_faults = Some(cpu);
        }
        match &mut self.off_cpu {
            Some(off_cpu) => off_cpu.read_by_thread(time, cpu, sleeps, &mut self.tally),
            None => self.off_cpu = Some(OffCpu::new(time, cpu, sleeps)),
        }
    }

    #[inline(never)]
    pub fn apply_lock(&mut self, kind: u32, tag: LockTag, instance: u64, time: Nanos) {
        let time = self.reach(time);
        let (lock, access) = (LockId { resource: tag.resource(), instance }, tag.access());
        let (locks, tally) = (self.locks.get_or_insert_with(new_lock_tally), &mut self.tally);
        match kind {
            _ if access == Access::Unknown => apply_claim(locks, tally, kind, tag, instance, time),
            kind::ACQUIRE => locks.acquire(time, (lock, access, tag.timing()), tally),
            kind::RELEASE => locks.release(time, (lock, access, tag.release()), tally),
            kind::BEGIN_WAIT => {
                locks.begin_wait(time, (lock, access, tag.timeout()), tally, &mut HubSink);
            }
            _ => locks.end_wait(time, lock, tally, &mut HubSink),
        }
    }
}

#[inline(always)]
fn push_kind(kind: u32) -> PushKind {
    match kind {
        kind::RESUME_NAMED | kind::RESUME_FUNCTION => PushKind::Resume,
        _ => PushKind::Begin,
    }
}

#[cold]
fn new_lock_tally() -> Box<LockTally> {
    Box::default()
}

/// Applies an event of a wait for one of the program's own resources, or of a hold of one. It is
/// out of line to keep the path of a free lock short.
#[inline(never)]
fn apply_claim(
    locks: &mut LockTally,
    tally: &mut Tally,
    kind: u32,
    tag: LockTag,
    serial: u64,
    time: Nanos,
) {
    let (worker, resource) = (tally.worker(), tag.resource());
    let is_wait = matches!(kind, kind::BEGIN_WAIT | kind::END_WAIT);
    let id = ClaimId { worker, serial: serial as u32, resource, is_wait };
    if matches!(kind, kind::BEGIN_WAIT | kind::ACQUIRE) {
        locks.begin_claim(time, (id, tag.timeout()), tally, &mut HubSink);
    } else {
        locks.end_claim(time, (id, tag.release()), tally, &mut HubSink);
    }
}

#[inline(always)]
fn read_part(events: &mut EventReader<'_>) -> Part {
    Part { began: Nanos(events.word()), earlier: Nanos(events.word()) }
}

/// Reads the rest of an event that `writer::write_named` wrote.
#[inline(always)]
#[allow(unsafe_code)]
fn read_name<'a>(events: &mut EventReader<'a>, len: u32) -> &'a str {
    // SAFETY: this module reads only published events, calls this only for the kinds that have a
    // name, and keeps no name past its event. The ring is freed after the events have been applied.
    unsafe { events.name(len as usize) }
}
