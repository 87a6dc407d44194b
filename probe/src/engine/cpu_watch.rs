//! Decides when a thread reads its own CPU clock, which costs as much as some thirty spans.
//!
//! It is read at the first event after each period. The period is short while the thread keeps
//! leaving the CPU, which costs it far more than the readings do, and grows while it stays on.

use std::cell::Cell;

use phasetop_ledger::Nanos;

use super::clock::{self, Ticks};
use super::sys;

const SHORTEST_PERIOD: Nanos = Nanos(50_000);
/// The period doubles after so many readings that found no time off the CPU, up to so many times.
const READINGS_TO_DOUBLE: u32 = 8;
const MOST_DOUBLINGS: u32 = 4;
/// Less than this may only be the time between the readings of the two clocks.
const LEAST_OFF_CPU: Nanos = Nanos(4000);

pub struct CpuWatch {
    /// In the clock's ticks.
    period: Cell<u64>,
    /// How far the CPU clock was behind the time when the thread last counted its sleeps.
    behind: Cell<i64>,
    readings_on_cpu: Cell<u32>,
}

/// The words of a CPU record, after its first.
pub type Reading = [u64; 3];

impl CpuWatch {
    pub const fn new() -> Self {
        Self { period: Cell::new(0), behind: Cell::new(i64::MIN), readings_on_cpu: Cell::new(0) }
    }

    /// The longest offset that a record may have before a reading is due.
    #[inline(always)]
    pub fn period(&self) -> u64 {
        self.period.get()
    }

    /// For a new lane, whose first reading is due at once.
    pub fn restart(&self) {
        self.behind.set(i64::MIN);
    }

    /// `None` where a thread's CPU clock is too coarse. It is async-signal-safe.
    pub fn read(&self) -> Option<Reading> {
        let (time, cpu) = (clock::now(), sys::own_cpu());
        let behind = cpu.map(|cpu| time.0 as i64 - cpu.0 as i64);
        let was_off_cpu = behind
            .filter(|behind| behind.saturating_sub(self.behind.get()) >= LEAST_OFF_CPU.0 as i64);
        let readings =
            if was_off_cpu.is_some() { 0 } else { self.readings_on_cpu.get().saturating_add(1) };
        self.readings_on_cpu.set(readings);
        let Ticks(shortest) = clock::roughly_in_ticks(SHORTEST_PERIOD);
        let period = shortest << (readings / READINGS_TO_DOUBLE).min(MOST_DOUBLINGS);
        self.period.set(period.min((1 << clock::OFFSET_BITS) - 1));
        let sleeps = was_off_cpu.and_then(|behind| {
            self.behind.set(behind);
            sys::own_sleeps()
        });
        Some([time.0, cpu?.0, sleeps.map_or(0, |sleeps| sleeps + 1)])
    }
}
