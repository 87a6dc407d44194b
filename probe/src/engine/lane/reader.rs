//! The reading end of a lane: it drains the ring, and tells the hub about the worker.

use std::sync::Arc;

use phasetop_ledger::message::{Message, WorkerName};
use phasetop_ledger::sampling::ThreadId;
use phasetop_ledger::tally::{Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Nanos, WorkerId, name};

use super::events::EventDecoder;
use super::history::{self, EndedWorker, LaneHistory};
#[cfg(feature = "alloc")]
use crate::engine::allocations::Allocated;
use crate::engine::clock::{self, Anchor};
use crate::engine::event::LockTag;
use crate::engine::gil::GilWatch;
use crate::engine::hub::HubSink;
use crate::engine::ring::{self, Buffer, Ring};
use crate::engine::{headroom, sys};
use crate::stack::Stack;

/// The ring is drained and freed this many words at a time, so that its writer can go on meanwhile.
const PIECE_WORDS: u64 = 2048;
/// A worker that has written nothing for this long gives up its caches.
const IDLE_TIME: Nanos = Nanos::from_secs(1);
/// A thread's name is read ever less often as the thread ages, down to this period.
const LONGEST_NAME_PERIOD: Nanos = Nanos::from_secs(10);

/// The collector reads the page faults of a thread that has used this much CPU time since they were
/// last read. A thread that has used less can have had only a few.
const CPU_BETWEEN_FAULT_READINGS: Nanos = Nanos(200_000);

/// What a lane's thread writes with no lock, for the reader to see.
pub struct LaneShared {
    pub ring: Ring,
    #[cfg(feature = "alloc")]
    pub allocated: Allocated,
}

impl LaneShared {
    pub fn new() -> Self {
        Self {
            ring: Ring::new(),
            #[cfg(feature = "alloc")]
            allocated: Allocated::default(),
        }
    }
}

/// Where a new lane's worker gets its name from.
pub enum Naming {
    /// The program has called `name_worker`.
    Given(String),
    /// It is named after its thread, also when that is renamed later.
    AfterThread,
    /// It has had a lane before, and keeps the name that it had.
    AsBefore,
}

pub struct LaneReader {
    decoder: EventDecoder,
    buffer: Arc<Buffer>,
    started: Nanos,
    cpu: sys::ThreadCpu,
    /// What the thread had used before it became a worker.
    cpu_before: Nanos,
    /// What it had used at the latest flush.
    latest_cpu: Option<Nanos>,
    gil: GilWatch,
    /// The thread's name, if the worker goes by it, and when to read it again.
    thread_name: Option<(sys::ThreadName, Nanos)>,
    /// A name that has not been sent to the hub yet. That is left to the next drain, which is mostly
    /// the collector's: the hub's code would touch many pages of each new thread's stack.
    new_name: Option<String>,
    /// The time of the latest drain that found an event, until the caches have been given up.
    last_active: Option<Nanos>,
    history: LaneHistory,
}

impl LaneReader {
    /// A reader for the calling thread.
    pub fn new(worker: WorkerId, naming: Naming, buffer: Arc<Buffer>) -> Box<Self> {
        let (name, thread_name) = match naming {
            Naming::Given(name) => (name, None),
            Naming::AfterThread => {
                let (watch, name) = sys::ThreadName::of_this_thread();
                (name, Some((watch, Nanos::ZERO)))
            }
            Naming::AsBefore => (String::new(), None),
        };
        let (start, cpu) = (Anchor::now(), sys::ThreadCpu::of_this_thread());
        Box::new(Self {
            decoder: EventDecoder::new(worker, start),
            buffer,
            started: start.time,
            cpu_before: cpu.read().unwrap_or_default(),
            latest_cpu: None,
            gil: GilWatch::new(start.time),
            cpu,
            thread_name,
            new_name: Some(name::bounded_copy(&name)),
            last_active: None,
            history: LaneHistory::default(),
        })
    }

    pub fn tally(&mut self) -> &mut Tally {
        &mut self.decoder.tally
    }

    pub fn rename(&mut self, name: &str) {
        self.thread_name = None;
        self.announce(name);
    }

    /// Renames the worker if its thread has been renamed. A thread is often named by its creator,
    /// after its first span.
    pub fn follow_thread_name(&mut self, time: Nanos, is_last_chance: bool) {
        let Some((watch, due)) = &mut self.thread_name else { return };
        if (time >= *due || is_last_chance) && headroom::check_again() {
            *due = time + (time - self.started).min(LONGEST_NAME_PERIOD);
            if let Some(name) = watch.new_name() {
                self.announce(&name);
            }
        }
    }

    /// An empty name leaves the worker with the name that it has.
    fn announce(&mut self, name: &str) {
        if !name.is_empty() {
            self.new_name = Some(name::bounded_copy(name));
        }
    }

    fn send_new_name(&mut self) {
        if let Some(name) = self.new_name.take_if(|_| headroom::check_again()) {
            let (id, started) = (self.decoder.tally.worker(), self.started);
            HubSink.send(Message::Worker(WorkerName { id, name, pid: None, started }));
        }
    }

    /// Drains what has been published. Gives false if it had to stop for lack of memory.
    pub fn drain(&mut self, ring: &Ring) -> bool {
        self.drain_at_most(ring, u64::MAX)
    }

    /// As [`Self::drain`], for the events that start in the first so many words.
    fn drain_at_most(&mut self, ring: &Ring, words: u64) -> bool {
        self.send_new_name();
        let unread = ring.unread();
        if unread.is_empty() {
            return true;
        }
        let now = Anchor::now();
        self.decoder.converter.anchor(now);
        self.last_active = Some(now.time);
        let (mut at, end) = (unread.start, unread.end.min(unread.start.saturating_add(words)));
        while at < end && headroom::check_again() {
            at = self.drain_piece(at, end.min(at + PIECE_WORDS));
            ring.free_until(at);
            self.decoder.tally.keep_within_caps(&mut HubSink);
        }
        at >= end
    }

    /// Applies some of the events that start from `at` and before `end`, and gives the position
    /// after them.
    fn drain_piece(&mut self, mut at: u64, end: u64) -> u64 {
        if !history::is_wanted() {
            self.history.clear();
            return at + self.decoder.apply_events(self.buffer.slots(), at..end);
        }
        self.note_open_spans();
        while at < end {
            at += self.decoder.apply_events(self.buffer.slots(), at..at + 1);
            self.note_open_spans();
        }
        at
    }

    fn note_open_spans(&mut self) {
        self.history.note(self.decoder.converter.latest_time(), &self.decoder.tally);
    }

    /// See [`super::Lane::open_at`].
    pub fn open_at(&mut self, ring: &Ring, time: Nanos) -> Option<Option<history::OpenSince>> {
        self.note_open_spans();
        let is_drained = self.drain(ring);
        (time >= self.started).then(|| self.history.open_at(time).filter(|_| is_drained))
    }

    /// What is kept of a worker whose thread has left at `time`.
    pub fn take_ended(&mut self, thread: ThreadId, time: Nanos) -> EndedWorker {
        let (worker, life) = (self.decoder.tally.worker(), self.started..time);
        EndedWorker { thread, worker, life, history: std::mem::take(&mut self.history) }
    }

    /// For the ring's writer. Gives the buffer to go on with, which is a larger one if there may be.
    pub fn make_room(&mut self, ring: &Ring) -> Option<Arc<Buffer>> {
        let unread = ring.unread();
        if self.buffer.may_grow() {
            self.drain(ring).then_some(())?;
            if let Some(larger) = self.buffer.doubled() {
                self.buffer = Arc::new(larger);
            }
        } else if unread.end - unread.start + PIECE_WORDS > self.buffer.words() {
            // The collector is late. It may be back at any moment, so the rest is left to it.
            self.drain_at_most(ring, ring::USUAL_WORDS as u64 / 2).then_some(())?;
        }
        Some(Arc::clone(&self.buffer))
    }

    /// Says whether the span was open. `time` must have been read before the latest drain.
    pub fn end_span(&mut self, stack: Stack, tag: Tag, time: Nanos) -> bool {
        let EventDecoder { tally, converter, .. } = &mut self.decoder;
        match stack {
            Stack::Phases if tally.has_open_phase(tag) => {
                tally.pop_phase(converter.reach(time), tag, &mut HubSink);
            }
            Stack::Functions if tally.has_open_function(tag) => {
                tally.pop_function(converter.reach(time), tag);
            }
            _ => return false,
        }
        self.note_open_spans();
        true
    }

    /// See [`super::Lane::end_claim`]. `time` must have been read before the latest drain.
    pub fn end_claim(&mut self, kind: u32, tag: LockTag, serial: u32, time: Nanos) {
        self.decoder.apply_lock(kind, tag, serial.into(), time);
    }

    /// Reads the page faults of a thread that has run for a while with no event, and so has not read
    /// them itself. The ring must just have been drained.
    fn catch_up_on_page_faults(&mut self, ring: &Ring, cpu: Nanos) {
        let before = self.decoder.cpu_at_page_faults;
        let is_due = before.is_some_and(|before| cpu - before >= CPU_BETWEEN_FAULT_READINGS);
        let count = (is_due && ring.unread().is_empty()).then(|| self.cpu.page_faults()).flatten();
        let time = clock::now();
        // After a later event, the faults might be those of spans that the tally has not seen yet.
        if let Some(count) = count.filter(|_| ring.unread().is_empty()) {
            self.decoder.tally.read_page_faults(time, count);
            self.decoder.cpu_at_page_faults = Some(cpu);
        }
    }

    /// `time` must have been read before this call, so that no event before it is still unread.
    pub fn flush(&mut self, shared: &LaneShared, time: Nanos, ended: bool) {
        #[cfg(feature = "alloc")]
        let (written, sums) = (shared.ring.unread().end, shared.allocated.read());
        let (now, cpu) = (clock::now(), self.cpu.read());
        if !self.drain(&shared.ring) || !headroom::check_again() {
            return;
        }
        self.note_open_spans();
        self.history.forget_old_changes(time);
        if let Some(cpu) = cpu.filter(|_| !ended) {
            self.catch_up_on_page_faults(&shared.ring, cpu);
        }
        let decoder = &mut self.decoder;
        // With no event since they were read, the sums are those of the spans that are open now.
        #[cfg(feature = "alloc")]
        if shared.ring.unread().end == written {
            decoder.allocated.catch_up(sums, &mut decoder.tally);
        }
        if let Some(off_cpu) = &mut decoder.off_cpu {
            // After a later event, the reading would be charged to spans that were not open yet.
            let reading =
                cpu.filter(|_| decoder.converter.latest_time() <= now).map(|cpu| (now, cpu));
            // The scheduler's count changes only when the thread gets a CPU.
            let has_run = std::mem::replace(&mut self.latest_cpu, cpu) != cpu;
            let read_delay = || (has_run && !ended).then(|| self.cpu.run_delay())?;
            off_cpu.read_at_tick(reading, read_delay, &mut decoder.tally);
            self.gil.sample(now, has_run, &self.cpu, &mut decoder.tally);
        }
        let time = decoder.converter.reach(time);
        match &mut decoder.locks {
            Some(locks) if ended => locks.close(time, &mut decoder.tally, &mut HubSink),
            Some(locks) => locks.flush(time, || self.cpu.sleep(), &mut decoder.tally, &mut HubSink),
            None => {}
        }
        let thread = ThreadState { cpu: cpu.map(|cpu| cpu - self.cpu_before), ended };
        decoder.tally.flush(time, thread, &mut HubSink);
        if self.last_active.take_if(|active| time - *active >= IDLE_TIME).is_some() {
            decoder.tally.shrink(&mut HubSink);
        }
    }
}
