//! The screens before attaching: waiting for a probed process, or a list of them.

use std::collections::BTreeSet;

use phasetop_ledger::Pid;
use phasetop_text::text;
use phasetop_text::units::{bytes, duration, or_unknown};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::Span;
use ratatui::widgets::{Paragraph, Widget, Wrap};

use super::canvas::{Canvas, sentence};
use super::footer::picker_line;
use super::table::{TableColumn, widest};
use super::theme::{ACCENT, BOLD, PLAIN, Theme, WARNING};
use crate::source::Probed;
use crate::ui::{Drawn, DrawnRows};

const HOW_TO: &str = r#"No probed process is running. One that starts will be attached to.

With no change to any code:
    phasetop demo                        a built-in compiler
    phasetop run -- make -j8             the jobs of any build
    phasetop run --stacks -- PROGRAM     the code that takes the time
    phasetop --stacks PID                the same for a running process

To see a program's own phases, start the probe and name them.
In Rust, with the feature `enabled` of the crate phasetop-probe:
    let _probe = phasetop_probe::init();
    let _phase = phasetop_probe::phase!("Parse");
In C and C++, with phasetop.h:
    phasetop_init("mycc");
    phasetop_push("Parse"); parse(); phasetop_pop();
In Python, with the package phasetop:
    phasetop.init()
    with phasetop.phase("Parse"): parse()
"#;

pub struct Choices<'a> {
    pub processes: &'a [Probed],
    pub selected: usize,
    pub marked: &'a BTreeSet<Pid>,
    /// Why probes may not be found.
    pub problems: &'a [String],
}

pub fn draw_choices(frame: &mut Frame<'_>, choices: &Choices<'_>, theme: Theme) -> DrawnRows {
    let [top, body, bottom] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
    let canvas =
        &mut Canvas { buffer: frame.buffer_mut(), drawn: Drawn::default(), earlier_columns: &[] };
    canvas.line(top, 0, Span::styled(" phasetop", ACCENT.patch(BOLD)));
    let shown = if choices.processes.is_empty() {
        draw_waiting(choices, body, canvas);
        DrawnRows::default()
    } else {
        draw_list(choices, body, canvas)
    };
    let keys = picker_line(!choices.processes.is_empty(), bottom.width.into());
    canvas.line(bottom.inner(Margin::new(1, 0)), 0, keys);
    theme.finish(canvas.buffer);
    shown
}

fn draw_waiting(choices: &Choices<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let inner = canvas.panel(area, "Waiting for a probed process", &[]);
    let problems = choices.problems.iter().map(|problem| sentence(problem, WARNING));
    let how_to = HOW_TO
        .lines()
        .map(|line| sentence(line, if line.starts_with(' ') { ACCENT } else { PLAIN }));
    Paragraph::new(problems.chain(how_to).collect::<Vec<_>>())
        .wrap(Wrap { trim: false })
        .render(inner, canvas.buffer);
}

fn draw_list(choices: &Choices<'_>, area: Rect, canvas: &mut Canvas<'_>) -> DrawnRows {
    let inner = canvas.panel(area, "Probed processes", &[]);
    let name = |process: &Probed| text::name(process.name()).into_owned();
    let columns = vec![
        TableColumn::text("", 1, |process: &Probed| {
            if choices.marked.contains(&process.pid) { "✓" } else { "" }.into()
        }),
        TableColumn::number("pid", 7, |process: &Probed| process.pid.to_string()),
        TableColumn::text("name", widest(choices.processes.iter().map(name)).clamp(4, 24), name),
        TableColumn::number("age", 8, |process: &Probed| or_unknown(process.age, duration))
            .optional(2),
        TableColumn::number("rss", 9, |process: &Probed| or_unknown(process.rss, bytes))
            .optional(3),
        TableColumn::text(" command", 12, |process: &Probed| {
            format!(" {}", text::clean(&process.command))
        })
        .growing_to(500)
        .optional(1),
    ];
    canvas.table(inner, columns, choices.processes, Some(choices.selected))
}
