//! The two lines below the charts: on the selected span, or else on the marks that the charts have.

use phasetop_ledger::{Nanos, PathId};
use phasetop_model::model::Worker;
use phasetop_model::timeline::{Filler, NestedSpan};
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use phasetop_text::units::{duration, moment};
use ratatui::text::{Line, Span};

use super::charts::{SHORT, THINNED};
use super::rows::WorkerChart;
use crate::view::canvas::{Scene, as_many_as_fit};
use crate::view::theme::{ACCENT, BOLD, DIM};
use crate::view::worker_bar::WAITING;

pub(super) fn of_span(
    scene: Scene<'_>,
    worker: Worker<'_>,
    span: &NestedSpan<'_>,
    width: usize,
) -> [Line<'static>; 2] {
    let path =
        (span.path != PathId::ROOT).then(|| text::path(scene.model.names.path_names(span.path)));
    let function = span.function.map(text::name);
    let separator = if function.is_some() && path.is_some() { " › " } else { "" };
    let (function, path) = (function.unwrap_or_default(), path.unwrap_or_default());
    let room = width.saturating_sub(2 + text::width(separator));
    let function = fit_name(&function, room.saturating_sub(text::width(&path)).max(room / 2));
    let path = text::fit(&path, room - text::width(&function));
    let names = vec![
        Span::styled("▶ ", ACCENT),
        Span::styled(function, BOLD),
        Span::styled(separator, DIM),
        Span::styled(path, scene.ink(span.path).style.not_dim().patch(BOLD)),
    ];
    let fact = |name: &'static str, value: String| vec![Span::styled(name, DIM), Span::raw(value)];
    let step = span.duration.scaled(0.01);
    let waited = worker.waited_within(span.start, span.end());
    let awaited = worker.awaited_within(span.start, span.end()).filter(|_| waited > Nanos::ZERO);
    let waited = awaited.map(|subject| {
        fact("waited ", format!("≈{} for {}", duration(waited), text::fit(&subject, width / 3)))
    });
    let mut length = duration(span.duration) + if span.is_open { " so far" } else { "" };
    if let Some(part) = span.part.filter(|part| part.earlier > Nanos::ZERO) {
        length += &format!(", resumed after it had run for {}", duration(part.earlier));
    }
    let facts = [
        Some(fact("  length ", length)),
        Some(fact("start ", moment(span.start, step))),
        waited,
        Some(fact("worker ", text::name(&worker.label()).into())),
    ];
    [names.into(), as_many_as_fit(facts.into_iter().flatten(), "   ", width)]
}

/// Explains only the marks that are on the screen.
pub(super) fn of_marks(charts: &[WorkerChart<'_>], width: usize) -> [Line<'static>; 2] {
    let has = |is_it: fn(&Filler) -> bool| {
        charts.iter().flat_map(|one| &one.chart.fillers).any(|(_, filler)| is_it(filler))
    };
    let marks = [
        has(|filler| *filler == Filler::Waiting).then(|| format!("{WAITING} waiting")),
        has(|filler| matches!(filler, Filler::Thinned(_)))
            .then(|| format!("{THINNED} busy, but short spans were thinned")),
        has(|filler| matches!(filler, Filler::Short(_)))
            .then(|| format!("{SHORT} too short to draw")),
        has(|filler| *filler == Filler::Idle).then(|| "· no span".into()),
    ];
    let marks = marks.into_iter().flatten().map(|mark| vec![Span::styled(mark, DIM)]);
    [Line::default(), as_many_as_fit(marks, "   ", width)]
}
