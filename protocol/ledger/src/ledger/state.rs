//! The ledger itself, and what each message does to it.

use super::cpu::CpuMeter;
use super::function_batch::FunctionBatch;
use super::functions::FunctionTable;
use super::inconsistent::{Inconsistent, require};
use super::longest::LongestSpans;
use super::needs::Needs;
use super::rss::{RssHistory, RssMeter};
use super::verbose::VerboseLog;
use super::workers::{Worker, Workers};
use crate::catalog::Catalog;
use crate::gauge::Gauges;
use crate::histogram::Histogram;
#[cfg(feature = "viewer")]
use crate::import::{ImportFact, ImportFacts};
use crate::limits::{FUNCTION_PATHS, Retention, WARNINGS};
use crate::location::Locations;
use crate::locks::Resources;
use crate::message::{
    Capabilities, HeapContext, Hello, MeasureChanges, Message, Origin, PathChanges, Processors,
    Sample, Subject, Warning, Work,
};
use crate::totals::{Cost, FunctionTimes, PathTimes, RssSeen};
use crate::{KeyHash, Measures, Nanos, PathId, PhaseId, ResourceId, SortedMap, WorkerId};

/// One path's sums over all workers.
#[derive(Clone, Debug, Default)]
pub struct PathTotal {
    pub times: PathTimes,
    pub durations: Histogram,
    pub measures: Measures,
    rss: RssMeter,
}

impl PathTotal {
    pub fn rss(&self) -> RssSeen {
        self.rss.seen
    }
}

#[derive(Clone, Debug)]
pub struct Ledger {
    retention: Retention,
    pub hello: Option<Hello>,
    /// Which source it is from, where several are shown together.
    pub source: Option<String>,
    pub capabilities: Capabilities,
    /// The names behind the ids that the rest of the ledger uses.
    pub names: Catalog,
    /// The latest moment that the stream has reached.
    pub now: Nanos,
    /// How many ticks there have been. Nothing is known before the first.
    pub ticks: u64,
    pub is_finished: bool,
    /// The probe had to leave out some events, so any total may be short.
    pub has_lost_events: bool,
    pub sample: Sample,
    pub rss: RssHistory,
    pub cpu: CpuMeter,
    pub functions: FunctionTable,
    /// What all functions cost, whether or not they have a row.
    pub function_cost: Cost,
    /// The measures of all functions, likewise.
    pub function_measures: Measures,
    pub heap: SortedMap<PathId, HeapContext>,
    pub longest: LongestSpans,
    pub verbose: VerboseLog,
    pub resources: Resources,
    pub gauges: Gauges,
    pub locations: Locations,
    pub processors: Option<Processors>,
    pub needs: Needs,
    #[cfg(feature = "viewer")]
    pub imported: ImportFacts,
    /// Each text, and how often it happened.
    pub warnings: SortedMap<String, u64>,
    paths: Vec<PathTotal>,
    phase_rss: Vec<RssMeter>,
    /// The paths that are owed a share of the rise in RSS, which the next sample will tell.
    waiting_paths: Vec<PathId>,
    /// What the histograms of all paths take.
    pub(super) histogram_bytes: usize,
    workers: Workers,
    /// A snapshot that is not whole yet.
    staged: Option<Box<Ledger>>,
}

impl Ledger {
    pub fn new(retention: Retention) -> Self {
        Self {
            retention,
            hello: None,
            source: None,
            capabilities: Capabilities::default(),
            names: Catalog::default(),
            now: Nanos::ZERO,
            ticks: 0,
            is_finished: false,
            has_lost_events: false,
            sample: Sample::default(),
            rss: RssHistory::new(retention.rss_points),
            cpu: CpuMeter::default(),
            functions: FunctionTable::new(&retention),
            function_cost: Cost::default(),
            function_measures: Measures::default(),
            heap: SortedMap::default(),
            longest: LongestSpans::default(),
            verbose: VerboseLog::new(retention.verbose_bytes),
            needs: Needs::new(retention.need_bytes),
            #[cfg(feature = "viewer")]
            imported: ImportFacts::default(),
            resources: Resources::new(retention.conflict_bytes),
            gauges: Gauges::new(retention.gauge_readings),
            locations: Locations::default(),
            processors: None,
            warnings: SortedMap::default(),
            paths: Vec::new(),
            phase_rss: Vec::new(),
            waiting_paths: Vec::new(),
            histogram_bytes: 0,
            workers: Workers::new(retention),
            staged: None,
        }
    }

    /// In order of id. Paths that were never used may be left out.
    pub fn paths(&self) -> impl Iterator<Item = (PathId, &PathTotal)> {
        self.names.paths().zip(&self.paths)
    }

    /// `None` if nothing has been added to the path.
    pub fn path(&self, path: PathId) -> Option<&PathTotal> {
        self.paths.get(path.index())
    }

    pub fn phase_rss(&self, phase: PhaseId) -> RssSeen {
        self.phase_rss.get(phase.index()).map(|meter| meter.seen).unwrap_or_default()
    }

    pub fn workers(&self) -> &SortedMap<WorkerId, Worker> {
        self.workers.all()
    }

    /// Whether part of a snapshot has come, and is held back until the rest does.
    pub fn is_mid_snapshot(&self) -> bool {
        self.staged.is_some()
    }

    /// What the functions without a row cost.
    pub fn other_functions(&self) -> Cost {
        self.function_cost - self.functions.cost()
    }

    pub fn apply(&mut self, message: Message) -> Result<(), Inconsistent> {
        // Names only ever grow, so they need not wait for a snapshot's end.
        self.learn_name(&message)?;
        if matches!(message, Message::Snapshot(())) {
            let (hello, names) = (self.hello.clone(), self.names.clone());
            self.staged = Some(Box::new(Self { hello, names, ..Self::new(self.retention) }));
            return Ok(());
        }
        let Some(staged) = &mut self.staged else { return self.apply_change(message) };
        let is_whole = matches!(message, Message::Tick(_));
        staged.apply(message)?;
        if let Some(staged) = self.staged.take_if(|_| is_whole) {
            let old = std::mem::replace(self, *staged);
            self.functions.inherit(old.functions);
            self.ticks += old.ticks;
            self.source = old.source;
        }
        Ok(())
    }

    /// As [`Self::apply`], for a stream that has no snapshots. A probe applies its own messages with
    /// this, so that it does not link the code that stages a snapshot.
    pub fn apply_live(&mut self, message: Message) -> Result<(), Inconsistent> {
        self.learn_name(&message)?;
        self.apply_change(message)
    }

    fn learn_name(&mut self, message: &Message) -> Result<(), Inconsistent> {
        match message {
            Message::Phase(phase) => require(self.names.learn_phase(phase), "phase"),
            Message::Path(path) => require(self.names.learn_path(path), "path"),
            Message::Counter(counter) => require(self.names.learn_counter(counter), "counter"),
            _ => Ok(()),
        }
    }

    fn apply_change(&mut self, message: Message) -> Result<(), Inconsistent> {
        match message {
            Message::Hello(hello) => self.hello = Some(hello),
            #[cfg(feature = "viewer")]
            Message::Source(name) => self.source = Some(crate::name::bounded(&name).into_owned()),
            Message::Capabilities(capabilities) => self.capabilities = capabilities,
            Message::Measures(changes) => self.add_measures(changes)?,
            Message::Location(location) => self.locations.learn(location),
            Message::WaitPhase(phase) => _ = self.names.mark_wait(phase),
            Message::Processors(processors) => self.processors = Some(processors),
            Message::Resource((id, name)) => {
                require(self.resources.names.learn(id.0, &name), "resource")?
            }
            Message::ResourceUse(changes) => {
                self.require_resources(changes.iter().map(|change| change.resource))?;
                for change in changes {
                    self.resources.add_use(change);
                }
            }
            Message::LockState(state) => {
                let members = || state.deadlocks.iter().flatten();
                let claims = || state.claims.iter().chain(members().map(|member| &member.wants));
                self.require_paths(claims().map(|claim| claim.path))?;
                self.require_resources(claims().map(|claim| claim.resource))?;
                self.require_resources(members().map(|member| member.holds))?;
                self.resources.state = state;
            }
            Message::Conflicts(conflicts) => {
                self.require_resources(conflicts.iter().map(|(conflict, _)| conflict.resource))?;
                for (conflict, time) in conflicts {
                    self.resources.add_conflict(conflict, time);
                }
            }
            Message::WaitPeriods((worker, periods)) => {
                self.workers.add_wait_periods(worker, periods)?
            }
            Message::Gauge((id, name)) => require(self.gauges.names.learn(id.0, &name), "gauge")?,
            Message::GaugeReadings(readings) => {
                for (gauge, reading) in readings {
                    require(self.gauges.add(gauge, reading), "gauge")?;
                }
            }
            Message::Worker(name) => self.workers.introduce(name),
            Message::Sample(sample) => {
                self.rss.open_interval(&self.sample, &sample);
                self.credit_waiting();
                self.now = self.now.max(sample.time);
                self.sample = sample;
            }
            Message::Paths(changes) => self.add_paths(changes)?,
            Message::Counts(changes) => {
                for (path, counter, value) in changes.rows {
                    self.require_paths([path])?;
                    require(self.names.has_counter(counter), "counter")?;
                    self.workers.add_count(changes.worker, path, counter, value)?;
                }
            }
            Message::Function(change) => {
                self.require_ids(&change.times)?;
                self.function_batch(change.worker).add(&change, KeyHash::of(&*change.name));
            }
            Message::Spans(spans) => {
                self.require_paths(spans.spans.iter().filter_map(|span| match span.subject {
                    Subject::Phase(path) => Some(path),
                    Subject::Function(_) => None,
                }))?;
                let worker = self.workers.get(spans.worker)?;
                // An import is never joined late: its file can be read again.
                if self.hello.as_ref().is_none_or(|hello| hello.origin == Origin::Probe) {
                    self.longest.offer(&spans);
                }
                worker.draft.note_spans(spans, &self.retention);
            }
            Message::Stacks(stacks) => {
                self.require_paths(stacks.phases.iter().map(|&(path, _)| path))?;
                let worker = self.workers.get(stacks.worker)?;
                worker.stacks = stacks;
            }
            Message::Work(work) => self.add_work(work)?,
            Message::Tick(time) => {
                self.now = self.now.max(time);
                self.ticks += 1;
                self.rss.close_interval(self.capabilities.credits_early_changes);
                self.warn_of_caps();
                if self.cpu.advance(self.now, self.sample.cpu) {
                    self.workers.advance_cpu(self.now);
                }
            }
            Message::End(()) => self.is_finished = true,
            Message::EventsLost(()) => self.has_lost_events = true,
            Message::Warning(warning) => self.warn(warning),
            Message::Verbose(line) => {
                self.require_paths([line.path])?;
                self.verbose.push(line);
            }
            Message::Need(Some(need)) => self.needs.add(need),
            Message::Need(None) => self.needs.mark_incomplete(),
            #[cfg(feature = "viewer")]
            Message::Import(fact) => {
                match &*fact {
                    ImportFact::File(file) => self.require_ids(&file.times)?,
                    ImportFact::StackId((path, _)) => self.require_paths([*path])?,
                    _ => {}
                }
                self.imported.add(*fact, self.retention.functions);
            }
            Message::VerboseDropped(lines) => self.verbose.note_dropped(lines),
            Message::FunctionsThinned(()) => self.functions.mark_thinned(),
            Message::FunctionTotal((total, is_exact)) => {
                self.require_ids(&total.times)?;
                self.functions.replace(total, is_exact);
            }
            Message::PathDetail(detail) => {
                self.require_paths([detail.path])?;
                let total = grown_to(&mut self.paths, detail.path.index());
                (total.durations, total.rss.seen) = (detail.durations, detail.rss);
            }
            Message::PhaseRss((phase, seen)) => {
                require(self.names.has_phase(phase), "phase")?;
                grown_to(&mut self.phase_rss, phase.index()).seen = seen;
            }
            Message::RssHistory(points) => {
                for point in points {
                    self.rss.push(point);
                }
            }
            Message::Timeline(timeline) => {
                self.require_paths(timeline.slices.iter().map(|slice| slice.path))?;
                self.workers.add_slices(timeline.worker, timeline.slices)?;
            }
            Message::Heap(contexts) => {
                self.require_paths(contexts.iter().map(|context| context.path))?;
                for context in contexts {
                    self.heap.insert(context.path, context);
                }
            }
            // These were handled in `apply`, or are about the run or a request and not about this
            // stream.
            Message::Phase(_) | Message::Path(_) | Message::Counter(_) | Message::Snapshot(()) => {}
            Message::SpanQuestion(_) | Message::SpanAnswer(_) => {}
            Message::Stream(_)
            | Message::Focus(_)
            | Message::Lost(())
            | Message::Terminating(()) => {}
            #[cfg(feature = "viewer")]
            Message::Sampling(_) | Message::Profile(_) | Message::ThreadStacks(_) => {}
            #[cfg(feature = "viewer")]
            Message::Host(_) | Message::Run(_) | Message::Build(_) => {}
        }
        Ok(())
    }

    /// For adding one worker's changes to functions, whose ids must be known to be good.
    pub fn function_batch(&mut self, worker: WorkerId) -> FunctionBatch<'_> {
        FunctionBatch {
            names: &self.names,
            table: &mut self.functions,
            draft: self.workers.get(worker).ok().map(|worker| &mut worker.draft),
            interval: self.rss.interval(),
        }
    }

    fn add_paths(&mut self, changes: PathChanges) -> Result<(), Inconsistent> {
        let interval = self.rss.interval();
        for row in changes.rows {
            self.require_paths([row.path])?;
            self.workers.add_path(changes.worker, row.path, row.times)?;
            let total = grown_to(&mut self.paths, row.path.index());
            total.times += row.times;
            let others = self.histogram_bytes.saturating_sub(total.durations.bytes());
            total.durations.merge(&row.durations);
            if others + total.durations.bytes() > self.retention.histogram_bytes {
                total.durations = Histogram::partial();
            }
            self.histogram_bytes = others + total.durations.bytes();
            if total.rss.credit(interval, row.times.total) {
                self.waiting_paths.push(row.path);
            }
            if row.path != PathId::ROOT {
                let phase = grown_to(&mut self.phase_rss, self.names.phase_of(row.path).index());
                // Whenever a phase's time waits, so does that of one of its paths.
                let _ = phase.credit(interval, row.times.phase_total());
            }
        }
        Ok(())
    }

    fn add_measures(&mut self, changes: MeasureChanges) -> Result<(), Inconsistent> {
        self.require_paths(changes.paths.iter().map(|(path, _)| *path))?;
        if !changes.own.is_empty() {
            self.workers.get(changes.worker)?.measures += &changes.own;
        }
        self.function_measures += &changes.functions;
        for (path, measures) in &changes.paths {
            grown_to(&mut self.paths, path.index()).measures += measures;
        }
        Ok(())
    }

    /// Shares out the latest rise of RSS to what was reported between the last tick and its sample.
    fn credit_waiting(&mut self) {
        let interval = self.rss.interval();
        for path in self.waiting_paths.drain(..) {
            self.paths[path.index()].rss.credit_waiting(interval);
            if path != PathId::ROOT {
                self.phase_rss[self.names.phase_of(path).index()].credit_waiting(interval);
            }
        }
        self.functions.credit_waiting(interval);
    }

    fn add_work(&mut self, work: Work) -> Result<(), Inconsistent> {
        self.function_cost += work.functions;
        self.now = self.now.max(work.until);
        if self.workers.close_interval(work)? {
            let text = "a worker that had ended was merged into the worker (other)".into();
            self.warn(Warning { text, count: 1 });
        }
        Ok(())
    }

    /// Warns of the caps that have been reached. Each warning is given only once, since a snapshot
    /// may have brought the same one from the sender's ledger.
    fn warn_of_caps(&mut self) {
        let of_paths = std::mem::take(&mut self.functions.merged_paths).then(|| {
            format!("a function ran in more than {FUNCTION_PATHS} paths: the rest are its (other)")
        });
        let of_cells = std::mem::take(&mut self.workers.lacked_cells).then(|| {
            "too many totals were kept by worker: the rest are the worker (other)'s".into()
        });
        let of_counts = std::mem::take(&mut self.workers.merged_counts).then(|| {
            "counters were added to in too many paths: the rest are in the path (other)".into()
        });
        for text in of_paths.into_iter().chain(of_cells).chain(of_counts) {
            if !self.warnings.contains_key(&text) {
                self.warn(Warning { text, count: 1 });
            }
        }
    }

    fn warn(&mut self, Warning { text, count }: Warning) {
        let has_room = self.warnings.len() < WARNINGS || self.warnings.contains_key(&text);
        let text = if has_room { text } else { "further warnings are not shown".into() };
        let seen = self.warnings.get_or_default(text);
        *seen = seen.saturating_add(count);
    }

    fn require_paths(&self, paths: impl IntoIterator<Item = PathId>) -> Result<(), Inconsistent> {
        require(paths.into_iter().all(|path| self.names.has_path(path)), "path")
    }

    fn require_resources(
        &self,
        mut ids: impl Iterator<Item = ResourceId>,
    ) -> Result<(), Inconsistent> {
        require(ids.all(|id| self.resources.names.has(id.0)), "resource")
    }

    fn require_ids(&self, times: &FunctionTimes) -> Result<(), Inconsistent> {
        self.require_paths(times.paths.iter().map(|&(path, _)| path))?;
        require(times.counters.iter().all(|&(id, _)| self.names.has_counter(id)), "counter")
    }
}

fn grown_to<T: Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if table.len() <= index {
        table.resize_with(index + 1, T::default);
    }
    &mut table[index]
}
