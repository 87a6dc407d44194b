//! The slowest single spans, as a section and as JSON.

use std::ops::Range;

use phasetop_ledger::{Nanos, PathId};
use phasetop_model::model::{FunctionQuery, Model, WorkerNumber};
use phasetop_model::timeline::{SlowSpan, SpanFilter, SpanId, slowest_spans};
use phasetop_text::units::moment;
use serde::Serialize;

use crate::document::{Cell, ColumnSpec, Format, RowRole, Section, Table};

const COLUMNS: usize = 5;
const TEXT_ROWS: usize = 5;
/// The JSON has as many spans as functions, within these bounds.
const JSON_ROWS: std::ops::RangeInclusive<usize> = 20..=1000;

#[derive(Serialize)]
pub(super) struct JsonSpan<'a> {
    function: Option<&'a str>,
    path: Vec<&'a str>,
    worker: WorkerNumber,
    start_ns: Nanos,
    duration_ns: Nanos,
    quality: &'static str,
    open: bool,
    suspended: bool,
}

/// `--phase` picks spans as it picks functions, and so does one `--timing-focus`.
fn filter(query: FunctionQuery<'_>) -> SpanFilter<'_> {
    let function = match query.also {
        [function] if function != "*" => Some(function.as_str()),
        _ => None,
    };
    SpanFilter { function, phase: query.phase, ..SpanFilter::default() }
}

pub(super) fn json<'a>(model: &'a Model, query: FunctionQuery<'_>) -> Vec<JsonSpan<'a>> {
    let count = query.top.unwrap_or(usize::MAX).clamp(*JSON_ROWS.start(), *JSON_ROWS.end());
    let row = |slow @ SlowSpan { span, .. }: SlowSpan<'a>| JsonSpan {
        function: span.function,
        path: model.names.path_names(span.path),
        worker: span.worker,
        start_ns: slow.start,
        duration_ns: slow.length,
        quality: slow.quality.word(),
        open: span.is_open,
        suspended: slow.was_suspended(),
    };
    slowest_spans(model, filter(query), count).into_iter().map(row).collect()
}

/// One of the slowest spans. It borrows nothing, so the screen can keep it from picture to picture.
pub struct SpanRow {
    pub id: SpanId,
    /// Where it is in the timeline. For a span that was suspended, that is its longest stretch.
    pub range: Range<Nanos>,
    pub path: PathId,
    role: RowRole,
    cells: [Cell; COLUMNS],
}

pub fn rows(model: &Model, filter: SpanFilter<'_>, count: usize) -> Vec<SpanRow> {
    let row = |SlowSpan { worker, span, start, length, quality }| {
        let phase = (span.path != PathId::ROOT).then(|| model.names.leaf_name(span.path));
        let role = RowRole::Span { worker: worker.number, depth: span.row, start: span.start };
        let cells = [
            Cell::from(length).marked(quality),
            Cell::figure(moment(start, model.now().scaled(0.001).min(length)), start.0 as f64),
            Cell::name(&worker.label()),
            span.function.map(Cell::name).into(),
            phase.map(Cell::name).into(),
        ];
        SpanRow { id: span.id(), range: span.range(), path: span.path, role, cells }
    };
    slowest_spans(model, filter, count).into_iter().map(row).collect()
}

fn headings(model: &Model) -> [&'static str; COLUMNS] {
    [">length", ">start", "worker", model.function_words().0, "phase"]
}

pub fn fields<'a>(model: &Model) -> [ColumnSpec<'a, SpanRow>; COLUMNS] {
    std::array::from_fn(|at| {
        ColumnSpec::new(headings(model)[at], move |row: &SpanRow| row.cells[at].clone())
    })
}

pub fn title(model: &Model, filter: SpanFilter<'_>) -> String {
    format!("Slowest single spans{}", filter.label(&model.names))
}

pub(super) fn section(model: &Model, query: FunctionQuery<'_>, format: Format) -> Section {
    let mut table = Table::new(&headings(model));
    let most = format.rows(TEXT_ROWS);
    let rows = rows(model, filter(query), most + 1);
    // Only a page can be sorted and filtered, so only there could the table seem to have them all.
    let note = (format == Format::Page && rows.len() > most).then(|| {
        format!(
            "These are the {most} slowest. The others are left out, also when you sort or filter."
        )
    });
    for row in rows.into_iter().take(most) {
        table.row_as(Some(row.role), row.cells);
    }
    Section::table("slowest-single-spans", title(model, filter(query)), table).with_notes(note)
}
