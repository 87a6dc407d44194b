//! Stops the probe before an allocation of its own can fail.
//!
//! A failed allocation aborts a Rust program, and a library cannot change that. So before each
//! bounded piece of work the probe checks that there is room for all of it, and otherwise ends the
//! run. The check costs system calls only while the process has a limit on its memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{state, sys};

/// What one piece of work may allocate. That is generous because near a limit glibc cannot give a
/// thread a heap of its own, and then maps a whole page for each allocation.
const PIECE_BYTES: usize = 16 << 20;
/// What it takes to start the probe's threads, and to tell a viewer that there is no more room.
const START_BYTES: usize = 8 << 20;

static IS_LIMITED: AtomicBool = AtomicBool::new(false);

/// Whether there is room for a piece of work. If there is not, the run has been ended.
pub fn check() -> bool {
    check_with(0)
}

/// As [`check`], for work that allocates `bytes` more than usual.
pub fn check_with(bytes: usize) -> bool {
    // The host can set a limit at any time.
    IS_LIMITED.store(sys::has_memory_limit(), Relaxed);
    has_room(PIECE_BYTES + bytes)
}

/// As [`check`], with the limit as it was last seen. With no limit, this is two loads.
#[inline]
pub fn check_again() -> bool {
    if IS_LIMITED.load(Relaxed) { has_room(PIECE_BYTES) } else { !state::lacks_memory() }
}

/// Whether the process had a limit on its memory at the latest check.
pub fn is_limited() -> bool {
    IS_LIMITED.load(Relaxed)
}

pub fn has_room_to_start() -> bool {
    !sys::has_memory_limit() || sys::Reservation::new(START_BYTES).is_some()
}

fn has_room(bytes: usize) -> bool {
    if IS_LIMITED.load(Relaxed) && !state::lacks_memory() && sys::Reservation::new(bytes).is_none()
    {
        state::end_for_lack_of_memory();
    }
    !state::lacks_memory()
}
