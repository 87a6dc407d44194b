//! What actions and the mouse do in every view, unless the view handles them itself.

use phasetop_ledger::Nanos;
use phasetop_model::model::Model;
use ratatui::layout::Position;

use crate::ui::{
    Action, Direction, Effect, Leaving, ListId, Overlay, Playback, RowKey, SamplerRequest,
    Transport, ViewId,
};
use crate::view::{ViewContext, Views};

/// An arrow key seeks by this part of the recording.
const SEEK_STEP: f64 = 0.02;
const WHEEL_ROWS: usize = 3;

pub fn act(action: Action, context: &mut ViewContext<'_>) -> Effect {
    let (model, drawn, ui) = (context.model, context.drawn, &mut *context.ui);
    match action {
        Action::Step(direction) => scroll(direction, 1, context),
        Action::Leap(direction) => leap(direction, context),
        Action::Jump(direction) => scroll(direction, usize::MAX, context),
        Action::Open => {
            if let Some(row) = drawn.selected_row() {
                ui.open(row);
            }
        }
        Action::Close => ui.go_back(),
        Action::ClearRange if model.range().is_none() => {
            ui.notify("The whole run is shown. In the timeline, r narrows it to a range");
        }
        Action::ClearRange => return Effect::Narrow(None),
        Action::NextView(direction) => {
            ui.switch_to(direction.cycled(&Views::with_tabs(model, ui), ui.view()));
        }
        Action::ShowView(ViewId::FINDINGS) if ui.view() == ViewId::FINDINGS => {}
        Action::ShowView(ViewId::FINDINGS) => {
            ui.visit(ViewId::FINDINGS);
            ui.select(ListId::FINDINGS, None);
        }
        Action::ShowView(view) => {
            ui.switch_to(view);
            if view == ViewId::THREADS {
                return Effect::Sampler(SamplerRequest::Dump);
            }
        }
        Action::Filter if Views::why_empty(model, ui.view()).is_some() => {
            ui.notify("This view has nothing to filter");
        }
        Action::Filter => ui.set_overlay(Some(Overlay::Filter)),
        Action::Sort if ui.functions().query().phase.is_some() => {
            ui.notify("Within a phase, functions rank by their time in it; Esc leaves");
        }
        Action::Sort => ui.functions_mut().next_sort(model),
        Action::Kind if ui.functions_mut().next_kind(model) => ui.show_functions(),
        Action::Kind => ui.notify("This run has no headers, classes, templates or files."),
        Action::Summary if ui.functions_mut().next_grouping(model) => ui.show_functions(),
        Action::Summary => ui.notify("These names have no template, module, folder or crate."),
        Action::Top(direction) => ui.functions_mut().change_length(direction),
        Action::Verbose => toggle_verbose(context),
        Action::Shares => ui.bars_mut().toggle_shares(),
        Action::Zoom(direction) => {
            let playback = ui.playback();
            ui.bars_mut().zoom(direction, model, playback);
        }
        Action::ZoomOut => ui.bars_mut().zoom_out(),
        Action::ScrollWorkers(direction) => {
            if let Some(workers) = drawn.workers {
                ui.bars_mut().scroll(direction, usize::MAX, workers);
            }
        }
        Action::StuckFirst => ui.bars_mut().toggle_stuck_first(),
        Action::Cursor if ui.cursor().is_some() => ui.set_cursor(None),
        Action::Cursor if model.rss().points.is_empty() => ui.notify("This run has no RSS graph"),
        Action::Cursor => ui.set_cursor(moment_of_peak_rss(model)),
        Action::Scrub(direction) => return scrub(direction, context),
        Action::Pause => return Effect::Transport(Transport::TogglePause),
        Action::Speed(_) | Action::Rewind(_) if !ui.playback().is_replay() => {
            ui.notify("Only a recording can be played. S saves the run so far as one");
        }
        Action::Speed(Direction::Forward) => return Effect::Transport(Transport::Faster),
        Action::Speed(Direction::Back) => return Effect::Transport(Transport::Slower),
        Action::Rewind(Direction::Forward) => {
            return Effect::Transport(Transport::Seek(Nanos::MAX));
        }
        Action::Rewind(Direction::Back) => return Effect::Transport(Transport::Seek(Nanos::ZERO)),
        Action::Save => return Effect::Save,
        Action::ShowCode => show_code(context),
        Action::ToggleSampling => return Effect::Sampler(SamplerRequest::Toggle),
        Action::Warnings => ui.set_overlay(Some(Overlay::Warnings)),
        Action::Help => ui.set_overlay(Some(Overlay::Help)),
        Action::Quit | Action::Interrupt => return Effect::Leave(Leaving::Quit),
        Action::Suspend => return Effect::Suspend,
        Action::Repaint => return Effect::Repaint,
        // The other actions mean something only in a view that handles them.
        _ => {}
    }
    Effect::None
}

/// What a use of the mouse has come to.
pub enum Mouse {
    Done(Effect),
    /// It is to be handled as a key with this action would be.
    SameAs(Action),
}

/// The wheel scrolls the panel that it is over.
pub fn wheel(at: Position, direction: Direction, context: &mut ViewContext<'_>) -> Mouse {
    let ViewContext { ui, drawn, .. } = context;
    if let Some(workers) = drawn.workers.filter(|workers| workers.area.contains(at)) {
        ui.bars_mut().scroll(direction, WHEEL_ROWS, workers);
    } else if let Some(lines) = drawn.lines.filter(|lines| lines.area.contains(at)) {
        ui.scroll_lines(direction, WHEEL_ROWS, lines);
    } else {
        return Mouse::SameAs(Action::Step(direction));
    }
    Mouse::Done(Effect::None)
}

pub fn click(at: Position, context: &mut ViewContext<'_>) -> Mouse {
    let ViewContext { model, ui, drawn } = context;
    if let Some(&(_, view)) = drawn.tabs.iter().find(|(area, _)| area.contains(at)) {
        return Mouse::SameAs(Action::ShowView(view));
    } else if let Some(moment) = drawn.graph.and_then(|axis| axis.moment_at(at)) {
        ui.set_cursor(Some(moment.min(model.now())));
    } else if let Some(moment) = drawn.seek_bar.and_then(|axis| axis.moment_at(at)) {
        return Mouse::Done(Effect::Transport(Transport::Seek(moment)));
    } else if let Some(list) = &drawn.list
        && let Some(row) = drawn.row_at(at)
    {
        if row == list.selected {
            return Mouse::SameAs(Action::Open);
        }
        ui.select(list.id, Some(list.keys[row].clone()));
    }
    Mouse::Done(Effect::None)
}

/// Moves the selection, or scrolls the lines if the view has no list.
fn scroll(direction: Direction, steps: usize, context: &mut ViewContext<'_>) {
    if let Some(list) = &context.drawn.list {
        let row = direction.moved(list.selected, steps, list.keys.len().saturating_sub(1));
        // Going up from the top row sticks to the top again, whatever comes to be there.
        let sticks = direction == Direction::Back && (list.selected == 0 || steps == usize::MAX);
        context.ui.select(list.id, list.keys.get(row).filter(|_| !sticks).cloned());
    } else if let Some(lines) = context.drawn.lines {
        context.ui.scroll_lines(direction, steps, lines);
    }
}

/// Scrolls the lines by a screenful, or moves the selection if the view has no lines.
fn leap(direction: Direction, context: &mut ViewContext<'_>) {
    if let Some(lines) = context.drawn.lines {
        context.ui.scroll_lines(direction, lines.shown.max(1), lines);
    } else if let Some(list) = &context.drawn.list {
        scroll(direction, list.shown.area.height.max(1).into(), context);
    }
}

/// Shows the code of what is in focus, or else of the selected row, which comes into focus.
fn show_code(context: &mut ViewContext<'_>) {
    let ViewContext { ui, drawn, .. } = context;
    let is_in_focus = ui.view() == ViewId::OVERVIEW && !ui.code_scope().is_whole_run();
    match drawn.selected_row().filter(|_| !is_in_focus) {
        Some(row @ (RowKey::Function(_) | RowKey::Phase(..))) => {
            ui.open(row);
            ui.show(ViewId::CODE);
        }
        _ if ui.view() == ViewId::CODE => {}
        _ => ui.visit(ViewId::CODE),
    }
}

fn toggle_verbose(context: &mut ViewContext<'_>) {
    let ViewContext { ui, drawn, .. } = context;
    if ui.playback().is_replay() {
        return ui.notify("A recording has only the verbose lines that were on at the time");
    }
    if let Some(row @ RowKey::Function(_)) = drawn.selected_row() {
        ui.open(row);
    }
    ui.focus_mut().toggle_verbose();
}

/// When RSS first came near its peak. The cursor starts there, since users ask about it most.
fn moment_of_peak_rss(model: &Model) -> Option<Nanos> {
    let points = model.rss().points;
    let near_peak = points.iter().map(|point| point.high.scaled(0.98)).max()?;
    points.iter().find(|point| point.high >= near_peak).map(|point| point.time)
}

fn scrub(direction: Direction, context: &mut ViewContext<'_>) -> Effect {
    let ViewContext { model, ui, drawn } = context;
    let now = model.now();
    let step = |from: Nanos, by: Nanos| match direction {
        Direction::Back => from - by,
        Direction::Forward => from + by,
    };
    if let (Playback::Replay { length, .. }, false) = (ui.playback(), ui.shows_cursor()) {
        // More than a tick, since a seek lands on the first tick after its moment.
        let by = length.scaled(SEEK_STEP).max(Nanos::from_millis(110));
        return Effect::Transport(Transport::Seek(step(now, by)));
    }
    // By the finer of the two scales, so that no cell of a zoomed bar is stepped over.
    let column = drawn.graph.map(|axis| axis.column);
    if let Some(by) = column.into_iter().chain(drawn.zoomed_cell).min() {
        ui.set_cursor(Some(step(ui.cursor().unwrap_or(now), by).min(now)));
    }
    Effect::None
}
