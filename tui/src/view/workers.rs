//! The workers' panel: a bar for each, and what it is in.

use std::cmp::Reverse;

use phasetop_analysis::model::{Status, Worker, WorkerNumber};
use phasetop_analysis::text;
use phasetop_analysis::units::{count, duration, or_unknown, precise_clock};
use phasetop_analysis::value::share_text;
use phasetop_ledger::totals::Cost;
use phasetop_ledger::{Nanos, PathId};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::bar::{self, TimeGrid};
use super::canvas::{Canvas, as_many_as_fit};
use super::look::{BAD, BOLD, DIM, PLAIN, WARNING};
use super::scene::Scene;
use super::table::widest;
use crate::ui::Scroll;

/// A span that has been open this long is worth a look.
const LONG: Nanos = Nanos::from_secs(5);
/// A worker in a span that uses less of a core than this is waiting for something.
const BLOCKED: f64 = 0.1;

const CPU_WIDTH: usize = 4;
const TIME_WIDTH: usize = 7;

/// The height that shows every worker.
pub fn height(scene: Scene<'_>) -> u16 {
    let workers: usize =
        scene.model.processes().iter().map(|process| process.ledger.workers().len()).sum();
    if workers == 0 { 5 } else { workers.min(1000) as u16 + 3 }
}

pub fn draw(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let (model, bars) = (scene.model, scene.ui.bars());
    let mut workers = model.workers();
    // Those that have left make room, unless everyone has.
    if workers.iter().any(Worker::is_alive) {
        workers.sort_by_key(|worker| !worker.is_alive());
    }
    if bars.are_stuck_first() {
        workers.sort_by_key(|worker| {
            Reverse((!worker.is_idle() && worker.is_at_work(), worker.elapsed()))
        });
    }
    let shown = usize::from(area.height.saturating_sub(3)).min(workers.len());
    let first = bars.first_shown().min(workers.len() - shown);
    let inner = canvas.panel(area, "Workers", &notes(scene, first, shown, workers.len()));
    canvas.drawn.workers = Some(Scroll { area, shown, all: workers.len() });
    if workers.is_empty() {
        return canvas.explain(inner, why_no_workers(scene));
    }

    let (workers, width) = (&workers[first..first + shown], usize::from(inner.width));
    let name_width = widest(workers.iter().map(|worker| text::name(&worker.label()).into_owned()))
        .min(width / 4);
    let rest = width.saturating_sub(name_width + CPU_WIDTH + TIME_WIDTH + 6);
    let doing_width = (rest * 45 / 100).min(60);
    let (grid, mut has_mixed) = (grid(scene, rest - doing_width), false);
    let is_zoomed = !bars.are_shares() && bars.window(model, scene.ui.playback()) < model.now();
    canvas.drawn.zoomed_cell = is_zoomed.then_some(grid.cell);
    for (row, worker) in workers.iter().enumerate() {
        let name_style =
            if worker.is_alive() || model.status() != Status::Running { PLAIN } else { DIM };
        let mut line = Line::from(Span::styled(
            text::pad(&text::name(&worker.label()), name_width) + "  ",
            name_style,
        ));
        let (bar, is_mixed) = worker_bar(scene, worker, grid);
        has_mixed |= is_mixed;
        line.spans.extend(bar.spans);
        line.spans.extend(match scene.ui.cursor() {
            Some(cursor) => {
                at_cursor(scene, worker, cursor, doing_width + CPU_WIDTH + TIME_WIDTH + 2)
            }
            None => at_present(scene, *worker, doing_width),
        });
        canvas.line(inner, row, line);
    }
    canvas.line(inner, shown, legend(scene, has_mixed, width));
}

fn why_no_workers(scene: Scene<'_>) -> &'static str {
    if scene.model.progress.is_some() {
        "Loading…"
    } else if scene.model.is_probed() {
        "No thread has opened a span yet."
    } else if scene.model.processes().is_empty() && scene.model.command.is_none() {
        "Nothing has been heard yet. If that lasts, the program may be stopped."
    } else {
        "No probe has been heard from. For phases, the program must call phasetop_probe::init() \
         and be built with that crate's feature `enabled`."
    }
}

fn notes(scene: Scene<'_>, first: usize, shown: usize, all: usize) -> Vec<String> {
    let (bars, window) =
        (scene.ui.bars(), scene.ui.bars().window(scene.model, scene.ui.playback()));
    let mut parts = Vec::new();
    parts.extend(
        (shown < all)
            .then(|| format!("{}–{} of {} (w W)", first + 1, first + shown, count(all as u64))),
    );
    parts.extend(bars.are_stuck_first().then(|| "stuck first".to_owned()));
    parts.extend(scene.ui.cursor().map(|cursor| format!("at {}", precise_clock(cursor))));
    parts.push(match window {
        _ if bars.are_shares() || !scene.model.has_timeline() => "shares of the whole run".into(),
        window if window >= scene.model.now() => "whole run".into(),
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

/// The bars end now, or as much earlier as keeps the cursor in sight.
fn grid(scene: Scene<'_>, cells: usize) -> TimeGrid {
    let (now, window) =
        (scene.model.now(), scene.ui.bars().window(scene.model, scene.ui.playback()));
    let is_growing = window >= now && scene.model.status() == Status::Running;
    let cell = if is_growing {
        bar::steady_column(window, cells)
    } else {
        Nanos(window.0.div_ceil(cells.max(1) as u64).max(1))
    };
    let end = scene.ui.cursor().map_or(now, |cursor| now.min(cursor + window.scaled(0.5)));
    TimeGrid {
        start: Nanos(end.0.div_ceil(cell.0).saturating_sub(cells as u64) * cell.0),
        cell,
        cells,
    }
}

fn worker_bar(scene: Scene<'_>, worker: &Worker<'_>, grid: TimeGrid) -> (Line<'static>, bool) {
    // The worker (other) has no timeline: it stands for many.
    let is_merged = worker.number == WorkerNumber::OTHER;
    if !scene.model.has_timeline() || (is_merged && !scene.ui.bars().are_shares()) {
        return (bar::UNKNOWN.cells(grid.cells).into(), false);
    } else if !scene.ui.bars().are_shares() {
        return bar::timeline(scene, worker, grid);
    }
    let costs =
        worker.own.paths.iter().map(|(&path, times)| (worker.process.path(path), times.cost));
    let mut parts = scene.model.breakdown_flat(&costs.collect::<Vec<(PathId, Cost)>>());
    // In one order for all workers, so that their bars can be compared.
    parts.sort_by_key(|&(path, _)| scene.model.names.phase_of(path));
    let whole = scene.model.now().max(worker.own.busy);
    (bar::shares(scene, &parts, whole, grid.cells, Some(bar::IDLE)), false)
}

fn at_present(scene: Scene<'_>, worker: Worker<'_>, width: usize) -> Vec<Span<'static>> {
    if !scene.model.has_timeline() {
        return Vec::new();
    }
    let is_in_span = !worker.is_idle() && worker.is_at_work();
    let cpu = worker.cpu_use();
    let is_blocked = is_in_span && worker.is_alive() && cpu.is_some_and(|cpu| cpu < BLOCKED);
    let cpu = or_unknown(cpu, |cpu| format!("{:.0}%", cpu * 100.0));
    let mut spans = vec![Span::styled(
        format!(" {cpu:>CPU_WIDTH$}  "),
        if is_blocked { WARNING.patch(BOLD) } else { DIM },
    )];
    if is_in_span {
        let path = worker.open_phases().next_back().map_or(PathId::ROOT, |(path, _)| path);
        spans.extend(doing(scene, worker.function(), path, width));
    } else {
        spans.push(Span::styled(
            text::pad(if worker.is_alive() { "idle" } else { "ended" }, width),
            DIM,
        ));
    }
    if is_in_span || worker.is_alive() {
        let style = match is_in_span {
            true if worker.elapsed() >= LONG => BAD.patch(BOLD),
            true => PLAIN,
            false => DIM,
        };
        spans.push(Span::styled(format!(" {:>TIME_WIDTH$}", duration(worker.elapsed())), style));
    }
    spans
}

fn at_cursor(
    scene: Scene<'_>,
    worker: &Worker<'_>,
    cursor: Nanos,
    width: usize,
) -> Vec<Span<'static>> {
    // A sample's moment is the end of the time that it stands for.
    let moment = cursor - Nanos(1);
    let mut spans = vec![Span::raw("  ")];
    match worker.mostly(moment, moment + Nanos(1)) {
        Some((function, path)) => spans.extend(doing(scene, function, path, width)),
        None if worker.life().contains(&moment) => spans.push(Span::styled("idle", DIM)),
        None => {}
    }
    spans
}

/// `function › Phase`, in exactly `width` columns. The function gives way first.
fn doing(
    scene: Scene<'_>,
    function: Option<&str>,
    path: PathId,
    width: usize,
) -> [Span<'static>; 3] {
    let phase = if path == PathId::ROOT && function.is_some() {
        "".into()
    } else {
        text::name(scene.model.names.leaf_name(path))
    };
    let joint = if phase.is_empty() || function.is_none() { "" } else { " › " };
    let function = function.map(text::name).unwrap_or_default();
    let room = width.saturating_sub(text::width(joint));
    let for_function = room.saturating_sub(text::width(&phase)).max(room / 2);
    let function = text::fit(&function, for_function);
    let phase = text::pad(&phase, room - text::width(&function));
    [
        Span::raw(function),
        Span::styled(joint, DIM),
        Span::styled(phase, scene.ink(path).style.not_dim()),
    ]
}

/// Each phase's share of all busy time, the heaviest first.
fn legend(scene: Scene<'_>, has_mixed: bool, width: usize) -> Line<'static> {
    let (model, busy) = (scene.model, scene.model.busy());
    if !model.has_timeline() {
        return Span::styled("? unknown: a log does not say when its phases ran", DIM).into();
    }
    let quality = model.quality_of_all_paths();
    let phases = model.self_by_phase().into_iter().map(|(path, cost)| {
        let name = text::fit(&text::name(model.names.leaf_name(path)), 24);
        let share = Span::styled(share_text(cost.self_time, busy, quality), DIM);
        vec![scene.ink(path).cells(1), Span::raw(format!(" {name} ")), share]
    });
    let mixed = has_mixed.then(|| vec![Span::styled(format!("{} mixed", bar::MIXED), DIM)]);
    as_many_as_fit(mixed.into_iter().chain(phases), "  ", width)
}
