//! The lines below every view: the tabs, a recording's seek bar, and hints on keys.

use phasetop_ledger::Nanos;
use phasetop_text::text;
use phasetop_text::units::duration;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Scene, as_many_as_fit};
use super::keys::{self, KeyHint};
use super::theme::{ACCENT, BOLD, DIM, PLAIN};
use super::views::Views;
use crate::ui::{Overlay, Playback, TimeAxis, Ui};

/// Draws the tabs on the lower border of `body`, the area of the view.
pub fn draw_tabs(scene: Scene<'_>, body: Rect, canvas: &mut Canvas<'_>) {
    let Some(border) = body.rows().next_back().filter(|_| body.height > 2) else { return };
    let mut right = border.right().saturating_sub(1);
    let views = Views::offered(scene.model);
    // Where the words do not fit, the other views' words lose their ends.
    let label = |at: usize, letters: usize| {
        let word = views[at].0;
        let letters = if views[at] == scene.ui.view() { word.len() } else { letters };
        format!(" {} {word:.letters$}", at + 1).trim_end().to_owned() + " "
    };
    let fits = |&letters: &usize| {
        (0..views.len()).map(|at| label(at, letters).len()).sum::<usize>() + 2
            <= border.width.into()
    };
    let letters = [20, 5, 4, 3].into_iter().find(fits).unwrap_or(0);
    for (at, &view) in views.iter().enumerate().rev() {
        let label = label(at, letters);
        let Some(x) = right.checked_sub(label.len() as u16).filter(|&x| x > border.x) else {
            return;
        };
        let (area, style) = (
            Rect { x, width: right - x, ..border },
            if view == scene.ui.view() { ACCENT.patch(BOLD).not_dim() } else { PLAIN },
        );
        canvas.line(area, 0, Span::styled(label, style));
        canvas.drawn.tabs.push((area, view));
        right = x;
    }
}

pub fn draw_seek_bar(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let Playback::Replay { length, speed, is_playing, .. } = scene.ui.playback() else { return };
    let label = format!("{} ×{speed:<6}", if is_playing { "playing" } else { "paused " });
    let times = format!(" {:>7} of {}", duration(scene.model.now()), duration(length));
    let cells = usize::from(area.width).saturating_sub(text::width(&label) + text::width(&times));
    let done = ((scene.model.now().share_of(length) * cells as f64).round() as usize).min(cells);
    let bar = Rect { x: area.x + text::width(&label) as u16, width: cells as u16, ..area };
    canvas.drawn.seek_bar = Some(TimeAxis {
        area: bar,
        start: Nanos::ZERO,
        column: Nanos(length.0 / cells.max(1) as u64),
    });
    let track =
        [Span::styled("━".repeat(done), ACCENT), Span::styled("─".repeat(cells - done), DIM)];
    canvas.line(area, 0, [[Span::raw(label)].as_slice(), &track, &[Span::raw(times)]].concat());
}

/// The last line: the keys that matter most now, or the filter that is being typed.
pub fn last_line(ui: &Ui, width: usize) -> Line<'static> {
    if ui.overlay() == Some(Overlay::Filter) {
        return Line::from(vec![
            Span::styled("filter: ", ACCENT),
            Span::raw(format!("{}█", text::clean(ui.filter()))),
            Span::styled("   enter keep   esc clear", DIM),
        ]);
    }
    let (hints, permanent) = keys::hints(ui);
    let permanent = hint_line(&permanent, width);
    let mut line = hint_line(&hints, width.saturating_sub(permanent.width() + 2));
    line.push_span("  ");
    line.spans.extend(permanent.spans);
    line
}

/// As many of the hints as fit.
pub fn hint_line(hints: &[KeyHint], width: usize) -> Line<'static> {
    let spans = |hint: &KeyHint| {
        vec![Span::styled(hint.key.clone(), ACCENT), Span::raw(format!(" {}", hint.text))]
    };
    as_many_as_fit(hints.iter().map(spans), "  ", width)
}
