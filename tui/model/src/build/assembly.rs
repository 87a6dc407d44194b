//! Makes a graph of the dependencies in a log, and guesses those that it lacks from timing.

use foldhash::{HashMap, HashSet};
use phasetop_ledger::build::GraphSource;
use phasetop_ledger::{JobId, Nanos, Pid};

use super::graph::{GraphBuilder, JobGraph, Period};
use super::log::BuildLog;

/// The share of time that jobs with known dependencies must have for the graph to count as real:
/// among the jobs of their own part of the build, and among all. The second is lower, so that a
/// script may configure before the build tool runs, and test afterwards.
const SHARE_OF_OWN_PART: f64 = 0.95;
const SHARE_OF_ALL: f64 = 0.5;
/// A job that is briefer than this may have ended before its command line could be read.
const BRIEF: Nanos = Nanos::from_millis(100);

pub struct AssembledGraph {
    pub graph: JobGraph,
    /// Where most of the known dependencies come from.
    pub source: GraphSource,
    /// Enough of the dependencies are known for it to count as the build's graph.
    pub is_real: bool,
    /// For each job, whether its dependencies are guessed or estimated.
    pub is_unsure: Vec<bool>,
}

/// `periods` are those of the log's jobs, in order. Every job is also taken to need those of the
/// `awaited` ones that ended before it started.
pub fn graph_of(log: &BuildLog, periods: &[Period], awaited: &[usize]) -> AssembledGraph {
    let mut is_known = vec![false; periods.len()];
    let mut nodes: HashMap<JobId, usize> = log.jobs().map(|job| job.id).zip(0..).collect();
    for (job, _) in log.dependencies() {
        if let Some(&node) = nodes.get(&job) {
            is_known[node] = true;
        }
    }
    let (known, mut unknown): (Vec<usize>, Vec<usize>) =
        (0..periods.len()).partition(|&job| is_known[job]);
    let jobs = Vec::from_iter(log.jobs());
    let time_of = |is_estimated: bool| -> Nanos {
        let those = known.iter().filter(|&&job| jobs[job].has_estimated_needs == is_estimated);
        those.map(|&job| periods[job].duration()).sum()
    };
    let is_from_files = time_of(true) > time_of(false);
    let source = if is_from_files { GraphSource::Files } else { log.summary().graph };
    let is_reported = source == GraphSource::ReportedPath;
    let mut timed = periods.to_vec();
    // A job that is off the reported path must not take that path's place, however long it is.
    for &job in unknown.iter().filter(|_| is_reported) {
        timed[job].end = timed[job].start;
    }
    let mut builder = GraphBuilder::new(&timed);
    for (job, needs) in log.dependencies() {
        let to = *nodes.entry(job).or_insert_with(|| builder.add_phony());
        for need in needs {
            let from = *nodes.entry(need.job).or_insert_with(|| builder.add_phony());
            builder.add_edge(from, to, need.ready_after);
        }
    }
    let own_share = if is_from_files { SHARE_OF_ALL } else { SHARE_OF_OWN_PART };
    let is_real = is_mostly_known(periods, &known, &unknown, own_share);
    if is_from_files && is_real {
        // A recipe's chores, such as `mkdir`, are seen in one run and missed in the next.
        let first = known.iter().map(|&job| periods[job].start).min();
        let is_brief =
            |job: usize| periods[job].duration() - jobs[job].cpu_wait.unwrap_or_default() < BRIEF;
        unknown.retain(|&job| !is_brief(job) || Some(periods[job].end) <= first);
    }
    if !awaited.is_empty() {
        builder.guess_edges(awaited, &Vec::from_iter(0..periods.len()));
    }
    if !is_reported && !unknown.is_empty() {
        builder.guess_edges(&(0..periods.len()).collect::<Vec<_>>(), &unknown);
        if is_real {
            builder.guess_edges(&steps_in_between(log, periods, &known, unknown), &known);
        } else if !known.is_empty() {
            builder.guess_edges(&unknown, &known);
        }
    }
    let is_unsure = (jobs.iter().zip(is_known))
        .map(|(job, is_known)| job.has_estimated_needs || !(is_known || is_reported))
        .collect();
    AssembledGraph { graph: builder.finish(), source, is_real, is_unsure }
}

/// Those of the `unknown` jobs that all later ones may have had to wait for, such as a script's step
/// between two builds. To guess that of any other would cut a real graph in two.
///
/// The others are those that ran beside a known job, and the build tool's own brief ones, which belong
/// somewhere in its graph and were only not recognised.
fn steps_in_between(
    log: &BuildLog,
    periods: &[Period],
    known: &[usize],
    mut unknown: Vec<usize>,
) -> Vec<usize> {
    let parents: Vec<Option<Pid>> = log.jobs().map(|job| log.process_of(job)?.parent).collect();
    let build_tools: HashSet<Pid> = known.iter().filter_map(|&job| parents[job]).collect();
    let (mut starts, mut ends): (Vec<Nanos>, Vec<Nanos>) =
        known.iter().map(|&job| (periods[job].start, periods[job].end)).unzip();
    starts.sort_unstable();
    ends.sort_unstable();
    unknown.retain(|&job| {
        // Times are inexact, so a job may seem to overlap its neighbours at either end.
        let middle = periods[job].start + periods[job].duration().scaled(0.5);
        let is_beside_known = starts.partition_point(|&start| start < middle)
            > ends.partition_point(|&end| end <= middle);
        let is_of_build_tool = parents[job].is_some_and(|parent| build_tools.contains(&parent));
        !(is_beside_known || (is_of_build_tool && periods[job].duration() < BRIEF))
    });
    unknown
}

fn is_mostly_known(periods: &[Period], known: &[usize], unknown: &[usize], own_share: f64) -> bool {
    let known = known.iter().map(|&job| periods[job]);
    let unknown = unknown.iter().map(|&job| periods[job]);
    let Some(start) = known.clone().map(|job| job.start).min() else { return false };
    let end = known.clone().map(|job| job.end).max().unwrap_or(start);
    let among = unknown.clone().filter(|job| job.start < end && job.end > start);
    let known_time: Nanos = known.map(Period::duration).sum();
    let has_share = |others: Nanos, share: f64| known_time >= (known_time + others).scaled(share);
    has_share(among.map(Period::duration).sum(), own_share)
        && has_share(unknown.map(Period::duration).sum(), SHARE_OF_ALL)
}
