//! The list of the slowest single spans, below the charts.

use std::ops::Range;

use phasetop_ledger::{Nanos, PathId};
use phasetop_model::model::{Model, PhaseFilter};
use phasetop_model::timeline::{SlowSpan, SpanFilter, SpanId, slowest_spans};
use phasetop_text::text;
use phasetop_text::units::moment;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::ui::{DrawnRows, Ui};
use crate::view::canvas::{Canvas, Scene};
use crate::view::table::{NameColumn, TableColumn, widest};

const MOST_ROWS: usize = 100;

pub(super) struct SlowestRow {
    pub id: SpanId,
    /// Where it is in the charts. For a span that was suspended, that is its longest stretch.
    pub range: Range<Nanos>,
    start: Nanos,
    length: String,
    worker: String,
    function: Option<String>,
    path: PathId,
}

/// Finding the rows takes a pass over all spans, so they are kept until the run or the focus changes.
#[derive(Default)]
pub(super) struct SlowestList {
    pub rows: Vec<SlowestRow>,
    found_for: Option<(Range<Nanos>, Option<String>, Option<PhaseFilter>, String)>,
}

fn filter(ui: &Ui) -> SpanFilter<'_> {
    SpanFilter {
        function: ui.focus().function(),
        phase: ui.functions().query().phase,
        part_of_name: ui.filter().trim(),
    }
}

impl SlowestList {
    pub fn refresh(&mut self, model: &Model, ui: &Ui) {
        let filter = filter(ui);
        let wanted = Some((
            model.extent(),
            filter.function.map(Into::into),
            filter.phase,
            ui.filter().into(),
        ));
        if self.found_for == wanted {
            return;
        }
        let row = |slow @ SlowSpan { worker, span, .. }| SlowestRow {
            id: span.id(),
            range: span.range(),
            start: slow.start,
            length: slow.length_text(),
            worker: text::name(&worker.label()).into(),
            function: span.function.map(Into::into),
            path: span.path,
        };
        self.rows = slowest_spans(model, filter, MOST_ROWS).into_iter().map(row).collect();
        // A file that is still loading may yet add spans within the same extent.
        self.found_for = wanted.filter(|_| ui.progress.is_none());
    }

    pub fn position_of(&self, selected: Option<SpanId>) -> Option<usize> {
        self.rows.iter().position(|row| Some(row.id) == selected)
    }

    pub fn draw(
        &self,
        scene: Scene<'_>,
        selected: Option<usize>,
        area: Rect,
        canvas: &mut Canvas<'_>,
    ) -> DrawnRows {
        let names = &scene.model.names;
        let title = format!("Slowest single spans{}", filter(scene.ui).label(names));
        let note = if selected.is_some() { "enter jumps to one" } else { "l selects one" };
        let inner = canvas.panel(area, &title, &[note.into()]);
        if self.rows.is_empty() {
            canvas.explain(inner, "There is no such span, or none was kept.");
            return DrawnRows::default();
        }
        let functions = || self.rows.iter().filter_map(|row| row.function.as_deref());
        let shortened = NameColumn::new(functions());
        let function = move |row: &SlowestRow, width| {
            row.function.as_ref().map(|name| shortened.fit(name, width)).unwrap_or_default().into()
        };
        let path = |row: &SlowestRow| text::path(names.path_names(row.path));
        let phase = |row: &SlowestRow, width: usize| {
            let (whole, room) = (path(row), width.saturating_sub(2));
            let name = if text::width(&whole) <= room {
                whole.into()
            } else {
                text::name(names.leaf_name(row.path))
            };
            let spans =
                [scene.ink(row.path).cells(1), Span::raw(format!(" {}", text::fit(&name, room)))];
            Line::from_iter(spans.into_iter().filter(|_| row.path != PathId::ROOT))
        };
        let start = |row: &SlowestRow| moment(row.start, scene.model.now().scaled(0.001));
        let (function_width, worker_width) =
            (widest(functions().map(text::name)), widest(self.rows.iter().map(|row| &row.worker)));
        let columns = [
            Some(
                TableColumn::number("length", 8, |row: &SlowestRow| row.length.clone())
                    .sorted_by(true),
            ),
            Some(TableColumn::number(
                "start",
                widest(self.rows.iter().map(start)).max(5) + 1,
                start,
            )),
            Some(
                TableColumn::text(" worker", worker_width.clamp(6, 12) + 2, |row: &SlowestRow| {
                    format!(" {}", row.worker)
                })
                .optional(1),
            ),
            (function_width > 0).then(|| {
                TableColumn::new("function", function_width.clamp(8, 24) + 1, function)
                    .growing_to((function_width + 1).min(usize::from(inner.width) * 2 / 5))
            }),
            Some(
                TableColumn::new("phase", 14, phase)
                    .growing_to(widest(self.rows.iter().map(path)) + 2),
            ),
        ];
        canvas.table(inner, columns.into_iter().flatten().collect(), &self.rows, selected)
    }
}
