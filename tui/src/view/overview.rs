//! The first view: the workers, RSS, and the slowest functions or the one in focus.

use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};

use super::canvas::Canvas;
use super::interface::{View, ViewKind};
use super::scene::Scene;
use super::{focus, functions, graph, output, symbols, workers};
use crate::ui::ViewId;

pub const VIEW: ViewKind =
    ViewKind { id: ViewId::OVERVIEW, is_offered: |_| true, create: |_| Box::new(Overview) };

/// It has no state of its own, because other views lead to its list and share its bars.
struct Overview;

impl View for Overview {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let is_focused = scene.ui.focus().function().is_some();
        let output_lines =
            scene.model.output.lines().len().min(usize::from(area.height / 8)) as u16;
        let output_height = if output_lines == 0 || is_focused { 0 } else { output_lines + 2 };
        let most_for_workers =
            (area.height - output_height.min(area.height)) * if is_focused { 4 } else { 5 } / 10;
        let heights =
            [Length(workers::height(scene).min(most_for_workers)), Fill(1), Length(output_height)];
        let [top, middle, bottom] = Layout::vertical(heights).areas(area);
        workers::draw(scene, top, canvas);
        output::draw_panel(scene, bottom, 0, canvas);
        let middle = symbols::draw_panel(scene, middle, canvas);
        if let Some(function) = scene.ui.focus().function() {
            return focus::draw(scene, function, middle, canvas);
        }
        // A tall screen gives both the whole width: the graph gains detail, and long names fit.
        let [graph, list] = if middle.height >= 22 {
            Layout::vertical([Percentage(35), Fill(1)]).areas(middle)
        } else {
            Layout::horizontal([Percentage(30), Fill(1)]).areas(middle)
        };
        graph::draw_rss(scene, graph, canvas);
        functions::draw(scene, list, canvas);
    }
}
