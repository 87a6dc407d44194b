//! The orders in which functions can be ranked: one for each column that offers it.

use phasetop_ledger::Measure;

use super::column::{Column, Listing, Sorting};
use super::table::{self, EXCESS, SELF};
use super::totals::Totals;

/// The key of an excess of 0. That of a row with no excess is 0, so it ranks last.
const NO_EXCESS: u64 = 1 << 63;

#[derive(Clone, Copy, Debug)]
pub struct Sort {
    column: &'static Column,
    sorting: Sorting,
}

impl Sort {
    /// In the order of their columns on the screen.
    pub fn all() -> impl Iterator<Item = Self> {
        table::on_screen(Listing::Functions).filter_map(Self::by)
    }

    /// `None` if the column offers no order.
    pub fn by(column: &'static Column) -> Option<Self> {
        column.sorting.map(|sorting| Self { column, sorting })
    }

    /// An order by any column, even one that `--sort` does not offer.
    pub fn by_any(column: &'static Column) -> Self {
        let plain = Sorting { flag_value: column.name, title: column.name, help: "" };
        Self { column, sorting: column.sorting.unwrap_or(plain) }
    }

    pub fn column(self) -> &'static Column {
        self.column
    }

    /// The value of `--sort` that asks for this order.
    pub fn flag_value(self) -> &'static str {
        self.sorting.flag_value
    }

    /// What follows "Functions by" in a title.
    pub fn title(self) -> &'static str {
        self.sorting.title
    }

    pub fn help(self) -> &'static str {
        self.sorting.help
    }

    /// What a row ranks by. Declared waits are not work, so they do not count towards self time here.
    pub fn key(self, row: &Totals<'_>) -> u64 {
        if self.column.is(&EXCESS) {
            return row.excess.map_or(0, |excess| NO_EXCESS.wrapping_add_signed(excess));
        }
        let amount = self.column.amount(row).unwrap_or(0);
        match row.measures.and_then(|measures| measures.get(Measure::Wait)) {
            Some(wait) if self.column.is(&SELF) => amount.saturating_sub(wait),
            _ => amount,
        }
    }

    /// The key of a function that ran in two processes, from its key in each.
    pub fn merge_keys(self, one: u64, other: u64) -> u64 {
        if self.column.is(&EXCESS) && one > 0 && other > 0 {
            return one.saturating_add_signed(other.wrapping_sub(NO_EXCESS) as i64);
        }
        if self.column.is_maximum { one.max(other) } else { one.saturating_add(other) }
    }
}

impl Default for Sort {
    fn default() -> Self {
        const { Self { column: &SELF, sorting: SELF.sorting.unwrap() } }
    }
}

impl PartialEq for Sort {
    fn eq(&self, other: &Self) -> bool {
        self.column.is(other.column)
    }
}
