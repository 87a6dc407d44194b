//! A phase's times against sizes on logarithmic axes, ready for the screen or the page to draw.

use super::phases::{Outlier, PhaseGrowth};

/// Straight pieces in the fit's curve.
const PIECES: u32 = 32;

#[derive(Clone, Copy, Debug)]
pub struct LogAxis {
    /// The decimal logarithms of its ends.
    low: f64,
    high: f64,
}

impl LogAxis {
    fn around(values: impl Iterator<Item = f64> + Clone) -> Self {
        let low = values.clone().fold(f64::MAX, f64::min).log10();
        let high = values.fold(1.0, f64::max).log10();
        // It is always long enough to have a tick.
        let margin = (0.03 * (high - low)).max(0.3 - (high - low) / 2.0);
        Self { low: low - margin, high: high + margin }
    }

    /// Where a value lies, from 0 to 1.
    fn place(&self, value: f64) -> f64 {
        (value.log10() - self.low) / (self.high - self.low)
    }

    /// At most so many round values, with their places.
    pub fn ticks(&self, most: usize) -> Vec<(u64, f64)> {
        let powers = (0..19).map(|power| 10_u64.pow(power));
        let ticks = powers.flat_map(|it| [it, 3 * it]).map(|it| (it, self.place(it as f64)));
        let mut ticks: Vec<_> = ticks.filter(|(_, place)| (0.0..=1.0).contains(place)).collect();
        if ticks.len() > most {
            ticks.retain(|(value, _)| value % 3 != 0);
        }
        let step = ticks.len().div_ceil(most.max(1)).max(1);
        ticks.into_iter().step_by(step).collect()
    }
}

/// Places run from (0, 0), for the smallest and quickest, to (1, 1).
#[derive(Clone, Debug)]
pub struct Plot {
    pub sizes: LogAxis,
    /// In nanoseconds.
    pub times: LogAxis,
    /// Each stands for some runs that were alike, and has their number.
    pub points: Vec<((f64, f64), f64)>,
    /// The fit, over the sizes that it holds for.
    pub curve: Vec<(f64, f64)>,
    /// In the order in which they were given.
    pub outliers: Vec<(f64, f64)>,
}

impl Plot {
    /// `None` if all sizes were 0.
    pub fn new(growth: &PhaseGrowth, outliers: &[Outlier]) -> Option<Self> {
        let outliers = outliers.iter().map(|it| (it.size as f64, it.time.0 as f64));
        let points = growth.points.iter().map(|point| (point.size, point.time));
        let all = points.clone().chain(outliers.clone());
        let sizes = LogAxis::around(all.clone().map(|(size, _)| size));
        let times = LogAxis::around(all.map(|(_, time)| time));
        let place = |(size, time)| (sizes.place(size), times.place(time).clamp(0.0, 1.0));
        let smallest = points.clone().map(|(size, _)| size).reduce(f64::min)?;
        let curve = growth.fit.iter().flat_map(|fit| {
            let (from, to) = (fit.from_size.max(smallest), growth.largest_fitted());
            let size = move |piece| from * (to / from).powf(f64::from(piece) / f64::from(PIECES));
            (0..=PIECES).map(size).map(|size| (size, fit.time_at(size)))
        });
        Some(Self {
            sizes,
            times,
            points: points.map(place).zip(growth.points.iter().map(|point| point.runs)).collect(),
            curve: curve.map(place).collect(),
            outliers: outliers.map(place).collect(),
        })
    }
}
