//! The usual sections of the text report.

use foldhash::HashMap;
use phasetop_protocol::{Nanos, PathId, PhaseId, name};

use super::table::Table;
use crate::model::{Function, FunctionQuery, Model, Sort, Summary, Timer, WorkerNumber};
use crate::text;
use crate::units::{at_least, bytes, count, duration, or_unknown, percent};

/// A tree of phases with more rows than this loses its lightest.
const LONG_TREE: usize = 40;

pub fn functions(model: &Model, query: FunctionQuery<'_>) -> String {
    let ranking = model.rank_functions(query);
    let order = match query.phase {
        Some(phase) => format!(" in {}", phase.label(&model.names)),
        None if query.sort != Sort::SelfTime => format!(" by {}", query.sort.word()),
        None => String::new(),
    };
    let title = format!(
        "Slowest functions{order} ({} of {})",
        count(ranking.rows.len() as u64),
        ranking.of_how_many()
    );
    let headings = [
        ">in phase",
        ">RSS rise",
        ">allocated",
        ">self",
        ">total",
        ">longest",
        ">count",
        "",
        "function",
        "where the time went",
    ];
    let mut table = Table::new(title, &headings);
    for function in &ranking.rows {
        let times = &function.times;
        let time = |time| at_least(duration(time), function.is_exact);
        table.row([
            function.in_phase.map(time).unwrap_or_default(),
            if query.sort == Sort::Rss { bytes(function.rss.growth) } else { String::new() },
            if query.sort == Sort::Alloc { bytes(times.cost.alloc_bytes) } else { String::new() },
            time(times.cost.self_time),
            time(times.total),
            time(times.max),
            at_least(count(times.cost.count), function.is_exact),
            if function.is_running { "running" } else { "" }.into(),
            text::name(&function.name).into(),
            heaviest_phases(model, function),
        ]);
    }
    if let Some(other) = ranking.other.filter(|_| query.phase.is_none()) {
        let cells =
            ["", "", "", &duration(other.self_time), "", "", &count(other.count), "", name::OTHER];
        table.row(cells.map(str::to_owned));
    }
    table.render()
}

fn heaviest_phases(model: &Model, function: &Function) -> String {
    let flat = model.breakdown_flat(&function.times.paths);
    let shares = flat
        .iter()
        .map(|&(path, cost)| (path, cost.self_time.share_of(function.times.cost.self_time)));
    let named = (shares.take(3).filter(|&(_, share)| share >= 0.05)).map(|(path, share)| {
        format!("{} {}", text::name(model.names.leaf_name(path)), percent(share))
    });
    named.collect::<Vec<_>>().join(", ")
}

/// Without a summary, the tree of paths.
pub fn timers(model: &Model, summary: Option<Summary>) -> String {
    let title = summary
        .map_or_else(|| "Phases".into(), |summary| format!("Phases, summary: {}", summary.word()));
    let headings = [
        ">total", ">self", ">self %", ">count", ">mean", ">~p95", ">max", "worker", "scope",
        "phase",
    ];
    let (mut table, busy, workers) =
        (Table::new(title, &headings), model.busy(), worker_labels(model));
    let mut timers = model.timers(summary.unwrap_or(Summary::Complete));
    let all = timers.len();
    if summary.is_none() && all > LONG_TREE {
        prune(&mut timers, busy.scaled(0.001));
    }
    for timer in &timers {
        let name = text::name(model.names.leaf_name(timer.path));
        let time = |time| at_least(duration(time), timer.times.quality.is_exact());
        let has_spans = timer.times.cost.count > 0;
        table.row([
            time(timer.times.total),
            or_unknown(timer.self_time(), time),
            timer.self_time().map(|time| percent(time.share_of(busy))).unwrap_or_default(),
            if timer.path == PathId::ROOT { String::new() } else { count(timer.times.cost.count) },
            timer.mean().map(duration).unwrap_or_default(),
            timer.percentile(95).map(duration).unwrap_or_default(),
            if has_spans { duration(timer.times.max) } else { String::new() },
            worker_label(&workers, timer.worker),
            if summary.is_some() { dotted(model, &timer.scope) } else { String::new() },
            if summary.is_some() { name.into() } else { "  ".repeat(timer.scope.len()) + &name },
        ]);
    }
    let left_out = (all > timers.len()).then(|| {
        let more = count((all - timers.len()) as u64);
        format!("  and {more} more, each under 0.1%; `report --summary complete` lists all\n")
    });
    table.render() + &left_out.unwrap_or_default()
}

/// Keeps the rows with at least `least`, and their ancestors.
fn prune(tree: &mut Vec<Timer>, least: Nanos) {
    let mut depth_kept = 0;
    tree.reverse();
    tree.retain(|timer| {
        let is_kept = timer.times.total >= least || timer.scope.len() < depth_kept;
        if is_kept {
            depth_kept = timer.scope.len();
        }
        is_kept
    });
    tree.reverse();
}

pub fn counters(model: &Model, summary: Summary, suppress_zero: bool) -> String {
    let mut table = Table::new(
        format!("Counters, summary: {}", summary.word()),
        &["worker", "scope", "counter", ">value"],
    );
    let workers = worker_labels(model);
    for row in model.counters(summary, suppress_zero) {
        let is_outside = summary != Summary::Name && row.scope.is_empty() && row.value > 0;
        table.row([
            worker_label(&workers, row.worker),
            if is_outside { name::NO_PHASE.into() } else { dotted(model, &row.scope) },
            text::name(model.names.counter_name(row.counter)).into(),
            count(row.value),
        ]);
    }
    table.render()
}

fn dotted(model: &Model, scope: &[PhaseId]) -> String {
    text::clean(&model.scope_names(scope).join(".")).into()
}

fn worker_labels(model: &Model) -> HashMap<WorkerNumber, String> {
    model
        .workers()
        .iter()
        .map(|worker| (worker.number, text::name(&worker.label()).into()))
        .collect()
}

fn worker_label(labels: &HashMap<WorkerNumber, String>, worker: Option<WorkerNumber>) -> String {
    worker.and_then(|worker| labels.get(&worker)).cloned().unwrap_or_default()
}

pub fn verbose(model: &Model) -> String {
    let mut table = Table::new("Verbose lines", &[">time", "worker", "function", "phase", "text"]);
    for line in model.verbose_lines() {
        table.row([
            format!("{:.3}", line.time.as_secs_f64()),
            or_unknown(line.worker, |worker| text::name(&worker.label()).into()),
            text::name(line.function).into(),
            text::name(model.names.leaf_name(line.path)).into(),
            text::clean(line.text).into(),
        ]);
    }
    table.render()
}

pub fn warnings(model: &Model) -> String {
    model.warnings().iter().map(|warning| format!("warning: {}\n", text::clean(warning))).collect()
}
