//! The workers' panel: a bar for each over a time axis, with RSS and gauges on the same axis.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use phasetop_ledger::totals::Cost;
use phasetop_ledger::{Nanos, PathId};
use phasetop_model::model::{Worker, WorkerNumber};
use phasetop_model::timeline::{Curve, TimeGrid};
use phasetop_text::shorten::{fit_apart, least_width};
use phasetop_text::text;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::axis::{self, columns_of};
use super::canvas::{Canvas, Scene, as_many_as_fit, below};
use super::table::widest;
use super::theme::{DIM, PLAIN};
use super::worker_bar::WorkerBar;
use super::worker_notes::{curve_figures, legend, notes, why_no_workers};
use super::{bar, worker_status};
use crate::ui::{Scroll, TimeAxis};

/// The frame, the axis and the legend.
const FIXED_ROWS: u16 = 4;
/// What it takes to say why there are no workers.
const EXPLANATION_ROWS: u16 = 2;

/// The columns that workers' names may take on a narrow screen: enough for the usual names of a
/// pool's workers, such as `ForkPoolWorker-1`, without their processes.
pub fn room_for_names(labels: &[String]) -> usize {
    labels.iter().map(|label| least_width(label)).max().unwrap_or(0).clamp(12, 16)
}

/// The panel, with its rows shared out.
pub struct WorkersPanel<'a> {
    scene: Scene<'a>,
    workers: Vec<Worker<'a>>,
    shown: usize,
    /// With 2, the names of functions have a line of their own above each bar.
    lines: u16,
    curves: Vec<(Curve, u16)>,
}

/// The three columns of the panel.
struct WorkerColumns {
    names: Rect,
    plot: Rect,
    status: Rect,
}

impl<'a> WorkersPanel<'a> {
    /// The workers get their rows first, and the curves what is left, but at least one each.
    pub fn new(scene: Scene<'a>, most_rows: u16, has_curves: bool) -> Self {
        Self::of(scene, ordered_workers(scene), most_rows, has_curves)
    }

    /// The panel with only the workers of these numbers, or with all if there are no numbers.
    pub fn among(scene: Scene<'a>, numbers: &[WorkerNumber], most_rows: u16) -> Self {
        let mut workers = ordered_workers(scene);
        workers.retain(|worker| numbers.is_empty() || numbers.contains(&worker.number));
        Self::of(scene, workers, most_rows, true)
    }

    fn of(scene: Scene<'a>, workers: Vec<Worker<'a>>, most_rows: u16, has_curves: bool) -> Self {
        let model = scene.model;
        let is_over_time = model.has_timeline() && !scene.ui.bars().are_shares();
        let curves = if has_curves && is_over_time { Curve::all(model) } else { Vec::new() };
        // The width is not known yet, but any grid begins at about the same moment.
        let start = grid(scene, 100).start.scaled(0.9);
        let curves: Vec<Curve> = curves.into_iter().map(|curve| curve.since(start)).collect();
        let room = most_rows.saturating_sub(FIXED_ROWS);
        let for_workers = usize::from(room - (room / 3).min(curves.len().min(4) as u16));
        let has_both = model.has_phases() && model.function_names().next().is_some();
        let lines =
            if is_over_time && has_both && 2 * workers.len() <= for_workers { 2 } else { 1 };
        let shown = workers.len().min(for_workers.max(1));
        let for_curves = match shown {
            0 => room.saturating_sub(EXPLANATION_ROWS),
            _ => room
                .saturating_sub(shown as u16 * lines)
                .min((most_rows / 6).max(2) + curves.len() as u16),
        };
        Self { scene, workers, shown, lines, curves: axis::fit_curves(curves, for_curves) }
    }

    fn worker_rows(&self) -> u16 {
        if self.workers.is_empty() { EXPLANATION_ROWS - 1 } else { self.shown as u16 * self.lines }
    }

    pub fn height(&self) -> u16 {
        FIXED_ROWS + self.worker_rows() + self.curves.iter().map(|(_, rows)| rows).sum::<u16>()
    }

    /// Draws at the top of `area`, and returns the part that it has used.
    pub fn draw_within(&self, area: Rect, canvas: &mut Canvas<'_>) -> Rect {
        let used = Rect { height: self.height().min(area.height), ..area };
        self.draw(used, canvas);
        used
    }

    pub fn draw(&self, area: Rect, canvas: &mut Canvas<'_>) {
        let (scene, all) = (self.scene, self.workers.len());
        let first = scene.ui.bars().first_shown().min(all - self.shown);
        let inner = canvas.panel(area, "Workers", &notes(scene, first, self.shown, all));
        let workers = &self.workers[first..first + self.shown];
        let labels: Vec<String> =
            workers.iter().map(|worker| text::name(&worker.label()).into()).collect();
        let columns = self.columns(&labels, inner);
        let grid = grid(scene, columns.plot.width.into());
        let is_zoomed = !scene.ui.bars().are_shares() && grid.start > scene.model.extent().start;
        canvas.drawn.zoomed_cell = is_zoomed.then_some(grid.cell);
        canvas.drawn.workers = Some(Scroll { area, shown: self.shown, all });
        if workers.is_empty() {
            canvas.explain(
                Rect { height: inner.height.min(EXPLANATION_ROWS), ..inner },
                why_no_workers(scene),
            );
            self.draw_curves(grid, &columns, EXPLANATION_ROWS, canvas);
            if !self.curves.is_empty() {
                axis::draw_axis(grid, below(columns.plot, inner.height.saturating_sub(1)), canvas);
            }
            return;
        }
        let mut glyphs = BTreeSet::new();
        for (at, (&worker, name)) in
            workers.iter().zip(fit_apart(&labels, columns.names.width.into())).enumerate()
        {
            let top = 1 + at * usize::from(self.lines);
            let is_gone = !worker.is_alive() && scene.model.is_live();
            canvas.line(columns.names, top, Span::styled(name, if is_gone { DIM } else { PLAIN }));
            for (row, line) in (top..).zip(self.bar(worker, grid, &mut glyphs)) {
                canvas.line(columns.plot, row, line);
            }
            let status =
                worker_status::lines(scene, worker, self.lines, columns.status.width.into());
            for (row, line) in (top..).zip(status) {
                canvas.line(columns.status, row, line);
            }
        }
        if scene.model.has_timeline() && !scene.ui.bars().are_shares() {
            axis::draw_axis(grid, columns.plot, canvas);
        }
        self.draw_curves(grid, &columns, 1 + self.worker_rows(), canvas);
        let last_row = usize::from(self.height()) - 3;
        canvas.line(inner, last_row, legend(scene, &glyphs, inner.width.into()));
    }

    fn columns(&self, labels: &[String], inner: Rect) -> WorkerColumns {
        let width = usize::from(inner.width);
        let names = labels.iter().chain(self.curves.iter().map(|(curve, _)| &curve.name));
        let names = widest(names).min((width / 6).max(room_for_names(labels))).min(width / 4);
        let status = width - worker_status::width(self.scene, &self.workers, self.lines, width);
        WorkerColumns {
            names: columns_of(inner, 0..names),
            plot: columns_of(inner, names + 1..status.saturating_sub(1)),
            status: columns_of(inner, status..width),
        }
    }

    fn bar(
        &self,
        worker: Worker<'_>,
        grid: TimeGrid,
        glyphs: &mut BTreeSet<char>,
    ) -> Vec<Line<'static>> {
        let (scene, model) = (self.scene, self.scene.model);
        // The worker (other) has no timeline: it stands for many.
        let is_merged = worker.number == WorkerNumber::OTHER;
        if !model.has_timeline() || (is_merged && !scene.ui.bars().are_shares()) {
            return vec![bar::UNKNOWN.cells(grid.cells).into()];
        } else if !scene.ui.bars().are_shares() {
            let bar = WorkerBar::new(scene, worker, grid);
            glyphs.extend(bar.special_glyphs());
            return if self.lines == 1 {
                vec![bar.phases(true)]
            } else {
                vec![bar.functions(), bar.phases(false)]
            };
        }
        let costs =
            worker.own.paths.iter().map(|(&path, times)| (worker.process.path(path), times.cost));
        let mut parts = model.breakdown_flat(&costs.collect::<Vec<(PathId, Cost)>>());
        // In one order for all workers, so that their bars can be compared.
        parts.sort_by_key(|&(path, _)| model.names.phase_of(path));
        let whole = (model.now() - model.extent().start).max(worker.own.busy);
        vec![bar::named_shares(scene, &parts, whole, grid.cells)]
    }

    fn draw_curves(
        &self,
        grid: TimeGrid,
        columns: &WorkerColumns,
        mut top: u16,
        canvas: &mut Canvas<'_>,
    ) {
        let cursor = self.scene.ui.cursor().map(|cursor| cursor - Nanos(1));
        for (curve, height) in &self.curves {
            let rows =
                |column: Rect| Rect { height: *height, ..below(column, top) }.intersection(column);
            let name = text::fit(&curve.name, columns.names.width.into());
            canvas.line(rows(columns.names), 0, Span::styled(name, axis::style_of(curve)));
            let plot = rows(columns.plot);
            axis::draw_curve(
                curve,
                grid,
                cursor.and_then(|cursor| grid.column_at(cursor)),
                plot,
                canvas,
            );
            let figures = curve_figures(self.scene, curve, cursor);
            if *height == 1 {
                let figures = figures.into_iter().map(|figure| vec![figure]);
                canvas.line(
                    rows(columns.status),
                    0,
                    as_many_as_fit(figures, " · ", columns.status.width.into()),
                );
            } else {
                for (row, figure) in figures.into_iter().enumerate() {
                    canvas.line(rows(columns.status), row, figure);
                }
            }
            if curve.is_bytes {
                canvas.drawn.graph =
                    Some(TimeAxis { area: plot, start: grid.start, column: grid.cell });
            }
            top += height;
        }
    }
}

fn ordered_workers(scene: Scene<'_>) -> Vec<Worker<'_>> {
    let mut workers = scene.model.workers();
    // Workers that have ended go to the bottom, unless all have ended.
    if workers.iter().any(Worker::is_alive) {
        workers.sort_by_key(|worker| !worker.is_alive());
    }
    if scene.ui.bars().are_stuck_first() {
        workers.sort_by_key(|worker| {
            Reverse((!worker.is_idle() && worker.is_at_work(), worker.elapsed()))
        });
    }
    workers
}

/// The bars end now, or as much earlier as keeps the cursor in sight.
fn grid(scene: Scene<'_>, cells: usize) -> TimeGrid {
    let (extent, window) =
        (scene.model.extent(), scene.ui.bars().window(scene.model, scene.ui.playback()));
    if window >= extent.end - extent.start {
        return TimeGrid::of_run(scene.model, cells);
    }
    let end =
        scene.ui.cursor().map_or(extent.end, |cursor| extent.end.min(cursor + window.scaled(0.5)));
    let end = end.max(extent.start + window);
    TimeGrid::steady(&(end - window..end), cells)
}
