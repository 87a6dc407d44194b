//! Reads names out of a ring, and finds the ids of phases that are named at run time.

use foldhash::HashMap;
use phasetop_ledger::PhaseId;
use phasetop_ledger::limits::NAME_BYTES;
use phasetop_ledger::message::Site;

use crate::engine::hub;
use crate::engine::ring::Slots;

/// Holds the name of the record being read.
#[derive(Default)]
pub struct NameBuffer(Vec<u8>);

impl NameBuffer {
    /// Reads a length and then as many bytes, and moves `at` past them.
    #[inline]
    pub fn read(&mut self, ring: Slots<'_>, at: &mut u64) -> &str {
        let len = (ring.get(*at) as usize).min(NAME_BYTES);
        if self.0.len() < len {
            self.0.resize(len.next_multiple_of(64), 0);
        }
        let mut bits = 0;
        for bytes in self.0.chunks_exact_mut(8).take(len.div_ceil(8)) {
            *at += 1;
            let word = ring.get(*at);
            bytes.copy_from_slice(&word.to_le_bytes());
            bits |= word;
        }
        *at += 1;
        let name = &self.0[..len];
        if bits & u64::from_le_bytes([0x80; 8]) != 0 {
            return std::str::from_utf8(name).unwrap_or_default();
        }
        #[allow(unsafe_code)]
        // SAFETY: the loop wrote every one of these bytes, and none has its top bit set.
        unsafe {
            std::str::from_utf8_unchecked(name)
        }
    }
}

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
