//! Compares how each phase grows with size on the two sides.

use indexmap::IndexMap;
use phasetop_ledger::Nanos;
use serde::Serialize;

use super::judge::Verdict;
use crate::growth::{PowerFit, SizeCurve, rounded};

/// A smaller change of an exponent is not worth a verdict, however sure it is.
const LEAST_CHANGE: f64 = 0.15;

/// One side's exponent: the mean over its runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Exponent {
    pub exponent: f64,
    /// It has no upper end if some run was too steep for any power to fit.
    pub interval: [f64; 2],
}

fn mean(fits: &[PowerFit], value: impl Fn(&PowerFit) -> f64) -> f64 {
    fits.iter().map(value).sum::<f64>() / fits.len() as f64
}

impl Exponent {
    /// Runs of the same input share much of their error, so more of them do not narrow the interval.
    fn of(fits: &[PowerFit]) -> Option<Self> {
        let exponent = mean(fits, |fit| fit.exponent);
        let spread = mean(fits, |fit| (fit.exponent - exponent).powi(2)).sqrt();
        let margin = |end: usize| mean(fits, |fit| fit.interval[end] - fit.exponent).hypot(spread);
        let interval = [exponent - margin(0), exponent + margin(1)].map(rounded);
        (!fits.is_empty()).then_some(Self { exponent: rounded(exponent), interval })
    }

    pub fn is_lower_bound(&self) -> bool {
        self.interval[1].is_infinite()
    }

    /// Such as `n^2.0`, or `≥n^2.0`.
    pub fn text(&self, decimals: usize) -> String {
        format!("{}n^{:.decimals$}", if self.is_lower_bound() { "≥" } else { "" }, self.exponent)
    }
}

fn verdict_of(fits: &[Vec<PowerFit>; 2]) -> Verdict {
    let [Some(old), Some(new)] = fits.each_ref().map(|fits| Exponent::of(fits)) else {
        return Verdict::Inconclusive;
    };
    let change = rounded(new.exponent - old.exponent);
    let margin = |lower: Exponent, upper: Exponent| {
        (lower.interval[1] - lower.exponent).hypot(upper.exponent - upper.interval[0])
    };
    let (for_a_rise, for_a_fall) = (margin(old, new), margin(new, old));
    if change > for_a_rise.max(LEAST_CHANGE) {
        Verdict::Slower
    } else if -change > for_a_fall.max(LEAST_CHANGE) {
        Verdict::Faster
    } else if change.abs() + for_a_rise.max(for_a_fall) < 0.5 {
        Verdict::Same
    } else {
        Verdict::Inconclusive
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
    /// Whether it fails the check.
    pub failed: bool,
}

impl ExponentChange {
    fn new(name: &str, curves: &[Vec<&SizeCurve>; 2], check: Option<(f64, Nanos)>) -> Self {
        let fits_from = |size: f64| {
            let fits = |side: &Vec<&SizeCurve>| -> Vec<PowerFit> {
                side.iter().filter_map(|curve| curve.power_from(size)).collect()
            };
            curves.each_ref().map(fits)
        };
        let fits = fits_from(0.0);
        // Where a curve bends, noise decides from which size on it is fitted, and that alone moves
        // the exponent. So a change is sure only if it is also there between the same sizes.
        let common = fits.iter().map(|fits| mean(fits, |fit| fit.from_size)).fold(0.0, f64::max);
        let verdict = match verdict_of(&fits) {
            Verdict::Same => Verdict::Same,
            verdict if verdict == verdict_of(&fits_from(common)) => verdict,
            _ => Verdict::Inconclusive,
        };
        // A phase also gets steeper when a linear part of it is made quicker, which is no failure.
        let largest = curves[1].iter().map(|curve| curve.largest_size()).fold(0.0, f64::max);
        let times_at = |size| fits.each_ref().map(|fits| mean(fits, |fit| fit.time_at(size)));
        let failed = check.is_some_and(|(percent, noise_floor)| {
            let (twice, ten_times) = (times_at(2.0 * largest), times_at(10.0 * largest));
            verdict == Verdict::Slower
                && fits[1].iter().any(PowerFit::is_superlinear)
                && twice[1] > twice[0] * (1.0 + percent / 100.0)
                && ten_times[1] - ten_times[0] >= noise_floor.0 as f64
        });
        let [old, new] = fits.each_ref().map(|fits| Exponent::of(fits));
        let change = old.zip(new).map(|(old, new)| rounded(new.exponent - old.exponent));
        Self { name: name.into(), old, new, change, verdict, failed }
    }
}

/// Takes each side's curves, with the names of their phases, and the check's threshold in percent
/// and its noise floor. Failures come first, and then the largest rises.
pub(crate) fn compare<'a>(
    sides: [impl Iterator<Item = &'a (String, SizeCurve)>; 2],
    check: Option<(f64, Nanos)>,
) -> Vec<ExponentChange> {
    let mut by_name: IndexMap<&str, [Vec<&SizeCurve>; 2]> = IndexMap::new();
    for (side, curves) in sides.into_iter().enumerate() {
        for (name, curve) in curves {
            by_name.entry(name).or_default()[side].push(curve);
        }
    }
    let rows = by_name.iter().map(|(name, curves)| ExponentChange::new(name, curves, check));
    let mut rows: Vec<ExponentChange> = rows.collect();
    let key = |row: &ExponentChange| match row.verdict {
        _ if row.failed => 200.0 + row.change.unwrap_or(0.0),
        Verdict::Slower => 100.0 + row.change.unwrap_or(0.0),
        Verdict::Faster => 50.0 - row.change.unwrap_or(0.0),
        Verdict::Same | Verdict::Inconclusive => row.change.map_or(-1.0, f64::abs),
    };
    rows.sort_by(|a, b| key(b).total_cmp(&key(a)));
    rows
}
