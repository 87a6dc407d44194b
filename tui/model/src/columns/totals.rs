//! What a column's values are worked out from.

use phasetop_ledger::histogram::Histogram;
use phasetop_ledger::totals::{Cost, RssSeen};
use phasetop_ledger::{Measures, Nanos, Quality};

use crate::value::Value;

/// One row's sums, in the same form for a phase, a path and a function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals<'a> {
    pub cost: Cost,
    /// The source gave durations but not their nesting, so `cost` has no self time.
    pub is_self_unknown: bool,
    /// Allocations are tracked, so zeros for them in `cost` are true.
    pub tracks_heap: bool,
    pub total: Option<Nanos>,
    /// The lengths of all its spans, added up. It is more than `total` where they lie inside each
    /// other, since that counts each moment once.
    pub span_time: Option<Value>,
    pub longest: Option<Nanos>,
    /// The durations of the spans that have ended.
    pub durations: Option<&'a Histogram>,
    /// A function's size, and its nanoseconds less what that predicts.
    pub size: Option<u64>,
    pub excess: Option<i64>,
    pub rss: RssSeen,
    pub measures: Option<&'a Measures>,
    /// The quality of the times.
    pub quality: Quality,
    /// What further qualifies the total alone.
    pub total_quality: Quality,
    /// The quality of what is counted and not timed: at-least if events are missing.
    pub count_quality: Quality,
    /// What further qualifies allocations and waits, which have no moments to cut a range by.
    pub edge_quality: Quality,
}

impl Totals<'_> {
    /// Whether the row has spans of its own. `(no phase)` has time, but none.
    pub fn has_spans(&self) -> bool {
        self.cost.count > 0 || self.longest > Some(Nanos::ZERO)
    }

    /// The mean length of its spans.
    ///
    /// Work in a context adds to a row's time, and to the length of none of its spans. Where that
    /// shows, the mean comes from the durations of the spans, or is bounded by the longest.
    pub fn mean(&self) -> Option<Value> {
        /// The durations give a mean to within this share.
        const PRECISION: f64 = 0.04;
        let span_time = self.span_time?;
        let mean = Nanos(span_time.amount.checked_div(self.cost.count)?);
        let durations = self.durations.filter(|durations| durations.count() == self.cost.count);
        let longest = self.longest.unwrap_or(Nanos::MAX);
        let (mean, quality) = match durations.and_then(Histogram::mean) {
            Some(own) if mean > own.scaled(1.0 + PRECISION) => (own, Quality::Estimated),
            _ if mean > longest => (longest, Quality::AtMost),
            _ => (mean, span_time.quality),
        };
        let of_row = self.quality.combine(self.count_quality.negated());
        Some(Value { amount: mean.min(longest).0, quality: quality.combine(of_row) })
    }

    /// Within about 3%. It is unknown if there are more durations than spans, because they are then
    /// the durations of the parts of resumed spans, such as a future's polls.
    pub(super) fn percentile(&self, percent: u8) -> Option<u64> {
        let durations = self.durations.filter(|durations| durations.count() <= self.cost.count)?;
        Some(durations.percentile(percent)?.min(self.longest?).0)
    }

    /// `None` if no sample of RSS was taken while the row ran.
    pub(super) fn sampled_rss(&self) -> Option<RssSeen> {
        Some(self.rss).filter(|rss| rss.peak.0 > 0)
    }
}
