//! Writes a ledger as the frames that rebuild it.

use super::{FunctionRow, Ledger, Worker};
use crate::frame::{encode, encode_function_total};
use crate::histogram::Histogram;
use crate::limits::Retention;
use crate::message::{
    CountChanges, Message, PathChange, PathChanges, PathDetail, Stacks, Timeline, Warning, Work,
    WorkerName,
};
use crate::tally::in_pieces;
use crate::totals::{Cost, RssSeen};
use crate::{Nanos, WorkerId};

impl Ledger {
    /// Appends everything but the hello, from [`Message::Snapshot`] to the closing tick, and the
    /// end if the run has finished. It holds no more functions than a probe would.
    pub fn encode_snapshot(&self, out: &mut Vec<u8>) {
        let mut send = |message: Message| encode(&message, out);
        send(Message::Snapshot(()));
        self.names.messages().for_each(&mut send);
        // Only the sum of the workers' function costs is kept, so the first carries all of it.
        let mut function_cost = self.function_cost;
        for (&id, worker) in self.workers() {
            self.describe_worker(id, worker, std::mem::take(&mut function_cost), &mut send);
        }
        for (path, total) in self.paths() {
            let durations = total.durations.clone();
            send(Message::PathDetail(PathDetail { path, durations, rss: total.rss() }));
        }
        let phases = self.names.phases().map(|phase| (phase, self.phase_rss(phase)));
        phases
            .filter(|(_, seen)| *seen != RssSeen::default())
            .map(Message::PhaseRss)
            .for_each(&mut send);
        in_pieces(self.rss.points().iter().copied(), |points| send(Message::RssHistory(points)));
        in_pieces(self.heap.values().copied(), |contexts| send(Message::Heap(contexts)));
        self.verbose.lines().iter().cloned().map(Message::Verbose).for_each(&mut send);
        send(Message::VerboseDropped(self.verbose.dropped()));
        for (text, &count) in &self.warnings {
            send(Message::Warning(Warning { text: text.clone(), count }));
        }
        let most = Retention::PROBE.functions;
        if self.functions.is_lossy() || self.functions.rows().len() > most {
            send(Message::FunctionsThinned(()));
        }
        self.encode_functions(most, out);
        encode(&Message::Sample(self.sample), out);
        encode(&Message::Tick(self.now), out);
        if self.is_finished {
            encode(&Message::End(()), out);
        }
    }

    /// Appends the whole sums of the `most` slowest functions, and of the pinned ones.
    pub fn encode_functions(&self, most: usize, out: &mut Vec<u8>) {
        let mut rows: Vec<&FunctionRow> = self.functions.rows().iter().collect();
        if most < rows.len() {
            rows.select_nth_unstable_by_key(most, |row| {
                let is_pinned = self.functions.is_pinned(&row.total.name);
                std::cmp::Reverse((is_pinned, row.total.times.cost.self_time))
            });
            rows.truncate(most);
        }
        for row in rows {
            encode_function_total(&row.total, self.functions.is_exact(row), out);
        }
    }

    fn describe_worker(
        &self,
        id: WorkerId,
        worker: &Worker,
        functions: Cost,
        send: &mut impl FnMut(Message),
    ) {
        let (name, pid, started) = (worker.name.clone(), worker.pid, worker.started);
        send(Message::Worker(WorkerName { id, name, pid, started }));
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
