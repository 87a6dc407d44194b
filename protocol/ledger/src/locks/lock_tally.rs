//! Turns one worker's waits, acquisitions and releases into sums and lock spans.

use std::sync::Arc;

use super::claims::{ClaimEnd, ClaimId, ClaimKey, Claims, OpenClaim, SHORTEST_CONTENTION};
use super::held_locks::{HeldLock, HeldLocks, HoldTiming, Release, Released};
use super::lock_span::{LockId, LockReport, LockSpan};
use super::orphans::OrphanedClaims;
use super::sums::ResourceSums;
use super::timeout::{Sleep, Timeout, TimeoutWatch};
use crate::message::Warning;
use crate::pieces::in_pieces;
use crate::resource::{Access, ResourceUse, WaitPeriod, coarsen_periods, push_period};
use crate::tally::{Sink, Tally};
use crate::{Measure, Message, Nanos, PathId, Quality, WorkerId};

/// Brief lock spans that follow each other are merged into one of up to this length.
const MERGED_LENGTH: Nanos = Nanos(100_000);
/// What a worker keeps from one flush to the next.
const MOST_LOCK_SPANS: usize = 8192;
const MOST_PERIODS: usize = 16;

const LEFT_HELD: &str = "a thread ended while it held a lock, which it may never have released";

pub trait LockSink: Sink {
    /// Whether a path ends in a wait phase, so that all of its self time is waiting already.
    fn is_wait(&mut self, path: PathId) -> bool;

    fn resource_use(&mut self, changes: Vec<ResourceUse>);

    fn wait_periods(&mut self, worker: WorkerId, periods: Vec<WaitPeriod>);

    fn interval(&mut self, interval: LockReport);

    /// Takes the claims that a worker had open when its thread ended.
    fn adopt(&mut self, orphans: OrphanedClaims);

    /// Ends a claim that was given to [`Self::adopt`].
    fn end_orphan(&mut self, time: Nanos, id: ClaimId);
}

#[derive(Debug, Default)]
pub struct LockTally {
    locks: HeldLocks,
    /// The holds of the program's own resources.
    holds: Claims,
    /// The waits of all kinds, and how many have been for named locks so far.
    waits: Claims,
    lock_waits: u64,
    /// The worker's own time in waits is accounted for up to here.
    waited_until: Nanos,
    sums: ResourceSums,
    interval: LockReport,
    periods: Vec<WaitPeriod>,
    /// The latest answers, which spare most lock spans an allocation and most waits a lock.
    latest_function: Option<Arc<str>>,
    latest_path: Option<(PathId, bool)>,
}

impl LockTally {
    /// The worker has got a named lock.
    #[inline]
    pub fn acquire(&mut self, time: Nanos, acquired: (LockId, Access, HoldTiming), tally: &Tally) {
        self.locks.acquire(time, acquired, tally, &mut self.sums);
    }

    #[inline]
    pub fn release(&mut self, time: Nanos, released: (LockId, Access, Release), tally: &Tally) {
        match self.locks.release(time, released, &mut self.sums) {
            Released::Quietly => {}
            Released::Contended(held) => {
                let lock_span = hold_span(&held, time, tally, &mut self.latest_function);
                self.keep(lock_span);
            }
            // Another thread took it and seems to hold it still, or it was taken before the run.
            Released::Stray => {
                let resource = released.0.resource;
                self.sums.mark_hold(resource, Quality::Estimated);
                if !self.interval.handed_over.contains(&resource) {
                    self.interval.handed_over.push(resource);
                }
            }
        }
    }

    /// The worker begins to wait for a named lock, or for a condition of one.
    #[cold]
    pub fn begin_wait(
        &mut self,
        time: Nanos,
        (lock, access, timeout): (LockId, Access, Timeout),
        tally: &mut Tally,
        sink: &mut impl LockSink,
    ) {
        if access != Access::Condition {
            self.sums.of(lock.resource).contended += 1;
        }
        self.charge_worker(time, tally, sink);
        self.lock_waits += 1;
        let wait = self.open_claim(time, (lock, access, timeout), true, tally);
        self.waits.begin(ClaimKey::LockWait(self.lock_waits), wait, &mut self.sums);
    }

    #[cold]
    pub fn end_wait(
        &mut self,
        time: Nanos,
        lock: LockId,
        tally: &mut Tally,
        sink: &mut impl LockSink,
    ) {
        self.charge_worker(time, tally, sink);
        let key = self.waits.latest_wait_for(lock);
        match self.waits.end(time, key, (lock.resource, true), &mut self.sums) {
            ClaimEnd::Followed(wait) if wait.access != Access::Condition => self.keep(wait),
            _ => {}
        }
    }

    /// The worker begins to wait for one of the program's own resources, or to hold it.
    pub fn begin_claim(
        &mut self,
        time: Nanos,
        (id, timeout): (ClaimId, Timeout),
        tally: &mut Tally,
        sink: &mut impl LockSink,
    ) {
        let lock = LockId { resource: id.resource, instance: 0 };
        let claim = self.open_claim(time, (lock, Access::Unknown, timeout), id.is_wait, tally);
        if id.is_wait {
            self.charge_worker(time, tally, sink);
            self.waits.begin(ClaimKey::Resource(id), claim, &mut self.sums);
        } else {
            self.sums.of(id.resource).acquired += 1;
            self.holds.begin(ClaimKey::Resource(id), claim, &mut self.sums);
        }
    }

    pub fn end_claim(
        &mut self,
        time: Nanos,
        (id, release): (ClaimId, Release),
        tally: &mut Tally,
        sink: &mut impl LockSink,
    ) {
        if id.is_wait {
            self.charge_worker(time, tally, sink);
        }
        let claims = if id.is_wait { &mut self.waits } else { &mut self.holds };
        match claims.end(
            time,
            Some(ClaimKey::Resource(id)),
            (id.resource, id.is_wait),
            &mut self.sums,
        ) {
            ClaimEnd::Followed(wait) if id.is_wait && time - wait.from >= SHORTEST_CONTENTION => {
                self.keep(wait);
            }
            ClaimEnd::Followed(hold) if release.had_waiters => self.keep(hold),
            ClaimEnd::Followed(_) | ClaimEnd::Unfollowed => {}
            // A thread gets a new tally for its last destructors, which may drop an earlier guard.
            ClaimEnd::Unknown => sink.end_orphan(time, id),
        }
    }

    fn open_claim(
        &mut self,
        time: Nanos,
        (lock, access, timeout): (LockId, Access, Timeout),
        is_wait: bool,
        tally: &Tally,
    ) -> OpenClaim {
        let lock_span = LockSpan {
            lock,
            access,
            is_wait,
            worker: tally.worker(),
            function: shared(tally.open_functions().next(), &mut self.latest_function),
            path: tally.current_path(),
            from: time,
            until: Nanos::MAX,
            gaps: Nanos::ZERO,
            is_start_unknown: false,
            is_endless: false,
        };
        let timeout = TimeoutWatch::new(timeout);
        OpenClaim { lock_span, depths: tally.depths(), timeout, charged: time }
    }

    /// Counts the time since the latest change to the worker's waits as waiting, if it was. That is
    /// the same time however many waits are open.
    fn charge_worker(&mut self, time: Nanos, tally: &mut Tally, sink: &mut impl LockSink) {
        let from = std::mem::replace(&mut self.waited_until, time);
        let Some(wait) = self.waits.latest().filter(|wait| is_still_in(wait, tally)) else {
            return;
        };
        let subject = Some((wait.lock_span.lock.resource, wait.lock_span.access));
        let path = tally.current_path();
        let known = self.latest_path.filter(|known| known.0 == path);
        if !self.latest_path.insert(known.unwrap_or_else(|| (path, sink.is_wait(path)))).1 {
            tally.add_measure(Measure::Wait, (time - from).0);
        }
        push_period(
            &mut self.periods,
            WaitPeriod {
                from,
                until: time,
                waited: time - from,
                subject,
                has_other_subjects: false,
            },
            MERGED_LENGTH,
        );
        coarsen_periods(&mut self.periods, MOST_PERIODS);
    }

    fn keep(&mut self, new: LockSpan) {
        let LockReport { lock_spans, lost, .. } = &mut self.interval;
        // A worker that fights for a lock waits and holds by turns, so its like is one of the last two.
        let like = lock_spans.iter_mut().rev().take(2).find(|old| {
            old.until <= new.from
                && new.until - old.from <= MERGED_LENGTH
                && (old.lock, old.access, old.is_wait, old.path)
                    == (new.lock, new.access, new.is_wait, new.path)
                && old.function == new.function
        });
        if let Some(old) = like {
            old.gaps += new.from - old.until;
            old.until = new.until;
        } else if lock_spans.len() < MOST_LOCK_SPANS {
            lock_spans.push(new);
        } else {
            *lost += 1;
        }
    }

    /// Sends the changes up to `time`, and the waits and holds that are open. Call it just before
    /// the tally's own flush. `sleep` asks the system how the worker's thread is asleep.
    pub fn flush(
        &mut self,
        time: Nanos,
        sleep: impl FnOnce() -> Option<Sleep>,
        tally: &mut Tally,
        sink: &mut impl LockSink,
    ) {
        self.charge_all(time, tally, sink);
        // A worker with several waits for the program's own resources is an event loop.
        let is_only_wait = self.waits.followed_count() == 1;
        let mut interval = std::mem::take(&mut self.interval);
        self.waits.describe(&mut interval);
        if let Some((wait, lock_span)) = self.waits.latest().zip(interval.lock_spans.last_mut()) {
            let is_blocked = match lock_span.access {
                Access::Exclusive | Access::Shared => true,
                Access::Unknown => is_only_wait && is_still_in(wait, tally),
                Access::Condition => false,
            };
            lock_span.is_endless =
                is_blocked && wait.timeout.is_endless(lock_span.from, time, sleep);
        }
        self.holds.describe(&mut interval);
        self.send(interval, Nanos::MAX, tally, sink);
    }

    /// The last flush, at the end of the worker's thread.
    pub fn close(&mut self, time: Nanos, tally: &mut Tally, sink: &mut impl LockSink) {
        self.charge_all(time, tally, sink);
        for held in self.locks.followed() {
            self.sums.mark_hold(held.lock.resource, Quality::AtLeast);
        }
        if let count @ 1.. = self.locks.followed().count() as u64 + self.locks.unfollowed() {
            sink.send(Message::Warning(Warning { text: LEFT_HELD.into(), count }));
        }
        let interval = std::mem::take(&mut self.interval);
        self.send(interval, time, tally, sink);
        let Self { waits, holds, .. } = std::mem::take(self);
        if !waits.is_empty() || !holds.is_empty() {
            sink.adopt(OrphanedClaims::of(waits, holds));
        }
    }

    fn charge_all(&mut self, time: Nanos, tally: &mut Tally, sink: &mut impl LockSink) {
        self.charge_worker(time, tally, sink);
        self.waits.charge(time, &mut self.sums);
        self.holds.charge(time, &mut self.sums);
        self.locks.charge(time, &mut self.sums);
    }

    /// The named locks that are held are added to `interval`, as held up to `until`.
    fn send(
        &mut self,
        mut interval: LockReport,
        until: Nanos,
        tally: &Tally,
        sink: &mut impl LockSink,
    ) {
        for held in self.locks.followed() {
            interval.lock_spans.push(hold_span(held, until, tally, &mut self.latest_function));
        }
        interval.unfollowed += self.locks.unfollowed();
        in_pieces(self.sums.take(), |sums| sink.resource_use(sums));
        if !self.periods.is_empty() {
            sink.wait_periods(tally.worker(), std::mem::take(&mut self.periods));
        }
        if !interval.is_empty() {
            sink.interval(interval);
        }
    }
}

/// Whether the worker is still in the spans in which a wait began. If it has left them, the wait is
/// that of a suspended task, and the worker is free to do other work.
fn is_still_in(wait: &OpenClaim, tally: &Tally) -> bool {
    tally.has_stayed_open(wait.depths, wait.lock_span.from)
}

/// A hold belongs to the function that took the lock, and not to those that it has called since.
fn hold_span(
    held: &HeldLock,
    until: Nanos,
    tally: &Tally,
    latest_function: &mut Option<Arc<str>>,
) -> LockSpan {
    LockSpan {
        lock: held.lock,
        access: held.access(),
        is_wait: false,
        worker: tally.worker(),
        function: shared(tally.function_at(held.function_depth), latest_function),
        path: held.path,
        from: held.since,
        until,
        gaps: Nanos::ZERO,
        is_start_unknown: held.timing == HoldTiming::Untimed && until - held.since > MERGED_LENGTH,
        is_endless: false,
    }
}

/// A function's name, which is not copied again if it is the `latest`.
fn shared(name: Option<&str>, latest: &mut Option<Arc<str>>) -> Option<Arc<str>> {
    if latest.as_deref() != name {
        *latest = name.map(Arc::from);
    }
    latest.clone()
}
