//! `--memory`: what ran as RSS climbed, and what each phase and function took and holds.

use std::cmp::Reverse;

use phasetop_ledger::PathId;

use super::table::Table;
use crate::columns::{ALLOCATED, ALLOCATIONS, RSS_PEAK, RSS_RISE, Sort};
use crate::model::{Allocations, Class, FunctionQuery, Model, Summary, Thresholds, cold_bytes};
use crate::text;
use crate::units::{UNKNOWN, bytes, count, duration, or_unknown};
use crate::value::marked;

pub(super) const MOST_RISES: usize = 5;
const WORKERS_PER_RISE: usize = 8;

pub fn sections(model: &Model, query: FunctionQuery<'_>, thresholds: &Thresholds) -> [String; 4] {
    [contexts(model, thresholds), rises(model), phases(model), functions(model, query)]
}

pub fn rises(model: &Model) -> String {
    let headings = [">rise", ">to", ">from", ">until", "worker", "mostly in"];
    let mut table = Table::new("Largest RSS rises, and what was running", &headings);
    for rise in model.rss().rises().iter().take(MOST_RISES) {
        let mut lead = [
            format!("+{}", bytes(rise.size())),
            bytes(rise.after),
            duration(rise.from),
            duration(rise.until),
        ];
        let running = model.running_during(rise);
        let mut lines: Vec<[String; 2]> = (running.iter().take(WORKERS_PER_RISE))
            .map(|&(worker, function, path)| {
                [
                    text::name(&worker.label()).into(),
                    text::path(function.into_iter().chain(model.names.path_names(path))),
                ]
            })
            .collect();
        match running.len() {
            0 => lines.push([String::new(), "no span".into()]),
            1..=WORKERS_PER_RISE => {}
            all => lines.push([format!("and {} more", all - WORKERS_PER_RISE), String::new()]),
        }
        lines
            .into_iter()
            .for_each(|line| table.row(std::mem::take(&mut lead).into_iter().chain(line)));
    }
    table.render()
}

fn contexts(model: &Model, thresholds: &Thresholds) -> String {
    let contexts = model.allocations();
    if contexts.is_empty() {
        return "Allocations are not tracked: that takes probe::TrackingAllocator (feature `alloc`).\n".into();
    }
    let cold = cold_bytes(&contexts, thresholds)
        .map(|cold| format!("; {} is cold", bytes(cold)))
        .unwrap_or_default();
    // A table leaves out a column that has no cell, as those of live bytes have none in a profile.
    let is_sampled = !model.is_memory_profile();
    let sampled = |size| if is_sampled { bytes(size) } else { String::new() };
    let (lifetime, legend) = if is_sampled {
        (">≈lifetime", " (≈ is estimated from samples)")
    } else {
        (">lifetime", "")
    };
    let headings =
        [">≈live", ">≈peak", lifetime, ">bytes", ">count", "class", ">stack id", "allocated in"];
    let mut table = Table::new(format!("Allocations{legend}{cold}"), &headings);
    let completeness = model.completeness();
    for context @ &Allocations { path, live, peak, .. } in &contexts {
        table.row([
            sampled(live),
            sampled(peak),
            or_unknown(context.mean_lifetime, duration),
            marked(completeness, bytes(context.bytes)),
            marked(completeness, count(context.count)),
            context.class(thresholds).map_or(UNKNOWN, Class::word).into(),
            model.stack_id(path).0.to_string(),
            text::path(model.names.path_names(path)),
        ]);
    }
    table.render()
}

fn phases(model: &Model) -> String {
    let mut timers = model.timers(Summary::Name);
    timers.retain(|timer| timer.path != PathId::ROOT && timer.rss.peak.0 > 0);
    timers.sort_by_key(|timer| Reverse(timer.rss.growth));
    let shown = [&RSS_RISE, &RSS_PEAK];
    let mut table =
        Table::with_columns("RSS while each phase was running", &[], &shown, &["phase"]);
    for timer in timers {
        let cells = shown.iter().map(|column| column.cell(&timer.totals()));
        table.row(cells.chain([text::name(model.names.leaf_name(timer.path)).into()]));
    }
    table.render()
}

fn functions(model: &Model, query: FunctionQuery<'_>) -> String {
    let by_default = Sort::by(if model.tracks_heap() { &ALLOCATED } else { &RSS_RISE });
    let sort = by_default.filter(|_| query.sort == Sort::default()).unwrap_or(query.sort);
    let rows = model.rank_functions(FunctionQuery { sort, ..query }).rows;
    let mut rise = RSS_RISE;
    rise.name = "RSS rise while running";
    let mut shown = vec![&ALLOCATED, &ALLOCATIONS, &rise, &RSS_PEAK];
    shown.retain(|column| rows.iter().any(|row| column.has_something_in(&row.totals())));
    let title = format!("Functions by {}", sort.title());
    let mut table = Table::with_columns(title, &[], &shown, &["function"]);
    for function in &rows {
        let cells = shown.iter().map(|column| column.cell(&function.totals()));
        table.row(cells.chain([text::name(&function.name).into()]));
    }
    table.render()
}
