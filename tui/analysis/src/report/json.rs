//! `report --json`. Its keys are a promise: add to them, and never change or remove one.

use std::cmp::Reverse;

use anyhow::Result;
use phasetop_protocol::totals::Cost;
use phasetop_protocol::{Bytes, Nanos, PathId, Pid, name};
use serde::Serialize;

use super::json_memory::{self, Memory};
use super::options::Selection;
use crate::json_number;
use crate::model::{self, FunctionQuery, Model, Summary, Timer, WorkerNumber};
use crate::text;

#[derive(Serialize)]
struct Report<'a> {
    schema: u32,
    status: &'static str,
    #[serde(with = "json_number")]
    wall_ns: Option<Nanos>,
    #[serde(with = "json_number")]
    cpu_ns: Option<Nanos>,
    #[serde(with = "json_number")]
    rss_bytes: Option<Bytes>,
    #[serde(with = "json_number")]
    rss_peak_bytes: Option<Bytes>,
    processes: Vec<Process<'a>>,
    phases: Vec<Phase<'a>>,
    paths: Vec<Path<'a>>,
    function_count: usize,
    functions: Vec<Function<'a>>,
    workers: Vec<Worker<'a>>,
    summary: Summary,
    timers: Vec<SummedTimer<'a>>,
    counters: Vec<Counter<'a>>,
    verbose: Vec<Verbose<'a>>,
    verbose_dropped: u64,
    #[serde(with = "json_number")]
    memory_limit_bytes: Option<Bytes>,
    #[serde(with = "json_number")]
    heap_bytes: Option<Bytes>,
    #[serde(with = "json_number")]
    cold_bytes: Option<Bytes>,
    rss_rises: Vec<json_memory::Rise<'a>>,
    allocations: Vec<json_memory::Allocation<'a>>,
    thinned_spans: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    bad_names: Option<&'a [&'a str]>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Process<'a> {
    #[serde(with = "json_number")]
    pid: Option<Pid>,
    name: &'a str,
    status: &'static str,
    #[serde(with = "json_number")]
    rss_peak_bytes: Option<Bytes>,
}

#[derive(Serialize)]
struct Times {
    count: u64,
    #[serde(with = "json_number")]
    total_ns: Nanos,
    #[serde(with = "json_number")]
    self_ns: Option<Nanos>,
    #[serde(with = "json_number")]
    max_ns: Nanos,
    #[serde(with = "json_number")]
    p50_ns: Option<Nanos>,
    #[serde(with = "json_number")]
    p95_ns: Option<Nanos>,
    #[serde(with = "json_number")]
    p99_ns: Option<Nanos>,
    exact: bool,
    #[serde(flatten)]
    memory: Memory,
}

#[derive(Serialize)]
struct Phase<'a> {
    name: &'a str,
    #[serde(flatten)]
    times: Times,
}

#[derive(Serialize)]
struct Path<'a> {
    path: Vec<&'a str>,
    #[serde(flatten)]
    times: Times,
}

#[derive(Serialize)]
struct SummedTimer<'a> {
    name: &'a str,
    scope: Vec<&'a str>,
    worker: Option<WorkerNumber>,
    count: u64,
    #[serde(with = "json_number")]
    total_ns: Nanos,
    #[serde(with = "json_number")]
    self_ns: Option<Nanos>,
    exact: bool,
}

#[derive(Default, Serialize)]
struct Function<'a> {
    name: String,
    count: u64,
    #[serde(with = "json_number")]
    total_ns: Option<Nanos>,
    #[serde(with = "json_number")]
    self_ns: Nanos,
    #[serde(with = "json_number")]
    max_ns: Option<Nanos>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(with = "json_number")]
    phase_ns: Option<Nanos>,
    running: bool,
    exact: bool,
    #[serde(flatten)]
    memory: Memory,
    paths: Vec<FunctionPath<'a>>,
    counters: Vec<FunctionCounter<'a>>,
    workers: Vec<WorkerNumber>,
}

#[derive(Serialize)]
struct FunctionPath<'a> {
    path: Vec<&'a str>,
    count: u64,
    #[serde(with = "json_number")]
    self_ns: Nanos,
}

#[derive(Serialize)]
struct FunctionCounter<'a> {
    name: &'a str,
    value: u64,
}

#[derive(Serialize)]
struct Worker<'a> {
    id: WorkerNumber,
    #[serde(with = "json_number")]
    pid: Option<Pid>,
    name: &'a str,
    #[serde(with = "json_number")]
    busy_ns: Option<Nanos>,
    #[serde(with = "json_number")]
    cpu_ns: Option<Nanos>,
    function: Option<&'a str>,
    open: Vec<Open<'a>>,
    open_functions: Vec<Open<'a>>,
}

#[derive(Serialize)]
struct Open<'a> {
    name: &'a str,
    #[serde(with = "json_number")]
    elapsed_ns: Nanos,
}

#[derive(Serialize)]
struct Counter<'a> {
    name: &'a str,
    scope: Vec<&'a str>,
    worker: Option<WorkerNumber>,
    value: u64,
}

#[derive(Serialize)]
struct Verbose<'a> {
    function: &'a str,
    text: &'a str,
    worker: Option<WorkerNumber>,
    path: Vec<&'a str>,
    #[serde(with = "json_number")]
    time_ns: Nanos,
}

pub fn render(
    model: &Model,
    selection: &Selection,
    query: FunctionQuery<'_>,
    bad_names: Option<&[&str]>,
) -> Result<String> {
    let (names, rss, summary) = (&model.names, model.rss(), selection.summary.unwrap_or_default());
    let named =
        |summary| model.timers(summary).into_iter().filter(|timer| timer.path != PathId::ROOT);
    let (functions, function_count) = functions(model, query);
    let contexts = model.allocations();
    let report = Report {
        schema: 1,
        status: model.status().word(),
        wall_ns: model.wall(),
        cpu_ns: model.cpu(),
        rss_bytes: rss.latest,
        rss_peak_bytes: rss.peak,
        processes: model.processes().iter().map(process).collect(),
        phases: (named(Summary::Name))
            .map(|timer| Phase { name: names.leaf_name(timer.path), times: times(model, &timer) })
            .collect(),
        paths: (model.timers(Summary::Complete).iter())
            .map(|timer| Path { path: names.path_names(timer.path), times: times(model, timer) })
            .collect(),
        function_count,
        functions,
        workers: model.workers().into_iter().map(|one| worker(model, one)).collect(),
        summary,
        timers: named(summary).map(|timer| summed_timer(model, &timer)).collect(),
        counters: model
            .counters(summary, selection.suppress_zero)
            .iter()
            .map(|row| counter(model, row))
            .collect(),
        verbose: model.verbose_lines().iter().map(|line| verbose(model, line)).collect(),
        verbose_dropped: model.verbose_dropped(),
        memory_limit_bytes: model.memory_limit(),
        heap_bytes: rss.points.last().and_then(|point| point.heap),
        cold_bytes: model::cold_bytes(&contexts, &selection.memprof),
        rss_rises: json_memory::rises(model),
        allocations: json_memory::allocations(model, &contexts, &selection.memprof),
        thinned_spans: model.thinned_spans(),
        bad_names,
        warnings: model.warnings(),
    };
    to_text(&report)
}

/// One line of JSON. serde leaves some control characters as they are, and a terminal obeys them.
pub fn to_text(value: &impl Serialize) -> Result<String> {
    let mut escaped = String::new();
    for character in serde_json::to_string(value)?.chars() {
        match character {
            active if text::is_active(active) => {
                escaped += &format!("\\u{:04x}", u32::from(active))
            }
            plain => escaped.push(plain),
        }
    }
    Ok(escaped + "\n")
}

fn process(process: &model::Process) -> Process<'_> {
    let (status, rss_peak_bytes) = (process.status().word(), process.ledger.sample.rss_peak);
    Process { pid: process.pid(), name: process.label(), status, rss_peak_bytes }
}

fn times(model: &Model, timer: &Timer) -> Times {
    Times {
        count: timer.times.cost.count,
        total_ns: timer.times.total,
        self_ns: timer.self_time(),
        max_ns: timer.times.max,
        p50_ns: timer.percentile(50),
        p95_ns: timer.percentile(95),
        p99_ns: timer.percentile(99),
        exact: timer.is_exact(),
        memory: Memory::new(model, timer.times.cost, timer.rss),
    }
}

fn summed_timer<'a>(model: &'a Model, timer: &Timer) -> SummedTimer<'a> {
    SummedTimer {
        name: model.names.leaf_name(timer.path),
        scope: model.scope_names(&timer.scope),
        worker: timer.worker,
        count: timer.times.cost.count,
        total_ns: timer.times.total,
        self_ns: timer.self_time(),
        exact: timer.is_exact(),
    }
}

/// `(other)` is no function, so it comes last whatever its size, and only if there is room.
fn functions<'a>(model: &'a Model, query: FunctionQuery<'_>) -> (Vec<Function<'a>>, usize) {
    let ranking = model.rank_functions(query);
    let has_room = query.phase.is_none() && query.top.is_none_or(|top| ranking.rows.len() < top);
    let other = ranking.other.filter(|_| has_room).map(|Cost { count, self_time, .. }| Function {
        name: name::OTHER.into(),
        count,
        self_ns: self_time,
        ..Function::default()
    });
    (
        ranking.rows.into_iter().map(|row| function(model, row)).chain(other).collect(),
        ranking.matching,
    )
}

fn function(model: &Model, function: model::Function) -> Function<'_> {
    let (names, mut times) = (&model.names, function.times);
    times.paths.sort_by_key(|(_, cost)| Reverse(cost.self_time));
    Function {
        name: function.name,
        count: times.cost.count,
        total_ns: Some(times.total),
        self_ns: times.cost.self_time,
        max_ns: Some(times.max),
        phase_ns: function.in_phase,
        running: function.is_running,
        exact: function.is_exact,
        memory: Memory::new(model, times.cost, function.rss),
        paths: (times.paths.iter())
            .map(|&(path, cost)| FunctionPath {
                path: names.path_names(path),
                count: cost.count,
                self_ns: cost.self_time,
            })
            .collect(),
        counters: (times.counters.iter())
            .map(|&(counter, value)| FunctionCounter { name: names.counter_name(counter), value })
            .collect(),
        workers: function.workers,
    }
}

fn worker<'a>(model: &'a Model, worker: model::Worker<'a>) -> Worker<'a> {
    let open = |(name, elapsed_ns)| Open { name, elapsed_ns };
    Worker {
        id: worker.number,
        pid: worker.pid(),
        name: &worker.own.name,
        busy_ns: model.has_timeline().then_some(worker.own.busy),
        cpu_ns: worker.own.cpu,
        function: worker.function(),
        open: worker
            .open_phases()
            .map(|(path, elapsed)| open((model.names.leaf_name(path), elapsed)))
            .collect(),
        open_functions: worker.open_functions().map(open).collect(),
    }
}

fn counter<'a>(model: &'a Model, row: &model::CounterRow) -> Counter<'a> {
    let (name, scope) = (model.names.counter_name(row.counter), model.scope_names(&row.scope));
    Counter { name, scope, worker: row.worker, value: row.value }
}

fn verbose<'a>(model: &'a Model, line: &model::VerboseLine<'a>) -> Verbose<'a> {
    let (worker, path) =
        (line.worker.map(|worker| worker.number), model.names.path_names(line.path));
    Verbose { function: line.function, text: line.text, worker, path, time_ns: line.time }
}
