//! What keys and the mouse do in the timeline.

use std::ops::Range;

use phasetop_ledger::Nanos;
use phasetop_model::findings::Evidence;
use phasetop_model::model::{Model, Status};
use phasetop_model::range::TimeRange;
use phasetop_model::timeline::{self, NestedSpan, Step};
use ratatui::layout::{Position, Rect};

use super::state::{Drag, TimelineView};
use super::window::Window;
use crate::ui::Direction::{self, Back, Forward};
use crate::ui::{Action, DrawnTimeline, Effect, Gesture, Ui, ViewId};
use crate::view::canvas::{Canvas, Scene};
use crate::view::interface::{View, ViewContext, ViewKind};

pub const VIEW: ViewKind = ViewKind {
    id: ViewId::TIMELINE,
    is_offered: |model| {
        model.has_timeline()
            && model.processes().iter().any(|process| !process.ledger.workers().is_empty())
    },
    create: |_| Box::new(TimelineView::default()),
};

/// A key zooms by this factor, and a notch of the wheel by the second.
const KEY_ZOOM: f64 = 2.0;
const WHEEL_ZOOM: f64 = 1.4;
/// A key pans by this part of the window.
const PAN_STEP: f64 = 0.2;

impl View for TimelineView {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        self.draw_picture(scene, area, canvas);
    }

    fn observe(&mut self, model: &Model, ui: &mut Ui) {
        if ui.view() == ViewId::TIMELINE {
            self.slowest.refresh(model, ui);
            if self.is_in_list && self.slowest.position_of(self.selected).is_none() {
                self.move_in_list(Back, 0, model);
            }
        }
    }

    fn reveal(&mut self, evidence: &Evidence, _: &Model, _: &mut Ui) {
        let (selected, range) = match evidence {
            Evidence::Span(span, range) => (Some(*span), range),
            Evidence::Workers(range) => (None, range),
            _ => return,
        };
        let window = Window::around(range.clone());
        *self = Self { window, selected, follows_selection: true, ..Self::default() };
    }

    fn act(&mut self, action: Action, context: &mut ViewContext<'_>) -> Option<Effect> {
        let (model, range) = (context.model, self.window.range(context.model));
        let length = range.end - range.start;
        if let Some(drawn) = &context.drawn.timeline {
            self.first_worker = drawn.workers.start;
        }
        match action {
            Action::Filter => {
                (self.is_in_list, self.selected) = (true, None);
                return None;
            }
            Action::Slowest => self.toggle_list(context),
            Action::Step(direction) if self.is_in_list => self.move_in_list(direction, 1, model),
            Action::Leap(direction) if self.is_in_list => self.move_in_list(direction, 10, model),
            Action::Jump(direction) if self.is_in_list => {
                self.move_in_list(direction, usize::MAX, model)
            }
            Action::Step(direction) => self.step_across(direction, model),
            Action::StepSpan(direction) => self.step_along(direction, context),
            Action::Open | Action::MarkSpan if self.selected_span(model).is_none() => {
                context.ui.notify("Select a span first, with ↓ or a click");
            }
            Action::Open => self.zoom_to_selected(model),
            Action::Close if context.ui.has_way_back() || !context.ui.filter().is_empty() => {
                (self.is_in_list, self.selected) = (false, None);
                return None;
            }
            Action::Close if self.is_in_list => self.is_in_list = false,
            Action::Close => drop(self.selected.take()?),
            Action::Zoom(direction) => self.zoom(direction, model),
            Action::ZoomOut => self.window = Window::Whole,
            Action::Scrub(Back) => {
                self.window = self.window.moved_to(range.start - length.scaled(PAN_STEP), model)
            }
            Action::Scrub(Forward) => {
                self.window = self.window.moved_to(range.start + length.scaled(PAN_STEP), model)
            }
            Action::Jump(Back) => self.window = self.window.moved_to(Nanos::ZERO, model),
            Action::Jump(Forward) => self.window = self.window.moved_to(Nanos::MAX, model),
            Action::Leap(direction) | Action::ScrollWorkers(direction) => {
                self.scroll_workers(direction, usize::MAX, context.drawn.timeline.as_ref()?);
            }
            Action::CriticalPath if model.critical_path().next().is_none() => {
                context.ui.notify("Only a build, or a run with dependencies, has a critical path");
            }
            Action::CriticalPath => self.lights_critical_path ^= true,
            Action::MarkWindow => return Some(self.mark(range)),
            Action::MarkSpan => return Some(self.mark(self.selected_span(model)?.1.range())),
            _ => return None,
        }
        Some(Effect::None)
    }

    fn click(&mut self, at: Position, context: &mut ViewContext<'_>) -> Option<Effect> {
        let (model, drawn) = (context.model, context.drawn.timeline.as_ref()?);
        self.first_worker = drawn.workers.start;
        if let Some(row) = drawn.list.row_at(at).and_then(|row| self.slowest.rows.get(row)) {
            (self.selected, self.window) = (Some(row.id), Window::around(row.range.clone()));
            (self.is_in_list, self.follows_selection) = (false, true);
        } else if drawn.ruler.contains(at) {
            let pressed = drawn.moment_at(at.x);
            self.drag = Some(Drag::Marking { pressed, reached: pressed });
        } else if drawn.plot.contains(at) {
            self.drag = Some(Drag::Panning {
                column: at.x,
                start: self.window.range(model).start,
                has_moved: false,
            });
        } else {
            return None;
        }
        Some(Effect::None)
    }

    fn gesture(
        &mut self,
        gesture: Gesture,
        at: Position,
        context: &mut ViewContext<'_>,
    ) -> Option<Effect> {
        let (model, drawn) = (context.model, context.drawn.timeline.as_ref()?);
        match (gesture, &mut self.drag) {
            (Gesture::Wheel(direction), _) if drawn.plot.contains(at) => {
                let factor = if direction == Back { 1.0 / WHEEL_ZOOM } else { WHEEL_ZOOM };
                self.window = self.window.zoomed(factor, drawn.moment_at(at.x), model);
            }
            (Gesture::Wheel(direction), _) if drawn.list.area.contains(at) => {
                self.is_in_list = true;
                self.move_in_list(direction, 1, model);
            }
            (Gesture::Wheel(direction), _) => self.scroll_workers(direction, 1, drawn),
            (Gesture::Drag, Some(Drag::Marking { reached, .. })) => {
                *reached = drawn.moment_at(at.x)
            }
            (Gesture::Drag, Some(Drag::Panning { column, start, has_moved })) => {
                let time = |columns: u16| drawn.grid.cell.scaled(columns.into());
                let start =
                    *start + time(column.saturating_sub(at.x)) - time(at.x.saturating_sub(*column));
                *has_moved = true;
                self.window = self.window.moved_to(start, model);
            }
            (Gesture::Drag, None) => {}
            (Gesture::Release, _) => match self.drag.take()? {
                Drag::Marking { pressed, reached } => {
                    return Some(self.mark(pressed.min(reached)..pressed.max(reached)));
                }
                Drag::Panning { has_moved: false, .. } => self.select_at(at, drawn, model),
                Drag::Panning { .. } => {}
            },
        }
        Some(Effect::None)
    }
}

impl TimelineView {
    fn toggle_list(&mut self, context: &mut ViewContext<'_>) {
        // The key works in every view, and then always opens the list.
        self.is_in_list = !self.is_in_list || context.drawn.timeline.is_none();
    }

    fn move_in_list(&mut self, direction: Direction, steps: usize, model: &Model) {
        let (rows, at) = (&self.slowest.rows, self.slowest.position_of(self.selected));
        let at = at.map_or(0, |at| direction.moved(at, steps, rows.len() - 1));
        if let Some(row) = rows.get(at) {
            (self.selected, self.follows_selection) = (Some(row.id), true);
            self.window = self.window.showing(row.range.clone(), model);
        }
    }

    /// Goes to the span around or inside the selected one, and past the last of those to the next worker.
    fn step_across(&mut self, direction: Direction, model: &Model) {
        let (workers, window) = (self.workers(model), self.window.range(model));
        let from = self.selected_span(model);
        let Some((worker, span)) =
            from.filter(|(_, span)| span.start < window.end && span.end() >= window.start)
        else {
            let mut shown = workers.iter().skip(self.first_worker);
            let first = shown.find_map(|&worker| timeline::span_near(worker, window.clone(), 0));
            return self.select_if_found(first, model);
        };
        let within = timeline::step(
            worker,
            &span,
            if direction == Back { Step::Outward } else { Step::Inward },
        );
        let at = workers.iter().position(|other| other.number == worker.number).unwrap_or(0);
        let during = span.start.max(window.start)..(span.end() + Nanos(1)).min(window.end);
        let near = |&worker: &_| {
            timeline::span_near(worker, during.clone(), 0)
                .or_else(|| timeline::span_near(worker, window.clone(), 0))
        };
        let next = within.or_else(|| match direction {
            Back => workers.iter().take(at).rev().find_map(near),
            Forward => workers.iter().skip(at + 1).find_map(near),
        });
        self.select_if_found(next, model);
    }

    fn step_along(&mut self, direction: Direction, context: &mut ViewContext<'_>) {
        self.is_in_list = false;
        let Some((worker, span)) = self.selected_span(context.model) else {
            return self.step_across(Forward, context.model);
        };
        match timeline::step(
            worker,
            &span,
            if direction == Back { Step::Earlier } else { Step::Later },
        ) {
            Some(next) => self.select(&next, context.model),
            None => context.ui.notify("This row has no further span that way"),
        }
    }

    fn select_if_found(&mut self, span: Option<NestedSpan<'_>>, model: &Model) {
        if let Some(span) = span {
            self.select(&span, model);
        }
    }

    /// A click selects a span, and a second click zooms to it.
    fn select_at(&mut self, at: Position, drawn: &DrawnTimeline, model: &Model) {
        let clicked = drawn.spans.iter().rfind(|(place, _)| place.contains(at)).map(|&(_, id)| id);
        self.is_in_list = false;
        if std::mem::replace(&mut self.selected, clicked) == clicked {
            self.zoom_to_selected(model);
        }
    }

    fn zoom_to_selected(&mut self, model: &Model) {
        if let Some((_, span)) = self.selected_span(model) {
            self.window = Window::around(span.range());
            (self.is_in_list, self.follows_selection) = (false, true);
        }
    }

    /// Zooms about the selected span if that is in sight, and else about the present or the middle.
    fn zoom(&mut self, direction: Direction, model: &Model) {
        let range = self.window.range(model);
        let middle = |range: Range<Nanos>| range.start + (range.end - range.start).scaled(0.5);
        let selected = self
            .selected_span(model)
            .map(|(_, span)| span.start.max(range.start)..span.end().min(range.end));
        let is_following = range.end == model.now() && model.status() == Status::Running;
        let fixed = match selected.filter(|visible| visible.start <= visible.end) {
            Some(visible) => middle(visible),
            None if is_following => range.end,
            None => middle(range),
        };
        self.window = self.window.zoomed(
            if direction == Back { 1.0 / KEY_ZOOM } else { KEY_ZOOM },
            fixed,
            model,
        );
    }

    /// Scrolls by `steps` workers, or by a screenful if that is less.
    fn scroll_workers(&mut self, direction: Direction, steps: usize, drawn: &DrawnTimeline) {
        let last = drawn.all_workers - drawn.workers.len();
        self.first_worker =
            direction.moved(drawn.workers.start, steps.min(drawn.workers.len()), last);
        self.follows_selection = false;
    }

    /// Asks for every view to be narrowed to `range`, unless that is empty.
    fn mark(&mut self, range: Range<Nanos>) -> Effect {
        let Ok(range) = TimeRange::new(range.start, Some(range.end)) else { return Effect::None };
        (self.window, self.selected, self.is_in_list) = (Window::Whole, None, false);
        Effect::Narrow(Some(range))
    }
}
