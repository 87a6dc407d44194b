//! Works out the samples that the kernel withholds from a user who may not sample it.
//!
//! For such a user, a period that ends while the thread is in the kernel gives no sample. But each
//! sample tells the thread's CPU time, which shows how many are missing before it.

use std::time::Duration;

use crate::sample::Moment;

/// The missing samples have known moments if the thread was off its CPU for no longer than this
/// between the two samples round them.
const LONGEST_BREAK: Duration = Duration::from_micros(200);
/// More missing samples than this in a row are given as one count, since the probe will have
/// forgotten their moments.
const MOST_DATED: u32 = 200;

pub struct KernelGaps {
    period: Duration,
    last_sample: Option<Moment>,
    /// The thread's CPU time, since the event was opened, that the records so far stand for.
    accounted: Duration,
}

impl KernelGaps {
    pub fn new(period: Duration) -> Self {
        Self { period, last_sample: None, accounted: Duration::ZERO }
    }

    /// So many samples were taken, but found the buffer full.
    pub fn note_lost(&mut self, count: u32) {
        self.accounted += self.period * count;
        self.last_sample = None;
    }

    /// The samples that are missing before this one: when, if that is known, and how many.
    pub fn before_sample(
        &mut self,
        moment: Moment,
        cpu_time: Duration,
    ) -> Vec<(Option<Moment>, u32)> {
        let ran = cpu_time.saturating_sub(std::mem::replace(&mut self.accounted, cpu_time));
        let missing = (ran.div_duration_f64(self.period).round() as u32).saturating_sub(1);
        let ran_throughout = |last: &Moment| moment.0.saturating_sub(last.0) <= ran + LONGEST_BREAK;
        match self.last_sample.replace(moment).filter(ran_throughout) {
            Some(last) if missing <= MOST_DATED => (1..=missing)
                .map(|periods| (Some(Moment(last.0 + self.period * periods)), 1))
                .collect(),
            _ => Vec::from_iter((missing > 0).then_some((None, missing))),
        }
    }
}

#[test]
fn missing_samples_have_moments_only_if_the_thread_ran_throughout() {
    let millis = Duration::from_millis;
    let mut gaps = KernelGaps::new(millis(10));
    let mut sample = |time, cpu_time| gaps.before_sample(Moment(millis(time)), millis(cpu_time));
    assert_eq!(sample(1000, 10), []);
    assert_eq!(sample(1030, 40), [1010, 1020].map(|time| (Some(Moment(millis(time))), 1)));
    assert_eq!(sample(1100, 70), [(None, 2)]);
}
