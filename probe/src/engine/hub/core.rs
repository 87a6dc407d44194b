//! The hub's state, and the rations of detail. Totals by phase are never rationed.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard};

use phasetop_ledger::build::Need;
use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::limits::Retention;
use phasetop_ledger::locks::{self, Contention};
use phasetop_ledger::message::{Focus, MeasureChanges, Message, Site, VerboseLine};
use phasetop_ledger::tally::SpanQuota;
use phasetop_ledger::totals::FunctionChange;
use phasetop_ledger::{CounterId, KeyHash, Measure, Measures, Nanos, PathId, PhaseId, WorkerId};
use phasetop_protocol::frame;

use super::ration::Ration;
use crate::engine::per_process::{Restart, per_process};
use crate::engine::{headroom, inheritance, locking, state};

per_process! {
    static HUB: LazyLock<Mutex<Hub>> = LazyLock::new(Mutex::default);
}

pub fn lock() -> MutexGuard<'static, Hub> {
    locking::lock(&HUB)
}

/// Differs for each verbose focus, and is 0 while there is none. A thread can read it with no lock.
static FOCUS_GENERATION: AtomicU32 = AtomicU32::new(0);

#[inline]
pub fn focus_generation() -> u32 {
    FOCUS_GENERATION.load(Relaxed)
}

pub fn start_afresh(restart: &Restart) {
    HUB.reset(restart);
    FOCUS_GENERATION.store(0, Relaxed);
}

/// A change to a function that is at least this heavy is always sent. A worker can make only so many.
const HEAVY: Nanos = Nanos::from_millis(1);
/// While changes are left out, the whole sums of so many functions are sent this often instead.
const REFRESHED_FUNCTIONS: usize = 256;
const REFRESH_PERIOD: Nanos = Nanos::from_secs(1);
/// Light changes are left out while this much waits for the collector.
const BACKLOG_BYTES: usize = 1 << 20;

/// A worker may keep this many spans in an interval even when nobody watches, if they are long
/// enough for the ledger's longest spans.
const LONG_SPANS: usize = 64;

pub struct Hub {
    pub(super) ledger: Ledger,
    pub(super) contention: Contention,
    /// What has been added here to all functions' measures, since the latest tick.
    pub(super) function_measures: Measures,
    /// Frames that the collector has yet to take.
    frames: Vec<u8>,
    is_watched: bool,
    focus: Focus,
    focus_changes: u32,
    spans: Ration,
    spans_per_worker: usize,
    function_bytes: Ration,
    verbose_bytes: Ration,
    dropped_lines: u64,
    /// A dependency has been left out since the latest tick.
    has_dropped_needs: bool,
    last_tick: Nanos,
    /// Viewers have been told that changes are left out, and have had no exact sums since.
    has_said_thinned: bool,
    /// Changes have been left out since viewers last had all of the ledger's functions.
    owes_functions: bool,
    last_refresh: Nanos,
}

impl Default for Hub {
    fn default() -> Self {
        Self {
            ledger: Ledger::new(Retention::PROBE),
            contention: Contention::default(),
            function_measures: Measures::default(),
            frames: Vec::new(),
            is_watched: false,
            focus: Focus::default(),
            focus_changes: 0,
            spans: Ration::new(65_535, 10_000),
            spans_per_worker: 0,
            function_bytes: Ration::new(32 << 20, 2 << 20),
            verbose_bytes: Ration::new(2 << 20, 512 << 10),
            dropped_lines: 0,
            has_dropped_needs: false,
            last_tick: Nanos::ZERO,
            has_said_thinned: false,
            owes_functions: false,
            last_refresh: Nanos::ZERO,
        }
    }
}

impl Hub {
    pub fn phase(&mut self, name: &str, site: Site) -> PhaseId {
        let interned = self.ledger.names.intern_phase(name, site);
        self.announce(interned)
    }

    /// Outermost first.
    pub fn path_names(&self, path: PathId) -> Vec<String> {
        self.ledger.names.path_names(path).into_iter().map(String::from).collect()
    }

    pub fn mark_wait(&mut self, phase: PhaseId) {
        if self.ledger.names.mark_wait(phase) {
            self.announce_name(Message::WaitPhase(phase));
        }
    }

    pub fn find_counter(&self, name: &str) -> Option<CounterId> {
        self.ledger.names.find_counter(name)
    }

    pub fn counter(&mut self, name: &str) -> CounterId {
        let interned = self.ledger.names.intern_counter(name);
        self.announce(interned)
    }

    pub(super) fn announce<Id>(&mut self, (id, message): (Id, Option<Message>)) -> Id {
        match message {
            // The host keeps no path's id, so a forked child has no use for them.
            Some(message @ (Message::Path(_) | Message::Warning(_))) => self.publish(message),
            Some(name) => self.announce_name(name),
            None => {}
        }
        id
    }

    /// Publishes the name behind an id that the host may keep, and use in a forked child too.
    pub fn announce_name(&mut self, name: Message) {
        // `Message::clone` would link the code that copies every kind of message into the host.
        let copy = match &name {
            Message::Phase(phase) => Message::Phase(phase.clone()),
            Message::WaitPhase(phase) => Message::WaitPhase(*phase),
            Message::Counter(counter) => Message::Counter(counter.clone()),
            Message::Resource(resource) => Message::Resource(resource.clone()),
            Message::Gauge(gauge) => Message::Gauge(gauge.clone()),
            Message::Location(location) => Message::Location(location.clone()),
            _ => return debug_assert!(false, "this kind of message is not known to be a name"),
        };
        inheritance::add(copy);
        self.publish(name);
    }

    pub fn publish(&mut self, message: Message) {
        if self.is_watched {
            if let Message::Spans(spans) = &message {
                self.spans.spend(spans.spans.len());
            }
            frame::encode(&message, &mut self.frames);
        }
        // The ids come from this very ledger, so it has no ground to refuse them.
        let _ = self.ledger.apply_live(message);
    }

    /// Publishes one worker's changes, each of which comes with the hash of its name.
    pub(super) fn publish_functions(
        &mut self,
        worker: WorkerId,
        changes: &mut dyn Iterator<Item = (&mut FunctionChange, KeyHash)>,
    ) {
        let mut batch = self.ledger.function_batch(worker);
        for (change, name_hash) in changes {
            if let Nanos(wait @ 1..) = locks::waits_in_function(&change.times, batch.names) {
                change.times.measures.add(Measure::Wait, wait);
                self.function_measures.add(Measure::Wait, wait);
            }
            let has_room = self.function_bytes.left > 0 && self.frames.len() < BACKLOG_BYTES;
            let is_sent = self.is_watched
                && (has_room || is_heavy(change) || batch.table.is_pinned(&change.name));
            change.first = is_sent && batch.table.is_new(&change.name, name_hash);
            batch.add(change, name_hash);
            if is_sent {
                let before = self.frames.len();
                frame::encode_function(change, &mut self.frames);
                self.function_bytes.spend(self.frames.len() - before);
                // That may have made an exact row, which the next change left out would falsify.
                self.has_said_thinned &= !change.first;
            } else if self.is_watched && !std::mem::replace(&mut self.has_said_thinned, true) {
                frame::encode(&Message::FunctionsThinned(()), &mut self.frames);
                self.owes_functions = true;
            }
        }
    }

    pub fn verbose(&mut self, line: VerboseLine) {
        if self.verbose_bytes.left == 0 {
            self.dropped_lines += 1;
        } else {
            self.verbose_bytes.spend(line.function.len() + line.text.len() + 20);
            self.publish(Message::Verbose(line));
        }
    }

    /// Viewers get even those that the ledger has no room for, unless they come in a flood.
    pub fn need(&mut self, need: Need) {
        let needs = &self.ledger.needs;
        if needs.contains(&need) {
            return;
        }
        if !needs.is_incomplete() || self.frames.len() < BACKLOG_BYTES {
            self.publish(Message::Need(Some(need)));
        } else if !std::mem::replace(&mut self.has_dropped_needs, true) {
            self.publish(Message::Need(None));
        }
    }

    pub fn focus(&self) -> &Focus {
        &self.focus
    }

    pub fn set_focus(&mut self, focus: Focus) {
        if focus != self.focus {
            self.focus_changes = self.focus_changes.wrapping_add(1).max(1);
            let generation = if focus.verbose.is_empty() { 0 } else { self.focus_changes };
            FOCUS_GENERATION.store(generation, Relaxed);
            self.ledger.functions.pin(focus.functions().cloned().collect());
            self.focus = focus;
        }
    }

    /// The share of a worker that joins so many `others` between two ticks.
    pub fn spans_for_newcomer(&self, others: usize) -> SpanQuota {
        self.span_quota(self.spans_per_worker.min(self.spans.left / (2 * (others + 1))))
    }

    /// Shares out the single spans that workers may keep until the next tick.
    pub fn ration_spans(&mut self, will_be_watched: bool, workers: usize) -> SpanQuota {
        self.spans_per_worker = if will_be_watched { self.spans.left / workers.max(2) } else { 0 };
        self.span_quota(self.spans_per_worker)
    }

    /// A worker with next to no share keeps only what may be among the run's longest spans.
    fn span_quota(&self, share: usize) -> SpanQuota {
        if share >= LONG_SPANS {
            share.into()
        } else {
            SpanQuota { most: LONG_SPANS, shortest: self.ledger.longest.floor() }
        }
    }

    /// Closes an interval, and the run too if it `is_last`.
    pub fn tick(&mut self, time: Nanos, is_last: bool) {
        self.has_dropped_needs = false;
        if !self.function_measures.is_empty() {
            let functions = std::mem::take(&mut self.function_measures);
            self.publish(Message::Measures(MeasureChanges {
                functions,
                ..MeasureChanges::default()
            }));
        }
        let dropped_lines = std::mem::take(&mut self.dropped_lines);
        if dropped_lines > 0 {
            self.publish(Message::VerboseDropped(dropped_lines));
        }
        if self.owes_functions && (is_last || time - self.last_refresh >= REFRESH_PERIOD) {
            let is_flood_over = is_last || !self.has_said_thinned;
            let most = if is_flood_over { usize::MAX } else { REFRESHED_FUNCTIONS };
            let frames = &mut self.frames;
            self.ledger.describe_functions(most, &mut |message| frame::encode(&message, frames));
            (self.owes_functions, self.has_said_thinned) = (!is_flood_over, false);
            self.last_refresh = time;
        }
        self.publish(Message::Tick(time));
        if is_last {
            self.publish(Message::End(()));
        }
        let elapsed = time - std::mem::replace(&mut self.last_tick, time);
        for ration in [&mut self.spans, &mut self.function_bytes, &mut self.verbose_bytes] {
            ration.refill(elapsed);
        }
    }

    /// Lends the frames that wait, and forgets them. The buffer stays: were it grown afresh by
    /// whichever thread came first, the allocator would end up holding one for each thread.
    pub fn drain_frames(&mut self, read: impl FnOnce(&[u8])) {
        read(&self.frames);
        self.frames.clear();
        self.frames.shrink_to(2 * BACKLOG_BYTES);
    }

    /// The whole state, unless there is no memory for it. The frames that follow on from it are those
    /// after the ones now waiting.
    pub fn snapshot(&mut self) -> Option<Vec<u8>> {
        // A vector takes up to three times its length while it grows.
        if !headroom::check_with(3 * self.ledger.snapshot_bytes()) {
            return None;
        }
        let mut snapshot = Vec::new();
        frame::encode_snapshot(&self.ledger, &mut snapshot);
        self.has_said_thinned = false;
        Some(snapshot)
    }

    /// As [`Self::snapshot`], at the start of the run, when it is too small to need a check.
    pub fn first_snapshot(&self) -> Vec<u8> {
        let mut snapshot = Vec::new();
        frame::encode_snapshot(&self.ledger, &mut snapshot);
        snapshot
    }

    /// Frees the ledger and the frames, once the run has ended and no tally is left.
    pub fn release(&mut self) {
        // An empty ledger takes a few allocations, and there may be no memory for those.
        if !state::lacks_memory() {
            *self = Self::default();
        }
    }

    pub fn set_watched(&mut self, is_watched: bool) {
        if is_watched && self.frames.capacity() == 0 {
            // Pages cost nothing until they are used, and growing by steps would leave holes.
            let _ = self.frames.try_reserve_exact(2 * BACKLOG_BYTES);
        }
        self.is_watched = is_watched;
        self.owes_functions &= is_watched;
    }
}

#[inline]
fn is_heavy(change: &FunctionChange) -> bool {
    change.times.cost.self_time >= HEAVY
        || change.times.measures.get(Measure::Blame) >= Some(HEAVY.0)
}
