//! What was over its budget: as a section, as JSON, and as a line for a log.

use std::cmp::Reverse;

use phasetop_ledger::totals::FunctionTimes;
use phasetop_ledger::{Nanos, PathId};
use phasetop_model::budget::{self, BudgetKind, BudgetValue, Overrun};
use phasetop_model::model::{CodeScope, FunctionQuery, Model, PhaseFilter, Worker};
use phasetop_model::profile::{Libraries, short_location};
use phasetop_text::text;
use serde::Serialize;

use crate::document::{self, Cell, Format, Section, Table};

/// A report lists so many overruns of each budget. The JSON has all.
const ROWS_PER_BUDGET: usize = 10;
/// A line in a log names so many workers.
const NAMED_WORKERS: usize = 3;

pub(super) fn section(model: &Model, overruns: &[Overrun], format: Format) -> Section {
    let by_budget = overruns.chunk_by(|one, next| one.budget.text == next.budget.text);
    let listed = by_budget.flat_map(|all| all.iter().take(format.rows(ROWS_PER_BUDGET)));
    let listed = Vec::from_iter(listed.cloned());
    let mut table = Table::new(&["budget", "name", ">value", ">over at", "mostly in"]);
    for (overrun, moment) in listed.iter().zip(budget::moments(model, &listed)) {
        let Overrun { budget, name, value, quality } = overrun;
        table.row([
            Cell::name(&budget.text),
            Cell::name(name),
            Cell::Figure(value.text(), value.number(), *quality),
            (model.has_timeline() && budget.kind != BudgetKind::Growth).then_some(moment).into(),
            main_phase(model, overrun).map(Cell::name).into(),
        ]);
    }
    Section::table("over-budget", "Over budget", table).with_rest(overruns.len(), listed.len())
}

/// The section as text, for an output that has no room for it.
pub fn as_text(model: &Model, overruns: &[Overrun]) -> String {
    document::text::render(&[section(model, overruns, Format::Text)])
}

/// The phase in which a function that is over has spent the most time. There is none if most of that
/// time was in other functions inside it.
fn main_phase<'a>(model: &'a Model, overrun: &Overrun) -> Option<&'a str> {
    let is_function = overrun.budget.kind == BudgetKind::Function;
    let paths = model.processes().iter().filter(|_| is_function).flat_map(|process| {
        let row = process.ledger.functions.get(&overrun.name);
        let paths = row.into_iter().flat_map(|row| &row.total.times.paths);
        paths.map(|&(path, cost)| (process.path(path), cost))
    });
    let &(path, _) = model.breakdown_flat(&Vec::from_iter(paths)).first()?;
    let FunctionTimes { cost, total, .. } = model.function(&overrun.name)?.times;
    (path != PathId::ROOT && cost.self_time.share_of(total) >= 0.5)
        .then(|| model.names.leaf_name(path))
}

/// Says what is over, who is at work on it and in which phase, and the hottest code if there are samples.
pub fn line(model: &Model, overrun: &Overrun) -> String {
    let (kind, name) = (overrun.budget.kind, &*overrun.name);
    let scope = CodeScope {
        function: (kind == BudgetKind::Function).then(|| name.into()),
        phase: matches!(kind, BudgetKind::Phase | BudgetKind::Growth)
            .then(|| PhaseFilter::named(&model.names, name)),
    };
    let is_in_it = |worker: &Worker<'_>| match (&scope.function, scope.phase) {
        (Some(_), _) => worker.open_functions().any(|(open, _)| open == name),
        (_, Some(phase)) => worker.open_phases().any(|(at, _)| phase.includes(&model.names, at)),
        _ => !worker.is_idle(),
    };
    let mut workers = Vec::from_iter(model.workers().into_iter().filter(is_in_it));
    workers.sort_by_key(|worker| Reverse(worker.elapsed()));
    let mut parts = vec![format!("over budget: {}", overrun.sentence())];
    parts.extend(workers.iter().take(NAMED_WORKERS).map(|worker| {
        format!("{} is in {}", text::name(&worker.label()), worker.open_spans_text())
    }));
    if workers.is_empty() && kind != BudgetKind::Rss {
        parts.extend(where_it_ran(model, overrun, scope.phase));
    }
    if let Some(hottest) = model.samples(&scope).symbols(Libraries::Folded).first() {
        let frame = model.profile().frame(hottest.hottest_frame());
        let (symbol, place) = (text::name(&frame.name), short_location(frame));
        parts.push(format!("the hottest code is `{symbol}` ({})", text::name(&place)));
    }
    parts.join("; ")
}

/// For a function or a `phase` that no worker is in any more: the function, its workers and its main phase.
fn where_it_ran(model: &Model, overrun: &Overrun, phase: Option<PhaseFilter>) -> Option<String> {
    let slowest_in_phase = FunctionQuery { phase, top: Some(1), ..FunctionQuery::default() };
    let function = match phase {
        Some(_) => model.rank_functions(slowest_in_phase).rows.pop()?,
        None => model.function(&overrun.name)?,
    };
    let workers = model.workers().into_iter().filter(|it| function.workers.contains(&it.number));
    let workers = Vec::from_iter(workers.take(NAMED_WORKERS).map(|it| it.label())).join(", ");
    let (name, workers) = (text::name(&function.name), text::name(&workers));
    Some(match (phase, main_phase(model, overrun)) {
        (Some(_), _) if overrun.budget.kind == BudgetKind::Growth => {
            format!("its slowest function is `{name}`, on {workers}")
        }
        (Some(_), _) => format!("the most of that in `{name}`, on {workers}"),
        (None, Some(main)) => format!("it ran on {workers}, mostly in {}", text::name(main)),
        (None, None) => format!("it ran on {workers}"),
    })
}

#[derive(Serialize)]
pub(super) struct OverrunJson<'a> {
    budget: &'a str,
    name: &'a str,
    value: BudgetValue,
    quality: &'static str,
    time_ns: Option<Nanos>,
}

pub(super) fn json<'a>(model: &Model, overruns: &'a [Overrun]) -> Vec<OverrunJson<'a>> {
    let rows = overruns.iter().zip(budget::moments(model, overruns));
    rows.map(|(overrun, moment)| OverrunJson {
        budget: &overrun.budget.text,
        name: &overrun.name,
        value: overrun.value,
        quality: overrun.quality.word(),
        time_ns: model.has_timeline().then_some(moment),
    })
    .collect()
}
