//! The findings: the strongest in one line above every view, and all of them in a view of their own.

use phasetop_model::findings::{Evidence, Finding, RuleId};
use phasetop_text::shorten::fit_name;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Scene, below};
use super::interface::{NO_MATCH, View, ViewKind};
use super::theme::{ACCENT, DIM, PLAIN, WARNING};
use crate::ui::{DrawnList, DrawnRows, ListId, RowKey, Ui, ViewId};

pub const VIEW: ViewKind =
    ViewKind { id: ViewId::FINDINGS, is_offered: |_| true, create: |_| Box::new(FindingsView) };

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
            let evidence =
                format!("→ {}", words_for(&finding.evidence, scene.model.has_only_jobs()));
            lines.extend([Line::styled(evidence, DIM), Line::default()]);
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

/// What Enter leads to.
fn words_for(evidence: &Evidence, has_only_jobs: bool) -> &'static str {
    match evidence {
        Evidence::Function(..) if has_only_jobs => "the job's phases",
        Evidence::Function(..) => "the function's phases",
        Evidence::Phase(Some(_)) => "the phase, among the others",
        Evidence::Phase(None) => "the times of all phases",
        Evidence::Span(..) => "the span, in the timeline",
        Evidence::Workers(_) => "the workers, in the timeline",
        Evidence::Code(_) => "the hottest code",
        Evidence::Resource(_) => "who holds the lock, and who waits",
        Evidence::Job(Some(_)) => "the job, among the others",
        Evidence::Job(None) => "the times of all jobs",
        Evidence::CriticalPath(_) => "the critical path",
        Evidence::Memory(_) => "what took the memory",
    }
}

/// Whether a screen of this height has the line of the strongest finding.
pub fn has_line(ui: &Ui, height: u16) -> bool {
    ui.findings.has_line() && ui.view() != VIEW.id && height >= LEAST_HEIGHT
}

/// As much of the strongest finding as fits, and the key to the rest. A click on it does the same.
/// Above a finding's evidence, the line has that finding.
pub fn draw_line(Scene { ui, .. }: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let opened = ui.selected(ListId::FINDINGS).filter(|_| ui.has_come_from(VIEW.id));
    let opened = ui.findings.listed().find(|&(rule, _)| Some(&row_key(rule)) == opened);
    let Some((_, finding)) = opened.or(ui.findings.listed().next()) else {
        return canvas.explain(area, "Nothing stands out at this point.");
    };
    let key = Line::from_iter([Span::styled("f", ACCENT), Span::raw(" more")]);
    let room = usize::from(area.width).saturating_sub(key.width() + 2);
    canvas.line(area, 0, shortened(finding, room));
    canvas.line(area, 0, key.right_aligned());
    canvas.drawn.tabs.push((area, VIEW.id));
}

/// The sentence in one line. If it is too long, it ends after a clause, or else after a word.
fn shortened(finding: &Finding, width: usize) -> Line<'static> {
    // A long name must not push the figure out of the line.
    let fits = wrapped(finding, width, usize::MAX).len() == 1;
    let mut lines = wrapped(finding, width, if fits { usize::MAX } else { width * 2 / 5 });
    if lines.len() > 1 {
        lines = wrapped(finding, width.saturating_sub(2), width * 2 / 5);
        let spans = &mut lines[0].spans;
        let ends_clause =
            |it: &Span<'_>| it.style != NAME && it.content.ends_with([',', ':', ';', '.']);
        let is_most =
            |&at: &usize| spans[..=at].iter().map(Span::width).sum::<usize>() > width * 2 / 3;
        let end = spans.iter().rposition(ends_clause).filter(is_most);
        spans.truncate(end.map_or(usize::MAX, |at| at + 1));
        spans.push(Span::raw(" …"));
    }
    lines.swap_remove(0)
}

/// The sentence in one or more lines, with its names shortened to `name_width` and never broken.
fn wrapped(finding: &Finding, width: usize, name_width: usize) -> Vec<Line<'static>> {
    // A word has several spans where a name and a sign touch.
    let (mut words, mut word) = (Vec::new(), Line::default());
    for (at, piece) in finding.pieces.iter().enumerate() {
        if at % 2 == 1 {
            word.push_span(Span::styled(fit_name(piece, name_width.min(width)), NAME));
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
