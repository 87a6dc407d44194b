//! Lays all workers' waits and holds side by side, once in each tick, to see who kept whom waiting.

use std::sync::Arc;

use super::deadlock;
use super::episode::{Episode, LockId};
use crate::resource::{Access, Conflict, LockState};
use crate::sort::sort_by_key;
use crate::{Map, Nanos, PathId, ResourceId, WorkerId};

/// The episodes that have ended and are kept until the next tick, over all workers.
const MOST_EPISODES: usize = 1 << 16;
/// The pairs of a wait and a hold that are looked at in one tick.
const MOST_PAIRS: usize = 1 << 18;
/// The claims that are named in a message, which keeps it within a frame.
const MOST_CLAIMS: usize = 1024;

type Function = Option<Arc<str>>;

#[derive(Debug, Default)]
pub struct Contention {
    episodes: Vec<Episode>,
    /// Blame has been given up to here.
    settled: Nanos,
    has_lost_episodes: bool,
    /// The resources of which a guard has been dropped on another thread than the one that took it.
    handed_over: Map<ResourceId, ()>,
}

/// What one tick adds.
#[derive(Debug, Default)]
pub struct Outcome {
    pub conflicts: Vec<(Conflict, Nanos)>,
    /// The same time, by the holder's worker, function and path.
    pub blame: Vec<(WorkerId, Function, PathId, Nanos)>,
    pub state: LockState,
    /// Some waits have been blamed on nobody.
    pub is_incomplete: bool,
}

#[derive(Default)]
struct Sums {
    by_pair: Map<(ResourceId, Function, Function), Nanos>,
    by_holder: Map<(WorkerId, Function, PathId), Nanos>,
    pairs: usize,
}

impl Contention {
    pub fn add(&mut self, episodes: Vec<Episode>) {
        for episode in episodes {
            if self.episodes.len() < MOST_EPISODES || episode.is_open() {
                self.episodes.push(episode);
            } else {
                self.has_lost_episodes = true;
            }
        }
    }

    /// The worker that took such a resource need not be the one that will let go of it, so from
    /// here on it is part of no deadlock.
    pub fn note_handover(&mut self, resource: ResourceId) {
        self.handed_over.get_or_default(resource);
    }

    /// Every worker must have flushed since `time`, and each only once since the last call.
    pub fn settle(&mut self, time: Nanos) -> Outcome {
        let period = std::mem::replace(&mut self.settled, time)..time;
        sort_by_key(&mut self.episodes, |episode| (episode.lock, episode.is_wait, episode.until));
        let mut sums = Sums::default();
        for of_lock in self.episodes.chunk_by(|one, other| one.lock == other.lock) {
            let (holds, waits) = of_lock.split_at(of_lock.partition_point(|one| !one.is_wait));
            let is_blamable =
                |wait: &&Episode| wait.access != Access::Condition && !wait.lock.is_merged();
            for wait in waits.iter().filter(is_blamable) {
                sums.blame(wait, holds, &period);
            }
        }
        let state = self.state(time);
        // A worker that flushed late has told of episodes after `time`. Open ones are told again.
        self.episodes.retain(|episode| episode.until > time && !episode.is_open());
        self.episodes.shrink_to(1024);
        let owned = |function: Function| function.as_deref().map(String::from);
        let conflicts =
            sums.by_pair.into_entries().into_iter().map(|((resource, holder, waiter), time)| {
                (Conflict { resource, holder: owned(holder), waiter: owned(waiter) }, time)
            });
        let blame = sums
            .by_holder
            .into_entries()
            .into_iter()
            .map(|((worker, function, path), time)| (worker, function, path, time));
        let is_incomplete = std::mem::take(&mut self.has_lost_episodes) || sums.pairs >= MOST_PAIRS;
        Outcome { conflicts: conflicts.collect(), blame: blame.collect(), state, is_incomplete }
    }

    fn state(&self, time: Nanos) -> LockState {
        let mut open: Vec<&Episode> = self.episodes.iter().filter(|one| one.is_open()).collect();
        let is_traceable = |one: &&Episode| {
            !one.lock.is_merged() && self.handed_over.get(&one.lock.resource).is_none()
        };
        let deadlocks =
            deadlock::find(&open.iter().copied().filter(is_traceable).collect::<Vec<_>>(), time);
        // If some must be left out, those that stay are the oldest at the locks that have waiters.
        let mut wanted: Map<LockId, ()> = Map::default();
        for wait in open.iter().filter(|one| one.is_wait) {
            wanted.get_or_default(wait.lock);
        }
        sort_by_key(&mut open, |one| {
            (wanted.get(&one.lock).is_none(), one.is_wait, one.from, one.worker)
        });
        let claims = open.iter().take(MOST_CLAIMS).map(|one| one.claim()).collect();
        LockState { claims, hidden: open.len().saturating_sub(MOST_CLAIMS) as u64, deadlocks }
    }
}

impl Sums {
    /// Blames each hold for the part of `period` in which it overlapped `wait`. The holds are in the
    /// order of their ends.
    fn blame(&mut self, wait: &Episode, holds: &[Episode], period: &std::ops::Range<Nanos>) {
        let (from, until) = (wait.from.max(period.start), wait.until.min(period.end));
        let mut unblamed = (until - from).scaled(wait.density());
        for hold in &holds[holds.partition_point(|hold| hold.until <= from)..] {
            // Exclusive holds follow each other, so no later one overlaps either.
            let is_exclusive = hold.access == Access::Exclusive;
            if (is_exclusive && hold.from >= until) || self.pairs >= MOST_PAIRS {
                break;
            }
            self.pairs += 1;
            // Nobody waited when such a hold began, so a wait that it held up outlasts it.
            if hold.worker == wait.worker || (hold.is_start_unknown && wait.until < hold.until) {
                continue;
            }
            // Each of a series of brief waits was for a brief hold, however rare both are.
            let density = if wait.gaps > Nanos::ZERO { wait.density() } else { hold.density() };
            let mut time = (until.min(hold.until) - from.max(hold.from)).scaled(density);
            if is_exclusive {
                time = time.min(unblamed);
                unblamed = unblamed - time;
            }
            if time > Nanos::ZERO {
                let (holder, waiter) = (hold.function.clone(), wait.function.clone());
                *self.by_holder.get_or_default((hold.worker, holder.clone(), hold.path)) += time;
                *self.by_pair.get_or_default((wait.lock.resource, holder, waiter)) += time;
            }
        }
    }
}
