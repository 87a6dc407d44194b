//! Counts the functions that end on one worker, of those that a program can announce with `expect`.
//!
//! A program that announces its files may open a function for each item inside a file too. So only
//! the outermost functions count, and those directly inside a function that has called `expect`.

use super::sink::Sink;

#[derive(Debug, Default)]
pub struct FinishedCount {
    /// Since the latest flush.
    count: u64,
    /// A function counts if at most so many are open around it.
    deepest: usize,
    /// So many of the open functions began before the first announcement, and do not count.
    earlier: usize,
}

impl FinishedCount {
    /// A function has ended inside `depth` others. A stretch of a suspended one is not whole.
    #[inline(always)]
    pub(super) fn note_end(&mut self, depth: usize, is_whole: bool) {
        if depth <= self.deepest {
            self.count += u64::from(is_whole && depth >= self.earlier);
            (self.deepest, self.earlier) = (depth, self.earlier.min(depth));
        }
    }

    /// Forgets the functions that have ended, and the `depth` that are open.
    pub fn restart(&mut self, depth: usize) {
        (self.count, self.earlier) = (0, depth);
    }

    /// Makes the functions count that begin inside the `depth` that are open, until one of those ends.
    pub fn count_inside(&mut self, depth: usize) {
        self.deepest = depth;
    }

    /// Whether a function counts that begins inside `depth` others.
    pub fn counts_inside(&self, depth: usize) -> bool {
        depth <= self.deepest
    }

    pub fn flush(&mut self, sink: &mut impl Sink) {
        if self.count > 0 {
            sink.finished(std::mem::take(&mut self.count));
        }
    }
}
