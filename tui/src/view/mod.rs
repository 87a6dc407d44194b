//! Pictures of a model. Drawing reads the model and the state, and changes neither.
//!
//! A view is what one tab shows. It is a file that implements [`interface::View`], and a row in the
//! table in `views.rs`. The other files are the panels and parts that views are made of.

mod axis;
mod bar;
mod baseline;
mod build_panels;
mod call_tree;
mod canvas;
mod choices;
mod code;
mod columns;
mod counters;
mod deadlocks;
mod focus;
mod footer;
mod functions;
mod gauges;
mod graph;
mod growth;
mod header;
mod interface;
mod jobs;
pub mod keys;
mod locks;
mod memory;
mod output;
mod overlay;
mod overview;
mod palette;
mod phases;
mod source_panel;
mod symbols;
mod table;
mod theme;
mod threads;
mod timeline;
mod verbose;
mod views;
mod worker_bar;
mod worker_notes;
mod worker_status;
mod workers;

use phasetop_model::model::Model;
use phasetop_text::text;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::Span;

use crate::ui::{Drawn, Ui};
use canvas::{Canvas, Scene};
pub use choices::{Choices, draw_choices};
pub use interface::ViewContext;
#[cfg(test)]
pub use theme::ColourDepth;
pub use theme::Theme;
pub use views::Views;

/// Puts a whole picture together: header, view, footer and overlay.
pub fn draw(frame: &mut Frame<'_>, model: &Model, ui: &Ui, views: &Views, theme: Theme) -> Drawn {
    let (scene, area) = (Scene { model, ui, theme }, frame.area());
    let mut canvas = Canvas { buffer: frame.buffer_mut(), drawn: Drawn::default() };
    let news = header::news(scene);
    let progress = header::progress(scene, area.width.saturating_sub(2).into());
    let rows = [
        Length(1),
        Length(progress.is_some().into()),
        Length(news.is_some().into()),
        Fill(1),
        Length(ui.playback().is_replay().into()),
        Length(1),
    ];
    let [top, progress_row, news_row, body, seek_row, bottom] = Layout::vertical(rows).areas(area);
    let padded = |row: Rect| row.inner(Margin::new(1, 0));
    header::draw(scene, padded(top), &mut canvas);
    canvas.line(padded(progress_row), 0, progress.unwrap_or_default());
    if let Some((news, style)) = news {
        canvas.line(padded(news_row), 0, Span::styled(text::clean(&news).into_owned(), style));
    }
    views.get(ui.view()).draw(scene, body, &mut canvas);
    footer::draw_tabs(scene, body, &mut canvas);
    footer::draw_seek_bar(scene, padded(seek_row), &mut canvas);
    canvas.line(padded(bottom), 0, footer::last_line(ui, padded(bottom).width.into()));
    overlay::draw(scene, area, &mut canvas);
    theme.finish(canvas.buffer);
    canvas.drawn
}
