//! The keys of `report --json` on a build. They are a promise, as those in `json.rs` are.

use std::num::NonZeroU32;

use foldhash::HashMap;
use phasetop_ledger::build::{BuildProcess, Exit, GraphSource, Job};
use phasetop_ledger::{Bytes, JobId, Nanos, Pid, Quality};
use phasetop_model::build::{BuildLog, cause_text};
use phasetop_model::model::{KillInRun, Model};
use serde::Serialize;

#[derive(Serialize)]
pub struct Build<'a> {
    jobs: Vec<JobJson<'a>>,
    critical_path: Vec<StepJson<'a>>,
    critical_path_source: Option<&'static str>,
    slots: Option<u32>,
    idle_stretches: Vec<IdleStretchJson<'a>>,
    forecasts: Vec<ForecastJson>,
    unaccounted_cpu_ns: Option<Nanos>,
    kills: Vec<KillJson<'a>>,
}

#[derive(Default, Serialize)]
struct JobJson<'a> {
    name: &'a str,
    source: Option<&'a str>,
    is_job: bool,
    job: Option<&'a str>,
    tool: Option<&'a str>,
    command: Option<&'a str>,
    pid: Option<Pid>,
    parent: Option<Pid>,
    start_ns: Nanos,
    end_ns: Option<Nanos>,
    weighted_ns: Option<Nanos>,
    cpu_ns: Option<Nanos>,
    self_cpu_ns: Option<Nanos>,
    cpu_wait_ns: Option<Nanos>,
    rss_peak_bytes: Option<Bytes>,
    exit: Option<i32>,
    signal: Option<i32>,
    quality: Option<&'static str>,
    cause: Option<String>,
}

#[derive(Serialize)]
struct StepJson<'a> {
    name: &'a str,
    source: Option<&'a str>,
    start_ns: u64,
    duration_ns: u64,
    cpu_wait_ns: u64,
    potential_ns: u64,
    quality: &'static str,
}

#[derive(Serialize)]
struct IdleStretchJson<'a> {
    start_ns: u64,
    duration_ns: u64,
    idle_ns: u64,
    waited_for: Option<&'a str>,
}

#[derive(Serialize)]
struct ForecastJson {
    jobs: NonZeroU32,
    wall_ns: u64,
    replay_error: Option<f64>,
    rss_peak_bytes: Option<Bytes>,
    quality: &'static str,
}

#[derive(Serialize)]
struct KillJson<'a> {
    name: &'a str,
    source: Option<&'a str>,
    time_ns: u64,
    out_of_memory: bool,
    running: Vec<RunningJobJson<'a>>,
}

#[derive(Serialize)]
struct RunningJobJson<'a> {
    name: &'a str,
    rss_bytes: u64,
}

pub fn build<'a>(model: &'a Model, forecasts: &[NonZeroU32]) -> Build<'a> {
    let (build, moment) = (model.build(), |time| model.build_moment(time).0);
    let has_jobs = build.jobs().len() > 0;
    let steps = model.builds().iter().flat_map(|build| {
        let quality = build.path_quality().word();
        build.critical_path().map(move |step| StepJson {
            name: &step.job.name,
            source: build.source_name(),
            start_ns: moment(step.job.start),
            duration_ns: step.duration.0,
            cpu_wait_ns: step.cpu_wait.0,
            potential_ns: step.potential.0,
            quality,
        })
    });
    let idle = build.idle_stretches().map(|(stretch, job)| IdleStretchJson {
        start_ns: moment(stretch.start),
        duration_ns: stretch.duration.0,
        idle_ns: stretch.idle.0,
        waited_for: job.map(|job| job.name.as_str()),
    });
    let forecasts =
        forecasts.iter().filter_map(|&slots| build.forecast(slots).ok()).map(|it| ForecastJson {
            jobs: it.slots,
            wall_ns: it.wall.0,
            replay_error: build.replay_check().map(|check| check.error()),
            rss_peak_bytes: it.rss_peak,
            quality: Quality::Estimated.word(),
        });
    let kills = model.kills().into_iter().map(|KillInRun { source, time, kill }| KillJson {
        name: &kill.victim,
        source: source.name(),
        time_ns: time.0,
        out_of_memory: kill.is_out_of_memory,
        running: kill
            .running
            .iter()
            .map(|(name, rss)| RunningJobJson { name, rss_bytes: rss.0 })
            .collect(),
    });
    Build {
        jobs: job_rows(model),
        critical_path: steps.collect(),
        critical_path_source: (build.critical_path().len() > 0)
            .then(|| source_word(build.path_source())),
        slots: has_jobs.then(|| build.slots()),
        idle_stretches: idle.collect(),
        forecasts: forecasts.collect(),
        unaccounted_cpu_ns: model.unaccounted_cpu().map(|(cpu, _)| cpu),
        kills: kills.collect(),
    }
}

fn source_word(source: GraphSource) -> &'static str {
    match source {
        GraphSource::Timing => "timing",
        GraphSource::Cargo => "cargo",
        GraphSource::Ninja => "ninja",
        GraphSource::Files => "files",
        GraphSource::Flows => "flows",
        GraphSource::Needs => "needs",
        GraphSource::ReportedPath => "reported",
    }
}

/// A row for each process, and one for each job whose process is not known, in order of start.
fn job_rows(model: &Model) -> Vec<JobJson<'_>> {
    let log = model.build_log();
    let watched = model.builds().iter().filter(|build| build.source() != GraphSource::Needs);
    let analysed = watched.flat_map(|build| build.jobs());
    let weighted: HashMap<JobId, Nanos> =
        analysed.map(|(job, _, weighted)| (job.id, weighted)).collect();
    let weighted = |job: &Job| weighted.get(&job.id).copied();
    let mut rows = Vec::new();
    for process in log.processes() {
        let job = process.job.and_then(|job| log.job(job));
        let row = JobJson { source: model.source_of_process(process), ..process_row(process, job) };
        rows.push(match job.filter(|job| job.process == Some(process.id)) {
            Some(job) => as_job(log, job, weighted(job), row),
            None => row,
        });
    }
    let is_listed = |job: &Job| log.process_of(job).is_some_and(|it| it.job == Some(job.id));
    rows.extend(log.jobs().filter(|job| !is_listed(job)).map(|job| {
        as_job(
            log,
            job,
            weighted(job),
            JobJson { source: model.source_of_job(job), ..JobJson::default() },
        )
    }));
    for row in &mut rows {
        row.start_ns = model.build_moment(row.start_ns);
        row.end_ns = row.end_ns.map(|end| model.build_moment(end));
    }
    rows.sort_by_key(|row| row.start_ns);
    rows
}

fn process_row<'a>(process: &'a BuildProcess, job: Option<&'a Job>) -> JobJson<'a> {
    let (exit, signal) = match process.exit {
        Some(Exit::Status(status)) => (Some(status), None),
        Some(Exit::Signal(signal)) => (Some(signal.saturating_add(128)), Some(signal)),
        None => (None, None),
    };
    JobJson {
        name: &process.tool,
        job: job.map(|job| job.name.as_str()),
        tool: Some(&process.tool),
        command: Some(&process.command),
        pid: Some(process.pid),
        parent: process.parent,
        start_ns: process.start,
        end_ns: process.end,
        cpu_ns: process.cpu,
        self_cpu_ns: process.cpu,
        rss_peak_bytes: process.rss_peak,
        exit,
        signal,
        ..JobJson::default()
    }
}

/// The row of a job's outermost process stands for the whole job.
fn as_job<'a>(
    log: &BuildLog,
    job: &'a Job,
    weighted_ns: Option<Nanos>,
    row: JobJson<'a>,
) -> JobJson<'a> {
    JobJson {
        name: &job.name,
        is_job: true,
        job: Some(&job.name),
        start_ns: job.start,
        end_ns: job.end,
        weighted_ns,
        cpu_ns: job.cpu,
        cpu_wait_ns: job.cpu_wait,
        rss_peak_bytes: job.rss_peak,
        quality: Some(job.quality.word()),
        cause: log.cause_of(job).map(cause_text),
        ..row
    }
}
