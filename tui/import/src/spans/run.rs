//! An imported run: its workers and their spans.

use std::num::NonZeroU32;

use phasetop_ledger::build::{Dependency, GraphSource, JobPool};
use phasetop_ledger::import::ImportMethod;
use phasetop_ledger::name_table::NameTable;
use phasetop_ledger::{Bytes, Pid};

use super::notes::Notes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(NonZeroU32);

impl Name {
    pub fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// Each distinct text of a trace, kept once.
#[derive(Debug)]
pub struct Names(NameTable);

impl Default for Names {
    fn default() -> Self {
        Self(NameTable::new(usize::MAX))
    }
}

impl Names {
    #[inline]
    pub fn intern(&mut self, text: &str) -> Name {
        Name::at(self.0.intern(text) as usize - 1)
    }

    pub fn text(&self, name: Name) -> &str {
        self.0.name(name.0.get())
    }

    /// In the order of [`Name::index`].
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, text)| text)
    }

    /// Adds another table's texts, and returns their names here, in that table's order.
    pub fn absorb(&mut self, other: Self) -> Vec<Name> {
        other.iter().map(|text| self.intern(text)).collect()
    }

    pub fn count(&self) -> usize {
        self.0.next_id() as usize - 1
    }
}

/// Nanoseconds on the input's own clock, which may start anywhere.
pub type InputTime = i64;

/// One process's RSS at some moments, in any order.
pub type RssReadings = Vec<(InputTime, Bytes)>;

/// Time that a worker spent in a phase, on a function, or both. A run holds all its spans at
/// once, so this is kept to 24 bytes.
#[derive(Clone, Copy, Debug)]
pub struct ImportedSpan {
    pub start: InputTime,
    pub end: InputTime,
    pub phase: Option<Name>,
    pub function: Option<Name>,
}

#[derive(Debug, Default)]
pub struct ImportedWorker {
    pub name: String,
    pub pid: Option<Pid>,
    /// Ordered by start, with parents before their children.
    pub spans: Vec<ImportedSpan>,
    /// The start and the end of each span that never ended, and was only given an end.
    pub unclosed: Vec<(InputTime, InputTime)>,
    /// What to add to the spans' moments, to put them on the clock of the whole run.
    pub shift: InputTime,
    /// Whether nested spans name again the function that is already open, as each pass of a
    /// compiler does. If not, a span within one of the same function is a recursive call.
    pub repeats_functions: bool,
    /// How finely its times are written. Spans that overlap by no more than this only seem to.
    pub resolution: InputTime,
    pub counters: Vec<(String, u64)>,
    pub gauges: Vec<(String, Levels)>,
}

/// The moments at which a gauge was set, in any order, and its levels.
pub type Levels = Vec<(InputTime, f64)>;

impl ImportedWorker {
    /// The start of its first span and the end of its last, on the run's clock.
    pub fn lifetime(&self) -> Option<(InputTime, InputTime)> {
        let (start, end) =
            (self.spans.first()?.start, self.spans.iter().map(|span| span.end).max()?);
        Some((start.saturating_add(self.shift), end.saturating_add(self.shift)))
    }
}

/// One point of an arrow that leads from a span to another that had to wait for it.
#[derive(Clone, Copy, Debug)]
pub struct Flow {
    /// The same for all points of one arrow. It may be used again once that arrow has ended.
    pub id: u32,
    pub point: FlowPoint,
    /// A position in [`ImportedRun::workers`].
    pub worker: usize,
    pub time: InputTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowPoint {
    /// The arrow starts in the span that encloses this point.
    Start,
    /// It passes through the enclosing span.
    Step,
    /// It ends in the enclosing span.
    EndInEnclosing,
    /// It ends in the worker's next span to begin.
    EndInNext,
}

/// The content of one file, or of all those in a folder.
#[derive(Debug, Default)]
pub struct ImportedRun {
    pub workers: Vec<ImportedWorker>,
    pub rss: Vec<RssReadings>,
    /// When its clock read zero, since the Unix epoch.
    pub epoch: Option<InputTime>,
    pub notes: Notes,
    pub is_cut_off: bool,
    pub reading: ImportMethod,
    /// Whether each worker stands for one file of a build folder.
    pub workers_are_files: bool,
    /// Empty unless the run is a build, or has dependencies between its spans.
    pub jobs: ImportedJobs,
    /// In the file's order.
    pub flows: Vec<Flow>,
}

impl ImportedRun {
    /// Moves the run from one table of names to another.
    pub fn rename(&mut self, new_name: impl Fn(Name) -> Name) {
        for job in &mut self.jobs.list {
            job.name = new_name(job.name);
        }
        for span in self.workers.iter_mut().flat_map(|worker| &mut worker.spans) {
            (span.phase, span.function) = (span.phase.map(&new_name), span.function.map(&new_name));
        }
    }
}

/// A job of an imported build, from which the model finds the critical path. Its times
/// are nanoseconds on the clock of the whole run.
#[derive(Clone, Debug)]
pub struct ImportedJob {
    pub name: Name,
    pub start: InputTime,
    pub end: InputTime,
    /// A job's id is its position in [`ImportedJobs::list`]. `None` if its dependencies are unknown.
    pub needs: Option<Vec<Dependency>>,
}

#[derive(Debug, Default)]
pub struct ImportedJobs {
    pub source: GraphSource,
    pub list: Vec<ImportedJob>,
    /// What each step needs that takes no time. Their ids follow those of the jobs.
    pub joins: Vec<Vec<Dependency>>,
    pub pools: foldhash::HashMap<phasetop_ledger::JobId, JobPool>,
}
