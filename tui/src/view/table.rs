//! Tables that keep the columns which say the most, and draw only the rows that are on the screen.

use std::ops::RangeInclusive;
use std::rc::Rc;

use phasetop_output::document::worth::{JUDGED_ROWS, NEGLIGIBLE, Priority, least_worth, worths};
use phasetop_output::document::{Cell, ColumnSpec};
use phasetop_text::shorten::fit_apart;
use phasetop_text::text;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Scene, below};
use super::theme::{ACCENT, BOLD, DIM};
use crate::ui::{DrawnColumn, DrawnList, DrawnRows, ListId, RowKey};

const GAP: usize = 1;
/// For the mark of the selected row.
const GUTTER: usize = 2;
/// In a live run, a column keeps its share and its width until they are wrong by this factor.
/// Otherwise columns that are worth about the same would take turns.
const STEADINESS: f64 = 1.5;

/// Makes the cells of the rows that are in sight, in the width that it is given.
type DrawCells<'a, T> = Box<dyn Fn(&[T], usize) -> Vec<Line<'static>> + 'a>;

pub struct TableColumn<'a, T> {
    heading: String,
    width: usize,
    /// How wide it may grow, if there is room.
    widest: usize,
    is_flush_right: bool,
    is_sorted_by: bool,
    /// Without this it is left out whatever the room, unless the picture before had it.
    has_news: bool,
    priority: Priority,
    /// What its worth is judged by. A picture has none.
    values: Option<Rc<ColumnSpec<'a, T>>>,
    cells: DrawCells<'a, T>,
}

impl<'a, T: 'a> TableColumn<'a, T> {
    /// A column of a report's table. A count that does not fit is rounded, and names stay apart.
    pub fn of(field: ColumnSpec<'a, T>, width: usize) -> Self {
        let (is_flush_right, field) = (field.is_of_numbers(), Rc::new(field));
        let own = Rc::clone(&field);
        let cells = move |rows: &[T], width| {
            let cells = rows.iter().map(|row| own.cell(row));
            let texts = match is_flush_right {
                true => cells.map(|cell| cell.fitted(width)).collect(),
                false => fit_apart(&Vec::from_iter(cells.map(|cell| cell.text())), width),
            };
            texts.into_iter().map(Line::from).collect()
        };
        let column = Self::of_rows(field.heading(), width, cells);
        Self { is_flush_right, priority: field.priority(), values: Some(field), ..column }
    }

    /// A column of a report's table that is as wide as its cells, within `widths`. If there is room,
    /// it grows to fit the widest of them. It is left out if they are all blank.
    pub fn fitting(field: ColumnSpec<'a, T>, rows: &[T], widths: RangeInclusive<usize>) -> Self {
        let longest = widest_cell(&field, rows);
        let column = Self::of(field, longest.clamp(*widths.start(), *widths.end()));
        Self { has_news: longest > 0 || rows.is_empty(), ..column.growing_to(longest) }
    }

    /// `cell` gets the width that it has to fit.
    pub fn new(
        heading: &str,
        width: usize,
        cell: impl Fn(&T, usize) -> Line<'static> + 'a,
    ) -> Self {
        Self::of_rows(heading, width, move |rows, width| {
            rows.iter().map(|row| cell(row, width)).collect()
        })
    }

    /// For cells that depend on each other, as names do that must be told apart.
    pub fn of_rows(
        heading: &str,
        width: usize,
        cells: impl Fn(&[T], usize) -> Vec<Line<'static>> + 'a,
    ) -> Self {
        Self {
            heading: heading.into(),
            width,
            widest: width,
            is_flush_right: false,
            is_sorted_by: false,
            has_news: true,
            priority: Priority::DropOrder(0),
            values: None,
            cells: Box::new(cells),
        }
    }

    /// `cell` must give clean text.
    pub fn text(heading: &str, width: usize, cell: impl Fn(&T) -> String + 'a) -> Self {
        Self::of(ColumnSpec::new(heading, move |row| Cell::Text(cell(row))), width)
    }

    pub fn number(heading: &str, width: usize, cell: impl Fn(&T) -> String + 'a) -> Self {
        Self { is_flush_right: true, ..Self::text(heading, width, cell) }
    }

    /// Takes the column's worth from `field`, though its cells are written another way.
    pub fn judged_as(self, field: ColumnSpec<'a, T>, has_news: bool) -> Self {
        Self { priority: field.priority(), values: Some(Rc::new(field)), has_news, ..self }
    }

    pub fn heading(&self) -> &str {
        &self.heading
    }

    pub fn growing_to(self, widest: usize) -> Self {
        Self { widest: widest.max(self.width), ..self }
    }

    /// Gives the column a shorter heading than a report has room for.
    pub fn headed(self, heading: &str) -> Self {
        Self { heading: heading.into(), ..self }
    }

    /// Limits how far the column grows.
    pub fn at_most(self, columns: usize) -> Self {
        let widest = self.widest.min(columns);
        self.growing_to(widest)
    }

    pub fn styled(self, style: impl Fn(&T) -> Style + 'a) -> Self {
        self.decorated(0, move |row, line| {
            line.spans.into_iter().map(|span| span.patch_style(style(row))).collect()
        })
    }

    /// Passes each cell through `decorate`, which may add so many `columns` to it.
    pub fn decorated(
        self,
        columns: usize,
        decorate: impl Fn(&T, Line<'static>) -> Line<'static> + 'a,
    ) -> Self {
        let plain = self.cells;
        let cells = move |rows: &[T], width: usize| {
            let lines = plain(rows, width.saturating_sub(columns));
            rows.iter().zip(lines).map(|(row, line)| decorate(row, line)).collect()
        };
        let (width, widest) = (self.width + columns, self.widest + columns);
        Self { cells: Box::new(cells), width, widest, ..self }
    }

    /// Lets the column be left out if the table is too wide. Higher numbers go first.
    pub fn optional(self, drop_order: u8) -> Self {
        Self { priority: Priority::DropOrder(drop_order), ..self }
    }

    /// The column that the rows are sorted by is marked, and never left out.
    pub fn sorted_by(self, is_sorted_by: bool) -> Self {
        Self { is_sorted_by, ..self }
    }
}

/// The width of the widest of some texts.
pub fn widest(texts: impl Iterator<Item = impl AsRef<str>>) -> usize {
    texts.map(|text| text::width(text.as_ref())).max().unwrap_or(0)
}

/// The width of a field's widest cell. Only the first rows are measured, to keep long lists cheap.
pub fn widest_cell<T>(field: &ColumnSpec<'_, T>, rows: &[T]) -> usize {
    const MEASURED_ROWS: usize = 2000;
    widest(rows.iter().take(MEASURED_ROWS).map(|row| field.cell(row).text()))
}

/// Leaves out the columns that are worth the least, and shares the spare room among the others. A
/// column that says nothing goes before any other is squeezed.
fn fit<T>(columns: &mut Vec<TableColumn<'_, T>>, mut worths: Vec<f64>, room: usize) {
    let used = |columns: &[TableColumn<'_, T>], is_grown: bool| {
        let widths = columns.iter().map(|it| GAP + if is_grown { it.widest } else { it.width });
        widths.sum::<usize>().saturating_sub(GAP)
    };
    while let Some((at, worth)) = least_worth(worths.iter().copied())
        && used(columns, worth < NEGLIGIBLE) > room
    {
        columns.remove(at);
        worths.remove(at);
    }
    let mut spare = room.saturating_sub(used(columns, false));
    while spare > 0 && columns.iter().any(|column| column.width < column.widest) {
        for column in columns.iter_mut().filter(|it| it.width < it.widest).take(spare) {
            (column.width, spare) = (column.width + 1, spare - 1);
        }
    }
}

impl Canvas<'_> {
    /// Gives the worth of each column that has something to show, and leaves out the others.
    fn judge<T>(
        &mut self,
        columns: &mut Vec<TableColumn<'_, T>>,
        rows: &[T],
        area: Rect,
    ) -> Vec<f64> {
        // A table is known by its headings and its width.
        let table = (columns.iter().map(TableColumn::heading).collect::<String>(), area.width);
        let earlier = |column: &TableColumn<'_, T>| {
            self.earlier_columns.iter().find(|it| it.table == table && it.heading == column.heading)
        };
        columns.retain(|column| column.has_news || earlier(column).is_some());
        let judged = columns.iter().map(|column| {
            let cells = rows
                .iter()
                .take(JUDGED_ROWS)
                .filter_map(|row| Some(column.values.as_ref()?.cell(row)));
            (
                if column.is_sorted_by { Priority::DropOrder(0) } else { column.priority },
                cells.collect(),
            )
        });
        let mut worths = worths(&Vec::from_iter(judged));
        for (column, worth) in columns.iter_mut().zip(&mut worths) {
            if let Some(earlier) = earlier(column) {
                let stays = match column.priority {
                    Priority::Share(_) => {
                        (*worth / STEADINESS..=*worth * STEADINESS).contains(&earlier.worth)
                    }
                    // Such a column may be blank in one picture and not in the next.
                    Priority::DropOrder(_) => earlier.worth.is_finite() && earlier.worth > *worth,
                };
                *worth = if stays { earlier.worth } else { *worth };
                if earlier.width as f64 <= column.width as f64 * STEADINESS {
                    column.width = column.width.max(earlier.width);
                    column.widest = column.widest.max(column.width);
                }
            }
            let (table, heading) = (table.clone(), column.heading.clone());
            self.drawn.columns.push(DrawnColumn {
                table,
                heading,
                worth: *worth,
                width: column.width,
            });
        }
        worths
    }

    /// Draws the page of rows that holds the selected one.
    pub(super) fn table<T>(
        &mut self,
        area: Rect,
        mut columns: Vec<TableColumn<'_, T>>,
        rows: &[T],
        selected: Option<usize>,
    ) -> DrawnRows {
        let worths = self.judge(&mut columns, rows, area);
        fit(&mut columns, worths, usize::from(area.width).saturating_sub(GUTTER));
        if selected.is_some() {
            self.drawn.headings = columns.iter().map(|column| column.heading.clone()).collect();
        }
        let body = below(area, 1);
        let page = usize::from(body.height).max(1);
        let first = selected.unwrap_or(0) / page * page;
        let in_sight = &rows[first.min(rows.len())..(first + page).min(rows.len())];
        let mut x = area.x.saturating_add(GUTTER as u16);
        for column in &columns {
            let place = Rect { x, width: column.width as u16, ..area }.intersection(area);
            let aligned = |line: Line<'static>| {
                if column.is_flush_right { line.right_aligned() } else { line }
            };
            let (mark, style) = if column.is_sorted_by { ("▾", ACCENT) } else { ("", DIM) };
            let heading = text::fit(&format!("{mark}{}", column.heading), column.width);
            self.line(place, 0, aligned(Span::styled(heading, style).into()));
            for (row, cell) in (1..).zip((column.cells)(in_sight, column.width)) {
                self.line(place, row, aligned(cell));
            }
            x = x.saturating_add((column.width + GAP) as u16);
        }
        if first + page < rows.len() {
            self.line(body, page - 1, Span::styled("↓", DIM));
        }
        if let Some(row) =
            selected.filter(|&row| row < rows.len()).and_then(|row| body.rows().nth(row - first))
        {
            self.line(row, 0, Span::styled("▶", ACCENT.not_dim()));
            self.buffer.set_style(row, BOLD);
        }
        DrawnRows { area: body, first, all: rows.len() }
    }

    /// A table whose selection the keys move. If the selected row has gone, it is the top one.
    pub(super) fn list<T>(
        &mut self,
        scene: Scene<'_>,
        (list, area): (ListId, Rect),
        columns: Vec<TableColumn<'_, T>>,
        rows: &[T],
        key: impl Fn(&T) -> RowKey,
    ) {
        let keys: Vec<RowKey> = rows.iter().map(key).collect();
        let selected =
            keys.iter().position(|key| Some(key) == scene.ui.selected(list)).unwrap_or(0);
        let shown = self.table(area, columns, rows, Some(selected));
        self.drawn.list = Some(DrawnList { id: list, shown, keys, selected });
    }
}
