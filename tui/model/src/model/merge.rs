//! Merges processes that have ended into one named `(other)`, so that a long build's model stays
//! bounded. Their totals are kept. Their own rows, workers and timelines are not.

use std::collections::BTreeMap;

use foldhash::HashSet;
use phasetop_ledger::gauge::GaugeReading;
use phasetop_ledger::ledger::{Ledger, PathTotal};
use phasetop_ledger::limits::Retention;
use phasetop_ledger::message::{
    CountChanges, Hello, MeasureChanges, Origin, PathChange, PathChanges, PathDetail,
    ProcessSample, VerboseLine, Warning, Work, WorkerName,
};
use phasetop_ledger::resource::{Conflict, ResourceUse};
use phasetop_ledger::totals::{FunctionChange, FunctionTimes, FunctionTotal, RssSeen};
use phasetop_ledger::{Bytes, Message, Nanos, PathId, StreamId, WorkerId, name};
use phasetop_ledger::{GaugeId, ResourceId};

use super::process::Process;
use super::state::Model;
use super::status::Status;

/// Once more processes than this have ended, the older half of them is merged.
const MOST_ENDED: usize = 2048;
/// The same happens once the processes that have ended have more workers than this.
const MOST_ENDED_WORKERS: usize = 65_536;
/// Or once they hold about this many bytes, as compilers with a breakdown for each function do.
/// The functions of `(other)` may take as much again, past which their lighter half is dropped.
const MOST_ENDED_BYTES: usize = 256 << 20;
/// A process with fewer functions is not weighed, since the limit on processes bounds those.
const WEIGHED_FUNCTIONS: usize = 64;

/// Processes are merged only with those of their source that ended alike, so that no status is lost.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ExitKind {
    Whole,
    Short,
    CutOff,
}

const OUTCOMES: usize = 3;

impl Process {
    fn outcome(&self) -> ExitKind {
        match self.status() {
            Status::CutOff => ExitKind::CutOff,
            _ if self.is_short() => ExitKind::Short,
            _ => ExitKind::Whole,
        }
    }

    fn can_be_merged(&self) -> bool {
        self.is_closed && self.origin() == Origin::Probe && self.stream != self.merges_into()
    }

    /// Roughly the bytes that merging it would give back.
    fn bytes_to_free(&self) -> usize {
        let is_weighed = self.ledger.functions.rows().len() >= WEIGHED_FUNCTIONS;
        if is_weighed && self.can_be_merged() { self.ledger.snapshot_bytes() } else { 0 }
    }

    /// Each sum has a stream of its own, by which it is known again in a recording.
    fn merges_into(&self) -> StreamId {
        StreamId(u32::MAX - (self.source.0 * OUTCOMES + self.outcome() as usize) as u32)
    }
}

impl Model {
    pub(super) fn merge_ended_processes(&mut self) {
        if self.keeping.merges_ended {
            self.merge_to_fit(MOST_ENDED_BYTES);
        }
    }

    pub(super) fn merge_to_fit(&mut self, most_bytes: usize) {
        let mut left = self.index.closed;
        let mut bytes: usize = self.processes.iter().map(Process::bytes_to_free).sum();
        let is_heavy = bytes > most_bytes;
        if !is_heavy && left.streams <= MOST_ENDED && left.workers <= MOST_ENDED_WORKERS {
            return;
        }
        let mut ended: Vec<&Process> = Vec::new();
        for (_, processes) in self.processes_by_source() {
            // A source with few processes would lose their names, and gain nothing but their workers.
            if processes.len() > OUTCOMES || left.workers > MOST_ENDED_WORKERS {
                ended.extend(processes.into_iter().filter(|it| it.can_be_merged()));
            }
        }
        // Processes that were cut off are merged last, since their open spans explain a failure.
        // Where only a few fit, the longest are the ones to keep.
        ended.sort_by_key(|it| (it.status() == Status::CutOff, is_heavy.then_some(it.ledger.now)));
        let mut leaving = HashSet::default();
        for process in ended {
            let own_bytes = process.bytes_to_free();
            let frees_bytes = is_heavy && own_bytes > 0 && bytes > most_bytes / 2;
            if frees_bytes || left.streams > MOST_ENDED / 2 || left.workers > MOST_ENDED_WORKERS / 2
            {
                bytes -= own_bytes;
                left.streams -= 1;
                left.workers -= process.ledger.workers().len();
                leaving.insert(process.stream);
            }
        }
        if leaving.is_empty() {
            // Do not search again at every stream's end.
            self.index.closed = if is_heavy { left } else { Default::default() };
            return;
        }
        self.merged_edges = self.edges();
        self.dropped_end = self.run_end();
        let mut batches: BTreeMap<StreamId, Vec<Process>> = BTreeMap::new();
        for process in self.processes.extract_if(.., |process| leaving.contains(&process.stream)) {
            batches.entry(process.merges_into()).or_default().push(process);
        }
        self.spans.forget(|stream| leaving.contains(&stream));
        for (stream, batch) in batches {
            let earlier = self.processes.iter().position(|process| process.stream == stream);
            let earlier = earlier.map(|index| self.processes.remove(index));
            let merged = self.merged(stream, earlier, &batch, most_bytes);
            self.processes.push(merged);
        }
        self.reindex();
    }

    /// Adds `batch` to the process `(other)`, whose ids are the model's.
    fn merged(
        &mut self,
        stream: StreamId,
        earlier: Option<Process>,
        batch: &[Process],
        function_bytes: usize,
    ) -> Process {
        let (source, outcome) = (batch[0].source, batch[0].outcome());
        let is_usable = |earlier: &Process| earlier.has_ids_of(&self.names);
        // One from a recording may number its names differently, and is then merged like any other.
        let (earlier, foreign) = match earlier {
            Some(earlier) if !is_usable(&earlier) => (None, Some(earlier)),
            earlier => (earlier, None),
        };
        let mut other = earlier.unwrap_or_else(|| {
            let mut keeping = self.keeping.clone();
            keeping.retention.function_bytes = keeping.retention.function_bytes.min(function_bytes);
            Process::new(stream, source, self.sources[source.0].name.clone(), &keeping)
        });
        let (label, started) =
            (name::OTHER.to_owned(), other.started().or(self.sources[source.0].started));
        let (id, name) = (WorkerId::OTHER, label.clone());
        let hello = Hello { label, pid: None, started, origin: Origin::Probe };
        let worker = WorkerName { id, name, pid: None, started: Nanos::ZERO };
        let mut names: Vec<Message> = Vec::new();
        self.names.describe(&mut |name| names.push(name));
        for message in [Message::Hello(hello), Message::Worker(worker)].into_iter().chain(names) {
            // The names are the model's own, so they fit.
            let _ = other.apply(message, &mut self.names, &mut self.index.workers_seen);
        }

        let batch: Vec<&Process> = foreign.iter().chain(batch).collect();
        let mut rss = self.summed_with_departures(&[&[&other], &batch[..]].concat());
        let origin = self.offset(&other);
        for point in &mut rss {
            point.time = point.time - origin;
        }
        let mut paths = other.ledger.paths().map(|(path, total)| (path, total.rss())).collect();
        for &process in &batch {
            let offset = self.offset(process) - origin;
            let mut sums = Merger { ledger: &mut other.ledger, process, offset };
            sums.add_paths(&mut paths);
            sums.add_measures();
            sums.add_functions();
            sums.add_sizes();
            sums.add_heap();
            sums.add_resources();
            sums.add_gauges();
            sums.add_needs();
            sums.add_texts();
            sums.add_workers_and_sample();
            other.ledger.has_lost_events |= process.ledger.has_lost_events;
            other.merged = other.merged.saturating_add(process.process_count());
            other.has_cut_names |= process.has_cut_names;
            other.has_gap |= process.has_gap;
            other.thinned_spans = other.thinned_spans.saturating_add(process.thinned_spans);
        }
        let details = other.ledger.paths().map(|(path, PathTotal { durations, .. })| {
            let rss = paths.get(&path).copied().unwrap_or_default();
            Message::PathDetail(PathDetail { path, durations: durations.clone(), rss })
        });
        let details: Vec<Message> = details.collect();
        other.ledger.rss = Ledger::new(Retention::VIEWER).rss;
        let last = [Message::RssHistory(rss), Message::Tick(other.ledger.now)];
        for message in details.into_iter().chain(last) {
            let _ = other.ledger.apply(message);
        }
        other.ledger.is_finished = outcome == ExitKind::Whole;
        (other.is_closed, other.has_exited) = (true, outcome == ExitKind::Short);
        other
    }
}

/// Adds one process to the ledger of `(other)`.
struct Merger<'a> {
    ledger: &'a mut Ledger,
    process: &'a Process,
    /// Where the process's moment 0 lies in the ledger's time.
    offset: Nanos,
}

impl Merger<'_> {
    /// The ledger has learnt all of the model's ids, so no message can contradict it.
    fn send(&mut self, message: Message) {
        let _ = self.ledger.apply(message);
    }

    fn add_paths(&mut self, rss: &mut BTreeMap<PathId, RssSeen>) {
        let process = self.process;
        let mut rows = Vec::new();
        for (path, total) in process.ledger.paths() {
            let path = process.path(path);
            *rss.entry(path).or_default() += total.rss();
            rows.push(PathChange { path, times: total.times, durations: total.durations.clone() });
        }
        rows.retain(|row| row.times != Default::default());
        // The ledger credits what it is sent with its own latest RSS, which is not this process's.
        let phases = process.ledger.names.phases().map(|own| {
            let mut seen = self.ledger.phase_rss(process.phase(own));
            seen += process.ledger.phase_rss(own);
            Message::PhaseRss((process.phase(own), seen))
        });
        let phases: Vec<Message> = phases.collect();
        self.send(Message::Paths(PathChanges { worker: WorkerId::OTHER, rows }));
        for message in phases {
            self.send(message);
        }
    }

    fn add_measures(&mut self) {
        let (process, own) = (self.process, &self.process.ledger);
        let kept = &mut self.ledger.capabilities.measures;
        kept.extend(&own.capabilities.measures);
        kept.sort_unstable();
        kept.dedup();
        let measured = own.paths().filter(|(_, total)| !total.measures.is_empty());
        self.send(Message::Measures(MeasureChanges {
            worker: WorkerId::OTHER,
            own: own.workers().values().flat_map(|worker| worker.measures.iter()).collect(),
            functions: own.function_measures.clone(),
            paths: measured
                .map(|(path, total)| (process.path(path), total.measures.clone()))
                .collect(),
        }));
    }

    fn add_functions(&mut self) {
        let (process, table) = (self.process, &self.process.ledger.functions);
        for total in table.rows().iter().map(|row| &row.total) {
            let FunctionTotal { name, times: own, .. } = total;
            let mut seen =
                self.ledger.functions.get(name).map(|row| row.total.rss).unwrap_or_default();
            seen += process.narrower.rss_of(total);
            let mut times = FunctionTimes::default();
            process.add_function_times(own, &mut times);
            let (worker, first) = (WorkerId::OTHER, false);
            self.send(Message::Function(FunctionChange {
                worker,
                name: name.clone(),
                times,
                first,
            }));
            if let Some(row) = self.ledger.functions.get(name) {
                let total = FunctionTotal { rss: seen, ..row.total.clone() };
                self.send(Message::FunctionTotal((total, self.ledger.functions.is_exact(row))));
            }
        }
        if table.is_lossy() || table.rows().iter().any(|row| !table.is_exact(row)) {
            self.send(Message::FunctionsThinned(()));
        }
    }

    fn add_sizes(&mut self) {
        for bin in self.process.ledger.sizes.bins() {
            self.ledger.sizes.add(self.process.size_bin(bin));
        }
    }

    /// Its holders and waiters are left out, as its workers are.
    fn add_resources(&mut self) {
        let (own, all) = (&self.process.ledger.resources, &mut self.ledger.resources);
        let mut id_of = |id: ResourceId| ResourceId(all.names.intern(own.names.name(id.0)));
        let sums: Vec<_> = own
            .sums
            .values()
            .map(|&sums| ResourceUse { resource: id_of(sums.resource), ..sums })
            .collect();
        let conflicts = own.conflicts().iter().map(|(conflict, &time)| {
            (Conflict { resource: id_of(conflict.resource), ..conflict.clone() }, time)
        });
        let conflicts = conflicts.collect();
        self.send(Message::ResourceUse(sums));
        self.send(Message::Conflicts(conflicts));
    }

    /// Each gauge becomes one reading, which keeps its extremes.
    fn add_gauges(&mut self) {
        let (own, all) = (&self.process.ledger, &mut self.ledger.gauges);
        for (_, name, history) in own.gauges.iter() {
            let id = GaugeId(all.names.intern(name));
            if let Some(whole) = history.summary(own.now) {
                all.add(
                    id,
                    GaugeReading {
                        from: self.offset + whole.from,
                        until: self.offset + whole.until,
                        ..whole
                    },
                );
            }
        }
    }

    fn add_heap(&mut self) {
        for own in self.process.ledger.heap.values() {
            let path = self.process.path(own.path);
            let mut sum = self.ledger.heap.get(&path).copied().unwrap_or_default();
            sum.path = path;
            sum.live += own.live;
            sum.peak = sum.peak.max(own.peak);
            // A lifetime is only an estimate, so that of the first process is kept for all of them.
            sum.mean_lifetime = sum.mean_lifetime.or(own.mean_lifetime);
            sum.counted += own.counted;
            sum.outside_workers += own.outside_workers;
            self.ledger.heap.insert(path, sum);
        }
    }

    fn add_needs(&mut self) {
        let (own, all) = (&self.process.ledger.needs, &mut self.ledger.needs);
        for need in own.iter() {
            all.add(need.clone());
        }
        if own.is_incomplete() {
            all.mark_incomplete();
        }
    }

    fn add_texts(&mut self) {
        let (process, own) = (self.process, &self.process.ledger);
        for &(ref text, count) in own.warnings.as_slice() {
            self.send(Message::Warning(Warning { text: text.clone(), count }));
        }
        for line in own.verbose.lines() {
            self.send(Message::Verbose(VerboseLine {
                worker: WorkerId::OTHER,
                time: self.offset + line.time,
                path: process.path(line.path),
                ..line.clone()
            }));
        }
        self.send(Message::VerboseDropped(own.verbose.dropped()));
    }

    fn add_workers_and_sample(&mut self) {
        let (process, own, worker) = (self.process, &self.process.ledger, WorkerId::OTHER);
        let counts = own.workers().values().flat_map(|worker| &worker.counts);
        let rows = counts.map(|(&(path, counter), &value)| {
            (process.path(path), process.counter(counter), value)
        });
        self.send(Message::Counts(CountChanges { worker, rows: rows.collect() }));
        self.ledger.progress.add(&own.progress, self.offset);
        let until = self.ledger.now.max(self.offset + own.now);
        self.send(Message::Work(Work {
            worker,
            until,
            length: Nanos::ZERO,
            busy: own.workers().values().map(|worker| worker.busy).sum(),
            functions: own.function_cost,
            cpu: None,
            ended: true,
        }));
        let (sum, own) = (self.ledger.sample, own.sample);
        self.ledger.sample = ProcessSample {
            time: until,
            rss: None,
            rss_peak: sum.rss_peak.max(own.rss_peak),
            cpu: sum.cpu.into_iter().chain(own.cpu).reduce(|a, b| a + b),
            limit: sum.limit.into_iter().chain(own.limit).min(),
            heap: sum.heap.or(own.heap.map(|_| Bytes::ZERO)),
            page_faults: None,
            rss_of_files: None,
        };
    }
}
