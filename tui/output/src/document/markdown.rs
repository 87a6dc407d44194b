//! Sections as GitHub's Markdown.
//!
//! Users' text goes into code spans. A backslash would stop markup too, but a forge would still turn
//! `@name` into a mention and an address into a link.

use phasetop_text::text::{longest_backticks, quoted};

use super::cell::Cell;
use super::section::{Block, Section, split_at_names};
use super::table::Table;

pub fn render(sections: &[Section]) -> String {
    let mut parts = Vec::new();
    for section in sections.iter().filter(|section| !section.is_empty()) {
        if !section.title.is_empty() {
            parts.push(format!("### {}\n", words(&section.title)));
        }
        parts.extend(section.blocks.iter().map(block).filter(|part| !part.is_empty()));
    }
    parts.join("\n")
}

fn block(block: &Block) -> String {
    match block {
        Block::Headline(subject, facts) => {
            let facts: String = facts.iter().map(|fact| format!(" · {}", words(fact))).collect();
            format!("**{}**{facts}\n", sentence(subject.trim()))
        }
        Block::Line(text) | Block::Paragraph(text) | Block::Note(text) => sentence(text) + "\n",
        Block::Bullets(items) => items.iter().map(|item| bullet("", item)).collect(),
        Block::Outline(items) => (items.iter())
            .flat_map(|(item, detail)| {
                [Some(bullet("", item)), detail.as_ref().map(|it| bullet("  ", it))]
            })
            .flatten()
            .collect(),
        Block::Table(rows) => table(rows),
        Block::Verbatim(lines) => {
            let fence = "`".repeat(longest_backticks(lines).max(2) + 1);
            format!("{fence}text\n{lines}{fence}\n")
        }
    }
}

fn bullet(indent: &str, text: &str) -> String {
    format!("{indent}- {}\n", sentence(text))
}

fn table(table: &Table) -> String {
    let columns = table.used_columns();
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = |is_flush_right| String::from(if is_flush_right { "--:" } else { "---" });
    let mut out = line(columns.iter().map(|(_, heading)| heading.text.clone()).collect());
    out += &line(columns.iter().map(|(_, heading)| rule(heading.is_of_numbers())).collect());
    for row in &table.rows {
        // A pipe ends a cell even inside a code span.
        out += &line(
            columns.iter().map(|&(at, _)| cell(&row.cells[at]).replace('|', "\\|")).collect(),
        );
    }
    out
}

fn cell(cell: &Cell) -> String {
    match cell {
        // The indentation of a tree would be collapsed inside a code span.
        Cell::Text(text) => {
            let name = text.trim_start_matches(' ');
            "&ensp;".repeat(text.len() - name.len()) + &code(name)
        }
        Cell::Words(text) => words(text),
        Cell::Blank | Cell::Amount(..) | Cell::Figure(..) => cell.text().replace('<', "&lt;"),
    }
}

/// The names that stand between backticks become code spans.
fn sentence(text: &str) -> String {
    let mut out = String::new();
    for (at, piece) in split_at_names(text).into_iter().enumerate() {
        let piece = if at % 2 == 1 { code(piece) } else { words(piece) };
        // Two code spans that touch would read as one.
        if out.ends_with('`') && piece.starts_with('`') {
            out.push(' ');
        }
        out += &piece;
    }
    out
}

/// Plain text, with each word that Markdown or a forge could act on in a code span.
fn words(text: &str) -> String {
    let is_active = |at: usize, word: &str| {
        let starts_list = word.trim_start_matches(|it: char| it.is_ascii_digit());
        let is_marker = word.trim_matches(['-', '+']).is_empty()
            || starts_list.len() < word.len() && matches!(starts_list, "." | ")");
        word.contains(|it| "\\`*_[]<>&|~#@$".contains(it))
            || word.contains("://")
            || word.contains("www.")
            || word.starts_with(':') && word.len() > 1
            || at == 0 && is_marker
    };
    let each = text.split(' ').enumerate();
    let each = each.map(|(at, word)| if is_active(at, word) { code(word) } else { word.into() });
    each.collect::<Vec<_>>().join(" ")
}

fn code(text: &str) -> String {
    if text.is_empty() { String::new() } else { quoted(text) }
}
