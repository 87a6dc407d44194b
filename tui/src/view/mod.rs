//! Pictures of a model. A view is a function of the model and the state, and changes neither.

mod bar;
mod choices;
mod chrome;
mod counters;
mod drawn;
mod focus;
mod functions;
mod graph;
mod look;
mod memory;
mod output;
mod overlay;
mod palette;
mod panel;
mod phases;
mod table;
mod workers;

use phasetop_analysis::model::Model;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};

use crate::app::{Page, Ui};
pub use choices::{Choices, draw_choices};
pub use drawn::Drawn;
#[cfg(test)]
pub use look::Colours;
pub use look::Look;
pub use palette::Palette;

/// What every panel draws from.
#[derive(Clone, Copy)]
struct Scene<'a> {
    model: &'a Model,
    ui: &'a Ui,
    look: Look,
}

/// Where a panel draws, and notes what it put where.
struct Canvas<'a> {
    buffer: &'a mut Buffer,
    drawn: Drawn,
}

pub fn draw(frame: &mut Frame<'_>, model: &Model, ui: &Ui, look: Look) -> Drawn {
    let (scene, area) = (Scene { model, ui, look }, frame.area());
    let canvas = &mut Canvas { buffer: frame.buffer_mut(), drawn: Drawn::default() };
    let body = chrome::draw(scene, area, canvas);
    match ui.page {
        Page::Overview => overview(scene, body, canvas),
        Page::Phases => phases::draw(scene, body, canvas),
        Page::Counters => counters::draw(scene, body, canvas),
        Page::Memory => memory::draw(scene, body, canvas),
        Page::Output => canvas.drawn.lines = Some(output::draw(scene, body, ui.lines_back, canvas)),
    }
    chrome::draw_tabs(scene, body, canvas);
    overlay::draw(scene, area, canvas);
    look.finish(canvas.buffer);
    std::mem::take(&mut canvas.drawn)
}

fn overview(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let is_focused = scene.ui.focus.is_some();
    let output_lines = scene.model.output.lines().len().min(usize::from(area.height / 8)) as u16;
    let output_height = if output_lines == 0 || is_focused { 0 } else { output_lines + 2 };
    let most_for_workers =
        (area.height - output_height.min(area.height)) * if is_focused { 4 } else { 5 } / 10;
    let heights =
        [Length(workers::height(scene).min(most_for_workers)), Fill(1), Length(output_height)];
    let [top, middle, bottom] = Layout::vertical(heights).areas(area);
    workers::draw(scene, top, canvas);
    output::draw(scene, bottom, 0, canvas);
    if let Some(function) = &scene.ui.focus {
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
