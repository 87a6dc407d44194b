//! `expect`, and the ends of functions that no tally can count for it.
//!
//! These calls are rare, or made only once a program has called `expect`, so they take locks and write
//! no events.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use phasetop_ledger::KeyHash;
use phasetop_ledger::tally::{FinishedCount, Sink};

use super::hub::{self, HubSink};
use super::{clock, lane, local, state, sys};

/// Whether `expect` has been called, here or before a fork.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

pub fn expect(functions: u64) {
    if !state::is_running() {
        return;
    }
    if sys::is_in_signal_handler() {
        return state::note_lost_event();
    }
    IS_IN_USE.store(true, Relaxed);
    local::allocating(|| {
        let is_first = hub::lock().progress.total.is_none();
        for lane in if is_first { lane::all() } else { Vec::new() } {
            lane.drain(|tally| {
                let (finished, depth) = tally.finished_count();
                finished.restart(depth);
            });
        }
        let caller = local::with(|local| {
            local.ask(|tally| {
                let (finished, depth) = tally.finished_count();
                finished.count_inside(depth);
                finished.flush(&mut HubSink);
                tally.open_functions().next().map(KeyHash::of)
            })
        });
        let mut hub = hub::lock();
        hub.expecting_function = caller.flatten().or(hub.expecting_function);
        hub.progress.expect(functions, clock::now());
    });
}

/// A context has taken up `function` on this thread. What that has announced may run here.
#[inline]
pub(super) fn visit(function: &str) {
    if is_in_use() && hub::lock().expecting_function == Some(KeyHash::of(function)) {
        with_own_count(FinishedCount::count_inside);
    }
}

/// Whether the function that this thread opens next is one that `expect` has announced.
#[inline]
pub(super) fn is_next_expected() -> bool {
    is_in_use() && with_own_count(|count, depth| count.counts_inside(depth)).unwrap_or(true)
}

/// Counts the end of a function that can be suspended. Its tally sees only its stretches.
pub(super) fn note_finished() {
    if is_in_use() {
        HubSink.finished(1);
    }
}

#[inline]
fn is_in_use() -> bool {
    IS_IN_USE.load(Relaxed) && state::is_running() && !sys::is_in_signal_handler()
}

/// `None` for a thread that has opened no span.
#[cold]
fn with_own_count<T>(inspect: impl FnOnce(&mut FinishedCount, usize) -> T) -> Option<T> {
    local::allocating(|| {
        local::with(|local| {
            local.ask(|tally| {
                let (finished, depth) = tally.finished_count();
                inspect(finished, depth)
            })
        })
    })?
}
