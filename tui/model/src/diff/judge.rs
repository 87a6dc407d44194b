//! Turns a row's values into a verdict, and decides whether the row is over the threshold.
//!
//! These are two questions. A row can be surely slower and yet surely under the threshold, or surely
//! slower while it is still open whether it is over.

use phasetop_ledger::Quality;
use serde::Serialize;

use super::series::Series;
use crate::statistics::{Confidence, Design, Estimate, RatioInterval};

/// Without a check, a row is the same if it has surely changed by less than this many percent.
pub const DEFAULT_MARGIN: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It surely rose. For a size or a count, that means more.
    Slower,
    /// It surely fell.
    Faster,
    /// Any change is surely within the threshold, or within the noise floor.
    Same,
    Inconclusive,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Same => "same",
            Self::Inconclusive => "inconclusive",
        }
    }
}

/// Where a row stands to the threshold. Without a check, any sure rise is over it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThresholdSide {
    Over,
    Under,
    Open,
}

/// Bounds on a change, in percent. Either is infinite where it cannot be bounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ConfidenceInterval {
    pub low: f64,
    pub high: f64,
}

impl ConfidenceInterval {
    /// Repeated runs show only the errors that differ from run to run. So the interval is widened
    /// by the `bias` that either side may have, and a change that is only a bound opens it on the
    /// side where the truth may lie.
    fn new(ratios: RatioInterval, quality: Quality, bias: f64) -> Self {
        let quality = if bias.is_infinite() { Quality::Estimated } else { quality };
        let widening = (1.0 + bias).powi(2);
        // The rounding removes what logarithms add, so that 100 to 110 is not over 10%.
        let percent = |ratio: f64| ((ratio - 1.0) * 1e11).round() / 1e9;
        let may_be_lower = matches!(quality, Quality::AtMost | Quality::Estimated);
        let may_be_higher = matches!(quality, Quality::AtLeast | Quality::Estimated);
        Self {
            low: if may_be_lower { -100.0 } else { percent(ratios.low / widening) },
            high: if may_be_higher { f64::INFINITY } else { percent(ratios.high * widening) },
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Judgement {
    /// The mean of each side where it is known.
    pub means: [Option<f64>; 2],
    /// `None` with one pair, or where a side is unknown.
    pub interval: Option<ConfidenceInterval>,
    pub verdict: Verdict,
    pub standing: ThresholdSide,
    /// The change is at least the noise floor, in either direction.
    pub is_above_floor: bool,
    /// For an open standing, about how many runs a side would settle it, if any number would.
    pub runs_needed: Option<usize>,
}

/// Judges the rows of one family, whose intervals hold together at [`Confidence::LEVEL`].
pub struct Judge {
    design: Design,
    confidence: Confidence,
    fail_over: Option<f64>,
}

/// What is known of a row besides its interval.
#[derive(Clone, Copy)]
struct Sizes {
    old: f64,
    new: f64,
    floor: f64,
    is_below_floor: bool,
}

impl Sizes {
    /// Whether a change by this percentage of the old value would be under the noise floor.
    fn is_negligible(self, percent: f64) -> bool {
        self.is_below_floor || (self.old * percent / 100.0).abs() < self.floor
    }
}

impl Judge {
    pub fn new(design: Design, rows: usize, fail_over: Option<f64>) -> Self {
        Self { design, confidence: Confidence::for_family_of(rows), fail_over }
    }

    /// `floor` is the least change that matters, in the row's unit. `bias` is that of its column.
    pub fn judge(&self, series: &Series, floor: u64, bias: f64) -> Judgement {
        let mut judgement = Judgement {
            means: series.means(),
            interval: None,
            verdict: Verdict::Inconclusive,
            standing: if series.is_wholly_unknown() {
                ThresholdSide::Under
            } else {
                ThresholdSide::Open
            },
            is_above_floor: false,
            runs_needed: None,
        };
        let [Some(old), Some(new)] = judgement.means else { return judgement };
        if series.0.iter().all(|side| side.len() == 1) {
            judgement.standing = self.standing_of_one_pair(old, new, floor as f64);
            judgement.is_above_floor = (new - old).abs() >= floor as f64;
            return judgement;
        }
        let [old, new] = &series.amounts();
        let estimate = Estimate::new([old, new], self.design);
        let [old, new] = estimate.means().map(|mean| (mean * 1e3).round() / 1e3);
        let is_below_floor = bias.is_finite() && series.is_below(floor);
        let sizes = Sizes { old, new, floor: floor as f64, is_below_floor };
        let quality = series.quality_of_change();
        let interval = ConfidenceInterval::new(estimate.interval(&self.confidence), quality, bias);
        let standing = self.standing(interval, sizes);
        let settles = |ratios| {
            self.standing(ConfidenceInterval::new(ratios, quality, bias), sizes)
                != ThresholdSide::Open
        };
        Judgement {
            means: [Some(old), Some(new)],
            interval: Some(interval),
            verdict: self.verdict(interval, sizes),
            standing,
            is_above_floor: (new - old).abs() >= sizes.floor,
            runs_needed: match standing {
                ThresholdSide::Open => estimate.runs_needed(&self.confidence, settles),
                _ => None,
            },
        }
    }

    /// One pair has no interval, so its figures are taken as they are. What grows from nothing has
    /// grown by more than any percentage.
    fn standing_of_one_pair(&self, old: f64, new: f64, floor: f64) -> ThresholdSide {
        let is_over = |percent| new - old >= floor && 100.0 * (new - old) / old > percent;
        if self.fail_over.is_some_and(is_over) { ThresholdSide::Over } else { ThresholdSide::Under }
    }

    fn verdict(
        &self,
        ConfidenceInterval { low, high }: ConfidenceInterval,
        sizes: Sizes,
    ) -> Verdict {
        let margin = self.fail_over.unwrap_or(DEFAULT_MARGIN);
        let is_within = |percent: f64| percent.abs() <= margin || sizes.is_negligible(percent);
        if low > 0.0 {
            Verdict::Slower
        } else if high < 0.0 {
            Verdict::Faster
        } else if is_within(low) && is_within(high) {
            Verdict::Same
        } else {
            Verdict::Inconclusive
        }
    }

    fn standing(&self, interval: ConfidenceInterval, sizes: Sizes) -> ThresholdSide {
        let has_risen_above_floor = sizes.new - sizes.old >= sizes.floor;
        let is_under = match self.fail_over {
            Some(percent) => interval.high <= percent || sizes.is_negligible(interval.high),
            None => self.verdict(interval, sizes) != Verdict::Inconclusive,
        };
        if interval.low > self.fail_over.unwrap_or(0.0) && has_risen_above_floor {
            ThresholdSide::Over
        } else if is_under {
            ThresholdSide::Under
        } else {
            ThresholdSide::Open
        }
    }
}
