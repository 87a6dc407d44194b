//! The phases view: the tree of paths, or one of the other summaries.

use std::sync::Arc;

use phasetop_model::budget::BudgetKind;
use phasetop_model::columns::{Column, Listing, SELF};
use phasetop_model::findings::Evidence;
use phasetop_model::model::{Model, PhaseFilter, RowGrouping, Timer};
use phasetop_output::report::rankings;
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::baseline;
use super::canvas::{Canvas, Scene};
use super::columns::Columns;
use super::growth::{self, SizedPhase};
use super::interface::{View, ViewContext, ViewKind};
use super::panels::{Demand, share_rows};
use super::table::{TableColumn, widest_cell};
use super::theme::{DIM, OVER_BUDGET};
use crate::ui::{Action, Direction, Effect, ListId, RowKey, Ui, ViewId};

pub const VIEW: ViewKind = ViewKind {
    id: ViewId::PHASES,
    is_offered: |_| true,
    create: |selection| {
        let summary = selection.summary.unwrap_or(RowGrouping::Complete);
        Box::new(PhasesView { summary, folds: selection.summary.is_none(), has_seen_data: false })
    },
};

const LIST: ListId = ListId("phases");

struct PhasesView {
    summary: RowGrouping,
    /// Recursion is folded in the trees. As in a report, `--summary` asks for every path.
    folds: bool,
    has_seen_data: bool,
}

impl View for PhasesView {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let (model, summary) = (scene.model, self.summary);
        let (mut timers, matches) = (self.timers(model), scene.ui.matcher());
        if !scene.ui.filter().is_empty() {
            let is_listed = |timer: &&Timer| matches(model.names.leaf_name(timer.path));
            timers = timers.iter().filter(is_listed).cloned().collect();
        }
        let key = |timer: &Timer| RowKey::Phase(timer.filter(&model.names, summary), timer.worker);
        // The plot's room stays the same whichever row is selected, so that the rows do not jump.
        let wanted = if model.growth().phases().is_empty() { 0 } else { growth::MOST_HEIGHT };
        let plot = Demand::new(wanted, 1).at_least(growth::LEAST_HEIGHT);
        let [area, plot] = share_rows(area, [Demand::table(timers.len(), 2), plot], 0);
        let selected = timers.iter().find(|timer| Some(&key(timer)) == scene.ui.selected(LIST));
        let selected = selected.or(timers.first()).filter(|_| !plot.is_empty());
        match selected.map(|timer| SizedPhase::of(model, timer.filter(&model.names, summary))) {
            Some(Some(phase)) => phase.draw(scene, plot, canvas),
            Some(None) => {
                let inner = canvas.panel(plot, "Time against size", &[]);
                canvas.explain(inner, "The selected phase has not run in a function with a size.");
            }
            None => {}
        }
        let inner = canvas.panel(area, "Phases", &[summary.label().into()]);
        if timers.is_empty() && scene.ui.filter().is_empty() {
            return canvas.explain(inner, "No phase has been opened.");
        }
        canvas.list(
            scene,
            (LIST, inner),
            columns(scene, &timers, summary, inner.width < 96),
            &timers,
            key,
        );
    }

    /// A log opens in this view, because it has none of the moments that the overview draws.
    fn observe(&mut self, model: &Model, ui: &mut Ui) {
        if model.has_data() && !self.has_seen_data && !model.has_timeline() {
            ui.show(VIEW.id);
        }
        self.has_seen_data |= model.has_data();
    }

    /// A finding's figure is for all of a phase, so the rows are added up by name if it has several.
    fn reveal(&mut self, evidence: &Evidence, model: &Model, ui: &mut Ui) {
        let &Evidence::Phase(Some(phase)) = evidence else { return ui.select(LIST, None) };
        let mut rows = self.timers(model).to_vec();
        rows.retain(|timer| model.names.phase_of(timer.path) == phase);
        let row = match &rows[..] {
            [only] => RowKey::Phase(only.filter(&model.names, self.summary), only.worker),
            _ => {
                self.summary = RowGrouping::Name;
                RowKey::Phase(PhaseFilter::Phase(phase), None)
            }
        };
        ui.select(LIST, Some(row));
    }

    fn act(&mut self, action: Action, _: &mut ViewContext<'_>) -> Option<Effect> {
        match action {
            Action::Summary => {
                self.summary = Direction::Forward.cycled(&RowGrouping::ALL, self.summary)
            }
            _ => return None,
        }
        Some(Effect::None)
    }
}

impl PhasesView {
    fn timers(&self, model: &Model) -> Arc<[Timer]> {
        model.shared_timers(self.summary, self.folds)
    }
}

fn columns<'a>(
    scene: Scene<'a>,
    timers: &[Timer],
    summary: RowGrouping,
    is_narrow: bool,
) -> Vec<TableColumn<'a, Timer>> {
    let share_after_self = |column: &Column| {
        column.is(&SELF).then(|| {
            TableColumn::of(rankings::self_share(scene.model), 5).headed("self%").optional(2)
        })
    };
    let mut columns = Vec::new();
    if summary == RowGrouping::Thread {
        let worker = rankings::worker(scene.model, |timer: &Timer| timer.worker);
        columns.push(TableColumn::fitting(worker, timers, 6..=12).at_most(30));
    }
    columns.push(name_column(scene, timers, summary));
    // Without the space before their units, all the times fit in 80 columns.
    let shared = Columns { is_narrow, ..Columns::new(timers, Timer::totals) };
    let after_total = columns.len() + 1;
    columns.extend(shared.all(Listing::Phases, share_after_self));
    // A worker does not get the same share of the work in each run, so it has no counterpart.
    if summary != RowGrouping::Thread {
        let compared = baseline::columns(scene, move |against, timer: &Timer| {
            against.phase(timer, timer.filter(&scene.model.names, summary))
        });
        columns.splice(after_total..after_total, compared);
    }
    columns.extend(growth::exponent_column(scene));
    columns.extend(location_column(scene, timers).map(|column| column.optional(9)));
    columns
}

/// Where each phase is opened in the source, if that is known of any.
pub fn location_column<'a>(scene: Scene<'a>, timers: &[Timer]) -> Option<TableColumn<'a, Timer>> {
    let place = rankings::location(scene.model);
    // A space parts it from the numbers on its left.
    let (heading, longest) = (format!(" {}", place.heading()), widest_cell(&place, timers) + 1);
    let cell = move |timer: &Timer| format!(" {}", place.cell(timer).text());
    (longest > 1)
        .then(|| TableColumn::text(&heading, longest.clamp(9, 26), cell).growing_to(longest))
}

/// The phase's glyph and name, indented in a tree.
pub fn name_column<'a>(
    scene: Scene<'a>,
    timers: &[Timer],
    summary: RowGrouping,
) -> TableColumn<'a, Timer> {
    let model = scene.model;
    let is_over = move |timer: &Timer| {
        let name = model.names.leaf_name(timer.path);
        scene.ui.is_over_budget(&[BudgetKind::Phase, BudgetKind::Growth], name)
    };
    let parts = move |timer: &Timer| {
        let name = text::name(model.names.leaf_name(timer.path));
        // A filter leaves out the rows above, so an indent would not say where a phase is.
        let is_flat = summary == RowGrouping::Partial || !scene.ui.filter().is_empty();
        match &timer.scope[..] {
            &[.., outer] if is_flat => {
                (0, format!("{} › {name}", text::name(model.names.phase_name(outer))))
            }
            scope => (scope.len(), name.into_owned()),
        }
    };
    let needed = |timer: &Timer| {
        let (depth, name) = parts(timer);
        2 * depth + 2 + text::width(&name) + if timer.recurs { rankings::RECURS.len() } else { 0 }
    };
    let longest = timers.iter().take(2000).map(needed).max().unwrap_or(0);
    let cell = move |timer: &Timer, width: usize| {
        let (depth, name) = parts(timer);
        // A narrow column spends less on each level.
        let indent = (depth * if width >= longest { 2 } else { 1 }).min(width / 2);
        let name = fit_name(&name, width.saturating_sub(indent + 2));
        let has_room = indent + 2 + text::width(&name) + rankings::RECURS.len() <= width;
        Line::from(vec![
            Span::raw(" ".repeat(indent)),
            scene.ink(timer.path).cells(1),
            match is_over(timer) {
                true => Span::styled(format!("!{name}"), OVER_BUDGET),
                false => Span::raw(format!(" {name}")),
            },
            Span::styled(if timer.recurs && has_room { rankings::RECURS } else { "" }, DIM),
        ])
    };
    TableColumn::new("phase", longest.clamp(11, 30), cell).growing_to(longest.min(70))
}
