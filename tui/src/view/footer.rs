//! The lines below every view: the tabs, a recording's seek bar, and hints on keys.

use phasetop_ledger::Nanos;
use phasetop_text::text;
use phasetop_text::units::duration;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Scene, as_many_as_fit};
use super::keys::{self, Binding};
use super::theme::{ACCENT, BOLD, DIM, WARNING};
use super::views::Views;
use crate::ui::{Action, Drawn, Overlay, Playback, TimeAxis, ViewId};

/// A view's label, with the spaces around it.
type TabLabel = (ViewId, String);

/// The tabs for the lower border of the view. Those that do not fit there whole get a row below it.
pub fn tab_rows(scene: Scene<'_>, width: u16) -> Vec<Vec<TabLabel>> {
    let views = Views::with_tabs(scene.model, scene.ui);
    let in_rows = |after: &str| {
        let (mut rows, mut row, mut used) = (Vec::new(), Vec::new(), 0);
        for &view in &views {
            let label = format!(" {}{after}", keys::view_label(view));
            // The border has two corners, and a space follows the last label.
            if used + label.len() + 3 > width.into() {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
            used += label.len();
            row.push((view, label));
        }
        rows.push(row);
        rows
    };
    Some(in_rows(" ")).filter(|rows| rows.len() == 1).unwrap_or_else(|| in_rows(""))
}

/// Draws tabs at the right end of a row.
pub fn draw_tabs(scene: Scene<'_>, tabs: &[TabLabel], row: Rect, canvas: &mut Canvas<'_>) {
    let mut right = row.right().saturating_sub(1);
    for (at, (view, label)) in tabs.iter().rev().enumerate() {
        let label = if at == 0 { format!("{} ", label.trim_end()) } else { label.clone() };
        let Some(x) = right.checked_sub(label.len() as u16) else { return };
        let area = Rect { x, width: right - x, ..row };
        let line = match *view == scene.ui.view() {
            true => Line::styled(label, ACCENT.patch(BOLD).not_dim()),
            false => Line::from_iter([
                Span::styled(label[..2].to_owned(), ACCENT.not_dim()),
                label[2..].to_owned().into(),
            ]),
        };
        canvas.line(area, 0, line);
        canvas.drawn.tabs.push((area, *view));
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

/// The last line: the keys that matter most now, after the view's filter if it has one.
pub fn last_line(scene: Scene<'_>, drawn: &Drawn, width: usize) -> Line<'static> {
    let (view, filter) = (scene.ui.view(), text::clean(scene.ui.filter()));
    if scene.ui.overlay() == Some(Overlay::Filter) {
        return Line::from(vec![
            Span::styled("filter: ", ACCENT),
            Span::raw(format!("{filter}█")),
            Span::styled("   enter keep   esc clear", DIM),
        ]);
    }
    let usable = keys::bindings().filter(|it| it.works_in(view) && it.listed.holds(scene, drawn));
    let with_hints = usable.filter_map(|binding| {
        let &(_, rank, words) = binding.hints.iter().find(|hint| hint.0.holds(scene, drawn))?;
        Some((rank, hint(binding, words)))
    });
    let (permanent, mut current): (Vec<_>, Vec<_>) = with_hints.partition(|(rank, _)| *rank == 0);
    current.sort_by_key(|(rank, _)| *rank);
    let permanent = as_many_as_fit(permanent.into_iter().map(|(_, hint)| hint), "  ", width);
    let filter = (!filter.is_empty())
        .then(|| vec![Span::styled(format!("/{}", text::fit(&filter, width / 4)), WARNING)]);
    let current = filter.into_iter().chain(current.into_iter().map(|(_, hint)| hint));
    let mut line = as_many_as_fit(current, "  ", width.saturating_sub(permanent.width() + 2));
    line.push_span("  ");
    line.extend(permanent.spans);
    line
}

/// The footer of the list of processes. While the list is empty, one can only quit.
pub fn picker_line(has_processes: bool, width: usize) -> Line<'static> {
    let useful =
        keys::PICKER_KEYS.iter().filter(|it| has_processes || it.keys[0].1 == Action::Quit);
    as_many_as_fit(useful.map(|binding| hint(binding, binding.help)), "  ", width)
}

/// Signs stand side by side, and the names of keys are in lower case.
fn hint(binding: &Binding, words: &str) -> Vec<Span<'static>> {
    let key = match binding.label.split(' ').all(|key| key.chars().count() == 1) {
        true => binding.label.replace(' ', ""),
        false => binding.label.to_lowercase(),
    };
    vec![Span::styled(key, ACCENT), Span::raw(format!(" {words}"))]
}
