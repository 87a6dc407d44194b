//! Plain-text tables with aligned columns.

use crate::columns::Column;
use crate::text;

/// A wider cell is kept whole, and pushes only its own row out of line.
const WIDEST_COLUMN: usize = 100;

/// Cells must be clean text.
pub struct Table {
    title: String,
    is_flush_right: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A heading that starts with `>` makes its column flush right.
    pub fn new(title: impl Into<String>, headings: &[&str]) -> Self {
        let is_flush_right = headings.iter().map(|heading| heading.starts_with('>')).collect();
        let headings =
            headings.iter().map(|heading| heading.trim_start_matches('>').into()).collect();
        Self { title: title.into(), is_flush_right, rows: vec![headings] }
    }

    /// A table that has some of the shared columns, between `before` and `after`.
    pub fn with_columns(
        title: impl Into<String>,
        before: &[&str],
        columns: &[&Column],
        after: &[&str],
    ) -> Self {
        let shared: Vec<String> =
            columns.iter().map(|column| format!(">{}", column.heading())).collect();
        let shared: Vec<&str> = shared.iter().map(String::as_str).collect();
        Self::new(title, &[before, &shared, after].concat())
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Nothing, if it has no rows. Columns with nothing in them are left out.
    pub fn render(self) -> String {
        if self.rows.len() == 1 { String::new() } else { self.render_even_if_empty() }
    }

    pub fn render_even_if_empty(self) -> String {
        let cells = |column: usize| self.rows.iter().filter_map(move |row| row.get(column));
        let is_used = |&column: &usize| {
            self.rows.len() == 1 || cells(column).skip(1).any(|cell| !cell.is_empty())
        };
        let width = |column| {
            cells(column).map(|cell| text::width(cell)).max().unwrap_or(0).min(WIDEST_COLUMN)
        };
        let columns: Vec<(usize, usize)> = (0..self.is_flush_right.len())
            .filter(is_used)
            .map(|column| (column, width(column)))
            .collect();
        let (mut out, indent) = if self.title.is_empty() {
            (String::new(), "")
        } else {
            (format!("{}\n", self.title), "  ")
        };
        for row in &self.rows {
            let padded = columns.iter().map(|&(column, width)| {
                let cell = row.get(column).map_or("", String::as_str);
                let gap = " ".repeat(width.saturating_sub(text::width(cell)));
                if self.is_flush_right[column] { gap + cell } else { cell.to_owned() + &gap }
            });
            out += &format!("{indent}{}\n", padded.collect::<Vec<_>>().join("  ").trim_end());
        }
        out
    }
}
