//! What panels draw from, and where they draw: frames, and text put inside them.

use phasetop_model::model::Model;
use phasetop_output::document::split_at_names;
use phasetop_text::text;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph, Widget, Wrap};

use super::theme::{BOLD, DIM, PLAIN, Theme};
use crate::ui::{Drawn, DrawnColumn, Ui};

/// What every panel draws from.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub model: &'a Model,
    pub ui: &'a Ui,
    pub theme: Theme,
}

/// The cells of the picture, and a note of what has been put where.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub drawn: Drawn,
    /// The columns of the picture before, while the run goes on.
    pub earlier_columns: &'a [DrawnColumn],
}

impl Canvas<'_> {
    /// Draws a frame with a title, and with the first of `notes` that fits beside the title.
    /// Returns the area inside the frame.
    pub(super) fn panel(&mut self, area: Rect, title: &str, notes: &[String]) -> Rect {
        let room = usize::from(area.width.saturating_sub(4));
        let title = text::fit(title, room);
        let left = room.saturating_sub(text::width(&title) + 3);
        let note = notes.iter().find(|note| (1..=left).contains(&text::width(note)));
        let label = |text: &str, style| {
            Line::from(Span::styled(format!(" {text} "), PLAIN.not_dim().patch(style)))
        };
        let mut block = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(DIM)
            .title(label(&title, BOLD));
        if let Some(note) = note {
            block = block.title(label(note, PLAIN).right_aligned());
        }
        block.render(area, self.buffer);
        area.inner(Margin::new(2, 1))
    }

    /// Draws on one row of an area, if it has that row.
    pub(super) fn line(&mut self, area: Rect, row: usize, line: impl Into<Line<'static>>) {
        if let Some(row) = area.rows().nth(row) {
            line.into().render(row, self.buffer);
        }
    }

    /// Fills an area with a user's own text, which must be clean. One that is too long loses its middle.
    pub(super) fn verbatim(&mut self, area: Rect, text: &str) {
        let (width, mut rows) = (usize::from(area.width), vec![Line::default()]);
        let fitted = Span::raw(text::fit(text, width * usize::from(area.height)));
        let mut used = 0;
        for grapheme in fitted.styled_graphemes(DIM) {
            let span = Span::styled(grapheme.symbol, grapheme.style);
            if used + span.width() > width {
                rows.push(Line::default());
                used = 0;
            }
            used += span.width();
            rows.last_mut().expect("it starts with a row").push_span(span);
        }
        Paragraph::new(rows).render(area, self.buffer);
    }

    /// Says why an area has nothing else in it.
    pub(super) fn explain(&mut self, area: Rect, why: &str) {
        let lines = Vec::from_iter(why.lines().map(|line| sentence(line, PLAIN)));
        Paragraph::new(lines).style(DIM).wrap(Wrap { trim: false }).render(area, self.buffer);
    }
}

/// A warning or a piece of advice, in which the names that stand between backticks are bold instead.
pub fn sentence(text: &str, style: Style) -> Line<'static> {
    let text = text::clean(text);
    let styles = [style, style.patch(BOLD)].into_iter().cycle();
    let pieces = split_at_names(&text).into_iter().zip(styles);
    pieces.map(|(piece, style)| Span::styled(piece.to_owned(), style)).collect()
}

/// An area without its first rows.
pub fn below(area: Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// As many of the parts as fit in a line, with `gap` between them.
pub fn as_many_as_fit(
    parts: impl IntoIterator<Item = Vec<Span<'static>>>,
    gap: &'static str,
    width: usize,
) -> Line<'static> {
    let mut line = Line::default();
    for part in parts {
        let gap = if line.spans.is_empty() { "" } else { gap };
        if line.width() + text::width(gap) + part.iter().map(Span::width).sum::<usize>() > width {
            break;
        }
        line.push_span(Span::styled(gap, DIM));
        line.spans.extend(part);
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_keeps_its_backticks_and_its_end() {
        let area = Rect::new(0, 0, 10, 2);
        let mut buffer = Buffer::empty(area);
        let mut canvas =
            Canvas { buffer: &mut buffer, drawn: Drawn::default(), earlier_columns: &[] };
        canvas.verbatim(area, "cc `flags` -O2 -Wall -Wextra -c main.c");
        let shown: String = buffer.content.iter().map(|cell| cell.symbol()).collect();
        assert_eq!(shown, "cc `flags`…-c main.c");
    }
}
