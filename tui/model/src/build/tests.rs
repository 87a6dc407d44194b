use std::num::NonZeroU32;

use phasetop_ledger::build::{
    BuildFact, BuildProcess, BuildSummary, Dependencies, Dependency, GraphSource, Job,
};
use phasetop_ledger::{Bytes, JobId, Nanos, Pid, ProcessId, Quality};

use super::{BuildAnalysis, BuildLog, NoForecast};

const MILLISECOND: u64 = 1_000_000;

/// Each job is a letter, its start and end in milliseconds, and the letters that it needs, or `?`.
/// Each has a peak RSS of 100 bytes. The build tool starts those with a small letter, and a script
/// around it those with a capital.
fn analyse(graph: GraphSource, jobs: &[(char, u64, u64, &str)]) -> BuildAnalysis {
    analyse_with(graph, jobs, |job| job)
}

fn analyse_with(
    graph: GraphSource,
    jobs: &[(char, u64, u64, &str)],
    amend: impl Fn(Job) -> Job,
) -> BuildAnalysis {
    let mut log = BuildLog::default();
    log.apply(BuildFact::Summary(BuildSummary { graph, ..BuildSummary::default() }));
    for &(letter, start, end, needs) in jobs {
        let (id, name, rss_peak) = (JobId(letter.into()), letter.into(), Some(Bytes(100)));
        let (start, end) = (Nanos::from_millis(start), Some(Nanos::from_millis(end)));
        let (process, parent) = (ProcessId(id.0), Some(Pid(letter.is_uppercase().into())));
        log.apply(BuildFact::Process(BuildProcess { id: process, parent, ..Default::default() }));
        let process = Some(process);
        log.apply(BuildFact::Job(amend(Job {
            id,
            name,
            start,
            end,
            rss_peak,
            process,
            ..Job::default()
        })));
        if needs != "?" {
            let needs = needs.chars().map(|it| Dependency::on_end_of(JobId(it.into()))).collect();
            log.apply(BuildFact::Dependencies(Dependencies { job: id, needs }));
        }
    }
    let end = jobs.iter().map(|job| job.2).max().unwrap_or_default();
    BuildAnalysis::of(&log, Nanos::from_millis(end))
}

/// Each step's name, duration and potential, in milliseconds.
fn path(analysis: &BuildAnalysis) -> Vec<(&str, u64, u64)> {
    let steps = analysis.critical_path();
    steps
        .map(|it| (&*it.job.name, it.duration.0 / MILLISECOND, it.potential.0 / MILLISECOND))
        .collect()
}

fn forecast(analysis: &BuildAnalysis, slots: u32) -> Result<(u64, u64), NoForecast> {
    let forecast = analysis.forecast(NonZeroU32::new(slots).unwrap())?;
    Ok((forecast.wall.0 / MILLISECOND, forecast.rss_peak.unwrap().0))
}

const SERIAL: [(char, u64, u64, &str); 4] =
    [('s', 10, 510, ""), ('a', 510, 810, ""), ('b', 810, 1110, "a"), ('l', 1110, 1210, "bs")];

#[test]
fn the_chain_is_found_in_a_build_on_one_slot_and_is_not_the_slowest_job() {
    let analysis = analyse(GraphSource::Ninja, &SERIAL);
    assert_eq!(path(&analysis), [("a", 300, 100), ("b", 300, 100), ("l", 100, 100)]);
    assert_eq!(analysis.path_quality(), Quality::Exact);
}

#[test]
fn a_forecast_replays_the_graph_and_keeps_the_tool_s_own_time() {
    let analysis = analyse(GraphSource::Ninja, &SERIAL);
    let forecasts = [1, 2, 64].map(|slots| forecast(&analysis, slots).unwrap());
    assert_eq!(forecasts, [(1210, 100), (710, 200), (710, 200)]);
}

#[test]
fn a_wait_for_a_core_is_taken_out_but_leaves_the_cpu_time() {
    let jobs = [('a', 0, 400, ""), ('b', 0, 400, ""), ('l', 400, 500, "ab")];
    // The threads of `a` have waited side by side, and `b` gets 8 ms more for what scans miss.
    let analysis = analyse_with(GraphSource::Ninja, &jobs, |job| {
        let (cpu, wait) = match &*job.name {
            "a" => (200, 900),
            "b" => (50, 174),
            _ => (100, 0),
        };
        Job { cpu: Some(Nanos::from_millis(cpu)), cpu_wait: Some(Nanos::from_millis(wait)), ..job }
    });
    assert_eq!(path(&analysis), [("b", 218, 18), ("l", 100, 100)]);
    assert_eq!([1, 2].map(|slots| forecast(&analysis, slots).unwrap().0), [518, 318]);
    assert_eq!(analysis.failed_check(), None);
}

#[test]
fn a_path_that_was_mostly_a_wait_for_a_core_is_estimated() {
    let quality = |wait| {
        let cpu_wait = Some(Nanos::from_millis(wait));
        let jobs = [('a', 0, 400, ""), ('b', 400, 800, "a")];
        let cpu = Some(Nanos::from_millis(400 - wait));
        analyse_with(GraphSource::Ninja, &jobs, |job| Job { cpu, cpu_wait, ..job }).path_quality()
    };
    assert_eq!([100, 300].map(quality), [Quality::Exact, Quality::Estimated]);
}

#[test]
fn a_run_on_one_slot_does_not_vouch_for_its_graph() {
    let note = |jobs: &[_]| analyse(GraphSource::Ninja, jobs).replay_note().unwrap();
    assert!(note(&SERIAL).contains("cannot check"));
    assert!(note(&[('a', 0, 400, ""), ('b', 0, 400, "")]).contains("misses the real time by 0%"));
}

#[test]
fn a_graph_that_does_not_explain_the_build_is_marked_and_completed_from_the_idle_slots() {
    // Nothing says that the last three need `g`, but a slot stood idle until that had ended.
    let jobs = [
        ('g', 0, 900, ""),
        ('x', 0, 100, ""),
        ('a', 900, 1200, ""),
        ('b', 900, 1200, ""),
        ('c', 1200, 1500, ""),
    ];
    let analysis = analyse(GraphSource::Ninja, &jobs);
    let (check, has_guesses) = analysis.failed_check().unwrap();
    assert_eq!((check.replayed, has_guesses), (Nanos::from_millis(1000), true));
    assert_eq!(analysis.path_quality(), Quality::Estimated);
    assert_eq!(forecast(&analysis, 8).unwrap().0, 1200);
    assert!(analyse(GraphSource::Cargo, &jobs).replay_warning().unwrap().contains("as far off"));
}

#[test]
fn a_guess_from_timing_is_marked_and_gives_no_forecast() {
    let jobs = [('a', 0, 300, "?"), ('d', 0, 500, "?"), ('b', 301, 601, "?"), ('l', 602, 702, "?")];
    let analysis = analyse(GraphSource::Timing, &jobs);
    assert_eq!(path(&analysis), [("a", 300, 100), ("b", 300, 100), ("l", 100, 100)]);
    assert_eq!(analysis.path_quality(), Quality::Estimated);
    assert_eq!(forecast(&analysis, 2), Err(NoForecast::NoGraph));

    let mixed = analyse(GraphSource::Ninja, &[('c', 0, 500, "?"), ('a', 500, 800, "")]);
    assert_eq!(path(&mixed), [("c", 500, 500), ("a", 300, 300)]);
    assert_eq!(forecast(&mixed, 2), Err(NoForecast::PartialGraph));
}

#[test]
fn a_brief_job_of_the_build_tool_that_was_not_recognised_holds_up_no_other() {
    let jobs =
        [('a', 0, 300, ""), ('x', 300, 302, "?"), ('b', 302, 702, ""), ('l', 702, 802, "ab")];
    let analysis = analyse(GraphSource::Cargo, &jobs);
    assert_eq!(path(&analysis), [("b", 400, 100), ("l", 100, 100)]);
    assert_eq!(analysis.path_quality(), Quality::Exact);
    assert_eq!(forecast(&analysis, 8).unwrap().0, 500);
}

#[test]
fn a_job_that_ran_beside_the_graph_holds_up_no_other() {
    let jobs =
        [('a', 0, 3000, ""), ('c', 0, 3500, ""), ('X', 3000, 3300, "?"), ('b', 3300, 7300, "")];
    assert_eq!(path(&analyse(GraphSource::Ninja, &jobs)), [("b", 4000, 500)]);
}

#[test]
fn a_step_between_two_parts_of_a_build_holds_up_the_second() {
    // A script's step may be brief. The build tool's own must not be, as with cargo's tests.
    for (letter, end) in [('X', 3002), ('t', 3200)] {
        let jobs = [('a', 0, 3000, ""), (letter, 3000, end, "?"), ('b', end, end + 4000, "")];
        let analysis = analyse(GraphSource::Ninja, &jobs);
        let names: String = path(&analysis).iter().map(|step| step.0).collect();
        assert_eq!((names, analysis.path_quality()), (format!("a{letter}b"), Quality::Estimated));
        assert_eq!(forecast(&analysis, 8).unwrap().0, end + 4000);
    }
}

#[test]
fn a_cycle_is_broken_where_the_build_began() {
    let jobs = [('a', 0, 100, "c"), ('b', 100, 200, "ab"), ('c', 200, 300, "b")];
    let analysis = analyse(GraphSource::Needs, &jobs);
    assert_eq!(path(&analysis), [("a", 100, 100), ("b", 100, 100), ("c", 100, 100)]);
    assert_eq!((analysis.broken_dependencies(), analysis.path_quality()), (2, Quality::Estimated));
    assert_eq!(forecast(&analysis, 4), Ok((300, 100)));
}

#[test]
fn a_reported_path_is_kept_although_another_job_is_longer() {
    let jobs = [('x', 0, 900, "?"), ('a', 0, 100, ""), ('b', 100, 300, "a")];
    let analysis = analyse(GraphSource::ReportedPath, &jobs);
    assert_eq!(path(&analysis), [("a", 100, 100), ("b", 200, 200)]);
    assert_eq!(analysis.potential_quality(), Quality::AtMost);
}

#[test]
fn a_lone_link_outweighs_a_longer_compile_and_leaves_slots_idle() {
    let mut jobs = vec![('l', 400, 600, "?")];
    jobs.extend("abcd".chars().map(|letter| (letter, 0, 400, "?")));
    let analysis = analyse(GraphSource::Timing, &jobs);
    let weighted = ["a", "l"].map(|name| {
        analysis.measures_of(name).unwrap().get(phasetop_ledger::Measure::Weighted).unwrap()
            / MILLISECOND
    });
    assert_eq!(weighted, [100, 200]);
    let idle: Vec<_> = (analysis.idle_stretches())
        .map(|(stretch, job)| (stretch.start.0, stretch.idle.0, &*job.unwrap().name))
        .collect();
    assert_eq!(idle, [(400 * MILLISECOND, 600 * MILLISECOND, "l")]);
}

/// The length of the longest chain, where each job needs only jobs before it.
fn naive_length(durations: &[u64], needs: &[Vec<(usize, u64)>]) -> u64 {
    let mut starts: Vec<u64> = Vec::new();
    for needs in needs {
        let ready = needs.iter().map(|&(job, after)| starts[job] + after.min(durations[job]));
        starts.push(ready.max().unwrap_or(0));
    }
    starts.iter().zip(durations).map(|(start, duration)| start + duration).max().unwrap()
}

#[test]
fn each_potential_is_what_taking_the_job_s_time_away_would_save() {
    let mut random = fastrand::Rng::with_seed(16);
    for _ in 0..500 {
        let durations: Vec<u64> = (0..random.usize(1..12)).map(|_| random.u64(0..20)).collect();
        let mut log = BuildLog::default();
        let mut all_needs = Vec::new();
        for (job, &duration) in durations.iter().enumerate() {
            let mut needs: Vec<(usize, u64)> = (0..job).map(|it| (it, random.u64(0..40))).collect();
            needs.retain(|_| random.u8(0..4) == 0);
            let (id, end) = (JobId(job as u32), Some(Nanos(duration)));
            log.apply(BuildFact::Job(Job { id, end, ..Job::default() }));
            let dependency = |&(job, after): &(usize, u64)| Dependency {
                job: JobId(job as u32),
                ready_after: Some(Nanos(after)),
            };
            let dependencies =
                Dependencies { job: id, needs: needs.iter().map(dependency).collect() };
            log.apply(BuildFact::Dependencies(dependencies));
            all_needs.push(needs);
        }
        let (analysis, length) =
            (BuildAnalysis::of(&log, Nanos(20)), naive_length(&durations, &all_needs));
        assert_eq!(analysis.critical_length().0, length);
        for step in analysis.critical_path() {
            let mut without = durations.clone();
            without[step.job.id.index()] = 0;
            assert_eq!(step.potential.0, length - naive_length(&without, &all_needs));
        }
    }
}

#[test]
fn past_the_limit_the_shortest_jobs_are_left_out_and_counted() {
    let mut log = BuildLog::default();
    for id in 0..300_000 {
        let end = Some(Nanos(if id == 7 { 1000 } else { 1 }));
        log.apply(BuildFact::Job(Job { id: JobId(id), end, ..Job::default() }));
    }
    assert!(log.jobs().len() <= 250_000 && log.job(JobId(7)).is_some());
    assert_eq!(log.summary().left_out + log.jobs().len() as u64, 300_000);
}
