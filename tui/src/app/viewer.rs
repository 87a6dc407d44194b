//! All of the screen's state, and the way from a key or a click to whatever handles it.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use phasetop_model::findings::Evidence;
use phasetop_model::model::Model;
use phasetop_output::report::Selection;
use ratatui::Frame;
use ratatui::layout::Position;

use super::update;
use crate::ui::{
    Action, Direction, Drawn, Effect, Gesture, Leaving, Overlay, Playback, SamplerRequest, Ui,
    ViewId,
};
use crate::view::{self, Theme, ViewContext, Views, findings, keys};

pub struct Viewer {
    ui: Ui,
    views: Views,
    /// The last picture. Keys and clicks act on it, and not on what the model has become since.
    drawn: Drawn,
}

impl Viewer {
    pub fn new(selection: &Selection) -> Self {
        Self { ui: Ui::new(selection), views: Views::new(selection), drawn: Drawn::default() }
    }

    pub fn ui(&self) -> &Ui {
        &self.ui
    }

    pub fn ui_mut(&mut self) -> &mut Ui {
        &mut self.ui
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>, model: &Model, playback: Playback, theme: Theme) {
        self.ui.observe(model, playback);
        self.views.observe(model, &mut self.ui);
        self.drawn = view::draw(frame, model, &self.ui, &self.views, theme, &self.drawn);
    }

    pub fn handle(&mut self, event: &Event, model: &Model, must_ask_to_quit: bool) -> Effect {
        match event {
            Event::Key(key) => self.key(key, model, must_ask_to_quit),
            Event::Mouse(mouse) if self.ui.overlay().is_none() => self.mouse(mouse, model),
            _ => Effect::None,
        }
    }

    fn key(&mut self, key: &KeyEvent, model: &Model, must_ask_to_quit: bool) -> Effect {
        self.ui.clear_notice();
        if self.ui.overlay() == Some(Overlay::ConfirmStops) {
            self.ui.set_overlay(None);
            match key.code {
                KeyCode::Char('y' | 'Y') if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                    return Effect::Sampler(SamplerRequest::AllowStops);
                }
                KeyCode::Char('n' | 'N') | KeyCode::Esc | KeyCode::Enter => return Effect::None,
                // Any other key declines too, and then does what it always does.
                _ => {}
            }
        }
        match (self.ui.overlay(), keys::action(key)) {
            (Some(Overlay::ConfirmQuit), Some(Action::Interrupt)) => {
                return Effect::Leave(Leaving::Quit);
            }
            (None, Some(Action::Quit)) | (_, Some(Action::Interrupt)) if must_ask_to_quit => {
                self.ui.set_overlay(Some(Overlay::ConfirmQuit));
            }
            (None, Some(action))
            | (_, Some(action @ (Action::Interrupt | Action::Suspend | Action::Repaint))) => {
                return self.act(action, model);
            }
            (None, None) => {}
            (Some(Overlay::Filter), _) => self.edit_filter(key),
            (Some(Overlay::ConfirmQuit), _) => match key.code {
                KeyCode::Char('y' | 'Y') => return Effect::Leave(Leaving::Quit),
                KeyCode::Char('n' | 'N') => return Effect::Leave(Leaving::KeepCommand),
                KeyCode::Esc => self.ui.set_overlay(None),
                _ => {}
            },
            (Some(Overlay::Help), Some(Action::Help)) => {
                self.ui.set_overlay(Some(Overlay::Columns))
            }
            (
                Some(Overlay::Help | Overlay::Columns | Overlay::Warnings | Overlay::ConfirmStops),
                _,
            ) => self.ui.set_overlay(None),
        }
        Effect::None
    }

    fn edit_filter(&mut self, key: &KeyEvent) {
        let (filter, has_control) = (self.ui.filter_mut(), key.modifiers == KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Char('u') if has_control => filter.clear(),
            KeyCode::Char(character) if !has_control => filter.push(character),
            KeyCode::Backspace => _ = filter.pop(),
            KeyCode::Enter | KeyCode::Up | KeyCode::Down => self.ui.set_overlay(None),
            KeyCode::Esc => {
                filter.clear();
                self.ui.set_overlay(None);
            }
            _ => {}
        }
    }

    fn act(&mut self, action: Action, model: &Model) -> Effect {
        if let Some(why) = keys::why_not_in(self.ui.view(), action) {
            self.ui.notify(why);
            return Effect::None;
        }
        if action == Action::Slowest && self.ui.view() != ViewId::TIMELINE {
            self.ui.visit(ViewId::TIMELINE);
        }
        if action == Action::Open
            && self.ui.view() == ViewId::FINDINGS
            && let Some(row) = self.drawn.selected_row()
            && let Some(evidence) = findings::evidence_of(row, &self.ui)
        {
            self.reveal(&evidence, model);
            return Effect::None;
        }
        let is_empty = Views::why_empty(model, self.ui.view()).is_some();
        let view = self.views.get_mut(self.ui.view());
        let context = &mut ViewContext { model, ui: &mut self.ui, drawn: &self.drawn };
        let effect = if is_empty { None } else { view.act(action, context) };
        effect.unwrap_or_else(|| update::act(action, context))
    }

    /// Goes to the evidence of a finding.
    fn reveal(&mut self, evidence: &Evidence, model: &Model) {
        self.ui.visit_unfiltered(findings::view_of(evidence));
        self.views.get_mut(self.ui.view()).reveal(evidence, model, &mut self.ui);
    }

    fn mouse(&mut self, mouse: &MouseEvent, model: &Model) -> Effect {
        let at = Position::new(mouse.column, mouse.row);
        let view = self.views.get_mut(self.ui.view());
        let context = &mut ViewContext { model, ui: &mut self.ui, drawn: &self.drawn };
        let gesture = match mouse.kind {
            MouseEventKind::ScrollUp => Some(Gesture::Wheel(Direction::Back)),
            MouseEventKind::ScrollDown => Some(Gesture::Wheel(Direction::Forward)),
            MouseEventKind::Drag(MouseButton::Left) => Some(Gesture::Drag),
            MouseEventKind::Up(MouseButton::Left) => Some(Gesture::Release),
            _ => None,
        };
        if let Some(effect) = gesture.and_then(|gesture| view.gesture(gesture, at, context)) {
            return effect;
        }
        let outcome = match mouse.kind {
            MouseEventKind::ScrollUp => update::wheel(at, Direction::Back, context),
            MouseEventKind::ScrollDown => update::wheel(at, Direction::Forward, context),
            MouseEventKind::Down(MouseButton::Left) => match view.click(at, context) {
                Some(effect) => return effect,
                None => update::click(at, context),
            },
            _ => return Effect::None,
        };
        match outcome {
            update::Mouse::Done(effect) => effect,
            update::Mouse::SameAs(action) => self.act(action, model),
        }
    }
}
