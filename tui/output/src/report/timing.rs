//! Subzero's tables: `--timing`, `--timing-funcs` and `--timing-focus`.

use std::cmp::Reverse;

use phasetop_ledger::{Nanos, PathId, name};
use phasetop_model::columns::{Column, SELF, TOTAL, Totals};
use phasetop_model::model::{Function, FunctionQuery, Model, RowGrouping, Timer};
use phasetop_model::value::{Value, share_quality};
use phasetop_text::text;

use crate::document::{Block, Cell, Section, Table};

struct TimingRow {
    name: String,
    time: Option<Value>,
    count: Value,
}

impl TimingRow {
    /// A row whose time is that of `column`.
    fn new(name: impl Into<String>, column: &Column, totals: &Totals<'_>) -> Self {
        let count = Value { amount: totals.cost.count, quality: totals.count_quality };
        Self { name: name.into(), time: column.value(totals), count }
    }
}

/// Rows as they come, with each one's part of `whole`.
fn table(title: String, heading: &str, rows: Vec<TimingRow>, whole: Nanos) -> Section {
    let mut table = Table::new(&[">seconds", ">percent", ">count", heading]);
    for TimingRow { name, time, count } in rows {
        table.row([
            Cell::or_unknown(time.map(|time| {
                let seconds = Nanos(time.amount).as_secs_f64();
                Cell::Figure(format!("{seconds:.6}"), seconds, time.quality)
            })),
            Cell::or_unknown(time.filter(|_| whole > Nanos::ZERO).map(|time| {
                let percent = 100.0 * Nanos(time.amount).share_of(whole);
                Cell::Figure(format!("{percent:.1}%"), percent, share_quality(time.quality))
            })),
            Cell::Figure(count.amount.to_string(), count.amount as f64, count.quality),
            Cell::name(&name),
        ]);
    }
    Section::new("timing", title, [Block::Table(table)])
}

fn largest_first(rows: impl Iterator<Item = TimingRow>) -> Vec<TimingRow> {
    let mut rows: Vec<TimingRow> = rows.collect();
    rows.sort_by_key(|row| Reverse(row.time.map(|time| time.amount)));
    rows
}

fn cumulative(model: &Model, subject: &str, tree: &[Timer], whole: Nanos) -> Section {
    let rows = tree.iter().map(|timer| {
        let name = match timer.path {
            PathId::ROOT => name::NO_PHASE.into(),
            path => model.names.path_names(path).join("."),
        };
        TimingRow::new(name, &TOTAL, &timer.totals())
    });
    table(format!("Cumulative times for {subject}"), "path", largest_first(rows), whole)
}

fn flat(subject: &str, rows: impl Iterator<Item = TimingRow>, whole: Nanos) -> Section {
    table(format!("Flat times for {subject}"), "phase", largest_first(rows), whole)
}

pub fn phases(model: &Model) -> [Section; 2] {
    const SUBJECT: &str = "the stack of phases";
    let rows = (model.timers(RowGrouping::Name).into_iter())
        .map(|timer| TimingRow::new(model.names.leaf_name(timer.path), &SELF, &timer.totals()));
    let whole = model.busy();
    [
        cumulative(model, SUBJECT, &model.timers(RowGrouping::Complete), whole),
        flat(SUBJECT, rows, whole),
    ]
}

pub fn functions(model: &Model, query: FunctionQuery<'_>) -> Section {
    let ranking = model.rank_parts(query);
    let named = ranking.rows.iter().map(|row| TimingRow::new(&row.name, &SELF, &row.totals()));
    let other = ranking.other.filter(|_| query.phase.is_none());
    let other = other.map(|other| TimingRow::new(name::OTHER, &SELF, &other));
    let within =
        query.phase.map(|phase| format!(", in {}", phase.label(&model.names))).unwrap_or_default();
    table(
        format!("Flat times for the stack of functions{within}"),
        "function",
        named.chain(other).collect(),
        model.busy(),
    )
}

/// Both tables for the function of this name, or for each in turn if that is `*`.
pub fn focus(model: &Model, name: &str, query: FunctionQuery<'_>) -> Vec<Section> {
    let functions = if name == "*" {
        model.rank_functions(query).rows
    } else {
        model.rank_one(name, query).rows
    };
    functions.iter().flat_map(|function| one_function(model, function)).collect()
}

fn one_function(model: &Model, function: &Function) -> [Section; 2] {
    let (paths, whole) = (&function.times.paths, function.times.cost.self_time);
    let subject = format!("function {}", text::name(&function.name));
    let rows = model.breakdown_flat(paths).into_iter().map(|(path, cost)| {
        let quality = function.breakdown_quality();
        TimingRow::new(
            model.names.leaf_name(path),
            &SELF,
            &Totals { quality, ..function.totals_in(path, cost) },
        )
    });
    [
        cumulative(model, &subject, &model.breakdown_tree(function), whole),
        flat(&subject, rows, whole),
    ]
}
