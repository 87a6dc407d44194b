//! RSS over the run, summed over the processes that were there at each moment.

use std::borrow::Cow;

use phasetop_protocol::message::RssPoint;
use phasetop_protocol::{Bytes, Nanos};

use super::{Model, Process, Status};

#[derive(Clone, Debug, Default)]
pub struct RssSeries<'a> {
    /// In the run's time. Each covers the stretch since the one before.
    pub points: Cow<'a, [RssPoint]>,
    /// Of the processes that run, or else at the last sample.
    pub latest: Option<Bytes>,
    /// One process's is the system's high-water mark. That of several is the largest sum of their
    /// samples, or of one's own mark.
    pub peak: Option<Bytes>,
}

impl Model {
    pub fn rss(&self) -> RssSeries<'_> {
        let points = match &self.processes[..] {
            [one] => one.ledger.rss.points().into(),
            all => Cow::Owned(self.summed(all)),
        };
        let marks = self.processes.iter().filter_map(|process| process.ledger.sample.rss_peak);
        let peak = points.iter().map(|point| point.high).chain(marks).max();
        let running = self.processes.iter().filter(|process| process.status() == Status::Running);
        let latest = running.filter_map(|process| process.ledger.sample.rss).reduce(|a, b| a + b);
        RssSeries { latest: latest.or(points.last().map(|point| point.rss)), peak, points }
    }

    fn summed(&self, processes: &[Process]) -> Vec<RssPoint> {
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
        let sums = samples.into_iter().map(|(time, index, point, is_last)| {
            let others = (rss - held[index].0, heap - held[index].1);
            let own = (point.rss, point.heap.unwrap_or_default());
            held[index] = if is_last { Default::default() } else { own };
            (rss, heap) = (others.0 + held[index].0, others.1 + held[index].1);
            has_heap |= point.heap.is_some();
            let heap = has_heap.then_some(others.1 + own.1);
            RssPoint { time, rss: others.0 + own.0, high: others.0 + point.high, heap }
        });
        sums.collect()
    }
}
