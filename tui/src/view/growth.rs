//! The plot of a phase's time against the sizes of functions.

use phasetop_ledger::Nanos;
use phasetop_model::growth::{Outlier, PhaseGrowth, Plot};
use phasetop_model::model::{Model, PhaseFilter, Timer};
use phasetop_output::report::growth::verdict;
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use phasetop_text::units::{counted, duration, short_count};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use ratatui::widgets::canvas::{self, Points};

use super::canvas::{Canvas, Scene};
use super::table::TableColumn;
use super::theme::{BAD, DIM};

/// With its frame. A lower plot would show nothing.
pub const LEAST_HEIGHT: u16 = 8;
pub const MOST_HEIGHT: u16 = 24;
const TIME_COLUMNS: u16 = 8;

/// A phase that ran in functions with sizes, and the functions that were slow in it for their size.
pub struct SizedPhase<'a> {
    growth: &'a PhaseGrowth,
    pub outliers: Vec<Outlier>,
}

impl<'a> SizedPhase<'a> {
    pub fn of(model: &'a Model, filter: PhaseFilter) -> Option<Self> {
        let growth = match filter {
            _ if !filter.is_known(&model.names) => return None,
            PhaseFilter::Path(path) | PhaseFilter::Folded(path) => {
                model.growth().of_path(&model.names, path)
            }
            PhaseFilter::Phase(phase) | PhaseFilter::Within(_, phase) => {
                model.growth().of_phase(Some(phase))
            }
        };
        let growth = growth.filter(|growth| growth.size_max > 0)?;
        Some(Self { growth, outliers: model.outliers(&model.slow_for_size(), growth) })
    }

    /// The digit that stands for the outlier at this position.
    pub fn mark(at: usize) -> Span<'static> {
        Span::styled((at + 1).to_string(), BAD.bold().reversed())
    }

    pub fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let name = fit_name(&text::name(self.growth.name(&scene.model.names)), 28);
        let runs = counted(self.growth.runs, "run", "runs");
        let outliers = counted(self.outliers.len() as u64, "outlier", "outliers");
        let notes = [
            format!("time against size · {runs} · {outliers}"),
            format!("{runs} · {outliers}"),
            outliers,
        ];
        let inner = canvas.panel(area, &format!("{name}: {}", verdict(self.growth)), &notes);
        let Some(plot) = Plot::new(self.growth, &self.outliers) else { return };
        let [above, below] = Layout::vertical([Fill(1), Length(1)]).areas(inner);
        let [left, field] = Layout::horizontal([Length(TIME_COLUMNS), Fill(1)]).areas(above);
        if field.is_empty() {
            return;
        }
        let column = |place: f64| ((place * f64::from(field.width)) as u16).min(field.width - 1);
        let row =
            |place: f64| (((1.0 - place) * f64::from(field.height)) as u16).min(field.height - 1);
        let points: Vec<(f64, f64)> = plot.points.iter().map(|&(place, _)| place).collect();
        let picture = canvas::Canvas::default().x_bounds([0.0, 1.0]).y_bounds([0.0, 1.0]);
        let picture = picture.paint(|context| {
            context.draw(&Points::new(&points, Color::Reset));
            for (&(x1, y1), &(x2, y2)) in plot.curve.iter().zip(plot.curve.iter().skip(1)) {
                context.draw(&canvas::Line::new(x1, y1, x2, y2, Color::Cyan));
            }
        });
        picture.render(field, canvas.buffer);
        for (at, &(x, y)) in plot.outliers.iter().enumerate().rev() {
            canvas.line(
                Rect { x: field.x + column(x), width: 1, ..field },
                row(y).into(),
                Self::mark(at),
            );
        }
        for (time, place) in plot.times.ticks(usize::from(field.height) * 2 / 3) {
            let label = Line::styled(format!("{} ", duration(Nanos(time))), DIM);
            canvas.line(left, row(place).into(), label.right_aligned());
        }
        canvas.line(below, 0, Span::styled("   size", DIM));
        for (size, place) in plot.sizes.ticks(usize::from(field.width) / 8) {
            let label = short_count(size);
            let width = label.len() as u16;
            let x = column(place).saturating_sub(width / 2).min(field.width.saturating_sub(width));
            canvas.line(
                Rect { x: field.x + x, width, ..below }.intersection(below),
                0,
                Span::styled(label, DIM),
            );
        }
    }
}

/// Each phase's exponent, if any phase has one.
pub fn exponent_column(scene: Scene<'_>) -> Option<TableColumn<'_, Timer>> {
    let (names, growth) = (&scene.model.names, scene.model.growth());
    let cell = move |timer: &Timer| {
        let row = growth.of_path(names, timer.path);
        row.and_then(|row| row.fit.ok())
            .map(|fit| format!("n^{:.1}", fit.exponent))
            .unwrap_or_default()
    };
    growth.phases().first()?.fit.ok().map(|_| TableColumn::number("grows", 5, cell).optional(1))
}
