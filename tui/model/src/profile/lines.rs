//! Adds up samples by the lines of the source.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use phasetop_ledger::sampling::FrameId;

use super::store::{Profile, Samples};

/// One line of a symbol. Code that is inlined from a library counts for the line that uses it, and
/// code that is inlined from the program itself keeps its own line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LineRow {
    /// A frame that has the file and the line.
    pub frame: FrameId,
    /// The samples on the line, and in what it calls.
    pub total: Samples,
    /// The part of them that is among the symbol's own samples.
    pub own: Samples,
}

impl LineRow {
    pub(super) fn empty(frame: FrameId) -> Self {
        Self { frame, total: Samples::default(), own: Samples::default() }
    }
}

impl Profile {
    /// Adds up the rows that are of the same line. The one with the most own time on a CPU is first.
    pub fn merged_lines(&self, rows: impl IntoIterator<Item = LineRow>) -> Vec<LineRow> {
        // A line may be in several functions, and keeps the frame of the hottest.
        let (mut rows, mut by_place) = (Vec::from_iter(rows), BTreeMap::new());
        rows.sort_by_key(|row| Reverse(row.own.rank()));
        for row in rows {
            let frame = self.frame(row.frame);
            let sum =
                by_place.entry((&frame.file, frame.line)).or_insert(LineRow::empty(row.frame));
            sum.total += row.total;
            sum.own += row.own;
        }
        let mut rows: Vec<LineRow> = by_place.into_values().collect();
        rows.sort_by_key(|row| Reverse((row.own.rank(), row.total.rank())));
        rows
    }

    /// Whether the frame has a line. Compilers give none to code that several lines share.
    pub(super) fn has_line(&self, id: FrameId) -> bool {
        let frame = self.frame(id);
        frame.file.is_some() && frame.line.is_some()
    }
}
