//! The time of a stream that describes processes from outside.

use std::time::Instant;

use phasetop_ledger::Nanos;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    start: Instant,
    /// Its moment 0, since the Unix epoch.
    pub started: Option<Nanos>,
}

impl Clock {
    pub fn start() -> Self {
        Self { start: Instant::now(), started: Nanos::since_epoch() }
    }

    pub fn now(&self) -> Nanos {
        self.start.elapsed().into()
    }
}
