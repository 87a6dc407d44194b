//! The watched command's own output.

use phasetop_text::text;
use phasetop_text::units::counted;
use ratatui::layout::Rect;

use super::canvas::{Canvas, Scene};
use super::interface::{NO_MATCH, View, ViewKind};
use crate::ui::{Scroll, ViewId};

pub const VIEW: ViewKind = ViewKind {
    id: ViewId::OUTPUT,
    is_offered: |model| model.command().is_some(),
    create: |_| Box::new(OutputView),
};

struct OutputView;

impl View for OutputView {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        canvas.drawn.lines = Some(draw_panel(scene, area, scene.ui.lines_back(), canvas));
    }
}

/// Shows the lines that end `lines_back` before the last.
pub fn draw_panel(
    scene: Scene<'_>,
    area: Rect,
    lines_back: usize,
    canvas: &mut Canvas<'_>,
) -> Scroll {
    let output = &scene.ui.screen_only.output;
    let mut lines = Vec::from_iter(output.lines());
    if scene.ui.view() == VIEW.id && !scene.ui.filter().is_empty() {
        let matches = scene.ui.matcher();
        lines.retain(|line| matches(&text::output_line(line)));
    }
    let total = counted(output.count(), "line", "lines");
    let notes = [format!("{total}, printed when you leave"), total];
    let inner = canvas.panel(area, "Output", if output.is_captured { &notes } else { &[] });
    if !output.is_captured {
        canvas.explain(inner, "A recording does not hold the command's output.");
    } else if output.lines().is_empty() {
        canvas.explain(inner, "The command has printed nothing.");
    } else if lines.is_empty() {
        canvas.explain(inner, NO_MATCH);
    }
    let shown = usize::from(inner.height).min(lines.len());
    let first = (lines.len() - shown).saturating_sub(lines_back);
    for (row, line) in lines[first..first + shown].iter().enumerate() {
        canvas.line(inner, row, text::output_line(line));
    }
    Scroll { area, shown, all: lines.len() }
}
