//! The locks view: each resource, who holds it and who waits for it, and who is to blame.

use phasetop_ledger::resource::Access;
use phasetop_ledger::{Nanos, Quality};
use phasetop_model::findings::Evidence;
use phasetop_model::model::{Claimant, Model, NamedConflict, ResourceTotals};
use phasetop_model::value::marked;
use phasetop_output::report::resources::resource_fields;
use phasetop_text::text;
use phasetop_text::units::{count, duration};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Scene, below};
use super::deadlocks;
use super::interface::{View, ViewContext, ViewKind};
use super::table::{TableColumn, widest};
use super::theme::{BOLD, DIM, GOOD, WARNING};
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
        let for_deadlocks = deadlocks::height(scene).min(area.height / 3);
        deadlocks::draw(scene, Rect { height: for_deadlocks, ..area }, canvas);
        let (area, mut rows) = (below(area, for_deadlocks), scene.model.resources());
        let for_list = (rows.len().min(1000) as u16 + 3).min(area.height / 2).max(4);
        let matches = scene.ui.matcher();
        rows.retain(|row| matches(row.name));
        let [upper, lower] = Layout::vertical([Length(for_list), Fill(1)]).areas(area);
        let hidden = Some(scene.model.hidden_claims()).filter(|&hidden| hidden > 0);
        let note = hidden.map(|hidden| format!("{} more hold or wait", count(hidden)));
        let inner = canvas.panel(upper, "Resources", note.as_slice());
        let key = |row: &ResourceTotals<'_>| RowKey::Other(row.name.into());
        canvas.list(scene, (LIST, inner), columns(&rows), &rows, key);
        let selected = rows.iter().find(|row| scene.ui.selected(LIST) == Some(&key(row)));
        match selected.or(rows.first()) {
            Some(resource) => draw_details(scene, resource, lower, canvas),
            None => _ = canvas.panel(lower, "Holders and waiters", &[]),
        }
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
        .growing_to(30),
        TableColumn::text("waiting", 16, move |row: &ResourceTotals<'_>| now(&row.waiters))
            .growing_to(30),
    ]
}

/// One resource's holders and waiters now, and below them the pairs that have waited longest.
fn draw_details(
    scene: Scene<'_>,
    resource: &ResourceTotals<'_>,
    area: Rect,
    canvas: &mut Canvas<'_>,
) {
    let inner = canvas.panel(area, &text::name(resource.name), &[]);
    let width = usize::from(inner.width);
    let holders = resource.holders.iter().map(|one| (one, Span::styled("holds", GOOD)));
    let waiters = resource.waiters.iter().map(|one| (one, Span::styled("waits", WARNING)));
    let now: Vec<_> = holders.chain(waiters).collect();
    let names = widest(now.iter().map(|(one, _)| text::name(&one.worker.label()).into_owned()))
        .min(width / 3);
    let now = now.into_iter().map(|(one, verb)| {
        let how = if one.access == Access::Shared { " to read" } else { "" };
        let (worker, age) = (text::pad(&text::name(&one.worker.label()), names), duration(one.age));
        Line::from(vec![
            verb,
            Span::styled(format!(" {age:>8}  "), BOLD),
            Span::raw(format!("{worker}  {}", one.place())),
            Span::styled(how, DIM),
        ])
    });
    let mut lines: Vec<Line<'static>> = now.take(usize::from(inner.height / 2).max(1)).collect();
    if lines.is_empty() {
        lines.push(Span::styled("Nobody holds it or waits for it.", DIM).into());
    }
    let mut conflicts = scene.model.conflicts();
    conflicts.retain(|conflict| conflict.resource == resource.name);
    lines.extend((!conflicts.is_empty()).then(Line::default));
    let room = width.saturating_sub(24) / 2;
    lines.extend(conflicts.iter().take(inner.height.into()).map(|conflict| {
        let [holder, waiter] = [conflict.holder, conflict.waiter]
            .map(|one| Span::raw(text::fit(&NamedConflict::label(one), room)));
        let time = Span::styled(format!("{:>9} ", about(conflict.time)), BOLD);
        Line::from(vec![
            time,
            holder,
            Span::styled(" kept ", DIM),
            waiter,
            Span::styled(" waiting", DIM),
        ])
    }));
    for (row, line) in lines.into_iter().enumerate() {
        canvas.line(inner, row, line);
    }
}

fn about(time: Nanos) -> String {
    marked(Quality::Estimated, duration(time))
}

/// For the focus on a function: whom it kept waiting, and for whom it waited. Each is a line of facts.
pub fn conflicts_of(
    scene: Scene<'_>,
    function: &str,
    width: usize,
) -> [Vec<Vec<Span<'static>>>; 2] {
    const MOST_NAMED: usize = 3;
    let conflicts = scene.model.conflicts();
    [("kept waiting ", true), ("waited for ", false)].map(|(label, is_holder)| {
        let pairs = conflicts.iter().filter_map(|conflict| {
            let (own, other) = if is_holder {
                (conflict.holder, conflict.waiter)
            } else {
                (conflict.waiter, conflict.holder)
            };
            (own == Some(function)).then_some((conflict, other))
        });
        let facts = pairs.take(MOST_NAMED).enumerate().map(|(at, (conflict, other))| {
            vec![
                Span::styled(if at == 0 { label } else { "" }, DIM),
                Span::raw(text::fit(&NamedConflict::label(other), width / 3)),
                Span::styled(format!(" {}", about(conflict.time)), BOLD),
                Span::styled(
                    format!(" on {}", text::fit(&text::name(conflict.resource), width / 5)),
                    DIM,
                ),
            ]
        });
        facts.collect()
    })
}
