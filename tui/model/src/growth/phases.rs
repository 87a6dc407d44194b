//! The curves of a whole run, and how far a function lies from them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use phasetop_ledger::catalog::Catalog;
use phasetop_ledger::name::NO_PHASE;
use phasetop_ledger::sizes::{SizeBin, SizeHistogram, Timed};
use phasetop_ledger::totals::FunctionTimes;
use phasetop_ledger::{Nanos, PathId, PhaseId};

use super::curve::{RunPoint, SizeCurve};
use super::fit::{NoFit, PowerFit};

/// A function is an outlier in a phase if it took this many times what its size predicts.
const OUTLIER_FACTOR: f64 = 3.0;
/// An interrupt or a few page faults can add this much to any run.
const LEAST_EXCESS: Nanos = Nanos(500_000);

#[derive(Clone, Debug)]
pub struct PhaseGrowth {
    /// `None` stands for the whole time of the runs that had no phase.
    pub phase: Option<PhaseId>,
    pub fit: Result<PowerFit, NoFit>,
    /// The runs of functions that had a size and spent time in the phase, and that time.
    pub runs: u64,
    pub time: Nanos,
    pub size_min: u64,
    pub size_max: u64,
    pub(super) points: Vec<RunPoint>,
    pub(crate) curve: SizeCurve,
}

impl PhaseGrowth {
    pub fn name<'a>(&self, names: &'a Catalog) -> &'a str {
        self.phase.map_or(NO_PHASE, |phase| names.phase_name(phase))
    }

    /// The longest time among the runs that may share a bin with one of this size.
    fn longest_near(&self, size: f64) -> Nanos {
        let near = self.points.iter().filter(|point| (0.8..1.25).contains(&(point.size / size)));
        Nanos(near.map(|point| point.time).fold(0.0, f64::max) as u64)
    }

    /// The largest size, unless a few runs at the large end were too quick to be fitted.
    pub fn largest_fitted(&self) -> f64 {
        self.curve.to_size.unwrap_or(self.size_max as f64)
    }

    /// What the fit gives for a function of so many times the largest size.
    pub fn time_at_largest(&self, times: f64) -> Option<Nanos> {
        Some(Nanos(self.fit.ok()?.time_at(times * self.largest_fitted()) as u64))
    }
}

/// A function that is far slower in a phase than its size predicts. The figures are means over its runs.
#[derive(Clone, Debug)]
pub struct Outlier {
    pub function: String,
    pub phase: PhaseId,
    pub size: u64,
    pub time: Nanos,
    pub predicted: Nanos,
    /// Of all its runs together.
    pub excess: Nanos,
}

#[derive(Clone, Debug, Default)]
pub struct Growth {
    phases: Vec<PhaseGrowth>,
    whole_runs: HashMap<PathId, SizeCurve>,
}

/// The largest size of a function's runs. A size that may still change counts only if there is no other.
pub fn size_of_function(sizes: &[SizeBin]) -> Option<u64> {
    sizes.iter().map(|bin| (bin.runs > 0, bin.size_max)).max().map(|(_, size)| size)
}

impl Growth {
    pub(crate) fn new(histogram: &SizeHistogram) -> Self {
        let mut by_timed: BTreeMap<Timed, (SizeBin, Vec<RunPoint>)> = BTreeMap::new();
        for bin in histogram.bins() {
            let (sum, points) = (by_timed.entry(bin.timed))
                .or_insert_with(|| (SizeBin { runs: 0, time: Nanos::ZERO, ..bin }, Vec::new()));
            sum.add(&bin);
            points.extend(RunPoint::of(&bin));
        }
        let mut growth = Self::default();
        for (timed, (SizeBin { runs, time, size_min, size_max, .. }, mut points)) in by_timed {
            let curve = SizeCurve::through(&mut points);
            if let Timed::Run(path) = timed {
                growth.whole_runs.insert(path, curve.clone());
            }
            let phase = match timed {
                // `(other)` stands for many phases.
                Timed::Phase(phase) if phase != PhaseId::OTHER => Some(phase),
                // Beside the phases, which sort first, it gets a row only if that says something.
                Timed::Run(PathId::ROOT) if growth.phases.is_empty() || curve.power().is_some() => {
                    None
                }
                Timed::Phase(_) | Timed::Run(_) => continue,
            };
            let fit = curve.fit;
            growth.phases.push(PhaseGrowth {
                phase,
                fit,
                runs,
                time,
                size_min,
                size_max,
                points,
                curve,
            });
        }
        growth.phases.sort_by_cached_key(|row| {
            std::cmp::Reverse((row.time_at_largest(10.0), row.curve.power().is_some(), row.time))
        });
        growth
    }

    /// Every phase that ran in a function with a size. Those with a fit come first, in the order of
    /// what they would take for a function of ten times the largest size.
    pub fn phases(&self) -> &[PhaseGrowth] {
        &self.phases
    }

    /// Whether any whole run of a function had a size.
    pub(crate) fn has_runs(&self) -> bool {
        !self.whole_runs.is_empty()
    }

    /// The row of the path's innermost phase.
    pub fn of_path(&self, names: &Catalog, path: PathId) -> Option<&PhaseGrowth> {
        self.of_phase((path != PathId::ROOT).then(|| names.phase_of(path)))
    }

    pub fn of_phase(&self, phase: Option<PhaseId>) -> Option<&PhaseGrowth> {
        self.phases.iter().find(|row| row.phase == phase)
    }

    /// The nanoseconds that a function's runs took, less what their sizes predict. `None` if there
    /// is no prediction for any of them.
    pub fn excess(&self, sizes: impl IntoIterator<Item = SizeBin>) -> Option<i64> {
        let excess = |bin: SizeBin| {
            let (Timed::Run(path), Some(point)) = (bin.timed, RunPoint::of(&bin)) else {
                return None;
            };
            let predicted = self.whole_runs.get(&path)?.predict(point.size)?.scaled(point.runs);
            Some((bin.time.0 as f64 - predicted.0 as f64) as i64)
        };
        sizes.into_iter().filter_map(excess).reduce(i64::saturating_add)
    }

    /// `None` unless the function is an outlier in this phase.
    pub(crate) fn outlier(
        &self,
        names: &Catalog,
        (function, times): (&str, &FunctionTimes),
        growth: &PhaseGrowth,
    ) -> Option<Outlier> {
        let phase = growth.phase?;
        let is_in_phase = |path| names.ancestry(path).any(|path| names.phase_of(path) == phase);
        let in_phase = times.paths.iter().filter(|(path, _)| is_in_phase(*path));
        let time = in_phase.map(|(_, cost)| cost.self_time).reduce(|a, b| a + b)?;
        // Where each run is one pass, only the runs of this pass can have had the phase.
        let is_of_pass = |bin: &SizeBin| matches!(bin.timed, Timed::Run(path) if is_in_phase(path));
        let has_passes = times.sizes.iter().any(is_of_pass);
        let bins = || times.sizes.iter().filter(|bin| !has_passes || is_of_pass(bin));
        let (mut runs, mut sizes, mut predicted, mut most) = (0.0, 0.0, Nanos::ZERO, Nanos::ZERO);
        for point in bins().filter_map(RunPoint::of) {
            predicted += growth.curve.predict(point.size)?.scaled(point.runs);
            most += growth.longest_near(point.size).scaled(point.runs);
            (runs, sizes) = (runs + point.runs, sizes + point.runs * point.size);
        }
        // The breakdown also has the waits for a CPU and the runs with no size. The phase gets only
        // as much of that time as the function's excess and the phase's own bins account for.
        let doubtful = times.cost.self_time - times.sizes.iter().map(|bin| bin.time).sum();
        let explained = predicted + Nanos(self.excess(bins().copied())?.max(0) as u64);
        let time = explained.min(most).clamp(time - doubtful, time);
        let excess = time - predicted;
        (time >= predicted.scaled(OUTLIER_FACTOR) && excess >= LEAST_EXCESS).then(|| Outlier {
            function: function.into(),
            phase,
            size: (sizes / runs).round() as u64,
            time: time.scaled(1.0 / runs),
            predicted: predicted.scaled(1.0 / runs),
            excess,
        })
    }
}
