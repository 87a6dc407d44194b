//! Decodes a ring's events, and plays them to the worker's tally.

use phasetop_ledger::locks::{ClaimId, LockId, LockTally};
use phasetop_ledger::resource::Access;
use phasetop_ledger::suspension::Part;
use phasetop_ledger::tally::{OffCpu, PushKind, Tag, Tally};
use phasetop_ledger::{CounterId, Nanos, PhaseId, WorkerId};

#[cfg(feature = "alloc")]
use crate::engine::allocations::Seen;
use crate::engine::clock::{Anchor, Converter, Ticks};
use crate::engine::event::{self, LockTag, kind};
use crate::engine::hub::HubSink;
use crate::engine::known_phases;
use crate::engine::ring::Slots;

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

    /// Applies the events that start from `at` and before `end`, and gives the position after them.
    pub fn apply_events(&mut self, ring: Slots<'_>, mut at: u64, end: u64) -> u64 {
        let mut clock = self.converter.counting_from(self.base);
        let (mut time, sink) = (self.converter.latest_time(), &mut HubSink);
        while at < end {
            let (kind, tag, detail, offset) = event::parts(read_word(ring, &mut at));
            time = clock.convert(offset, time);
            match kind {
                kind::PUSH_LITERAL | kind::RESUME_LITERAL => {
                    let phase = event::phase_of(detail);
                    self.tally.push_phase(time, phase, tag, push_kind(kind), sink);
                }
                kind::NEXT_LITERAL => {
                    self.tally.pop_phase(time, tag, sink);
                    let (phase, tag) = (event::phase_of(detail), Tag(detail));
                    self.tally.push_phase(time, phase, tag, PushKind::Begin, sink);
                }
                kind::PUSH_NAMED | kind::PUSH_WAIT | kind::RESUME_NAMED => {
                    let name = read_name(ring, &mut at, detail);
                    let phase = known_phases::id_of(name, kind == kind::PUSH_WAIT);
                    self.tally.push_phase(time, phase, tag, push_kind(kind), sink);
                }
                kind::PUSH_FUNCTION | kind::RESUME_FUNCTION => {
                    let name = read_name(ring, &mut at, detail);
                    self.tally.push_function(time, name, tag, push_kind(kind), sink);
                }
                kind::POP_PHASE => self.tally.pop_phase(time, tag, sink),
                kind::POP_RESUMED_PHASE => {
                    self.tally.suspend_phase(time, tag, read_part(ring, &mut at), sink);
                }
                kind::POP_FUNCTION => self.tally.pop_function(time, tag),
                kind::COUNT => self.tally.count(CounterId(tag.0), read_word(ring, &mut at)),
                kind::SIZE => self.tally.size(read_word(ring, &mut at)),
                #[cfg(feature = "alloc")]
                kind::ALLOCATED => {
                    let sums = [read_word(ring, &mut at), read_word(ring, &mut at)];
                    self.allocated.catch_up(sums, &mut self.tally);
                }
                kind::CLOCK => {
                    self.base = Ticks(read_word(ring, &mut at));
                    clock = self.converter.counting_from(self.base);
                }
                kind::CPU => at = self.apply_cpu_reading(ring, at, time),
                kind::BEGIN_WAIT..=kind::RELEASE => {
                    self.apply_lock(kind, LockTag(tag.0), read_word(ring, &mut at), time);
                }
                _ => at = self.apply_resumption(ring, at, kind, tag, time),
            }
        }
        self.converter.reach(time);
        at
    }

    /// `event_time` is that of the event that the reading was taken for.
    #[inline(never)]
    fn apply_cpu_reading(&mut self, ring: Slots<'_>, mut at: u64, event_time: Nanos) -> u64 {
        let [time, cpu, sleeps, page_faults] = [(); 4].map(|()| read_word(ring, &mut at));
        let (time, cpu, sleeps) = (Nanos(time), Nanos(cpu), sleeps.checked_sub(1));
        if let Some(count) = page_faults.checked_sub(1) {
            self.tally.read_page_faults(event_time, count);
            self.cpu_at_page_faults = Some(cpu);
        }
        match &mut self.off_cpu {
            Some(off_cpu) => off_cpu.read_by_thread(time, cpu, sleeps, &mut self.tally),
            None => self.off_cpu = Some(OffCpu::new(time, cpu, sleeps)),
        }
        at
    }

    #[inline(never)]
    pub fn apply_lock(&mut self, kind: u32, tag: LockTag, instance: u64, time: Nanos) {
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

    /// Applies an event of work that moves between threads, and gives the position after it.
    #[inline(never)]
    fn apply_resumption(
        &mut self,
        ring: Slots<'_>,
        mut at: u64,
        kind: u32,
        tag: Tag,
        time: Nanos,
    ) -> u64 {
        let (tally, sink) = (&mut self.tally, &mut HubSink);
        match kind {
            kind::POP_RESUMED_FUNCTION => {
                tally.suspend_function(time, tag, read_part(ring, &mut at))
            }
            kind::END_RESUMED_FUNCTION => {
                let began = Nanos(read_word(ring, &mut at));
                tally.end_suspended_function(began, read_word(ring, &mut at));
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

#[inline(always)]
fn push_kind(kind: u32) -> PushKind {
    match kind {
        kind::RESUME_LITERAL | kind::RESUME_NAMED | kind::RESUME_FUNCTION => PushKind::Resume,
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

#[inline]
fn read_word(ring: Slots<'_>, at: &mut u64) -> u64 {
    *at += 1;
    ring.get(*at - 1)
}

#[inline]
fn read_part(ring: Slots<'_>, at: &mut u64) -> Part {
    Part { began: Nanos(read_word(ring, at)), earlier: Nanos(read_word(ring, at)) }
}

/// Reads the rest of an event that `writer::write_named` wrote.
#[inline]
#[allow(unsafe_code)]
fn read_name<'a>(ring: Slots<'a>, at: &mut u64, len: u32) -> &'a str {
    let (len, start) = (len as usize, *at);
    *at = start + len.div_ceil(8) as u64;
    // SAFETY: this module reads only published events, calls this only for the kinds that have a
    // name, and keeps no name past its event. The ring is freed after the events have been applied.
    unsafe { ring.name(start, len) }
}
