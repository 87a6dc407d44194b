//! The slowest functions, running ones included.

use phasetop_ledger::{Measure, name};
use phasetop_model::budget::BudgetKind;
use phasetop_model::columns::{Listing, SELF, Sort};
use phasetop_model::growth::Outlier;
use phasetop_model::model::{Function, FunctionQuery, Ranking};
use phasetop_model::value::{marked, share_text};
use phasetop_output::report::rankings;
use phasetop_text::grouping::RowKind;
use phasetop_text::shorten::{fit_apart, fit_name};
use phasetop_text::text;
use phasetop_text::units::{count, counted, duration};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Scene};
use super::columns::Columns;
use super::growth::SizedPhase;
use super::interface::NO_MATCH;
use super::table::{TableColumn, widest};
use super::theme::{DIM, GOOD, OVER_BUDGET};
use super::{bar, baseline};
use crate::ui::{ListId, RowKey};

pub struct FunctionsPanel<'a> {
    scene: Scene<'a>,
    ranking: Ranking,
    outliers: &'a [Outlier],
}

impl<'a> FunctionsPanel<'a> {
    /// The `outliers` of a plot come first, with the marks that they have there.
    pub fn new(scene: Scene<'a>, outliers: &'a [Outlier]) -> Self {
        // The selected function stays in the list even when it falls out of the top.
        let also = match scene.ui.selected(ListId::FUNCTIONS) {
            Some(RowKey::Function(name)) => std::slice::from_ref(name),
            _ => &[],
        };
        let also =
            &Vec::from_iter(also.iter().chain(outliers.iter().map(|it| &it.function)).cloned());
        let mut ranking =
            scene.model.rank_parts(FunctionQuery { also, ..scene.ui.functions().query() });
        ranking.rows.sort_by_key(|row| place_among(outliers, row).unwrap_or(usize::MAX));
        for (row, outlier) in ranking.rows.iter_mut().zip(outliers) {
            row.excess = (row.name == outlier.function).then_some(outlier.excess.0 as i64);
        }
        Self { scene, ranking, outliers }
    }

    pub fn row_count(&self) -> usize {
        self.ranking.rows.len() + usize::from(self.ranking.other.is_some())
    }

    pub fn draw(&self, area: Rect, canvas: &mut Canvas<'_>) {
        let &Self { scene, ref ranking, outliers } = self;
        let (model, query) = (scene.model, scene.ui.functions().query());
        let (phase, place) = (query.phase, |row: &Function| place_among(outliers, row));
        let has_outliers = ranking.rows.first().and_then(place).is_some();
        let subject = query.subject(model.function_words().1);
        let is_plain = query.kind.is_none() && query.group.is_none();
        let title = match phase {
            Some(phase) if has_outliers => {
                format!("Outliers, then the slowest in {}", phase.label(&model.names))
            }
            Some(phase) if is_plain => format!("Slowest in {}", phase.label(&model.names)),
            Some(phase) => format!("Slowest {subject} in {}", phase.label(&model.names)),
            None if query.sort == Sort::default() => format!("Slowest {subject}"),
            None => {
                format!(
                    "{}{} by {}",
                    subject[..1].to_uppercase(),
                    &subject[1..],
                    query.sort.title()
                )
            }
        };
        let mut inner = canvas.panel(area, &title, &notes(query, ranking));
        if let Some(other) = ranking.other.filter(|_| inner.height > 2 && phase.is_none()) {
            inner.height -= 1;
            let merged = format!(
                "  {} {} in {}",
                name::OTHER,
                marked(other.quality, duration(other.cost.self_time)),
                marked(other.count_quality, counted(other.cost.count, "span", "spans"))
            );
            canvas.line(
                Rect { y: inner.bottom(), height: 1, ..inner },
                0,
                Span::styled(merged, DIM),
            );
        }
        if ranking.rows.is_empty() {
            let is_filtered = !query.filter.is_empty()
                && model
                    .rank_functions(FunctionQuery { filter: "", top: Some(0), ..query })
                    .matching
                    > 0;
            let reason = match is_filtered {
                true => NO_MATCH.into(),
                false => rankings::why_no_functions(model, query),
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
}

fn place_among(outliers: &[Outlier], row: &Function) -> Option<usize> {
    outliers.iter().position(|outlier| outlier.function == row.name)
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
    // Names come before the lesser columns.
    let for_names = longest_name.min(width * 2 / 5).max(10);
    let names = move |rows: &[Function], width| name_cells(scene, rows, width);
    let mut columns = vec![
        TableColumn::of_rows(query.heading(scene.model), for_names, names)
            .growing_to(longest_name.min(90)),
    ];
    let mut shared = Columns { sorted_by, ..Columns::new(rows, Function::totals) }
        .all(Listing::Functions, |_| None);
    if query.phase.is_some() {
        let [time, share] = rankings::in_phase_fields();
        columns.extend([TableColumn::of(time, 9).sorted_by(true), TableColumn::of(share, 11)]);
        shared.retain(|column| column.heading() != SELF.name);
    }
    columns.extend(shared);
    // A baseline knows single functions only. Its columns follow the time that they compare: that
    // in the phase, or else self time.
    if query.group.is_none() && query.kind != Some(RowKind::File) {
        let phase = query.phase;
        let compared = baseline::columns(scene, move |against, row| against.function(row, phase));
        columns.splice(2..2, compared);
    }
    let went =
        TableColumn::new(" time went to", 15, move |row, width| where_it_went(scene, row, width));
    // It would say nothing if all the time went to one phase, or to none.
    let paths = rows.iter().flat_map(|row| &row.times.paths);
    let mut phases = paths.map(|&(path, _)| scene.model.names.leaf_name(path));
    let is_varied = phases.next().is_some_and(|first| phases.any(|other| other != first));
    if is_varied || (query.phase.is_none() && scene.model.has_phases()) {
        columns.push(went.growing_to(56).optional(1));
    }
    columns
}

fn name_cells(scene: Scene<'_>, rows: &[Function], width: usize) -> Vec<Line<'static>> {
    let room = width.saturating_sub(2);
    let names = Vec::from_iter(rows.iter().map(|row| text::name(&row.name)));
    let names =
        fit_apart(&names, room.saturating_sub(widest(rows.iter().map(Function::members_mark))));
    let cell = |(function, name): (&Function, String)| {
        let name = text::pad(&(name + &function.members_mark()), room);
        if scene.ui.is_over_budget(&[BudgetKind::Function], &function.name) {
            let mark = if function.is_running { "!●" } else { " !" };
            return Span::styled(name + mark, OVER_BUDGET).into();
        }
        let mark = Span::styled(if function.is_running { " ●" } else { "" }, GOOD);
        Line::from(vec![Span::raw(name), mark])
    };
    rows.iter().zip(names).map(cell).collect()
}

/// A bar of the function's phases, and the name of the heaviest.
fn where_it_went(scene: Scene<'_>, function: &Function, width: usize) -> Line<'static> {
    let (flat, whole) =
        (scene.model.breakdown_flat(&function.times.paths), function.times.cost.self_time);
    // In a narrow column the name comes before the bar.
    let cells = (width.saturating_sub(12) / 2).max(2).min(width / 3);
    let mut line = bar::shares(scene, &flat, whole, cells, None);
    line.spans.insert(0, Span::raw(" "));
    if let Some(&(path, cost)) = flat.first() {
        let (name, room) =
            (text::name(scene.model.names.leaf_name(path)), width.saturating_sub(cells + 2));
        let share = format!(" {}", share_text(cost.self_time, whole, function.breakdown_quality()));
        line.push_span(Span::raw(format!(" {}", fit_name(&name, room))));
        if text::width(&name) + text::width(&share) <= room {
            line.push_span(Span::styled(share, DIM));
        }
    }
    line
}
