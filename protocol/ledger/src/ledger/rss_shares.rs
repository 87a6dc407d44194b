//! Shares each rise of RSS among the page faults that caused it, and remembers who got what.
//!
//! A huge page is one fault, and memory may be freed while more is taken, so a fault is not worth a
//! fixed size. The faults of the whole process are together worth the measured rise. What no worker
//! reports, such as the faults of a thread that opens no spans, is given to nobody.

use super::fault_sizes::{self, FaultGroup, FaultedRise};
use crate::page_faults::{FaultCount, PageFaults, RssShare};
use crate::{Bytes, Nanos, PathId, WorkerId};

/// Caps the rows of one interval.
const MOST_ROWS: usize = 65_536;
/// A row joins one of the latest so many groups, if that is for the same worker and path.
const SEARCHED_GROUPS: usize = 64;
/// A group churns if it has so many faults in an interval, and each keeps under so many bytes.
const CHURN_FAULTS: f64 = 256.0;
const CHURN_WORTH: f64 = 1024.0;
/// Small shares are merged within periods of which the run has this many.
const PERIODS: u64 = 64;

#[derive(Clone, Debug)]
pub struct RssShares {
    shares: Vec<RssShare>,
    capacity: usize,
    /// The latest sample's time, and the rise before it until that has been shared out.
    time: Nanos,
    rise: FaultedRise,
    reported: Vec<(WorkerId, FaultCount)>,
    /// Faults that happened after the sample before, though they were reported with it.
    late: Vec<(WorkerId, FaultCount)>,
    /// The workers and paths that keep giving back what they take.
    churners: Vec<(WorkerId, PathId)>,
}

impl RssShares {
    pub(super) fn new(capacity: usize) -> Self {
        let (shares, time, rise, reported, late, churners) = Default::default();
        Self { shares, capacity, time, rise, reported, late, churners }
    }

    /// In no order.
    pub fn all(&self) -> &[RssShare] {
        &self.shares
    }

    pub(super) fn open_interval(&mut self, time: Nanos, rise: FaultedRise) {
        (self.time, self.rise) = (time, rise);
    }

    /// Notes faults of the open interval, or else of the next.
    pub(super) fn report(&mut self, PageFaults { worker, rows }: PageFaults) {
        let room = MOST_ROWS.saturating_sub(self.reported.len());
        self.reported.extend(rows.into_iter().take(room).map(|faults| (worker, faults)));
    }

    /// Shares the interval's rise among the faults that were reported, and gives what each row got.
    pub(super) fn close_interval(&mut self) -> Vec<(FaultCount, Bytes)> {
        let rise = std::mem::take(&mut self.rise);
        let rows = self.take_rows(rise.faults);
        let (mut places, mut groups) = (Vec::new(), Vec::<FaultGroup>::new());
        let group_of = |(worker, faults): &(WorkerId, FaultCount)| {
            let place = (*worker, faults.path);
            let mut latest = places.iter().enumerate().rev().take(SEARCHED_GROUPS);
            let known = latest.find(|&(_, known)| *known == place).map(|(position, _)| position);
            let position = known.unwrap_or_else(|| {
                places.push(place);
                groups.push(FaultGroup { count: 0.0, has_churned: self.churners.contains(&place) });
                groups.len() - 1
            });
            groups[position].count += faults.count as f64;
            position
        };
        let positions: Vec<usize> = rows.iter().map(group_of).collect();
        let unreported = rise.faults as f64 - groups.iter().map(|group| group.count).sum::<f64>();
        groups.push(FaultGroup { count: unreported, has_churned: false });
        let worth = fault_sizes::bytes_per_fault(rise, &groups);

        let is_churning = |&(position, _): &(usize, _)| {
            let FaultGroup { count, has_churned } = groups[position];
            count >= CHURN_FAULTS && (has_churned || worth[position] < CHURN_WORTH)
        };
        let churners = places.into_iter().enumerate().filter(is_churning).take(SEARCHED_GROUPS);
        self.churners = churners.map(|(_, place)| place).collect();

        let (mut given, mut exact, mut whole) = (Vec::new(), 0.0, Bytes::ZERO);
        for ((worker, faults), position) in rows.into_iter().zip(positions) {
            exact += worth[position] * faults.count as f64;
            let bytes = Bytes((exact + 0.001) as u64) - whole;
            whole += bytes;
            if bytes > Bytes::ZERO {
                given.push((faults.clone(), bytes));
                self.push(RssShare { first: self.time, last: self.time, worker, faults, bytes });
            }
        }
        given
    }

    /// The rows of an interval that had so many faults. A worker is asked a little after the process
    /// is sampled, so the workers may report more. Those wait for the next interval, but no longer.
    fn take_rows(&mut self, mut faults: u64) -> Vec<(WorkerId, FaultCount)> {
        let mut rows = std::mem::take(&mut self.late);
        for (_, row) in &mut rows {
            row.count = row.count.min(faults);
            faults -= row.count;
        }
        let mut reported: u128 = self.reported.iter().map(|(_, row)| u128::from(row.count)).sum();
        for (worker, row) in self.reported.drain(..) {
            let part = u128::from(row.count) * u128::from(faults);
            let count = u128::from(row.count).min(part.div_ceil(reported.max(1))) as u64;
            (reported, faults) = (reported - u128::from(row.count), faults - count);
            if count < row.count {
                self.late.push((worker, FaultCount { count: row.count - count, ..row.clone() }));
            }
            rows.push((worker, FaultCount { count, ..row }));
        }
        rows
    }

    pub(super) fn push(&mut self, share: RssShare) {
        self.shares.push(share);
        if self.shares.len() > self.capacity {
            self.make_room();
        }
    }

    /// Merges those of the smaller half that have the same worker and path and are close in time. If
    /// that frees too little, the smallest are forgotten.
    #[cold]
    fn make_room(&mut self) {
        self.shares.sort_unstable_by_key(|share| std::cmp::Reverse(share.bytes));
        let mut small = self.shares.split_off(self.capacity / 2);
        let period = small.iter().map(|share| share.last.0).max().unwrap_or(0) / PERIODS + 1;
        let key = |share: &RssShare| (share.last.0 / period, share.worker, share.faults.path);
        small.sort_unstable_by_key(key);
        small.dedup_by(|share, sum| {
            let is_same = key(share) == key(sum);
            if is_same {
                (sum.first, sum.last) = (sum.first.min(share.first), sum.last.max(share.last));
                sum.bytes += share.bytes;
                sum.faults.count = sum.faults.count.saturating_add(share.faults.count);
                if sum.faults.function != share.faults.function {
                    sum.faults.function = None;
                }
            }
            is_same
        });
        self.shares.append(&mut small);
        self.shares.sort_unstable_by_key(|share| std::cmp::Reverse(share.bytes));
        self.shares.truncate(self.capacity / 4 * 3);
    }

    /// Roughly what the shares take in a snapshot.
    pub(super) fn bytes(&self) -> usize {
        let names = self.shares.iter().filter_map(|share| share.faults.function.as_ref());
        size_of_val(&self.shares[..]) + names.map(String::len).sum::<usize>()
    }
}
