//! The runs of one phase, or of one kind of whole run: their fit, and the time that a size predicts.

use phasetop_ledger::Nanos;
use phasetop_ledger::sizes::SizeBin;

use super::fit::{NoFit, PowerFit, SizeClass, fit, median, refit, rough_fit};

/// So many runs of one size tell its typical time, whatever a few of them took.
const ENOUGH_RUNS: f64 = 5.0;
/// Runs that share a bin may differ by about this much, on the logarithmic axis.
const SCATTER_IN_A_BIN: f64 = 0.06;

/// The mean size and the mean time of some runs that were alike.
#[derive(Clone, Copy, Debug)]
pub struct RunPoint {
    pub size: f64,
    pub time: f64,
    pub runs: f64,
    has_one_size: bool,
    /// There are four classes for each doubling of the size.
    class: u32,
}

impl RunPoint {
    /// `None` if it has no place on logarithmic axes.
    pub fn of(bin: &SizeBin) -> Option<Self> {
        let runs = bin.runs as f64;
        // The sum may have saturated.
        let size = (bin.size_sum as f64 / runs).max(bin.size_min as f64);
        (bin.runs > 0 && size >= 1.0).then(|| Self {
            size,
            time: (bin.time.0 as f64 / runs).max(1.0),
            runs,
            has_one_size: bin.size_min == bin.size_max,
            class: (4.0 * size.log2()) as u32,
        })
    }
}

#[derive(Clone, Debug)]
pub struct SizeCurve {
    pub fit: Result<PowerFit, NoFit>,
    /// The largest size that the fit holds for, if a few larger runs were far quicker than it says.
    pub to_size: Option<f64>,
    /// The logarithms of sizes and of their typical times, in order.
    typical: Vec<(f64, f64)>,
    /// What was fitted.
    classes: Vec<SizeClass>,
}

impl SizeCurve {
    pub fn through(points: &mut [RunPoint]) -> Self {
        points.sort_by(|a, b| {
            let by_time = a.time.total_cmp(&b.time).then(a.size.total_cmp(&b.size));
            a.class.cmp(&b.class).then(by_time)
        });
        let classes = classes_of(points);
        let steady = rough_fit(&classes).map(|rough| classes_of(&without_stalls(points, rough)));
        let mut steady = steady.unwrap_or_else(|| classes.clone());
        let mut fit = fit(&steady);
        // Whole classes of an exponential can pass for stalls, and leave too few sizes.
        if matches!(fit, Err(NoFit::NarrowSizes | NoFit::FewSizes)) {
            (steady, fit) = (classes.clone(), self::fit(&classes));
        }
        let mut to_size = None;
        if fit == Err(NoFit::NoPower) {
            if let Some((power, giants)) = fit_without_quick_giants(&steady) {
                let smallest_giant = steady[giants].size.exp();
                let sizes = points.iter().map(|point| point.size);
                to_size = sizes.filter(|&size| size < 0.99 * smallest_giant).reduce(f64::max);
                steady.truncate(giants);
                fit = Ok(power);
            } else if let Some(bound) = lower_bound(&steady) {
                fit = Err(NoFit::Steep(bound));
            }
        }
        let typical = classes.iter().enumerate().filter_map(|(at, class)| {
            let time = match fit {
                _ if class.runs >= 4.0 * ENOUGH_RUNS => class.time,
                Ok(fit) if class.size.exp() >= fit.from_size => fit.time_at(class.size.exp()).ln(),
                _ if class.runs >= ENOUGH_RUNS => class.time,
                _ => from_neighbours(&classes, at)?,
            };
            Some((class.size, time))
        });
        Self { typical: typical.collect(), fit, to_size, classes: steady }
    }

    /// The fit, or a lower bound where the time is too steep for one.
    pub fn power(&self) -> Option<PowerFit> {
        match self.fit {
            Ok(power) | Err(NoFit::Steep(power)) => Some(power),
            Err(_) => None,
        }
    }

    /// The same for only the runs of at least this size. `None` if they are too few.
    pub fn power_from(&self, size: f64) -> Option<PowerFit> {
        let power = self.power()?;
        if size <= power.from_size || power.is_lower_bound() {
            return Some(power);
        }
        // The typical size of a class differs a little from one run of a program to the next.
        let first = self.classes.partition_point(|class| class.size < size.ln() - 0.05);
        refit(&self.classes[first..], power)
    }

    pub fn largest_size(&self) -> f64 {
        self.classes.last().map_or(0.0, |class| class.size.exp())
    }

    /// What a typical run of this size takes. `None` if too few runs were of about that size.
    pub fn predict(&self, size: f64) -> Option<Nanos> {
        if self.to_size.is_some_and(|largest| size > 1.2 * largest) {
            return None;
        }
        let size = size.max(1.0).ln();
        let (first, last) = (self.typical.first()?, self.typical.last()?);
        // The fit, if there is one, also holds a little beyond the sizes that it has seen.
        let reach = if self.fit.is_ok() { f64::INFINITY } else { 0.25 };
        if size < first.0 - reach || size > last.0 + reach {
            return None;
        }
        let next = self.typical.partition_point(|point| point.0 < size);
        let next = next.max(1).min(self.typical.len() - 1);
        let (a, b) = (self.typical[next.saturating_sub(1)], self.typical[next]);
        let slope = if b.0 > a.0 { (b.1 - a.1) / (b.0 - a.0) } else { 0.0 };
        // Two noisy points may lie close together, which matters only beyond them.
        let (a, slope) = match size {
            _ if size > b.0 => (b, slope.clamp(0.0, 3.0)),
            _ if size < a.0 => (a, slope.clamp(0.0, 3.0)),
            _ => (a, slope),
        };
        Some(Nanos((a.1 + slope * (size - a.0)).exp() as u64))
    }
}

/// A huge function may be trivial, as a table of data is, and then says nothing of the others. Gives
/// the fit without a few such runs at the large end, and the position of their first class.
fn fit_without_quick_giants(classes: &[SizeClass]) -> Option<(PowerFit, usize)> {
    const MOST_CLASSES: usize = 3;
    const MOST_SHARE: f64 = 0.025;
    let runs = |classes: &[SizeClass]| classes.iter().map(|class| class.runs).sum::<f64>();
    (0..classes.len()).rev().take(MOST_CLASSES).find_map(|first| {
        let (others, giants) = classes.split_at(first);
        let power = (runs(giants) <= MOST_SHARE * runs(classes)).then(|| fit(others))?.ok()?;
        let is_quick = |class: &SizeClass| 2.0 * class.time.exp() < power.time_at(class.size.exp());
        giants.iter().all(is_quick).then_some((power, first))
    })
}

/// For runs that no power fits. An exponential shows in small steps of size. A quadratic whose curve
/// is bent by a cache needs larger ones.
fn lower_bound(classes: &[SizeClass]) -> Option<PowerFit> {
    steep_end(classes, 0.2, 2.5).or_else(|| steep_end(classes, 0.5, 1.7))
}

/// A lower bound on the exponent, if the time outgrows the size in each of the last few steps of
/// size, which are logarithms. Neither a single jump nor a stall does that, and noise seldom.
fn steep_end(classes: &[SizeClass], least_step: f64, least_mean_exponent: f64) -> Option<PowerFit> {
    const STEPS: usize = 4;
    let largest = *classes.last()?;
    let (mut upper, mut exponent) = (largest, f64::INFINITY);
    for _ in 0..STEPS {
        let lower = *classes.iter().rfind(|class| class.size <= upper.size - least_step)?;
        exponent = exponent.min((upper.time - lower.time) / (upper.size - lower.size));
        upper = lower;
    }
    let kinks = classes.windows(3).map(|it| (it[0].time - 2.0 * it[1].time + it[2].time).abs());
    let by_noise = 5.0 * median(kinks.collect());
    let least_rise = by_noise.max(least_mean_exponent * (largest.size - upper.size));
    let is_steep = largest.time - upper.time > least_rise;
    let bound = PowerFit::at_least(exponent, largest, upper.size.exp());
    (is_steep && bound.is_superlinear()).then_some(bound)
}

fn classes_of(points: &[RunPoint]) -> Vec<SizeClass> {
    points.chunk_by(|a, b| a.class == b.class).map(middle_half).collect()
}

/// Leaves out the runs that lie far above the curve, up to about the largest size at which some run
/// lies on it. The largest classes have too few runs to outvote a stall. But a stall only ever adds
/// time, so one run on the curve shows that it does not bend there.
fn without_stalls(points: &[RunPoint], rough: PowerFit) -> Vec<RunPoint> {
    const LEAST_STALL: f64 = 0.5;
    let above = |point: &RunPoint| (point.time / rough.time_at(point.size)).ln();
    let stall = LEAST_STALL.max(5.0 * median(points.iter().map(|it| above(it).abs()).collect()));
    let on_curve = points.iter().filter(|point| above(point) < stall / 2.0);
    let reach = 1.3 * on_curve.map(|point| point.size).fold(0.0, f64::max);
    points.iter().copied().filter(|point| above(point) < stall || point.size > reach).collect()
}

/// The mean of the runs that are neither in the quickest nor in the slowest quarter. `points` are in
/// order of time.
fn middle_half(points: &[RunPoint]) -> SizeClass {
    let runs: f64 = points.iter().map(|point| point.runs).sum();
    let left_out = ((runs + 1.0) / 4.0).floor();
    let (mut class, mut before) = (SizeClass { size: 0.0, time: 0.0, runs, scatter: None }, 0.0);
    let (mut quickest, mut slowest) = (f64::MAX, 0.0);
    for point in points {
        let inside = (before + point.runs).min(runs - left_out) - left_out.max(before);
        let share = inside.max(0.0) / (runs - 2.0 * left_out);
        class.size += share * point.size.ln();
        class.time += share * point.time.ln();
        before += point.runs;
        if share > 0.0 {
            (quickest, slowest) = (quickest.min(point.time), point.time);
        }
    }
    // The middle half of a normal distribution is 1.35 standard deviations wide.
    let scatter = ((slowest / quickest).ln() / 1.35).max(SCATTER_IN_A_BIN);
    let has_one_size = points.iter().all(|it| it.has_one_size && it.size == points[0].size);
    class.scatter = (has_one_size && runs >= ENOUGH_RUNS).then_some(scatter);
    class
}

/// A class's typical time, by the median line through it and its four nearest classes.
fn from_neighbours(classes: &[SizeClass], at: usize) -> Option<f64> {
    let near = &classes[at.saturating_sub(2).min(classes.len().checked_sub(5)?)..][..5];
    let slope = |(a, b): (&SizeClass, &SizeClass)| (b.time - a.time) / (b.size - a.size);
    let pairs = (1..5).flat_map(|apart| near.iter().zip(&near[apart..]));
    let (slope, size) = (median(pairs.map(slope).collect()), classes[at].size);
    // Classes that lie close together say nothing of one that is far from them.
    let distance = median(near.iter().map(|class| (size - class.size).abs()).collect());
    (distance < 1.5).then(|| {
        median(near.iter().map(|class| class.time + slope * (size - class.size)).collect())
    })
}
