//! Draws the call tree, as a list of rows or as a flame graph.

use phasetop_model::profile::{Samples, TreeDirection, TreeRow, flame_boxes, short_location};
use phasetop_output::document::{Cell, ColumnSpec};
use phasetop_output::report::stacks::{cpu_share, waiting_time};
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Scene, below};
use super::table::TableColumn;
use super::theme::{ACCENT, BOLD, DIM, PLAIN, WARNING};
use crate::ui::{DrawnList, DrawnRows, ListId, RowKey};

pub const LIST: ListId = ListId::CALL_TREE;

#[derive(Default)]
pub struct CallTree {
    /// Those that are visible, each before its children.
    pub rows: Vec<TreeRow>,
    pub whole: Samples,
}

pub fn row_key(row: &TreeRow) -> RowKey {
    RowKey::Other(row.key.to_string())
}

impl CallTree {
    pub fn draw_list(
        &self,
        scene: Scene<'_>,
        direction: TreeDirection,
        area: Rect,
        canvas: &mut Canvas<'_>,
    ) {
        let (profile, whole) = (scene.model.profile(), self.whole);
        let name = move |row: &TreeRow, width: usize| {
            let mark = match row.is_open {
                Some(false) => "+ ",
                _ if row.starts_branch => "- ",
                _ => "  ",
            };
            let indent = " ".repeat((2 * row.level).min(width / 2)) + mark;
            let name = text::name(&profile.frame(row.frame).name);
            let name = fit_name(&name, width.saturating_sub(indent.len()));
            let style = if profile.is_own(row.frame) { PLAIN } else { DIM };
            Line::from(vec![Span::styled(indent, DIM), Span::styled(name, style)])
        };
        let total = ColumnSpec::new(">total", move |row: &TreeRow| cpu_share(row.total, whole));
        let own = ColumnSpec::new(">self", move |row: &TreeRow| cpu_share(row.own, whole));
        let waiting = ColumnSpec::new(">waiting", |row: &TreeRow| waiting_time(profile, row.total));
        let place = ColumnSpec::new("where", |row: &TreeRow| {
            Cell::Text(short_location(profile.frame(row.frame)))
        });
        let widest_name = self.rows.iter().map(|row| name(row, 100).width()).max().unwrap_or(0);
        let mut columns = vec![TableColumn::of(total, 6)];
        let has_own = direction == TreeDirection::Callees;
        columns.extend(has_own.then(|| TableColumn::of(own, 6).optional(2)));
        columns.extend((whole.blocked > 0).then(|| TableColumn::of(waiting, 8)));
        columns.extend([
            TableColumn::new("symbol", widest_name.clamp(6, 34), name).growing_to(widest_name),
            TableColumn::fitting(place, &self.rows, 5..=24).optional(1),
        ]);
        canvas.list(scene, (LIST, area), columns, &self.rows, row_key);
    }

    /// Each symbol is a box as wide as its time on a CPU, under its caller. The first line is about
    /// the selected one.
    pub fn draw_flames(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let (profile, plot) = (scene.model.profile(), below(area, 1));
        let roots = self.rows.iter().filter(|row| row.depth == 0);
        let all: f64 = roots.map(|row| row.total.running as f64).sum();
        let column = |samples: u64| (samples as f64 / all * f64::from(plot.width)).round() as u16;
        let boxes = flame_boxes(&self.rows)
            .map(|(row, samples)| (row, column(samples.start)..column(samples.end)));
        let boxes: Vec<_> = boxes.filter(|(_, columns)| !columns.is_empty()).collect();
        let keys: Vec<RowKey> = boxes.iter().map(|(row, _)| row_key(row)).collect();
        let selected =
            keys.iter().position(|key| Some(key) == scene.ui.selected(LIST)).unwrap_or(0);
        let Some(&(chosen, _)) = boxes.get(selected) else {
            return canvas.explain(area, "No sample here was on a CPU.");
        };
        let frame = profile.frame(chosen.frame);
        let share = cpu_share(chosen.total, self.whole).text();
        let about = format!("▶ {share} {}  {}", text::name(&frame.name), short_location(frame));
        canvas.line(area, 0, Span::styled(text::fit(&about, area.width.into()), BOLD));
        let top = (chosen.depth + 2).saturating_sub(plot.height.into()).min(chosen.depth);
        for (row, columns) in boxes.iter().filter(|(row, _)| row.depth >= top) {
            let is_chosen = row.key == chosen.key;
            let style = match (is_chosen, profile.is_own(row.frame)) {
                (true, _) => ACCENT.patch(BOLD),
                (false, true) => WARNING,
                (false, false) => DIM,
            };
            // The edge tells neighbours apart, and the selected box where there are no colours.
            let name = fit_name(&text::name(&profile.frame(row.frame).name), columns.len() - 1);
            let name = text::pad(&name, columns.len() - 1);
            let label = format!("{}{name}", if is_chosen { '▶' } else { '│' });
            let place = Rect { x: plot.x + columns.start, width: columns.len() as u16, ..plot };
            canvas.line(place, row.depth - top, Span::styled(label, style.reversed()));
        }
        let shown = DrawnRows { all: keys.len(), ..DrawnRows::default() };
        canvas.drawn.list = Some(DrawnList { id: LIST, shown, keys, selected });
    }
}
