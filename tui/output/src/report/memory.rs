//! `--memory`: what took the memory as RSS climbed, and what each phase and function took and holds.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use phasetop_ledger::{Bytes, PathId};
use phasetop_model::columns::{ALLOCATED, ALLOCATIONS, RSS_PEAK, RSS_RISE, Sort};
use phasetop_model::model::{
    Allocations, Function, FunctionQuery, Hotness, Model, Place, Ranking, RiseCauses, RowGrouping,
    Thresholds, Timer, Worker, cold_bytes,
};
use phasetop_text::text;
use phasetop_text::units::{UNKNOWN, bytes, counted};

use super::{peak, top_rows};
use crate::document::{Cell, ColumnSpec, RowLimit, Section, Table};

pub(super) const MOST_RISES: usize = 5;
const LINES_PER_RISE: usize = 8;
/// A smaller share of a rise gets no line.
const LEAST_SHARE: f64 = 0.02;

const BY_TIME: &str =
    "Page faults were not counted, so each rise is shared out by time among all that ran.";

pub fn sections(
    model: &Model,
    query: FunctionQuery<'_>,
    limit: RowLimit,
    thresholds: &Thresholds,
) -> [Section; 5] {
    [
        peak::section(model),
        contexts(model, thresholds),
        rises(model),
        phases(model),
        functions(model, query, limit),
    ]
}

pub fn rises(model: &Model) -> Section {
    let rss = model.rss();
    let rises = rss.rises().into_iter().take(MOST_RISES);
    let rises: Vec<_> = rises.map(|rise| (rise, model.causes_of(rise, &rss))).collect();
    let has_page_faults = rises.iter().any(|(_, causes)| causes.has_page_faults);
    let (title, place) = match has_page_faults {
        true => ("Largest RSS rises, and what took the memory", "in"),
        false => ("Largest RSS rises, and what was running", "mostly in"),
    };
    let mut table = Table::new(&[">rise", ">to", ">from", ">until", ">≈taken", "worker", place])
        .in_fixed_order();
    for (rise, causes) in &rises {
        let size = Cell::figure(format!("+{}", bytes(rise.size())), rise.size().0 as f64);
        let mut lead = [size, rise.after.into(), rise.from.into(), rise.until.into()];
        let lines = match has_page_faults {
            true => taker_lines(model, causes, rise.size()),
            false => running_lines(model, causes),
        };
        for line in lines {
            table.row(std::mem::take(&mut lead).into_iter().chain(line));
        }
    }
    let caveats: BTreeSet<&str> = rises.iter().filter_map(|(_, causes)| causes.caveat()).collect();
    Section::table("rss-rises", title, table).with_notes(caveats)
}

/// The cells for what was taken, for the worker and for the place.
type RiseCells = [Cell; 3];

fn line(model: &Model, taken: Cell, worker: Worker<'_>, (function, path): Place<'_>) -> RiseCells {
    let place = text::path(function.into_iter().chain(model.names.path_names(path)));
    [taken, Cell::name(&worker.label()), Cell::Text(place)]
}

fn taker_lines(model: &Model, causes: &RiseCauses<'_>, rise: Bytes) -> Vec<RiseCells> {
    let is_notable = |size: Bytes| size.share_of(rise) >= LEAST_SHARE;
    let notable = causes.takers.iter().take_while(|taker| is_notable(taker.bytes)).count();
    let (listed, rest) = causes.takers.split_at(notable.min(LINES_PER_RISE));
    let mut lines: Vec<RiseCells> = listed
        .iter()
        .map(|taker| line(model, taker.bytes.into(), taker.worker, taker.place))
        .collect();
    let in_rest: Bytes = rest.iter().map(|taker| taker.bytes).sum();
    if is_notable(in_rest) {
        let places = counted(rest.len() as u64, "other place", "other places");
        lines.push([in_rest.into(), Cell::Blank, Cell::Words(places)]);
    }
    let unknown = rise - causes.takers.iter().map(|taker| taker.bytes).sum();
    if is_notable(unknown) || lines.is_empty() {
        lines.push([unknown.into(), Cell::Blank, Cell::Words("no span, or not known".into())]);
    }
    lines
}

fn running_lines(model: &Model, causes: &RiseCauses<'_>) -> Vec<RiseCells> {
    let listed = causes.running.iter().take(LINES_PER_RISE);
    let mut lines: Vec<RiseCells> =
        listed.map(|&(worker, place)| line(model, Cell::Blank, worker, place)).collect();
    match causes.running.len() {
        0 => lines.push([Cell::Blank, Cell::Blank, Cell::Words("no span".into())]),
        1..=LINES_PER_RISE => {}
        all => lines.push([
            Cell::Blank,
            Cell::Words(format!("and {} more", all - LINES_PER_RISE)),
            Cell::Blank,
        ]),
    }
    lines
}

fn contexts(model: &Model, thresholds: &Thresholds) -> Section {
    let contexts = model.allocations();
    let cold = cold_bytes(&contexts, thresholds).map(|cold| format!("; {} is cold", bytes(cold)));
    let legend = if model.is_memory_profile() { "" } else { " (≈ is estimated from samples)" };
    let title = format!("Allocations{legend}{}", cold.unwrap_or_default());
    Section::table(
        "allocations",
        title,
        Table::of(&allocation_fields(model, thresholds), &contexts),
    )
}

/// Says how to learn more about the run's memory, in the ways that are open to its program.
pub fn advice(model: &Model) -> Section {
    let can_be_sampled = model.is_probed() || model.command().is_some();
    let stacks = (can_be_sampled && !model.profile().has_begun())
        .then_some("For the symbols and lines that took the memory, run it with --stacks.");
    let allocator = (model.has_rust_host() && model.allocations().is_empty()).then_some(
        "Allocations are not tracked: that takes probe::TrackingAllocator (feature `alloc`).",
    );
    Section::lines("allocations", stacks.into_iter().chain(allocator).map(String::from))
}

/// A probe samples allocations. A memory profile has exact lifetimes, and no live bytes.
pub fn allocation_fields<'a>(
    model: &'a Model,
    thresholds: &'a Thresholds,
) -> [ColumnSpec<'a, Allocations>; 8] {
    let is_sampled = !model.is_memory_profile();
    let quality = model.completeness_without_jobs().combine(model.edge_quality());
    let lifetime = if is_sampled { ">≈lifetime" } else { ">lifetime" };
    [
        ColumnSpec::new(">≈live", move |row: &Allocations| is_sampled.then_some(row.live).into()),
        ColumnSpec::new(">≈peak", move |row: &Allocations| is_sampled.then_some(row.peak).into()),
        ColumnSpec::new(lifetime, |row: &Allocations| Cell::or_unknown(row.mean_lifetime)),
        ColumnSpec::new(">bytes", move |row: &Allocations| Cell::from(row.bytes).marked(quality)),
        ColumnSpec::new(">count", move |row: &Allocations| Cell::from(row.count).marked(quality)),
        ColumnSpec::new("class", |row: &Allocations| {
            Cell::Words(row.class(thresholds).map_or(UNKNOWN, Hotness::word).into())
        }),
        ColumnSpec::new(">stack id", |row: &Allocations| {
            let id = model.stack_id(row.path).0;
            Cell::figure(id.to_string(), id as f64)
        }),
        ColumnSpec::new("allocated in", |row: &Allocations| {
            Cell::Text(text::path(model.names.path_names(row.path)))
        }),
    ]
}

/// The phases during which RSS is known, by how much it rose in them.
pub fn phases_by_rss(model: &Model) -> Vec<Timer> {
    let mut timers = model.timers(RowGrouping::Name);
    timers.retain(|timer| timer.path != PathId::ROOT && timer.rss.peak.0 > 0);
    timers.sort_by_key(|timer| Reverse(timer.rss.growth));
    timers
}

fn phases(model: &Model) -> Section {
    let fields = [
        ColumnSpec::of(&RSS_RISE, Timer::totals),
        ColumnSpec::of(&RSS_PEAK, Timer::totals),
        ColumnSpec::new("phase", |row: &Timer| Cell::name(model.names.leaf_name(row.path))),
    ];
    Section::table("rss-by-phase", "RSS by phase", Table::of(&fields, &phases_by_rss(model)))
        .with_notes((!model.counts_page_faults()).then_some(BY_TIME))
}

fn functions(model: &Model, query: FunctionQuery<'_>, limit: RowLimit) -> Section {
    let by_default = Sort::by(if model.tracks_heap() { &ALLOCATED } else { &RSS_RISE });
    let sort = by_default.filter(|_| query.sort == Sort::default()).unwrap_or(query.sort);
    let mut shown = vec![&ALLOCATED, &ALLOCATIONS, &RSS_RISE, &RSS_PEAK];
    let Ranking { rows, matching, .. } =
        top_rows::rank(model, FunctionQuery { sort, ..query }, &shown, limit);
    let left_out = limit.note(rows.len(), matching);
    shown.retain(|column| rows.iter().any(|row| column.has_something_in(&row.totals())));
    let title = match query.phase {
        Some(phase) => format!("Memory of the slowest functions in {}", phase.label(&model.names)),
        None => format!("Functions by {}", sort.title()),
    };
    let mut fields =
        Vec::from_iter(shown.iter().map(|column| ColumnSpec::of(column, Function::totals)));
    fields.push(ColumnSpec::new("function", |row: &Function| Cell::name(&row.name)));
    let rows = rows.iter().filter(|_| !shown.is_empty());
    Section::table("functions-by-memory", title, Table::of(&fields, rows)).with_notes(left_out)
}
