//! What the model holds. The other modules change it, or ask questions of it.

use std::sync::{Arc, OnceLock};

use phasetop_ledger::Nanos;
use phasetop_ledger::catalog::Catalog;
use phasetop_ledger::limits::Retention;
use phasetop_ledger::location::Locations;

use super::answers::Answers;
use super::index::StreamIndex;
use super::older_recordings::Translator;
use super::process::{Keeping, Process};
use super::source::{SourceRun, Sources};
use super::span_store::SpanStore;
use super::warning_list::WarningList;
use crate::build::{BuildAnalysis, BuildLog};
use crate::growth::Growth;
use crate::profile::Profile;
use crate::range::{Edges, TimeRange};

/// The analyses of the sources' builds.
#[derive(Debug)]
pub(super) struct Builds {
    /// One for each source that has jobs.
    pub each: Vec<BuildAnalysis>,
    /// All of them side by side, unless there is exactly one.
    pub together: Option<BuildAnalysis>,
    /// The logs of all sources as one, where there are several sources or a range.
    pub log: BuildLog,
    /// An edge of the range cuts through some job.
    pub has_cut_jobs: bool,
    pub are_jobs_functions: bool,
    /// The moment of the run at which this was worked out.
    pub as_of: Nanos,
}

#[derive(Debug)]
pub(super) struct FittedGrowth {
    pub growth: Growth,
    /// The moment of the run at which to fit again. `None` for the next tick.
    pub kept_until: Option<Nanos>,
}

/// What is worked out when it is first asked for, and kept until it is outdated.
#[derive(Clone, Debug, Default)]
pub(super) struct Derived {
    pub builds: OnceLock<Arc<Builds>>,
    pub growth: OnceLock<Arc<FittedGrowth>>,
    /// The samples of several sources together.
    pub profile: OnceLock<Arc<Profile>>,
    /// Any event outdates these.
    pub answers: OnceLock<Arc<Answers>>,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub names: Catalog,
    pub(super) locations: Locations,
    pub(super) sources: Sources,
    /// Those of all sources, in the order of their first message. Each knows its source.
    pub(super) processes: Vec<Process>,
    pub(super) index: StreamIndex,
    pub(super) translator: Translator,
    pub(super) spans: SpanStore,
    pub(super) keeping: Keeping,
    pub(super) derived: Derived,
    /// The earliest start of any source, since the Unix epoch.
    pub(super) epoch: Option<Nanos>,
    /// The part of the run that the model takes in, unless it takes in all.
    pub(super) range: Option<TimeRange>,
    /// How exactly the range was cut out of the processes that have been merged.
    pub(super) merged_edges: Edges,
    /// The latest moment of the processes that were merged, or dropped for lying outside the range.
    pub(super) dropped_end: Nanos,
    pub(super) run_warnings: WarningList,
    pub failure: Option<String>,
    pub is_done: bool,
}

impl Model {
    /// Names the command that is about to be watched.
    pub fn set_command(&mut self, title: String) {
        self.sources[0].command = Some(title);
    }

    /// Lifts the limits on processes and single spans, for an export that must hold them all.
    /// Call it before the first event.
    pub fn keep_everything(&mut self) {
        (self.keeping.merges_ended, self.spans) = (false, SpanStore::unbounded());
    }

    /// A model that keeps each process apart, until [`Self::forget`] is called, and no single spans.
    pub fn of_totals(retention: Retention) -> Self {
        let keeping = Keeping { retention, pinned: Vec::new(), merges_ended: false };
        Self { keeping, spans: SpanStore::disabled(), ..Self::default() }
    }

    /// Names the functions that are never merged into `(other)`.
    pub fn pin(&mut self, functions: Vec<String>) {
        for process in &mut self.processes {
            process.ledger.functions.pin(functions.clone());
        }
        self.keeping.pinned = functions;
    }

    /// The single spans, with each stream's own ids and times. [`super::Worker::spans`] gives them
    /// with the model's.
    pub fn span_store(&self) -> &SpanStore {
        &self.spans
    }

    /// Exchanges the store of single spans. A replay keeps many models of one run, and passes one
    /// store to whichever of them is shown.
    pub fn swap_span_store(&mut self, store: &mut SpanStore) {
        std::mem::swap(&mut self.spans, store);
    }

    pub(super) fn answers(&self) -> &Answers {
        self.derived.answers.get_or_init(Arc::default)
    }

    /// The one source, or the several that are shown together.
    pub fn sources(&self) -> &[SourceRun] {
        &self.sources[usize::from(self.sources.only().is_none())..]
    }

    pub(super) fn source_of(&self, process: &Process) -> &SourceRun {
        &self.sources[process.source.0]
    }

    /// Each source that has a stream, with its processes.
    pub(super) fn processes_by_source(&self) -> Vec<(&SourceRun, Vec<&Process>)> {
        let mut all: Vec<_> = self.sources.iter().map(|source| (source, Vec::new())).collect();
        for process in &self.processes {
            all[process.source.0].1.push(process);
        }
        all.retain(|(source, processes)| source.tree.is_some() || !processes.is_empty());
        all
    }

    /// Where a process's moment 0 lies in the run.
    pub fn offset(&self, process: &Process) -> Nanos {
        self.moment_of(process.started())
    }

    /// Where a start since the Unix epoch lies in the run. An unknown one lies at the run's start.
    pub(super) fn moment_of(&self, started: Option<Nanos>) -> Nanos {
        started.zip(self.epoch).map_or(Nanos::ZERO, |(started, epoch)| started - epoch)
    }

    /// In the order of their first message.
    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// The trees of the commands that have probes under them, and then [`Self::processes`].
    pub fn streams(&self) -> impl Iterator<Item = &Process> + Clone {
        self.trees().chain(&self.processes)
    }
}
