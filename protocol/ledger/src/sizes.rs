//! The times of functions' runs against their sizes, as a sparse histogram on two logarithmic axes.
//!
//! Every sized run is in it, whether or not its function has a row. A bin keeps the sums of its
//! runs, so it stands for one point (their mean size and mean time), and bins simply add up.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::ids::{PathId, PhaseId};
use crate::limits::FUNCTION_SIZE_BINS;
use crate::units::Nanos;

/// A histogram stops coarsening when a bin is this many doublings wider than at first.
const COARSEST: u32 = 4;

/// Which of a run's times a bin holds. Neither includes the functions inside the run, or time
/// spent waiting for a CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timed {
    /// All of its time in this phase, and in the phases inside that.
    Phase(PhaseId),
    /// Its whole time. The path tells what kind of work the run was: it is the first path that
    /// began in the run, or else the one around it. Where each run is one pass over a function, a
    /// run is thus compared only with other runs of that pass.
    Run(PathId),
}

/// Runs of about the same size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeBin {
    pub timed: Timed,
    /// In a function's own bins it is 0 if only the size is known, as of a run that has not ended.
    pub runs: u64,
    pub size_min: u64,
    pub size_max: u64,
    /// The sums over the runs.
    pub size_sum: u64,
    pub time: Nanos,
}

impl SizeBin {
    pub fn of_run(timed: Timed, size: u64, time: Nanos) -> Self {
        Self { timed, runs: 1, size_min: size, size_max: size, size_sum: size, time }
    }

    /// Says only that a function had this size.
    pub fn untimed(size: u64) -> Self {
        Self { runs: 0, size_sum: 0, ..Self::of_run(Timed::Run(PathId::ROOT), size, Nanos::ZERO) }
    }

    pub fn add(&mut self, other: &Self) {
        self.runs = self.runs.saturating_add(other.runs);
        self.size_min = self.size_min.min(other.size_min);
        self.size_max = self.size_max.max(other.size_max);
        self.size_sum = self.size_sum.saturating_add(other.size_sum);
        self.time += other.time;
    }

    /// Adds this to the bins of one function, which are in order and do not tell times apart.
    pub fn add_to_function(self, bins: &mut Vec<Self>) {
        let key = |bin: &Self| (bin.timed, quarter_octave(bin.size_max));
        match bins.binary_search_by_key(&key(&self), key) {
            Ok(at) => bins[at].add(&self),
            Err(at) if bins.len() < FUNCTION_SIZE_BINS => {
                // Most functions have only one, and there may be millions of them.
                bins.reserve_exact(usize::from(bins.is_empty()));
                bins.insert(at, self);
            }
            // Past the cap, only the size is kept, in a bin that sorts first.
            Err(_) if bins[0].runs == 0 => bins[0].add(&Self::untimed(self.size_max)),
            Err(_) => bins.insert(0, Self::untimed(self.size_max)),
        }
    }
}

/// About `4 · log2(value)`.
fn quarter_octave(value: u64) -> u32 {
    match value.checked_ilog2() {
        Some(octave @ 2..) => 4 * octave + (value >> (octave - 2) & 3) as u32,
        _ => 2 * value as u32,
    }
}

/// When it is full, its bins become twice as wide, so that no run is left out.
#[derive(Clone, Debug)]
pub struct SizeHistogram {
    bins: HashMap<(Timed, u32, u32), SizeBin>,
    most_bins: usize,
    doublings: u32,
}

impl SizeHistogram {
    pub fn new(most_bins: usize) -> Self {
        Self { bins: HashMap::default(), most_bins, doublings: 0 }
    }

    /// In no order.
    pub fn bins(&self) -> impl ExactSizeIterator<Item = SizeBin> + '_ {
        self.bins.values().copied()
    }

    pub fn add(&mut self, bin: SizeBin) {
        if self.bins.len() >= self.most_bins && self.doublings < COARSEST {
            self.doublings += 1;
            for bin in std::mem::take(&mut self.bins).into_values() {
                self.insert(bin);
            }
        }
        self.insert(bin);
    }

    fn insert(&mut self, bin: SizeBin) {
        let mean_time = if bin.runs > 1 { bin.time.0 / bin.runs } else { bin.time.0 };
        let [size, time] = [bin.size_max, mean_time].map(|it| quarter_octave(it) >> self.doublings);
        let has_room = self.bins.len() < self.most_bins;
        match self.bins.entry((bin.timed, size, time)) {
            Entry::Occupied(mut known) => known.get_mut().add(&bin),
            Entry::Vacant(place) if has_room => _ = place.insert(bin),
            Entry::Vacant(_) => {}
        }
    }
}
