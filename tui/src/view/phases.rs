//! The phases view: the tree of paths, or one of the other summaries.

use foldhash::HashMap;
use phasetop_analysis::model::{Summary, Timer, WorkerNumber};
use phasetop_analysis::text;
use phasetop_analysis::units::{at_least, bytes, duration, or_unknown, percent, short_count};
use phasetop_protocol::totals::Accuracy;
use phasetop_protocol::{Nanos, PathId};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::table::{Column, widest};
use super::{Canvas, Scene};
use crate::app::{List, RowKey};

pub fn draw(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let (model, summary) = (scene.model, scene.ui.phase_summary);
    let timers = model.timers(summary);
    let inner = canvas.panel(area, "Phases", &[format!("summary: {}", summary.word())]);
    if timers.is_empty() {
        return canvas.explain(inner, "No phase has been opened.");
    }
    let key = |timer: &Timer| RowKey::Phase(timer.filter(&model.names, summary), timer.worker);
    canvas.list(
        scene,
        (List::Phases, inner),
        columns(scene, &timers, summary, inner.width < 96),
        &timers,
        key,
    );
}

fn columns<'a>(
    scene: Scene<'a>,
    timers: &[Timer],
    summary: Summary,
    is_narrow: bool,
) -> Vec<Column<'a, Timer>> {
    // Without the space before their units, all the times fit in 80 columns.
    let duration = move |time| duration(time).replace(' ', if is_narrow { "" } else { " " });
    let width = if is_narrow { 6 } else { 8 };
    let busy = scene.model.busy();
    let sum = move |timer: &Timer, time| {
        at_least(duration(time), timer.times.accuracy != Accuracy::Short)
    };
    // `(no phase)` has no spans.
    let of_spans = |heading: &str, time: fn(&Timer) -> Option<Nanos>| {
        let cell = move |timer: &Timer| {
            if timer.path == PathId::ROOT {
                String::new()
            } else {
                or_unknown(time(timer), duration)
            }
        };
        Column::number(heading, width, cell)
    };
    let mut columns = Vec::from_iter(
        (summary == Summary::Thread).then(|| worker_column(scene, |timer: &Timer| timer.worker)),
    );
    columns.extend([
        name_column(scene, timers, summary),
        Column::number("total", width, move |timer| sum(timer, timer.times.total)),
        Column::number("self", width, move |timer: &Timer| {
            or_unknown(timer.self_time(), |time| sum(timer, time))
        }),
        Column::number("self%", 5, move |timer: &Timer| {
            or_unknown(timer.self_time(), |time| percent(time.share_of(busy)))
        })
        .luxury(5),
        Column::number("count", 6, |timer: &Timer| short_count(timer.times.cost.count)).luxury(1),
        of_spans("mean", Timer::mean).luxury(3),
    ]);
    if summary != Summary::Thread {
        columns.extend([
            of_spans("≈p50", |timer| timer.percentile(50)).luxury(4),
            of_spans("≈p95", |timer| timer.percentile(95)).luxury(4),
            of_spans("≈p99", |timer| timer.percentile(99)).luxury(4),
        ]);
    }
    columns.push(of_spans("max", |timer| Some(timer.times.max)).luxury(2));
    if summary != Summary::Thread && scene.model.rss().peak.is_some() {
        columns
            .push(Column::number("RSS rise", 9, |timer: &Timer| bytes(timer.rss.growth)).luxury(6));
        columns
            .push(Column::number("RSS peak", 9, |timer: &Timer| bytes(timer.rss.peak)).luxury(7));
    }
    columns
}

/// The phase's glyph and name, indented in a tree.
pub fn name_column<'a>(scene: Scene<'a>, timers: &[Timer], summary: Summary) -> Column<'a, Timer> {
    let model = scene.model;
    let parts = move |timer: &Timer| {
        let name = text::name(model.names.leaf_name(timer.path));
        match (summary, &timer.scope[..]) {
            (Summary::Partial, &[outer]) => {
                (0, format!("{} › {name}", text::name(model.names.phase_name(outer))))
            }
            (_, scope) => (scope.len(), name.into_owned()),
        }
    };
    let longest = timers
        .iter()
        .take(2000)
        .map(parts)
        .map(|(depth, name)| 2 * depth + 2 + text::width(&name))
        .max();
    let cell = move |timer: &Timer, width: usize| {
        let (depth, name) = parts(timer);
        // A narrow column spends less on each level.
        let indent = (depth * if width >= longest.unwrap_or(0) { 2 } else { 1 }).min(width / 2);
        let name = text::fit(&name, width.saturating_sub(indent + 2));
        Line::from(vec![
            Span::raw(" ".repeat(indent)),
            scene.ink(timer.path).cells(1),
            Span::raw(format!(" {name}")),
        ])
    };
    Column::new("phase", 11, cell).growing_to(longest.unwrap_or(0).min(70))
}

pub fn worker_column<'a, T: 'a>(
    scene: Scene<'a>,
    worker: fn(&T) -> Option<WorkerNumber>,
) -> Column<'a, T> {
    let labels: HashMap<WorkerNumber, String> = scene
        .model
        .workers()
        .iter()
        .map(|worker| (worker.number, text::name(&worker.label()).into()))
        .collect();
    let longest = widest(labels.values());
    let cell = move |row: &T| {
        worker(row).and_then(|worker| labels.get(&worker)).cloned().unwrap_or_default()
    };
    Column::text("worker", longest.clamp(6, 12), cell).growing_to(longest.min(30))
}
