//! One stream's ledger, and its ids as the model's.

use foldhash::HashMap;
use phasetop_protocol::catalog::Catalog;
use phasetop_protocol::ledger::{Inconsistent, Ledger};
use phasetop_protocol::limits::Retention;
use phasetop_protocol::message::Origin;
use phasetop_protocol::{
    Bytes, CounterId, Message, Nanos, PathId, PhaseId, Pid, StreamId, WorkerId,
};

use super::{Status, WorkerNumber};

#[derive(Clone, Debug)]
pub struct Process {
    pub stream: StreamId,
    /// Its ids are the stream's own.
    pub ledger: Ledger,
    pub(super) is_closed: bool,
    /// Some of the stream was skipped, and made up for by a snapshot.
    pub(super) has_gap: bool,
    pub(super) thinned_spans: u64,
    phases: Vec<PhaseId>,
    paths: Vec<PathId>,
    counters: Vec<CounterId>,
    workers: HashMap<WorkerId, WorkerNumber>,
}

impl Process {
    pub(super) fn new(stream: StreamId, pinned: Vec<String>) -> Self {
        let mut ledger = Ledger::new(Retention::VIEWER);
        ledger.functions.pin(pinned);
        Self {
            stream,
            ledger,
            is_closed: false,
            has_gap: false,
            thinned_spans: 0,
            phases: vec![PhaseId::OTHER],
            paths: vec![PathId::ROOT, PathId::OTHER],
            counters: vec![CounterId::OTHER],
            workers: HashMap::default(),
        }
    }

    pub(super) fn apply(
        &mut self,
        message: Message,
        names: &mut Catalog,
        workers_seen: &mut u32,
    ) -> Result<(), Inconsistent> {
        match &message {
            Message::Phase(phase) => {
                let (merged, _) = names.intern_phase(&phase.name, phase.site);
                extend(&mut self.phases, phase.id.index(), merged);
            }
            Message::Path(path) => {
                let known =
                    (self.paths.get(path.parent.index()), self.phases.get(path.phase.index()));
                if let (Some(&parent), Some(&phase)) = known {
                    extend(&mut self.paths, path.id.index(), names.intern_path(parent, phase).0);
                }
            }
            Message::Counter(counter) => {
                extend(
                    &mut self.counters,
                    counter.id.index(),
                    names.intern_counter(&counter.name).0,
                );
            }
            Message::Worker(worker) if worker.id != WorkerId::OTHER => {
                self.workers.entry(worker.id).or_insert_with(|| {
                    *workers_seen = workers_seen.saturating_add(1);
                    WorkerNumber(*workers_seen)
                });
            }
            Message::Snapshot(()) => self.has_gap |= self.ledger.ticks > 0,
            Message::Spans(spans) => {
                self.thinned_spans = self.thinned_spans.saturating_add(spans.thinned)
            }
            // Forget the numbers of workers that have been merged away.
            Message::Sample(_) if self.workers.len() > 2 * self.ledger.workers().len() + 65_536 => {
                self.workers.retain(|id, _| self.ledger.workers().contains_key(id));
            }
            _ => {}
        }
        self.ledger.apply(message)
    }

    pub fn phase(&self, own: PhaseId) -> PhaseId {
        self.phases.get(own.index()).copied().unwrap_or(PhaseId::OTHER)
    }

    pub fn path(&self, own: PathId) -> PathId {
        self.paths.get(own.index()).copied().unwrap_or(PathId::OTHER)
    }

    pub fn counter(&self, own: CounterId) -> CounterId {
        self.counters.get(own.index()).copied().unwrap_or(CounterId::OTHER)
    }

    pub fn worker_number(&self, own: WorkerId) -> WorkerNumber {
        self.workers.get(&own).copied().unwrap_or(WorkerNumber::OTHER)
    }

    pub fn status(&self) -> Status {
        match (self.ledger.is_finished, self.is_closed) {
            (true, _) => Status::Finished,
            (false, true) => Status::CutOff,
            (false, false) => Status::Running,
        }
    }

    /// While it runs.
    pub fn rss(&self) -> Option<Bytes> {
        self.ledger.sample.rss.filter(|_| self.status() == Status::Running)
    }

    pub fn label(&self) -> &str {
        self.ledger.hello.as_ref().map_or("", |hello| &hello.label)
    }

    pub fn pid(&self) -> Option<Pid> {
        self.ledger.hello.as_ref()?.pid
    }

    pub fn origin(&self) -> Origin {
        self.ledger.hello.as_ref().map_or(Origin::Probe, |hello| hello.origin)
    }

    pub(super) fn started(&self) -> Option<Nanos> {
        self.ledger.hello.as_ref()?.started
    }

    pub fn title(&self) -> String {
        self.pid()
            .map_or_else(|| self.label().into(), |pid| format!("{} · pid {pid}", self.label()))
    }
}

/// Ids are named in order, and named again in each snapshot.
fn extend<Id>(merged_ids: &mut Vec<Id>, own: usize, merged: Id) {
    if own == merged_ids.len() {
        merged_ids.push(merged);
    }
}
