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
pub mod findings;
mod focus;
mod footer;
mod functions;
mod gauges;
mod graph;
mod growth;
mod header;
mod hints;
mod interface;
mod jobs;
pub mod keys;
mod locks;
mod memory;
mod output;
mod overlay;
mod overview;
mod palette;
mod panels;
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
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::Span;

use crate::ui::{Drawn, Ui};
use canvas::{Canvas, Scene, sentence};
pub use choices::{Choices, draw_choices};
use interface::NO_MATCH;
pub use interface::ViewContext;
#[cfg(test)]
pub use theme::ColourDepth;
pub use theme::Theme;
pub use views::Views;

/// Puts a whole picture together: header, view, footer and overlay.
pub fn draw(
    frame: &mut Frame<'_>,
    model: &Model,
    ui: &Ui,
    views: &Views,
    theme: Theme,
    earlier: &Drawn,
) -> Drawn {
    let (scene, area) = (Scene { model, ui, theme }, frame.area());
    let earlier_columns = if model.is_live() { &earlier.columns[..] } else { &[] };
    let mut canvas =
        Canvas { buffer: frame.buffer_mut(), drawn: Drawn::default(), earlier_columns };
    let news = header::news(scene);
    let progress = header::progress(scene, area.width.saturating_sub(2).into());
    let tabs = footer::tab_rows(scene, area.width);
    let rows = [
        Length(1),
        Length(progress.is_some().into()),
        Length(findings::has_line(ui, area.height).into()),
        Length(news.is_some().into()),
        Fill(1),
        Length((tabs.len() > 1).into()),
        Length(ui.playback().is_replay().into()),
        Length(1),
    ];
    let [top, progress_row, finding_row, news_row, body, more_tabs, seek_row, bottom] =
        Layout::vertical(rows).areas(area);
    let padded = |row: Rect| row.inner(Margin::new(1, 0));
    header::draw(scene, padded(top), &mut canvas);
    canvas.line(padded(progress_row), 0, progress.unwrap_or_default());
    findings::draw_line(scene, padded(finding_row), &mut canvas);
    if let Some((news, style)) = news {
        let (row, news) = (padded(news_row), sentence(&news, style));
        let ellipsis = if news.width() > row.width.into() { "…" } else { "" };
        canvas.line(row, 0, news);
        canvas.line(row, 0, Span::styled(ellipsis, style).into_right_aligned_line());
    }
    draw_view(scene, views, body, &mut canvas);
    let border = body.rows().next_back().filter(|_| body.height > 2).unwrap_or_default();
    for (tabs, row) in tabs.iter().zip([border, more_tabs]) {
        footer::draw_tabs(scene, tabs, row, &mut canvas);
    }
    footer::draw_seek_bar(scene, padded(seek_row), &mut canvas);
    let keys = footer::last_line(scene, &canvas.drawn, padded(bottom).width.into());
    canvas.line(padded(bottom), 0, keys);
    overlay::draw(scene, area, &mut canvas);
    theme.finish(canvas.buffer);
    canvas.drawn
}

/// Draws the view that is shown, and says why if it or its list is empty.
fn draw_view(scene: Scene<'_>, views: &Views, area: Rect, canvas: &mut Canvas<'_>) {
    let view = scene.ui.view();
    if let Some(why) = Views::why_empty(scene.model, view) {
        let inner = canvas.panel(area, &format!("No {}", view.0), &[]);
        return canvas.explain(inner, why);
    }
    views.get(view).draw(scene, area, canvas);
    let is_filtered = !scene.ui.filter().is_empty();
    if let Some(list) = canvas.drawn.list.as_ref().filter(|it| is_filtered && it.keys.is_empty()) {
        canvas.explain(list.shown.area, NO_MATCH);
    }
}
