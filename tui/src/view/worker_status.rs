//! What stands to the right of a worker's bar: what it is in, for how long, and its use of the CPU.

use phasetop_ledger::{Nanos, PathId};
use phasetop_model::model::Worker;
use phasetop_model::value::share_text;
use phasetop_text::shorten::{fit_name, least_width};
use phasetop_text::text;
use phasetop_text::units::duration;
use ratatui::text::{Line, Span};

use super::canvas::Scene;
use super::theme::{BAD, BOLD, DIM, PLAIN, WARNING};

/// A span that has been open this long is worth a look.
const LONG: Nanos = Nanos::from_secs(5);
/// A worker that uses less of a core than this is not running.
const ASLEEP: f64 = 0.1;
/// A worker's recent use of the CPU is measured over up to this long.
const CPU_WINDOW: Nanos = Nanos::from_secs(1);

const SEPARATOR: &str = " › ";
/// The least room for `function › Phase`.
const NAMES_WIDTH: usize = 23;
/// The columns of ` 41.0 s`, and of ` 97%`.
const AGE_WIDTH: usize = 8;
const CPU_WIDTH: usize = 5;

fn is_in_span(worker: &Worker<'_>) -> bool {
    !worker.is_idle() && worker.is_at_work()
}

/// The width for the statuses of `workers` in a panel of `panel_width`. Where the run is over and left
/// nothing open, the bars get nearly all of it.
pub fn width(scene: Scene<'_>, workers: &[Worker<'_>], lines: u16, panel_width: usize) -> usize {
    let is_over = !scene.model.is_live() && !workers.iter().any(is_in_span);
    let for_names = (panel_width / 4).clamp(NAMES_WIDTH, 44);
    let wanted = match lines {
        _ if workers.is_empty() || (is_over && scene.ui.cursor().is_none()) => 13,
        1 if panel_width < 100 => for_names + AGE_WIDTH,
        1 => for_names + AGE_WIDTH + CPU_WIDTH,
        _ => for_names,
    };
    wanted.min(panel_width / 2)
}

/// A worker's status, in one line or two.
pub fn lines(scene: Scene<'_>, worker: Worker<'_>, lines: u16, width: usize) -> Vec<Line<'static>> {
    let model = scene.model;
    if !model.has_timeline() {
        return Vec::new();
    } else if let Some(cursor) = scene.ui.cursor() {
        return vec![at_cursor(scene, worker, cursor, width)];
    } else if !is_in_span(&worker) && !worker.is_alive() {
        let wall = model.wall().unwrap_or_default();
        let busy = share_text(worker.busy(), wall, worker.process.completeness());
        let ended = if model.is_live() { "ended · " } else { "" };
        return vec![Span::styled(format!("{ended}busy {busy}"), DIM).into()];
    }
    let cpu = worker.cpu_use();
    let is_blocked = is_in_span(&worker)
        && worker.is_alive()
        && !worker.is_waiting()
        && cpu.is_some_and(|cpu| cpu < ASLEEP);
    let cpu_style = if is_blocked { WARNING.patch(BOLD) } else { DIM };
    let cpu = cpu.map(|cpu| format!("{:.0}%", cpu * 100.0));
    let elapsed = worker.waiting_for().map_or(worker.elapsed(), |wait| wait.age);
    let age_style = match is_in_span(&worker) {
        true if elapsed >= LONG => BAD.patch(BOLD),
        true => PLAIN,
        false => DIM,
    };
    let age = duration(elapsed);
    if lines > 1 {
        let cpu = cpu.map(|cpu| Span::styled(format!("  cpu {cpu}"), cpu_style));
        let figures =
            [Span::styled("for ", DIM), Span::styled(age, age_style)].into_iter().chain(cpu);
        return vec![at_present(scene, worker, width), figures.collect()];
    }
    // A narrow line shows the CPU use only where it is news.
    let has_cpu = cpu.is_some() && (is_blocked || width >= NAMES_WIDTH + AGE_WIDTH + CPU_WIDTH);
    let figures = AGE_WIDTH + if has_cpu { CPU_WIDTH } else { 0 };
    let mut line = at_present(scene, worker, width.saturating_sub(figures));
    line.spans.extend(
        cpu.filter(|_| has_cpu).map(|cpu| Span::styled(format!("{cpu:>CPU_WIDTH$}"), cpu_style)),
    );
    line.push_span(Span::styled(format!("{age:>AGE_WIDTH$}"), age_style));
    vec![line]
}

fn at_present(scene: Scene<'_>, worker: Worker<'_>, width: usize) -> Line<'static> {
    if let Some(wait) = worker.waiting_for().filter(|_| worker.is_at_work()) {
        let what = text::fit(&format!("waits for {}", wait.subject()), width);
        let place = match width - text::width(&what) {
            room @ 12.. if !wait.place().is_empty() => {
                text::pad(&format!(" in {}", text::fit(&wait.place(), room - 4)), room)
            }
            room => " ".repeat(room),
        };
        return Line::from(vec![Span::styled(what, WARNING), Span::styled(place, DIM)]);
    } else if is_in_span(&worker) {
        let path = worker.open_phases().next_back().map_or(PathId::ROOT, |(path, _)| path);
        return Line::from_iter(doing(scene, worker.function(), path, width));
    }
    let words = match worker.cpu_use() {
        Some(cpu) if cpu < ASLEEP => "idle",
        // Until then, the CPU use may be that of its last span.
        Some(_) if worker.elapsed() > CPU_WINDOW => "running, in no span",
        _ => "in no span",
    };
    Span::styled(text::pad(words, width), DIM).into()
}

fn at_cursor(scene: Scene<'_>, worker: Worker<'_>, cursor: Nanos, width: usize) -> Line<'static> {
    // A sample's moment is the end of the time that it stands for.
    let moment = cursor - Nanos(1);
    match worker.mostly(moment, moment + Nanos(1)) {
        Some((function, path)) => Line::from_iter(doing(scene, function, path, width)),
        None if worker.life().contains(&moment) => Span::styled("in no span", DIM).into(),
        None => Line::default(),
    }
}

/// `function › Phase`, in exactly `width` columns. The function gives way first, unless it is a job,
/// whose file says more than the program that is at work on it.
fn doing(
    scene: Scene<'_>,
    function: Option<&str>,
    path: PathId,
    width: usize,
) -> [Span<'static>; 3] {
    let function = function.map(text::name).unwrap_or_default();
    let mut phase = text::name(scene.model.names.leaf_name(path));
    let is_crowded =
        || least_width(&function) + text::width(SEPARATOR) + text::width(&phase) > width;
    if !function.is_empty()
        && (path == PathId::ROOT || (scene.model.are_phases_tools() && is_crowded()))
    {
        phase = "".into();
    }
    let separator = if phase.is_empty() || function.is_empty() { "" } else { SEPARATOR };
    let room = width.saturating_sub(text::width(separator));
    let for_function = room.saturating_sub(text::width(&phase)).max(room / 2);
    let function = fit_name(&function, for_function);
    let for_phase = room - text::width(&function);
    let phase = text::pad(&fit_name(&phase, for_phase), for_phase);
    [
        Span::raw(function),
        Span::styled(separator, DIM),
        Span::styled(phase, scene.ink(path).style.not_dim()),
    ]
}
