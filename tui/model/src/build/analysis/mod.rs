//! Everything that is worked out from a build's jobs at one moment.

mod parts;

use std::cmp::Reverse;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use phasetop_ledger::build::GraphSource::{self, Flows, Ninja, ReportedPath, Timing};
use phasetop_ledger::build::Job;
use phasetop_ledger::name_table::NameTable;
use phasetop_ledger::{Measure, Measures, Nanos, Quality};

use super::assembly::AssembledGraph;
use super::critical_path::{self, Chain, Link};
use super::forecast::{self, Forecast, NoForecast};
use super::graph::{JobGraph, Period};
use super::log::BuildLog;
use super::occupancy::{IdleStretch, Occupancy};
use super::self_check::{self, ReplayCheck};

/// A trace's path of which one span has this share says only that this span is long.
const ONE_SPAN_SHARE: f64 = 0.99;

/// One job on the critical path.
#[derive(Clone, Copy, Debug)]
pub struct CriticalStep<'a> {
    pub job: &'a Job,
    /// The job's part of the path, which ends early if the next job needed only its first output.
    pub duration: Nanos,
    /// The wait for a core that has been taken out of `duration`.
    pub cpu_wait: Nanos,
    /// The most by which the path would shorten if this job took no time.
    pub potential: Nanos,
}

/// The times of the jobs of each name. A seek in a replay makes it anew, so no name has an allocation.
#[derive(Debug)]
struct SumsByName {
    names: NameTable,
    /// The weighted time and the CPU time, in the order of the names.
    times: Vec<(Nanos, Option<Nanos>)>,
}

impl SumsByName {
    fn of(jobs: &[Arc<Job>], weighted: &[Nanos]) -> Self {
        let (mut names, mut times) = (NameTable::new(usize::MAX), Vec::with_capacity(jobs.len()));
        for (job, &weighted) in jobs.iter().zip(weighted) {
            match times.get_mut(names.intern(&job.name) as usize - 1) {
                None => times.push((weighted, job.cpu)),
                Some((sum, cpu)) => {
                    *sum += weighted;
                    *cpu = cpu.iter().copied().chain(job.cpu).reduce(|one, other| one + other);
                }
            }
        }
        Self { names, times }
    }
}

#[derive(Debug)]
pub struct BuildAnalysis {
    jobs: Vec<Arc<Job>>,
    periods: Vec<Period>,
    source: GraphSource,
    /// Its jobs are shorter than their periods by `cpu_waits`.
    graph: JobGraph,
    /// One for each job, or none at all if the build had cores enough.
    cpu_waits: Vec<Nanos>,
    check: Option<ReplayCheck>,
    /// The check that the graph failed before dependencies were guessed from the idle slots.
    check_before_guesses: Option<ReplayCheck>,
    chain: Chain,
    occupancy: Occupancy,
    sums: SumsByName,
    has_real_graph: bool,
    /// Nothing was left out of the log.
    is_whole: bool,
    length: Nanos,
    /// The time of all slots together, busy or idle.
    capacity: Nanos,
    /// The source that the critical path is from, where there are several.
    source_name: Option<Arc<str>>,
    /// How many independent builds this is the analysis of.
    builds: usize,
    /// The screen asks for the same forecasts in each picture.
    replays: Mutex<HashMap<NonZeroU32, Forecast>>,
}

impl BuildAnalysis {
    /// `now` is how long the build has run. Jobs that have not ended count up to then.
    pub fn of(log: &BuildLog, now: Nanos) -> Self {
        let (summary, jobs) = (log.summary(), log.jobs().cloned().collect::<Vec<_>>());
        let periods = periods_of(log, now);
        let occupancy =
            Occupancy::of(&periods, summary.slots.unwrap_or_default(), &(Nanos::ZERO..Nanos::MAX));
        let (assembled, [check, check_before_guesses]) =
            self_check::checked_graph(log, &jobs, &periods, (&occupancy, now));
        let AssembledGraph { mut graph, source, is_real, is_unsure } = assembled;
        let times = jobs.iter().zip(&periods).map(|(job, period)| (&**job, period.duration()));
        let cpu_waits = self_check::waits_for_a_core(times, summary);
        if let Some(waits) = &cpu_waits {
            graph.shorten_jobs(waits);
        }
        let mut chain = critical_path::longest_chain(&graph);
        chain.has_guessed_edge |= chain.links.iter().any(|link| is_unsure[link.job]);
        let steps = chain.links.iter().map(|link| link.duration);
        let longest = steps.clone().max().unwrap_or_default();
        if source == Flows && longest.share_of(steps.sum()) >= ONE_SPAN_SHARE {
            chain.links.clear();
        }
        let sums = SumsByName::of(&jobs, &occupancy.weighted);
        Self {
            jobs,
            periods,
            source,
            chain,
            graph,
            cpu_waits: cpu_waits.unwrap_or_default(),
            check,
            check_before_guesses,
            capacity: now.scaled(occupancy.slots.into()),
            occupancy,
            sums,
            has_real_graph: source != Timing && is_real,
            is_whole: summary.left_out == 0,
            length: now,
            source_name: None,
            builds: 1,
            replays: Mutex::default(),
        }
    }

    /// Each job with its duration and its weighted time.
    pub fn jobs(&self) -> impl ExactSizeIterator<Item = (&Job, Nanos, Nanos)> {
        let times = self.periods.iter().zip(&self.occupancy.weighted);
        (self.jobs.iter().zip(times))
            .map(|(job, (period, &weighted))| (&**job, period.duration(), weighted))
    }

    /// The weighted time and the CPU time, summed over the jobs of this name. `None` if there is none.
    pub fn measures_of(&self, name: &str) -> Option<Measures> {
        let (weighted, cpu) = self.sums.times[self.sums.names.id_of(name)? as usize - 1];
        let cpu = cpu.map(|cpu| (Measure::Cpu, cpu.0));
        Some(cpu.into_iter().chain([(Measure::Weighted, weighted.0)]).collect())
    }

    /// How long the build had run when this was worked out.
    pub fn length(&self) -> Nanos {
        self.length
    }

    /// Where those dependencies that are known come from.
    pub fn source(&self) -> GraphSource {
        self.source
    }

    pub fn slots(&self) -> u32 {
        self.occupancy.slots
    }

    /// The share of all the slots' time in which they had a job.
    pub fn slot_use(&self) -> f64 {
        let work: Nanos = self.periods.iter().map(|period| period.duration()).sum();
        work.share_of(self.capacity)
    }

    /// The stretches with the most idle time, in order, each with the job that it waited for.
    pub fn idle_stretches(&self) -> impl Iterator<Item = (IdleStretch, Option<&Job>)> {
        (self.occupancy.idle_stretches.iter())
            .map(|&stretch| (stretch, stretch.waited_for.map(|job| &*self.jobs[job])))
    }

    /// Whether there is a critical path that says anything.
    pub fn has_path(&self) -> bool {
        self.jobs.len() > 1 && !self.chain.links.is_empty()
    }

    /// From first to last.
    pub fn critical_path(&self) -> impl ExactSizeIterator<Item = CriticalStep<'_>> {
        self.chain.links.iter().map(|&Link { job, duration, potential }| {
            let wait = self.cpu_waits.get(job).copied().unwrap_or_default();
            let own = self.periods[job].duration() - wait;
            let cpu_wait = if duration < own { wait.scaled(duration.share_of(own)) } else { wait };
            CriticalStep { job: &self.jobs[job], duration, cpu_wait, potential }
        })
    }

    /// How long a job took, less the wait for a core that has been taken out.
    pub fn own_time(&self, job: &Job) -> Nanos {
        let position = self.jobs.binary_search_by_key(&job.id, |job| job.id);
        position.ok().and_then(|at| self.graph.durations.get(at).copied()).unwrap_or_default()
    }

    /// The share of the jobs' time that was a wait for a core, and is left out of the critical path and
    /// the forecasts.
    pub fn cpu_wait_share(&self) -> f64 {
        let work: Nanos = self.periods.iter().map(|period| period.duration()).sum();
        self.cpu_waits.iter().copied().sum::<Nanos>().share_of(work)
    }

    /// How well the graph that forecasts rest on explains the build.
    pub fn replay_check(&self) -> Option<ReplayCheck> {
        self.check
    }

    /// The check that the known dependencies have failed, and whether guessed ones have made up for it.
    pub fn failed_check(&self) -> Option<(ReplayCheck, bool)> {
        let failed = self.check.filter(|check| check.has_failed()).map(|check| (check, false));
        failed.or(self.check_before_guesses.map(|check| (check, true)))
    }

    /// The `most` steps with the highest potential, from first to last.
    pub fn weightiest_steps(&self, most: usize) -> Vec<CriticalStep<'_>> {
        let mut steps: Vec<(usize, CriticalStep<'_>)> = self.critical_path().enumerate().collect();
        if most < steps.len() {
            steps.select_nth_unstable_by_key(most, |(at, it)| {
                (Reverse((it.potential, it.duration)), *at)
            });
            steps.truncate(most);
            steps.sort_unstable_by_key(|&(position, _)| position);
        }
        steps.into_iter().map(|(_, step)| step).collect()
    }

    pub fn critical_length(&self) -> Nanos {
        self.chain.links.iter().map(|link| link.duration).sum()
    }

    /// Where the dependencies on the critical path come from.
    pub fn path_source(&self) -> GraphSource {
        let is_real = self.has_real_graph || self.source == ReportedPath;
        if is_real { self.source } else { Timing }
    }

    pub fn path_quality(&self) -> Quality {
        // Waits for a core are partly estimated, which tells once they outweigh what is left.
        let waits: Nanos = self.critical_path().map(|step| step.cpu_wait).sum();
        let is_sure = self.path_source() != Timing
            && waits <= self.critical_length()
            && !self.chain.has_guessed_edge
            && self.is_whole
            && (self.failed_check().is_none() || self.source != Ninja)
            && self.graph.broken_edges == 0;
        let of_edges = if is_sure { Quality::Exact } else { Quality::Estimated };
        self.critical_path().map(|step| step.job.quality).fold(of_edges, Quality::combine)
    }

    /// Without the other chains, nothing is known of when one of them would take over.
    pub fn potential_quality(&self) -> Quality {
        let is_alone = self.source == ReportedPath;
        self.path_quality().combine(if is_alone { Quality::AtMost } else { Quality::Exact })
    }

    /// How many dependencies were ignored because they closed a cycle.
    pub fn broken_dependencies(&self) -> usize {
        self.graph.broken_edges
    }

    pub fn forecast(&self, slots: NonZeroU32) -> Result<Forecast, NoForecast> {
        match self.source {
            _ if self.jobs.is_empty() => return Err(NoForecast::NoJobs),
            _ if self.builds > 1 => return Err(NoForecast::SeveralBuilds),
            Timing => return Err(NoForecast::NoGraph),
            ReportedPath => return Err(NoForecast::OnlyPath),
            _ if !self.has_real_graph => return Err(NoForecast::PartialGraph),
            _ => {}
        }
        let replay = || forecast::replay(&self.graph, &self.jobs, slots);
        let mut replays = self.replays.lock().unwrap_or_else(PoisonError::into_inner);
        let replayed = *replays.entry(slots).or_insert_with(replay);
        // While no job ran, the build tool was at work, and more slots would not hasten that.
        Ok(Forecast { wall: replayed.wall + (self.length - self.occupancy.busy), ..replayed })
    }
}

/// In the order of the log's jobs. Those that have not ended count up to `now`.
fn periods_of(log: &BuildLog, now: Nanos) -> Vec<Period> {
    let period =
        |job: &Job| Period { start: job.start, end: job.end.unwrap_or(now).max(job.start) };
    log.jobs().map(|job| period(job)).collect()
}
