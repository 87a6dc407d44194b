//! Names for views, their lists and rows, and where a picture has them, so that keys and clicks act
//! on what the user saw.

use std::ops::Range;

use phasetop_ledger::Nanos;
use phasetop_model::model::{PhaseFilter, WorkerNumber};
use phasetop_model::timeline::{SpanId, TimeGrid};
use ratatui::layout::{Position, Rect};

/// Identifies a view by the word on its tab.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ViewId(pub &'static str);

impl ViewId {
    /// The first view, which lists the functions and to which Esc leads back.
    pub const OVERVIEW: Self = Self("overview");
    pub const PHASES: Self = Self("phases");
    pub const COUNTERS: Self = Self("counters");
    pub const MEMORY: Self = Self("memory");
    pub const OUTPUT: Self = Self("output");
    pub const TIMELINE: Self = Self("timeline");
    pub const JOBS: Self = Self("jobs");
    pub const LOCKS: Self = Self("locks");
    pub const CODE: Self = Self("code");
    pub const THREADS: Self = Self("threads");
    pub const FINDINGS: Self = Self("findings");
}

/// Identifies a list, each of which remembers its own selected row. Any unique word will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListId(pub &'static str);

impl ListId {
    pub const FUNCTIONS: Self = Self("functions");
    pub const PHASES_IN_FOCUS: Self = Self("phases in focus");
    pub const FINDINGS: Self = Self("findings");
    pub const JOBS: Self = Self("jobs");
    pub const RESOURCES: Self = Self("resources");
    pub const SYMBOLS: Self = Self("symbols");
    pub const CALL_TREE: Self = Self("call tree");
}

/// Names a row by what it shows, so that the selection follows it as the order changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowKey {
    /// Enter focuses on this function.
    Function(String),
    /// Enter lists the functions that are slowest in this phase.
    Phase(PhaseFilter, Option<WorkerNumber>),
    /// Any other row, by a text that is unique in its list. Enter is left to the row's view.
    Other(String),
}

#[derive(Debug, Default)]
pub struct Drawn {
    /// The list that has the selection.
    pub list: Option<DrawnList>,
    /// The headings of its columns.
    pub headings: Vec<String>,
    /// Where the list's rows are, with their indexes, if they differ in height.
    pub tall_rows: Vec<(Rect, usize)>,
    pub workers: Option<Scroll>,
    /// The program's output, or a function's verbose lines.
    pub lines: Option<Scroll>,
    pub graph: Option<TimeAxis>,
    /// The time that a cell of the workers' bars stands for, if they show only part of the run.
    pub zoomed_cell: Option<Nanos>,
    pub timeline: Option<DrawnTimeline>,
    pub seek_bar: Option<TimeAxis>,
    pub tabs: Vec<(Rect, ViewId)>,
    /// The columns that each table chose from, whether or not they had room.
    pub columns: Vec<DrawnColumn>,
}

impl Drawn {
    /// The index of the list's row that has this cell.
    pub fn row_at(&self, at: Position) -> Option<usize> {
        let tall = self.tall_rows.iter().find(|(area, _)| area.contains(at));
        tall.map(|&(_, row)| row).or(self.list.as_ref()?.shown.row_at(at))
    }

    pub fn selected_row(&self) -> Option<&RowKey> {
        self.list.as_ref().and_then(|list| list.keys.get(list.selected))
    }
}

#[derive(Debug)]
pub struct DrawnColumn {
    /// The headings and the width of its table.
    pub table: (String, u16),
    pub heading: String,
    pub worth: f64,
    pub width: usize,
}

/// The rows of a table that are on the screen.
#[derive(Clone, Copy, Debug, Default)]
pub struct DrawnRows {
    pub area: Rect,
    pub first: usize,
    pub all: usize,
}

impl DrawnRows {
    pub fn row_at(&self, at: Position) -> Option<usize> {
        self.area
            .contains(at)
            .then(|| self.first + usize::from(at.y - self.area.y))
            .filter(|&row| row < self.all)
    }
}

/// A table with a selected row.
#[derive(Debug)]
pub struct DrawnList {
    pub id: ListId,
    pub shown: DrawnRows,
    /// The keys of all rows, shown or not.
    pub keys: Vec<RowKey>,
    pub selected: usize,
}

/// A panel that shows `shown` of its `all` lines.
#[derive(Clone, Copy, Debug)]
pub struct Scroll {
    pub area: Rect,
    pub shown: usize,
    pub all: usize,
}

/// Columns of equal time.
#[derive(Clone, Copy, Debug)]
pub struct TimeAxis {
    pub area: Rect,
    pub start: Nanos,
    pub column: Nanos,
}

impl TimeAxis {
    /// The moment in the middle of the column at `at`.
    pub fn moment_at(&self, at: Position) -> Option<Nanos> {
        self.area
            .contains(at)
            .then(|| self.start + self.column.scaled(f64::from(at.x - self.area.x) + 0.5))
    }
}

#[derive(Debug)]
pub struct DrawnTimeline {
    pub grid: TimeGrid,
    /// The columns of the grid, from the axis down to the last worker.
    pub plot: Rect,
    /// The part of `plot` above the workers, on which the mouse marks a range.
    pub ruler: Rect,
    /// Of two spans in one place, the later one is on top.
    pub spans: Vec<(Rect, SpanId)>,
    /// The workers on the screen, out of `all_workers`.
    pub workers: Range<usize>,
    pub all_workers: usize,
    /// The slowest single spans.
    pub list: DrawnRows,
}

impl DrawnTimeline {
    /// The moment in the middle of the column `x`, or of the plot's nearest one.
    pub fn moment_at(&self, x: u16) -> Nanos {
        let column = usize::from(x.saturating_sub(self.plot.x)).min(self.grid.cells);
        self.grid.edge(column) + self.grid.cell.scaled(0.5)
    }
}
