//! The hub's state, and its limits on the rate of detail. Totals by phase are never limited.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard};

use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::limits::Retention;
use phasetop_ledger::locks::{Contention, OrphanedClaims};
use phasetop_ledger::message::{Focus, MeasureChanges, Warning};
use phasetop_ledger::pieces::in_pieces;
use phasetop_ledger::progress::ProgressReport;
use phasetop_ledger::tally::{RunBinner, SpanQuota};
use phasetop_ledger::{KeyHash, Measures, Message, Nanos};
use phasetop_protocol::frame;

use super::unsent_lines::UnsentLines;
use crate::engine::per_process::{Restart, per_process};
use crate::engine::{headroom, locking, state};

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

/// While changes are left out, the whole sums of so many functions are sent this often instead.
const REFRESHED_FUNCTIONS: usize = 256;
const REFRESH_PERIOD: Nanos = Nanos::from_secs(1);
/// Light changes are left out while this much waits for the collector.
pub(super) const BACKLOG_BYTES: usize = 1 << 20;

/// A worker may keep this many spans in an interval even when nobody watches, if they are long
/// enough for the ledger's longest spans.
const LONG_SPANS: usize = 64;

/// All workers' tallies together may remember this many paths beyond their usual number.
const EXTRA_CACHE: usize = 32_768;

/// An allowance that may be spent at once, and refills at a steady rate.
pub struct RateLimit {
    pub left: usize,
    most: usize,
    per_second: usize,
}

impl RateLimit {
    pub fn new(most: usize, per_second: usize) -> Self {
        Self { left: most, most, per_second }
    }

    pub fn spend(&mut self, amount: usize) {
        self.left = self.left.saturating_sub(amount);
    }

    pub fn refill(&mut self, elapsed: Nanos) {
        let earned = (self.per_second as f64 * elapsed.as_secs_f64()) as usize;
        self.left = self.left.saturating_add(earned).min(self.most);
    }
}

pub struct Hub {
    pub ledger: Ledger,
    pub contention: Contention,
    /// It is published at the next tick, if it differs from the ledger's.
    pub progress: ProgressReport,
    /// The function that last called `expect`.
    pub expecting_function: Option<KeyHash>,
    /// The open waits and holds of the threads that have ended.
    pub(super) orphans: OrphanedClaims,
    /// What has been added here to all functions' measures, since the latest tick.
    pub function_measures: Measures,
    pub(super) sized_runs: RunBinner,
    /// Frames that the collector has yet to take.
    pub(super) frames: Vec<u8>,
    /// `None` unless the viewer that started the program is there.
    pub unsent_lines: Option<UnsentLines>,
    /// For the verbose lines that all other viewers and the probe's own recording get.
    pub verbose_bytes: RateLimit,
    /// The verbose lines that have been left out since the latest tick, for that viewer and for the others.
    pub lines_dropped_for_parent: u64,
    pub lines_dropped_for_others: u64,
    /// A dependency has been left out since the latest tick.
    pub has_dropped_need: bool,
    pub(super) is_watched: bool,
    focus: Focus,
    focus_changes: u32,
    spans: RateLimit,
    spans_per_worker: usize,
    /// As of the latest tick, or the latest newcomer.
    workers: usize,
    pub(super) function_bytes: RateLimit,
    last_tick: Nanos,
    /// Viewers have been warned that changes are left out, and have had no exact sums since.
    pub(super) has_said_thinned: bool,
    /// Changes have been left out since viewers last had all of the ledger's functions.
    pub(super) owes_functions: bool,
    last_refresh: Nanos,
}

impl Default for Hub {
    fn default() -> Self {
        Self {
            ledger: Ledger::new(Retention::PROBE),
            contention: Contention::default(),
            progress: ProgressReport::default(),
            expecting_function: None,
            orphans: OrphanedClaims::default(),
            function_measures: Measures::default(),
            sized_runs: RunBinner::default(),
            frames: Vec::new(),
            unsent_lines: None,
            verbose_bytes: RateLimit::new(2 << 20, 512 << 10),
            lines_dropped_for_parent: 0,
            lines_dropped_for_others: 0,
            has_dropped_need: false,
            is_watched: false,
            focus: Focus::default(),
            focus_changes: 0,
            spans: RateLimit::new(65_535, 10_000),
            spans_per_worker: 0,
            workers: 1,
            function_bytes: RateLimit::new(32 << 20, 2 << 20),
            last_tick: Nanos::ZERO,
            has_said_thinned: false,
            owes_functions: false,
            last_refresh: Nanos::ZERO,
        }
    }
}

impl Hub {
    /// Sends a message to the viewers, and keeps what it says in the ledger.
    pub fn publish(&mut self, message: Message) {
        if self.is_watched {
            if let Message::Spans(spans) = &message {
                self.spans.spend(spans.spans.len());
            }
            frame::encode(&message, &mut self.frames);
        }
        // The ids come from this very ledger, so it has no ground to refuse them.
        let _ = self.ledger.apply_trusted(message);
    }

    /// Publishes a warning about something that has happened `count` times.
    #[cold]
    pub fn warn(&mut self, text: &str, count: u64) {
        self.publish(Message::Warning(Warning { text: text.into(), count }));
    }

    /// Whether so much waits for the collector that detail should be left out.
    pub fn has_backlog(&self) -> bool {
        self.frames.len() >= BACKLOG_BYTES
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
    pub fn spans_for_newcomer(&mut self, others: usize) -> SpanQuota {
        self.workers = others + 1;
        self.span_quota(self.spans_per_worker.min(self.share_of_spans()))
    }

    /// Shares out the single spans that workers may keep until the next tick.
    pub fn share_out_spans(&mut self, will_be_watched: bool, workers: usize) -> SpanQuota {
        self.workers = workers.max(1);
        self.spans_per_worker = if will_be_watched { self.share_of_spans() } else { 0 };
        self.span_quota(self.spans_per_worker)
    }

    /// One interval may use half of what is left. Its spans are in memory twice while they are sent.
    fn share_of_spans(&self) -> usize {
        self.spans.left / (2 * self.workers)
    }

    /// One worker's share. There is none under a limit on memory, where each step must allocate little.
    pub fn extra_cache(&self) -> usize {
        if headroom::is_limited() { 0 } else { EXTRA_CACHE / self.workers }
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
        self.has_dropped_need = false;
        if self.progress.done > self.ledger.progress.done {
            self.progress.changed = self.progress.changed.max(time);
        }
        if self.progress != self.ledger.progress {
            self.publish(Message::Progress(self.progress));
        }
        if !self.function_measures.is_empty() {
            let functions = std::mem::take(&mut self.function_measures);
            self.publish(Message::Measures(MeasureChanges { functions, ..Default::default() }));
        }
        in_pieces(self.sized_runs.take_bins(), |bins| self.publish(Message::Sizes(bins)));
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
        self.spans.refill(elapsed);
        self.function_bytes.refill(elapsed);
        self.verbose_bytes.refill(elapsed);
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
        headroom::check_with(3 * self.ledger.snapshot_bytes()).then(|| self.unchecked_snapshot())
    }

    /// As [`Self::snapshot`], for the start of the run, when it is too small to need a check.
    pub fn unchecked_snapshot(&mut self) -> Vec<u8> {
        self.has_said_thinned = false;
        let mut snapshot = Vec::new();
        frame::encode_snapshot(&self.ledger, &mut snapshot);
        snapshot
    }

    /// Frees the ledger and the frames, once the run has ended and no tally is left.
    pub fn release(&mut self) {
        // An empty ledger takes a few allocations, and there may be no memory for those.
        if !state::lacks_memory() {
            drop(std::mem::take(self));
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
