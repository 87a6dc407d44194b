//! A table as HTML, with its filter and the meanings of its columns.

use foldhash::HashSet;
use phasetop_text::text;

use super::markup::{escape, within};
use crate::document::cell::Cell;
use crate::document::table::{Fit, RowRole, Table};
use crate::glossary::{self, MARKS};

/// A longer text loses its middle.
const LONGEST_CELL: usize = 400;
/// A column with no longer text than this is never wrapped.
const SHORT_CELL: usize = 24;
/// A table with more rows than this has a box to filter them by.
const UNFILTERED_ROWS: usize = 20;

/// `section` is the id of the table's section, and `room` the bytes that its rows may take.
pub(super) fn render(section: &str, table: &Table, room: usize) -> String {
    let mut html = String::new();
    if table.is_sortable && table.rows.len() > UNFILTERED_ROWS {
        html += "<div class=controls><input type=search placeholder=\"Filter by name\" \
                 aria-label=\"Filter by name\" autocomplete=off><span role=status></span></div>\n";
    }
    html += "<div class=scroller><table>\n<thead><tr>";
    let (columns, subject) = (table.used_columns(), subject_column(table));
    let mut classes = Vec::new();
    for &(at, heading) in &columns {
        let is_long =
            || table.rows.iter().any(|row| text::width(&row.cells[at].text()) > SHORT_CELL);
        let class = match heading.is_of_numbers() {
            true => " class=number",
            false if is_long() => " class=long",
            false => "",
        };
        let meaning = glossary::meaning(section, &heading.text);
        html += &format!(
            "<th{class}{}{}><button{}>{}</button></th>",
            if subject == Some(at) { " data-subject" } else { "" },
            meaning.map(|meaning| format!(" title=\"{}\"", escape(meaning))).unwrap_or_default(),
            if table.is_sortable && !heading.text.is_empty() { "" } else { " disabled" },
            escape(&heading.text),
        );
        classes.push((at, class));
    }
    let rows = table.rows.iter().map(|row| {
        let mut html = format!("<tr{}>", row.role.map(attributes).unwrap_or_default());
        for &(at, class) in &classes {
            let cell = &row.cells[at];
            let value = cell.number().map(|it| format!(" data-value={it}")).unwrap_or_default();
            let text = text::fit(&cell.text(), LONGEST_CELL);
            html += &format!("<td{class}{value}>{}</td>", escape(&text));
        }
        html + "</tr>\n"
    });
    let (rows, left_out) = within(room, rows);
    format!("{html}</tr>\n<tbody>\n{rows}</table></div>\n{left_out}")
}

fn attributes(role: RowRole) -> String {
    match role {
        RowRole::Span { worker, depth, start } => {
            format!(" data-span=\"[{worker},{depth},{}]\"", start.0)
        }
        RowRole::Part => " class=part".into(),
        RowRole::Worse => " class=worse".into(),
        RowRole::Better => " class=better".into(),
    }
}

/// The column of names that best tells the rows apart. On a narrow screen it heads each row.
fn subject_column(table: &Table) -> Option<usize> {
    let names = |at: usize| {
        let names = table.rows.iter().filter_map(|row| match &row.cells[at] {
            Cell::Text(name) => Some(name),
            _ => None,
        });
        names.collect::<HashSet<_>>().len()
    };
    let columns = table.used_columns().into_iter().filter(|(_, heading)| heading.fit == Fit::Names);
    // Of several maxima the last is taken, so this finds the first.
    columns.map(|(at, _)| at).rev().max_by_key(|&at| names(at)).filter(|_| table.is_sortable)
}

/// What the headings and the marks of a table mean. Unlike a heading's tooltip, this can be opened by
/// touch and by keyboard. `html` is the rendered table.
pub(super) fn explanations(section: &str, table: &Table, html: &str) -> String {
    let headings = table.used_columns().into_iter().map(|(_, heading)| heading.text.as_str());
    let mut terms = Vec::from_iter(
        headings.filter_map(|heading| Some((heading, glossary::meaning(section, heading)?))),
    );
    terms.extend(MARKS.iter().filter(|(mark, _)| html.contains(&format!(">{mark}"))));
    if terms.is_empty() {
        return String::new();
    }
    let items: String = (terms.iter())
        .map(|(term, meaning)| format!("<dt>{}</dt><dd>{}</dd>\n", escape(term), escape(meaning)))
        .collect();
    format!(
        "<details><summary class=note>What the columns mean</summary><dl>\n{items}</dl></details>\n"
    )
}
