//! The first view: the workers and RSS over time, and the slowest functions or the one in focus.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::canvas::{Canvas, Scene, below};
use super::growth::{self, SizedPhase};
use super::interface::{View, ViewKind};
use super::workers::WorkersPanel;
use super::{deadlocks, focus, functions, output, symbols};
use crate::ui::ViewId;

pub const VIEW: ViewKind =
    ViewKind { id: ViewId::OVERVIEW, is_offered: |_| true, create: |_| Box::new(Overview) };

/// A panel between the workers and the functions, which is there only while it has something to show.
struct Panel {
    /// The height that it would like, with its frame, or 0.
    height: fn(Scene<'_>) -> u16,
    draw: fn(Scene<'_>, Rect, &mut Canvas<'_>),
}

/// From the top down. Together they get at most half of what the workers leave.
const PANELS: &[Panel] = &[Panel { height: deadlocks::height, draw: deadlocks::draw }];

/// With less room than this under the workers, verbose lines take the place of the hottest code.
const ROWS_FOR_LINES_AND_CODE: u16 = 28;

/// It has no state of its own, because other views lead to its list and share its bars.
struct Overview;

impl View for Overview {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let focused = scene.ui.focus().function();
        let output_lines =
            scene.ui.screen_only.output.lines().len().min(usize::from(area.height / 8)) as u16;
        let for_output = if output_lines == 0 || focused.is_some() { 0 } else { output_lines + 2 };
        let [area, bottom] = Layout::vertical([Fill(1), Length(for_output)]).areas(area);
        output::draw_panel(scene, bottom, 0, canvas);

        // In a phase that has sizes, its plot takes the place of the workers.
        let phase = scene.ui.functions().query().phase.filter(|_| focused.is_none());
        let height = (area.height * 3 / 5).min(growth::MOST_HEIGHT);
        let sized = phase.and_then(|phase| SizedPhase::of(scene.model, phase));
        if let Some(phase) = sized.filter(|_| height >= growth::LEAST_HEIGHT) {
            phase.draw(scene, Rect { height, ..area }, canvas);
            let rest = symbols::draw_panel(scene, below(area, height), canvas);
            return functions::draw(scene, &phase.outliers, rest, canvas);
        }
        let share = if focused.is_some() { 0.45 } else { 0.65 };
        let workers = WorkersPanel::new(scene, (f64::from(area.height) * share) as u16, true);
        let [top, rest] = Layout::vertical([Length(workers.height()), Fill(1)]).areas(area);
        workers.draw(top, canvas);
        // The user has asked for the verbose lines, whereas the code has a view of its own.
        let is_verbose = focused.is_some_and(|name| scene.ui.focus().is_verbose_in(name));
        let mut rest = match is_verbose && rest.height < ROWS_FOR_LINES_AND_CODE {
            true => rest,
            false => symbols::draw_panel(scene, rest, canvas),
        };
        if let Some(function) = focused {
            return focus::draw(scene, function, rest, canvas);
        }
        let mut room = rest.height / 2;
        for panel in PANELS {
            if let height @ 3.. = (panel.height)(scene).min(room) {
                (panel.draw)(scene, Rect { height, ..rest }, canvas);
                (rest, room) = (below(rest, height), room - height);
            }
        }
        functions::draw(scene, &[], rest, canvas);
    }
}
