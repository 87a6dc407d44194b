//! The timeline's data on waits for locks and conditions.

use indexmap::IndexSet;
use phasetop_ledger::Nanos;
use phasetop_model::model::Worker;
use serde::Serialize;

/// One worker's periods of waiting, in order.
#[derive(Default, Serialize)]
pub(super) struct WaitColumns {
    /// From the end of the period before.
    gaps: Vec<u64>,
    durations: Vec<u64>,
    /// Less than the duration, where a period joins several waits.
    waited: Vec<u64>,
    /// Indexes into `names`.
    subjects: Vec<usize>,
    /// What it waited for, as clean text.
    names: Vec<String>,
    /// Whether it was still waiting at its end.
    is_open: bool,
}

impl WaitColumns {
    pub fn of(worker: Worker<'_>) -> Self {
        let mut columns = Self { is_open: worker.waiting_for().is_some(), ..Self::default() };
        let (mut names, mut end) =
            (IndexSet::<_, foldhash::fast::RandomState>::default(), Nanos::ZERO);
        for period in &worker.own.wait_periods {
            let start = (worker.offset() + period.from).max(end);
            columns.gaps.push((start - end).0);
            end = (worker.offset() + period.until).max(start);
            columns.durations.push((end - start).0);
            columns.waited.push(period.waited.0);
            columns.subjects.push(names.insert_full(worker.subject_of(period)).0);
        }
        Self { names: names.into_iter().collect(), ..columns }
    }
}
