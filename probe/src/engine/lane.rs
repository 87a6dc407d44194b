//! A worker's ring and the tally that it is folded into.
//!
//! The collector folds every lane as it goes round. A thread that fills its ring first folds it
//! itself, so no event is ever dropped.

mod records;

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use phasetop_protocol::message::{Message, WorkerName};
use phasetop_protocol::tally::{Sink, Tally, ThreadState};
use phasetop_protocol::{Nanos, PhaseId, WorkerId};

use super::clock::{self, Anchor, Converter, Ticks};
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
        let others = lock(&LANES).len();
        reader.tally.keep_spans(hub::lock().spans_for_newcomer(others));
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
            at = self.fold_records(ring.slots(), at, unread.end.min(at + ring::WORDS / 16));
            ring.free_until(at);
        }
    }
}
