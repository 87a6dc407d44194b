//! The two clocks that the sampler reads.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::sample::Moment;

pub fn now() -> Moment {
    Moment(read(ClockId::Monotonic))
}

pub fn since(moment: Moment) -> Duration {
    now().0.saturating_sub(moment.0)
}

/// The CPU time that the calling thread has used.
pub fn own_cpu_time() -> Duration {
    read(ClockId::ThreadCPUTime)
}

fn read(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}
