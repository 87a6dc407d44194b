//! What each key and click does to the state. It goes by the picture that the user last saw.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use phasetop_analysis::model::{Model, Sort, Summary};
use phasetop_protocol::Nanos;
use ratatui::layout::Position;

use super::keymap::{self, Action, Way};
use super::state::MOST_TOP;
use super::{Leaving, List, Overlay, Page, Playback, RowKey, Transport, Ui, Window};
use crate::view::Drawn;

const TOPS: [usize; 9] = [1, 5, 10, 20, 50, 100, 500, 1000, MOST_TOP];
const WINDOWS_MS: [u64; 14] = [
    10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 60_000, 120_000, 300_000, 900_000, 3_600_000,
    14_400_000,
];
/// An arrow key seeks by this part of the recording.
const SEEK_STEP: f64 = 0.02;
const WHEEL_ROWS: usize = 3;

/// What only the loop can do.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Leave(Leaving),
    Suspend,
    Repaint,
    Transport(Transport),
    Save,
}

pub fn handle(
    ui: &mut Ui,
    event: &Event,
    drawn: &Drawn,
    model: &Model,
    must_ask_to_quit: bool,
) -> Effect {
    let mut update = Update { ui, drawn, model, must_ask_to_quit };
    match event {
        Event::Key(key) => update.key(key),
        Event::Mouse(mouse) => update.mouse(mouse),
        _ => Effect::None,
    }
}

struct Update<'a> {
    ui: &'a mut Ui,
    drawn: &'a Drawn,
    model: &'a Model,
    must_ask_to_quit: bool,
}

/// `from`, moved by `steps` but not past 0 or `last`.
fn moved(from: usize, way: Way, steps: usize, last: usize) -> usize {
    let from = from.min(last);
    if way == Way::On { from.saturating_add(steps).min(last) } else { from.saturating_sub(steps) }
}

fn after<T: Copy + PartialEq>(all: &[T], current: T, way: Way) -> T {
    let at = all.iter().position(|&item| item == current).unwrap_or(0);
    all[(at + if way == Way::On { 1 } else { all.len() - 1 }) % all.len()]
}

/// The next of some rising `steps`, from a value that need not be one of them.
fn next_step<T: Copy + Ord>(steps: &[T], current: T, way: Way) -> Option<T> {
    let mut steps = steps.iter().copied();
    if way == Way::On {
        steps.find(|&step| step > current)
    } else {
        steps.rfind(|&step| step < current)
    }
}

impl Update<'_> {
    fn key(&mut self, key: &KeyEvent) -> Effect {
        self.ui.notice = None;
        let action = keymap::action(key);
        match (self.ui.overlay, action) {
            (Some(Overlay::ConfirmQuit), Some(Action::Interrupt)) => {
                return Effect::Leave(Leaving::Quit);
            }
            (None, Some(action))
            | (_, Some(action @ (Action::Interrupt | Action::Suspend | Action::Repaint))) => {
                return self.act(action);
            }
            (None, None) => {}
            (Some(Overlay::Filter), _) => self.edit_filter(key),
            (Some(Overlay::ConfirmQuit), _) => match key.code {
                KeyCode::Char('y' | 'Y') => return Effect::Leave(Leaving::Quit),
                KeyCode::Char('n' | 'N') => return Effect::Leave(Leaving::KeepCommand),
                KeyCode::Esc => self.ui.overlay = None,
                _ => {}
            },
            (Some(Overlay::Help | Overlay::Warnings), _) => self.ui.overlay = None,
        }
        Effect::None
    }

    fn edit_filter(&mut self, key: &KeyEvent) {
        let ui = &mut *self.ui;
        match key.code {
            KeyCode::Char('u') if key.modifiers == KeyModifiers::CONTROL => ui.filter.clear(),
            KeyCode::Char(character) if key.modifiers != KeyModifiers::CONTROL => {
                ui.filter.push(character)
            }
            KeyCode::Backspace => _ = ui.filter.pop(),
            KeyCode::Enter | KeyCode::Up | KeyCode::Down => ui.overlay = None,
            KeyCode::Esc => (ui.filter, ui.overlay) = (String::new(), None),
            _ => {}
        }
    }

    fn act(&mut self, action: Action) -> Effect {
        let ui = &mut *self.ui;
        match action {
            Action::Step(way) => self.scroll(way, 1),
            Action::Leap(way) => self.leap(way),
            Action::Jump(way) => self.scroll(way, usize::MAX),
            Action::Open => self.open(),
            Action::Close => self.close(),
            Action::TurnPage(way) => self.show(after(Page::all(self.model), self.ui.page, way)),
            Action::ShowPage(at) => {
                Page::all(self.model).get(at).into_iter().for_each(|&page| self.show(page))
            }
            Action::Filter => {
                (ui.page, ui.focus, ui.overlay) = (Page::Overview, None, Some(Overlay::Filter))
            }
            Action::Sort => self.next_sort(),
            Action::Top(way) => ui.top = next_step(&TOPS, ui.top, way).unwrap_or(ui.top),
            Action::Verbose => self.toggle_verbose(),
            Action::Summary => self.next_summary(),
            Action::Zeros => ui.suppress_zero ^= true,
            Action::Shares => ui.bars.are_shares ^= true,
            Action::Zoom(way) => self.zoom(way),
            Action::ScrollWorkers(way) => self.scroll_workers(way, usize::MAX),
            Action::Order => {
                (ui.bars.are_stuck_first, ui.bars.first) = (!ui.bars.are_stuck_first, 0)
            }
            Action::Cursor => self.toggle_cursor(),
            Action::Scrub(way) => return self.scrub(way),
            Action::Pause => return Effect::Transport(Transport::TogglePause),
            Action::Speed(Way::On) => return Effect::Transport(Transport::Faster),
            Action::Speed(Way::Back) => return Effect::Transport(Transport::Slower),
            Action::Rewind(Way::On) => return Effect::Transport(Transport::Seek(Nanos::MAX)),
            Action::Rewind(Way::Back) => return Effect::Transport(Transport::Seek(Nanos::ZERO)),
            Action::Save => return Effect::Save,
            Action::Warnings => ui.overlay = Some(Overlay::Warnings),
            Action::Help => ui.overlay = Some(Overlay::Help),
            Action::Quit | Action::Interrupt if self.must_ask_to_quit => {
                ui.overlay = Some(Overlay::ConfirmQuit)
            }
            Action::Quit | Action::Interrupt => return Effect::Leave(Leaving::Quit),
            Action::Suspend => return Effect::Suspend,
            Action::Repaint => return Effect::Repaint,
        }
        Effect::None
    }

    fn mouse(&mut self, mouse: &MouseEvent) -> Effect {
        let (at, drawn) = (Position::new(mouse.column, mouse.row), self.drawn);
        match mouse.kind {
            _ if self.ui.overlay.is_some() => {}
            MouseEventKind::ScrollUp | MouseEventKind::ScrollDown => {
                let way =
                    if mouse.kind == MouseEventKind::ScrollDown { Way::On } else { Way::Back };
                if drawn.workers.is_some_and(|workers| workers.area.contains(at)) {
                    self.scroll_workers(way, WHEEL_ROWS);
                } else if drawn.lines.is_some_and(|lines| lines.area.contains(at)) {
                    self.scroll_lines(way, WHEEL_ROWS);
                } else {
                    self.scroll(way, 1);
                }
            }
            MouseEventKind::Down(MouseButton::Left) => return self.click(at),
            _ => {}
        }
        Effect::None
    }

    fn click(&mut self, at: Position) -> Effect {
        let drawn = self.drawn;
        if let Some(&(_, page)) = drawn.tabs.iter().find(|(area, _)| area.contains(at)) {
            self.show(page);
        } else if let Some(moment) = drawn.graph.and_then(|axis| axis.moment_at(at)) {
            self.ui.cursor = Some(moment.min(self.model.now()));
        } else if let Some(moment) = drawn.seek_bar.and_then(|axis| axis.moment_at(at)) {
            return Effect::Transport(Transport::Seek(moment));
        } else if let Some((rows, row)) =
            drawn.rows.as_ref().and_then(|rows| Some((rows, rows.shown.row_at(at)?)))
        {
            if row == rows.selected {
                self.open();
            } else {
                self.ui.select(rows.list, Some(rows.keys[row].clone()));
            }
        }
        Effect::None
    }

    fn show(&mut self, page: Page) {
        (self.ui.page, self.ui.lines_back) = (page, 0);
    }

    fn scroll(&mut self, way: Way, steps: usize) {
        let Some(rows) = &self.drawn.rows else { return self.scroll_lines(way, steps) };
        let row = moved(rows.selected, way, steps, rows.keys.len().saturating_sub(1));
        // Going up from the top row sticks to the top again, whatever comes to be there.
        let sticks = way == Way::Back && (rows.selected == 0 || steps == usize::MAX);
        self.ui.select(rows.list, rows.keys.get(row).filter(|_| !sticks).cloned());
    }

    fn leap(&mut self, way: Way) {
        match (self.drawn.lines, &self.drawn.rows) {
            (Some(lines), _) => self.scroll_lines(way, lines.shown.max(1)),
            (None, Some(rows)) => self.scroll(way, rows.shown.area.height.max(1).into()),
            (None, None) => {}
        }
    }

    fn scroll_lines(&mut self, way: Way, steps: usize) {
        let Some(lines) = self.drawn.lines else { return };
        let last = lines.all.saturating_sub(lines.shown);
        self.ui.lines_back =
            last - moved(last.saturating_sub(self.ui.lines_back), way, steps, last);
    }

    fn scroll_workers(&mut self, way: Way, steps: usize) {
        let Some(workers) = self.drawn.workers else { return };
        let last = workers.all.saturating_sub(workers.shown);
        self.ui.bars.first = moved(self.ui.bars.first, way, steps.min(workers.shown), last);
    }

    fn selected_row(&self) -> Option<&RowKey> {
        self.drawn.rows.as_ref().and_then(|rows| rows.keys.get(rows.selected))
    }

    fn open(&mut self) {
        match self.selected_row().cloned() {
            Some(RowKey::Function(name)) => {
                (self.ui.focus, self.ui.lines_back) = (Some(name), 0);
                self.ui.select(List::FocusPhases, None);
            }
            Some(RowKey::Phase(phase, _)) => {
                (self.ui.within, self.ui.focus) = (Some((phase, self.ui.page)), None);
                self.ui.page = Page::Overview;
                self.ui.select(List::Functions, None);
            }
            Some(RowKey::Counter(_)) | None => {}
        }
    }

    /// Undoes one thing, the innermost first.
    fn close(&mut self) {
        let ui = &mut *self.ui;
        if ui.cursor.is_some() {
            ui.cursor = None;
        } else if ui.page != Page::Overview {
            ui.page = Page::Overview;
        } else if ui.focus.is_some() {
            ui.focus = None;
        } else if !ui.filter.is_empty() {
            ui.filter.clear();
        } else {
            ui.page = ui.within.take().map_or(ui.page, |(_, page)| page);
            ui.select(List::Functions, None);
        }
    }

    fn next_sort(&mut self) {
        let has_data = |sort: &Sort| *sort != Sort::Alloc || self.model.tracks_heap();
        let sorts: Vec<Sort> = Sort::all().filter(has_data).collect();
        if self.ui.within.is_some() {
            self.ui.notice =
                Some("Within a phase, functions rank by their time in it; Esc leaves".into());
        } else {
            self.ui.sort = after(&sorts, self.ui.sort, Way::On);
        }
    }

    fn next_summary(&mut self) {
        let summary = match self.ui.page {
            Page::Phases => &mut self.ui.phase_summary,
            Page::Counters => &mut self.ui.counter_summary,
            _ => {
                return self.ui.notice =
                    Some("The summary mode is for the phases and counters views".into());
            }
        };
        *summary = after(&Summary::ALL, *summary, Way::On);
        self.ui.readings.clear();
    }

    fn toggle_verbose(&mut self) {
        if self.ui.playback.is_replay() {
            return self.ui.notice =
                Some("A recording has only the verbose lines that were on at the time".into());
        }
        if matches!(self.selected_row(), Some(RowKey::Function(_))) {
            self.open();
        }
        let Some(function) = self.ui.focus.clone().filter(|_| self.ui.page == Page::Overview)
        else {
            return;
        };
        if self.ui.is_verbose_in(&function) {
            self.ui.verbose.retain(|name| name != "*" && *name != function);
        } else {
            self.ui.verbose.push(function);
        }
    }

    fn zoom(&mut self, way: Way) {
        let (now, shown) =
            (self.model.now(), self.ui.bars.window.length(self.model, self.ui.playback));
        let steps = WINDOWS_MS.map(Nanos::from_millis);
        let window =
            next_step(&steps, shown.min(now), way).or((way == Way::Back).then_some(steps[0]));
        self.ui.bars.window =
            window.filter(|&window| window < now).map_or(Window::Whole, Window::Last);
        self.ui.bars.are_shares = false;
    }

    /// It starts where RSS reached its peak, which is what one most often asks about.
    fn toggle_cursor(&mut self) {
        let points = self.model.rss().points;
        let near_peak = points.iter().map(|point| point.high.scaled(0.98)).max();
        let peak =
            || points.iter().find(|point| Some(point.high) >= near_peak).map(|point| point.time);
        self.ui.cursor = if self.ui.cursor.is_some() { None } else { peak() };
    }

    fn scrub(&mut self, way: Way) -> Effect {
        let now = self.model.now();
        let step = |from: Nanos, by: Nanos| if way == Way::On { from + by } else { from - by };
        if let (Playback::Replay { length, .. }, None) = (self.ui.playback, self.ui.cursor) {
            // More than a tick, since a seek lands on the first tick after its moment.
            let by = length.scaled(SEEK_STEP).max(Nanos::from_millis(110));
            return Effect::Transport(Transport::Seek(step(now, by)));
        }
        // By the finer of the two scales, so that no cell of a zoomed bar is stepped over.
        let column = self.drawn.graph.map(|axis| axis.column);
        if let Some(by) = column.into_iter().chain(self.drawn.zoomed_cell).min() {
            self.ui.cursor = Some(step(self.ui.cursor.unwrap_or(now), by).min(now));
        }
        Effect::None
    }
}
