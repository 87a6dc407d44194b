//! Makes a process's samples add up to its CPU time.
//!
//! A perf event samples a thread after each whole period that it has run on one CPU. What is left
//! when the thread ends or moves gives no sample, so a thread that lives for less than a period has
//! none, and hundreds of short threads would seem to do less than one long one. The process's CPU
//! clock shows how much is missing, and that time is counted for *stand-ins*: a thread's first
//! sample on each CPU.
//!
//! The first samples are the right ones, although the remainder is the thread's last work. Each sample
//! is taken at the end of the period that it stands for. So on average it is a thread's first phase
//! that is short of half a sample, while every later phase gains at its start what it loses at its end.

use std::collections::VecDeque;
use std::time::Duration;

use phasetop_ledger::Pid;

use super::clock;
use super::code::CodeAddress;
use super::owed::Owed;
use super::tools::Tools;
use crate::os;
use crate::stacks::sample::{Moment, Sample};

/// Missing time waits this long for a thread to end, before it is spread over all stand-ins.
const PATIENCE: Duration = Duration::from_millis(500);
/// A stand-in serves for this long. A probe remembers its moment for a little longer.
const STAND_IN_TIME: Duration = Duration::from_millis(1500);
/// A thread that ends gets at most this many periods. More than that is others' time.
const MOST_AT_END: u32 = 3;
/// A thread that ends with no sample gets one of at least this many of the latest stand-ins.
const LATEST_STAND_INS: usize = 16;
const MOST_STAND_INS: usize = 4096;
/// The clocks of perf events and of the scheduler drift apart. Of samples in excess, no more than
/// this many are remembered, so that they cannot hide a later loss.
const MOST_EXCESS: u32 = 20;

/// The periods that live threads have begun and may still end, which are not missing yet.
#[derive(Default)]
pub struct InProgress {
    pub periods: u32,
    /// For each of those threads, how long it has gone without a sample.
    pub unsampled: Vec<Duration>,
}

#[derive(Default)]
pub struct Balance {
    /// CPU time that no sample stands for yet.
    pub owed: Owed,
    /// The latest reading of the CPU clock.
    cpu_time: Duration,
    /// When counting began, if it has.
    since: Option<Moment>,
    /// Oldest first, each with the moment at which it was added.
    stand_ins: VecDeque<(Moment, Sample<CodeAddress>)>,
    /// The early samples that have not been counted yet.
    early: Vec<Sample<CodeAddress>>,
    /// For each thread that has ended and not had its share yet: how long it had gone without a
    /// sample, and its stand-in if it has one.
    ended: Vec<(Duration, Option<Sample<CodeAddress>>)>,
    /// The part of a period that earlier shares have left over.
    fraction: f64,
    /// Since when time has been missing.
    waiting_since: Option<Moment>,
    /// Samples have been dropped, and nothing is known of where they were.
    has_lost: bool,
}

impl Balance {
    /// For a process all of whose CPU time is to count.
    pub fn from_birth(process: Pid, period: Duration) -> Self {
        // Each process starts with another part of a period, so that of many that each run for a
        // tenth of one, every tenth gets a sample.
        const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
        let owed = period.mul_f64((f64::from(process.0) * GOLDEN_RATIO).fract()).into();
        Self { owed, since: Some(Moment::default()), ..Self::default() }
    }

    pub fn from_now(process: Pid) -> Self {
        let cpu_time = os::cpu_time(process).unwrap_or_default();
        Self { cpu_time, since: Some(clock::now()), ..Self::default() }
    }

    pub fn has_begun(&self) -> bool {
        self.since.is_some()
    }

    pub fn counts_at(&self, moment: Moment) -> bool {
        self.since.is_some_and(|since| since <= moment)
    }

    /// Gives the CPU time since the last reading.
    pub fn read_clock(&mut self, process: Pid, period: Duration) -> Duration {
        let Some(cpu_time) = self.has_begun().then(|| os::cpu_time(process)).flatten() else {
            return Duration::ZERO;
        };
        let time = cpu_time.saturating_sub(std::mem::replace(&mut self.cpu_time, cpu_time));
        self.owed.add(time);
        if self.owed < Owed::default() {
            self.owed.limit(period * MOST_EXCESS);
        }
        time
    }

    pub fn latest_stand_in(&self) -> Option<Sample<CodeAddress>> {
        self.stand_ins.back().map(|(_, sample)| sample.clone())
    }

    /// Says whether the sample can serve.
    pub fn add_stand_in(&mut self, sample: &Sample<CodeAddress>) -> bool {
        if sample.thread.is_the_probes() || !self.has_begun() {
            return false;
        }
        if self.stand_ins.len() == MOST_STAND_INS {
            self.stand_ins.pop_front();
        }
        self.stand_ins.push_back((clock::now(), sample.clone()));
        true
    }

    /// A single sample from before a thread's first period has ended stands for that period.
    pub fn add_early_sample(&mut self, sample: &Sample<CodeAddress>) {
        if self.add_stand_in(sample) {
            self.early.push(sample.clone());
        }
    }

    /// A thread has ended, after going for so long without a sample.
    pub fn note_end(&mut self, unsampled: Duration, stand_in: Option<Sample<CodeAddress>>) {
        if self.has_begun() && stand_in.as_ref().is_none_or(|sample| self.add_stand_in(sample)) {
            self.ended.push((unsampled, stand_in));
        }
    }

    pub fn note_loss(&mut self) {
        self.has_lost = true;
    }

    /// Counts the missing time for the stand-ins, or else gives the samples that have no stack.
    pub fn settle(
        &mut self,
        in_progress: InProgress,
        is_final: bool,
        tools: &mut Tools,
    ) -> Option<Missing> {
        let period = tools.options.period;
        let early = std::mem::take(&mut self.early);
        pay(&mut self.owed, early.len() as u32, early.iter(), tools);
        if std::mem::take(&mut self.has_lost) {
            let periods = self.owed.periods(period).saturating_sub(in_progress.periods / 2);
            self.owed.subtract(period * periods);
            return Some(Missing::Lost(periods));
        }
        self.pay_for_ended_threads(&in_progress, tools);
        while self
            .stand_ins
            .pop_front_if(|(added, _)| clock::since(*added) > STAND_IN_TIME)
            .is_some()
        {}
        let periods = self.owed.periods(period).saturating_sub(in_progress.periods);
        if periods == 0 {
            self.waiting_since = None;
            return None;
        }
        if !is_final && clock::since(*self.waiting_since.get_or_insert_with(clock::now)) < PATIENCE
        {
            return None;
        }
        self.waiting_since = None;
        if self.stand_ins.is_empty() {
            self.owed.subtract(period * periods);
            return Some(Missing::Unexplained(periods));
        }
        pay(&mut self.owed, periods, self.stand_ins.iter().rev().map(|(_, sample)| sample), tools);
        None
    }

    /// Threads that compete for the CPUs get equal parts of them, so each is taken to have a part of
    /// the unsampled time in proportion to how long it has gone without a sample.
    fn pay_for_ended_threads(&mut self, live: &InProgress, tools: &mut Tools) {
        let (ended, period) = (std::mem::take(&mut self.ended), tools.options.period);
        let times = || ended.iter().map(|(time, _)| *time);
        let Some(longest) = times().max().filter(|longest| !longest.is_zero()) else { return };
        // A live thread that has gone without for longer still is probably asleep.
        let whole: Duration =
            live.unsampled.iter().map(|&time| time.min(longest)).chain(times()).sum();
        let share = times().sum::<Duration>().div_duration_f64(whole);
        let periods = self.fraction + share * f64::from(self.owed.periods(period));
        self.fraction = periods.fract();
        let periods = (periods as u32).min(MOST_AT_END * ended.len() as u32);
        let weights = share_out(periods, times().map(|time| time.as_micros() as u64).collect());
        let latest = self
            .stand_ins
            .iter()
            .rev()
            .take(LATEST_STAND_INS.max(ended.len()))
            .map(|(_, sample)| sample);
        let mut others = latest.cycle();
        for ((_, own), weight) in ended.iter().zip(weights).filter(|(_, weight)| *weight > 0) {
            pay(&mut self.owed, weight, own.as_ref().or_else(|| others.next()).into_iter(), tools);
        }
    }
}

/// Spreads so many periods evenly over the samples, as far as they are owed.
pub fn pay<'a>(
    owed: &mut Owed,
    periods: u32,
    samples: impl ExactSizeIterator<Item = &'a Sample<CodeAddress>>,
    tools: &mut Tools,
) {
    let period = tools.options.period;
    let shares = share_out(periods.min(owed.periods(period)), vec![1; samples.len()]);
    for (sample, weight) in samples.zip(shares) {
        owed.subtract(period * weight);
        tools.count(sample, weight);
    }
}

/// So many periods of CPU time have no stack.
pub enum Missing {
    /// Their samples found a buffer full.
    Lost(u32),
    Unexplained(u32),
}

/// Splits `total` in proportion to the parts. Where it does not divide, earlier parts get more.
pub fn share_out(total: u32, parts: Vec<u64>) -> impl Iterator<Item = u32> {
    let whole = parts.iter().sum::<u64>().max(1);
    let (mut parts_so_far, mut given) = (0, 0);
    parts.into_iter().map(move |part| {
        parts_so_far += u128::from(part);
        let due = (u128::from(total) * parts_so_far).div_ceil(whole.into()) as u32;
        due - std::mem::replace(&mut given, due)
    })
}

#[test]
fn shares_are_spread_evenly_and_add_up() {
    assert!(share_out(2, vec![1; 6]).eq([1, 0, 0, 1, 0, 0]));
    assert!(share_out(10, vec![0, 3, 1]).eq([0, 8, 2]));
}
