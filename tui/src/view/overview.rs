//! The first view: the workers and RSS over time, and the slowest functions or the one in focus.

use phasetop_model::findings::Evidence;
use phasetop_model::model::{Model, RowGrouping};
use phasetop_output::report::resources::conflict_rows;
use ratatui::layout::Rect;

use super::canvas::{Canvas, Scene, below};
use super::focus::FocusPanel;
use super::functions::FunctionsPanel;
use super::growth::{self, SizedPhase};
use super::interface::{View, ViewKind};
use super::panels::{Demand, share_rows};
use super::workers::WorkersPanel;
use super::{locks, output, symbols, verbose};
use crate::ui::{ListId, RowKey, Ui, ViewId};

pub const VIEW: ViewKind =
    ViewKind { id: ViewId::OVERVIEW, is_offered: |_| true, create: |_| Box::new(Overview) };

/// In focus, the workers get only what is left once each panel below the function has so many rows.
const ROWS_BEFORE_WORKERS: u16 = 9;

/// It has no state of its own, because other views lead to its list and share its bars.
struct Overview;

impl View for Overview {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        match scene.ui.focus().function() {
            Some(function) => draw_focus(scene, function, area, canvas),
            None => draw_functions(scene, area, canvas),
        }
    }

    fn reveal(&mut self, evidence: &Evidence, model: &Model, ui: &mut Ui) {
        let Evidence::Function(name, path) = evidence else { return };
        ui.focus_on(name);
        let (Some(function), &Some(path)) = (model.function(name), path) else { return };
        let tree = model.fold_recursion(model.breakdown_tree(&function));
        let mut rows = tree.iter().map(|timer| timer.filter(&model.names, RowGrouping::Complete));
        // The last row that includes the path is the innermost.
        let row = rows.rfind(|row| row.includes(&model.names, path));
        ui.select(ListId::PHASES_IN_FOCUS, row.map(|row| RowKey::Phase(row, None)));
    }
}

fn draw_functions(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let phase = scene.ui.functions().query().phase;
    // In a phase that has sizes, its plot takes the place of the workers.
    let sized = phase.and_then(|phase| SizedPhase::of(scene.model, phase));
    let sized = sized.filter(|_| area.height >= 2 * growth::LEAST_HEIGHT);
    let functions = FunctionsPanel::new(scene, sized.as_ref().map_or(&[], |it| &it.outliers));
    let output_lines = scene.ui.screen_only.output.lines().len().min(usize::from(area.height / 8));
    let for_output = if output_lines == 0 || phase.is_some() { 0 } else { output_lines as u16 + 2 };
    let picture = match sized {
        Some(_) => Demand::new(growth::MOST_HEIGHT, 4).at_least(growth::LEAST_HEIGHT),
        None => {
            let weight = if phase.is_some() { 2 } else { 7 - u16::from(for_output > 0) };
            Demand::new(WorkersPanel::new(scene, area.height, true).height(), weight)
        }
    };
    let demands = [
        picture,
        locks::deadlocks_demand(scene, 8),
        Demand::table(functions.row_count(), 4),
        symbols::demand(scene, 2),
        Demand::new(for_output, 2).at_least(3),
    ];
    let [mut top, deadlocks, list, code, bottom] = share_rows(area, demands, 2);
    match &sized {
        Some(phase) => phase.draw(scene, top, canvas),
        None if top.is_empty() => {}
        None => top = WorkersPanel::new(scene, top.height, true).draw_within(top, canvas),
    }
    // The workers may not have used all of their rows.
    let rest = below(Rect { height: list.bottom() - area.y, ..area }, top.height);
    locks::draw_deadlocks(scene, Rect { height: deadlocks.height, ..rest }, canvas);
    functions.draw(below(rest, deadlocks.height), canvas);
    symbols::draw_panel(scene, code, canvas);
    output::draw_panel(scene, bottom, 0, canvas);
}

fn draw_focus(scene: Scene<'_>, name: &str, mut area: Rect, canvas: &mut Canvas<'_>) {
    let focus = FocusPanel::new(scene, name, area.width);
    let mut lines = scene.model.verbose_lines();
    lines.retain(|line| line.function == name);
    let is_verbose = scene.ui.focus().is_verbose_in(name);
    let for_lines = match verbose::line_count(&lines) {
        0 if !is_verbose => 0,
        lines => lines.clamp(1, 1000) as u16 + 2,
    };
    let conflicts = conflict_rows(scene.model, Some(name));
    let demands = [
        Demand::new(focus.height(), 6),
        Demand::table_if_any(conflicts.len(), 2),
        Demand::new(for_lines, 3),
        symbols::demand(scene, 2),
    ];
    let needed = focus.height()
        + demands[1..].iter().map(|it| it.wanted.min(ROWS_BEFORE_WORKERS)).sum::<u16>();
    // The cursor is on the bars, so they are shown for as long as it is.
    let spare =
        if scene.ui.cursor().is_some() { area.height } else { area.height.saturating_sub(needed) };
    let most = spare.min(area.height / 5 * 2);
    let workers = WorkersPanel::among(scene, focus.workers(), most);
    if workers.height() <= most {
        area = below(area, workers.draw_within(area, canvas).height);
    }
    let [upper, waits, middle, code] = share_rows(area, demands, 0);
    focus.draw(upper, canvas);
    locks::draw_conflicts(&conflicts, waits, canvas);
    verbose::draw(scene, name, &lines, middle, canvas);
    symbols::draw_panel(scene, code, canvas);
}
