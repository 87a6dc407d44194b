//! What each thread keeps of the probe, and its lane's life from the first span to the thread's exit.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use phasetop_ledger::tally::{Tag, Tally};
use phasetop_ledger::{Random, WorkerId};

#[cfg(feature = "alloc")]
use super::allocations::ThreadHeap;
use super::clock::{ClockSource, OwnClock, Ticks};
use super::cpu_watch::CpuWatch;
use super::lane::{self, Lane, Naming};
use super::ring::{self, Buffer, Ring, Slots};
use super::{event, headroom, state, sys, threads};

/// The values of [`Local::limit`] that are no position. All are below every position, so each of
/// them sends an event down the slow path.
pub mod gate {
    /// The room in the ring is not known, or the thread has no lane.
    pub const CLOSED: u64 = 0;
    /// An event is being written, so whoever sees this is a signal handler.
    pub const WRITING: u64 = 1;
    /// Other code of the probe is running. Whoever sees this is a signal handler, or the host's
    /// allocator, which that code has called.
    pub const INSIDE: u64 = 2;
}

/// It has no destructor, so it can be reached without a check, and to the thread's very end.
pub struct Local {
    /// The next position to write.
    pub head: Cell<u64>,
    /// The end of the room that is known to be free, or one of the values in [`gate`].
    limit: Cell<u64>,
    /// The ring of `lane` and the slots of `buffer`, which keep them alive.
    target: Cell<Option<(&'static Ring, Slots<'static>)>>,
    pub clock: Cell<ClockSource>,
    /// The clock at the latest clock event, which the offsets of other events count from.
    pub base: Cell<Ticks>,
    pub own_clock: OwnClock,
    pub cpu: CpuWatch,
    /// For the sample of holds: the collector's round at the latest timed one, how many have been
    /// timed in this period, and how many to leave untimed before the next.
    pub round: Cell<u16>,
    pub timed_holds: Cell<u32>,
    pub holds_to_skip: Cell<u32>,
    pub random: Cell<Random>,
    serial: Cell<u32>,
    /// The verbose focus's generation when the thread last asked, or 0, and the answer.
    pub verbose_generation: Cell<u32>,
    pub is_verbose: Cell<bool>,
    /// Calls of `push` that were not written, whose calls of `pop` must not be written either.
    pub skipped_pushes: Cell<u32>,
    pub is_probe_thread: Cell<bool>,
    lane: ManuallyDrop<Cell<Option<Arc<Lane>>>>,
    buffer: ManuallyDrop<Cell<Option<Arc<Buffer>>>>,
    pub worker: Cell<Option<WorkerId>>,
    /// The [`event::worker_mark`] of `worker`, or 0.
    pub mark: Cell<u32>,
    /// Once the thread has begun to exit: how many spans opened since then are still open.
    pub late_spans: Cell<Option<u32>>,
    /// The thread forked this process, and may still end spans that it began in the parent.
    has_forked: Cell<bool>,
    /// From `name_worker`, until the thread has a lane.
    name: ManuallyDrop<Cell<Option<String>>>,
    #[cfg(feature = "alloc")]
    pub heap: ThreadHeap,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            head: Cell::new(ring::FIRST_POSITION),
            limit: Cell::new(gate::CLOSED),
            target: Cell::new(None),
            clock: Cell::new(ClockSource::System),
            base: Cell::new(Ticks(0)),
            own_clock: OwnClock::new(),
            cpu: CpuWatch::new(),
            round: Cell::new(0),
            timed_holds: Cell::new(0),
            holds_to_skip: Cell::new(0),
            random: Cell::new(Random(0)),
            serial: Cell::new(0),
            verbose_generation: Cell::new(0),
            is_verbose: Cell::new(false),
            skipped_pushes: Cell::new(0),
            is_probe_thread: Cell::new(false),
            lane: ManuallyDrop::new(Cell::new(None)),
            buffer: ManuallyDrop::new(Cell::new(None)),
            worker: Cell::new(None),
            mark: Cell::new(0),
            late_spans: Cell::new(None),
            has_forked: Cell::new(false),
            name: ManuallyDrop::new(Cell::new(None)),
            #[cfg(feature = "alloc")]
            heap: ThreadHeap::new(),
        }
    };
}

#[inline(always)]
pub fn with<T>(use_local: impl FnOnce(&Local) -> T) -> T {
    // With a large closure, `LocalKey::with` is not inlined, and a span pays for two calls.
    let local = LOCAL.with(std::ptr::from_ref);
    // SAFETY: it has no destructor, so it lasts as long as this thread, and this call is on it.
    use_local(unsafe { &*local })
}

/// Runs the probe's own code, unless this thread is in that code already. A signal handler, or an
/// allocator that opens spans, would otherwise come back for a lock that its thread holds.
pub fn inside<T>(work: impl FnOnce() -> T) -> Option<T> {
    if with(Local::is_inside) {
        return None;
    }
    let limit = with(|local| local.swap_limit(gate::INSIDE));
    let result = work();
    with(|local| local.set_limit(if local.target.get().is_some() { limit } else { gate::CLOSED }));
    Some(result)
}

/// As [`inside`], for work that allocates. It is not run if memory is short.
pub fn allocating<T>(work: impl FnOnce() -> T) -> Option<T> {
    inside(|| headroom::check().then(work))?
}

/// Makes the calling thread one of the probe's own, on which spans and allocations are ignored.
pub fn become_probe_thread() {
    with(|local| {
        local.is_probe_thread.set(true);
        local.set_limit(gate::INSIDE);
    });
}

pub fn name_worker(name: &str) {
    if state::is_running() {
        allocating(|| with(|local| local.rename(name)));
    }
}

impl Local {
    /// The fence keeps the thread's other accesses on their side of the change, as a signal handler
    /// sees them. It costs no instruction.
    #[inline(always)]
    pub fn swap_limit(&self, limit: u64) -> u64 {
        let before = self.limit.replace(limit);
        compiler_fence(SeqCst);
        before
    }

    #[inline(always)]
    pub fn set_limit(&self, limit: u64) {
        compiler_fence(SeqCst);
        self.limit.set(limit);
    }

    #[inline(always)]
    pub fn is_inside(&self) -> bool {
        matches!(self.limit.get(), gate::WRITING | gate::INSIDE)
    }

    /// Whether so many words can be written on the fast path.
    #[inline(always)]
    pub fn has_room_for(&self, words: u64) -> bool {
        self.head.get() + words <= self.limit.get()
    }

    /// Where events go. It may be used until this thread next closes its lane or makes room.
    #[inline(always)]
    pub fn target(&self) -> Option<(&Ring, Slots<'_>)> {
        self.target.get()
    }

    #[inline(always)]
    pub fn next_tag(&self) -> Tag {
        self.serial.set(self.serial.get().wrapping_add(1));
        event::serial_tag(self.serial.get())
    }

    fn lane(&self) -> Option<Arc<Lane>> {
        let lane = self.lane.take();
        self.lane.set(lane.clone());
        lane
    }

    /// Drains this thread's ring and calls `inspect` with its tally. Call it from [`inside`].
    pub fn ask<T>(&self, inspect: impl FnOnce(&mut Tally) -> T) -> Option<T> {
        self.lane().filter(|_| state::is_running())?.drain(inspect)
    }

    /// Gives the thread a ring with room in it, and says whether it could. Call it from [`inside`].
    pub fn make_room(&self) -> bool {
        let attached = headroom::check().then(|| match self.lane() {
            Some(lane) => lane.make_room().map(|buffer| (lane, buffer)),
            None => self.open_lane(),
        });
        let Some((lane, buffer)) = attached.flatten() else { return false };
        // SAFETY: the two are kept in `self` below, and `target` is replaced or cleared before
        // either of them is.
        let (ring, slots) =
            unsafe { (&(*Arc::as_ptr(&lane)).shared.ring, (*Arc::as_ptr(&buffer)).slots()) };
        self.target.set(Some((ring, slots)));
        self.head.set(ring.unread().end);
        self.lane.set(Some(lane));
        self.buffer.set(Some(buffer));
        true
    }

    fn open_lane(&self) -> Option<(Arc<Lane>, Arc<Buffer>)> {
        watch_for_exit();
        self.cpu.restart();
        self.own_clock.restart();
        let naming = match (self.name.take(), self.worker.get()) {
            (Some(name), _) => Naming::Given(name),
            (None, Some(_)) if !self.has_forked.get() => Naming::AsBefore,
            (None, _) => Naming::AfterThread,
        };
        let worker = self.worker.get().unwrap_or_else(lane::new_worker_id);
        self.mark.set(event::worker_mark(worker));
        if self.worker.replace(Some(worker)).is_none() {
            // Threads count from far-apart numbers, so that one's tag is hardly ever open on another.
            self.serial.set(self.serial.get().wrapping_add(worker.0.wrapping_mul(0x9e37_79b9)));
        }
        let (lane, buffer) = Lane::open(worker, naming)?;
        if self.has_forked.get() {
            lane.drain(Tally::allow_stray_pops);
        }
        #[cfg(feature = "alloc")]
        // SAFETY: `self.lane` keeps it until `close_lane`, which takes it back first.
        unsafe {
            self.heap.share(Some(&lane.shared.allocated))
        };
        Some((lane, buffer))
    }

    fn rename(&self, name: &str) {
        if let Some(lane) = self.lane() {
            return lane.rename(name);
        }
        // A thread is not a worker until it opens a span. Its exit frees the name.
        watch_for_exit();
        self.name.set(Some(name.into()));
    }

    /// In a forked child, leaves the lane to the parent. It is async-signal-safe. The thread keeps
    /// its worker's id, which is in the handles of the spans that C code has open.
    pub fn forget_lane(&self) {
        self.set_limit(gate::CLOSED);
        #[cfg(feature = "alloc")]
        // SAFETY: nothing is shared.
        unsafe {
            self.heap.share(None)
        };
        self.target.set(None);
        std::mem::forget((self.lane.take(), self.buffer.take()));
        self.verbose_generation.take();
        self.has_forked.set(true);
    }

    /// Call it from [`inside`].
    pub fn close_lane(&self) {
        #[cfg(feature = "alloc")]
        // SAFETY: nothing is shared.
        unsafe {
            self.heap.share(None)
        };
        self.target.set(None);
        self.buffer.take();
        // In a forked child, the locks may be held by threads that do not exist.
        if let Some(lane) = self.lane.take().filter(|_| !state::is_forked()) {
            if state::is_running() {
                headroom::check();
            }
            lane.close();
        }
    }
}

/// Has the calling thread's lane closed when the thread exits.
pub fn watch_for_exit() {
    sys::on_thread_exit(|| {
        with(|local| {
            local.late_spans.set(Some(0));
            inside(|| {
                local.name.take();
                local.close_lane();
                if !state::is_forked() {
                    threads::note_thread_exit();
                }
            });
        });
    });
}
