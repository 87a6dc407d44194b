//! Puts the timeline's picture together: axis, curves, charts, details and the list.

use phasetop_model::model::Worker;
use phasetop_model::timeline::{CriticalPath, Curve, SpanId, TimeGrid};
use phasetop_model::value::marked;
use phasetop_text::shorten::fit_apart;
use phasetop_text::text;
use phasetop_text::units::{count, duration};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::Span;

use super::rows::{self, WorkerChart};
use super::state::{Drag, TimelineView};
use super::window::Window;
use super::{charts, details};
use crate::ui::{DrawnRows, DrawnTimeline};
use crate::view::axis::{self, columns_of};
use crate::view::canvas::{Canvas, Scene, below};
use crate::view::table::widest;
use crate::view::theme::{ACCENT, BAD, DIM};
use crate::view::workers::room_for_names;

/// The frame, the axis and the two lines of details.
const FIXED_ROWS: u16 = 5;
/// The list is drawn unasked if the charts leave it this many rows.
const LIST_ROWS: u16 = 7;
/// The names of this many workers decide the width of their column.
const MEASURED_NAMES: usize = 200;

fn label(worker: &Worker<'_>) -> String {
    text::name(&worker.label()).into()
}

/// Where the parts go, and what the charts hold.
struct PictureLayout<'a> {
    grid: TimeGrid,
    names_width: usize,
    curves: Vec<(Curve, u16)>,
    path: CriticalPath<'a>,
    charts: Vec<WorkerChart<'a>>,
    has_gaps: bool,
    first_worker: usize,
    all_workers: usize,
}

impl TimelineView {
    pub(super) fn draw_picture(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let for_list = if self.is_in_list { (area.height / 5 * 2).max(LIST_ROWS) } else { 0 };
        let plan = self.plan(scene, Rect { height: area.height.saturating_sub(for_list), ..area });
        // A height that changed with each step of a zoom would make the list jump about.
        let spare = area.height.saturating_sub(plan.height());
        let for_list = [area.height / 5 * 2, area.height / 4]
            .into_iter()
            .find(|rows| (LIST_ROWS..=spare).contains(rows))
            .unwrap_or(0)
            .max(for_list);
        let [upper, lower] = Layout::vertical([Fill(1), Length(for_list)]).areas(area);
        let selected_row =
            self.is_in_list.then(|| self.slowest.position_of(self.selected)).flatten();
        let list = if for_list > 0 {
            self.slowest.draw(scene, selected_row, lower, canvas)
        } else {
            DrawnRows::default()
        };

        let inner = canvas.panel(upper, "Timeline", &self.notes(&plan));
        let [body, lines] = Layout::vertical([Fill(1), Length(2)]).areas(inner);
        let (names, plot) = (
            columns_of(body, 0..plan.names_width),
            columns_of(body, plan.names_width + 1..usize::MAX),
        );
        axis::draw_axis(plan.grid, plot, canvas);
        let mut top = 1 + plan.draw_curves(below(names, 1), below(plot, 1), canvas);
        if !plan.path.steps.is_empty() {
            let name = marked(scene.model.build().path_quality(), "critical");
            canvas.line(below(names, top), 0, Span::styled(name, BAD));
            charts::draw_path(&plan.path, plan.grid, below(plot, top), canvas);
            top += 1;
        }
        let spans = self.draw_charts(scene, &plan, (below(names, top), below(plot, top)), canvas);
        let ruler = Rect { height: top, ..plot }.intersection(plot);
        if let Some(Drag::Marking { pressed, reached }) = self.drag {
            let columns = plan.grid.columns_touched(pressed.min(reached)..pressed.max(reached));
            canvas.buffer.set_style(columns_of(ruler, columns), ACCENT.not_dim().reversed());
        }
        let details = match self.selected_span(scene.model) {
            Some((worker, span)) => details::of_span(scene, worker, &span, lines.width.into()),
            None => details::of_marks(&plan.charts, lines.width.into()),
        };
        for (row, line) in details.into_iter().enumerate() {
            canvas.line(lines, row, line);
        }
        let workers = plan.first_worker..plan.first_worker + plan.charts.len();
        canvas.drawn.timeline = Some(DrawnTimeline {
            grid: plan.grid,
            plot,
            ruler,
            spans,
            workers,
            all_workers: plan.all_workers,
            list,
        });
    }

    fn plan<'a>(&self, scene: Scene<'a>, area: Rect) -> PictureLayout<'a> {
        let (model, width) = (scene.model, usize::from(area.inner(Margin::new(2, 1)).width));
        let path = CriticalPath::of(model);
        let room = area.height.saturating_sub(FIXED_ROWS + u16::from(!path.steps.is_empty()));
        let curves = Curve::all(model);
        let for_curves = (room / 10).min(4) + curves.len() as u16;
        let curves = axis::fit_curves(curves, for_curves.min(room / 4));
        let workers = self.workers(model);
        // All workers count, so that the plot stays where it is while the window moves.
        let names = model.workers().into_iter().take(MEASURED_NAMES).map(|worker| label(&worker));
        let names = Vec::from_iter(names);
        let names_width = widest(names.iter().chain(curves.iter().map(|(curve, _)| &curve.name)));
        let names_width =
            names_width.clamp(9, (width / 7).max(room_for_names(&names))).min(width / 4);
        let grid = self.window.grid(model, width.saturating_sub(names_width + 1));
        let height = usize::from(room - curves.iter().map(|(_, rows)| rows).sum::<u16>());

        let lay_out = |first: usize| rows::lay_out(&workers[first..], grid, self.selected, height);
        let mut first_worker = self.first_worker.min(workers.len().saturating_sub(1));
        let (mut charts, mut has_gaps) = lay_out(first_worker);
        let wanted = self.selected.filter(|_| self.follows_selection);
        let wanted =
            workers.iter().position(|worker| wanted.is_some_and(|id| id.worker == worker.number));
        if let Some(wanted) =
            wanted.filter(|at| !(first_worker..first_worker + charts.len()).contains(at))
        {
            (first_worker, (charts, has_gaps)) = (wanted, lay_out(wanted));
        }
        PictureLayout {
            grid,
            names_width,
            curves,
            path,
            charts,
            has_gaps,
            first_worker,
            all_workers: workers.len(),
        }
    }

    fn notes(&self, plan: &PictureLayout<'_>) -> Vec<String> {
        let (first, shown) = (plan.first_worker, plan.charts.len());
        let length = duration(plan.grid.range().end - plan.grid.start);
        let parts = [
            (shown < plan.all_workers).then(|| {
                format!(
                    "workers {}–{} of {} (w W)",
                    first + 1,
                    first + shown,
                    count(plan.all_workers as u64)
                )
            }),
            Some(match self.window {
                Window::Whole => "all".into(),
                Window::Latest(_) => format!("last {length}"),
                Window::Fixed { .. } => format!("{length} wide"),
            }),
            Some(format!("{} a column", duration(plan.grid.cell))),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        (1..=parts.len()).rev().map(|kept| parts[..kept].join(" · ")).collect()
    }

    fn draw_charts(
        &self,
        scene: Scene<'_>,
        plan: &PictureLayout<'_>,
        (mut names, mut plot): (Rect, Rect),
        canvas: &mut Canvas<'_>,
    ) -> Vec<(Rect, SpanId)> {
        let labels: Vec<String> = plan.charts.iter().map(|one| label(&one.worker)).collect();
        let lit_path =
            Some(&plan.path).filter(|path| self.lights_critical_path && !path.steps.is_empty());
        let drawing = charts::Drawing { scene, grid: plan.grid, selected: self.selected, lit_path };
        let mut spans = Vec::new();
        for (one, name) in plan.charts.iter().zip(fit_apart(&labels, plan.names_width)) {
            let (rows, hidden_below) = (one.shown.len(), one.chart.rows() - one.shown.end);
            canvas.line(names, 0, name);
            let hidden = [(1, "↑", one.shown.start), (rows.saturating_sub(1), "↓", hidden_below)];
            for (row, arrow, hidden) in hidden
                .into_iter()
                .filter(|&(row, _, hidden)| hidden > 0 && (1..rows).contains(&row))
            {
                canvas.line(
                    names,
                    row,
                    Span::styled(
                        text::pad(&format!("{arrow} {hidden} more"), plan.names_width),
                        DIM,
                    ),
                );
            }
            spans.extend(charts::draw(&drawing, one, plot, canvas));
            let used = rows as u16 + u16::from(plan.has_gaps);
            (names, plot) = (below(names, used), below(plot, used));
        }
        spans
    }
}

impl PictureLayout<'_> {
    fn height(&self) -> u16 {
        let charts =
            self.charts.iter().map(|one| one.shown.len() as u16 + u16::from(self.has_gaps));
        let curves = self.curves.iter().map(|(_, rows)| *rows);
        charts
            .chain(curves)
            .fold(FIXED_ROWS + u16::from(!self.path.steps.is_empty()), u16::saturating_add)
    }

    /// Returns the rows that they take.
    fn draw_curves(&self, names: Rect, plot: Rect, canvas: &mut Canvas<'_>) -> u16 {
        let mut top = 0;
        for (curve, height) in &self.curves {
            let rows =
                |column: Rect| Rect { height: *height, ..below(column, top) }.intersection(column);
            let highest = curve.columns(self.grid).into_iter().flatten().reduce(f64::max);
            let figure = highest.map(|level| curve.text(level)).unwrap_or_default();
            canvas.line(
                rows(names),
                0,
                Span::styled(text::fit(&curve.name, self.names_width), axis::style_of(curve)),
            );
            canvas.line(rows(names), 1, Span::styled(text::fit(&figure, self.names_width), DIM));
            axis::draw_curve(curve, self.grid, None, rows(plot), canvas);
            top += height;
        }
        top
    }
}
