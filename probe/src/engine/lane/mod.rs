//! A lane is one worker's ring, together with the tally that the ring is drained into.
//!
//! The collector drains every lane as it goes round. A thread that fills its ring first drains it
//! itself, so no event is ever dropped for lack of room.

mod events;
pub mod history;
mod reader;

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use phasetop_ledger::sampling::ThreadId;
use phasetop_ledger::tally::{SpanQuota, Tag, Tally};
use phasetop_ledger::{Nanos, WorkerId};

use super::event::LockTag;
use super::hub;
use super::locking::lock;
use super::per_process::{Restart, per_process};
use super::ring::{self, Buffer};
use super::{clock, sys};
use crate::stack::Stack;
pub use reader::Naming;
use reader::{LaneReader, LaneShared};

per_process! {
    /// The lanes of the threads that are alive. `None` once the run has ended.
    static LANES: Mutex<Option<Vec<Arc<Lane>>>> = Mutex::new(Some(Vec::new()));
}

pub fn start_afresh(restart: &Restart) {
    LANES.reset(restart);
}

pub fn all() -> Vec<Arc<Lane>> {
    lock(&LANES).clone().unwrap_or_default()
}

pub fn of_worker(worker: WorkerId) -> Option<Arc<Lane>> {
    lock(&LANES).as_ref()?.iter().find(|lane| lane.worker == worker).cloned()
}

/// Frees every tally, once the run has ended. No lane can be opened or drained afterwards.
pub fn release_all() {
    let lanes = lock(&LANES).take().unwrap_or_default();
    for lane in lanes.iter() {
        lock(&lane.reader).take();
    }
}

pub fn new_worker_id() -> WorkerId {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    WorkerId(NEXT.fetch_add(1, Relaxed))
}

pub struct Lane {
    pub worker: WorkerId,
    pub thread: Option<ThreadId>,
    pub shared: LaneShared,
    /// How far the ring had been written when the collector last looked.
    surveyed: AtomicU64,
    /// How many times larger than [`ring::USUAL_WORDS`] the buffer is, or 1.
    scale: AtomicU64,
    /// `None` once the thread has left, or the run has ended.
    reader: Mutex<Option<Box<LaneReader>>>,
}

impl Lane {
    /// A lane for the calling thread, and the buffer for it to write to.
    pub fn open(worker: WorkerId, naming: Naming) -> Option<(Arc<Self>, Arc<Buffer>)> {
        let buffer = Arc::new(Buffer::new(ring::FEWEST_WORDS)?);
        let mut reader = LaneReader::new(worker, naming, Arc::clone(&buffer));
        let others = lock(&LANES).as_ref()?.len();
        reader.tally().keep_spans(hub::lock().spans_for_newcomer(others));
        let lane = Arc::new(Self {
            worker,
            thread: sys::system_thread_id(),
            shared: LaneShared::new(),
            surveyed: ring::FIRST_POSITION.into(),
            scale: 1.into(),
            reader: Mutex::new(Some(reader)),
        });
        lock(&LANES).as_mut()?.push(Arc::clone(&lane));
        Some((lane, buffer))
    }

    pub fn rename(&self, name: &str) {
        if let Some(reader) = &mut *lock(&self.reader) {
            reader.rename(name);
        }
    }

    /// Drains what has been published, and calls `inspect` with the tally.
    pub fn drain<T>(&self, inspect: impl FnOnce(&mut Tally) -> T) -> Option<T> {
        let mut reader = lock(&self.reader);
        let reader = reader.as_mut()?;
        reader.drain(&self.shared.ring).then(|| inspect(reader.tally()))
    }

    /// For the lane's own thread, which has filled the ring. Gives the buffer to go on with.
    pub fn make_room(&self) -> Option<Arc<Buffer>> {
        let buffer = lock(&self.reader).as_mut()?.make_room(&self.shared.ring)?;
        self.scale.store(buffer.words().div_ceil(ring::USUAL_WORDS as u64), Relaxed);
        Some(buffer)
    }

    /// For the collector between ticks. If the thread is draining for itself, waiting for it would
    /// only carry the tally to and fro between two cores' caches. Gives the words that the thread
    /// has written during the drain, counted as by [`Self::recent_words`].
    pub fn drain_unless_busy(&self) -> u64 {
        let ring = &self.shared.ring;
        if !ring.unread().is_empty() {
            if let Ok(Some(reader)) = self.reader.try_lock().as_deref_mut() {
                reader.drain(ring);
                let unread = ring.unread();
                return (unread.end - unread.start) / self.scale.load(Relaxed);
            }
        }
        0
    }

    /// Ends one of this lane's spans on behalf of another thread. Says whether it was open.
    pub fn end_span(&self, stack: Stack, tag: Tag) -> bool {
        let time = clock::now();
        lock(&self.reader).as_mut().is_some_and(|reader| {
            reader.drain(&self.shared.ring) && reader.end_span(stack, tag, time)
        })
    }

    /// Ends one of this lane's holds or waits on behalf of another thread, as an event of this kind
    /// would. Gives false if the lane has been closed.
    pub fn end_claim(&self, kind: u32, tag: LockTag, serial: u32) -> bool {
        let time = clock::now();
        let mut reader = lock(&self.reader);
        let Some(reader) = &mut *reader else { return false };
        reader.drain(&self.shared.ring);
        reader.end_claim(kind, tag, serial, time);
        true
    }

    /// What the worker had open at `time`, if that is known. `None` if the lane was not there yet,
    /// or has been closed.
    pub fn open_at(&self, time: Nanos) -> Option<Option<history::OpenSince>> {
        lock(&self.reader).as_mut()?.open_at(&self.shared.ring, time)
    }

    /// The words written since the last call, whoever has drained them, or all that are still to be
    /// drained if those are more. A thread that is draining its ring writes nothing, but is not idle.
    /// In a buffer that is larger than usual, words count for as much less.
    pub fn recent_words(&self) -> u64 {
        let unread = self.shared.ring.unread();
        let since = self.surveyed.swap(unread.end, Relaxed).min(unread.start);
        unread.end.saturating_sub(since) / self.scale.load(Relaxed)
    }

    /// Sends the worker's changes up to `time`, and keeps so many spans until the next flush.
    pub fn flush(&self, time: Nanos, spans: SpanQuota, is_last: bool) {
        if let Some(reader) = &mut *lock(&self.reader) {
            reader.follow_thread_name(time, is_last);
            reader.flush(&self.shared, time, false);
            reader.tally().keep_spans(spans);
        }
    }

    /// The lane's thread is leaving.
    pub fn close(self: Arc<Self>) {
        // The lock is held throughout, so that the collector's last round waits for this.
        let mut slot = lock(&self.reader);
        if let Some(mut reader) = slot.take() {
            let time = clock::now();
            reader.follow_thread_name(time, true);
            reader.flush(&self.shared, time, true);
            if let Some(thread) = self.thread.filter(|_| history::is_wanted()) {
                history::keep_ended(reader.take_ended(thread, time));
            }
        }
        drop(slot);
        if let Some(lanes) = &mut *lock(&LANES) {
            lanes.retain(|lane| !Arc::ptr_eq(lane, &self));
        }
    }
}
