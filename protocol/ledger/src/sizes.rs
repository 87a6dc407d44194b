//! The times of functions' runs against their sizes, as a sparse histogram on two logarithmic axes.
//!
//! Every sized run is in it, whether or not its function has a row. A bin keeps the sums of its
//! runs, so it stands for one point (their mean size and mean time), and bins simply add up.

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

impl Timed {
    /// A number of 33 bits that sorts as this does. One word is quickest to compare and to hash.
    #[inline(always)]
    fn number(self) -> u64 {
        match self {
            Self::Phase(phase) => u64::from(phase.0),
            Self::Run(path) => u64::from(path.0) | 1 << 32,
        }
    }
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

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.runs = self.runs.saturating_add(other.runs);
        self.size_min = self.size_min.min(other.size_min);
        self.size_max = self.size_max.max(other.size_max);
        self.size_sum = self.size_sum.saturating_add(other.size_sum);
        self.time += other.time;
    }

    /// Adds this to the bins of one function, which are in order and do not tell times apart.
    pub fn add_to_function(self, bins: &mut Vec<Self>) {
        let key = |bin: &Self| bin.timed.number() << 8 | u64::from(quarter_octave(bin.size_max));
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

/// A number below 256 that rises by 4 each time that `value` doubles.
#[inline]
fn quarter_octave(value: u64) -> u32 {
    let shift = (value | 4).ilog2() - 2;
    4 * shift + (value >> shift) as u32
}

/// When it is full, its bins become twice as wide, so that no run is left out.
#[derive(Clone, Debug)]
pub struct SizeHistogram {
    /// By [`Self::key`].
    bins: HashMap<u64, SizeBin>,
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

    /// Empties it, and keeps room for about as many bins as it had.
    pub fn take_bins(&mut self) -> Vec<SizeBin> {
        let bins: Vec<_> = self.bins.drain().map(|(_, bin)| bin).collect();
        self.bins.shrink_to(2 * bins.len());
        self.doublings = 0;
        bins
    }

    #[inline(always)]
    pub fn add(&mut self, bin: SizeBin) {
        match self.bins.get_mut(&self.key(&bin)) {
            Some(known) => known.add(&bin),
            None => self.add_new(bin),
        }
    }

    /// A large histogram does not stay in the processor's cache. So some bins are first looked up in
    /// a tight loop, in which their cache misses overlap.
    pub fn add_all(&mut self, bins: &[SizeBin]) {
        const BATCH: usize = 64;
        for batch in bins.chunks(BATCH) {
            let mut keys = [0; BATCH];
            keys.iter_mut().zip(batch).for_each(|(key, bin)| *key = self.key(bin));
            let known = keys[..batch.len()].iter().filter_map(|key| self.bins.get(key));
            std::hint::black_box(known.fold(0, |all, bin| all ^ bin.runs ^ bin.time.0));
            batch.iter().for_each(|&bin| self.add(bin));
        }
    }

    #[inline(never)]
    fn add_new(&mut self, bin: SizeBin) {
        if self.bins.len() < self.most_bins {
            self.bins.insert(self.key(&bin), bin);
        } else if self.doublings < COARSEST {
            self.doublings += 1;
            for bin in std::mem::take(&mut self.bins).into_values().chain([bin]) {
                self.add(bin);
            }
        }
    }

    /// What the bin times and its place on both axes.
    #[inline(always)]
    fn key(&self, bin: &SizeBin) -> u64 {
        let mean_time = if bin.runs > 1 { bin.time.0 / bin.runs } else { bin.time.0 };
        let place = |value| u64::from(quarter_octave(value) >> self.doublings);
        bin.timed.number() << 16 | place(bin.size_max) << 8 | place(mean_time)
    }
}
