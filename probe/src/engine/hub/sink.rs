//! How tallies reach the hub.

use std::sync::Arc;

use phasetop_ledger::tally::{EndedRuns, Sink};
use phasetop_ledger::totals::Changed;
use phasetop_ledger::{
    AdmissionFilter, KeyHash, Measure, Message, Nanos, PathId, PhaseId, WorkerId, locks,
};

use super::core::lock;

/// A tally's way to the hub. It holds the lock for one call at a time.
pub struct HubSink;

impl Sink for HubSink {
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        lock().path(parent, phase)
    }

    fn send(&mut self, message: impl Into<Message>) {
        let (message, mut hub) = (message.into(), lock());
        let mut waits = None;
        if let Message::Paths(changes) = &message {
            waits = locks::waits_in_paths(changes, &hub.ledger.names);
        }
        hub.publish(message);
        if let Some(waits) = waits {
            hub.publish(Message::Measures(waits));
        }
    }

    fn functions<'a>(
        &mut self,
        worker: WorkerId,
        mut changes: impl Iterator<Item = Changed<'a>>,
    ) -> Option<Arc<AdmissionFilter>> {
        lock().publish_functions(worker, &mut changes)
    }

    fn extra_cache(&mut self) -> usize {
        lock().extra_cache()
    }

    fn finished(&mut self, functions: u64) {
        lock().progress.done += functions;
    }

    fn refused(&mut self, names: &[KeyHash]) -> bool {
        lock().note_refused(names)
    }

    fn time_in_functions(&mut self, paths: &[(PathId, Nanos)]) {
        let hub = &mut *lock();
        for (_, time) in paths.iter().filter(|(path, _)| hub.ledger.names.is_wait(*path)) {
            hub.function_measures.add(Measure::Wait, time.0);
        }
    }

    fn sized_runs(&mut self, worker: WorkerId, runs: &EndedRuns) {
        let hub = &mut *lock();
        let mut changes = hub.sized_runs.add(runs, &hub.ledger.names);
        let mut changes = changes.iter_mut().map(|change| {
            change.worker = worker;
            Changed::from(change)
        });
        hub.publish_functions(worker, &mut changes);
    }
}
