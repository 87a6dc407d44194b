//! The panel with the verbose lines of the function in focus.

use phasetop_ledger::Nanos;
use phasetop_model::language::Language;
use phasetop_model::model::VerboseEntry;
use phasetop_text::text;
use phasetop_text::units::{count, moment, or_unknown};
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::canvas::{Canvas, Scene};
use super::table::widest;
use super::theme::DIM;
use crate::ui::Scroll;

/// How many lines the messages have.
pub fn line_count(messages: &[VerboseEntry<'_>]) -> usize {
    messages.iter().map(|message| message.lines().count()).sum()
}

pub fn draw(
    scene: Scene<'_>,
    name: &str,
    messages: &[VerboseEntry<'_>],
    area: Rect,
    canvas: &mut Canvas<'_>,
) {
    let (state, all) =
        (if scene.ui.focus().is_verbose_in(name) { "on" } else { "off" }, line_count(messages));
    let dropped = Some(scene.model.verbose_dropped()).filter(|&dropped| dropped > 0);
    let dropped =
        dropped.map(|dropped| format!(" · {} dropped", count(dropped))).unwrap_or_default();
    let inner = canvas.panel(
        area,
        "Verbose",
        &[format!("{state} · {} kept{dropped}", count(all as u64)), state.into()],
    );
    if inner.is_empty() {
        return;
    } else if messages.is_empty() {
        let why = match scene.model.language().map(Language::verbose_call) {
            Some(call) => {
                format!("No lines yet. They come from {call} while this function is open.")
            }
            None => "This function has no verbose lines.".into(),
        };
        return canvas.explain(inner, &why);
    }
    let (width, height) = (usize::from(inner.width), usize::from(inner.height));
    let lines = messages.iter().flat_map(|one| one.lines().map(move |line| (one, line)));
    let back = scene.ui.lines_back().min(all - 1);
    let mut lines: Vec<_> = lines.rev().skip(back).take(height).collect();
    lines.reverse();
    let origin = |message: &VerboseEntry<'_>| {
        let worker = or_unknown(message.worker, |worker| text::name(&worker.label()).into());
        format!("{} {worker}", moment(message.time, Nanos::from_millis(1)))
    };
    let phase = |message: &VerboseEntry<'_>| text::name(scene.model.names.leaf_name(message.path));
    let for_origin = widest(lines.iter().map(|line| origin(line.0))).min(width / 3);
    let for_phase = widest(lines.iter().map(|line| phase(line.0).into_owned())).min(width / 6);
    let for_text = width.saturating_sub(for_origin + for_phase + 2);

    // Long lines take several rows, so the lines are laid out upwards from the last, while they fit.
    let (mut rows, mut shown) = (Vec::new(), 0);
    for &(message, line) in lines.iter().rev() {
        let pieces = text::wrapped_as_written(line, for_text, height);
        if rows.len() + pieces.len() > height {
            break;
        }
        shown += 1;
        for (at, piece) in pieces.into_iter().enumerate().rev() {
            let cell =
                |text: &str, columns| text::pad(if at == 0 { text } else { "" }, columns) + " ";
            rows.push(vec![
                Span::styled(cell(&origin(message), for_origin), DIM),
                Span::styled(cell(&phase(message), for_phase), scene.ink(message.path).style),
                Span::raw(piece),
            ]);
        }
    }
    for (row, spans) in rows.into_iter().rev().enumerate() {
        canvas.line(inner, row, spans);
    }
    canvas.drawn.lines = Some(Scroll { area, shown, all });
}
