//! A worker's ring and the tally that it is folded into.
//!
//! The collector folds every lane as it goes round. A thread that fills its ring first folds it
//! itself, so no event is ever dropped.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use phasetop_protocol::message::{Message, WorkerName};
use phasetop_protocol::tally::{Entry, Sink, Tag, Tally, ThreadState};
use phasetop_protocol::{CounterId, Nanos, PhaseId, WorkerId};

use super::clock::{self, Anchor, Converter, Ticks};
use super::event::{self, kind};
use super::hub::{self, HubSink};
use super::names::{KnownPhases, NameBuffer};
use super::ring::{self, Ring};
use super::{lock, sys};

static LANES: Mutex<Vec<Arc<Lane>>> = Mutex::new(Vec::new());
static SPARE_RINGS: Mutex<Vec<Arc<Ring>>> = Mutex::new(Vec::new());
const MOST_SPARE_RINGS: usize = 8;

/// The lanes of the threads that are alive.
pub fn all() -> Vec<Arc<Lane>> {
    lock(&LANES).clone()
}

pub fn new_worker_id() -> WorkerId {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    WorkerId(NEXT.fetch_add(1, Relaxed))
}

pub struct Lane {
    pub ring: Arc<Ring>,
    /// How far the ring had been written when the collector last looked.
    surveyed: AtomicU64,
    #[cfg(feature = "alloc")]
    pub allocated: super::heap::Allocated,
    /// `None` once the thread has left, and the ring may be another's.
    reader: Mutex<Option<Reader>>,
}

struct Reader {
    tally: Tally,
    started: Nanos,
    ticks: Ticks,
    converter: Converter,
    cpu: sys::ThreadCpu,
    /// What the thread had used before it became a worker.
    cpu_before: Nanos,
    #[cfg(feature = "alloc")]
    allocated: super::heap::Seen,
    phases: KnownPhases,
    /// Buffers for the record being read.
    name: NameBuffer,
    path: Vec<PhaseId>,
}

impl Lane {
    /// A lane for the calling thread, whose first record counts its ticks from `start`.
    pub fn open(worker: WorkerId, name: &str, start: Anchor) -> Option<Arc<Self>> {
        let spare = lock(&SPARE_RINGS).pop();
        let ring = spare.or_else(|| Ring::new().map(Arc::new))?;
        let cpu = sys::ThreadCpu::of_this_thread();
        let mut reader = Reader {
            tally: Tally::new(worker, start.time),
            started: start.time,
            ticks: start.ticks,
            converter: Converter::new(start),
            cpu_before: cpu.read().unwrap_or_default(),
            cpu,
            #[cfg(feature = "alloc")]
            allocated: Default::default(),
            phases: KnownPhases::default(),
            name: NameBuffer::default(),
            path: Vec::new(),
        };
        reader.announce(name);
        reader.tally.keep_spans(hub::lock().spans_per_worker());
        let lane = Arc::new(Self {
            surveyed: ring.unread().end.into(),
            ring,
            #[cfg(feature = "alloc")]
            allocated: Default::default(),
            reader: Mutex::new(Some(reader)),
        });
        lock(&LANES).push(Arc::clone(&lane));
        Some(lane)
    }

    pub fn rename(&self, name: &str) {
        lock(&self.reader).iter().for_each(|reader| reader.announce(name));
    }

    /// Folds what has been published, and shows the tally to `look`.
    pub fn fold<T>(&self, look: impl FnOnce(&mut Tally) -> T) -> Option<T> {
        let mut reader = lock(&self.reader);
        let reader = reader.as_mut()?;
        reader.fold(&self.ring);
        Some(look(&mut reader.tally))
    }

    /// For the collector between ticks. If the thread is folding for itself, waiting for it would
    /// only carry the tally to and fro between two cores' caches.
    pub fn fold_unless_busy(&self) {
        if !self.ring.unread().is_empty() {
            if let Ok(Some(reader)) = self.reader.try_lock().as_deref_mut() {
                reader.fold(&self.ring);
            }
        }
    }

    /// The words written since the last call, whoever has folded them.
    pub fn new_words(&self) -> u64 {
        let written = self.ring.unread().end;
        written.saturating_sub(self.surveyed.swap(written, Relaxed))
    }

    /// Sends the worker's changes up to `time`, and keeps so many spans until the next flush.
    pub fn flush(&self, time: Nanos, spans: usize) {
        if let Some(reader) = &mut *lock(&self.reader) {
            reader.flush(self, time, false);
            reader.tally.keep_spans(spans);
        }
    }

    /// The thread is leaving.
    pub fn close(self: Arc<Self>) {
        // The lock is held throughout, so that the collector's last round waits for this.
        let mut slot = lock(&self.reader);
        if let Some(mut reader) = slot.take() {
            reader.flush(&self, clock::now(), true);
        }
        drop(slot);
        lock(&LANES).retain(|lane| !Arc::ptr_eq(lane, &self));
        let mut spare = lock(&SPARE_RINGS);
        if spare.len() < MOST_SPARE_RINGS {
            spare.push(Arc::clone(&self.ring));
        }
    }
}

impl Reader {
    fn announce(&self, name: &str) {
        let (id, started) = (self.tally.worker(), self.started);
        let name = phasetop_protocol::name::bounded(name).into_owned();
        HubSink.send(Message::Worker(WorkerName { id, name, pid: None, started }));
    }

    /// `time` must have been read before this call, so that no event before it is still unread.
    fn flush(&mut self, lane: &Lane, time: Nanos, ended: bool) {
        #[cfg(feature = "alloc")]
        let (written, sums) = (lane.ring.unread().end, lane.allocated.read());
        self.fold(&lane.ring);
        // With no record since they were read, the sums are those of the spans that are open now.
        #[cfg(feature = "alloc")]
        if lane.ring.unread().end == written {
            self.allocated.catch_up(sums, &mut self.tally);
        }
        let thread = ThreadState { cpu: self.cpu.read().map(|cpu| cpu - self.cpu_before), ended };
        self.tally.flush(self.converter.reach(time), thread, &mut HubSink);
    }

    fn fold(&mut self, ring: &Ring) {
        let unread = ring.unread();
        if unread.is_empty() {
            return;
        }
        self.converter.anchor(Anchor::now());
        // Freed a piece at a time, so that the writer can go on meanwhile.
        let mut at = unread.start;
        while at < unread.end {
            at = self.fold_records(ring, at, unread.end.min(at + ring::WORDS / 16));
            ring.free_until(at);
        }
    }

    /// Folds the records that start from `at` and before `end`, and gives the position after them.
    fn fold_records(&mut self, ring: &Ring, mut at: u64, end: u64) -> u64 {
        // Copies, which the loop can keep in registers.
        let (mut converter, mut ticks) = (self.converter, self.ticks);
        let sink = &mut HubSink;
        while at < end {
            let (kind, tag, delta) = event::parts(ring.get(at));
            at += 1;
            ticks.0 = ticks.0.wrapping_add(delta);
            let time = converter.convert(ticks);
            match kind {
                kind::PUSH_LITERAL | kind::PUSH_NAMED => {
                    let phase = match kind {
                        kind::PUSH_LITERAL => PhaseId(tag.0 - 1),
                        _ => self.phases.id(self.name.read(ring, &mut at)),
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
        ring: &Ring,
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
fn read_word(ring: &Ring, at: &mut u64) -> u64 {
    *at += 1;
    ring.get(*at - 1)
}

/// Reads the next record if it is this pop, and gives its ticks since the record before.
#[inline]
fn read_pop(ring: &Ring, at: &mut u64, end: u64, kind: u32, tag: Tag) -> Option<u64> {
    let (next_kind, next_tag, delta) = event::parts(ring.get(*at));
    let is_next = *at < end && (next_kind, next_tag) == (kind, tag);
    is_next.then(|| {
        *at += 1;
        delta
    })
}
