//! What is laid over a view: the help, the warnings and the questions.

use phasetop_output::glossary;
use phasetop_text::text;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Paragraph, Widget, Wrap};

use super::canvas::{Canvas, Scene, sentence};
use super::keys::{self, Binding};
use super::theme::{ACCENT, BOLD, DIM, PLAIN};
use crate::ui::{Drawn, ListId, Overlay};

const WIDTH: u16 = 80;

const SYMBOLS: [&str; 2] = [
    "● still running   · no span   ~ only its main phase is known   ? unknown",
    "≥ at least   ≤ at most   ≈ estimated   ┄ waiting",
];

pub fn draw(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let (title, lines) = match scene.ui.overlay() {
        None | Some(Overlay::Filter) => return,
        Some(Overlay::Help) => ("Keys", help(scene, &canvas.drawn)),
        Some(Overlay::Columns) => ("Columns and marks", columns(&canvas.drawn)),
        Some(Overlay::Warnings) => ("Warnings", warnings(scene)),
        Some(Overlay::ConfirmQuit) => ("The command is still running", question_on_quitting(scene)),
        Some(Overlay::ConfirmStops) => ("Perf events are refused", question_on_stops()),
    };
    let width = (lines.iter().map(Line::width).max().unwrap_or(0).clamp(36, WIDTH.into()) as u16
        + 4)
    .min(WIDTH)
    .min(area.width);
    let room = usize::from(width.saturating_sub(4)).max(1);
    // Wrapping at words may take a row more than the columns alone.
    let rows = lines
        .iter()
        .map(|line| if line.width() <= room { 1 } else { line.width() / room + 2 })
        .sum::<usize>();
    let place =
        area.centered(Constraint::Length(width), Constraint::Length(rows.min(1000) as u16 + 2));
    Clear.render(place, canvas.buffer);
    let inner = canvas.panel(place, title, &[]);
    Paragraph::new(lines).wrap(Wrap { trim: false }).render(inner, canvas.buffer);
}

fn key(label: &str, width: usize, help: &str) -> [Span<'static>; 2] {
    [Span::styled(text::pad(label, width), ACCENT), Span::raw(text::pad(help, 27))]
}

/// The keys of the first minute, then those of this view, and then those that work in every view.
fn help(scene: Scene<'_>, drawn: &Drawn) -> Vec<Line<'static>> {
    let view = scene.ui.view();
    let further =
        keys::FURTHER_KEYS.iter().filter(|it| it.works_in(view) && it.listed.holds(scene, drawn));
    let (shared, own): (Vec<_>, Vec<_>) = further.partition(|binding| binding.views.is_empty());
    let mut lines = in_two_columns(&Vec::from_iter(keys::FIRST_KEYS), BOLD);
    for (title, bindings) in [("In this view", own), ("In every view", shared)] {
        if !bindings.is_empty() {
            lines.push(Line::styled(format!("{:─<74}", format!("{title} ")), DIM));
            lines.extend(in_two_columns(&bindings, PLAIN));
        }
    }
    let more = "Press ? again for what the columns and marks mean. The mouse works too.";
    lines.extend([Line::default(), Line::styled(more, DIM)]);
    lines
}

/// What the columns of the list that has the selection mean, and the marks.
fn columns(drawn: &Drawn) -> Vec<Line<'static>> {
    // A list goes by the id of the report's section that has the same columns.
    let sections: &[&str] = match drawn.list.as_ref().map(|list| list.id) {
        Some(ListId::PHASES_IN_FOCUS) => &["phases"],
        Some(ListId::SYMBOLS | ListId::CALL_TREE) => &["hottest-code", "waiting-code"],
        Some(ListId::JOBS) if drawn.headings.iter().any(|it| it.ends_with("potential")) => {
            &["critical-path", "jobs"]
        }
        other => &[other.map_or("", |list| list.0)],
    };
    let headings = drawn.headings.iter().map(|heading| heading.trim());
    let with_meanings = headings.filter_map(|heading| {
        Some((heading, sections.iter().find_map(|id| glossary::meaning(id, heading))?))
    });
    let mut lines = Vec::new();
    for (heading, meaning) in with_meanings {
        let indent = (text::width(heading) + 1).max(11);
        let mut line = Line::from(Span::styled(text::pad(heading, indent), ACCENT));
        for word in meaning.split(' ') {
            if line.width() + text::width(word) >= usize::from(WIDTH) - 4 {
                lines.push(std::mem::replace(&mut line, " ".repeat(indent).into()));
            }
            line.push_span(format!("{word} "));
        }
        lines.push(line);
    }
    lines.extend((!lines.is_empty()).then(Line::default));
    lines.extend(SYMBOLS.map(|symbols| Line::styled(symbols, DIM)));
    lines
}

fn in_two_columns(bindings: &[&Binding], style: Style) -> Vec<Line<'static>> {
    let (left, right) = bindings.split_at(bindings.len().div_ceil(2));
    let row = |(at, left)| {
        let pair = std::iter::once(left).chain(right.get(at));
        Line::from_iter(pair.flat_map(|it: &&Binding| key(it.label, 10, it.help))).style(style)
    };
    left.iter().enumerate().map(row).collect()
}

fn warnings(scene: Scene<'_>) -> Vec<Line<'static>> {
    let lines: Vec<Line<'static>> = scene
        .model
        .warnings()
        .iter()
        .map(|warning| sentence(&format!("- {warning}"), PLAIN))
        .collect();
    if lines.is_empty() { vec!["There are none.".into()] } else { lines }
}

fn question_on_quitting(scene: Scene<'_>) -> Vec<Line<'static>> {
    let keep = match scene.ui.screen_only.wants_terminal {
        true => "give it the terminal",
        false => "let it run, without this",
    };
    question("Stop it?", &[("y", "stop it, and quit"), ("n", keep), ("esc", "go back")])
}

fn question_on_stops() -> Vec<Line<'static>> {
    let text = "Running threads then have no stacks, unless ptrace stops them for each sample. The \
                program can notice that: a large read or write may return early. Use ptrace?";
    question(text, &[("y", "stop running threads"), ("n", "go on without their stacks")])
}

fn question(text: &'static str, answers: &[(&str, &str)]) -> Vec<Line<'static>> {
    let answers = answers.iter().map(|(label, help)| Line::from(key(label, 5, help).to_vec()));
    [Line::from(text)].into_iter().chain(answers).collect()
}
