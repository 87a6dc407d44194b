//! Plays one worker's records about locks to its tally of them.

use phasetop_ledger::Nanos;
use phasetop_ledger::locks::{LockId, LockTally};
use phasetop_ledger::tally::Tally;

use crate::engine::event::{LockTag, kind};
use crate::engine::hub::HubSink;
use crate::engine::lane::{LockFolder, NEW_LOCK_FOLDER};

/// Call it before writing a record about a lock.
pub fn link() {
    static NEW: fn() -> Box<dyn LockFolder> = || Box::<LockTally>::default();
    NEW_LOCK_FOLDER.set(&NEW);
}

impl LockFolder for LockTally {
    fn fold(&mut self, kind: u32, tag: LockTag, instance: u64, time: Nanos, tally: &mut Tally) {
        let lock = LockId { resource: tag.resource(), instance };
        match kind {
            kind::ACQUIRE => self.acquire(time, lock, tag.access(), tag.timing(), tally),
            kind::RELEASE => self.release(time, lock, tag.release(), tally),
            kind::BEGIN_WAIT => self.begin_wait(time, lock, tag.access(), tally),
            _ => self.end_wait(time, lock, tally, &mut HubSink),
        }
    }

    fn flush(&mut self, time: Nanos, has_ended: bool, tally: &mut Tally) {
        LockTally::flush(self, time, has_ended, tally, &mut HubSink);
    }
}
