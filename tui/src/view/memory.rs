//! The memory view: live heap beside RSS, and the contexts that hold the most.

use phasetop_model::columns::{RSS_PEAK, RSS_RISE};
use phasetop_model::findings::Evidence;
use phasetop_model::model::{
    Allocations, Hotness, Model, Peak, PhaseFilter, Process, RowGrouping, Thresholds, Timer,
    cold_bytes,
};
use phasetop_output::report::memory::{allocation_fields, phases_by_rss};
use phasetop_output::report::overview::process_fields;
use phasetop_output::report::peak;
use phasetop_text::text;
use phasetop_text::units::{bytes, short_count};
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Scene, below};
use super::columns::Columns;
use super::interface::{View, ViewKind};
use super::panels::{Demand, share_rows};
use super::table::{TableColumn, widest, widest_cell};
use super::theme::{BAD, PLAIN};
use super::workers::WorkersPanel;
use super::{graph, phases};
use crate::ui::{ListId, RowKey, Ui, ViewId};

pub const VIEW: ViewKind = ViewKind {
    id: ViewId::MEMORY,
    is_offered: |_| true,
    create: |selection| {
        Box::new(MemoryView { thresholds: selection.memprof, has_come_forward: false })
    },
};

const LIST: ListId = ListId("allocations");
/// With fewer rows than this, its frame and its axis included, a graph shows no shape.
const GRAPH_ROWS: u16 = 6;

const SUM_OF_RISES: &str = "rises add up, so they can pass the peak";
const BY_TIME: &str = "rises are shared out by time, and add up";

struct MemoryView {
    thresholds: Thresholds,
    has_come_forward: bool,
}

impl View for MemoryView {
    /// A memory profile opens in this view, since it has no times for the others.
    fn observe(&mut self, model: &Model, ui: &mut Ui) {
        if model.is_memory_profile() && !std::mem::replace(&mut self.has_come_forward, true) {
            ui.show(VIEW.id);
        }
    }

    fn reveal(&mut self, evidence: &Evidence, model: &Model, ui: &mut Ui) {
        let &Evidence::Memory(path) = evidence else { return };
        let phase = path.map(|path| match model.allocations().is_empty() {
            true => PhaseFilter::Phase(model.names.phase_of(path)),
            false => PhaseFilter::Path(path),
        });
        ui.select(LIST, phase.map(|phase| RowKey::Phase(phase, None)));
        ui.set_cursor(None);
    }

    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        if scene.model.is_memory_profile() {
            return draw_contexts(
                scene,
                &scene.model.allocations(),
                &self.thresholds,
                area,
                canvas,
            );
        }
        // The workers come in to say what they were in at the cursor.
        let workers =
            scene.ui.cursor().map(|_| WorkersPanel::new(scene, area.height / 5 * 2, false));
        let model = scene.model;
        let processes =
            Some(model.largest_processes()).filter(|all| all.len() > 1 && workers.is_none());
        let for_between = match &workers {
            Some(workers) => Demand::new(workers.height(), 4).at_least(workers.height()),
            None => Demand::table_if_any(processes.as_ref().map_or(0, Vec::len), 1),
        };
        let (contexts, peak) = (model.allocations(), model.peak());
        let for_peak = Demand::table_if_any(peak.as_ref().map_or(0, |it| peak::rows(it).len()), 2);
        let phases = phases_by_rss(model).len();
        let has_table = phases > 0 || model.tracks_heap() || for_peak.wanted == 0;
        // The phases have a line of advice above them.
        let rows = if contexts.is_empty() { phases + 1 } else { contexts.len() };
        let for_table = Demand::table_if_any(if has_table { rows } else { 0 }, 3);
        let for_graphs =
            Demand::new(((area.height * 2 + 2) / 5).max(GRAPH_ROWS), 3).at_least(GRAPH_ROWS);
        let demands = [for_graphs, for_between, for_peak, for_table];
        let [graphs, between, peak_area, table] =
            share_rows(area, demands, if has_table { 3 } else { 2 });
        if let Some(processes) = processes {
            draw_processes(&processes, between, canvas);
        } else if let Some(workers) = workers.filter(|_| !between.is_empty()) {
            workers.draw(between, canvas);
        }
        if model.tracks_heap() {
            let [left, right] = Layout::horizontal([Fill(1); 2]).areas(graphs);
            graph::draw_rss(scene, left, canvas);
            graph::draw_heap(scene, right, canvas);
        } else {
            graph::draw_rss(scene, graphs, canvas);
        }
        if let Some(peak) = peak {
            draw_peak(model, &peak, has_table, peak_area, canvas);
        }
        if table.is_empty() {
            return;
        }
        if contexts.is_empty() {
            draw_phases(scene, table, canvas)
        } else {
            draw_contexts(scene, &contexts, &self.thresholds, table, canvas)
        }
    }
}

fn draw_peak(
    model: &Model,
    peak: &Peak<'_>,
    has_phases: bool,
    area: Rect,
    canvas: &mut Canvas<'_>,
) {
    let (rows, title) = (peak::rows(peak), peak::title(model, peak));
    let notes = [
        "≈ first touches: reused memory stays with its first user",
        "≈ first touches, not later reuse",
    ];
    let inner = canvas.panel(area, &title, &notes.map(String::from));
    let [held, share, symbol, place, callers, spans] = peak::fields(peak);
    let mut columns = vec![TableColumn::of(held, 9), TableColumn::of(share, 5).optional(4)];
    if peak.is_sampled {
        columns.push(TableColumn::fitting(symbol, &rows, 16..=72));
        columns.push(TableColumn::fitting(place, &rows, 16..=48));
        columns.push(TableColumn::fitting(callers, &rows, 14..=60).optional(if has_phases {
            3
        } else {
            1
        }));
    }
    columns
        .push(TableColumn::fitting(spans, &rows, 14..=100).optional(2 * u8::from(peak.is_sampled)));
    canvas.table(inner, columns, &rows, None);
}

fn draw_processes(processes: &[&Process], area: Rect, canvas: &mut Canvas<'_>) {
    let inner = canvas.panel(
        area,
        "Largest processes",
        &[format!("of {}", short_count(processes.len() as u64))],
    );
    let [.., peak, _, _] = process_fields();
    let title = |process: &&Process| text::clean(&process.title()).into_owned();
    let columns = vec![
        TableColumn::text("process", 18, title)
            .growing_to(widest(processes.iter().take(100).map(title))),
        TableColumn::number("RSS", 9, |process: &&Process| {
            process.rss().map_or_else(|| process.status().word().into(), bytes)
        }),
        TableColumn::of(peak, 9),
    ];
    canvas.table(inner, columns, processes, None);
}

fn draw_contexts(
    scene: Scene<'_>,
    contexts: &[Allocations],
    thresholds: &Thresholds,
    area: Rect,
    canvas: &mut Canvas<'_>,
) {
    let (model, completeness) = (scene.model, scene.model.completeness_without_jobs());
    let is_sampled = !model.is_memory_profile();
    let cold = cold_bytes(contexts, thresholds).map(|cold| format!("{} cold", bytes(cold)));
    let notes = [
        cold.as_ref().filter(|_| is_sampled).map(|cold| format!("{cold} · ≈ from samples")),
        cold,
        is_sampled.then(|| "≈ from samples".into()),
    ];
    let inner = canvas.panel(area, "Allocations", &notes.into_iter().flatten().collect::<Vec<_>>());
    let matches = scene.ui.matcher();
    let is_listed =
        |context: &&Allocations| model.names.path_names(context.path).into_iter().any(&matches);
    let contexts = &Vec::from_iter(contexts.iter().filter(is_listed).cloned());
    let [live, peak, lifetime, size, count, class, id, path] = allocation_fields(model, thresholds);
    let (heading, longest) = (path.heading().to_owned(), widest_cell(&path, contexts));
    let name = move |context: &Allocations, width: usize| {
        let name = path.cell(context).fitted(width.saturating_sub(2));
        Line::from(vec![scene.ink(context.path).cells(1), Span::raw(format!(" {name}"))])
    };
    let style = |context: &Allocations| match context.class(thresholds) {
        Some(Hotness::Cold) => Style::new().fg(Color::Blue),
        Some(Hotness::Hot) => BAD,
        _ => PLAIN,
    };
    let mut columns = vec![TableColumn::new(&heading, 18, name).growing_to(longest + 2)];
    if is_sampled {
        columns.extend([TableColumn::of(live, 9).sorted_by(true), TableColumn::of(peak, 9)]);
    }
    columns.extend([
        TableColumn::of(size, 9).sorted_by(!is_sampled).optional(if is_sampled { 2 } else { 0 }),
        TableColumn::of(count, 6 + usize::from(!completeness.is_exact())).optional(3),
        TableColumn::of(lifetime, 9).optional(4),
        TableColumn::of(class, 7).styled(style).optional(1),
        TableColumn::of(id, 20).optional(5),
    ]);
    let key = |context: &Allocations| RowKey::Phase(PhaseFilter::Path(context.path), None);
    canvas.list(scene, (LIST, inner), columns, contexts, key);
}

/// Without the allocator, all that is known is each phase's share of the rises in RSS.
fn draw_phases(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let note = if scene.model.counts_page_faults() { SUM_OF_RISES } else { BY_TIME };
    let inner = canvas.panel(area, "RSS by phase", &[note.into()]);
    let advice = match scene.model.has_rust_host() {
        true => Some("For what each phase holds, use probe::TrackingAllocator (feature alloc)."),
        false => (!scene.model.profile().has_begun() && scene.model.is_probed())
            .then_some("With --stacks, this names the symbols and lines that took the memory."),
    };
    let (mut timers, matches) = (phases_by_rss(scene.model), scene.ui.matcher());
    timers.retain(|timer| matches(scene.model.names.leaf_name(timer.path)));
    let advice = advice.filter(|_| usize::from(inner.height) > (timers.len() + 1).min(4));
    if let Some(advice) = advice {
        canvas.explain(Rect { height: 1, ..inner }, advice);
    }
    let shared = Columns { sorted_by: Some(&RSS_RISE), ..Columns::new(&timers, Timer::totals) };
    let name = phases::name_column(scene, &timers, RowGrouping::Name);
    let columns = vec![name, shared.one(&RSS_RISE), shared.one(&RSS_PEAK)];
    let key =
        |timer: &Timer| RowKey::Phase(timer.filter(&scene.model.names, RowGrouping::Name), None);
    canvas.list(scene, (LIST, below(inner, advice.is_some().into())), columns, &timers, key);
}
