//! Gives each phase one colour everywhere, and a glyph too where colours run out.

use foldhash::HashMap;
use phasetop_analysis::model::Model;
use phasetop_protocol::{PathId, PhaseId};
use ratatui::style::{Color, Style};
use ratatui::text::Span;

use super::Scene;
use super::look::{Colours, DIM};

/// Mid tones, which show on dark and on light.
const MANY: [u8; 12] = [33, 208, 35, 170, 178, 37, 167, 99, 106, 132, 67, 137];
const SIXTEEN: [Color; 6] =
    [Color::Blue, Color::Yellow, Color::Green, Color::Magenta, Color::Cyan, Color::Red];
const WITH_COLOUR: [char; 4] = [SOLID, '▚', '▒', '▞'];
const WITHOUT_COLOUR: [char; 12] = ['█', '▒', '▓', '░', '▚', '▄', '▀', '#', '=', '%', 'x', 'o'];
const ASCII: [char; 12] = ['#', '=', '%', 'x', 'o', '+', '@', '&', 'H', 'Z', '$', '8'];

/// Not quite a full block, so that one worker's bar stands apart from the next.
pub(super) const SOLID: char = '▇';

/// Phases get their places as they are first seen, the heaviest first, and keep them.
#[derive(Clone, Debug, Default)]
pub struct Palette(HashMap<PhaseId, usize>);

impl Palette {
    pub fn learn(&mut self, model: &Model) {
        if self.0.len() + 1 == model.names.phases().len() {
            return;
        }
        for (path, _) in model.self_by_phase().into_iter().filter(|&(path, _)| path != PathId::ROOT)
        {
            let next = self.0.len();
            self.0.entry(model.names.phase_of(path)).or_insert(next);
        }
    }
}

/// How a phase is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ink {
    pub glyph: char,
    pub style: Style,
}

impl Ink {
    pub fn cells(self, count: usize) -> Span<'static> {
        Span::styled(self.glyph.to_string().repeat(count), self.style)
    }
}

impl Scene<'_> {
    /// That of a path's innermost phase.
    pub(super) fn ink(self, path: PathId) -> Ink {
        let place = self
            .ui
            .palette
            .0
            .get(&self.model.names.phase_of(path))
            .filter(|_| path != PathId::ROOT);
        let Some(&place) = place else { return Ink { glyph: ':', style: DIM } };
        let (colour, round) = match self.look.colours {
            Colours::Many => (Color::Indexed(MANY[place % MANY.len()]), place / MANY.len()),
            Colours::Sixteen => (SIXTEEN[place % SIXTEEN.len()], place / SIXTEEN.len()),
            Colours::None => (Color::Reset, place),
        };
        let (glyphs, at): (&[char], usize) = match (self.look.is_ascii, self.look.colours) {
            (true, _) => (&ASCII, place),
            (false, Colours::None) => (&WITHOUT_COLOUR, place),
            (false, _) => (&WITH_COLOUR, round),
        };
        Ink { glyph: glyphs[at % glyphs.len()], style: Style::new().fg(colour) }
    }
}
