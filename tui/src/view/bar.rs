//! Rows of cells in the phases' colours, with names written in them where there is room.

use phasetop_ledger::totals::Cost;
use phasetop_ledger::{Nanos, PathId};
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use ratatui::text::{Line, Span};

use super::canvas::Scene;
use super::palette::Ink;
use super::theme::{DIM, PLAIN};

/// No span was open.
pub const IDLE: Ink = Ink { glyph: '·', style: DIM };
pub const UNKNOWN: Ink = Ink { glyph: '?', style: DIM };
pub const ABSENT: Ink = Ink { glyph: ' ', style: PLAIN };

/// A name that has to be cut to fewer columns than this is not written at all.
const SHORTEST_LABEL: usize = 6;

/// The first of `labels` that fits in `room`, or else the last one shortened, if that leaves enough.
pub fn best_label(labels: &[&str], room: usize) -> Option<String> {
    let whole = labels.iter().find(|label| text::width(label) <= room);
    let label = whole.or(labels.last().filter(|_| room >= SHORTEST_LABEL))?;
    Some(fit_name(label, room))
}

/// `cells` cells of one ink, with the best of `labels` written at their start.
pub fn labelled(ink: Ink, cells: usize, labels: &[&str]) -> Vec<Span<'static>> {
    // One cell of the ink always stays, since without colours that is what tells phases apart.
    let Some(label) = best_label(labels, cells.saturating_sub(1)) else {
        return vec![ink.cells(cells)];
    };
    let rest = ink.cells(cells - text::width(&label));
    vec![Span::styled(label, ink.label_style()), rest]
}

/// Each part's path and cells, where `width` cells stand for `whole`.
fn share_out(
    parts: &[(PathId, Cost)],
    whole: Nanos,
    width: usize,
) -> impl Iterator<Item = (PathId, usize)> {
    let (mut sum, mut filled) = (Nanos::ZERO, 0);
    parts.iter().map(move |&(path, cost)| {
        sum += cost.self_time;
        let edge = ((sum.share_of(whole) * width as f64).round() as usize).min(width);
        (path, edge - std::mem::replace(&mut filled, edge))
    })
}

fn filled_up(mut line: Line<'static>, rest: Ink, width: usize) -> Line<'static> {
    line.push_span(rest.cells(width.saturating_sub(line.width())));
    line
}

/// `width` cells stand for `whole`. What the parts leave over is drawn in `rest`.
pub fn shares(
    scene: Scene<'_>,
    parts: &[(PathId, Cost)],
    whole: Nanos,
    width: usize,
    rest: Option<Ink>,
) -> Line<'static> {
    let parts = share_out(parts, whole, width).map(|(path, cells)| scene.ink(path).cells(cells));
    filled_up(parts.collect(), rest.unwrap_or(ABSENT), width)
}

/// As [`shares`], with the phases' names, and with the rest drawn as idle.
pub fn named_shares(
    scene: Scene<'_>,
    parts: &[(PathId, Cost)],
    whole: Nanos,
    width: usize,
) -> Line<'static> {
    let parts = share_out(parts, whole, width).flat_map(|(path, cells)| {
        labelled(scene.ink(path), cells, &[&text::name(scene.model.names.leaf_name(path))])
    });
    filled_up(parts.collect(), IDLE, width)
}
