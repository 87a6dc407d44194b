//! One row's value in every run of both sides.

use phasetop_ledger::Quality;
use smallvec::SmallVec;

/// What one run says of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunValue {
    /// An amount, and how the true value may differ from it in a way that more runs would not show.
    Known(u64, Quality),
    /// The run has no such row, so the amount is zero.
    Absent,
    /// The run does not tell.
    Unknown,
}

impl RunValue {
    pub fn exact(amount: Option<u64>) -> Self {
        amount.map_or(Self::Unknown, |amount| Self::Known(amount, Quality::Exact))
    }

    pub fn amount(self) -> Option<u64> {
        match self {
            Self::Known(amount, _) => Some(amount),
            Self::Absent => Some(0),
            Self::Unknown => None,
        }
    }

    pub fn quality(self) -> Quality {
        if let Self::Known(_, quality) = self { quality } else { Quality::Exact }
    }
}

/// A comparison makes these for each of up to millions of rows, and mostly has one run on each side.
type SideValues = SmallVec<[RunValue; 1]>;

/// The values of the old runs, and those of the new.
#[derive(Clone, Debug)]
pub struct Series(pub [SideValues; 2]);

impl Series {
    /// Each side's mean, unless one of its runs does not tell. Leaving that run out instead would
    /// bias the side, since it is mostly the small values that go missing.
    pub fn means(&self) -> [Option<f64>; 2] {
        self.0.each_ref().map(|side| {
            let sum: Option<f64> = side.iter().map(|value| Some(value.amount()? as f64)).sum();
            Some(sum? / side.len() as f64)
        })
    }

    /// Each side's amounts, of those runs that tell.
    pub fn amounts(&self) -> [Vec<f64>; 2] {
        let amount = |value: &RunValue| Some(value.amount()? as f64);
        self.0.each_ref().map(|side| side.iter().filter_map(amount).collect())
    }

    /// The quality of each side's mean.
    pub fn qualities(&self) -> [Quality; 2] {
        let of_side = |side: &SideValues| {
            side.iter().map(|value| value.quality()).fold(Quality::Exact, Quality::combine)
        };
        self.0.each_ref().map(of_side)
    }

    /// The quality of new minus old, which is also that of their ratio.
    pub fn quality_of_change(&self) -> Quality {
        let [old, new] = self.qualities();
        new.combine(old.negated())
    }

    /// For each side, whether none of its runs has the row.
    pub fn is_absent(&self) -> [bool; 2] {
        self.0.each_ref().map(|side| side.iter().all(|&value| value == RunValue::Absent))
    }

    pub fn is_wholly_unknown(&self) -> bool {
        self.0.iter().flatten().all(|&value| value == RunValue::Unknown)
    }

    /// Whether every true value is below `floor`, so that no change can reach it.
    pub fn is_below(&self, floor: u64) -> bool {
        self.0.iter().flatten().all(|value| {
            matches!(value.quality(), Quality::Exact | Quality::AtMost)
                && value.amount().is_some_and(|amount| amount < floor)
        })
    }
}
