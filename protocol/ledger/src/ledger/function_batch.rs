//! The parts of a ledger that one worker's changes to functions go to, looked up once for many.

use super::functions::FunctionTable;
use super::rss::RssInterval;
use super::timeline::SliceDraft;
use crate::KeyHash;
use crate::catalog::Catalog;
use crate::totals::FunctionChange;

pub struct FunctionBatch<'a> {
    pub names: &'a Catalog,
    pub table: &'a mut FunctionTable,
    pub(super) draft: Option<&'a mut SliceDraft>,
    pub(super) interval: RssInterval,
}

impl FunctionBatch<'_> {
    #[inline]
    pub fn add(&mut self, change: &FunctionChange, name_hash: KeyHash) {
        if let Some(draft) = &mut self.draft {
            draft.note_function(&change.name, &change.times);
        }
        self.table.add(change, name_hash, &self.interval);
    }
}
