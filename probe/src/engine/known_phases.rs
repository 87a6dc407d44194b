//! Finds the ids of phases that are named at run time, without the hub's lock.
//!
//! The table is shared by all threads, and is only ever added to. A forked child keeps it, since its
//! hub gives every phase the same id again.

use std::hash::{BuildHasher, Hasher};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use foldhash::fast::FixedState;
use once_cell::race::OnceBox;
use phasetop_ledger::PhaseId;
use phasetop_ledger::message::Site;

use super::hub;

const SLOT_COUNT: usize = 4096;
/// A name counts as this long, plus its own length.
const ENTRY_BYTES: usize = 128;
/// Names past this are not kept, so that the table stays small and at most half full. Each of their
/// spans then asks the hub.
const MOST_BYTES: usize = SLOT_COUNT / 2 * ENTRY_BYTES;

/// A phase lies in the first free slot from the one that the hash of its name gives.
static SLOTS: [OnceBox<KnownPhase>; SLOT_COUNT] = [const { OnceBox::new() }; SLOT_COUNT];
/// It changes only under the hub's lock.
static BYTES: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug)]
pub struct KnownPhase {
    pub name: Box<str>,
    pub id: PhaseId,
    is_marked_as_wait: AtomicBool,
}

impl KnownPhase {
    /// Whether the hub knows all that a span of this phase would tell it.
    #[inline(always)]
    pub fn is_registered(&self, is_wait: bool) -> bool {
        !is_wait || self.is_marked_as_wait.load(Acquire)
    }
}

/// Gives the phase of this name, or else the free slot in which it belongs.
#[inline(always)]
fn search(name: &str) -> Result<&'static KnownPhase, &'static OnceBox<KnownPhase>> {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(name.as_bytes());
    let mut place = hasher.finish() as usize;
    loop {
        let slot = &SLOTS[place % SLOT_COUNT];
        let known = slot.get().ok_or(slot)?;
        if *known.name == *name {
            return Ok(known);
        }
        place = place.wrapping_add(1);
    }
}

/// It takes no lock and allocates nothing, so a signal handler may call it.
#[inline(always)]
pub fn find(name: &str) -> Option<&'static KnownPhase> {
    search(name).ok()
}

/// The id of a phase, which is registered with the hub if it is new.
#[inline]
pub fn id_of(name: &str, is_wait: bool) -> PhaseId {
    match search(name) {
        Ok(known) if known.is_registered(is_wait) => known.id,
        _ => register(name, is_wait),
    }
}

#[cold]
fn register(name: &str, is_wait: bool) -> PhaseId {
    let mut hub = hub::lock();
    let id = hub.phase(name, Site::default());
    if is_wait {
        hub.mark_wait(id);
    }
    let bytes = BYTES.load(Relaxed) + ENTRY_BYTES + name.len();
    match search(name) {
        Ok(known) => _ = known.is_marked_as_wait.fetch_or(is_wait, Release),
        Err(free) if bytes <= MOST_BYTES => {
            BYTES.store(bytes, Relaxed);
            let known = KnownPhase { name: name.into(), id, is_marked_as_wait: is_wait.into() };
            _ = free.set(Box::new(known));
        }
        Err(_) => {}
    }
    id
}
