//! Checks a graph against the build that it is of, and takes out the jobs' waits for a core.

use std::num::NonZeroU32;
use std::sync::Arc;

use phasetop_ledger::Nanos;
use phasetop_ledger::build::GraphSource::{Files, Ninja, ReportedPath, Timing};
use phasetop_ledger::build::{BuildSummary, Job};

use super::assembly::{self, AssembledGraph};
use super::forecast;
use super::graph::Period;
use super::log::BuildLog;
use super::occupancy::Occupancy;

/// A replay may miss the real time by this share of it, or by so little time that the gaps between
/// jobs explain it.
const TOLERATED_SHARE: f64 = 0.1;
const TOLERATED_TIME: Nanos = Nanos::from_millis(50);
/// With less of the jobs' time spent waiting for a core, their times are left as they were measured.
const NOTABLE_WAIT: f64 = 0.05;
/// Scans miss the waits of about this much of each job's work, in its processes' last moments.
const UNSEEN_WORK: Nanos = Nanos::from_millis(8);
/// Processes that are too short to be seen wait up to so many times as much for their CPU time as
/// others, since each has to wait to start, and to wake its parent.
const WAIT_OF_MISSED: f64 = 2.0;

/// A build's graph, replayed on the slots that the build had, with the times that its jobs took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplayCheck {
    pub slots: NonZeroU32,
    pub replayed: Nanos,
    pub real: Nanos,
}

impl ReplayCheck {
    /// The share by which the replay is longer than the real build. It is negative if it is shorter.
    pub fn error(self) -> f64 {
        if self.real == Nanos::ZERO { 0.0 } else { self.replayed.share_of(self.real) - 1.0 }
    }

    pub fn has_failed(self) -> bool {
        let miss = Nanos(self.replayed.0.abs_diff(self.real.0));
        self.error().abs() > TOLERATED_SHARE && miss > TOLERATED_TIME
    }
}

/// The graph of a build that has run until `now`, with its check. If dependencies had to be guessed for
/// it to pass, the check that it failed without them comes second.
pub fn checked_graph(
    log: &BuildLog,
    jobs: &[Arc<Job>],
    periods: &[Period],
    (occupancy, now): (&Occupancy, Nanos),
) -> (AssembledGraph, [Option<ReplayCheck>; 2]) {
    let checked = |awaited: &[usize]| {
        let it = assembly::graph_of(log, periods, awaited);
        let can_replay = it.is_real && !matches!(it.source, Timing | ReportedPath);
        let check = NonZeroU32::new(occupancy.slots).filter(|_| can_replay).map(|slots| {
            let replayed = forecast::replay(&it.graph, jobs, slots).wall;
            ReplayCheck { slots, replayed: replayed + (now - occupancy.busy), real: now }
        });
        (it, check)
    };
    let (assembled, check) = checked(&[]);
    // A job that was left waiting beside an idle slot needed more than the graph says. That does not
    // follow for cargo, whose compilers take further slots for their threads.
    if check.is_some_and(ReplayCheck::has_failed)
        && matches!(assembled.source, Ninja | Files)
        && let (completed, Some(second)) = checked(&occupancy.awaited)
        && !second.has_failed()
    {
        return (completed, [Some(second), check]);
    }
    (assembled, [check, None])
}

/// How much sooner each job would have ended with a core of its own, given how long each took. `None`
/// if that is too little to matter.
///
/// Work that scans have missed, of which a script such as libtool has much, is taken to have waited as
/// the rest did. A job's wait is summed over its threads, which may have waited side by side. So no job
/// is taken to need less than its CPU time, unless it was seen to.
pub fn waits_for_a_core<'a>(
    jobs: impl Iterator<Item = (&'a Job, Nanos)>,
    summary: BuildSummary,
) -> Option<Vec<Nanos>> {
    // For each job: its CPU time, its wait, and the rest of its time.
    let parts = jobs.map(|(job, took)| {
        let cpu = job.cpu.unwrap_or_default().min(took);
        let wait = job.cpu_wait.unwrap_or_default().min(took - cpu);
        [cpu, wait, took - cpu - wait]
    });
    let parts = Vec::from_iter(parts);
    let [cpu, wait, rest] = [0, 1, 2].map(|at| parts.iter().map(|it| it[at]).sum::<Nanos>());
    if wait.share_of(cpu + wait + rest) < NOTABLE_WAIT {
        return None;
    }
    let unseen = if summary.has_every_process { Nanos::ZERO } else { UNSEEN_WORK };
    let wait_per_work = wait.share_of(cpu + unseen.scaled(parts.len() as f64));
    let missed_share = summary.unaccounted_cpu.unwrap_or_default().share_of(rest).min(1.0);
    let whole_wait = |[_, wait, rest]: [Nanos; 3]| {
        let missed_cpu = rest.scaled(missed_share);
        let missed_wait = (unseen + missed_cpu.scaled(WAIT_OF_MISSED)).scaled(wait_per_work);
        wait + missed_wait.min(rest - missed_cpu)
    };
    Some(parts.into_iter().map(whole_wait).collect())
}
