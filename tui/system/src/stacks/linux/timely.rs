//! Gives the weight of Python samples whose frames were read late to those that were read in time.
//!
//! The reader either gets a CPU as soon as a sample is taken, or waits until some thread gives way.
//! A thread often does that in a system call, such as the probe's reading of its CPU clock. So late
//! readings pile up at those lines.

use std::time::Duration;

use crate::stacks::sample::Moment;

/// A reader that need not wait for a CPU begins within this time.
const TIMELY_DELAY: Duration = Duration::from_micros(150);
/// A timely sample stands in for at most so many late ones. Where timely ones are rarer than that,
/// they are no fair choice either: they favour the lines at which the thread blocks.
const MOST_USES: u32 = 3;
/// An older sample says too little about what the thread is doing.
const LONGEST_USE: Duration = Duration::from_millis(500);

/// The samples of one thread that may count in the place of a late one, with their moments.
pub struct StandIns<S> {
    timely: Option<(S, Moment)>,
    uses: u32,
    /// The latest that has counted for itself, whether timely or not.
    latest: Option<(S, Moment)>,
}

impl<S> Default for StandIns<S> {
    fn default() -> Self {
        Self { timely: None, uses: 0, latest: None }
    }
}

impl<S: Clone> StandIns<S> {
    /// What to count for a sample that was `taken` at one moment, and whose frames were `read` at
    /// another. If they end in the probe, which is known to give way, any other sample is better.
    pub fn choose(&mut self, sample: S, (taken, read): (Moment, Moment), is_in_probe: bool) -> S {
        let recent = |kept: &Option<(S, Moment)>| {
            let kept = kept.as_ref().filter(|(_, moment)| taken.0 < moment.0 + LONGEST_USE);
            kept.map(|(sample, _)| sample.clone())
        };
        if read.0.abs_diff(taken.0) <= TIMELY_DELAY {
            (self.timely, self.uses) = (Some((sample.clone(), taken)), 0);
        } else if let Some(timely) = recent(&self.timely).filter(|_| self.uses < MOST_USES) {
            self.uses += 1;
            return timely;
        } else if let Some(latest) = recent(&self.latest).filter(|_| is_in_probe) {
            return latest;
        }
        self.latest = Some((sample.clone(), taken));
        sample
    }
}

#[test]
fn a_late_reading_counts_only_if_no_better_one_can_stand_in() {
    let mut stand_ins = StandIns::default();
    let mut counted = |line, taken_millis, delay_micros| {
        let taken = Duration::from_millis(taken_millis);
        let read = taken + Duration::from_micros(delay_micros);
        stand_ins.choose(line, (Moment(taken), Moment(read)), line == "probe")
    };
    assert_eq!([counted("first", 0, 3000), counted("probe", 5, 3000)], ["first"; 2]);
    assert_eq!([counted("work", 10, 80), counted("clock", 20, 3000)], ["work"; 2]);
    assert_eq!(counted("after a sleep", 900, 3000), "after a sleep");
    assert_eq!(counted("probe", 910, 80), "probe");
    assert_eq!(counted("more work", 920, 80), "more work");
    let late = Vec::from_iter((0..=MOST_USES).map(|_| counted("clock", 930, 3000)));
    assert_eq!(late[late.len() - 2..], ["more work", "clock"]);
}
