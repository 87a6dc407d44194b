//! The shared columns of phases and functions, as columns of a table on the screen.

use phasetop_ledger::{Bytes, Nanos, Unit};
use phasetop_model::columns::{self, Column, Listing, RSS_RISE, Totals};
use phasetop_output::document::ColumnSpec;
use phasetop_text::text;
use phasetop_text::units::{bytes, duration, short_count};

use super::table::TableColumn;

/// Only so many rows are searched for what a column has to show, and for marks.
const SEARCHED_ROWS: usize = 2000;

/// Makes the columns for some rows.
pub struct Columns<'r, T> {
    pub rows: &'r [T],
    pub totals: fn(&T) -> Totals<'_>,
    /// The column that the rows are sorted by.
    pub sorted_by: Option<&'static Column>,
    /// Times lose the space before their unit.
    pub is_narrow: bool,
}

impl<'a, 'r, T: 'a> Columns<'r, T> {
    pub fn new(rows: &'r [T], totals: fn(&T) -> Totals<'_>) -> Self {
        Self { rows, totals, sorted_by: None, is_narrow: false }
    }

    /// The columns of `listing`. `after` may put another behind each.
    pub fn all(
        &self,
        listing: Listing,
        after: impl Fn(&Column) -> Option<TableColumn<'a, T>>,
    ) -> Vec<TableColumn<'a, T>> {
        let mut all = Vec::new();
        // A sum of rises can pass the peak of RSS, which puzzles anyone who has not asked for it.
        for column in
            columns::on_screen(listing).filter(|it| !it.is(&RSS_RISE) || self.is_sorted_by(it))
        {
            let has_news =
                self.is_sorted_by(column) || self.any(|row| column.has_something_in(row));
            let rows = &self.rows[..self.rows.len().min(SEARCHED_ROWS)];
            let field = ColumnSpec::lesser(column, listing, rows, self.totals);
            all.push(self.one(column).judged_as(field, has_news));
            all.extend(after(column));
        }
        all
    }

    pub fn one(&self, column: &'static Column) -> TableColumn<'a, T> {
        let (totals, is_narrow, is_sorted_by) =
            (self.totals, self.is_narrow, self.is_sorted_by(column));
        let mark = || usize::from(self.any(|row| !column.mark(row).is_empty()));
        let cells = match column.unit {
            Unit::Nanos if is_narrow => 6 + mark(),
            Unit::Nanos => 8,
            Unit::Bytes => 9,
            Unit::Count => 6 + mark(),
        };
        let write = move |amount| match column.unit {
            Unit::Nanos if is_narrow => duration(Nanos(amount)).replace(' ', ""),
            Unit::Nanos => duration(Nanos(amount)),
            Unit::Bytes => bytes(Bytes(amount)),
            Unit::Count => short_count(amount),
        };
        let heading = column.heading();
        let width = cells.max(text::width(&heading) + usize::from(is_sorted_by));
        TableColumn::number(&heading, width, move |row| column.cell_with(&totals(row), write))
            .sorted_by(is_sorted_by)
    }

    fn is_sorted_by(&self, column: &Column) -> bool {
        self.sorted_by.is_some_and(|sorted| sorted.is(column))
    }

    fn any(&self, holds: impl Fn(&Totals<'_>) -> bool) -> bool {
        self.rows.iter().take(SEARCHED_ROWS).any(|row| holds(&(self.totals)(row)))
    }
}
