//! `report --json`. Its keys are a promise: add to them, and never change or remove one.

use std::cmp::Reverse;

use anyhow::Result;
use phasetop_ledger::{Bytes, Nanos, PathId, Pid, name};
use phasetop_model::budget::Overrun;
use phasetop_model::columns::{COUNT, Listing, SELF, TOTAL};
use phasetop_model::diff::Diff;
use phasetop_model::findings::findings;
use phasetop_model::model::{self, FunctionQuery, Model, RowGrouping, Status, Timer, WorkerNumber};
use phasetop_model::progress::Progress;
use phasetop_text::text;
use serde::Serialize;

use super::growth::{self, GrowthJson, NoGrowthJson};
use super::imported::{self, JsonChain, JsonReading};
use super::json_columns::Cells;
use super::options::Selection;
use super::{budgets, json_build, json_memory, json_range, json_resources, json_stacks, spans};

#[derive(Serialize)]
struct ReportJson<'a> {
    schema: u32,
    status: &'static str,
    wall_ns: Option<Nanos>,
    cpu_ns: Option<Nanos>,
    rss_bytes: Option<Bytes>,
    rss_peak_bytes: Option<Bytes>,
    range: Option<json_range::Range>,
    over_budget: Vec<budgets::OverrunJson<'a>>,
    progress: Option<Progress>,
    findings: Vec<String>,
    processes: Vec<ProcessJson<'a>>,
    phases: Vec<Phase<'a>>,
    paths: Vec<PhasePathJson<'a>>,
    growth: Vec<GrowthJson<'a>>,
    no_growth: Vec<NoGrowthJson<'a>>,
    function_count: usize,
    functions: Vec<FunctionJson<'a>>,
    slowest_spans: Vec<spans::JsonSpan<'a>>,
    workers: Vec<WorkerJson<'a>>,
    summary: RowGrouping,
    timers: Vec<SummedTimer<'a>>,
    counters: Vec<CounterJson<'a>>,
    #[serde(flatten)]
    waits: json_resources::Waits<'a>,
    verbose: Vec<Verbose<'a>>,
    verbose_dropped: u64,
    memory_limit_bytes: Option<Bytes>,
    heap_bytes: Option<Bytes>,
    cold_bytes: Option<Bytes>,
    rss_rises: Vec<json_memory::RiseJson<'a>>,
    held_at_peak: Option<Vec<json_memory::HolderJson<'a>>>,
    allocations: Vec<json_memory::Allocation<'a>>,
    sampling: Option<json_stacks::SamplingJson<'a>>,
    symbols: Vec<json_stacks::Symbol<'a>>,
    threads: Vec<json_stacks::ThreadJson<'a>>,
    #[serde(flatten)]
    build: json_build::Build<'a>,
    thinned_spans: u64,
    import: Option<JsonReading<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bad_names: Option<&'a [&'a str]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<&'a Diff>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct ProcessJson<'a> {
    pid: Option<Pid>,
    name: &'a str,
    source: Option<&'a str>,
    status: &'static str,
    rss_peak_bytes: Option<Bytes>,
}

#[derive(Serialize)]
struct Phase<'a> {
    name: &'a str,
    location: Option<String>,
    #[serde(flatten)]
    cells: Cells,
}

#[derive(Serialize)]
struct PhasePathJson<'a> {
    path: Vec<&'a str>,
    #[serde(flatten)]
    cells: Cells,
}

#[derive(Serialize)]
struct SummedTimer<'a> {
    name: &'a str,
    scope: Vec<&'a str>,
    worker: Option<WorkerNumber>,
    #[serde(flatten)]
    cells: Cells,
}

#[derive(Default, Serialize)]
struct FunctionJson<'a> {
    name: String,
    location: Option<String>,
    #[serde(flatten)]
    cells: Cells,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase_ns: Option<Nanos>,
    running: bool,
    unfinished: bool,
    paths: Vec<PhasePathJson<'a>>,
    counters: Vec<FunctionCounter<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    member_count: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    members: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    included_by: Option<Vec<JsonChain<'a>>>,
    workers: Vec<WorkerNumber>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    symbols: Vec<json_stacks::Symbol<'a>>,
}

#[derive(Serialize)]
struct FunctionCounter<'a> {
    name: &'a str,
    value: u64,
    quality: &'static str,
}

#[derive(Default, Serialize)]
struct WorkerJson<'a> {
    id: WorkerNumber,
    pid: Option<Pid>,
    name: &'a str,
    source: Option<&'a str>,
    busy_ns: Option<Nanos>,
    wait_ns: Nanos,
    wanted_resource: Option<&'a str>,
    cpu_ns: Option<Nanos>,
    quality: &'static str,
    function: Option<&'a str>,
    open: Vec<OpenJson<'a>>,
    open_functions: Vec<OpenJson<'a>>,
    #[serde(flatten)]
    whereabouts: json_stacks::Whereabouts<'a>,
}

#[derive(Serialize)]
struct OpenJson<'a> {
    name: &'a str,
    elapsed_ns: Nanos,
}

#[derive(Serialize)]
struct CounterJson<'a> {
    name: &'a str,
    scope: Vec<&'a str>,
    worker: Option<WorkerNumber>,
    value: u64,
    quality: &'static str,
}

#[derive(Serialize)]
struct Verbose<'a> {
    function: &'a str,
    text: std::borrow::Cow<'a, str>,
    worker: Option<WorkerNumber>,
    path: Vec<&'a str>,
    time_ns: Nanos,
}

pub fn render(
    model: &Model,
    selection: &Selection,
    query: FunctionQuery<'_>,
    bad_names: Option<&[&str]>,
    baseline: Option<&Diff>,
    overruns: &[Overrun],
) -> Result<String> {
    let (names, rss, summary) = (&model.names, model.rss(), selection.summary.unwrap_or_default());
    let named =
        |summary| model.timers(summary).into_iter().filter(|timer| timer.path != PathId::ROOT);
    let (functions, function_count) = functions(model, query);
    let contexts = model.allocations();
    let (growth, no_growth) = growth::json(model);
    let report = ReportJson {
        schema: 1,
        status: model.status().word(),
        wall_ns: model.wall(),
        cpu_ns: model.cpu(),
        rss_bytes: rss.latest,
        rss_peak_bytes: rss.peak,
        range: json_range::of(model),
        over_budget: budgets::json(model, overruns),
        progress: selection.progress(model),
        findings: findings(model).into_iter().map(|finding| finding.text).collect(),
        processes: model.processes().iter().map(process).collect(),
        phases: (named(RowGrouping::Name))
            .map(|timer| Phase {
                name: names.leaf_name(timer.path),
                location: model.phase_location(timer.path),
                cells: phase_cells(&timer),
            })
            .collect(),
        paths: (model.timers(RowGrouping::Complete).iter())
            .map(|timer| PhasePathJson {
                path: names.path_names(timer.path),
                cells: phase_cells(timer),
            })
            .collect(),
        growth,
        no_growth,
        function_count,
        functions,
        slowest_spans: spans::json(model, query),
        workers: workers(model),
        summary,
        timers: named(summary).map(|timer| summed_timer(model, &timer)).collect(),
        counters: model
            .counters(summary, selection.suppress_zero)
            .iter()
            .map(|row| counter(model, row))
            .collect(),
        waits: json_resources::waits(model, query.top),
        verbose: selection.verbose_lines(model).iter().map(|line| verbose(model, line)).collect(),
        verbose_dropped: model.verbose_dropped(),
        memory_limit_bytes: model.memory_limit(),
        heap_bytes: rss.points.last().and_then(|point| point.heap),
        cold_bytes: model::cold_bytes(&contexts, &selection.memprof),
        rss_rises: json_memory::rises(model),
        held_at_peak: json_memory::held_at_peak(model),
        allocations: json_memory::allocations(model, &contexts, &selection.memprof),
        sampling: json_stacks::sampling(model),
        symbols: json_stacks::symbols(&model.profile().select_with_rss_sites()),
        threads: json_stacks::threads(model),
        build: json_build::build(model, &selection.forecasts),
        thinned_spans: model.thinned_spans(),
        import: imported::json_reading(model),
        bad_names,
        baseline,
        warnings: (model.warnings().into_iter())
            .chain(selection.forecasts.first().and_then(|_| model.build().replay_warning()))
            .collect(),
    };
    to_text(&report)
}

/// One line of JSON. serde leaves some control characters as they are, and a terminal obeys them.
pub fn to_text(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value)?;
    // serde_json has escaped all of ASCII's control characters but this one.
    if (json.is_ascii() && !json.contains('\x7f')) || !json.contains(text::is_active) {
        return Ok(json + "\n");
    }
    let mut escaped = String::new();
    for character in json.chars() {
        match character {
            active if text::is_active(active) => {
                escaped += &format!("\\u{:04x}", u32::from(active))
            }
            plain => escaped.push(plain),
        }
    }
    Ok(escaped + "\n")
}

fn process(process: &model::Process) -> ProcessJson<'_> {
    let (status, rss_peak_bytes) = (process.status().word(), process.ledger.sample.rss_peak);
    ProcessJson {
        pid: process.pid(),
        name: process.label(),
        source: process.source(),
        status,
        rss_peak_bytes,
    }
}

fn phase_cells(timer: &Timer) -> Cells {
    Cells::new(Listing::Phases, &timer.totals())
}

fn summed_timer<'a>(model: &'a Model, timer: &Timer) -> SummedTimer<'a> {
    SummedTimer {
        name: model.names.leaf_name(timer.path),
        scope: model.scope_names(&timer.scope),
        worker: timer.worker,
        cells: Cells::of([&COUNT, &TOTAL, &SELF], &timer.totals()),
    }
}

/// `(other)` is no function, so it comes last whatever its size, and only if there is room.
fn functions<'a>(model: &'a Model, query: FunctionQuery<'_>) -> (Vec<FunctionJson<'a>>, usize) {
    let ranking = model.rank_functions(query);
    let has_room = query.phase.is_none() && query.top.is_none_or(|top| ranking.rows.len() < top);
    let other = ranking.other.filter(|_| has_room).map(|other| FunctionJson {
        name: name::OTHER.into(),
        cells: Cells::new(Listing::Functions, &other),
        ..FunctionJson::default()
    });
    let samples = json_stacks::by_function(model);
    let named = ranking.rows.into_iter().map(|row| {
        let symbols = samples.get(&Some(&*row.name)).map(json_stacks::symbols).unwrap_or_default();
        FunctionJson { symbols, ..function(model, row, query) }
    });
    (named.chain(other).collect(), ranking.matching)
}

fn function<'a>(
    model: &'a Model,
    mut function: model::Function,
    query: FunctionQuery<'_>,
) -> FunctionJson<'a> {
    if let Some(phase) = query.phase {
        function.times.measures = function.part_in(phase, &model.names).times.measures;
    }
    function.times.paths.sort_by_key(|(_, cost)| Reverse(cost.self_time));
    let paths = function.times.paths.iter().map(|&(path, cost)| PhasePathJson {
        path: model.names.path_names(path),
        cells: Cells::new(Listing::Breakdown, &function.totals_in(path, cost)),
    });
    let counters = function.times.counters.iter().map(|&(counter, value)| FunctionCounter {
        name: model.names.counter_name(counter),
        value,
        quality: function.count_quality.word(),
    });
    FunctionJson {
        cells: Cells::new(Listing::Functions, &function.totals()),
        phase_ns: function.in_phase,
        // The report on a run that was cut off shows the run as it stood at that moment.
        running: function.is_running || (function.was_cut_off && model.status() == Status::CutOff),
        unfinished: function.is_unfinished,
        paths: paths.collect(),
        counters: counters.collect(),
        included_by: imported::json_includers(model, &function.name),
        member_count: Some(function.member_count).filter(|&count| count > 0),
        members: function.members,
        location: model.function_location(&function.name),
        name: function.name,
        workers: function.workers,
        symbols: Vec::new(),
    }
}

/// The threads of a program with no probe stand in for its workers.
fn workers(model: &Model) -> Vec<WorkerJson<'_>> {
    let (all, mut whereabouts) = (model.workers(), json_stacks::by_worker(model));
    let threads =
        if all.is_empty() && !model.is_probed() { model.profile().threads() } else { &[] };
    let threads = threads.iter().map(|thread| WorkerJson {
        id: WorkerNumber(thread.thread.0),
        pid: Some(thread.pid),
        name: &thread.name,
        quality: model.completeness().word(),
        whereabouts: json_stacks::whereabouts(model, thread),
        ..WorkerJson::default()
    });
    let workers = all.into_iter().map(|one| WorkerJson {
        whereabouts: whereabouts.remove(&one.number).unwrap_or_default(),
        ..worker(model, one)
    });
    workers.chain(threads).collect()
}

fn worker<'a>(model: &'a Model, worker: model::Worker<'a>) -> WorkerJson<'a> {
    let open = |(name, elapsed_ns)| OpenJson { name, elapsed_ns };
    WorkerJson {
        id: worker.number,
        pid: worker.pid(),
        name: &worker.own.name,
        source: worker.process.source(),
        busy_ns: model.has_timeline().then_some(worker.busy()),
        wait_ns: worker.own.busy - worker.busy(),
        wanted_resource: worker.waiting_for().map(|wait| wait.resource),
        cpu_ns: worker.own.cpu,
        quality: worker.process.completeness().word(),
        function: worker.function(),
        open: worker
            .open_phases()
            .map(|(path, elapsed)| open((model.names.leaf_name(path), elapsed)))
            .collect(),
        open_functions: worker.open_functions().map(open).collect(),
        whereabouts: Default::default(),
    }
}

fn counter<'a>(model: &'a Model, row: &model::CounterRow) -> CounterJson<'a> {
    let (name, scope) = (model.names.counter_name(row.counter), model.scope_names(&row.scope));
    CounterJson { name, scope, worker: row.worker, value: row.value, quality: row.quality.word() }
}

fn verbose<'a>(model: &'a Model, line: &model::VerboseEntry<'a>) -> Verbose<'a> {
    let (worker, path) =
        (line.worker.map(|worker| worker.number), model.names.path_names(line.path));
    Verbose {
        function: line.function,
        text: phasetop_text::text::as_written(line.text),
        worker,
        path,
        time_ns: line.time,
    }
}
