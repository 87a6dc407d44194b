//! Describes a ledger as the messages that rebuild it.

use std::cmp::Ordering;

use super::functions::FunctionRow;
use super::state::Ledger;
use super::workers::WorkerTotals;
use crate::histogram::Histogram;
use crate::limits::{MESSAGE_ROWS, Retention};
use crate::message::{
    Capabilities, CountChanges, MeasureChanges, Message, PathChange, PathChanges, PathDetail,
    Timeline, Warning, Work, WorkerName,
};
use crate::pieces::in_pieces;
use crate::totals::{Cost, RssSeen};
use crate::{Measures, Nanos, PathId, WorkerId};

/// Takes the messages of a snapshot, one at a time.
pub type Describe<'a> = &'a mut dyn FnMut(Message);

impl Ledger {
    /// Sends everything but the hello, from [`Message::Snapshot`] to the closing tick, and the end
    /// if the run has finished. It holds no more functions than a probe would.
    pub fn snapshot(&self, send: Describe<'_>) {
        send(Message::Snapshot(()));
        if self.capabilities != Capabilities::default() {
            send(Message::Capabilities(self.capabilities.clone()));
        }
        self.names.describe(send);
        self.describe_workers(send);
        self.describe_paths_and_phases(send);
        if let Some(processors) = self.processors {
            send(Message::Processors(processors));
        }
        if self.progress != Default::default() {
            send(Message::Progress(self.progress));
        }
        for points in self.rss.points().chunks(MESSAGE_ROWS) {
            send(Message::RssHistory(points.to_vec()));
        }
        let shares = self.rss_shares.all().iter().cloned();
        in_pieces(shares, |shares| send(Message::RssShares(shares)));
        in_pieces(self.sizes.bins(), |bins| send(Message::Sizes(bins)));
        self.resources.describe(send);
        self.gauges.describe(send);
        for location in self.locations.iter() {
            send(Message::Location(location));
        }
        in_pieces(self.heap.values().copied(), |contexts| send(Message::Heap(contexts)));
        self.verbose.describe(send);
        for fact in self.imported.facts() {
            send(fact.into());
        }
        self.needs.describe(send);
        for &(ref text, count) in self.warnings.as_slice() {
            send(Message::Warning(Warning { text: text.clone(), count }));
        }
        if self.has_lost_events {
            send(Message::EventsLost(()));
        }
        let most = Retention::PROBE.functions;
        if self.functions.is_lossy() || self.functions.rows().len() > most {
            send(Message::FunctionsThinned(()));
        }
        self.describe_functions(most, send);
        send(Message::Sample(self.sample));
        send(Message::Tick(self.now));
        if self.is_finished {
            send(Message::End(()));
        }
    }

    fn describe_workers(&self, send: Describe<'_>) {
        for (&id, worker) in self.workers() {
            let (name, pid, started) = (worker.name.clone(), worker.pid, worker.started);
            send(Message::Worker(WorkerName { id, name, pid, started }));
        }
        self.longest.describe(|worker| self.workers().contains_key(&worker), send);
        // Only the sum of the workers' function costs is kept, so the first carries all of it.
        let mut function_cost = self.function_cost;
        for (&id, worker) in self.workers() {
            self.describe_worker(id, worker, std::mem::take(&mut function_cost), send);
        }
    }

    fn describe_paths_and_phases(&self, send: Describe<'_>) {
        for (path, total) in self.paths() {
            let durations = total.durations.clone();
            send(Message::PathDetail(PathDetail { path, durations, rss: total.rss() }));
            describe_measures(&total.measures, MeasureOwner::Path(path), send);
        }
        describe_measures(&self.function_measures, MeasureOwner::Functions, send);
        for phase in self.names.phases() {
            let seen = self.phase_rss(phase);
            if seen != RssSeen::default() {
                send(Message::PhaseRss((phase, seen)));
            }
        }
    }

    /// Roughly the most that a snapshot takes, in bytes.
    pub fn snapshot_bytes(&self) -> usize {
        const ROW_BYTES: usize = 64;
        let of_workers = self.workers().values().map(|worker| {
            let names = worker.stacks.functions.iter().map(|(name, _)| name.len()).sum::<usize>();
            names
                + ROW_BYTES * (1 + worker.paths.len() + worker.counts.len() + worker.timeline.len())
        });
        let of_names = self.names.phases().map(|phase| self.names.phase_name(phase).len());
        let of_needs = self.needs.iter().map(|need| need.function.len() + need.needed.len() + 8);
        of_workers.chain(of_names).chain(of_needs).sum::<usize>()
            + self.locations.bytes()
            + ROW_BYTES * (self.names.paths().len() + self.functions.rows().len())
            + ROW_BYTES * self.sizes.bins().len()
            + self.functions.bytes()
            + self.longest.bytes()
            + self.rss_shares.bytes()
            + self.histogram_bytes
    }

    /// Sends the whole sums of the `most` slowest functions, and of the pinned ones.
    pub fn describe_functions(&self, most: usize, send: Describe<'_>) {
        /// Added to the weight of a pinned function, so that it outweighs all others.
        const PINNED: Nanos = Nanos(1 << 63);
        let weight = |row: &FunctionRow| {
            let is_pinned = self.functions.is_pinned(&row.total.name);
            row.total.times.cost.self_time + if is_pinned { PINNED } else { Nanos::ZERO }
        };
        let rows = self.functions.rows();
        // The rows above the threshold are sent, and as many of those at it as there is room for.
        let (mut threshold, mut room) = (Nanos::ZERO, rows.len());
        if most < rows.len() {
            let mut weights: Vec<Nanos> = rows.iter().map(weight).collect();
            threshold = *weights.select_nth_unstable(rows.len() - most - 1).1;
            room = most - weights.iter().filter(|&&weight| weight > threshold).count();
        }
        for row in rows {
            match weight(row).cmp(&threshold) {
                Ordering::Greater => {}
                Ordering::Equal if room > 0 => room -= 1,
                Ordering::Equal | Ordering::Less => continue,
            }
            send(Message::FunctionTotal((row.total.clone(), self.functions.is_exact(row))));
        }
    }

    fn describe_worker(
        &self,
        id: WorkerId,
        worker: &WorkerTotals,
        functions: Cost,
        send: Describe<'_>,
    ) {
        let paths = (worker.paths.iter()).map(|(&path, &times)| PathChange {
            path,
            times,
            durations: Histogram::default(),
        });
        in_pieces(paths, |rows| send(Message::Paths(PathChanges { worker: id, rows })));
        let counts = worker.counts.iter().map(|(&(path, counter), &value)| (path, counter, value));
        in_pieces(counts, |rows| send(Message::Counts(CountChanges { worker: id, rows })));
        for slices in worker.timeline.chunks(MESSAGE_ROWS) {
            send(Message::Timeline(Timeline { worker: id, slices: slices.to_vec() }));
        }
        for periods in worker.wait_periods.chunks(MESSAGE_ROWS) {
            send(Message::WaitPeriods((id, periods.to_vec())));
        }
        describe_measures(&worker.measures, MeasureOwner::Worker(id), send);
        send(Message::OpenSpans(worker.stacks.clone()));
        send(Message::Work(Work {
            worker: id,
            until: worker.ended.unwrap_or(self.now),
            length: Nanos::ZERO,
            busy: worker.busy,
            functions,
            cpu: worker.cpu,
            ended: worker.ended.is_some(),
        }));
    }
}

/// Whose measures they are.
enum MeasureOwner {
    Worker(WorkerId),
    Path(PathId),
    Functions,
}

/// Sends the measures, if there are any.
fn describe_measures(measures: &Measures, owner: MeasureOwner, send: Describe<'_>) {
    if !measures.is_empty() {
        let (mut changes, measures) = (MeasureChanges::default(), measures.clone());
        match owner {
            MeasureOwner::Worker(worker) => (changes.worker, changes.own) = (worker, measures),
            MeasureOwner::Path(path) => changes.paths = vec![(path, measures)],
            MeasureOwner::Functions => changes.functions = measures,
        }
        send(Message::Measures(changes));
    }
}
