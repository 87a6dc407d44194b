//! Chooses the best counts and the best estimate that a run supports.

use phasetop_ledger::{Nanos, Quality};
use phasetop_text::units::{count, duration};

use super::{earlier, reported};
use crate::baseline::Baseline;
use crate::model::{Model, Status};
use crate::value::marked;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Progress {
    pub done: u64,
    /// It is never less than `done`.
    pub total: u64,
    /// It is 0 once the run has finished, and `None` while nothing supports an estimate.
    #[serde(rename = "remaining_ns")]
    pub left: Option<Nanos>,
}

impl Progress {
    /// As of the model's latest moment, which in a range is the end of that.
    pub fn of(model: &Model, baseline: Option<&Baseline>) -> Option<Self> {
        let baseline = baseline.and_then(|baseline| earlier::usable(baseline, model));
        let is_over = model.status() == Status::Finished && model.now() >= model.run_end();
        let reported = reported::of(model);
        let (done, total) = match (reported, baseline) {
            (Some(reported), _) => (reported.done, reported.total),
            (None, Some(baseline)) => earlier::counts(baseline, model, is_over)?,
            (None, None) => return None,
        };
        let from_baseline = || {
            let baseline = baseline?;
            // If more or fewer are expected than last time, so is more or less work.
            let ratio = match reported.and(reported::of(baseline.model())) {
                Some(earlier) if earlier.total != total => {
                    let earlier_rest = earlier.total.checked_sub(done).filter(|&rest| rest > 0)?;
                    (total - done) as f64 / earlier_rest as f64
                }
                _ => 1.0,
            };
            Some(earlier::time_left(baseline, model)?.scaled(ratio))
        };
        let estimate = (reported.and_then(|it| it.left_by_plan))
            .or_else(from_baseline)
            .or(reported.and_then(|it| it.left_by_pace));
        // A run that goes on although its time is up has proved the estimate wrong.
        let left = if is_over { Some(Nanos::ZERO) } else { estimate.filter(|left| left.0 > 0) };
        Some(Self { done, total, left })
    }

    pub fn is_over(&self) -> bool {
        self.left == Some(Nanos::ZERO)
    }

    /// Such as `120 of 400 done · ≈41.0 s left`.
    pub fn text(&self) -> String {
        let left = self.left.map(|left| marked(Quality::Estimated, duration(left)));
        let left = left.map(|left| format!(" · {left} left")).unwrap_or_default();
        format!("{} of {} done{left}", count(self.done), count(self.total))
    }
}
