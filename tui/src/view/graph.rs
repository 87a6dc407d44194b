//! Memory over the whole run. Each column shows the most that was seen in it, so no peak is lost.

use phasetop_ledger::message::RssPoint;
use phasetop_ledger::{Bytes, Nanos};
use phasetop_model::model::RssSeries;
use phasetop_model::timeline::TimeGrid;
use phasetop_text::units::{self, bytes};
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::Span;

use super::axis;
use super::canvas::{Canvas, Scene};
use super::theme::{BAD, DIM};
use crate::ui::TimeAxis;

const AXIS_WIDTH: u16 = 6;

/// One of the two things that a point measures.
struct GraphSeries<'a> {
    title: &'a str,
    /// Marks an estimate.
    prefix: &'static str,
    style: Style,
    value: fn(&RssPoint) -> Option<Bytes>,
}

pub fn draw_rss(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let series = scene.model.rss();
    let title = match series.peak_of_children {
        Some(peak) => format!("RSS without unprobed children (up to {} each)", bytes(peak)),
        None => "RSS".into(),
    };
    let curve = GraphSeries {
        title: &title,
        prefix: "",
        style: Style::new().fg(Color::Cyan),
        value: |point| Some(point.high),
    };
    canvas.drawn.graph =
        draw(scene, &series, &curve, (series.latest, series.peak_of_streams), area, canvas);
}

/// To the same scale as the RSS.
pub fn draw_heap(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let series = scene.model.rss();
    let curve = GraphSeries {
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
    curve: &GraphSeries<'_>,
    (latest, peak): (Option<Bytes>, Option<Bytes>),
    area: Rect,
    canvas: &mut Canvas<'_>,
) -> Option<TimeAxis> {
    let plot_width = area.width.saturating_sub(4 + AXIS_WIDTH);
    let grid = TimeGrid::of_run(scene.model, plot_width.into());
    let values = columns(&series.points, curve, grid);
    let cursor =
        scene.ui.cursor().and_then(|cursor| Some((cursor, grid.column_at(cursor - Nanos(1))?)));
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
            let exact =
                format!("{} at {}", size(value), units::moment(moment, Nanos::from_millis(1)));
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
        .chain(series.peak_of_streams)
        .max()
        .unwrap_or_default();
    // A limit far above the peak would flatten the graph, and is only named.
    let limit = scene.model.memory_limit();
    let top = highest.max(limit.filter(|&limit| limit <= highest.scaled(4.0)).unwrap_or_default());
    draw_scale(top, inner, canvas);
    axis::draw_axis(grid, Rect { y: plot.bottom(), height: 1, ..plot }, canvas);
    if let Some(limit) = limit {
        let (line, arrow) = if limit <= top { ("╌", "") } else { (" ", " ↑") };
        let label = format!("limit {}{arrow} {}", bytes(limit), line.repeat(plot_width.into()));
        let row = ((1.0 - limit.share_of(top)).max(0.0) * f64::from(plot.height)) as usize;
        canvas.line(plot, row, Span::styled(label, if limit <= top { BAD } else { DIM }));
    }
    let shares = values.into_iter().map(|value| value.map(|value| value.share_of(top)));
    axis::draw_columns(shares, curve.style, cursor.map(|(_, column)| column), plot, canvas);
    Some(TimeAxis { area: plot, start: grid.start, column: grid.cell })
}

fn columns(points: &[RssPoint], curve: &GraphSeries<'_>, grid: TimeGrid) -> Vec<Option<Bytes>> {
    let (mut values, mut since) = (vec![None; grid.cells], grid.start);
    for point in points {
        for value in &mut values[grid.columns_touched(since..point.time)] {
            *value = (curve.value)(point).max(*value);
        }
        since = point.time;
    }
    values
}

fn draw_scale(top: Bytes, inner: Rect, canvas: &mut Canvas<'_>) {
    let rows = usize::from(inner.height - 1);
    let label = |size: Bytes| format!("{:>5}", bytes(size).replace("iB", "").replace(' ', ""));
    canvas.line(inner, rows - 1, Span::styled("    0", DIM));
    if rows >= 7 {
        // A label stands for the upper edge of its row.
        let height = top.scaled((rows - rows / 2) as f64 / rows as f64);
        canvas.line(inner, rows / 2, Span::styled(label(height), DIM));
    }
    canvas.line(inner, 0, Span::styled(label(top), DIM));
}
