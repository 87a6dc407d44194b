//! The counters view: the gauges, if there are any, and the counters with their rates.

use phasetop_ledger::Nanos;
use phasetop_model::model::{CounterRow, Model, RowGrouping, Status};
use phasetop_model::value::{marked, share_quality};
use phasetop_output::report::rankings::counter_fields;
use phasetop_text::units::{or_unknown, short_count};
use ratatui::layout::Rect;

use super::canvas::{Canvas, Scene};
use super::gauges;
use super::interface::{View, ViewContext, ViewKind};
use super::panels::{Demand, share_rows};
use super::table::{TableColumn, widest_cell};
use crate::ui::{Action, Direction, Effect, ListId, RowKey, Ui, ViewId};

pub const VIEW: ViewKind = ViewKind {
    id: ViewId::COUNTERS,
    // The catalog's first counter stands for those past its cap.
    is_offered: |model| model.names.counters().nth(1).is_some() || !model.gauges().is_empty(),
    create: |selection| {
        Box::new(CountersView {
            summary: selection.summary.unwrap_or_default(),
            hides_zeros: selection.suppress_zero,
            snapshots: Vec::new(),
        })
    },
};

const LIST: ListId = ListId("counters");

struct CountersView {
    summary: RowGrouping,
    hides_zeros: bool,
    /// The last two, a second apart, oldest first.
    snapshots: Vec<CounterSnapshot>,
}

/// The counters at one moment, from which their recent rates are worked out.
struct CounterSnapshot {
    time: Nanos,
    rows: Vec<CounterRow>,
}

impl View for CountersView {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let model = scene.model;
        let (mut rows, mut levels) =
            (model.counters(self.summary, self.hides_zeros), model.gauges());
        let matches = scene.ui.matcher();
        rows.retain(|row| matches(model.names.counter_name(row.counter)));
        levels.retain(|gauge| matches(gauge.name));
        if rows.is_empty() && !levels.is_empty() {
            return gauges::draw(scene, &levels, area, canvas);
        }
        let demands = [Demand::table_if_any(levels.len(), 1), Demand::table(rows.len(), 1)];
        let [top, area] = share_rows(area, demands, 1);
        if !top.is_empty() {
            gauges::draw(scene, &levels, top, canvas);
        }
        let zeros = if self.hides_zeros { " · zeros hidden" } else { "" };
        let inner = canvas.panel(area, "Counters", &[format!("{}{zeros}", self.summary.label())]);
        let [worker, scope, name, value] = counter_fields(model, self.summary, " › ");
        let mut columns = Vec::new();
        if self.summary == RowGrouping::Thread {
            columns.push(TableColumn::fitting(worker, &rows, 6..=12).at_most(30));
        }
        columns.push(TableColumn::fitting(name, &rows, 7..=16));
        if self.summary != RowGrouping::Name {
            columns.push(TableColumn::fitting(scope, &rows, 10..=10));
        }
        let for_values = widest_cell(&value, &rows).max(6) + 1;
        columns.push(TableColumn::of(value, for_values));
        columns.push(
            TableColumn::number("mean /s", 8, |row: &CounterRow| {
                or_unknown(model.wall().and_then(|wall| rate(row.value, wall)), |rate| {
                    marked(share_quality(row.quality), rate)
                })
            })
            .optional(2),
        );
        columns.push(
            TableColumn::number("now /s", 8, |row| {
                or_unknown(recent_rate(model, self.snapshots.first(), row), |rate| {
                    marked(row.quality, rate)
                })
            })
            .optional(1),
        );
        canvas.list(scene, (LIST, inner), columns, &rows, |row| {
            RowKey::Other(format!("{:?}", (row.counter, &row.scope, row.worker)))
        });
    }

    fn observe(&mut self, model: &Model, ui: &mut Ui) {
        let (now, is_shown) = (model.now(), ui.view() == VIEW.id);
        // A replay may have gone back to before a snapshot.
        self.snapshots.retain(|snapshot| is_shown && snapshot.time <= now);
        let is_due =
            self.snapshots.last().is_none_or(|last| now - last.time >= Nanos::from_secs(1));
        if is_shown && is_due {
            self.snapshots
                .push(CounterSnapshot { time: now, rows: model.counters(self.summary, false) });
            self.snapshots.drain(..self.snapshots.len().saturating_sub(2));
        }
    }

    fn act(&mut self, action: Action, _: &mut ViewContext<'_>) -> Option<Effect> {
        match action {
            Action::Summary => {
                self.summary = Direction::Forward.cycled(&RowGrouping::ALL, self.summary);
                self.snapshots.clear();
            }
            Action::Zeros => self.hides_zeros ^= true,
            _ => return None,
        }
        Some(Effect::None)
    }
}

fn rate(added: u64, time: Nanos) -> Option<String> {
    let rate = Some(added as f64 / time.as_secs_f64()).filter(|rate| rate.is_finite())?;
    Some(if rate < 10.0 && rate > 0.0 {
        format!("{rate:.2}")
    } else {
        short_count(rate.round() as u64)
    })
}

/// The rate since an `earlier` snapshot, while the program runs.
fn recent_rate(
    model: &Model,
    earlier: Option<&CounterSnapshot>,
    row: &CounterRow,
) -> Option<String> {
    let earlier = earlier.filter(|_| model.status() == Status::Running)?;
    let is_same = |old: &&CounterRow| {
        (old.counter, &old.scope, old.worker) == (row.counter, &row.scope, row.worker)
    };
    let before = earlier.rows.iter().find(is_same).map_or(0, |old| old.value);
    let elapsed =
        Some(model.now() - earlier.time).filter(|&elapsed| elapsed >= Nanos::from_millis(300))?;
    rate(row.value.saturating_sub(before), elapsed)
}
