//! The sections on deadlocks, resources, blame and gauges.

use phasetop_model::model::{
    Claimant, DeadlockedWorker, Model, NamedConflict, ProcessGauge, ResourceTotals,
};
use phasetop_text::text;
use phasetop_text::units::{count, duration, level};

use crate::document::{Cell, ColumnSpec, Format, Section, Table};

/// A section of text names so many rows at most. The JSON has all.
const MOST_ROWS: usize = 20;

pub fn deadlock_fields<'a>() -> [ColumnSpec<'a, DeadlockedWorker<'a>>; 5] {
    [
        ColumnSpec::new("worker", |row: &DeadlockedWorker<'_>| {
            Cell::name(&row.wants.worker.label())
        }),
        ColumnSpec::new("in", |row: &DeadlockedWorker<'_>| Cell::Text(row.wants.place())),
        ColumnSpec::new("holds", |row: &DeadlockedWorker<'_>| Cell::name(row.holds)),
        ColumnSpec::new("wants", |row: &DeadlockedWorker<'_>| Cell::name(row.wants.resource)),
        ColumnSpec::new(">for", |row: &DeadlockedWorker<'_>| row.wants.age.into()),
    ]
}

/// A section for each cycle.
pub fn deadlocks(model: &Model) -> Vec<Section> {
    let cycles = model.deadlocks();
    let sections = cycles.iter().take(MOST_ROWS).map(|cycle| {
        let table = Table::of(&deadlock_fields(), cycle.iter().take(MOST_ROWS));
        Section::table("deadlock", "Deadlock", table).with_rest(cycle.len(), MOST_ROWS)
    });
    let more = cycles.len().saturating_sub(MOST_ROWS) as u64;
    let more = (more > 0).then(|| format!("Deadlocks that are not listed: {}", count(more)));
    sections.chain([Section::lines("deadlock", more)]).collect()
}

/// `compile-1 2.10 s, compile-2 40.0 ms`.
fn claimants(claimants: &[Claimant<'_>]) -> Cell {
    let named = claimants
        .iter()
        .map(|one| format!("{} {}", text::name(&one.worker.label()), duration(one.age)));
    Cell::Text(named.collect::<Vec<_>>().join(", "))
}

pub fn resource_fields<'a>() -> [ColumnSpec<'a, ResourceTotals<'a>>; 7] {
    [
        ColumnSpec::new(">wait", |row: &ResourceTotals<'_>| {
            Cell::from(row.sums.wait).marked(row.quality)
        }),
        ColumnSpec::new(">held", |row: &ResourceTotals<'_>| {
            Cell::from(row.sums.hold).marked(row.sums.hold_quality)
        }),
        ColumnSpec::new(">acquired", |row: &ResourceTotals<'_>| {
            Cell::from(row.sums.acquired).marked(row.quality)
        }),
        ColumnSpec::new(">contended", |row: &ResourceTotals<'_>| {
            Cell::from(row.sums.contended).marked(row.quality)
        }),
        ColumnSpec::new("resource", |row: &ResourceTotals<'_>| Cell::name(row.name)),
        ColumnSpec::new("~held now by", |row: &ResourceTotals<'_>| claimants(&row.holders)),
        ColumnSpec::new("~waiting now", |row: &ResourceTotals<'_>| claimants(&row.waiters)),
    ]
}

pub fn resources(model: &Model, format: Format) -> Section {
    let (rows, limit) = (model.resources(), format.limit(MOST_ROWS));
    let table = Table::of(&resource_fields(), rows.iter().take(limit.candidates()));
    Section::limited("resources", "Resources", table, (limit, rows.len()))
}

pub const CONFLICTS_TITLE: &str = "Who kept whom waiting";

/// All pairs, or those that one function is part of.
pub fn conflict_rows<'a>(model: &'a Model, function: Option<&str>) -> Vec<NamedConflict<'a>> {
    let mut rows = model.conflicts();
    rows.retain(|row| function.is_none() || row.holder == function || row.waiter == function);
    // Pairs with under a hundredth of the first one's time would only be noise.
    let least = rows.first().map(|first| first.time.scaled(0.01));
    rows.retain(|row| Some(row.time) >= least);
    rows
}

pub fn conflict_fields<'a>() -> [ColumnSpec<'a, NamedConflict<'a>>; 4] {
    let label = |function: Option<&str>| Cell::Text(NamedConflict::label(function));
    [
        ColumnSpec::new(">≈time", |row: &NamedConflict<'_>| row.time.into()),
        ColumnSpec::new("resource", |row: &NamedConflict<'_>| Cell::name(row.resource)),
        ColumnSpec::new("holder", move |row: &NamedConflict<'_>| label(row.holder)),
        ColumnSpec::new("waiter", move |row: &NamedConflict<'_>| label(row.waiter)),
    ]
}

pub fn conflicts(model: &Model, function: Option<&str>, format: Format) -> Section {
    let rows = conflict_rows(model, function);
    let most = format.rows(MOST_ROWS / 2);
    let table = Table::of(&conflict_fields(), rows.iter().take(most));
    Section::table("conflicts", CONFLICTS_TITLE, table).with_rest(rows.len(), most)
}

pub fn gauge_fields<'a>() -> [ColumnSpec<'a, ProcessGauge<'a>>; 5] {
    let cell = |value: f64| Cell::figure(level(value), value);
    [
        ColumnSpec::new(">last", move |row: &ProcessGauge<'_>| cell(row.summary.value)),
        ColumnSpec::new(">min", move |row: &ProcessGauge<'_>| {
            cell(row.summary.min).marked(row.quality().negated())
        }),
        ColumnSpec::new(">max", move |row: &ProcessGauge<'_>| {
            cell(row.summary.max).marked(row.quality())
        }),
        ColumnSpec::new(">≈mean", move |row: &ProcessGauge<'_>| cell(row.summary.mean)),
        ColumnSpec::new("gauge", |row: &ProcessGauge<'_>| Cell::name(&row.label())),
    ]
}

pub fn gauges(model: &Model, format: Format) -> Section {
    let (rows, limit) = (model.gauges(), format.limit(MOST_ROWS));
    let table = Table::of(&gauge_fields(), rows.iter().take(limit.candidates()));
    Section::limited("gauges", "Gauges", table, (limit, rows.len()))
}
