//! What surrounds every page: the header, a line of news, the seek bar, the tabs and the keys.

use phasetop_analysis::model::Status;
use phasetop_analysis::text;
use phasetop_analysis::units::{bytes, clock, counted, duration, percent};
use phasetop_protocol::Nanos;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::drawn::TimeAxis;
use super::look::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, WARNING};
use super::panel::as_many_as_fit;
use super::{Canvas, Scene};
use crate::app::{Overlay, Page, Playback};

/// Gives the area that is left for the page.
pub fn draw(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) -> Rect {
    let news = news(scene);
    let rows = [
        Length(1),
        Length(news.is_some().into()),
        Fill(1),
        Length(scene.ui.playback.is_replay().into()),
        Length(1),
    ];
    let [top, news_row, body, seek_row, bottom] = Layout::vertical(rows).areas(area);
    let padded = |row: Rect| row.inner(Margin::new(1, 0));
    draw_header(scene, padded(top), canvas);
    if let Some((news, style)) = news {
        canvas.line(padded(news_row), 0, Span::styled(text::clean(&news).into_owned(), style));
    }
    draw_seek_bar(scene, padded(seek_row), canvas);
    canvas.line(padded(bottom), 0, footer(scene, padded(bottom).width.into()));
    body
}

fn draw_header(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let (model, width) = (scene.model, usize::from(area.width));
    let (state, style) = state(scene);
    let room = width.saturating_sub(text::width(&state) + 13);
    let title = text::fit(&text::clean(&model.title()), room.saturating_sub(15).max(room / 2));
    let joint = if title.is_empty() { "" } else { " · " };
    let left = Line::from(vec![
        Span::styled("phasetop  ", ACCENT.patch(BOLD)),
        Span::styled(title, BOLD),
        Span::styled(joint, DIM),
        Span::styled(state, style),
    ]);
    let rss = model.rss();
    let workers: usize =
        model.processes().iter().map(|process| process.ledger.workers().len()).sum();
    // The last ones matter most, and are the last to go.
    let facts = [
        Some(counted(workers as u64, "worker", "workers")),
        model.cores().map(|cores| format!("cpu {:.0}%", cores * 100.0)),
        rss.latest.map(|latest| format!("rss {}", bytes(latest))),
        rss.peak.map(|peak| format!("peak {}", bytes(peak))),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    let fits = |right: &String| left.width() + 2 + text::width(right) <= width;
    let right = (0..facts.len()).map(|skipped| facts[skipped..].join(" · ")).find(fits);
    canvas.line(area, 0, Line::from(right.unwrap_or_default()).right_aligned());
    canvas.line(area, 0, left);
}

fn state(scene: Scene<'_>) -> (String, Style) {
    let model = scene.model;
    let (word, style) = match (model.progress, scene.ui.playback, model.status()) {
        (Some(done), ..) => return (format!("loading {}", percent(done)), WARNING),
        (_, Playback::Live { is_paused: true, .. }, _) => ("paused", WARNING),
        (_, Playback::Replay { is_at_end: false, .. }, _) => ("replay", ACCENT),
        (_, _, Status::Running) if !model.has_data() => ("waiting", WARNING),
        (_, _, Status::Running) => ("live", GOOD),
        (_, _, Status::Finished) => ("finished", ACCENT),
        (_, _, Status::CutOff) if model.casualties().is_some() => ("ended", BAD),
        (_, _, Status::CutOff) => ("cut off", BAD),
    };
    (
        model.wall().map_or_else(|| word.into(), |wall| format!("{word} {}", clock(wall))),
        style.patch(BOLD),
    )
}

/// The one thing that the user most needs to know, if there is one.
fn news(scene: Scene<'_>) -> Option<(String, Style)> {
    let (model, warnings) = (scene.model, scene.model.warnings());
    let more = match warnings.len() as u64 {
        0 => String::new(),
        count => format!(" {} (press !)", counted(count, "warning", "warnings")),
    };
    let how = model.exit_text().map(|exit| format!(" ({exit})")).unwrap_or_default();
    match (&scene.ui.notice, model.status(), scene.ui.playback) {
        (Some(notice), ..) => Some((notice.clone(), ACCENT)),
        _ if model.wants_terminal => Some((
            "The command is stopped until it has the terminal: press q, then n, to give it.".into(),
            WARNING,
        )),
        (_, Status::CutOff, _) if let Some(casualties) = model.casualties() => {
            Some((format!("The run has ended{how}; {casualties}.{more}"), BAD))
        }
        (_, Status::CutOff, _) => Some((
            format!("The program died or was cut off{how}; this is its last state.{more}"),
            BAD,
        )),
        (_, Status::Finished, Playback::Live { .. })
            if model.is_probed() || model.command.is_some() =>
        {
            Some((format!("The program has finished{how}.{more}"), ACCENT))
        }
        (_, Status::Running, Playback::Live { silence: Some(silence), .. })
            if model.is_probed() =>
        {
            Some((
                format!("Nothing heard for {}: the program may be stopped.", duration(silence)),
                WARNING,
            ))
        }
        _ => warnings.first().map(|first| (format!("{}: {first}", more.trim_start()), WARNING)),
    }
}

fn draw_seek_bar(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let Playback::Replay { length, speed, is_playing, .. } = scene.ui.playback else { return };
    let label = format!("{} ×{speed:<6}", if is_playing { "playing" } else { "paused " });
    let times = format!(" {:>7} of {}", clock(scene.model.now()), clock(length));
    let cells = usize::from(area.width).saturating_sub(text::width(&label) + text::width(&times));
    let done = ((scene.model.now().share_of(length) * cells as f64).round() as usize).min(cells);
    let bar = Rect { x: area.x + text::width(&label) as u16, width: cells as u16, ..area };
    canvas.drawn.seek_bar =
        Some(TimeAxis { area: bar, column: Nanos(length.0 / cells.max(1) as u64) });
    let track =
        [Span::styled("━".repeat(done), ACCENT), Span::styled("─".repeat(cells - done), DIM)];
    canvas.line(area, 0, [[Span::raw(label)].as_slice(), &track, &[Span::raw(times)]].concat());
}

fn footer(scene: Scene<'_>, width: usize) -> Line<'static> {
    let ui = scene.ui;
    if ui.overlay == Some(Overlay::Filter) {
        let typed = Span::raw(format!("{}█", text::clean(&ui.filter)));
        return Line::from(vec![
            Span::styled("filter: ", ACCENT),
            typed,
            Span::styled("   enter keep   esc clear", DIM),
        ]);
    }
    let mut hints = Vec::new();
    hints.extend(ui.cursor.map(|_| [("←→", "move"), ("esc", "cursor off")]).into_iter().flatten());
    hints.extend(
        (ui.playback.is_replay() && ui.cursor.is_none())
            .then_some([("space", "play"), ("←→", "seek")])
            .into_iter()
            .flatten(),
    );
    hints.extend_from_slice(match ui.page {
        Page::Overview if ui.focus.is_some() => {
            &[("esc", "back"), ("enter", "slowest in phase"), ("v", "verbose")]
        }
        Page::Overview if ui.within.is_some() => {
            &[("esc", "back"), ("enter", "focus"), ("/", "filter")]
        }
        Page::Overview => &[
            ("↑↓", "select"),
            ("enter", "focus"),
            ("/", "filter"),
            ("s", "sort"),
            ("v", "verbose"),
        ],
        Page::Phases => &[("↑↓", "select"), ("enter", "slowest functions"), ("m", "summary")],
        Page::Counters => &[("m", "summary"), ("z", "zeros")],
        Page::Memory => &[("enter", "its functions"), ("c", "cursor")],
        Page::Output => &[("↑↓", "scroll")],
    });
    hints.extend((!ui.playback.is_replay()).then_some(("space", "pause")));
    hints.extend(
        (ui.page == Page::Overview)
            .then_some([("b", "bars"), ("+-", "zoom"), ("c", "cursor")])
            .into_iter()
            .flatten(),
    );
    let last = key_hints(&[("?", "help"), ("q", "quit")], width);
    let mut line = key_hints(&hints, width.saturating_sub(last.width() + 2));
    line.push_span("  ");
    line.spans.extend(last.spans);
    line
}

pub fn key_hints(hints: &[(&'static str, &'static str)], width: usize) -> Line<'static> {
    let hint = |&(key, what): &(&'static str, &str)| {
        vec![Span::styled(key, ACCENT), Span::raw(format!(" {what}"))]
    };
    as_many_as_fit(hints.iter().map(hint), "  ", width)
}

/// On the page's lower border.
pub fn draw_tabs(scene: Scene<'_>, body: Rect, canvas: &mut Canvas<'_>) {
    let Some(border) = body.rows().next_back().filter(|_| body.height > 2) else { return };
    let mut right = border.right().saturating_sub(1);
    for (at, &page) in Page::all(scene.model).iter().enumerate().rev() {
        let label = format!(" {} {} ", at + 1, format!("{page:?}").to_lowercase());
        let Some(x) = right.checked_sub(label.len() as u16).filter(|&x| x > border.x) else {
            return;
        };
        let (area, style) = (
            Rect { x, width: right - x, ..border },
            if page == scene.ui.page { ACCENT.patch(BOLD).not_dim() } else { PLAIN },
        );
        canvas.line(area, 0, Span::styled(label, style));
        canvas.drawn.tabs.push((area, page));
        right = x;
    }
}
