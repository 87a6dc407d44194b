//! When to look at a tree: at regular times, and once more just after a process has ended, since
//! that is when a build tool starts its next job.

use phasetop_ledger::Nanos;

/// From one regular look to the next. While nothing starts or ends, it grows to a tenth of the time
/// for which that has been so, since the running jobs are then long and an end wakes us anyway.
const PERIOD: Nanos = Nanos::from_millis(20);
const LONGEST_PERIOD: Nanos = Nanos::from_millis(50);
/// How long after an end the extra look comes.
const FOLLOW_UP: Nanos = Nanos::from_millis(3);
/// Extra looks are earned at this interval, and can be saved up for this long. That bounds the cost
/// of a script which starts a thousand processes in a second.
const FOLLOW_UP_INTERVAL: Nanos = Nanos::from_millis(50);
const FOLLOW_UP_SAVINGS: Nanos = Nanos::from_secs(1);

#[derive(Default)]
pub struct Schedule {
    next_regular: Nanos,
    latest_change: Nanos,
    follow_up: Option<Nanos>,
    /// It runs ahead of the clock by as much as has been spent of the savings.
    spent_until: Nanos,
}

impl Schedule {
    pub fn next_look(&self) -> Nanos {
        self.follow_up.unwrap_or(Nanos::MAX).min(self.next_regular)
    }

    /// Says whether the look that begins `now` is a regular one.
    pub fn begin_look(&mut self, now: Nanos) -> bool {
        self.follow_up.take_if(|due| *due <= now);
        let is_regular = now >= self.next_regular;
        if is_regular {
            let period = (now - self.latest_change).scaled(0.1).clamp(PERIOD, LONGEST_PERIOD);
            // More often at first, for the sake of short commands.
            self.next_regular = now + now.clamp(FOLLOW_UP, period);
        }
        is_regular
    }

    /// A process has been found to start or end.
    pub fn note_change(&mut self, now: Nanos) {
        (self.latest_change, self.next_regular) = (now, self.next_regular.min(now + PERIOD));
    }

    pub fn ask_for_follow_up(&mut self, now: Nanos) {
        let spent_until = self.spent_until.max(now) + FOLLOW_UP_INTERVAL;
        if self.follow_up.is_none() && spent_until <= now + FOLLOW_UP_SAVINGS {
            (self.follow_up, self.spent_until) = (Some(now + FOLLOW_UP), spent_until);
        }
    }
}
