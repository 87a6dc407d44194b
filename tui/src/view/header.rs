//! The lines above every view: how the run stands, and the most important news of it.

use phasetop_model::model::Status;
use phasetop_model::progress::Progress;
use phasetop_text::text;
use phasetop_text::units::{bytes, count, counted, duration, percent};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::baseline;
use super::canvas::{Canvas, Scene};
use super::theme::{ACCENT, BAD, BOLD, DIM, GOOD, WARNING};
use crate::ui::Playback;

pub fn draw(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let (model, width) = (scene.model, usize::from(area.width));
    let (state, style) = state(scene);
    let room = width.saturating_sub(text::width(&state) + 13);
    let title = text::fit(&text::clean(&model.title()), room.saturating_sub(15).max(room / 2));
    let separator = if title.is_empty() { "" } else { " · " };
    let left = Line::from(vec![
        Span::styled("phasetop  ", ACCENT.patch(BOLD)),
        Span::styled(title, BOLD),
        Span::styled(separator, DIM),
        Span::styled(state, style),
    ]);
    let rss = model.rss();
    let workers: usize =
        model.processes().iter().map(|process| process.ledger.workers().len()).sum();
    // The last ones matter most, and are the last to go.
    let facts = [
        (workers > 0).then(|| counted(workers as u64, "worker", "workers")),
        model.cores().map(|cores| format!("cpu {:.0}%", cores * 100.0)),
        rss.latest.map(|latest| format!("rss {}", bytes(latest))),
        rss.peak.map(|peak| format!("peak {}", bytes(peak))),
        baseline::of_run(scene),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    let fits = |right: &String| left.width() + 2 + text::width(right) <= width;
    let right = (0..facts.len()).map(|skipped| facts[skipped..].join(" · ")).find(fits);
    canvas.line(area, 0, Line::from(right.unwrap_or_default()).right_aligned());
    canvas.line(area, 0, left);
}

fn state(scene: Scene<'_>) -> (String, Style) {
    let model = scene.model;
    let (word, style) = match (scene.ui.progress, scene.ui.playback(), model.status()) {
        (Some(done), ..) => return (format!("loading {}", percent(done)), WARNING),
        _ if model.range().is_some() => ("range of", WARNING),
        (_, Playback::Live { is_paused: true, .. }, _) => ("paused", WARNING),
        (_, Playback::Replay { is_at_end: false, .. }, _) => ("replay", ACCENT),
        (_, _, Status::Running) if !model.has_data() => ("waiting", WARNING),
        (_, _, Status::Running) => ("live", GOOD),
        (_, _, Status::Finished) => ("finished", ACCENT),
        (_, _, Status::CutOff) if model.casualties().is_some() => ("ended", BAD),
        (_, _, Status::CutOff) => ("cut off", BAD),
    };
    (
        model.wall().map_or_else(|| word.into(), |wall| format!("{word} {}", duration(wall))),
        style.patch(BOLD),
    )
}

/// A bar with done, total and the time left, while the run has work to do.
pub fn progress(scene: Scene<'_>, width: usize) -> Option<Line<'static>> {
    let progress = Progress::of(scene.model, scene.ui.baseline()).filter(|it| !it.is_over())?;
    // The words get room for their longest form, so that the bar keeps its length.
    let longest = Progress { done: progress.total, left: None, ..progress }.text();
    let cells = width.saturating_sub(text::width(&longest) + text::width("  · ≈59.9 ms left"));
    let done = (cells as f64 * progress.done as f64 / progress.total.max(1) as f64) as usize;
    Some(Line::from(vec![
        Span::styled("━".repeat(done), ACCENT),
        Span::styled("─".repeat(cells - done), DIM),
        Span::raw(format!(" {}", progress.text())),
    ]))
}

/// The one thing that the user most needs to know, if there is one.
pub fn news(scene: Scene<'_>) -> Option<(String, Style)> {
    let (model, warnings) = (scene.model, scene.model.warnings());
    let more = match warnings.len() as u64 {
        0 => String::new(),
        count => format!(" {} (press !)", counted(count, "warning", "warnings")),
    };
    let how = model.exit_text().map(|exit| format!(" ({exit})")).unwrap_or_default();
    match (scene.ui.notice(), model.status(), scene.ui.playback()) {
        (Some(notice), ..) => Some((notice.into(), ACCENT)),
        _ if scene.ui.screen_only.wants_terminal => Some((
            "The command is stopped until it has the terminal: press q, then n, to give it.".into(),
            WARNING,
        )),
        _ if let [first, rest @ ..] = scene.ui.overruns()
            && model.deadlocks().is_empty() =>
        {
            let among = match rest.len() as u64 {
                0 => String::new(),
                rest => format!(" (1 of {})", count(rest + 1)),
            };
            Some((format!("Over budget{among}: {}.{more}", first.sentence()), BAD))
        }
        _ if let Some(range) = model.range() => {
            Some((format!("Only {range} (x leaves): {}.{more}", model.edges().summary()), WARNING))
        }
        (_, Status::Running, _) if let Some(cycle) = model.deadlocks().first() => {
            let locks: Vec<&str> = cycle.iter().map(|member| member.holds).collect();
            Some((format!("Deadlock over {}.{more}", locks.join(", ")), BAD))
        }
        (_, Status::CutOff, _) if let Some(casualties) = model.casualties() => {
            Some((format!("The run has ended{how}; {casualties}.{more}"), BAD))
        }
        (_, Status::CutOff, _) => Some((
            format!("The program died or was cut off{how}; this is its last state.{more}"),
            BAD,
        )),
        (_, Status::Finished, Playback::Live { .. })
            if model.is_probed() || model.command().is_some() =>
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
