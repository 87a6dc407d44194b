//! The source of one symbol, with the samples of each line, for the function and phase in focus.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use phasetop_ledger::sampling::CodeFrame;
use phasetop_model::model::Model;
use phasetop_model::profile::{LineRow, Samples, short_path};
use phasetop_output::document::{Cell, ColumnSpec};
use phasetop_output::report::source_text::SourceText;
use phasetop_output::report::stacks::{cpu_share, waiting_time};
use phasetop_text::text;
use ratatui::layout::Rect;

use super::canvas::{Canvas, Scene};
use super::table::TableColumn;
use super::theme::{ACCENT, DIM, PLAIN};
use crate::ui::{DrawnList, DrawnRows, Freshness, ListId, RowKey, Ui};

pub const LIST: ListId = ListId("source");
/// So many lines are shown before and after each one that has samples.
const CONTEXT_LINES: u32 = 12;

pub struct SourcePanel {
    /// The symbol is kept by its name and module, since ids change as a replay seeks.
    symbol: CodeFrame,
    files: HashMap<String, SourceText>,
    rows: Vec<SourceRow>,
    whole: Samples,
    freshness: Freshness,
}

/// A line of a file, or a row that names the file or marks lines as left out.
struct SourceRow {
    key: String,
    number: Option<u32>,
    text: String,
    samples: Option<LineRow>,
}

impl SourceRow {
    fn remark(key: String, text: String) -> Self {
        Self { key, number: None, text, samples: None }
    }

    fn total(&self) -> Samples {
        self.samples.map(|line| line.total).unwrap_or_default()
    }
}

impl SourcePanel {
    pub fn of(symbol: CodeFrame) -> Self {
        let (files, rows, whole, freshness) = Default::default();
        Self { symbol, files, rows, whole, freshness }
    }

    pub fn observe(&mut self, model: &Model, ui: &Ui) {
        let (scope, profile) = (ui.code_scope(), model.profile());
        self.freshness.renew(model, &scope, || {
            let set = model.samples(&scope);
            let symbol = set.symbols(ui.code_choices.libraries).into_iter().find(|row| {
                let frame = profile.frame(row.frame);
                frame.name == self.symbol.name && frame.module == self.symbol.module
            });
            let mut by_file: BTreeMap<&String, BTreeMap<u32, LineRow>> = BTreeMap::new();
            for line in symbol.into_iter().flat_map(|symbol| symbol.lines) {
                let frame = profile.frame(line.frame);
                let (Some(file), Some(number)) = (&frame.file, frame.line) else { continue };
                by_file.entry(file).or_default().insert(number, line);
                self.files.entry(file.clone()).or_insert_with(|| SourceText::of(profile, frame));
            }
            let rows = by_file.iter().map(|(&file, lines)| rows_of(file, &self.files[file], lines));
            (self.rows, self.whole) = (rows.flatten().collect(), set.total());
        });
    }

    pub fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let what = format!("Source of {}", text::name(&self.symbol.name));
        let title = scene.model.code_title(&what, &scene.ui.code_scope());
        let inner = canvas.panel(area, &title, &[scene.ui.hot_code().summary().into()]);
        let keys: Vec<RowKey> =
            self.rows.iter().map(|row| RowKey::Other(row.key.clone())).collect();
        let chosen = keys.iter().position(|key| Some(key) == scene.ui.selected(LIST));
        let hottest = (0..keys.len()).rev().max_by_key(|&at| self.rows[at].total().rank());
        let Some(selected) = chosen.or(hottest) else {
            let why = "No sample here has a line of this symbol. Lines come from debug \
                       information: for cargo set debug = 1, and for C and C++ add -g.";
            return canvas.explain(inner, why);
        };
        // The selected line stays in the middle, so that the code around it is in sight.
        let page = usize::from(inner.height.saturating_sub(1));
        let first = selected.saturating_sub(page / 2).min(keys.len().saturating_sub(page));
        let (columns, rows) = (self.columns(scene, first), &self.rows[first..]);
        let shown = canvas.table(inner, columns, rows, Some(selected - first));
        let shown = DrawnRows { first, all: keys.len(), ..shown };
        canvas.drawn.list = Some(DrawnList { id: LIST, shown, keys, selected });
    }

    /// The heading names the file of the row at `first`, whose own name may be scrolled away.
    fn columns<'a>(&self, scene: Scene<'a>, first: usize) -> Vec<TableColumn<'a, SourceRow>> {
        let (profile, whole) = (scene.model.profile(), self.whole);
        let total = ColumnSpec::new(">total", move |row: &SourceRow| cpu_share(row.total(), whole));
        let own = ColumnSpec::new(">self", move |row: &SourceRow| {
            row.samples.map(|line| cpu_share(line.own, whole)).into()
        });
        let waiting =
            ColumnSpec::new(">waiting", |row: &SourceRow| waiting_time(profile, row.total()));
        let number = ColumnSpec::new(">line", |row: &SourceRow| {
            row.number.map(|number| Cell::Words(number.to_string())).into()
        });
        let mut columns = vec![TableColumn::of(total, 6), TableColumn::of(own, 6).optional(1)];
        let has_waits = self.rows.iter().any(|row| row.total().blocked > 0);
        columns.extend(has_waits.then(|| TableColumn::of(waiting, 8)));
        let file =
            self.rows[first].key.rsplit_once(':').filter(|_| self.rows[first].number.is_some());
        let heading = file.map(|(file, _)| text::clean(short_path(file))).unwrap_or_default();
        // A long line is cut at the panel's edge, since its start says the most.
        let source = TableColumn::new(&heading, 20, |row: &SourceRow, _| row.text.clone().into());
        columns.extend([
            TableColumn::of(number, 5).styled(|_| DIM),
            source.growing_to(400).styled(|row| if row.number.is_some() { PLAIN } else { ACCENT }),
        ]);
        columns
    }
}

/// The lines with samples, and those around them if the file can be quoted.
fn rows_of(file: &str, source: &SourceText, lines: &BTreeMap<u32, LineRow>) -> Vec<SourceRow> {
    let around = |&at: &u32| at.saturating_sub(CONTEXT_LINES)..at.saturating_add(CONTEXT_LINES + 1);
    let context = lines.keys().flat_map(around).filter(|&number| source.line(number).is_some());
    let numbers: BTreeSet<u32> = context.chain(lines.keys().copied()).collect();
    let title = source.remark.clone().unwrap_or_else(|| text::clean(short_path(file)).into());
    let mut rows = vec![SourceRow::remark(format!("{file}:"), title)];
    for &number in &numbers {
        let last = rows.last().and_then(|row| row.number);
        if !source.lines.is_empty() && last.is_some_and(|last| last + 1 < number) {
            rows.push(SourceRow::remark(format!("{file}:before {number}"), "…".into()));
        }
        rows.push(SourceRow {
            key: format!("{file}:{number}"),
            number: Some(number),
            text: source.line(number).unwrap_or_default().into(),
            samples: lines.get(&number).copied(),
        });
    }
    rows
}
