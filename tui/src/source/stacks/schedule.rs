//! When rounds of samples and dumps are due, while sampling is on.

use std::time::{Duration, Instant};

/// The threads are dumped after the first pause, and then ever less often.
const FIRST_DUMP_PAUSE: Duration = Duration::from_millis(60);
const LONGEST_DUMP_PAUSE: Duration = Duration::from_secs(1);
/// With thousands of threads a dump is slow, and the next waits for this many times as long.
const DUMP_COST_FACTOR: u32 = 20;

pub struct SampleSchedule {
    period: Duration,
    /// When the first round was over. With hundreds of threads to follow, that takes a while.
    started: Option<Instant>,
    pub next_round: Instant,
    next_dump: Instant,
}

impl SampleSchedule {
    pub fn new(period: Duration) -> Self {
        let now = Instant::now();
        let mut schedule =
            Self { period, started: None, next_round: now, next_dump: now + FIRST_DUMP_PAUSE };
        schedule.shift();
        schedule
    }

    /// Puts the next round at a random moment within one period. Call it when a process is likely to
    /// start next. Its first sample is taken in a round, and must not always be from the same moment
    /// of its life.
    pub fn shift(&mut self) {
        self.next_round = Instant::now() + self.period.mul_f64(fastrand::f64());
    }

    /// How long sampling has been on.
    pub fn age(&self) -> Duration {
        self.started.map(|started| started.elapsed()).unwrap_or_default()
    }

    /// Notes a round that began at `start`, and says whether a dump is due.
    pub fn note_round(&mut self, start: Instant) -> bool {
        self.started.get_or_insert_with(Instant::now);
        self.next_round = (self.next_round + self.period).max(start + self.period / 2);
        let is_dump_due = start >= self.next_dump;
        if is_dump_due {
            self.next_dump = start + self.age().clamp(FIRST_DUMP_PAUSE, LONGEST_DUMP_PAUSE);
        }
        is_dump_due
    }

    /// Notes a dump that began at `start`.
    pub fn note_dump(&mut self, start: Instant) {
        self.next_dump = self.next_dump.max(start + start.elapsed() * DUMP_COST_FACTOR);
    }
}
