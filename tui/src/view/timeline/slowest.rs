//! The list of the slowest single spans, below the charts.

use std::ops::Range;

use phasetop_ledger::{Nanos, PathId};
use phasetop_model::model::{Model, PhaseFilter};
use phasetop_model::timeline::{SpanFilter, SpanId};
use phasetop_output::report::spans::{self, SpanRow};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::ui::{DrawnRows, Ui};
use crate::view::canvas::{Canvas, Scene};
use crate::view::table::TableColumn;

const MOST_ROWS: usize = 100;

/// Finding the rows takes a pass over all spans, so they are kept until the run or the focus changes.
#[derive(Default)]
pub(super) struct SlowestList {
    pub rows: Vec<SpanRow>,
    found_for: Option<SlowestQuery>,
}

#[derive(PartialEq)]
struct SlowestQuery {
    extent: Range<Nanos>,
    function: Option<String>,
    phase: Option<PhaseFilter>,
    part_of_name: String,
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
        let wanted = Some(SlowestQuery {
            extent: model.extent(),
            function: filter.function.map(Into::into),
            phase: filter.phase,
            part_of_name: filter.part_of_name.into(),
        });
        if self.found_for == wanted {
            return;
        }
        self.rows = spans::rows(model, filter, MOST_ROWS);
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
        let title = spans::title(scene.model, filter(scene.ui));
        let note = if selected.is_some() { "enter jumps to one" } else { "l selects one" };
        let inner = canvas.panel(area, &title, &[note.into()]);
        if self.rows.is_empty() {
            canvas.explain(inner, "There is no such span, or none was kept.");
            return DrawnRows::default();
        }
        let [length, start, worker, function, phase] = spans::fields(scene.model);
        let fitting = |field, widths| TableColumn::fitting(field, &self.rows, widths);
        let with_ink = |row: &SpanRow, mut name: Line<'static>| {
            if row.path != PathId::ROOT {
                name.spans.splice(..0, [scene.ink(row.path).cells(1), Span::raw(" ")]);
            }
            name
        };
        let columns = vec![
            TableColumn::of(length, 8).sorted_by(true),
            fitting(start, 6..=12),
            fitting(worker, 6..=12).at_most(30).optional(1),
            fitting(function, 8..=24).at_most(usize::from(inner.width) * 2 / 5),
            fitting(phase, 5..=16).decorated(2, with_ink),
        ];
        canvas.table(inner, columns, &self.rows, selected)
    }
}
