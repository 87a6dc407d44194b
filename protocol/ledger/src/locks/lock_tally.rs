//! Folds one worker's waits, acquisitions and releases into sums and episodes.

use std::sync::Arc;

use super::episode::{Episode, LockId};
use crate::message::Warning;
use crate::pieces::in_pieces;
use crate::resource::{Access, ResourceUse, WaitPeriod, coarsen_periods, push_period};
use crate::tally::{Sink, Tally};
use crate::{Map, Measure, Nanos, PathId, Quality, ResourceId, WorkerId};

/// A hold that is [`Timing::Sampled`] stands for this many.
pub const SAMPLE_WEIGHT: u64 = 16;
/// One worker's holds and waits that are followed at once. Further ones are only counted.
const MOST_CLAIMS: usize = 256;
/// A program announces a wait for its own resource before it knows that it must wait. One that is
/// shorter than this is taken to have found the resource free.
const SHORTEST_CONTENTION: Nanos = Nanos(10_000);
/// Brief episodes that follow each other are merged into one of up to this length.
const MERGED_LENGTH: Nanos = Nanos(100_000);
/// What a worker keeps from one flush to the next.
const MOST_EPISODES: usize = 8192;
const MOST_PERIODS: usize = 16;

const LEFT_HELD: &str = "a thread ended while it held a lock, whose guard may have been leaked";
pub const TOO_MANY_EPISODES: &str =
    "locks changed hands too often to follow, so some waits are blamed on nobody";

pub trait LockSink: Sink {
    /// Whether a path ends in a wait phase, so that all of its self time is waiting already.
    fn is_wait(&mut self, path: PathId) -> bool;

    fn resource_use(&mut self, changes: Vec<ResourceUse>);

    fn wait_periods(&mut self, worker: WorkerId, periods: Vec<WaitPeriod>);

    fn episodes(&mut self, episodes: Vec<Episode>);
}

/// Whether the clock was read when a lock was acquired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Timed,
    /// It was, for one in [`SAMPLE_WEIGHT`] of a flood of holds.
    Sampled,
    /// It was not. The time given is that of the worker's latest event before.
    Untimed,
}

/// What a worker knew when it released a lock. If either is set, the release has been timed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Release {
    pub had_waiters: bool,
    /// The hold was too long for a sample of brief ones to stand for it.
    pub is_long: bool,
}

/// A hold or a wait that has not ended.
#[derive(Clone, Copy, Debug)]
struct Open {
    lock: LockId,
    access: Access,
    timing: Timing,
    since: Nanos,
    /// The sums include it up to here.
    charged: Nanos,
    /// How many functions were open at its start, and the path then.
    function_depth: usize,
    path: PathId,
}

#[derive(Debug, Default)]
pub struct LockTally {
    holds: Vec<Open>,
    waits: Vec<Open>,
    sums: Vec<ResourceUse>,
    /// Positions in `sums`, and the one that was used last.
    positions: Map<ResourceId, usize>,
    latest: usize,
    episodes: Vec<Episode>,
    lost_episodes: u64,
    periods: Vec<WaitPeriod>,
    /// The latest answers, which spare most episodes an allocation and most waits a lock.
    latest_function: Option<Arc<str>>,
    latest_path: Option<(PathId, bool)>,
}

impl Open {
    #[inline]
    fn new(time: Nanos, lock: LockId, access: Access, timing: Timing, tally: &Tally) -> Self {
        let (function_depth, path) = (tally.function_depth(), tally.current_path());
        Self { lock, access, timing, since: time, charged: time, function_depth, path }
    }
}

#[inline]
fn take_latest(open: &mut Vec<Open>, lock: LockId) -> Option<Open> {
    match open.iter().rposition(|open| open.lock == lock)? {
        at if at + 1 == open.len() => open.pop(),
        at => Some(open.remove(at)),
    }
}

impl LockTally {
    #[inline]
    fn sums(&mut self, resource: ResourceId) -> &mut ResourceUse {
        if self.sums.get(self.latest).is_none_or(|sums| sums.resource != resource) {
            self.latest = *self.positions.get_or_insert_with(resource, || {
                self.sums.push(ResourceUse { resource, ..ResourceUse::default() });
                self.sums.len() - 1
            });
        }
        &mut self.sums[self.latest]
    }

    pub fn begin_wait(&mut self, time: Nanos, lock: LockId, access: Access, tally: &Tally) {
        if matches!(access, Access::Exclusive | Access::Shared) {
            self.sums(lock.resource).contended += 1;
        }
        if self.waits.len() < MOST_CLAIMS {
            self.waits.push(Open::new(time, lock, access, Timing::Timed, tally));
        }
    }

    pub fn end_wait(
        &mut self,
        time: Nanos,
        lock: LockId,
        tally: &mut Tally,
        sink: &mut impl LockSink,
    ) {
        let Some(mut wait) = take_latest(&mut self.waits, lock) else { return };
        self.charge_wait(&mut wait, time, tally, sink);
        let is_brief = wait.access == Access::Unknown && time - wait.since < SHORTEST_CONTENTION;
        if !is_brief && wait.access != Access::Condition {
            let episode = self.episode(&wait, true, time, tally);
            self.keep(episode);
        }
    }

    fn charge_wait(
        &mut self,
        wait: &mut Open,
        time: Nanos,
        tally: &mut Tally,
        sink: &mut impl LockSink,
    ) {
        let from = std::mem::replace(&mut wait.charged, time);
        if wait.access != Access::Condition {
            let sums = self.sums(wait.lock.resource);
            let is_contended = |until| until - wait.since >= SHORTEST_CONTENTION;
            sums.wait += time - from;
            sums.contended += u64::from(
                wait.access == Access::Unknown && !is_contended(from) && is_contended(time),
            );
        }
        // A wait inside another, as for a mutex within a pool, is the same time of the worker's.
        if self.waits.iter().any(|outer| outer.since < wait.since) {
            return;
        }
        let path = tally.current_path();
        let known = self.latest_path.filter(|known| known.0 == path);
        if !self.latest_path.insert(known.unwrap_or_else(|| (path, sink.is_wait(path)))).1 {
            tally.add_measure(Measure::Wait, (time - from).0);
        }
        push_period(
            &mut self.periods,
            WaitPeriod { from, until: time, waited: time - from },
            MERGED_LENGTH,
        );
        coarsen_periods(&mut self.periods, MOST_PERIODS);
    }

    #[inline]
    pub fn acquire(
        &mut self,
        time: Nanos,
        lock: LockId,
        access: Access,
        timing: Timing,
        tally: &Tally,
    ) {
        let has_room = self.holds.len() < MOST_CLAIMS;
        let sums = self.sums(lock.resource);
        sums.acquired += 1;
        if timing != Timing::Timed {
            sums.hold_quality = Quality::Estimated;
        }
        if has_room {
            self.holds.push(Open::new(time, lock, access, timing, tally));
        } else {
            sums.hold_quality = sums.hold_quality.combine(Quality::AtLeast);
        }
    }

    #[inline]
    pub fn release(&mut self, time: Nanos, lock: LockId, release: Release, tally: &Tally) {
        let Some(hold) = take_latest(&mut self.holds, lock) else { return };
        let weight = match hold.timing {
            _ if release.is_long || hold.charged > hold.since => 1,
            Timing::Timed => 1,
            Timing::Sampled => SAMPLE_WEIGHT,
            Timing::Untimed => 0,
        };
        self.sums(lock.resource).hold += Nanos((time - hold.charged).0.saturating_mul(weight));
        if release.had_waiters {
            let episode = self.episode(&hold, false, time, tally);
            self.keep(episode);
        }
    }

    /// A hold belongs to the function that took the lock, and not to those that it has called since.
    fn episode(&mut self, open: &Open, is_wait: bool, until: Nanos, tally: &Tally) -> Episode {
        let name = tally.function_at(open.function_depth);
        if self.latest_function.as_deref() != name {
            self.latest_function = name.map(Arc::from);
        }
        Episode {
            lock: open.lock,
            access: open.access,
            is_wait,
            worker: tally.worker(),
            function: self.latest_function.clone(),
            path: open.path,
            from: open.since,
            until,
            gaps: Nanos::ZERO,
            is_start_unknown: open.timing == Timing::Untimed && until - open.since > MERGED_LENGTH,
        }
    }

    fn keep(&mut self, new: Episode) {
        // A worker that fights for a lock waits and holds by turns, so its like is one of the last two.
        let like = self.episodes.iter_mut().rev().take(2).find(|old| {
            new.until - old.from <= MERGED_LENGTH
                && (old.lock, old.access, old.is_wait, old.path)
                    == (new.lock, new.access, new.is_wait, new.path)
                && old.function == new.function
        });
        if let Some(old) = like {
            old.gaps += new.from - old.until;
            old.until = new.until;
        } else if self.episodes.len() < MOST_EPISODES {
            self.episodes.push(new);
        } else {
            self.lost_episodes += 1;
        }
    }

    /// Sends the changes up to `time`, and the waits and holds that are open. Call it just before
    /// the tally's own flush.
    pub fn flush(
        &mut self,
        time: Nanos,
        has_ended: bool,
        tally: &mut Tally,
        sink: &mut impl LockSink,
    ) {
        // The guard of a program's own resource may have been handed to another thread.
        let left_held =
            self.holds.iter().filter(|hold| has_ended && hold.access != Access::Unknown);
        let warnings = [
            (LEFT_HELD, left_held.count() as u64),
            (TOO_MANY_EPISODES, std::mem::take(&mut self.lost_episodes)),
        ];
        for (text, count) in warnings.into_iter().filter(|warning| warning.1 > 0) {
            sink.send(Warning { text: text.into(), count });
        }
        let until = if has_ended { time } else { Nanos::MAX };
        for at in 0..self.waits.len() {
            let mut wait = self.waits[at];
            self.charge_wait(&mut wait, time, tally, sink);
            self.waits[at] = wait;
            let episode = self.episode(&wait, true, until, tally);
            self.episodes.push(episode);
        }
        for at in 0..self.holds.len() {
            let hold = self.holds[at];
            self.sums(hold.lock.resource).hold += time - hold.charged;
            self.holds[at].charged = time;
            let episode = self.episode(&hold, false, until, tally);
            self.episodes.push(episode);
        }
        self.positions = Map::default();
        in_pieces(std::mem::take(&mut self.sums), |sums| sink.resource_use(sums));
        if !self.periods.is_empty() {
            sink.wait_periods(tally.worker(), std::mem::take(&mut self.periods));
        }
        if !self.episodes.is_empty() {
            sink.episodes(std::mem::take(&mut self.episodes));
        }
    }
}
