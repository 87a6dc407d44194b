//! One worker's bar over time: what it mostly did in each cell, with names where cells agree.

use phasetop_ledger::totals::Cost;
use phasetop_ledger::{Nanos, PathId};
use phasetop_model::model::Worker;
use phasetop_model::timeline::TimeGrid;
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use ratatui::text::{Line, Span};

use super::bar::{self, ABSENT, IDLE};
use super::canvas::Scene;
use super::palette::{Ink, SOLID};
use super::theme::{BOLD, DIM};

/// For a time of which only the heaviest phase is known, and not when it ran.
pub const MIXED: char = '~';
/// A declared wait, which is drawn as a line where work is a block.
pub const WAITING: char = '┄';
/// Work on some function other than the one in focus.
const UNLIT: Ink = Ink { glyph: '─', style: DIM };
const CURSOR: Ink = Ink { glyph: '│', style: BOLD };
/// A function's name is not written above a bar if it has to be cut to fewer columns than this.
const SHORTEST_FUNCTION: usize = 12;
/// By how busy a cell was, from the least.
const LEVELS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', SOLID];

#[derive(Clone, Copy, PartialEq)]
struct BarCell<'a> {
    ink: Ink,
    /// The heaviest path, if the worker was busy throughout.
    path: Option<PathId>,
    /// The function that has most of the cell, if one does.
    function: Option<&'a str>,
}

impl From<Ink> for BarCell<'_> {
    fn from(ink: Ink) -> Self {
        Self { ink, path: None, function: None }
    }
}

pub struct WorkerBar<'a> {
    scene: Scene<'a>,
    cells: Vec<BarCell<'a>>,
}

impl<'a> WorkerBar<'a> {
    pub fn new(scene: Scene<'a>, worker: Worker<'a>, grid: TimeGrid) -> Self {
        let mut cells: Vec<BarCell<'_>> =
            (0..grid.cells).map(|column| cell(scene, worker, grid, column)).collect();
        if let Some(column) = scene.ui.cursor().and_then(|cursor| grid.column_at(cursor - Nanos(1)))
        {
            cells[column] = BarCell { function: cells[column].function, ..CURSOR.into() };
        }
        Self { scene, cells }
    }

    /// The glyphs in it that the legend has to explain.
    pub fn special_glyphs(&self) -> impl Iterator<Item = char> {
        self.cells
            .iter()
            .map(|cell| cell.ink.glyph)
            .filter(|glyph| [MIXED, WAITING].contains(glyph))
    }

    /// A line to go above the bar: each function's name, from where it begins.
    pub fn functions(&self) -> Line<'static> {
        let named = |run: &[BarCell<'_>]| {
            // Stumps of names, one after the other, would only be noise.
            let room = run.len().saturating_sub(2);
            let name = run[0].function.map(text::name);
            match name.filter(|name| text::width(name) <= room || room >= SHORTEST_FUNCTION) {
                Some(name) => {
                    Span::styled(format!("╷{} ", text::pad(&fit_name(&name, room), room)), DIM)
                }
                None => ABSENT.cells(run.len()),
            }
        };
        self.cells.chunk_by(|a, b| a.function == b.function).map(named).collect()
    }

    /// The bar itself, with the phases' names. One that `is_alone`, with no line of functions above
    /// it, has their names too, and leaves a gap to the bar before.
    pub fn phases(&self, is_alone: bool) -> Line<'static> {
        let names = &self.scene.model.names;
        let labelled = |run: &[BarCell<'_>]| {
            let (ink, Some(path)) = (run[0].ink, run[0].path) else {
                return vec![run[0].ink.cells(run.len())];
            };
            let ink = if is_alone { ink } else { ink.full_height() };
            let phase = text::name(names.leaf_name(path));
            let is_one_function = run.iter().all(|cell| cell.function == run[0].function);
            match run[0].function.filter(|_| is_alone && is_one_function).map(text::name) {
                Some(function) if path == PathId::ROOT => {
                    bar::labelled(ink, run.len(), &[&function])
                }
                Some(function) => {
                    bar::labelled(ink, run.len(), &[&format!("{function} › {phase}"), &phase])
                }
                None if path == PathId::ROOT => vec![ink.cells(run.len())],
                None => bar::labelled(ink, run.len(), &[&phase]),
            }
        };
        // With no phase to name, a run of cells is one function's.
        let goes_on = |a: &BarCell<'_>, b: &BarCell<'_>| {
            (a.ink, a.path) == (b.ink, b.path)
                && (a.path != Some(PathId::ROOT) || a.function == b.function)
        };
        self.cells.chunk_by(goes_on).flat_map(labelled).collect()
    }
}

fn cell<'a>(scene: Scene<'_>, worker: Worker<'a>, grid: TimeGrid, column: usize) -> BarCell<'a> {
    let (life, range) = (worker.life(), grid.range_of(column));
    let (from, until) = (range.start.max(life.start), range.end.min(life.end));
    if from >= until {
        return ABSENT.into();
    }
    let slices = worker.slices(from, until);
    let is_waiting = worker.waited_within(from, until).share_of(until - from) >= 0.5;
    if slices.is_empty() {
        return if is_waiting { Ink { glyph: WAITING, ..IDLE } } else { IDLE }.into();
    }
    let focus = scene.ui.focus().function();
    let (mut by_path, mut is_mixed) = (Vec::new(), false);
    for slice in slices.iter().filter(|slice| focus.is_none() || slice.function.as_deref() == focus)
    {
        is_mixed |=
            slice.length > grid.cell + grid.cell && slice.in_path < slice.length.scaled(0.9);
        let self_time = worker.busy_within(slice, from, until);
        by_path.push((worker.process.path(slice.path), Cost { self_time, ..Cost::default() }));
    }
    let Some(&(heaviest, _)) = scene.model.breakdown_flat(&by_path).first() else {
        return UNLIT.into();
    };
    let busy = by_path.iter().map(|(_, cost)| cost.self_time).sum::<Nanos>().share_of(until - from);
    let ink = scene.ink(heaviest);
    let glyph = match ink.glyph {
        _ if scene.model.names.is_wait(heaviest) || is_waiting => WAITING,
        _ if is_mixed => MIXED,
        SOLID => LEVELS[((busy * LEVELS.len() as f64) as usize).min(LEVELS.len() - 1)],
        _ if busy < 0.25 && focus.is_none() => '_',
        glyph => glyph,
    };
    let function = slices.chunk_by(|a, b| a.function == b.function).find_map(|run| {
        let time: Nanos = run.iter().map(|slice| worker.busy_within(slice, from, until)).sum();
        run[0].function.as_deref().filter(|_| time.share_of(until - from) >= 0.5)
    });
    BarCell { ink: Ink { glyph, ..ink }, path: (glyph == ink.glyph).then_some(heaviest), function }
}
