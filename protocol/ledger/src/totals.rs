//! The sums kept for a path and for a function. The same types carry a change and a whole.

use std::cmp::Ordering;
use std::ops::{AddAssign, Sub};

use crate::ids::{CounterId, PathId, WorkerId};
use crate::index::KeyHash;
use crate::limits::FUNCTION_PATHS;
use crate::measure::Measures;
use crate::quality::Quality;
use crate::sizes::SizeBin;
use crate::units::{Bytes, Nanos};

/// What accrues to the innermost span alone, and so adds up over any set of paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Spans begun.
    pub count: u64,
    pub self_time: Nanos,
    pub alloc_bytes: Bytes,
    pub alloc_count: u64,
}

impl Cost {
    /// Adds spans and self time of one worker. Its self times never overlap, so they cannot add up
    /// to more than a time can hold, and the cheaper addition will do.
    #[inline(always)]
    pub(crate) fn add_spans(&mut self, count: u64, self_time: Nanos) {
        self.count = self.count.wrapping_add(count);
        self.self_time = Nanos(self.self_time.0.wrapping_add(self_time.0));
    }
}

impl AddAssign for Cost {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.self_time += other.self_time;
        self.alloc_bytes += other.alloc_bytes;
        self.alloc_count = self.alloc_count.saturating_add(other.alloc_count);
    }
}

impl Sub for Cost {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_sub(other.count),
            self_time: self.self_time - other.self_time,
            alloc_bytes: self.alloc_bytes - other.alloc_bytes,
            alloc_count: self.alloc_count.saturating_sub(other.alloc_count),
        }
    }
}

/// The sums for one path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PathTimes {
    pub cost: Cost,
    /// Time with this path open.
    pub total: Nanos,
    /// The part of `total` spent inside another span of the same phase. A phase's own total is
    /// the sum of `total - recursive` over the paths that end in it.
    pub recursive: Nanos,
    /// The longest span, open ones included.
    pub max: Nanos,
    /// The quality of the times. The count is exact whatever this says.
    pub quality: Quality,
    /// Durations are known but their nesting is not, so there is no self time.
    pub is_self_unknown: bool,
}

impl PathTimes {
    /// This path's part of its phase's total.
    pub fn phase_total(&self) -> Nanos {
        self.total - self.recursive
    }
}

impl AddAssign for PathTimes {
    fn add_assign(&mut self, other: Self) {
        self.cost += other.cost;
        self.total += other.total;
        self.recursive += other.recursive;
        self.max = self.max.max(other.max);
        self.quality = self.quality.combine(other.quality);
        self.is_self_unknown |= other.is_self_unknown;
    }
}

/// The sums for one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionTimes {
    pub cost: Cost,
    pub total: Nanos,
    /// The lengths of the runs that were inside another run of the same function. `total` counts
    /// that time once, so the lengths of all runs add up to `total + recursive`.
    pub recursive: Nanos,
    /// The longest single run, open ones included.
    pub max: Nanos,
    /// Where `cost` went, in order of path. Here `count` is that of the path's spans.
    pub paths: Vec<(PathId, Cost)>,
    /// In order of counter.
    pub counters: Vec<(CounterId, u64)>,
    /// Its runs that had a size. See [`SizeBin::add_to_function`].
    pub sizes: Vec<SizeBin>,
    pub measures: Measures,
    /// The quality of the times that were measured. Whether some are missing is for the table of
    /// functions to say.
    pub quality: Quality,
}

impl FunctionTimes {
    /// Adds to the breakdown only.
    pub fn add_path(&mut self, path: PathId, cost: Cost) {
        let at = self.place_of(path);
        self.paths[at].1 += cost;
    }

    /// As [`Self::add_path`], for one worker's spans and their time. `guess` is where the path was
    /// in the breakdown that was last added to. That is mostly right, since a program's functions
    /// go through the same phases.
    #[inline(always)]
    pub(crate) fn add_spans(&mut self, path: PathId, count: u64, time: Nanos, guess: &mut usize) {
        if let Some((_, cost)) = self.paths.get_mut(*guess).filter(|own| own.0 == path) {
            cost.add_spans(count, time);
        } else if self.paths.len() < self.paths.capacity() && self.can_append(path) {
            *guess = self.paths.len();
            self.paths.push((path, Cost { count, self_time: time, ..Cost::default() }));
        } else {
            *guess = self.add_unguessed_spans(path, count, time);
        }
    }

    #[cold]
    fn add_unguessed_spans(&mut self, path: PathId, count: u64, time: Nanos) -> usize {
        let at = self.place_of(path);
        self.paths[at].1.add_spans(count, time);
        at
    }

    #[inline(always)]
    fn can_append(&self, path: PathId) -> bool {
        self.paths.len() < FUNCTION_PATHS && self.paths.last().is_none_or(|last| last.0 < path)
    }

    /// Where a path is in the breakdown, which gains an entry if need be.
    #[inline(never)]
    fn place_of(&mut self, path: PathId) -> usize {
        let find = |path| self.paths.binary_search_by_key(&path, |&(path, _)| path);
        let found = if self.can_append(path) { Err(self.paths.len()) } else { find(path) };
        let (path, place) = match found {
            Err(_) if self.paths.len() >= FUNCTION_PATHS => (PathId::OTHER, find(PathId::OTHER)),
            place => (path, place),
        };
        place.unwrap_or_else(|at| {
            self.paths.insert(at, (path, Cost::default()));
            at
        })
    }

    pub fn merge(&mut self, other: &Self) {
        self.cost += other.cost;
        self.total += other.total;
        self.recursive += other.recursive;
        self.max = self.max.max(other.max);
        self.measures += &other.measures;
        self.quality = self.quality.combine(other.quality);
        // A stream may hold any breakdown, so one is copied only if it is as this would have made it.
        let is_fit =
            || other.paths.len() <= FUNCTION_PATHS && other.paths.is_sorted_by(|a, b| a.0 < b.0);
        if self.paths.is_empty() && is_fit() {
            self.paths.reserve_exact(other.paths.len());
            self.paths.extend_from_slice(&other.paths);
        } else {
            // Both are in order, so the next path is mostly the next one here too.
            let mut at = 0;
            for &(path, cost) in &other.paths {
                if self.paths.get(at).is_none_or(|own| own.0 != path) {
                    at = self.place_of(path);
                }
                self.paths[at].1 += cost;
                at += 1;
            }
        }
        for &(counter, value) in &other.counters {
            add_count(&mut self.counters, counter, value);
        }
        for bin in &other.sizes {
            bin.add_to_function(&mut self.sizes);
        }
    }

    /// What its lists of paths, counters and sizes take.
    pub(crate) fn breakdown_bytes(&self) -> usize {
        size_of_val(&*self.paths) + size_of_val(&*self.counters) + size_of_val(&*self.sizes)
    }

    /// Zeroes the sums and keeps the buffers.
    #[inline]
    pub fn clear(&mut self) {
        (self.cost, self.total, self.recursive, self.max, self.quality) = Default::default();
        self.measures.clear();
        self.paths.clear();
        self.counters.clear();
        self.sizes.clear();
    }
}

/// Adds to a list of values kept in order of counter.
#[inline]
pub fn add_count(counts: &mut Vec<(CounterId, u64)>, counter: CounterId, value: u64) {
    let sum = entry_of(counts, counter);
    *sum = sum.saturating_add(value);
}

/// The value of a key in a list that is kept in order of key, which gains an entry if need be.
#[inline]
pub(crate) fn entry_of<K: Copy + Ord, V: Default>(list: &mut Vec<(K, V)>, key: K) -> &mut V {
    // Keys mostly come in order.
    let at = match list.last().map(|last| last.0.cmp(&key)) {
        Some(Ordering::Equal) => list.len() - 1,
        Some(Ordering::Greater) => {
            list.binary_search_by_key(&key, |entry| entry.0).unwrap_or_else(|at| {
                list.insert(at, (key, V::default()));
                at
            })
        }
        Some(Ordering::Less) | None => {
            list.push((key, V::default()));
            list.len() - 1
        }
    };
    &mut list[at].1
}

/// What the process's RSS did while something ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RssSeen {
    /// The sum of its shares of the rises between samples. A rise is shared out by page faults where
    /// those are known, and otherwise by the time that each ran.
    pub growth: Bytes,
    pub peak: Bytes,
}

impl AddAssign for RssSeen {
    fn add_assign(&mut self, other: Self) {
        self.growth += other.growth;
        self.peak = self.peak.max(other.peak);
    }
}

/// What one worker added to one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionChange {
    pub worker: WorkerId,
    pub name: String,
    pub times: FunctionTimes,
    /// The sender is sure that this is the function's first change.
    pub first: bool,
}

/// A change to a function on its way from a tally, which reuses its buffers, to a table.
pub struct Changed<'a> {
    pub change: &'a mut FunctionChange,
    pub name_hash: KeyHash,
    /// The table's admission filter has given the function a row, so the table need not decide again.
    pub is_admitted: bool,
}

impl<'a> From<&'a mut FunctionChange> for Changed<'a> {
    fn from(change: &'a mut FunctionChange) -> Self {
        Self { name_hash: KeyHash::of(&*change.name), change, is_admitted: false }
    }
}

/// Everything known of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionTotal {
    pub name: String,
    pub times: FunctionTimes,
    /// The first workers that ran it.
    pub workers: Vec<WorkerId>,
    pub rss: RssSeen,
}
