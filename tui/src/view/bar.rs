//! Rows of cells in the phases' colours: shares of a whole, and a worker's timeline.

use phasetop_analysis::model::Worker;
use phasetop_ledger::totals::Cost;
use phasetop_ledger::{Nanos, PathId};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::look::{DIM, PLAIN};
use super::palette::{Ink, SOLID};
use super::scene::Scene;

pub const IDLE: Ink = Ink { glyph: '·', style: DIM };
/// For a time of which only the heaviest phase is known, and not when it ran.
pub const MIXED: char = '~';
pub const UNKNOWN: Ink = Ink { glyph: '?', style: DIM };
const ABSENT: Ink = Ink { glyph: ' ', style: PLAIN };
/// Work on some function other than the one in focus.
const UNLIT: Ink = Ink { glyph: '─', style: DIM };
/// By how busy a cell was, from the least.
const LEVELS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', SOLID];

/// The smallest width of a column, out of a few for each doubling, that fits `span` in `columns`.
/// It changes seldom as a run grows, so that the picture does not jitter.
pub fn steady_column(span: Nanos, columns: usize) -> Nanos {
    let exact = span.0.div_ceil(columns.max(1) as u64).max(1);
    let step = 1 << exact.ilog2().saturating_sub(3);
    Nanos(exact.div_ceil(step).saturating_mul(step))
}

/// `width` cells stand for `whole`. What the parts leave over is drawn in `rest`.
pub fn shares(
    scene: Scene<'_>,
    parts: &[(PathId, Cost)],
    whole: Nanos,
    width: usize,
    rest: Option<Ink>,
) -> Line<'static> {
    let (mut line, mut sum, mut filled) = (Line::default(), Nanos::ZERO, 0);
    for &(path, cost) in parts {
        sum += cost.self_time;
        let edge = ((sum.share_of(whole) * width as f64).round() as usize).min(width);
        if edge > filled {
            line.push_span(scene.ink(path).cells(edge - std::mem::replace(&mut filled, edge)));
        }
    }
    line.push_span(rest.unwrap_or(ABSENT).cells(width - filled));
    line
}

/// The cells of a timeline. Cells begin at multiples of their width.
#[derive(Clone, Copy)]
pub struct TimeGrid {
    pub start: Nanos,
    pub cell: Nanos,
    pub cells: usize,
}

/// Draws a worker's bar. Also says whether any cell is [`MIXED`].
pub fn timeline(scene: Scene<'_>, worker: &Worker<'_>, grid: TimeGrid) -> (Line<'static>, bool) {
    let mut has_mixed = false;
    let cells = (0..grid.cells as u64).map(|at| {
        let from = grid.start + Nanos(grid.cell.0.saturating_mul(at));
        let mut ink = cell(scene, worker, from, from + grid.cell);
        has_mixed |= ink.glyph == MIXED;
        if scene.ui.cursor().is_some_and(|cursor| (from..from + grid.cell).contains(&cursor)) {
            ink = Ink { glyph: '│', style: PLAIN.add_modifier(Modifier::BOLD) };
        }
        ink.cells(1)
    });
    (cells.collect::<Vec<Span<'static>>>().into(), has_mixed)
}

fn cell(scene: Scene<'_>, worker: &Worker<'_>, from: Nanos, until: Nanos) -> Ink {
    let (life, width) = (worker.life(), until - from);
    let (from, until) = (from.max(life.start), until.min(life.end));
    if from >= until {
        return ABSENT;
    }
    let mut slices = worker.slices(from, until).iter().peekable();
    if slices.peek().is_none() {
        return IDLE;
    }
    let focus = scene.ui.focus().function();
    let (mut by_path, mut is_mixed) = (Vec::new(), false);
    for slice in slices.filter(|slice| focus.is_none() || slice.function.as_deref() == focus) {
        is_mixed |= slice.length > width + width && slice.in_path < slice.length.scaled(0.9);
        let self_time = worker.busy_within(slice, from, until);
        by_path.push((worker.process.path(slice.path), Cost { self_time, ..Cost::default() }));
    }
    let Some(&(heaviest, _)) = scene.model.breakdown_flat(&by_path).first() else { return UNLIT };
    let busy = by_path.iter().map(|(_, cost)| cost.self_time).sum::<Nanos>().share_of(until - from);
    let ink = scene.ink(heaviest);
    let glyph = match ink.glyph {
        _ if is_mixed => MIXED,
        SOLID => LEVELS[((busy * LEVELS.len() as f64) as usize).min(LEVELS.len() - 1)],
        _ if busy < 0.25 && focus.is_none() => '_',
        glyph => glyph,
    };
    Ink { glyph, ..ink }
}
