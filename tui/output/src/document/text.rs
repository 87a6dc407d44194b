//! Sections as plain text, with tables that fit the width of the terminal.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use phasetop_text::shorten::fit_apart;
use phasetop_text::text;

use super::section::{Block, Section};
use super::table::{Fit, Table};
use super::worth::{JUDGED_ROWS, least_worth, worths};

/// The width of a report that goes to a file or a log.
const DEFAULT_WIDTH: usize = 120;
/// No column of text is shortened to less than this, even if the table then passes its width.
const NARROWEST: usize = 16;

/// Lesser columns are left out before a column of text gets less than this.
const FAIR: usize = 20;

static WIDTH: AtomicUsize = AtomicUsize::new(DEFAULT_WIDTH);

/// Sets the width of all text from here on. It is a fact of the process's output, as its locale is.
pub fn set_width(columns: usize) {
    WIDTH.store(columns, Relaxed);
}

/// The sections that have content, with an empty line between them.
pub fn render(sections: &[Section]) -> String {
    let shown = sections.iter().filter(|section| !section.is_empty());
    shown.map(section).collect::<Vec<_>>().join("\n")
}

fn section(Section { title, blocks, .. }: &Section) -> String {
    let (mut out, indent) =
        if title.is_empty() { (String::new(), "") } else { (format!("{title}\n"), "  ") };
    for block in blocks {
        out += &match block {
            Block::Headline(subject, facts) => {
                let gap = if title.is_empty() { "" } else { "\n" };
                let facts: String = facts.iter().map(|fact| format!(" · {fact}")).collect();
                format!("{gap}{subject}{facts}\n")
            }
            Block::Line(line) => format!("{line}\n"),
            Block::Paragraph(text) => wrapped("", text),
            Block::Bullets(items) => items.iter().map(|item| wrapped("  - ", item)).collect(),
            Block::Outline(items) => (items.iter())
                .map(|(item, detail)| match detail {
                    Some(detail) => format!("  {item}\n    {detail}\n"),
                    None => format!("  {item}\n"),
                })
                .collect(),
            Block::Table(rows) => table(rows, indent),
            Block::Note(note) => format!("  {note}\n"),
            Block::Verbatim(lines) => lines.clone(),
        };
    }
    out
}

/// Clean text after `lead`, broken between words, with its later lines indented as far.
fn wrapped(lead: &str, text: &str) -> String {
    let (mut out, indent) = (lead.to_owned(), text::width(lead));
    let mut used = indent;
    for word in text.split_inclusive(' ') {
        if used > indent && used + text::width(word.trim_end()) > WIDTH.load(Relaxed) {
            (out, used) = (format!("{}\n{:indent$}", out.trim_end(), ""), indent);
        }
        (out, used) = (out + word, used + text::width(word));
    }
    out + "\n"
}

/// How a column is fitted, and its texts, the first of which is its heading.
type TextColumn = (Fit, Vec<String>);

fn table(table: &Table, indent: &str) -> String {
    let (mut columns, mut judged) = (Vec::<TextColumn>::new(), Vec::new());
    for (at, heading) in table.used_columns() {
        let cells = table.rows.iter().map(|row| row.cells[at].fitted(heading.widest));
        columns.push((heading.fit, [heading.text.clone()].into_iter().chain(cells).collect()));
        let cells = table.rows.iter().take(JUDGED_ROWS).map(|row| row.cells[at].clone());
        judged.push((heading.priority, cells.collect()));
    }
    let mut worths = worths(&judged);
    let room = |columns: usize| {
        WIDTH.load(Relaxed).saturating_sub(indent.len() + 2 * columns.saturating_sub(1))
    };
    while columns.iter().map(fair_width).sum::<usize>() > room(columns.len())
        && let Some((lesser, _)) = least_worth(worths.iter().copied())
    {
        columns.remove(lesser);
        worths.remove(lesser);
    }
    let widths = share_out(&columns, room(columns.len()));
    let columns: Vec<Vec<String>> =
        columns.iter().zip(widths).map(|(column, width)| fitted(column, width)).collect();
    let line = |row: usize| {
        let cells: Vec<&str> = columns.iter().map(|cells| cells[row].as_str()).collect();
        format!("{indent}{}\n", cells.join("  ").trim_end())
    };
    (0..=table.rows.len()).map(line).collect()
}

/// What a column needs to be read with ease.
fn fair_width((fit, cells): &TextColumn) -> usize {
    let widest = cells.iter().map(|cell| text::width(cell)).max().unwrap_or(0);
    if *fit == Fit::Numbers { widest } else { widest.min(FAIR) }
}

/// The width of each column. The lists give way first, and then the widest of the names.
fn share_out(columns: &[TextColumn], room: usize) -> Vec<usize> {
    let natural = |(fit, cells): &TextColumn| {
        let widest = cells.iter().map(|cell| text::width(cell)).max().unwrap_or(0);
        widest.min(match fit {
            Fit::Numbers => usize::MAX,
            Fit::Whole => room / 3,
            Fit::Names | Fit::Lists => room.max(NARROWEST),
        })
    };
    let mut widths: Vec<usize> = columns.iter().map(natural).collect();
    for (fit, least) in [(Fit::Lists, (room / 5).max(FAIR)), (Fit::Names, NARROWEST)] {
        while widths.iter().sum::<usize>() > room {
            let alike = widths.iter_mut().zip(columns).filter(|(_, column)| column.0 == fit);
            match alike.map(|(width, _)| width).max() {
                Some(width) if *width > least => *width -= 1,
                _ => break,
            }
        }
    }
    widths
}

/// A column's cells, each padded to `width`.
fn fitted((fit, cells): &TextColumn, width: usize) -> Vec<String> {
    let first_items = |mut list: &str| {
        while let Some((first, _)) = list.rsplit_once(", ").filter(|_| text::width(list) > width) {
            list = first;
        }
        text::pad(list, width)
    };
    match fit {
        Fit::Numbers => {
            cells.iter().map(|cell| " ".repeat(width - text::width(cell)) + cell).collect()
        }
        Fit::Names => fit_apart(cells, width).iter().map(|cell| text::pad(cell, width)).collect(),
        Fit::Lists => cells.iter().map(String::as_str).map(first_items).collect(),
        Fit::Whole => cells.clone(),
    }
}
