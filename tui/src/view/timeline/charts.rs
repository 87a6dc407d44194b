//! Draws one worker's flame chart.

use phasetop_analysis::text;
use phasetop_analysis::timeline::{Chart, Filler, NestedSpan, SpanId, SpanKind, TimeGrid};
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use super::rows::WorkerChart;
use crate::view::axis::columns_of;
use crate::view::bar;
use crate::view::canvas::Canvas;
use crate::view::look::{BOLD, Colours, DIM, PLAIN};
use crate::view::palette::Ink;
use crate::view::scene::Scene;

/// Spans that are narrower than a column.
pub const SHORT: char = '┃';
/// Work of which the single spans were not kept.
pub const THINNED: char = '░';
/// The last cell of a span, which leaves a gap to the next.
const END: char = '▉';

/// Draws into `plot`, and gives the place of each span that it drew.
pub(super) fn draw(
    scene: Scene<'_>,
    WorkerChart { chart, shown, .. }: &WorkerChart<'_>,
    (grid, selected): (TimeGrid, Option<SpanId>),
    plot: Rect,
    canvas: &mut Canvas<'_>,
) -> Vec<(Rect, SpanId)> {
    for (column, &(row, filler)) in chart.fillers.iter().enumerate() {
        let ink = match filler {
            Filler::Nothing => continue,
            Filler::Idle => bar::IDLE,
            Filler::Short(path) => Ink { glyph: SHORT, ..scene.ink(path) },
            Filler::Thinned(path) => Ink { glyph: THINNED, ..scene.ink(path) },
        };
        if shown.contains(&row) {
            canvas.line(columns_of(plot, column..column + 1), row - shown.start, ink.cells(1));
        }
    }
    let is_selected = |span: &NestedSpan<'_>| selected.is_some_and(|id| id.is(span));
    let mut spans: Vec<&NestedSpan<'_>> =
        chart.spans.iter().filter(|span| shown.contains(&span.row)).collect();
    // A short span that is selected lies over its neighbours.
    spans.sort_by_key(|span| is_selected(span));
    let draw_span = |span: &NestedSpan<'_>| {
        let place =
            columns_of(plot, Chart::columns(grid, span)).rows().nth(span.row - shown.start)?;
        canvas.line(place, 0, span_line(scene, span, place.width.into(), is_selected(span)));
        Some((place, span.id()))
    };
    spans.into_iter().filter_map(draw_span).collect()
}

fn span_line(
    scene: Scene<'_>,
    span: &NestedSpan<'_>,
    cells: usize,
    is_selected: bool,
) -> Line<'static> {
    let label = span.label(&scene.model.names);
    let is_lit = scene.ui.focus().function().is_none_or(|function| span.function == Some(function));
    let style = match (span.kind, scene.look.colours) {
        _ if is_selected => BOLD.underlined(),
        _ if !is_lit => return outlined(&label, cells, '─', DIM),
        (SpanKind::Function, Colours::Many) => Style::new().fg(Color::Indexed(245)),
        (SpanKind::Function, _) => PLAIN.patch(DIM),
        (SpanKind::Phase | SpanKind::Both, _) => scene.ink(span.path).style,
    };
    let label = bar::best_label(&[&label], cells.saturating_sub(1)).unwrap_or_default();
    let rest = cells.saturating_sub(text::width(&label) + 1);
    // Without colours, every span looks like the selected one, so that one gets a pattern.
    let fill = if is_selected && scene.look.colours == Colours::None { '▒' } else { '█' };
    let body = Ink { glyph: fill, style: style.not_underlined() };
    Line::from(vec![
        Span::styled(label, style.reversed()),
        body.cells(rest),
        Ink { glyph: END, ..body }.cells(1),
    ])
}

/// A span that is not filled in: its name, and a line to its end.
fn outlined(label: &str, cells: usize, stroke: char, style: Style) -> Line<'static> {
    let label = bar::best_label(&[label], cells.saturating_sub(1)).unwrap_or_default();
    let rest = Ink { glyph: stroke, style }.cells(cells.saturating_sub(text::width(&label)));
    Line::from(vec![Span::styled(label, style), rest])
}
