//! Finds the ids of phases that are named at run time.

use foldhash::HashMap;
use phasetop_ledger::PhaseId;
use phasetop_ledger::message::Site;

use crate::engine::hub;

/// One worker's cache of the hub's ids, so that it need not take the hub's lock for each span.
#[derive(Default)]
pub struct KnownPhases {
    /// Each id, and whether the hub has been told from here that it is a wait.
    ids: HashMap<Box<str>, (PhaseId, bool)>,
    bytes: usize,
}

impl KnownPhases {
    /// Past this it starts afresh. That is some 1,500 names of ordinary length.
    const MOST_BYTES: usize = 128 << 10;
    /// What the map and the allocator add to a name.
    const ENTRY_BYTES: usize = 64;

    #[inline]
    pub fn id(&mut self, name: &str, is_wait: bool) -> PhaseId {
        match self.ids.get(name) {
            Some(&(phase, is_marked)) if is_marked || !is_wait => phase,
            _ => self.learn(name, is_wait),
        }
    }

    #[cold]
    fn learn(&mut self, name: &str, is_wait: bool) -> PhaseId {
        if self.bytes > Self::MOST_BYTES {
            self.ids.clear();
            self.bytes = 0;
        }
        let mut hub = hub::lock();
        let phase = hub.phase(name, Site::default());
        if is_wait {
            hub.mark_wait(phase);
        }
        drop(hub);
        self.ids.insert(name.into(), (phase, is_wait));
        self.bytes += name.len() + Self::ENTRY_BYTES;
        phase
    }
}
