//! Compares how each phase grows with size on the two sides.

use indexmap::IndexMap;
use serde::Serialize;

use super::judge::Verdict;
use crate::growth::{PowerFit, rounded};

/// A smaller change of an exponent is not worth a verdict, however sure it is.
const LEAST_CHANGE: f64 = 0.15;

/// One side's exponent: the mean over its runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Exponent {
    pub exponent: f64,
    pub interval: [f64; 2],
}

impl Exponent {
    /// Runs of the same input share much of their error, so more of them do not narrow the interval.
    fn of(fits: &[PowerFit]) -> Option<Self> {
        let mean = |value: &dyn Fn(&PowerFit) -> f64| {
            fits.iter().map(value).sum::<f64>() / fits.len() as f64
        };
        let exponent = mean(&|fit| fit.exponent);
        let spread = mean(&|fit| (fit.exponent - exponent).powi(2)).sqrt();
        let margin = mean(&|fit| fit.interval[1] - fit.exponent).hypot(spread);
        let [exponent, low, high] = [exponent, exponent - margin, exponent + margin].map(rounded);
        (!fits.is_empty()).then_some(Self { exponent, interval: [low, high] })
    }

    fn margin(&self) -> f64 {
        self.interval[1] - self.exponent
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ExponentChange {
    pub name: String,
    /// `None` if no run of that side has a fit.
    pub old: Option<Exponent>,
    pub new: Option<Exponent>,
    pub change: Option<f64>,
    /// `Slower` if it surely grows faster than it did.
    pub verdict: Verdict,
}

/// Takes each side's fits, with the names of their phases. The largest rises come first.
pub(super) fn compare<'a>(
    sides: [impl Iterator<Item = &'a (String, PowerFit)>; 2],
) -> Vec<ExponentChange> {
    let mut by_name: IndexMap<&str, [Vec<PowerFit>; 2]> = IndexMap::new();
    for (side, fits) in sides.into_iter().enumerate() {
        for (name, fit) in fits {
            by_name.entry(name).or_default()[side].push(*fit);
        }
    }
    let rows = by_name.into_iter().map(|(name, fits)| {
        let [old, new] = fits.map(|fits| Exponent::of(&fits));
        let change = old.zip(new).map(|(old, new)| rounded(new.exponent - old.exponent));
        let margin = old.zip(new).map(|(old, new)| old.margin().hypot(new.margin()));
        let verdict = match change.zip(margin) {
            Some((change, margin)) if change > margin.max(LEAST_CHANGE) => Verdict::Slower,
            Some((change, margin)) if -change > margin.max(LEAST_CHANGE) => Verdict::Faster,
            Some((change, margin)) if change.abs() + margin < 0.5 => Verdict::Same,
            _ => Verdict::Inconclusive,
        };
        ExponentChange { name: name.into(), old, new, change, verdict }
    });
    let mut rows: Vec<ExponentChange> = rows.collect();
    let key = |row: &ExponentChange| match row.verdict {
        Verdict::Slower => 100.0 + row.change.unwrap_or(0.0),
        Verdict::Faster => 50.0 - row.change.unwrap_or(0.0),
        Verdict::Same | Verdict::Inconclusive => row.change.map_or(-1.0, f64::abs),
    };
    rows.sort_by(|a, b| key(b).total_cmp(&key(a)));
    rows
}
