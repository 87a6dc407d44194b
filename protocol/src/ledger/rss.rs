//! The history of RSS, and its rises shared out to what ran meanwhile.

use crate::message::{RssPoint, Sample};
use crate::totals::RssSeen;
use crate::{Bytes, Nanos};

/// From one sample to the next.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Interval {
    end: Nanos,
    length: Nanos,
    rise: Bytes,
    high: Bytes,
}

/// What RSS did while one path, phase or function ran.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RssMeter {
    pub seen: RssSeen,
    credit: Credit,
}

impl RssMeter {
    pub fn credit(&mut self, interval: Interval, ran: Nanos) {
        self.credit.add(&mut self.seen, interval, ran);
    }
}

/// How much of an interval has been claimed, so that several workers cannot claim a rise twice.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Credit {
    interval_end: Nanos,
    claimed: Nanos,
}

impl Credit {
    #[inline]
    pub fn add(&mut self, seen: &mut RssSeen, interval: Interval, ran: Nanos) {
        if ran > Nanos::ZERO {
            seen.peak = seen.peak.max(interval.high);
        }
        if interval.rise == Bytes::ZERO {
            return;
        }
        if self.interval_end != interval.end {
            *self = Self { interval_end: interval.end, claimed: Nanos::ZERO };
        }
        let claim = ran.min(interval.length - self.claimed);
        self.claimed += claim;
        seen.growth += interval.rise.scaled(claim.share_of(interval.length));
    }
}

/// The whole run, in buckets that double in width as it grows. Each keeps its maximum.
#[derive(Clone, Debug)]
pub struct RssHistory {
    points: Vec<RssPoint>,
    capacity: usize,
    bucket: Nanos,
    interval: Interval,
}

impl RssHistory {
    pub(super) fn new(capacity: usize) -> Self {
        Self { points: Vec::new(), capacity, bucket: Nanos(1), interval: Interval::default() }
    }

    /// In order of time.
    pub fn points(&self) -> &[RssPoint] {
        &self.points
    }

    pub(super) fn interval(&self) -> Interval {
        self.interval
    }

    pub(super) fn open_interval(&mut self, before: &Sample, sample: &Sample) {
        let Some(rss) = sample.rss else { return };
        // A high-water mark that moved was reached since the sample before.
        let spike = sample.rss_peak.filter(|&peak| before.rss_peak.is_some_and(|old| peak > old));
        let high = spike.unwrap_or(rss).max(rss);
        let rise = before.rss.map_or(Bytes::ZERO, |before| high - before);
        self.interval =
            Interval { end: sample.time, length: sample.time - before.time, rise, high };
        self.push(RssPoint { time: sample.time, rss, high, heap: sample.heap });
    }

    /// Work reported before the next sample gets no part of this rise.
    pub(super) fn close_interval(&mut self) {
        let high = self.points.last().map_or(Bytes::ZERO, |point| point.rss);
        self.interval = Interval { high, ..Interval::default() };
    }

    pub(super) fn push(&mut self, point: RssPoint) {
        let bucket = self.bucket;
        if !self.points.last_mut().is_some_and(|last| absorb(last, &point, bucket)) {
            self.points.push(point);
        }
        while self.points.len() > self.capacity {
            self.bucket += self.bucket;
            let bucket = self.bucket;
            self.points.dedup_by(|later, earlier| absorb(earlier, later, bucket));
        }
    }
}

/// Merges a later point into an earlier one, unless it lies in a later bucket.
fn absorb(earlier: &mut RssPoint, later: &RssPoint, bucket: Nanos) -> bool {
    let is_same_bucket = later.time.0 / bucket.0 <= earlier.time.0 / bucket.0;
    if is_same_bucket {
        *earlier = RssPoint {
            time: earlier.time.max(later.time),
            rss: later.rss,
            high: earlier.high.max(later.high),
            heap: earlier.heap.max(later.heap),
        };
    }
    is_same_bucket
}
