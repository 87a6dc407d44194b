//! The panels on what bounds a build: its critical path, its idle slots and its forecasts.

use std::num::NonZeroU32;

use phasetop_model::model::Model;
use phasetop_model::value::marked;
use phasetop_output::report::build::{idle_fields, path_fields, path_rows};
use phasetop_text::text;
use phasetop_text::units::{count, duration, percent};
use ratatui::layout::Rect;

use super::canvas::Canvas;
use super::panels::Demand;
use super::table::TableColumn;

/// A panel shows only the weightiest of its rows, and at most so many.
const MOST_ROWS: usize = 8;

/// The rows that the idle slots, or else the critical path, can fill. The forecasts have one more.
pub fn demand(model: &Model, is_for_idle_slots: bool) -> Demand {
    let rows = match model.build().critical_path().len() {
        steps @ 1.. if !is_for_idle_slots => steps,
        _ => model.build().idle_stretches().count(),
    };
    Demand::table(rows.min(MOST_ROWS) + 1, 2)
}

/// The steps with the most potential, as many as fit.
pub fn draw_critical_path(
    model: &Model,
    forecasts: &[NonZeroU32],
    area: Rect,
    canvas: &mut Canvas<'_>,
) {
    let build = model.build();
    if build.critical_path().len() == 0 {
        return draw_idle_slots(model, forecasts, area, canvas);
    }
    let length = marked(build.path_quality(), duration(build.critical_length()));
    let inner = canvas.panel(area, "Critical path", &[build.path_summary(), length]);
    let inner = draw_forecasts(model, forecasts, inner, canvas);
    let steps = path_rows(model, usize::from(inner.height.saturating_sub(1)));
    let [start, time, potential, job] = path_fields(model);
    let columns = vec![
        TableColumn::of(start, 8),
        TableColumn::of(time, 8),
        TableColumn::of(potential, 9),
        TableColumn::of(job, 10).growing_to(70),
    ];
    canvas.table(inner, columns, &steps, None);
}

pub fn draw_idle_slots(
    model: &Model,
    forecasts: &[NonZeroU32],
    area: Rect,
    canvas: &mut Canvas<'_>,
) {
    let build = model.build();
    let inner = canvas.panel(area, "Idle slots", &[format!("of {}", count(build.slots().into()))]);
    let inner = draw_forecasts(model, forecasts, inner, canvas);
    let mut rows: Vec<_> = build.idle_stretches().collect();
    if rows.is_empty() {
        return canvas.explain(inner, "No slot has stood idle for long.");
    }
    rows.sort_by_key(|(stretch, _)| std::cmp::Reverse(stretch.idle));
    rows.truncate(usize::from(inner.height.saturating_sub(1)));
    rows.sort_by_key(|(stretch, _)| stretch.start);
    let [start, length, idle, awaited] = idle_fields(model);
    let columns = vec![
        TableColumn::of(start, 8),
        TableColumn::of(length, 8),
        TableColumn::of(idle, 5),
        TableColumn::of(awaited, 11).growing_to(70),
    ];
    canvas.table(inner, columns, &rows, None);
}

/// Takes the last row of `area` for the forecasts that were asked for, or else for twice and four
/// times the slots once the build is over. Gives the rest of the area.
fn draw_forecasts(
    model: &Model,
    asked: &[NonZeroU32],
    area: Rect,
    canvas: &mut Canvas<'_>,
) -> Rect {
    let build = model.build();
    let usual = [2, 4].map(|factor| NonZeroU32::new(build.slots().saturating_mul(factor)));
    let usual: Vec<NonZeroU32> =
        usual.into_iter().flatten().filter(|_| model.is_whole_build()).collect();
    let slots = if asked.is_empty() { &usual } else { asked };
    let texts: Result<Vec<String>, _> =
        slots.iter().map(|&it| build.forecast(it).map(|it| it.text())).collect();
    let line = match texts {
        Ok(texts) if !texts.is_empty() => {
            let scope = if model.is_whole_build() { "" } else { " of the jobs so far" };
            let scope = match build.replay_check().filter(|check| check.has_failed()) {
                Some(check) => {
                    format!("{scope}, off by {} for this run,", percent(check.error().abs()))
                }
                None => scope.into(),
            };
            format!("Forecast{scope} on {}", texts.join(" · "))
        }
        Err(refusal) if !asked.is_empty() => refusal.to_string(),
        _ => return area,
    };
    let height = area.height.saturating_sub(1);
    canvas.line(area, height.into(), text::fit(&line, area.width.into()));
    Rect { height, ..area }
}
