//! Plays a whole trace as a stream, tick by tick.

use std::ops::RangeInclusive;

use phasetop_protocol::message::{Hello, Origin, WorkerName};
use phasetop_protocol::tally::Sink;
use phasetop_protocol::{Message, Nanos, StreamId, WorkerId, name};

use super::lane::{Lane, Stage};
use super::names::Names;
use super::rss::Rss;
use super::{Moment, Trace, Worker};
use crate::event::{Event, Sender};
use crate::import::input::READING_SHARE;
use crate::import::outlet;

const TICKS: RangeInclusive<u64> = 20..=400;
/// Each worker that is there costs a flush at each tick, so thousands at once get fewer ticks.
const FLUSHES: f64 = 500_000.0;
/// Up to so many spans, all are passed on singly. Past it, about so many of the longest are.
const SINGLE_SPANS: usize = 1_000_000;

impl Worker {
    /// From its first span to its last, on the run's clock.
    pub(super) fn life(&self) -> Option<(Moment, Moment)> {
        let (start, end) =
            (self.spans.first()?.start, self.spans.iter().map(|span| span.end).max()?);
        Some((start.saturating_add(self.shift), end.saturating_add(self.shift)))
    }
}

pub fn play(trace: Trace, names: &Names, label: &str, sender: &Sender) {
    let lives: Vec<_> = trace.workers.iter().map(Worker::life).collect();
    let readings = trace.rss.iter().flatten().map(|&(time, _)| time);
    let moments = lives.iter().flatten().flat_map(|&(start, end)| [start, end]).chain(readings);
    let zero = moments.clone().min().unwrap_or_default();
    let length = moments.max().unwrap_or_default().abs_diff(zero);
    let lived: f64 = lives.iter().flatten().map(|life| life.1.abs_diff(life.0) as f64).sum();
    let ticks = ((FLUSHES * length as f64 / lived) as u64).clamp(*TICKS.start(), *TICKS.end());
    let mut rss = Rss::new(trace.rss);
    let is_thinned =
        trace.workers.iter().map(|worker| worker.spans.len()).sum::<usize>() > SINGLE_SPANS;
    let started =
        trace.epoch.and_then(|epoch| u64::try_from(epoch.checked_add(zero)?).ok()).map(Nanos);
    let hello = Hello { label: label.into(), pid: None, started, origin: Origin::Trace };
    let mut stage = Stage::new(outlet::open(StreamId(0), hello, sender), trace.notes, names);

    let starts = lives.iter().map(|life| Nanos(life.map_or(0, |life| life.0.abs_diff(zero))));
    let mut waiting: Vec<(Nanos, Worker)> = starts.zip(trace.workers).collect();
    waiting.sort_by_key(|&(start, _)| start);
    let mut waiting = (1..).map(WorkerId).zip(waiting).peekable();
    let mut lanes = Vec::new();
    for tick in 1..=ticks {
        let time = Nanos((u128::from(length) * u128::from(tick) / u128::from(ticks)) as u64);
        stage.send(Message::Sample(rss.sample(time, zero.saturating_add_unsigned(time.0))));
        let mut running = std::mem::take(&mut lanes).into_iter();
        let share = SINGLE_SPANS / ticks as usize / running.len().max(1);
        // A lane is made only when its turn comes, since most of a folder's last less than a tick.
        while let Some(mut lane) = running.next().or_else(|| {
            let (id, (start, worker)) = waiting.next_if(|(_, (start, _))| *start <= time)?;
            Some(introduce(id, start, worker, zero, &mut stage))
        }) {
            lane.tally.keep_spans(if is_thinned { share.max(16) } else { usize::MAX });
            if lane.advance(time, &mut stage) {
                lanes.push(lane);
            }
        }
        if tick == ticks {
            stage.notes.warnings().for_each(|warning| stage.outlet.send(warning));
        }
        stage.send(Message::Tick(time));
        let done = READING_SHARE + (1.0 - READING_SHARE) * tick as f64 / ticks as f64;
        if !sender.send(Event::Progress(done)) {
            return;
        }
    }
    if !trace.is_cut_off {
        stage.send(Message::End(()));
    }
}

fn introduce(
    id: WorkerId,
    started: Nanos,
    worker: Worker,
    zero: Moment,
    stage: &mut Stage<'_>,
) -> Lane {
    let name = name::bounded(&worker.name).into_owned();
    stage.send(Message::Worker(WorkerName { id, name, pid: worker.pid, started }));
    let zero = zero.saturating_sub(worker.shift);
    let mut lane = Lane::new(id, started, worker.spans, zero, worker.repeats_functions);
    for (name, value) in worker.counters {
        lane.tally.count(stage.outlet.counter(&name), value);
    }
    lane
}
