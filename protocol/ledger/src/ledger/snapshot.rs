//! Describes a ledger as the messages that rebuild it.

use std::cmp::Ordering;

use super::functions::FunctionRow;
use super::state::Ledger;
use super::workers::Worker;
use crate::histogram::Histogram;
use crate::limits::Retention;
use crate::message::{
    Capabilities, CountChanges, MeasureChanges, Message, PathChange, PathChanges, PathDetail,
    Stacks, Timeline, Warning, Work, WorkerName,
};
use crate::pieces::in_pieces;
use crate::resource::LockState;
use crate::totals::{Cost, RssSeen};
use crate::{GaugeId, Nanos, ResourceId, WorkerId};

impl Ledger {
    /// Sends everything but the hello, from [`Message::Snapshot`] to the closing tick, and the end if
    /// the run has finished. It holds no more functions than a probe would.
    pub fn snapshot(&self, mut send: &mut dyn FnMut(Message)) {
        send(Message::Snapshot(()));
        if self.capabilities != Capabilities::default() {
            send(Message::Capabilities(self.capabilities.clone()));
        }
        self.names.messages().for_each(&mut send);
        // Only the sum of the workers' function costs is kept, so the first carries all of it.
        let mut function_cost = self.function_cost;
        for (&id, worker) in self.workers() {
            let (name, pid, started) = (worker.name.clone(), worker.pid, worker.started);
            send(Message::Worker(WorkerName { id, name, pid, started }));
        }
        self.longest.describe(|worker| self.workers().contains_key(&worker), send);
        for (&id, worker) in self.workers() {
            self.describe_worker(id, worker, std::mem::take(&mut function_cost), &mut send);
        }
        for (path, total) in self.paths() {
            let durations = total.durations.clone();
            send(Message::PathDetail(PathDetail { path, durations, rss: total.rss() }));
        }
        let measured = self.paths().filter(|(_, total)| !total.measures.is_empty());
        in_pieces(measured.map(|(path, total)| (path, total.measures.clone())), |paths| {
            send(Message::Measures(MeasureChanges { paths, ..MeasureChanges::default() }));
        });
        if !self.function_measures.is_empty() {
            let functions = self.function_measures.clone();
            send(Message::Measures(MeasureChanges { functions, ..MeasureChanges::default() }));
        }
        let phases = self.names.phases().map(|phase| (phase, self.phase_rss(phase)));
        phases
            .filter(|(_, seen)| *seen != RssSeen::default())
            .map(Message::PhaseRss)
            .for_each(&mut send);
        self.describe_resources_and_gauges(send);
        in_pieces(self.rss.points().iter().copied(), |points| send(Message::RssHistory(points)));
        in_pieces(self.heap.values().copied(), |contexts| send(Message::Heap(contexts)));
        self.verbose.lines().iter().cloned().map(Message::Verbose).for_each(&mut send);
        #[cfg(feature = "viewer")]
        self.imported.facts().map(Message::from).for_each(&mut send);
        send(Message::VerboseDropped(self.verbose.dropped()));
        for need in self.needs.iter() {
            send(Message::Need(Some(need.clone())));
        }
        if self.needs.is_incomplete() {
            send(Message::Need(None));
        }
        for (text, &count) in &self.warnings {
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

    /// Roughly the most that a snapshot takes, in bytes.
    pub fn snapshot_bytes(&self) -> usize {
        const ROW_BYTES: usize = 64;
        let of_workers = self.workers().values().map(|worker| {
            let names = worker.stacks.functions.iter().map(|(name, _)| name.len()).sum::<usize>();
            names
                + ROW_BYTES * (1 + worker.paths.len() + worker.counts.len() + worker.timeline.len())
        });
        let of_names = self.names.phases().map(|phase| self.names.phase_name(phase).len());
        of_workers.chain(of_names).sum::<usize>()
            + ROW_BYTES * (self.names.paths().len() + self.functions.rows().len())
            + self.functions.bytes()
            + self.longest.bytes()
            + self.histogram_bytes
            + self
                .needs
                .iter()
                .map(|need| need.function.len() + need.needed.len() + 8)
                .sum::<usize>()
    }

    /// Sends the whole sums of the `most` slowest functions, and of the pinned ones.
    pub fn describe_functions(&self, most: usize, send: &mut dyn FnMut(Message)) {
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
            let (_, &mut heaviest_left_out, sent) =
                weights.select_nth_unstable(rows.len() - most - 1);
            threshold = heaviest_left_out;
            room = sent.iter().filter(|&&weight| weight == threshold).count();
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

    fn describe_resources_and_gauges(&self, send: &mut dyn FnMut(Message)) {
        let (resources, gauges) = (&self.resources, &self.gauges);
        let names = resources
            .names
            .iter()
            .map(|(id, name)| Message::Resource((ResourceId(id), name.into())));
        let names = names.chain(
            gauges.names.iter().map(|(id, name)| Message::Gauge((GaugeId(id), name.into()))),
        );
        for message in names
            .chain(self.locations.iter().map(Message::Location))
            .chain(self.processors.map(Message::Processors))
        {
            send(message);
        }
        in_pieces(resources.sums.values().copied(), |sums| send(Message::ResourceUse(sums)));
        let conflicts =
            resources.conflicts().iter().map(|(conflict, &time)| (conflict.clone(), time));
        in_pieces(conflicts, |conflicts| send(Message::Conflicts(conflicts)));
        if resources.state != LockState::default() {
            send(Message::LockState(resources.state.clone()));
        }
        let readings = gauges.iter().flat_map(|(id, _, history)| {
            history.readings().iter().map(move |&reading| (id, reading))
        });
        in_pieces(readings, |readings| send(Message::GaugeReadings(readings)));
    }

    fn describe_worker(
        &self,
        id: WorkerId,
        worker: &Worker,
        functions: Cost,
        send: &mut dyn FnMut(Message),
    ) {
        let paths = (worker.paths.iter()).map(|(&path, &times)| PathChange {
            path,
            times,
            durations: Histogram::default(),
        });
        in_pieces(paths, |rows| send(Message::Paths(PathChanges { worker: id, rows })));
        let counts = worker.counts.iter().map(|(&(path, counter), &value)| (path, counter, value));
        in_pieces(counts, |rows| send(Message::Counts(CountChanges { worker: id, rows })));
        in_pieces(worker.timeline.iter().cloned(), |slices| {
            send(Message::Timeline(Timeline { worker: id, slices }));
        });
        in_pieces(worker.wait_periods.iter().copied(), |periods| {
            send(Message::WaitPeriods((id, periods)))
        });
        if !worker.measures.is_empty() {
            let own = worker.measures.clone();
            send(Message::Measures(MeasureChanges {
                worker: id,
                own,
                ..MeasureChanges::default()
            }));
        }
        send(Message::Stacks(Stacks { worker: id, ..worker.stacks.clone() }));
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
