//! The slowest functions, running ones included.

use phasetop_ledger::{Measure, name};
use phasetop_model::budget::BudgetKind;
use phasetop_model::columns::{Listing, Sort};
use phasetop_model::growth::Outlier;
use phasetop_model::model::{Function, FunctionQuery, Ranking};
use phasetop_model::value::{marked, share_text};
use phasetop_output::report;
use phasetop_text::grouping::RowKind;
use phasetop_text::text;
use phasetop_text::units::{count, counted, duration};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Scene};
use super::columns::Columns;
use super::growth::SizedPhase;
use super::table::{NameColumn, TableColumn, widest};
use super::theme::{DIM, GOOD, OVER_BUDGET};
use super::{bar, baseline};
use crate::ui::{ListId, RowKey};

/// The `outliers` of a plot come first, with the marks that they have there.
pub fn draw(scene: Scene<'_>, outliers: &[Outlier], area: Rect, canvas: &mut Canvas<'_>) {
    let (model, ui) = (scene.model, scene.ui);
    // The selected function stays in the list even when it falls out of the top.
    let also = match ui.selected(ListId::FUNCTIONS) {
        Some(RowKey::Function(name)) => std::slice::from_ref(name),
        _ => &[],
    };
    let also = &Vec::from_iter(also.iter().chain(outliers.iter().map(|it| &it.function)).cloned());
    let query = FunctionQuery { also, ..ui.functions().query() };
    let (mut ranking, phase) = (model.rank_functions(query), query.phase);
    let place = |row: &Function| outliers.iter().position(|outlier| outlier.function == row.name);
    ranking.rows.sort_by_key(|row| place(row).unwrap_or(usize::MAX));
    let has_outliers = ranking.rows.first().and_then(place).is_some();
    let subject = query.subject();
    let is_plain = query.kind.is_none() && query.group.is_none();
    let title = match phase {
        Some(phase) if has_outliers => {
            format!("Outliers, then the slowest in {}", phase.label(&model.names))
        }
        Some(phase) if is_plain => format!("Slowest in {}", phase.label(&model.names)),
        Some(phase) => format!("Slowest {subject} in {}", phase.label(&model.names)),
        None if query.sort == Sort::default() => format!("Slowest {subject}"),
        None => {
            format!("{}{} by {}", subject[..1].to_uppercase(), &subject[1..], query.sort.title())
        }
    };
    let mut inner = canvas.panel(area, &title, &notes(query, &ranking));
    if let Some(other) = ranking.other.filter(|_| inner.height > 2) {
        inner.height -= 1;
        let merged = format!(
            "  {} {} in {}",
            name::OTHER,
            marked(other.quality, duration(other.cost.self_time)),
            marked(other.count_quality, counted(other.cost.count, "span", "spans"))
        );
        canvas.line(Rect { y: inner.bottom(), height: 1, ..inner }, 0, Span::styled(merged, DIM));
    }
    if ranking.rows.is_empty() {
        let reason = match model.reading() {
            _ if phase.is_some() || !is_plain || !query.filter.is_empty() => {
                "None matches. Esc shows all.".into()
            }
            Some(_) => report::reading_text(model),
            None => "No function has been opened.".into(),
        };
        return canvas.explain(inner, &reason);
    }
    let key = |function: &Function| RowKey::Function(function.name.clone());
    let mut columns = columns(scene, &ranking.rows, inner.width.into());
    if has_outliers {
        let mark = move |row: &Function, _| Line::from_iter(place(row).map(SizedPhase::mark));
        columns.insert(0, TableColumn::new("", 1, mark));
    }
    canvas.list(scene, (ListId::FUNCTIONS, inner), columns, &ranking.rows, key);
}

fn notes(query: FunctionQuery<'_>, ranking: &Ranking) -> [String; 2] {
    let shown = format!(
        "{} of {}",
        count(ranking.matching.min(query.top.unwrap_or(usize::MAX)) as u64),
        ranking.of_how_many()
    );
    let has_waited = |row: &Function| row.times.measures.get(Measure::Wait) > Some(0);
    let is_less_waits = query.sort == Sort::default() && query.phase.is_none();
    match query.filter {
        // Without this, the column that the rows are sorted by would seem to be out of order.
        "" if is_less_waits && ranking.rows.iter().any(has_waited) => {
            [format!("by self less waits · {shown}"), shown]
        }
        "" => [shown, String::new()],
        filter => [format!("/{} · {shown}", text::clean(filter)), "filtered".into()],
    }
}

fn columns<'a>(
    scene: Scene<'a>,
    rows: &[Function],
    width: usize,
) -> Vec<TableColumn<'a, Function>> {
    let query = scene.ui.functions().query();
    let sorted_by = query.phase.is_none().then_some(query.sort.column());
    let longest_name = widest(rows.iter().take(1000).map(Function::label)) + 2;
    let mut columns = vec![
        // Names come before the lesser columns.
        TableColumn::new(
            query.heading(),
            longest_name.min(width * 9 / 20).max(10),
            name_cell(scene, rows),
        )
        .growing_to(longest_name.min(90)),
    ];
    if query.phase.is_some() {
        columns.push(
            TableColumn::of(report::rankings::time_in_phase(), 8).headed("in it").sorted_by(true),
        );
    }
    let shared = Columns { sorted_by, ..Columns::new(rows, Function::totals) };
    columns.extend(shared.all(Listing::Functions, |_| None));
    // A baseline knows single functions only. Its columns follow the time that they compare: that
    // in the phase, or else self time.
    if query.group.is_none() && query.kind != Some(RowKind::File) {
        let phase = query.phase;
        let compared = baseline::columns(scene, move |against, row| against.function(row, phase));
        columns.splice(2..2, compared);
    }
    let went =
        TableColumn::new(" time went to", 15, move |row, width| where_it_went(scene, row, width));
    columns.push(went.growing_to(56).optional(1));
    columns
}

fn name_cell<'a>(
    scene: Scene<'a>,
    rows: &[Function],
) -> impl Fn(&Function, usize) -> Line<'static> + use<'a> {
    let names = NameColumn::new(rows.iter().map(|row| &*row.name));
    move |function, width| {
        let room = width.saturating_sub(2);
        let members = function.members_mark();
        let name = names.fit(&function.name, room.saturating_sub(text::width(&members)));
        let name = text::pad(&format!("{name}{members}"), room);
        if scene.ui.is_over_budget(&[BudgetKind::Function], &function.name) {
            let mark = if function.is_running { "!●" } else { " !" };
            return Span::styled(name + mark, OVER_BUDGET).into();
        }
        let mark = Span::styled(if function.is_running { " ●" } else { "" }, GOOD);
        Line::from(vec![Span::raw(name), mark])
    }
}

/// A bar of the function's phases, and the name of the heaviest.
fn where_it_went(scene: Scene<'_>, function: &Function, width: usize) -> Line<'static> {
    let (flat, whole) =
        (scene.model.breakdown_flat(&function.times.paths), function.times.cost.self_time);
    let cells = (width * 2 / 5).saturating_sub(1);
    let mut line = bar::shares(scene, &flat, whole, cells, None);
    line.spans.insert(0, Span::raw(" "));
    if let Some(&(path, cost)) = flat.first() {
        let (name, room) =
            (text::name(scene.model.names.leaf_name(path)), width.saturating_sub(cells + 2));
        let share = format!(" {}", share_text(cost.self_time, whole, function.breakdown_quality()));
        line.push_span(Span::raw(format!(" {}", text::fit(&name, room))));
        if text::width(&name) + text::width(&share) <= room {
            line.push_span(Span::styled(share, DIM));
        }
    }
    line
}
