//! What the terminal can show, and the few styles that are not a phase's.
//!
//! Backgrounds are left alone and text keeps the terminal's own colour, so a light theme works.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier, Style};

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().add_modifier(Modifier::DIM);
pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const WARNING: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::Red);
pub const OVER_BUDGET: Style = BAD.add_modifier(Modifier::BOLD);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColourDepth {
    None,
    Sixteen,
    Many,
}

#[derive(Clone, Copy, Debug)]
pub struct Theme {
    pub colours: ColourDepth,
    pub is_ascii: bool,
}

impl Theme {
    pub fn from_environment(is_ascii: bool) -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let colours = match (variable("NO_COLOR"), crossterm::style::available_color_count()) {
            (Some(_), _) => ColourDepth::None,
            (None, 256..) => ColourDepth::Many,
            (None, _) => ColourDepth::Sixteen,
        };
        // Containers often name no locale, and their terminals show Unicode all the same.
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable);
        let lacks_unicode =
            locale.is_some_and(|locale| !locale.to_ascii_lowercase().contains("utf"));
        Self { colours, is_ascii: is_ascii || lacks_unicode }
    }

    /// Takes out of a finished picture what the terminal cannot show.
    pub(super) fn finish(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            if self.colours == ColourDepth::None {
                cell.fg = Color::Reset;
            }
            if self.is_ascii && !cell.symbol().is_ascii() {
                cell.set_char(in_ascii(cell.symbol()));
            }
        }
    }
}

fn in_ascii(symbol: &str) -> char {
    match symbol {
        "╭" | "╮" | "╰" | "╯" => '+',
        "─" | "–" | "╌" => '-',
        "░" => '~',
        "▉" => ']',
        "▒" => '%',
        "│" | "┊" | "╷" | "┃" => '|',
        "┄" => ',',
        "━" => '=',
        "·" | "▁" | "▂" => '.',
        "▃" | "▄" | "▅" => ':',
        "▆" | "▇" | "█" => '#',
        "›" | "▶" | "→" | "≥" => '>',
        "←" | "≤" => '<',
        "↑" => '^',
        "↓" | "▾" => 'v',
        "●" | "✓" => '*',
        "…" | "≈" => '~',
        "’" => '\'',
        "µ" => 'u',
        "×" => 'x',
        // The dots of a plot.
        _ if symbol.starts_with(|dots| ('\u{2801}'..='\u{28ff}').contains(&dots)) => '.',
        _ => '?',
    }
}
