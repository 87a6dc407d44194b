//! The counters view, with rates.

use phasetop_analysis::model::{CounterRow, Status, Summary};
use phasetop_analysis::text;
use phasetop_analysis::units::{count, or_unknown, short_count};
use phasetop_protocol::Nanos;
use ratatui::layout::Rect;

use super::table::{Column, widest};
use super::{Canvas, Scene, phases};
use crate::app::{List, RowKey};

pub fn draw(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let (model, ui) = (scene.model, scene.ui);
    let rows = model.counters(ui.counter_summary, ui.suppress_zero);
    let zeros = if ui.suppress_zero { " · zeros hidden" } else { "" };
    let inner =
        canvas.panel(area, "Counters", &[format!("summary: {}{zeros}", ui.counter_summary.word())]);
    if rows.is_empty() {
        return canvas.explain(
            inner,
            "Nothing has been counted. A program counts with probe::counter(\"Name\").add(n).",
        );
    }
    let name = |row: &CounterRow| text::name(model.names.counter_name(row.counter)).into_owned();
    let scope = |row: &CounterRow| {
        if row.value == 0 { String::new() } else { text::path(model.scope_names(&row.scope)) }
    };
    let mut columns = Vec::new();
    columns.extend(
        (ui.counter_summary == Summary::Thread)
            .then(|| phases::worker_column(scene, |row: &CounterRow| row.worker)),
    );
    let longest_name = widest(rows.iter().map(name));
    columns.push(Column::text("counter", longest_name.clamp(7, 16), name).growing_to(longest_name));
    columns.extend(
        (ui.counter_summary != Summary::Name)
            .then(|| Column::text("scope", 10, scope).growing_to(widest(rows.iter().map(scope)))),
    );
    columns.push(Column::number(
        "value",
        widest(rows.iter().map(|row| count(row.value))).max(6) + 1,
        |row: &CounterRow| count(row.value),
    ));
    columns.push(
        Column::number("mean /s", 8, |row: &CounterRow| {
            or_unknown(model.wall().and_then(|wall| rate(row.value, wall)), |rate| rate)
        })
        .luxury(2),
    );
    columns.push(
        Column::number("now /s", 8, |row| or_unknown(recent_rate(scene, row), |rate| rate))
            .luxury(1),
    );
    canvas
        .list(scene, (List::Counters, inner), columns, &rows, |row| RowKey::Counter(identity(row)));
}

fn identity(row: &CounterRow) -> CounterRow {
    CounterRow { value: 0, ..row.clone() }
}

fn rate(added: u64, time: Nanos) -> Option<String> {
    let rate = Some(added as f64 / time.as_secs_f64()).filter(|rate| rate.is_finite())?;
    Some(if rate < 10.0 && rate > 0.0 {
        format!("{rate:.2}")
    } else {
        short_count(rate.round() as u64)
    })
}

/// Over the last second or two.
fn recent_rate(scene: Scene<'_>, row: &CounterRow) -> Option<String> {
    let earlier = scene.ui.readings.first().filter(|_| scene.model.status() == Status::Running)?;
    let is_same = |old: &&CounterRow| {
        (old.counter, &old.scope, old.worker) == (row.counter, &row.scope, row.worker)
    };
    let before = earlier.rows.iter().find(is_same).map_or(0, |old| old.value);
    let elapsed = Some(scene.model.now() - earlier.time)
        .filter(|&elapsed| elapsed >= Nanos::from_millis(300))?;
    rate(row.value.saturating_sub(before), elapsed)
}
