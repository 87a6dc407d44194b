//! Each thread's end of its ring: the hot path, and the lane's life from first span to exit.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use phasetop_protocol::WorkerId;
use phasetop_protocol::tally::{Tag, Tally};

use super::clock::{self, Anchor, Ticks};
use super::event::{self, kind};
use super::lane::{self, Lane};
use super::ring::{Ring, Slots};
use super::{run, sys};

/// It has no destructor, so it can be reached without a check, and to the thread's very end.
pub struct Local {
    /// The next position to write, and the end of the room known to be free. While `head` is below
    /// `limit`, `ring` points to the ring of `lane`.
    head: Cell<u64>,
    limit: Cell<u64>,
    ring: Cell<*const Ring>,
    last_ticks: Cell<Ticks>,
    serial: Cell<u32>,
    /// The verbose focus's generation when the thread last asked, and the answer.
    pub verbose: Cell<(u32, bool)>,
    /// The probe's own code is running.
    is_inside: Cell<bool>,
    lane: ManuallyDrop<Cell<Option<Arc<Lane>>>>,
    worker: Cell<Option<WorkerId>>,
    /// Once [`Leaver`] has been dropped: how many spans opened since then are still open.
    late_spans: Cell<Option<u32>>,
    name: ManuallyDrop<Cell<Option<String>>>,
    #[cfg(feature = "alloc")]
    pub heap: super::heap::ThreadHeap,
}

/// Closes the lane when the thread exits.
struct Leaver;

thread_local! {
    static LOCAL: Local = const {
        Local {
            head: Cell::new(0),
            limit: Cell::new(0),
            ring: Cell::new(std::ptr::null()),
            last_ticks: Cell::new(Ticks(0)),
            serial: Cell::new(0),
            verbose: Cell::new((0, false)),
            is_inside: Cell::new(false),
            lane: ManuallyDrop::new(Cell::new(None)),
            worker: Cell::new(None),
            late_spans: Cell::new(None),
            name: ManuallyDrop::new(Cell::new(None)),
            #[cfg(feature = "alloc")]
            heap: super::heap::ThreadHeap::new(),
        }
    };
    static LEAVER: Leaver = const { Leaver };
}

#[inline(always)]
pub fn with<T>(use_local: impl FnOnce(&Local) -> T) -> T {
    // With a large closure, `LocalKey::with` is not inlined, and a span pays for two calls.
    let local = LOCAL.with(std::ptr::from_ref);
    // SAFETY: it has no destructor, so it lasts as long as this thread, and this call is on it.
    use_local(unsafe { &*local })
}

/// Runs the probe's own code, unless that is what called into the host: an allocator that opens
/// spans would otherwise come back for a lock that its thread holds.
pub fn inside<T>(work: impl FnOnce() -> T) -> Option<T> {
    if with(|local| local.is_inside.replace(true)) {
        return None;
    }
    with(Local::close_fast_path);
    let result = work();
    with(|local| local.is_inside.set(false));
    Some(result)
}

pub fn name_worker(name: &str) {
    if run::is_running() {
        inside(|| with(|local| local.rename(name)));
    }
}

/// Room in the ring for one record, which [`Local::write`] then publishes.
pub struct Record<'a> {
    slots: Slots<'a>,
    at: u64,
}

impl Record<'_> {
    #[inline(always)]
    pub fn put(&mut self, word: u64) {
        self.slots.set(self.at, word);
        self.at += 1;
    }
}

/// What a record does to the thread's stacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Push,
    Pop,
    /// It happens at the moment of the record before, so the clock is not read.
    Untimed,
    Swap,
}

impl Local {
    #[inline(always)]
    pub fn next_tag(&self) -> Tag {
        self.serial.set(self.serial.get().wrapping_add(1));
        event::serial_tag(self.serial.get())
    }

    /// Writes a record of at most `words` words. `fill` gets the ticks since the record before.
    #[inline(always)]
    pub fn write(
        &self,
        effect: Effect,
        words: u64,
        fill: impl FnOnce(&mut Record<'_>, u64),
    ) -> bool {
        #[cfg(feature = "alloc")]
        if self.heap.is_unreported() {
            self.report_allocations();
        }
        self.write_record(effect, words, fill)
    }

    #[inline(always)]
    fn write_record(
        &self,
        effect: Effect,
        words: u64,
        fill: impl FnOnce(&mut Record<'_>, u64),
    ) -> bool {
        if self.head.get() + words <= self.limit.get() {
            let last = self.last_ticks.get();
            let now = if effect == Effect::Untimed { last } else { clock::ticks() };
            let delta = now.0.wrapping_sub(last.0);
            if delta <= event::MAX_DELTA {
                self.last_ticks.set(now);
                // SAFETY: `head` is below `limit`, so `lane` owns this ring. Only this thread takes
                // `lane` away, and it zeroes `limit` first.
                self.append(unsafe { &*self.ring.get() }, |record| fill(record, delta));
                return true;
            }
        }
        self.write_slowly(effect, words, fill)
    }

    #[inline(always)]
    fn append(&self, ring: &Ring, fill: impl FnOnce(&mut Record<'_>)) {
        let mut record = Record { slots: ring.slots(), at: self.head.get() };
        fill(&mut record);
        self.head.set(record.at);
        ring.publish_until(record.at);
    }

    #[cold]
    #[inline(never)]
    fn write_slowly(
        &self,
        effect: Effect,
        words: u64,
        fill: impl FnOnce(&mut Record<'_>, u64),
    ) -> bool {
        // Making room is no part of the span that this record ends.
        let end = (effect == Effect::Pop).then(clock::ticks);
        let Some(lane) = self.lane_with_room(effect, words + 2) else { return false };
        let now = end.unwrap_or_else(clock::ticks);
        self.last_ticks.set(now);
        self.append(&lane.ring, |record| {
            record.put(event::word(kind::CLOCK, Tag(0), 0));
            record.put(now.0);
            fill(record, 0);
        });
        self.resume(&lane, effect);
        true
    }

    fn lane_with_room(&self, effect: Effect, words: u64) -> Option<Arc<Lane>> {
        if !run::is_running() {
            return None;
        }
        inside(|| {
            let is_late_pop = effect == Effect::Pop && self.late_spans.get().is_some();
            let lane = self.lane().or_else(|| if is_late_pop { None } else { self.open_lane() })?;
            if self.head.get() + words > lane.ring.room_until() {
                run::wake_collector();
                lane.fold(|_| ());
            }
            Some(lane)
        })?
    }

    /// Reopens the fast path. In a thread's last destructors, closes the lane as soon as it can.
    fn resume(&self, lane: &Lane, effect: Effect) {
        let Some(open) = self.late_spans.get() else {
            self.ring.set(Arc::as_ptr(&lane.ring));
            return self.limit.set(lane.ring.room_until());
        };
        let open = open + u32::from(effect == Effect::Push);
        let open = open.saturating_sub(u32::from(effect == Effect::Pop));
        self.late_spans.set(Some(open));
        if open == 0 {
            inside(|| self.close_lane());
        }
    }

    pub fn close_fast_path(&self) {
        self.limit.set(0);
    }

    fn lane(&self) -> Option<Arc<Lane>> {
        let lane = self.lane.take();
        self.lane.set(lane.clone());
        lane
    }

    /// Folds this thread's ring and shows its tally to `look`. Call it from [`inside`].
    pub fn ask<T>(&self, look: impl FnOnce(&mut Tally) -> T) -> Option<T> {
        self.lane().filter(|_| run::is_running())?.fold(look)
    }

    fn open_lane(&self) -> Option<Arc<Lane>> {
        // If this fails, `Leaver` has been dropped and has set `late_spans`.
        let _ = LEAVER.try_with(|_| ());
        // A thread's first span may come after its thread-locals' destructors, in a C library's.
        sys::on_thread_exit(leave);
        let worker = self.worker.get().unwrap_or_else(lane::new_worker_id);
        self.worker.set(Some(worker));
        // An empty name leaves a worker that comes back with the name that it had.
        let name = self.name.take().unwrap_or_else(|| match self.late_spans.get() {
            Some(_) => String::new(),
            None => thread_name(),
        });
        let lane = Lane::open(worker, &name, Anchor::now())?;
        self.head.set(lane.ring.unread().end);
        self.lane.set(Some(Arc::clone(&lane)));
        #[cfg(feature = "alloc")]
        // SAFETY: `self.lane` keeps it until `close_lane`, which takes it back first.
        unsafe {
            self.heap.share(Some(&lane.allocated))
        };
        Some(lane)
    }

    fn rename(&self, name: &str) {
        match self.lane() {
            Some(lane) => lane.rename(name),
            // A thread is not a worker until it opens a span. `Leaver` frees the name.
            None => drop(LEAVER.try_with(|_| self.name.set(Some(name.into())))),
        }
    }

    /// Call it from [`inside`], which has closed the fast path.
    fn close_lane(&self) {
        #[cfg(feature = "alloc")]
        // SAFETY: nothing is shared.
        unsafe {
            self.heap.share(None)
        };
        // In a forked child, the locks may be held by threads that do not exist.
        if let Some(lane) = self.lane.take().filter(|_| !run::is_forked()) {
            lane.close();
        }
    }
}

#[cfg(feature = "alloc")]
impl Local {
    #[inline(always)]
    pub fn is_inside(&self) -> bool {
        self.is_inside.get()
    }

    /// It changes with every record.
    pub fn position(&self) -> u64 {
        self.head.get()
    }

    /// What was allocated since the last record belongs to the spans that were open then.
    #[inline(never)]
    fn report_allocations(&self) {
        if let Some(sums) = self.heap.report() {
            self.write_record(Effect::Untimed, 3, move |record, delta| {
                record.put(event::word(kind::ALLOCATED, Tag(0), delta));
                sums.into_iter().for_each(|sum| record.put(sum));
            });
        }
    }
}

impl Drop for Leaver {
    fn drop(&mut self) {
        leave(std::ptr::null_mut());
    }
}

/// Closes the thread's lane, if it still has one.
extern "C" fn leave(_: *mut std::ffi::c_void) {
    with(|local| {
        local.late_spans.set(Some(0));
        inside(|| {
            local.name.take();
            local.close_lane();
        });
    });
}

/// Empty if it has none.
fn thread_name() -> String {
    // The standard library panics once it has cleaned up after a thread, and cannot be asked first.
    let thread = std::panic::catch_unwind(std::thread::current).ok();
    thread.and_then(|thread| thread.name().map(str::to_owned)).unwrap_or_default()
}
