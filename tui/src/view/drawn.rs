//! What a picture has where, so that keys and clicks act on what the user saw.

use phasetop_protocol::Nanos;
use ratatui::layout::{Position, Rect};

use crate::app::{List, Page, RowKey};

#[derive(Debug, Default)]
pub struct Drawn {
    /// The list that has the selection.
    pub rows: Option<Rows>,
    pub workers: Option<Scroll>,
    /// The program's output, or a function's verbose lines.
    pub lines: Option<Scroll>,
    pub graph: Option<TimeAxis>,
    /// The time that a cell of the workers' bars stands for, if they show only part of the run.
    pub zoomed_cell: Option<Nanos>,
    pub seek_bar: Option<TimeAxis>,
    pub tabs: Vec<(Rect, Page)>,
}

/// The rows of a table that are on the screen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shown {
    pub area: Rect,
    pub first: usize,
    pub all: usize,
}

impl Shown {
    pub fn row_at(&self, at: Position) -> Option<usize> {
        self.area
            .contains(at)
            .then(|| self.first + usize::from(at.y - self.area.y))
            .filter(|&row| row < self.all)
    }
}

#[derive(Debug)]
pub struct Rows {
    pub list: List,
    pub shown: Shown,
    /// Of all rows, shown or not.
    pub keys: Vec<RowKey>,
    pub selected: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Scroll {
    pub area: Rect,
    pub shown: usize,
    pub all: usize,
}

/// Columns of equal time, the first of which begins at moment 0.
#[derive(Clone, Copy, Debug)]
pub struct TimeAxis {
    pub area: Rect,
    pub column: Nanos,
}

impl TimeAxis {
    /// The middle of the column.
    pub fn moment_at(&self, at: Position) -> Option<Nanos> {
        self.area.contains(at).then(|| self.column.scaled(f64::from(at.x - self.area.x) + 0.5))
    }
}
