//! Estimates how long a thread of a Python program waits for the global interpreter lock (GIL).
//!
//! CPython has no hook for that wait. But a thread that waits sleeps on a futex inside the
//! interpreter's own state, and `/proc` tells the futex's address. So each tick is a sample: a
//! thread that is found there is charged with all the time since the tick before.

use std::ops::Range;
use std::sync::OnceLock;

use phasetop_ledger::tally::Tally;
use phasetop_ledger::{Measure, Nanos};

use super::sys;

static ADDRESSES: OnceLock<Range<usize>> = OnceLock::new();

/// Turns the measure on. No futex but the GIL's may lie at these addresses. Call it before `init`.
pub fn watch_gil(addresses: Range<usize>) {
    let _ = ADDRESSES.set(addresses);
}

/// What this adds to the probe's capabilities.
pub fn measures() -> &'static [Measure] {
    if ADDRESSES.get().is_some() { &[Measure::Gil] } else { &[] }
}

/// One thread's latest sample.
pub struct GilWatch {
    sampled_at: Nanos,
    is_waiting: bool,
}

impl GilWatch {
    pub fn new(start: Nanos) -> Self {
        Self { sampled_at: start, is_waiting: false }
    }

    /// `has_run` says whether the thread has had a CPU since the latest sample. If it has not, it
    /// is where it was, so an idle thread costs nothing.
    pub fn sample(&mut self, now: Nanos, has_run: bool, cpu: &sys::ThreadCpu, tally: &mut Tally) {
        let Some(addresses) = ADDRESSES.get() else { return };
        if has_run {
            self.is_waiting = cpu.futex().is_some_and(|futex| addresses.contains(&futex));
        }
        let elapsed = now - std::mem::replace(&mut self.sampled_at, now);
        if self.is_waiting {
            tally.add_measure(Measure::Gil, elapsed.0);
        }
    }
}
