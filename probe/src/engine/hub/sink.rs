//! How tallies reach the hub.

use phasetop_ledger::locks::{self, Episode, LockSink};
use phasetop_ledger::message::Message;
use phasetop_ledger::tally::Sink;
use phasetop_ledger::totals::FunctionChange;
use phasetop_ledger::{KeyHash, PathId, PhaseId, WorkerId};

use super::core::lock;

/// A tally's way to the hub. It holds the lock for one call at a time.
pub struct HubSink;

impl Sink for HubSink {
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        let mut hub = lock();
        let interned = hub.ledger.names.intern_path(parent, phase);
        hub.announce(interned)
    }

    fn send(&mut self, message: Message) {
        let mut hub = lock();
        let waits = match &message {
            Message::Paths(changes) => locks::waits_in_paths(changes, &hub.ledger.names),
            _ => None,
        };
        hub.publish(message);
        if let Some(waits) = waits {
            hub.publish(Message::Measures(waits));
        }
    }

    fn functions<'a>(
        &mut self,
        worker: WorkerId,
        mut changes: impl Iterator<Item = (&'a mut FunctionChange, KeyHash)>,
    ) {
        lock().publish_functions(worker, &mut changes);
    }
}

impl LockSink for HubSink {
    fn is_wait(&mut self, path: PathId) -> bool {
        lock().ledger.names.is_wait(path)
    }

    fn episodes(&mut self, episodes: Vec<Episode>) {
        lock().contention.add(episodes);
    }
}
