//! The slowest single spans, as a section and as JSON.

use phasetop_ledger::{Nanos, PathId};
use phasetop_model::model::{FunctionQuery, Model, WorkerNumber};
use phasetop_model::timeline::{SlowSpan, SpanFilter, slowest_spans};
use phasetop_text::units::moment;
use serde::Serialize;

use crate::document::{Cell, Format, RowRole, Section, Table};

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

pub(super) fn section(model: &Model, query: FunctionQuery<'_>, format: Format) -> Section {
    let title = format!("Slowest single spans{}", filter(query).label(&model.names));
    let mut table = Table::new(&[">length", ">start", "worker", "function", "phase"]);
    for slow in slowest_spans(model, filter(query), format.rows(TEXT_ROWS)) {
        let SlowSpan { worker, span, start, length, quality } = slow;
        let phase = (span.path != PathId::ROOT).then(|| model.names.leaf_name(span.path));
        let role = RowRole::Span { worker: worker.number, depth: span.row, start: span.start };
        let cells = [
            Cell::from(length).marked(quality),
            Cell::figure(moment(start, model.now().scaled(0.001).min(length)), start.0 as f64),
            Cell::name(&worker.label()),
            span.function.map(Cell::name).into(),
            phase.map(Cell::name).into(),
        ];
        table.row_as(Some(role), cells);
    }
    Section::table("slowest-single-spans", title, table)
}
