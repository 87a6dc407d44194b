//! The kinds of rows, and how each is read from a model.
//!
//! A new kind is a [`Kind`] in [`KINDS`]. Statistics, patterns and every output format follow.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use phasetop_ledger::{Nanos, PathId, Quality, Unit};

use super::kind::{Kind, RunLists, RunValues, TableHead};
use super::quantity::Quantity;
use super::series::RunValue;
use crate::columns::{Column, Listing, SELF, TOTAL, Totals};
use crate::model::{Model, RowGrouping};

pub static KINDS: &[&Kind] =
    &[&RUN, &PHASE, &TOOL, &PATH, &JOB, &FUNCTION, &COUNTER, &GAUGE, &LOCK];

pub static RUN: Kind = Kind {
    word: "run",
    json_key: "run",
    title: "Run",
    is_checked: true,
    tables: |_| {
        let quantities = Quantity::all().filter_map(|one| Some((one, of_whole_run(one)?)));
        quantities.map(|(quantity, (_, unit, _))| TableHead::exact(&RUN, quantity, unit)).collect()
    },
    read: |head, run| {
        let row = of_whole_run(head.quantity).map(|(name, _, read)| (name.into(), read(run.model)));
        RunValues { rows: Vec::from_iter(row), missing: RunValue::Unknown }
    },
};

pub static PHASE: Kind = Kind {
    word: "phase",
    json_key: "phases",
    title: "Phases",
    is_checked: true,
    tables: |quantities| column_tables(&PHASE, Listing::Phases, quantities),
    read: |head, run| read_phases(head, run, !run.model.are_phases_tools()),
};

/// The phases of a build that has no probe, which are the programs that it ran.
pub static TOOL: Kind = Kind {
    word: "tool",
    json_key: "tools",
    title: "Tools",
    is_checked: false,
    tables: |_| column_tables(&TOOL, Listing::Phases, &[Quantity::Time]),
    read: |head, run| read_phases(head, run, run.model.are_phases_tools()),
};

fn read_phases(head: &TableHead, run: &RunLists<'_>, are_wanted: bool) -> RunValues {
    if are_wanted && let Some(phases) = run.scope.phases(run.model, &run.in_focus) {
        // A function that has been merged into `(other)` may well have had the phase.
        let is_unknown = run.model.other_functions().is_some()
            && !matches!(run.scope.named_functions(), Some(names) if names.len() == run.in_focus.len());
        let missing = if is_unknown { RunValue::Unknown } else { RunValue::Absent };
        let rows = phases.iter().map(|(name, totals)| (&**name, *totals));
        return read_column(head.quantity.column(Listing::Phases), rows, missing);
    }
    let timers = run.phases.iter().filter(|timer| are_wanted && timer.path != PathId::ROOT);
    // Nearly every build misses some process. That must not leave its compiler without a verdict.
    let is_only_missing_jobs = run.model.may_lack_jobs()
        && run.model.completeness_without_jobs().is_exact()
        && run.model.build().jobs().all(|(job, ..)| job.quality.is_exact());
    let rows = timers.map(|timer| {
        let mut totals = timer.totals();
        let is_long = Model::outweighs_missed_runs(totals.cost.count, timer.times.total);
        if is_only_missing_jobs && is_long && totals.quality == Quality::AtLeast {
            totals.quality = Quality::Exact;
        }
        (run.model.names.leaf_name(timer.path), totals)
    });
    read_column(head.quantity.column(Listing::Phases), rows, RunValue::Absent)
}

/// There may be millions of these rows. [`super::Runs::add`] reads them for all tables in one pass,
/// so `read` gives none.
pub static FUNCTION: Kind = Kind {
    word: "function",
    json_key: "functions",
    title: "Functions",
    is_checked: false,
    tables: |quantities| column_tables(&FUNCTION, Listing::Functions, quantities),
    read: |_, RunLists { model, .. }| {
        let missing =
            if model.other_functions().is_some() { RunValue::Unknown } else { RunValue::Absent };
        RunValues { rows: Vec::new(), missing }
    },
};

/// The jobs of a build. Those of one name are added up.
pub static JOB: Kind = Kind {
    word: "job",
    json_key: "jobs",
    title: "Jobs",
    is_checked: false,
    tables: |_| vec![TableHead::exact(&JOB, Quantity::Time, Unit::Nanos)],
    read: |_, RunLists { model, .. }| {
        let mut sums: IndexMap<&str, (Nanos, Quality, u64), RandomState> = IndexMap::default();
        for (job, time, _) in model.build().jobs() {
            let sum = sums.entry(&job.name).or_default();
            *sum = (sum.0 + time, sum.1.combine(job.quality), sum.2 + 1);
        }
        let has_all = model.build_log().summary().left_out == 0;
        let missing =
            if has_all && !sums.is_empty() { RunValue::Absent } else { RunValue::Unknown };
        let rows = sums.into_iter().map(|(name, (time, quality, count))| {
            let is_whole = !model.may_lack_jobs() || Model::outweighs_missed_runs(count, time);
            let quality = if is_whole { quality } else { quality.combine(Quality::AtLeast) };
            (name.into(), RunValue::Known(time.0, quality))
        });
        RunValues { rows: rows.collect(), missing }
    },
};

/// The length of a build's critical path, and each job's part of it. A job that has come onto the path
/// is new, and one that has left it has vanished.
static PATH: Kind = Kind {
    word: "path",
    json_key: "critical_path",
    title: "Critical path",
    is_checked: false,
    tables: |_| vec![TableHead::exact(&PATH, Quantity::Time, Unit::Nanos)],
    read: |_, RunLists { model, .. }| {
        let build = model.build();
        if !build.has_path() {
            return RunValues { rows: Vec::new(), missing: RunValue::Unknown };
        }
        let mut parts: IndexMap<&str, Nanos, RandomState> = IndexMap::default();
        parts.insert("(whole path)", build.critical_length());
        for step in build.critical_path() {
            *parts.entry(&step.job.name).or_default() += step.duration;
        }
        let quality = build.path_quality();
        let rows = parts.into_iter().map(|it| (it.0.into(), RunValue::Known(it.1.0, quality)));
        RunValues { rows: rows.collect(), missing: RunValue::Absent }
    },
};

static COUNTER: Kind = Kind {
    word: "counter",
    json_key: "counters",
    title: "Counters",
    is_checked: true,
    tables: |_| vec![TableHead::exact(&COUNTER, Quantity::Counters, Unit::Count)],
    read: |_, RunLists { model, .. }| {
        let rows = model.counters(RowGrouping::Name, false).into_iter().map(|row| {
            (model.names.counter_name(row.counter).into(), RunValue::Known(row.value, row.quality))
        });
        RunValues { rows: rows.collect(), missing: RunValue::Absent }
    },
};

/// Gauges by their peak. For those of one name in several processes, that is the highest.
static GAUGE: Kind = Kind {
    word: "gauge",
    json_key: "gauges",
    title: "Gauges",
    is_checked: true,
    tables: |_| {
        vec![TableHead { label: "peak", ..TableHead::exact(&GAUGE, Quantity::Gauges, Unit::Count) }]
    },
    read: |_, RunLists { model, .. }| {
        let mut peaks: BTreeMap<&str, f64> = BTreeMap::new();
        for gauge in model.gauges() {
            let peak = peaks.entry(gauge.name).or_insert(f64::MIN);
            *peak = peak.max(gauge.summary.max);
        }
        let rows = peaks.into_iter().map(|(name, peak)| {
            // Rows hold whole amounts, and rounding a small level could invent a change or hide one.
            let is_countable = peak >= 1000.0 || (peak >= 0.0 && peak.fract() == 0.0);
            let known = RunValue::Known(peak.round() as u64, model.completeness_without_jobs());
            (name.into(), if is_countable { known } else { RunValue::Unknown })
        });
        RunValues { rows: rows.collect(), missing: RunValue::Absent }
    },
};

/// Locks and other resources, by how long they were waited for.
static LOCK: Kind = Kind {
    word: "lock",
    json_key: "resources",
    title: "Locks",
    is_checked: true,
    tables: |_| {
        let wait = Quantity::all().filter(|one| one.word() == "wait");
        wait.map(|one| TableHead { label: "wait", ..TableHead::exact(&LOCK, one, Unit::Nanos) })
            .collect()
    },
    read: |_, RunLists { model, .. }| {
        let rows = model.resources().into_iter().map(|resource| {
            (resource.name.into(), RunValue::Known(resource.sums.wait.0, resource.quality))
        });
        RunValues { rows: rows.collect(), missing: RunValue::Absent }
    },
};

type ReadRun = fn(&Model) -> RunValue;

/// The name of the whole run's row for a quantity, if it has one.
fn of_whole_run(quantity: Quantity) -> Option<(&'static str, Unit, ReadRun)> {
    Some(match quantity.word() {
        "time" => {
            ("wall time", Unit::Nanos, |model| RunValue::exact(model.wall().map(|wall| wall.0)))
        }
        "rss" => {
            ("peak RSS", Unit::Bytes, |model| RunValue::exact(model.rss().peak.map(|peak| peak.0)))
        }
        "cpu" => ("CPU time", Unit::Nanos, |model| {
            model.cpu().map_or(RunValue::Unknown, |cpu| RunValue::Known(cpu.0, model.cpu_quality()))
        }),
        "alloc" => ("bytes allocated", Unit::Bytes, bytes_allocated),
        _ => return None,
    })
}

fn bytes_allocated(model: &Model) -> RunValue {
    if !model.tracks_heap() {
        return RunValue::Unknown;
    }
    let bytes = model.allocations().into_iter().map(|context| context.bytes.0);
    RunValue::Known(bytes.fold(0, u64::saturating_add), model.completeness_without_jobs())
}

/// A table for each quantity that has a column. If none has, time is still worth listing.
fn column_tables(kind: &'static Kind, listing: Listing, quantities: &[Quantity]) -> Vec<TableHead> {
    let head = |&quantity: &Quantity| {
        let column = quantity.column(listing)?;
        let (best_quality, bias) = (column.best_quality(), column.bias);
        Some(TableHead {
            label: label(column),
            best_quality,
            bias,
            ..TableHead::exact(kind, quantity, column.unit)
        })
    };
    let heads: Vec<TableHead> = quantities.iter().filter_map(head).collect();
    if heads.is_empty() { Vec::from_iter(head(&Quantity::Time)) } else { heads }
}

/// A column's heading leans on the table around it, which a title or a sentence does not have.
fn label(column: &'static Column) -> &'static str {
    match column.key {
        _ if column.is(&TOTAL) => "total time",
        _ if column.is(&SELF) => "self time",
        "cpu_ns" => "CPU time",
        "alloc_bytes" => "bytes allocated",
        "alloc_count" => "allocations",
        _ => column.name,
    }
}

fn read_column<'a>(
    column: Option<&Column>,
    rows: impl Iterator<Item = (&'a str, Totals<'a>)>,
    missing: RunValue,
) -> RunValues {
    let rows: Vec<(String, RunValue)> =
        rows.map(|(name, totals)| (name.into(), value_in(column, &totals))).collect();
    let missing = missing_beside(rows.iter().map(|&(_, value)| value), missing);
    RunValues { rows, missing }
}

pub(super) fn value_in(column: Option<&Column>, totals: &Totals<'_>) -> RunValue {
    let known = |one: &Column| Some(RunValue::Known(one.amount(totals)?, one.row_quality(totals)));
    column.and_then(known).unwrap_or(RunValue::Unknown)
}

/// A run that measures a column in none of its rows says nothing of the rows that it lacks, either.
pub(super) fn missing_beside(
    values: impl Iterator<Item = RunValue>,
    missing: RunValue,
) -> RunValue {
    let mut values = values.peekable();
    let is_measured = values.peek().is_none() || values.any(|value| value != RunValue::Unknown);
    if is_measured { missing } else { RunValue::Unknown }
}

/// Every table that is read, in the order in which they are shown.
pub fn tables(quantities: &[Quantity]) -> Vec<TableHead> {
    KINDS.iter().flat_map(|kind| (kind.tables)(quantities)).collect()
}
