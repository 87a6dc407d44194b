//! One row of a table of phases.

use phasetop_ledger::catalog::Catalog;
use phasetop_ledger::histogram::Histogram;
use phasetop_ledger::totals::{PathTimes, RssSeen};
use phasetop_ledger::{Measures, Nanos, PathId, PhaseId, Quality};

use super::phase_filter::PhaseFilter;
use super::process::WorkerNumber;
use super::summary::RowGrouping;
use crate::columns::Totals;
use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub struct Timer {
    /// The row's path, or the first of those that it sums. The root stands for `(no phase)`.
    pub path: PathId,
    /// The phases around it, as far as the summary keeps them.
    pub scope: Vec<PhaseId>,
    pub worker: Option<WorkerNumber>,
    /// Here `total` counts recursion once, in a row that sums several paths too.
    pub times: PathTimes,
    /// The lengths of all its spans, added up, whether or not they lie inside each other.
    pub span_time: Nanos,
    /// Not kept for each worker.
    pub durations: Histogram,
    pub rss: RssSeen,
    /// Not kept for each worker.
    pub measures: Measures,
    /// At-least if some of its spans may be missing. `times.quality` includes this.
    pub count_quality: Quality,
    /// It is a row of a tree whose recursion is folded.
    pub(super) is_folded: bool,
    /// Spans from further down that tree have been folded into it.
    pub recurs: bool,
    pub(super) edge_quality: Quality,
    pub(super) tracks_heap: bool,
}

impl Timer {
    pub fn totals(&self) -> Totals<'_> {
        // Folding takes time out of a row's total, but not out of its spans, which then say nothing of it.
        let has_whole_spans = self.times.max <= self.times.total;
        let span_time = Value { amount: self.span_time.0, quality: Quality::Exact };
        Totals {
            total_quality: Quality::Exact,
            cost: self.times.cost,
            is_self_unknown: self.times.is_self_unknown,
            tracks_heap: self.tracks_heap,
            total: Some(self.times.total),
            span_time: has_whole_spans.then_some(span_time),
            longest: has_whole_spans.then_some(self.times.max),
            durations: Some(&self.durations),
            rss: self.rss,
            measures: Some(&self.measures),
            quality: self.times.quality,
            count_quality: self.count_quality,
            edge_quality: self.edge_quality,
            ..Totals::default()
        }
    }

    pub fn self_time(&self) -> Option<Nanos> {
        (!self.times.is_self_unknown).then_some(self.times.cost.self_time)
    }

    /// Adds the sums of one path, as a ledger has them. There `total` includes every span.
    pub(super) fn add_path(&mut self, times: PathTimes) {
        self.times += times;
        self.span_time += times.total;
    }

    /// Adds another row's sums to this one's.
    pub(super) fn absorb(&mut self, other: &Self) {
        self.times += other.times;
        self.count_quality = self.count_quality.combine(other.count_quality);
        self.span_time += other.span_time;
        self.durations.merge(&other.durations);
        self.rss += other.rss;
        self.measures += &other.measures;
    }

    pub(super) fn qualify(&mut self, quality: Quality) {
        self.times.quality = self.times.quality.combine(quality);
    }

    /// What selects this row's time within a function.
    pub fn filter(&self, names: &Catalog, summary: RowGrouping) -> PhaseFilter {
        let phase = names.phase_of(self.path);
        match summary {
            RowGrouping::Name if self.path != PathId::ROOT => PhaseFilter::Phase(phase),
            RowGrouping::Partial if self.path != PathId::ROOT => {
                PhaseFilter::Within(self.scope.first().copied(), phase)
            }
            _ if self.is_folded && self.path != PathId::ROOT => PhaseFilter::Folded(self.path),
            _ => PhaseFilter::Path(self.path),
        }
    }
}
