//! A section: all that a report says on one topic.

use phasetop_text::text;
use phasetop_text::units::count;

use super::limit::RowLimit;
use super::table::Table;

/// What sections are going to be written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Markdown,
    Page,
}

impl Format {
    /// How many rows to give a table that has `in_text` rows in a text report.
    pub fn rows(self, in_text: usize) -> usize {
        if self == Self::Page { RowLimit::PAGE.first } else { in_text }
    }

    /// As [`Self::rows`], for a table that can be sorted on a page.
    pub fn limit(self, in_text: usize) -> RowLimit {
        if self == Self::Page { RowLimit::PAGE } else { RowLimit::first(Some(in_text)) }
    }
}

/// All text in a block is plain text, and no renderer takes any of it for markup, though a name
/// between backticks in a sentence is shown as code. It must be clean, except that
/// [`Block::Verbatim`] may have tabs and line breaks.
#[derive(Clone, Debug)]
pub enum Block {
    /// What the whole document is about, and a few short facts on it.
    Headline(String, Vec<String>),
    /// A sentence that stays on one line in text, so that it can be searched for.
    Line(String),
    /// Sentences that are wrapped in text.
    Paragraph(String),
    /// A list of sentences.
    Bullets(Vec<String>),
    /// A list of short items, each of which may have a detail below it.
    Outline(Vec<(String, Option<String>)>),
    Table(Table),
    /// A remark on what stands above it.
    Note(String),
    /// Whole lines, whose spacing matters.
    Verbatim(String),
}

/// A section without blocks is not shown, whatever its title.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// The section's anchor on a page.
    pub id: &'static str,
    /// Clean text, which may be empty.
    pub title: String,
    pub blocks: Vec<Block>,
}

impl Section {
    pub fn new(
        id: &'static str,
        title: impl Into<String>,
        blocks: impl IntoIterator<Item = Block>,
    ) -> Self {
        Self { id, title: title.into(), blocks: blocks.into_iter().collect() }
    }

    /// A section that is shown only if its table has rows.
    pub fn table(id: &'static str, title: impl Into<String>, table: Table) -> Self {
        Self::new(id, title, (!table.is_empty()).then_some(Block::Table(table)))
    }

    /// As [`Self::table`], with only the rows that `limit` keeps, and a note on the rest. The table
    /// must have the limit's [candidates](RowLimit::candidates) among `all` rows.
    pub fn limited(
        id: &'static str,
        title: impl Into<String>,
        mut table: Table,
        (limit, all): (RowLimit, usize),
    ) -> Self {
        let kept = table.keep(limit);
        match limit.note(kept, all) {
            Some(note) => Self::table(id, title, table).with_notes([note]),
            None => Self::table(id, title, table).with_rest(all, kept),
        }
    }

    /// A section of single lines, without a title.
    pub fn lines(id: &'static str, lines: impl IntoIterator<Item = String>) -> Self {
        Self::new(id, "", lines.into_iter().map(Block::Line))
    }

    pub fn warnings(warnings: &[String]) -> Self {
        let lines = warnings.iter().map(|warning| format!("warning: {}", text::clean(warning)));
        Self::lines("warnings", lines)
    }

    /// Adds notes, unless the section has nothing for them to be about.
    pub fn with_notes(mut self, notes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        if !self.is_empty() {
            self.blocks.extend(notes.into_iter().map(|note| Block::Note(note.into())));
        }
        self
    }

    /// Notes how many of `all` rows were left out by a limit of `most`.
    pub fn with_rest(self, all: usize, most: usize) -> Self {
        self.with_notes((all > most).then(|| format!("and {} more", count((all - most) as u64))))
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }
}

/// Splits a sentence at the names that [`text::quoted`] has put between backticks. The pieces at odd
/// positions are the names. If some backticks are not such quotes, they are a user's own text, and the
/// whole is one piece.
pub fn split_at_names(text: &str) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find('`') {
        let (before, quoted) = rest.split_at(start);
        let is_apart = before.ends_with([' ', '(']) || pieces.is_empty() && before.is_empty();
        let Some((name, after)) = first_name(quoted).filter(|_| is_apart) else {
            return vec![text];
        };
        pieces.extend([before, name]);
        rest = after;
    }
    pieces.push(rest);
    pieces
}

/// The name that `text` starts with, without its quotes, and what follows it.
fn first_name(text: &str) -> Option<(&str, &str)> {
    let inside = text.trim_start_matches('`');
    let (name, after) = inside.split_once(&text[..text.len() - inside.len()])?;
    let name = match text.starts_with("``") {
        true => name.strip_prefix(' ')?.strip_suffix(' ')?,
        false => Some(name).filter(|name| name.trim() == *name)?,
    };
    (!after.starts_with(char::is_alphanumeric)).then_some((name, after))
}
