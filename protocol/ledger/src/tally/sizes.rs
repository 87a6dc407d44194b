//! Measures single runs of functions that have a size, and puts them into bins by phase.
//!
//! A worker's [`RunMeter`] finds the self time that each run spent in each path. A [`RunBinner`], of
//! which a process has one, joins the stretches of runs that were suspended, and turns paths into phases.

use std::collections::BTreeMap;

use crate::catalog::Catalog;
use crate::limits::Retention;
use crate::sizes::{SizeBin, SizeHistogram, Timed};
use crate::suspension::Part;
use crate::totals::{FunctionChange, entry_of};
use crate::{Nanos, PathId, PhaseId};

/// Runs that are nested deeper than this are not measured.
const DEEPEST: usize = 1024;
/// A worker sends its ended runs early once they have this many times in paths.
const BATCH_TIMES: usize = 2048;
/// Past this many suspended runs, the one that began first is given up.
const SUSPENDED_RUNS: usize = 4096;

/// What is known of one run, or of one stretch of a run that can be suspended.
#[derive(Clone, Debug, Default)]
struct MeasuredRun {
    size: Option<u64>,
    /// The lowest of the paths in which a span began.
    first_path: Option<PathId>,
    /// Nanoseconds of self time, in order of path. A wait for a CPU may be taken off before the time
    /// that it is part of has been added.
    times: Vec<(PathId, i64)>,
}

impl MeasuredRun {
    #[inline(always)]
    fn add(&mut self, path: PathId, time: i64) {
        *entry_of(&mut self.times, path) += time;
    }

    #[inline(always)]
    fn note_begun(&mut self, path: PathId) {
        self.first_path = Some(self.first_path.map_or(path, |first| first.min(path)));
    }

    fn times(&self) -> impl Iterator<Item = (PathId, Nanos)> + '_ {
        self.times.iter().map(|&(path, time)| (path, Nanos(time.max(0) as u64)))
    }

    fn whole(&self) -> Option<SizeBin> {
        let around = self.times.first().map_or(PathId::ROOT, |&(path, _)| path);
        let timed = Timed::Run(self.first_path.unwrap_or(around));
        Some(SizeBin::of_run(timed, self.size?, self.times().map(|(_, time)| time).sum()))
    }
}

/// Identifies an open run: its position in the stack of functions, and its start.
pub(super) type RunPlace = (usize, Nanos);

#[derive(Debug, Default)]
pub(super) struct OpenRun {
    run: MeasuredRun,
    /// `None` if some of the run's time is not known.
    start: Option<Nanos>,
    /// The sum of the self times, with the waits for a CPU.
    elapsed: Nanos,
}

impl OpenRun {
    /// Adds spans and self time in a path.
    #[inline(always)]
    pub fn credit(&mut self, path: PathId, count: u64, time: Nanos) {
        if count > 0 {
            self.run.note_begun(path);
        }
        self.run.add(path, time.0 as i64);
        self.elapsed += time;
    }
}

/// What a worker sends to the binner.
#[derive(Debug, Default)]
pub struct EndedRuns {
    /// Each run's whole, and how many of `times` are its own.
    runs: Vec<(SizeBin, usize)>,
    times: Vec<(PathId, Nanos)>,
    stretches: Vec<(Part, String, MeasuredRun)>,
    /// When each run that will not be resumed again began, and how many stretches it had.
    ends: Vec<(Nanos, u64)>,
}

/// Until a worker's first size this follows no push or pop. It only keeps what a flush takes from the
/// innermost run, in case that is given a size later.
#[derive(Debug, Default)]
pub(super) struct RunMeter {
    pub is_on: bool,
    open: Vec<OpenRun>,
    pub ended: EndedRuns,
}

impl RunMeter {
    #[inline]
    pub fn begin(&mut self, (depth, start): RunPlace) {
        if (self.open.len()..DEEPEST).contains(&depth) {
            self.open.resize_with(depth + 1, OpenRun::default);
        }
        if let Some(open) = self.open.get_mut(depth) {
            open.run.times.clear();
            (open.run.size, open.run.first_path) = (None, None);
            (open.start, open.elapsed) = (Some(start), Nanos::ZERO);
        }
    }

    #[inline(always)]
    pub fn find(&mut self, place @ (depth, start): RunPlace) -> Option<&mut OpenRun> {
        if !self.is_on && self.open.get(depth).is_none_or(|open| open.start != Some(start)) {
            self.begin(place);
        }
        self.open.get_mut(depth).filter(|open| open.start == Some(start))
    }

    /// Starts to follow pushes and pops. The innermost run has been credited up to `time`, and is kept
    /// only if all of its time, and nothing else, was credited to it.
    pub fn turn_on(&mut self, place @ (depth, start): RunPlace, time: Nanos) {
        let is_whole = self.find(place).is_some_and(|open| open.elapsed == time - start);
        for (at, open) in self.open.iter_mut().enumerate() {
            open.start = open.start.filter(|_| is_whole && at == depth);
        }
        self.is_on = true;
    }

    /// Leaves a wait for a CPU out of the innermost run.
    pub fn preempted(&mut self, place: RunPlace, path: PathId, time: Nanos) {
        if let Some(open) = self.find(place) {
            open.run.add(path, -(time.0 as i64));
        }
    }

    /// Ends a run, which must have been credited, and gives its bin if it was a whole one with a size.
    pub fn end(&mut self, place: RunPlace, size: Option<u64>) -> Option<SizeBin> {
        self.find(place)?.run.size = size;
        let run = &self.open[place.0].run;
        let whole = run.whole()?;
        self.ended.times.extend(run.times());
        self.ended.runs.push((whole, run.times.len()));
        Some(whole)
    }

    /// Ends one stretch of a run, which must have been credited.
    pub fn suspend(&mut self, place: RunPlace, size: Option<u64>, part: Part, name: &str) {
        if let Some(open) = self.find(place) {
            let run = MeasuredRun { size, ..open.run.clone() };
            self.ended.stretches.push((part, name.to_owned(), run));
        }
    }

    pub fn end_suspended(&mut self, began: Nanos, stretches: u64) {
        self.ended.ends.push((began, stretches));
    }
}

impl EndedRuns {
    pub(super) fn len(&self) -> usize {
        self.runs.len() + self.times.len() + self.stretches.len() + self.ends.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= BATCH_TIMES
    }

    pub(super) fn clear(&mut self) {
        self.runs.clear();
        self.times.clear();
        self.stretches.clear();
        self.ends.clear();
    }
}

/// The stretches of a run that have come so far. Workers report in any order.
#[derive(Debug, Default)]
struct SuspendedRun {
    run: MeasuredRun,
    name: String,
    stretches: u64,
    /// How many stretches there were, once the run has ended.
    expected: Option<u64>,
}

#[derive(Debug)]
pub struct RunBinner {
    new: SizeHistogram,
    /// By the moment at which each began.
    suspended: BTreeMap<Nanos, SuspendedRun>,
    /// By the phase's id: its time in the run that is being binned, and the latest path that added to
    /// it, which is the root if none has.
    phase_times: Vec<(Nanos, PathId)>,
    /// The phases that have a time there.
    phases: Vec<PhaseId>,
}

impl Default for RunBinner {
    fn default() -> Self {
        let new = SizeHistogram::new(Retention::PROBE.size_bins);
        Self { new, suspended: BTreeMap::new(), phase_times: Vec::new(), phases: Vec::new() }
    }
}

impl RunBinner {
    /// Gives the changes to the functions whose suspended runs have now become whole.
    pub fn add(&mut self, ended: &EndedRuns, names: &Catalog) -> Vec<FunctionChange> {
        self.phase_times.resize(names.phases().len(), (Nanos::ZERO, PathId::ROOT));
        let mut rest = ended.times.as_slice();
        for &(whole, count) in &ended.runs {
            let times;
            (times, rest) = rest.split_at(count);
            self.bin(whole, times.iter().copied(), names);
        }
        let mut changes = Vec::new();
        for (part, name, stretch) in &ended.stretches {
            let known = self.suspended.entry(part.began).or_default();
            known.name.clone_from(name);
            known.stretches += 1;
            known.run.size = stretch.size.or(known.run.size);
            stretch.first_path.inspect(|&path| known.run.note_begun(path));
            for &(path, time) in &stretch.times {
                known.run.add(path, time);
            }
            changes.extend(self.bin_if_whole(part.began, names));
        }
        for &(began, stretches) in &ended.ends {
            self.suspended.entry(began).or_default().expected = Some(stretches);
            changes.extend(self.bin_if_whole(began, names));
        }
        while self.suspended.len() > SUSPENDED_RUNS {
            self.suspended.pop_first();
        }
        changes
    }

    /// The bins of the runs that have been added since the last call.
    pub fn take_bins(&mut self) -> Vec<SizeBin> {
        self.new.take_bins()
    }

    fn bin_if_whole(&mut self, began: Nanos, names: &Catalog) -> Option<FunctionChange> {
        self.suspended.get(&began).filter(|known| known.expected == Some(known.stretches))?;
        let SuspendedRun { run, name, .. } = self.suspended.remove(&began)?;
        let whole = run.whole()?;
        self.bin(whole, run.times(), names);
        let mut change = FunctionChange { name, ..FunctionChange::default() };
        whole.add_to_function(&mut change.times.sizes);
        Some(change)
    }

    #[inline(always)]
    fn bin(
        &mut self,
        whole: SizeBin,
        times: impl Iterator<Item = (PathId, Nanos)>,
        names: &Catalog,
    ) {
        for (path, time) in times {
            for phase in names.ancestry(path).map(|path| names.phase_of(path)) {
                let (sum, latest) = &mut self.phase_times[phase.0 as usize];
                match std::mem::replace(latest, path) {
                    PathId::ROOT => {
                        *sum = time;
                        self.phases.push(phase);
                    }
                    // A phase that is inside itself has this path's time already.
                    latest if latest == path => {}
                    _ => *sum += time,
                }
            }
        }
        let size = whole.size_max;
        self.new.add(SizeBin::of_run(whole.timed, size, whole.time));
        for &phase in &self.phases {
            let (time, latest) = &mut self.phase_times[phase.0 as usize];
            *latest = PathId::ROOT;
            self.new.add(SizeBin::of_run(Timed::Phase(phase), size, *time));
        }
        self.phases.clear();
    }
}
