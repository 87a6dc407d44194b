//! Tells how much of a worker's time was off the CPU, and whether it was runnable or blocked.
//!
//! The thread's CPU clock is too slow to read for each span. So it is read now and then, at an
//! event, and the time that it has fallen behind is charged to what was open just before that event.
//! A thread that is off the CPU makes no events, so a reading is always due at the next one.

use super::worker::Tally;
use crate::{Measure, Nanos};

/// The two clocks cannot be read at the same moment, so a smaller difference between them may be
/// noise. It is left for the next reading.
const LEAST: Nanos = Nanos(2000);

#[derive(Debug, Default)]
pub struct OffCpu {
    /// The first reading: the time, and the thread's CPU time.
    start: (Nanos, Nanos),
    /// The time off the CPU that has been charged, and the part of it that was taken for runnable.
    charged: Nanos,
    runnable: Nanos,
    /// How often the thread had gone to sleep at its latest own reading, where the system tells.
    sleeps: Option<u64>,
    /// The scheduler's count of the time that the thread has been runnable: what it said for the
    /// time before `start`, and its latest figure since.
    delay_before: Option<Nanos>,
    delay: Nanos,
    /// Since the latest tick, the time off the CPU in which the thread may have slept.
    unsure: Nanos,
    /// What ticks have taken for blocked since the thread last counted its sleeps.
    blocked_at_ticks: Nanos,
    /// The share of unsure time that was runnable in the tick before.
    runnable_share: f64,
}

impl OffCpu {
    pub fn new(time: Nanos, cpu: Nanos, sleeps: Option<u64>) -> Self {
        Self { start: (time, cpu), sleeps, ..Self::default() }
    }

    /// The time off the CPU that a reading adds. An error in one reading is made up by the next.
    fn uncharged(&self, time: Nanos, cpu: Nanos) -> Nanos {
        let new = (time - self.start.0) - (cpu - self.start.1) - self.charged;
        if new < LEAST { Nanos::ZERO } else { new }
    }

    /// A reading that the thread took itself, just before an event. It counts its `sleeps` only if
    /// it may have been off the CPU. If it has not slept since the last count, it was preempted.
    pub fn read_by_thread(
        &mut self,
        time: Nanos,
        cpu: Nanos,
        sleeps: Option<u64>,
        tally: &mut Tally,
    ) {
        let off = self.uncharged(time, cpu);
        let Some(sleeps) = sleeps else {
            // On a system that counts sleeps, a reading with no count means that the thread found
            // too little time off the CPU to ask. That time is charged with the next count.
            return self.charge(
                if self.sleeps.is_none() { off } else { Nanos::ZERO },
                Nanos::ZERO,
                tally,
            );
        };
        let blocked_at_ticks = std::mem::take(&mut self.blocked_at_ticks);
        if self.sleeps.replace(sleeps) == Some(sleeps) {
            // The thread never slept, so the time that looked blocked was a wait for a CPU. Count it
            // here, or the scheduler's figure for it would be charged to a later sleep.
            self.runnable += blocked_at_ticks;
            tally.functions.preempted(tally.current_path(), blocked_at_ticks);
            self.charge(off, off, tally);
        } else {
            self.unsure += off;
            self.charge(
                off,
                off.scaled(self.runnable_share).min(self.delay - self.runnable),
                tally,
            );
        }
    }

    /// A reading at a tick, in the middle of whatever the thread is doing. `read_delay` gives the
    /// scheduler's count, and is called only if that is needed.
    pub fn read_at_tick(
        &mut self,
        reading: Option<(Nanos, Nanos)>,
        read_delay: impl FnOnce() -> Option<Nanos>,
        tally: &mut Tally,
    ) {
        let off = reading.map_or(Nanos::ZERO, |(time, cpu)| self.uncharged(time, cpu));
        let unsure = std::mem::take(&mut self.unsure);
        if let Some(delay) = (off + unsure > Nanos::ZERO).then(read_delay).flatten() {
            let before = *self.delay_before.get_or_insert(delay - (self.charged + off));
            self.delay = delay - before;
            // The scheduler does not count what a hypervisor takes, which is runnable time too.
            self.runnable = self.runnable.min(self.delay);
        }
        let runnable = off.min(self.delay - self.runnable);
        self.blocked_at_ticks += off - runnable;
        self.charge(off, runnable, tally);
        self.runnable_share = (self.delay - self.runnable).share_of(unsure).min(1.0);
    }

    fn charge(&mut self, off: Nanos, runnable: Nanos, tally: &mut Tally) {
        self.charged += off;
        self.runnable += runnable;
        tally.add_measure(Measure::Runnable, runnable.0);
        tally.add_measure(Measure::Blocked, (off - runnable).0);
    }
}
