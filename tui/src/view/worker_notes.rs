//! The words around the workers' bars: the notes in the frame, the curves' figures and the legend.

use std::collections::BTreeSet;

use phasetop_ledger::Nanos;
use phasetop_ledger::message::Origin;
use phasetop_model::model::Status;
use phasetop_model::timeline::Curve;
use phasetop_model::value::share_text;
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use phasetop_text::units::{bytes, count, duration, moment};
use ratatui::text::{Line, Span};

use super::canvas::{Scene, as_many_as_fit};
use super::palette::Ink;
use super::theme::{BAD, DIM};
use super::worker_bar::{MIXED, WAITING};

pub fn notes(scene: Scene<'_>, first: usize, shown: usize, all: usize) -> Vec<String> {
    let (bars, window) =
        (scene.ui.bars(), scene.ui.bars().window(scene.model, scene.ui.playback()));
    let mut parts = Vec::new();
    parts.extend(
        (shown < all)
            .then(|| format!("{}–{} of {} (w W)", first + 1, first + shown, count(all as u64))),
    );
    parts.extend(bars.are_stuck_first().then(|| "stuck first".to_owned()));
    parts.extend(
        scene.ui.cursor().map(|cursor| format!("at {}", moment(cursor, Nanos::from_millis(1)))),
    );
    let whole = if scene.model.range().is_some() { "whole range" } else { "whole run" };
    parts.push(match window {
        _ if bars.are_shares() || !scene.model.has_timeline() => format!("shares of the {whole}"),
        window if window >= scene.model.now() - scene.model.extent().start => whole.into(),
        window if scene.ui.cursor().is_some() => format!("{} wide", round(window)),
        window => format!("last {}", round(window)),
    });
    parts.extend((scene.model.thinned_spans() > 0).then(|| "short spans thinned".to_owned()));
    (1..=parts.len()).rev().map(|kept| parts[..kept].join(" · ")).collect()
}

/// `30 s` for `30.0 s`.
fn round(window: Nanos) -> String {
    duration(window).replace(".00 ", " ").replace(".0 ", " ")
}

pub fn why_no_workers(scene: Scene<'_>) -> &'static str {
    if scene.ui.progress.is_some() {
        "Loading…"
    } else if scene.model.is_range_empty() {
        "Nothing ran in this range."
    } else if scene.model.is_probed() {
        "No thread has opened a span yet."
    } else if scene.model.range().is_some() && scene.model.was_ever_probed() {
        "No probed process ran in this range."
    } else if scene.model.processes().is_empty() && scene.model.command().is_none() {
        "Nothing has been heard yet. If that lasts, the program may be stopped."
    } else if scene.model.processes().iter().all(|it| it.origin() != Origin::Unprobed) {
        "Nothing has run."
    } else if scene.model.profile().has_begun() {
        "No probe has been heard from, and no job has run. The code view has the samples."
    } else {
        "No probe has been heard from, and no job has run. `phasetop --help` says how to probe a \
         program, and --stacks needs no probe."
    }
}

/// A curve's level now or at the cursor, its peak, and the memory limit if that is within reach.
pub fn curve_figures(scene: Scene<'_>, curve: &Curve, cursor: Option<Nanos>) -> Vec<Span<'static>> {
    let level = match cursor {
        Some(cursor) => {
            curve.points.iter().find(|point| cursor < point.until).map(|point| point.high)
        }
        None => (scene.model.status() != Status::Finished).then_some(curve.latest),
    };
    let limit = scene
        .model
        .memory_limit()
        .filter(|limit| curve.is_bytes && curve.peak * 4.0 >= limit.0 as f64);
    let figures = [
        level.map(|level| Span::raw(curve.text(level))),
        Some(Span::styled(format!("peak {}", curve.text(curve.peak)), DIM)),
        limit.map(|limit| Span::styled(format!("limit {}", bytes(limit)), BAD)),
    ];
    figures.into_iter().flatten().collect()
}

/// Each phase's share of all busy time, the heaviest first.
pub fn legend(scene: Scene<'_>, glyphs: &BTreeSet<char>, width: usize) -> Line<'static> {
    let (model, busy) = (scene.model, scene.model.busy());
    if !model.has_timeline() {
        return Span::styled("? unknown: a log does not say when its phases ran", DIM).into();
    }
    let quality = model.quality_of_all_paths();
    let phases = model.self_by_phase().into_iter().map(|(path, cost)| {
        let name = fit_name(&text::name(model.names.leaf_name(path)), 24);
        let share = Span::styled(share_text(cost.self_time, busy, quality), DIM);
        let ink = scene.ink(path);
        let ink = if model.names.is_wait(path) { Ink { glyph: WAITING, ..ink } } else { ink };
        vec![ink.cells(1), Span::raw(format!(" {name} ")), share]
    });
    let special = [(WAITING, "waiting"), (MIXED, "mixed")]
        .into_iter()
        .filter(|(glyph, _)| glyphs.contains(glyph));
    let special =
        special.map(|(glyph, meaning)| vec![Span::styled(format!("{glyph} {meaning}"), DIM)]);
    as_many_as_fit(special.chain(phases), "  ", width)
}
