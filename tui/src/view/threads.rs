//! The threads view: where each thread is, and the whole stack of the selected one.

use phasetop_ledger::sampling::ThreadStack;
use phasetop_model::model::Model;
use phasetop_model::profile::activity_text;
use phasetop_output::report::threads::{
    ThreadRow, frame_fields, thread_fields, thread_name, thread_rows,
};
use phasetop_text::text;
use phasetop_text::units::counted;
use ratatui::layout::Rect;

use super::canvas::{Canvas, Scene, below};
use super::interface::{View, ViewContext, ViewKind};
use super::panels::{Demand, share_rows};
use super::table::{TableColumn, widest_cell};
use super::theme::{DIM, PLAIN};
use crate::ui::{Action, Effect, ListId, RowKey, ViewId};

pub const VIEW: ViewKind = ViewKind {
    id: ViewId::THREADS,
    is_offered: |model| !model.profile().threads().is_empty(),
    create: |_| Box::new(ThreadsView::default()),
};

const LIST: ListId = ListId("threads");
/// How many frames a key scrolls the stack by.
const SCROLL_FRAMES: usize = 8;

#[derive(Default)]
struct ThreadsView {
    /// How many of the innermost frames are scrolled out of sight.
    skipped_frames: usize,
}

impl View for ThreadsView {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let mut rows = thread_rows(scene.model);
        if rows.is_empty() {
            let inner = canvas.panel(area, "Threads", &[]);
            return canvas.explain(inner, "No stack of a thread has been read yet.");
        }
        let matches = scene.ui.matcher();
        let fields = thread_fields(scene.model.profile(), |it| scene.ui.screen_only.activity(it));
        rows.retain(|row| fields.iter().any(|field| matches(&field.cell(row).text())));
        // The stack asks for every row, so that the list keeps its height while stacks change.
        let demands = [Demand::new(height(scene.model), 2), Demand::new(area.height, 3)];
        let [top, bottom] = share_rows(area, demands, 0);
        let inner = frame_list(scene, top, canvas);
        canvas.list(scene, (LIST, inner), columns(scene, &rows), &rows, |row| row_key(row.0));
        let selected = canvas.drawn.list.as_ref().map_or(0, |list| list.selected);
        match rows.get(selected) {
            Some(row) => self.draw_stack(scene, row, bottom, canvas),
            None => _ = canvas.panel(bottom, "Stack", &[]),
        }
    }

    fn act(&mut self, action: Action, context: &mut ViewContext<'_>) -> Option<Effect> {
        let Action::Leap(direction) = action else {
            self.skipped_frames = 0;
            return (action == Action::Libraries).then(|| {
                context.ui.code_choices.toggle_libraries();
                Effect::None
            });
        };
        let (profile, selected) = (context.model.profile(), context.drawn.selected_row()?);
        let thread = profile.threads().iter().find(|thread| row_key(thread) == *selected)?;
        let frames = profile.shown_frames(thread.stack, context.ui.code_choices.libraries);
        let last = frames.len().saturating_sub(SCROLL_FRAMES);
        self.skipped_frames = direction.moved(self.skipped_frames, SCROLL_FRAMES, last);
        Some(Effect::None)
    }
}

impl ThreadsView {
    fn draw_stack(
        &self,
        Scene { model, ui, .. }: Scene<'_>,
        row: &ThreadRow<'_>,
        area: Rect,
        canvas: &mut Canvas<'_>,
    ) {
        let profile = model.profile();
        let frames = profile.shown_frames(row.0.stack, ui.code_choices.libraries);
        let note = counted(frames.len() as u64, "frame", "frames");
        let inner = canvas.panel(area, &format!("Stack of {}", thread_name(row)), &[note]);
        let activity = activity_text(ui.screen_only.activity(row.0));
        canvas.line(inner, 0, text::fit(&activity, inner.width.into()));
        let [symbol, place] = frame_fields(profile);
        let columns = vec![
            TableColumn::fitting(symbol, &frames, 15..=40)
                .at_most(80)
                .styled(|&id| if profile.is_own(id) { PLAIN } else { DIM }),
            TableColumn::fitting(place, &frames, 5..=30).optional(1),
        ];
        canvas.table(
            below(inner, 1),
            columns,
            &frames[self.skipped_frames.min(frames.len().saturating_sub(1))..],
            None,
        );
    }
}

/// The height at which the list shows every thread.
pub fn height(model: &Model) -> u16 {
    Demand::table_if_any(model.profile().threads().len(), 1).wanted
}

/// The list alone, with nothing to select, for another view to show.
pub fn draw_panel(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    let rows = thread_rows(scene.model);
    let inner = frame_list(scene, area, canvas);
    canvas.table(inner, columns(scene, &rows), &rows, None);
}

fn frame_list(scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) -> Rect {
    let model = scene.model;
    let threads = counted(model.profile().threads().len() as u64, "thread", "threads");
    let age = match () {
        _ if model.is_sampling() => "looked at each second",
        _ if model.is_done || scene.ui.playback().is_replay() => "as last seen",
        _ => "as last seen: t looks again",
    };
    canvas.panel(area, "Threads", &[format!("{threads} · {age}"), threads])
}

fn row_key(thread: &ThreadStack) -> RowKey {
    RowKey::Other(thread.thread.0.to_string())
}

fn columns<'a>(
    Scene { model, ui, .. }: Scene<'a>,
    rows: &[ThreadRow<'a>],
) -> Vec<TableColumn<'a, ThreadRow<'a>>> {
    let [name, id, state, code, spans] =
        thread_fields(model.profile(), |thread| ui.screen_only.activity(thread));
    let has_spans = widest_cell(&spans, rows) > 0;
    let column = |field, widths| TableColumn::fitting(field, rows, widths).at_most(60);
    let mut columns = vec![
        column(name, 6..=15),
        column(id, 2..=7).optional(3),
        column(state, 5..=24),
        column(code, 4..=24).optional(1),
    ];
    columns.extend(has_spans.then(|| column(spans, 9..=20).optional(2)));
    columns
}
