//! How tallies reach the hub.

use std::sync::Arc;

use phasetop_ledger::tally::Sink;
use phasetop_ledger::totals::Changed;
use phasetop_ledger::{KeyHash, MessageRef, PathId, Payload, PhaseId, Sieve, WorkerId, locks};

use super::core::lock;

/// A tally's way to the hub. It holds the lock for one call at a time.
pub struct HubSink;

impl Sink for HubSink {
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        lock().path(parent, phase)
    }

    #[inline]
    fn send(&mut self, message: impl Payload) {
        publish(message.borrowed());
    }

    fn functions<'a>(
        &mut self,
        worker: WorkerId,
        mut changes: impl Iterator<Item = Changed<'a>>,
    ) -> Option<Arc<Sieve>> {
        lock().publish_functions(worker, &mut changes)
    }

    fn refused(&mut self, names: &[KeyHash]) -> bool {
        lock().note_refused(names)
    }
}

#[inline(never)]
fn publish(message: MessageRef<'_>) {
    let mut hub = lock();
    hub.publish(message);
    if let MessageRef::Paths(changes) = message {
        if let Some(waits) = locks::waits_in_paths(changes, &hub.ledger.names) {
            hub.publish(MessageRef::Measures(&waits));
        }
    }
}
