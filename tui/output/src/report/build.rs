//! The sections on a build: its jobs, its critical path, its idle slots and its forecasts.

use std::cmp::Reverse;
use std::num::NonZeroU32;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use phasetop_ledger::build::{GraphSource, Job, RebuildTrigger};
use phasetop_ledger::{Bytes, Nanos, Quality};
use phasetop_model::build::{BuildAnalysis, IdleStretch, failure_text, trigger_text};
use phasetop_model::model::{Function, FunctionQuery, Model};
use phasetop_text::text;
use phasetop_text::units::{bytes, count, counted, duration, percent};

use crate::document::{Cell, ColumnSpec, Format, RowLimit, Section, Table};

/// In text, the table of jobs cuts a command line to so many columns. The JSON has all of it.
const COMMAND_COLUMNS: usize = 48;
const CAUSE_COLUMNS: usize = 64;
/// So many of the jobs that ran at the time of a kill are listed.
const MOST_RUNNING: usize = 64;

/// A job, among all jobs or as a step of the critical path.
#[derive(Clone, Copy)]
pub struct JobRow<'a> {
    pub job: &'a Job,
    /// On the critical path, only the job's part of the path.
    pub time: Nanos,
    /// Its weighted time, or on the critical path its potential.
    pub share: Nanos,
}

/// A stretch with idle slots, and the job that the build was waiting for.
pub type IdleRow<'a> = (IdleStretch, Option<&'a Job>);

/// `limit` applies to each table. `query` is that of the report's list of functions.
pub fn sections(
    model: &Model,
    query: FunctionQuery<'_>,
    limit: RowLimit,
    format: Format,
) -> Vec<Section> {
    let mut sections = Vec::new();
    if is_list_of_jobs(model, query) {
        sections.push(other_jobs(model, limit, format));
    } else if is_worth_details(model) {
        sections.push(jobs(model, limit, format));
    }
    if model.build().has_path() {
        sections.extend([critical_path(model, limit), idle_slots(model)]);
    }
    sections
}

/// One job that went well says no more than the rest of the report does.
fn is_worth_details(model: &Model) -> bool {
    let mut jobs = model.build().jobs();
    jobs.len() > 1 || jobs.any(|(job, ..)| failure_of(model, job).is_some())
}

/// Whether the list of functions has the jobs as its rows, so that they need no table of their own.
/// It adds up those of one name, so it does not do for several sources.
pub(super) fn is_list_of_jobs(model: &Model, query: FunctionQuery<'_>) -> bool {
    let is_plain = query.group.is_none() && query.kind.is_none() && model.source_count() < 2;
    is_plain
        && model.are_functions_commands()
        && model.build_log().processes().len() > 0
        && is_worth_details(model)
}

/// The columns that a list of jobs has beside those of any functions: the peak RSS, the failure, the
/// cause and the command. Of several jobs of one name, they show one that failed, or else the largest.
pub(super) fn details<'a>(
    model: &'a Model,
    rows: &[Function],
    limit: RowLimit,
    format: Format,
) -> Vec<ColumnSpec<'a, Function>> {
    let names = HashSet::from_iter(rows.iter().map(|row| &*row.name));
    let mut jobs = Vec::from_iter(job_rows(model).filter(|row| names.contains(&*row.job.name)));
    jobs.sort_by_key(|row| (failure_of(model, row.job).is_some(), row.job.rss_peak));
    let by_name = Rc::new(HashMap::from_iter(jobs.into_iter().map(|row| (&*row.job.name, row))));
    let first = rows.iter().take(limit.first).filter_map(|row| by_name.get(&*row.name));
    let has_commands = are_commands_readable(model, first, format);
    let [_, _, _, rss, failed, _, cause, command] = job_fields(model);
    let fields = [rss.optional(1), failed, cause]
        .into_iter()
        .chain(has_commands.then(|| command.optional(9)));
    let for_function = |field: ColumnSpec<'a, JobRow<'a>>| {
        let by_name = Rc::clone(&by_name);
        field.through(move |row: &Function| by_name.get(&*row.name).copied())
    };
    fields.map(for_function).collect()
}

pub fn failure_of(model: &Model, job: &Job) -> Option<String> {
    failure_text(model.build_log().process_of(job)?.exit)
}

/// What began the chain of rebuilds that reached the job, as clean text. That a job had never run before is not worth a column.
pub fn cause_of(model: &Model, job: &Job) -> Option<String> {
    let cause = model.build_log().cause_of(job)?;
    (cause.trigger != RebuildTrigger::NeverBuilt)
        .then(|| text::clean(&trigger_text(cause.trigger, &cause.subject)).into())
}

pub fn job_rows(model: &Model) -> impl Iterator<Item = JobRow<'_>> {
    model.build().jobs().map(|(job, time, share)| JobRow { job, time, share })
}

pub fn job_fields(model: &Model) -> [ColumnSpec<'_, JobRow<'_>>; 8] {
    let usage = model.usage_quality();
    [
        job_time(),
        ColumnSpec::new(">weighted", |row: &JobRow<'_>| row.share.into()),
        ColumnSpec::new(">CPU", move |row: &JobRow<'_>| {
            Cell::or_unknown(row.job.cpu).marked(usage)
        }),
        ColumnSpec::new(">peak RSS", move |row: &JobRow<'_>| {
            Cell::or_unknown(row.job.rss_peak).marked(usage)
        }),
        ColumnSpec::new("failed", |row: &JobRow<'_>| {
            failure_of(model, row.job).map(Cell::Words).into()
        }),
        ColumnSpec::new("job", |row: &JobRow<'_>| Cell::Text(job_name(model, row.job))),
        ColumnSpec::new("cause", |row: &JobRow<'_>| {
            cause_of(model, row.job).map(Cell::Text).into()
        })
        .at_most(CAUSE_COLUMNS),
        ColumnSpec::new("command", |row: &JobRow<'_>| {
            let process = model.build_log().process_of(row.job);
            process.map(|process| Cell::Text(text::clean(&process.command).into())).into()
        })
        .at_most(COMMAND_COLUMNS),
    ]
}

/// Its name as clean text, after its source where there are several.
fn job_name(model: &Model, job: &Job) -> String {
    let source = model.source_of_job(job).map(|source| format!("{} › ", text::name(source)));
    source.unwrap_or_default() + &text::name(&job.name)
}

fn job_time<'a>() -> ColumnSpec<'a, JobRow<'a>> {
    ColumnSpec::new(">time", |row: &JobRow<'_>| Cell::from(row.time).marked(row.job.quality))
}

/// Only where processes were watched: other jobs have nothing that their functions lack.
fn jobs(model: &Model, limit: RowLimit, format: Format) -> Section {
    let jobs = job_rows(model).filter(|row| row.job.process.is_some()).collect();
    job_table(model, "Jobs, by weighted time", jobs, limit, format).with_notes(notes(model))
}

/// What a list of the slowest jobs may lack: the failures that stopped the build, and the jobs that are
/// no functions, such as the tests that cargo runs.
fn other_jobs(model: &Model, limit: RowLimit, format: Format) -> Section {
    let (failures, listed) = (model.notable_failures(), HashSet::from_iter(model.function_names()));
    let has_failed = |row: &JobRow<'_>| failures.iter().any(|it| it.id == row.job.id);
    let jobs = job_rows(model).filter(|row| has_failed(row) || !listed.contains(&*row.job.name));
    let jobs = Vec::from_iter(jobs.filter(|row| row.job.process.is_some()));
    let title = if jobs.iter().all(has_failed) { "Failed jobs" } else { "Other jobs" };
    job_table(model, title, jobs, limit, format)
}

fn job_table<'a>(
    model: &'a Model,
    title: &str,
    mut jobs: Vec<JobRow<'a>>,
    limit: RowLimit,
    format: Format,
) -> Section {
    let mut failures = model.notable_failures();
    // The slowest job keeps its row in a short list.
    failures.truncate(limit.first.saturating_sub(1).max(1));
    jobs.sort_by_key(|row| (failures.iter().all(|it| it.id != row.job.id), Reverse(row.share)));
    let mut fields = Vec::from(job_fields(model));
    if !are_commands_readable(model, jobs.iter().take(limit.first), format) {
        fields.retain(|field| field.heading() != "command");
    }
    let mut table = Table::of(&fields, jobs.iter().take(limit.candidates()));
    let kept = table.keep(limit);
    let title = format!("{title} ({} of {})", count(kept as u64), count(jobs.len() as u64));
    Section::table("jobs", title, table).with_notes(limit.note(kept, jobs.len()))
}

/// A command that has lost its arguments already says nothing if the text cuts it again.
fn are_commands_readable<'r, 'a: 'r>(
    model: &Model,
    rows: impl Iterator<Item = &'r JobRow<'a>>,
    format: Format,
) -> bool {
    let commands =
        rows.map(|row| model.build_log().process_of(row.job).map_or("", |it| &it.command));
    let (cut_twice, others): (Vec<_>, Vec<_>) = commands
        .partition(|command| command.contains('…') && text::width(command) > COMMAND_COLUMNS);
    format != Format::Text || cut_twice.len() <= others.len()
}

/// What the table of all jobs says about those that were not seen.
pub(super) fn notes(model: &Model) -> Vec<String> {
    const MISSED: &str =
        "Short processes may have been missed. With --every-process, none of a command's is.";
    let unaccounted = model.unaccounted_cpu().map(|(cpu, share)| {
        format!(
            "CPU time unaccounted for: {} ({}). Work handed to a daemon is out of sight.",
            duration(cpu),
            percent(share)
        )
    });
    unaccounted.into_iter().chain(model.may_lack_jobs().then(|| MISSED.into())).collect()
}

/// The builds of several sources, from the longest critical path to the shortest.
fn builds_by_path(model: &Model) -> Vec<&BuildAnalysis> {
    let mut builds = Vec::from_iter(model.builds());
    builds.sort_by_key(|build| Reverse(build.critical_length()));
    builds
}

/// The `top` steps of the critical path that have the most potential, in the path's order. The paths
/// of several builds follow one another, and share the rows.
pub fn path_rows(model: &Model, top: usize) -> Vec<JobRow<'_>> {
    let each = top.div_ceil(model.builds().len().max(1));
    let steps =
        builds_by_path(model).into_iter().flat_map(|it| it.weightiest_steps(each)).take(top);
    steps.map(|step| JobRow { job: step.job, time: step.duration, share: step.potential }).collect()
}

pub fn path_fields(model: &Model) -> [ColumnSpec<'_, JobRow<'_>>; 4] {
    let qualities = model.builds().iter().map(BuildAnalysis::potential_quality);
    let quality = qualities.fold(Quality::Exact, Quality::combine);
    let name = |&JobRow { job, time, .. }: &JobRow<'_>| {
        let build = model.build_of_job(job);
        let is_partial = job.end.is_some() && time < build.own_time(job);
        let part = match build.path_source() {
            GraphSource::Cargo if is_partial => " (until its metadata)",
            _ if is_partial => " (its first part)",
            _ => "",
        };
        Cell::Text(format!("{}{part}", job_name(model, job)))
    };
    [
        ColumnSpec::new(">start", |row: &JobRow<'_>| model.build_moment(row.job.start).into()),
        job_time(),
        ColumnSpec::new(">potential", move |row: &JobRow<'_>| {
            Cell::from(row.share).marked(quality)
        }),
        ColumnSpec::new("job", name),
    ]
}

fn critical_path(model: &Model, limit: RowLimit) -> Section {
    let (build, mut steps) = (model.build(), path_rows(model, limit.candidates()));
    // The steps are in the path's order, so being among the first is no reason to keep one.
    if steps.len() > limit.first {
        let by_weight = RowLimit { first: 0, per_column: limit.first };
        by_weight.apply(&mut steps, 2, |step, at| Some([step.share, step.time][at].0 as f64));
    }
    let title = format!("Critical path: {}", build.path_summary());
    let all: usize = model.builds().iter().map(|build| build.critical_path().len()).sum();
    let hidden = (all - steps.len()) as u64;
    let others = builds_by_path(model).into_iter().take(limit.first).skip(1);
    Section::table("critical-path", title, Table::of(&path_fields(model), &steps))
        .with_notes((hidden > 0).then(|| format!("and {} with less potential", count(hidden))))
        .with_notes(build.cpu_wait_note())
        .with_notes(others.map(|other| format!("Also {}", other.path_summary())))
}

pub fn idle_fields(model: &Model) -> [ColumnSpec<'_, IdleRow<'_>>; 4] {
    [
        ColumnSpec::new(">start", |(it, _): &IdleRow<'_>| model.build_moment(it.start).into()),
        ColumnSpec::new(">for", |(it, _): &IdleRow<'_>| it.duration.into()),
        ColumnSpec::new(">idle", |(it, _): &IdleRow<'_>| {
            Cell::figure(format!("{:.1}", it.idle_slots()), it.idle_slots())
        }),
        ColumnSpec::new("waiting for", |(_, job): &IdleRow<'_>| {
            Cell::Text(job.map_or_else(|| IdleStretch::NO_JOB.into(), |job| job_name(model, job)))
        }),
    ]
}

fn idle_slots(model: &Model) -> Section {
    let build = model.build();
    let title = format!("Idle slots (of {})", count(build.slots().into()));
    // A stretch of under a hundredth of the run explains nothing.
    let is_notable = |(it, _): &IdleRow<'_>| it.duration.share_of(build.length()) >= 0.01;
    let rows: Vec<_> = build.idle_stretches().filter(is_notable).collect();
    Section::table("idle-slots", title, Table::of(&idle_fields(model), &rows))
}

pub fn forecasts(model: &Model, slots: &[NonZeroU32]) -> Section {
    let build = model.build();
    let scope =
        if model.is_whole_build() { "" } else { ", of only the jobs that were seen to run" };
    let title = format!("Forecasts: estimates with a core for each slot{scope}");
    let mut table = Table::new(&[">slots", ">wall time", ">speed-up", ">peak RSS"]);
    for forecast in slots.iter().filter_map(|&slots| build.forecast(slots).ok()) {
        let speed_up = forecast.speed_up(build.length());
        let estimates = [
            forecast.wall.into(),
            Cell::figure(format!("{speed_up:.2}×"), speed_up),
            forecast.rss_peak.into(),
        ];
        let slots = Cell::from(u64::from(forecast.slots.get()));
        table.row([slots].into_iter().chain(estimates.map(|it| it.marked(Quality::Estimated))));
    }
    Section::table("forecasts", title, table)
        .with_notes(build.cpu_wait_note())
        .with_notes(build.replay_note())
}

/// The jobs that ran together when one was killed, or else when the run was cut off.
pub fn running_at_kill(model: &Model) -> Section {
    let log = model.build_log();
    let (cause, mut running): (String, Vec<(&str, Bytes)>) = match model.kills().first() {
        Some(killed) => {
            let running = killed.kill.running.iter().map(|(name, rss)| (name.as_str(), *rss));
            (killed.text(), running.collect())
        }
        None => {
            let open = log.jobs().filter(|job| model.is_done && job.end.is_none());
            let running = open.filter_map(|job| Some((job.name.as_str(), job.rss?)));
            ("The run was cut off".into(), running.collect())
        }
    };
    running.sort_by_key(|&(_, rss)| Reverse(rss));
    let (jobs, sum) = (running.len() as u64, running.iter().map(|&(_, rss)| rss).sum());
    let title =
        format!("{cause}. {} then, with {}", counted(jobs, "job ran", "jobs ran"), bytes(sum));
    let mut table = Table::new(&[">RSS", "job"]);
    for (name, rss) in running.into_iter().take(MOST_RUNNING) {
        table.row([rss.into(), Cell::name(name)]);
    }
    Section::table("kill", text::clean(&title), table)
}
