//! Sections as a page that is one file and loads nothing.
//!
//! Text and tables are plain HTML, so they can be read where scripts are blocked. The scripts here
//! sort and filter the tables, and fit them to the window.

mod markup;
mod table;

use foldhash::HashMap;

use self::markup::{element, escape, list, note, within};
use super::section::{Block, Section, split_at_names};
use crate::glossary::MARKS;

/// The page may use its own style and scripts, and nothing else.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
const STYLE: &str = include_str!("page.css");
const TABLES_SCRIPT: &str =
    concat!(include_str!("choices.js"), include_str!("fit.js"), include_str!("tables.js"));

/// The bytes that a page has for its sections. A table or a listing may take half of what is left of
/// them, so that a long one leaves room for those after it.
const SECTION_BYTES: usize = 8_000_000;

/// A page that is being written. Its first headline is its title.
#[derive(Default)]
pub struct HtmlPage {
    title: Option<String>,
    body: String,
    /// How many sections have asked for each id.
    ids: HashMap<&'static str, usize>,
}

impl HtmlPage {
    pub fn add(&mut self, sections: &[Section]) {
        for section in sections {
            let blocks = section.blocks.iter().map(|block| self.block(section.id, block));
            let mut content: String = blocks.collect();
            for block in &section.blocks {
                if let Block::Table(rows) = block {
                    content += &table::explanations(section.id, rows, &content);
                }
            }
            self.add_markup(section.id, &section.title, &content);
        }
    }

    /// Adds a section whose content is HTML already, unless that is empty.
    pub fn add_markup(&mut self, id: &'static str, title: &str, content: &str) {
        if content.is_empty() {
            return;
        }
        let uses = *self.ids.entry(id).and_modify(|uses| *uses += 1).or_insert(1);
        let id = if uses == 1 { id.into() } else { format!("{id}-{uses}") };
        let title = if title.is_empty() { String::new() } else { element("h2", title) };
        self.body += &format!("<section id=\"{id}\">\n{title}{content}</section>\n");
    }

    /// The HTML of the sections so far.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// `scripts` is HTML that goes at the end, after the script that every page has.
    pub fn finish(self, scripts: &str) -> String {
        let (title, version) = (self.title.unwrap_or_default(), env!("CARGO_PKG_VERSION"));
        let (title, body) = (escape(&title), self.body);
        let marks = MARKS.map(|(mark, meaning)| format!("<span>{mark} {meaning}</span> ")).concat();
        format!(
            "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n\
             <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=Content-Security-Policy content=\"{POLICY}\">\n\
             <title>{title} · phasetop</title>\n<style>\n{STYLE}</style>\n{body}\
             <footer>{marks}<span>Made by phasetop {version}.</span></footer>\n\
             <script>\n{TABLES_SCRIPT}</script>\n{scripts}</html>\n"
        )
    }

    fn block(&mut self, section: &str, block: &Block) -> String {
        let room = (SECTION_BYTES.saturating_sub(self.body.len()) / 2).max(SECTION_BYTES / 1000);
        match block {
            Block::Headline(subject, facts) => {
                let tag = if self.title.is_none() { "h1" } else { "strong" };
                self.title.get_or_insert_with(|| split_at_names(subject).concat());
                let facts = (!facts.is_empty()).then(|| note(&facts.join(" · ")));
                element(tag, subject) + &facts.unwrap_or_default()
            }
            Block::Line(text) | Block::Paragraph(text) => element("p", text),
            Block::Bullets(items) => list(items.iter().cloned()),
            Block::Outline(items) => list(items.iter().map(|(item, detail)| match detail {
                Some(detail) => format!("{item}; {detail}"),
                None => item.clone(),
            })),
            Block::Table(rows) => table::render(section, rows, room),
            Block::Note(text) => note(text),
            Block::Verbatim(lines) => {
                let lines = lines.split_inclusive('\n').map(|line| escape(line).into());
                let (lines, left_out) = within(room, lines);
                format!("<pre>{lines}</pre>\n{left_out}")
            }
        }
    }
}
