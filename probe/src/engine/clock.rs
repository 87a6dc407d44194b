//! The cheapest safe clock, and its ticks as nanoseconds.
//!
//! Nothing is calibrated up front. Ticks are converted later, against the system's monotonic clock
//! read around them, so a counter that steps or drifts cannot give a negative or giant time.

use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use phasetop_ledger::Nanos;

use super::sys::cycles;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticks(pub u64);

/// Set before the run starts, and never after.
static USES_CYCLES: AtomicBool = AtomicBool::new(false);
static START: LazyLock<Instant> = LazyLock::new(Instant::now);
/// How many nanoseconds after `START` the run began. It is 0 except in a forked child.
static OFFSET: AtomicU64 = AtomicU64::new(0);

/// Picks the clock, and makes this moment 0.
pub fn start() {
    let is_allowed = std::env::var_os("PHASETOP_CLOCK").is_none_or(|clock| clock != "system");
    USES_CYCLES.store(is_allowed && cycles::are_steady(), Relaxed);
    LazyLock::force(&START);
}

/// Makes this moment 0 in a forked child.
pub fn start_afresh() {
    OFFSET.store(Nanos::from(START.elapsed()).0, Relaxed);
}

/// The clock that has been picked. A thread keeps a copy, which is quicker to reach.
#[derive(Clone, Copy, Debug)]
pub enum ClockSource {
    System,
    Cycles,
}

impl ClockSource {
    pub fn picked() -> Self {
        if USES_CYCLES.load(Relaxed) { Self::Cycles } else { Self::System }
    }

    #[inline(always)]
    pub fn ticks(self) -> Ticks {
        match self {
            Self::Cycles => Ticks(cycles::read()),
            Self::System => system_ticks(),
        }
    }
}

#[cold]
fn system_ticks() -> Ticks {
    Ticks(now().0)
}

pub fn ticks() -> Ticks {
    ClockSource::picked().ticks()
}

/// About how many ticks pass in so long, which is known without measuring.
pub fn roughly_in_ticks(time: Nanos) -> Ticks {
    let per_milli = if USES_CYCLES.load(Relaxed) { cycles::roughly_per_milli() } else { 1_000_000 };
    Ticks(time.0 * per_milli / 1_000_000)
}

pub fn now() -> Nanos {
    Nanos::from(START.elapsed()) - Nanos(OFFSET.load(Relaxed))
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    pub ticks: Ticks,
    pub time: Nanos,
}

impl Anchor {
    pub fn now() -> Self {
        // Read again if the thread was interrupted between the two clocks.
        let mut attempts = 0;
        loop {
            let (before, ticks, after) = (now(), ticks(), now());
            attempts += 1;
            if after - before < Nanos(2000) || attempts == 4 {
                return Self { ticks, time: before + Nanos((after - before).0 / 2) };
            }
        }
    }
}

/// Converts one thread's ticks, which it must be given in order.
#[derive(Clone, Copy, Debug)]
pub struct Converter {
    /// The rate is measured from `older` to `latest`.
    older: Anchor,
    newer: Anchor,
    latest: Anchor,
    /// Nanoseconds a tick, with [`WHOLE_BITS`] bits before the point.
    rate: u64,
    /// The latest time given out.
    time: Nanos,
}

/// The rate is measured over at least this long, once the thread is that old.
const BASELINE: Nanos = Nanos::from_millis(10);

/// Enough for a counter of 1 MHz, and it leaves room for 17 days of a 3 GHz one between two anchors.
const WHOLE_BITS: u32 = 12;

impl Converter {
    pub const fn new(start: Anchor) -> Self {
        Self { older: start, newer: start, latest: start, rate: 0, time: start.time }
    }

    /// Prepares for the ticks up to `now`.
    pub fn anchor(&mut self, now: Anchor) {
        if now.ticks < self.latest.ticks {
            (self.older, self.newer) = (now, now);
        } else if now.time - self.newer.time >= BASELINE {
            (self.older, self.newer) = (self.newer, now);
        }
        let nanos = u128::from((now.time - self.older.time).0);
        let ticks = u128::from(now.ticks.0.saturating_sub(self.older.ticks.0));
        // Just after a step back there is nothing to measure, and the rate before it stands.
        let rate =
            (nanos << (64 - WHOLE_BITS)).checked_div(ticks).and_then(|rate| rate.try_into().ok());
        self.rate = rate.unwrap_or(self.rate);
        self.latest = now;
    }

    /// Prepares for ticks that are given as offsets from `base`.
    pub fn counting_from(&self, base: Ticks) -> Offsets {
        let ago = self.length_of(self.latest.ticks.0.saturating_sub(base.0));
        let rate = self.rate >> (64 - WHOLE_BITS - OFFSET_RATE_BITS);
        Offsets { base: self.latest.time - ago, rate, latest: self.latest.time }
    }

    #[inline]
    fn length_of(&self, ticks: u64) -> Nanos {
        Nanos(((u128::from(ticks << WHOLE_BITS) * u128::from(self.rate)) >> 64) as u64)
    }

    /// The latest time given out.
    pub fn latest_time(&self) -> Nanos {
        self.time
    }

    /// `time`, unless a later one has been given out.
    #[inline]
    pub fn reach(&mut self, time: Nanos) -> Nanos {
        self.time = self.time.max(time);
        self.time
    }
}

/// Converts a thread's ticks on that thread, just after they were read. That costs far less than a
/// reading of the system's clock, and is good enough for what goes into no sum.
pub struct OwnClock(Cell<Converter>);

impl OwnClock {
    pub const fn new() -> Self {
        Self(Cell::new(Converter::new(Anchor { ticks: Ticks(0), time: Nanos::ZERO })))
    }

    /// Call it some microseconds before the first conversion, which measures the rate from here.
    pub fn restart(&self) {
        self.0.set(Converter::new(Anchor::now()));
    }

    /// A converter whose latest anchor is no more than `period` before `ticks`.
    #[inline(always)]
    fn near(&self, ticks: Ticks, period: u64) -> Converter {
        let Converter { latest, rate, .. } = self.0.get();
        if rate == 0 || ticks.0.saturating_sub(latest.ticks.0) > period {
            self.anchor();
        }
        self.0.get()
    }

    #[cold]
    fn anchor(&self) {
        let mut converter = self.0.get();
        converter.anchor(Anchor::now());
        self.0.set(converter);
    }

    #[inline(always)]
    pub fn time_at(&self, ticks: Ticks, period: u64) -> Nanos {
        let converter = self.near(ticks, period);
        let Anchor { ticks: Ticks(known), time } = converter.latest;
        let distance = converter.length_of(ticks.0.abs_diff(known));
        if ticks.0 < known { time - distance } else { time + distance }
    }

    /// It errs on the short side, so that a sum of these stays below the same spans' exact total.
    #[inline(always)]
    pub fn time_between(&self, start: Ticks, end: Ticks, period: u64) -> Nanos {
        let length = self.near(end, period).length_of(end.0.saturating_sub(start.0));
        length - Nanos((length.0 / 64 + 1).min(64))
    }
}

/// Converts the offsets of the events that follow one reading of the clock.
#[derive(Clone, Copy, Debug)]
pub struct Offsets {
    base: Nanos,
    /// Nanoseconds a tick, with [`OFFSET_RATE_BITS`] bits after the point.
    rate: u64,
    latest: Nanos,
}

/// It leaves room for the longest offset, of [`OFFSET_BITS`], at the slowest counter's rate.
const OFFSET_RATE_BITS: u32 = 64 - WHOLE_BITS - OFFSET_BITS;
/// An offset is less than a millisecond, which fits in so many bits for counters of up to 8 GHz.
pub const OFFSET_BITS: u32 = 23;

impl Offsets {
    /// The offset's time, which is never after the latest anchor.
    #[inline(always)]
    pub fn convert(self, offset: u64) -> Nanos {
        let time = self.base.0.wrapping_add(offset.wrapping_mul(self.rate) >> OFFSET_RATE_BITS);
        Nanos(time.min(self.latest.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Converter {
        /// As an event does that lies a little after its clock event.
        fn convert(&mut self, ticks: Ticks) -> Nanos {
            let offset = ticks.0 % 8;
            let offsets = self.counting_from(Ticks(ticks.0 - offset));
            self.reach(offsets.convert(offset))
        }
    }

    #[test]
    fn the_longest_offset_is_right_to_a_nanosecond() {
        for ticks_per_second in [1_000_000, 24_000_000, 1_000_000_000, 3_333_333_333] {
            let mut converter = Converter::new(at(0, 0));
            converter.anchor(at(10 * ticks_per_second, 10_000_000_000));
            let offset = (1 << OFFSET_BITS) - 1;
            let time = converter.counting_from(Ticks(0)).convert(offset);
            assert!(time.0.abs_diff(offset * 1_000_000_000 / ticks_per_second) <= 1, "{time:?}");
        }
    }

    fn at(ticks: u64, time: u64) -> Anchor {
        Anchor { ticks: Ticks(ticks), time: Nanos(time) }
    }

    #[test]
    fn ticks_lie_between_their_anchors() {
        let mut converter = Converter::new(at(1000, 0));
        converter.anchor(at(5000, 1000));
        assert_eq!([1000, 3000, 5000].map(|t| converter.convert(Ticks(t)).0), [0, 500, 1000]);
    }

    #[test]
    fn a_counter_that_steps_gives_no_negative_or_giant_time() {
        let mut converter = Converter::new(at(1000, 0));
        converter.anchor(at(5000, 1000));
        let times = [3000, 2, u64::MAX].map(|t| converter.convert(Ticks(t)).0);
        assert_eq!(times, [500, 500, 1000]);

        converter.anchor(at(100, 2000));
        assert_eq!([20, 60].map(|t| converter.convert(Ticks(t)).0), [1980, 1990]);
        converter.anchor(at(4100, 3000));
        assert_eq!(converter.convert(Ticks(2100)), Nanos(2500));
    }

    #[test]
    fn whatever_the_counter_does_times_stay_in_order_and_within_the_run() {
        let readings = [0, 1, 999, 1 << 20, 1 << 40, u64::MAX - 1, u64::MAX];
        let (mut converter, mut before) = (Converter::new(at(1000, 0)), Nanos::ZERO);
        for round in 0..7 * 7 * 7 {
            let now = at(readings[round / 7 % 7], (round as u64).pow(4));
            converter.anchor(now);
            for ticks in [readings[round % 7], readings[round / 49]] {
                let time = converter.convert(Ticks(ticks));
                assert!((before..=now.time).contains(&time), "{round}");
                before = time;
            }
        }
    }
}
