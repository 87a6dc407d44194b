//! Memory over the whole run. Each column shows the most that was seen in it, so no peak is lost.

use phasetop_analysis::model::{RssSeries, Status};
use phasetop_analysis::units::{bytes, clock, precise_clock};
use phasetop_ledger::message::RssPoint;
use phasetop_ledger::{Bytes, Nanos};
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::Span;

use super::bar::steady_column;
use super::canvas::Canvas;
use super::look::{BAD, BOLD, DIM};
use super::scene::Scene;
use crate::ui::TimeAxis;

const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const AXIS_WIDTH: u16 = 6;

/// One of the two things that a point measures.
struct Curve {
    title: &'static str,
    /// Marks an estimate.
    prefix: &'static str,
    style: Style,
    value: fn(&RssPoint) -> Option<Bytes>,
}

pub fn draw_rss(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let series = scene.model.rss();
    let curve = Curve {
        title: "RSS",
        prefix: "",
        style: Style::new().fg(Color::Cyan),
        value: |point| Some(point.high),
    };
    canvas.drawn.graph = draw(scene, &series, &curve, (series.latest, series.peak), area, canvas);
}

/// To the same scale as the RSS.
pub fn draw_heap(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let series = scene.model.rss();
    let curve = Curve {
        title: "Live heap",
        prefix: "≈",
        style: Style::new().fg(Color::Magenta),
        value: |point| point.heap,
    };
    let heaps = || series.points.iter().filter_map(|point| point.heap);
    draw(scene, &series, &curve, (heaps().next_back(), heaps().max()), area, canvas);
}

fn draw(
    scene: Scene<'_>,
    series: &RssSeries<'_>,
    curve: &Curve,
    (latest, peak): (Option<Bytes>, Option<Bytes>),
    area: Rect,
    canvas: &mut Canvas<'_>,
) -> Option<TimeAxis> {
    let (now, plot_width) = (scene.model.now(), area.width.saturating_sub(4 + AXIS_WIDTH));
    let column = match scene.model.status() {
        Status::Running => steady_column(now, plot_width.into()),
        _ => Nanos(now.0.div_ceil(plot_width.max(1).into()).max(1)),
    };
    let values = columns(&series.points, curve, column, plot_width.into());
    let column_of = |moment: Nanos| ((moment - Nanos(1)).0 / column.0) as usize;
    let cursor = scene.ui.cursor().map(|cursor| (cursor, column_of(cursor)));
    let size = |size: Bytes| format!("{}{}", curve.prefix, bytes(size));
    let value_at = |moment: Nanos| {
        let covering = series.points.partition_point(|point| point.time < moment);
        series.points.get(covering).or(series.points.last()).and_then(curve.value)
    };
    let notes = match (
        cursor.and_then(|(moment, at)| Some((moment, value_at(moment)?, (*values.get(at)?)?))),
        latest.zip(peak),
    ) {
        (Some((moment, value, highest)), _) => {
            let exact = format!("{} at {}", size(value), precise_clock(moment));
            let drawn = (size(highest) != size(value))
                .then(|| format!("{exact} · up to {} in this column", size(highest)));
            drawn.into_iter().chain([exact, size(value)]).collect()
        }
        (None, Some((latest, peak))) => {
            vec![format!("{} · peak {}", size(latest), size(peak)), size(latest)]
        }
        (None, None) => Vec::new(),
    };
    let inner = canvas.panel(area, curve.title, &notes);
    if latest.is_none() {
        canvas.explain(inner, "Not known.");
        return None;
    }
    let plot = Rect {
        x: inner.x + AXIS_WIDTH,
        width: plot_width,
        height: inner.height.saturating_sub(1),
        ..inner
    };
    if plot.is_empty() {
        return None;
    }

    let highest = series
        .points
        .iter()
        .filter_map(|point| point.heap)
        .chain(series.peak)
        .max()
        .unwrap_or_default();
    // A limit far above the peak would flatten the graph, and is only named.
    let limit = scene.model.memory_limit();
    let top = highest.max(limit.filter(|&limit| limit <= highest.scaled(4.0)).unwrap_or_default());
    draw_axes(top, column.scaled(plot_width.into()), inner, canvas);
    if let Some(limit) = limit {
        let (line, arrow) = if limit <= top { ("╌", "") } else { (" ", " ↑") };
        let label = format!("limit {}{arrow} {}", bytes(limit), line.repeat(plot_width.into()));
        let row = ((1.0 - limit.share_of(top)).max(0.0) * f64::from(plot.height)) as usize;
        canvas.line(plot, row, Span::styled(label, if limit <= top { BAD } else { DIM }));
    }
    for (at, (value, x)) in values.into_iter().zip(plot.x..).enumerate() {
        let eighths = value.map_or(0, |value| {
            (value.share_of(top) * f64::from(plot.height) * 8.0).ceil() as usize
        });
        let is_cursor = cursor.is_some_and(|(_, cursor)| cursor == at);
        for (level, y) in (plot.y..plot.bottom()).rev().enumerate() {
            match (eighths.saturating_sub(level * 8).min(8), is_cursor) {
                (0, false) => continue,
                (0, true) => {
                    canvas.buffer[(x, y)].set_symbol("│").set_style(Style::reset().patch(BOLD))
                }
                (filled, true) => {
                    canvas.buffer[(x, y)].set_symbol(EIGHTHS[filled]).set_style(Style::reset())
                }
                (filled, false) => canvas.buffer[(x, y)]
                    .set_symbol(EIGHTHS[filled])
                    .set_style(curve.style.not_dim()),
            };
        }
    }
    Some(TimeAxis { area: plot, column })
}

fn columns(points: &[RssPoint], curve: &Curve, column: Nanos, count: usize) -> Vec<Option<Bytes>> {
    let mut values = vec![None; count];
    let mut since = Nanos::ZERO;
    for point in points {
        let last = ((point.time - Nanos(1)).0 / column.0) as usize;
        let first = ((since.0 / column.0) as usize).min(last);
        let covered = values.iter_mut().take(last.saturating_add(1)).skip(first);
        covered.for_each(|value| *value = (curve.value)(point).max(*value));
        since = point.time;
    }
    values
}

fn draw_axes(top: Bytes, length: Nanos, inner: Rect, canvas: &mut Canvas<'_>) {
    let rows = usize::from(inner.height - 1);
    let label = |size: Bytes| format!("{:>5}", bytes(size).replace("iB", "").replace(' ', ""));
    canvas.line(inner, rows - 1, Span::styled("    0", DIM));
    if rows >= 7 {
        // A label stands for the upper edge of its row.
        let height = top.scaled((rows - rows / 2) as f64 / rows as f64);
        canvas.line(inner, rows / 2, Span::styled(label(height), DIM));
    }
    canvas.line(inner, 0, Span::styled(label(top), DIM));
    let (indent, width) =
        (usize::from(AXIS_WIDTH), usize::from(inner.width.saturating_sub(AXIS_WIDTH + 1)));
    canvas.line(
        inner,
        rows,
        Span::styled(format!("{:indent$}0{:>width$}", "", clock(length)), DIM),
    );
}
