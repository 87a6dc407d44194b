//! Which rows of a long table are kept.

use phasetop_text::units::{count, counted};

/// A page's tables can be sorted by any column, so they need more than their first rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowLimit {
    /// How many rows to keep from the start.
    pub first: usize,
    /// How many of the highest rows in each column of numbers to keep, wherever they are. As many of
    /// the lowest are kept if they are negative.
    pub per_column: usize,
}

impl RowLimit {
    pub const PAGE: Self = Self { first: 500, per_column: 100 };
    /// For tables of which a page has many.
    pub const BRIEF: Self = Self { first: 200, per_column: 50 };

    /// `None` keeps all rows.
    pub fn first(rows: Option<usize>) -> Self {
        Self { first: rows.unwrap_or(usize::MAX), per_column: 0 }
    }

    /// How many rows, from the start, could be kept.
    pub fn candidates(self) -> usize {
        if self.per_column == 0 { self.first } else { usize::MAX }
    }

    /// Removes the rows that are not kept. `number` gives a row's number in a column.
    pub fn apply<T>(
        self,
        rows: &mut Vec<T>,
        columns: usize,
        number: impl Fn(&T, usize) -> Option<f64>,
    ) {
        let mut is_kept = self.kept(rows, columns, number).into_iter();
        rows.retain(|_| is_kept.next() == Some(true));
    }

    /// For each row, whether it is kept.
    pub fn kept<T>(
        self,
        rows: &[T],
        columns: usize,
        number: impl Fn(&T, usize) -> Option<f64>,
    ) -> Vec<bool> {
        let mut is_kept = Vec::from_iter((0..rows.len()).map(|at| at < self.first));
        if self.per_column == 0 || rows.len() <= self.first {
            return is_kept;
        }
        for column in 0..columns {
            let numbers =
                rows.iter().zip(0_usize..).filter_map(|(row, at)| Some((number(row, column)?, at)));
            let (high, low): (Vec<_>, Vec<_>) =
                numbers.filter(|&(number, _)| number != 0.0).partition(|&(number, _)| number > 0.0);
            for mut side in [high, low] {
                if side.len() > self.per_column {
                    // Of equal rows the first are kept.
                    side.select_nth_unstable_by(self.per_column, |one, other| {
                        other.0.abs().total_cmp(&one.0.abs()).then(one.1.cmp(&other.1))
                    });
                }
                for &(_, at) in side.iter().take(self.per_column) {
                    is_kept[at] = true;
                }
            }
        }
        is_kept
    }

    /// Says what is left out of a table that can be sorted, if it has only `kept` of `all` rows.
    pub fn note(self, kept: usize, all: usize) -> Option<String> {
        (self.per_column > 0 && kept < all).then(|| {
            format!(
                "These are the first {} rows, and the top {} by each column of numbers. {} left out, \
                 also when you sort or filter.",
                count(self.first as u64),
                count(self.per_column as u64),
                counted((all - kept) as u64, "other row is", "other rows are"),
            )
        })
    }
}

#[test]
fn the_first_rows_are_kept_with_the_extremes_of_each_column() {
    let mut rows = vec![[9, 0], [8, 1], [7, 0], [6, 5], [5, -1], [4, -7], [3, 5], [2, 2]];
    RowLimit { first: 2, per_column: 1 }.apply(&mut rows, 2, |row, at| Some(row[at].into()));
    assert_eq!(rows, [[9, 0], [8, 1], [6, 5], [4, -7]]);
}
