//! Takes the changes of all workers' tallies, and sends fewer messages than they would.
//!
//! A build folder has thousands of workers that name the same functions, often with very long
//! names. So a tally knows a function by a short alias, and its changes are merged here, in one table
//! that all workers share. Workers take turns, and each turn ends with the worker's `Work` message.

use std::sync::Arc;

use foldhash::HashMap;
use phasetop_ledger::histogram::Histogram;
use phasetop_ledger::import::{FileTotal, ImportFact};
use phasetop_ledger::limits::FUNCTION_WORKERS;
use phasetop_ledger::message::{PathChanges, PathDetail, Subject};
use phasetop_ledger::tally::Sink;
use phasetop_ledger::totals::{
    Changed, Cost, FunctionChange, FunctionTimes, FunctionTotal, RssSeen,
};
use phasetop_ledger::{AdmissionFilter, Message, Nanos, PathId, PhaseId, WorkerId, name};

use crate::outlet::Outlet;
use crate::spans::{Name, Names};

/// A name's index as text, in ASCII characters of seven bits each.
#[inline]
pub fn alias(name: Name, buffer: &mut [u8; 5]) -> &str {
    let index = name.index();
    *buffer = [28, 21, 14, 7, 0].map(|shift| (index >> shift) as u8 & 0x7f);
    std::str::from_utf8(buffer).unwrap_or_default()
}

fn name_of(alias: &str) -> Name {
    Name::at(alias.bytes().fold(0, |index, byte| index << 7 | usize::from(byte)))
}

#[derive(Clone, Default)]
struct UnsentFunction {
    times: FunctionTimes,
    /// The first workers that ran it, while the sink is pooling.
    workers: Vec<WorkerId>,
    is_changed: bool,
}

pub struct PlayerSink<'a> {
    pub outlet: Outlet,
    pub names: &'a Names,
    /// The sums so far of the running workers that stand for the files of a build folder.
    pub files: HashMap<WorkerId, FileTotal>,
    /// Whether only the end of the run will be looked at. Functions and durations are then
    /// pooled over all workers, and sent once.
    is_pooling: bool,
    /// Some tally has left out spans of functions, so no total is known to be whole.
    is_thinned: bool,
    phases: Vec<Option<PhaseId>>,
    functions: Vec<UnsentFunction>,
    changed_functions: Vec<Name>,
    /// While pooling: the path with the most self time in this turn, and each path's heaviest function.
    heaviest_path: (PathId, Nanos),
    heaviest_functions: HashMap<PathId, (Name, Cost)>,
    /// By path.
    pooled_durations: Vec<Histogram>,
}

impl Sink for PlayerSink<'_> {
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        self.outlet.path(parent, phase)
    }

    fn send(&mut self, message: impl Into<Message>) {
        let mut message = message.into();
        self.is_thinned |= matches!(message, Message::FunctionsThinned(()));
        if let Message::Paths(changes) = &mut message {
            self.note_paths(changes);
        } else if let Message::Spans(spans) = &mut message {
            for span in &mut spans.spans {
                if let Subject::Function(alias) = &mut span.subject {
                    *alias = self.text(name_of(alias));
                }
            }
        } else if let Message::OpenSpans(stacks) = &mut message {
            for (alias, _) in &mut stacks.functions {
                *alias = self.text(name_of(alias));
            }
        } else if let Message::Work(work) = message {
            self.send_functions(work.worker);
            self.outlet.send(message);
            if let Some(mut file) = work.ended.then(|| self.files.remove(&work.worker)).flatten() {
                let times = &mut file.times;
                (times.cost.count, times.cost.self_time, times.max) = (1, times.total, times.total);
                self.outlet.send(Message::from(ImportFact::File(file)));
            }
            return;
        }
        self.outlet.send(message);
    }

    fn functions<'a>(
        &mut self,
        worker: WorkerId,
        changes: impl Iterator<Item = Changed<'a>>,
    ) -> Option<Arc<AdmissionFilter>> {
        for Changed { change, .. } in changes {
            let function = name_of(&change.name);
            let unsent = &mut self.functions[function.index()];
            unsent.times.merge(&change.times);
            if !std::mem::replace(&mut unsent.is_changed, true) {
                self.changed_functions.push(function);
            }
            if !self.is_pooling {
                continue;
            }
            if unsent.workers.len() < FUNCTION_WORKERS && !unsent.workers.contains(&worker) {
                unsent.workers.push(worker);
            }
            for &(path, cost) in &change.times.paths {
                let heaviest = self.heaviest_functions.entry(path).or_insert((function, cost));
                if cost.self_time > heaviest.1.self_time {
                    *heaviest = (function, cost);
                }
            }
        }
        None
    }
}

impl<'a> PlayerSink<'a> {
    pub fn new(outlet: Outlet, names: &'a Names, is_pooling: bool) -> Self {
        Self {
            outlet,
            names,
            files: HashMap::default(),
            is_pooling,
            is_thinned: false,
            phases: vec![None; names.count()],
            functions: vec![UnsentFunction::default(); names.count()],
            changed_functions: Vec::new(),
            heaviest_path: Default::default(),
            heaviest_functions: HashMap::default(),
            pooled_durations: Vec::new(),
        }
    }

    #[inline]
    pub fn phase(&mut self, name: Name) -> PhaseId {
        *self.phases[name.index()].get_or_insert_with(|| self.outlet.phase(self.names.text(name)))
    }

    /// The name as messages have it.
    fn text(&self, function: Name) -> String {
        name::bounded_copy(self.names.text(function))
    }

    fn note_paths(&mut self, PathChanges { worker, rows }: &mut PathChanges) {
        if let Some(FileTotal { times, .. }) = self.files.get_mut(worker) {
            for row in &*rows {
                times.add_path(row.path, row.times.cost);
                times.total += row.times.cost.self_time;
            }
        }
        for row in rows.iter_mut().filter(|_| self.is_pooling) {
            if row.times.cost.self_time > self.heaviest_path.1 {
                self.heaviest_path = (row.path, row.times.cost.self_time);
            }
            let pooled = &mut self.pooled_durations;
            pooled.resize_with(pooled.len().max(row.path.index() + 1), Histogram::default);
            pooled[row.path.index()].merge(&std::mem::take(&mut row.durations));
        }
    }

    fn send_functions(&mut self, worker: WorkerId) {
        if self.is_pooling {
            // The worker's timeline is named after this function. Its total will replace this change.
            let (path, _) = std::mem::take(&mut self.heaviest_path);
            if let Some(&(function, cost)) = self.heaviest_functions.get(&path) {
                let times = FunctionTimes { cost, paths: vec![(path, cost)], ..Default::default() };
                self.send_change(worker, function, times);
            }
            return self.heaviest_functions.clear();
        }
        for function in std::mem::take(&mut self.changed_functions) {
            let unsent = std::mem::take(&mut self.functions[function.index()]);
            self.send_change(worker, function, unsent.times);
        }
    }

    fn send_change(&mut self, worker: WorkerId, function: Name, times: FunctionTimes) {
        let change = FunctionChange { worker, name: self.text(function), times, first: false };
        self.outlet.send(Message::Function(change));
    }

    /// Call it once, after the last turn.
    pub fn send_pooled(&mut self) {
        for function in std::mem::take(&mut self.changed_functions) {
            let UnsentFunction { times, workers, .. } =
                std::mem::take(&mut self.functions[function.index()]);
            let (name, rss) = (self.text(function), RssSeen::default());
            let total = FunctionTotal { name, times, workers, rss };
            self.outlet.send(Message::FunctionTotal((total, !self.is_thinned)));
        }
        for (path, durations) in (0..).map(PathId).zip(self.pooled_durations.drain(..)) {
            if durations.count() > 0 {
                let detail = PathDetail { path, durations, rss: RssSeen::default() };
                self.outlet.send(Message::PathDetail(detail));
            }
        }
    }
}
