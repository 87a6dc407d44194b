//! Finds the cycles of workers in which each waits for what the next one holds.
//!
//! Workers are looked at one after another, so their states are not of one moment. But a wait that
//! began before the tick, and was seen after it, was going on at the tick, and a worker that waits
//! lets go of nothing. A cycle of such waits was real at that moment, and so for ever.

use super::episode::{Episode, LockId};
use crate::resource::{Access, Deadlocked};
use crate::{Nanos, SortedMap, WorkerId};

/// How long before the tick a wait must have begun, which allows for the two clocks' difference.
const LOCK_MARGIN: Nanos = Nanos::from_millis(2);
/// The same for a program's own resource, whose waiters may give up or be served from elsewhere.
const RESOURCE_MARGIN: Nanos = Nanos::from_millis(500);
/// The workers that are named, over all cycles, which keeps a message within a frame.
const MOST_NAMED: usize = 1024;

/// The waits, holds and waiting writers that are open.
#[derive(Default)]
struct Graph<'a> {
    waits: SortedMap<WorkerId, &'a Episode>,
    holds: SortedMap<LockId, Vec<&'a Episode>>,
    writers: SortedMap<LockId, WorkerId>,
}

/// The workers that may be stuck, each with the worker that it waits for.
type Blockers = SortedMap<WorkerId, WorkerId>;

impl Graph<'_> {
    /// The worker in `stuck` that keeps `wait` from ever ending, if there is one.
    fn blocker(&self, wait: &Episode, stuck: &Blockers) -> Option<WorkerId> {
        let holds = self.holds.get(&wait.lock)?;
        let mut holders = holds.iter().map(|hold| hold.worker);
        let is_stuck = |worker: &WorkerId| stuck.contains_key(worker);
        match wait.access {
            Access::Exclusive => holders.find(is_stuck),
            Access::Shared if holds[0].access == Access::Exclusive => holders.find(is_stuck),
            // A reader that waits although only readers hold the lock is queued behind a writer.
            Access::Shared => self.writers.get(&wait.lock).copied().filter(is_stuck),
            // Any holder of a semaphore can let a waiter in, so all of them must be stuck. And workers
            // that hold one of a kind and wait for another may only be waiting for more to be made.
            Access::Unknown if holders.clone().all(|worker| is_stuck(&worker)) => holders
                .find(|worker| self.waits.get(worker).is_some_and(|own| own.lock != wait.lock)),
            Access::Unknown | Access::Condition => None,
        }
    }
}

/// `open` holds the episodes that were open when each worker flushed, which was after `time`.
pub fn find(open: &[&Episode], time: Nanos) -> Vec<Vec<Deadlocked>> {
    let mut graph = Graph::default();
    for &episode in open {
        let margin = if episode.access == Access::Unknown { RESOURCE_MARGIN } else { LOCK_MARGIN };
        if !episode.is_wait {
            graph.holds.get_or_default(episode.lock).push(episode);
        } else if episode.from + margin <= time {
            // Of a worker's waits, the latest is the one that it is blocked in.
            let latest = graph.waits.get_or_insert_with(episode.worker, || episode);
            *latest = std::cmp::max_by_key(*latest, episode, |wait| wait.from);
            if episode.access == Access::Exclusive {
                graph.writers.insert(episode.lock, episode.worker);
            }
        }
    }
    // At first every waiting worker may be stuck. The first round finds the real blockers.
    let mut stuck: Blockers = graph.waits.keys().map(|&worker| (worker, worker)).collect();
    loop {
        let blocked = stuck.keys().filter_map(|&worker| {
            Some((worker, graph.blocker(graph.waits.get(&worker)?, &stuck)?))
        });
        let still_stuck: Blockers = blocked.collect();
        let is_settled = still_stuck.len() == stuck.len();
        stuck = still_stuck;
        if is_settled {
            break;
        }
    }
    // Each stuck worker has a stuck blocker, so a walk from any of them runs into a cycle.
    let (mut cycles, mut named) = (Vec::new(), 0);
    for &first in graph.waits.keys() {
        let (mut walk, mut worker) = (Vec::<&Episode>::new(), first);
        while let Some((blocker, wait)) = stuck.remove(&worker).zip(graph.waits.get(&worker)) {
            walk.push(wait);
            worker = blocker;
        }
        let Some(start) = walk.iter().position(|wait| wait.worker == worker) else { continue };
        let cycle = &walk[start..];
        named += cycle.len();
        if named <= MOST_NAMED {
            let before = cycle.iter().cycle().skip(cycle.len() - 1);
            let members = cycle.iter().zip(before);
            cycles.push(
                members
                    .map(|(own, before)| Deadlocked {
                        wants: own.claim(),
                        holds: before.lock.resource,
                    })
                    .collect(),
            );
        }
    }
    cycles
}
