//! Tables, before any layout.

use phasetop_ledger::Nanos;
use phasetop_model::columns::{Column, Listing, Totals};
use phasetop_model::model::WorkerNumber;

use super::cell::Cell;
use super::limit::RowLimit;
use super::worth::Priority;

/// How a column is aligned, and what happens to it in text if the table is too wide.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fit {
    /// Flush right, and never shortened.
    Numbers,
    /// They lose their least telling parts.
    Names,
    /// Lists with commas, which lose their last items before any name is shortened.
    Lists,
    /// Never shortened. It must be the last column.
    Whole,
}

#[derive(Clone, Debug)]
pub(super) struct Heading {
    pub text: String,
    pub fit: Fit,
    /// The most columns that a cell takes in text, however much room there is.
    pub widest: usize,
    pub priority: Priority,
}

impl Heading {
    fn parse(heading: &str) -> Self {
        let (fit, text) = match heading.split_at_checked(1) {
            Some((">" | "?", rest)) => (Fit::Numbers, rest),
            Some(("~", rest)) => (Fit::Lists, rest),
            Some(("=", rest)) => (Fit::Whole, rest),
            _ => (Fit::Names, heading),
        };
        let priority = Priority::DropOrder(heading.starts_with('?').into());
        Self { text: text.into(), fit, widest: usize::MAX, priority }
    }

    pub fn is_of_numbers(&self) -> bool {
        self.fit == Fit::Numbers
    }
}

/// A column's heading, and how to make its cell for a row of type `T`. A report makes every cell,
/// while the screen makes only those of the rows that are in sight.
pub struct ColumnSpec<'a, T> {
    heading: Heading,
    cell: Box<dyn Fn(&T) -> Cell + 'a>,
}

impl<'a, T> ColumnSpec<'a, T> {
    /// `heading` may start with a mark, as in [`Table::new`].
    pub fn new(heading: &str, cell: impl Fn(&T) -> Cell + 'a) -> Self {
        Self { heading: Heading::parse(heading), cell: Box::new(cell) }
    }

    /// One of the columns of phases and functions.
    pub fn of(column: &'static Column, totals: fn(&T) -> Totals<'_>) -> Self
    where
        T: 'a,
    {
        Self::new(&format!(">{}", column.heading()), move |row| Cell::of(column, &totals(row)))
    }

    /// As [`Self::of`], but it may be left out, and the sooner the less it says of `rows`.
    pub fn lesser(
        column: &'static Column,
        listing: Listing,
        rows: &[T],
        totals: fn(&T) -> Totals<'_>,
    ) -> Self
    where
        T: 'a,
    {
        let mut spec = Self::of(column, totals).optional(column.drop_order(listing).unwrap_or(0));
        if let Some(share) = column.lost_share(rows.iter().map(totals)) {
            spec.heading.priority = Priority::Share(share);
        }
        spec
    }

    /// The same column for rows of another type. It is blank where `find` gives nothing.
    pub fn through<U>(self, find: impl Fn(&U) -> Option<T> + 'a) -> ColumnSpec<'a, U>
    where
        T: 'a,
    {
        let Self { heading, cell } = self;
        ColumnSpec { heading, cell: Box::new(move |row| find(row).map(|it| cell(&it)).into()) }
    }

    /// Lets the column be left out if the table is too wide. Higher numbers go first, and 0 never does.
    pub fn optional(mut self, drop_order: u8) -> Self {
        self.heading.priority = Priority::DropOrder(drop_order);
        self
    }

    pub fn priority(&self) -> Priority {
        self.heading.priority
    }

    /// Limits the column's width in text.
    pub fn at_most(mut self, columns: usize) -> Self {
        self.heading.widest = columns;
        self
    }

    pub fn heading(&self) -> &str {
        &self.heading.text
    }

    pub fn is_of_numbers(&self) -> bool {
        self.heading.is_of_numbers()
    }

    pub fn cell(&self, row: &T) -> Cell {
        (self.cell)(row)
    }
}

/// What a row means beyond its cells. Only a page shows it.
#[derive(Clone, Copy, Debug)]
pub enum RowRole {
    /// A click on the row jumps to this span in the timeline.
    Span {
        worker: WorkerNumber,
        depth: usize,
        start: Nanos,
    },
    /// It belongs to the row above it, and stays below that in any order.
    Part,
    Worse,
    Better,
}

#[derive(Clone, Debug)]
pub(super) struct TableRow {
    /// One for each heading.
    pub cells: Vec<Cell>,
    pub role: Option<RowRole>,
}

#[derive(Clone, Debug)]
pub struct Table {
    headings: Vec<Heading>,
    pub(super) rows: Vec<TableRow>,
    pub(super) is_sortable: bool,
}

impl Table {
    /// A heading may start with a mark of its column's kind: `>` for numbers, `?` for numbers that
    /// may be left out, `~` for lists, and `=` for text that is kept whole.
    pub fn new(headings: &[&str]) -> Self {
        let headings = headings.iter().copied().map(Heading::parse).collect();
        Self { headings, rows: Vec::new(), is_sortable: true }
    }

    pub fn of<'r, T: 'r>(
        fields: &[ColumnSpec<'_, T>],
        rows: impl IntoIterator<Item = &'r T>,
    ) -> Self {
        let headings = fields.iter().map(|field| field.heading.clone()).collect();
        let mut table = Self { headings, ..Self::new(&[]) };
        for row in rows {
            table.row(fields.iter().map(|field| field.cell(row)));
        }
        table
    }

    /// For a table in which a row continues the one above it, so that no other order makes sense.
    pub fn in_fixed_order(self) -> Self {
        Self { is_sortable: false, ..self }
    }

    /// Adds a row. Any cells that are missing at its end are blank.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.row_as(None, cells);
    }

    pub fn row_as(&mut self, role: Option<RowRole>, cells: impl IntoIterator<Item = Cell>) {
        let mut cells = Vec::from_iter(cells);
        cells.resize(self.headings.len(), Cell::Blank);
        self.rows.push(TableRow { cells, role });
    }

    /// Removes the rows that `limit` does not keep, and says how many are left.
    pub fn keep(&mut self, limit: RowLimit) -> usize {
        limit.apply(&mut self.rows, self.headings.len(), |row, at| row.cells[at].number());
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The columns to show, with their indexes. Those with nothing in any row are left out.
    pub(super) fn used_columns(&self) -> Vec<(usize, &Heading)> {
        let is_used = |at: usize| self.rows.iter().any(|row| !row.cells[at].text().is_empty());
        self.headings.iter().enumerate().filter(|&(at, _)| self.is_empty() || is_used(at)).collect()
    }
}
