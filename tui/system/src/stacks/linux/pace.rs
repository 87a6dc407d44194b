//! Keeps work that grows with the number of threads within a share of one CPU.

use std::time::Duration;

use super::clock;
use crate::stacks::sample::Moment;

/// The work may use this much CPU time beyond its share, before it has to wait for that.
const BURST: Duration = Duration::from_secs(2);
/// While half of that is left, no pause is longer than this, so a short run is seen often enough.
const SHORT_PAUSE: Duration = Duration::from_millis(200);

/// The pause goes by the least of the latest costs. The work is dearest just after many threads have
/// started or moved, and that is no time to look away for long.
pub struct CpuBudget {
    share: f64,
    latest_costs: [Duration; 3],
    /// When the share will have paid for all the work so far.
    paid_at: Moment,
    next: Moment,
}

/// When a piece of work began, on the monotonic clock and in the thread's own CPU time.
pub struct WorkStart(Moment, Duration);

impl CpuBudget {
    pub fn new(share: f64) -> Self {
        Self {
            share,
            latest_costs: Default::default(),
            paid_at: Moment::default(),
            next: Moment::default(),
        }
    }

    /// `None` if the work is not due, and `is_forced` is false.
    pub fn start(&self, is_forced: bool) -> Option<WorkStart> {
        let now = clock::now();
        (is_forced || now >= self.next).then(|| WorkStart(now, clock::own_cpu_time()))
    }

    /// For work that cannot be put off until it is due: whether some of the burst is left.
    pub fn has_credit(&self) -> bool {
        self.paid_at.0 < clock::now().0 + BURST.div_f64(self.share)
    }

    pub fn finish(&mut self, WorkStart(moment, cpu_time): WorkStart) {
        let cost = clock::own_cpu_time().saturating_sub(cpu_time);
        self.latest_costs.rotate_left(1);
        self.latest_costs[0] = cost;
        let usual_cost = self.latest_costs.into_iter().min().unwrap_or(cost);
        self.paid_at = Moment(self.paid_at.max(moment).0 + cost.div_f64(self.share));
        let (now, burst) = (clock::now(), BURST.div_f64(self.share));
        let mut next = moment.0 + usual_cost.div_f64(self.share);
        if self.paid_at.0 < now.0 + burst / 2 {
            next = next.min(now.0 + SHORT_PAUSE);
        }
        // On a crowded machine we get less than the share, and other work must have its turn too.
        next = next.max(now.0 + clock::since(moment).min(SHORT_PAUSE));
        self.next = Moment(next.max(self.paid_at.0.saturating_sub(burst)));
    }
}
