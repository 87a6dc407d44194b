//! The findings: the strongest in one line above every view, and all of them in a view of their own.

use phasetop_model::findings::{Evidence, Finding, RuleId};
use phasetop_text::text;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Scene, below};
use super::interface::{NO_MATCH, View, ViewKind};
use super::keys;
use super::theme::{ACCENT, DIM, PLAIN, WARNING};
use crate::ui::{DrawnList, DrawnRows, ListId, RowKey, Ui, ViewId};

/// It needs no tab, since the line leads to it.
pub const VIEW: ViewKind =
    ViewKind { id: ViewId::FINDINGS, is_offered: |_| false, create: |_| Box::new(FindingsView) };

const NAME: Style = WARNING.add_modifier(Modifier::BOLD);
/// A screen with fewer rows needs them all for its view.
const LEAST_HEIGHT: u16 = 16;
/// For the mark of the selected finding.
const GUTTER: u16 = 2;

struct FindingsView;

impl View for FindingsView {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let (ui, matches) = (scene.ui, scene.ui.matcher());
        let mut rest = canvas.panel(area, "Findings", &["the strongest first".into()]);
        let findings = Vec::from_iter(ui.findings.listed().filter(|(_, it)| matches(&it.text)));
        if ui.findings.listed().len() == 0 {
            let why = "Nothing stands out. A finding names a function, phase, lock or job that \
                       explains much of the run.";
            return canvas.explain(rest, why);
        } else if findings.is_empty() {
            return canvas.explain(rest, NO_MATCH);
        }
        let keys = Vec::from_iter(findings.iter().map(|&(rule, _)| row_key(rule)));
        let selected = keys.iter().position(|key| Some(key) == ui.selected(ListId::FINDINGS));
        let (selected, width) = (selected.unwrap_or(0), rest.width.saturating_sub(GUTTER));
        let paragraphs = Vec::from_iter(findings.iter().map(|(_, finding)| {
            let mut lines = wrapped(finding, width.into(), usize::MAX);
            let view = keys::view_label(view_of(&finding.evidence));
            lines.extend([Line::styled(format!("evidence in {view}"), DIM), Line::default()]);
            lines
        }));
        let rows_from = |first| paragraphs[first..=selected].iter().map(Vec::len).sum::<usize>();
        let fits = |&first: &usize| rows_from(first) <= usize::from(rest.height) + 1;
        let first = (0..selected).find(fits).unwrap_or(selected);
        for (at, lines) in paragraphs.into_iter().enumerate().skip(first) {
            let place = Rect { height: rest.height.min(lines.len() as u16), ..rest };
            if at == selected {
                canvas.line(place, 0, Span::styled("▶", ACCENT));
            }
            for (row, line) in lines.into_iter().enumerate() {
                canvas.line(Rect { x: place.x + GUTTER, width, ..place }, row, line);
            }
            canvas.drawn.tall_rows.push((place, at));
            rest = below(rest, place.height);
        }
        let shown = DrawnRows { all: keys.len(), ..DrawnRows::default() };
        canvas.drawn.list = Some(DrawnList { id: ListId::FINDINGS, shown, keys, selected });
    }
}

fn row_key(rule: RuleId) -> RowKey {
    RowKey::Other(rule.0.to_string())
}

/// The evidence of a row of the findings view.
pub fn evidence_of(row: &RowKey, ui: &Ui) -> Option<Evidence> {
    let (_, finding) = ui.findings.listed().find(|&(rule, _)| row_key(rule) == *row)?;
    Some(finding.evidence.clone())
}

/// The view that shows a piece of evidence.
pub fn view_of(evidence: &Evidence) -> ViewId {
    match evidence {
        Evidence::Function(..) => ViewId::OVERVIEW,
        Evidence::Phase(_) => ViewId::PHASES,
        Evidence::Span(..) | Evidence::Workers(_) => ViewId::TIMELINE,
        Evidence::Code(_) => ViewId::CODE,
        Evidence::Resource(_) => ViewId::LOCKS,
        Evidence::Job(_) | Evidence::CriticalPath(_) => ViewId::JOBS,
        Evidence::Memory(_) => ViewId::MEMORY,
    }
}

/// Whether a screen of this height has the line of the strongest finding.
pub fn has_line(ui: &Ui, height: u16) -> bool {
    ui.findings.has_line() && ui.view() != VIEW.id && height >= LEAST_HEIGHT
}

/// As much of the strongest finding as fits, and the key to the rest. A click on it does the same.
pub fn draw_line(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let Some((_, finding)) = scene.ui.findings.listed().next() else {
        return canvas.explain(area, "Nothing stands out at this point.");
    };
    let key = Line::from_iter([Span::styled("f", ACCENT), Span::raw(" more")]);
    let room = usize::from(area.width).saturating_sub(key.width() + 2);
    let mut lines = wrapped(finding, room, usize::MAX);
    if lines.len() > 1 {
        // A long name must not push the figure out of the line.
        lines = wrapped(finding, room.saturating_sub(1), room * 2 / 5);
    }
    let ellipsis = (lines.len() > 1).then(|| Span::raw("…"));
    canvas.line(area, 0, Line::from_iter(lines.swap_remove(0).into_iter().chain(ellipsis)));
    canvas.line(area, 0, key.right_aligned());
    canvas.drawn.tabs.push((area, VIEW.id));
}

/// The sentence in one or more lines, with its names shortened to `name_width` and never broken.
fn wrapped(finding: &Finding, width: usize, name_width: usize) -> Vec<Line<'static>> {
    // A word has several spans where a name and a sign touch.
    let (mut words, mut word) = (Vec::new(), Line::default());
    for (at, piece) in finding.pieces.iter().enumerate() {
        if at % 2 == 1 {
            word.push_span(Span::styled(text::fit(piece, name_width.min(width)), NAME));
            continue;
        }
        for (at, part) in piece.split(' ').enumerate() {
            if at > 0 {
                words.push(std::mem::take(&mut word));
            }
            word.push_span(Span::styled(part.to_owned(), PLAIN));
        }
    }
    let mut lines: Vec<Line<'static>> = Vec::new();
    for word in words.into_iter().chain([word]) {
        match lines.last_mut().filter(|line| line.width() + 1 + word.width() <= width) {
            Some(line) => line.extend([Span::raw(" ")].into_iter().chain(word)),
            None => lines.push(word),
        }
    }
    lines
}
