//! The sections on functions, phases and counters.

use std::collections::BTreeSet;

use foldhash::HashMap;
use phasetop_ledger::{Nanos, PathId, PhaseId, name};
use phasetop_model::columns::{self, COUNT, LONGEST, Listing, SELF, Sort, TOTAL};
use phasetop_model::model::{
    CounterRow, Function, FunctionQuery, Model, RowGrouping, Timer, WorkerNumber,
};
use phasetop_model::value::share_text;
use phasetop_text::grouping::RowKind;
use phasetop_text::text;
use phasetop_text::units::count;

use super::imported::reading_text;
use super::{build, top_rows};
use crate::document::{Cell, ColumnSpec, Format, RowLimit, Section, Table};

/// A tree of phases with more rows than this loses those with under 0.1% of the time.
const LONG_TREE: usize = 20;
/// One that still has more than this many loses those with under 1%.
const LONGER_TREE: usize = 40;

/// What follows the name of a phase that has spans inside itself.
pub const RECURS: &str = " (recursive)";

pub fn functions(
    model: &Model,
    query: FunctionQuery<'_>,
    limit: RowLimit,
    format: Format,
) -> Section {
    let mut shown = columns::in_text(Listing::Functions);
    let ranking = top_rows::rank(model, query, &shown, limit);
    if ranking.matching == 0 && (query.kind.is_some() || query.phase.is_some()) {
        return Section::lines("functions", [why_no_functions(model, query)]);
    }
    let order = match query.phase {
        Some(phase) => format!(" in {}", phase.label(&model.names)),
        None if query.sort != Sort::default() => format!(" by {}", query.sort.title()),
        None => String::new(),
    };
    let title = format!(
        "Slowest {}{order} ({} of {})",
        query.subject(model.function_words().1),
        count(ranking.rows.len() as u64),
        ranking.of_how_many()
    );
    // The column that the rows are sorted by is shown even if the text usually leaves it out.
    let sorted = query.sort.column();
    shown.retain(|column| ranking.rows.iter().any(|row| column.has_something_in(&row.totals())));
    // Jobs do not nest, so where each ran once, these columns would only repeat self time.
    if model.are_functions_commands() && ranking.rows.iter().all(|row| row.times.cost.count == 1) {
        let repeats = [TOTAL, LONGEST, COUNT];
        shown.retain(|column| column.is(sorted) || !repeats.iter().any(|it| column.is(it)));
    }
    if query.phase.is_some() {
        shown.retain(|column| !column.is(&SELF));
    } else if !shown.iter().any(|column| column.is(sorted)) {
        shown.insert(0, sorted);
    }
    let mut fields = Vec::from(in_phase_fields());
    fields.extend(shown.iter().map(|column| match column.is(sorted) || column.is(&SELF) {
        true => ColumnSpec::of(column, Function::totals),
        false => ColumnSpec::lesser(column, Listing::Functions, &ranking.rows, Function::totals),
    }));
    let is_of_jobs = build::is_list_of_jobs(model, query);
    let details = is_of_jobs.then(|| build::details(model, &ranking.rows, limit, format));
    let (numbers, texts): (Vec<_>, Vec<_>) =
        details.into_iter().flatten().partition(ColumnSpec::is_of_numbers);
    let before_name = numbers.len() + 1;
    fields.extend(numbers);
    fields.extend([
        ColumnSpec::new("", |row: &Function| {
            Cell::Words(row.state_word().unwrap_or_default().into())
        }),
        ColumnSpec::new(query.heading(model), |row: &Function| Cell::Text(row.label())),
        ColumnSpec::new("~where the time went", |row| Cell::Text(heaviest_phases(model, row))),
    ]);
    fields.extend(texts);
    let mut table = Table::of(&fields, &ranking.rows);
    if let Some(other) = ranking.other.filter(|_| query.phase.is_none()) {
        let cells = (shown.iter()).map(|column| {
            column.value(&other).map(|value| Cell::Amount(column.unit, value)).into()
        });
        table.row(
            [Cell::Blank, Cell::Blank]
                .into_iter()
                .chain(cells)
                .chain(vec![Cell::Blank; before_name])
                .chain([Cell::name(name::OTHER)]),
        );
    }
    Section::table("functions", title, table)
        .with_notes(limit.note(ranking.rows.len(), ranking.matching))
        .with_notes(if is_of_jobs { build::notes(model) } else { Vec::new() })
}

/// Why a list of functions that has no filter by name is empty.
pub fn why_no_functions(model: &Model, query: FunctionQuery<'_>) -> String {
    match (query.kind, query.phase) {
        (Some(kind), _) if !model.has_rows_of(kind) => format!("The run has no {}.", kind.plural()),
        (kind, Some(phase)) => {
            let row = kind.map_or(model.function_words().0, RowKind::word);
            format!("No {row} has been open in {}.", phase.label(&model.names))
        }
        _ if model.reading().is_some() => reading_text(model),
        _ => "No function has been opened.".into(),
    }
}

/// A function's time in the phase that functions are ranked by, and that as a share of its self time.
pub fn in_phase_fields<'a>() -> [ColumnSpec<'a, Function>; 2] {
    let share =
        |row: &Function| Some(Cell::share(row.in_phase?, row.whole_time?, row.times.quality));
    [
        ColumnSpec::new(">in phase", |row: &Function| {
            Cell::from(row.in_phase).marked(row.times.quality)
        }),
        ColumnSpec::new(">of its time", move |row| share(row).into()).optional(2),
    ]
}

fn heaviest_phases(model: &Model, function: &Function) -> String {
    let whole = function.times.cost.self_time;
    let heaviest = model.breakdown_flat(&function.times.paths).into_iter().take(3);
    let named =
        heaviest.filter(|(_, cost)| cost.self_time.share_of(whole) >= 0.05).map(|(path, cost)| {
            let share = share_text(cost.self_time, whole, function.breakdown_quality());
            format!("{} {share}", text::name(model.names.leaf_name(path)))
        });
    named.collect::<Vec<_>>().join(", ")
}

/// Without a summary, the tree of paths with its recursion folded.
pub fn timers(model: &Model, summary: Option<RowGrouping>, format: Format) -> Section {
    let title =
        summary.map_or_else(|| "Phases".into(), |summary| format!("Phases {}", summary.label()));
    let mut timers = model.timers(summary.unwrap_or(RowGrouping::Complete));
    if summary.is_none() {
        timers = model.fold_recursion(timers);
        if is_tangled(model, &timers) {
            let note = "these phases run inside each other in many orders, so their totals overlap; \
                        `report --summary complete` lists every path";
            return self::timers(model, Some(RowGrouping::Name), format).with_notes([note]);
        }
    }
    let (all, mut least_percent) = (timers.len(), 0.0);
    for (most, percent) in [(LONG_TREE, 0.1), (LONGER_TREE, 1.0)] {
        if summary.is_none() && timers.len() > format.rows(most) {
            prune(&mut timers, model.busy().scaled(percent / 100.0), format);
            least_percent = percent;
        }
    }
    let mut shown = columns::in_text(Listing::Phases);
    shown.retain(|column| timers.iter().any(|timer| column.has_something_in(&timer.totals())));
    let mut fields = Vec::new();
    for column in shown {
        let field = ColumnSpec::lesser(column, Listing::Phases, &timers, Timer::totals);
        fields.push(match column.is(&COUNT) {
            // Time outside any phase has no spans to count.
            true => ColumnSpec::new(">count", move |row: &Timer| {
                (row.path != PathId::ROOT).then(|| field.cell(row)).into()
            })
            .optional(1),
            false => field,
        });
        fields.extend(column.is(&SELF).then(|| self_share(model)));
    }
    fields.push(worker(model, |row: &Timer| row.worker));
    fields.extend(
        summary.map(|_| ColumnSpec::new("scope", |row: &Timer| scope(model, &row.scope, "."))),
    );
    fields.push(ColumnSpec::new("phase", |row: &Timer| {
        let depth = if summary.is_some() { 0 } else { row.scope.len() };
        let name = text::name(model.names.leaf_name(row.path));
        Cell::Text("  ".repeat(depth) + &name + if row.recurs { RECURS } else { "" })
    }));
    fields.push(location(model).optional(2));
    let left_out = (all > timers.len()).then(|| {
        let more = count((all - timers.len()) as u64);
        format!(
            "and {more} more, each under {least_percent}%; `report --summary complete` lists all"
        )
    });
    let folded = timers.iter().any(|timer| timer.recurs).then_some(
        "a recursive phase has one row for all its depths; `report --summary complete` unfolds it",
    );
    Section::table("phases", title, Table::of(&fields, &timers))
        .with_notes(folded)
        .with_notes(left_out)
}

/// Whether the heavy rows of a folded tree are still many, and mostly the same few recursive phases.
fn is_tangled(model: &Model, tree: &[Timer]) -> bool {
    let least = model.busy().scaled(0.01);
    let rows = tree.iter().filter(|row| row.recurs && row.times.total >= least);
    let phases = Vec::from_iter(rows.map(|row| model.names.phase_of(row.path)));
    phases.len() > LONG_TREE.max(3 * BTreeSet::from_iter(&phases).len())
}

/// A phase's self time, as a share of all busy time.
pub fn self_share<'a>(model: &Model) -> ColumnSpec<'a, Timer> {
    let busy = model.busy();
    ColumnSpec::new(">self %", move |row: &Timer| {
        row.self_time().map(|time| Cell::share(time, busy, row.totals().quality)).into()
    })
}

/// Where a phase is opened in the source.
pub fn location(model: &Model) -> ColumnSpec<'_, Timer> {
    ColumnSpec::new("location", |row: &Timer| {
        model
            .phase_location(row.path)
            .map(|place| Cell::name(text::end_of_file_path(&place)))
            .into()
    })
}

/// The worker of a row, in a summary by thread.
pub fn worker<'a, T: 'a>(
    model: &Model,
    number: fn(&T) -> Option<WorkerNumber>,
) -> ColumnSpec<'a, T> {
    let labels: HashMap<WorkerNumber, String> =
        model.workers().iter().map(|worker| (worker.number, worker.label())).collect();
    ColumnSpec::new("worker", move |row| {
        number(row).and_then(|number| labels.get(&number)).map(|label| Cell::name(label)).into()
    })
}

/// Keeps the rows with at least `least`, on a page the highest in each column, and their ancestors.
fn prune(tree: &mut Vec<Timer>, least: Nanos, format: Format) {
    let columns = columns::in_text(Listing::Phases);
    let amount = |row: &Timer, at: usize| columns[at].amount(&row.totals()).map(|it| it as f64);
    let mut is_high = RowLimit { first: 0, ..format.limit(0) }.kept(tree, columns.len(), amount);
    let mut depth_kept = 0;
    tree.reverse();
    tree.retain(|timer| {
        let is_kept = is_high.pop() == Some(true)
            || timer.times.total >= least
            || timer.scope.len() < depth_kept;
        if is_kept {
            depth_kept = timer.scope.len();
        }
        is_kept
    });
    tree.reverse();
}

pub fn counters(model: &Model, summary: RowGrouping, suppress_zero: bool) -> Section {
    let table =
        Table::of(&counter_fields(model, summary, "."), &model.counters(summary, suppress_zero));
    Section::table("counters", format!("Counters {}", summary.label()), table)
}

/// `separator` stands between the phases of a scope.
pub fn counter_fields<'a>(
    model: &'a Model,
    summary: RowGrouping,
    separator: &'a str,
) -> [ColumnSpec<'a, CounterRow>; 4] {
    [
        worker(model, |row: &CounterRow| row.worker),
        ColumnSpec::new("scope", move |row: &CounterRow| {
            let is_outside = summary != RowGrouping::Name && row.scope.is_empty() && row.value > 0;
            if is_outside {
                Cell::name(name::NO_PHASE)
            } else {
                scope(model, &row.scope, separator)
            }
        }),
        ColumnSpec::new("counter", |row: &CounterRow| {
            Cell::name(model.names.counter_name(row.counter))
        }),
        ColumnSpec::new(">value", |row: &CounterRow| Cell::from(row.value).marked(row.quality)),
    ]
}

fn scope(model: &Model, phases: &[PhaseId], separator: &str) -> Cell {
    Cell::Text(text::clean(&model.scope_names(phases).join(separator)).into())
}
