//! Replays a build's graph on another number of slots.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroU32;
use std::sync::Arc;

use foldhash::HashMap;
use phasetop_ledger::build::Job;
use phasetop_ledger::{Bytes, Nanos};

use super::graph::JobGraph;

/// An estimate, which assumes that each job has a core to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forecast {
    pub slots: NonZeroU32,
    pub wall: Nanos,
    /// The largest sum of the peaks of jobs that would run together, where those are known.
    pub rss_peak: Option<Bytes>,
}

/// Why a run cannot be forecast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoForecast {
    NoJobs,
    NoGraph,
    PartialGraph,
    OnlyPath,
    SeveralBuilds,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    JobEnds(usize),
    /// One of the things that this node waits for has been done.
    NeedIsMet(usize),
}

/// Of the jobs that are ready, the one that started first in the real build gets the next free
/// slot. That stands in for the build tool's own priorities.
pub fn replay(graph: &JobGraph, jobs: &[Arc<Job>], slots: NonZeroU32) -> Forecast {
    let rss_peak_of = |job: usize| jobs[job].rss_peak;
    // For each pool: how many of its jobs run, and those that are ready but have to wait for them.
    let mut pools = HashMap::<u32, (u32, BinaryHeap<_>)>::default();
    // Each node also waits for the start of the build.
    let mut unmet: Vec<usize> = graph.in_degrees().into_iter().map(|edges| edges + 1).collect();
    let mut agenda: BinaryHeap<_> =
        (0..unmet.len()).map(|node| Reverse((Nanos::ZERO, Happening::NeedIsMet(node)))).collect();
    let mut ready = BinaryHeap::new();
    let (mut wall, mut free_slots) = (Nanos::ZERO, slots.get());
    let (mut rss, mut rss_peak) = (Bytes::ZERO, None);
    while let Some(Reverse((now, happening))) = agenda.pop() {
        wall = now;
        let start = |node: usize, agenda: &mut BinaryHeap<_>| {
            for edge in graph.edges_from(node) {
                agenda.push(Reverse((now + edge.ready_after, Happening::NeedIsMet(edge.to))));
            }
        };
        match happening {
            Happening::JobEnds(job) => {
                free_slots += 1;
                if let Some((running, held)) = jobs[job].pool.and_then(|it| pools.get_mut(&it.id)) {
                    *running -= 1;
                    ready.extend(held.pop());
                }
                rss = rss - rss_peak_of(job).unwrap_or_default();
            }
            Happening::NeedIsMet(node) => {
                unmet[node] -= 1;
                match (unmet[node], jobs.get(node)) {
                    (0, Some(job)) => ready.push(Reverse((job.start, node))),
                    (0, None) => start(node, &mut agenda),
                    _ => {}
                }
            }
        }
        if agenda.peek().is_some_and(|Reverse((next, _))| *next == now) {
            continue;
        }
        while free_slots > 0
            && let Some(next @ Reverse((_, job))) = ready.pop()
        {
            if let Some(pool) = jobs[job].pool {
                let (running, held) = pools.entry(pool.id).or_default();
                if *running >= pool.depth.max(1) {
                    held.push(next);
                    continue;
                }
                *running += 1;
            }
            free_slots -= 1;
            start(job, &mut agenda);
            agenda.push(Reverse((now + graph.durations[job], Happening::JobEnds(job))));
            if let Some(own) = rss_peak_of(job) {
                rss += own;
                rss_peak = rss_peak.max(Some(rss));
            }
        }
    }
    Forecast { slots, wall, rss_peak }
}
