//! The table of the hottest symbols, in the code view and as a panel under what is in focus.

use phasetop_ledger::sampling::CodeFrame;
use phasetop_model::model::Model;
use phasetop_model::profile::{Profile, context_text};
use phasetop_output::document::{Cell, ColumnSpec};
use phasetop_output::report::stacks::{CodeRow, code_fields, code_rows};
use ratatui::layout::Rect;

use super::canvas::{Canvas, Scene};
use super::panels::Demand;
use super::table::TableColumn;
use super::theme::{DIM, PLAIN};
use crate::ui::{ListId, RowKey, Ui};

/// No more symbols than this are listed.
const MOST_SYMBOLS: usize = 1000;

fn rows(ui: &Ui) -> Vec<CodeRow<'_>> {
    let code = ui.hot_code();
    code_rows(&code.rows()[..code.rows().len().min(MOST_SYMBOLS)], code.total())
}

/// For the panel with the hottest code of the function or phase in focus, if that has any samples.
pub fn demand(scene: Scene<'_>, weight: u16) -> Demand {
    let rows =
        if scene.ui.code_scope().is_whole_run() { 0 } else { scene.ui.hot_code().rows().len() };
    Demand::table_if_any(rows, weight)
}

pub fn draw_panel(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    if area.is_empty() {
        return;
    }
    let (scope, rows) = (scene.ui.code_scope(), rows(scene.ui));
    let summary = scene.ui.hot_code().summary();
    let notes = [format!("{summary} · d for more"), "d for more".into()];
    let inner = canvas.panel(area, &scene.model.code_title("Hottest code", &scope), &notes);
    canvas.table(inner, columns(scene, &rows), &rows, None);
}

pub fn draw_list(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let (rows, profile) = (rows(scene.ui), scene.model.profile());
    let key = |row: &CodeRow<'_>| row_key(profile, row);
    canvas.list(scene, (ListId::SYMBOLS, area), columns(scene, &rows), &rows, key);
}

fn row_key(profile: &Profile, row: &CodeRow<'_>) -> RowKey {
    let frames =
        [row.symbol.frame, row.frame].map(|id| profile.find_frame(id).map(|_| profile.symbol(id)));
    RowKey::Other(format!("{frames:?}{}", row.is_part))
}

/// A frame of the symbol that a row of the list stands for.
pub fn frame_of<'a>(key: &RowKey, model: &'a Model, ui: &Ui) -> Option<&'a CodeFrame> {
    let row = rows(ui).into_iter().find(|row| row_key(model.profile(), row) == *key)?;
    model.profile().find_frame(row.frame)
}

fn columns<'a>(scene: Scene<'a>, rows: &[CodeRow<'a>]) -> Vec<TableColumn<'a, CodeRow<'a>>> {
    let (profile, whole) = (scene.model.profile(), scene.ui.hot_code().total());
    let [own, total, waiting, symbol, place] = code_fields(profile, whole);
    let context = ColumnSpec::new("mostly in", move |row: &CodeRow<'_>| {
        let id = row.symbol.main_context.filter(|_| !row.is_part);
        id.map(|id| Cell::Text(context_text(profile.context(id)))).into()
    });
    let mut columns = vec![TableColumn::of(own, 6), TableColumn::of(total, 6).optional(1)];
    columns.extend((whole.blocked > 0).then(|| TableColumn::of(waiting, 8)));
    // The long names of cold symbols should not take the room.
    let hottest = &rows[..rows.len().min(50)];
    columns.extend([
        TableColumn::fitting(symbol, hottest, 6..=26)
            .at_most(90)
            .styled(|row| if row.is_part { DIM } else { PLAIN }),
        TableColumn::fitting(place, hottest, 5..=24).optional(2),
        TableColumn::fitting(context, hottest, 9..=20).optional(3),
    ]);
    columns
}
