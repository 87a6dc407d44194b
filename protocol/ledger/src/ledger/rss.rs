//! The history of RSS, and its rises shared out to what ran meanwhile. That is only for streams
//! that do not count page faults: `rss_shares` deals with those that do.

use super::fault_sizes::FaultedRise;
use crate::message::{ProcessSample, RssPoint};
use crate::totals::RssSeen;
use crate::{Bytes, Nanos};

/// A fall of this much within an interval may hide a rise, which is then worked out from the faults.
const LARGE_FALL: Bytes = Bytes(16 << 20);

/// What RSS did from one sample to the next.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RssInterval {
    end: Nanos,
    length: Nanos,
    rise: Bytes,
    high: Bytes,
    /// Its closing sample has not come yet, so its rise is unknown.
    is_pending: bool,
}

/// What RSS did while one path, phase or function ran.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RssMeter {
    pub seen: RssSeen,
    credit: Credit,
}

impl RssMeter {
    /// See [`Credit::add`].
    #[must_use]
    pub fn credit(&mut self, interval: RssInterval, ran: Nanos) -> bool {
        self.credit.add(&mut self.seen, interval, ran)
    }

    /// See [`Credit::add_waiting`].
    pub fn credit_waiting(&mut self, interval: RssInterval) {
        self.credit.add_waiting(&mut self.seen, interval);
    }
}

/// How much of an interval one row has been credited with. Several workers may run the same path or
/// function at once, and together they must not get more than the whole rise.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Credit {
    interval_end: Nanos,
    claimed: Nanos,
    /// Time that was reported between two ticks, and that waits for the next sample.
    waiting: Nanos,
}

impl Credit {
    /// Gives `seen` its share of the interval's rise, for having run for so long.
    ///
    /// A thread that ends between two ticks, or that sends its changes early, reports before the
    /// rise is known. Its time then waits, and this gives true if it is the first time that does:
    /// the caller must then call [`Self::add_waiting`] at the next sample.
    #[inline]
    #[must_use]
    pub fn add(&mut self, seen: &mut RssSeen, interval: RssInterval, ran: Nanos) -> bool {
        if ran == Nanos::ZERO {
            return false;
        }
        seen.peak = seen.peak.max(interval.high);
        if interval.is_pending {
            let is_first = !self.is_waiting();
            self.waiting += ran;
            return is_first;
        }
        if interval.rise > Bytes::ZERO {
            if self.interval_end != interval.end {
                (self.interval_end, self.claimed) = (interval.end, Nanos::ZERO);
            }
            let claim = ran.min(interval.length - self.claimed);
            self.claimed += claim;
            seen.growth += interval.rise.scaled(claim.share_of(interval.length));
        }
        false
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting > Nanos::ZERO
    }

    /// Credits the time that has waited for `interval`, whose closing sample has now come.
    pub fn add_waiting(&mut self, seen: &mut RssSeen, interval: RssInterval) {
        let ran = std::mem::take(&mut self.waiting);
        let _ = self.add(seen, RssInterval { is_pending: false, ..interval }, ran);
    }
}

/// The history of RSS, in buckets that double in width as the run grows. Each keeps its maximum.
#[derive(Clone, Debug)]
pub struct RssHistory {
    points: Vec<RssPoint>,
    capacity: usize,
    bucket: Nanos,
    interval: RssInterval,
}

impl RssHistory {
    pub(super) fn new(capacity: usize) -> Self {
        Self { points: Vec::new(), capacity, bucket: Nanos(1), interval: RssInterval::default() }
    }

    /// In order of time.
    pub fn points(&self) -> &[RssPoint] {
        &self.points
    }

    pub(super) fn interval(&self) -> RssInterval {
        self.interval
    }

    /// Gives the rise and the page faults that caused it, if those are known. The rise is then not
    /// shared out by time.
    pub(super) fn open_interval(
        &mut self,
        before: &ProcessSample,
        sample: &ProcessSample,
    ) -> Option<FaultedRise> {
        let rss = sample.rss?;
        // A high-water mark that moved was reached since the sample before.
        let spike = sample.rss_peak.filter(|&peak| before.rss_peak.is_some_and(|old| peak > old));
        let high = spike.unwrap_or(rss).max(rss);
        let rise = before.rss.map_or(Bytes::ZERO, |before| high - before);
        let length = sample.time - before.time;
        let counts = sample.page_faults.zip(before.page_faults);
        let by_faults = counts.map(|(now, earlier)| {
            let of_files = sample.rss_of_files.zip(before.rss_of_files);
            let of_files = of_files.map(|(now, before)| (now - before).min(rise));
            let mut rise =
                FaultedRise { bytes: rise, of_files, faults: now.saturating_sub(earlier) };
            if of_files.is_some() && before.rss.unwrap_or_default().max(high) - rss >= LARGE_FALL {
                rise.bytes = rise.bytes.max(rise.touched());
            }
            rise
        });
        let rise = if by_faults.is_some() { Bytes::ZERO } else { rise };
        self.interval = RssInterval { end: sample.time, length, rise, high, is_pending: false };
        self.push(RssPoint { time: sample.time, rss, high, heap: sample.heap });
        by_faults
    }

    /// Work reported from here on belongs to the interval that the next sample closes. It shares in
    /// that interval's rise only if it `waits` for it.
    pub(super) fn close_interval(&mut self, waits: bool) {
        let high = self.points.last().map_or(Bytes::ZERO, |point| point.rss);
        self.interval = RssInterval {
            high,
            is_pending: waits && !self.points.is_empty(),
            ..RssInterval::default()
        };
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
