//! Who took the memory in a rise of RSS, or else what ran while it rose.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use phasetop_ledger::page_faults::RssShare;
use phasetop_ledger::{Bytes, Nanos, PathId, WorkerId};

use super::process::WorkerNumber;
use super::rss::{Rise, RssSeries};
use super::state::Model;
use super::workers::Worker;

/// What a page fault adds to RSS on most systems, unless it brings in a huge page.
const PAGE: u64 = 4096;
const HUGE_PAGE: u64 = 2 << 20;
/// Without page faults, only so many of a rise's largest steps are looked at.
const MOST_STEPS: usize = 512;
/// A place ran alone in a step if it has this share both of the step and of all workers' time in it.
const ALONE: f64 = 0.9;

/// A function and a path, of which either may be missing.
pub type Place<'a> = (Option<&'a str>, PathId);

/// The page faults of one worker in one place, and the part of a rise that is put down to them.
#[derive(Clone, Copy)]
pub struct Taker<'a> {
    pub worker: Worker<'a>,
    pub place: Place<'a>,
    pub bytes: Bytes,
    faults: u64,
    /// Those of them that came while someone took huge pages, and so may have been for such.
    faults_beside_huge: u64,
}

impl Taker<'_> {
    /// The least memory that its faults brought in, whether or not that stayed.
    fn touched(&self) -> Bytes {
        Bytes(self.faults.saturating_mul(PAGE))
    }
}

pub struct RiseCauses<'a> {
    rise: Rise,
    /// The largest first. What they leave of the rise was taken outside spans, or is not known.
    pub takers: Vec<Taker<'a>>,
    /// Whether any process counts its page faults. If none does, there are no takers.
    pub has_page_faults: bool,
    /// For each worker that was busy, where it took the most, or else where it was while the most was
    /// taken. Those that took the most come first.
    pub running: Vec<(Worker<'a>, Place<'a>)>,
    /// How much RSS rose while nothing but each place ran.
    alone: BTreeMap<Place<'a>, Bytes>,
}

impl<'a> RiseCauses<'a> {
    /// The bytes that were taken in the places that `is_picked` accepts, if that is most of the rise.
    ///
    /// Faults are no proof where the others had enough of them to explain the rise. That is so if
    /// memory was freed again, which makes faults and no rise, or if theirs may have been huge pages.
    pub fn most_taken_in(&self, is_picked: impl Fn(Place<'a>) -> bool) -> Option<Bytes> {
        let (picked, others): (Vec<&Taker<'_>>, Vec<_>) =
            self.takers.iter().partition(|taker| is_picked(taker.place));
        let taken: Bytes = picked.iter().map(|taker| taker.bytes).sum();
        let all: Bytes = self.takers.iter().map(|taker| taker.bytes).sum();
        let surely = taken.min(all - others.iter().map(|taker| taker.touched()).sum());
        let is_most = surely.share_of(self.rise.size()) > 0.5;
        (is_most && !self.may_have_taken_huge_pages(&others)).then_some(taken)
    }

    /// Whether some takers' few faults could explain nearly all of the rise, had they been huge pages.
    fn may_have_taken_huge_pages(&self, takers: &[&Taker<'_>]) -> bool {
        let most =
            takers.iter().map(|taker| Bytes(taker.faults_beside_huge.saturating_mul(HUGE_PAGE)));
        most.sum::<Bytes>().share_of(self.rise.size()) >= 0.75
    }

    /// A sentence on why the takers' shares may be far from those of the memory that stayed.
    pub fn caveat(&self) -> Option<&'static str> {
        let (first, size) = (self.takers.first()?, self.rise.size());
        let others: Vec<_> =
            self.takers.iter().filter(|taker| taker.place != first.place).collect();
        let by_all: Bytes = self.takers.iter().map(Taker::touched).sum();
        let by_others: Bytes = others.iter().map(|taker| taker.touched()).sum();
        if by_all > size.scaled(1.5) && by_others > size.scaled(0.25) {
            Some(
                "Memory was also freed meanwhile, so these shares are of the pages touched, and not of those kept.",
            )
        } else if self.may_have_taken_huge_pages(&others) {
            Some(
                "Some took huge pages, and who did is inferred from counts of page faults, so these shares may be off.",
            )
        } else {
            None
        }
    }

    /// The place that was the only one to run while most of the rise happened.
    pub fn ran_alone(&self) -> Option<Place<'a>> {
        let is_most = |bytes: &Bytes| bytes.share_of(self.rise.size()) > 0.5;
        self.alone.iter().find(|(_, bytes)| is_most(bytes)).map(|(&place, _)| place)
    }
}

impl Model {
    /// Whether any process counts its page faults. If none does, rises are shared out by time.
    pub fn counts_page_faults(&self) -> bool {
        self.processes.iter().any(|process| {
            process.ledger.sample.page_faults.is_some()
                || !process.ledger.rss_shares.all().is_empty()
        })
    }

    /// `rise` must be one of those of `rss`.
    pub fn causes_of(&self, rise: Rise, rss: &RssSeries<'_>) -> RiseCauses<'_> {
        let takers = self.takers(&rise);
        let (steps, workers) = (steps(&rise, rss), self.workers());
        let mut weights = vec![BTreeMap::<Place<'_>, Bytes>::new(); workers.len()];
        let mut alone = BTreeMap::new();
        for step in &steps {
            let (length, mut busy) = (step.until - step.from, Nanos::ZERO);
            let mut sure_times = BTreeMap::<Place<'_>, Nanos>::new();
            for (worker, weights) in workers.iter().zip(&mut weights) {
                for slice in worker.slices(step.from, step.until) {
                    let place = (slice.function.as_deref(), worker.process.path(slice.path));
                    let time = worker.busy_within(slice, step.from, step.until);
                    *weights.entry(place).or_default() += step.size().scaled(time.share_of(length));
                    *sure_times.entry(place).or_default() +=
                        time.scaled(slice.in_path.share_of(slice.busy));
                    busy += time;
                }
            }
            let is_alone = |time: Nanos| time.share_of(busy.max(length)) >= ALONE;
            if let Some((place, _)) = sure_times.into_iter().find(|&(_, time)| is_alone(time)) {
                *alone.entry(place).or_default() += step.size();
            }
        }
        let mut largest = BTreeMap::new();
        for taker in &takers {
            largest.entry(taker.worker.number).or_insert((taker.bytes, taker.place));
        }
        let mut running = Vec::new();
        for (worker, weights) in workers.into_iter().zip(weights) {
            let heaviest = weights.into_iter().max_by_key(|&(_, weight)| weight);
            let by_time =
                heaviest.map(|(place, _)| place).or_else(|| worker.mostly(rise.from, rise.until));
            let by_faults = largest.get(&worker.number).map(|&(_, place)| place);
            running.extend(by_faults.or(by_time).map(|place| (worker, place)));
        }
        running.sort_by_key(|(worker, _)| Reverse(largest.get(&worker.number).map(|own| own.0)));
        RiseCauses { rise, takers, has_page_faults: self.counts_page_faults(), running, alone }
    }

    fn takers(&self, rise: &Rise) -> Vec<Taker<'_>> {
        let mut takers = BTreeMap::<(WorkerNumber, Place<'_>), Taker<'_>>::new();
        for process in &self.processes {
            let offset = self.offset(process);
            let shares = process.ledger.rss_shares.all();
            let within = |share: &RssShare| share.bytes.scaled(part_within(share, offset, rise));
            let mut excess = shares.iter().map(within).sum::<Bytes>() - rise.size();
            // A rise that ends in a spike leaves out what was taken after the fall, in the same interval.
            let end = process.ledger.rss.points().iter().find(|it| offset + it.time == rise.until);
            excess = excess.min(end.map_or(Bytes::ZERO, |end| end.high - end.rss));
            for share in shares.iter().rev() {
                let mut inside = part_within(share, offset, rise);
                if offset + share.first == rise.until {
                    inside *= (share.bytes - excess).share_of(share.bytes);
                    excess = excess - share.bytes;
                }
                let known = [share.worker, WorkerId::OTHER].into_iter();
                let worker = known.filter(|_| inside > 0.0).find_map(|id| self.worker(process, id));
                let Some(worker) = worker else { continue };
                let place = (share.faults.function.as_deref(), process.path(share.faults.path));
                let new =
                    Taker { worker, place, bytes: Bytes::ZERO, faults: 0, faults_beside_huge: 0 };
                let taker = takers.entry((worker.number, place)).or_insert(new);
                taker.bytes += share.bytes.scaled(inside);
                let faults = (share.faults.count as f64 * inside) as u64;
                taker.faults = taker.faults.saturating_add(faults);
                // Some systems have pages of four times the usual size.
                if share.bytes.0 > share.faults.count.saturating_mul(5 * PAGE) {
                    taker.faults_beside_huge = taker.faults_beside_huge.saturating_add(faults);
                }
            }
        }
        let mut takers: Vec<Taker<'_>> = takers.into_values().collect();
        // RSS may dip within a rise, and what is then taken again has been counted twice.
        let scale = rise.size().share_of(takers.iter().map(|taker| taker.bytes).sum()).min(1.0);
        for taker in &mut takers {
            taker.bytes = taker.bytes.scaled(scale);
        }
        takers.sort_by_key(|taker| Reverse(taker.bytes));
        takers
    }
}

/// How much of a share lies in a rise, from 0 to 1. `offset` is where its process began in the run.
fn part_within(share: &RssShare, offset: Nanos, rise: &Rise) -> f64 {
    let (first, last) = (offset + share.first, offset + share.last);
    if first >= last {
        return f64::from(rise.from < last && last <= rise.until);
    }
    (last.min(rise.until) - first.max(rise.from)).share_of(last - first)
}

/// The largest steps from one point to the next in which a rise reached a new height.
fn steps(rise: &Rise, rss: &RssSeries<'_>) -> Vec<Rise> {
    let (mut steps, mut from, mut level) = (Vec::new(), rise.from, rise.before);
    for point in
        rss.points.iter().filter(|point| rise.from < point.time && point.time <= rise.until)
    {
        if point.high > level {
            steps.push(Rise { from, until: point.time, before: level, after: point.high });
        }
        (from, level) = (point.time, level.max(point.high));
    }
    steps.sort_by_key(|step| Reverse(step.size()));
    steps.truncate(MOST_STEPS);
    steps
}
