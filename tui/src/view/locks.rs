//! The locks view: each resource, who holds it and who waits for it, and who is to blame.

use phasetop_ledger::resource::Access;
use phasetop_model::findings::Evidence;
use phasetop_model::model::{Claimant, Model, NamedConflict, ResourceTotals};
use phasetop_output::document::{Cell, ColumnSpec};
use phasetop_output::report::resources::{
    CONFLICTS_TITLE, conflict_fields, deadlock_fields, resource_fields,
};
use phasetop_text::text;
use phasetop_text::units::{count, duration};
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Scene, below};
use super::interface::{View, ViewContext, ViewKind};
use super::panels::{Demand, TABLE_EXTRA_ROWS, share_rows};
use super::table::TableColumn;
use super::theme::{BAD, BOLD, GOOD, WARNING};
use crate::ui::{Action, Effect, ListId, RowKey, Ui, ViewId};

pub const VIEW: ViewKind = ViewKind {
    id: ViewId::LOCKS,
    is_offered: |model| model.has_resources(),
    create: |_| Box::new(Locks),
};

const LIST: ListId = ListId::RESOURCES;

struct Locks;

impl View for Locks {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let (mut rows, matches) = (scene.model.resources(), scene.ui.matcher());
        rows.retain(|row| matches(row.name));
        let key = |row: &ResourceTotals<'_>| RowKey::Other(row.name.into());
        let selected =
            rows.iter().find(|row| scene.ui.selected(LIST) == Some(&key(row))).or(rows.first());
        let mut conflicts = scene.model.conflicts();
        conflicts.retain(|conflict| selected.is_some_and(|row| row.name == conflict.resource));
        // The lower panels ask for the same whichever row is selected, so that the list does not jump.
        let lower = |is_needed: bool| Demand::new(if is_needed { area.height } else { 0 }, 1);
        let demands = [
            deadlocks_demand(scene, 3).at_least(area.height / 2),
            Demand::table(rows.len(), 2).at_least(area.height / 3),
            lower(
                scene.model.is_live()
                    || rows.iter().any(|row| !row.holders.is_empty() || !row.waiters.is_empty()),
            ),
            lower(!scene.model.conflicts().is_empty()),
        ];
        let [top, upper, middle, bottom] = share_rows(area, demands, 1);
        draw_deadlocks(scene, top, canvas);
        let hidden = Some(scene.model.hidden_claims()).filter(|&hidden| hidden > 0);
        let note = hidden.map(|hidden| format!("{} more hold or wait", count(hidden)));
        let inner = canvas.panel(upper, "Resources", note.as_slice());
        canvas.list(scene, (LIST, inner), columns(&rows), &rows, key);
        draw_claimants(selected, middle, canvas);
        draw_conflicts(&conflicts, bottom, canvas);
    }

    fn reveal(&mut self, evidence: &Evidence, _: &Model, ui: &mut Ui) {
        if let Evidence::Resource(name) = evidence {
            ui.select(LIST, Some(RowKey::Other(name.clone())));
        }
    }

    /// Enter focuses on the function that kept others waiting longest for the selected resource.
    fn act(&mut self, action: Action, context: &mut ViewContext<'_>) -> Option<Effect> {
        let (Action::Open, Some(RowKey::Other(name))) = (action, context.drawn.selected_row())
        else {
            return None;
        };
        match context.model.most_to_blame_for(name) {
            Some((function, _)) => context.ui.open(&RowKey::Function(function.into())),
            None => context.ui.notify("No function has kept another waiting for this resource"),
        }
        Some(Effect::None)
    }
}

fn columns<'a>(rows: &[ResourceTotals<'a>]) -> Vec<TableColumn<'a, ResourceTotals<'a>>> {
    let [wait, held, acquired, contended, name, ..] = resource_fields();
    // A report lists the holders and waiters. Here the panel below does, for the selected row.
    let now = |claimants: &[Claimant<'_>]| match claimants {
        [] => String::new(),
        [one] => format!("{} {}", text::name(&one.worker.label()), duration(one.age)),
        [oldest, ..] => format!("{}, up to {}", claimants.len(), duration(oldest.age)),
    };
    vec![
        TableColumn::fitting(name, rows, 8..=14),
        TableColumn::of(wait, 8).sorted_by(true),
        TableColumn::of(held, 9).optional(1),
        TableColumn::of(acquired, 8).optional(3),
        TableColumn::of(contended, 9).optional(2),
        TableColumn::text(" held by", 17, move |row: &ResourceTotals<'_>| {
            format!(" {}", now(&row.holders))
        })
        .growing_to(30)
        .optional(1),
        TableColumn::text("waiting", 16, move |row: &ResourceTotals<'_>| now(&row.waiters))
            .growing_to(30)
            .optional(1),
    ]
}

/// One resource's holders and waiters now.
fn draw_claimants(resource: Option<&ResourceTotals<'_>>, area: Rect, canvas: &mut Canvas<'_>) {
    let title = resource.map_or("Holders and waiters".into(), |it| text::name(it.name));
    let inner = canvas.panel(area, &title, &[]);
    let Some(resource) = resource else { return };
    let holders = resource.holders.iter().map(|&one| ("holds", GOOD, one));
    let rows =
        Vec::from_iter(holders.chain(resource.waiters.iter().map(|&one| ("waits", WARNING, one))));
    if rows.is_empty() {
        return canvas.explain(inner, "Nobody holds it or waits for it.");
    }
    type ClaimRow<'a> = (&'a str, Style, Claimant<'a>);
    let state = ColumnSpec::new("", |&(verb, _, one): &ClaimRow<'_>| {
        Cell::Words(format!("{verb}{}", if one.access == Access::Shared { " to read" } else { "" }))
    });
    let worker = ColumnSpec::new("worker", |row: &ClaimRow<'_>| Cell::name(&row.2.worker.label()));
    let place = ColumnSpec::new("in", |row: &ClaimRow<'_>| Cell::Text(row.2.place()));
    let columns = vec![
        TableColumn::fitting(state, &rows, 5..=13).styled(|row| row.1),
        TableColumn::number("for", 8, |row: &ClaimRow<'_>| duration(row.2.age)),
        TableColumn::fitting(worker, &rows, 6..=20),
        TableColumn::fitting(place, &rows, 2..=20),
    ];
    canvas.table(inner, columns, &rows, None);
}

pub fn draw_conflicts(rows: &[NamedConflict<'_>], area: Rect, canvas: &mut Canvas<'_>) {
    let inner = canvas.panel(area, CONFLICTS_TITLE, &[]);
    if rows.is_empty() {
        return canvas.explain(inner, "Nobody has waited for it.");
    }
    let [time, names @ ..] = conflict_fields();
    let mut columns = vec![TableColumn::of(time, 8)];
    columns.extend(names.map(|field| TableColumn::fitting(field, rows, 8..=20)));
    canvas.table(inner, columns, rows, None);
}

pub fn deadlocks_demand(scene: Scene<'_>, weight: u16) -> Demand {
    let rows = scene
        .model
        .deadlocks()
        .iter()
        .map(|cycle| cycle.len() + usize::from(TABLE_EXTRA_ROWS))
        .sum::<usize>();
    Demand::new(rows.min(1000) as u16, weight)
}

/// A panel for each cycle, as far as there is room.
pub fn draw_deadlocks(scene: Scene<'_>, mut area: Rect, canvas: &mut Canvas<'_>) {
    let cycles = scene.model.deadlocks();
    let of_all = (cycles.len() > 1).then(|| format!("one of {}", count(cycles.len() as u64)));
    for cycle in &cycles {
        let height = (cycle.len().min(1000) as u16 + TABLE_EXTRA_ROWS).min(area.height);
        if height <= TABLE_EXTRA_ROWS {
            break;
        }
        let inner = canvas.panel(Rect { height, ..area }, "Deadlock", of_all.as_slice());
        let [worker, place, holds, wants, age] = deadlock_fields();
        let fitting = |field| TableColumn::fitting(field, cycle, 6..=15);
        let columns = vec![
            fitting(worker),
            fitting(place),
            fitting(holds),
            fitting(wants).styled(|_| BAD.patch(BOLD)),
            TableColumn::of(age, 8),
        ];
        canvas.table(inner, columns, cycle, None);
        area = below(area, height);
    }
}
