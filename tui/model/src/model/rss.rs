//! RSS over the run, summed over the processes that were there at each moment.

use std::borrow::Cow;

use phasetop_ledger::message::RssPoint;
use phasetop_ledger::{Bytes, Nanos};

use super::process::Process;
use super::state::Model;
use super::status::Status;

#[derive(Clone, Debug, Default)]
pub struct RssSeries<'a> {
    /// In the run's time. Each covers the time since the one before.
    pub points: Cow<'a, [RssPoint]>,
    /// The sum over the processes that run, or the last sample if none does.
    pub latest: Option<Bytes>,
    /// For one process, the system's high-water mark. For several, the largest sum of their samples,
    /// or the high-water mark of one of them if that is higher.
    pub peak: Option<Bytes>,
    /// The same without the children that are in no point, since they have no stream.
    pub peak_of_streams: Option<Bytes>,
    /// The highest mark of one of those children, if there are any.
    pub peak_of_children: Option<Bytes>,
}

/// A range of time in which RSS climbed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rise {
    pub from: Nanos,
    pub until: Nanos,
    pub before: Bytes,
    pub after: Bytes,
}

impl Rise {
    pub fn size(&self) -> Bytes {
        self.after - self.before
    }
}

impl RssSeries<'_> {
    /// The largest first. A rise lasts until RSS falls back by a tenth of it, or stays level for
    /// a twentieth of the run. Those under a fiftieth of the peak are left out.
    pub fn rises(&self) -> Vec<Rise> {
        let pause = self.points.last().map_or(Nanos::ZERO, |last| last.time.scaled(0.05));
        let noise = self.peak_of_streams.unwrap_or_default().scaled(0.001);
        let (mut rises, mut open): (Vec<Rise>, Option<Rise>) = (Vec::new(), None);
        for (before, point) in self.points.iter().zip(self.points.iter().skip(1)) {
            let level = open.map_or(before.rss, |rise| rise.after);
            if point.high > level + noise {
                let start =
                    Rise { from: before.time, until: point.time, before: level, after: level };
                open = Some(Rise { until: point.time, after: point.high, ..open.unwrap_or(start) });
            }
            rises.extend(open.take_if(|rise| {
                rise.after - point.rss > rise.size().scaled(0.1) || point.time - rise.until > pause
            }));
        }
        rises.extend(open);
        rises.retain(|rise| rise.size() >= self.peak.unwrap_or_default().scaled(0.02));
        rises.sort_by_key(|rise| std::cmp::Reverse(rise.size()));
        rises
    }
}

impl Model {
    /// The processes, largest first: by their RSS now, and then by their peak.
    pub fn largest_processes(&self) -> Vec<&Process> {
        let mut processes: Vec<&Process> = self.processes().iter().collect();
        processes.sort_by_key(|process| {
            std::cmp::Reverse((process.rss(), process.ledger.sample.rss_peak))
        });
        processes
    }

    /// The tightest limit that a container puts on any process.
    pub fn memory_limit(&self) -> Option<Bytes> {
        self.streams().filter_map(|process| process.ledger.sample.limit).min()
    }

    pub fn rss(&self) -> RssSeries<'_> {
        let points = match &Vec::from_iter(self.streams())[..] {
            &[one] => one.ledger.rss.points().into(),
            all => Cow::Owned(self.summed(all, false)),
        };
        let marks = self.streams().filter_map(|process| process.ledger.sample.rss_peak);
        let peak_of_streams = points.iter().map(|point| point.high).chain(marks).max();
        let peak_of_children = self.rss_peak_of_children();
        let peak = peak_of_streams.max(peak_of_children);
        let latest = self.streams().filter_map(Process::rss).reduce(|a, b| a + b);
        let latest = latest.or(points.last().map(|point| point.rss));
        RssSeries { latest, peak, peak_of_streams, peak_of_children, points }
    }

    /// A sum that also falls when a process leaves, so that it can be added to others later.
    pub(super) fn summed_with_departures(&self, processes: &[&Process]) -> Vec<RssPoint> {
        self.summed(processes, true)
    }

    fn summed(&self, processes: &[&Process], shows_departures: bool) -> Vec<RssPoint> {
        let mut samples: Vec<(Nanos, usize, &RssPoint, bool)> = Vec::new();
        for (index, process) in processes.iter().enumerate() {
            let (points, offset) = (process.ledger.rss.points(), self.offset(process));
            let has_left = process.status() != Status::Running;
            let is_last = |at: usize| has_left && at + 1 == points.len();
            samples.extend(
                points
                    .iter()
                    .enumerate()
                    .map(|(at, point)| (offset + point.time, index, point, is_last(at))),
            );
        }
        samples.sort_by_key(|&(time, ..)| time);
        let mut held = vec![(Bytes::ZERO, Bytes::ZERO); processes.len()];
        let (mut rss, mut heap, mut has_heap) = (Bytes::ZERO, Bytes::ZERO, false);
        let sums = samples.into_iter().flat_map(|(time, index, point, is_last)| {
            let others = (rss - held[index].0, heap - held[index].1);
            let own = (point.rss, point.heap.unwrap_or_default());
            held[index] = if is_last { Default::default() } else { own };
            (rss, heap) = (others.0 + held[index].0, others.1 + held[index].1);
            has_heap |= point.heap.is_some();
            let point = RssPoint {
                time,
                rss: others.0 + own.0,
                high: others.0 + point.high,
                heap: has_heap.then_some(others.1 + own.1),
            };
            let heap = has_heap.then_some(heap);
            let after = RssPoint { time: time + Nanos(1), rss, high: rss, heap };
            [point].into_iter().chain((is_last && shows_departures).then_some(after))
        });
        sums.collect()
    }
}
