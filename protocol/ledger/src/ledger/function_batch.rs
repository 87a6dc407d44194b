//! The parts of a ledger that one worker's changes to functions go to, looked up once for many.

use super::functions::FunctionTable;
use super::rss::RssInterval;
use super::timeline::SliceDraft;
use crate::catalog::Catalog;
use crate::totals::Changed;

pub struct FunctionBatch<'a> {
    pub names: &'a Catalog,
    pub table: &'a mut FunctionTable,
    pub(super) draft: Option<&'a mut SliceDraft>,
    pub(super) interval: RssInterval,
}

impl FunctionBatch<'_> {
    /// Says whether the function has a row, or got one.
    #[inline]
    pub fn add(&mut self, changed: &Changed<'_>) -> bool {
        if let Some(draft) = &mut self.draft {
            draft.note_function(&changed.change.name, &changed.change.times);
        }
        self.table.add(changed, &self.interval)
    }
}
