//! What each message does to a ledger, in a probe and in a viewer alike.

use super::function_batch::FunctionBatch;
use super::inconsistent::Inconsistent;
use super::state::Ledger;
use crate::histogram::Histogram;
use crate::limits::FUNCTION_PATHS;
use crate::message::{MeasureChanges, Message, Origin, PathChanges, ProcessSample, Spans, Work};
use crate::page_faults::FaultCount;
use crate::{Bytes, Nanos, PathId, WorkerId};

impl Ledger {
    /// As [`Self::apply`], for a message that is outside any snapshot and uses only ids that have been
    /// named. A probe's own messages are like that.
    pub fn apply_trusted(&mut self, message: Message) -> Result<(), Inconsistent> {
        match message {
            // The source belongs to the run, and not to one stream.
            Message::Source(_) => {}
            Message::Hello(hello) => self.hello = Some(hello),
            Message::Tick(time) => self.close_interval(time),
            Message::End(()) => self.is_finished = true,

            Message::Phase(phase) => require(self.names.learn_phase(&phase), "phase")?,
            Message::Path(path) => require(self.names.learn_path(&path), "path")?,
            Message::Counter(counter) => require(self.names.learn_counter(&counter), "counter")?,
            Message::Worker(name) => self.workers.introduce(&name),
            Message::Resource((id, name)) => {
                require(self.resources.names.learn(id.0, &name), "resource")?
            }
            Message::Gauge((id, name)) => require(self.gauges.names.learn(id.0, &name), "gauge")?,
            Message::WaitPhase(phase) => _ = self.names.mark_wait(phase),
            Message::Location(location) => _ = self.locations.learn(location),
            Message::Capabilities(capabilities) => self.capabilities = capabilities,

            Message::Sample(sample) => self.open_interval(sample),
            Message::Processors(processors) => self.processors = Some(processors),
            Message::Progress(progress) => self.progress = progress,
            Message::Paths(changes) => self.add_paths(&changes)?,
            Message::Counts(changes) => {
                for (path, counter, value) in changes.rows {
                    self.workers.add_count(changes.worker, path, counter, value)?;
                }
            }
            Message::Function(mut change) => {
                self.function_batch(change.worker).add(&(&mut change).into());
            }
            Message::Measures(changes) => self.add_measures(&changes)?,
            Message::PageFaults(faults) => self.rss_shares.report(faults),
            Message::Sizes(bins) => self.sizes.add_all(&bins),
            Message::Spans(spans) => self.add_spans(spans)?,
            Message::OpenSpans(stacks) => {
                let worker = self.workers.get(stacks.worker)?;
                worker.stacks = stacks;
            }
            Message::Work(work) => self.add_work(&work)?,
            Message::GaugeReadings(readings) => {
                for (gauge, reading) in readings {
                    require(self.gauges.add(gauge, reading), "gauge")?;
                }
            }
            Message::ResourceUse(changes) => {
                for change in changes {
                    self.resources.add_use(change);
                }
            }
            Message::Conflicts(conflicts) => {
                for (conflict, time) in conflicts {
                    self.resources.add_conflict(conflict, time);
                }
            }
            Message::WaitPeriods((id, periods)) => self.workers.add_wait_periods(id, &periods)?,
            Message::LockState(state) => self.resources.state = state,
            Message::Need(Some(need)) => self.needs.add(need),
            Message::Need(None) => self.needs.mark_incomplete(),
            Message::Verbose(line) => self.verbose.push(line),
            Message::VerboseDropped(lines) => self.verbose.note_dropped(lines),
            Message::Warning(warning) => self.warnings.add(&warning.text, warning.count),
            Message::FunctionsThinned(()) => self.functions.mark_thinned(),
            Message::EventsLost(()) => self.has_lost_events = true,

            Message::FunctionTotal((total, is_exact)) => self.functions.replace(total, is_exact),
            Message::PathDetail(detail) => {
                let total = grown_to(&mut self.paths, detail.path.index());
                (total.durations, total.rss.seen) = (detail.durations, detail.rss);
            }
            Message::PhaseRss((phase, seen)) => {
                grown_to(&mut self.phase_rss, phase.index()).seen = seen;
            }
            Message::RssHistory(points) => {
                for point in points {
                    self.rss.push(point);
                }
            }
            Message::RssShares(shares) => {
                for share in shares {
                    self.rss_shares.push(share);
                }
            }
            Message::Timeline(timeline) => {
                for slice in timeline.slices {
                    self.workers.add_slice(timeline.worker, slice)?;
                }
            }
            Message::Heap(contexts) => {
                self.heap.extend(contexts.into_iter().map(|context| (context.path, context)));
            }
            Message::Import(fact) => self.imported.add(*fact, self.retention.functions),

            // These say where a stream or a snapshot is, or are about the run, or are requests.
            Message::Stream(_) | Message::Snapshot(()) | Message::Lost(()) => {}
            Message::Host(_) | Message::Run(_) | Message::Build(_) => {}
            Message::Sampling(_) | Message::Profile(_) | Message::ThreadStacks(_) => {}
            Message::Focus(_) | Message::Terminating(()) => {}
            Message::SpanQuestion(_) | Message::SpanAnswer(_) => {}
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

    fn open_interval(&mut self, sample: ProcessSample) {
        let by_faults = self.rss.open_interval(&self.sample, &sample).unwrap_or_default();
        self.rss_shares.open_interval(sample.time, by_faults);
        self.credit_waiting();
        self.now = self.now.max(sample.time);
        self.sample = sample;
    }

    fn close_interval(&mut self, time: Nanos) {
        self.now = self.now.max(time);
        self.ticks += 1;
        self.rss.close_interval(self.capabilities.credits_early_changes);
        for (faults, bytes) in self.rss_shares.close_interval() {
            self.add_rss_share(&faults, bytes);
        }
        self.warn_of_caps();
        if self.cpu.advance(self.now, self.sample.cpu) {
            self.workers.advance_cpu(self.now);
        }
    }

    fn add_spans(&mut self, spans: Spans) -> Result<(), Inconsistent> {
        let worker = self.workers.get(spans.worker)?;
        // An import is never joined late: its file can be read again.
        if self.hello.as_ref().is_none_or(|hello| hello.origin == Origin::Probe) {
            self.longest.offer(&spans);
        }
        if self.retention.fine_timeline {
            worker.fine_draft.note_spans(spans);
        }
        Ok(())
    }

    fn add_paths(&mut self, changes: &PathChanges) -> Result<(), Inconsistent> {
        let interval = self.rss.interval();
        for row in &changes.rows {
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

    fn add_measures(&mut self, changes: &MeasureChanges) -> Result<(), Inconsistent> {
        if !changes.own.is_empty() {
            self.workers.get(changes.worker)?.measures += &changes.own;
        }
        self.function_measures += &changes.functions;
        for (path, measures) in &changes.paths {
            grown_to(&mut self.paths, path.index()).measures += measures;
        }
        Ok(())
    }

    /// Gives some faults' share of the latest rise of RSS to their function, and to their path and
    /// all that are around it.
    fn add_rss_share(&mut self, faults: &FaultCount, bytes: Bytes) {
        if let Some(function) = &faults.function {
            self.functions.add_rss_growth(function, bytes);
        }
        if faults.path == PathId::ROOT {
            grown_to(&mut self.paths, PathId::ROOT.index()).rss.seen.growth += bytes;
        }
        let mut credited = Vec::new();
        for path in self.names.ancestry(faults.path) {
            grown_to(&mut self.paths, path.index()).rss.seen.growth += bytes;
            let phase = self.names.phase_of(path);
            if !credited.contains(&phase) {
                credited.push(phase);
                grown_to(&mut self.phase_rss, phase.index()).seen.growth += bytes;
            }
        }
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

    fn add_work(&mut self, work: &Work) -> Result<(), Inconsistent> {
        if self.retention.fine_timeline {
            // Fine slices go first, and then the one slice for the whole interval is left out.
            let worker = self.workers.get(work.worker)?;
            for slice in std::mem::take(&mut worker.fine_draft).into_slices(work, &worker.stacks) {
                self.workers.add_slice(work.worker, slice)?;
            }
        }
        self.function_cost += work.functions;
        self.now = self.now.max(work.until);
        if self.workers.close_interval(work)? {
            self.warnings.add("a worker that had ended was merged into the worker (other)", 1);
        }
        Ok(())
    }

    /// Warns of the caps that have been reached. Each warning is given only once, since a snapshot
    /// may have brought the same one from the sender's ledger.
    fn warn_of_caps(&mut self) {
        if std::mem::take(&mut self.functions.merged_paths) {
            self.warn_once(&format!(
                "a function ran in more than {FUNCTION_PATHS} paths: the rest are its (other)"
            ));
        }
        if std::mem::take(&mut self.workers.lacked_cells) {
            self.warn_once(
                "too many totals were kept by worker: the rest are the worker (other)'s",
            );
        }
        if std::mem::take(&mut self.workers.merged_counts) {
            self.warn_once(
                "counters were added to in too many paths: the rest are in the path (other)",
            );
        }
    }

    #[cold]
    fn warn_once(&mut self, text: &str) {
        if self.warnings.count(text).is_none() {
            self.warnings.add(text, 1);
        }
    }
}

pub(super) fn require(is_known: bool, what: &'static str) -> Result<(), Inconsistent> {
    if is_known { Ok(()) } else { Err(Inconsistent(what)) }
}

fn grown_to<T: Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if table.len() <= index {
        table.resize_with(index + 1, T::default);
    }
    &mut table[index]
}
